import type { Effect, Format, LedgerEvent, NewEvent, Part, StepBody, ToolCall } from '../../shared/events.ts';
import { maskSecrets } from '../../shared/secrets/mask.ts';
import { collapseWhitespace, truncateText } from '../../shared/text.ts';
import type { ImportedContent } from './content.ts';
import { EffectExtractor, type ImportedCallOutcome } from './effects.ts';
import type { RawRecord } from './values.ts';

const MAX_TITLE_LENGTH = 80;
/** Length of the prefix that is masked. A secret that starts within a title ends within this many characters. */
const MAX_TITLE_MASKING_LENGTH = 16_000;
/** Maximum number of tool calls without a result. Above it, the oldest is discarded. */
const MAX_PENDING_CALLS = 2000;
/** Maximum number of items buffered after a step that may be incomplete. */
const MAX_BUFFERED_ITEMS = 500;
const MAX_UNKNOWN_TYPES = 20;
const MAX_ERROR_LENGTH = 1000;

/** The output of a reader. Items reference each other by their 1-based position. */
export type TranscriptItem =
  | Extract<NewEvent, { type: 'meta' | 'user' | 'step' | 'result' | 'note' }>
  | ({ type: 'compaction'; summary: string | null; through: number; at?: number } & CompactionDetails)
  | { type: 'rewind'; after: number; at?: number }
  /** A row of a ledger export, which is stored unchanged. */
  | { type: 'row'; event: NewEvent & { at: number }; digest: string };

type CompactionDetails = { tokensBefore?: number; summaryMissing?: true };

/**
 * Whether `item` only qualifies the messages around it. An earlier version of Pleat may have stored the same messages
 * without it, so it is no part of a transcript's identity.
 */
export function isAnnotation(item: TranscriptItem | LedgerEvent): boolean {
  if (item.type === 'meta') return item.format === undefined;
  return item.type === 'note' || item.type === 'rewind' || 'summaryMissing' in item;
}

export interface RecordReader {
  pushRecord(record: RawRecord): void | Promise<void>;
  /** Passes the reader's own buffered content to the builder. */
  flush?(): void;
  /** Called when the source currently has no more records. */
  endInput?(): void;
}

/** A supported transcript format. To add one, export it from a file in formats/ and list it in formats/index.ts. */
export interface TranscriptFormat {
  format: Format;
  /** Whether `record` identifies this format unambiguously. */
  canRead(record: RawRecord): boolean;
  /** If `record` is a document that contains a whole session, returns its records. */
  unpackDocument?(record: RawRecord): RawRecord[] | undefined;
  createReader(builder: TranscriptBuilder, path: string): RecordReader | Promise<RecordReader>;
}

export interface ImportedMessage extends ImportedContent {
  effects?: Effect[];
}

export interface ImportedToolResult extends ImportedContent, ImportedCallOutcome {
  /** The complete output, if `text` is a preview. */
  fullOutput?: string;
  /** Effects in addition to those derived from the tool name. */
  effects?: Effect[];
  /** The tool call to use if the transcript lacks the one for this result. */
  fallbackCall?: ToolCall;
}

/** `id` is the transcript's tool call id, which may be empty or duplicated. */
type PendingCall = { id: string; call: ToolCall; step: number; cwd: string | undefined };
type OpenStep = { key: unknown; body: StepBody; position: number; countedPosition: number; callIds: Set<string> };
type StepDetails = Pick<StepBody, 'model' | 'usage' | 'rawFinishReason'>;
/** `cwd` is the working directory at the time of `call`. */
type ResultFactory = (call: ToolCall | undefined, cwd?: string) => ImportedToolResult;

