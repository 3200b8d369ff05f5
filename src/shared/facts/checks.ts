/** `build` covers compilers and type checkers. `any` is a script such as `check` or `ci`, which can run anything. */
export type CheckKind = 'test' | 'lint' | 'build' | 'any';

export interface CheckFact {
  /** The command with its environment assignments, without pipeline filters and redirections. */
  command: string;
  cwd?: string;
  /** `superseded`: it failed, and a later or wider run has passed. */
  outcome: 'passed' | 'failed' | 'unknown' | 'superseded';
  /** A file was changed after this run. */
  stale: boolean;
  errors: string[];
  seq: number;
  /** Set when the output identified the kind, and `command` does not. */
  kind?: CheckKind;
  /** The tool whose output format a failure has, such as `vitest`. */
  runner?: string;
  /** The failed tests that have not passed since. Set only when the output named every one. */
  failedTests?: string[];
  /** The Go packages that the output reported as failed. */
  failedPackages?: string[];
  /** The passing run that superseded this failure. */
  supersededBy?: number;
  /** A later run whose outcome is unknown. `outcome` is that of the last conclusive run. */
  inconclusiveRun?: number;
  /** The user ran the command, or pasted its output. */
  source?: 'user' | 'paste';
  /** Its command line goes on to run a command that may change files. */
  precedesOtherCommands?: true;
  /** The workspace snapshot that it ran on. */
  tree?: string;
  /** The last run with the opposite outcome, on another `tree`. It applies again if the workspace returns to that tree. */
  oppositeRun?: CheckFact;
  /** The newest step's tool call that has no result yet. `replaced` is restored if that tool call is denied. */
  running?: { call: string; replaced?: CheckFact };
}

/** A background command whose end has not been observed. */
export interface ProcessFact {
  id: string;
  command: string;
  /** The file that receives its output. */
  log?: string;
  seq: number;
}

/** A command line with checks whose output or exit code can arrive in a later event. */
export interface DeferredRun {
  /** The id of its background process. */
  id?: string;
  /** The file that receives its output. */
  log?: string;
  /** Its `command`, `cwd` and `seq` at the start, and the staleness of a result from that time. */
  start: CheckFact;
  exitCode?: number;
  /** The last event that gave it an outcome. */
  resultSeq?: number;
}

export interface CheckFacts {
  checks: CheckFact[];
  processes: ProcessFact[];
  deferredRuns?: DeferredRun[];
  /** The checks at a `git stash` that is not yet popped. Runs in between were on other code. */
  stash?: { seq: number; checks: CheckFact[] };
}
