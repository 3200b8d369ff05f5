import type { Effect, ToolCall } from '../../../shared/events.ts';
import { type ImportedContent, parseContent, toContentBlocks } from '../content.ts';
import { createDeniedOutcome, type EffectExtractor, getToolKind } from '../effects.ts';
import { resolveTranscriptPath } from '../shell.ts';
import type { ImportedToolResult } from '../transcript.ts';
import { isRawRecord, parseObject, type RawRecord, toNonEmptyString, toRawRecord, toRawRecords } from '../values.ts';

/** The start of each text that Gemini CLI writes in the user role. */
const SYNTHETIC_TEXT =
  /^\s*(?:<(?:session_context|hook_context|loaded_context|system_note)>|This is the Gemini CLI\. |Here is (?:a summary of changes in )?the user's editor context|System: |Please continue\.$|I ran the following shell command:)/;
/** The content of the files that the user named with `@` follows this line. */
const REFERENCED_FILES = /\n?--- Content from referenced files ---/;
const DENIED = /^\[Operation Cancelled\].{0,20}User (?:did not allow|denied)/;
/** The lines that Gemini CLI puts before and after the output of a command that ended. */
const SHELL_HEADER = /^(?:<untrusted_context>\n)?(?:Command: [\s\S]*?\nDirectory: .*\n)?(?:Output|Stdout): /;
const SHELL_TRAILER_LINE = /^(?:(?:Exit Code|Signal|Background PIDs|Process Group PGID): .*|<\/untrusted_context>|)$/;

/** Extracts the text and images of Gemini `parts`, without reasoning, tool calls and tool results. */
export function parseParts(parts: RawRecord[]): ImportedContent {
  return parseContent(
    parts.flatMap(({ text, thought, inlineData }): RawRecord[] => {
      if (isRawRecord(inlineData)) return [{ type: 'attachment', ...inlineData }];
      return typeof text === 'string' && !thought ? [{ text }] : [];
    }),
  );
}

/** Separates what the user typed from what Gemini CLI added to the message `record`. */
export function splitUserMessage(
  record: RawRecord,
  parts: RawRecord[],
): { typed: ImportedContent; synthetic: ImportedContent } {
  const content = parseParts(parts);
  if (parts.some((part) => part.functionResponse)) return { typed: { text: '' }, synthetic: content };
  const texts = parts.flatMap(({ text }) => toNonEmptyString(text) ?? []);
  const displayedText = parseParts(toContentBlocks(record.displayContent)).text;
  const typedTexts: string[] = [];
  const syntheticTexts: string[] = [];
  let isInReferencedFiles = false;
  for (const text of texts) {
    const markerIndex: number = isInReferencedFiles ? 0 : text.search(REFERENCED_FILES);
    isInReferencedFiles = markerIndex >= 0;
    const ownText = isInReferencedFiles ? text.slice(0, markerIndex) : text;
    const isTyped = displayedText ? ownText.trim() === displayedText.trim() : !SYNTHETIC_TEXT.test(ownText);
    if (isTyped && ownText) typedTexts.push(ownText);
    syntheticTexts.push(isTyped ? text.slice(ownText.length) : text);
  }
  return {
    typed: { text: displayedText || typedTexts.join('\n'), images: content.images },
    synthetic: { text: syntheticTexts.filter(Boolean).join('\n').trim() },
  };
}

/** `parts` holds the `functionResponse` of `call`. `status` is undefined if the transcript does not record it. */
export function parseGeminiResult(
  call: ToolCall | undefined,
  parts: RawRecord[],
  status: unknown,
  context: { effects: EffectExtractor; cwd: string | undefined },
): ImportedToolResult {
  const functionResponse = toRawRecord(parts.find((part) => part.functionResponse)?.functionResponse);
  const { output, error, ...otherFields } = toRawRecord(functionResponse.response);
  const attachments = parseParts([...toRawRecords(functionResponse.parts), ...parts]);
  const values = [error, output ?? (Object.keys(otherFields).length > 0 ? otherFields : undefined), attachments.text];
  const text = values.flatMap((value) => (value ? (toNonEmptyString(value) ?? JSON.stringify(value)) : [])).join('\n');
  const result = {
    text,
    images: attachments.images,
    isError: Boolean(error) || status === 'error' || status === 'cancelled',
  };
  if (result.isError && DENIED.test(text)) return { ...result, ...createDeniedOutcome(call) };
  if (call?.tool === 'ask_user') return { ...result, effects: getAnswerEffects(call, text) };
  if (!call || getToolKind(call) !== 'shell') return { ...result, created: text.startsWith('Successfully created') };
  if (status === 'error' || text.startsWith('Command rejected')) return { ...result, isError: true, isNoOp: true };

  // The first line of the output shares a line with its label, so the effect gets the output alone.
  const shell = parseShellOutput(text);
  const directory = toNonEmptyString(call.input.dir_path ?? call.input.directory);
  const cwd = directory ? resolveTranscriptPath(context.cwd, directory) : context.cwd;
  const exitCode = result.isError || call.input.is_background ? null : shell.exitCode;
  const effects = context.effects
    .getCallEffects(call, { text: shell.output, exitCode }, cwd)
    .map((effect) => (effect.kind === 'command' ? { ...effect, output: shell.output } : effect));
  return { ...result, exitCode, isNoOp: true, effects };
}

/** Recent versions omit an exit code of 0. */
function parseShellOutput(text: string): { output: string; exitCode: number | null } {
  const header = SHELL_HEADER.exec(text)?.[0];
  const lines = text.slice(header?.length).split('\n');
  const trailer = lines.splice(lines.findLastIndex((line) => !SHELL_TRAILER_LINE.test(line)) + 1).join('\n');
  const exitCode = [...trailer.matchAll(/^Exit Code: (.*)/gm)].at(-1)?.[1];
  const hasEnded =
    (header !== undefined || /^Process Group PGID: /m.test(trailer)) && !/^Signal: (?!\(none\)|0$)/m.test(trailer);
  const output = lines
    .join('\n')
    .replace(/\nError: \(none\)$/, '')
    .replace(/^Stderr: /m, '')
    .replace(/^\(empty\)$/gm, '')
    .trim();
  if (exitCode !== undefined) return { output, exitCode: /^-?\d{1,10}$/.test(exitCode) ? Number(exitCode) : null };
  return { output, exitCode: hasEnded ? 0 : null };
}

function getAnswerEffects({ input }: ToolCall, output: string): Effect[] {
  const answers = toRawRecord(parseObject(output)?.answers);
  const lines = toRawRecords(input.questions).flatMap(({ question }, index) => {
    const answer = toNonEmptyString(answers[index]);
    return answer ? `${toNonEmptyString(question) ?? ''} → ${answer}` : [];
  });
  return lines.length > 0 ? [{ kind: 'said', as: 'answer', text: lines.join('\n') }] : [];
}
