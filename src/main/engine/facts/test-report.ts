import { getLinePrefix } from './output.ts';
import { type CheckCommand, resolveCheckCommand } from './runners.ts';

const MAX_ECHOED_COMMANDS = 200;

/** A line that only this tool prints. */
const TOOL_SIGNATURES: [tool: string, signature: RegExp][] = [
  ['go test', /^(?:ok|FAIL)\s+\S+\s+(?:[\d.]+s|\(cached\))|^--- (?:PASS|FAIL): /],
  ['vitest', /^(?:Test Files|Tests) +\d+ (?:passed|failed)/],
  ['jest', /^(?:Test Suites|Tests): +\d/],
  ['bun test', /^Ran \d+ tests? across \d+ file|^\((?:pass|fail)\) /],
  ['node', /^[#ℹ] fail \d+$/],
  ['mocha', /^\d+ passing \(/],
  ['playwright test', /^[✓✘] +\d+ .* › |^\[\w+\] › /],
  ['pytest', /\b\d+ (?:passed|failed)\b.* in [\d.]+s|^FAILED \S+\.py::/],
  ['cargo test', /^test result: /],
  ['rspec', /^\d+ examples?, \d+ failures?/],
  ['golangci-lint', /^\d+ issues[.:]$/],
  ['biome check', /^Checked \d+ files? in /],
  ['eslint', /^✖ \d+ problems? \(/],
  ['tsc', /\berror TS\d+:/],
];
/** A task runner's echo of the command or task that it starts. */
const ECHOED_COMMAND = /^[>$] (.+)/;
const FAILED_TEST =
  /^--- FAIL: ([^\s/]+)|^FAILED (\S+::\S+)|^test (\S+) \.\.\. FAILED|^\(fail\) (.+?)(?: \[[\d.]+m?s\])?$/;
const PASSED_TEST = /^--- PASS: (\S+)|^(\S+::\S+) PASSED|^test (\S+) \.\.\. ok|^\(pass\) (.+?)(?: \[[\d.]+m?s\])?$/;
/** A failure that belongs to no single test. */
const SUITE_FAILURE = /\[(?:build|setup) failed\]|^panic: |^ERROR \S+\.py|^[1-9]\d* errors?$|\b[1-9]\d* errors? in \d/;

/** An agent's marker for output that it removed. */
const TRUNCATION_MARKER = /\d+ (?:characters|chars|lines|tokens|bytes) (?:truncated|omitted)|\[(?:output )?truncated/i;
const FAILED_PACKAGE = /^FAIL\s+(\S+)\s+[\d.]+s$/;
const PASSED_PACKAGE = /^ok\s+(\S+)\s+(?:[\d.]+s|\(cached\))$/;

/** The tools whose output format occurs in `lines`. */
export function findReportingTools(lines: string[]): string[] {
  const prefixes = lines.map(getLinePrefix);
  return TOOL_SIGNATURES.filter(([, signature]) => prefixes.some((line) => signature.test(line))).map(([tool]) => tool);
}

/** The checks that a task runner started, according to its echo. */
export function findEchoedCommands(lines: string[]): CheckCommand[] {
  return lines
    .flatMap((line) => ECHOED_COMMAND.exec(getLinePrefix(line))?.[1]?.split(/ && |; /) ?? [])
    .slice(0, MAX_ECHOED_COMMANDS)
    .flatMap((command) => resolveCheckCommand(command.trim().split(/ +/)) ?? []);
}

function findNames(lines: string[], pattern: RegExp): Set<string> {
  return new Set(lines.flatMap((line) => pattern.exec(getLinePrefix(line))?.slice(1).find(Boolean) ?? []));
}

export const findPassedTests = (lines: string[]) => findNames(lines, PASSED_TEST);

export const findPassedPackages = (lines: string[]) => findNames(lines, PASSED_PACKAGE);

export const findFailedPackages = (lines: string[]) => [...findNames(lines, FAILED_PACKAGE)];

/** Empty if something failed that is not a test with a name, or if `lines` may lack a failure. */
export function findFailedTests(lines: string[]): string[] {
  return lines.some((line) => SUITE_FAILURE.test(getLinePrefix(line)) || TRUNCATION_MARKER.test(line))
    ? []
    : [...findNames(lines, FAILED_TEST)];
}
