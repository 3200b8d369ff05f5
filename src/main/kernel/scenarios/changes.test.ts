import { describe, expect, test, vi } from 'vitest';
import { createDeferred, createFillerText, createScriptedSession } from '../../testing/kernel.ts';
import {
  createLargeFiles,
  createReadResponse,
  createResponseSequence,
  createTextResponses,
  runScriptedTurn,
} from '../../testing/scripts.ts';
import { createValidSummary } from '../../testing/summaries.ts';

const listDecisions = (fixture) => fixture.readEvents('decision').map(({ decision }) => decision);

/** Starts a turn whose next request does not fit. The summarizer blocks until `summaryDeferred` resolves. */
async function startWaitingTurn(options) {
  const summaryDeferred = createDeferred();
  const summarizer = ({ text }) => ({ text: createValidSummary(text), hold: summaryDeferred.promise });
  const fixture = await createScriptedSession({ summarizer, ...options });
  await runScriptedTurn(fixture);
  await fixture.compactSession({ noModel: true });
  fixture.script.agent = createResponseSequence(...createTextResponses(12, 2000, 'MORE'));
  const turnResult = fixture.runTurn('Go on.');
  await vi.waitUntil(async () => (await fixture.getStatus()).activity === 'waiting', 20_000);
  return Object.assign(fixture, { summaryDeferred, turnResult });
}

describe('a change while the turn waits for a compaction', () => {
  test('after an undo, nothing is compacted or trimmed, and the user is asked', async () => {
    const fixture = await startWaitingTurn();
    await fixture.api.undoCheckpoint({ session: fixture.session });
    fixture.summaryDeferred.resolve();
    expect((await fixture.turnResult).error).toMatch(/paused, because you undid/);
    expect((await fixture.getStatus()).checkpoint).toBeNull();
  });

  test('after a model switch, the new model gets the next request, from a summary and not a trim', async () => {
    const fixture = await startWaitingTurn();
    const requestCount = fixture.getTurnRequests().length;
    await fixture.api.saveSettings({ model: { id: 'other', baseUrl: fixture.provider.baseUrl, window: 16_000 } });
    fixture.summaryDeferred.resolve();
    expect((await fixture.turnResult).status).toBe('completed');
    expect(fixture.getTurnRequests()[requestCount].model).toBe('other');
    expect(listDecisions(fixture)).not.toContain('trimmed');
  });
});

test('quitting also cancels a compaction that waits behind another', async () => {
  const fixture = await createScriptedSession({
    summarizer: () => ({ text: '## Goal', hold: createDeferred().promise }),
  });
  await runScriptedTurn(fixture);
  const results = Promise.all([fixture.compactSession(), fixture.compactSession()]);
  await vi.waitUntil(() => fixture.getSummaryRequests().length > 0, 10_000);
  await fixture.restartKernel();
  expect((await results).map(({ reason }) => reason)).toEqual(['cancelled', 'cancelled']);
  expect(fixture.getSummaryRequests()).toHaveLength(1);
});

describe('a context window that is smaller than the one a checkpoint was created for', () => {
  const createRuleEvents = (count) =>
    Array.from({ length: count }, (_, index) => [
      {
        type: 'user',
        text: `Never change module ${index}, since its ${createFillerText('tests', 30).replaceAll('\n', ' ')}.`,
      },
      { type: 'step', parts: [{ type: 'text', text: 'Noted.' }] },
    ]).flat();

  test('standing rules shrink with it, and do not block every later message', async () => {
    const fixture = await createScriptedSession({ window: 128_000, serverWindow: 5000 });
    const longStep = { type: 'step', parts: [{ type: 'text', text: createFillerText('OLD', 30_000) }] };
    const events = [...createRuleEvents(60), { type: 'user', text: 'Explain.' }, longStep, ...createRuleEvents(1)];
    fixture.runWithLedger((ledger) => ledger.append(fixture.session, events));
    await fixture.compactSession({ noModel: true });
    expect((await fixture.getStatus()).rules).toHaveLength(60);
    expect(await fixture.runTurn('Go on.')).toMatchObject({ status: 'completed' });
    expect(fixture.getTurnRequests().at(-1).text).toContain('Never change module 59');
  });

  test('a compaction whose rules exceed its token saving is declined', async () => {
    const fixture = await createScriptedSession();
    fixture.runWithLedger((ledger) => ledger.append(fixture.session, createRuleEvents(30)));
    expect(await fixture.compactSession({ noModel: true })).toMatchObject({ decision: 'unchanged', reason: 'no_gain' });
  });

  async function createSessionWithLongSummary() {
    const fixture = await createScriptedSession({ window: 200_000 });
    await runScriptedTurn(fixture);
    await fixture.compactSession({ noModel: true });
    const summary = `OPENING.\n${createFillerText('first', 3000)}\nCENTRE.\n${createFillerText('second', 3000)}\nNEXT-STEP.`;
    await fixture.api.editSummary({ session: fixture.session, summary });
    await fixture.api.saveSettings({ model: { id: 'small', baseUrl: fixture.provider.baseUrl, window: 8000 } });
    return fixture;
  }

  test('the summarizer still reads the entire previous summary', async () => {
    const fixture = await createSessionWithLongSummary();
    expect((await fixture.compactSession()).decision).toBe('replaced');
    const summarizerInputs = fixture.getSummaryRequests().map(({ text }) => text);
    expect(summarizerInputs.join()).toMatch(/OPENING\..*CENTRE\..*NEXT-STEP\./s);
    for (const { tokens, maxTokens } of fixture.getSummaryRequests()) expect(tokens + maxTokens).toBeLessThan(8000);
  });

  test('without a model, the end of the previous summary is kept, where its next steps are', async () => {
    const fixture = await createSessionWithLongSummary();
    await fixture.compactSession({ noModel: true });
    expect(fixture.readEvents('checkpoint').at(-1).summary).toMatch(/OPENING\..*NEXT-STEP\./s);
  });

  test.each([3300, 3600, 3800])('a last response of %i tokens does not displace the facts', async (tokenCount) => {
    const fixture = await createScriptedSession({ window: 200_000, agent: () => ({ text: 'Done.', usage: null }) });
    const paths = Array.from({ length: 40 }, (_, index) => `module-number-${index}.ts`);
    const calls = paths.map((path) => ({ tool: 'write', input: { path, content: 'export {};' } }));
    fixture.script.agent = createResponseSequence({ calls }, { text: createFillerText('Report', tokenCount) });
    await fixture.runTurn('Write the modules.');
    await fixture.api.saveSettings({ model: { id: 'small', baseUrl: fixture.provider.baseUrl, window: 8000 } });
    await fixture.compactSession({ noModel: true });
    const text = JSON.stringify((await fixture.getContext()).messages);
    expect(paths.filter((path) => !text.includes(path))).toEqual([]);
  });
});

