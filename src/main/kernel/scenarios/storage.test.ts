import {
  chmodSync,
  copyFileSync,
  existsSync,
  linkSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Ledger } from '../../ledger/ledger.ts';
import { createCliFixture } from '../../testing/command.ts';
import { createDeferred, createKernelFixture, createScriptedSession } from '../../testing/kernel.ts';
import { copyReleasedLedger, findLastPage, PAGE_SIZE, runSql, storeSession, zeroPage } from '../../testing/storage.ts';

const getMode = (path) => statSync(path).mode & 0o777;
const exportText = async (kernel, session, format = 'jsonl') =>
  (await Array.fromAsync(kernel.export(session, format))).join('');

function writeChat(directory, messageCount = 2) {
  const path = join(directory, 'chat.json');
  const createMessage = (_, index) => ({ role: index % 2 ? 'assistant' : 'user', content: `Message ${index}` });
  writeFileSync(path, JSON.stringify(Array.from({ length: messageCount }, createMessage)));
  return path;
}

test('three processes that import one file at once all report one session', async () => {
  const { runPleatJson, home } = createCliFixture();
  const path = writeChat(home, 10_000);
  const results = await Promise.all([1, 2, 3].map(() => runPleatJson('import', path)));
  const { value: sessions } = await runPleatJson('sessions');
  expect(sessions).toHaveLength(1);
  expect(results).toMatchObject(Array(3).fill({ exitCode: 0, value: { session: sessions[0].id, warnings: [] } }));
});

describe('an altered history', () => {
  test.each([
    ['a changed message', "UPDATE events SET body = replace(body, 'First', 'Other') WHERE type = 'user'"],
    ['an unreadable step that a result references', "UPDATE events SET body = '{' WHERE type = 'step'"],
    ['a removed row', "DELETE FROM events WHERE type = 'user' AND body LIKE '%First%'"],
  ])('with %s stays marked through exports, imports and forks', async (_, sql) => {
    const warnings = [];
    const source = await createScriptedSession({
      agent: (_, index) => (index === 0 ? { calls: [{ tool: 'read', input: { path: 'a' } }] } : { text: 'Done.' }),
      onLog: (_, text) => warnings.push(text),
    });
    for (const text of ['First', 'Second']) await source.runTurn(text);
    const { seq } = source.readEvents('user').at(-1);
    await exportText(source.kernel, source.session);
    expect(warnings).toEqual([]);
    const dropTriggers = 'DROP TRIGGER events_never_change; DROP TRIGGER events_go_with_their_session';
    runSql(join(source.dataDir, 'ledger.db'), `${dropTriggers}; ${sql}`);
    await exportText(source.kernel, source.session, 'handoff');
    expect(warnings).toContainEqual(expect.stringContaining('altered'));

    let { kernel, session } = source;
    for (let round = 0; round < 2; round++) {
      const fork = await kernel.api.rewindSession({ session, seq });
      expect((await kernel.api.verifyLedger({ session: fork.session.id })).problems.join()).toContain('altered');
      const target = createKernelFixture({ onLog: (_, text) => warnings.push(text) });
      const path = join(target.root, 'export.jsonl');
      warnings.length = 0;
      writeFileSync(path, await exportText(kernel, session));
      expect(warnings).toEqual([expect.stringContaining('altered')]);
      const imported = await target.api.importFile({ path });
      expect(imported.warnings).toEqual([expect.stringContaining('altered')]);
      expect(await target.api.verifyLedger({})).toEqual({ ok: false, problems: [expect.stringContaining('altered')] });
      [kernel, session] = [target.kernel, imported.session];
    }
  });
});

