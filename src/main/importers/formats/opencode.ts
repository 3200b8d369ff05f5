import type { Effect, ToolCall } from '../../../shared/events.ts';
import { parseContent, parseQuotedAnswers, parseResponseParts, parseToolCall, parseUsage } from '../content.ts';
import { createDeniedOutcome } from '../effects.ts';
import { resolveTranscriptPath } from '../shell.ts';
import type { ImportedToolResult, RecordReader, TranscriptBuilder, TranscriptFormat } from '../transcript.ts';
import {
  BoundedMap,
  isRawRecord,
  parseTimestamp,
  type RawRecord,
  toNonEmptyString,
  toRawRecord,
  toRawRecords,
  toSafeInteger,
} from '../values.ts';
import { convertOpencodeV2Message } from './opencode-v2.ts';

const IGNORED_PART_TYPES = new Set<unknown>([
  'step-start',
  'step-finish',
  'snapshot',
  'patch',
  'agent',
  'retry',
  'subtask',
]);
const DENIED_BY_USER = /^(Error: )?The user (rejected permission|dismissed this question)/;
const FEEDBACK_PREFIX = 'with the following feedback: ';
/** The default title of a session, until a model generates one. */
const DEFAULT_TITLE = /^(New|Child) session - \d{4}-/;
const UNFINISHED_SUMMARY_WARNING = 'opencode did not finish the summary of a compaction, so it replaces no messages.';

const isMessage = (record: RawRecord) => isRawRecord(record.info) && Array.isArray(record.parts);
const isVersion2Message = (record: RawRecord) => typeof record.type === 'string' && isRawRecord(record.time);

export const opencodeFormat: TranscriptFormat = {
  format: 'opencode',
  canRead: (record) => isRawRecord(record.opencode) || isMessage(record),
  unpackDocument(record) {
    const rawMessages = toRawRecords(record.messages);
    if (!isRawRecord(record.info) || !rawMessages.some((message) => isMessage(message) || isVersion2Message(message)))
      return undefined;
    const messages = rawMessages.map((message) =>
      isVersion2Message(message) ? convertOpencodeV2Message(message) : message,
    );
    const lastResponseIndex = messages.findLastIndex((message) => toRawRecord(message.info).role === 'assistant');
    const isIdle = rawMessages.findLastIndex(({ type }) => type === 'idle') > lastResponseIndex;
    const recordGroups: RawRecord[][] = [[createOpencodeSessionRecord(record.info)]];
    for (const [index, message] of messages.entries()) {
      const { records, isFinished } = splitOpencodeMessage(message, index === lastResponseIndex && !isIdle);
      recordGroups.push(records);
      if (!isFinished) break;
    }
    return [...recordGroups.flat(), ...createOpencodeRevertRecords(record.info.revert)];
  },
  createReader: (builder) => new OpencodeReader(builder),
};

export const createOpencodeSessionRecord = (session: RawRecord): RawRecord => ({ opencode: { session } });
/** opencode keeps reverted messages until the next prompt. The record that discards them follows the last message. */
export const createOpencodeRevertRecords = (revert: unknown): RawRecord[] =>
  isRawRecord(revert) ? [{ opencode: { revert } }] : [];
export const getOpencodeTitle = (session: RawRecord) =>
  DEFAULT_TITLE.test(toNonEmptyString(session.title) ?? '') ? undefined : toNonEmptyString(session.title);

/**
 * opencode updates a running response in place. Splitting it into its complete parts makes the record stream
 * append-only, like the other formats. Only the last response can be running: an earlier unfinished one was aborted.
 */
export function splitOpencodeMessage(
  message: RawRecord,
  isLastResponse: boolean,
): { records: RawRecord[]; isFinished: boolean } {
  const info = toRawRecord(message.info);
  const parts = toRawRecords(message.parts);
  const isFinished =
    !isLastResponse ||
    !isRawRecord(info.time) ||
    Boolean(info.time.completed || info.error || (info.finish && parts.every(isPartComplete)));
  if (info.role !== 'assistant' || info.summary === true) {
    return { records: isFinished ? [{ opencode: { info, parts } }] : [], isFinished };
  }
  const firstIncompleteIndex = isFinished ? -1 : parts.findIndex((part) => !isPartComplete(part));
  const patchedFiles = parts.flatMap((part) => (part.type === 'patch' && Array.isArray(part.files) ? part.files : []));
  const records = (firstIncompleteIndex < 0 ? parts : parts.slice(0, firstIncompleteIndex)).map((part) => ({
    opencode: { info, parts: [part], patched: patchedFiles },
  }));
  return { records: info.error ? [...records, { opencode: { info, failedParts: parts } }] : records, isFinished };
}