/** Assembles a reader's output into complete steps, and links each tool result to its tool call. */
export class TranscriptBuilder {
  /** The transcript's session id. */
  id: string | undefined;
  /** The working directory and timestamp of the current record. */
  cwd: string | undefined;
  at: number | undefined;
  /** The session's initial working directory. */
  startCwd: string | undefined;
  /** The directory in which the session continues. Unlike `cwd`, it does not follow `cd`. */
  sessionDirectory: string | undefined;
  startsMidSession = false;
  /** Whether a parent session started this session, so that its prompts are not user input. */
  isSubAgent = false;
  /** Whether the items repeat earlier ones, whose effects must not count twice. */
  isRepeating = false;
  messageCount = 0;
  stepCount = 0;
  /**
   * Incremented by every record that adds content, immediately or at a later flush. Stored flush points count these
   * records, so support for a further kind of record must use `addUncounted`.
   */
  changeCount = 0;
  readonly effects = new EffectExtractor();
  readonly unknownRecordCounts = new Map<string, number>();
  readonly warnings = new Set<string>();
  readonly format: Format;
  #title = { text: '', rank: -1 };
  #position = 0;
  #isAddingUncounted = false;
  #uncountedItemCount = 0;
  #readyItems: TranscriptItem[] = [];
  /** The open step, followed by the items added since it started. */
  #bufferedItems: TranscriptItem[] = [];
  #openStep: OpenStep | undefined;
  #pendingCalls: PendingCall[] = [];
  /** Tool results whose tool call comes later in the transcript, or is missing. */
  #orphanResults: { id: string; createResult: ResultFactory; stepCount: number }[] = [];
  #queuedEffects: Effect[] = [];
  #isMidTurn = false;

  constructor(format: Format) {
    this.format = format;
  }

  get title(): string {
    return this.#title.text;
  }

