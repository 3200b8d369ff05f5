/**
 * Yields until pending I/O and timers have run. One `setImmediate` is not enough: when it is called from an I/O
 * callback, it runs before either.
 */
export async function yieldToEventLoop(signal?: AbortSignal): Promise<void> {
  await new Promise((resolve) => setImmediate(() => setImmediate(resolve)));
  signal?.throwIfAborted();
}
