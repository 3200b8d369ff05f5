import { readFile, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { Image, Part, ToolCall } from '../../../shared/events.ts';
import { type ImportedContent, parseContent, parseResponseParts, parseUsage, toContentBlocks } from '../content.ts';
import type { RecordReader, TranscriptBuilder, TranscriptFormat } from '../transcript.ts';
import {
  parseTimestamp,
  type RawRecord,
  toIdString,
  toNonEmptyString,
  toRawRecord,
  toRawRecords,
  toSafeInteger,
} from '../values.ts';
import { createChatReader, isChatMessage, parseToolResult } from './chat.ts';
import { getTaskProgressEffects, isDenial, parseClineResult, parseXmlCalls } from './cline-calls.ts';
import { findRunningCommandFeedback, splitUserText } from './cline-user-text.ts';

export const CLINE_HISTORY_FILE = 'api_conversation_history.json';
const MAX_UI_MESSAGES_BYTES = 64 * 2 ** 20;
const ENVIRONMENT_TAG = '<environment_details>';
const WORKING_DIRECTORY = /^# Current (?:Working|Workspace) Directory \((.{1,1000})\) Files$/m;
const RESULT_HEADER = /^\[(\w{1,60})(?: [\s\S]*?)?\] Result:(?:\n|$)/;
/** The tools whose argument is the response that the user sees, and whose result is the user's next message. */
const RESPONSE_TOOL = /^(?:attempt_completion|plan_mode_respon(?:d|se))$/;
const ACCEPTED_SUMMARY = /^\s*(?:This session is being continued|The user has accepted the condensed)/;
const TRUNCATION_SUMMARY = 'Cline removed the earlier messages from its context without a summary.';

/** When the history had `historyIndex` as its last index, Cline stopped sending the messages through `endIndex`. */
type Truncation = { historyIndex: number; endIndex: number };
type ResultBlock = ImportedContent & { id?: string; tool?: string; block: RawRecord };

export const clineFormat: TranscriptFormat = {
  format: 'cline',
  canRead: (record) =>
    isChatMessage(record) &&
    record.role === 'user' &&
    toRawRecords(record.content).some(({ text }) =>
      /^<task>\n[\s\S]*\n<\/task>|^<environment_details>/.test(toNonEmptyString(text) ?? ''),
    ),
  createReader: async (builder, path) => new ClineReader(builder, await readTruncations(path)),
};

/** Cline sends tool results, file content and its own notices as text in the user role. */
class ClineReader implements RecordReader {
  readonly #builder: TranscriptBuilder;
  readonly #chatReader: RecordReader;
  readonly #truncations: Truncation[];
  /** The position after each message. */
  readonly #positions: number[] = [];
  #compactedThrough = 0;
  /** Whether a message had Cline's environment details or result header. */
  #isConfirmed = false;
  /** The calls of the last response that have no result yet. */
  #pendingCalls: ToolCall[] = [];

  constructor(builder: TranscriptBuilder, truncations: Truncation[]) {
    this.#builder = builder;
    this.#chatReader = createChatReader(builder);
    this.#truncations = truncations;
  }

  pushRecord(record: RawRecord): void {
    const builder = this.#builder;
    builder.at = parseTimestamp(record.ts) ?? builder.at;
    if (record.role === 'user') this.#readUserMessage(record);
    else if (record.role === 'assistant' && !record.tool_calls) this.#readResponse(record);
    else this.#chatReader.pushRecord(record);
    const index = this.#positions.push(builder.position) - 1;
    // A summary also sets the removed range, and its result is in the next user message.
    while (record.role === 'user' && (this.#truncations[0]?.historyIndex ?? index) < index)
      this.#addCompaction(TRUNCATION_SUMMARY, this.#positions[this.#truncations.shift()?.endIndex ?? -1] ?? 0);
  }

  #readResponse(record: RawRecord): void {
    const builder = this.#builder;
    const parts = parseResponseParts(record.content, builder)
      .flatMap((part) => (part.type === 'text' ? parseXmlCalls(part.text) : part))
      .map((part, index) =>
        part.type === 'call' && !part.id ? { ...part, id: `call_${this.#positions.length}_${index}` } : part,
      );
    this.#pendingCalls = parts.filter((part) => part.type === 'call');
    const responseCall = this.#pendingCalls.find(({ tool }) => RESPONSE_TOOL.test(tool));
    const tokens = toRawRecord(toRawRecord(record.metrics).tokens);
    const details = {
      model: toNonEmptyString(toRawRecord(record.modelInfo).modelId),
      usage: parseUsage(tokens.prompt, tokens.completion, tokens.cached, 0),
    };
    if (!responseCall) {
      builder.addStep(undefined, parts, details);
      return;
    }
    const { result, response, ...input } = responseCall.input;
    const text = toNonEmptyString(result ?? response);
    const responseParts: Part[] = text ? [{ type: 'text', text }] : [];
    const effects = getTaskProgressEffects(responseCall);
    if (effects.length === 0) {
      builder.addStep(
        undefined,
        parts.flatMap((part) => (part === responseCall ? responseParts : part)),
        details,
      );
      return;
    }
    // Only a tool result can carry the final task list, and Cline writes none until the user replies.
    builder.addStep(
      undefined,
      parts.map((part) => (part === responseCall ? { ...responseCall, input } : part)),
      details,
    );
    builder.addToolResult(responseCall.id, () => ({ text: '', effects }));
    builder.addStep(undefined, responseParts);
  }

  #readUserMessage(record: RawRecord): void {
    const builder = this.#builder;
    const { results, texts, images } = splitBlocks(toContentBlocks(record.content));
    const environment = texts.find((text) => text.startsWith(ENVIRONMENT_TAG));
    builder.cwd ??= WORKING_DIRECTORY.exec(environment ?? '')?.[1];
    const userTexts: string[] = [];
    const syntheticTexts: string[] = [];
    const addText = (text: string) => {
      const { userText = '', syntheticText = text } = splitUserText(text) ?? {};
      if (userText) userTexts.push(userText);
      if (syntheticText) syntheticTexts.push(syntheticText);
    };
    // Other chats can also start with a `<task>` element. Their user messages have no wrapper.
    this.#isConfirmed ||= environment !== undefined || results.some(({ tool }) => tool);
    for (const text of texts) {
      if (this.#isConfirmed || splitUserText(text)) addText(text);
      else userTexts.push(text);
    }

    let summary: string | undefined;
    let isMidTurn = builder.isMidTurn && !texts.some((text) => text.startsWith('[TASK RESUMPTION]'));
    for (const result of results) {
      const index = this.#pendingCalls.findIndex(({ id, tool }) =>
        result.id ? id === result.id : tool === result.tool,
      );
      const [call] = index < 0 ? [] : this.#pendingCalls.splice(index, 1);
      if (!call) syntheticTexts.push(result.text);
      else if (RESPONSE_TOOL.test(call.tool)) {
        addText(result.text);
        images.push(...(result.images ?? []));
        isMidTurn = false;
      } else {
        if (/^(?:summarize_task|condense)$/.test(call.tool) && ACCEPTED_SUMMARY.test(result.text))
          summary = toNonEmptyString(call.input.context);
        this.#addResult(call, result, userTexts);
      }
    }
    if (summary) this.#addCompaction(summary, builder.position);
    const attachments = images.length > 0 ? { images } : {};
    if (userTexts.length > 0) builder.addUserInput({ text: userTexts.join('\n\n'), ...attachments }, isMidTurn);
    builder.addSyntheticMessage({ text: syntheticTexts.join('\n\n'), ...(userTexts.length === 0 && attachments) });
  }

  /** Takes the feedback of a denial from `userTexts`, and adds other typed text in the result to it. */
  #addResult(call: ToolCall, { text, images, block }: ResultBlock, userTexts: string[]): void {
    let feedback: string | undefined;
    let steeringText: string | undefined;
    // A file can start like a denial, so for a read only a separate block is feedback.
    if (isDenial(text))
      feedback = (call.tool === 'read_file' ? undefined : splitUserText(text)?.userText) ?? userTexts.pop();
    else if (call.tool === 'ask_followup_question') feedback = splitUserText(text)?.userText;
    else if (call.tool === 'execute_command') steeringText = findRunningCommandFeedback(text);
    else if (/^(?:condense|new_task|report_bug)$/.test(call.tool)) steeringText = splitUserText(text)?.userText;
    if (steeringText) userTexts.push(steeringText);
    const result = this.#isConfirmed ? parseClineResult(call, text, feedback) : parseToolResult(call, text, block);
    this.#builder.addToolResult(call.id, () => ({ ...result, images }));
  }

  #addCompaction(summary: string, through: number): void {
    if (through <= this.#compactedThrough) return;
    this.#builder.addCompaction(summary, { through });
    this.#compactedThrough = through;
  }
}

