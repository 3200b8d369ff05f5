import { spawn, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { chmodSync, existsSync, rmSync } from 'node:fs';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { isInstalled } from '../testing/programs.ts';
import { createWorkspaceFixture } from '../testing/workspace.ts';

afterEach(() => vi.unstubAllEnvs());

test('returns stdout and stderr in order, with the exit code', async () => {
  const { runTool, cwd } = createWorkspaceFixture();
  const command = 'pwd; echo two >&2; echo 三; exit 3';
  expect(await runTool('bash', { command })).toEqual({
    output: `${cwd}\ntwo\n三\n[Exit code 3]`,
    isError: true,
    effects: [{ kind: 'command', command, cwd, exitCode: 3 }],
  });
});

test.each([
  ['(exit 2) | cat | tail -1', 0, [2, 0, 0]],
  ['cd . && false 2>&1 | tail -1 # comment', 0, [1, 0]],
  ['set -o pipefail; (exit 2) | cat', 2, [2, 0]],
  ['false | cat <<EOF\ntext\nEOF', 0, [1, 0]],
  ['true | true', 0, [0, 0]],
  ['false | cat; true', 0, undefined],
  ['false | cat; exit 4', 4, undefined],
  ['if then', 2, undefined],
  ['kill -9 $$', 137, undefined],
])('reports the pipeline exit codes of %j', async (command, exitCode, stages) => {
  const [effect] = (await createWorkspaceFixture().runTool('bash', { command })).effects;
  expect([effect.exitCode, effect.stages]).toEqual([exitCode, stages]);
});

test('stdin is empty, and xtrace does not print the prelude', async () => {
  const { output } = await createWorkspaceFixture().runTool('bash', { command: 'set -x; cat' });
  expect(output).toBe('+ cat\n[Exit code 0]');
});

test('escape codes and overwritten progress are stripped', async () => {
  const command = String.raw`printf '\033]0;title\007\033[31mred\033[0m\r\n10%%\r100%%\n\033\007\010\n'`;
  expect((await createWorkspaceFixture().runTool('bash', { command })).output).toBe(
    'red\n100% [1 overwritten line omitted]\n[Exit code 0]',
  );
});

test.each([
  ['first\\rsecond\\rthird', 'first\nsecond\nthird'],
  ['a.ts\\0b.ts\\0', 'a.ts␀b.ts␀'],
  ['N\\bNA\\bA', 'NA'],
])('no line is dropped or joined in %j', async (format, expected) => {
  expect((await createWorkspaceFixture().runTool('bash', { command: `printf '${format}'` })).output).toBe(
    `${expected}\n[Exit code 0]`,
  );
});

test('binary data is replaced by a marker, and the surrounding text is preserved', async () => {
  const randomBytes = createHash('shake256', { outputLength: 5_000_000 }).update('seed').digest();
  const command = 'echo before it; cat noise; echo; echo error after it';
  const { output } = await createWorkspaceFixture({ noise: randomBytes }).runTool('bash', { command });
  expect(output).toMatch(/^before it\n.*binary data omitted\]\n.*error after it\n\[Exit code 0\]$/s);
  expect(output.length).toBeLessThan(300);
});

test('text in a legacy encoding is not binary data', async () => {
  const log = Buffer.concat([Buffer.from('src/main.c:42: '), Buffer.from('eef8e8e1eae020f1e1eef0eae8', 'hex')]);
  expect((await createWorkspaceFixture({ log }).runTool('bash', { command: 'cat log' })).output).toMatch(
    /^src\/main\.c:42: /,
  );
});

test('output over the limit keeps its head and tail', async () => {
  const { output } = await createWorkspaceFixture().runTool('bash', {
    command: 'echo first; yes 😀😀 | head -n 3000000; echo last',
  });
  expect([output.slice(0, 6), output.slice(-18)]).toEqual(['first\n', 'last\n[Exit code 0]']);
  expect(output).toContain('exceeded the output limit');
  expect(output.length).toBeLessThan(8_001_000);
  expect(output.isWellFormed()).toBe(true);
});

test('a long command with backslashes is passed to bash unchanged', async () => {
  const text = `a\\\\b "c" ${'x'.repeat(20_000)}`;
  const { output } = await createWorkspaceFixture().runTool('bash', { command: `printf %s '${text}'` });
  expect(output).toBe(`${text}\n[Exit code 0]`);
});