describe('modes', () => {
  test('a restored ledger, its sidecar files and the other private files become 0600 at each open', async () => {
    const fixture = createKernelFixture();
    const dataDir = copyReleasedLedger(join(fixture.root, 'restored'));
    for (const name of ['pleat.log', 'settings.json']) writeFileSync(join(dataDir, name), '{}');
    const listFiles = () => readdirSync(dataDir).map((name) => join(dataDir, name));
    for (let round = 0; round < 2; round++) {
      for (const file of listFiles()) chmodSync(file, 0o644);
      fixture.openAdditionalKernel({ dataDir });
      expect(listFiles()).toContain(join(dataDir, 'ledger.db-wal'));
      expect(listFiles().filter((file) => getMode(file) !== 0o600)).toEqual([]);
    }
  });

  test('a ledger that is created through a symbolic link is 0600', async () => {
    const fixture = createKernelFixture();
    const dataDir = join(fixture.root, 'linked');
    mkdirSync(dataDir);
    symlinkSync('../work/real.db', join(dataDir, 'ledger.db'));
    await fixture.openAdditionalKernel({ dataDir }).api.createSession({ cwd: fixture.cwd });
    expect(['', '-wal', '-shm'].map((suffix) => getMode(join(fixture.cwd, `real.db${suffix}`)))).toEqual(
      Array(3).fill(0o600),
    );
  });
});

/** A session whose turn waits for the model until `finishTurn` is called. */
async function startTurn() {
  const response = createDeferred();
  const fixture = await createScriptedSession({ agent: () => response.promise.then(() => ({ text: 'Done.' })) });
  const result = fixture.runTurn('In progress');
  await expect.poll(() => fixture.getTurnRequests(), { timeout: 30_000 }).toHaveLength(1);
  const finishTurn = () => {
    response.resolve();
    return result;
  };
  return Object.assign(fixture, { file: join(fixture.dataDir, 'ledger.db'), finishTurn });
}

describe('a backup', () => {
  test('that is made during a turn replaces an older one, is 0600, and restores the session', async () => {
    const fixture = await startTurn();
    const file = join(fixture.cwd, 'ledger.db');
    writeFileSync(file, 'older', { mode: 0o644 });
    const { value } = await createCliFixture().runPleatJson('backup', file, '--data', fixture.dataDir);
    expect(value).toEqual({ file, bytes: statSync(file).size, sessions: 1 });
    expect([getMode(file), readdirSync(fixture.cwd)]).toEqual([0o600, ['ledger.db']]);
    expect((await fixture.finishTurn()).status).toBe('completed');
    const { api } = fixture.openAdditionalKernel({ dataDir: fixture.cwd });
    expect(await api.searchEvents({ query: 'In progress' })).toMatchObject([{ session: fixture.session }]);
    expect((await api.verifyLedger({})).ok).toBe(true);
  });

  test("is rejected for the ledger's own files under any name", async () => {
    const { api, dataDir, root } = createKernelFixture();
    const file = join(dataDir, 'ledger.db');
    symlinkSync(file, join(root, 'symbolic'));
    linkSync(file, join(root, 'hard'));
    for (const path of [file, `${file}-wal`, `${file}-journal`, join(root, 'symbolic'), join(root, 'hard'), root]) {
      await expect(api.createBackup({ path })).rejects.toMatchObject({ code: 'input' });
    }
  });
});

test.each([
  ['its directory is removed', /removed or replaced/, ({ dataDir }) => rmSync(dataDir, { recursive: true })],
  [
    'it is replaced',
    /removed or replaced/,
    ({ file }) => {
      copyFileSync(file, `${file}.copy`);
      renameSync(`${file}.copy`, file);
    },
  ],
  ['it is truncated to 0 bytes', /truncated/, ({ file }) => truncateSync(file)],
])('a turn fails when, while the ledger is open, %s', async (_, cause, injectFault) => {
  const fixture = await startTurn();
  injectFault(fixture);
  const readLedger = () => (existsSync(fixture.file) ? readFileSync(fixture.file).toString('base64') : undefined);
  const expected = readLedger();
  expect(await fixture.finishTurn()).toMatchObject({ status: 'failed', error: expect.stringMatching(cause) });
  await fixture.kernel.close();
  expect(readLedger() === expected).toBe(true);
});

test('an empty ledger is reported as truncated, and stays empty', async () => {
  const { runPleat, dataDir } = createCliFixture();
  await storeSession(dataDir, 'LOST');
  truncateSync(join(dataDir, 'ledger.db'));
  expect(await runPleat('sessions')).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(/truncated.*backup/) });
  expect(statSync(join(dataDir, 'ledger.db')).size).toBe(0);
});

