import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import { RESOURCES_DIR } from '../../paths.ts';
import { createCliFixture } from '../../testing/command.ts';
import { startProvider } from '../../testing/provider.ts';
import { createValidSummary } from '../../testing/summaries.ts';

const SAMPLE_PATH = join(RESOURCES_DIR, 'sample-session.jsonl');
const ANY_NUMBER = expect.any(Number);

async function createImportedSession(file = SAMPLE_PATH) {
  const fixture = createCliFixture();
  const { value } = await fixture.runPleatJson('import', file);
  return { ...fixture, session: value.session, importResult: value };
}

async function startSummarizer(getResponse) {
  const provider = await startProvider({ reply: getResponse });
  onTestFinished(() => provider.close());
  return { ...provider, flags: ['--base-url', provider.baseUrl, '--model', 'test', '--window', '200000'] };
}

test('a session is imported, inspected, compacted, searched and restored', async () => {
  const { runPleatJson, session, importResult } = await createImportedSession();
  expect(importResult).toMatchObject({ format: 'claude-code', events: ANY_NUMBER, warnings: [] });
  expect((await runPleatJson('sessions')).value).toMatchObject([
    { id: session, title: expect.any(String), events: ANY_NUMBER },
  ]);
  const contextBefore = (await runPleatJson('context', session)).value;
  expect(contextBefore).toMatchObject({ tokens: ANY_NUMBER, window: 200_000, messages: expect.any(Array) });

  const compactResult = await runPleatJson('compact', session, '--no-model');
  expect(compactResult).toMatchObject({ exitCode: 0, value: { decision: 'replaced', tokensBefore: ANY_NUMBER } });
  expect((await runPleatJson('context', session)).value.tokens).toBeLessThan(contextBefore.tokens);

  const checkpoints = (await runPleatJson('checkpoints', session)).value;
  expect(checkpoints).toMatchObject([
    {
      id: ANY_NUMBER,
      active: false,
      author: 'imported',
      summary: expect.any(String),
      facts: { files: expect.any(Array) },
    },
    { active: true, author: 'deterministic' },
  ]);
  expect(checkpoints[0].audit).toContainEqual(
    expect.objectContaining({ subject: expect.any(String), status: 'missing' }),
  );
  expect((await runPleatJson('search', session, 'test')).value[0]).toMatchObject({
    seq: ANY_NUMBER,
    excerpt: expect.any(String),
  });

  expect((await runPleatJson('undo', session)).exitCode).toBe(0);
  expect((await runPleatJson('context', session)).value.messages).toEqual(contextBefore.messages);
  expect(await runPleatJson('verify')).toMatchObject({ exitCode: 0, value: { ok: true, problems: [] } });
  await runPleatJson('delete', session);
  expect((await runPleatJson('sessions')).value).toEqual([]);
});

test('a pin is in the next request until it is removed', async () => {
  const { runPleatJson, runPleat, session } = await createImportedSession();
  const { pin } = JSON.parse((await runPleat('pin', session, '--json', '--', '- keep the lighthouse lit')).stdout);
  expect((await runPleat('context', session, '--json')).stdout).toContain('keep the lighthouse lit');
  await runPleatJson('unpin', session, String(pin));
  expect((await runPleat('context', session, '--json')).stdout).not.toContain('keep the lighthouse lit');
});

test('a rejected summary exits 1, prints a warning, and appears in the diagnostics', async () => {
  const { runPleatJson, runPleat, session } = await createImportedSession();
  const { flags } = await startSummarizer(() => ({ text: 'done', usage: { output: 1 } }));
  expect(await runPleatJson('compact', session, ...flags)).toMatchObject({
    exitCode: 1,
    value: { decision: 'failedOpen', reason: 'malformed_summary' },
    stderr: expect.stringContaining('Not compacted'),
  });
  const attempt = { finishReason: 'stop', outputTokens: 1, validation: 'malformed_summary' };
  expect((await runPleatJson('diagnostics', session)).value).toMatchObject([
    {
      trigger: 'manual',
      decision: 'failedOpen',
      tokensBefore: ANY_NUMBER,
      tokensAfter: ANY_NUMBER,
      attempts: [attempt, attempt],
    },
  ]);
  expect((await runPleat('diagnostics', session)).stdout).toMatch(/attempt 2 .* finish: stop .* malformed_summary/);
});

test('--summarizer and --focus reach the request, and --no-model makes none', async () => {
  const { runPleatJson, session } = await createImportedSession();
  const { flags, requests } = await startSummarizer(({ text }) => ({ text: createValidSummary(text) }));
  expect((await runPleatJson('compact', session, '--no-model', ...flags)).value.decision).toBe('replaced');
  expect(requests).toEqual([]);
  await runPleatJson('undo', session);
  const { value } = await runPleatJson(
    'compact',
    session,
    ...flags,
    '--summarizer',
    'small',
    '--focus',
    'the lighthouse',
  );
  expect(value.decision).toBe('replaced');
  expect(requests).toMatchObject([{ model: 'small', text: expect.stringContaining('the lighthouse') }]);
});

test('facts of a transcript file equal those of its imported session, and create no data directory', async () => {
  const { runPleatJson, dataDir } = createCliFixture();
  const { files } = (await runPleatJson('facts', SAMPLE_PATH)).value;
  expect(files).toContainEqual(expect.objectContaining({ path: expect.any(String), change: 'modified' }));
  expect(existsSync(dataDir)).toBe(false);
  const { session } = (await runPleatJson('import', SAMPLE_PATH)).value;
  const getFileChanges = (facts) => facts.map(({ path, change }) => [path, change]);
  expect(getFileChanges((await runPleatJson('facts', session)).value.files)).toEqual(getFileChanges(files));
});

