import { expect, test } from 'vitest';
import { createLedgerFixture, createUserEvent, createUserEvents } from '../../testing/ledger.ts';
import { planImportTrim } from './import-trim.ts';

const META_EVENT = { type: 'meta', cwd: '/work' };
const STEP_EVENT = { type: 'step', parts: [] };
const createResultEvent = (megabytes) => ({
  type: 'result',
  step: 3,
  callId: 'call',
  tool: 'read',
  output: 'x'.repeat(megabytes * 2 ** 20),
});

async function planTrimForEvents(events) {
  const { history } = await createLedgerFixture().createSession([META_EVENT, ...events]);
  return planImportTrim(history);
}

test('5,000 events are not trimmed, and 5,001 are trimmed to the newest 1,500', async () => {
  expect(await planTrimForEvents(createUserEvents(4999))).toBeUndefined();
  expect(await planTrimForEvents(createUserEvents(5000))).toEqual({
    through: 3501,
    noteText: expect.stringContaining('3,501 older events left the context'),
  });
});

test('events that the active checkpoint covers do not count toward the limit', async () => {
  const { ledger, createSession } = createLedgerFixture();
  const { id, history } = await createSession([META_EVENT, ...createUserEvents(5000)]);
  ledger.append(id, [{ type: 'checkpoint', summary: 'Summary.', through: 100, digest: history.getDigest(100) }]);
  expect(planImportTrim(history)).toBeUndefined();
});

test('the cut point never separates a tool call from its tool result', async () => {
  const events = [createUserEvent('Go'), STEP_EVENT, createResultEvent(5), createResultEvent(1)];
  expect(await planTrimForEvents([...events, STEP_EVENT])).toMatchObject({ through: 5 });
  expect(await planTrimForEvents(events)).toMatchObject({ through: 2 });
});

test('a log that consists of one oversized step is not trimmed', async () => {
  expect(await planTrimForEvents([STEP_EVENT, createResultEvent(6)])).toBeUndefined();
});
