import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { createLedgerFixture, createUserEvents } from '../testing/ledger.ts';
import { createTemporaryDirectory } from '../testing/workspace.ts';
import { verifyLedger } from './verify.ts';

/** Runs `body` in another process, where `openLedger()` opens the same ledger and `waitForParent()` prints "ready". */
function spawnLedgerProcess(dataDir, body) {
  const script = `const { Ledger } = await import(${JSON.stringify(new URL('./ledger.ts', import.meta.url))});
    const openLedger = () => new Ledger(process.argv[1]);
    const waitForParent = () => new Promise((resolve) => { process.stdin.once('data', resolve); console.log('ready'); });
    ${body}
    process.exit();`;
  const flags = ['--experimental-strip-types', '--no-warnings', '--input-type=module', '-e', script, dataDir];
  const child = spawn(process.execPath, flags, { stdio: ['pipe', 'pipe', 'inherit'] });
  const exited = once(child, 'exit').then(([code]) => code);
  const killProcess = () => child.kill('SIGKILL') && exited;
  onTestFinished(killProcess);
  return { ready: once(child.stdout, 'data'), resumeProcess: () => child.stdin.write('\n'), exited, killProcess };
}

test('a lease has one holder, and is released when that process is killed', async () => {
  const { dataDir, ledger } = createLedgerFixture();
  const holder = spawnLedgerProcess(
    dataDir,
    "globalThis.lease = openLedger().acquireLease('a'); await waitForParent();",
  );
  await holder.ready;
  expect(ledger.acquireLease('a')).toBeNull();
  ledger.acquireLease('b').release();
  await holder.killProcess();
  const lease = ledger.acquireLease('a');
  expect(ledger.acquireLease('a')).toBeNull();
  // The failed acquisition above must not have released the lock that this process holds.
  expect(
    await spawnLedgerProcess(dataDir, "if (openLedger().acquireLease('a') === null) process.exit(7);").exited,
  ).toBe(7);
  lease.release();
  expect(
    await spawnLedgerProcess(dataDir, "if (openLedger().acquireLease('a') === null) process.exit(7);").exited,
  ).toBe(0);
});

test('a sweep skips a running import and deletes a killed one', async () => {
  const { dataDir, ledger, createSession } = createLedgerFixture();
  await createSession(createUserEvents(2));
  const importer = spawnLedgerProcess(
    dataDir,
    `const ledger = openLedger();
    await ledger.createSession((id) => { ledger.append(id, [{ type: 'user', text: 'half' }]); return waitForParent(); });`,
  );
  await importer.ready;
  await ledger.sweepHiddenSessions();
  expect([ledger.listSessions().length, ledger.queryValue('SELECT count(*) FROM events')]).toEqual([1, 3]);
  await importer.killProcess();
  await ledger.sweepHiddenSessions();
  expect([ledger.listSessions().length, ledger.queryValue('SELECT count(*) FROM events')]).toEqual([1, 2]);
});

test('writers in several processes produce one hash chain, and a reader detects their writes', async () => {
  const { dataDir, ledger, createSession } = createLedgerFixture();
  const { id, history } = await createSession([]);
  const version = ledger.getDataVersion();
  const body = `const ledger = openLedger(); await waitForParent();
    for (let index = 0; index < 300; index++) ledger.append('${id}', [{ type: 'user', text: 'x' }]);`;
  const writers = [spawnLedgerProcess(dataDir, body), spawnLedgerProcess(dataDir, body)];
  await Promise.all(writers.map(({ ready }) => ready));
  for (const { resumeProcess } of writers) resumeProcess();
  expect(await verifyLedger(ledger)).toEqual({ ok: true, problems: [] });
  expect(await Promise.all(writers.map(({ exited }) => exited))).toEqual([0, 0]);
  expect(ledger.getDataVersion()).not.toBe(version);
  expect([history.getLength(), await verifyLedger(ledger)]).toEqual([600, { ok: true, problems: [] }]);
});

test('processes that start concurrently on an empty directory all open the ledger', async () => {
  const body =
    "await waitForParent(); for (let index = 0; index < 40; index++) new Ledger(process.argv[1] + '/' + index).close();";
  const directory = createTemporaryDirectory();
  const processes = [1, 2, 3].map(() => spawnLedgerProcess(directory, body));
  await Promise.all(processes.map(({ ready }) => ready));
  for (const { resumeProcess } of processes) resumeProcess();
  expect(await Promise.all(processes.map(({ exited }) => exited))).toEqual([0, 0, 0]);
});
