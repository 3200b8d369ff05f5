import { PleatError } from '../../../shared/errors.ts';
import type { MessageEvent } from '../../../shared/events.ts';
import { estimateFileListTokens } from '../context/appendix.ts';
import { type MeasuredRequest, measureRequest } from '../context/budget.ts';
import { isFixedContentTooLarge } from '../context/overflow.ts';
import type { ProjectedRequest } from '../context/project.ts';
import { SUMMARY_MESSAGE_OVERHEAD } from '../context/summary-message.ts';
import type { EventLog } from '../event-log.ts';
import { findRecentStartIndex, truncateNewestStep } from './archive.ts';
import { measureAfterChange } from './checkpoint.ts';
import type { Outcome } from './decision-events.ts';
import { listChangedFileNames } from './files-in-use.ts';

/** With fewer available tokens, a model's summary would be too short to be worth a call. */
export const MIN_TOKENS_FOR_MODEL_SUMMARY = 2000;
/** Minimum fraction of the request that a compaction must free, or the next step would trigger another. */
const MIN_SAVING_FRACTION = 0.2;
/** Maximum fraction of the history that stays verbatim, so that compacting a small session frees something. */
const MAX_RECENT_FRACTION = 0.25;
/** The fewest tokens in which a summary and its facts are useful. */
const MIN_SUMMARY_MESSAGE_TOKENS = 200;

export const NO_GAIN: Outcome = {
  decision: 'unchanged',
  reason: 'no_gain',
  detail: 'a summary would take nearly as many tokens as the messages that it replaces',
};

export interface PlanOptions {
  /** Cuts before this event, in place of the default cut point. */
  before?: number;
  /** Summarizes the active checkpoint's messages again. */
  regenerate?: boolean;
}

export interface CompactionPlan {
  /** The request that is compacted, with `stubs` applied. */
  measured: MeasuredRequest;
  /** The cut point: the last event that the checkpoint covers. */
  through: number;
  /** The covered messages of the open request. */
  live: number[];
  /** The maximum for the summary and the appendix together. */
  maxTokens: number;
  summaryTokens: number;
  appendixTokens: number;
  stubs: MessageEvent[];
  regenerate?: true;
  trim?: true;
}

/** Returns a plan with the cut point, or an `Outcome` with the reason to skip the compaction. */
export function planCompaction(
  log: EventLog,
  current: MeasuredRequest,
  options: PlanOptions,
): CompactionPlan | Outcome {
  // An open request that could never be sent, such as a huge one in an import, is compacted too, between turns.
  const dropsOpenRequest = isFixedContentTooLarge(current) && log.findLast('turn')?.status !== 'started';
  const original = dropsOpenRequest ? measureRequest(current.context, current.setup, []) : current;
  if (options.regenerate) return planRegeneration(original);
  const stubs = original.fits ? [] : truncateNewestStep(original);
  const measured = stubs.length > 0 ? measureAfterChange(original, stubs) : original;
  const mustFit =
    !original.fits && options.before === undefined && measured.budget.available > SUMMARY_MESSAGE_OVERHEAD;
  const plan = mustFit ? planToFit(measured, true) : planForSaving(measured, options.before);
  return 'decision' in plan ? plan : { ...plan, stubs };
}

export function planTrim(measured: MeasuredRequest, { keepRecent }: { keepRecent: boolean }): CompactionPlan {
  return { ...planToFit(measured, keepRecent), trim: true };
}

function planForSaving(measured: MeasuredRequest, before: number | undefined): CompactionPlan | Outcome {
  const { context, request, budget } = measured;
  const isUserCut = before !== undefined;
  const cutIndex = isUserCut ? context.recent.findIndex(before) : findDefaultCutIndex(measured);
  if (cutIndex <= 0) {
    const [defaultDetail, userDetail] = context.checkpoint
      ? ['too little has happened since the last compaction', 'everything before that message is compacted already']
      : ['the session is too short to compact', 'nothing comes before that message'];
    return { decision: 'unchanged', reason: 'nothing_to_fold', detail: isUserCut ? userDetail : defaultDetail };
  }
  // Where the user chose the cut point, any saving is enough.
  const plan = planCut(measured, cutIndex, request.estimate * (isUserCut ? 1 : 1 - MIN_SAVING_FRACTION));
  const minSummaryTokens = Math.max(
    MIN_SUMMARY_MESSAGE_TOKENS / 2,
    Math.min(countPrefixTokens(request, 'summary'), budget.summary),
  );
  const minTokens = Math.max(MIN_SUMMARY_MESSAGE_TOKENS, minSummaryTokens + getMinAppendixTokens(measured, cutIndex));
  return plan.maxTokens < minTokens ? NO_GAIN : plan;
}

