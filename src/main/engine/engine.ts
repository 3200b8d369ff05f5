import type { CompactResult } from '../../shared/context.ts';
import { getErrorMessage, PleatError } from '../../shared/errors.ts';
import type { LedgerEvent, NewEvent, Trigger } from '../../shared/events.ts';
import type { ModelFailure } from '../../shared/model.ts';
import { formatDuration } from '../../shared/timeout.ts';
import { createUndoEvent, isStale, measureAfterChange } from './compaction/checkpoint.ts';
import { createCheckpoint, createEditedCheckpoint } from './compaction/create-checkpoint.ts';
import { type CompactionRun, createDecisionEvents, type Outcome } from './compaction/decision-events.ts';
import {
  type CompactionPlan,
  MIN_TOKENS_FOR_MODEL_SUMMARY,
  NO_GAIN,
  type PlanOptions,
  planCompaction,
} from './compaction/plan.ts';
import type { SummaryOptions } from './compaction/summarize.ts';
import type { MeasuredRequest } from './context/budget.ts';
import { ContextCache } from './context/context-cache.ts';
import { ContextOverflowError } from './context/overflow.ts';
import { type Action, canCompactAutomatically, canStartCompaction, decideAction } from './decide-action.ts';
import type { EventLog } from './event-log.ts';
import { maskSecrets } from './facts/secrets.ts';
import { type Clock, type EngineHost, type Summarizer, SYSTEM_CLOCK } from './interfaces.ts';
import { learnFromFailure } from './limits.ts';
import { createEngineState, type RunningCompaction } from './state.ts';

/** A turn waits for a compaction for one first-token timeout and this many idle timeouts: 15 minutes by default. */
const TURN_WAIT_IDLE_TIMEOUTS = 2;

/** The abort reason of a compaction that a turn has stopped waiting for. */
class DeadlineError extends Error {}

export interface CompactionOptions extends PlanOptions {
  focus?: string;
  /** Holds the checkpoint in `state.preview` instead of applying it. */
  preview?: boolean;
  /** Replaces the host's summarizer for this compaction. */
  getSummarizer?(): Promise<Summarizer | null>;
}

export interface FitOptions {
  trigger: Trigger;
  signal: AbortSignal;
  /** Called when the turn starts to wait for a compaction. */
  onWait?(): void;
}

/** The executor for one session. Everything else in the engine returns data, and only this class writes to the log. */
export class Engine {
  readonly state = createEngineState();
  readonly #log: EventLog;
  readonly #host: EngineHost;
  readonly #clock: Clock;
  readonly #cache: ContextCache;
  /** Shared by the running compaction and those queued behind it. */
  #controller = new AbortController();

  constructor(log: EventLog, host: EngineHost, clock = SYSTEM_CLOCK) {
    this.#log = log;
    this.#host = host;
    this.#clock = clock;
    this.#cache = new ContextCache(log, host);
  }

  /** The next request, as of the newest event. */
  measure(): MeasuredRequest {
    return this.#cache.measure();
  }

  /** Makes the next `measure` read and verify the context again. */
  invalidateContext(): void {
    this.#cache.invalidate();
  }

  /** Appends the result of `createEvents`. No other writer can append between its reads and the write. */
  append(createEvents: () => NewEvent[]): LedgerEvent[] {
    const events = this.#cache.append(createEvents);
    this.#host.onAppend?.(events);
    return events;
  }

  /** Each turn retries a compaction that failed or was declined in an earlier one. */
  startTurn(): void {
    this.state.isBreakerOpen = false;
    this.state.declined = undefined;
  }

  /** Call before every model call. Returns a request that fits, and waits only when the request would not. */
  async ensureRequestFits({ trigger, signal, onWait }: FitOptions): Promise<MeasuredRequest> {
    let previousActions: Action['type'][] = [];
    let background: Promise<CompactResult | undefined> | undefined;
    for (;;) {
      signal.throwIfAborted();
      const measured = this.measure();
      const action = decideAction({
        measured,
        engine: this.state,
        autoCompact: this.#host.autoCompact,
        previousActions,
      });
      previousActions.push(action.type);
      switch (action.type) {
        case 'send':
          return measured;
        case 'ask':
          throw new ContextOverflowError(action.message);
        case 'archive':
          this.#commit(this.#startRun(trigger), { decision: 'archived', stubs: action.stubs });
          break;
        case 'compact':
          background = this.compactAutomatically(trigger);
          break;
        case 'trim':
          await this.#trim(trigger, action.plan, signal);
          break;
        case 'wait':
          onWait?.();
          await this.#waitWithDeadline(signal);
          signal.throwIfAborted();
          // A compaction that the user's undo or model switch made stale does not count as an attempt.
          if ((await background)?.reason === 'stale')
            previousActions = previousActions.filter((type) => type !== 'compact');
          background = undefined;
      }
    }
  }

