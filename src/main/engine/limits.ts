import type { LimitBody, MessageEvent, NewEvent, NoteBody, Usage } from '../../shared/events.ts';
import type { ModelFailure } from '../../shared/model.ts';
import { formatCount, formatNumber } from '../../shared/text.ts';
import { createImageStubs, createRejectedImageStubs } from './compaction/archive.ts';
import type { MeasuredRequest } from './context/budget.ts';
import { getLimitEvent, getModelKey, listRequestItems } from './context/project.ts';
import { inferWindowFromTruncation, wasTruncated } from './context/truncation.ts';
import { describeFailure } from './describe-failure.ts';
import type { EventLog } from './event-log.ts';

// What a provider's responses reveal about its limits. Token counts in this file are the provider's, not estimates.

/** After an overflow error that names no usable limit, the next request is at most this fraction of the rejected one. */
const REDUCTION_FRACTION = 0.7;
/** The reserve tokens are at most a quarter of the context window, so the input is at least this fraction. */
const MIN_INPUT_FRACTION = 0.75;

interface Recovery {
  stubs?: MessageEvent[];
  events?: NewEvent[];
}

/** The changes that make the next request differ from `measured`, which the provider rejected with `failure`. */
export function learnFromFailure(
  measured: MeasuredRequest,
  failure: ModelFailure,
  { maxOutputTokens, autoCompact }: { maxOutputTokens: number; autoCompact: boolean },
): Recovery {
  switch (failure.kind) {
    case 'too_large':
    case 'overflow': {
      const stubs = failure.kind === 'too_large' && autoCompact ? createImageStubs(measured) : [];
      if (stubs.length > 0) return { stubs };
      return { events: lowerContextWindow(measured, failure, Math.min(maxOutputTokens, measured.usage.reserve)) };
    }
    case 'output_cap': {
      const limit = failure.limit ?? Math.min(Math.floor(maxOutputTokens / 2), measured.usage.reserve);
      return { events: [createLimitEvent(measured, { maxOutput: Math.min(limit, maxOutputTokens - 1) })] };
    }
    case 'invalid_image': {
      // This ignores `autoCompact`, because every later request would contain the image.
      const stubs = createRejectedImageStubs(measured);
      const text = `${describeFailure(failure)} Pleat continues without the images of ${formatCount(stubs.length, 'message')}.`;
      const note: NoteBody = { type: 'note', level: 'warning', code: 'image_rejected', text, about: stubs[0]?.seq };
      return stubs.length > 0 ? { stubs, events: [note] } : {};
    }
    case 'reasoning_replay': {
      // A signature also becomes invalid for causes outside the log, such as another API key.
      const text = `${describeFailure(failure)} Pleat sends the earlier steps without their reasoning.`;
      const limit = createLimitEvent(measured, { reasoningRejectedThrough: measured.context.seq });
      return { events: [limit, { type: 'note', level: 'info', code: 'reasoning_rejected', text }] };
    }
    default:
      return {};
  }
}

function lowerContextWindow(measured: MeasuredRequest, failure: ModelFailure, outputTokens: number): NewEvent[] {
  const { usage, request } = measured;
  const inputTokens = Math.max(usage.tokens, failure.input ?? 0);
  const { limit = Number.POSITIVE_INFINITY } = failure;
  const isLimitUsable = limit < inputTokens + outputTokens && (limit < usage.window || inputTokens > usage.tokens);
  // When the input is small beside the output limit, the output limit must be what shrinks.
  const nextInputTokens = inputTokens < outputTokens / 2 ? outputTokens / 2 : usage.tokens * REDUCTION_FRACTION;
  const guessedWindow = Math.floor(Math.min(nextInputTokens / MIN_INPUT_FRACTION, nextInputTokens + usage.reserve));
  const window = Math.min(usage.window, isLimitUsable ? limit : guessedWindow);
  const ratio = isLimitUsable ? Math.max(usage.scale, inputTokens / request.estimate) : usage.scale;
  const text = `The provider rejected the request as too large. Pleat now works within ${formatNumber(window)} tokens.`;
  return [createLimitEvent(measured, { window, ratio }), { type: 'note', level: 'info', code: 'window_lowered', text }];
}

/** For a server that may truncate its input silently. Returns `usage` if it is plausible, and the events to store. */
export function learnFromUsage(
  log: EventLog,
  measured: MeasuredRequest,
  usage: Usage,
): { usage?: Usage; events: NewEvent[] } {
  if (isPlaceholderUsage(log, usage.input, measured.request.estimate)) {
    // The calibration from the server's first report is discarded too.
    return { events: measured.usage.scale === 1 ? [] : [createLimitEvent(measured, { ratio: 1 })] };
  }
  if (!wasRequestTruncated(measured, usage.input)) return { usage, events: [] };
  const window = inferWindowFromTruncation(usage.input, measured.usage.window);
  const text =
    `The server read only ${formatNumber(usage.input)} of about ${formatNumber(measured.request.estimate)} tokens and ` +
    `silently truncated the rest. Pleat now works within ${formatNumber(window)}. ` +
    'To use more, load the model with a larger context and enter its size in Settings.';
  const limit = createLimitEvent(measured, { window, ratio: Math.max(1, measured.usage.scale) });
  return { usage, events: [limit, { type: 'note', level: 'warning', code: 'silent_truncation', text }] };
}

/** Some servers report one constant for every request. Unlike a truncated count, it exceeded the first estimate. */
function isPlaceholderUsage(log: EventLog, reported: number, estimate: number): boolean {
  const { usage, request } = log.findFirst('step', { from: log.findLast('model')?.seq }) ?? {};
  return usage?.input === reported && request !== undefined && request.estimate < Math.min(reported, estimate);
}

function wasRequestTruncated({ request, context }: MeasuredRequest, reported: number): boolean {
  const { usage, request: previousRequest } = context.lastMeasuredStep ?? {};
  // Chat templates drop old reasoning, which legitimately lowers the count.
  const hasReasoning = context.recent.entries.some(
    ({ event }) => event.type === 'step' && event.request && event.parts.some(({ type }) => type === 'reasoning'),
  );
  const isComparable = usage && previousRequest?.epoch === request.epoch && (!hasReasoning || usage.input === reported);
  const previous = isComparable ? { reported: usage.input, estimate: previousRequest.estimate } : undefined;
  const getTexts = () =>
    hasReasoning
      ? request.messages.flatMap(getTextsWithoutReasoning)
      : listRequestItems(request).map(({ text }) => text);
  return wasTruncated({ reported, estimate: request.estimate }, getTexts, previous);
}

function getTextsWithoutReasoning({ content }: MeasuredRequest['request']['messages'][number]): string[] {
  if (typeof content === 'string') return [content];
  return content.flatMap((part) => {
    if (part.type === 'text') return part.text;
    return part.type === 'tool-result' && part.output.type === 'text' ? part.output.value : [];
  });
}

/** The newest `limit` event holds all learned limits, so `change` is merged into the current ones. */
export function createLimitEvent({ context, setup }: MeasuredRequest, change: Partial<LimitBody> = {}): LimitBody {
  const { window, maxOutput, ratio, reasoningRejectedThrough } = getLimitEvent(context, setup) ?? {};
  return { type: 'limit', key: getModelKey(setup), window, maxOutput, ratio, reasoningRejectedThrough, ...change };
}
