import { describe, expect, test } from 'vitest';
import { createFillerText, createScriptedSession } from '../../testing/kernel.ts';
import {
  createErrorResponse,
  createLargeFiles,
  createReadResponse,
  createResponseSequence,
  createTextResponses,
  createToolCallResponse,
  runScriptedTurn,
} from '../../testing/scripts.ts';
import { createValidSummary } from '../../testing/summaries.ts';

const listRejected = (fixture) => fixture.provider.requests.filter((request) => request.refused);
const listDecisions = (fixture) => fixture.readEvents('decision').map(({ decision }) => decision);
const createCatResponse = (...paths) => ({
  calls: paths.map((path) => ({ tool: 'bash', input: { command: `cat ${path}` } })),
});
const createImage = (bytes, fill = 1) => ({
  mediaType: 'image/png',
  data: Buffer.alloc(bytes, fill).toString('base64'),
});
const countImages = (request) => JSON.stringify(request.messages).split('"image_url":').length - 1;

/** Appends `stepCount` exchanges of `tokens` each directly to the ledger, as an import does. */
function appendHistory(fixture, stepCount, tokens) {
  const events = Array.from({ length: stepCount }, (_, index) => [
    { type: 'user', text: `Question ${index}?` },
    { type: 'step', parts: [{ type: 'text', text: createFillerText(`OLD-${index}.`, tokens) }] },
  ]);
  fixture.runWithLedger((ledger) => ledger.append(fixture.session, events.flat()));
}

