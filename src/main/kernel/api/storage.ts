import type { Api } from '../../../shared/api.ts';
import { PleatError } from '../../../shared/errors.ts';
import { backUpLedger } from '../backup.ts';
import type { KernelCore } from '../core.ts';
import { type SessionCache, stopSession } from '../session/session-cache.ts';
import { cancelIdleSnapshot } from '../session/workspace.ts';

/** Another process that only tests the lease releases it within this time. */
const LEASE_TIMEOUT_MS = 30;

export function createStorageApi(
  core: KernelCore,
  sessions: SessionCache,
): Pick<Api, 'deleteSession' | 'createBackup'> {
  const { ledger } = core;

  /** Neither loads nor recovers the session: recovery appends events, which fails on a full disk. */
  async function deleteSession(id: string): Promise<void> {
    if (ledger.isHidden(id)) {
      // Retry an incomplete delete.
      await ledger.sweepHiddenSessions();
      if (!ledger.isHidden(id)) return;
    } else ledger.getSession(id);
    const session = sessions.findOpen(id);
    // A pending `send` can start a new turn during `stopSession`.
    if (session) {
      do await stopSession(session);
      while (session.turn);
      cancelIdleSnapshot(session);
    }
    const releaseLease = session?.holdsLease
      ? session.acquireLease()
      : ledger.acquireLease(id, LEASE_TIMEOUT_MS)?.release;
    if (!releaseLease) {
      throw new PleatError('failed', `Another Pleat process is running session ${id}. Wait for it, or stop it there.`);
    }
    sessions.evict(id);
    await ledger.deleteSession(id).finally(releaseLease);
  }

  return {
    deleteSession: ({ session }) => core.runJob(undefined, () => deleteSession(session)),
    createBackup: ({ path, job }) => core.runJob(job, ({ signal }) => backUpLedger(core, path, signal)),
  };
}
