import type { WindowSource } from '../../../shared/context.ts';
import type { EventOf } from '../../../shared/events.ts';
import type { Context } from './load.ts';
import { getEffectiveLimits, getLimitEvent, type ProjectedRequest, type RequestSetup } from './project.ts';

const MAX_RESERVE_FRACTION = 0.25;
/** Also the output limit of a model whose own limit is unknown. */
const MAX_RESERVE_TOKENS = 16_384;
/** Fraction of the context window left unused for a low estimate, since some servers count the output limit as used. */
const WINDOW_MARGIN = 0.03;
/** Output beyond the reserve is requested only where it fits with an input that is larger than estimated by this factor. */
const MAX_ESTIMATE_ERROR = 1.1;
const MIN_SCALE = 0.6;
const MAX_SCALE = 3;
/** A lower ratio of reported to estimated tokens means that the server truncated the input or miscounted. */
const MIN_PLAUSIBLE_SCALE = 0.4;

/** A request's size and limits in the provider's tokens. Plans use estimated tokens, and convert only here. */
export interface ContextUsage {
  tokens: number;
  /** Provider tokens for each estimated token. */
  scale: number;
  /** Whether `tokens` is based on the provider's last report, and not only on an estimate. */
  isCalibrated: boolean;
  window: number;
  windowSource: WindowSource;
  /** Kept free for the response. */
  reserve: number;
  /** The model's output limit, where it is known. */
  maxOutput?: number;
}

export function toEstimatedTokens(providerTokens: number, { scale }: Pick<ContextUsage, 'scale'>): number {
  return providerTokens / scale;
}

export function getReserveTokens(window: number, maxOutput = MAX_RESERVE_TOKENS): number {
  return Math.floor(Math.min(window * MAX_RESERVE_FRACTION, maxOutput, MAX_RESERVE_TOKENS));
}

export function measureUsage(context: Context, setup: RequestSetup, request: ProjectedRequest): ContextUsage {
  const { window, maxOutput } = getEffectiveLimits(context, setup);
  return {
    ...calibrateEstimate(request, context.lastMeasuredStep, setup, getLimitEvent(context, setup)),
    window,
    windowSource: window < setup.window ? 'learned' : setup.windowSource,
    reserve: getReserveTokens(window, maxOutput),
    maxOutput: setup.maxOutput && maxOutput,
  };
}

/** The provider's last report plus an estimate of what was added since, if the epoch is the same. */
export function calibrateEstimate(
  request: Pick<ProjectedRequest, 'estimate' | 'epoch'>,
  step: EventOf<'step'> | undefined,
  setup: Pick<RequestSetup, 'model'>,
  limit?: EventOf<'limit'>,
): Pick<ContextUsage, 'tokens' | 'scale' | 'isCalibrated'> {
  const clampScale = (ratio: number) => Math.min(MAX_SCALE, Math.max(MIN_SCALE, ratio));
  const applyScale = (scale: number) => ({ tokens: Math.ceil(request.estimate * scale), scale, isCalibrated: false });
  const fallback = applyScale(clampScale(limit?.ratio ?? 1));
  if (!step?.usage || !step.request || step.model !== setup.model) return fallback;
  const ratio = step.usage.input / step.request.estimate;
  if (ratio < MIN_PLAUSIBLE_SCALE || (limit?.ratio && limit.seq > step.seq)) return fallback;
  // An image may take far fewer tokens than its estimate, so a ratio below 1 does not apply to text.
  const scale = clampScale(step.request.withImages ? Math.max(1, ratio) : ratio);
  if (step.request.epoch !== request.epoch) return applyScale(scale);
  const addedTokens = (request.estimate - step.request.estimate) * scale;
  return { tokens: Math.ceil(step.usage.input + addedTokens), scale, isCalibrated: true };
}

/**
 * The output limits to request. `reserved` is within the reserve tokens. `extended` also uses the rest of the context
 * window, up to the model's own limit, because hidden reasoning counts as output.
 */
export function getOutputLimits({ window, reserve, tokens, maxOutput = 0 }: ContextUsage) {
  const usableTokens = window * (1 - WINDOW_MARGIN);
  const reserved = Math.floor(Math.min(reserve, Math.max(reserve / 2, usableTokens - tokens)));
  const extended = Math.floor(Math.min(maxOutput, usableTokens - tokens * MAX_ESTIMATE_ERROR));
  return { reserved, extended: Math.max(reserved, extended) };
}
