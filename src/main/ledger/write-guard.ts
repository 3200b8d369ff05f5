import { statSync } from 'node:fs';
import { getReaderOptions, withConnection } from './database.ts';
import { getFileId, getFileSize, getSidecarFiles } from './files.ts';
import { findDamageSync } from './integrity.ts';
import { StorageError } from './storage-error.ts';

/** The largest file that is checked synchronously before a write. That takes about 10 ms. */
const MAX_SYNC_CHECK_BYTES = 8 * 2 ** 20;

/** Detects the states of a ledger's files in which SQLite would write, but must not. */
export class WriteGuard {
  /** Once set, it rejects every write of this connection. */
  error: StorageError | undefined;
  readonly #file: string;
  readonly #target: string;
  readonly #wal: string;
  readonly #openedFileIds: string;
  #checkedMtimeMs: number | undefined;

  /** `target` is `file` with its symbolic links resolved. */
  constructor(file: string, target: string, error?: StorageError) {
    this.error = error;
    this.#file = file;
    this.#target = target;
    this.#wal = getSidecarFiles(target).wal;
    this.#openedFileIds = this.#getFileIds();
  }

  get isReplaced(): boolean {
    return this.#getFileIds() !== this.#openedFileIds;
  }

  assertWritable(): void {
    if (this.error) throw this.error;
    if (this.isReplaced) throw new StorageError('replaced', this.#file);
  }

  /** Call with the write lock held. `databaseBytes` is the size of the committed database, WAL included. */
  assertIntact(databaseBytes: number): void {
    const { size, mtimeMs } = statSync(this.#target);
    if (size === 0 || (size < databaseBytes && size + getFileSize(this.#wal) < databaseBytes)) {
      this.error = new StorageError('truncated', this.#file, `it has ${size} of ${databaseBytes} bytes`);
    } else if (size <= MAX_SYNC_CHECK_BYTES && mtimeMs !== this.#checkedMtimeMs) {
      // A new connection, because the writer's page cache would hide the damage.
      this.recordDamage(withConnection(getReaderOptions(this.#target), findDamageSync));
      this.#checkedMtimeMs = mtimeMs;
    }
    if (this.error) throw this.error;
  }

  recordDamage([finding]: string[]): void {
    if (finding) this.error ??= new StorageError('damaged', this.#file, finding);
  }

  #getFileIds(): string {
    return `${getFileId(this.#file)} ${getFileId(this.#wal)}`;
  }
}