function isPartComplete(part: RawRecord): boolean {
  if (part.type === 'tool')
    return ['completed', 'error'].includes(toNonEmptyString(toRawRecord(part.state).status) ?? '');
  return (part.type !== 'text' && part.type !== 'reasoning') || Boolean(toRawRecord(part.time).end);
}

class OpencodeReader implements RecordReader {
  readonly #builder: TranscriptBuilder;
  /** Maps a message id to the position before the message. */
  readonly #positionsByMessageId = new BoundedMap<number>();
  readonly #seenPartKeys = new BoundedMap<true>();
  #compactionPart: RawRecord = {};
  #lastInputTokens: number | undefined;

  constructor(builder: TranscriptBuilder) {
    this.#builder = builder;
  }

  pushRecord(record: RawRecord): void {
    if (isMessage(record)) {
      for (const messageRecord of splitOpencodeMessage(record, false).records) this.pushRecord(messageRecord);
      return;
    }
    const builder = this.#builder;
    const payload = toRawRecord(record.opencode);
    if (isRawRecord(payload.session)) {
      builder.id = toNonEmptyString(payload.session.id);
      builder.cwd ??= toNonEmptyString(payload.session.directory ?? toRawRecord(payload.session.location).directory);
      builder.isSubAgent = Boolean(payload.session.parentID ?? payload.session.parent_id);
      builder.setTitle(getOpencodeTitle(payload.session), 2);
    } else if (isRawRecord(payload.revert)) {
      const position = this.#positionsByMessageId.get(toNonEmptyString(payload.revert.messageID));
      if (position !== undefined) builder.addUncounted(() => builder.addRewind(position));
    } else this.#readMessage(payload, record.type);
  }

