import { statSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { getErrorMessage } from '../../../shared/errors.ts';
import type { NewEvent } from '../../../shared/events.ts';
import { readGitState } from '../../workspace/git.ts';
import { SnapshotRepository } from '../../workspace/snapshots/repository.ts';
import type { KernelCore } from '../core.ts';
import { isDirectoryTrusted } from './directory-trust.ts';
import type { Session } from './session.ts';
import { WorkspaceRecorder } from './workspace-recorder.ts';

/** The running calls of `recordIdleWorkspace`. */
const idleSnapshots = new WeakMap<Session, { controller: AbortController; completion: Promise<void> }>();

/** An imported file controls `cwd`, and even a `stat` of a network path makes Windows send credentials to its host. */
const NETWORK_PATH = /^[\\/]{2}(?!wsl(?:\$|\.localhost)[\\/])/i;

export function isLocalDirectory(path: string): boolean {
  if (NETWORK_PATH.test(path)) return false;
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}

/** Returns the session's `cwd`, or null if it is not a local directory, as in some imported sessions. */
export function getWorkspaceDirectory(session: Session): string | null {
  const { cwd } = session.core.ledger.getSession(session.id);
  return cwd !== null && isLocalDirectory(cwd) ? cwd : null;
}

/** Returns a `git` event if the repository's state differs from the last recorded one. */
export async function createGitEvents(session: Session, signal: AbortSignal, afterCommand?: true): Promise<NewEvent[]> {
  const cwd = getWorkspaceDirectory(session);
  const state = cwd === null ? null : await readGitState(cwd, signal);
  const isNewState = state && !isDeepStrictEqual(state, session.history.findLast('git')?.state);
  return isNewState ? [{ type: 'git', state, afterCommand }] : [];
}

/**
 * Records the user's edits and the git state between turns, for a compaction. The caller holds the session's lease.
 * Each is read only where Pleat has read it before: an imported session's directory has changed since.
 */
export async function recordIdleWorkspace(session: Session): Promise<void> {
  const directory = isDirectoryTrusted(session.core.ledger, session.id) ? getWorkspaceDirectory(session) : null;
  if (session.turn || directory === null) return;
  const running = idleSnapshots.get(session);
  if (running) return running.completion;
  const controller = new AbortController();
  const signal = AbortSignal.any([controller.signal, session.core.closeSignal]);
  const recorder = new WorkspaceRecorder(session, directory);
  const completion = Promise.all([
    recorder.findPreviousSnapshot() ? recorder.createEvents('idle', signal) : [],
    session.history.findLast('git') ? createGitEvents(session, signal) : [],
  ])
    .then((eventLists) => {
      const events = eventLists.flat();
      if (!signal.aborted && events.length > 0) session.append(...events);
    })
    .finally(() => idleSnapshots.delete(session));
  idleSnapshots.set(session, { controller, completion });
  return completion;
}

/** Call before anything else uses the session's snapshot repository. */
export function cancelIdleSnapshot(session: Session): void {
  idleSnapshots.get(session)?.controller.abort();
}

/** Gives the session `fork` the objects of its own snapshots. If that fails, its next snapshot is a new baseline. */
export async function copySnapshotsToFork(core: KernelCore, source: string, fork: string): Promise<void> {
  const trees = new Set<string>();
  try {
    for await (const events of core.ledger.getHistory(fork).scan({ type: 'snapshot' }, core.closeSignal)) {
      for (const event of events) if (event.type === 'snapshot' && event.tree) trees.add(event.tree);
    }
    if (trees.size === 0) return;
    const target = new SnapshotRepository(core.dataDir, fork);
    await new SnapshotRepository(core.dataDir, source).copyTrees([...trees], target, core.closeSignal);
  } catch (error) {
    core.log('info', `Could not copy the workspace snapshots to session ${fork}: ${getErrorMessage(error)}`);
  }
}
