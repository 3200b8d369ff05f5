import type { CheckKind } from '../../../shared/facts/checks.ts';
import { normalizeText } from '../../../shared/normalize-text.ts';
import { countLines } from '../../../shared/text.ts';

/** Test runners print the status at the start of a line. This limit bounds the cost of each pattern. */
const MAX_LINE_PREFIX_LENGTH = 400;
/** This many characters at each end of an output are read in full, for the first errors and the totals. */
const HEAD_TAIL_LENGTH = 100_000;
/**
 * In the middle of an output, only lines that match this are read. Every failure pattern contains one of these
 * keywords.
 */
const FAILURE_KEYWORD =
  /fail|err(?:or|!|_)|exception|panic|fatal|not ok|not found|no such file|no module|denied|segmentation|issues?\b|offense|reformatted|lifecycle|stopped|threshold|\*\*\*|\.(?:go|py):\d|\ne[: ] |[✗✘×✖●]/i;
/** The names of passing tests often contain failure keywords. */
const PASSING_LINE = /^(?:[✓✔√]|ok\b|PASS|--- PASS|=== RUN|\(pass\))|\b(?:PASSED|\.\.\. ok)\b/;
/** These bound the characters that are read from the middle of an output. */
const MAX_MIDDLE_LENGTH = 1_000_000;
const MAX_MIDDLE_LINE_LENGTH = 20_000;
/** The prefix that turbo, pnpm, mise, Compose and similar tools add to each output line of a task. */
const TASK_PREFIX =
  /^(?:\[[a-z][\w:.@/-]{0,40}\] |[\w@/.-]{1,60}[: ](?:test|build|lint|check|typecheck)[\w:-]{0,20}: )/;

type SpecificKind = Exclude<CheckKind, 'any'>;

