import { hash } from 'node:crypto';
import type { ToolCall } from '../../../shared/events.ts';
import { formatCount } from '../../../shared/text.ts';
import {
  type ImportedContent,
  parseAnthropicUsage,
  parseContent,
  parseResponseParts,
  toContentBlocks,
} from '../content.ts';
import type { RecordReader, TranscriptBuilder, TranscriptFormat } from '../transcript.ts';
import {
  BoundedMap,
  isRawRecord,
  parseTimestamp,
  type RawRecord,
  toNonEmptyString,
  toRawRecord,
  toSafeInteger,
} from '../values.ts';
import { SubAgentEffectReader } from './claude-code-agents.ts';
import { getPlanEffects, hasSyntheticOrigin, isSyntheticText, UserMessageReader } from './claude-code-messages.ts';
import { isOutputPreview, readFullOutput } from './claude-code-outputs.ts';
import { BackgroundCommandReader } from './claude-code-processes.ts';
import { SteeringMessageQueue } from './claude-code-queue.ts';
import { getResultDetails, getShellEditEffects, parseClaudeCodeResult } from './claude-code-results.ts';
import { WorktreeTracker } from './claude-code-worktree.ts';

/** Record types without conversation content. */
const IGNORED_RECORD_TYPES = new Set(
  (
    'file-history-snapshot file-history-delta attribution-snapshot last-prompt mode permission-mode agent-name ' +
    'agent-color agent-setting pr-link frame-link tag result task-summary cost-state bridge-session ' +
    'content-replacement speculation-accept fork-context-ref atis-latch isolation-latch tools-used continued-in ' +
    'api-request api-request-blob api-request-route api-request-shape call-started'
  ).split(' '),
);
/** Maps a record type to the field that contains a title, and the title's rank. */
const TITLE_FIELDS = new Map<unknown, [string, number]>([
  // A `summary` record can describe another session, so it has the lowest rank.
  ['summary', ['summary', 0]],
  ['ai-title', ['aiTitle', 2]],
  ['custom-title', ['customTitle', 3]],
]);
const SUMMARY_PREFIX = 'This session is being continued from a previous conversation';
/** Instructions to the model that follow the summary and are not part of it. */
const SUMMARY_SUFFIXES = [
  '\nPlease continue the conversation from where',
  '\nContinue the conversation from where',
  '\nIf you need specific details from before compaction',
];

export const claudeCodeFormat: TranscriptFormat = {
  format: 'claude-code',
  canRead: (record) =>
    ((record.type === 'user' || record.type === 'assistant') && isRawRecord(record.message)) ||
    (record.type === 'system' && record.subtype === 'compact_boundary'),
  createReader: (builder, path) => new ClaudeCodeReader(builder, path),
};

/** Sets the title if `record` is a title record, and returns whether it is one. */
export function applyClaudeCodeTitle(record: RawRecord, builder: TranscriptBuilder): boolean {
  const titleField = TITLE_FIELDS.get(record.type);
  if (titleField) builder.setTitle(toNonEmptyString(record[titleField[0]]), titleField[1]);
  return titleField !== undefined;
}

class ClaudeCodeReader implements RecordReader {
  readonly #builder: TranscriptBuilder;
  readonly #path: string;
  readonly #backgroundCommands = new BackgroundCommandReader();
  readonly #userMessages: UserMessageReader;
  readonly #worktree: WorktreeTracker;
  readonly #subAgentReader: SubAgentEffectReader;
  /** Maps a record's `uuid` to the position before the record. */
  readonly #positionsByUuid = new BoundedMap<number>();
  /** Maps a `parentUuid` to the position before the latest prompt with that parent. */
  readonly #promptPositionsByParent = new BoundedMap<number>();
  readonly #steeringQueue: SteeringMessageQueue;
  #compactMetadata: RawRecord | undefined;
  /** Whether no summary has followed the last `compact_boundary` yet. */
  #isSummaryPending = false;
  #isSubAgent: boolean | undefined;
  #hasStarted = false;

