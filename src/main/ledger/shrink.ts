import { spawnSync } from 'node:child_process';
import { statfsSync, statSync } from 'node:fs';
import type { BatchWriter } from './batch-writer.ts';
import { BUSY_TIMEOUT_MS } from './database.ts';
import { withCheckpointedFile } from './scrub.ts';
import { type Storage, VACUUM_LEASE } from './storage.ts';
import { StorageError } from './storage-error.ts';

const AUTO_VACUUM_NONE = 0;
/** VACUUM writes every page in use to the WAL. This factor allows for frame headers and the WAL index. */
const VACUUM_SPACE_FACTOR = 1.1;

/** Returns the database's free pages, which are already zeroed, to the file system. */
export async function shrinkFile(storage: Storage, writer: BatchWriter): Promise<void> {
  const freePageCount = await countFreePages(writer);
  if (freePageCount === 0) return;
  const [autoVacuum] = await writer.thread.query<number>('SELECT auto_vacuum FROM pragma_auto_vacuum');
  if (autoVacuum !== AUTO_VACUUM_NONE) {
    return writer.runBatches(async (batchSize) => {
      await writer.exec(`PRAGMA incremental_vacuum(${batchSize})`);
      return (await countFreePages(writer)) > 0;
    });
  }
  const usedBytes = storage.getDatabaseBytes() - freePageCount * storage.pageSize;
  if (!hasSpaceForVacuum(storage, usedBytes)) await punchHoles(storage);
  if (hasSpaceForVacuum(storage, usedBytes)) await enableAutoVacuum(storage, writer);
}

async function countFreePages({ thread }: BatchWriter): Promise<number> {
  const [freePageCount = 0] = await thread.query<number>('PRAGMA freelist_count');
  return freePageCount;
}

/** A ledger that was created without `auto_vacuum` can only get it by being rewritten once. */
async function enableAutoVacuum(storage: Storage, writer: BatchWriter): Promise<void> {
  const lease = storage.acquireLease(VACUUM_LEASE, BUSY_TIMEOUT_MS);
  try {
    await writer.thread.exec('PRAGMA auto_vacuum = INCREMENTAL; VACUUM');
  } finally {
    lease?.release();
  }
}

function hasSpaceForVacuum({ target }: Storage, usedBytes: number): boolean {
  const { bavail, bsize } = statfsSync(target);
  const { size, blocks } = statSync(target);
  // The checkpoint after it may have to allocate the file's holes again.
  const holeBytes = Math.max(0, size - blocks * 512);
  return bavail * bsize >= usedBytes * VACUUM_SPACE_FACTOR + Math.min(usedBytes, holeBytes);
}

/** Deallocates the file's zeroed blocks, which needs no free space. Node has no API for it, and only Linux a command. */
async function punchHoles(storage: Storage): Promise<void> {
  const { status } = await withCheckpointedFile(storage, () => spawnSync('fallocate', ['--dig-holes', storage.target]));
  if (status !== 0) throw new StorageError('full', storage.file, 'shrinking it needs as much free space as it uses');
}