/** The failure messages of each kind of check. */
const FAILURE_PATTERNS: Record<CheckKind, RegExp[]> = {
  test: [
    /^(?:--- FAIL: |FAIL(?:$|\s|:)|FAILED(?:$| \(| \S+(?:::|\.py))|\(fail\) |not ok \d+(?!.*# (?:TODO|SKIP)))/,
    /^(?:Tests?|Test (?:Files|Suites)|Errors):? +(?:\d+ \w+[,| ]+){0,3}[1-9]\d* (?:failed|errors?)\b/,
    /^(?:=+ )?(?:\d+ \w+, ){0,5}[1-9]\d* (?:failed|errors?)(?:, \d+ \w+){0,5} in \d/,
    /^(?:[1-9]\d* (?:failing|fail|failed)(?:$| \(|,)|[1-9]\d* errors?$|\d+ passed, [1-9]\d* failed|[#ℹ] fail [1-9])/,
    /^(?:test result: FAILED|test \S+ \.\.\. FAILED|error: test (?:run )?failed|FAILED \| \d+ passed)/,
    /^\d+ (?:examples?|tests?|runs?|specs?|doctests?), (?:\d+ \w+, ){0,3}[1-9]\d* (?:failures?|errors?)/,
    /^(?:\[\w+\] )?Tests run: \d+, (?:Failures: [1-9]|Failures: 0, Errors: [1-9])|^\d+ tests completed, \d+ failed/,
    /^(?:Failed! +- Failed: +[1-9]|FAILURES!|ERRORS!|\[ {2}FAILED {2}\]|\*\* TEST FAILED|Test Run Failed)/,
    /^(?:\d+% tests passed, [1-9]|Executed \d+ tests?, with [1-9]|Result: FAIL|DONE \d+ tests.*, \d+ (?:failure|error))/,
    /Some tests failed\.$|^\*\*\* \d+ TESTS? FAILED|^✘ +\d+ \S|^✖ failing tests:/,
    /^(?:ERROR: Coverage for |Jest: .{0,200}coverage threshold|ERROR: Coverage failure|Coverage failure: )/,
  ],
  lint: [
    /^(?:✖ \d+ problems? \([1-9]|[1-9]\d* issues?[:.]$|\[warn\] Code style issues|\d+ files? would be reformatted)/,
    /^\d+ files? inspected, [1-9]\d* offenses?|^Found \d+ warnings? and [1-9]\d* errors?|^\S+\.py:\d+:\d+: [EF]\d{3} /,
    /^(?:Error: )?\S+\.go:\d+:\d+: .* \([a-z]\w+\)$|^\d+:\d+ +error +\S|^× Some (?:errors|warnings) were emitted/,
  ],
  build: [
    /(?:^|[ :])error (?:TS|CS|MSB|FS|BC)\d+:|^error(?:\[E\d+\]: |: could not compile)|^e: \S+\.kts?:/,
    /^\S+\.\w{1,5}:\d+(?::\d+)?:? (?:- )?(?:fatal )?error: |^(?:vet: )?\S+\.go:\d+:\d+: (?!.* \([a-z]\w+\)$)/,
    /^(?:Build FAILED|\*\* BUILD FAILED|Failed to compile|error during build|ninja: build stopped|✘ \[ERROR\])/,
  ],
  any: [
    /^(?:Found [1-9]\d* errors?(?! \(\d+ fixed, 0 remaining)|[1-9]\d* errors?, \d+ warnings?)/,
    /^(?:npm (?:ERR!|error) |ELIFECYCLE|ERR_PNPM_|error Command failed|error: script ".*" exited with code)/,
    /^(?:g?make(?:\[\d+\])?: \*\*\* |(?:\[\w+\] )?BUILD FAIL(?:ED|URE)|ERROR task failed|error: [Rr]ecipe .* failed)/,
    /^(?:ERROR +run failed|Failed: +\S+#\S|error: (?:builder for|Cannot build) |\S*python[\d.]*: No module named )/,
  ],
};

/** Summary lines of a complete run with no failures. */
const PASSING_TOTAL_PATTERNS: Record<SpecificKind, RegExp[]> = {
  test: [
    /^Tests:? +(?:\d+ (?:skipped|todo), ){0,2}[1-9]\d* passed/,
    /^(?:=+ )?[1-9]\d* passed(?:, \d+ \w+){0,5}(?: in \d| \(\d|$)/,
    /^(?:[#ℹ] fail 0$|ok \| [1-9]\d* passed|OK(?:$| \((?:skipped|expected|\d+ tests?)))/,
    /^[1-9]\d* (?:examples?|tests?|runs?|specs?|doctests?), (?:\d+ \w+, ){0,3}0 failures/,
    /^(?:Passed! +- Failed: +0|100% tests passed|\[ {2}PASSED {2}\]|\*\* TEST SUCCEEDED|Result: PASS|DONE [1-9]\d* tests)/,
    /All tests passed[!.]$|^Summary \[.{1,12}\] \d+ tests? run: \d+ passed(?:, \d+ skipped)?$/,
  ],
  lint: [
    /^(?:0 issues\.|All checks passed!|All matched files use Prettier|No issues found!|\d+ files? inspected, no off)/,
  ],
  build: [/^(?:Success: no issues found|0 errors, \d+ warnings?|Found 0 errors|Build succeeded|\*\* BUILD SUCCEEDED)/],
};
/** These imply a pass only if the end of the output is visible, because a failure would be reported after them. */
const PARTIAL_TOTAL_PATTERNS: Record<SpecificKind, RegExp[]> = {
  test: [/^(?:0 fail$|test result: ok\. |[1-9]\d* passing\b|Executed [1-9]\d* tests?, with 0 failures)/],
  lint: [/^Checked [1-9]\d* files? in \d/, /^✖ \d+ problems? \(0 errors/],
  build: [/^(?:Finished .{1,60} target\(s\) in |✓ built in \d)/],
};
/** A task runner's final message that all tasks succeeded. */
const ALL_TASKS_PASSED = /^(?:(?:\[INFO\] )?BUILD SUCCESS|Tasks: +(\d+) successful, \1 total|congratulations :\))/;

/** Go's result for one package. With a filter on the output, only the `PASS` line before it may be left. */
const PASSED_PACKAGE = /^(?:ok\s+\S+\s+(?:[\d.]+s|\(cached\))|PASS$)/;
/** After a total, such a line may be the failure of a later step, such as a coverage threshold. */
const ERROR_LINE =
  /^\W{0,3}(?:\w*error|fatal|fail(?:ed|ure)?|panic)\b(?! 0$)|\b(?:not met|below .{0,40}(?:threshold|minimum)|too many warnings|exit (?:code|status) [1-9])/i;

const FAILED_TASK =
  /^(?:\[(\S{1,60})\] ERROR task failed|error: script "(\S{1,60})" exited|make: \*\*\* \[(?:\S{1,80} )?(\S{1,60})\])/;

/** The evidence in a command's output about the outcomes of its checks. */
export interface OutputEvidence {
  /** The relevant lines, trimmed and truncated. */
  lines: string[];
  /** The number of lines in the whole output, blank ones included. */
  lineCount: number;
  failed: Set<CheckKind>;
  passed: Set<CheckKind>;
  passedIfEndVisible: Set<CheckKind>;
  /** How often a task runner reported that all of its tasks succeeded. */
  passedTaskRunCount: number;
  hasErrorAfterTotal: boolean;
  /** The names of the tasks that a task runner reported as failed. */
  failedTasks: Set<string>;
  /** Go reports each package and gives no total. */
  hasPassedPackage: boolean;
}

/** Returns the head and tail of `output`, and the lines between them that match `FAILURE_KEYWORD`. */
function selectRelevantText(output: string): string {
  if (output.length <= 2 * HEAD_TAIL_LENGTH) return output;
  const middleStart = output.lastIndexOf('\n', HEAD_TAIL_LENGTH) + 1;
  const middleEnd = output.indexOf('\n', output.length - HEAD_TAIL_LENGTH) + 1 || output.length;
  const middle = findFailureKeywordLines(output.slice(middleStart, middleEnd));
  return [output.slice(0, middleStart), ...middle, output.slice(middleEnd)].join('\n');
}

function findFailureKeywordLines(text: string): string[] {
  const lines = new Set<string>();
  let length = 0;
  const keyword = new RegExp(FAILURE_KEYWORD, 'gi');
  while (length < MAX_MIDDLE_LENGTH && keyword.test(text)) {
    const start = text.lastIndexOf('\n', keyword.lastIndex - 1) + 1;
    const end = text.indexOf('\n', keyword.lastIndex);
    keyword.lastIndex = end < 0 ? text.length : end;
    const line = text.slice(start, Math.min(keyword.lastIndex, start + MAX_MIDDLE_LINE_LENGTH));
    if (lines.has(line) || PASSING_LINE.test(line.trimStart())) continue;
    lines.add(line);
    length += line.length;
  }
  return [...lines];
}

/** The relevant lines of `output` as a terminal would show them. */
export function splitOutputLines(output: string): string[] {
  return normalizeText(selectRelevantText(output))
    .split('\n')
    .map((line) => line.trim())
    .filter(Boolean);
}

/** Returns the part of `line` that patterns are matched against. */
export function getLinePrefix(line: string): string {
  return line.slice(0, MAX_LINE_PREFIX_LENGTH).replace(TASK_PREFIX, '').trimStart();
}

function createLineClassifier<Kind extends string>(table: Record<Kind, RegExp[]>): (line: string) => Kind | undefined {
  const rows = Object.entries<RegExp[]>(table).filter(([, patterns]) => patterns.length > 0);
  const matchers = rows.map(([kind, patterns]) => ({
    kind: kind as Kind,
    pattern: new RegExp(patterns.map(({ source }) => source).join('|')),
  }));
  return (line) => matchers.find(({ pattern }) => pattern.test(line))?.kind;
}

const classifyFailure = createLineClassifier(FAILURE_PATTERNS);
const classifyPassingTotal = createLineClassifier(PASSING_TOTAL_PATTERNS);
const classifyPartialTotal = createLineClassifier(PARTIAL_TOTAL_PATTERNS);

export function isFailureLine(linePrefix: string): boolean {
  return classifyFailure(linePrefix) !== undefined;
}

export function readEvidence(output: string): OutputEvidence {
  const evidence: OutputEvidence = {
    lines: splitOutputLines(output).map((line) => line.slice(0, MAX_LINE_PREFIX_LENGTH)),
    lineCount: countLines(output),
    failed: new Set(),
    failedTasks: new Set(),
    passed: new Set(),
    passedIfEndVisible: new Set(),
    passedTaskRunCount: 0,
    hasErrorAfterTotal: false,
    hasPassedPackage: false,
  };
  for (const fullLine of evidence.lines) {
    const line = getLinePrefix(fullLine);
    const failureKind = classifyFailure(line);
    const task = FAILED_TASK.exec(fullLine)?.slice(1).find(Boolean);
    if (task) evidence.failedTasks.add(task);
    if (failureKind) evidence.failed.add(failureKind);
    else if (recordTotal(evidence, line, line !== fullLine)) evidence.hasErrorAfterTotal = false;
    else if (ERROR_LINE.test(line)) evidence.hasErrorAfterTotal = true;
  }
  return evidence;
}

/** Returns false if `line` reports no success. */
function recordTotal(evidence: OutputEvidence, line: string, hasTaskPrefix: boolean): boolean {
  const totalKind = classifyPassingTotal(line);
  const partialTotalKind = totalKind ?? classifyPartialTotal(line);
  if (ALL_TASKS_PASSED.test(line)) evidence.passedTaskRunCount++;
  // A total with a task prefix covers only that task.
  else if (totalKind && !hasTaskPrefix) evidence.passed.add(totalKind);
  else if (partialTotalKind) evidence.passedIfEndVisible.add(partialTotalKind);
  else if (PASSED_PACKAGE.test(line)) evidence.hasPassedPackage = true;
  else return false;
  return true;
}
