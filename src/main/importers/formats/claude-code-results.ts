import type { Effect, ToolCall } from '../../../shared/events.ts';
import { parseContent, parseQuotedAnswers, parseToolCall } from '../content.ts';
import { type EffectExtractor, parseTaskStatus } from '../effects.ts';
import { resolveTranscriptPath } from '../shell.ts';
import type { ImportedToolResult } from '../transcript.ts';
import { type RawRecord, toIdString, toNonEmptyString, toRawRecord, toRawRecords } from '../values.ts';
import { parseDenial } from './claude-code-denials.ts';

/** Errors that occur before the tool runs. */
const BLOCKED_BEFORE_RUN =
  /^(<tool_use_error>|Permission (to|for) |Claude requested permissions|PreToolUse:|Hook PreToolUse)/;
const EXIT_CODE = /^(?:Error: )?Exit code (\d{1,3})\b/;
const INTERRUPTED = /^(\[Request interrupted|Command timed out|Command was aborted|Interrupted)/;
const IN_BACKGROUND = /^Command (running in background|was manually backgrounded|did not complete)/;

export const getResultDetails = (record: RawRecord) => toRawRecord(record.toolUseResult ?? record.tool_use_result);

/** Parses a `tool_result` block, using `record.toolUseResult` if present. Sub-agent records lack that field. */
export function parseClaudeCodeResult(
  call: ToolCall | undefined,
  block: RawRecord,
  record: RawRecord,
): ImportedToolResult {
  const content = parseContent(block.content);
  const details = getResultDetails(record);
  const isError = block.is_error === true;
  const result: ImportedToolResult = {
    text: content.text,
    images: content.images,
    isError,
    fallbackCall: inferToolCall(details),
  };
  const denial = isError && parseDenial(call, content.text);
  if (denial) return { ...result, ...denial };
  result.isNoOp = isError && BLOCKED_BEFORE_RUN.test(content.text);
  if (call?.tool === 'Bash' || call?.tool === 'PowerShell') result.exitCode = parseExitCode(result, details, record);
  result.created = toNonEmptyString(details.type) ? details.type === 'create' : content.text.startsWith('File created');
  if (call && !isError) result.effects = getToolSpecificEffects(call, content.text, details);
  return result;
}

/** Returns the file changes that Claude Code detected for a command. Only the first few have details in `files`. */
export function getShellEditEffects(record: RawRecord, extractor: EffectExtractor, cwd: string | undefined): Effect[] {
  const { files, changedFiles } = toRawRecord(getResultDetails(record).bashEditDiff);
  if (!files && !changedFiles) return [];
  const detailsByPath = new Map(toRawRecords(files).map((file) => [file.filePath, file]));
  return [...new Set([...detailsByPath.keys(), changedFiles].flat())].flatMap((name) => {
    const [path, { created, deleted }] = [toNonEmptyString(name), toRawRecord(detailsByPath.get(name))];
    return path
      ? extractor.createFileEffect(
          resolveTranscriptPath(cwd, path),
          deleted ? 'deleted' : created ? 'created' : 'modified',
        )
      : [];
  });
}

function parseExitCode(
  { text: output, isError }: ImportedToolResult,
  details: RawRecord,
  record: RawRecord,
): number | null {
  if (details.interrupted || details.backgroundTaskId || IN_BACKGROUND.test(output)) return null;
  // `returnCodeInterpretation`, such as "No matches found", indicates a nonzero exit code that is not an error.
  if (!isError) return details.returnCodeInterpretation ? null : 0;
  const code = EXIT_CODE.exec(output)?.[1];
  if (code) return Number(code);
  // Versions up to 2.0 record that a command failed, but not its exit code.
  return /^([01]\.|2\.0\.)/.test(toNonEmptyString(record.version) ?? '') && !INTERRUPTED.test(output) ? 1 : null;
}

function getToolSpecificEffects({ tool, input }: ToolCall, output: string, details: RawRecord): Effect[] {
  if (tool === 'TaskCreate') {
    const id = toIdString(toRawRecord(details.task).id) ?? /#(\w+)/.exec(output)?.[1];
    return id ? [{ kind: 'task', id, title: toNonEmptyString(input.subject), status: 'pending' }] : [];
  }
  if (tool === 'TaskUpdate') {
    const id = details.success === false ? undefined : toIdString(input.taskId ?? input.id);
    return id
      ? [{ kind: 'task', id, title: toNonEmptyString(input.subject), status: parseTaskStatus(input.status) }]
      : [];
  }
  if (tool === 'ExitPlanMode' || tool === 'exit_plan_mode') {
    const plan = toNonEmptyString(details.plan ?? input.plan);
    return plan && !details.isAgent ? [{ kind: 'said', as: 'plan', text: plan }] : [];
  }
  if (!tool.endsWith('AskUserQuestion')) return [];
  const answers = Object.entries(toRawRecord(details.answers)).map(([question, answer]) => {
    const note = toNonEmptyString(toRawRecord(toRawRecord(details.annotations)[question]).notes);
    const selectedOptions = [answer].flat().filter(toNonEmptyString).join(', ');
    return `${question} → ${selectedOptions}${note && note !== selectedOptions ? ` (${note})` : ''}`;
  });
  const text = answers.join('\n') || parseQuotedAnswers(output);
  return text ? [{ kind: 'said', as: 'answer', text }] : [];
}

/** A transcript that starts mid-session can contain the result of an edit without its tool call. */
function inferToolCall(details: RawRecord): ToolCall | undefined {
  const path = toNonEmptyString(details.filePath);
  if (!path || !details.structuredPatch) return undefined;
  return parseToolCall('', details.type ? 'Write' : 'Edit', { file_path: path });
}
