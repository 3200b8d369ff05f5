import type { CheckResult } from './checks.ts';
import type { OutputEvidence } from './output.ts';
import { analyzeCommandLine, formatCommand } from './shell.ts';
import { findFailedTests } from './test-report.ts';

const MAX_PROMPT_LINES = 20;
/** A shell prompt or a CI step, followed by its command. */
const PROMPT = /^(?:Run|[>$%❯]|\S{1,120}(?: \S{1,60})? ?[$%❯]|➜ +\S+(?: git:\S+)?(?: ✗)?) +(\S.*)/;
const TEST_FILE_FAILURE = /^FAIL +(\S+\.\w{1,4})\b/;
/** Lines that a runner prints, but that a person may also type. */
const PROSE_LIKE_FAILURE = /^(?:FAIL(?:ED)?|FAIL:? [\p{L} ]+|\d+ (?:fail\w*|errors?|issues?)[.:]?)$/u;

/** Returns the failure whose runner output a user input contains. It is named by its command, or else by its test. */
export function findPastedFailure({ lines, failed }: OutputEvidence, cwd: string | undefined): CheckResult | undefined {
  const kind = (['test', 'lint', 'build'] as const).find((candidate) => failed.has(candidate));
  if (!kind || (lines.length <= 2 && lines.some((line) => PROSE_LIKE_FAILURE.test(line)))) return undefined;
  const invocation = lines
    .flatMap((line) => PROMPT.exec(line)?.[1] ?? [])
    .slice(0, MAX_PROMPT_LINES)
    .flatMap((line) => analyzeCommandLine(line, cwd).invocations)
    .find((candidate) => candidate.kind === kind || candidate.kind === 'any');
  const testName = findFailedTests(lines)[0] ?? lines.map((line) => TEST_FILE_FAILURE.exec(line)?.[1]).find(Boolean);
  const command = invocation?.command ?? formatCommand(`(${kind} output${testName ? `: ${testName}` : ''})`);
  return { command, ...(cwd !== undefined && { cwd }), kind, outcome: 'failed' };
}
