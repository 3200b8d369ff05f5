import { existsSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import Database from 'better-sqlite3';
import { type ConnectionOptions, formatOf, getReaderOptions } from './database.ts';
import { getFileSize, getSidecarFiles } from './files.ts';
import { MIGRATIONS } from './schema.ts';

/** The minimum size of a usable `-shm` file. */
export const WAL_INDEX_BYTES = 32 * 1024;

enableUriFilenames();

/** The driver reads the variable once, when it loads its addon. Child processes must not inherit it. */
function enableUriFilenames(): void {
  if (process.env.SQLITE_USE_URI === '1') return;
  process.env.SQLITE_USE_URI = '1';
  new Database(':memory:').close();
  delete process.env.SQLITE_USE_URI;
}

/** An ordinary reader needs the WAL and its index, which cannot be created in a read-only directory or on a full disk. */
function chooseOptions(file: string): ConnectionOptions {
  const { wal, shm } = getSidecarFiles(file);
  if (existsSync(wal) && getFileSize(shm) >= WAL_INDEX_BYTES) return getReaderOptions(file);
  const url = pathToFileURL(file).href;
  if (getFileSize(wal) === 0) return getReaderOptions(`${url}?immutable=1`);
  // In exclusive mode the WAL index is in memory. This VFS takes no locks, so other readers are not excluded.
  const vfs = process.platform === 'win32' ? 'win32-none' : 'unix-none';
  return { ...getReaderOptions(`${url}?vfs=${vfs}`), setup: 'PRAGMA locking_mode = EXCLUSIVE' };
}

/** Opens a ledger that cannot be written to. Undefined when it cannot be read either. */
export function openReadOnly(file: string): { database: Database.Database; options: ConnectionOptions } | undefined {
  let database: Database.Database | undefined;
  try {
    if (getFileSize(file) === 0) return undefined;
    const options = chooseOptions(file);
    database = new Database(options.name, options.options).exec(options.setup);
    // Without `writable_schema`, SQLite rejects every read of a file that is shorter than its header states.
    database.unsafeMode().pragma('writable_schema = ON');
    if (formatOf(database, MIGRATIONS.length) === MIGRATIONS.length) {
      database.prepare('SELECT 1 FROM sessions, events');
      return { database, options };
    }
  } catch {
    // The caller reports why the ledger could not be opened for writing.
  }
  database?.close();
  return undefined;
}
