import type { CheckFact, CheckKind } from '../../../shared/facts/checks.ts';
import { truncateText } from '../../../shared/text.ts';
import { addGuards, type ExitReport, findExitStatus, findSucceededCommands, getEchoText } from './exit-status.ts';
import { createWordSet, getProgramName } from './launchers.ts';
import { type OutputEvidence, readEvidence } from './output.ts';
import { getOutputView, isViewAtLeast, type OutputView } from './output-view.ts';
import { type CheckInvocation, MAX_COMMAND_LENGTH, type ShellLine } from './shell.ts';
import { precedesFileChanges, runsOnOtherCode } from './shell-effects.ts';
import { findMissingDirectory, hasStartError } from './start-errors.ts';
import { findEchoedCommands } from './test-report.ts';

/** The exit codes of `timeout`, SIGINT, SIGKILL, SIGPIPE and SIGTERM. The check did not finish. */
const INTERRUPTED_EXIT_CODES = new Set([124, 130, 137, 141, 143]);
/** Programs that prepare the environment for a check and rarely fail. */
const SETUP_PROGRAMS = createWordSet(
  'cd pushd export source . set unset echo printf true pwd clear sleep mkdir rm nvm conda',
);
/** Tools that print a diagnostic for every failure, and nothing on success. */
const SILENT_TOOL = /^(?:go (?:build|vet)|tsc|tsgo|vue-tsc|eslint|flake8|shellcheck|staticcheck|py_compile)$/;
/** Tools that end every failed run with an error line. */
const ERROR_REPORTING_TOOL = /^nix (?:build|check)$/;
/** What agents put in place of an empty output. */
const EMPTY_OUTPUT_NOTICE = /^\((?:\w+ completed with )?no (?:output|content)\)$|^\[Exit code 0\]$/i;
/** Joins the checks of a failed command line when the failing one cannot be identified. */
export const COMMAND_SEPARATOR = ' && ';

export interface CommandRun extends ExitReport {
  output: string;
  /** The command line ran to its end, so a failure would have been printed. */
  isFinished: boolean;
  /** Set when `output` was read from a log, and not printed by the command line. */
  view?: OutputView;
}

type Outcome = Exclude<CheckFact['outcome'], 'superseded'>;
export type CheckResult = Pick<CheckFact, 'command' | 'cwd' | 'kind' | 'precedesOtherCommands'> & { outcome: Outcome };
type Check = CheckInvocation & { kind: CheckKind };

interface Evaluation {
  line: ShellLine;
  run: CommandRun;
  evidence: OutputEvidence;
  checks: Check[];
}

/**
 * Returns the outcome of each check of `line` that started. `getRecordedKind` identifies a script that an earlier
 * output has shown to be a check.
 */
export function evaluateChecks(
  line: ShellLine,
  run: CommandRun,
  getRecordedKind: (invocation: CheckInvocation) => CheckKind | undefined,
): { results: CheckResult[]; evidence: OutputEvidence } {
  const evidence = readEvidence(run.output);
  const checks = selectChecks(line, run, evidence, getRecordedKind);
  const evaluation = { line, run, evidence, checks };
  const outcomes = findOutcomesFromExitStatus(evaluation);
  const hasRunnerOutput = evidence.passed.size > 0 || [...evidence.failed].some((kind) => kind !== 'any');
  if (!hasRunnerOutput) {
    const isDirectoryMissing = findMissingDirectory(run.output) !== undefined;
    const firstUnstarted = checks.find(
      (check) => outcomes.get(check) !== 'passed' && (isDirectoryMissing || hasStartError(check, evidence.lines)),
    );
    if (firstUnstarted) evaluation.checks = checks.filter(({ index }) => index < firstUnstarted.index);
  }
  const ambiguousFailure = addOutcomesFromOutput(evaluation, outcomes);
  const results = evaluation.checks.map(
    (check): CheckResult => ({
      command: check.command,
      ...(check.cwd !== undefined && { cwd: check.cwd }),
      outcome: (!runsOnOtherCode(line, check) && outcomes.get(check)) || 'unknown',
      ...(!line.invocations.includes(check) && { kind: check.kind }),
      ...(precedesFileChanges(line, check) && { precedesOtherCommands: true }),
    }),
  );
  return { results: ambiguousFailure ? [...results, ambiguousFailure] : results, evidence };
}

