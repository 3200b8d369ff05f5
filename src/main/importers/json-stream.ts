import { getErrorMessage, PleatError } from '../../shared/errors.ts';
import { formatNumber } from '../../shared/text.ts';
import { findTrailingRecord } from './truncated-record.ts';
import { parseObject, type RawRecord } from './values.ts';

/** A record is parsed in memory. Lines with screenshots reach a few MB, and whole-session documents tens of MB. */
const MAX_RECORD_BYTES = 128 * 2 ** 20;
/** A value that is encoded in one or two bytes uses tens in memory, so `MAX_RECORD_BYTES` alone is insufficient. */
const MAX_RECORD_VALUES = 5_000_000;
/** A longer line is scanned incrementally, so that the limits apply before all of it is in memory. */
const MAX_BUFFERED_LINE_LENGTH = 2 ** 20;
/** Allowed between records: whitespace, array punctuation, byte-order marks, record separators and padding. */
const SEPARATOR_CHARACTERS = ' \t\r,[]\ufeff\x1e\x1a\0';
/** Invalid lines above this count are counted but not listed. */
const MAX_LISTED_LINES = 20;

interface OpenRecord {
  text: string;
  line: number;
  depth: number;
  /** Current size of `text`, in UTF-8 bytes and in JSON values. */
  byteCount: number;
  valueCount: number;
  isInString: boolean;
  isEscaped: boolean;
}

/**
 * Splits text into its top-level JSON objects in any layout: JSON Lines, concatenated, indented or in an array. A chunk
 * may end at any character.
 */
export class JsonStreamParser {
  readonly invalidLines = { count: 0, lines: [] as number[], recoveredLines: new Set<number>() };
  #records: RawRecord[] = [];
  #line = 1;
  /** The part of the current line that has not been scanned. */
  #unscannedText = '';
  #isAtLineStart = true;
  #shouldSkipLine = false;
  /** Whether the last record was on a single line, in which case the next is expected to be too. */
  #isLineDelimited = false;
  #openRecord: OpenRecord | undefined;

  /** The first line of the partially parsed record, if any. */
  get openRecordLine(): number | undefined {
    return this.#openRecord?.line;
  }

  write(chunk: string): RawRecord[] {
    let startIndex = 0;
    for (let endIndex = chunk.indexOf('\n'); endIndex >= 0; endIndex = chunk.indexOf('\n', startIndex)) {
      this.#scanFragment(this.#unscannedText + chunk.slice(startIndex, endIndex), true);
      this.#unscannedText = '';
      this.#endLine();
      startIndex = endIndex + 1;
    }
    this.#unscannedText += chunk.slice(startIndex);
    return this.#unscannedText.length > MAX_BUFFERED_LINE_LENGTH ? this.drain() : this.#records.splice(0);
  }

  /** Returns the parsed records, including those on a last line without a line feed. */
  drain(): RawRecord[] {
    this.#scanFragment(this.#unscannedText, false);
    this.#unscannedText = '';
    return this.#records.splice(0);
  }

