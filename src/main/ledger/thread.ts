import { once } from 'node:events';
import { createRequire } from 'node:module';
import { Worker } from 'node:worker_threads';
import type Database from 'better-sqlite3';
import type { ConnectionOptions } from './database.ts';

const OPENING = `
  const { parentPort, workerData } = require('node:worker_threads');
  const database = new (require(workerData.driver))(workerData.file, workerData.options);
`;

/** A thread with a connection of its own, for a call into SQLite that cannot pause. `script` finds it in `database`. */
export function sqliteThread(file: string, options: Database.Options, script: string, more: object = {}): Worker {
  const driver = createRequire(import.meta.url).resolve('better-sqlite3');
  return new Worker(OPENING + script, { eval: true, execArgv: [], workerData: { driver, file, options, ...more } });
}

const SERVE_QUERIES = `
  function execute({ sql, values }) {
    if (!values) return void database.exec(sql);
    const statement = database.prepare(sql);
    return statement.reader ? statement.pluck().all(values) : [statement.run(values).changes];
  }
  parentPort.on('message', (query) => {
    if (!query) return database.close(), parentPort.close();
    try {
      parentPort.postMessage({ column: execute(query) });
    } catch ({ message, code }) {
      parentPort.postMessage({ error: { message, code } });
    }
  });
`;

/** A connection in another thread. It takes one call at a time, and no transaction may stay open between calls. */
export interface ThreadConnection {
  exec(sql: string): Promise<void>;
  /** The first column of the result, or for a statement without one, the number of changed rows. */
  query<T>(sql: string, ...values: unknown[]): Promise<T[]>;
}

export async function withThreadConnection<T>(
  { name, options, setup }: ConnectionOptions,
  work: (connection: ThreadConnection) => Promise<T>,
  signal?: AbortSignal,
): Promise<T> {
  signal?.throwIfAborted();
  const worker = sqliteThread(name, options, SERVE_QUERIES);
  const exited = new Promise((resolve) => worker.on('error', () => {}).once('exit', resolve));
  async function send(sql: string, values?: unknown[]) {
    worker.postMessage({ sql, values });
    const [{ column, error }] = await once(worker, 'message', { signal });
    if (error) throw Object.assign(new Error(error.message), error);
    return column;
  }
  try {
    await send(setup);
    return await work({ exec: (sql) => send(sql), query: (sql, ...values) => send(sql, values) });
  } finally {
    worker.postMessage(null);
    // A native call cannot be interrupted, so after an abort it finishes in the background.
    if (signal?.aborted) worker.unref();
    else await exited;
  }
}
