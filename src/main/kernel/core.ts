import type { Push } from '../../shared/api.ts';
import type { Ledger } from '../ledger/ledger.ts';

export interface JobContext {
  signal: AbortSignal;
  reportProgress(done: number, total: number): void;
}

/** The dependencies that all parts of the kernel share. */
export interface KernelCore {
  dataDir: string;
  /** The directory that holds the sample session. */
  resourcesDir: string;
  ledger: Ledger;
  /** Aborted when the kernel closes. */
  closeSignal: AbortSignal;
  push(message: Push): void;
  log(level: 'info' | 'warning', text: string): void;
  /** Call after a session is created or appended to through `ledger`, so that its watchers are updated. */
  notifySessionChanged(session: string): void;
  /** Runs long work that reports progress and stops on `cancel`, or when the kernel closes. */
  runJob<T>(id: string | undefined, work: (job: JobContext) => Promise<T>): Promise<T>;
}
