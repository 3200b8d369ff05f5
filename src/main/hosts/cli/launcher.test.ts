import { once } from 'node:events';
import { cpSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, onTestFinished, test } from 'vitest';
import { APP_DIR } from '../../paths.ts';

/** Replaces the built CLI. It prints its arguments and PATH, and then exits or waits. */
const STUB_COMMAND_SOURCE = `
const [, , action, status] = process.argv;
process.on('SIGTERM', () => process.exit(7));
console.log(JSON.stringify({ args: process.argv.slice(2), path: process.env.PATH }));
if (action === 'wait') setInterval(() => {}, 1000);
else process.exit(Number(status ?? 0));
`;
const STUB_MICROMAMBA_SOURCE = `#!/bin/sh
[ "$1" = create ] || exit 0
while [ "$1" != -p ]; do shift; done
/bin/sleep 0.3
/bin/mkdir -p "$2/bin" && /bin/ln -s '${process.execPath}' "$2/bin/node"
`;

function createInstallation({ node = '20.20.2', micromamba = STUB_MICROMAMBA_SOURCE, built = true } = {}) {
  const root = mkdtempSync(join(tmpdir(), 'pleat-launcher-'));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  const writeExecutable = (path, text) => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text, { mode: 0o755 });
  };
  cpSync(join(APP_DIR, 'bin'), join(root, 'bin'), { recursive: true });
  writeExecutable(
    'package.json',
    JSON.stringify({ type: 'module', devDependencies: { absent: '1', '@scope/tools': '1' } }),
  );
  writeExecutable('node_modules/@scope/tools/package.json', JSON.stringify({ bin: { tool: 'tool.js' } }));
  writeExecutable('node_modules/@scope/tools/tool.js', STUB_COMMAND_SOURCE);
  writeExecutable('windows.js', `Object.defineProperty(process, 'platform', { value: 'win32' });`);
  writeExecutable('version.js', `Object.defineProperty(process.versions, 'node', { value: '${node}' });`);
  if (built) writeExecutable('out/main/cli.js', STUB_COMMAND_SOURCE);
  if (micromamba) writeExecutable('tools/micromamba', micromamba);
  const env = { PATH: join(root, 'tools'), HOME: root, XDG_CACHE_HOME: join(root, 'cache') };
  const options = { env, extendEnv: false, reject: false, cwd: root };
  const runLauncher = (...args) =>
    execa(process.execPath, ['--import', './version.js', 'bin/pleat.js', ...args], options);
  return {
    runLauncher,
    env,
    listCachedNodes: () => readdirSync(join(root, 'cache', 'pleat')).filter((name) => /^node/.test(name)),
  };
}

describe.runIf(process.platform === 'linux')('the launcher', () => {
  test.each(['22.14.0', '24.0.0'])('runs the CLI in-process on Node %s', async (node) => {
    const { exitCode, stdout, stderr } = await createInstallation({ node, micromamba: '' }).runLauncher(
      'exit',
      '3',
      'a b',
    );
    expect([exitCode, stderr, JSON.parse(stdout).args]).toEqual([3, '', ['exit', '3', 'a b']]);
  });

  test.each(['20.20.2', '22.13.1'])('names the Node version to install on %s without micromamba', async (node) => {
    const { exitCode, stdout, stderr } = await createInstallation({ node, micromamba: '' }).runLauncher('exit');
    expect([exitCode, stdout]).toEqual([1, '']);
    expect(stderr).toMatch(/older than the 22\.14.*Install Node 24/);
  });

  test("downloads Node once, reports it once, and leaves the agent's PATH unchanged", async () => {
    const { runLauncher, env } = createInstallation();
    expect((await runLauncher('exit')).stderr).toMatch(/Fetching conda-forge's Node 24/);
    const { exitCode, stdout, stderr } = await runLauncher('exit', '2');
    expect([exitCode, stderr, JSON.parse(stdout).path]).toEqual([2, '', env.PATH]);
  });

  test('keeps one Node installation when launchers start concurrently', async () => {
    const { runLauncher, listCachedNodes } = createInstallation();
    const results = await Promise.all([runLauncher('exit'), runLauncher('exit'), runLauncher('exit')]);
    expect(results.map(({ exitCode }) => exitCode)).toEqual([0, 0, 0]);
    expect(listCachedNodes()).toEqual(['node-24', expect.stringMatching(/^node-24-/)]);
  });

  test('cleans up after a failed download, and reports the cause', async () => {
    const { runLauncher, listCachedNodes } = createInstallation({
      micromamba: '#!/bin/sh\necho no network >&2; exit 1',
    });
    expect(await runLauncher('exit')).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('no network') });
    expect(listCachedNodes()).toEqual([]);
  });

  test('prepends the downloaded Node to PATH for development tools', async () => {
    const { stdout } = await createInstallation().runLauncher('--with-node', 'node', '--print', 'process.env.PATH');
    expect(stdout).toMatch(/^[^:]*node-24\/bin:/);
  });

  test.each(['', '--import ./windows.js'])(
    'passes arguments to a tool verbatim with NODE_OPTIONS=%j',
    async (options) => {
      const { runLauncher, env } = createInstallation({ node: '24.0.0' });
      env.NODE_OPTIONS = options;
      const args = ['exit', '0', 'a b', '"c" & d', '$HOME'];
      const { stdout, stderr } = await runLauncher('--with-node', 'tool', ...args);
      expect([stderr, JSON.parse(stdout).args]).toEqual(['', args]);
    },
  );

  test('names a tool that is not installed', async () => {
    const { exitCode, stderr } = await createInstallation({ node: '24.0.0' }).runLauncher('--with-node', 'absent');
    expect([exitCode, stderr]).toEqual([1, expect.stringMatching(/absent.*npm ci/)]);
  });

  test("forwards a signal, and exits with the child's status or signal", async () => {
    const { runLauncher } = createInstallation();
    for (const [signal, expected] of [
      ['SIGTERM', { exitCode: 7 }],
      ['SIGINT', { signal: 'SIGINT' }],
    ]) {
      const subprocess = runLauncher('wait');
      await once(subprocess.stdout, 'data');
      process.kill(subprocess.pid, signal);
      expect(await subprocess).toMatchObject(expected);
    }
  });

  test('terminates the child when it is killed', async () => {
    const subprocess = createInstallation().runLauncher('wait');
    await once(subprocess.stdout, 'data');
    // The child process inherits this pipe, so it closes only when the child has exited.
    const closed = once(subprocess.stdout, 'close');
    process.kill(subprocess.pid, 'SIGKILL');
    await closed;
    expect((await subprocess).signal).toBe('SIGKILL');
  });

  test.each([{}, { node: '24.0.0' }, { micromamba: '' }, { built: false }])(
    'a hook exits 0 with %j',
    async (options) => {
      expect((await createInstallation(options).runLauncher('hook', '2')).exitCode).toBe(0);
    },
  );
});
