import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Socket } from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';

/** How often a finished command is checked for background processes that are still running. */
const POLL_INTERVAL_MS = 1000;
/** The time between SIGTERM and SIGKILL, in which git removes its lock files and a test runner its containers. */
const GRACE_PERIOD_SECONDS = 3;
/** A process in uninterruptible I/O survives SIGKILL, so the wait for termination has a limit. */
const TERMINATION_TIMEOUT_MS = 10_000;

/**
 * The watchdog is a separate process, so that it also runs after Pleat has crashed. For each line on its standard
 * input it exits if the command has no process left. At the end of its input it terminates them all.
 *
 * A process belongs to the command if it is in the shell's session (its process group on macOS), has the marker
 * variable in its environment, as a daemon does, or descends from such a process. It runs on macOS's bash 3.2.
 */
const WATCHDOG_SCRIPT = `
session=$1 marker=$2 members=()
if [ -r /proc/self/stat ]; then
  list_processes() {
    for file in /proc/[0-9]*/stat; do
      # The whole file is read, since the name of a process can hold a line feed.
      row= && read -r -d '' row <"$file"
      [ "$row" ] && set -- \${row##*) } && echo "\${row%% *} $2 $4 $1"
    done
  }
  list_marked() { grep -ls "$marker=" /proc/[0-9]*/environ | cut -d/ -f3; }
else
  list_processes() { ps -A -o pid= -o ppid= -o pgid= -o stat=; }
  list_marked() { ps -AEww -o pid= -o command= | sed -n "s/^ *\\([0-9][0-9]*\\) .*$marker=.*/\\1/p"; }
fi
update_members() {
  local known=() count=-1 is_session_alive= rows pid parent family state
  for pid in \${members[*]} $(list_marked); do known[pid]=1; done
  rows=$(list_processes)
  members=()
  while [ \${#members[*]} != $count ]; do
    count=\${#members[*]}
    while read -r pid parent family state; do
      [[ $state = Z* ]] && continue
      [ "$family" = "$session" ] && is_session_alive=1
      [[ $family = "$session" || \${known[pid]}\${members[parent]} ]] && members[pid]=$pid
    done < <(echo "$rows")
  done
  # The id of an empty session can be reused by an unrelated process.
  [ "$is_session_alive" ] || session=none
  [ \${#members[*]} != 0 ]
}
while read -r _; do update_members || exit; done
update_members || exit
kill -s TERM \${members[*]}
kill -s CONT \${members[*]}
sleep ${GRACE_PERIOD_SECONDS} & timer=$!
while update_members && kill -0 $timer; do sleep 0.05; done
kill $timer
for attempt in {1..20}; do update_members || exit; kill -s KILL \${members[*]}; sleep 0.05; done
`;

/** Every process that one command has started. */
export interface ProcessTree {
  /** Sends SIGTERM, and SIGKILL after a grace period. Resolves when no process is left. */
  terminate(): Promise<void>;
  /** Call when the shell has exited. Resolves when its background processes have ended too. */
  waitForBackgroundProcesses(): Promise<void>;
}

interface ShellProcess {
  /** The path of bash. */
  program: string;
  pid: number;
  /** The name of an environment variable that only this command's processes have. */
  marker: string;
}

export function watchProcessTree(shell: ShellProcess): ProcessTree {
  return process.platform === 'win32' ? watchOnWindows(shell) : startWatchdog(shell);
}

function startWatchdog({ program, pid, marker }: ShellProcess): ProcessTree {
  // Without `--norc`, bash treats a socket on standard input as a remote login, and runs `~/.bashrc`.
  const watchdog = spawn(program, ['--norc', '-c', WATCHDOG_SCRIPT, 'pleat-watchdog', String(pid), marker], {
    cwd: '/',
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
    env: { PATH: `/usr/bin:/bin:${process.env.PATH}` },
  });
  const exitPromise = once(watchdog, 'exit').catch(() => {});
  const input = watchdog.stdin as Socket | undefined;
  watchdog.unref();
  input?.on('error', () => {}).unref();
  return {
    async terminate() {
      input?.end();
      await new Promise((resolve) => {
        const timer = setTimeout(resolve, TERMINATION_TIMEOUT_MS);
        void exitPromise.then(resolve).then(() => clearTimeout(timer));
      });
    },
    async waitForBackgroundProcesses() {
      const pollWatchdog = () => input?.writable && input.write('\n');
      const timer = setInterval(pollWatchdog, POLL_INTERVAL_MS).unref();
      pollWatchdog();
      await exitPromise;
      clearInterval(timer);
    },
  };
}

/** Windows has no SIGTERM for console programs, and finds a process's descendants only while it runs. */
function watchOnWindows({ pid }: ShellProcess): ProcessTree {
  const taskkill = join(process.env.SystemRoot ?? 'C:\\Windows', 'System32', 'taskkill.exe');
  const options = { windowsHide: true, timeout: TERMINATION_TIMEOUT_MS };
  return {
    async terminate() {
      await promisify(execFile)(taskkill, ['/pid', String(pid), '/T', '/F'], options).catch(() => {});
    },
    async waitForBackgroundProcesses() {},
  };
}

/** The process trees of one session's commands, for as long as they have a process. */
export class ProcessRegistry {
  readonly #trees = new Map<ProcessTree, { jobId?: string; onEnd?: () => void }>();

  /** Holds `tree` until `shellExited` has resolved and its background processes have ended. */
  add(tree: ProcessTree, shellExited: Promise<unknown>): void {
    this.#trees.set(tree, {});
    void shellExited.then(() => tree.waitForBackgroundProcesses()).then(() => this.#remove(tree));
  }

  setJobId(tree: ProcessTree, jobId: string): void {
    if (this.#trees.has(tree)) this.#trees.set(tree, { jobId });
  }

  /** Calls `listener` once no process is left of the command that started `jobId`, or at once if none is left now. */
  onJobEnd(jobId: string, listener: () => void): void {
    const entry = [...this.#trees.values()].find((candidate) => candidate.jobId === jobId);
    if (entry) entry.onEnd = listener;
    else listener();
  }

  get isEmpty(): boolean {
    return this.#trees.size === 0;
  }

  async terminateAll(): Promise<void> {
    await Promise.all([...this.#trees.keys()].map((tree) => tree.terminate().then(() => this.#remove(tree))));
  }

  #remove(tree: ProcessTree): void {
    const onEnd = this.#trees.get(tree)?.onEnd;
    this.#trees.delete(tree);
    onEnd?.();
  }
}
