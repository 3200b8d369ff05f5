import { hash } from 'node:crypto';
import { readFile, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { Part } from '../../../shared/events.ts';
import { parseToolCall, parseUsage, toContentBlocks } from '../content.ts';
import type { RecordReader, TranscriptBuilder, TranscriptFormat } from '../transcript.ts';
import {
  BoundedMap,
  isRawRecord,
  parseTimestamp,
  type RawRecord,
  toIdString,
  toNonEmptyString,
  toNonNegativeInteger,
  toRawRecord,
  toRawRecords,
} from '../values.ts';
import { parseGeminiResult, parseParts, splitUserMessage } from './gemini-parts.ts';

const MAX_PROJECT_ROOT_BYTES = 4096;
/** Maximum number of messages that are held back after a summary. They are the recent messages that it keeps. */
const MAX_KEPT_MESSAGES = 5000;
const WORKING_DIRECTORY = /(?:Workspace Directories:\**\n\s{0,8}- |currently working in the directory: )(.{1,1000})/;
const SUMMARY = /^\s*(?:```\w*\s*)?<(?:scratchpad|state_snapshot)>|<\/state_snapshot>\s*$/;
/** Gemini CLI writes these responses itself, after its context message and after a summary. */
const ACKNOWLEDGEMENT = /^Got it\. Thanks for the (?:additional )?context!$/;
/** A built-in command, which is recorded and not sent. */
const SLASH_COMMAND = /^\s*[/?][\w:-]*(?:\s|$)/;

const isHeader = (record: RawRecord) => typeof record.sessionId === 'string' && typeof record.projectHash === 'string';
/** A message of `/chat save`, which has the shape of the Gemini API. */
const isApiContent = ({ role, parts }: RawRecord) =>
  (role === 'user' || role === 'model') &&
  toRawRecords(parts).some((part) => !part.type && ('text' in part || part.functionCall));
const getParts = (message: RawRecord) => toContentBlocks(message.content ?? message.parts);
const getType = ({ type, role }: RawRecord) => type ?? (role === 'model' ? 'gemini' : role);

export const geminiFormat: TranscriptFormat = {
  format: 'gemini-cli',
  canRead: (record) => (isHeader(record) && !Array.isArray(record.messages)) || isApiContent(record),
  unpackDocument: ({ messages, ...header }) => (isHeader(header) ? [header, ...toRawRecords(messages)] : undefined),
  async createReader(builder, path) {
    builder.cwd = await readProjectRoot(path);
    return new GeminiReader(builder);
  },
};

/** `position` is the position before the message. */
type SeenMessage = { position: number; callIds: Set<string> };

/**
 * The file is a log. A message is written again whenever it changes, and `$set`, `$patch` and `$rewindTo` records
 * replace or remove messages. Each message is read when it first appears.
 */
class GeminiReader implements RecordReader {
  readonly #builder: TranscriptBuilder;
  /** Keyed by message id, and by `getContentKey`, because the messages that a summary keeps can get new ids. */
  readonly #seenMessages = new BoundedMap<SeenMessage>();
  /** The user and model messages in the context, oldest first. */
  readonly #history: SeenMessage[] = [];
  /** A summary and the messages after it, until a record shows which messages it replaces. */
  #pendingHistory: RawRecord[] = [];

  constructor(builder: TranscriptBuilder) {
    this.#builder = builder;
  }

  pushRecord(record: RawRecord): void {
    const builder = this.#builder;
    const isMessage = getType(record) !== undefined;
    const isHeldBack = this.#pendingHistory.length > 0 || (this.#history.length > 0 && this.#isNewSummary(record));
    if (isMessage && isHeldBack && this.#pendingHistory.length < MAX_KEPT_MESSAGES) {
      this.#pendingHistory.push(record);
      builder.changeCount++;
      return;
    }
    const patch = toRawRecord(record.$patch);
    const toIds = (value: unknown) => (Array.isArray(value) ? value : []).map((id: unknown) => ({ id }));
    if (this.#pendingHistory.length > 0)
      this.#replaceHistory([...this.#pendingHistory.splice(0), ...toIds(patch.orderIds)]);
    else if (patch.removeIds) {
      const removedMessages = new Set(toIds(patch.removeIds).map((message) => this.#findMessage(message)));
      this.#rewindWhile((message) => removedMessages.has(message));
    }
    if (isMessage) this.#readMessage(record);
    else if (typeof record.$rewindTo === 'string') {
      const position = this.#seenMessages.get(record.$rewindTo)?.position ?? 1;
      this.#rewindWhile((message) => message.position >= position);
    } else if (isHeader(record) || isRawRecord(record.$set)) this.#readMetadata(toRawRecord(record.$set ?? record));
    else if (!record.$patch) builder.countUnknownRecord(undefined);
  }

  flush(): void {
    if (this.#pendingHistory.length > 0) this.#replaceHistory(this.#pendingHistory.splice(0));
  }

  #readMetadata({ sessionId, kind, summary, messages }: RawRecord): void {
    const builder = this.#builder;
    builder.id ??= toNonEmptyString(sessionId);
    if (kind === 'subagent') builder.isSubAgent = true;
    builder.setTitle(toNonEmptyString(summary), 2);
    if (Array.isArray(messages)) this.#replaceHistory(toRawRecords(messages));
  }

  /** `messages` is the whole context from now on. An element can be a reference that has only an `id`. */
  #replaceHistory(messages: RawRecord[]): void {
    const summary = messages.find((message) => this.#isNewSummary(message));
    const knownMessages = messages.map((message) => this.#findMessage(message));
    const keptMessages = new Set(knownMessages);
    if (summary) {
      // The context message before the summary is kept too, and does not start the recent messages.
      const recentMessages = new Set(knownMessages.slice(messages.indexOf(summary)));
      const firstRecent = this.#history.find((message, index) => index > 0 && recentMessages.has(message));
      this.#readMessage(summary, firstRecent?.position);
    } else if (this.#history.some((message) => keptMessages.has(message)))
      this.#rewindWhile((message) => !keptMessages.has(message));
    for (const [index, message] of messages.entries()) {
      const [id, knownMessage] = [toIdString(message.id), knownMessages[index]];
      if (id && knownMessage) this.#seenMessages.set(id, knownMessage);
      else if (message !== summary && getType(message) !== undefined) this.#readMessage(message);
    }
  }

  #findMessage(message: RawRecord): SeenMessage | undefined {
    return this.#seenMessages.get(toIdString(message.id)) ?? this.#seenMessages.get(getContentKey(message));
  }

  #isNewSummary(message: RawRecord): boolean {
    return isSummary(message) && !this.#findMessage(message);
  }

  #rewindWhile(isRemoved: (message: SeenMessage) => boolean): void {
    const [firstRemoved] = this.#history.splice(this.#history.findLastIndex((message) => !isRemoved(message)) + 1);
    if (firstRemoved) this.#builder.addRewind(firstRemoved.position);
  }

  /** If `message` is a summary, it replaces the items through `summarizedThrough`, by default all. */
  #readMessage(message: RawRecord, summarizedThrough?: number): void {
    const builder = this.#builder;
    const [id, type, parts] = [toIdString(message.id), getType(message), getParts(message)];
    const previousVersion = this.#seenMessages.get(id);
    const seen = previousVersion ?? { position: builder.position, callIds: new Set<string>() };
    const { changeCount } = builder;
    builder.at = parseTimestamp(message.timestamp) ?? builder.at;
    if (type === 'gemini') this.#readResponse(message, seen, previousVersion === undefined);
    else if (previousVersion) return;
    else if (isSummary(message)) builder.addCompaction(parseParts(parts).text, { through: summarizedThrough });
    else if (type === 'user') this.#readUserMessage(message, parts);
    else if (type === 'error') builder.addFailedResponse(parseParts(parts).text);
    else if (type !== 'info' && type !== 'warning') builder.countUnknownRecord(type);
    const isInContext =
      (type === 'gemini' || type === 'user') && !isSummary(message) && builder.changeCount > changeCount;
    if (isInContext && this.#history.at(-1) !== seen && (this.#history.at(-1)?.position ?? 0) <= seen.position)
      this.#history.push(seen);
    for (const key of [id, getContentKey(message)]) if (key) this.#seenMessages.set(key, seen);
  }

  #readUserMessage(message: RawRecord, parts: RawRecord[]): void {
    const builder = this.#builder;
    for (const part of parts.filter(({ functionResponse }) => functionResponse)) {
      const id = toIdString(toRawRecord(part.functionResponse).id);
      // A session file also has each result in the `toolCalls` of its response.
      if (message.id === undefined || builder.hasPendingCall(id))
        builder.addToolResult(builder.hasPendingCall(id) ? id : undefined, (call) =>
          parseGeminiResult(call, [part], undefined, builder),
        );
    }
    const { typed, synthetic } = splitUserMessage(message, parts);
    if (SLASH_COMMAND.test(typed.text) && !synthetic.text) return;
    if (builder.messageCount === 0 && !typed.text) builder.cwd ??= WORKING_DIRECTORY.exec(synthetic.text)?.[1]?.trim();
    builder.addUserInput(typed);
    builder.addSyntheticMessage(synthetic);
  }

  #readResponse(message: RawRecord, { callIds }: SeenMessage, isNew: boolean): void {
    const builder = this.#builder;
    const contentParts = getParts(message);
    const toolCalls = toRawRecords(message.toolCalls);
    const parts: Part[] = isNew ? getResponseText(message, contentParts) : [];
    const functionCalls = toRawRecords(contentParts.map(({ functionCall }) => functionCall));
    // In a session file, a call without an id is repeated with one in `toolCalls`.
    for (const { id, name, args } of [...functionCalls.filter(({ id }) => id || !message.id), ...toolCalls]) {
      const call = parseToolCall(id, name, args);
      if (call.id ? !callIds.has(call.id) : isNew) parts.push(call);
      callIds.add(call.id);
    }
    const tokens = toRawRecord(message.tokens);
    const uncachedTokens = toNonNegativeInteger(tokens.input) - toNonNegativeInteger(tokens.cached);
    builder.addStep(toIdString(message.id), parts, {
      model: toNonEmptyString(message.model),
      usage: parseUsage(uncachedTokens, tokens.output, tokens.cached, 0),
    });
    for (const { id, result, status } of toolCalls) {
      const hasEnded = result || status === 'success' || status === 'error' || status === 'cancelled';
      if (hasEnded && builder.hasPendingCall(toIdString(id) ?? ''))
        builder.addToolResult(toIdString(id), (call) =>
          parseGeminiResult(call, selectResultParts(result, id), status, builder),
        );
    }
  }
}

/** After a history update, the `result` of a call also holds those of its parallel calls. */
function selectResultParts(result: unknown, callId: unknown): RawRecord[] {
  const parts = toContentBlocks(result);
  const ownPart = parts.find(({ functionResponse }) => toRawRecord(functionResponse).id === callId);
  return parts.filter((part) => !ownPart || part === ownPart || !part.functionResponse);
}

function getResponseText(message: RawRecord, parts: RawRecord[]): Part[] {
  const thoughts = [
    ...parts.flatMap(({ thought, text }) => (thought && toNonEmptyString(text)) || []),
    ...(parts.some(({ thought }) => thought) ? [] : toRawRecords(message.thoughts)).map(({ subject, description }) =>
      [subject, description].filter(toNonEmptyString).join('\n'),
    ),
  ].join('\n\n');
  const { text } = parseParts(parts);
  return [
    ...(thoughts ? [{ type: 'reasoning' as const, text: thoughts }] : []),
    ...(text && !ACKNOWLEDGEMENT.test(text) ? [{ type: 'text' as const, text }] : []),
  ];
}

function isSummary(message: RawRecord): boolean {
  if (getType(message) !== 'user' || message.displayContent) return false;
  const parts = getParts(message);
  const text = parts.length === 1 ? (toNonEmptyString(parts[0]?.text) ?? '') : '';
  return text.includes('</state_snapshot>') && SUMMARY.test(text);
}

/** Identifies a message by its first tool call or tool result, or else by its text. */
function getContentKey(message: RawRecord): string | undefined {
  const parts = getParts(message);
  const calls = [
    ...parts.map((part) => toRawRecord(part.functionCall ?? part.functionResponse)),
    ...toRawRecords(message.toolCalls),
  ];
  const content = calls.map(({ id }) => toIdString(id)).find(Boolean) ?? parseParts(parts).text;
  return content ? hash('sha1', `${getType(message) === 'user'} ${content}`) : undefined;
}

/** Gemini CLI stores a project's sessions in `<project>/chats`, and its directory in `<project>/.project_root`. */
async function readProjectRoot(sessionPath: string): Promise<string | undefined> {
  if (basename(dirname(sessionPath)) !== 'chats') return undefined;
  const path = join(dirname(sessionPath), '..', '.project_root');
  const stats = await stat(path).catch(() => undefined);
  if (!stats?.isFile() || stats.size > MAX_PROJECT_ROOT_BYTES) return undefined;
  return (await readFile(path, 'utf8').catch(() => '')).trim() || undefined;
}