test('an export is complete through a slow pipe, exits 0 on a closed pipe, and can be imported', async () => {
  const { runShellCommand, runPleatJson, session, cwd, importResult } = await createImportedSession();
  const exportCommand = `set -o pipefail; $PLEAT export ${session} --format jsonl`;
  expect((await runShellCommand(`${exportCommand} | (sleep 1; cat >ledger.jsonl)`)).exitCode).toBe(0);
  expect(await runShellCommand(`${exportCommand} | head -c 1`)).toMatchObject({ exitCode: 0, stderr: '' });
  const { value } = await runPleatJson('export', session, '--format', 'jsonl');
  expect(value.text).toBe(readFileSync(join(cwd, 'ledger.jsonl'), 'utf8'));
  expect((await runPleatJson('import', 'ledger.jsonl', '--data', 'other')).value.events).toBe(importResult.events);
});

test('checkpoints are streamed as one JSON document, and a closed pipe is not an error', async () => {
  const { runShellCommand, runPleat, runPleatJson, session } = await createImportedSession();
  await runPleatJson('compact', session, '--no-model');
  const { stdout } = await runPleat('checkpoints', session, '--json');
  expect(stdout.trimEnd()).toBe(JSON.stringify(JSON.parse(stdout), null, 2));
  expect((await runPleat('checkpoints', session)).stdout).toMatch(/^Checkpoint \d[\s\S]*\n\nCheckpoint \d/);
  const closedPipeResult = await runShellCommand(`set -o pipefail; $PLEAT checkpoints ${session} | head -c 1`);
  expect(closedPipeResult).toMatchObject({ exitCode: 0, stderr: '' });
});

test.runIf(existsSync('/dev/full'))('output that cannot be written is a failure', async () => {
  const { exitCode, stderr } = await createCliFixture().runShellCommand('$PLEAT sessions >/dev/full');
  expect([exitCode, stderr]).toEqual([1, expect.stringContaining('Cannot write the output')]);
});

test('no command prints control characters from a transcript', async () => {
  const { runPleat, runPleatJson, cwd } = createCliFixture();
  const content = 'lighthouse \x1b[2J\x1b]0;title\x07 \x9b31m red\r over \u202e keeper';
  const messages = [
    { role: 'user', content },
    { role: 'assistant', content },
  ];
  writeFileSync(join(cwd, 'chat.json'), JSON.stringify(messages));
  const { session } = (await runPleatJson('import', 'chat.json')).value;
  for (const args of [
    ['sessions'],
    ['search', session, 'lighthouse'],
    ['export', session],
    ['context', session, '--json'],
  ]) {
    const { stdout } = await runPleat(...args);
    expect(stdout).toContain('lighthouse');
    expect(stdout).not.toMatch(/[^\P{Cc}\n]|\u202e/u);
  }
  expect(JSON.stringify((await runPleatJson('context', session)).value.messages)).toContain(JSON.stringify(content));
});

test.each([
  [['frobnicate'], "unknown command 'frobnicate'"],
  [['compact'], 'missing required argument'],
  [['sessions', '--nope'], 'unknown option'],
  [['sessions', '--window', '8k'], 'an integer'],
  [['sessions', '--data', ''], 'must not be empty'],
  [['sessions', '--base-url', 'localhost:1'], 'a URL such as'],
  [['export', 'nobody', '--format', 'pdf'], 'handoff, jsonl'],
  [['export', 'nobody'], 'no session'],
  [['facts', 'nobody'], 'no session or file'],
  [['import', 'missing.jsonl'], 'missing.jsonl'],
  [['run', ' '], 'empty'],
])('%j is a usage error', async (args, cause) => {
  const expectedMessage = expect.stringContaining(cause);
  expect(await createCliFixture().runPleatJson(...args)).toEqual({
    exitCode: 2,
    stderr: expectedMessage,
    value: { error: expectedMessage, code: 'input' },
  });
});

test('a corrupt event and a corrupt ledger each exit 1', async () => {
  const { runPleatJson, dataDir, home } = await createImportedSession();
  const database = new Database(join(dataDir, 'ledger.db'));
  for (const name of database.prepare("SELECT name FROM sqlite_schema WHERE type = 'trigger'").pluck().all()) {
    database.exec(`DROP TRIGGER ${name}`);
  }
  database.exec("UPDATE events SET digest = 'changed' WHERE seq = 3").close();
  expect(await runPleatJson('verify')).toMatchObject({ exitCode: 1, value: { ok: false } });

  mkdirSync(join(home, 'broken'));
  writeFileSync(join(home, 'broken', 'ledger.db'), 'This is no database. '.repeat(100));
  const { exitCode, value } = await runPleatJson('sessions', '--data', join(home, 'broken'));
  expect([exitCode, value.error]).toEqual([1, expect.stringContaining('damaged')]);
});

test.runIf(process.platform === 'linux')("without --data, sessions are in the user's data directory", async () => {
  const { runPleat, env, home } = createCliFixture();
  delete env.PLEAT_DATA;
  expect((await runPleat('sessions')).stdout).toContain('no sessions yet');
  expect(existsSync(join(home, '.local/share/pleat/ledger.db'))).toBe(true);
});

test('the hook exits 0 on invalid input', async () => {
  expect((await createCliFixture().runShellCommand('echo nonsense | $PLEAT hook claude-code')).exitCode).toBe(0);
});
