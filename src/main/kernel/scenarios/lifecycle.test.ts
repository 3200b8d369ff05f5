import { describe, expect, test, vi } from 'vitest';
import { SessionHistory } from '../../ledger/history.ts';
import { createDeferred, createScriptedSession } from '../../testing/kernel.ts';
import {
  createErrorResponse,
  createResponseSequence,
  createTextResponses,
  extractSummaryMessage,
  runScriptedTurn,
} from '../../testing/scripts.ts';
import { createValidSummary } from '../../testing/summaries.ts';

/** Creates a compactable session whose summarizer streams, and then blocks until `summaryDeferred` resolves. */
async function createBlockedSummarizerSession(options) {
  const summaryDeferred = createDeferred();
  const summarizer = ({ text }) => ({ text: createValidSummary(text), hold: summaryDeferred.promise });
  const fixture = await createScriptedSession({ summarizer, ...options });
  await runScriptedTurn(fixture);
  const waitForSummaryRequest = (count = 1) => vi.waitUntil(() => fixture.getSummaryRequests().length >= count, 10_000);
  return Object.assign(fixture, { summaryDeferred, waitForSummaryRequest });
}

describe('a compaction in progress', () => {
  test('Stop aborts its request, no checkpoint is stored afterwards, and the breaker stays closed', async () => {
    const fixture = await createBlockedSummarizerSession();
    const compaction = fixture.compactSession();
    await fixture.waitForSummaryRequest();
    await fixture.api.stopTurn({ session: fixture.session });
    await vi.waitUntil(() => fixture.getSummaryRequests()[0].signal.aborted, 10_000);
    fixture.summaryDeferred.resolve();

    expect(await compaction).toMatchObject({ decision: 'unchanged', reason: 'cancelled' });
    expect(await fixture.getStatus()).toMatchObject({
      checkpoint: null,
      isBreakerOpen: false,
      notes: [],
      compactionProgress: null,
    });
  });

  test('messages sent before and during it are each delivered once, in order', async () => {
    const fixture = await createBlockedSummarizerSession();
    const responseDeferred = createDeferred();
    fixture.script.agent = createResponseSequence({ text: 'On it.', hold: responseDeferred.promise });
    const send = (text) => fixture.api.sendMessage({ session: fixture.session, text });
    await Promise.all([send('FIRST.'), send('SECOND.')]);
    const compaction = fixture.compactSession();
    await fixture.waitForSummaryRequest();
    await send('THIRD.');
    responseDeferred.resolve();
    await vi.waitUntil(async () => (await fixture.getStatus()).activity === 'idle', 10_000);
    await send('FOURTH.');
    fixture.summaryDeferred.resolve();
    await compaction;
    await fixture.api.waitForTurn({ session: fixture.session });
    await fixture.runTurn('FIFTH.');

    const expectedOrder = ['FIRST.', 'SECOND.', 'THIRD.', 'FOURTH.', 'FIFTH.'];
    expect(
      fixture
        .getTurnRequests()
        .at(-1)
        .text.match(/(FIRST|SECOND|THIRD|FOURTH|FIFTH)\./g),
    ).toEqual(expectedOrder);
    expect(
      fixture
        .readEvents('user')
        .slice(1)
        .map(({ text }) => text),
    ).toEqual(expectedOrder);
  });

  test('an undo in another process makes its result stale', async () => {
    const fixture = await createBlockedSummarizerSession();
    await fixture.compactSession({ noModel: true });
    await runScriptedTurn(fixture, 8, 1000, 'MORE');
    const compaction = fixture.compactSession();
    await fixture.waitForSummaryRequest();
    await fixture.openAdditionalKernel().api.undoCheckpoint({ session: fixture.session });
    fixture.summaryDeferred.resolve();
    expect(await compaction).toMatchObject({ decision: 'unchanged', reason: 'stale' });
    expect((await fixture.getStatus()).checkpoint).toBeNull();
  });

  test('a model switch makes its result stale', async () => {
    const fixture = await createBlockedSummarizerSession();
    const compaction = fixture.compactSession();
    await fixture.waitForSummaryRequest();
    await fixture.api.saveSettings({ model: { id: 'other', baseUrl: fixture.provider.baseUrl, window: 16_000 } });
    fixture.summaryDeferred.resolve();
    expect(await compaction).toMatchObject({ decision: 'unchanged', reason: 'stale' });
  });

  test('its checkpoint is not stored in a fork that is created during it', async () => {
    const fixture = await createBlockedSummarizerSession();
    await fixture.runTurn('Second message.');
    const compaction = fixture.compactSession();
    await fixture.waitForSummaryRequest();
    const { session: fork } = await fixture.api.rewindSession({
      session: fixture.session,
      seq: fixture.readEvents('user')[1].seq,
    });
    fixture.summaryDeferred.resolve();
    expect((await compaction).decision).toBe('replaced');
    expect(await fixture.api.listCheckpoints({ session: fork.id })).toEqual([]);
  });

  test('a second compaction waits for it, and another process is rejected', async () => {
    const fixture = await createBlockedSummarizerSession();
    const results = Promise.all([fixture.compactSession(), fixture.compactSession()]);
    await fixture.waitForSummaryRequest();
    await expect(fixture.openAdditionalKernel().api.compactSession({ session: fixture.session })).rejects.toThrow(
      /Another Pleat process/,
    );
    expect(fixture.getSummaryRequests()).toHaveLength(1);
    fixture.summaryDeferred.resolve();
    await results;
    const checkpoints = fixture.readEvents('checkpoint');
    expect(checkpoints.map(({ parent }) => parent)).toEqual([null, ...checkpoints.slice(0, -1).map(({ seq }) => seq)]);
  });

  test('quitting cancels it', async () => {
    const fixture = await createBlockedSummarizerSession();
    const compaction = fixture.compactSession();
    await fixture.waitForSummaryRequest();
    await fixture.restartKernel();
    expect((await compaction).reason).toBe('cancelled');
    expect(fixture.readEvents('checkpoint')).toEqual([]);
  });

  test('a slow summarizer finishes while it keeps streaming, and an idle one fails open', async () => {
    const fixture = await createBlockedSummarizerSession({ timing: { idleTimeoutMs: 1500 } });
    expect(await fixture.compactSession()).toMatchObject({ decision: 'failedOpen', reason: 'timeout' });
    fixture.script.summarizer = ({ text }) => ({ text: createValidSummary(text), chunkDelayMs: 12 });
    expect((await fixture.compactSession()).decision).toBe('replaced');
    expect(fixture.readEvents('decision')[1].durationMs, 'the duration exceeds idleTimeoutMs').toBeGreaterThan(1500);
  });
});

