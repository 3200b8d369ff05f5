import { formatCount, sliceAtCodePoints, truncateText } from '../../../shared/text.ts';
import { extractErrorLines } from '../../engine/facts/error-lines.ts';
import { formatRecallCall } from '../../tools/recall.ts';

/** Limits on the command output that is sent to the model. A test runner reports its failures and totals at the end. */
const HEAD_CHARACTERS = 20_000;
const TAIL_CHARACTERS = 30_000;
const MAX_ERROR_LINES = 5;
const MAX_ERROR_LINE_LENGTH = 150;

export function shouldExcerptOutput(output: string): boolean {
  return output.length > HEAD_CHARACTERS + TAIL_CHARACTERS;
}

/**
 * The start and end of the output of result `seq`, with the error lines between them and the call that reads the rest.
 */
export function createExcerpt(output: string, seq: number): string {
  const head = sliceAtCodePoints(output, 0, HEAD_CHARACTERS);
  const tail = sliceAtCodePoints(output, output.length - TAIL_CHARACTERS);
  const omittedText = output.slice(head.length, -tail.length);
  const errorLines = extractErrorLines(omittedText, MAX_ERROR_LINES).map(
    (line) => `\n${truncateText(line, MAX_ERROR_LINE_LENGTH)}`,
  );
  const recallCall = formatRecallCall(seq, head.length);
  const errorList = errorLines.length > 0 ? ` Error lines among them:${errorLines.join('')}\n` : '';
  return `${head}\n[${formatCount(omittedText.length, 'character')} left out; ${recallCall} reads them.${errorList}]\n${tail}`;
}
