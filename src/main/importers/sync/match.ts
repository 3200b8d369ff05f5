import type { LedgerEvent } from '../../../shared/events.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { findSourcesByIdentity, listImportedOrigins } from '../../ledger/sources.ts';
import { isAnnotation, type TranscriptItem } from '../transcript.ts';
import { type TranscriptOrigin, TranscriptParser } from '../transcript-parser.ts';
import {
  createImportCursor,
  type ImportCursor,
  type ImportJobContext,
  type ItemBatches,
  readWithProgress,
} from './cursor.ts';
import { hasLocalEvents, isReadDifferently, isSameAsStoredEvent, iterateImportedEvents } from './replay.ts';

/** `different`: the contents or session ids differ. `continued`: Pleat has appended its own events to the session. */
export type DivergenceReason = 'different' | 'continued';

export type SessionMatch =
  /** No session was imported from this transcript. */
  | { kind: 'new' }
  /** The session is a prefix of the transcript. `newItems` streams the remainder, and is undefined if there is none. */
  | { kind: 'append'; cursor: ImportCursor; newItems: ItemBatches | undefined }
  /** The transcript is a proper prefix of the session. */
  | { kind: 'older'; cursor: ImportCursor }
  /** A session was imported from this transcript, but cannot be extended with its current content. */
  | { kind: 'diverged'; reason: DivergenceReason };

type CandidateMatch = Exclude<SessionMatch, { kind: 'new' }>;

/** Compares the transcript with each session that has its `identity`. Writes nothing. */
export async function matchExistingSession(
  ledger: Ledger,
  origin: TranscriptOrigin,
  identity: string,
  job: ImportJobContext,
): Promise<SessionMatch> {
  let divergence: SessionMatch | undefined;
  for (const source of findSourcesByIdentity(ledger, identity, origin.path)) {
    const cursor = createImportCursor(ledger, origin, source);
    const match = await matchItems(ledger, cursor, readWithProgress(cursor.parser, job), job);
    if (match.kind !== 'diverged') return match;
    // A different session from another file only has the same first message, so it is unrelated.
    if (match.reason === 'continued' || hasSameOrigin(cursor) || hasSameSessionId(cursor)) divergence ??= match;
  }
  // A session from the same file has another identity if the first message has changed, or is now read differently.
  const isKnownOrigin = listImportedOrigins(ledger).some((source) => hasSameOrigin({ source, origin }));
  return divergence ?? (isKnownOrigin ? { kind: 'diverged', reason: 'different' } : { kind: 'new' });
}

/** Advances `cursor` over the items that its session already contains. Closes `batches` unless it returns `newItems`. */
export async function matchItems(
  ledger: Ledger,
  cursor: ImportCursor,
  batches: ItemBatches,
  job: ImportJobContext,
): Promise<CandidateMatch> {
  let match: CandidateMatch | undefined;
  try {
    match = await compareWithStoredEvents(ledger, cursor, batches, job);
    return match;
  } finally {
    if (match?.kind !== 'append') await batches.return(undefined);
  }
}

async function compareWithStoredEvents(
  ledger: Ledger,
  cursor: ImportCursor,
  batches: ItemBatches,
  job: ImportJobContext,
): Promise<CandidateMatch> {
  const { source, seqByPosition } = cursor;
  const history = ledger.getHistory(source.session);
  const range = { from: (seqByPosition.at(-1) ?? 0) + 1, to: source.head };
  const storedEvents = iterateImportedEvents(history, range, () => isLedgerExport(cursor));
  // Which stored events count depends on the format, which is known only after the first batch.
  let batch = await batches.next();
  let { value: event } = await storedEvents.next();
  // `for await` would close `batches` on return, but the caller continues to read the new items from it.
  for (; !batch.done; batch = await batches.next()) {
    job.signal.throwIfAborted();
    for (const [index, item] of batch.value.entries()) {
      while (event && !isAnnotation(item) && isOptionalEvent(event, cursor)) event = (await storedEvents.next()).value;
      if (event && isSameAsStoredEvent(item, event, history)) {
        if (isReadDifferently(item, event)) cursor.outdatedItemCount++;
        seqByPosition.push(event.seq);
        event = (await storedEvents.next()).value;
      } else if (isSkippableItem(ledger, cursor, item, event)) {
        cursor.outdatedItemCount++;
        seqByPosition.push(seqByPosition.at(-1) ?? 0);
      } else if (event) return { kind: 'diverged', reason: 'different' };
      else return matchLongerTranscript(ledger, cursor, prependItems(batch.value.slice(index), batches), job);
    }
  }
  // `appendEvents` adds this event after an export that contains a grant. The export itself lacks it.
  const isExportMarker = event?.type === 'meta' && event.format === 'pleat' && event.seq === source.head;
  // The same file without the stored rewind means that the user has undone a revert in opencode.
  if (event?.type === 'rewind' && hasSameOrigin(cursor)) return { kind: 'diverged', reason: 'different' };
  return event && !isExportMarker ? matchShorterTranscript(cursor) : matchEqualTranscript(cursor);
}