test.each([
  ['file', ['ledger.db'], false],
  ['directory', ['.'], false],
  ['directory with a WAL', ['.', 'ledger.db'], true],
])('with a read-only %s, reads work and writes name the cause', async (_, names, hasWal) => {
  const { runShellCommand, dataDir, home } = createCliFixture();
  const origin = join(home, 'origin');
  const session = await storeSession(origin, 'READABLE');
  const ledger = new Ledger(origin);
  ledger.append(session, [{ type: 'turn', status: 'started' }]);
  if (!hasWal) ledger.close();
  mkdirSync(dataDir);
  for (const name of hasWal ? ['ledger.db', 'ledger.db-wal'] : ['ledger.db']) {
    copyFileSync(join(origin, name), join(dataDir, name));
  }
  ledger.close();
  for (const name of names) chmodSync(join(dataDir, name), name === '.' ? 0o500 : 0o400);
  const expectedNames = readdirSync(dataDir);
  // Modes apply to root only without this capability.
  const prefix = process.getuid() === 0 ? 'setpriv --bounding-set=-dac_override' : '';
  const runCommand = (args) => runShellCommand(`${prefix} $PLEAT ${args}`);
  const exported = await runCommand(`export ${session} --format jsonl`);
  expect(exported).toMatchObject({ exitCode: 0, stdout: expect.stringContaining('"started"') });
  for (const args of [`context ${session}`, 'verify', `backup ${home}/backup.db`]) {
    expect(await runCommand(args)).toMatchObject({ exitCode: 0, stderr: '' });
  }
  expect(await runCommand(`delete ${session}`)).toMatchObject({
    exitCode: 1,
    stderr: expect.stringMatching(/read-only/),
  });
  expect(readdirSync(dataDir)).toEqual(expectedNames);
  chmodSync(dataDir, 0o700);
});

describe('a damaged ledger', () => {
  test('of up to 8 MB is not written to, whichever page is zeroed', async () => {
    const { root } = createKernelFixture();
    const dataDir = join(root, 'damaged');
    const session = await storeSession(dataDir, 'TEXT', 3, 10_000);
    const file = join(dataDir, 'ledger.db');
    const intact = readFileSync(file);
    for (let pageNumber = 1; pageNumber <= intact.length / PAGE_SIZE; pageNumber++) {
      writeFileSync(file, intact);
      zeroPage(file, pageNumber);
      const expected = readFileSync(file);
      let ledger: Ledger | undefined;
      expect(() => {
        ledger = new Ledger(dataDir);
        ledger.append(session, [{ type: 'user', text: 'x' }]);
      }).toThrow('damaged');
      ledger?.close();
      expect(readFileSync(file).equals(expected)).toBe(true);
    }
  });

  test.each([
    ['a zeroed page', (file) => zeroPage(file, findLastPage(file, 'DAMAGED DAMAGED'))],
    ['a truncated end', (file) => truncateSync(file, statSync(file).size - 3 * PAGE_SIZE)],
  ])(
    'of any size with %s rejects imports, deletes and backups, and exports intact sessions',
    async (_, corruptFile) => {
      const fixture = createKernelFixture();
      const dataDir = join(fixture.root, 'damaged');
      const intact = await storeSession(dataDir, 'INTACT');
      const damaged = await storeSession(dataDir, 'DAMAGED', 10, 1_000_000);
      const file = join(dataDir, 'ledger.db');
      corruptFile(file);
      const expected = readFileSync(file);
      for (const write of [
        (api) => api.importFile({ path: writeChat(fixture.root) }),
        (api) => api.deleteSession({ session: damaged }),
        (api) => api.createBackup({ path: join(fixture.root, 'backup.db') }),
      ]) {
        const kernel = fixture.openAdditionalKernel({ dataDir });
        await expect(write(kernel.api)).rejects.toThrow(/damaged.*backup/);
        expect(await exportText(kernel, intact)).toContain('INTACT INTACT');
        expect((await kernel.api.getStatus({ session: intact })).session.title).toBe('INTACT');
        expect((await kernel.api.verifyLedger({})).ok).toBe(false);
        await kernel.close();
      }
      expect(readFileSync(file).equals(expected)).toBe(true);
    },
  );
});