describe('environment', () => {
  const WITHHELD_NAMES =
    'PLEAT_API_KEY ANTHROPIC_API_KEY GOOGLE_API_KEY COHERE_API_KEY HF_TOKEN AWS_BEARER_TOKEN_BEDROCK ' +
    'AWS_SECRET_ACCESS_KEY API_KEY_PROD PGPASSWORD ELECTRON_RUN_AS_NODE';

  test("credentials and Electron's variables are not inherited, and the rest is", async () => {
    for (const name of WITHHELD_NAMES.split(' ')) vi.stubEnv(name, 'made-up-private');
    const inheritedVariables = {
      PROJECT_SETTING: 'a',
      MAX_TOKENS: '4096',
      USE_TOKEN: 'true',
      SIGNING_KEY: process.execPath,
    };
    for (const [name, value] of Object.entries(inheritedVariables)) vi.stubEnv(name, value);
    const names = (await createWorkspaceFixture().runTool('bash', { command: 'compgen -e' })).output.split('\n');
    expect(names.filter((name) => WITHHELD_NAMES.split(' ').includes(name))).toEqual([]);
    expect(names).toEqual(expect.arrayContaining(Object.keys(inheritedVariables)));
  });

  test('a passed credential reaches the command, but its value does not reach the model', async () => {
    vi.stubEnv('GOOGLE_API_KEY', 'made-up-private');
    vi.stubEnv('DATABASE_URL', 'postgres://app:made-up@db/app');
    const command = 'echo "$GOOGLE_API_KEY" | tee seen; echo "$DATABASE_URL"';
    const { runTool, readText } = createWorkspaceFixture();
    const { output } = await runTool('bash', { command }, { passEnv: ['GOOGLE_API_KEY'] });
    expect(output).toBe('[masked]\npostgres://app:[masked]@db/app\n[Exit code 0]');
    expect(readText('seen')).toBe('made-up-private\n');
  });

  const SECRET = 'q7Zk2Vx9Lm4Rt8Bw3Nc6Hd1Fy5';

  test.each([
    ['OPENAI_API_KEY2', SECRET, false],
    ['GEMINI_API_KEYS', `${SECRET},${SECRET}b`, false],
    ['DB_PW', SECRET, false],
    ['SLACK_WEBHOOK_URL', `https://hooks.slack.com/services/T01/B01/${SECRET}`, false],
    ['ALERT_WEBHOOK', `https://chat.example.com/hooks/${SECRET}`, false],
    ['ANTHROPIC_CUSTOM_HEADERS', `Authorization: Bearer ${SECRET}`, false],
    ['REPO', `https://ghp_${SECRET}@github.com/a`, true],
    ['HTTPS_PROXY', `http://ann:${SECRET}@proxy.example.com:3128`, true],
    ['GIT_CONFIG_VALUE_9', `Authorization: Bearer ${SECRET}`, true],
  ])('the credential in %s is withheld or masked', async (name, value, isInherited) => {
    vi.stubEnv(name, value);
    const { runTool } = createWorkspaceFixture();
    expect((await runTool('bash', { command: 'compgen -e' })).output.split('\n').includes(name)).toBe(isInherited);
    const { output } = await runTool('bash', { command: `env | grep ^${name}=` }, { passEnv: [name] });
    expect(output).toContain('[masked]');
    expect(output).not.toContain(SECRET);
  });

  test('a password that is a word is masked only beside its name', async () => {
    vi.stubEnv('POSTGRES_PASSWORD', 'postgres');
    const { runTool } = createWorkspaceFixture({ 'c.yml': 'image: postgres:16\nPOSTGRES_PASSWORD: "postgres"\n' });
    const command = 'cat c.yml; env | grep ^POSTGRES_PASSWORD';
    expect((await runTool('bash', { command }, { passEnv: ['POSTGRES_PASSWORD'] })).output).toBe(
      'image: postgres:16\nPOSTGRES_PASSWORD: "[masked]"\nPOSTGRES_PASSWORD=[masked]\n[Exit code 0]',
    );
  });

  test('a failure that mentions a withheld variable names the setting', async () => {
    vi.stubEnv('NPM_TOKEN', 'made-up-private');
    const { output } = await createWorkspaceFixture().runTool('bash', { command: 'set -u; echo "$NPM_TOKEN"' });
    expect(output).toMatch(/withholds NPM_TOKEN.*passEnv/);
  });
});

const GIT_COMMAND = 'git -c user.name=Test -c user.email=test@example.com';

test.runIf(isInstalled('git'))(
  'the patch of a secret file is shown only to a command that names the file',
  async () => {
    const { runTool } = createWorkspaceFixture({ 'api/.env': 'VALUE=made-up-private\n', 'z.txt': 'visible\n' });
    await runTool('bash', { command: `git init -q && git add -Af && ${GIT_COMMAND} commit -qm first` });
    for (const command of ['git show', 'git log -p --color=always']) {
      const { output } = await runTool('bash', { command });
      expect(output).toMatch(/Patch omitted.*\+visible/s);
      expect(output).not.toContain('made-up-private');
    }
    expect((await runTool('bash', { command: 'git show -- api/.env' })).output).toContain('made-up-private');
  },
);

