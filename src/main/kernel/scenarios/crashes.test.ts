import { chmodSync, existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import Database from 'better-sqlite3';
import * as fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { createCliFixture } from '../../testing/command.ts';
import { createDeferred, createFillerText, createScriptedSession } from '../../testing/kernel.ts';
import {
  createResponseSequence,
  createTextResponses,
  createToolCallResponse,
  runScriptedTurn,
} from '../../testing/scripts.ts';

/** Set PLEAT_KILLS for a long run. Half go to turns, and a quarter each to compactions and imports. */
const KILL_COUNT = Number(process.env.PLEAT_KILLS ?? 12);
const TIMEOUT_MS = KILL_COUNT * 20_000;

/** Creates a session whose data directory is shared with a CLI process. */
async function createSharedSession(options) {
  const fixture = await createScriptedSession(options);
  const command = createCliFixture();
  command.env.PLEAT_DATA = fixture.dataDir;
  return Object.assign(fixture, {
    command,
    startRun: (text) => command.runPleat('run', '--session', fixture.session, '--yes', text),
  });
}

/** Samples `fraction` of the kills as pairs of a progress count up to `maxProgress` and a delay in milliseconds. */
const sampleKillPoints = (fraction, maxProgress) =>
  fc.sample(fc.tuple(fc.integer({ min: 1, max: maxProgress }), fc.nat(40)), {
    seed: maxProgress,
    numRuns: KILL_COUNT * fraction,
  });

async function killWhen(child, isReady, delayMs) {
  let hasExited = false;
  child.then(() => (hasExited = true));
  while (!hasExited && !isReady()) await sleep(2);
  await sleep(delayMs);
  child.kill('SIGKILL');
  return (await child).signal === 'SIGKILL';
}

async function expectRecovery(fixture) {
  await fixture.restartKernel();
  expect(await fixture.api.verifyLedger({})).toEqual({ ok: true, problems: [] });
  expect((await fixture.getStatus()).activity).toBe('idle');
  fixture.script.agent = createResponseSequence();
  expect((await fixture.runTurn('Go on.')).status).toBe('completed');
  expect(fixture.provider.requests.filter(({ refused }) => refused)).toEqual([]);
}

describe('SIGKILL at random points', { timeout: TIMEOUT_MS }, () => {
  test('in a turn that compacts: every finished step is kept, and no call runs twice', async () => {
    let killedCount = 0;
    for (const [requestCount, delayMs] of await sampleKillPoints(1 / 2, 20)) {
      const fixture = await createSharedSession({ window: 8000 });
      const steps = createTextResponses(30, 600).map((step, index) => ({
        ...step,
        ...createToolCallResponse('bash', { command: `echo ${index} >> runs` }),
      }));
      fixture.script.agent = createResponseSequence(...steps);
      killedCount += await killWhen(
        fixture.startRun('Work.'),
        () => fixture.provider.requests.length >= requestCount,
        delayMs,
      );
      // Each request implies that the previous step finished.
      const finishedStepCount = fixture.getTurnRequests().length - 1;

      await expectRecovery(fixture);
      const results = fixture.readEvents('result');
      expect(results.filter(({ isError }) => !isError).length).toBeGreaterThanOrEqual(finishedStepCount);
      expect(results.map(({ step }) => step)).toEqual(
        fixture
          .readEvents('step')
          .slice(0, -1)
          .map(({ seq }) => seq),
      );
      const runs = existsSync(join(fixture.cwd, 'runs'))
        ? readFileSync(join(fixture.cwd, 'runs'), 'utf8').trim().split('\n')
        : [];
      expect(runs).toEqual([...new Set(runs)]);
    }
    expect(killedCount).toBeGreaterThan(KILL_COUNT / 4);
  });

  test('in a compaction: its checkpoint and decision are stored atomically', async () => {
    let killedCount = 0;
    for (const [partCount, delayMs] of await sampleKillPoints(1 / 4, 4)) {
      const fixture = await createSharedSession({ window: 8000 });
      const steps = createTextResponses(16, 900).map(({ text }) => ({ type: 'step', parts: [{ type: 'text', text }] }));
      fixture.runWithLedger((ledger) => ledger.append(fixture.session, [{ type: 'user', text: 'Work.' }, ...steps]));
      const compactProcess = fixture.command.runPleat('compact', fixture.session);
      killedCount += await killWhen(compactProcess, () => fixture.getSummaryRequests().length >= partCount, delayMs);

      expect(fixture.readEvents('decision')).toHaveLength(fixture.readEvents('checkpoint').length);
      await expectRecovery(fixture);
      expect(fixture.readEvents('step')).toHaveLength(17);
    }
    expect(killedCount).toBeGreaterThan(0);
  });

  test('in an import: the import is atomic, and can be repeated', async () => {
    const messages = Array.from({ length: 4000 }, (_, index) => ({
      role: index % 2 ? 'assistant' : 'user',
      content: createFillerText(`M${index}`, 400),
    }));
    let killedCount = 0;
    for (const [progressTenths, delayMs] of await sampleKillPoints(1 / 4, 10)) {
      const fixture = await createSharedSession();
      const path = join(fixture.root, 'chat.jsonl');
      writeFileSync(path, messages.map((message) => JSON.stringify(message)).join('\n'));
      const countStoredEvents = () =>
        fixture.runWithLedger((ledger) => ledger.queryValue('SELECT count(*) FROM events'));
      killedCount += await killWhen(
        fixture.command.runPleat('import', path),
        () => countStoredEvents() >= progressTenths * 390,
        delayMs,
      );

      await expectRecovery(fixture);
      const importedSessions = (await fixture.api.listSessions()).filter(({ id }) => id !== fixture.session);
      const { events, session } = await fixture.api.importFile({ path });
      expect(events).toBeGreaterThan(4000);
      expect([[], [{ id: session, events }]]).toContainEqual(
        importedSessions.map(({ id, events }) => ({ id, events })),
      );
      await vi.waitUntil(() => countStoredEvents() === events + fixture.readEvents().length, 20_000);
    }
    expect(killedCount).toBeGreaterThan(0);
  });
});

describe('SIGKILL at chosen points', () => {
  test('between a call and its result: one "outcome unknown", which a kernel with `watch` detects', async () => {
    const fixture = await createSharedSession({ watch: true });
    fixture.script.agent = createResponseSequence(
      createToolCallResponse('bash', { command: 'echo once >> runs; sleep 60' }),
    );
    const child = fixture.startRun('Work.');
    await vi.waitUntil(() => existsSync(join(fixture.cwd, 'runs')), 30_000);
    expect((await fixture.getStatus()).activity).toBe('elsewhere');
    child.kill('SIGKILL');

    await vi.waitUntil(() => fixture.pushes.findLast(({ status }) => status)?.status.isResumable, 10_000);
    await fixture.api.resumeTurn({ session: fixture.session });
    expect((await fixture.api.waitForTurn({ session: fixture.session })).status).toBe('completed');
    expect(fixture.readEvents('result')).toMatchObject([{ output: expect.stringMatching(/^Outcome unknown/) }]);
    expect(readFileSync(join(fixture.cwd, 'runs'), 'utf8')).toBe('once\n');
  });

  test('mid-turn after a fail-open: the note persists after a restart', async () => {
    const fixture = await createSharedSession({ summarizer: () => ({ text: 'done' }) });
    fixture.script.agent = createResponseSequence(...createTextResponses(19, 1000), {
      text: 'Still here',
      hold: createDeferred().promise,
    });
    const child = fixture.startRun('Work.');
    await killWhen(child, () => fixture.readEvents('note').length > 0, 0);
    await fixture.restartKernel();
    expect((await fixture.getStatus()).notes).toMatchObject([{ code: 'failed_open' }]);
  });
});

describe.skipIf(process.platform !== 'linux')('storage errors', () => {
  const readFiles = (directory) =>
    readdirSync(directory)
      .filter((name) => statSync(join(directory, name)).isFile() && name !== 'pleat.log')
      .map((name) => [name, readFileSync(join(directory, name)).toString('base64')]);

  test('a disk that fills up mid-turn gives a clear message, and the session continues afterwards', async () => {
    const fixture = await createSharedSession({ window: 200_000 });
    await fixture.kernel.close();
    fixture.script.agent = createResponseSequence(...createTextResponses(60, 2000));
    const { exitCode, stderr } = await fixture.command.runShellCommand(
      `ulimit -f 400; $PLEAT run --json --session ${fixture.session} Work.`,
    );
    expect(exitCode).toBe(1);
    expect(stderr).toMatch(/Cannot use the ledger .*full/);
    const finishedStepCount = fixture.getTurnRequests().length - 1;
    expect(finishedStepCount).toBeGreaterThan(0);
    await expectRecovery(fixture);
    expect(fixture.readEvents('step').length).toBeGreaterThan(finishedStepCount);
  });

  test('a read-only directory gives a clear message, and is not modified', async () => {
    const fixture = await createSharedSession();
    await runScriptedTurn(fixture, 2);
    await fixture.kernel.close();
    const expectedFiles = readFiles(fixture.dataDir);
    chmodSync(fixture.dataDir, 0o500);
    // File modes apply to root only without the `dac_override` capability.
    const commandPrefix = process.getuid() === 0 ? 'setpriv --bounding-set=-dac_override' : '';
    const { exitCode, stderr } = await fixture.command.runShellCommand(
      `${commandPrefix} $PLEAT pin ${fixture.session} Text`,
    );
    chmodSync(fixture.dataDir, 0o700);
    expect([exitCode, stderr]).toEqual([1, expect.stringMatching(/read-only/)]);
    expect(readFiles(fixture.dataDir)).toEqual(expectedFiles);
  });

  test.each([
    ['a damaged header', /damaged/, (file) => writeFileSync(file, readFileSync(file).fill('x', 0, 100))],
    ['damaged pages', /damaged/, (file) => writeFileSync(file, readFileSync(file).fill('x', 4096))],
    ['a newer format', /newer Pleat/, (file) => new Database(file).exec('PRAGMA user_version = 999').close()],
  ])('%s gives a clear message, and is not overwritten', async (_, message, corruptFile) => {
    const fixture = await createSharedSession();
    await runScriptedTurn(fixture, 2);
    await fixture.kernel.close();
    corruptFile(join(fixture.dataDir, 'ledger.db'));
    const expectedFiles = readFiles(fixture.dataDir);
    const { exitCode, stderr } = await fixture.startRun('Work.');
    expect([exitCode, stderr]).toEqual([1, expect.stringMatching(message)]);
    expect(readFiles(fixture.dataDir)).toEqual(expectedFiles);
  });
});