  /**
   * Changes the next request after a provider rejected `measured`: lowers a limit, or removes images or reasoning.
   * Returns false when nothing can be changed.
   */
  recoverFromFailure(measured: MeasuredRequest, failure: ModelFailure, maxOutputTokens: number): boolean {
    const { stubs = [], events = [] } = learnFromFailure(measured, failure, {
      maxOutputTokens,
      autoCompact: this.#host.autoCompact,
    });
    if (stubs.length > 0) this.#commit(this.#startRun('overflow'), { decision: 'archived', stubs });
    if (events.length > 0) this.append(() => events);
    return stubs.length + events.length > 0;
  }

  /** Runs one compaction for the user, after any that is running. It throws only for invalid options or a storage error. */
  async compact(trigger: Trigger, options: CompactionOptions = {}): Promise<CompactResult> {
    const controller = new AbortController();
    const signal = AbortSignal.any([this.#controller.signal, controller.signal]);
    const release = this.#host.acquireLease?.();
    while (this.state.running) await this.state.running.completion;
    const running: RunningCompaction = { progress: { part: 1, parts: 1 }, controller, completion: Promise.resolve() };
    this.state.running = running;
    const result = this.#runCompaction(trigger, options, signal).finally(() => {
      this.state.running = undefined;
      release?.();
      this.#host.onStateChange?.();
    });
    running.completion = result.catch(() => {});
    this.#host.onStateChange?.();
    return result;
  }