/** Separates the tool results of a user message from its other text and images. */
function splitBlocks(blocks: RawRecord[]): { results: ResultBlock[]; texts: string[]; images: Image[] } {
  const results: ResultBlock[] = [];
  const texts: string[] = [];
  const images: Image[] = [];
  /** A result whose header was a block of its own, so that the next block is its text. */
  let emptyResult: ResultBlock | undefined;
  for (const block of blocks) {
    const isNative = block.type === 'tool_result';
    const content = parseContent(isNative ? block.content : [block]);
    const header = RESULT_HEADER.exec(content.text);
    if (emptyResult && !isNative) {
      Object.assign(emptyResult, content);
      emptyResult = undefined;
    } else if (isNative || header) {
      const text = content.text.slice(header?.[0].length);
      results.push({ ...content, text, id: toIdString(block.tool_use_id), tool: header?.[1], block });
      emptyResult = !isNative && !content.text.endsWith('\n') && !text ? results.at(-1) : undefined;
    } else if (content.images) images.push(...content.images);
    else texts.push(content.text);
  }
  return { results, texts, images };
}

/** The history keeps the messages that Cline no longer sends. Their range is in the task's `ui_messages.json`. */
async function readTruncations(historyPath: string): Promise<Truncation[]> {
  if (basename(historyPath) !== CLINE_HISTORY_FILE) return [];
  const path = join(dirname(historyPath), 'ui_messages.json');
  const stats = await stat(path).catch(() => undefined);
  if (!stats?.isFile() || stats.size > MAX_UI_MESSAGES_BYTES) return [];
  const messages: unknown = await readFile(path, 'utf8')
    .then(JSON.parse)
    .catch(() => []);
  const truncations: Truncation[] = [];
  for (const { conversationHistoryIndex, conversationHistoryDeletedRange: range } of toRawRecords(messages)) {
    const historyIndex = toSafeInteger(conversationHistoryIndex);
    const endIndex = Array.isArray(range) ? toSafeInteger(range[1]) : undefined;
    if (historyIndex !== undefined && endIndex !== undefined && endIndex > (truncations.at(-1)?.endIndex ?? 0))
      truncations.push({ historyIndex, endIndex });
  }
  return truncations;
}
