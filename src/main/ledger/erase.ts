import { messageOf } from '../../shared/errors.ts';
import { BatchWriter } from './batch-writer.ts';
import { getWriterOptions } from './database.ts';
import { DELETED } from './schema.ts';
import { zeroUnallocatedBytes } from './scrub.ts';
import { shrinkFile } from './shrink.ts';
import type { Storage } from './storage.ts';
import { explainStorageError, isDiskFull } from './storage-error.ts';
import { withThreadConnection } from './thread.ts';

export interface EraseListener {
  /** Called once the session is unlisted, to erase it outside the ledger. It is called again after a crash. */
  onErase?(session: string, sourcePath: string | undefined): void;
  onWarning?(text: string): void;
}

/**
 * Removes a session's rows and every copy of them in the ledger's files, and shrinks the database. Its row in
 * `sessions` stays as a tombstone until the end, so that an interrupted call can be repeated.
 */
export async function eraseSession(storage: Storage, id: string, listener: EraseListener): Promise<void> {
  await storage.assertIntact();
  await withThreadConnection(getWriterOptions(storage.target), async (thread) => {
    const writer = new BatchWriter(storage, thread);
    await writer.run(`UPDATE sessions SET hidden = ${DELETED}, title = '', cwd = NULL WHERE id = ?`, id);
    const [sourcePath] = await thread.query<string>('SELECT path FROM sources WHERE session = ?', id);
    listener.onErase?.(id, sourcePath);
    for (const table of ['sources', 'snapshots', 'events']) await deleteRows(writer, table, id);
    await writer.truncateWal();
    await zeroUnallocatedBytes(storage);
    await shrinkFile(storage, writer).catch((error) => {
      const cause = messageOf(explainStorageError(error, storage.file));
      listener.onWarning?.(
        `The space of session ${id} stays in the ledger, for reuse, until the next delete. ${cause}`,
      );
    });
    // Until now, another writer could have copied a stale page into the WAL.
    await writer.truncateWal();
    await writer.run('DELETE FROM sessions WHERE id = ?', id);
    // The WAL holds none of the session's text now, so a failure only leaves it a few pages long.
    await thread.exec('PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE)').catch(() => {});
    storage.reserve.releaseSurplus();
  }).finally(() => storage.reserve.refill());
}

async function deleteRows(writer: BatchWriter, table: string, id: string): Promise<void> {
  const sql = `DELETE FROM ${table} WHERE rowid IN (SELECT rowid FROM ${table} WHERE session = ? LIMIT ?)`;
  const deleteAll = () => writer.runBatches(async (batchSize) => (await writer.run(sql, id, batchSize)) > 0);
  try {
    await deleteAll();
  } catch (error) {
    if (!isDiskFull(error)) throw error;
    // One row is larger than the free space. `FAST` frees its pages without writing zeros for them to the WAL.
    await writer.thread.exec('PRAGMA secure_delete = FAST');
    await deleteAll();
  }
}
