import { formatNumber, sliceAtCodePoints } from '../../../shared/text.ts';

/** Providers scale an image down to about this many tokens, whatever its size in bytes. */
export const IMAGE_TOKENS = 1600;

/** The maximum ratio that an estimate assumes, because an underestimate causes a context overflow. */
export const CHARACTERS_PER_TOKEN = 4;

const SPACE = 0;
const NEWLINE = 1;
const LOWER = 2;
const UPPER = 3;
const DIGIT = 4;
const PUNCTUATION = 5;
/** Accented Latin, Greek, Cyrillic, Hebrew and Arabic letters. */
const LETTER = 6;
/** The character class for scripts with about one token per character, symbols and UTF-16 surrogates. */
const WIDE = 7;

/** Indexed by character class: the token cost of the first character of a run, and of each further character. */
const RUN_START_COSTS = [0.1, 0.7, 0.72, 0.72, 1, 0.75, 0.7, 0.95];
const RUN_CONTINUATION_COSTS = [0.06, 0.1, 0.1, 0.3, 0.35, 0.3, 0.4, 0.95];

const ASCII_CLASSES = Uint8Array.from({ length: 128 }, (_, code) => {
  const character = String.fromCharCode(code);
  return [/[ \t]/, /[\r\n]/, /[a-z]/, /[A-Z]/, /\d/, /[\s\S]/].findIndex((pattern) => pattern.test(character));
});

/** The token cost of a character, at index `8 * previousClass + currentClass`. */
const TRANSITION_COSTS = Float64Array.from({ length: 64 }, (_, index) => {
  const [previous, current] = [index >> 3, index & 7];
  const isSameRun =
    previous === current ||
    (current === LOWER && (previous === UPPER || previous === LETTER)) ||
    (current === SPACE && previous === NEWLINE);
  // Letters mixed with digits are hashes and ids, which split into many tokens.
  const isLetterAfterDigit = previous === DIGIT && current !== DIGIT && current >= LOWER && current < PUNCTUATION;
  return ((isSameRun ? RUN_CONTINUATION_COSTS : RUN_START_COSTS)[current] ?? 1) + (isLetterAfterDigit ? 0.4 : 0);
});

/**
 * A tokenizer-independent estimate. It takes one pass with no allocation, because opening a session measures a whole
 * context window. Reported usage calibrates it for each model.
 */
export function estimateTokens(text: string): number {
  return Math.ceil(Math.max(sumCharacterCosts(text), text.length / CHARACTERS_PER_TOKEN));
}

/** An approximate lower bound for any tokenizer. A server that reports far fewer tokens has truncated its input. */
export function estimateMinTokens(text: string): number {
  return Math.min(sumCharacterCosts(text), text.length / CHARACTERS_PER_TOKEN);
}

function sumCharacterCosts(text: string): number {
  let tokens = 0;
  let previous = NEWLINE;
  // V8 has several string representations. Once this call site is polymorphic, `text.charCodeAt` is six times slower.
  for (let index = 0, { length } = text; index < length; index++) {
    const code = String.prototype.charCodeAt.call(text, index);
    const current = code < 128 ? (ASCII_CLASSES[code] as number) : code < 0x800 ? LETTER : WIDE;
    tokens += TRANSITION_COSTS[previous * 8 + current] as number;
    previous = current;
  }
  return tokens;
}

/** Returns approximately the longest prefix or suffix of `text` whose estimate is at most `tokens`. */
export function takeTokens(text: string, tokens: number, from: 'start' | 'end' = 'start'): string {
  const sliceText = (length: number) =>
    from === 'start' ? sliceAtCodePoints(text, 0, length) : sliceAtCodePoints(text, text.length - length);
  let length = Math.min(text.length, Math.max(0, Math.floor(tokens * CHARACTERS_PER_TOKEN)));
  for (;;) {
    const slice = sliceText(length);
    const sliceTokens = estimateTokens(slice);
    if (sliceTokens <= tokens || length === 0) return slice;
    length = Math.max(0, Math.floor((length * tokens) / sliceTokens) - 1);
  }
}

/** Truncates `text` to `tokens`, and appends an ellipsis if it was truncated. */
export function truncateToTokens(text: string, tokens: number): string {
  return takeTokens(text, tokens).length === text.length ? text : `${takeTokens(text, tokens - 1)}…`;
}

/**
 * Truncates the middle of `text`, since a message ends with its question or conclusion. A notice gives the size of the
 * gap and, with `seq`, the `recall` call that returns it.
 */
export function truncateWithNotice(text: string, tokens: number, seq?: number): string {
  if (estimateTokens(text) <= tokens) return text;
  const formatNotice = (length: number) =>
    ` [… ${formatNumber(length)} characters left out${seq === undefined ? '' : `: recall {"seq":${seq}}`}] `;
  const halfTokens = (tokens - estimateTokens(formatNotice(text.length)) - 2) / 2;
  const [start, end] = [takeTokens(text, halfTokens), takeTokens(text, halfTokens, 'end')];
  return start + formatNotice(text.length - start.length - end.length) + end;
}
