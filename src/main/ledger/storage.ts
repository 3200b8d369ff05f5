import { dirname, join } from 'node:path';
import type Database from 'better-sqlite3';
import { messageOf } from '../../shared/errors.ts';
import {
  type ConnectionOptions,
  getReaderOptions,
  hasWalFrames,
  openCheckpointBlocker,
  openDatabase,
} from './database.ts';
import { getFileId, getFileSize, resolveLinkTarget } from './files.ts';
import { type Check, findDamage } from './integrity.ts';
import { acquireLease, type Lease } from './lease.ts';
import { LogCopier } from './log-copier.ts';
import { RawFile } from './raw-file.ts';
import { openReadOnly, WAL_INDEX_BYTES } from './read-only.ts';
import { SpaceReserve } from './reserve.ts';
import { explainStorageError, getStorageFault, isDamage, isDiskFull, StorageError } from './storage-error.ts';
import { WriteGuard } from './write-guard.ts';

/** Held during a VACUUM, which can hold the write lock for longer than the busy timeout. */
export const VACUUM_LEASE = 'vacuum';

/** The connection to a ledger's file. It is read-only when the file can be read but not written. */
export class Storage {
  readonly file: string;
  /** `file` with its symbolic links resolved. */
  readonly target: string;
  readonly database: Database.Database;
  readonly readerOptions: ConnectionOptions;
  readonly pageSize: number;
  readonly copier: LogCopier;
  readonly guard: WriteGuard;
  readonly reserve: SpaceReserve;
  readonly rawFile: RawFile;
  /** Opened at once, because a reader that opens a file of 0 bytes takes no lock and deletes the WAL. */
  readonly #checkpointBlocker: Database.Database | undefined;
  readonly #pageCount: Database.Statement;
  readonly #transaction: Database.Transaction<(work: () => unknown) => unknown>;

  constructor(file: string) {
    const { database, options, error } = connect(file);
    this.file = file;
    this.target = resolveLinkTarget(file);
    this.database = database;
    this.readerOptions = options;
    this.pageSize = database.pragma('page_size', { simple: true }) as number;
    this.copier = new LogCopier(database);
    this.guard = new WriteGuard(file, this.target, error);
    this.reserve = new SpaceReserve(this.target);
    this.rawFile = new RawFile(this.target, getFileId(file));
    this.#checkpointBlocker = error ? undefined : openCheckpointBlocker(file);
    this.#pageCount = database.prepare('PRAGMA page_count').pluck();
    this.#transaction = database.transaction((work) => work());
    if (!error) this.reserve.refill();
  }

  /** The size that the file has after a checkpoint. */
  getDatabaseBytes(): number {
    return (this.#pageCount.get() as number) * this.pageSize;
  }

  /** `work` runs a second time if the first attempt was rolled back on a full disk. */
  runTransaction<T>(work: () => T): T {
    // Only the outermost call can retry, and the errors of a nested call pass through it.
    if (this.database.inTransaction) return this.#transaction(work) as T;
    try {
      this.guard.assertWritable();
      return this.#commitWithRetries(work);
    } catch (error) {
      throw this.#explainError(error);
    }
  }

  /** For an error of any origin. One of the file system is returned as it is, since it can concern another file. */
  explainSqliteError(error: unknown): unknown {
    return String((error as { code?: unknown })?.code).startsWith('SQLITE') ? this.#explainError(error) : error;
  }

  async findDamage(check: Check, signal?: AbortSignal): Promise<string[]> {
    if (this.guard.isReplaced && !this.database.readonly) throw new StorageError('replaced', this.file);
    const findings = await findDamage(this.readerOptions, check, signal);
    const knownDamage = isDamage(this.guard.error) && findings.length === 0 ? [messageOf(this.guard.error)] : [];
    this.guard.recordDamage(findings);
    return [...findings, ...knownDamage];
  }

  /** Reads the whole file in another thread, and throws unless it is intact and writable. */
  async assertIntact(signal?: AbortSignal): Promise<void> {
    this.guard.assertWritable();
    await this.findDamage('quick_check', signal);
    this.guard.assertWritable();
  }

  acquireLease(name: string, waitMs = 0): Lease | null {
    // Otherwise it would recreate a removed data directory, or report the lease file as the read-only one.
    this.guard.assertWritable();
    return acquireLease(this.getLeasePath(name), waitMs);
  }

  getLeasePath(name: string): string {
    return join(dirname(this.file), 'leases', name);
  }

  close(): void {
    if (!this.database.open) return;
    this.copier.stop();
    const mustNotCheckpoint = isDamage(this.guard.error) && hasWalFrames(this.file);
    if (!mustNotCheckpoint) this.#checkpointBlocker?.close();
    if (!this.guard.error && !this.guard.isReplaced && this.reserve.hasSurplus) this.#checkpoint('PASSIVE');
    this.database.close();
    this.#checkpointBlocker?.close();
    this.rawFile.release();
  }

  #commitWithRetries<T>(work: () => T): T {
    for (let hasFreedSpace = false; ; ) {
      try {
        const result = this.#transaction.immediate(() => this.#runGuarded(work)) as T;
        this.copier.wrote();
        return result;
      } catch (error) {
        if (isDiskFull(error) && !hasFreedSpace) {
          this.#checkpoint('TRUNCATE');
          hasFreedSpace = true;
        } else if (getStorageFault(error) !== 'locked' || !this.#isVacuumRunning()) throw error;
      }
    }
  }

  #runGuarded<T>(work: () => T): T {
    this.guard.assertIntact(this.getDatabaseBytes());
    const result = work();
    this.reserve.cover(Math.max(0, this.getDatabaseBytes() - getFileSize(this.target)));
    return result;
  }

  /** Uses the space that is reserved for the checkpoint. */
  #checkpoint(mode: 'PASSIVE' | 'TRUNCATE'): void {
    try {
      this.reserve.releaseSurplus();
      this.database.pragma(`wal_checkpoint(${mode})`);
    } catch {
      // The WAL keeps the pages, and the next write reports the cause.
    }
  }

  /** After damage has been seen, nothing more is written. */
  #explainError(error: unknown): unknown {
    const explained = explainStorageError(error, this.file);
    if (isDamage(explained)) this.guard.error ??= explained as StorageError;
    return explained;
  }

  #isVacuumRunning(): boolean {
    const lease = this.acquireLease(VACUUM_LEASE);
    lease?.release();
    return lease === null;
  }
}

/** `error` is the reason why the connection is read-only. */
function connect(file: string): { database: Database.Database; options: ConnectionOptions; error?: StorageError } {
  try {
    return { database: openUsingReserve(file), options: getReaderOptions(file) };
  } catch (error) {
    if (!(error instanceof StorageError)) throw error;
    const allowsReads = error.fault === 'readOnly' || isDiskFull(error) || isDamage(error);
    const reader = allowsReads && openReadOnly(resolveLinkTarget(file));
    if (!reader) throw error;
    return { ...reader, error: isDiskFull(error) ? new StorageError('fullAtOpen', file, error.cause) : error };
  }
}

function openUsingReserve(file: string): Database.Database {
  try {
    return openDatabase(file);
  } catch (error) {
    if (!isDiskFull(error)) throw error;
    const reserve = new SpaceReserve(resolveLinkTarget(file));
    if (reserve.byteCount === 0) throw error;
    reserve.shrinkTo(Math.max(0, reserve.byteCount - WAL_INDEX_BYTES));
    return openUsingReserve(file);
  }
}
