import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { APP_DIR } from '../../paths.ts';
import { createCliFixture } from '../../testing/command.ts';
import { isInstalled } from '../../testing/programs.ts';
import { startProvider } from '../../testing/provider.ts';
import { createValidSummary } from '../../testing/summaries.ts';

async function createFixture(getResponse, window = 100_000) {
  const provider = await startProvider({ reply: getResponse, window });
  onTestFinished(() => provider.close());
  const flags = ['--base-url', provider.baseUrl, '--model', 'test', '--window', String(window)];
  return { ...createCliFixture(), requests: provider.requests, flags };
}

const createSingleCallScript =
  (tool, input) =>
  ({ messages }) =>
    messages.at(-1).role === 'user' ? { text: 'Working.', calls: [{ tool, input }] } : { text: 'All \x1b[31mdone.' };
const WRITE_NOTE_SCRIPT = createSingleCallScript('write', { path: 'note.txt', content: 'hello' });

test("the model's text goes to standard output, and progress to standard error", async () => {
  const { runPleat, flags, cwd } = await createFixture(WRITE_NOTE_SCRIPT);
  const { exitCode, stdout, stderr } = await runPleat('run', '--yes', 'Write a note', ...flags);
  expect(exitCode).toBe(0);
  expect(stdout).toMatch(/^Working\.\nAll .*done\.$/);
  expect(stdout).not.toContain('\x1b');
  expect(stderr).toContain('▸ write note.txt');
  expect(readFileSync(join(cwd, 'note.txt'), 'utf8')).toBe('hello');
});

test('without a terminal, a tool call is denied and the turn continues', async () => {
  const { runPleatJson, flags, cwd } = await createFixture(WRITE_NOTE_SCRIPT);
  expect(await runPleatJson('run', 'Write a note', ...flags)).toMatchObject({
    exitCode: 0,
    value: { status: 'completed', text: 'All \x1b[31mdone.' },
    stderr: expect.stringContaining('--yes'),
  });
  expect(existsSync(join(cwd, 'note.txt'))).toBe(false);
});

test.runIf(process.platform === 'linux' && isInstalled('script')).each([
  ['y\n', true, 0],
  ['\n', false, 0],
  ['\x04', false, 0],
  ['\x03', false, 1],
])('the approval prompt shows the full command, and handles the input %j', async (input, shouldRun, status) => {
  const { runShellCommand, flags, cwd } = await createFixture(
    createSingleCallScript('bash', { command: 'touch ran # \x1b[2Khidden' }),
  );
  const subprocess = runShellCommand(`script -qec "exec $PLEAT run go ${flags.join(' ')}" /dev/null`);
  let terminalOutput = '';
  subprocess.stdout.on('data', (data) => (terminalOutput += data));
  await vi.waitFor(() => expect(terminalOutput).toContain('Allow?'), 30_000);
  subprocess.stdin.write(input);
  expect((await subprocess).exitCode).toBe(status);
  expect(terminalOutput).toContain('\\u001b[2Khidden');
  expect(existsSync(join(cwd, 'ran'))).toBe(shouldRun);
});

test('a resumed session keeps its working directory unless --cwd names another', async () => {
  const { runPleatJson, flags, cwd, requests } = await createFixture(
    createSingleCallScript('bash', { command: 'echo x >>runs' }),
  );
  for (const name of ['first', 'second']) mkdirSync(join(cwd, name));
  const { session } = (await runPleatJson('run', '--yes', '--cwd', 'first', 'One', ...flags)).value;
  await runPleatJson('run', '--yes', '--session', session, 'Two', ...flags);
  await runPleatJson('run', '--yes', '--session', session, '--cwd', 'second', 'Three', ...flags);
  expect(['first', 'second'].map((name) => readFileSync(join(cwd, name, 'runs'), 'utf8'))).toEqual(['x\nx\n', 'x\n']);
  expect(requests.at(-1).text).toMatch(/One.*Two.*Three/s);
});

test('Ctrl-C cancels the turn, and the session can be resumed', async () => {
  let pendingPromise = new Promise(() => {});
  const { runPleat, runPleatJson, flags, requests } = await createFixture(() => ({
    text: 'Thinking',
    hold: pendingPromise,
  }));
  const subprocess = runPleat('run', 'Go', '--json', ...flags);
  await vi.waitFor(() => expect(requests).toHaveLength(1), 30_000);
  const aborted = once(requests[0].signal, 'abort');
  subprocess.kill('SIGINT');
  const { exitCode, stdout } = await subprocess;
  const { status, session } = JSON.parse(stdout);
  expect([exitCode, status]).toEqual([1, 'cancelled']);
  await aborted;
  pendingPromise = undefined;
  expect((await runPleatJson('run', '--session', session, 'Again', ...flags)).value.status).toBe('completed');
});

test('a provider error fails the turn and names the cause', async () => {
  const { runPleatJson, flags } = await createFixture(() => ({
    error: { status: 401, body: { error: { message: 'Bad key' } } },
  }));
  expect(await runPleatJson('run', 'Go', ...flags)).toMatchObject({
    exitCode: 1,
    value: { session: expect.any(String), status: 'failed', error: expect.stringMatching(/key/i) },
  });
});

