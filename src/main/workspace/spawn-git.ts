import { execFile } from 'node:child_process';
import { devNull } from 'node:os';
import { dirname, resolve } from 'node:path';
import { promisify } from 'node:util';
import { createChildEnvironment } from './environment.ts';

/** A repository is untrusted: no program that it configures may run. No lock may block the user's git commands. */
const SAFETY_FLAGS = ['--no-pager', '--no-optional-locks', '-c', 'core.fsmonitor=', '-c', `core.hooksPath=${devNull}`];
/** A partial clone would fetch a missing object with a command that the repository configures. */
const OFFLINE_ENVIRONMENT = { GIT_NO_LAZY_FETCH: '1', GIT_ALLOW_PROTOCOL: 'none' };

interface GitOptions {
  env: NodeJS.ProcessEnv;
  signal: AbortSignal;
  maxBuffer: number;
  input?: Buffer;
}

/** An inherited `GIT_*` variable could redirect git to another repository, index or configuration. */
export function createGitEnvironment(variables: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const inheritedVariables = Object.entries(createChildEnvironment()).filter(([name]) => !/^GIT_/i.test(name));
  return { ...Object.fromEntries(inheritedVariables), ...OFFLINE_ENVIRONMENT, ...variables };
}

/** Runs git in `directory` and returns its stdout. Rejects on a nonzero exit code, and at once when `signal` aborts. */
export async function spawnGit(directory: string, args: string[], { input, ...options }: GitOptions): Promise<Buffer> {
  options.signal.throwIfAborted();
  const completion = promisify(execFile)('git', ['-C', resolve(directory), ...SAFETY_FLAGS, ...args], {
    ...options,
    // Windows searches the working directory for an executable first, so it must not be the repository.
    cwd: dirname(process.execPath),
    encoding: 'buffer',
    windowsHide: true,
  });
  // If git exits before it has read `input`, its exit code reports the error.
  completion.child.stdin?.on('error', () => {}).end(input);
  return (await completion).stdout;
}

/** False when git is missing, or is a stub that only offers to install it, as on macOS. */
export function isGitAvailable(signal: AbortSignal): Promise<boolean> {
  const options = { env: createGitEnvironment({}), signal, maxBuffer: 1000 };
  return spawnGit(dirname(process.execPath), ['version'], options).then(Boolean, () => false);
}