  constructor(builder: TranscriptBuilder, path: string) {
    this.#builder = builder;
    this.#subAgentReader = new SubAgentEffectReader(builder.effects, path);
    this.#path = path;
    this.#userMessages = new UserMessageReader(builder, this.#backgroundCommands);
    this.#worktree = new WorktreeTracker(builder);
    this.#steeringQueue = new SteeringMessageQueue(builder, (content, isSynthetic) =>
      this.#userMessages.addMessage(content, { midTurn: true, isSynthetic }),
    );
  }

  pushRecord(record: RawRecord): void | Promise<void> {
    const builder = this.#builder;
    const uuid = toNonEmptyString(record.uuid);
    const key =
      uuid ??
      (record.type === 'queue-operation' && record.timestamp ? hash('sha1', JSON.stringify(record)) : undefined);
    if (this.#positionsByUuid.get(key) !== undefined) return;
    if (key) this.#positionsByUuid.set(key, builder.position);
    const isMessage = record.type === 'user' || record.type === 'assistant';
    if (isMessage) this.#isSubAgent ??= record.isSidechain === true;
    if (isMessage && ((record.isSidechain && !this.#isSubAgent) || record.parent_tool_use_id)) {
      return builder.queueEffects(this.#subAgentReader.readRecord(record, builder.cwd));
    }
    if (uuid && !this.#hasStarted) {
      this.#hasStarted = true;
      builder.startsMidSession = Boolean(record.parentUuid);
    }
    const sessionId = isMessage && toNonEmptyString(record.sessionId ?? record.session_id);
    if (sessionId) builder.id = this.#isSubAgent ? `${sessionId}/${toNonEmptyString(record.agentId)}` : sessionId;
    builder.isSubAgent = this.#isSubAgent === true;
    const previousCwd = builder.cwd;
    builder.cwd = toNonEmptyString(record.cwd) ?? previousCwd;
    builder.at = parseTimestamp(record.timestamp) ?? builder.at;
    return this.#dispatchRecord(record, previousCwd);
  }

  #dispatchRecord(record: RawRecord, previousCwd: string | undefined): void | Promise<void> {
    const builder = this.#builder;
    if (applyClaudeCodeTitle(record, builder)) return;
    switch (record.type) {
      case 'assistant':
        return this.#readAssistantMessage(record);
      case 'user':
        return this.#readUserRecord(record, previousCwd);
      case 'system':
        return this.#readSystemRecord(record);
      case 'progress':
        return builder.queueEffects(
          this.#subAgentReader.readRecord(toRawRecord(toRawRecord(record.data).message), builder.cwd),
        );
      case 'queue-operation':
        return this.#steeringQueue.handleOperation(record);
      case 'attachment':
        return this.#steeringQueue.handleAttachment(record);
      case 'worktree-state':
      case 'relocated':
        return this.#worktree.readStateRecord(record);
      default:
        if (!IGNORED_RECORD_TYPES.has(toNonEmptyString(record.type) ?? '')) builder.countUnknownRecord(record.type);
    }
  }

  #readAssistantMessage(record: RawRecord): void {
    const [message, uuid] = [toRawRecord(record.message), toNonEmptyString(record.uuid)];
    if (record.isApiErrorMessage) this.#builder.addFailedResponse(parseContent(message.content).text);
    if (message.model === '<synthetic>' || record.isApiErrorMessage) return;
    this.#reportMissingSummary();
    this.#builder.addStep(toNonEmptyString(message.id), parseResponseParts(message.content, this.#builder), {
      model: toNonEmptyString(message.model),
      usage: parseAnthropicUsage(message.usage),
      rawFinishReason: toNonEmptyString(message.stop_reason),
    });
    if (uuid) this.#positionsByUuid.set(uuid, this.#builder.positionBeforeStep);
  }

  #readUserRecord(record: RawRecord, previousCwd: string | undefined): void | Promise<void> {
    const blocks = toContentBlocks(toRawRecord(record.message).content);
    const resultBlocks = blocks.filter((block) => block.type === 'tool_result');
    const otherBlocks = blocks.filter((block) => block.type !== 'tool_result');
    if (resultBlocks.length === 0) return this.#readPrompt(record, parseContent(otherBlocks), previousCwd);
    const addResults = (fullOutputs: (string | undefined)[] = []) => {
      this.#builder.queueEffects(getShellEditEffects(record, this.#builder.effects, this.#builder.cwd));
      for (const [index, block] of resultBlocks.entries()) this.#addToolResult(record, block, fullOutputs[index]);
      if (otherBlocks.length > 0) this.#userMessages.addMessage(parseContent(otherBlocks), { midTurn: true });
    };
    const outputs = resultBlocks.map((block) => parseContent(block.content).text);
    const details = getResultDetails(record);
    if (!details.agentId && !outputs.some(isOutputPreview)) return addResults();
    return this.#readSideFiles(outputs, details).then(addResults);
  }

  /** Queues the file changes of a sub-agent, and returns the full output behind each preview in `outputs`. */
  async #readSideFiles(outputs: string[], details: RawRecord): Promise<(string | undefined)[]> {
    const agentId = toNonEmptyString(details.agentId);
    if (agentId) this.#builder.queueEffects(await this.#subAgentReader.readFile(agentId, this.#builder.cwd));
    // With several results in one record, it is unknown which of them `details` describes.
    const ownDetails = outputs.length === 1 ? details : {};
    return Promise.all(
      outputs.map((text) => (isOutputPreview(text) ? readFullOutput(this.#path, text, ownDetails) : undefined)),
    );
  }

  #addToolResult(record: RawRecord, block: RawRecord, fullOutput: string | undefined): void {
    const details = getResultDetails(record);
    let successfulCall: ToolCall | undefined;
    this.#builder.addToolResult(toNonEmptyString(block.tool_use_id), (call, cwd) => {
      const result = { ...parseClaudeCodeResult(call, block, record), fullOutput };
      if (!call || result.isError) return result;
      successfulCall = call;
      const processEffects = this.#backgroundCommands.readResult(call, result, details, cwd);
      return { ...result, effects: [...(result.effects ?? []), ...processEffects] };
    });
    if (successfulCall) this.#worktree.readResult(successfulCall, details);
  }

  #readPrompt(record: RawRecord, content: ImportedContent, previousCwd: string | undefined): void {
    const isSummary =
      record.isCompactSummary ||
      (this.#compactMetadata && content.text.startsWith(SUMMARY_PREFIX)) ||
      (this.#isSummaryPending && record.rowSource === 'hook');
    if (isSummary) this.#readCompaction(content.text);
    else if (hasSyntheticOrigin(record) && !record.planContent) this.#userMessages.addSyntheticMessage(content);
    else {
      const isTyped = !isSyntheticText(content.text);
      if (isTyped) this.#reportMissingSummary();
      if (isTyped) this.#steeringQueue.startTurn(content.text);
      if (isTyped || content.text.startsWith('<command-')) {
        this.#worktree.readPromptDirectory(previousCwd, this.#builder.cwd);
        this.#startTurn(toNonEmptyString(record.parentUuid));
      }
      this.#userMessages.addMessage(content, { effects: getPlanEffects(record, content.text) });
    }
  }

  /** A second prompt with the same `parentUuid` is a rewind to the position before the first. */
  #startTurn(parentUuid: string | undefined): void {
    const siblingPosition = this.#promptPositionsByParent.get(parentUuid);
    this.#builder.endTurn();
    if (siblingPosition !== undefined) this.#builder.addRewind(siblingPosition);
    if (parentUuid) this.#promptPositionsByParent.set(parentUuid, this.#builder.position);
  }

  #readSystemRecord(record: RawRecord): void {
    if (record.subtype === 'compact_boundary') {
      this.#reportMissingSummary();
      this.#compactMetadata = toRawRecord(record.compactMetadata ?? record.compact_metadata);
      this.#isSummaryPending = true;
    }
    const clearedToolIds = toRawRecord(record.microcompactMetadata).compactedToolIds;
    if (Array.isArray(clearedToolIds) && clearedToolIds.length > 0) {
      this.#builder.addNote(
        `Claude Code dropped ${formatCount(clearedToolIds.length, 'old tool result')} from its context here. Pleat keeps them.`,
      );
    }
  }

  #readCompaction(message: string): void {
    const metadata = this.#compactMetadata ?? {};
    this.#compactMetadata = undefined;
    this.#isSummaryPending = false;
    let summary = message;
    for (const suffix of SUMMARY_SUFFIXES) {
      const suffixIndex = summary.lastIndexOf(suffix);
      if (suffixIndex > 0 && summary.length - suffixIndex < 1000) summary = summary.slice(0, suffixIndex).trimEnd();
    }
    // If the preserved segment starts the session, no messages precede it, so it does not define a cut point.
    const firstPreservedUuid =
      toRawRecord(metadata.preservedSegment).headUuid ?? [toRawRecord(metadata.preservedMessages).uuids].flat()[0];
    const preservedPosition = this.#positionsByUuid.get(toNonEmptyString(firstPreservedUuid));
    const through = preservedPosition !== undefined && preservedPosition > 1 ? preservedPosition : undefined;
    this.#builder.addCompaction(summary, {
      through,
      tokensBefore: toSafeInteger(metadata.preTokens ?? metadata.pre_tokens),
    });
  }

  /** Adds a checkpoint that replaces no messages, if the last `compact_boundary` has no summary. */
  #reportMissingSummary(): void {
    if (!this.#isSummaryPending) return;
    this.#isSummaryPending = false;
    const builder = this.#builder;
    const tokensBefore = toSafeInteger(this.#compactMetadata?.preTokens ?? this.#compactMetadata?.pre_tokens);
    builder.addUncounted(() => builder.addCompaction(null, { tokensBefore, summaryMissing: true }));
    builder.warnings.add('The summary of a compaction is missing, so the messages before it stay in the context.');
  }

  flush(): void {
    this.#steeringQueue.flush();
    this.#reportMissingSummary();
  }
}