describe('context overflow', () => {
  test('three windows of history are summarized in parts that each fit, and the result fits', async () => {
    const fixture = await createScriptedSession();
    appendHistory(fixture, 96, 1000);
    const result = await fixture.compactSession();

    expect(result.decision).toBe('replaced');
    expect(result.tokensAfter).toBeLessThan(16_000);
    expect(fixture.getSummaryRequests().length).toBeGreaterThan(3);
    const summarizerInput = fixture
      .getSummaryRequests()
      .map(({ text }) => text)
      .join();
    for (let index = 0; index < 88; index++) expect(summarizerInput).toContain(`OLD-${index}. line 0`);
    await fixture.runTurn('Go on.');
    expect(listRejected(fixture)).toEqual([]);
  });

  test('beyond eight parts the oldest messages are not summarized, and `unreadThrough` records that', async () => {
    const fixture = await createScriptedSession({ window: 8000 });
    appendHistory(fixture, 100, 800);
    expect((await fixture.compactSession()).decision).toBe('replaced');
    expect(fixture.getSummaryRequests()).toHaveLength(8);
    expect(fixture.readEvents('checkpoint')[0].unreadThrough).toBeGreaterThan(50);
    expect(JSON.stringify((await fixture.getContext()).messages)).toContain('Question 0?');
  });

  test('a summarizer whose context window is smaller than configured gets smaller parts, in the next compaction too', async () => {
    const fixture = await createScriptedSession({ window: 200_000, serverWindow: 16_000 });
    appendHistory(fixture, 40, 1000);
    expect((await fixture.compactSession()).decision).toBe('replaced');
    appendHistory(fixture, 40, 1000);
    expect((await fixture.compactSession()).decision).toBe('replaced');
    const [first, second] = fixture
      .readEvents('decision')
      .map(({ attempts }) => attempts.map((attempt) => attempt.validation).join());
    expect(first).toMatch(/^overflow(,ok){2,}$/);
    expect(second).toMatch(/^ok(,ok)+$/);
  });

  test('after a switch to a smaller model, the meter rescales at once and the next request fits', async () => {
    const fixture = await createScriptedSession({ window: 200_000, serverWindow: 32_000 });
    appendHistory(fixture, 100, 1000);
    expect((await fixture.getStatus()).meter.window).toBe(200_000);
    await fixture.api.saveSettings({ model: { id: 'small', baseUrl: fixture.provider.baseUrl, window: 32_000 } });
    const { meter } = await fixture.getStatus();
    expect(meter.window).toBe(32_000);
    expect(meter.tokens).toBeGreaterThan(100_000);
    expect((await fixture.runTurn('Go on.')).status).toBe('completed');
    expect(listRejected(fixture)).toEqual([]);
  });

  test('parallel results that fit one by one, but not together, are each truncated', async () => {
    const fixture = await createScriptedSession({ window: 12_000, files: createLargeFiles(3, 4000) });
    fixture.script.agent = createResponseSequence(createCatResponse('f0.txt', 'f1.txt', 'f2.txt'));
    expect((await fixture.runTurn('Show them.')).status).toBe('completed');

    const results = fixture
      .getTurnRequests()
      .at(-1)
      .messages.filter(({ role }) => role === 'tool');
    expect(results.map(({ content }) => /recall \{"seq":\d+\}/.test(content) && content.length > 2000)).toEqual([
      true,
      true,
      true,
    ]);
    expect(listRejected(fixture)).toEqual([]);
    expect(fixture.readEvents('result')[1].output).toContain('MIDDLE-1.');
    expect(fixture.getSummaryRequests()).toEqual([]);
  });

  test('when nearly all tokens are in the newest result, it is truncated and recall has the rest', async () => {
    const fixture = await createScriptedSession({ window: 6000, files: createLargeFiles(1, 5000) });
    const createRecallResponse = ({ text }) =>
      createToolCallResponse('recall', { seq: Number(/"seq":(\d+)/.exec(text)[1]), offset: 9000 });
    fixture.script.agent = createResponseSequence(createCatResponse('f0.txt'), createRecallResponse);
    await fixture.runTurn('Show it.');
    expect(fixture.getTurnRequests().map(({ text }) => text.includes('MIDDLE-0.'))).toEqual([false, false, true]);
    expect(listRejected(fixture)).toEqual([]);
  });

  test('above a byte limit old images are archived, and the summarizer gets none', async () => {
    const fixture = await createScriptedSession({ window: 200_000 });
    fixture.script.agent = (request) =>
      JSON.stringify(request.messages).length > 1_000_000
        ? {
            error: {
              status: 413,
              body: { error: { type: 'request_too_large', message: 'Request exceeds the maximum size' } },
            },
          }
        : { text: createFillerText('Seen', 3000) };
    for (const index of [1, 2, 3])
      expect((await fixture.runTurn(`Shot ${index}`, [createImage(300_000, index)])).status).toBe('completed');

    expect(fixture.getTurnRequests().map(countImages)).toEqual([1, 2, 3, 1]);
    expect((await fixture.getStatus()).meter.window).toBe(200_000);
    await fixture.runTurn('Thanks.');
    expect((await fixture.compactSession()).decision).toBe('replaced');
    expect(fixture.getSummaryRequests().map(countImages)).toEqual([0]);
  });

  test("a server's cap on output is learned, for the summarizer too", async () => {
    const fixture = await createScriptedSession({ window: 128_000 });
    const limitOutput = (respond) => (request) =>
      request.maxTokens > 4096
        ? createErrorResponse(400, 'max_tokens must be less than or equal to 4096')
        : respond(request);
    fixture.script.agent = limitOutput(createResponseSequence(...createTextResponses(8, 1000)));
    fixture.script.summarizer = limitOutput(({ text }) => ({ text: createValidSummary(text) }));
    expect((await fixture.runTurn('Work.')).status).toBe('completed');
    expect((await fixture.compactSession()).decision).toBe('replaced');
    expect(fixture.provider.requests.filter(({ maxTokens }) => maxTokens > 4096)).toHaveLength(1);
  });

  test('when instructions alone exceed the window, one message says so and nothing is sent or stored', async () => {
    const fixture = await createScriptedSession({
      window: 4000,
      files: { 'AGENTS.md': createFillerText('Rule', 5000) },
    });
    await expect(fixture.runTurn('Hello.')).rejects.toThrow(/compacting cannot help: instructions [\d,]+, tools/);
    expect(fixture.provider.requests).toEqual([]);
    expect(fixture.readEvents('user')).toEqual([]);
  });

  test('a message or a pin too large for the window is rejected before it is stored', async () => {
    const fixture = await createScriptedSession({ window: 8000 });
    await expect(fixture.runTurn(createFillerText('Log', 9000))).rejects.toThrow(/your message/);
    await expect(fixture.api.addPin({ session: fixture.session, text: createFillerText('Pin', 9000) })).rejects.toThrow(
      /pins/,
    );
    expect(fixture.readEvents().map(({ type }) => type)).toEqual(['meta']);
    expect((await fixture.runTurn('Hello.')).status).toBe('completed');
  });

  test('a real window below the setting is learned from its first overflow', async () => {
    const fixture = await createScriptedSession({ window: 128_000, serverWindow: 24_000 });
    expect((await runScriptedTurn(fixture, 50, 900)).status).toBe('completed');
    expect(listRejected(fixture)).toHaveLength(1);
    expect((await fixture.getStatus()).meter).toMatchObject({ window: 24_000, windowSource: 'learned' });
  });

  test('under 2,000 available tokens, a long turn finishes with no summarizer', async () => {
    const fixture = await createScriptedSession({ window: 3400 });
    expect((await runScriptedTurn(fixture, 30, 300)).status).toBe('completed');
    expect(fixture.getSummaryRequests()).toEqual([]);
    expect(listRejected(fixture)).toEqual([]);
  });
});

