import { parentPort, workerData } from 'node:worker_threads';
import { getErrorMessage, PleatError } from '../../../shared/errors.ts';
import { Ledger } from '../../ledger/ledger.ts';
import { followTranscript } from './follow.ts';
import { importTranscript } from './import.ts';
import { hasLocalEvents } from './replay.ts';
import type { ImportTask, ImportWorkerMessage } from './thread.ts';

const PROGRESS_INTERVAL_MS = 100;

const abortController = new AbortController();
const postMessage = (message: ImportWorkerMessage) => parentPort?.postMessage(message);

async function runImportTask(task: ImportTask): Promise<void> {
  const { signal } = abortController;
  let lastProgressAt = 0;
  const reportProgress = (done: number, total: number) => {
    if (Date.now() - lastProgressAt < PROGRESS_INTERVAL_MS && done < total) return;
    lastProgressAt = Date.now();
    postMessage({ kind: 'progress', done, total });
  };
  const ledger = new Ledger(task.dataDir, { defersErasure: true });
  try {
    const importState = await importTranscript(ledger, task.origin, { signal, reportProgress });
    const shouldFollow =
      task.follow && importState.result.format !== 'pleat' && !hasLocalEvents(ledger, importState.cursor.source);
    postMessage({ kind: 'imported', result: importState.result, isFollowing: shouldFollow });
    if (shouldFollow)
      await followTranscript(ledger, importState, signal, (update) => postMessage({ kind: 'update', ...update }));
  } catch (error) {
    throw ledger.storage.wrapSqliteError(error);
  } finally {
    ledger.close();
  }
}

// Any message aborts the import. The worker is not terminated, so that the import can roll back its writes.
parentPort?.on('message', () => abortController.abort());
runImportTask(workerData)
  .catch((error) => {
    if (abortController.signal.aborted) return;
    postMessage({
      kind: 'failed',
      code: error instanceof PleatError ? error.code : 'failed',
      message: getErrorMessage(error),
    });
  })
  .finally(() => parentPort?.unref());
