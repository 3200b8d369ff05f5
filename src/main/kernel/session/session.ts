import type { TurnResult } from '../../../shared/api.ts';
import { PleatError } from '../../../shared/errors.ts';
import type { EventOf, LedgerEvent, NewEvent } from '../../../shared/events.ts';
import type { Model } from '../../../shared/model.ts';
import type { ModelChoice } from '../../../shared/settings.ts';
import type { Context } from '../../engine/context/load.ts';
import { assertEventsFit } from '../../engine/context/overflow.ts';
import type { RequestSetup } from '../../engine/context/project.ts';
import { Engine } from '../../engine/engine.ts';
import type { EngineHost, EngineTimeouts } from '../../engine/interfaces.ts';
import type { SessionHistory } from '../../ledger/history.ts';
import type { Lease } from '../../ledger/lease.ts';
import { StorageError } from '../../ledger/storage-error.ts';
import { createBuiltInTools } from '../../tools/index.ts';
import { ToolRegistry } from '../../tools/registry.ts';
import { ProcessRegistry } from '../../workspace/process-tree.ts';
import type { AgentTurn } from '../agent/turn.ts';
import type { KernelCore } from '../core.ts';
import type { ModelRegistry } from '../models.ts';
import { createDamageNote, createRecoveryEvents } from './recover.ts';

/** A process that only probes the lease releases it within this time. */
const LEASE_TIMEOUT_MS = 30;

/** An open session. It connects an engine to the ledger, the settings and the session's lease. */
export class Session implements EngineHost {
  readonly id: string;
  readonly core: KernelCore;
  readonly history: SessionHistory;
  readonly engine: Engine;
  readonly processes = new ProcessRegistry();
  readonly tools = new ToolRegistry(createBuiltInTools());
  turn: AgentTurn | undefined;
  lastTurnResult: Promise<TurnResult> | undefined;
  /** A warning that could not be stored, because the ledger cannot be written. */
  unsavedWarning: EventOf<'note'> | undefined;
  model: Model | null = null;
  setup!: RequestSetup;
  lastUsedAt = 0;
  readonly #models: ModelRegistry;
  #dataVersion: number;
  #lease: Lease | null = null;
  #leaseCount = 0;

  constructor(core: KernelCore, models: ModelRegistry, id: string) {
    this.id = id;
    this.core = core;
    this.history = core.ledger.getHistory(id);
    this.engine = new Engine(this.history, this);
    this.#models = models;
    this.#dataVersion = core.ledger.getDataVersion();
  }

  /** Whether this process is running a turn or a compaction in the session. */
  get holdsLease(): boolean {
    return this.#leaseCount > 0;
  }

  get autoCompact(): boolean {
    return this.#models.autoCompact;
  }

  get timeouts(): EngineTimeouts {
    return { ...this.#models.timeouts, backoffMs: this.#models.backoffMs };
  }

  /** Applies changed settings. It must have run once before the engine is used. */
  async refreshSetup(): Promise<void> {
    const { model, setup } = await this.#models.resolveSetup(this.history, this.tools.specs);
    this.model = model;
    // The engine caches its measurement by the identity of `setup`.
    const isUnchanged = Object.entries(setup).every(
      ([key, value]) => this.setup?.[key as keyof RequestSetup] === value,
    );
    if (!isUnchanged) this.setup = setup;
  }

  /** Like `refreshSetup`, but first has the server load the model if its context window is unknown until then. */
  async loadModel(signal: AbortSignal): Promise<void> {
    await this.refreshSetup();
    if (!this.model?.load) return;
    await this.model.load(signal);
    this.#models.clearCache();
    await this.refreshSetup();
  }

  async getSummarizer(choice?: ModelChoice): Promise<Model | null> {
    const model = await this.#models.resolveSummarizer(choice);
    return (await model?.load?.(this.core.closeSignal)) ?? model;
  }

  getContext(): Context {
    return this.engine.measure().context;
  }

  /** Throws if no compaction could make a request with `events` fit. */
  assertEventsFit(events: NewEvent[]): void {
    // The context window is provisional until a turn has loaded the model.
    if (!this.model?.load) assertEventsFit(this.engine.measure(), events);
  }

  /** Has the context read and verified again if another connection has written to the ledger since the last call. */
  invalidateStaleContext(): void {
    const dataVersion = this.core.ledger.getDataVersion();
    if (dataVersion !== this.#dataVersion) this.engine.invalidateContext();
    this.#dataVersion = dataVersion;
  }

  /** Returns the sequence number of the last event. */
  append(...events: NewEvent[]): number {
    return this.engine.append(() => events).at(-1)?.seq ?? this.history.getLength();
  }

  /** Returns the release function, or null when another process holds the lease. Recovers an interrupted turn. */
  tryAcquireLease(timeoutMs = 0): (() => void) | null {
    const isFirstHolder = this.#leaseCount === 0;
    if (isFirstHolder) this.#lease = this.core.ledger.acquireLease(this.id, timeoutMs);
    if (!this.#lease) return null;
    this.#leaseCount++;
    const release = () => {
      if (--this.#leaseCount > 0) return;
      this.#lease?.release();
      this.#lease = null;
    };
    try {
      const isInterrupted = isFirstHolder && this.history.findLast('turn')?.status === 'started';
      if (isInterrupted) this.append(...createRecoveryEvents(this.history, this.getContext()));
    } catch (error) {
      release();
      throw error;
    }
    return release;
  }

  acquireLease(): () => void {
    this.core.closeSignal.throwIfAborted();
    const release = this.tryAcquireLease(LEASE_TIMEOUT_MS);
    if (release) return release;
    throw new PleatError('failed', 'Another Pleat process is running this session. Wait for it, or stop it there.');
  }

  /** Whether the last turn has not ended, and this process is not running it. */
  get hasForeignTurn(): boolean {
    return !this.holdsLease && !this.unsavedWarning && this.history.findLast('turn')?.status === 'started';
  }

  /** Ends the turn of a process that has exited. Returns false when that process is still running it. */
  recoverForeignTurn(): boolean {
    try {
      const release = this.tryAcquireLease();
      release?.();
      return release !== null;
    } catch (error) {
      // The session stays readable when its recovery cannot be stored.
      if (error instanceof StorageError) return true;
      throw error;
    }
  }

  notifyChanged(): void {
    this.core.notifySessionChanged(this.id);
  }

  onStateChange(): void {
    this.notifyChanged();
  }

  onAppend(events: LedgerEvent[]): void {
    this.unsavedWarning = undefined;
    for (const note of events.filter((event) => event.type === 'note')) {
      this.core.push({ kind: 'note', session: this.id, note });
      this.core.log(note.level, `${note.text} (${note.code}, session ${this.id})`);
    }
    this.notifyChanged();
  }

  onDamage(): void {
    const note = createDamageNote(this.history);
    try {
      if (note) this.append(note);
    } catch (error) {
      if (!(error instanceof StorageError)) throw error;
      this.unsavedWarning = note && { ...note, seq: 0, at: Date.now() };
    }
  }
}
