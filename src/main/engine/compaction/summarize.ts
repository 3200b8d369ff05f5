import { formatNumber } from '../../../shared/text.ts';
import type { MeasuredRequest } from '../context/budget.ts';
import type { Entry } from '../context/message-list.ts';
import { getEffectiveLimits, getModelKey } from '../context/project.ts';
import { estimateTokens, truncateToTokens } from '../context/tokens.ts';
import { getReserveTokens, toEstimatedTokens } from '../context/usage.ts';
import { extractRuleProposals, type RuleProposals } from '../facts/rules.ts';
import { renderTask, SUMMARIZER_INSTRUCTIONS } from './prompt.ts';
import {
  type PartRequest,
  requestSummary,
  type SummarizerCall,
  type SummarizerLimits,
  type SummaryFailure,
} from './request-summary.ts';
import { renderParts } from './transcript.ts';

const MAX_PARTS = 8;
/** How often the messages are split again when the summarizer's limits prove lower than assumed. */
const MAX_RESIZES = 2;
/** Fractions of the summarizer's context window. The margin covers a low estimate, which would fail the attempt. */
const FRACTIONS = { summary: 0.12, facts: 0.1, previousSummary: 0.2, margin: 0.1 };
/** A dropped connection or a rate limit is retried once, unless the provider asks for a longer delay than this. */
const MAX_RETRY_DELAY_MS = 20_000;
const MIN_PART_TOKENS = 200;

export interface SummaryOptions extends Omit<SummarizerCall, 'signal'> {
  /** By model key. A successful summary adds the limits that it needed. */
  learnedLimits: Map<string, SummarizerLimits>;
  onProgress(progress: { part: number; parts: number }): void;
}

interface SummaryJob extends SummaryOptions, SummarizerCall {
  measured: MeasuredRequest;
  entries: Entry[];
  previousSummary: string;
  renderFacts(tokens: number): string;
  targetTokens: number;
  /** With a longer summary, the compaction would save too little. */
  maxTokens: number;
}

/** `proposals` has those of each part's summary, since a later part's summary may omit them. */
type SummaryResult = { ok: true; summary: string; proposals: RuleProposals[]; unreadThrough?: number } | SummaryFailure;

export async function summarize(job: SummaryJob): Promise<SummaryResult> {
  const { summarizer, learnedLimits } = job;
  const { context, setup, usage } = job.measured;
  // The limits and the scale that the session has learned apply only to the session's own model.
  const isSessionModel = summarizer.id === setup.model && summarizer.window === setup.window;
  const { window, maxOutput } = isSessionModel ? getEffectiveLimits(context, setup) : summarizer;
  const key = getModelKey({ model: summarizer.id, window });
  const lowered = { ...learnedLimits.get(key) };
  for (let resizeCount = 0; ; resizeCount++) {
    const result = await summarizeParts(job, {
      window,
      maxOutput,
      scale: isSessionModel ? usage.scale : 1,
      ...lowered,
    });
    if (result.ok) learnedLimits.set(key, lowered);
    if (result.ok || !result.lowerLimits || resizeCount === MAX_RESIZES) return result;
    Object.assign(lowered, result.lowerLimits);
  }
}

/** Each part is merged into the summary so far, so every response is validated and the last one is the result. */
async function summarizeParts(job: SummaryJob, limits: PartRequest['limits']): Promise<SummaryResult> {
  const getTokenBudget = (fraction: number) => Math.floor(toEstimatedTokens(limits.window * fraction, limits));
  const maxOutputTokens = getReserveTokens(limits.window, limits.maxOutput);
  const targetTokens = Math.floor(Math.min(job.targetTokens, getTokenBudget(FRACTIONS.summary), maxOutputTokens / 2));
  const facts = job.renderFacts(getTokenBudget(FRACTIONS.facts));
  const task = renderTask({ isMerge: true, tokens: job.targetTokens, focus: job.focus });
  const fixedTokens = estimateTokens(SUMMARIZER_INSTRUCTIONS + facts + task);
  const availableTokens = Math.floor(
    getTokenBudget(1 - FRACTIONS.margin) - toEstimatedTokens(maxOutputTokens, limits) - fixedTokens,
  );
  // A summary from a larger context window is too long to repeat with each part, so it becomes the oldest message.
  const isPreviousTooLong = estimateTokens(job.previousSummary) > getTokenBudget(FRACTIONS.previousSummary);
  let summary = isPreviousTooLong ? '' : job.previousSummary;
  // Later parts must leave space for a summary that is not written yet. A single part need not.
  const previousTokens = estimateTokens(summary);
  const maxPreviousTokens = Math.min(
    getTokenBudget(FRACTIONS.previousSummary),
    Math.max(previousTokens, targetTokens * 2),
  );
  const partTokens = availableTokens - maxPreviousTokens;
  if (partTokens < MIN_PART_TOKENS) {
    const detail = `the summarizer's context window of ${formatNumber(limits.window)} tokens is too small for any message`;
    return { ok: false, reason: 'overflow', detail };
  }

  const { parts, unreadThrough, knownSecrets } = await renderParts(
    isPreviousTooLong ? job.previousSummary : '',
    job.entries,
    {
      tokens: partTokens,
      maxSinglePartTokens: availableTokens - previousTokens,
      maxParts: MAX_PARTS,
    },
  );
  let summarizedTokens = 0;
  const proposals: RuleProposals[] = [];
  for (const [index, part] of parts.entries()) {
    const progress = { part: index + 1, parts: parts.length };
    job.onProgress(progress);
    summarizedTokens += part.tokens;
    const request: PartRequest = {
      progress,
      transcript: part,
      previousSummary: truncateToTokens(summary, maxPreviousTokens),
      isMerge: index > 0 || job.previousSummary !== '',
      facts,
      knownSecrets,
      limits,
      summarizedTokens,
      targetTokens,
      maxTokens: progress.part === progress.parts ? job.maxTokens : Number.POSITIVE_INFINITY,
      maxOutputTokens,
    };
    let result = await requestSummary(job, request);
    job.signal.throwIfAborted();
    if (!result.ok && result.isRepairable) result = await requestSummary(job, { ...request, defect: result.detail });
    else if (!result.ok && result.retryDelayMs !== undefined && result.retryDelayMs <= MAX_RETRY_DELAY_MS) {
      await job.clock.sleep(result.retryDelayMs, job.signal);
      result = await requestSummary(job, request);
    }
    if (!result.ok) return result;
    summary = result.summary;
    proposals.push(extractRuleProposals(summary));
  }
  return { ok: true, summary, proposals, unreadThrough };
}
