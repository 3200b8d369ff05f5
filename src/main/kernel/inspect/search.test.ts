import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { createKernelFixture, createScriptedSession } from '../../testing/kernel.ts';
import { createLedgerFixture, createUserEvent, createUserEvents } from '../../testing/ledger.ts';

const createCallStep = (tool, input) => ({ type: 'step', parts: [{ type: 'call', id: 'call_7', tool, input }] });
const createResult = (tool, output) => ({ type: 'result', step: 1, callId: 'call_7', tool, output });

async function createFixture(events) {
  const { api, dataDir } = createKernelFixture();
  const store = createLedgerFixture(dataDir);
  const { id } = await store.createSession(events);
  const search = (query, options) => api.searchEvents({ session: id, query, ...options });
  return { ...store, api, id, search, findSeqs: async (query) => (await search(query)).map(({ seq }) => seq) };
}

test('finds words, paths, punctuation and any script, in each kind of text', async () => {
  const { findSeqs } = await createFixture([
    {
      ...createUserEvent('请修复重试循环, ÉTÉ İstanbul ΟΔΟΣΤΡΩΜΑ'),
      images: [{ mediaType: 'image/png', data: 'QUJDREVG' }],
    },
    createCallStep('edit', { path: 'C:\\src\\retry.ts', oldText: 'say("100%_a*")\nnext' }),
    createResult('edit', '再試行ループ OR NOT retry'),
    { type: 'checkpoint', summary: 'A capped exponent', appendix: 'npm test failed' },
    { type: 'pin', text: 'Keep the schema' },
    { type: 'step', parts: [{ type: 'reasoning', text: 'Perhaps jitter', metadata: { x: { signature: 'sealed' } } }] },
    { type: 'instructions', text: 'retry' },
  ]);
  const expected = {
    重试: [1],
    'été istanbul οδος': [1],
    'c:\\SRC\\retry.ts': [2],
    '("100%_a*")': [2],
    '"': [2],
    試行ル: [3],
    'NOT　OR': [3],
    RETRY: [3, 2],
    'failed capped': [4],
    schema: [5],
    jitter: [6],
  };
  for (const [query, seqs] of Object.entries(expected)) expect([query, await findSeqs(query)]).toEqual([query, seqs]);
  for (const query of ['retry schema', 'r.try', 'oldText', 'type', 'QUJD', 'call_7', 'sealed', '\\nnext', 'nnext']) {
    expect([query, await findSeqs(query)]).toEqual([query, []]);
  }
});

test('any substring of a message finds it', async () => {
  const { ledger, id, search } = await createFixture([]);
  const text = fc.oneof(fc.string({ unit: 'binary', maxLength: 8 }), fc.string({ unit: 'binary-ascii', maxLength: 8 }));
  const property = fc.asyncProperty(text, text, text, async (prefix, substring, suffix) => {
    fc.pre(substring.trim() !== '');
    const seq = ledger.append(id, [createUserEvent(prefix + substring + suffix)]);
    expect(await search(substring, { limit: 1 })).toMatchObject([{ seq }]);
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test('an excerpt is one short line around the phrase, in whole characters', async () => {
  const { search } = await createFixture([
    createUserEvent(`needle ${'İ😀'.repeat(400)} the\tfine Needle\n${'😀'.repeat(400)}`),
  ]);
  const [{ excerpt }] = await search('fine needle');
  expect(excerpt).toMatch(/^….* the fine Needle 😀.*…$/);
  expect(excerpt.length).toBeLessThan(210);
  expect(excerpt.isWellFormed()).toBe(true);
});

test('searches all sessions, newest first, and stops at the limit', async () => {
  const { api, id, createSession } = await createFixture(createUserEvents(1200));
  const newer = await createSession(createUserEvents(2));
  const hits = await api.searchEvents({ query: 'message', limit: 3 });
  expect(hits.map(({ session, seq }) => `${session} ${seq}`)).toEqual([`${newer.id} 2`, `${newer.id} 1`, `${id} 1200`]);
});

test('can be cancelled, and rejects an unknown session or a query over the length limit', async () => {
  const { api, search } = await createFixture(createUserEvents(3000));
  const pendingSearch = search('absent', { job: 'one' }).catch((error) => error);
  await api.cancelJob({ job: 'one' });
  expect(await pendingSearch).toBeInstanceOf(Error);
  await expect(search('x', { session: 'other' })).rejects.toThrow('There is no session');
  await expect(search('x'.repeat(1001))).rejects.toThrow('at most 1,000');
});

test("the agent's recall finds user input, and never its own searches", async () => {
  const { runTurn, readEvents } = await createScriptedSession({
    agent: (_, step) => (step < 2 ? { calls: [{ tool: 'recall', input: { query: 'zebra' } }] } : { text: 'Done.' }),
  });
  await runTurn('The password hint is zebra.');
  const line = `seq ${readEvents('user')[0].seq} (user): The password hint is zebra.`;
  expect(readEvents('result').map(({ output }) => output)).toEqual([line, line]);
});

test('a character is found by its lower case, also where SQLite does not case-compaction it', async () => {
  const casedCharacters = Array.from({ length: 0x20000 }, (_, code) => String.fromCodePoint(code)).filter(
    (character) => character.toLowerCase() !== character && character !== 'İ',
  );
  const { findSeqs } = await createFixture([
    createUserEvent(casedCharacters.map((character, index) => `${index}${character}`).join(' ')),
  ]);
  for (const [index, character] of casedCharacters.entries()) {
    expect([character, await findSeqs(`${index}${character.toLowerCase()}`)]).toEqual([character, [1]]);
  }
});

test('hits are sorted newest first from a session of many blocks, with rows of any size', async () => {
  const texts = Array.from({ length: 2000 }, (_, index) => (index % 7 === 0 ? 'lamp' : 'lens'));
  for (const index of [0, 1, 1249, 1250, 1749, 1750]) texts[index] = `${'x'.repeat(1_100_000)} lamp`;
  const { search } = await createFixture(texts.map((text) => createUserEvent(text)));
  const expected = texts.flatMap((text, index) => (text.endsWith('lamp') ? [index + 1] : [])).reverse();
  expect((await search('lamp', { limit: 2000 })).map(({ seq }) => seq)).toEqual(expected);
});