  /** For every trigger but the user's. Does nothing unless `canStartCompaction`, and never rejects. */
  async compactAutomatically(trigger: Trigger): Promise<CompactResult | undefined> {
    const measured = this.measure();
    if (!canStartCompaction({ measured, engine: this.state, autoCompact: this.#host.autoCompact })) return undefined;
    const checkpoint = measured.context.checkpoint?.seq;
    // Only storage can fail here, and the turn's next append reports that.
    const result = await this.compact(trigger).catch(() => undefined);
    const wasDeclined = result?.decision === 'unchanged' && result.reason !== 'stale';
    this.state.declined = wasDeclined ? { tokens: result.tokensAfter, checkpoint } : undefined;
    return result;
  }

  /** Cancels the running compaction and those queued behind it. */
  cancelCompaction(): void {
    this.#controller.abort();
    this.#controller = new AbortController();
  }

  async waitUntilIdle(): Promise<void> {
    while (this.state.running) await this.state.running.completion;
  }

  applyPreview(): CompactResult {
    const { preview } = this.state;
    if (!preview) throw new PleatError('failed', 'There is no preview to apply.');
    const release = this.#host.acquireLease?.();
    try {
      this.state.preview = undefined;
      return this.#commit(preview.run, { decision: 'replaced', draft: preview.draft });
    } finally {
      release?.();
    }
  }

  /** The preview's summarizer calls had a cost, so discarding it is recorded as a decision. */
  discardPreview(): void {
    const { preview } = this.state;
    this.state.preview = undefined;
    if (preview)
      this.#commit(preview.run, { decision: 'unchanged', reason: 'discarded', detail: 'the preview was discarded' });
  }

  /** Replaces the active checkpoint with one that has the user's `summary`. */
  async editSummary(summary: string): Promise<CompactResult> {
    const run = this.#startRun('manual');
    return this.#commit(run, {
      decision: 'replaced',
      draft: await createEditedCheckpoint(this.#log, run.measured, summary),
    });
  }

  /** Restores the checkpoint that was active before the active one. */
  undo(): { undone: number; tokensBefore: number; tokensAfter: number } {
    const before = this.measure();
    const event = createUndoEvent(this.#log, before.context.checkpoint);
    this.append(() => {
      if (this.measure().context.checkpoint?.seq === event.checkpoint) return [event];
      throw new PleatError('failed', 'Another checkpoint is active now. Nothing was undone.');
    });
    // The result of a running compaction would be stale.
    this.cancelCompaction();
    return { undone: event.checkpoint, tokensBefore: before.usage.tokens, tokensAfter: this.measure().usage.tokens };
  }

  async #runCompaction(trigger: Trigger, options: CompactionOptions, signal: AbortSignal): Promise<CompactResult> {
    if (trigger === 'manual') {
      this.state.isBreakerOpen = false;
      this.discardPreview();
    }
    const run = this.#startRun(trigger);
    const plan = planCompaction(this.#log, run.measured, options);
    if ('decision' in plan) return this.#commit(run, plan);

    const outcome = await this.#createCheckpoint(run, plan, options, signal);
    if (outcome.decision === 'failedOpen') this.state.isBreakerOpen = true;
    if (outcome.decision !== 'replaced') return this.#commit(run, outcome);

    const { draft } = outcome;
    const before = this.measure();
    const after = measureAfterChange(before, draft.stubs, draft.body);
    // The plan cannot know which rules the messages contain, and rules are not limited by its budget.
    const hasNoGain = after.request.estimate >= before.request.estimate && !isStale(this.#log, run.measured, before);
    if (hasNoGain && !options.regenerate) return this.#commit(run, NO_GAIN);
    if (!options.preview) return this.#commit(run, outcome);
    const sizes = { tokensBefore: before.usage.tokens, tokensAfter: after.usage.tokens };
    this.state.preview = { run, draft, checkpoint: { ...draft.body, ...sizes, seq: 0, at: Date.now() } };
    return { decision: 'previewed', ...sizes };
  }

  /** Never throws, because a failed compaction must not fail a turn. */
  async #createCheckpoint(
    run: CompactionRun,
    plan: CompactionPlan,
    options: CompactionOptions,
    signal: AbortSignal,
  ): Promise<Outcome> {
    let outcome: Outcome;
    try {
      signal.throwIfAborted();
      const shouldUseSummarizer = plan.measured.budget.available >= MIN_TOKENS_FOR_MODEL_SUMMARY;
      const summarizer = shouldUseSummarizer && (await (options.getSummarizer ?? (() => this.#host.getSummarizer()))());
      const summaryOptions = summarizer ? this.#getSummaryOptions(summarizer, run, options) : undefined;
      outcome = await createCheckpoint(this.#log, plan, signal, summaryOptions);
      // A model switch during the summarizer call makes the result stale.
      await this.#host.refreshSetup?.();
    } catch (error) {
      outcome = { decision: 'failedOpen', reason: 'internal_error', detail: maskSecrets(getErrorMessage(error)) };
    }
    if (signal.reason instanceof DeadlineError)
      return { decision: 'failedOpen', reason: 'timeout', detail: signal.reason.message };
    return signal.aborted ? { decision: 'unchanged', reason: 'cancelled', detail: 'it was cancelled' } : outcome;
  }

  #getSummaryOptions(summarizer: Summarizer, run: CompactionRun, { focus }: CompactionOptions): SummaryOptions {
    return {
      summarizer,
      focus,
      clock: this.#clock,
      timeouts: this.#host.timeouts,
      learnedLimits: this.state.summarizerLimits,
      attempts: run.attempts,
      onProgress: (progress) => {
        if (this.state.running) this.state.running.progress = progress;
        this.#host.onStateChange?.();
      },
    };
  }

  async #trim(trigger: Trigger, plan: CompactionPlan, signal: AbortSignal): Promise<void> {
    this.#commit(this.#startRun(trigger), await createCheckpoint(this.#log, plan, signal));
  }

  /** At the deadline the compaction fails open, unless no trim could replace it. */
  async #waitWithDeadline(signal: AbortSignal): Promise<void> {
    const { running } = this.state;
    const { idleTimeoutMs, firstTokenTimeoutMs = 0 } = this.#host.timeouts;
    const deadlineMs = Math.max(firstTokenTimeoutMs, idleTimeoutMs) + idleTimeoutMs * TURN_WAIT_IDLE_TIMEOUTS;
    const message = `the summarizer did not finish within the ${formatDuration(deadlineMs)} that a turn waits for it`;
    const cancelTimeout = this.#clock.setTimeout(() => {
      const canTrim = canCompactAutomatically({ autoCompact: this.#host.autoCompact, measured: this.measure() });
      if (canTrim) running?.controller.abort(new DeadlineError(message));
    }, deadlineMs);
    const { promise: aborted, resolve } = Promise.withResolvers();
    signal.addEventListener('abort', resolve);
    await Promise.race([running?.completion, aborted]);
    signal.removeEventListener('abort', resolve);
    cancelTimeout();
  }

  #startRun(trigger: Trigger): CompactionRun {
    return { trigger, measured: this.measure(), startedAt: this.#clock.now(), attempts: [] };
  }

  /** The change, its decision and its note are one transaction, so nothing leaves the context unannounced. */
  #commit(run: CompactionRun, proposed: Outcome): CompactResult {
    let result!: CompactResult;
    this.append(() => {
      const current = this.measure();
      const outcome: Outcome =
        proposed.decision === 'replaced' && isStale(this.#log, run.measured, current)
          ? { decision: 'unchanged', reason: 'stale', detail: 'the session was changed while the summary was written' }
          : proposed;
      if (outcome.decision === 'replaced' && outcome.draft.facts) this.#log.saveFactsSnapshot(outcome.draft.facts);
      const recorded = createDecisionEvents(run, outcome, current, Math.round(this.#clock.now() - run.startedAt));
      result = recorded.result;
      return recorded.events;
    });
    return result;
  }
}
