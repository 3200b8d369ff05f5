import { join, resolve } from 'node:path';
import type { Api, DiscoveredSession, ImportResult } from '../../../shared/api.ts';
import { getErrorMessage, PleatError } from '../../../shared/errors.ts';
import type { SessionDiscovery } from '../../importers/discover.ts';
import type { FollowUpdate } from '../../importers/sync/follow.ts';
import { runImportInWorker } from '../../importers/sync/thread.ts';
import type { TranscriptOrigin } from '../../importers/transcript-parser.ts';
import { listImportedOrigins } from '../../ledger/sources.ts';
import type { JobContext, KernelCore } from '../core.ts';
import { createCheckpointsApi } from '../inspect/checkpoints.ts';

/** Each follower has a worker thread. Above this count, the oldest follower is stopped. */
const MAX_FOLLOWERS = 6;
const SAMPLE_FILE_NAME = 'sample-session.jsonl';

/** One import worker, which may continue as a follower. `session` is set while it follows. */
interface ImportRun {
  abortController: AbortController;
  exited: Promise<void>;
  session?: string;
}

const getOriginKey = ({ path, key }: TranscriptOrigin) => JSON.stringify([path, key || '']);

export function createImportsApi(
  core: KernelCore,
): Pick<Api, 'importFile' | 'importSample' | 'discoverSessions' | 'listFollowedSessions'> {
  const followers = new Map<string, ImportRun>();
  /** Imports of one origin are serialized. Otherwise each would create its own session. */
  const importQueues = new Map<string, Promise<unknown>>();
  let discovery: SessionDiscovery | undefined;

  function importFile({ path, key, follow, job }: Parameters<Api['importFile']>[0]): Promise<ImportResult> {
    const origin = { path: resolve(path), key };
    const originKey = getOriginKey(origin);
    return core.runJob(job, (job) => {
      const runImport = () => startImport(origin, follow ?? followers.has(originKey), job);
      const queuedImport = (importQueues.get(originKey) ?? Promise.resolve()).then(runImport, runImport);
      importQueues.set(originKey, queuedImport);
      return queuedImport.finally(() => importQueues.get(originKey) === queuedImport && importQueues.delete(originKey));
    });
  }

  async function startImport(origin: TranscriptOrigin, follow: boolean, job: JobContext): Promise<ImportResult> {
    const originKey = getOriginKey(origin);
    await stopFollower(originKey);
    await core.ledger.storage.assertIntact(job.signal).finally(() => job.signal.throwIfAborted());
    const abortController = new AbortController();
    const cancelImport = () => abortController.abort();
    const deferredResult = Promise.withResolvers<ImportResult>();
    job.signal.addEventListener('abort', cancelImport);
    let result: ImportResult | undefined;
    const run: ImportRun = { abortController, exited: Promise.resolve() };
    const task = { dataDir: core.dataDir, origin, follow };
    run.exited = runImportInWorker(task, AbortSignal.any([abortController.signal, core.closeSignal]), (message) => {
      if (core.closeSignal.aborted) return;
      if (message.kind === 'progress') job.reportProgress(message.done, message.total);
      if (message.kind === 'update') void handleFollowUpdate(run, message);
      if (message.kind !== 'imported') return;
      result = message.result;
      job.signal.removeEventListener('abort', cancelImport);
      if (message.isFollowing) registerFollower(originKey, Object.assign(run, { session: result.session }));
      core.notifySessionChanged(result.session);
      if (message.isFollowing) deferredResult.resolve(result);
    })
      .finally(eraseHiddenSessions)
      .then(() =>
        result
          ? deferredResult.resolve(result)
          : deferredResult.reject(job.signal.reason ?? new PleatError('failed', 'The import was cancelled.')),
      )
      .catch((error) => {
        if (run.session)
          core.log('warning', `Stopped following ${origin.path}: ${getErrorMessage(error)} (session ${run.session})`);
        deferredResult.reject(error);
      })
      .finally(() => {
        if (followers.get(originKey) !== run) return;
        followers.delete(originKey);
        if (!core.closeSignal.aborted) core.push({ kind: 'sessions' });
      });
    return deferredResult.promise;
  }

  /** The worker of a failed or cancelled import leaves a hidden session, which only the main thread can erase. */
  function eraseHiddenSessions(): Promise<void> {
    return core.ledger.sweepHiddenSessions().catch((error) => core.log('warning', getErrorMessage(error)));
  }

  function registerFollower(originKey: string, run: ImportRun): void {
    for (const [otherKey, { session }] of followers) if (session === run.session) void stopFollower(otherKey);
    followers.set(originKey, run);
    for (const oldestKey of [...followers.keys()].slice(0, -MAX_FOLLOWERS)) void stopFollower(oldestKey);
  }

  async function stopFollower(originKey: string): Promise<void> {
    const run = followers.get(originKey);
    followers.delete(originKey);
    run?.abortController.abort();
    await run?.exited;
  }

  async function handleFollowUpdate(run: ImportRun, { session, checkpoints }: FollowUpdate): Promise<void> {
    run.session = session;
    try {
      core.notifySessionChanged(session);
      for (const checkpoint of checkpoints) {
        const { counts, text } = await createCheckpointsApi(core).getVerdict({ session, id: checkpoint });
        const { title } = core.ledger.getSession(session);
        if (counts.missing + counts.contradicted > 0) core.push({ kind: 'loss', session, title, checkpoint, text });
      }
    } catch (error) {
      if (!core.closeSignal.aborted)
        core.log('warning', `Could not audit followed session ${session}: ${getErrorMessage(error)}`);
    }
  }

  return {
    importFile,
    importSample: () => importFile({ path: join(core.resourcesDir, SAMPLE_FILE_NAME) }),
    listFollowedSessions: async () => [...followers.values()].flatMap((run) => run.session ?? []),

    async discoverSessions(): Promise<DiscoveredSession[]> {
      // Imported lazily, because most commands never parse a transcript on the main thread.
      const { SessionDiscovery } = await import('../../importers/discover.ts');
      discovery ??= new SessionDiscovery();
      const discoveredSessions = await discovery.listSessions((error) =>
        core.log('info', `Not listed: ${getErrorMessage(error)}`),
      );
      const sessionIdsByOrigin = new Map(
        listImportedOrigins(core.ledger).map((origin) => [getOriginKey(origin), origin.session]),
      );
      return discoveredSessions.map((discovered) => ({
        ...discovered,
        session: sessionIdsByOrigin.get(getOriginKey(discovered)),
      }));
    },
  };
}
