import type { EventOf } from '../../../shared/events.ts';
import { type Context, findOpenRequest } from './load.ts';
import { type ProjectedRequest, projectRequest, type RequestSetup } from './project.ts';
import { type ContextUsage, measureUsage, toEstimatedTokens } from './usage.ts';

const DEFAULT_THRESHOLD = 0.8;
const MAX_THRESHOLD_TOKENS = 200_000;
const MAX_APPENDIX_TOKENS = 20_000;
/** An appendix grows only while a compaction leaves at most this fraction of the compaction threshold. */
const MAX_COMPACTED_FRACTION = 0.8;
/**
 * After this many entries, a request is mostly stubs and text that archiving cannot shrink, and every step pays for
 * them. So a compaction starts sooner, unless the user has raised the threshold.
 */
const LONG_CONTEXT = { entryCount: 200, maxThresholdTokens: 60_000 };

/** All in estimated tokens, the unit of every plan. Only `ContextUsage` holds a provider's tokens. */
export interface Budget {
  /** Instructions, tools, pins, rules and the open request, which no compaction can remove. */
  fixed: number;
  /** What the context window leaves for history, after `fixed` and the reserve tokens. */
  available: number;
  /** What history takes now. The three thresholds are compared with it. */
  used: number;
  archiveThreshold: number;
  compactionThreshold: number;
  /** Above it, an archive also takes recent messages and files in use, in order to postpone a compaction. */
  urgentArchiveThreshold: number;
  /** An archive costs a cache miss, so it must save at least this much. */
  minArchiveSaving: number;
  /** What an archive keeps of the files in use, and of the newest entries when it is urgent. */
  keptByArchive: number;
  /** The recent messages that a compaction keeps verbatim. */
  keptByCompaction: number;
  summary: number;
  appendix: number;
  /** What the appendix may grow to, for sentences that may be the user's instructions. */
  maxAppendix: number;
}

/** A request, with its size and its limits. */
export interface MeasuredRequest {
  context: Context;
  setup: RequestSetup;
  request: ProjectedRequest;
  /** The user's messages that must stay verbatim. */
  openRequest: EventOf<'user'>[];
  usage: ContextUsage;
  budget: Budget;
  fits: boolean;
}

export function measureRequest(
  context: Context,
  setup: RequestSetup,
  openRequest = findOpenRequest(context),
): MeasuredRequest {
  const request = projectRequest(context, setup);
  const usage = measureUsage(context, setup, request);
  const fixed = countFixedTokens(context, request, openRequest);
  const available = Math.floor(toEstimatedTokens(usage.window - usage.reserve, usage) - fixed);
  const getTokenBudget = (fraction: number, maxTokens: number) =>
    Math.floor(Math.max(0, Math.min(available * fraction, toEstimatedTokens(maxTokens, usage))));
  const isLong = context.recent.entries.length >= LONG_CONTEXT.entryCount && setup.threshold <= DEFAULT_THRESHOLD;
  const appendix = getTokenBudget(0.15, MAX_APPENDIX_TOKENS);
  // An appendix that has grown takes its tokens from the summary and from the recent messages.
  const appendixGrowth = Math.max(
    0,
    (request.prefix.items.find(({ kind }) => kind === 'appendix')?.tokens ?? 0) - appendix,
  );
  const getReducedBudget = (fraction: number, maxTokens: number) =>
    Math.max(getTokenBudget(0.1, maxTokens), getTokenBudget(fraction, maxTokens) - appendixGrowth);
  const summary = getReducedBudget(0.15, 4000);
  const keptByCompaction = getReducedBudget(0.25, 20_000);
  const appendixLimit =
    getTokenBudget(setup.threshold * MAX_COMPACTED_FRACTION, MAX_THRESHOLD_TOKENS) - summary - keptByCompaction;
  const budget = {
    fixed,
    available,
    used: toEstimatedTokens(usage.tokens, usage) - fixed,
    archiveThreshold: getTokenBudget(0.5, 30_000),
    compactionThreshold: getTokenBudget(
      setup.threshold,
      isLong ? LONG_CONTEXT.maxThresholdTokens : MAX_THRESHOLD_TOKENS,
    ),
    urgentArchiveThreshold: getTokenBudget(setup.threshold, MAX_THRESHOLD_TOKENS),
    minArchiveSaving: getTokenBudget(0.1, 6000),
    keptByArchive: getTokenBudget(0.25, 12_000),
    keptByCompaction,
    summary,
    appendix,
    maxAppendix: Math.max(appendix, Math.min(appendixLimit, getTokenBudget(1, MAX_APPENDIX_TOKENS))),
  };
  return { context, setup, request, openRequest, usage, budget, fits: usage.tokens <= usage.window - usage.reserve };
}

function countFixedTokens(context: Context, request: ProjectedRequest, openRequest: EventOf<'user'>[]): number {
  const isOpenRequest = (seq?: number) => openRequest.some((event) => event.seq === seq);
  const fixedParts = [
    ...request.prefix.items.filter(({ kind, seq }) =>
      kind === 'messages' ? isOpenRequest(seq) : kind !== 'summary' && kind !== 'appendix',
    ),
    ...request.recent.filter((_, index) => isOpenRequest(context.recent.entries[index]?.event.seq)),
  ];
  return fixedParts.reduce((sum, { tokens }) => sum + tokens, 0);
}
