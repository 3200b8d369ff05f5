import { expect, test, vi } from 'vitest';

vi.mock('zod', () => {
  throw new Error('zod was loaded');
});

// The renderer, the engine and the hook import these modules.
test.each(Object.entries(import.meta.glob(['./*.ts', '!./*.test.ts'])))(
  '%s does not load zod',
  async (_, importModule) => {
    await expect(importModule()).resolves.toBeDefined();
  },
);

test('a schema module does load zod', async () => {
  await expect(import('./schemas/events.ts')).rejects.toMatchObject({ cause: { message: 'zod was loaded' } });
});
