import { createHash } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { createLedgerFixture, createUserEvent, createUserEvents } from '../testing/ledger.ts';

const getSeqs = (events) => events.map(({ seq }) => seq);
const createFacts = (through) => ({ through, files: [] });
const countRows = (ledger, table) => ledger.queryValue(`SELECT count(*) FROM ${table}`);

describe('appending', () => {
  test('each digest is the hash of the previous digest and the stored bytes', async () => {
    const { ledger, createSession } = createLedgerFixture();
    const { id, history } = await createSession([createUserEvent('一'), createUserEvent('two')]);
    expect(ledger.append(id, [createUserEvent('😀')])).toBe(3);
    let digest = '';
    for (const { seq, body } of ledger.prepareStatement('SELECT seq, body FROM events ORDER BY seq').all()) {
      digest = createHash('sha256').update(digest).update(body).digest('hex');
      expect(history.getDigest(seq)).toBe(digest);
    }
  });

  test('text round-trips, except that a lone surrogate is replaced', async () => {
    const { history } = await createLedgerFixture().createSession([
      createUserEvent('a\0b\u2028 \\ud83d 😀'),
      createUserEvent('cut \ud83d'),
    ]);
    expect(history.read().map(({ text }) => text)).toEqual(['a\0b\u2028 \\ud83d 😀', 'cut \ufffd']);
    expect(history.damaged.size).toBe(0);
  });

  test('a lone surrogate in an argument name is replaced', async () => {
    const call = { type: 'call', id: '1', tool: 'x', input: { 'a\ud83d': 1 } };
    const { history } = await createLedgerFixture().createSession([{ type: 'step', parts: [call] }]);
    expect(history.get(1).parts[0].input).toEqual({ 'a\ufffd': 1 });
  });

  test('a batch is appended atomically', async () => {
    const { ledger, createSession } = createLedgerFixture();
    const { id, history } = await createSession(createUserEvents(1));
    expect(() => ledger.append(id, [createUserEvent('fine'), { type: 'user', text: 1n }])).toThrow();
    expect([history.getLength(), ledger.getSession(id).events]).toEqual([1, 1]);
  });

  test("the session's row is derived from its events", async () => {
    const { ledger, createSession } = createLedgerFixture();
    const { id } = await createSession([{ type: 'meta', title: 'Old', cwd: '/work', format: 'pi' }]);
    ledger.append(id, [
      { type: 'meta', title: 'New' },
      { type: 'step', parts: [], cost: 0.5 },
    ]);
    ledger.append(id, [{ type: 'decision', cost: 0.25 }]);
    expect(ledger.listSessions()).toMatchObject([
      { id, title: 'New', cwd: '/work', format: 'pi', events: 4, cost: 0.75 },
    ]);
  });

  test('rows cannot be changed, replaced or removed', async () => {
    const { ledger, createSession } = createLedgerFixture();
    await createSession(createUserEvents(2));
    const replaceSql = "INSERT OR REPLACE INTO events SELECT session, seq, type, digest, '{}' FROM events";
    for (const sql of ["UPDATE events SET body = '{}'", 'DELETE FROM events WHERE seq = 2', replaceSql]) {
      expect(() => ledger.prepareStatement(sql).run()).toThrow('only grows');
    }
  });
});

describe('reading', () => {
  test('by range, type, order and exclusion, within one session', async () => {
    const { createSession } = createLedgerFixture();
    await createSession(createUserEvents(9));
    const pin = { type: 'pin', text: 'x' };
    const { history } = await createSession([
      createUserEvent('a'),
      pin,
      createUserEvent('b'),
      pin,
      createUserEvent('c'),
    ]);
    expect(getSeqs(history.read({ from: 2, to: 4 }))).toEqual([2, 3, 4]);
    expect(getSeqs(history.read({ skip: [1, 4], newestFirst: true }))).toEqual([5, 3, 2]);
    expect(getSeqs(history.findAll('pin', { from: 3 }))).toEqual([4]);
    expect([history.findLast('user', { to: 4 }).text, history.findLast('undo'), history.get(6)]).toEqual([
      'b',
      undefined,
      undefined,
    ]);
  });

  test('a scan yields each event once, in batches, during concurrent appends', async () => {
    const { ledger, createSession } = createLedgerFixture();
    const { id, history } = await createSession([
      ...createUserEvents(1100),
      createUserEvent('x'.repeat(900_000)),
      createUserEvent('last'),
    ]);
    for (const newestFirst of [false, true]) {
      const expected = getSeqs(history.read({ newestFirst }));
      const batches = [];
      for await (const events of history.scan({ newestFirst })) {
        batches.push(getSeqs(events));
        ledger.append(id, createUserEvents(1));
      }
      expect(batches.length).toBeGreaterThan(3);
      expect(batches.flat()).toEqual(expected);
    }
  });

  test('a scan stops when it is aborted', async () => {
    const { history } = await createLedgerFixture().createSession(createUserEvents(1100));
    const controller = new AbortController();
    const scan = history.scan({}, controller.signal);
    await scan.next();
    controller.abort();
    await expect(scan.next()).rejects.toThrow('aborted');
  });
});

