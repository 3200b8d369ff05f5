import { expect, test } from 'vitest';
import { replayFacts } from '../facts/replay.ts';
import { MemoryEventLog } from '../memory-event-log.ts';
import { createImportedAppendix } from './checkpoint-appendix.ts';

test('an imported appendix has old user inputs, unless a later checkpoint is certain to replace it', async () => {
  const log = new MemoryEventLog();
  log.append(() => Array.from({ length: 80 }, (_, index) => ({ type: 'user', text: `Look at ticket ${index}.` })));
  const facts = await replayFacts(log, 80);
  const [active, inactive] = [2 ** 20, 2 ** 30].map((remainingBytes) =>
    createImportedAppendix(log, facts, 8000, remainingBytes),
  );
  expect(active).toContain('ticket 10.');
  expect(inactive).not.toContain('ticket 10.');
  expect(inactive).toMatch(/ticket 0\..*ticket 70\..*Left to recall: \d+ user messages/s);
});
