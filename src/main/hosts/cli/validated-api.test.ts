import { expect, test } from 'vitest';
import { createCliFixture } from '../../testing/command.ts';

test('a command argument that violates the API input schema exits 2', async () => {
  const { exitCode, value } = await createCliFixture().runPleatJson('search', 'unknown-session', 'x'.repeat(10_001));
  expect(exitCode).toBe(2);
  expect(value).toEqual({ error: expect.stringContaining('query'), code: 'input' });
});