test
  .runIf(isInstalled('git'))
  .each([
    'git log --graph -p',
    'git log --graph -p --oneline --color=always',
    'git log -p --oneline',
    'git log -p --word-diff',
    'git log -p --color-words',
    'git -c diff.suppressBlankEmpty=true log -p',
  ])('%s omits the patch of a secret file up to the next header', async (command) => {
  const { runTool, writeFile } = createWorkspaceFixture({
    '.env': 'A=1\n\n12345678 private\nB=private-old\n',
    'z.txt': 'visible\n',
  });
  await runTool('bash', { command: `git init -q && git add -Af && ${GIT_COMMAND} commit -qm first` });
  writeFile('.env', 'A=1\n\n12345678 private\nB=private-new\n');
  const { output } = await runTool('bash', { command: `${GIT_COMMAND} commit -qam second && ${command}` });
  expect(output).toMatch(/second.*Patch omitted.*first.*Patch omitted.*visible/s);
  expect(output).not.toContain('private');
});

test('the error for a deleted workspace contains its path', async () => {
  const { runTool, cwd } = createWorkspaceFixture();
  rmSync(cwd, { recursive: true });
  expect(await runTool('bash', { command: 'true' })).toEqual({ isError: true, output: expect.stringContaining(cwd) });
});

describe('processes', () => {
  /** A child, an orphan, one that ignores SIGTERM, and one in its own process group. */
  const PROCESS_TREE_COMMAND = `sleep 300 & echo $! >> ids; (sleep 300 & echo $! >> ids); (trap '' TERM; sleep 300) & echo $! >> ids
    set -m; sleep 300 & echo $! >> ids; echo started; mv ids pids; wait`;
  const WAIT_OPTIONS = { timeout: 20_000 };

  /** A zombie counts as terminated, because a container may have no init process to reap it. */
  function filterAlive(pids) {
    return pids.filter((pid) => /^[^Z]/.test(getProcessState(pid)));
  }

  /** Empty when the process does not exist. Containers often have no `ps`. */
  function getProcessState(pid) {
    if (process.platform !== 'linux') return spawnSync('ps', ['-o', 'stat=', '-p', pid], { encoding: 'utf8' }).stdout;
    return spawnSync('cat', [`/proc/${pid}/stat`], { encoding: 'utf8' }).stdout.replace(/^.*\) /s, '');
  }

  async function waitForPids({ resolvePath, readText }, expectedCount = 4) {
    await vi.waitUntil(() => existsSync(resolvePath('pids')), WAIT_OPTIONS);
    const pids = readText('pids').trim().split('\n');
    expect(filterAlive(pids)).toHaveLength(expectedCount);
    return pids;
  }

  const waitForTermination = (pids) => vi.waitFor(() => expect(filterAlive(pids)).toEqual([]), WAIT_OPTIONS);

  test('Stop kills the whole tree and keeps the partial output', async () => {
    const fixture = createWorkspaceFixture();
    const resultPromise = fixture.runTool('bash', { command: PROCESS_TREE_COMMAND });
    const pids = await waitForPids(fixture);
    fixture.stopProcesses();
    expect(await resultPromise).toMatchObject({
      output: expect.stringMatching(/^started\n\[Stopped/),
      isError: true,
      effects: [{ exitCode: null }],
    });
    await waitForTermination(pids);
  });

  test('a timeout kills the whole tree', async () => {
    const { runTool, readText } = createWorkspaceFixture();
    expect((await runTool('bash', { command: PROCESS_TREE_COMMAND, timeout: 2 })).output).toMatch(
      /^started\n\[Timed out after 2 seconds/,
    );
    await waitForTermination(readText('pids').trim().split('\n'));
  });

  test('a background process does not block the call, can still write to stdout, and is terminated by Stop', async () => {
    const fixture = createWorkspaceFixture();
    const serverCommand = 'until [ -e go ]; do sleep 0.05; done; seq 100000 && touch wrote; sleep 300';
    expect((await fixture.runTool('bash', { command: `(${serverCommand}) & echo $! > pids` })).output).toBe(
      '[Exit code 0]',
    );
    const pids = await waitForPids(fixture, 1);
    fixture.writeFile('go', '');
    await vi.waitUntil(() => existsSync(fixture.resolvePath('wrote')), WAIT_OPTIONS);
    fixture.stopProcesses();
    await waitForTermination(pids);
  });

  test.runIf(isInstalled('git'))('git gets SIGTERM first, and removes its lock', async () => {
    const fixture = createWorkspaceFixture({ a: 'one' });
    await fixture.runTool('bash', {
      command: `git init -q && git add a && ${GIT_COMMAND} commit -qm first && echo two > a`,
    });
    fixture.writeFile('.git/hooks/pre-commit', '#!/bin/sh\ntouch in-hook; sleep 300');
    chmodSync(fixture.resolvePath('.git/hooks/pre-commit'), 0o755);
    const resultPromise = fixture.runTool('bash', { command: `${GIT_COMMAND} commit -am second` });
    await vi.waitUntil(() => existsSync(fixture.resolvePath('in-hook')), WAIT_OPTIONS);
    expect(existsSync(fixture.resolvePath('.git/index.lock'))).toBe(true);
    void fixture.stopProcesses();
    await resultPromise;
    expect(existsSync(fixture.resolvePath('.git/index.lock'))).toBe(false);
  });

  /** Each leaves the shell's process group. The last two leave its session too, and are orphaned. */
  const DETACHING_COMMANDS = [
    'set -m; env -i sleep 300 & echo $! > pids',
    ...(process.platform === 'linux'
      ? [
          'timeout 60 sleep 300 & echo $! > pids',
          ...(isInstalled('setsid') ? [`setsid -f sh -c 'echo $$ > ids; mv ids pids; exec sleep 300'`] : []),
          `"${process.execPath}" -e "const child = child_process.spawn('sleep', ['300'], { detached: true, stdio: 'ignore' });
            child.unref(); fs.writeFileSync('pids', String(child.pid))"`,
        ]
      : []),
  ];

  test.each(DETACHING_COMMANDS)('no process is left when Stop returns, long after %j', async (command) => {
    const fixture = createWorkspaceFixture();
    await fixture.runTool('bash', { command });
    const pids = await waitForPids(fixture, 1);
    // The watchdog polls at least once in this time.
    await fixture.runTool('bash', { command: 'sleep 1.2' });
    await fixture.stopProcesses();
    expect(filterAlive(pids)).toEqual([]);
  });

  test("Stop leaves another session's processes running", async () => {
    const [stoppedFixture, otherFixture] = [createWorkspaceFixture(), createWorkspaceFixture()];
    for (const fixture of [stoppedFixture, otherFixture])
      await fixture.runTool('bash', { command: 'sleep 300 & echo $! > pids' });
    const pids = await waitForPids(otherFixture, 1);
    await stoppedFixture.stopProcesses();
    expect(filterAlive(pids)).toEqual(pids);
  });

  test('a command that finished while Pleat was suspended past its timeout has its real result', async () => {
    const fixture = createWorkspaceFixture();
    const child = spawnHostProcess(fixture, 'sleep 0.3; kill -STOP $PPID; sleep 3; touch finished', 2000);
    await vi.waitUntil(() => existsSync(fixture.resolvePath('finished')), WAIT_OPTIONS);
    child.kill('SIGCONT');
    await vi.waitFor(() => expect(child.exitCode).toBe(0), WAIT_OPTIONS);
    expect(JSON.parse(fixture.readText('result'))).toMatchObject({ endReason: 'exited', exitCode: 0 });
  });

  function spawnHostProcess(fixture, command, timeoutMs = 300_000) {
    const script = `const { runShell } = await import(${JSON.stringify(new URL('../workspace/shell.ts', import.meta.url))});
      const { ProcessRegistry } = await import(${JSON.stringify(new URL('../workspace/process-tree.ts', import.meta.url))});
      const context = { cwd: process.cwd(), signal: new AbortController().signal, passEnv: [] };
      const result = await runShell(process.argv[1], ${timeoutMs}, { ...context, processes: new ProcessRegistry() });
      (await import('node:fs')).writeFileSync('result', JSON.stringify(result));`;
    const flags = ['--experimental-strip-types', '--input-type=module', '-e', script, command];
    const child = spawn(process.execPath, flags, { cwd: fixture.cwd, stdio: 'ignore' });
    onTestFinished(() => void child.kill('SIGKILL'));
    return child;
  }

  test('the tree is terminated when Pleat is killed', async () => {
    const fixture = createWorkspaceFixture();
    const child = spawnHostProcess(fixture, PROCESS_TREE_COMMAND);
    const pids = await waitForPids(fixture);
    child.kill('SIGKILL');
    await waitForTermination(pids);
  });

  test.each(['sleep 300 & echo $! > pids', ...DETACHING_COMMANDS])(
    '%j does not block Pleat from exiting, and is terminated on exit',
    async (command) => {
      const fixture = createWorkspaceFixture();
      const child = spawnHostProcess(fixture, `${command}\nuntil [ -e pids ]; do sleep 0.05; done`);
      await vi.waitFor(() => expect(child.exitCode).toBe(0), WAIT_OPTIONS);
      await waitForTermination([fixture.readText('pids').trim()]);
    },
  );
});
