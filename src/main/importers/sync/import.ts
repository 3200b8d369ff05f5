import { setTimeout as sleep } from 'node:timers/promises';
import type { ImportResult } from '../../../shared/api.ts';
import { PleatError } from '../../../shared/errors.ts';
import type { Format } from '../../../shared/events.ts';
import { findAlteredNotes } from '../../ledger/altered.ts';
import type { Lease } from '../../ledger/lease.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { computeChainDigest } from '../../ledger/rows.ts';
import { peekTranscript, type TranscriptOrigin } from '../transcript-parser.ts';
import { appendEvents } from './append-events.ts';
import { ConcurrentAppendError } from './appender.ts';
import {
  createImportCursor,
  type ImportCursor,
  type ImportJobContext,
  type ItemBatches,
  readWithProgress,
} from './cursor.ts';
import { matchExistingSession } from './match.ts';
import { getIdentityFields } from './replay.ts';

/** An attempt fails if another process that follows the same file appends first. */
const MAX_ATTEMPTS = 3;
const LEASE_POLL_MS = 50;
/** Lease files are never removed. A short prefix of the identity bounds their number, and identifies no transcript. */
const LEASE_PREFIX_LENGTH = 2;
const WARNINGS = {
  different:
    'The file no longer matches what was imported from it, because it changed or this version of Pleat reads it differently. It became a new session. The earlier one is unchanged.',
  outdated:
    'An earlier version of Pleat imported this session, and read parts of the file differently. Stored events never change: for the current reading, delete the session and import the file again.',
  continued:
    'The earlier import was continued in Pleat, so the longer transcript became a new session. The earlier one is unchanged.',
  older: 'This file is an older copy. The session already holds more of the transcript.',
};

/** A completed import, from which `followTranscript` can resume. */
export interface ImportState {
  result: ImportResult;
  cursor: ImportCursor;
  /** False if the file is an older copy, so that its next items are already in the session. */
  canAppend: boolean;
}

/** Appends the transcript's new items to the session that was imported from it, or creates a session. */
export async function importTranscript(
  ledger: Ledger,
  origin: TranscriptOrigin,
  job: ImportJobContext,
): Promise<ImportState> {
  const identity = await computeIdentity(origin);
  const lease = await waitForImportLease(ledger, identity, job.signal);
  return retryOnConcurrentAppend(() => matchAndStore(ledger, origin, identity, job)).finally(lease.release);
}

/** Hashes the transcript's format and first message. The hash is stored, so its computation must never change. */
async function computeIdentity(origin: TranscriptOrigin): Promise<string> {
  const { transcript, firstItem } = await peekTranscript(origin, { until: 'first' });
  const toWellFormed = (_: string, value: unknown) => (typeof value === 'string' ? value.toWellFormed() : value);
  const content =
    firstItem?.type === 'row'
      ? firstItem.digest
      : firstItem && JSON.stringify(getIdentityFields(firstItem), toWellFormed);
  return computeChainDigest(`${transcript?.format} `, `${content}`);
}

/** A new session is hidden until it is complete, so concurrent imports of one transcript would each create one. */
async function waitForImportLease(ledger: Ledger, identity: string, signal: AbortSignal): Promise<Lease> {
  for (;;) {
    const lease = ledger.acquireLease(`import-${identity.slice(0, LEASE_PREFIX_LENGTH)}`);
    if (lease) return lease;
    // The jitter separates two processes whose attempts make each other fail.
    await sleep(LEASE_POLL_MS * (1 + Math.random()), undefined, { signal });
  }
}

async function retryOnConcurrentAppend(runImport: () => Promise<ImportState>): Promise<ImportState> {
  for (let attempt = 1; attempt <= MAX_ATTEMPTS; attempt++) {
    try {
      return await runImport();
    } catch (error) {
      if (!(error instanceof ConcurrentAppendError)) throw error;
    }
  }
  throw new PleatError(
    'failed',
    `Another process appended to this session during all ${MAX_ATTEMPTS} import attempts. Try again.`,
  );
}

async function matchAndStore(
  ledger: Ledger,
  origin: TranscriptOrigin,
  identity: string,
  job: ImportJobContext,
): Promise<ImportState> {
  const match = await matchExistingSession(ledger, origin, identity, job);
  switch (match.kind) {
    case 'append':
      if (match.newItems) await appendEvents(ledger, match.cursor, match.newItems);
      return createImportState(ledger, match.cursor);
    case 'older':
      return { ...createImportState(ledger, match.cursor, [WARNINGS.older]), canAppend: false };
    case 'new':
      return createImportState(ledger, await createSession(ledger, origin, identity, job));
    case 'diverged':
      return createImportState(ledger, await createSession(ledger, origin, identity, job), [WARNINGS[match.reason]]);
  }
}

/** The ledger deletes the session if the import throws, so it can be cancelled between any two batches. */
async function createSession(
  ledger: Ledger,
  origin: TranscriptOrigin,
  identity: string,
  job: ImportJobContext,
): Promise<ImportCursor> {
  const { path, key = '' } = origin;
  let cursor!: ImportCursor;
  await ledger.createSession((session) => {
    const source = { session, identity, path, key, name: null, title: '', head: 0, cuts: [] };
    cursor = createImportCursor(ledger, origin, source);
    return appendEvents(ledger, cursor, iterateUntilAborted(readWithProgress(cursor.parser, job), job.signal));
  });
  return cursor;
}

async function* iterateUntilAborted(batches: ItemBatches, signal: AbortSignal): ItemBatches {
  for await (const items of batches) {
    signal.throwIfAborted();
    yield items;
  }
}

function createImportState(ledger: Ledger, cursor: ImportCursor, matchWarnings: string[] = []): ImportState {
  const { parser, source, initialLength } = cursor;
  const { id: session, events } = ledger.getSession(source.session);
  const alterationWarnings = findAlteredNotes(ledger.getHistory(session)).map(({ text }) => text);
  const warnings = [...parser.getWarnings(), ...alterationWarnings, ...matchWarnings];
  if (cursor.outdatedItemCount > 0) warnings.push(WARNINGS.outdated);
  const format = parser.transcript?.format as Format;
  return { cursor, canAppend: true, result: { session, format, events, addedCount: events - initialLength, warnings } };
}
