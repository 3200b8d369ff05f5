import { accessSync, constants, existsSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import Database from 'better-sqlite3';
import { PleatError } from '../../shared/errors.ts';
import { getFileSize, getSidecarFiles, resolveLinkTarget, restrictToOwner } from './files.ts';
import { findDamageSync } from './integrity.ts';
import { acquireLease } from './lease.ts';
import { MIGRATIONS } from './schema.ts';
import { explainStorageError, isDamage, StorageError } from './storage-error.ts';

/** "Plt1" in the file's header, so that another program's database is never taken for ours. */
const APPLICATION_ID = 0x506c7431;
/** Other processes write in short transactions, so a wait this long means that one is stuck. */
export const BUSY_TIMEOUT_MS = 10_000;

const WRITER_SETUP = `
  PRAGMA synchronous = NORMAL;
  -- A deleted session may have held secrets, which must not linger in free pages.
  PRAGMA secure_delete = ON;
  -- Without this, INSERT OR REPLACE removes a row without firing the trigger that forbids it.
  PRAGMA recursive_triggers = ON;`;

/** How to open a connection, in any thread. `setup` is SQL that runs first. */
export interface ConnectionOptions {
  name: string;
  options: Database.Options;
  setup: string;
}

export function getWriterOptions(file: string): ConnectionOptions {
  return { name: file, options: { fileMustExist: true, timeout: BUSY_TIMEOUT_MS }, setup: WRITER_SETUP };
}

export function getReaderOptions(file: string): ConnectionOptions {
  return { name: file, options: { readonly: true, timeout: BUSY_TIMEOUT_MS }, setup: '' };
}

export function withConnection<T>(
  { name, options, setup }: ConnectionOptions,
  work: (database: Database.Database) => T,
): T {
  const database = new Database(name, options);
  try {
    return work(database.exec(setup));
  } finally {
    database.close();
  }
}

/** Opens `file` for writing, and creates it if it does not exist. */
export function openDatabase(file: string, migrations: readonly string[] = MIGRATIONS): Database.Database {
  let database: Database.Database | undefined;
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    if (!existsSync(file)) createDatabase(file, migrations);
    const target = resolveLinkTarget(file);
    restrictToOwner(target);
    for (const sidecar of Object.values(getSidecarFiles(target))) restrictToOwner(sidecar, 0o600);
    // SQLite would treat an empty file as a new database, and delete its WAL.
    if (getFileSize(target) === 0) throw new StorageError('truncated', file, 'it has 0 bytes');
    // SQLite would fall back to reading, and report the cause only at the first write.
    for (const path of [target, dirname(target)]) accessSync(path, constants.W_OK);
    database = new Database(file, getWriterOptions(file).options);
    // Checked before the first write, which switching to WAL is.
    const outdated = formatOf(database, migrations.length) < migrations.length;
    if (outdated || database.pragma('journal_mode', { simple: true }) !== 'wal') {
      const [finding] = findDamageSync(database);
      if (finding) throw new StorageError('damaged', file, finding);
      switchToWal(database);
    }
    database.exec(WRITER_SETUP);
    if (outdated) migrate(database, migrations);
    // The first read in WAL mode creates the WAL and its index, which can fail on a full disk.
    database.pragma('schema_version');
    return database;
  } catch (error) {
    const blocker = database && isDamage(error) && hasWalFrames(file) ? openCheckpointBlocker(file) : undefined;
    database?.close();
    blocker?.close();
    throw explainStorageError(error, file);
  }
}

/**
 * The last connection to close checkpoints the WAL into the database, unless it is read-only. So closing this one
 * last keeps a damaged file unchanged. Undefined when it cannot be opened.
 */
export function openCheckpointBlocker(file: string): Database.Database | undefined {
  let reader: Database.Database | undefined;
  try {
    reader = new Database(file, getReaderOptions(file).options);
    reader.pragma('schema_version');
  } catch {
    // On a damaged file the read fails only after it has taken its lock.
  }
  return reader;
}

export function hasWalFrames(file: string): boolean {
  return getFileSize(getSidecarFiles(resolveLinkTarget(file)).wal) > 0;
}

/** The file gets its name only when it is complete, so an empty file is always a truncated one. */
function createDatabase(file: string, migrations: readonly string[]): void {
  const target = resolveLinkTarget(file);
  if (!existsSync(dirname(target))) throw new StorageError('missingDirectory', file, dirname(target));
  const lease = acquireLease(join(dirname(file), 'leases', 'create'), BUSY_TIMEOUT_MS);
  if (!lease) throw new StorageError('locked', file);
  const temporary = `${target}-new`;
  try {
    if (existsSync(target)) return;
    // SQLite would apply the WAL of a removed ledger to the new one.
    for (const path of [temporary, ...Object.values(getSidecarFiles(target))]) rmSync(path, { force: true });
    writeFileSync(temporary, '', { mode: 0o600 });
    const setup = 'PRAGMA journal_mode = MEMORY; PRAGMA auto_vacuum = INCREMENTAL';
    withConnection({ name: temporary, options: {}, setup }, (database) => {
      migrate(database, migrations);
      switchToWal(database);
    });
    renameSync(temporary, target);
  } finally {
    rmSync(temporary, { force: true });
    lease.release();
  }
}

/** When two processes switch a new file at once, SQLite fails one of them at once, since waiting could deadlock. */
function switchToWal(database: Database.Database): void {
  const deadline = Date.now() + BUSY_TIMEOUT_MS;
  for (;;) {
    try {
      database.pragma('journal_mode = WAL');
      return;
    } catch (error) {
      if ((error as { code?: string }).code !== 'SQLITE_BUSY' || Date.now() > deadline) throw error;
    }
  }
}

export function formatOf(database: Database.Database, newest: number): number {
  const { format, owner, tables } = database
    .prepare(
      `SELECT user_version AS format, application_id AS owner, (SELECT count(*) FROM sqlite_schema) AS tables
       FROM pragma_user_version, pragma_application_id`,
    )
    .get() as { format: number; owner: number; tables: number };
  if (tables > 0 && owner !== APPLICATION_ID) {
    throw new PleatError('failed', `${database.name} is not a Pleat ledger. It has not been changed.`);
  }
  if (format > newest) {
    throw new PleatError(
      'failed',
      `${database.name} was written by a newer Pleat (format ${format}; this one reads up to ${newest}). ` +
        'It has not been changed. Update Pleat to open it.',
    );
  }
  return format;
}

function migrate(database: Database.Database, migrations: readonly string[]): void {
  const run = database.transaction(() => {
    for (const script of migrations.slice(formatOf(database, migrations.length))) database.exec(script);
    database.pragma(`application_id = ${APPLICATION_ID}`);
    database.pragma(`user_version = ${migrations.length}`);
  });
  run.immediate();
}
