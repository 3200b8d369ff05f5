import { getErrorMessage } from '../../../shared/errors.ts';
import type { KernelCore } from '../core.ts';
import type { ModelRegistry } from '../models.ts';
import { Session } from './session.ts';
import { getSessionStatus } from './status.ts';

/** Idle sessions that stay in memory, for switching back to them. */
const MAX_IDLE_SESSIONS = 4;
/** A session that was fetched this recently may be about to run, and two instances of it must never exist. */
const MIN_IDLE_MS = 30_000;

/** The sessions in memory, and the status pushes to their watchers. */
export class SessionCache {
  readonly #core: KernelCore;
  readonly #models: ModelRegistry;
  /** Least recently used first. */
  readonly #sessions = new Map<string, Session>();
  readonly #watchedIds = new Set<string>();
  readonly #dirtyIds = new Set<string>();
  #pendingFlush: NodeJS.Immediate | undefined;

  constructor(core: KernelCore, models: ModelRegistry) {
    this.#core = core;
    this.#models = models;
  }

  async get(id: string): Promise<Session> {
    this.#core.ledger.getSession(id);
    const session = this.#sessions.get(id) ?? new Session(this.#core, this.#models, id);
    this.#sessions.delete(id);
    this.#sessions.set(id, session);
    session.lastUsedAt = performance.now();
    const idleSessions = [...this.#sessions.values()].filter(
      ({ holdsLease, engine, processes }) => !holdsLease && !engine.state.preview && processes.isEmpty,
    );
    for (const idleSession of idleSessions.slice(0, -MAX_IDLE_SESSIONS)) {
      if (session.lastUsedAt - idleSession.lastUsedAt > MIN_IDLE_MS) this.#sessions.delete(idleSession.id);
    }
    await session.refreshSetup();
    return session;
  }

  /** Undefined when the session is not in memory. */
  findOpen(id: string): Session | undefined {
    return this.#sessions.get(id);
  }

  watch(id: string): void {
    this.#watchedIds.delete(id);
    this.#watchedIds.add(id);
    for (const oldId of [...this.#watchedIds].slice(0, -MAX_IDLE_SESSIONS)) {
      if (!this.#sessions.get(oldId)?.holdsLease) this.#watchedIds.delete(oldId);
    }
  }

  evict(id: string): void {
    this.#sessions.delete(id);
    this.#watchedIds.delete(id);
  }

  /** Changes within one event loop iteration are coalesced into one push. */
  notifyChanged(id?: string): void {
    for (const changedId of id === undefined ? this.#watchedIds : [id]) this.#dirtyIds.add(changedId);
    this.#pendingFlush ??= setImmediate(() => this.#flush());
  }

  /** A process that is killed appends no event, so the watched sessions are polled for its turns. */
  recoverInterruptedTurns(): void {
    for (const id of this.#watchedIds) {
      const session = this.#sessions.get(id);
      if (session?.hasForeignTurn) session.recoverForeignTurn();
    }
  }

  async close(): Promise<void> {
    await Promise.all([...this.#sessions.values()].map(stopSession));
    for (const session of this.#sessions.values()) session.engine.discardPreview();
    clearImmediate(this.#pendingFlush);
  }

  #flush(): void {
    this.#pendingFlush = undefined;
    const ids = [...this.#dirtyIds].filter((id) => this.#watchedIds.has(id));
    this.#dirtyIds.clear();
    if (this.#core.closeSignal.aborted) return;
    this.#core.push({ kind: 'sessions' });
    for (const id of ids) {
      this.get(id)
        .then((session) => this.#core.push({ kind: 'status', status: getSessionStatus(session) }))
        .catch((error) => this.#core.log('info', `No status for session ${id}: ${getErrorMessage(error)}`));
    }
  }
}

export async function stopSession({ turn, engine, processes }: Session): Promise<void> {
  turn?.stop();
  engine.cancelCompaction();
  await Promise.all([turn?.completion, processes.terminateAll()]);
  // The turn may have started another compaction before it stopped.
  engine.cancelCompaction();
  await engine.waitUntilIdle();
}
