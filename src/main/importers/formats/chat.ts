import type { Part, ToolCall, Usage } from '../../../shared/events.ts';
import {
  parseAnthropicUsage,
  parseContent,
  parseResponseParts,
  parseToolCall,
  parseUsage,
  toContentBlocks,
} from '../content.ts';
import { getToolKind } from '../effects.ts';
import type { ImportedToolResult, RecordReader, TranscriptBuilder, TranscriptFormat } from '../transcript.ts';
import {
  parseObject,
  parseTimestamp,
  type RawRecord,
  toIdString,
  toNonEmptyString,
  toNonNegativeInteger,
  toRawRecord,
  toRawRecords,
  toSafeInteger,
} from '../values.ts';

const ANTHROPIC_BLOCK_TYPES = new Set<unknown>(['tool_use', 'tool_result', 'thinking', 'redacted_thinking', 'image']);
/** The error flag is absent or optional in these formats, so failure is inferred from the start of the output. */
const ERROR_PREFIX =
  /^\W{0,4}(error\b|failed\b|failure\b|exception\b|traceback\b|ENOENT|EACCES|permission denied|no such file|file not found|no replacement was|could not\b|cannot\b|invalid\b|your proposed edit has introduced|\w{1,30}Error\b)/i;
/** Paths, quotations and code, whose words say nothing about the outcome. */
const QUOTED_TEXT = /`[^`]*`|"[^"]*"|(?<!\w)'[^']*'|\S*(?:[/\\_]|\.\w)\S*/g;
const FAILURE_WORD =
  /\b(?:no|not|nothing|never|none|cannot|unable|unchanged|identical|fail\w*|errors?|invalid|missing|denied|rejected|refused|declined|blocked|cancell?ed|aborted|ambiguous|multiple|must|mismatch|already exists|read-only|(?:0|zero) (?:occurrences|matches|replacements|changes)|(?:found|appears|matche[sd]) \d+)\b|n't\b|失败|失敗|未找到|找不到|错误|見つかりません/i;
const SUCCESS_WORD =
  /\b(?:ok|done|success\w*|succeeded|applied|edited|updated|modified|replaced(?! 0)|wrote|written|saved|created|inserted|deleted|removed|patched)\b|成功/i;
/** An editing tool states its outcome first. File content or diagnostics follow. */
const MAX_STATUS_LINE_LENGTH = 300;
const EXIT_CODE = /(?:<returncode>|\bexit(?:ed with)?[ _](?:code|status)\W{0,3})(-?\d{1,3})\b/i;
/** An agent program adds the exit code at the start or end of the output. A match elsewhere is command output. */
const EXIT_CODE_SEARCH_LENGTH = 80;

/** Whether `record` is a chat message of any provider. */
export const isChatMessage = (record: RawRecord) =>
  typeof record.role === 'string' && ('content' in record || 'tool_calls' in record);

export const openaiChatFormat: TranscriptFormat = {
  format: 'openai-chat',
  canRead: (record) =>
    isChatMessage(record) &&
    (record.role === 'tool' || toRawRecords(record.tool_calls).length > 0 || Boolean(record.function_call)),
  createReader: createChatReader,
};

export const anthropicChatFormat: TranscriptFormat = {
  format: 'anthropic-chat',
  canRead: (record) =>
    isChatMessage(record) && toRawRecords(record.content).some((block) => ANTHROPIC_BLOCK_TYPES.has(block.type)),
  createReader: createChatReader,
};

/** Both formats share one reader, because gateways and agent frameworks mix their message shapes in one list. */
export function createChatReader(builder: TranscriptBuilder): RecordReader {
  let previousJson = '';
  return {
    pushRecord(record) {
      const json = JSON.stringify(record);
      if (json === previousJson) return;
      previousJson = json;
      builder.at =
        parseTimestamp(record.timestamp ?? record.created_at ?? toRawRecord(record.extra).timestamp) ?? builder.at;
      const role = toNonEmptyString(record.role)?.toLowerCase();
      if (role === 'assistant' || role === 'ai' || role === 'model') readAssistantMessage(builder, record);
      else if (role === 'user' || role === 'human' || role === 'tool' || role === 'function')
        readUserOrToolMessage(builder, record, role);
      else if (role === 'exit') builder.endTurn();
      // Another agent's system prompt describes different tools, so it must not be sent to Pleat's model.
      else if (role !== 'system' && role !== 'developer') builder.countUnknownRecord(role ?? record.type);
    },
  };
}

function readAssistantMessage(builder: TranscriptBuilder, record: RawRecord): void {
  const reasoning = toNonEmptyString(record.reasoning_content ?? record.reasoning);
  const calls = record.function_call ? [{ function: record.function_call }] : record.tool_calls;
  const parts: Part[] = [
    ...(reasoning ? [{ type: 'reasoning' as const, text: reasoning }] : []),
    ...parseResponseParts(record.content ?? record.refusal, builder),
    ...toRawRecords(calls).map((call) => {
      const functionCall = toRawRecord(call.function ?? call.custom ?? call);
      return parseToolCall(
        call.id,
        functionCall.name,
        functionCall.arguments ?? functionCall.args ?? functionCall.input,
      );
    }),
  ];
  const response = toRawRecord(toRawRecord(record.extra).response ?? record);
  builder.addStep(undefined, parts, {
    model: toNonEmptyString(response.model),
    usage: parseAnthropicUsage(response.usage) ?? parseOpenaiUsage(response.usage),
  });
}

function parseOpenaiUsage(value: unknown): Usage | undefined {
  const usage = toRawRecord(value);
  const cachedTokens = toNonNegativeInteger(toRawRecord(usage.prompt_tokens_details).cached_tokens);
  return parseUsage(toNonNegativeInteger(usage.prompt_tokens) - cachedTokens, usage.completion_tokens, cachedTokens, 0);
}

function readUserOrToolMessage(builder: TranscriptBuilder, record: RawRecord, role: string): void {
  const blocks = toContentBlocks(record.content);
  const isResult = (block: RawRecord) => block.type === 'tool_result' || block.type === 'tool-result';
  const resultBlocks = blocks.filter(isResult);
  for (const block of resultBlocks) {
    builder.addToolResult(toIdString(block.tool_use_id ?? block.toolCallId), (call) =>
      parseToolResult(call, block.content ?? block.output, block),
    );
  }
  if (role === 'user' || role === 'human') {
    const content = parseContent(blocks.filter((block) => !isResult(block)));
    // Agents without tool calls return command output in the user role.
    if (/^(<returncode>|OBSERVATION:)/i.test(content.text)) builder.addSyntheticMessage(content);
    else builder.addUserInput(content, resultBlocks.length > 0 && builder.isMidTurn);
  } else if (resultBlocks.length === 0) {
    const id = record.tool_call_id ?? [record.tool_call_ids].flat()[0];
    builder.addToolResult(toIdString(id), (call) => parseToolResult(call, record.content, record));
  }
}

export function parseToolResult(call: ToolCall | undefined, value: unknown, record: RawRecord): ImportedToolResult {
  const content = parseContent(value);
  const output = content.text;
  const jsonOutput = (output.startsWith('{') && parseObject(output)) || {};
  const hasErrorFlag = record.is_error === true || record.isError === true || record.status === 'error';
  const kind = call && getToolKind(call);
  if (kind !== 'shell') {
    // The output of a read is file content, which can start with any word, so its pattern is stricter.
    const hasErrorText =
      kind === 'read'
        ? /^(error:|ENOENT|file not found)/i.test(output)
        : (jsonOutput.success !== true && ERROR_PREFIX.test(output)) ||
          Boolean(jsonOutput.error) ||
          jsonOutput.success === false ||
          (kind !== undefined && kind !== 'tasks' && reportsFailedEdit(output, jsonOutput));
    return { ...content, isError: hasErrorFlag || (record.is_error !== false && hasErrorText) };
  }
  const exitCodeText = (EXIT_CODE.exec(output.slice(0, EXIT_CODE_SEARCH_LENGTH)) ??
    EXIT_CODE.exec(output.slice(-EXIT_CODE_SEARCH_LENGTH)))?.[1];
  const exitCode = toSafeInteger(
    toRawRecord(record.extra).returncode ?? jsonOutput.exit_code ?? jsonOutput.exitCode ?? jsonOutput.returncode,
  );
  const inferredExitCode = hasErrorFlag ? 1 : record.is_error === false ? 0 : null;
  return {
    ...content,
    isError: hasErrorFlag,
    exitCode: exitCode ?? (exitCodeText ? Number(exitCodeText) : inferredExitCode),
  };
}

/** Whether the first line of an editing tool's `output` has a word of failure before any word of success. */
function reportsFailedEdit(output: string, jsonOutput: RawRecord): boolean {
  if (jsonOutput.success === true || jsonOutput.ok === true) return false;
  if (jsonOutput.ok === false) return true;
  const text = [jsonOutput.status, jsonOutput.message, jsonOutput.output].filter(toNonEmptyString).join(' ') || output;
  const [firstLine = ''] = text.trimStart().slice(0, MAX_STATUS_LINE_LENGTH).split('\n', 1);
  const words = firstLine.replace(QUOTED_TEXT, ' ');
  const failureIndex = words.search(FAILURE_WORD);
  return failureIndex >= 0 && !SUCCESS_WORD.test(words.slice(0, failureIndex)) && !/\bsuccessfully\b/i.test(words);
}
