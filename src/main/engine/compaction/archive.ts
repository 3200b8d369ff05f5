import type { EventOf, MessageEvent } from '../../../shared/events.ts';
import type { MeasuredRequest } from '../context/budget.ts';
import { findEventsWithImages } from '../context/load.ts';
import { type Entry, getResults } from '../context/message-list.ts';
import { type ProjectedRequest, removeImages } from '../context/project.ts';
import { estimateTokens, IMAGE_TOKENS } from '../context/tokens.ts';
import { findViewsInUse } from './files-in-use.ts';
import {
  createMessageCandidate,
  createResultCandidate,
  createResultStub,
  createStepCandidate,
  STUB_TOKENS,
  type StubCandidate,
} from './stubs.ts';

/** An event whose stub would save fewer tokens is kept. */
const MIN_STUB_SAVING = 30;
/** This many of the newest entries are kept however large they are, until the archive is urgent. */
const KEPT_ENTRY_COUNT = 8;
/** Maximum fraction of the available tokens for the newest step, so that the summary message fits. */
const MAX_STEP_FRACTION = 0.6;
/** A larger step is truncated to this fraction. */
const TRUNCATED_STEP_FRACTION = 0.5;

interface ArchiveCandidate extends StubCandidate {
  entry: Entry;
  /** The request's tokens before `entry`, which stay in the provider's cache. */
  offset: number;
}

/** The events to archive now. Empty until their saving exceeds the cost of a cache miss. */
export function planArchive(measured: MeasuredRequest): StubCandidate[] {
  const { context, request, budget, fits } = measured;
  if (budget.used <= budget.archiveThreshold) return [];
  const { entries } = context.recent;
  const isUrgent = !fits || budget.used > budget.urgentArchiveThreshold;
  // A steering message can follow results that the model has not seen, so the newest step stays while the request fits.
  const newestIndex = fits ? entries.findLastIndex(({ event }) => event.type === 'step') : entries.length;
  const urgentEndIndex = isUrgent ? Math.min(newestIndex, findRecentStartIndex(request, budget.keptByArchive)) : 0;
  const endIndex = Math.max(0, entries.length - KEPT_ENTRY_COUNT, urgentEndIndex);
  const candidates = listCandidates(measured, endIndex);
  const shouldArchive = (batch: ArchiveCandidate[]) =>
    !fits ||
    (sumSavings(batch) >= budget.minArchiveSaving && (isUrgent || savingExceedsCacheMissCost(batch, measured)));
  if (!shouldArchive(candidates)) return [];

  const inUse = findViewsInUse(entries, endIndex, candidates, budget.keptByArchive);
  const unused = candidates.filter(({ seq }) => !inUse.has(seq));
  // Files in use are archived only when that postpones a compaction, which would remove them anyway.
  const batch = budget.used - sumSavings(unused) > budget.urgentArchiveThreshold ? candidates : unused;
  return shouldArchive(batch) ? batch : [];
}

/** The index of the first of the newest entries that together fit in `maxTokens`. The newest always counts. */
export function findRecentStartIndex({ recent }: ProjectedRequest, maxTokens: number): number {
  let totalTokens = 0;
  const lastExcluded = recent.findLastIndex(({ tokens }) => {
    const exceedsLimit = totalTokens > 0 && totalTokens + tokens > maxTokens;
    totalTokens += tokens;
    return exceedsLimit;
  });
  return lastExcluded + 1;
}

function listCandidates({ context: { recent }, request }: MeasuredRequest, endIndex: number): ArchiveCandidate[] {
  const candidates: ArchiveCandidate[] = [];
  let offset = request.prefix.tokens;
  for (const [index, entry] of recent.entries.slice(0, endIndex).entries()) {
    const { event, exchanges } = entry;
    const { messages = [], items = [], tokens = 0 } = request.recent[index] ?? {};
    const addCandidate = (candidate: StubCandidate) => candidates.push({ ...candidate, entry, offset });
    if (event.type === 'user') addCandidate(createMessageCandidate(event));
    else if (!recent.archived.has(event.seq)) addCandidate(createStepCandidate(event, exchanges, messages));
    // `items` ends with the tool results, in tool call order.
    for (const [callIndex, { result }] of exchanges.entries()) {
      if (result) addCandidate(createResultCandidate(result, items.at(callIndex - exchanges.length)?.tokens ?? 0));
    }
    offset += tokens;
  }
  return candidates.filter(({ saving }) => saving >= MIN_STUB_SAVING);
}

