import { expect, test } from 'vitest';
import { Timeout, withTimeout } from './timeout.ts';

const PENDING_PROMISE = new Promise(() => {});

test('time in which the thread does not run is not counted', async () => {
  let isExpired = false;
  const timeout = new Timeout(() => (isExpired = true)).start(300);
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 600);
  await new Promise((resolve) => setTimeout(resolve, 50));
  timeout.clear();
  expect(isExpired).toBe(false);
});

test('withTimeout returns the result, or rejects at the timeout or on abort', async () => {
  expect(await withTimeout(Promise.resolve(1), 30_000)).toBe(1);
  await expect(withTimeout(PENDING_PROMISE, 20)).rejects.toThrow('no response within 0.02 s');
  await expect(withTimeout(PENDING_PROMISE, 600_000, AbortSignal.abort(new Error('Stop')))).rejects.toThrow('Stop');
});
