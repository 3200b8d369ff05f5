import { setTimeout as sleep } from 'node:timers/promises';
import { PleatError } from '../../../shared/errors.ts';
import type { FailureKind, LimitBody, NewEvent, StepBody, Trigger } from '../../../shared/events.ts';
import type { Model, ModelFailure, ModelResponse } from '../../../shared/model.ts';
import type { MeasuredRequest } from '../../engine/context/budget.ts';
import { findEventsWithImages } from '../../engine/context/load.ts';
import { ContextOverflowError } from '../../engine/context/overflow.ts';
import { type ContextUsage, getOutputLimits } from '../../engine/context/usage.ts';
import { describeFailure } from '../../engine/describe-failure.ts';
import { createLimitEvent, learnFromUsage } from '../../engine/limits.ts';
import type { ModelRegistry } from '../models.ts';
import type { Session } from '../session/session.ts';
import { ReasoningFallback } from './reasoning-fallback.ts';

export const NO_MODEL_MESSAGE = 'No model is set up. Choose one in Settings.';

/** How often one step is retried after each kind of failure. The other kinds end the turn. */
const MAX_RETRIES: Partial<Record<FailureKind, number>> = {
  overflow: 3,
  too_large: 3,
  output_cap: 3,
  invalid_image: 2,
  reasoning_replay: 1,
  response_error: 3,
  rate_limit: 6,
  unavailable: 4,
  timeout: 1,
};
/** After these the same request is sent again. After the others the engine changes it. */
const TRANSIENT_FAILURES = new Set<FailureKind>(['response_error', 'rate_limit', 'unavailable', 'timeout']);
/** A longer `Retry-After` ends the turn. */
const MAX_RETRY_DELAY_MS = 120_000;

/** Shared by the steps of one turn. */
export interface StepRequestContext {
  session: Session;
  models: ModelRegistry;
  signal: AbortSignal;
  onActivity(activity: 'model' | 'retrying' | 'waiting'): void;
  onDelta(part: 'text' | 'reasoning', delta: string): void;
  /** Set once a quota has been too small for the extended output limit. */
  hasOutputQuota?: boolean;
}

/** What the requests for one step have changed after a rejection. */
interface RequestOptions {
  trigger: Trigger;
  reasoning: ReasoningFallback;
  /** Whether the output limit may exceed the reserve tokens. */
  extendsOutput: boolean;
}

interface StepResult {
  step: StepBody;
  /** Limits and notes that the response revealed, to be stored after the step. */
  followingEvents: NewEvent[];
}

/** Requests the model's next step, compacting and retrying as needed. After Stop, the step is the partial text. */
export async function requestStep(context: StepRequestContext): Promise<StepResult> {
  const { session, signal } = context;
  const retryCounts = new Map<FailureKind, number>();
  const reasoning = new ReasoningFallback(session);
  const options: RequestOptions = { trigger: 'threshold', reasoning, extendsOutput: !context.hasOutputQuota };
  let overflow: { failure: ModelFailure; previousLimit: LimitBody } | undefined;
  try {
    for (;;) {
      const { model, measured, response, maxOutputTokens } = await callModel(context, options);
      const failure = getFailure(response);
      if (!failure || signal.aborted) {
        const result = createStep(session, { ...response, failure }, measured, model);
        if (!failure) result.followingEvents.push(...reasoning.confirmOptions());
        return result;
      }
      if (maxOutputTokens > measured.usage.reserve && mayBeCausedByOutputLimit(failure, measured.usage)) {
        options.extendsOutput = false;
        context.hasOutputQuota ||= failure.kind === 'quota';
        continue;
      }

      const retryCount = retryCounts.get(failure.kind) ?? 0;
      retryCounts.set(failure.kind, retryCount + 1);
      if (retryCount >= (MAX_RETRIES[failure.kind] ?? 0)) {
        if (!reasoning.reduceOptions(failure)) throw new PleatError('failed', describeFailure(failure));
      } else if (TRANSIENT_FAILURES.has(failure.kind)) {
        await waitBeforeRetry(context, failure, retryCount);
      } else {
        if (failure.kind === 'overflow' || failure.kind === 'too_large') {
          options.trigger = 'overflow';
          overflow ??= { failure, previousLimit: createLimitEvent(measured) };
        }
        const hasRecovered = session.engine.recoverFromFailure(measured, failure, maxOutputTokens);
        if (!hasRecovered) throw new PleatError('failed', describeFailure({ ...failure, kind: 'provider_error' }));
      }
    }
  } catch (error) {
    if (!overflow || signal.aborted) throw error;
    // The lowered context window is kept here, so that the user's manual compaction makes the request fit.
    if (error instanceof ContextOverflowError && (!session.autoCompact || session.getContext().isPaused)) throw error;
    // No smaller request succeeded, so the guessed limits were wrong and must not apply to later turns.
    session.append(overflow.previousLimit);
    throw error instanceof ContextOverflowError ? new PleatError('failed', describeFailure(overflow.failure)) : error;
  }
}

