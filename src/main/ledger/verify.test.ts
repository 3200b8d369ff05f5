import { readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { createLedgerFixture, createUserEvent, createUserEvents } from '../testing/ledger.ts';
import { verifyLedger } from './verify.ts';

test('an intact ledger passes, with progress up to its last event', async () => {
  const { ledger, createSession } = createLedgerFixture();
  const { id, history } = await createSession(createUserEvents(1200));
  ledger.append(id, [{ type: 'checkpoint', through: 9, digest: history.getDigest(9) }]);
  await ledger.fork(id, 1201, []);
  const reports = [];
  const result = await verifyLedger(ledger, { progress: (...report) => reports.push(report) });
  expect(result).toEqual({ ok: true, problems: [] });
  expect(reports.length).toBeGreaterThan(4);
  expect(reports.at(-1)).toEqual([2402, 2402]);
});

test.each([
  ["UPDATE events SET body = replace(body, 'message', 'massage') WHERE seq = 3", 'event 3 does not match its digest'],
  ["UPDATE events SET digest = 'x' WHERE seq = 5", 'event 5 does not match its digest'],
  ["UPDATE events SET type = 'pin' WHERE seq = 2", 'event 2 has type pin in its row, which differs from its body'],
  ['DELETE FROM events WHERE seq = 1', 'event 1 is missing'],
  ['DELETE FROM events WHERE seq IN (2, 3)', 'events 2 to 3 are missing'],
  ['DELETE FROM events WHERE seq = 5', 'it should have 5 events but ends at 4'],
  ['DELETE FROM events', 'it should have 5 events but ends at 0'],
])('%s', async (sql, expectedProblem) => {
  const { ledger, createSession, corruptDatabase } = createLedgerFixture();
  const { id } = await createSession(createUserEvents(5));
  corruptDatabase(sql);
  const intactSession = await createSession(createUserEvents(2));
  expect(await verifyLedger(ledger)).toEqual({ ok: false, problems: [`Session ${id}: ${expectedProblem}.`] });
  expect((await verifyLedger(ledger, { session: intactSession.id })).ok).toBe(true);
});

test('a checkpoint must have the digest of its last compacted event', async () => {
  const { ledger, createSession } = createLedgerFixture();
  const { id, history } = await createSession(createUserEvents(3));
  ledger.append(id, [{ type: 'checkpoint', through: 3, digest: history.getDigest(2) }]);
  expect((await verifyLedger(ledger)).problems).toEqual([expect.stringContaining('checkpoint 4 does not match')]);
});

test('problems beyond the first 100 are only counted', async () => {
  const { ledger, createSession, corruptDatabase } = createLedgerFixture();
  await createSession(createUserEvents(130));
  corruptDatabase("UPDATE events SET body = ''");
  expect((await verifyLedger(ledger)).problems.slice(100)).toEqual(['And 30 more problems.']);
});

test('a corrupt page is reported, not thrown', async () => {
  const fixture = createLedgerFixture();
  await fixture.createSession([
    ...createUserEvents(300),
    createUserEvent('corrupt this page'),
    ...createUserEvents(300),
  ]);
  fixture.ledger.close();
  const bytes = readFileSync(fixture.ledger.file);
  const pageOffset = Math.floor(bytes.indexOf('corrupt this page') / 4096) * 4096;
  writeFileSync(fixture.ledger.file, bytes.fill(0xff, pageOffset, pageOffset + 4096));
  const { ok, problems } = await verifyLedger(createLedgerFixture(fixture.dataDir).ledger);
  expect(ok).toBe(false);
  expect(problems[0]).toContain('The database file is damaged');
  expect(problems.at(-1)).toContain('cannot be read');
});

test('a concurrently deleted session is not reported as corrupt', async () => {
  const { ledger, createSession } = createLedgerFixture();
  const { id } = await createSession(createUserEvents(3000));
  let deletion: Promise<void> | undefined;
  const progress = (verifiedCount) => {
    if (verifiedCount > 0) deletion ??= ledger.deleteSession(id);
  };
  expect((await verifyLedger(ledger, { progress })).problems).toEqual([]);
  await deletion;
});

test.each([0, 500])('verification can be aborted after %i events', async (abortAfterCount) => {
  const { ledger, createSession } = createLedgerFixture();
  await createSession(createUserEvents(3000));
  const controller = new AbortController();
  const progress = (verifiedCount) => verifiedCount >= abortAfterCount && setImmediate(() => controller.abort());
  await expect(verifyLedger(ledger, { signal: controller.signal, progress })).rejects.toThrow('aborted');
});