/** A script with no telling name is a check if it is the line's only candidate, and a test runner reported. */
function selectChecks(
  { invocations }: ShellLine,
  { exitCode }: CommandRun,
  { failed, passed }: OutputEvidence,
  getRecordedKind: (invocation: CheckInvocation) => CheckKind | undefined,
): Check[] {
  return invocations.flatMap((invocation) => {
    if (invocation.kind) return invocation as Check;
    const hasSucceeded = exitCode === 0 && invocation.source.determinesExitCode;
    const hasTestReport = failed.has('test') ? !hasSucceeded : passed.has('test');
    const kind = getRecordedKind(invocation) ?? (invocations.length === 1 && hasTestReport ? 'test' : undefined);
    return kind ? { ...invocation, kind } : [];
  });
}

function findOutcomesFromExitStatus({ line, run, evidence, checks }: Evaluation): Map<Check, Outcome> {
  const outcomes = new Map<Check, Outcome>();
  // A marker such as `PASS` can also be a line of a failing runner's output.
  const succeeded = findSucceededCommands(line, evidence.failed.size === 0 ? evidence.lines : []);
  for (const check of checks.toReversed()) {
    const status = succeeded.has(check.source) ? 0 : findExitStatus(line, check, run, evidence.lines);
    if (status === undefined) continue;
    const failureOutcome = INTERRUPTED_EXIT_CODES.has(status) && evidence.failed.size === 0 ? 'unknown' : 'failed';
    outcomes.set(check, status === 0 ? 'passed' : failureOutcome);
    addGuards(succeeded, check.source);
  }
  return outcomes;
}

/** Returns a result for several commands together if one of them failed, and the output does not say which. */
function addOutcomesFromOutput(evaluation: Evaluation, outcomes: Map<Check, Outcome>): CheckResult | undefined {
  const { line, checks, evidence } = evaluation;
  const unresolvedChecks = checks.filter((check) => !outcomes.has(check));
  const isFailureAttributed = checks.some((check) => outcomes.get(check) === 'failed');
  const candidates = isFailureAttributed ? [] : findFailureCandidates(evaluation, unresolvedChecks);
  const suspects = new Set(
    candidates.flatMap((check) => [...findSuspectPrerequisite(evaluation, check), check.command]),
  );
  const succeeded = new Set<Check['source']>();
  for (const check of unresolvedChecks.toReversed()) {
    if (candidates.includes(check)) {
      if (suspects.size === 1) outcomes.set(check, 'failed');
      // The output identifies it, so it ran.
      if (suspects.size === 1 && evidence.failed.size > 0) addGuards(succeeded, check.source);
    } else if (
      hasPassingOutput(evaluation, check) ||
      (succeeded.has(check.source) && !mayOwnFailure(evidence, check))
    ) {
      outcomes.set(check, 'passed');
      addGuards(succeeded, check.source);
    }
  }
  const [first] = candidates;
  if (!first || suspects.size === 1 || runsOnOtherCode(line, first)) return undefined;
  const command = [...suspects].join(COMMAND_SEPARATOR);
  return { command, ...(first.cwd !== undefined && { cwd: first.cwd }), outcome: 'failed' };
}

/** A `lint` script can print a compiler's errors, and a `check` script anything, unless the runner names the task. */
function mayOwnFailure({ failed, failedTasks }: OutputEvidence, { kind }: Check): boolean {
  return failedTasks.size === 0 && (kind === 'any' || !failed.has('test'));
}

/** Returns a subset of `checks` in which at least one check failed. */
function findFailureCandidates(evaluation: Evaluation, checks: Check[]): Check[] {
  const { line, run, evidence } = evaluation;
  if (evidence.failed.size === 0) {
    if (!run.exitCode || INTERRUPTED_EXIT_CODES.has(run.exitCode)) return [];
    // A passing total excludes a check if a later command, such as a commit, could have caused the exit code.
    return checks.filter(
      ({ source, kind }) => source.determinesExitCode && (source.isLast || !evidence.passed.has(kind)),
    );
  }
  const visibleChecks = checks.filter(
    (check) => (run.view ?? getOutputView(line, check, 0)) !== 'none' || check.source.determinesExitCode,
  );
  const failedTaskChecks = visibleChecks.filter(({ tasks }) => tasks.some((task) => evidence.failedTasks.has(task)));
  if (failedTaskChecks.length > 0) return failedTaskChecks;
  const tests = visibleChecks.filter(({ kind }) => kind === 'test');
  if (evidence.failed.has('test') && tests.length > 0) return tests;
  const kindMatches = visibleChecks.filter(({ kind }) => kind === 'any' || evidence.failed.has(kind));
  return kindMatches.length > 0 ? kindMatches : visibleChecks;
}

