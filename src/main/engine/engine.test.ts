import { describe, expect, test } from 'vitest';
import { createValidSummary } from '../testing/summaries.ts';
import { ContextOverflowError } from './context/overflow.ts';
import { decideAction } from './decide-action.ts';
import { Engine } from './engine.ts';
import { MemoryEventLog } from './memory-event-log.ts';

const WINDOW = 16_000;
const FIT_OPTIONS = { trigger: 'threshold', signal: new AbortController().signal };

/** An engine with no kernel and no database. Its clock fires a timeout only when the test calls `fireTimeouts`. */
function createEngineFixture({ summarize = async (prompt) => createValidSummary(prompt), autoCompact = true } = {}) {
  const log = new MemoryEventLog();
  const prompts = [];
  const timeouts = new Set();
  const summarizer = {
    id: 'm',
    window: WINDOW,
    async call({ messages, signal }) {
      prompts.push(messages[0].content);
      return { parts: [{ type: 'text', text: await summarize(messages[0].content, signal) }], finishReason: 'stop' };
    },
  };
  const host = {
    setup: { model: 'm', window: WINDOW, windowSource: 'setting', instructions: '', tools: '', threshold: 0.8 },
    autoCompact,
    timeouts: { idleTimeoutMs: 1000, backoffMs: 0 },
    getSummarizer: async () => summarizer,
  };
  const clock = {
    now: () => 0,
    sleep: async () => {},
    setTimeout(callback) {
      timeouts.add(callback);
      return () => timeouts.delete(callback);
    },
  };
  const engine = new Engine(log, host, clock);
  return {
    log,
    engine,
    prompts,
    fireTimeouts() {
      for (const callback of timeouts) callback();
    },
    /** Appends text that no archive can shrink, until the request has `fraction` of the available tokens. */
    fillContext(fraction) {
      for (let index = 0; engine.measure().budget.used < engine.measure().budget.available * fraction; index++) {
        engine.append(() => [
          { type: 'user', text: `Explain reconnect_${index} in the socket client.` },
          { type: 'step', parts: [{ type: 'text', text: `reconnect_${index} doubles the retry delay. `.repeat(30) }] },
        ]);
      }
    },
    listDecisions: () => log.findAll('decision').map(({ decision }) => decision),
  };
}

describe('decideAction', () => {
  const running = { running: {} };
  test.each([
    ['below the threshold', 0.3, {}, [], 'send'],
    ['above the threshold', 0.9, {}, [], 'compact'],
    ['above the threshold, during a compaction', 0.9, running, [], 'send'],
    ['above the threshold, with the circuit breaker open', 0.9, { isBreakerOpen: true }, [], 'send'],
    ['too large', 1.2, {}, [], 'compact'],
    ['too large, during a compaction', 1.2, running, ['compact'], 'wait'],
    ['too large, after a compaction', 1.2, {}, ['compact', 'wait'], 'trim'],
    ['too large, with the circuit breaker open', 1.2, { isBreakerOpen: true }, [], 'trim'],
    ['too large, after two trims', 1.2, {}, ['compact', 'trim', 'trim'], 'ask'],
  ])('a request that is %s', (_, fraction, state, previousActions, expected) => {
    const { log, engine, fillContext } = createEngineFixture();
    fillContext(fraction);
    const length = log.getLength();
    const action = decideAction({ measured: engine.measure(), engine: state, autoCompact: true, previousActions });
    expect([action.type, log.getLength()]).toEqual([expected, length]);
  });
});

