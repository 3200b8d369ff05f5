import { setTimeout as sleep } from 'node:timers/promises';
import { BUSY_TIMEOUT_MS } from './database.ts';
import type { Storage } from './storage.ts';
import { isDiskFull, StorageError } from './storage-error.ts';
import type { ThreadConnection } from './thread.ts';

/** Rows or pages in one transaction, so that other writers wait only briefly for the write lock. */
const MAX_BATCH_SIZE = 1024;
/** A checkpoint holds the write lock while it waits for readers, so it gives up soon and is repeated. */
const CHECKPOINT_TIMEOUT_MS = 100;

/** Runs the writes of a delete in another thread, in transactions that are small enough for the free disk space. */
export class BatchWriter {
  readonly thread: ThreadConnection;
  readonly #storage: Storage;

  constructor(storage: Storage, thread: ThreadConnection) {
    this.#storage = storage;
    this.thread = thread;
  }

  /** Returns the number of changed rows. */
  async run(sql: string, ...values: unknown[]): Promise<number> {
    const [changeCount = 0] = await this.#write(() => this.thread.query<number>(sql, ...values));
    return changeCount;
  }

  exec(sql: string): Promise<void> {
    return this.#write(() => this.thread.exec(sql));
  }

  /** Calls `runBatch` until it returns false. `batchSize` shrinks whenever the disk is too full for a batch. */
  async runBatches(runBatch: (batchSize: number) => Promise<boolean>): Promise<void> {
    for (let batchSize = MAX_BATCH_SIZE, hasMore = true; hasMore; ) {
      try {
        hasMore = await runBatch(batchSize);
        batchSize = Math.min(MAX_BATCH_SIZE, batchSize + 1);
      } catch (error) {
        if (!isDiskFull(error) || batchSize === 1) throw error;
        batchSize = Math.ceil(batchSize / 2);
      }
    }
  }

  /** Copies the WAL into the database file and empties it. Only a reader of an older snapshot can delay that. */
  async truncateWal(): Promise<void> {
    const deadline = Date.now() + BUSY_TIMEOUT_MS;
    while (!(await this.#tryTruncateWal())) {
      if (Date.now() > deadline) throw new StorageError('locked', this.#storage.file, 'a reader is using the WAL');
      await sleep(CHECKPOINT_TIMEOUT_MS);
    }
  }

  /** On a full disk, it releases the WAL and the reserve, and retries once. */
  async #write<T>(execute: () => Promise<T>): Promise<T> {
    this.#storage.guard.assertWritable();
    try {
      return await execute();
    } catch (error) {
      if (!isDiskFull(error)) throw error;
      await this.truncateWal();
      this.#storage.reserve.shrinkTo(0);
      return execute();
    }
  }

  async #tryTruncateWal(): Promise<boolean> {
    const { guard, reserve } = this.#storage;
    guard.assertWritable();
    await this.thread.exec(`PRAGMA busy_timeout = ${CHECKPOINT_TIMEOUT_MS}`);
    try {
      const [isBusy] = await this.thread.query<number>('PRAGMA wal_checkpoint(TRUNCATE)');
      return !isBusy;
    } catch (error) {
      if (!isDiskFull(error) || reserve.byteCount === 0) throw error;
      reserve.shrinkTo(0);
      return false;
    } finally {
      await this.thread.exec(`PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}`);
    }
  }
}
