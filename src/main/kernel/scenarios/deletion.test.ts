import { appendFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Ledger } from '../../ledger/ledger.ts';
import { createCliFixture } from '../../testing/command.ts';
import { createKernelFixture } from '../../testing/kernel.ts';
import {
  copyReleasedLedger,
  findFilesContaining,
  getDirectorySize,
  runSql,
  storeSession,
} from '../../testing/storage.ts';
import { canMountTmpfs, mountTmpfs } from '../../testing/tmpfs.ts';

const MB = 2 ** 20;
const INTACT_RESULT = { ok: true, problems: [] };
const LEDGER_KINDS = [
  ['a new ledger', (directory) => directory],
  ['a ledger without auto_vacuum', copyReleasedLedger],
];

test.each(LEDGER_KINDS)(
  'a delete erases the text and frees the space of %s that another process has open',
  async (_, prepareDirectory) => {
    const fixture = createKernelFixture();
    const dataDir = prepareDirectory(join(fixture.root, 'ledger'));
    const { api } = fixture.openAdditionalKernel({ dataDir, watch: true });
    const keptSession = await storeSession(dataDir, 'KEPT');
    const session = await storeSession(dataDir, 'ERASED', 1000, 3000);
    await api.getStatus({ session });
    const ledger = new Ledger(dataDir);
    ledger.getHistory(session).saveFactsSnapshot({ through: 1, files: ['ERASED'] });
    ledger.close();
    for (const name of ['pleat.log', 'pleat.log.1']) {
      appendFileSync(
        join(dataDir, name),
        `é (import, session ${keptSession})\nERASED (import, session ${session})\nlast\n`,
      );
    }

    expect((await createCliFixture().runPleat('delete', session, '--data', dataDir)).exitCode).toBe(0);
    expect(findFilesContaining(dataDir, 'ERASED')).toEqual([]);
    expect(getDirectorySize(dataDir)).toBeLessThan(MB);
    expect(readFileSync(join(dataDir, 'pleat.log.1'), 'utf8')).toMatch(/^é \(import, session \w+\)\n +\nlast\n$/);
    await api.addPin({ session: keptSession, text: 'Still writable' });
    expect(await api.verifyLedger({})).toEqual(INTACT_RESULT);
  },
);

test('a delete erases the copies that earlier deletes left in pages of other sessions', async () => {
  const { api, dataDir, runWithLedger } = createKernelFixture();
  const ids = [];
  for (let index = 0; index < 6; index++) ids.push(await storeSession(dataDir, `MARK${index}`, 0));
  runWithLedger((ledger) => {
    let seed = 1;
    const nextInteger = (limit) => {
      seed = (seed * 48_271) % 2_147_483_647;
      return seed % limit;
    };
    ledger.runTransaction(() => {
      for (let row = 0; row < 4000; row++) {
        const index = nextInteger(ids.length);
        ledger.append(ids[index], [{ type: 'user', text: `MARK${index} `.repeat(1 + nextInteger(150)) }]);
      }
    });
  });
  for (const [index, session] of ids.slice(0, -1).entries()) {
    await api.deleteSession({ session });
    expect(findFilesContaining(dataDir, `MARK${index}`)).toEqual([]);
  }
  expect(await api.verifyLedger({})).toEqual(INTACT_RESULT);
});

test('a delete while another process writes loses none of its events', async () => {
  const { api, dataDir } = createKernelFixture();
  const [keptSession, session] = [await storeSession(dataDir, 'KEPT', 0), await storeSession(dataDir, 'ERASED', 5000)];
  const writer = new Ledger(dataDir);
  onTestFinished(() => writer.close());
  let lastSeq = 0;
  const timer = setInterval(
    () => (lastSeq = writer.append(keptSession, [{ type: 'user', text: 'x'.repeat(5000) }])),
    5,
  );
  await api.deleteSession({ session }).finally(() => clearInterval(timer));
  expect(findFilesContaining(dataDir, 'ERASED')).toEqual([]);
  expect(lastSeq).toBeGreaterThan(1);
  expect([await api.listSessions(), await api.verifyLedger({})]).toMatchObject([
    [{ id: keptSession, events: lastSeq }],
    INTACT_RESULT,
  ]);
});

test('a delete that a reader blocks reports that text remains, and the next start completes it', async () => {
  const fixture = createKernelFixture();
  const session = await storeSession(fixture.dataDir, 'ERASED');
  const reader = new Database(join(fixture.dataDir, 'ledger.db')).exec('BEGIN; SELECT count(*) FROM events');
  await expect(fixture.api.deleteSession({ session })).rejects.toThrow(/text may still be in .* keeps it locked/);
  expect(await fixture.api.listSessions()).toEqual([]);
  reader.close();
  await fixture.restartKernel();
  await fixture.api.deleteSession({ session });
  expect(findFilesContaining(fixture.dataDir, 'ERASED')).toEqual([]);
});

test.each(LEDGER_KINDS)('a delete in %s that is killed is completed at the next start', async (_, prepareDirectory) => {
  const { runPleat, runPleatJson, dataDir } = createCliFixture();
  prepareDirectory(dataDir);
  const keptSession = await storeSession(dataDir, 'KEPT', 500);
  const session = await storeSession(dataDir, 'ERASED', 20_000);
  const observer = new Ledger(dataDir);
  onTestFinished(() => observer.close());
  const deleteProcess = runPleat('delete', session);
  const countRows = () => observer.queryValue('SELECT count(*) FROM events WHERE session = ?', session);
  await expect.poll(countRows, { interval: 1, timeout: 30_000 }).toBeLessThan(20_000);
  deleteProcess.kill('SIGKILL');
  await deleteProcess;
  expect((await runPleatJson('verify')).value).toEqual(INTACT_RESULT);
  expect(findFilesContaining(dataDir, 'ERASED')).toEqual([]);
  expect(observer.getSession(keptSession).events).toBe(501);
});

