import { PleatError } from '../../shared/errors.ts';
import type { JobContext, KernelCore } from './core.ts';

const MIN_PROGRESS_INTERVAL_MS = 50;

/** Runs long operations with progress reporting and cancellation. */
export class JobRunner {
  readonly #core: Pick<KernelCore, 'push' | 'closeSignal'>;
  readonly #runningJobs = new Map<Promise<unknown>, { id: string | undefined; controller: AbortController }>();

  constructor(core: Pick<KernelCore, 'push' | 'closeSignal'>) {
    this.#core = core;
  }

  async run<T>(id: string | undefined, execute: (job: JobContext) => Promise<T>): Promise<T> {
    this.#core.closeSignal.throwIfAborted();
    const controller = new AbortController();
    let lastProgressTime = Number.NEGATIVE_INFINITY;
    const reportProgress = (done: number, total: number) => {
      if (id === undefined || (done < total && performance.now() - lastProgressTime < MIN_PROGRESS_INTERVAL_MS)) return;
      lastProgressTime = performance.now();
      this.#core.push({ kind: 'progress', job: id, done, total });
    };
    const result = execute({ signal: controller.signal, reportProgress });
    this.#runningJobs.set(result, { id, controller });
    try {
      return await result;
    } finally {
      this.#runningJobs.delete(result);
    }
  }

  /** Cancels job `id`, or all jobs if it is undefined. Resolves after they have settled. */
  async cancel(id?: string): Promise<void> {
    const jobs = [...this.#runningJobs].filter(([, job]) => id === undefined || job.id === id);
    for (const [, { controller }] of jobs) controller.abort(new PleatError('failed', 'Cancelled.'));
    await Promise.allSettled(jobs.map(([result]) => result));
  }
}
