import { mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import Database from 'better-sqlite3';
import { restrictToOwner } from './files.ts';
import { explainStorageError } from './storage-error.ts';

export interface Lease {
  release(): void;
}

/**
 * An exclusive lock on an empty database file. The operating system drops it when its owner dies, so there is
 * no heartbeat to miss and no process id to be reused. Null when someone else holds it.
 */
export function acquireLease(file: string, waitMs: number): Lease | null {
  let lock: Database.Database | undefined;
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    const held = new Database(file, { timeout: waitMs });
    lock = held;
    restrictToOwner(file);
    held.exec('PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE');
    return { release: () => held.close() };
  } catch (error) {
    lock?.close();
    if ((error as { code?: string }).code === 'SQLITE_BUSY') return null;
    throw explainStorageError(error, file);
  }
}