/** Returns the program before `check` in its `&&` list, if the line failed and no output shows that `check` started. */
function findSuspectPrerequisite({ run, evidence: { failed }, checks }: Evaluation, { source, kind }: Check): string[] {
  const hasStarted = failed.has('any') || failed.has(kind) || (kind === 'any' && failed.size > 0);
  if (hasStarted || !source.determinesExitCode || !run.exitCode) return [];
  for (let command = source.guard; command; command = command.guard) {
    const program = command.words[0]?.value;
    if (program && !SETUP_PROGRAMS.has(program) && !checks.some((check) => check.source === command))
      return [truncateText(getProgramName(program), MAX_COMMAND_LENGTH)];
  }
  return [];
}

/** Whether the output leaves no doubt that `check` passed. */
function hasPassingOutput(evaluation: Evaluation, check: Check): boolean {
  const { line, run, evidence, checks } = evaluation;
  const { kind, source, tasks } = check;
  const view = run.view ?? getOutputView(line, check, evidence.lineCount);
  if (view === 'none' || evidence.failed.has('any') || evidence.failed.has(kind)) return false;
  const isFinished = run.isFinished && (!source.isBackground || run.view !== undefined);
  if (isFinished && view === 'complete' && SILENT_TOOL.test(check.tool)) return isSilentSuccess(evaluation, check);
  if (evidence.hasErrorAfterTotal) return false;
  if (isFinished && isViewAtLeast(view, 'end') && ERROR_REPORTING_TOOL.test(check.tool)) return hasRunToEnd(run, check);
  if (isFinished && view === 'complete' && check === checks.at(-1) && endsWithSilentTool(evidence))
    return tasks.length > 0 && hasRunToEnd(run, check);
  if (evidence.passedTaskRunCount >= checks.length) return true;
  if (kind === 'any' || checks.some((other) => other !== check && other.kind === kind)) return false;
  const isEndVisible = isViewAtLeast(view, 'end');
  // A project's script can go on to other steps after the runner's total.
  if (evidence.passed.has(kind) && (isEndVisible || tasks.length === 0)) return true;
  if (evidence.passedIfEndVisible.has(kind) && isEndVisible && isFinished) return true;
  // Go prints no total, but ends a run that has any failure with the line `FAIL`.
  const showsFailures = isEndVisible || (view === 'failures' && tasks.length === 0);
  return kind === 'test' && evidence.hasPassedPackage && evidence.failed.size === 0 && showsFailures && isFinished;
}

function isSilentSuccess({ line, run, evidence }: Evaluation, check: Check): boolean {
  const echoedLines = new Set(line.steps.map(getEchoText));
  const isSilent = evidence.lines.every((text) => echoedLines.has(text) || EMPTY_OUTPUT_NOTICE.test(text));
  return isSilent && hasRunToEnd(run, check);
}

/** The last line is a task runner's echo of a tool that then printed nothing. */
function endsWithSilentTool({ lines, failed }: OutputEvidence): boolean {
  return failed.size === 0 && SILENT_TOOL.test(findEchoedCommands(lines.slice(-1)).at(-1)?.tool ?? '');
}

/** The absence of errors is evidence only if `check` started and was not ended by `timeout`, which prints nothing. */
function hasRunToEnd({ exitCode }: CommandRun, { source }: Check): boolean {
  const hasStarted = !source.isConditional || source.pipelineDeterminesExitCode === true;
  const hasTimeout = source.words.some(({ value }) => /^g?timeout$/.test(value));
  return exitCode === 0 && hasStarted && !hasTimeout && !source.isBackground;
}