function sumSavings(batch: ArchiveCandidate[]): number {
  return batch.reduce((sum, { saving }) => sum + saving, 0);
}

/**
 * Changing an old message costs a cache miss for everything after it. So an archive must have a suffix that saves at
 * least the tokens which then remain after it. For example, archiving 8,000 tokens that 20,000 others follow must wait.
 */
function savingExceedsCacheMissCost(batch: ArchiveCandidate[], { request, budget }: MeasuredRequest): boolean {
  let savedTokens = 0;
  return batch.toReversed().some(({ saving, offset }) => {
    savedTokens += saving;
    return savedTokens >= Math.max(budget.minArchiveSaving, request.estimate - offset - savedTokens);
  });
}

/** Stubs that bring the newest step within its fraction of the available tokens. Short results stay whole. */
export function truncateNewestStep({ context, request, budget }: MeasuredRequest): MessageEvent[] {
  const index = context.recent.entries.findLastIndex(({ event }) => event.type === 'step');
  const [entry, rendered] = [context.recent.entries[index], request.recent[index]];
  if (entry?.event.type !== 'step' || !rendered || rendered.tokens <= budget.available * MAX_STEP_FRACTION) return [];

  const stubs: MessageEvent[] = [];
  const results = getResults(entry)
    .map((result) => ({ result, tokens: estimateTokens(result.output) + (result.images?.length ?? 0) * IMAGE_TOKENS }))
    .sort((a, b) => a.tokens - b.tokens);
  const targetTokens = budget.available * TRUNCATED_STEP_FRACTION;
  let stepTokens = rendered.tokens - results.reduce((sum, { tokens }) => sum + tokens, 0);
  const step = createStepCandidate(entry.event, entry.exchanges, rendered.messages);
  if (stepTokens > targetTokens / 2 && step.saving >= MIN_STUB_SAVING) {
    stubs.push(step.createStub());
    stepTokens -= step.saving;
  }
  let remainingTokens = targetTokens - stepTokens;
  for (const [resultIndex, { result, tokens }] of results.entries()) {
    const maxTokens = Math.max(STUB_TOKENS.plain, remainingTokens / (results.length - resultIndex));
    if (tokens > maxTokens + MIN_STUB_SAVING) stubs.push(createResultStub(result, maxTokens));
    remainingTokens -= Math.min(tokens, maxTokens);
  }
  return stubs;
}

/** For a request over a provider's limit in bytes: stubs for all images but the newest, or else for that one. */
export function createImageStubs({ context }: MeasuredRequest): MessageEvent[] {
  const events = findEventsWithImages(context);
  return (events.length > 1 ? events.slice(0, -1) : events).map((event) =>
    event.type === 'user'
      ? removeImages(event)
      : createResultStub(event, estimateTokens(event.output) + STUB_TOKENS.plain),
  );
}

/**
 * For a request with an image that the provider cannot read: stubs for the images that it has not accepted in an
 * earlier request, or else for all. They do not point to `recall`, which would return the same image.
 */
export function createRejectedImageStubs({ context, setup }: MeasuredRequest): MessageEvent[] {
  const events = findEventsWithImages(context);
  const lastAccepted = context.recent.entries.findLast(
    ({ event }) => event.type === 'step' && event.model === setup.model && event.finishReason !== 'cancelled',
  );
  const newEvents = events.filter(({ seq }) => seq > (lastAccepted?.event.seq ?? 0));
  const notice = '\n[Pleat removed the images here, because the provider could not read one of them.]';
  return (newEvents.length > 0 ? newEvents : events).map(
    (event): EventOf<'user' | 'result'> =>
      event.type === 'user'
        ? { ...event, text: event.text + notice, images: undefined }
        : { ...event, output: event.output + notice, images: undefined },
  );
}