describe('loops', () => {
  test('when every request overflows, a few smaller ones are tried and the turn stops clearly', async () => {
    const fixture = await createScriptedSession();
    await runScriptedTurn(fixture, 14, 1000);
    const requestCount = fixture.getTurnRequests().length;
    fixture.script.agent = () => createErrorResponse(400, 'Your input exceeds the context window of this model.');
    expect(await fixture.runTurn('More.')).toMatchObject({
      status: 'failed',
      error: expect.stringMatching(/too long/),
    });

    const sizes = fixture
      .getTurnRequests()
      .slice(requestCount)
      .map(({ tokens, maxTokens }) => tokens + maxTokens);
    expect(sizes.length).toBeGreaterThan(1);
    expect(sizes.length).toBeLessThanOrEqual(4);
    expect(sizes).toEqual([...new Set(sizes)].sort((a, b) => b - a));
    expect((await fixture.getStatus()).meter.window, 'unconfirmed limits are discarded').toBe(32_000);
  });

  test('a summarizer that always omits a section is tried twice, and again in the next turn', async () => {
    const fixture = await createScriptedSession({
      summarizer: ({ text }) => ({ text: createValidSummary(text).replace('## Next Steps', '') }),
    });
    expect((await runScriptedTurn(fixture, 20, 2000)).status).toBe('completed');
    expect(fixture.getSummaryRequests()).toHaveLength(2);
    expect(listDecisions(fixture).slice(0, 2)).toEqual(['failedOpen', 'trimmed']);
    expect(listRejected(fixture)).toEqual([]);
    await runScriptedTurn(fixture, 10, 2000);
    expect(fixture.getSummaryRequests()).toHaveLength(4);
  });

  test('an output limit as large as the window causes no compaction', async () => {
    const fixture = await createScriptedSession();
    fixture.runWithLedger((ledger) =>
      ledger.append(fixture.session, [{ type: 'limit', key: 'scripted@32000', maxOutput: 32_000 }]),
    );
    await runScriptedTurn(fixture, 10, 1000);
    expect(listDecisions(fixture)).toEqual([]);
    expect((await fixture.getStatus()).meter.reserve).toBe(8000);
  });

  test('a daily quota causes no compaction and no retry, and is named', async () => {
    const fixture = await createScriptedSession();
    await runScriptedTurn(fixture);
    const requestCount = fixture.provider.requests.length;
    fixture.script.agent = () =>
      createErrorResponse(429, 'Rate limit reached on tokens per day (TPD): Limit 100000, Used 99800, Requested 9000.');
    expect((await fixture.runTurn('More.')).error).toMatch(/quota.*tokens per day/);
    expect(fixture.provider.requests).toHaveLength(requestCount + 1);
    expect(listDecisions(fixture)).toEqual([]);
  });

  test('after undo, nothing is compacted until the request would not fit, and then the user is asked', async () => {
    const fixture = await createScriptedSession();
    await runScriptedTurn(fixture, 19, 1000);
    expect(listDecisions(fixture)).toEqual(['replaced']);
    await fixture.api.undoCheckpoint({ session: fixture.session });
    await fixture.restartKernel();
    expect((await fixture.runTurn('Go on.')).status).toBe('completed');
    expect(fixture.getTurnRequests().at(-1).text).toContain('SAID-0.');

    expect((await runScriptedTurn(fixture, 10, 1000, 'MORE')).error).toMatch(/paused/);
    expect(listDecisions(fixture)).toEqual(['replaced']);
    await fixture.compactSession();
    await fixture.api.resumeTurn({ session: fixture.session });
    expect((await fixture.api.waitForTurn({ session: fixture.session })).status).toBe('completed');
    expect((await fixture.getStatus()).isCompactionPaused).toBe(false);
  });
});

