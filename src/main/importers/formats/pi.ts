import { hash } from 'node:crypto';
import type { ToolCall } from '../../../shared/events.ts';
import { parseContent, parseResponseParts, parseToolCall, parseUsage } from '../content.ts';
import { getToolKind } from '../effects.ts';
import { splitSyntheticTags } from '../tagged.ts';
import type { ImportedToolResult, RecordReader, TranscriptBuilder, TranscriptFormat } from '../transcript.ts';
import {
  isRawRecord,
  parseTimestamp,
  type RawRecord,
  toNonEmptyString,
  toRawRecord,
  toRawRecords,
  toSafeInteger,
} from '../values.ts';
import { type EntryNode, EntryTree, readEntries } from './pi-tree.ts';

/** Entry types without conversation content. */
const IGNORED_ENTRY_TYPES = new Set<unknown>([
  'model_change',
  'thinking_level_change',
  'label',
  'custom',
  'usage',
  'context_edit',
]);
const EXIT_CODE = /Command exited with code (\d{1,3})\s{0,10}$/;
/** Tags that pi inserts before the user input when a skill or a file is attached. */
const ATTACHMENT_TAG = /^(skill|file)$/;
const SKILL_LOCATION = /^<skill name="[^"]{1,200}" location="([^"]{1,4096})"/;

export const piFormat: TranscriptFormat = {
  format: 'pi',
  canRead: (record) =>
    (record.type === 'session' && typeof record.cwd === 'string') ||
    (record.type === 'message' && isRawRecord(record.message) && typeof record.message.role === 'string'),
  createReader: (builder, path) => new PiReader(builder, path),
};

class PiReader implements RecordReader {
  readonly #builder: TranscriptBuilder;
  readonly #path: string;
  /** Keyed by entry id, or by content hash in version 1. */
  readonly #tree = new EntryTree();
  /** In version 1, the position before each entry, by index. The header is entry 0. */
  readonly #positionsByIndex: number[] = [];

  constructor(builder: TranscriptBuilder, path: string) {
    this.#builder = builder;
    this.#path = path;
  }

  pushRecord(entry: RawRecord): void | Promise<void> {
    const id = toNonEmptyString(entry.id);
    const key = id ?? hash('sha1', JSON.stringify(entry), 'base64');
    if (this.#tree.getNode(key) && (id || entry.timestamp)) return;
    this.#builder.at = parseTimestamp(entry.timestamp) ?? this.#builder.at;
    const addEntry = () => {
      this.#positionsByIndex.push(this.#builder.position);
      this.#readNode(entry, this.#tree.addNode(key, this.#builder.position));
    };
    const restoredNodes = id && entry.type !== 'session' ? this.#rewindIfBranched(entry.parentId) : [];
    return restoredNodes.length > 0 ? this.#repeatEntries(restoredNodes).then(addEntry) : addEntry();
  }

  /** An entry whose parent is not the leaf changes the branch. Returns the entries that return to the context. */
  #rewindIfBranched(parentId: unknown): EntryNode[] {
    const parent = this.#tree.getNode(toNonEmptyString(parentId));
    if (parent === this.#tree.leaf || (!parent && parentId !== null)) return [];
    const { ancestor, restoredNodes } = this.#tree.moveLeaf(parent);
    this.#builder.addRewind(ancestor?.after ?? 1);
    return restoredNodes;
  }

  /** Events are append-only, so the messages of a branch that a rewind removed are added again. */
  async #repeatEntries(nodes: EntryNode[]): Promise<void> {
    const builder = this.#builder;
    builder.addNote('The session returned to an earlier branch, whose messages are repeated here.');
    builder.isRepeating = true;
    try {
      for await (const [entry, node] of readEntries(this.#path, nodes)) this.#readNode(entry, node);
    } finally {
      builder.isRepeating = false;
    }
  }

  #readNode(entry: RawRecord, node: EntryNode): void {
    node.before = this.#builder.position;
    this.#readEntry(entry);
    node.after = this.#builder.position;
  }

  #readEntry(entry: RawRecord): void {
    const builder = this.#builder;
    if (entry.type === 'session') {
      builder.id ??= toNonEmptyString(entry.id);
      builder.cwd = toNonEmptyString(entry.cwd) ?? builder.cwd;
    } else if (entry.type === 'message') this.#readMessage(toRawRecord(entry.message));
    else if (entry.type === 'compaction') {
      const through =
        this.#tree.getNode(toNonEmptyString(entry.firstKeptEntryId))?.before ??
        this.#positionsByIndex[toSafeInteger(entry.firstKeptEntryIndex) ?? -1];
      builder.addCompaction(toNonEmptyString(entry.summary) ?? '', {
        through,
        tokensBefore: toSafeInteger(entry.tokensBefore),
      });
    } else if (entry.type === 'branch_summary') builder.addSyntheticMessage(parseContent(entry.summary));
    else if (entry.type === 'custom_message') builder.addSyntheticMessage(parseContent(entry.content));
    else if (entry.type === 'session_info') builder.setTitle(toNonEmptyString(entry.name), 2);
    else if (!IGNORED_ENTRY_TYPES.has(entry.type)) builder.countUnknownRecord(entry.type);
  }

  #readMessage(message: RawRecord): void {
    const builder = this.#builder;
    if (message.role === 'user') {
      const content = parseContent(message.content);
      const { prefix, userText, suffix } = splitSyntheticTags(content.text, ATTACHMENT_TAG);
      const skillPath = SKILL_LOCATION.exec(prefix)?.[1];
      builder.addSyntheticMessage({
        text: prefix,
        effects: skillPath ? [builder.effects.createFileEffect(skillPath, 'read')] : [],
      });
      builder.addUserInput({ ...content, text: userText }, builder.isMidTurn);
      builder.addSyntheticMessage({ text: suffix });
    } else if (message.role === 'assistant') this.#readResponse(message);
    else if (message.role === 'toolResult')
      builder.addToolResult(toNonEmptyString(message.toolCallId), (call) =>
        this.#parseResultWithNestedCalls(call, message),
      );
    else if (message.role === 'bashExecution') this.#readUserCommand(message);
    else if (message.role === 'custom' || message.role === 'hookMessage')
      builder.addSyntheticMessage(parseContent(message.content));
    else if (message.role !== 'system') builder.countUnknownRecord(message.role);
  }

  /** pi omits a failed or aborted response from later requests, and runs none of its tool calls. */
  #readResponse(message: RawRecord): void {
    const builder = this.#builder;
    const { position: positionBefore } = builder;
    const usage = toRawRecord(message.usage);
    const stopReason = toNonEmptyString(message.stopReason);
    builder.addStep(undefined, parseResponseParts(message.content, builder), {
      model: toNonEmptyString(message.model),
      usage: parseUsage(usage.input, usage.output, usage.cacheRead, usage.cacheWrite),
      rawFinishReason: stopReason,
    });
    if (stopReason === 'error' || stopReason === 'aborted')
      builder.addFailedResponse(toNonEmptyString(message.errorMessage) ?? stopReason, positionBefore);
    if (stopReason !== 'toolUse') builder.endTurn();
  }

  /** `nestedCalls` records the status of each tool call in a script, but not its output. */
  #parseResultWithNestedCalls(call: ToolCall | undefined, message: RawRecord): ImportedToolResult {
    const effects = toRawRecords(toRawRecord(message.nestedCalls).calls).flatMap(
      ({ name, arguments: input, status, error }) => {
        const nestedCall = parseToolCall('', name, input);
        const outcome = parseToolResult(nestedCall, { content: error, isError: status !== 'ok' });
        return this.#builder.effects.getNestedCallEffects(nestedCall, outcome, this.#builder.cwd);
      },
    );
    return { ...parseToolResult(call, message), effects };
  }

  /** Stores a command that the user ran as a tool call and result, so that it can count as a check. */
  #readUserCommand(message: RawRecord): void {
    if (message.excludeFromContext) return;
    const builder = this.#builder;
    const id = `user_${builder.countedPosition}`;
    builder.addStep(undefined, [
      parseToolCall(id, 'bash', { command: toNonEmptyString(message.command), runBy: 'user' }),
    ]);
    builder.addToolResult(id, () => ({
      text: toNonEmptyString(message.output) ?? '',
      exitCode: message.cancelled ? null : toSafeInteger(message.exitCode),
    }));
    builder.endTurn();
  }
}

function parseToolResult(call: ToolCall | undefined, message: RawRecord): ImportedToolResult {
  const result = {
    ...parseContent(message.content),
    isError: message.isError === true,
    fallbackCall: parseToolCall('', message.toolName, {}),
  };
  if (!call || getToolKind(call) !== 'shell') return result;
  const code = EXIT_CODE.exec(result.text.slice(-60))?.[1];
  return { ...result, exitCode: !result.isError ? 0 : code ? Number(code) : null };
}
