import { stat } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { PleatError } from '../../../shared/errors.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { isImportedSessionListed } from '../../ledger/sources.ts';
import { SourceRewrittenError } from '../source.ts';
import type { TranscriptParser } from '../transcript-parser.ts';
import { appendEvents } from './append-events.ts';
import { ConcurrentAppendError } from './appender.ts';
import type { ImportCursor, ImportJobContext, ItemBatches } from './cursor.ts';
import { type ImportState, importTranscript } from './import.ts';
import { matchItems } from './match.ts';
import { hasLocalEvents } from './replay.ts';

/** Unlike file watching, polling works on every file system and when the file is replaced. */
const POLL_MS = 250;
/** A buffered step, which may be incomplete, is stored after the transcript has been idle for this long. */
const IDLE_FLUSH_MS = 2000;

export interface FollowUpdate {
  session: string;
  checkpoints: number[];
}

/** Keeps an imported session up to date, until Pleat appends its own events to it or it is deleted. */
export async function followTranscript(
  ledger: Ledger,
  initialState: ImportState,
  signal: AbortSignal,
  onUpdate: (update: FollowUpdate) => void,
): Promise<void> {
  const job = { signal, reportProgress() {} };
  let state = initialState;
  let fileVersion = '';
  let fileChangedAt = 0;
  let transcriptChangedAt = Date.now();
  let reimportedAt = 0;
  state.cursor.unreportedCheckpoints.length = 0;
  // Later appends are small, so the WAL checkpointer's thread is stopped until the WAL is large again.
  ledger.checkpointer.stop();
  for (;;) {
    await sleep(POLL_MS, undefined, { signal });
    const { origin, parser } = state.cursor;
    const { session, head } = state.cursor.source;
    if (hasLocalEvents(ledger, state.cursor.source) || !isImportedSessionListed(ledger, session)) return;
    const now = Date.now();
    const previousVersion = fileVersion;
    fileVersion = await getFileVersion(origin.path);
    const hasFileChanged = fileVersion !== previousVersion;
    if (hasFileChanged) fileChangedAt = now;
    const isIdle = now - transcriptChangedAt >= IDLE_FLUSH_MS;
    if (state.canAppend) {
      if (now - fileChangedAt > 2 * IDLE_FLUSH_MS) continue;
      const changeCount = parser.transcript?.changeCount;
      state.canAppend = await tryAppendItems(ledger, state.cursor, readNewItems(parser, isIdle), job);
      if (parser.transcript?.changeCount !== changeCount) transcriptChangedAt = now;
    } else if (reimportedAt < fileChangedAt && (!hasFileChanged || isIdle)) {
      reimportedAt = now;
      state = await importTranscript(ledger, origin, job).catch((error) => {
        // A file is briefly invalid while it is rewritten. Its next change triggers another attempt.
        if (isInputError(error)) return state;
        throw error;
      });
      transcriptChangedAt = Date.now();
    }
    const { source, unreportedCheckpoints } = state.cursor;
    // The checkpoints of a replacement session are existing history, and are not reported.
    if (source.session !== session) unreportedCheckpoints.length = 0;
    if (source.session !== session || source.head !== head) {
      onUpdate({ session: source.session, checkpoints: unreportedCheckpoints.splice(0) });
    }
  }
}

async function* readNewItems(parser: TranscriptParser, isIdle: boolean): ItemBatches {
  const changeCount = parser.transcript?.changeCount;
  yield* parser.read();
  if (isIdle && parser.transcript?.changeCount === changeCount) yield parser.flush();
}

/** Returns false if `cursor` is no longer valid, so that the transcript must be imported from its start. */
async function tryAppendItems(
  ledger: Ledger,
  cursor: ImportCursor,
  batches: ItemBatches,
  job: ImportJobContext,
): Promise<boolean> {
  try {
    if (cursor.appender) {
      await appendEvents(ledger, cursor, batches);
      return true;
    }
    // The import added nothing, so it has not checked whether this file may extend the session.
    const match = await matchItems(ledger, cursor, batches, job);
    if (match.kind !== 'append') return false;
    if (match.newItems) await appendEvents(ledger, cursor, match.newItems);
    return true;
  } catch (error) {
    if (error instanceof SourceRewrittenError || error instanceof ConcurrentAppendError || isInputError(error))
      return false;
    throw error;
  }
}

const isInputError = (error: unknown) => error instanceof PleatError && error.code === 'input';

/** Includes the `-wal` file, because a write to an SQLite database may change only that file. */
async function getFileVersion(path: string): Promise<string> {
  const stats = await Promise.all([path, `${path}-wal`].map((file) => stat(file).catch(() => undefined)));
  return stats.map((file) => `${file?.ino} ${file?.size} ${file?.mtimeMs}`).join();
}
