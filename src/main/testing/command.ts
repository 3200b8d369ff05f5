import { mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { onTestFinished } from 'vitest';
import { APP_DIR } from '../paths.ts';

/** Runs the CLI from source as a child process, with temporary home and data directories. */
export function createCliFixture() {
  const home = realpathSync(mkdtempSync(join(tmpdir(), 'pleat-command-')));
  onTestFinished(() => rmSync(home, { recursive: true, force: true }));
  const [cwd, dataDir] = [join(home, 'project'), join(home, 'data')];
  mkdirSync(cwd);
  const env: Record<string, string | undefined> = {
    PATH: process.env.PATH,
    HOME: home,
    PLEAT_DATA: dataDir,
    NODE_COMPILE_CACHE: join(APP_DIR, 'node_modules', '.cache', 'command'),
  };
  const options = { cwd, env, extendEnv: false, reject: false };
  const nodeArgs = ['--experimental-strip-types', '--no-warnings', join(APP_DIR, 'src/main/hosts/cli/index.ts')];
  const runPleat = (...args: string[]) => execa(process.execPath, [...nodeArgs, ...args], options);
  return {
    home,
    cwd,
    dataDir,
    env,
    runPleat,
    /** Runs `commandLine` in bash, where `$PLEAT` expands to the CLI. */
    runShellCommand: (commandLine: string) =>
      execa('bash', ['-c', commandLine], {
        ...options,
        env: { ...env, PLEAT: [process.execPath, ...nodeArgs].join(' ') },
      }),
    async runPleatJson(...args: string[]) {
      const { stdout, stderr, exitCode } = await runPleat(...args, '--json');
      return { exitCode, stderr, value: JSON.parse(stdout) };
    },
  };
}
