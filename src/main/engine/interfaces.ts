import { setTimeout as sleep } from 'node:timers/promises';
import type { LedgerEvent } from '../../shared/events.ts';
import type { Model, RequestTimeouts } from '../../shared/model.ts';
import { Timeout } from '../../shared/timeout.ts';
import type { RequestSetup } from './context/project.ts';

export type Summarizer = Pick<Model, 'id' | 'window' | 'maxOutput' | 'mayTruncate' | 'call'>;

export interface Clock {
  /** Monotonic, in milliseconds. */
  now(): number;
  sleep(durationMs: number, signal: AbortSignal): Promise<void>;
  /** Returns the function that cancels the timeout. */
  setTimeout(callback: () => void, durationMs: number): () => void;
}

export const SYSTEM_CLOCK: Clock = {
  now: () => performance.now(),
  sleep: (durationMs, signal) => sleep(durationMs, undefined, { signal }),
  setTimeout(callback, durationMs) {
    const timeout = new Timeout(callback).start(durationMs);
    return () => timeout.clear();
  },
};

export interface EngineTimeouts extends RequestTimeouts {
  /** The delay before a summarizer call is retried, when the provider names none. */
  backoffMs: number;
}

/** What the engine needs from the program that runs it. The properties are read at each use, so they may change. */
export interface EngineHost {
  readonly setup: RequestSetup;
  readonly autoCompact: boolean;
  readonly timeouts: EngineTimeouts;
  /** Null when no model is configured. A compaction then writes a deterministic summary. */
  getSummarizer(): Promise<Summarizer | null>;
  /** Updates `setup` from the host's settings. */
  refreshSetup?(): Promise<void>;
  /** Excludes other processes from the session until the returned function is called. */
  acquireLease?(): () => void;
  onAppend?(events: LedgerEvent[]): void;
  /** `EngineState` has changed. */
  onStateChange?(): void;
  /** A read has added to `EventLog.damaged`. The host may append events. */
  onDamage?(): void;
}
