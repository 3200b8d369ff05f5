import { Worker } from 'node:worker_threads';
import type { ImportResult } from '../../../shared/api.ts';
import { type ErrorCode, PleatError } from '../../../shared/errors.ts';
import type { TranscriptOrigin } from '../transcript-parser.ts';
import type { FollowUpdate } from './follow.ts';

/** The build emits the worker as a separate entry point, in the same directory as every chunk. */
const WORKER_ENTRY = `./import-worker.${import.meta.url.endsWith('.ts') ? 'ts' : 'js'}`;

/** Fits the largest record. An explicit limit also makes V8 collect garbage earlier, which reduces peak memory. */
const HEAP_LIMITS = { maxOldGenerationSizeMb: 1024, maxYoungGenerationSizeMb: 24 };

export interface ImportTask {
  dataDir: string;
  origin: TranscriptOrigin;
  follow: boolean;
}

export type ImportWorkerMessage =
  | { kind: 'progress'; done: number; total: number }
  | { kind: 'imported'; result: ImportResult; isFollowing: boolean }
  | ({ kind: 'update' } & FollowUpdate)
  | { kind: 'failed'; code: ErrorCode; message: string };

/** Runs an import in a worker thread, so that parsing cannot block the main thread. Settles when the worker exits. */
export function runImportInWorker(
  task: ImportTask,
  signal: AbortSignal,
  onMessage: (message: ImportWorkerMessage) => void,
): Promise<void> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const worker = new Worker(new URL(WORKER_ENTRY, import.meta.url), {
      workerData: task,
      resourceLimits: HEAP_LIMITS,
    });
    const requestStop = () => worker.postMessage('stop');
    let workerError: unknown;
    signal.addEventListener('abort', requestStop);
    worker.on('message', (message: ImportWorkerMessage) => {
      if (message.kind === 'failed') workerError = new PleatError(message.code, message.message);
      else onMessage(message);
    });
    worker.on('error', (error) => {
      workerError = new PleatError('failed', `The import worker failed: ${error.message}`, { cause: error });
    });
    worker.on('exit', () => {
      signal.removeEventListener('abort', requestStop);
      if (workerError) reject(workerError);
      else resolve();
    });
  });
}
