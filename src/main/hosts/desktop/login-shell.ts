import { type ChildProcess, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { closeSync, fstatSync, openSync, readSync, unlinkSync } from 'node:fs';
import { tmpdir, userInfo } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

/** Most profiles finish within `blockingMs`. A slower one continues in the background until `timeoutMs`. */
const TIMING = { blockingMs: 500, timeoutMs: 30_000 };
const POLL_INTERVAL_MS = 10;
const MAX_OUTPUT_BYTES = 4 * 2 ** 20;
/** Set while the profile runs, so that it can skip interactive work. */
export const PROBE_VARIABLE = 'PLEAT_READING_PROFILE';
/** Variables of the spawned shell itself, which are not copied. */
const SHELL_INTERNAL_VARIABLES = new Set(['_', 'PWD', 'OLDPWD', 'SHLVL', 'TERM', PROBE_VARIABLE]);

/** A profile may print anything around the markers. Each is printed in two parts, so an echo of the command has none. */
const PRINT_ENVIRONMENT = 'printf pleat-%s begin; /usr/bin/env -0; printf pleat-%s end';
const ENVIRONMENT_OUTPUT = /pleat-begin(.*)\0pleat-end/s;
/** Reports the exit in the output too, since no `exit` event is delivered while the thread is blocked. */
const RUN_AND_REPORT_EXIT = '"$@"; printf "pleat-exit %s\\n" $?';

/**
 * An app started from the Dock or a launcher has not run the user's shell profile, so it lacks the user's PATH and API
 * keys. Copies them into `env`, or rejects with the cause.
 *
 * With a fast profile, `env` is complete when this call returns: Electron's profile directory depends on PLEAT_DATA,
 * and must be set before the event loop runs.
 */
export async function loadLoginShellEnvironment(env: NodeJS.ProcessEnv = process.env, timing = TIMING): Promise<void> {
  // A desktop session that was started from the Linux console inherits its TERM, although it is not a terminal.
  if (process.platform === 'win32' || (env.TERM && env.TERM !== 'linux')) return;
  const shell = env.SHELL || userInfo().shell || '/bin/sh';
  const outputFd = openAnonymousFile();
  try {
    const child = spawnLoginShell(shell, env, outputFd);
    for (const startedAt = performance.now(); ; ) {
      const elapsedMs = performance.now() - startedAt;
      if (elapsedMs < timing.blockingMs) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, POLL_INTERVAL_MS);
      else await sleep(POLL_INTERVAL_MS);

      const output = readOutput(outputFd);
      const variables = ENVIRONMENT_OUTPUT.exec(output.toString())?.[1];
      if (variables) return mergeVariables(env, variables.split('\0'));
      const exitStatus = /pleat-exit (\d+)\n/.exec(output.toString())?.[1];
      if (exitStatus) throw new Error(`${shell} exited with status ${exitStatus} before it printed its environment.`);
      if (output.length === MAX_OUTPUT_BYTES)
        killAndThrow(child, `${shell} printed more than ${MAX_OUTPUT_BYTES} bytes.`);
      if (elapsedMs > timing.timeoutMs) killAndThrow(child, `${shell} timed out after ${timing.timeoutMs / 1000} s.`);
    }
  } finally {
    closeSync(outputFd);
  }
}

/** Unlike a pipe, a file can be read synchronously. It is unlinked at once, because it will hold keys. */
function openAnonymousFile(): number {
  const path = join(tmpdir(), `pleat-${randomUUID()}`);
  const fd = openSync(path, 'ax+', 0o600);
  unlinkSync(path);
  return fd;
}

function spawnLoginShell(shell: string, env: NodeJS.ProcessEnv, outputFd: number): ChildProcess {
  // csh and tcsh reject -l beside any other option.
  const flags = shell.endsWith('csh') ? ['-i', '-c'] : ['-i', '-l', '-c'];
  const child = spawn('/bin/sh', ['-c', RUN_AND_REPORT_EXIT, 'sh', shell, ...flags, PRINT_ENVIRONMENT], {
    env: { ...env, [PROBE_VARIABLE]: '1' },
    stdio: ['pipe', outputFd, 'ignore'],
    detached: true,
  });
  // A profile that ends in `exec fish` discards the -c command. The new shell reads it from standard input instead.
  child.stdin?.on('error', () => {}).end(`${PRINT_ENVIRONMENT}\n`);
  // A failed spawn produces no output, and is reported as a timeout.
  return child.on('error', () => {});
}

function readOutput(fd: number): Buffer {
  const buffer = Buffer.alloc(Math.min(fstatSync(fd).size, MAX_OUTPUT_BYTES));
  return buffer.subarray(0, readSync(fd, buffer, { position: 0 }));
}

function killAndThrow({ pid }: ChildProcess, message: string): never {
  // An interactive shell ignores SIGTERM.
  if (pid) process.kill(-pid, 'SIGKILL');
  throw new Error(message);
}

function mergeVariables(env: NodeJS.ProcessEnv, entries: string[]): void {
  for (const entry of entries) {
    const [name = ''] = entry.split('=', 1);
    if (name === 'PATH' || !(name in env || SHELL_INTERNAL_VARIABLES.has(name)))
      env[name] = entry.slice(name.length + 1);
  }
}
