import { hash } from 'node:crypto';
import type { Effect, Part } from '../../../shared/events.ts';
import {
  extractTagContent,
  parseContent,
  parseResponseParts,
  parseToolCall,
  parseUsage,
  toContentBlocks,
} from '../content.ts';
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
import { readThreadName } from './codex-home.ts';
import { CodexResultParser } from './codex-results.ts';
import { getHistoryBaseKey, HISTORY_MARKER_TYPE, parseHistoryBase } from './codex-thread.ts';

const RECORD_TYPES = new Set<unknown>(['session_meta', 'response_item', 'event_msg', 'turn_context', 'compacted']);
const CALL_TYPES = new Set<unknown>(['function_call', 'custom_tool_call', 'local_shell_call']);
const OUTPUT_TYPES = new Set<unknown>(['function_call_output', 'custom_tool_call_output', 'local_shell_call_output']);
const EFFECT_ITEM_TYPES = new Set<unknown>(['FileChange', 'CommandExecution']);
/** Provider-side operations and Codex-internal state. */
const IGNORED_TYPE =
  /^(world_state|token_usage_record|inter_agent_\w+|agent_message|context_compaction|web_search_call|tool_search_\w+|image_generation_call|ghost_snapshot|compaction\w*)$/;
/** Codex wraps a synthetic message in one element with a snake_case name, which no HTML or JSX tag has. */
const SYNTHETIC_ELEMENT = /^\s{0,20}<(?!pasted_content)([a-z]+_[a-z_]+|skill|INSTRUCTIONS)[\s>]/;
const SYNTHETIC_TEXT = /^\s{0,20}(# AGENTS\.md instructions|Warning: apply_patch was requested)/;
const USER_COMMAND_RESULT =
  /<\/command>\s{0,5}<result>\s{0,5}Exit code: (-?\d{1,10})\n(?:Duration: .{0,50}\n)?(?:Output:\n)?/;
const IMAGE_TAG = /^<\/?image( name=[^>]*)?>$/;
/** Editor extensions put the open tabs and the selection before this heading. */
const REQUEST_HEADING = /## My request(?: for Codex)?:/;
/** The first line of a plaintext summary is an instruction to the model. */
const SUMMARY_PREFIX = 'Another language model started to solve this problem';
const MISSING_BASE_WARNING =
  'This rollout continues an earlier one that was not found in full, so earlier messages, rules and files may be missing.';

export const codexFormat: TranscriptFormat = {
  format: 'codex',
  canRead: (record) =>
    (RECORD_TYPES.has(record.type) && isRawRecord(record.payload)) ||
    record.record_type === 'state' ||
    CALL_TYPES.has(record.type),
  createReader: (builder, path) => new CodexReader(builder, path),
};

class CodexReader implements RecordReader {
  readonly #builder: TranscriptBuilder;
  readonly #path: string;
  readonly #positionsByHistoryBase = new Map<unknown, number>();
  readonly #seenRecordHashes = new BoundedMap<true>();
  /** The position before each user turn that is still in the context. */
  readonly #turnPositions: number[] = [];
  readonly #resultParser: CodexResultParser;
  #stepKey = 0;
  #isStepComplete = false;
  #model: string | undefined;
  #lastInputTokens: number | undefined;

  constructor(builder: TranscriptBuilder, path: string) {
    this.#path = path;
    this.#builder = builder;
    this.#resultParser = new CodexResultParser(builder);
  }

  pushRecord(record: RawRecord): void | Promise<void> {
    const builder = this.#builder;
    const payload = toRawRecord(record.payload);
    builder.at = parseTimestamp(record.timestamp) ?? builder.at;
    if (record.type === 'session_meta' || record.type === 'turn_context') {
      builder.cwd = toNonEmptyString(payload.cwd) ?? builder.cwd;
      this.#model = toNonEmptyString(payload.model) ?? this.#model;
      if (record.type === 'session_meta') return this.#readSessionMeta(payload);
      builder.setSessionDirectory(builder.cwd);
    } else if (record.type === HISTORY_MARKER_TYPE) this.#positionsByHistoryBase.set(record.key, builder.position);
    else if (record.type === 'event_msg') this.#readEvent(payload, record);
    else if (this.#isDuplicateRecord(record, payload)) return;
    else if (record.type === 'response_item') this.#readResponseItem(payload);
    else if (record.type === 'compacted')
      builder.addCompaction(parseSummary(payload), { tokensBefore: this.#lastInputTokens });
    else if (record.payload) this.#skipRecord(record.type);
    // Early versions wrote the header and the items without a `payload` wrapper.
    else if (record.type || record.role) this.#readResponseItem(record);
    else builder.id ??= toNonEmptyString(record.id);
  }

  /** A legacy fork repeats the `session_meta` of its parent, so only the first one and continuations are read. */
  async #readSessionMeta(meta: RawRecord): Promise<void> {
    const builder = this.#builder;
    if (builder.id && !meta.history_base) return;
    builder.id = toNonEmptyString(meta.id);
    builder.isSubAgent = Boolean(toRawRecord(meta.source).subagent);
    const base = parseHistoryBase(meta);
    const basePosition = base && this.#positionsByHistoryBase.get(getHistoryBaseKey(base));
    if (basePosition !== undefined) {
      builder.addRewind(basePosition);
      this.#turnPositions.length = this.#turnPositions.findLastIndex((position) => position < basePosition) + 1;
    } else if (meta.history_base) {
      builder.startsMidSession = true;
      builder.warnings.add(MISSING_BASE_WARNING);
    }
    if (builder.id) builder.setTitle(await readThreadName(this.#path, builder.id), 3);
  }

  #isDuplicateRecord(record: RawRecord, payload: RawRecord): boolean {
    const timestamp = toNonEmptyString(record.timestamp);
    if (!timestamp) return false;
    const key = hash(
      'sha1',
      `${timestamp} ${toNonEmptyString(payload.type)} ${toNonEmptyString(payload.call_id) ?? JSON.stringify(payload)}`,
      'base64',
    );
    if (this.#seenRecordHashes.get(key)) return true;
    this.#seenRecordHashes.set(key, true);
    return false;
  }

  #readEvent(event: RawRecord, record: RawRecord): void {
    const builder = this.#builder;
    if (event.type === 'token_count') {
      const lastUsage = toRawRecord(toRawRecord(event.info).last_token_usage);
      const cachedTokens = toNonNegativeInteger(lastUsage.cached_input_tokens);
      const usage = parseUsage(
        toNonNegativeInteger(lastUsage.input_tokens) - cachedTokens,
        lastUsage.output_tokens,
        cachedTokens,
        0,
      );
      builder.addStep(this.#stepKey, [], { usage });
      this.#lastInputTokens = usage?.input ?? this.#lastInputTokens;
    } else if (event.type === 'task_started' || event.type === 'task_complete' || event.type === 'turn_aborted') {
      if (!this.#isDuplicateRecord(record, event)) builder.endTurn();
    } else if (
      event.type === 'thread_rolled_back' &&
      toNonNegativeInteger(event.num_turns) > 0 &&
      !this.#isDuplicateRecord(record, event)
    ) {
      builder.addRewind(this.#turnPositions.splice(-toNonNegativeInteger(event.num_turns))[0] ?? builder.position);
    } else if (event.type === 'error') builder.addFailedResponse(toNonEmptyString(event.message));
    else if (event.type === 'thread_name_updated') builder.setTitle(toNonEmptyString(event.thread_name), 2);
    else if (event.type === 'item_completed') this.#readEffectItem(toRawRecord(event.item), record);
    else if (event.type === 'exec_command_end') builder.queueEffects(this.#resultParser.parseExitEvent(event));
    else if (event.type === 'patch_apply_end' && event.success === true) {
      this.#readEffectItem(
        { type: 'FileChange', id: event.call_id, status: 'completed', changes: event.changes },
        record,
      );
    }
  }

  /** Skips an item that has a pending tool call, because the effects are derived from that call's output. */
  #readEffectItem(item: RawRecord, record: RawRecord): void {
    if (
      !EFFECT_ITEM_TYPES.has(item.type) ||
      this.#builder.hasPendingCall(toNonEmptyString(item.id)) ||
      this.#isDuplicateRecord(record, item)
    )
      return;
    this.#builder.queueEffects(this.#resultParser.parseReportedEffects(item));
  }

  #readResponseItem(item: RawRecord): void {
    if (item.role === 'user') this.#readUserMessage(item);
    else if (item.role === 'assistant') this.#addResponseParts(parseResponseParts(item.content, this.#builder));
    else if (item.type === 'reasoning') {
      const reasoningText = parseContent([...toRawRecords(item.summary), ...toRawRecords(item.content)]).text;
      this.#addResponseParts(reasoningText ? [{ type: 'reasoning', text: reasoningText }] : []);
    } else if (CALL_TYPES.has(item.type)) {
      const input = item.type === 'custom_tool_call' ? { input: item.input } : (item.arguments ?? item.action);
      this.#addResponseParts([parseToolCall(item.call_id ?? item.id, item.name ?? 'shell', input)]);
    } else if (OUTPUT_TYPES.has(item.type)) {
      this.#isStepComplete = true;
      this.#builder.addToolResult(toIdString(item.call_id), (call) =>
        this.#resultParser.parseResult(call, item.output),
      );
    } else if (!item.role) this.#skipRecord(item.type);
  }

  #skipRecord(type: unknown): void {
    if (!IGNORED_TYPE.test(toNonEmptyString(type) ?? '')) this.#builder.countUnknownRecord(type);
  }

  /** Consecutive reasoning, text and tool calls form one step. */
  #addResponseParts(parts: Part[]): void {
    if (parts.length === 0) return;
    if (this.#isStepComplete) this.#stepKey++;
    this.#isStepComplete = false;
    this.#builder.addStep(this.#stepKey, parts, { model: this.#model });
  }

  #readUserMessage(item: RawRecord): void {
    const builder = this.#builder;
    const blocks = toContentBlocks(item.content).filter((block) => !IMAGE_TAG.test(toNonEmptyString(block.text) ?? ''));
    const syntheticBlocks = blocks.filter(isSyntheticBlock);
    const syntheticContent = parseContent(syntheticBlocks);
    const userContent = parseContent(blocks.filter((block) => !isSyntheticBlock(block)));
    builder.cwd ??= /<cwd>([^<]{1,4096})<\/cwd>/.exec(syntheticContent.text)?.[1];
    this.#isStepComplete = true;
    const effects = syntheticBlocks.flatMap(({ text }) => getSyntheticBlockEffects(builder, String(text)));
    builder.addSyntheticMessage({ ...syntheticContent, effects });
    if (!userContent.text && !userContent.images) return;
    const { isMidTurn: midTurn } = builder;
    builder.flush();
    this.#turnPositions.push(builder.position);
    const heading = REQUEST_HEADING.exec(userContent.text);
    const requestIndex = heading ? heading.index + heading[0].length : 0;
    builder.addSyntheticMessage({ text: userContent.text.slice(0, requestIndex) });
    builder.addUserInput(
      { ...userContent, text: requestIndex ? userContent.text.slice(requestIndex).trim() : userContent.text },
      midTurn,
    );
  }
}

function isSyntheticBlock(block: RawRecord): boolean {
  const text = toNonEmptyString(block.text) ?? '';
  return SYNTHETIC_TEXT.test(text) || (SYNTHETIC_ELEMENT.test(text) && text.trimEnd().endsWith('>'));
}

/** Returns the effects of a skill that Codex loaded, or of a command that the user ran. */
function getSyntheticBlockEffects({ effects, cwd }: TranscriptBuilder, text: string): Effect[] {
  const tagName = SYNTHETIC_ELEMENT.exec(text)?.[1];
  const skillPath = tagName === 'skill' && extractTagContent(text, 'path');
  if (skillPath) return [effects.createFileEffect(skillPath, 'read')];
  const command = tagName === 'user_shell_command' && extractTagContent(text, 'command')?.trim();
  if (!command) return [];
  const header = USER_COMMAND_RESULT.exec(text);
  const output = header ? text.slice(header.index + header[0].length, text.lastIndexOf('</result>')) : text;
  const outcome = { text: output, exitCode: header && Number(header[1]) };
  return effects.getNestedCallEffects(parseToolCall('', 'shell', { command }), outcome, cwd);
}

/** Returns null if the summary is encrypted by the provider. */
function parseSummary(payload: RawRecord): string | null {
  const message = toNonEmptyString(payload.message);
  return message?.startsWith(SUMMARY_PREFIX) ? message.slice(message.indexOf('\n') + 1) : (message ?? null);
}
