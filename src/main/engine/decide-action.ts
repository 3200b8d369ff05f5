import type { MessageEvent } from '../../shared/events.ts';
import { planArchive, truncateNewestStep } from './compaction/archive.ts';
import { type CompactionPlan, MIN_TOKENS_FOR_MODEL_SUMMARY, planTrim } from './compaction/plan.ts';
import type { MeasuredRequest } from './context/budget.ts';
import { describeOverflow, isFixedContentTooLarge } from './context/overflow.ts';
import { toEstimatedTokens } from './context/usage.ts';
import type { EngineState } from './state.ts';

/** After a compaction, the next automatic one waits until the context has grown by this fraction. */
const MIN_GROWTH_FRACTION = 0.2;
/** The first trim keeps the recent messages, and the second keeps none. */
const MAX_TRIMS = 2;

export type Action =
  | { type: 'send' }
  | { type: 'archive'; stubs: MessageEvent[] }
  /** Starts a compaction in the background. */
  | { type: 'compact' }
  /** Waits for the running compaction. */
  | { type: 'wait' }
  | { type: 'trim'; plan: CompactionPlan }
  /** Only the user can make the request fit. */
  | { type: 'ask'; message: string };

export interface DecisionState {
  measured: MeasuredRequest;
  engine: Pick<EngineState, 'isBreakerOpen' | 'declined' | 'running'>;
  autoCompact: boolean;
  /** The actions already taken for this request, which bound the loop. */
  previousActions: Action['type'][];
}

/** What to do before the next model call. The executor performs the action and calls this again, until `send`. */
export function decideAction(state: DecisionState): Action {
  const { measured, engine, autoCompact, previousActions } = state;
  if (isFixedContentTooLarge(measured)) return { type: 'ask', message: describeOverflow(measured) };

  const isAutomatic = canCompactAutomatically(state);
  // The context can change during a wait, so archiving is tried once more after one.
  const hasArchived = previousActions.lastIndexOf('archive') > previousActions.lastIndexOf('wait');
  const stubs = isAutomatic && !hasArchived ? createStubs(measured) : [];
  if (stubs.length > 0) return { type: 'archive', stubs };
  if (!previousActions.includes('compact') && canStartCompaction(state) && shouldCompact(state))
    return { type: 'compact' };

  if (measured.fits) return { type: 'send' };
  if (engine.running) return { type: 'wait' };
  if (!isAutomatic) {
    const reason = autoCompact ? 'is paused, because you undid a checkpoint' : 'is off';
    const message = `The context is full, and automatic compaction ${reason}. Nothing was dropped. Compact, then resume.`;
    return { type: 'ask', message };
  }
  const trimCount = previousActions.filter((type) => type === 'trim').length;
  if (trimCount === MAX_TRIMS) return { type: 'ask', message: describeOverflow(measured) };
  return { type: 'trim', plan: planTrim(measured, { keepRecent: trimCount === 0 }) };
}

export function canCompactAutomatically({ autoCompact, measured }: Pick<DecisionState, 'autoCompact' | 'measured'>) {
  return autoCompact && !measured.context.isPaused;
}

/** The conditions that apply to every automatic compaction, whatever its trigger. */
export function canStartCompaction(state: Omit<DecisionState, 'previousActions'>): boolean {
  const { running, isBreakerOpen } = state.engine;
  const hasBudget = state.measured.budget.available >= MIN_TOKENS_FOR_MODEL_SUMMARY;
  return canCompactAutomatically(state) && !running && !isBreakerOpen && hasBudget;
}

function shouldCompact({ measured, engine }: DecisionState): boolean {
  const { budget, fits } = measured;
  const isOverThreshold = budget.used > budget.compactionThreshold;
  return !fits || (isOverThreshold && hasGrownSinceLastCompaction(measured, engine.declined));
}

function hasGrownSinceLastCompaction(measured: MeasuredRequest, declined: EngineState['declined']): boolean {
  const { budget, usage, context } = measured;
  const wasDeclined = declined && declined.checkpoint === context.checkpoint?.seq;
  const previousUsage = wasDeclined ? declined.tokens : (context.checkpoint?.tokensAfter ?? 0);
  const growth = toEstimatedTokens(usage.tokens - previousUsage, usage);
  return growth >= Math.min(budget.available, budget.compactionThreshold * 2) * MIN_GROWTH_FRACTION;
}

function createStubs(measured: MeasuredRequest): MessageEvent[] {
  const truncated = measured.fits ? [] : truncateNewestStep(measured);
  const candidates = planArchive(measured).filter(({ seq }) => !truncated.some((stub) => stub.seq === seq));
  return [...truncated, ...candidates.map((candidate) => candidate.createStub())];
}
