import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import type { Socket } from 'node:net';
import { constants } from 'node:os';
import { delimiter, isAbsolute, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { PleatError } from '../../shared/errors.ts';
import { Timeout } from '../../shared/timeout.ts';
import { createChildEnvironment } from './environment.ts';
import { BoundedOutput } from './output.ts';
import { type ProcessRegistry, watchProcessTree } from './process-tree.ts';

export interface ShellCommandResult {
  output: string;
  endReason: 'exited' | 'timeout' | 'stopped';
  /** Null unless `endReason` is `exited`. */
  exitCode: number | null;
  /** The exit code of each stage, when the last command was a pipeline. */
  stages?: number[];
  /** The process id of the first job that was still running when the shell exited. */
  backgroundPid?: number;
}

/** A background process can keep stdout open indefinitely, so reading stops this long after the shell exits. */
const DRAIN_TIMEOUT_MS = 250;
/**
 * Redirects stderr to stdout, which preserves their order, and reports `PIPESTATUS` and the running jobs on
 * the original stderr pipe.
 */
const PRELUDE = `exec 97>&2 2>&1; trap '{ echo "stages \${PIPESTATUS[*]}"; jobs -rp; } 2>/dev/null >&97' EXIT`;
/** Reads the script from standard input. As an argument, Git Bash would halve its backslashes and truncate it. */
const BOOTSTRAP = 'IFS= read -r -d "" script; exec "$BASH" -c "$script" bash </dev/null';
/** Disables pagers, editors and password prompts, because a command has no terminal. */
const NON_INTERACTIVE_ENVIRONMENT = {
  TERM: 'dumb',
  PAGER: 'cat',
  GIT_PAGER: 'cat',
  GIT_EDITOR: 'true',
  GIT_TERMINAL_PROMPT: '0',
};

interface ShellContext {
  cwd: string;
  signal: AbortSignal;
  processes: ProcessRegistry;
  /** The names of the credential variables that the command inherits. */
  passEnv: string[];
}

export async function runShell(command: string, timeoutMs: number, context: ShellContext): Promise<ShellCommandResult> {
  const { cwd, signal, processes, passEnv } = context;
  if (!existsSync(cwd)) throw new PleatError('input', `The workspace ${cwd} does not exist.`);
  const program = findBash();
  const marker = `PLEAT_COMMAND_${randomBytes(8).toString('hex')}`;
  // Without `--norc`, bash treats a socket on standard input as a remote login, and runs `~/.bashrc`.
  const shell = spawn(program, ['--norc', '-c', BOOTSTRAP], {
    cwd,
    env: { ...createChildEnvironment(passEnv), ...NON_INTERACTIVE_ENVIRONMENT, [marker]: '1' },
    detached: process.platform !== 'win32',
    windowsHide: true,
  });
  const { pid } = shell;
  if (pid === undefined) throw (await once(shell, 'error'))[0];
  const exitPromise = once(shell, 'exit') as Promise<[number | null, NodeJS.Signals]>;
  const closePromise = new Promise((resolve) => shell.once('close', resolve));
  const tree = watchProcessTree({ program, pid, marker });
  processes.add(tree, exitPromise);
  const [output, statusReport] = [new BoundedOutput(), new BoundedOutput()];
  shell.stdout.setEncoding('utf8').on('data', (chunk: string) => output.appendChunk(chunk));
  shell.stderr.setEncoding('utf8').on('data', (chunk: string) => statusReport.appendChunk(chunk));
  shell.stdin.on('error', () => {}).end(`${PRELUDE}\n${command}`);

  const endReason = await waitForEnd(exitPromise, timeoutMs, signal);
  if (endReason !== 'exited') await tree.terminate();
  await Promise.race([closePromise, sleep(DRAIN_TIMEOUT_MS)]);
  // The pipes stay open in flowing mode. Otherwise a background process would get SIGPIPE on its next write.
  for (const pipe of [shell.stdout, shell.stderr]) (pipe.removeAllListeners('data') as Socket).unref();

  const exitCode =
    endReason === 'exited'
      ? await exitPromise.then(([code, signalName]) => code ?? 128 + constants.signals[signalName])
      : null;
  // On Windows, the end of a background process cannot be observed.
  const jobPid =
    endReason === 'exited' && process.platform !== 'win32' ? /^\d+$/m.exec(statusReport.getText())?.[0] : undefined;
  if (jobPid) processes.setJobId(tree, jobPid);
  return {
    ...(jobPid && { backgroundPid: Number(jobPid) }),
    output: output.getText(),
    endReason,
    exitCode,
    stages: parseStageExitCodes(statusReport.getText(), exitCode),
  };
}

function waitForEnd(
  exitPromise: Promise<unknown>,
  timeoutMs: number,
  signal: AbortSignal,
): Promise<ShellCommandResult['endReason']> {
  return new Promise((resolve) => {
    const resolveEndReason = (endReason: ShellCommandResult['endReason']) => {
      timeout.clear();
      signal.removeEventListener('abort', onAbort);
      resolve(endReason);
    };
    const onAbort = () => resolveEndReason('stopped');
    const timeout = new Timeout(() => resolveEndReason('timeout')).start(timeoutMs);
    signal.addEventListener('abort', onAbort);
    void exitPromise.then(() => resolveEndReason('exited'));
  });
}

function parseStageExitCodes(statusReport: string, exitCode: number | null): number[] | undefined {
  const stages = /^stages (\d+ [\d ]+)$/m.exec(statusReport)?.[1]?.split(' ').map(Number);
  // After `exit`, bash reports an earlier pipeline. With pipefail, the status is that of the last stage that failed.
  return stages && (stages.at(-1) === exitCode || stages.findLast(Boolean) === exitCode) ? stages : undefined;
}

/** On Windows, the bash on the PATH is usually WSL's, which has a different file system, so Git Bash is used. */
function findBash(): string {
  const directories = (process.env.PATH ?? '').split(delimiter).filter((directory) => isAbsolute(directory));
  const isWindows = process.platform === 'win32';
  const candidates = isWindows
    ? [
        ...directories
          .filter((directory) => existsSync(join(directory, 'git.exe')))
          .map((directory) => join(directory, '..')),
        join(process.env.ProgramFiles ?? 'C:\\Program Files', 'Git'),
      ].map((gitDirectory) => join(gitDirectory, 'bin', 'bash.exe'))
    : [...directories, '/bin'].map((directory) => join(directory, 'bash'));
  const bashPath = candidates.find((path) => existsSync(path));
  if (!bashPath)
    throw new PleatError(
      'input',
      `Commands need bash, which was not found. Install ${isWindows ? 'Git for Windows' : 'it'}.`,
    );
  return bashPath;
}
