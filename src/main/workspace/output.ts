import stripAnsi from 'strip-ansi';
import { formatCount, sliceAtCodePoints } from '../../shared/text.ts';

/** Limits on the stored output of one command. A test runner reports its failures and totals at the end. */
const MAX_HEAD_CHARACTERS = 3_000_000;
const MAX_TAIL_CHARACTERS = 5_000_000;

/** Control characters other than tab, line ends, backspace and escape, and the result of decoding invalid UTF-8. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: the escape character is intentional
const NON_TEXT_CHARACTER = /[^\P{Cc}\t\n\r\b\x1b]|\ufffd/gu;
/** A line is binary data when at least this fraction of it, and this many characters, are not text. */
const MIN_BINARY_FRACTION = 0.25;
const MIN_BINARY_CHARACTERS = 8;
/** Text in a legacy encoding is invalid UTF-8 too, so this many of those characters must be control characters. */
const MIN_CONTROL_CHARACTERS = 2;
/** Random bytes contain frequent line feeds, so a line up to this length can be binary data that parses as text. */
const MAX_FRAGMENT_LENGTH = 8;
/** Unicode's Control Pictures block has a visible symbol for each C0 control, in the same order. */
const CONTROL_PICTURES_START = 0x2400;

/** Collects a command's output in bounded memory. Past the limit, the middle is replaced by a marker. */
export class BoundedOutput {
  #head = '';
  #tail = '';
  #length = 0;

  appendChunk(chunk: string): void {
    const head = this.#tail ? '' : sliceAtCodePoints(chunk, 0, MAX_HEAD_CHARACTERS - this.#head.length);
    this.#head += head;
    this.#tail += chunk.slice(head.length);
    this.#length += chunk.length;
    // Truncating copies the string, so it is done only after the tail has doubled.
    if (this.#tail.length > 2 * MAX_TAIL_CHARACTERS) this.#truncateTail();
  }

  getText(): string {
    this.#truncateTail();
    const droppedCount = this.#length - this.#head.length - this.#tail.length;
    if (droppedCount === 0) return toPlainText(this.#head + this.#tail);
    const marker = `[${formatCount(droppedCount, 'character')} exceeded the output limit and were not stored]`;
    return `${toPlainText(this.#head)}\n${marker}\n${toPlainText(this.#tail)}`;
  }

  #truncateTail(): void {
    this.#tail = sliceAtCodePoints(this.#tail, this.#tail.length - MAX_TAIL_CHARACTERS);
  }
}

/**
 * Removes terminal formatting. Any other removed content is replaced by a marker, and no two lines or words are joined.
 */
export function toPlainText(text: string): string {
  const strippedText = stripAnsi(text.search(NON_TEXT_CHARACTER) < 0 ? text : replaceBinaryData(text));
  const lines = strippedText.includes('\r')
    ? strippedText.split('\n').map(expandCarriageReturns).join('\n')
    : strippedText;
  // A backspace erases the character before it, as in the bold text of a manual page.
  return lines.replace(/[^\n]?[\b]/gu, '').replace(/[^\P{Cc}\n\t]/gu, replaceControlCharacter);
}

function replaceBinaryData(text: string): string {
  const parts: string[] = [];
  let binaryLength = 0;
  /** Lines after binary data that belong to it if more binary data follows. */
  let fragments: string[] = [];
  const flushBinaryData = () => {
    if (binaryLength > 0) parts.push(`[${formatCount(binaryLength, 'character')} of binary data omitted]`);
    for (const fragment of fragments) parts.push(fragment);
    [binaryLength, fragments] = [0, []];
  };
  for (const line of text.split('\n')) {
    const nonTextCount = line.length - line.replace(NON_TEXT_CHARACTER, '').length;
    const isLargelyNonText = nonTextCount >= Math.max(MIN_BINARY_CHARACTERS, line.length * MIN_BINARY_FRACTION);
    const invalidCount = line.length - line.replaceAll('\ufffd', '').length;
    if (isLargelyNonText && nonTextCount - invalidCount >= MIN_CONTROL_CHARACTERS) {
      binaryLength += fragments.reduce((sum, fragment) => sum + fragment.length + 1, line.length);
      fragments = [];
    } else if (binaryLength > 0 && (nonTextCount > 0 || line.length <= MAX_FRAGMENT_LENGTH)) fragments.push(line);
    else {
      flushBinaryData();
      parts.push(line);
    }
  }
  flushBinaryData();
  return parts.join('\n');
}

/** A bare carriage return ends a line. A line that the next one repeats with other numbers is a progress update. */
function expandCarriageReturns(line: string): string {
  const segments = line.split('\r').filter(Boolean);
  if (segments.length <= 1) return segments[0] ?? '';
  const letters = segments.map((segment) => segment.replace(/\P{L}/gu, ''));
  const retainedSegments = segments.filter(
    (segment, index) => letters[index] !== letters[index + 1] || !/[\d#=]/.test(segment),
  );
  const omittedCount = segments.length - retainedSegments.length;
  return (
    retainedSegments.join('\n') +
    (omittedCount > 0 ? ` [${formatCount(omittedCount, 'overwritten line')} omitted]` : '')
  );
}

/** A control character that separates text, such as NUL, stays visible. The bell and the like are dropped. */
function replaceControlCharacter(character: string): string {
  const code = character.charCodeAt(0);
  const isSeparator = code === 0 || code === 0x0b || code === 0x0c || (code >= 0x1c && code <= 0x1f);
  return isSeparator ? String.fromCharCode(CONTROL_PICTURES_START + code) : '';
}