  /** The position of the newest item. The first is always the `meta` event. */
  get position(): number {
    return Math.max(1, this.#position);
  }

  /** `position` without the uncounted items. Generated tool call ids use it, because stored ones must still match. */
  get countedPosition(): number {
    return this.position - this.#uncountedItemCount;
  }

  /** The position before the open step, or `position` if no step is open. */
  get positionBeforeStep(): number {
    return this.#openStep ? this.#openStep.position - 1 : this.position;
  }

  /** Whether the last step has tool calls and its turn has not ended. */
  get isMidTurn(): boolean {
    return this.#isMidTurn;
  }

  /** Removes and returns the items that can no longer change. */
  takeReadyItems(): TranscriptItem[] {
    return this.#readyItems.splice(0);
  }

  /** The highest `rank` has priority. Rank 1 is the first user input. Above rank 1, the latest title is used. */
  setTitle(title: string | undefined, rank: number): void {
    const shouldReplace = rank > this.#title.rank || (rank > 1 && rank === this.#title.rank);
    const text =
      shouldReplace && collapseWhitespace(maskSecrets(title?.trim().slice(0, MAX_TITLE_MASKING_LENGTH) ?? ''));
    if (text) this.#title = { text: truncateText(text, MAX_TITLE_LENGTH), rank };
  }

  /** Counts a record whose type the reader does not support. */
  countUnknownRecord(recordType: unknown): void {
    const name = typeof recordType === 'string' ? truncateText(collapseWhitespace(recordType), 40) : 'untyped';
    const key =
      this.unknownRecordCounts.has(name) || this.unknownRecordCounts.size < MAX_UNKNOWN_TYPES ? name : 'other';
    this.unknownRecordCounts.set(key, (this.unknownRecordCounts.get(key) ?? 0) + 1);
  }

  /** Adds text that the user typed. */
  addUserInput(message: ImportedMessage, midTurn = false): void {
    if (!message.text.trim() && !message.images) return;
    if (!midTurn) this.endTurn();
    else if (this.#bufferedItems.length > MAX_BUFFERED_ITEMS) this.flush();
    this.setTitle(message.text, 1);
    this.#addMessage(message, this.isSubAgent ? { harness: true } : midTurn ? { midTurn } : {});
  }

  /** Adds text that the agent program wrote in the user role. */
  addSyntheticMessage(message: ImportedMessage): void {
    if (this.#bufferedItems.length > MAX_BUFFERED_ITEMS) this.flush();
    if (message.text.trim() || message.images) this.#addMessage(message, { harness: true });
  }

  /** Runs `addItems` without changing `changeCount` or `countedPosition`. */
  addUncounted(addItems: () => void): void {
    const { changeCount } = this;
    this.#isAddingUncounted = true;
    addItems();
    this.#isAddingUncounted = false;
    this.changeCount = changeCount;
  }

  /** Before the first item this has no effect, because the initial `meta` event has the directory. */
  setSessionDirectory(cwd: string | undefined): void {
    if (!cwd || !this.sessionDirectory || cwd === this.sessionDirectory) return;
    this.sessionDirectory = cwd;
    this.addUncounted(() => this.#addItem({ type: 'meta', cwd, at: this.at }));
  }

  /** Notes a failed model request. The items after `discardAfter` are a partial response, and leave the context. */
  addFailedResponse(error: string | undefined, discardAfter?: number): void {
    const cause = truncateText(collapseWhitespace(maskSecrets(error ?? '')), MAX_ERROR_LENGTH);
    const text = `The response did not complete${cause ? `: ${cause}` : '.'}`;
    this.addUncounted(() => {
      if (discardAfter !== undefined) this.addRewind(discardAfter);
      this.addNote(text, 'warning');
    });
  }

  /** Appends `parts` to the step identified by `key`. A different or undefined `key` starts a new step. */
  addStep(key: unknown, parts: Part[], details: StepDetails = {}): void {
    if (key === undefined || this.#openStep?.key !== key) {
      if (parts.length === 0) return;
      this.#closeStep();
      const body: TranscriptItem = { type: 'step', parts: [], at: this.at };
      this.#addInitialMeta(body);
      this.#openStep = {
        key,
        body,
        position: this.#position + 1,
        countedPosition: this.countedPosition + 1,
        callIds: new Set(),
      };
      this.#addItem(body);
      this.stepCount++;
      this.#isMidTurn = false;
    }
    const openStep = this.#openStep as OpenStep;
    for (const name of Object.keys(details) as (keyof StepDetails)[])
      if (details[name]) Object.assign(openStep.body, { [name]: details[name] });
    this.changeCount += parts.length;
    for (const part of parts) {
      if (part.type === 'call') this.#addToolCall(openStep, part);
      else openStep.body.parts.push(part);
    }
  }

  /** Adds the result of the latest pending call with `id`, or if undefined, of the last step's first pending call. */
  addToolResult(id: string | undefined, createResult: ResultFactory): void {
    this.changeCount++;
    const latestCall = this.#pendingCalls.findLast((pendingCall) => !id || pendingCall.id === id);
    const index = this.#pendingCalls.findIndex(
      (pendingCall) => pendingCall.step === latestCall?.step && (!id || pendingCall.id === id),
    );
    const [pendingCall] = index < 0 ? [] : this.#pendingCalls.splice(index, 1);
    if (pendingCall) this.#addResultItem(pendingCall, createResult(pendingCall.call, pendingCall.cwd));
    else if (this.#orphanResults.push({ id: id ?? '', createResult, stepCount: this.stepCount }) > MAX_BUFFERED_ITEMS)
      this.flush();
  }

  hasPendingCall(id: string | undefined): boolean {
    return this.#pendingCalls.some((pendingCall) => pendingCall.id === id);
  }

  /** Queues effects that have no tool call, such as those of a sub-agent. They are attached to the next tool result. */
  queueEffects(effects: Effect[]): void {
    for (const effect of effects) this.#queuedEffects.push(effect);
  }

  /** Omit `through` if the summary replaces all previous items. */
  addCompaction(summary: string | null, details: { through?: number } & CompactionDetails = {}): void {
    this.flush();
    const { through = this.position, tokensBefore, ...flags } = details;
    this.#addItem({
      type: 'compaction',
      summary,
      through,
      ...(tokensBefore && { tokensBefore }),
      ...flags,
      at: this.at,
    });
  }

  addRewind(after: number): void {
    this.endTurn();
    if (after < this.position) this.#addItem({ type: 'rewind', after, at: this.at });
  }

  addNote(text: string, level: 'info' | 'warning' = 'info'): void {
    this.#addItem({ type: 'note', level, code: 'import', text, at: this.at });
  }

  addExportRow(row: Extract<TranscriptItem, { type: 'row' }>): void {
    this.#readyItems.push(row);
    this.messageCount++;
  }

  endTurn(): void {
    this.flush();
    this.#isMidTurn = false;
  }

  /** Whether `flush` would release anything. */
  get hasBufferedItems(): boolean {
    return this.#bufferedItems.length > 0 || this.#orphanResults.length > 0;
  }

  /** Releases all buffered items. If the current response continues afterwards, it becomes a second step. */
  flush(): void {
    this.#closeStep(Number.POSITIVE_INFINITY);
  }

  #addMessage({ text, images, effects }: ImportedMessage, flags: { harness?: true; midTurn?: true }): void {
    this.#addItem({ type: 'user', text, images, ...flags, ...(effects?.length && { effects }), at: this.at });
  }