test.each(['fails', 'is cancelled'])('an import that %s leaves no text and no space behind', async (outcome) => {
  const { api, kernel, dataDir, root, runWithLedger } = createKernelFixture();
  const session = await storeSession(dataDir, 'ERASED', 4000, 3000);
  const lines = (await Array.fromAsync(kernel.export(session, 'jsonl'))).join('').split('\n');
  await api.deleteSession({ session });
  const path = join(root, 'export.jsonl');
  writeFileSync(path, lines.slice(0, -2).join('\n'));
  const importResult = api.importFile({ path, job: 'import' }).catch((error) => error.message);
  if (outcome === 'is cancelled') {
    const countRows = () => runWithLedger((ledger) => ledger.queryValue('SELECT count(*) FROM events'));
    await expect.poll(countRows, { interval: 1, timeout: 30_000 }).toBeGreaterThan(0);
    await api.cancelJob({ job: 'import' });
  }
  expect(await importResult).toMatch(/Cancelled|4000 of its 4001/);
  expect(findFilesContaining(dataDir, 'ERASED')).toEqual([]);
  expect(getDirectorySize(dataDir)).toBeLessThan(MB);
});

describe.runIf(canMountTmpfs())('on a full disk', () => {
  describe.each(LEDGER_KINDS)('in %s', (_, prepareDirectory) => {
    test.each([
      ['many small rows', 8000, 400],
      ['one row that is larger than the reserve', 1, 4 * MB],
    ])('the first command deletes a session of %s', async (_, rowCount, rowBytes) => {
      const disk = mountTmpfs(32 * MB);
      const dataDir = prepareDirectory(join(disk.directory, 'data'));
      const session = await storeSession(dataDir, 'ERASED', rowCount, rowBytes);
      await storeSession(dataDir, 'KEPT', 1000, 5000);
      const ledger = new Ledger(dataDir);
      ledger.append(session, [{ type: 'turn', status: 'started' }]);
      ledger.close();
      disk.fillDisk();
      const { runPleat, runPleatJson } = createCliFixture();
      expect(await runPleat('delete', session, '--data', dataDir)).toMatchObject({ exitCode: 0, stderr: '' });
      expect(findFilesContaining(dataDir, 'ERASED')).toEqual([]);
      expect(disk.getFreeBytes()).toBeGreaterThan(3 * MB);
      expect((await runPleatJson('verify', '--data', dataDir)).value).toEqual(INTACT_RESULT);
    });

    test('a delete works after Pleat itself has filled the disk', async () => {
      const disk = mountTmpfs(12 * MB);
      const dataDir = prepareDirectory(join(disk.directory, 'data'));
      const session = await storeSession(dataDir, 'ERASED', 500, 3000);
      const keptSession = await storeSession(dataDir, 'KEPT');
      const ledger = new Ledger(dataDir);
      onTestFinished(() => ledger.close());
      const append = () => ledger.append(keptSession, [{ type: 'user', text: 'x'.repeat(50_000) }]);
      expect(() => Array.from({ length: 1000 }, append)).toThrow('the disk is full');
      const eventCount = ledger.getSession(keptSession).events;
      disk.fillDisk();
      await ledger.deleteSession(session);
      expect(findFilesContaining(dataDir, 'ERASED')).toEqual([]);
      expect(append()).toBe(eventCount + 1);
    });
  });

  test('a delete works when the WAL holds megabytes that the database has no space for', async () => {
    const disk = mountTmpfs(32 * MB);
    const dataDir = join(disk.directory, 'data');
    const [session, keptSession] = [
      await storeSession(dataDir, 'ERASED', 300, 3000),
      await storeSession(dataDir, 'KEPT'),
    ];
    const ledger = new Ledger(dataDir);
    onTestFinished(() => ledger.close());
    ledger.append(keptSession, [{ type: 'user', text: 'x'.repeat(4 * MB) }]);
    disk.fillDisk();
    expect((await createCliFixture().runPleat('delete', session, '--data', dataDir)).exitCode).toBe(0);
    expect(findFilesContaining(dataDir, 'ERASED')).toEqual([]);
    expect(ledger.getHistory(keptSession).get(5).text).toHaveLength(4 * MB);
  });

  test('with no reserve, reads work, and a delete needs 128 kB and also erases stale free pages', async () => {
    const disk = mountTmpfs(16 * MB);
    const dataDir = copyReleasedLedger(join(disk.directory, 'data'));
    const session = await storeSession(dataDir, 'ERASED', 1000, 3000);
    await storeSession(dataDir, 'KEPT', 1000, 4500);
    const copyRows = `CREATE TABLE copy AS SELECT body FROM events WHERE session = '${session}' LIMIT 50`;
    runSql(join(dataDir, 'ledger.db'), `PRAGMA secure_delete = OFF; ${copyRows}; DROP TABLE copy`);
    rmSync(join(dataDir, 'ledger.db-reserve'), { force: true });
    disk.fillDisk();
    const { runPleat, runPleatJson } = createCliFixture();
    const rejectedResult = await runPleat('delete', session, '--data', dataDir);
    expect(rejectedResult).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('the disk was full') });
    expect((await runPleatJson('sessions', '--data', dataDir)).value).toHaveLength(4);
    rmSync(join(disk.directory, 'padding'));
    disk.fillDisk(128 * 1024);
    expect(await runPleat('delete', session, '--data', dataDir)).toMatchObject({ exitCode: 0, stderr: '' });
    expect(findFilesContaining(dataDir, 'ERASED')).toEqual([]);
    expect(disk.getFreeBytes()).toBeGreaterThan(2 * MB);
  });
});
