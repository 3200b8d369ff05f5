import type { Api, Push } from '../../shared/api.ts';
import type { Model } from '../../shared/model.ts';
import type { ModelChoice, Overrides } from '../../shared/settings.ts';

export interface KernelOptions {
  dataDir: string;
  resourcesDir: string;
  /** The command's flags. They override the stored settings and are never saved. */
  overrides?: Overrides;
  /** How approval requests are answered. The default is `deny`. */
  approvals?: 'ask' | 'allow' | 'deny';
  /** Polls for writes by other processes. A window needs this; a one-shot command does not. */
  watch?: boolean;
  /** Replaces the providers, so that a simulation needs no server. */
  resolveModel?(choice: ModelChoice): Promise<Model>;
  /** Returns the system's proxy for `url` in PAC syntax. It applies when no environment variable does. */
  resolveSystemProxy?(url: string): Promise<string>;
  /** Overrides of the default durations, for tests. */
  timing?: { idleTimeoutMs?: number; backoffMs?: number };
  /** Also receives what is written to the log file. */
  onLog?(level: 'info' | 'warning', text: string): void;
}

export interface Kernel {
  api: Api;
  /** For calls from the renderer: validates the untrusted `method` and `input`, and then calls `api`. */
  call(method: unknown, input: unknown): Promise<unknown>;
  subscribe(listener: (push: Push) => void): () => void;
  /** Yields an export in chunks, since a ledger can exceed the maximum string length. */
  export(session: string, format: 'handoff' | 'jsonl'): AsyncIterable<string>;
  /** Stops turns, compactions and jobs, and closes the ledger. */
  close(): Promise<void>;
}