  #closeStep(stepCount = this.stepCount): void {
    this.#releaseBufferedItems();
    while (this.#orphanResults[0] && this.#orphanResults[0].stepCount < stepCount) {
      const { id, createResult } = this.#orphanResults.shift() as { id: string; createResult: ResultFactory };
      const { fallbackCall } = createResult(undefined);
      const call: ToolCall = { type: 'call', tool: 'unknown', input: {}, ...fallbackCall, id: id || 'call' };
      this.#addItem({ type: 'step', parts: [call], at: this.at });
      this.#addResultItem({ id, call, step: this.#position, cwd: this.cwd }, createResult(call));
    }
  }

  #releaseBufferedItems(): void {
    this.#openStep = undefined;
    for (const item of this.#bufferedItems.splice(0)) this.#readyItems.push(item);
  }

  #addToolCall({ body, position: step, countedPosition, callIds }: OpenStep, part: ToolCall): void {
    const needsNewId = !part.id || callIds.has(part.id);
    const call = needsNewId ? { ...part, id: `${part.id || 'call'}_${countedPosition}_${body.parts.length}` } : part;
    body.parts.push(call);
    callIds.add(call.id);
    this.#isMidTurn = true;
    const pendingCall = { id: part.id, call, step, cwd: this.cwd };
    const index = this.#orphanResults.findIndex(({ id }) => id && id === part.id);
    const [orphanResult] = index < 0 ? [] : this.#orphanResults.splice(index, 1);
    if (orphanResult) this.#addResultItem(pendingCall, orphanResult.createResult(call, this.cwd));
    else if (this.#pendingCalls.push(pendingCall) > MAX_PENDING_CALLS) this.#pendingCalls.shift();
  }

  #addResultItem({ call, step, cwd }: PendingCall, result: ImportedToolResult): void {
    const effects = [
      ...this.#queuedEffects.splice(0),
      ...this.effects.getCallEffects(call, { ...result, text: result.fullOutput ?? result.text }, cwd),
      ...(result.effects ?? []),
    ];
    const body: TranscriptItem = { type: 'result', step, callId: call.id, tool: call.tool, output: result.text };
    if (result.fullOutput) body.fullOutput = result.fullOutput;
    if (result.images) body.images = result.images;
    if (result.isError || result.exitCode) body.isError = true;
    if (effects.length > 0 && !this.isRepeating) body.effects = effects;
    body.at = this.at;
    this.#addItem(body);
  }

  #addInitialMeta(firstItem: TranscriptItem): void {
    if (this.#position > 0) return;
    const midSession = this.startsMidSession || firstItem.type !== 'user';
    this.startCwd = this.cwd;
    this.sessionDirectory = this.cwd;
    this.#position++;
    this.#readyItems.push({
      type: 'meta',
      format: this.format,
      cwd: this.cwd,
      ...(midSession && { midSession }),
      at: this.at,
    });
  }

  #addItem(item: TranscriptItem): void {
    this.#addInitialMeta(item);
    if (!this.startCwd && this.cwd && item.type === 'user') {
      this.startCwd = this.cwd;
      this.sessionDirectory = this.cwd;
      this.#addItem({ type: 'meta', cwd: this.cwd, at: this.at });
    }
    if (item.type !== 'note' && item.type !== 'meta') this.messageCount++;
    // A flush can add the step and result of an orphan, which are always counted.
    if (this.#isAddingUncounted && item.type !== 'step' && item.type !== 'result') this.#uncountedItemCount++;
    this.#position++;
    this.changeCount++;
    (this.#openStep ? this.#bufferedItems : this.#readyItems).push(item);
  }
}
