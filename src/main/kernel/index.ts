import type { Api, Push } from '../../shared/api.ts';
import { getErrorMessage, PleatError } from '../../shared/errors.ts';
import { maskSecrets } from '../engine/facts/secrets.ts';
import { Ledger } from '../ledger/ledger.ts';
import { isCorruptionError } from '../ledger/storage-error.ts';
import { SnapshotRepository } from '../workspace/snapshots/repository.ts';
import { createControlsApi } from './api/controls.ts';
import { createImportsApi } from './api/imports.ts';
import { createRulesApi } from './api/rules.ts';
import { createSessionsApi } from './api/sessions.ts';
import { createStorageApi } from './api/storage.ts';
import { createTurnsApi } from './api/turns.ts';
import type { KernelCore } from './core.ts';
import { renderHandoff } from './handoff.ts';
import { createCheckpointsApi } from './inspect/checkpoints.ts';
import { createDiagnosticsApi } from './inspect/diagnostics.ts';
import { createRequestApi } from './inspect/request.ts';
import { createSearchApi } from './inspect/search.ts';
import { JobRunner } from './jobs.ts';
import { exportSession } from './ledger-export.ts';
import { eraseLogLines, writeLog } from './log.ts';
import { ModelRegistry } from './models.ts';
import type { Kernel, KernelOptions } from './options.ts';
import { restrictPrivatePaths } from './private-files.ts';
import { SessionCache } from './session/session-cache.ts';
import { createSettingsApi, SettingsStore } from './settings.ts';

/** The interval at which a host with `watch` polls for other processes' writes. */
const POLL_INTERVAL_MS = 250;

export function openKernel(options: KernelOptions): Kernel {
  const { dataDir, resourcesDir } = options;
  restrictPrivatePaths(dataDir);
  const settings = new SettingsStore(dataDir, options.overrides);
  const ledger = new Ledger(dataDir, {
    onErase(session, sourcePath) {
      sessions.evict(session);
      core.notifySessionChanged(session);
      eraseLogLines(dataDir, sourcePath ? [session, sourcePath] : [session]);
      new SnapshotRepository(dataDir, session).remove();
    },
    onWarning: showWarning,
  });
  const listeners = new Set<(push: Push) => void>();
  const closeController = new AbortController();

  const core: KernelCore = {
    dataDir,
    resourcesDir,
    ledger,
    closeSignal: closeController.signal,
    push(message) {
      for (const listener of listeners) listener(message);
      if (message.kind === 'settings') sessions.notifyChanged();
    },
    log(level, unmasked) {
      const text = maskSecrets(unmasked);
      writeLog(dataDir, level, text);
      options.onLog?.(level, text);
    },
    notifySessionChanged: (session) => sessions.notifyChanged(session),
    runJob: (id, work) => jobs.run(id, work),
  };
  const jobs = new JobRunner(core);
  const models = new ModelRegistry(settings, options);
  const sessions = new SessionCache(core, models);

  /** For a warning that belongs to no stored event. */
  function showWarning(text: string): void {
    core.push({ kind: 'warning', text });
    options.onLog?.('warning', text);
  }

  const api = wrapStorageErrors(ledger, {
    ...createSessionsApi(core, sessions),
    ...createStorageApi(core, sessions),
    ...createTurnsApi(sessions, models, options),
    ...createControlsApi(core, sessions),
    ...createRulesApi(core, sessions),
    ...createRequestApi(sessions),
    ...createCheckpointsApi(core),
    ...createDiagnosticsApi(core),
    ...createSearchApi(core),
    ...createImportsApi(core),
    ...createSettingsApi(core, settings),
    getHandoff: ({ session }) => renderHandoff(core, session),
    cancelJob: ({ job }) => jobs.cancel(job),
  });

  const openError = ledger.storage.guard.error;
  if (isCorruptionError(openError)) showWarning(getErrorMessage(openError));
  const sweep = openError
    ? undefined
    : ledger.sweepHiddenSessions().catch((error) => showWarning(getErrorMessage(error)));
  const pollTimer = options.watch ? pollForChanges(core, sessions) : undefined;
  let closePromise: Promise<void> | undefined;

  return {
    api,
    async call(method, input) {
      const { callWithValidation } = await import('./api/inputs.ts');
      return callWithValidation(api, method, input);
    },
    subscribe(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
    async *export(session, format) {
      try {
        yield* exportSession(core, session, format, showWarning);
      } catch (error) {
        throw ledger.storage.wrapSqliteError(error);
      }
    },
    close() {
      closeController.abort(new PleatError('failed', 'Pleat is closing.'));
      clearInterval(pollTimer);
      closePromise ??= Promise.all([sessions.close(), jobs.cancel(), sweep])
        .then(() => {})
        .finally(() => ledger.close());
      return closePromise;
    },
  };
}

function pollForChanges({ ledger, log }: KernelCore, sessions: SessionCache): NodeJS.Timeout {
  let lastVersion = ledger.getDataVersion();
  return setInterval(() => {
    try {
      sessions.recoverInterruptedTurns();
      const version = ledger.getDataVersion();
      if (version !== lastVersion) sessions.notifyChanged();
      lastVersion = version;
    } catch (error) {
      log('info', `Could not poll for changes: ${getErrorMessage(error)}`);
    }
  }, POLL_INTERVAL_MS).unref();
}

/** Any read can detect a corrupt database, so every method translates SQLite's errors. */
function wrapStorageErrors(ledger: Ledger, api: Api): Api {
  const calls = Object.entries(api).map(([method, call]) => [
    method,
    async (input: unknown) => {
      try {
        return await call(input);
      } catch (error) {
        throw ledger.storage.wrapSqliteError(error);
      }
    },
  ]);
  return Object.fromEntries(calls);
}
