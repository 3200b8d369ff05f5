import { KnownSecrets } from '../../../shared/secrets/known-secrets.ts';
import { collectSecrets } from '../../../shared/secrets/mask.ts';
import { collapseWhitespace, truncateText } from '../../../shared/text.ts';
import { findAssertionLines } from './assertion-lines.ts';
import { getLinePrefix, isFailureLine, splitOutputLines } from './output.ts';
import { maskSecrets } from './secrets.ts';

const MAX_FAILURE_LINES = 5;
/** The test, the message, the expected and actual values, the location and the total. */
const MAX_ASSERTION_LINES = 7;
const MAX_LINE_LENGTH = 240;
const MAX_SHORT_OUTPUT_LENGTH = 2000;
const MAX_SCANNED_LENGTH = 200_000;

/** A line that gives a cause, such as an exception or a failed assertion. */
const ERROR_CAUSE =
  /^(?:[\w.$]{0,80}(?:Error|Exception)\b(?: \[\w+\])?:|(?:error|fatal|panic)\b|E {2,}\S|[✗✘×✖●] |(?:expected|received|actual)\b.{0,12}:|\S+_test\.go:\d+: )|panicked at|command not found|No such file or directory|Permission denied|Segmentation fault/i;
const ERROR_KEYWORD = /\b(?:errors?|fail(?:s|ed|ure)?|cannot|unable to|not found|denied|timed out)\b/i;
const NON_ERROR_LINE = /^(?:[✓✔√]|ok\b|PASS|--- PASS|=== |\(pass\)|at |Exit code \d)|\b(?:0|no) (?:errors?|fail)/;
/** A task runner's message that a subprocess failed, which gives no cause. */
const WRAPPER_ERROR = /^(?:npm (?:ERR!|error)|ELIFECYCLE|FAIL$|error: script |g?make\S*: \*\*\*)|ERROR task failed/;

/** A lower rank is more informative. Undefined if `line` is not an error line. */
function rankErrorLine(line: string): number | undefined {
  const prefix = getLinePrefix(line);
  if (WRAPPER_ERROR.test(prefix)) return 2;
  if (isFailureLine(prefix) || ERROR_CAUSE.test(prefix)) return 0;
  return ERROR_KEYWORD.test(prefix) && !NON_ERROR_LINE.test(prefix) ? 1 : undefined;
}

/** Returns the indexes of up to `maxCount` of the most informative error lines. */
function selectErrorLines(lines: string[], maxCount: number): number[] {
  const seenLines = new Set<string>();
  const rankedLines = lines.flatMap((line, index) => {
    const order = seenLines.has(line) ? undefined : rankErrorLine(line);
    seenLines.add(line);
    return order === undefined ? [] : [{ index, order }];
  });
  const primaryErrors = rankedLines.filter(({ order }) => order === 0);
  // The first errors are the causes, and the last one is usually the total.
  const selectedLines =
    primaryErrors.length > maxCount && maxCount > 1
      ? [...primaryErrors.slice(0, maxCount - 1), ...primaryErrors.slice(-1)]
      : (primaryErrors.length > 0 ? primaryErrors : rankedLines.sort((a, b) => a.order - b.order)).slice(0, maxCount);
  return selectedLines.map(({ index }) => index);
}

/** Returns the `lines` at `indexes` in output order, masked and truncated. */
function formatLines(lines: string[], indexes: number[], knownSecrets?: KnownSecrets): string[] {
  if (indexes.length === 0) return [];
  // An error line may contain a secret that is identifiable only from an earlier line.
  const secrets = new KnownSecrets();
  collectSecrets(lines.join('\n').slice(0, MAX_SCANNED_LENGTH), secrets);
  if (knownSecrets) secrets.addAll(knownSecrets);
  const selectedLines = new Set(indexes.toSorted((a, b) => a - b).map((index) => lines[index] ?? ''));
  return [...selectedLines].map((line) => truncateLine(maskSecrets(line, secrets)));
}

/** Returns up to `maxCount` of the most informative error lines, in output order, masked and truncated. */
export function extractErrorLines(output: string, maxCount: number, knownSecrets?: KnownSecrets): string[] {
  const lines = splitOutputLines(output);
  return formatLines(lines, selectErrorLines(lines, maxCount), knownSecrets);
}

/**
 * For the output of a failed check. The first failed assertion takes precedence over other errors. If a short `output`
 * has no error line, returns its last lines.
 */
export function extractFailureLines(output: string): string[] {
  const lines = splitOutputLines(output);
  const prefixes = lines.map(getLinePrefix);
  const assertionIndexes = findAssertionLines(prefixes);
  const errorIndexes = selectErrorLines(lines, MAX_FAILURE_LINES);
  if (assertionIndexes.length > 0) {
    const failureIndexes = prefixes.flatMap((line, index) => (line !== 'FAIL' && isFailureLine(line) ? index : []));
    const totalIndex = failureIndexes.findLast((index) => !WRAPPER_ERROR.test(prefixes[index] ?? ''));
    const indexes = [...assertionIndexes, failureIndexes[0], totalIndex, ...failureIndexes];
    const selectedIndexes = [...new Set(indexes)].filter((index) => index !== undefined);
    return formatLines(lines, selectedIndexes.slice(0, MAX_ASSERTION_LINES));
  }
  return errorIndexes.length > 0 || output.length > MAX_SHORT_OUTPUT_LENGTH
    ? formatLines(lines, errorIndexes)
    : splitOutputLines(maskSecrets(output)).slice(-MAX_FAILURE_LINES).map(truncateLine);
}

function truncateLine(line: string): string {
  return truncateText(collapseWhitespace(line), MAX_LINE_LENGTH);
}