describe('the executor', () => {
  test('returns a request that fits without waiting, and uses the background compaction afterwards', async () => {
    const { engine, prompts, fillContext, listDecisions } = createEngineFixture();
    fillContext(0.9);
    const before = await engine.ensureRequestFits(FIT_OPTIONS);
    expect(before.context.checkpoint).toBeUndefined();
    await engine.waitUntilIdle();
    const after = await engine.ensureRequestFits(FIT_OPTIONS);
    expect(after.context.checkpoint.author).toBe('model');
    expect(after.usage.tokens).toBeLessThan(before.usage.tokens / 2);
    expect([prompts.length, listDecisions()]).toEqual([1, ['replaced']]);
  });

  test('trims when every summary is rejected and the request does not fit', async () => {
    const { engine, fillContext, listDecisions } = createEngineFixture({ summarize: async () => 'done' });
    fillContext(1.2);
    expect((await engine.ensureRequestFits(FIT_OPTIONS)).fits).toBe(true);
    expect([listDecisions(), engine.state.isBreakerOpen]).toEqual([['failedOpen', 'trimmed'], true]);
  });

  test('stops waiting for a summarizer at the deadline, and trims', async () => {
    const fixture = createEngineFixture({
      summarize: (_, signal) =>
        new Promise((resolve) => {
          signal.addEventListener('abort', () => resolve(''));
          fixture.fireTimeouts();
        }),
    });
    fixture.fillContext(1.2);
    await fixture.engine.ensureRequestFits(FIT_OPTIONS);
    expect(fixture.log.findAll('decision')).toMatchObject([{ reason: 'timeout' }, { decision: 'trimmed' }]);
  });

  test("the deadline does not abort a user's compaction that is queued", async () => {
    const fixture = createEngineFixture({
      summarize: async (prompt) => {
        if (fixture.prompts.length === 1) fixture.fireTimeouts();
        return createValidSummary(prompt);
      },
    });
    fixture.fillContext(1.2);
    const request = fixture.engine.ensureRequestFits(FIT_OPTIONS);
    const [result] = await Promise.all([fixture.engine.compact('manual'), request]);
    expect(fixture.log.findFirst('decision')).toMatchObject({ trigger: 'threshold', reason: 'timeout' });
    expect(result.decision).not.toBe('failedOpen');
  });

  test('stops waiting for a compaction when its signal is aborted', async () => {
    const { engine, fillContext } = createEngineFixture({ summarize: () => new Promise(() => {}) });
    fillContext(1.2);
    const controller = new AbortController();
    const request = engine.ensureRequestFits({ ...FIT_OPTIONS, signal: controller.signal });
    controller.abort();
    await expect(request).rejects.toThrow('aborted');
  });

  test('starts no automatic compaction when that is off', async () => {
    const { engine, fillContext, listDecisions } = createEngineFixture({ autoCompact: false });
    fillContext(0.9);
    await engine.compactAutomatically('threshold');
    expect(listDecisions()).toEqual([]);
  });

  test('appends nothing when automatic compaction is off and the request does not fit', async () => {
    const { log, engine, fillContext } = createEngineFixture({ autoCompact: false });
    fillContext(1.2);
    const length = log.getLength();
    await expect(engine.ensureRequestFits(FIT_OPTIONS)).rejects.toThrow(ContextOverflowError);
    expect(log.getLength()).toBe(length);
  });

  test('records the size that an archive left', async () => {
    const { log, engine } = createEngineFixture();
    const steps = Array.from({ length: 30 }, (_, index) => [
      { type: 'step', parts: [{ type: 'call', id: `c${index}`, tool: 'read', input: {} }] },
      {
        type: 'result',
        step: 2 + index * 2,
        callId: `c${index}`,
        tool: 'read',
        output: 'retry the socket\n'.repeat(100),
      },
    ]);
    engine.append(() => [{ type: 'user', text: 'Go.' }, ...steps.flat()]);
    const { usage } = await engine.ensureRequestFits(FIT_OPTIONS);
    expect(log.findAll('decision')).toMatchObject([{ decision: 'archived', tokensAfter: usage.tokens }]);
  });

  test('uses a checkpoint that another engine appended, and starts no second compaction', async () => {
    const { log, engine, prompts, fillContext } = createEngineFixture();
    fillContext(0.9);
    const host = { setup: engine.measure().setup, getSummarizer: async () => null };
    const { checkpoint } = await new Engine(log, host).compact('manual');
    expect((await engine.ensureRequestFits(FIT_OPTIONS)).context.checkpoint.seq).toBe(checkpoint);
    await engine.waitUntilIdle();
    expect(prompts).toEqual([]);
  });

  test('undo restores the request', async () => {
    const { engine, fillContext } = createEngineFixture();
    fillContext(0.5);
    const { messages } = engine.measure().request;
    expect((await engine.compact('manual')).decision).toBe('replaced');
    engine.undo();
    expect(engine.measure().request.messages).toEqual(messages);
  });
});