  #readMessage(payload: RawRecord, recordType: unknown): void {
    const builder = this.#builder;
    const info = toRawRecord(payload.info);
    const id = toNonEmptyString(info.id);
    const parts = toRawRecords(payload.parts).filter((part) => this.#isNewPart(id, part));
    builder.id ??= toNonEmptyString(info.sessionID);
    builder.cwd = toNonEmptyString(toRawRecord(info.path).cwd) ?? builder.cwd;
    builder.at = parseTimestamp(toRawRecord(info.time).created) ?? builder.at;
    if (id && this.#positionsByMessageId.get(id) === undefined) this.#positionsByMessageId.set(id, builder.position);
    if (info.role === 'user') this.#readUserParts(parts);
    else if (info.role !== 'assistant') builder.countUnknownRecord(info.role ?? recordType);
    else if (info.summary === true) this.#readSummary(info, parts);
    else if (payload.failedParts) this.#readError(info, toRawRecords(payload.failedParts));
    else for (const part of parts) this.#readResponsePart(info, part, payload.patched);
  }

  #isNewPart(messageId: string | undefined, part: RawRecord): boolean {
    if (!messageId || !toNonEmptyString(part.id)) return true;
    const key = `${messageId} ${part.id}`;
    if (this.#seenPartKeys.get(key)) return false;
    this.#seenPartKeys.set(key, true);
    return true;
  }

  #readUserParts(parts: RawRecord[]): void {
    if (parts.length === 0) return;
    this.#compactionPart = parts.find((part) => part.type === 'compaction') ?? this.#compactionPart;
    const textParts = parts.filter((part) => part.type === 'text' && !part.ignored);
    const { images } = parseContent(parts.filter((part) => part.type === 'file'));
    this.#builder.addUserInput(
      { text: parseContent(textParts.filter((part) => !part.synthetic)).text, images },
      this.#builder.isMidTurn,
    );
    this.#builder.addSyntheticMessage(parseContent(textParts.filter((part) => part.synthetic)));
  }

  /** opencode omits a failed response from later requests, unless the user aborted it after its first output. */
  #readError(info: RawRecord, parts: RawRecord[]): void {
    if (!this.#isNewPart(toNonEmptyString(info.id), { id: 'error' })) return;
    const { name, type, message, data } = toRawRecord(info.error);
    const errorName = toNonEmptyString(name ?? type);
    const isKept = /abort/i.test(errorName ?? '') && parts.some(({ type }) => type === 'text' || type === 'tool');
    this.#builder.addFailedResponse(
      toNonEmptyString(toRawRecord(data).message ?? message) ?? errorName,
      isKept ? undefined : this.#positionsByMessageId.get(toNonEmptyString(info.id)),
    );
  }

  /** As in opencode, a summary replaces messages only if it has a finish reason and no error. */
  #readSummary(info: RawRecord, parts: RawRecord[]): void {
    const summary = parseContent(parts.filter((part) => part.type === 'text')).text;
    if (info.error) this.#readError(info, []);
    if (info.error || !(summary || info.encrypted)) return;
    if (!info.finish) {
      this.#builder.addNote(UNFINISHED_SUMMARY_WARNING, 'warning');
      this.#builder.warnings.add(UNFINISHED_SUMMARY_WARNING);
      return;
    }
    const through = this.#positionsByMessageId.get(toNonEmptyString(this.#compactionPart.tail_start_id));
    this.#compactionPart = {};
    this.#builder.addCompaction(summary || null, { through, tokensBefore: this.#lastInputTokens });
  }

  #readResponsePart(info: RawRecord, part: RawRecord, patchedFiles: unknown): void {
    const builder = this.#builder;
    const key = toNonEmptyString(info.id) ?? info;
    const tokens = toRawRecord(info.tokens);
    const usage = parseUsage(
      tokens.input,
      tokens.output,
      toRawRecord(tokens.cache).read,
      toRawRecord(tokens.cache).write,
    );
    const details = { model: toNonEmptyString(info.modelID), usage, rawFinishReason: toNonEmptyString(info.finish) };
    this.#lastInputTokens = usage?.input ?? this.#lastInputTokens;
    if (part.type === 'text' || part.type === 'reasoning') builder.addStep(key, parseResponseParts(part), details);
    else if (part.type === 'tool') {
      const state = toRawRecord(part.state);
      const call = parseToolCall(part.callID, part.tool, state.input);
      builder.addStep(key, [call], details);
      if (isPartComplete(part)) builder.addToolResult(call.id, () => this.#parseToolResult(call, state, patchedFiles));
    } else if (!IGNORED_PART_TYPES.has(part.type)) builder.countUnknownRecord(part.type);
    if (info.error && part.type === 'step-finish') builder.endTurn();
  }

  #parseToolResult(call: ToolCall, state: RawRecord, patchedFiles: unknown): ImportedToolResult {
    const metadata = toRawRecord(state.metadata);
    if (state.status === 'error') {
      const error = toNonEmptyString(state.error) ?? '';
      return {
        text: error,
        isError: true,
        ...(DENIED_BY_USER.test(error) && createDeniedOutcome(call, error.split(FEEDBACK_PREFIX)[1])),
      };
    }
    const output = toNonEmptyString(state.output) ?? '';
    // A sub-agent's tool calls are in another session, but this step's `patch` part lists the files that they changed.
    const changedPaths =
      call.tool === 'task' || call.tool === 'subagent'
        ? [patchedFiles].flat().flatMap((path) => toNonEmptyString(path) ?? [])
        : [];
    const effects: Effect[] = changedPaths.map((path) =>
      this.#builder.effects.createFileEffect(resolveTranscriptPath(this.#builder.cwd, path), 'modified'),
    );
    if (call.tool === 'question')
      effects.push({
        kind: 'said',
        as: 'answer',
        text: formatAnswers(call, metadata.answers) || parseQuotedAnswers(output),
      });
    const skillDirectory = call.tool === 'skill' && toNonEmptyString(metadata.dir);
    if (skillDirectory)
      effects.push(this.#builder.effects.createFileEffect(resolveTranscriptPath(skillDirectory, 'SKILL.md'), 'read'));
    return {
      text: output,
      images: parseContent(state.attachments).images,
      exitCode: toSafeInteger(metadata.exit),
      created: typeof metadata.exists === 'boolean' ? !metadata.exists : undefined,
      // The `read` tool also lists directories.
      isNoOp: call.tool === 'read' && output.slice(0, 1000).includes('<type>directory</type>'),
      effects,
    };
  }
}

function formatAnswers(call: ToolCall, answers: unknown): string {
  if (!Array.isArray(answers)) return '';
  return toRawRecords(call.input.questions)
    .map(
      ({ question }, index) =>
        `${toNonEmptyString(question) ?? ''} → ${[answers[index]].flat().filter(toNonEmptyString).join(', ')}`,
    )
    .join('\n');
}
