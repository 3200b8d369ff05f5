import { CONTEXT_KINDS, type Meter } from '../../../shared/context.ts';
import type { MeasuredRequest } from '../../engine/context/budget.ts';
import { listRequestItems } from '../../engine/context/project.ts';

/** The context usage for display, in the provider's tokens. */
export function createMeter({ usage, request, budget, context }: MeasuredRequest, autoCompact: boolean): Meter {
  const { tokens, window, windowSource, reserve, isCalibrated, scale } = usage;
  const itemsByKind = Map.groupBy(listRequestItems(request), ({ kind }) => kind);
  const parts = {} as Meter['parts'];
  // Rounding the running total makes the parts add up to `tokens`.
  let [estimatedTotal, roundedTotal] = [0, 0];
  for (const kind of CONTEXT_KINDS) {
    for (const item of itemsByKind.get(kind) ?? []) estimatedTotal += item.tokens;
    parts[kind] = Math.round((estimatedTotal * tokens) / request.estimate) - roundedTotal;
    roundedTotal += parts[kind];
  }
  const threshold = Math.round((budget.fixed + budget.compactionThreshold) * scale);
  return {
    tokens,
    window,
    windowSource,
    reserve,
    thresholdTokens: autoCompact && !context.isPaused ? threshold : null,
    isCalibrated: isCalibrated,
    parts,
  };
}