/** Whether the transcript may lack a stored `event`, such as the checkpoint for a summary that was written later. */
const isOptionalEvent = (event: LedgerEvent, cursor: ImportCursor) =>
  !isLedgerExport(cursor) && event.type !== 'rewind' && isAnnotation(event);

/** Whether `item` can no longer be stored before `nextEvent`, and the session is still the same without it. */
function isSkippableItem(
  ledger: Ledger,
  { source }: ImportCursor,
  item: TranscriptItem,
  nextEvent: LedgerEvent | undefined,
): boolean {
  if (!nextEvent) return isAnnotation(item) && hasLocalEvents(ledger, source);
  return isAnnotation(item) || (item.type === 'user' && item.harness === true);
}

async function matchLongerTranscript(
  ledger: Ledger,
  cursor: ImportCursor,
  newItems: ItemBatches,
  job: ImportJobContext,
): Promise<CandidateMatch> {
  const isSameSession = hasSameOrigin(cursor) || hasSameSessionId(cursor);
  if (isLedgerExport(cursor) || !isSameSession) return { kind: 'diverged', reason: 'different' };
  // Appends cannot be rolled back, so validation and cancellation precede them. `newItems` ignores `job.signal`.
  const { done, total } = cursor.parser.progress;
  if (done < total) await validateTranscript(cursor.origin, job);
  job.signal.throwIfAborted();
  if (hasLocalEvents(ledger, cursor.source)) return { kind: 'diverged', reason: 'continued' };
  return { kind: 'append', cursor, newItems };
}

function matchEqualTranscript(cursor: ImportCursor): CandidateMatch {
  const isSameSession = cursor.source.name === null || hasSameOrigin(cursor) || hasSameSessionId(cursor);
  return isSameSession ? { kind: 'append', cursor, newItems: undefined } : { kind: 'diverged', reason: 'different' };
}

function matchShorterTranscript(cursor: ImportCursor): CandidateMatch {
  const isOlderCopy = hasSameSessionId(cursor) && !isLedgerExport(cursor);
  return isOlderCopy ? { kind: 'older', cursor } : { kind: 'diverged', reason: 'different' };
}

/** A fork repeats its parent's records and two chats can share a prefix, so equal content does not identify a session. */
const hasSameSessionId = ({ source, parser }: ImportCursor) =>
  source.name !== null && parser.transcript?.id === source.name;

const hasSameOrigin = ({ source, origin }: { source: Required<TranscriptOrigin>; origin: TranscriptOrigin }) =>
  source.path === origin.path && source.key === (origin.key ?? '');

const isLedgerExport = ({ parser }: ImportCursor) => parser.transcript?.format === 'pleat';

/** Parses the whole transcript and discards the items. Throws if it is invalid. */
async function validateTranscript(origin: TranscriptOrigin, job: ImportJobContext): Promise<void> {
  for await (const _ of readWithProgress(new TranscriptParser(origin), job)) job.signal.throwIfAborted();
}

async function* prependItems(items: TranscriptItem[], batches: ItemBatches): ItemBatches {
  try {
    yield items;
    yield* batches;
  } finally {
    // Closes the file if the consumer throws while it processes `items`.
    await batches.return(undefined);
  }
}
