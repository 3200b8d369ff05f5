/** The fictional webhook service of the sample session, and its tool outputs. */

export const FILES: Record<string, string> = {
  'src/retry.ts': `import { config } from './config.js';
import { HttpError } from './errors.js';
import { sleep } from './time.js';

export function isRetryable(error: unknown): boolean {
  if (error instanceof HttpError) return error.status === 429 || error.status >= 500;
  return error instanceof Error && error.name === 'TimeoutError';
}

export async function withRetry<T>(work: () => Promise<T>): Promise<T> {
  let attempt = 0;
  while (true) {
    try {
      return await work();
    } catch (error) {
      if (!isRetryable(error)) throw error;
      if (error instanceof HttpError) attempt += 1;
      if (attempt >= config.maxAttempts) throw error;
      await sleep(config.retryDelayMs);
    }
  }
}
`,
  'src/deliver.ts': `import { config } from './config.js';
import { HttpError } from './errors.js';
import { withRetry } from './retry.js';
import { sign } from './signature.js';
import type { Receipt, Webhook } from './types.js';

export async function deliver(webhook: Webhook): Promise<Receipt> {
  const body = JSON.stringify(webhook.payload);
  const signal = AbortSignal.timeout(config.timeoutMs);
  return withRetry(async () => {
    const headers = { 'content-type': 'application/json', 'x-courier-signature': sign(body) };
    const response = await fetch(webhook.url, { method: 'POST', body, headers, signal });
    if (!response.ok) throw new HttpError(response.status);
    return { id: webhook.id, status: response.status, deliveredAt: new Date() };
  });
}
`,
  'src/config.ts': `const number = (name: string, fallback: number) => Number(process.env[name] ?? fallback);

export const config = {
  concurrency: number('COURIER_CONCURRENCY', 8),
  timeoutMs: number('COURIER_TIMEOUT_MS', 10_000),
  maxAttempts: number('COURIER_MAX_ATTEMPTS', 5),
  retryDelayMs: number('COURIER_RETRY_DELAY_MS', 250),
};
`,
  'src/errors.ts': `export class HttpError extends Error {
  constructor(readonly status: number) {
    super(\`The endpoint answered \${status}\`);
  }
}
`,
  'src/worker.ts': `import { config } from './config.js';
import { deliver } from './deliver.js';
import type { Queue } from './queue.js';
import { sleep } from './time.js';

export async function work(queue: Queue): Promise<void> {
  for await (const job of queue.take(config.concurrency)) {
    try {
      await queue.acknowledge(job, await deliver(job.webhook));
    } catch {
      await sleep(config.retryDelayMs);
      await queue.release(job);
    }
  }
}
`,
};

export const BACKOFF = `import { config } from './config.js';

/** Full jitter, so that deliveries that failed together do not come back together. */
export function backoff(attempt: number, random = Math.random): number {
  const ceiling = Math.min(config.maxDelayMs, config.baseDelayMs * 2 ** attempt);
  return Math.round(random() * ceiling);
}
`;

export const RETRY_TEST = `import { expect, test, vi } from 'vitest';
import { backoff } from '../src/backoff.js';
import { withRetry } from '../src/retry.js';

vi.mock('../src/time.js');

test('a timeout counts as an attempt', async () => {
  const work = vi.fn().mockRejectedValue(new DOMException('timed out', 'TimeoutError'));
  await expect(withRetry(work)).rejects.toThrow('timed out');
  expect(work).toHaveBeenCalledTimes(5);
});

test('the first retry waits no longer than the base delay', () => {
  expect(backoff(1, () => 1)).toBe(250);
});
`;

const SUITES = ' ✓ test/signature.test.ts (6 tests) 9ms\n ✓ test/deliver.test.ts (11 tests) 142ms';

export const TESTS_PASS = `> vitest run

${SUITES}
 ✓ test/retry.test.ts (2 tests) 12ms

 Test Files  3 passed (3)
      Tests  19 passed (19)`;

export const TESTS_FAIL = `> vitest run

${SUITES}
 ❯ test/retry.test.ts (2 tests | 1 failed) 14ms

 FAIL  test/retry.test.ts > the first retry waits no longer than the base delay
AssertionError: expected 500 to be 250 // Object.is equality
 ❯ test/retry.test.ts:14:31

 Test Files  1 failed | 2 passed (3)
      Tests  1 failed | 18 passed (19)`;

export const TYPES_FAIL = `> tsc --noEmit

src/worker.ts(11,26): error TS2339: Property 'retryDelayMs' does not exist on type '{ concurrency: number; timeoutMs: number; maxAttempts: number; baseDelayMs: number; maxDelayMs: number; }'.`;

/** Returns `count` log lines starting at `time`. `formatEntry` returns the text after each timestamp. */
export function generateLog(time: string, count: number, formatEntry: (lineIndex: number) => string): string {
  const formatTimestamp = (lineIndex: number) =>
    new Date(Date.parse(`2026-03-10T${time}Z`) + lineIndex * 253).toISOString();
  return Array.from(
    { length: count },
    (_, lineIndex) => `${formatTimestamp(lineIndex)} ${formatEntry(lineIndex)}`,
  ).join('\n');
}
