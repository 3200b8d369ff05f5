import { describe, expect, test } from 'vitest';
import { createKernelFixture, createScriptedSession } from '../../testing/kernel.ts';
import { createLedgerFixture, createUserEvent } from '../../testing/ledger.ts';

const createStep = (input) => ({ type: 'step', parts: [], usage: { input, output: 1 } });
const createDecision = (decision, tokensBefore, tokensAfter, overrides = {}) => {
  return {
    type: 'decision',
    trigger: 'threshold',
    decision,
    tokensBefore,
    tokensAfter,
    attempts: [],
    durationMs: 5,
    ...overrides,
  };
};

async function createFixture(events) {
  const { api, dataDir } = createKernelFixture();
  const store = createLedgerFixture(dataDir);
  const { id: session } = await store.createSession(events);
  const getChart = async () =>
    (await api.getChartPoints({ session })).map(({ tokens, mark }) => (mark ? `${mark} ${tokens}` : tokens));
  return { ...store, api, session, getChart };
}

describe('chart', () => {
  test('uses reported input tokens or else the estimate, and marks context changes', async () => {
    const { getChart } = await createFixture([
      createStep(100),
      { type: 'step', parts: [], request: { epoch: '', estimate: 200 } },
      { type: 'step', parts: [] },
      createDecision('archived', 250, 150),
      createDecision('unchanged', 150, 150),
      createDecision('failedOpen', 150, 150),
      { type: 'checkpoint', author: 'model' },
      createDecision('replaced', 300, 50, { checkpoint: 7 }),
      { type: 'undo', checkpoint: 7, restores: null },
      createDecision('trimmed', 400, 90),
    ]);
    expect(await getChart()).toEqual([
      100,
      200,
      250,
      'archive 150',
      'failure 150',
      300,
      'compaction 50',
      'undo 300',
      400,
      'trim 90',
    ]);
  });

  test('an imported compaction takes the input tokens of the next step', async () => {
    const imported = { type: 'checkpoint', author: 'imported', tokensBefore: 950 };
    const { getChart, ledger, session } = await createFixture([createStep(900), imported]);
    expect(await getChart()).toEqual([900, 950, 'compaction 950']);
    ledger.append(session, [createStep(80), createStep(120)]);
    expect(await getChart()).toEqual([900, 950, 'compaction 80', 80, 120]);
  });

  test('an undo keeps what has been added since the compaction', async () => {
    const undo = { type: 'undo', checkpoint: 1, restores: null };
    const { getChart } = await createFixture([
      createDecision('replaced', 300, 50, { checkpoint: 1 }),
      createStep(70),
      undo,
    ]);
    expect((await getChart()).at(-1)).toBe('undo 320');
  });

  test('a long session is downsampled, keeping its endpoints, peaks and marks', async () => {
    const events = Array.from({ length: 5000 }, (_, index) => createStep(index === 2345 ? 99_999 : 1000 + index));
    events[4001] = createDecision('replaced', 7, 3);
    const points = await (await createFixture(events)).getChart();
    expect(points.length).toBeLessThan(700);
    expect([points[0], points.at(-1)]).toEqual([1000, 5999]);
    expect(points).toEqual(expect.arrayContaining([99_999, 7, 'compaction 3']));
  });

  test('incremental reads give the same points as one full read', async () => {
    const events = Array.from({ length: 9000 }, (_, index) =>
      index % 1100 === 700 ? createDecision('replaced', 7, 3) : createStep(1 + ((index * 7919) % 1009)),
    );
    const { getChart, ledger, session } = await createFixture([]);
    for (let start = 0; start < events.length; start += 350) {
      ledger.append(session, events.slice(start, start + 350));
      await getChart();
    }
    expect(await getChart()).toEqual(await (await createFixture(events)).getChart());
  });

  test('old events are not read again, and concurrent calls return the same points', async () => {
    const { getChart, ledger, session, corruptDatabase } = await createFixture([createStep(10), createStep(20)]);
    await getChart();
    corruptDatabase("UPDATE events SET body = ''");
    ledger.append(session, [createStep(30)]);
    expect(await Promise.all([getChart(), getChart()])).toEqual(Array(2).fill([10, 20, 30]));
  });
});

test('a report has the figures and codes, and no text, path or secret', async () => {
  const key = ['sk', 'ant', 'api03', 'Zx9'.repeat(14)].join('-');
  const attempt = { part: 1, parts: 2, finishReason: 'stop', inputTokens: null, outputTokens: 138, durationMs: 9 };
  const { api, session, corruptDatabase } = await createFixture([
    { type: 'meta', title: 'private title', cwd: '/private' },
    createUserEvent('private message'),
    { type: 'model', model: '/private/models/small.gguf', window: 8192 },
    { type: 'limit', key: 'http://private', window: 4096 },
    createDecision('failedOpen', 235_000, 235_000, {
      reason: 'malformed_summary',
      detail: 'private detail',
      attempts: [{ ...attempt, model: key, validation: 'malformed_summary', detail: 'private', rejected: 'private' }],
    }),
    { type: 'note', level: 'warning', code: 'failed_open', text: 'private note' },
  ]);
  corruptDatabase("UPDATE events SET body = 'private' WHERE seq = 2");
  const report = await api.getDiagnosticsReport({ session });
  expect(report).not.toMatch(/private|Zx9Zx9/);
  for (const line of [
    `Node ${process.versions.node}`,
    'model small.gguf, window 8,192',
    'learned window 4,096',
    'decision failedOpen, trigger threshold, reason malformed_summary, tokens 235,000 to 235,000',
    'finish reason stop, input tokens unknown, output tokens 138, validation malformed_summary',
    'warning failed_open',
    'event 2 does not match its digest',
  ]) {
    expect(report).toContain(line);
  }
});

test('decisions are sorted oldest first', async () => {
  const { api, session } = await createFixture([
    createDecision('archived', 2, 1),
    createUserEvent('x'),
    createDecision('unchanged', 1, 1),
  ]);
  expect(await api.listDecisions({ session })).toMatchObject([{ seq: 1 }, { seq: 3, decision: 'unchanged' }]);
  await expect(api.listDecisions({ session: 'other' })).rejects.toThrow('There is no session');
});

test('instructions and tools leave most of a 4k window to the session', async () => {
  const { runTurn, getStatus } = await createScriptedSession({
    window: 4096,
    agent: () => ({ text: 'Hello.', usage: null }),
  });
  await runTurn('Hello');
  const { instructions, tools } = (await getStatus()).meter.parts;
  expect(Math.min(instructions, tools)).toBeGreaterThan(0);
  expect(instructions + tools).toBeLessThan(800);
});