describe('summarizer errors', () => {
  test('a 401 leaves no checkpoint, and the note names the cause', async () => {
    const fixture = await createScriptedSession({
      summarizer: () => createErrorResponse(401, 'Incorrect API key provided'),
    });
    await runScriptedTurn(fixture);
    expect(await fixture.compactSession()).toMatchObject({ decision: 'failedOpen', reason: 'auth' });
    expect((await fixture.getStatus()).notes[0].text).toContain('Incorrect API key provided');
    expect(fixture.getSummaryRequests()).toHaveLength(1);
  });

  test('one transient provider error does not fail the compaction, and both calls are counted', async () => {
    const summarizer = ({ text }, index) =>
      index === 0 ? createErrorResponse(503, 'Overloaded') : { text: createValidSummary(text) };
    const fixture = await createScriptedSession({ summarizer });
    await runScriptedTurn(fixture);
    expect((await fixture.compactSession()).decision).toBe('replaced');
    expect(fixture.readEvents('decision')[0].attempts.map(({ validation }) => validation)).toEqual([
      'unavailable',
      'ok',
    ]);
  });

  test('a summarizer that spends its output on reasoning gets one retry with a higher output limit', async () => {
    const fixture = await createScriptedSession({
      summarizer: () => ({ reasoning: 'Let me think.', finishReason: 'length' }),
    });
    await runScriptedTurn(fixture);
    expect((await fixture.compactSession()).decision).toBe('failedOpen');
    const [first, second, third] = fixture.getSummaryRequests();
    expect(second.maxTokens).toBeGreaterThan(first.maxTokens);
    expect(third).toBeUndefined();
  });
});