test.each([2500, 5000])(
  'a server that reports %i tokens for every request does not shrink the window',
  async (input) => {
    const fixture = await createScriptedSession();
    const getNextResponse = createResponseSequence(...createTextResponses(30, 900));
    fixture.script.agent = (request) => ({ ...getNextResponse(request), usage: { input } });
    expect(await fixture.runTurn('Work.')).toMatchObject({ status: 'completed' });
    expect((await fixture.getStatus()).meter.window).toBe(32_000);
    expect(listDecisions(fixture)).toEqual(['replaced']);
  },
);

test('when only names fit, a moved file is not listed as deleted', async () => {
  const fixture = await createScriptedSession({ window: 8000 });
  const createMoveEffects = (index) => [
    { kind: 'file', path: `/work/old-place-${index}/file${index}.ts`, change: 'deleted' },
    { kind: 'file', path: `/work/new-place-${index}/file${index}.ts`, change: 'created' },
  ];
  const effects = [...Array(40).keys()]
    .flatMap(createMoveEffects)
    .concat({ kind: 'file', path: '/work/gone.ts', change: 'deleted' });
  fixture.runWithLedger((ledger) => {
    const step = ledger.append(fixture.session, [
      { type: 'step', parts: [{ type: 'call', id: 'a', tool: 'bash', input: {} }] },
    ]);
    ledger.append(fixture.session, [{ type: 'result', step, callId: 'a', tool: 'bash', output: 'Moved.', effects }]);
  });
  await runScriptedTurn(fixture, 3);
  await fixture.compactSession({ noModel: true });
  expect(fixture.readEvents('checkpoint').at(-1).appendix).toMatch(/^- deleted: gone\.ts$/m);
});

test('tool results that the model has not received are kept, even with few tokens left for the summary message', async () => {
  const files = createLargeFiles(64, 300);
  const fixture = await createScriptedSession({ window: 8000, files });
  await runScriptedTurn(fixture, 2, 1200);
  fixture.script.agent = createResponseSequence(createReadResponse(...Object.keys(files)));
  await fixture.runTurn('Read them all.');
  const { messages, text } = fixture.getTurnRequests().at(-1);
  expect(text).toContain('<pleat-record>');
  expect(messages.filter(({ role }) => role === 'tool')).toHaveLength(64);
});

test('Compact during a turn keeps the live request, even one that exceeds the available tokens', async () => {
  const responseDeferred = createDeferred();
  const fixture = await createScriptedSession({
    agent: createResponseSequence(...createTextResponses(4, 500), {
      ...createTextResponses(1, 10)[0],
      hold: responseDeferred.promise,
    }),
  });
  const text = createFillerText('LIVE', 3000);
  await fixture.api.sendMessage({ session: fixture.session, text });
  await vi.waitUntil(() => fixture.getTurnRequests().length === 5, 10_000);
  await fixture.api.saveSettings({ model: { id: 'small', baseUrl: fixture.provider.baseUrl, window: 4000 } });
  await fixture.compactSession();
  expect((await fixture.getContext()).messages).toContainEqual({ role: 'user', content: text });
});
