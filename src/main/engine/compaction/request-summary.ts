import { getResponseText } from '../../../shared/event-text.ts';
import type { Attempt, AttemptFailure } from '../../../shared/events.ts';
import type { ModelResponse } from '../../../shared/model.ts';
import type { KnownSecrets } from '../../../shared/secrets/known-secrets.ts';
import { maskKnownSecrets } from '../../../shared/secrets/mask.ts';
import { truncateText } from '../../../shared/text.ts';
import { formatDuration } from '../../../shared/timeout.ts';
import { estimateTokens } from '../context/tokens.ts';
import { inferWindowFromTruncation, wasTruncated } from '../context/truncation.ts';
import { maskSecrets } from '../facts/secrets.ts';
import type { Clock, EngineTimeouts, Summarizer } from '../interfaces.ts';
import { renderSummarizerInput, renderTask, SUMMARIZER_INSTRUCTIONS } from './prompt.ts';
import type { TranscriptPart } from './transcript.ts';
import { validateSummary } from './validate.ts';

/** A first attempt gets this fraction of the output limit, so that a repair can have more. */
const FIRST_ATTEMPT_OUTPUT_FRACTION = 0.75;
const REASONING_TOKENS = 2000;
const MAX_REJECTED_LENGTH = 20_000;
/** A summary may stream for this many idle timeouts: 30 minutes at the default, or 4,000 tokens at 2.2 a second. */
const MAX_STREAMING_IDLE_TIMEOUTS = 6;

export type SummarizerLimits = Partial<Pick<Summarizer, 'window' | 'maxOutput'>>;

export interface SummarizerCall {
  summarizer: Summarizer;
  clock: Clock;
  timeouts: EngineTimeouts;
  signal: AbortSignal;
  focus?: string;
  /** Every call is added here, whatever the outcome of the compaction. */
  attempts: Attempt[];
}

export interface PartRequest {
  progress: { part: number; parts: number };
  transcript: TranscriptPart;
  previousSummary: string;
  isMerge: boolean;
  facts: string;
  knownSecrets: KnownSecrets;
  limits: { window: number; maxOutput?: number; scale: number };
  /** The size of this part and those before it. */
  summarizedTokens: number;
  targetTokens: number;
  maxTokens: number;
  maxOutputTokens: number;
  /** Why the previous response was rejected. */
  defect?: string;
}

export interface SummaryFailure {
  ok: false;
  reason: AttemptFailure;
  detail: string;
  /** Set when the response was invalid, so a stricter prompt may succeed. */
  isRepairable?: true;
  /** Set when the compaction may succeed within these limits. */
  lowerLimits?: SummarizerLimits;
  /** Set for a transient error. */
  retryDelayMs?: number;
}

type AttemptResult = { ok: true; summary: string } | SummaryFailure;

/** Makes one summarizer call, validates the response, and records the attempt. */
export async function requestSummary(call: SummarizerCall, request: PartRequest): Promise<AttemptResult> {
  const { transcript, previousSummary, facts, targetTokens, defect } = request;
  const input = renderSummarizerInput({ previous: previousSummary, facts, transcript: transcript.text });
  const task = renderTask({ isMerge: request.isMerge, tokens: targetTokens, focus: call.focus, defect });
  const prompt = maskKnownSecrets(`${input}\n\n${task}`, request.knownSecrets);
  const firstOutputTokens = Math.min(
    request.maxOutputTokens * FIRST_ATTEMPT_OUTPUT_FRACTION,
    targetTokens * 2 + REASONING_TOKENS,
  );
  const startedAt = call.clock.now();
  const response = await callWithDeadline(
    call,
    prompt,
    defect ? request.maxOutputTokens : Math.floor(firstOutputTokens),
  );
  const estimate = transcript.tokens + estimateTokens(SUMMARIZER_INSTRUCTIONS + previousSummary + facts + task);
  // The text is masked before validation, like the input that it is compared with.
  const text = maskSecrets(getResponseText(response));
  const result =
    classifyFailure(call, request, response, { prompt, estimate }) ??
    checkSummary(request, { text, input, finishReason: response.finishReason });
  call.attempts.push({
    model: call.summarizer.id,
    ...request.progress,
    finishReason: response.finishReason,
    inputTokens: response.usage?.input ?? null,
    outputTokens: response.usage?.output ?? null,
    validation: result.ok ? 'ok' : result.reason,
    ...(!result.ok && { detail: result.detail, rejected: truncateText(text, MAX_REJECTED_LENGTH) }),
    durationMs: Math.round(call.clock.now() - startedAt),
    cost: response.cost,
  });
  return result;
}