describe('controls', () => {
  const serializeRequest = async (fixture) => JSON.stringify((await fixture.getContext()).messages);

  test('after Compact and a restart, the request is the summary message plus the recent messages', async () => {
    const fixture = await createScriptedSession();
    await runScriptedTurn(fixture);
    const { tokensAfter } = await fixture.compactSession();
    const expected = await fixture.getContext();
    expect(expected.meter.tokens).toBe(tokensAfter);
    await fixture.restartKernel();
    expect(await fixture.getContext()).toEqual(expected);
    await fixture.runTurn('Go on.');
    expect(fixture.getTurnRequests().at(-1).messages[1].content).toBe(expected.messages[1].content);
    expect(fixture.getTurnRequests().at(-1).text).not.toContain('SAID-0.');
  });

  test('undo restores each earlier request byte for byte', async () => {
    const fixture = await createScriptedSession();
    await runScriptedTurn(fixture, 14);
    const requests = [await serializeRequest(fixture)];
    for (const applyChange of [
      () => fixture.compactSession(),
      () => fixture.api.editSummary({ session: fixture.session, summary: 'My own words.' }),
      () => fixture.compactSession({ regenerate: true, focus: 'the socket' }),
    ]) {
      expect((await applyChange()).decision).toBe('replaced');
      requests.push(await serializeRequest(fixture));
    }
    expect(requests[2]).toContain('My own words.');
    expect(fixture.getSummaryRequests()[1].text).toMatch(/SAID-0\.[\s\S]*<focus>the socket/);
    for (const earlierRequest of requests.slice(0, -1).reverse()) {
      await fixture.api.undoCheckpoint({ session: fixture.session });
      expect(await serializeRequest(fixture)).toBe(earlierRequest);
    }
    await expect(fixture.api.undoCheckpoint({ session: fixture.session })).rejects.toThrow(/no active checkpoint/);
  });

  test('the second of two concurrent undos does not undo a checkpoint that it has not validated', async () => {
    const fixture = await createScriptedSession();
    for (const label of ['FIRST', 'SECOND']) {
      await runScriptedTurn(fixture, 8, 1000, label);
      await fixture.compactSession();
    }
    // Simulate a first checkpoint that exceeds the size limit for undo.
    const rangeSpy = vi.spyOn(SessionHistory.prototype, 'findRangeStart');
    rangeSpy.mockImplementation((to, _, from) => (from === 1 ? to : from));
    const undo = () => fixture.api.undoCheckpoint({ session: fixture.session });
    await Promise.allSettled([undo(), undo()]);
    rangeSpy.mockRestore();
    expect(fixture.readEvents('undo')).toHaveLength(1);
  });

  test('undo also restores a step that the same compaction truncated', async () => {
    const fixture = await createScriptedSession({ window: 8000 });
    const step = { type: 'step', parts: [{ type: 'call', id: 'a', tool: 'read', input: {} }] };
    const result = {
      type: 'result',
      step: 3,
      callId: 'a',
      tool: 'read',
      output: createTextResponses(1, 20_000)[0].text,
    };
    fixture.runWithLedger((ledger) => ledger.append(fixture.session, [{ type: 'user', text: 'Read.' }, step, result]));
    const expected = await serializeRequest(fixture);
    expect((await fixture.compactSession({ noModel: true })).tokensAfter).toBeLessThan(6000);
    await fixture.api.undoCheckpoint({ session: fixture.session });
    expect(await serializeRequest(fixture)).toBe(expected);
  });

  test('a preview changes nothing until it is applied, and its calls are counted when it is discarded', async () => {
    const fixture = await createScriptedSession();
    const { session } = fixture;
    await runScriptedTurn(fixture);
    const expected = await serializeRequest(fixture);
    expect((await fixture.compactSession({ preview: true })).decision).toBe('previewed');
    await fixture.api.discardPreview({ session });
    expect(fixture.readEvents('decision')).toMatchObject([{ reason: 'discarded', attempts: [{ validation: 'ok' }] }]);

    await fixture.compactSession({ preview: true });
    const { summaryMessage } = await fixture.api.getPreview({ session });
    expect(await serializeRequest(fixture)).toBe(expected);
    await fixture.api.applyPreview({ session });
    expect((await fixture.getContext()).messages[1].content).toBe(summaryMessage);
  });

  test('a pin applies at once, survives compactions verbatim, and is removed when unpinned', async () => {
    const fixture = await createScriptedSession();
    const { session } = fixture;
    const text = 'Port 8443 is "reserved" <always>.';
    const { pin } = await fixture.api.addPin({ session, text });
    await runScriptedTurn(fixture, 60);
    expect(fixture.readEvents('checkpoint').length).toBeGreaterThan(1);
    for (const request of fixture.getTurnRequests()) expect(extractSummaryMessage(request)).toContain(text);
    await fixture.api.removePin({ session, pin });
    expect(await serializeRequest(fixture)).not.toContain('8443');
  });

  test('a rewind to before a compaction restores the original messages, with no later content', async () => {
    const fixture = await createScriptedSession();
    await runScriptedTurn(fixture, 4, 1000, 'EARLY');
    const expected = await serializeRequest(fixture);
    await runScriptedTurn(fixture, 8, 1000, 'LATE');
    await fixture.compactSession();

    const { session, draft } = await fixture.api.rewindSession({
      session: fixture.session,
      seq: fixture.readEvents('user')[1].seq,
    });
    expect(draft).toBe('Work on the late module.');
    expect(JSON.stringify((await fixture.api.getContext({ session: session.id })).messages)).toBe(expected);
    await fixture.api.compactSession({ session: session.id });
    expect(JSON.stringify(await fixture.api.getContext({ session: session.id }))).not.toMatch(/LATE|late module/);
    expect(await fixture.api.verifyLedger({})).toEqual({ ok: true, problems: [] });
  });

  test('without a model, Compact keeps the last valid summary and the next model summary covers its messages', async () => {
    const fixture = await createScriptedSession();
    fixture.script.summarizer = ({ text }, index) => ({ text: createValidSummary(text, `- Summary number ${index}.`) });
    for (const [label, noModel] of [
      ['ONE', false],
      ['TWO', true],
    ]) {
      await runScriptedTurn(fixture, 10, 1000, label);
      await fixture.compactSession({ noModel });
    }
    expect(await serializeRequest(fixture)).toMatch(/author=\\"deterministic\\".*Summary number 0\..*The agent said/);
    await runScriptedTurn(fixture, 4, 1000, 'THREE');
    await fixture.compactSession();
    const laterRequests = fixture.getSummaryRequests().slice(1);
    expect(laterRequests[0].text).toContain('Summary number 0.');
    expect(laterRequests.map(({ text }) => text).join()).toContain('TWO-0. line 20');
  });
});