describe('corruption', () => {
  test('an altered message is detected and kept; any other corrupt event becomes a placeholder', async () => {
    const { createSession, corruptDatabase } = createLedgerFixture();
    const { history } = await createSession([
      createUserEvent('one'),
      { type: 'unrule', text: 'one' },
      createUserEvent('x'),
      createUserEvent('y'),
      createUserEvent('z'),
    ]);
    corruptDatabase(`UPDATE events SET body = replace(body, 'one', 'uno');
      UPDATE events SET body = 'not JSON' WHERE seq = 3; UPDATE events SET body = '{"type":"user"}' WHERE seq = 4`);
    expect(history.read().map((event) => event.code ?? event.text)).toEqual([
      'uno',
      ...Array(3).fill('source_hash_mismatch'),
      'z',
    ]);
    expect([...history.damaged]).toEqual([1, 2, 3, 4]);
    expect(history.findLast('unrule')).toBeUndefined();
  });

  test('a corrupt facts snapshot falls back to the previous one', async () => {
    const { createSession, corruptDatabase } = createLedgerFixture();
    const { history } = await createSession(createUserEvents(6));
    for (const through of [2, 4]) history.saveFactsSnapshot(createFacts(through));
    expect([1, 3, 6].map((seq) => history.loadFactsSnapshot(seq))).toEqual([undefined, createFacts(2), createFacts(4)]);
    corruptDatabase("UPDATE snapshots SET body = '{}' WHERE seq = 4");
    expect(history.loadFactsSnapshot(6)).toEqual(createFacts(2));
  });
});

describe('sessions', () => {
  test('a fork has the same digests and facts snapshot up to the fork point, and no later event', async () => {
    const { ledger, createSession } = createLedgerFixture();
    const { id, history } = await createSession([{ type: 'meta', title: 'One' }, ...createUserEvents(700)]);
    for (const through of [300, 650]) history.saveFactsSnapshot(createFacts(through));
    const info = await ledger.fork(id, 600, [createUserEvent('other way')]);
    const fork = ledger.getHistory(info.id);
    expect(info).toMatchObject({ title: 'One', events: 601 });
    expect(fork.getDigest(600)).toBe(history.getDigest(600));
    expect([fork.get(601).text, fork.loadFactsSnapshot(1000), history.getLength()]).toEqual([
      'other way',
      createFacts(300),
      701,
    ]);
  });

  test('a session is listed only after it is populated, and a failure leaves no rows', async () => {
    const { ledger } = createLedgerFixture();
    const creation = ledger.createSession(async (id) => {
      ledger.append(id, createUserEvents(700));
      expect(ledger.listSessions()).toEqual([]);
      throw new Error('Bad line');
    });
    await expect(creation).rejects.toThrow('Bad line');
    expect([countRows(ledger, 'events'), countRows(ledger, 'sessions')]).toEqual([0, 0]);
  });

  test('a delete removes all rows of one session, and later appends to it fail', async () => {
    const { ledger, createSession } = createLedgerFixture();
    const [{ id, history }, otherSession] = [
      await createSession(createUserEvents(1200)),
      await createSession(createUserEvents(2)),
    ];
    history.saveFactsSnapshot(createFacts(5));
    await ledger.deleteSession(id);
    expect(() => ledger.getSession(id)).toThrow('There is no session');
    expect(() => ledger.append(id, createUserEvents(1))).toThrow('has been deleted');
    expect(ledger.listSessions()).toMatchObject([{ id: otherSession.id }]);
    expect([countRows(ledger, 'events'), countRows(ledger, 'snapshots')]).toEqual([2, 0]);
  });
});