/**
 * Limits the total duration of the response, which the idle timeout does not. The deadline starts at the first delta,
 * because the first-token timeout already limits the time that the server takes to read the prompt.
 */
async function callWithDeadline(call: SummarizerCall, prompt: string, maxOutputTokens: number): Promise<ModelResponse> {
  const { idleTimeoutMs } = call.timeouts;
  const deadlineMs = idleTimeoutMs * MAX_STREAMING_IDLE_TIMEOUTS;
  const controller = new AbortController();
  let cancelTimeout: (() => void) | undefined;
  const response = await call.summarizer.call({
    instructions: SUMMARIZER_INSTRUCTIONS,
    messages: [{ role: 'user', content: prompt }],
    maxOutputTokens,
    idleTimeoutMs,
    signal: AbortSignal.any([call.signal, controller.signal]),
    onDelta(_part, delta) {
      if (delta.trim()) cancelTimeout ??= call.clock.setTimeout(() => controller.abort(), deadlineMs);
    },
  });
  cancelTimeout?.();
  if (!controller.signal.aborted || !response.failure) return response;
  const message =
    `its response was incomplete after ${formatDuration(deadlineMs)}, which is ${MAX_STREAMING_IDLE_TIMEOUTS} times ` +
    '"Idle timeout" in Settings (idleTimeoutSeconds in settings.json)';
  return { ...response, failure: { kind: 'timeout', message } };
}

function checkSummary(
  request: PartRequest,
  response: { text: string; input: string; finishReason: string | null },
): AttemptResult {
  const result = validateSummary({
    ...response,
    summarizedTokens: request.summarizedTokens,
    targetTokens: request.targetTokens,
  });
  if (!result.ok) return { ok: false, reason: result.defect, detail: result.detail, isRepairable: true };
  if (estimateTokens(result.summary) <= request.maxTokens) return result;
  return { ok: false, reason: 'no_gain', detail: 'the summary was too long to free enough room', isRepairable: true };
}

/** Undefined when the provider processed the whole prompt. */
function classifyFailure(
  { summarizer, timeouts }: SummarizerCall,
  { limits }: PartRequest,
  { failure, usage }: ModelResponse,
  { prompt, estimate }: { prompt: string; estimate: number },
): SummaryFailure | undefined {
  if (!failure) {
    if (!summarizer.mayTruncate || !usage || !wasTruncated({ reported: usage.input, estimate }, () => [prompt]))
      return undefined;
    const lowerLimits = { window: inferWindowFromTruncation(usage.input, limits.window) };
    const detail = "the summarizer's server silently dropped part of its input";
    return { ok: false, reason: 'input_truncated', detail, lowerLimits };
  }
  const { kind, limit, retryAfterMs = timeouts.backoffMs } = failure;
  const result: SummaryFailure = {
    ok: false,
    reason: kind,
    detail: `the summarizer failed: ${maskSecrets(failure.message)}`,
  };
  if (kind === 'output_cap' && limit) return { ...result, lowerLimits: { maxOutput: limit } };
  if (kind === 'unavailable' || kind === 'rate_limit') return { ...result, retryDelayMs: retryAfterMs };
  if (kind !== 'overflow') return result;
  const guessedWindow = Math.floor(Math.min(limits.window, estimate * limits.scale * 1.5) * 0.6);
  return { ...result, lowerLimits: { window: limit !== undefined && limit < limits.window ? limit : guessedWindow } };
}