test('with no model, the error names --model and no session is stored', async () => {
  const { runPleatJson } = createCliFixture();
  const { exitCode, value } = await runPleatJson('run', 'Go');
  expect(exitCode).not.toBe(0);
  expect(value.error).toMatch(/--model/);
  expect((await runPleatJson('sessions')).value).toEqual([]);
});

test('with no key, the error names the environment variable and no session is stored', async () => {
  const { runPleatJson } = createCliFixture();
  expect(await runPleatJson('run', 'Go', '--model', 'anthropic/claude-sonnet-4-5')).toMatchObject({
    exitCode: 1,
    value: { session: null, status: 'failed', error: expect.stringContaining('ANTHROPIC_API_KEY') },
  });
  expect((await runPleatJson('sessions')).value).toEqual([]);
});

test('a prompt can come from standard input', async () => {
  const { runShellCommand, flags } = await createFixture(({ messages }) => ({
    text: JSON.stringify(messages.at(-1).content),
  }));
  expect((await runShellCommand(`echo lighthouse | $PLEAT run - ${flags.join(' ')}`)).stdout).toContain('lighthouse');
});

test('run waits for a compaction that finishes after the turn', async () => {
  let stepCount = 0;
  let isCompacting = false;
  const { runPleatJson, flags } = await createFixture(({ isSummary, text }) => {
    isCompacting ||= isSummary;
    if (isSummary) return { text: createValidSummary(text), chunkDelayMs: 5 };
    if (isCompacting) return { text: 'Finished.' };
    return {
      text: `Lighthouse survey ${++stepCount}. `.repeat(150),
      calls: [{ tool: 'glob', input: { pattern: '*' } }],
    };
  }, 20_000);
  const { value, stderr } = await runPleatJson('run', 'Survey the lighthouses', ...flags);
  expect([value.status, stderr]).toEqual(['completed', expect.stringContaining('Compacted')]);
  expect((await runPleatJson('checkpoints', value.session)).value).toMatchObject([{ author: 'model', active: true }]);
});

test('endless input is rejected, and the hook still exits 0', async () => {
  const { runShellCommand } = createCliFixture();
  const stderr = expect.stringContaining('16,000,000 characters');
  expect(await runShellCommand('yes | $PLEAT run -')).toMatchObject({ exitCode: 2, stderr });
  expect(await runShellCommand('yes | $PLEAT hook claude-code')).toMatchObject({ exitCode: 0, stdout: '', stderr });
});

const getResumeCommand = (stderr) => /^To go on: (.*)$/m.exec(stderr)[1];

test('the printed resume command works in another shell and directory, without pleat on the PATH', async () => {
  const { runPleat, runShellCommand, flags, env, requests } = await createFixture(() => ({ text: 'Done.' }));
  env.PLEAT_API_KEY = ['made', 'up', 'key'].join('-');
  const otherFlags = ['--model', 'my $model', '--summarizer', 'small:1b', '--effort', 'low'];
  const { stderr } = await runPleat('run', 'First question', ...flags, ...otherFlags, '--data', `it's "my" data`);
  const command = getResumeCommand(stderr);
  expect(command).toContain('--summarizer small:1b --window 100000 --effort low');
  expect(command).not.toContain(env.PLEAT_API_KEY);

  expect(await runShellCommand(`cd / && ${command}`)).toMatchObject({ exitCode: 0, stdout: 'Done.' });
  expect(requests[1]).toMatchObject({ model: 'my $model', text: expect.stringMatching(/First question.*PROMPT/s) });
});

test('the resume command repeats PLEAT_DATA, and uses `pleat` only if that name starts this installation', async () => {
  const { runPleat, flags, env, home, dataDir } = await createFixture(() => ({ text: 'Done.' }));
  const runWithBinDirectory = async (name, target) => {
    mkdirSync(join(home, name), { recursive: true });
    symlinkSync(target, join(home, name, 'pleat'));
    env.PATH = `${join(home, name)}${delimiter}${process.env.PATH}`;
    return getResumeCommand((await runPleat('run', 'Go', ...flags)).stderr);
  };
  const launcher = join(APP_DIR, 'bin', 'pleat.js');
  expect(await runWithBinDirectory('bin', launcher)).toMatch(
    new RegExp(`^pleat run --session \\S+ --data ${dataDir} `),
  );
  expect(await runWithBinDirectory('other', process.execPath)).not.toMatch(/^pleat /);
});

test('--effort rejects an unknown level and lists the valid ones', async () => {
  expect(await createCliFixture().runPleat('run', 'Go', '--effort', 'max')).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('off, low, medium, high'),
  });
});

test.skipIf(process.platform === 'win32')(
  'a response that arrives while the process is suspended is read',
  async () => {
    const suspended = Promise.withResolvers();
    const { runPleat, flags, dataDir, requests } = await createFixture(async () => {
      await suspended.promise;
      return { text: 'Done.' };
    });
    mkdirSync(dataDir);
    writeFileSync(join(dataDir, 'settings.json'), JSON.stringify({ firstTokenTimeoutSeconds: 2 }));
    const subprocess = runPleat('run', 'Go', ...flags);
    await vi.waitFor(() => expect(requests).toHaveLength(1), 30_000);
    subprocess.kill('SIGSTOP');
    suspended.resolve();
    await sleep(3000);
    subprocess.kill('SIGCONT');
    expect(await subprocess).toMatchObject({ exitCode: 0, stdout: 'Done.' });
    expect(requests).toHaveLength(1);
  },
);
