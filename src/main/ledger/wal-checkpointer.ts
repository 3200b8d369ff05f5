import { once } from 'node:events';
import type { Worker } from 'node:worker_threads';
import type Database from 'better-sqlite3';
import { createSqliteWorker } from './thread.ts';

// The four limits are WAL sizes, in pages of 4 kB.
/** A running worker checkpoints from this size on. */
const CHECKPOINT_THRESHOLD_PAGES = 500;
/** A larger WAL file is truncated to this size when it is reset. */
const MAX_RETAINED_PAGES = 1000;
/** The worker starts at this size, which most commands never reach. */
const WORKER_START_PAGES = 1500;
/** At this size, SQLite checkpoints in the writer's thread. */
const AUTO_CHECKPOINT_PAGES = 4000;
/** The timeout of a blocking wait for the worker. After it, the WAL only grows temporarily. */
const MAX_WAIT_MS = 10_000;
const [STARTING, IDLE, CHECKPOINTING, CLOSED] = [0, 1, 2, 3];

const WORKER_SCRIPT = `
  database.pragma('synchronous = NORMAL');
  const { state } = workerData;
  const setState = (nextState) => {
    Atomics.store(state, 0, nextState);
    Atomics.notify(state, 0);
    parentPort.postMessage(nextState);
  };
  const closeConnection = () => {
    database.close();
    setState(${CLOSED});
    parentPort.close();
  };
  const runCheckpoint = () => {
    try {
      database.pragma('wal_checkpoint(PASSIVE)');
    } catch {}
    setState(${IDLE});
  };
  parentPort.on('message', (shouldCheckpoint) => (shouldCheckpoint ? runCheckpoint() : closeConnection()));
  if (Atomics.compareExchange(state, 0, ${STARTING}, ${CHECKPOINTING}) === ${STARTING}) runCheckpoint();
  else closeConnection();
`;

/**
 * Checkpoints the WAL in a worker thread, so that the writer does not block on disk I/O. It is only an optimization:
 * if the worker fails or lags, SQLite's automatic checkpoint runs in the writer's thread.
 */
export class WalCheckpointer {
  readonly #file: string;
  readonly #walSizeStatement: Database.Statement;
  #thread: { worker: Worker; state: Int32Array } | undefined;

  constructor(database: Database.Database) {
    this.#file = database.name;
    database.exec(
      `PRAGMA wal_autocheckpoint = ${AUTO_CHECKPOINT_PAGES}; PRAGMA journal_size_limit = ${MAX_RETAINED_PAGES * 4096}`,
    );
    this.#walSizeStatement = database.prepare('PRAGMA wal_checkpoint(NOOP)');
  }

  /** Call after each commit. */
  notifyCommit(): void {
    try {
      const { log } = this.#walSizeStatement.get() as { log: number };
      if (log >= WORKER_START_PAGES) this.#thread ??= this.#startWorker();
      if (!this.#thread || log < CHECKPOINT_THRESHOLD_PAGES) return;
      const { worker, state } = this.#thread;
      if (Atomics.compareExchange(state, 0, IDLE, CHECKPOINTING) === IDLE) worker.postMessage(true);
    } catch {
      // The commit has succeeded, so this error must not propagate.
    }
  }

  /** The WAL is reset only after a checkpoint with no concurrent write, so bulk writers await this between batches. */
  async waitForCheckpoint(): Promise<void> {
    while (this.#thread && [STARTING, CHECKPOINTING].includes(Atomics.load(this.#thread.state, 0))) {
      await once(this.#thread.worker, 'message').catch(() => {});
    }
  }

  /** Blocks the calling thread. It does not wait for a starting worker, whose `error` event it could not receive. */
  waitForCheckpointSync(): void {
    if (this.#thread) Atomics.wait(this.#thread.state, 0, CHECKPOINTING, MAX_WAIT_MS);
  }

  /** Blocks until the worker has closed its connection, so that closing the last connection removes the WAL. */
  stop(): void {
    if (!this.#thread) return;
    const { worker, state } = this.#thread;
    this.#thread = undefined;
    if (Atomics.compareExchange(state, 0, STARTING, CLOSED) === STARTING) return;
    worker.postMessage(false);
    for (const pendingState of [CHECKPOINTING, IDLE]) Atomics.wait(state, 0, pendingState, MAX_WAIT_MS);
  }

  #startWorker() {
    const state = new Int32Array(new SharedArrayBuffer(4)).fill(STARTING);
    const worker = createSqliteWorker(this.#file, { fileMustExist: true }, WORKER_SCRIPT, { state });
    worker.on('error', () => Atomics.store(state, 0, CLOSED)).unref();
    return { worker, state };
  }
}