describe('triggers', () => {
  test('Compact summarizes the finished steps of a single turn of 50', async () => {
    const fixture = await createScriptedSession({ window: 200_000, files: createLargeFiles(1, 300) });
    fixture.script.agent = createResponseSequence(
      ...Array.from({ length: 50 }, (_, index) => ({ text: `Pass ${index}.`, ...createReadResponse('f0.txt') })),
    );
    await fixture.runTurn('Read it fifty times.');
    const { decision, tokensBefore, tokensAfter } = await fixture.compactSession();
    expect(decision).toBe('replaced');
    expect(tokensAfter).toBeLessThan(tokensBefore / 2);
  });

  test('with nothing to gain, no model is called and the reason is given', async () => {
    const fixture = await createScriptedSession();
    expect(await fixture.compactSession()).toMatchObject({ decision: 'unchanged', reason: 'nothing_to_fold' });
    await fixture.runTurn('Hello.');
    expect(await fixture.compactSession()).toMatchObject({ decision: 'unchanged', reason: 'no_gain' });
    expect(fixture.getSummaryRequests()).toEqual([]);
  });

  test('reported input that stays at 4,096 is detected, reported, and used as the context window', async () => {
    const fixture = await createScriptedSession();
    const getNextResponse = createResponseSequence(...createTextResponses(20, 500));
    fixture.script.agent = (request) => ({
      ...getNextResponse(request),
      usage: { input: Math.min(4096, request.tokens) },
    });
    expect((await fixture.runTurn('Work.')).status).toBe('completed');

    expect(fixture.readEvents('note').filter(({ code }) => code === 'silent_truncation')).toHaveLength(1);
    expect((await fixture.getStatus()).meter).toMatchObject({ window: 4096, windowSource: 'learned' });
    expect(fixture.getTurnRequests().filter(({ tokens }) => tokens > 4096).length).toBeLessThanOrEqual(2);
  });

  test('a well-formed summary of a silently truncated input is rejected', async () => {
    const fixture = await createScriptedSession();
    fixture.script.summarizer = ({ text, tokens }) => ({
      text: createValidSummary(text),
      usage: { input: Math.min(4096, tokens) },
    });
    await runScriptedTurn(fixture, 14, 1000);
    expect((await fixture.compactSession()).decision).toBe('replaced');
    expect(fixture.readEvents('decision')[0].attempts[0].validation).toBe('input_truncated');
    expect(
      fixture
        .getSummaryRequests()
        .slice(1)
        .filter(({ tokens }) => tokens > 4096),
    ).toEqual([]);
  });

  test('with automatic compaction off, a full window drops nothing and asks', async () => {
    const fixture = await createScriptedSession({
      settings: { autoCompact: false },
      files: createLargeFiles(12, 2500),
    });
    fixture.script.agent = createResponseSequence(
      ...Array.from({ length: 12 }, (_, index) => createReadResponse(`f${index}.txt`)),
    );
    expect((await fixture.runTurn('Read.')).error).toMatch(/automatic compaction is off/);
    expect(listDecisions(fixture)).toEqual([]);
    expect(await fixture.getStatus()).toMatchObject({
      notes: [{ code: 'needs_room' }],
      isResumable: true,
      meter: { thresholdTokens: null },
    });
  });

  test.each([
    [0.8, ['replaced']],
    [0.85, []],
  ])('at a threshold of %s, a long run well below it leads to %j', async (threshold, expected) => {
    const fixture = await createScriptedSession({ window: 200_000, settings: { threshold } });
    appendHistory(fixture, 100, 700);
    expect((await fixture.runTurn('Go on.')).status).toBe('completed');
    expect(fixture.getTurnRequests()[0].tokens).toBeLessThan(100_000);
    expect(listDecisions(fixture)).toEqual(expected);
  });

  test('a lower threshold compacts earlier', async () => {
    const fixture = await createScriptedSession({ settings: { threshold: 0.4 } });
    await runScriptedTurn(fixture, 12, 1000);
    expect(listDecisions(fixture)).toEqual(['replaced']);
  });
});

