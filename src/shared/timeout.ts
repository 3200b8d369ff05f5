import { yieldToEventLoop } from './yield.ts';

const MAX_TICK_MS = 1000;
const MIN_TICK_COUNT = 10;

/**
 * A timeout that counts only the time in which the process runs. A plain timer fires as soon as a suspended process
 * resumes, before pending input is read. This one counts ticks, so a suspension costs one tick.
 */
export class Timeout {
  /** Can be raised while the timeout runs, which keeps the elapsed time. */
  durationMs = 0;
  readonly #onExpire: () => void;
  #interval: ReturnType<typeof setInterval> | undefined;

  constructor(onExpire: () => void) {
    this.#onExpire = onExpire;
  }

  /** Starts from zero, also when it is already running. */
  start(durationMs: number): this {
    this.clear();
    this.durationMs = durationMs;
    const tickMs = Math.min(MAX_TICK_MS, Math.ceil(durationMs / MIN_TICK_COUNT));
    let elapsedMs = 0;
    const interval = setInterval(async () => {
      elapsedMs += tickMs;
      if (elapsedMs < this.durationMs) return;
      // Timers run before I/O, and pending input may restart or extend this timeout.
      await yieldToEventLoop();
      if (this.#interval !== interval || elapsedMs < this.durationMs) return;
      this.clear();
      this.#onExpire();
    }, tickMs);
    this.#interval = interval.unref();
    return this;
  }

  clear(): void {
    clearInterval(this.#interval);
    this.#interval = undefined;
  }
}

/** Like `AbortSignal.timeout`, but a suspension of the process does not count. */
export function createTimeoutSignal(timeoutMs: number): AbortSignal {
  const controller = new AbortController();
  new Timeout(() => controller.abort(new Error(`no response within ${formatDuration(timeoutMs)}`))).start(timeoutMs);
  return controller.signal;
}

/** Settles like `operation`, or rejects after `timeoutMs` or when `outerSignal` aborts. Never cancels `operation`. */
export async function withTimeout<T>(
  operation: Promise<T>,
  timeoutMs: number,
  outerSignal?: AbortSignal | null,
): Promise<T> {
  const signal = AbortSignal.any([createTimeoutSignal(timeoutMs), ...(outerSignal ? [outerSignal] : [])]);
  const { promise: abortPromise, reject } = Promise.withResolvers<never>();
  const onAbort = () => reject(signal.reason);
  if (signal.aborted) onAbort();
  signal.addEventListener('abort', onAbort);
  try {
    return await Promise.race([abortPromise, operation]);
  } finally {
    signal.removeEventListener('abort', onAbort);
  }
}

/** Formats `durationMs` in seconds, the unit of the timeout settings. */
export function formatDuration(durationMs: number): string {
  return `${durationMs < 10_000 ? Math.round(durationMs) / 1000 : Math.round(durationMs / 1000)} s`;
}