  #scanFragment(fragment: string, endsLine: boolean): void {
    if (!fragment) return;
    const isRecordStart = this.#isAtLineStart && fragment[0] === '{';
    this.#isAtLineStart = false;
    if (isRecordStart) {
      const openRecord = this.#openRecord;
      // After `{"messages": [`, an object on the next line is an array element and does not indicate truncation.
      const mayBeTruncated = openRecord?.line === this.#line - 1 && !openRecord.text.trimEnd().endsWith('[');
      const lineRecord = !openRecord || this.#isLineDelimited || mayBeTruncated ? parseObject(fragment) : undefined;
      if (openRecord && (lineRecord || this.#isLineDelimited)) this.#discardRecord(openRecord.line);
      if (lineRecord) {
        this.#records.push(lineRecord);
        this.#isLineDelimited = true;
        return;
      }
    }
    // Lines of an indented document, and lines too long to buffer, are not searched for a trailing record.
    const scannedText = this.#openRecord?.text ?? '';
    const isSingleLine = this.#openRecord ? this.#openRecord.line === this.#line : isRecordStart;
    const trailing =
      isSingleLine && scannedText.length < MAX_BUFFERED_LINE_LENGTH
        ? findTrailingRecord(scannedText + fragment, !endsLine || !this.#isLineDelimited)
        : undefined;
    if (!trailing) this.#scanText(fragment);
    else {
      this.#scanText(fragment.slice(0, Math.max(0, trailing.index - scannedText.length)));
      this.#addTrailingRecord(trailing.record);
    }
  }

  #addTrailingRecord(record: RawRecord): void {
    if (this.#openRecord) this.#discardRecord(this.#line);
    if (this.invalidLines.lines.at(-1) === this.#line) this.invalidLines.recoveredLines.add(this.#line);
    this.#records.push(record);
    this.#isLineDelimited = true;
  }

  #scanText(fragment: string): void {
    for (let index = 0; index < fragment.length && !this.#shouldSkipLine; ) {
      index = this.#openRecord
        ? this.#scanRecord(this.#openRecord, fragment, index)
        : this.#scanSeparator(fragment, index);
    }
  }

  #scanSeparator(fragment: string, index: number): number {
    if (SEPARATOR_CHARACTERS.includes(fragment[index] as string)) return index + 1;
    if (fragment[index] === '{') {
      this.#openRecord = {
        text: '',
        line: this.#line,
        depth: 0,
        byteCount: 0,
        valueCount: 0,
        isInString: false,
        isEscaped: false,
      };
      return index;
    }
    this.#discardRecord(this.#line);
    // A program's log message can precede the JSON document on the first line.
    const line = fragment.trimEnd();
    if (this.#line === 1 && line.endsWith('{')) return line.length - 1;
    this.#shouldSkipLine = true;
    return fragment.length;
  }

  #scanRecord(openRecord: OpenRecord, fragment: string, startIndex: number): number {
    let index = startIndex;
    do {
      const character = fragment[index++];
      if (openRecord.isEscaped) openRecord.isEscaped = false;
      else if (character === '"') openRecord.isInString = !openRecord.isInString;
      else if (openRecord.isInString) openRecord.isEscaped = character === '\\';
      else if (character === '}' || character === ']') openRecord.depth--;
      else if (character === ',') openRecord.valueCount++;
      else if (character === '{' || character === '[') {
        openRecord.valueCount++;
        openRecord.depth++;
      }
    } while (openRecord.depth > 0 && index < fragment.length);
    const scannedText = fragment.slice(startIndex, index);
    openRecord.text += scannedText;
    openRecord.byteCount += Buffer.byteLength(scannedText);
    this.#assertWithinLimits(openRecord);
    if (openRecord.depth > 0) return index;
    const record = parseObject(openRecord.text);
    if (record) this.#records.push(record);
    else this.#discardRecord(openRecord.line + countLinesBeforeError(openRecord.text));
    if (record) this.#isLineDelimited = openRecord.line === this.#line;
    this.#openRecord = undefined;
    return index;
  }

  #endLine(): void {
    const openRecord = this.#openRecord;
    if (openRecord) this.#assertWithinLimits(openRecord);
    if (openRecord?.isInString && openRecord.line === this.#line) this.#discardRecord(openRecord.line);
    // The line feed is kept, so that an unterminated string invalidates only its own record.
    else if (openRecord)
      Object.assign(openRecord, { text: `${openRecord.text}\n`, isInString: false, isEscaped: false });
    this.#line++;
    this.#isAtLineStart = true;
    this.#shouldSkipLine = false;
  }

  #assertWithinLimits({ byteCount, valueCount, line }: OpenRecord): void {
    const createLimitError = (limit: string) =>
      new PleatError('input', `the record on line ${line} is larger than the limit of ${limit}`);
    if (byteCount > MAX_RECORD_BYTES) throw createLimitError(`${MAX_RECORD_BYTES / 2 ** 20} MB`);
    if (Math.max(valueCount, this.#line - line) > MAX_RECORD_VALUES)
      throw createLimitError(`${formatNumber(MAX_RECORD_VALUES)} values or lines`);
  }

  #discardRecord(line: number): void {
    this.#openRecord = undefined;
    if (this.invalidLines.lines.at(-1) === line) return;
    if (++this.invalidLines.count <= MAX_LISTED_LINES) this.invalidLines.lines.push(line);
  }
}

/** Locates the error in a multi-line record, using the line number in the message of `JSON.parse`. */
function countLinesBeforeError(json: string): number {
  try {
    JSON.parse(json);
    return 0;
  } catch (error) {
    return Number(/\(line (\d+) column \d+\)$/.exec(getErrorMessage(error))?.[1] ?? 1) - 1;
  }
}