/** For a request that does not fit: the default cut point if that makes it fit, or else one that keeps no message. */
function planToFit(measured: MeasuredRequest, keepRecent: boolean): CompactionPlan {
  const { budget, context } = measured;
  const maxRequestTokens = budget.fixed + budget.available;
  const plan = planCut(measured, findDefaultCutIndex(measured), maxRequestTokens);
  // What the summary and the facts omit here stays omitted, so only results that the model has not seen may shrink them.
  const hasUnseenResults = context.recent.entries.at(-1)?.exchanges.length;
  const minTokens = hasUnseenResults
    ? Math.min(MIN_SUMMARY_MESSAGE_TOKENS, budget.appendix)
    : budget.summary + budget.appendix - SUMMARY_MESSAGE_OVERHEAD;
  const isSufficient = keepRecent && plan.maxTokens > 0 && plan.maxTokens >= minTokens;
  return isSufficient ? plan : planCut(measured, context.recent.entries.length, maxRequestTokens);
}

function planRegeneration(measured: MeasuredRequest): CompactionPlan {
  const { checkpoint } = measured.context;
  if (!checkpoint) throw new PleatError('failed', 'There is no active checkpoint to regenerate.');
  const { summary: summaryTokens, appendix: appendixTokens, available: maxTokens } = measured.budget;
  const { through, live } = checkpoint;
  return { measured, through, live, maxTokens, summaryTokens, appendixTokens, stubs: [], regenerate: true };
}

function findDefaultCutIndex({ request, budget }: MeasuredRequest): number {
  const historyTokens = request.estimate - budget.fixed;
  return findRecentStartIndex(request, Math.min(budget.keptByCompaction, historyTokens * MAX_RECENT_FRACTION));
}

/** Cuts before entry `cutIndex`, and divides the rest of `maxRequestTokens` between the summary and the appendix. */
function planCut(measured: MeasuredRequest, cutIndex: number, maxRequestTokens: number): CompactionPlan {
  const { context, request, budget, openRequest } = measured;
  const { entries } = context.recent;
  const through = (entries[cutIndex]?.event.seq ?? context.seq + 1) - 1;
  const openSeqs = openRequest.map(({ seq }) => seq);
  const keptTokens = request.recent
    .filter((_, index) => index >= cutIndex && !openSeqs.includes(entries[index]?.event.seq ?? 0))
    .reduce((sum, { tokens }) => sum + tokens, 0);
  const maxTokens = Math.max(0, Math.floor(maxRequestTokens - budget.fixed - keptTokens - SUMMARY_MESSAGE_OVERHEAD));
  const minAppendixTokens = Math.min(maxTokens, getMinAppendixTokens(measured, cutIndex));
  return {
    measured,
    through,
    live: openSeqs.filter((seq) => seq <= through),
    maxTokens,
    summaryTokens: Math.min(budget.summary, maxTokens),
    appendixTokens: Math.min(budget.appendix, Math.max(Math.floor(maxTokens / 2), minAppendixTokens)),
    stubs: [],
  };
}

/** The current appendix and the name of each file changed since, which are kept even if the saving is then smaller. */
function getMinAppendixTokens({ context, request, budget }: MeasuredRequest, cutIndex: number): number {
  const fileNames = context.recent.entries.slice(0, cutIndex).flatMap(listChangedFileNames);
  return Math.min(budget.appendix, countPrefixTokens(request, 'appendix') + estimateFileListTokens(fileNames));
}

function countPrefixTokens({ prefix }: ProjectedRequest, kind: 'summary' | 'appendix'): number {
  return prefix.items.reduce((sum, item) => sum + (item.kind === kind ? item.tokens : 0), 0);
}
