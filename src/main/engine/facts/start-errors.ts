import { getProgramName } from './launchers.ts';
import type { CheckInvocation } from './shell.ts';

/** A longer output shows that the command did some work. */
const MAX_OUTPUT_LINES = 60;
const MAX_CD_ERROR_OFFSET = 2000;
const CD_ERROR =
  /\b(?:cd|pushd):(?:\d+:)? (?:no such file or directory: (.{1,300})|can't cd to (.{1,300})|(.{1,300}): (?:No such file or directory|Not a directory))$/m;

/** Each captures the name of a program, task, option or path that does not exist. */
const UNKNOWN_NAME_PATTERNS = [
  /(?:command not found|no such file or directory|permission denied): (\S+)$/,
  /(\S+): (?:(?:command )?not found|No such file or directory|Permission denied)$/,
  /^'(\S+)' is not recognized as/,
  /\b(?:script|command|task) not found:? (\S+)/i,
  /\b(?:script|command|task|no task) (\S+) (?:not found|found|does not exist)/i,
  /(?:missing script:|No rule to make target|No module named|can't open file|not contain recipe|no such command:|file or directory not found:|Unknown lifecycle phase) (\S+)/i,
  /(?:unknown|unrecognized|unexpected|invalid|bad) (?:command|option|flag|arguments?):? (\S+)/i,
  /flag provided but not defined: (\S+)/,
];
/** The launcher failed, or the arguments selected nothing to check. */
const START_ERROR =
  /^(?:Doppler Error|Cannot connect to the Docker daemon|Error response from daemon|no such service|service "\S+" is not running|No tests? (?:files )?found|note: Tests need )|No files were processed in|named files must be \.go files|could not determine executable to run/;

/** The target of a `cd` that failed. */
export function findMissingDirectory(output: string): string | undefined {
  // The error is first, or last if the agent appends stderr to stdout.
  const ends = `${output.slice(0, MAX_CD_ERROR_OFFSET)}\n${output.slice(-MAX_CD_ERROR_OFFSET)}`;
  return CD_ERROR.exec(ends)?.slice(1).find(Boolean);
}

/**
 * Whether `outputLines` reject the command line of `check` itself. A name that is missing inside a script is a failure
 * of that script, so the name must be one of the words of `check`.
 */
export function hasStartError({ argv, cwd }: CheckInvocation, outputLines: string[]): boolean {
  if (outputLines.length > MAX_OUTPUT_LINES) return false;
  const names = new Set(argv.flatMap((word) => [word, ...word.split('='), getProgramName(word), `${cwd}/${word}`]));
  const isOwnName = (name = '') => name !== '' && names.has(name.replace(/^["'`‘]|["'`’]?[.,]?$/g, ''));
  return outputLines.some(
    (line) => START_ERROR.test(line) || UNKNOWN_NAME_PATTERNS.some((pattern) => isOwnName(pattern.exec(line)?.[1])),
  );
}