describe('the meter', () => {
  test("decreases immediately after a compaction, whatever the summarizer's own usage", async () => {
    const fixture = await createScriptedSession({
      summarizer: ({ text }) => ({ text: createValidSummary(text), usage: { input: 30_000, output: 900 } }),
    });
    await runScriptedTurn(fixture, 19, 1000);
    expect((await fixture.getStatus()).meter.tokens).toBeLessThan(12_000);
    await fixture.runTurn('Go on.');
    expect(listDecisions(fixture)).toEqual(['replaced']);
  });

  test('shows the last input, not the sum, and is anchored on reported usage', async () => {
    const fixture = await createScriptedSession();
    const getNextResponse = createResponseSequence(...createTextResponses(11, 5));
    fixture.script.agent = (request, index) => ({
      ...getNextResponse(request),
      usage: { input: 2000 + index * 30, cached: 1900 },
    });
    await fixture.runTurn('Work.');
    const { meter } = await fixture.getStatus();
    expect(meter.isCalibrated).toBe(true);
    expect(meter.tokens).toBeGreaterThan(2330);
    expect(meter.tokens).toBeLessThan(2400);
    expect(Object.values(meter.parts).reduce((sum, part) => sum + part)).toBe(meter.tokens);
  });

  test.each([[null], [{ input: 0 }], [{ input: 10 }]])('uses the estimate when usage is %j', async (usage) => {
    const fixture = await createScriptedSession();
    const getNextResponse = createResponseSequence(...createTextResponses(40, 900));
    fixture.script.agent = (request) => ({ ...getNextResponse(request), usage });
    expect((await fixture.runTurn('Work.')).status).toBe('completed');
    expect((await fixture.getStatus()).meter).toMatchObject({ isCalibrated: false, window: 32_000 });
    expect((await fixture.getStatus()).meter.tokens).toBeGreaterThan(fixture.getTurnRequests().at(-1).tokens * 0.9);
    expect(listRejected(fixture)).toEqual([]);
  });

  test('counts a 2 MB image as one image, and delivers it', async () => {
    const fixture = await createScriptedSession({ agent: () => ({ text: 'Seen.', usage: null }) });
    const image = createImage(2_000_000);
    await fixture.runTurn('Look.', [image]);
    expect((await fixture.getStatus()).meter.tokens).toBeLessThan(4000);
    expect(JSON.stringify(fixture.getTurnRequests()[0].messages)).toContain(image.data);
  });

  test('does not underestimate text after an image with a low token count', async () => {
    const fixture = await createScriptedSession({
      agent: () => ({ text: createFillerText('Seen', 5000), usage: { input: 1000 } }),
    });
    await fixture.runTurn('Look.', [createImage(100)]);
    expect((await fixture.getStatus()).meter.tokens).toBeGreaterThan(6000);
  });

  test('keeps the recent messages near their budget in Chinese', async () => {
    const fixture = await createScriptedSession();
    const createText = (index) =>
      Array.from({ length: 60 }, (_, line) => `第${index}步第${line}行检查了服务端的重试循环。`).join('\n');
    fixture.script.agent = createResponseSequence(
      ...createTextResponses(40, 1).map((step, index) => ({ ...step, text: createText(index) })),
    );
    expect((await fixture.runTurn('请继续。')).status).toBe('completed');
    const first = fixture.getTurnRequests().find((request) => request.text.includes('<pleat-record>'));
    expect(first.tokens).toBeGreaterThan(3000);
    expect(first.tokens).toBeLessThan(12_000);
    expect(listRejected(fixture)).toEqual([]);
  });
});
