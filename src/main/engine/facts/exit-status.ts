import type { SimpleCommand } from '../../../shared/shell-commands.ts';
import type { CheckInvocation, ShellLine, ShellStep } from './shell.ts';
import { getGitArguments } from './shell-effects.ts';

/** Output that only `git commit` or `git push` prints. */
const GIT_OUTPUT =
  /^(?:nothing to commit|no changes added to commit|\[\S+ [\da-f]{7,}\] |error: failed to push some refs)/;

export interface ExitReport {
  /** Null when unknown. */
  exitCode: number | null;
  /** The exit code of each stage of the last pipeline. */
  stages?: number[];
}

/** The text that `step` prints, if it is an `echo`. */
export function getEchoText({ argv: [program, ...args] }: ShellStep): string | undefined {
  if (program !== 'echo') return undefined;
  return args
    .filter((word) => !/^-[en]+$/.test(word))
    .join(' ')
    .trim();
}

/** Returns the exit status of `check` itself, if the shell reported it or the command line printed it. */
export function findExitStatus(
  line: ShellLine,
  check: CheckInvocation,
  { exitCode, stages }: ExitReport,
  outputLines: string[],
): number | undefined {
  const { determinesExitCode, pipelineDeterminesExitCode, stage } = check.source;
  if (exitCode === 0 && (determinesExitCode || (check.hasPipefail && pipelineDeterminesExitCode))) return 0;
  if (stage && stages?.length === stage.count) return stages[stage.index];
  return findPrintedStatus(line, check, outputLines);
}

/** Reads the output of an `echo` of `$?` or `PIPESTATUS` directly after `check`. */
function findPrintedStatus({ steps }: ShellLine, check: CheckInvocation, outputLines: string[]): number | undefined {
  const { filters, isBackground, guard } = check.source;
  const echo = steps[check.index + filters.length + 1];
  const variable = filters.length === 0 || check.hasPipefail ? /\$\?|\$\{PIPESTATUS\[0\]\}/ : /\$\{PIPESTATUS\[0\]\}/;
  const [prefix, suffix, ...others] = (echo && getEchoText(echo)?.split(variable)) ?? [];
  if (isBackground || prefix === undefined || suffix === undefined || others.length > 0) return undefined;
  const statuses = outputLines
    .filter((text) => text.startsWith(prefix) && text.endsWith(suffix))
    .map((text) => text.slice(prefix.length, text.length - suffix.length))
    .filter((text) => /^\d{1,3}$/.test(text));
  if (statuses.length !== 1) return undefined;
  const status = Number(statuses[0]);
  // In `a && b; echo $?`, a failure can be that of `a`.
  return status === 0 || !guard || guard.words[0]?.value === 'cd' ? status : undefined;
}

/** Adds to `succeeded` every command that must have succeeded for `command` to run. */
export function addGuards(succeeded: Set<SimpleCommand>, command: SimpleCommand): void {
  for (let { guard } = command; guard && !succeeded.has(guard); guard = guard.guard) succeeded.add(guard);
}

/** Returns the commands whose success follows from the output of a later command, as in `tsc && echo OK`. */
export function findSucceededCommands({ steps }: ShellLine, outputLines: string[]): Set<SimpleCommand> {
  const succeeded = new Set<SimpleCommand>();
  const printedLines = new Set(outputLines);
  for (const [text, [step, duplicate]] of Map.groupBy(steps, getEchoText)) {
    if (text && step && !duplicate && /\p{L}/u.test(text) && printedLines.has(text)) addGuards(succeeded, step.source);
  }
  const gitStep = steps.find((step) => /^(?:commit|push|stash|status)$/.test(getGitArguments(step)[0] ?? ''));
  if (gitStep && outputLines.some((text) => GIT_OUTPUT.test(text))) addGuards(succeeded, gitStep.source);
  return succeeded;
}
