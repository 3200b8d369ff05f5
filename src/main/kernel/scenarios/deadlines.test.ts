import { expect, test, vi } from 'vitest';
import { createScriptedSession } from '../../testing/kernel.ts';
import { runScriptedTurn } from '../../testing/scripts.ts';

/** Never idle, and far from complete when the test times out. */
const streamSlowSummary = () => ({ text: 'word '.repeat(5000), chunkDelayMs: 40 });

test('a turn that waits for a slowly streaming summarizer trims at the deadline, adds a note and completes', async () => {
  const fixture = await createScriptedSession({ summarizer: streamSlowSummary, timing: { idleTimeoutMs: 1500 } });
  expect((await runScriptedTurn(fixture, 12, 3000)).status).toBe('completed');
  const decisions = fixture.readEvents('decision').filter(({ decision }) => decision !== 'archived');
  expect(decisions.slice(0, 2)).toMatchObject([{ decision: 'failedOpen', reason: 'timeout' }, { decision: 'trimmed' }]);
  expect(fixture.readEvents('note').slice(0, 2)).toMatchObject([
    { code: 'failed_open', text: expect.stringContaining('within the 4.5 s that a turn waits') },
    { code: 'trimmed' },
  ]);
  expect(fixture.getSummaryRequests().map(({ signal }) => signal.aborted)).toEqual([true]);
});

test('Stop ends that wait, and nothing is trimmed', async () => {
  const fixture = await createScriptedSession({ summarizer: streamSlowSummary });
  const turn = runScriptedTurn(fixture, 12, 3000);
  await vi.waitUntil(async () => (await fixture.getStatus()).activity === 'waiting', 30_000);
  await fixture.api.stopTurn({ session: fixture.session });
  expect((await turn).status).toBe('cancelled');
  expect(fixture.readEvents('checkpoint')).toEqual([]);
  expect(fixture.readEvents('decision').at(-1)).toMatchObject({ reason: 'cancelled' });
});

test('a manual compaction with a slowly streaming summarizer fails open, and names the setting', async () => {
  const fixture = await createScriptedSession({ summarizer: streamSlowSummary });
  await runScriptedTurn(fixture);
  await fixture.api.saveSettings({ idleTimeoutSeconds: 1 });
  expect(await fixture.compactSession()).toMatchObject({
    decision: 'failedOpen',
    reason: 'timeout',
    detail: expect.stringMatching(/incomplete after 6 s.*idleTimeoutSeconds/),
  });
});

test('firstTokenTimeoutSeconds applies to turns, summaries and the connection test, and their errors name it', async () => {
  const withholdResponse = () => new Promise(() => {});
  const fixture = await createScriptedSession({ summarizer: withholdResponse });
  await runScriptedTurn(fixture);
  const { model } = await fixture.api.saveSettings({ firstTokenTimeoutSeconds: 0.2 });
  fixture.script.agent = withholdResponse;
  const message = expect.stringMatching(/no first token within 0.2 s.*firstTokenTimeoutSeconds/);
  expect(await fixture.runTurn('Go on.')).toMatchObject({ status: 'failed', error: message });
  expect(await fixture.compactSession()).toMatchObject({ decision: 'failedOpen', detail: message });
  expect(await fixture.api.testModel({ model })).toEqual({ ok: false, error: message });
});
