import { findMatches } from './matches.ts';

const ESCAPE =
  /\\{1,16}(?:(?<colour>(?:u001[bB]|x1[bB]|033|e)\[[\d;]{0,20}[mK])|u00(?<hex>2[267]|3[cdeCDE])|(?<character>["'/nrt]))|&(?<entity>quot|#34|#39|apos);/g;
const WHITESPACE: Record<string, string> = { n: '\n', r: '', t: '\t' };

/**
 * `source` with its string escapes decoded, at any nesting depth. Syntaxes match on `text`, so each also works inside
 * JSON in JSON, and `toSourceIndex` maps a match back.
 */
export class DecodedText {
  readonly text: string;
  /** For each escape: the index in `text` after it, and how far `source` is ahead from there on. */
  readonly #indexes: number[] = [];
  readonly #offsets: number[] = [];

  constructor(source: string) {
    let offset = 0;
    let line = { end: -1, literalStart: 0 };
    let text = '';
    let copiedUntil = 0;
    for (const { 0: sequence, index, groups = {} } of findMatches(ESCAPE, source)) {
      const whitespace = WHITESPACE[groups.character ?? ''];
      if (whitespace !== undefined) {
        if (index > line.end) line = inspectLine(source, index);
        // Outside a string literal, as in `PASSWORD=a\tb`, the backslash is part of the value.
        if (index < line.literalStart) continue;
      }
      const decoded = whitespace ?? decodeEscape(groups);
      text += source.slice(copiedUntil, index) + decoded;
      copiedUntil = index + sequence.length;
      offset += sequence.length - decoded.length;
      this.#indexes.push(text.length);
      this.#offsets.push(offset);
    }
    this.text = text + source.slice(copiedUntil);
  }

  toSourceIndex(index: number): number {
    let [low, high] = [0, this.#indexes.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.#indexes[middle] as number) <= index) low = middle + 1;
      else high = middle;
    }
    return index + (this.#offsets[low - 1] ?? 0);
  }

  /** How many source characters encode the character at `index`: 1 for `"`, 2 for `\"`, 4 for `\\\"`. */
  getSourceWidth(index: number): number {
    return this.toSourceIndex(index + 1) - this.toSourceIndex(index);
  }
}

function decodeEscape({ colour, hex, character, entity }: Record<string, string | undefined>): string {
  if (colour) return '';
  if (hex) return String.fromCharCode(Number.parseInt(hex, 16));
  return character ?? (entity === 'quot' || entity === '#34' ? '"' : "'");
}

/** The end of the line around `index`, and the first index in it that can be inside a string literal. */
function inspectLine(source: string, index: number): { end: number; literalStart: number } {
  const start = source.lastIndexOf('\n', index) + 1;
  const newline = source.indexOf('\n', index);
  const end = newline < 0 ? source.length : newline;
  const line = source.slice(start, end);
  // Several escaped newlines indicate a literal whose opening quote was truncated.
  if (line.indexOf('\\n') !== line.lastIndexOf('\\n')) return { end, literalStart: start };
  const quote = line.search(/["'`]/);
  return { end, literalStart: quote < 0 ? end : start + quote };
}