/** A request that fits, and the model that it was built for. The user may switch models during a compaction. */
async function prepareRequest({ session, signal, onActivity }: StepRequestContext, trigger: Trigger) {
  for (;;) {
    // Compacting to a provisional context window would discard history that fits the real one.
    await session.loadModel(signal);
    const { model } = session;
    if (!model) throw new PleatError('input', NO_MODEL_MESSAGE);
    const previousModel = session.history.findLast('model');
    if (previousModel?.model !== model.id || previousModel.window !== model.window) {
      session.append({ type: 'model', model: model.id, window: model.window, maxOutput: model.maxOutput });
    }
    const measured = await session.engine.ensureRequestFits({ trigger, signal, onWait: () => onActivity('waiting') });
    if (session.model === model) return { model, measured };
  }
}

async function callModel(context: StepRequestContext, { trigger, reasoning, extendsOutput }: RequestOptions) {
  const { session, models, signal, onActivity, onDelta } = context;
  const { model, measured } = await prepareRequest(context, trigger);
  const { reserved, extended } = getOutputLimits(measured.usage);
  const maxOutputTokens = extendsOutput ? extended : reserved;
  onActivity('model');
  const response = await model.call({
    instructions: measured.request.instructions,
    messages: measured.request.messages,
    tools: session.tools.specs,
    maxOutputTokens,
    ...reasoning.getOptions(model.id, models.effort),
    signal,
    idleTimeoutMs: models.timeouts.idleTimeoutMs,
    onDelta,
  });
  return { model, measured, response, maxOutputTokens };
}

function getFailure({ failure, finishReason, rawFinishReason }: ModelResponse): ModelFailure | undefined {
  if (failure) return failure;
  if (finishReason === 'error') return { kind: 'response_error', message: `finish reason "${rawFinishReason}"` };
  if (rawFinishReason !== 'model_context_window_exceeded') return undefined;
  return { kind: 'overflow', message: 'The response reached the end of the context window.' };
}

/** Servers count the output limit toward the context window, tokens per minute and, on OpenRouter, the credit. */
function mayBeCausedByOutputLimit(
  { kind, message, limit, input = 0 }: ModelFailure,
  { window, reserve }: ContextUsage,
): boolean {
  if (kind === 'overflow') return (limit ?? window) >= window && input + reserve <= window;
  return (kind === 'quota' || kind === 'provider_error') && /max.{0,12}tokens|requested:? ~?\d/i.test(message);
}

function createStep(session: Session, response: ModelResponse, measured: MeasuredRequest, model: Model): StepResult {
  const { epoch, estimate } = measured.request;
  const wasStopped = response.failure !== undefined;
  const isIncomplete = wasStopped || response.finishReason === 'content-filter';
  const { usage, events } =
    response.usage && model.mayTruncate
      ? learnFromUsage(session.history, measured, response.usage)
      : { usage: response.usage, events: [] };
  const step: StepBody = {
    type: 'step',
    // A provider would reject a partial tool call or unsigned reasoning in a later request.
    parts: isIncomplete
      ? response.parts.flatMap((part) => (part.type === 'text' ? { type: 'text', text: part.text } : []))
      : response.parts,
    model: model.id,
    usage,
    cost: response.cost,
    finishReason: wasStopped ? 'cancelled' : (response.finishReason ?? undefined),
    rawFinishReason: response.rawFinishReason,
    request: { epoch, estimate, withImages: findEventsWithImages(measured.context).length > 0 || undefined },
  };
  return { step, followingEvents: events };
}

async function waitBeforeRetry(context: StepRequestContext, failure: ModelFailure, retryCount: number): Promise<void> {
  const { session, models, signal, onActivity } = context;
  const delayMs = failure.retryAfterMs ?? models.backoffMs * 2 ** retryCount;
  if (delayMs > MAX_RETRY_DELAY_MS) throw new PleatError('failed', describeFailure(failure));
  const text = `${describeFailure(failure)} Trying again in ${Math.ceil(delayMs / 1000)} s.`;
  onActivity('retrying');
  session.append({ type: 'note', level: 'info', code: 'retrying', text });
  await sleep(delayMs, undefined, { signal });
}
