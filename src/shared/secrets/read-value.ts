import type { Binding } from './binding.ts';
import type { DecodedText } from './decoded-text.ts';
import { getFirstLine, type Range } from './matches.ts';

/** Bounds the work for each name. A longer value is judged by its start, and read whole only if that is secret. */
export const MAX_JUDGED_LENGTH = 256;

/** An opening quote, after a prefix such as Python's `b`, SQL's `N` or C#'s `@`. */
const OPENING_QUOTE = /(?:[bruBRULNE@$]|u8)?("""|'''|["'`“‘«„「『])/y;
const CLOSING_QUOTES: Record<string, string> = { '“': '”', '‘': '’', '«': '»', '„': '“', '「': '」', '『': '』' };
/** Whitespace, a closing XML tag, CJK punctuation, or the Japanese or Korean text that follows a value directly. */
const BARE_VALUE_END = /[\s，。；、）\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af]|<\/[A-Za-z]|<br\b|\)?\]\((?=https?:|#)/;
/** The next parameter of a query, a connection string or an object. */
const NEXT_PARAMETER = /(?:[;&,]|&amp;|%26)(?=["']?[A-Za-z_][A-Za-z_ .-]{0,30}["']?(?:[=:]|%3D))|&&$/;
/** A quote that ends the string around the name: it does not open an argument, and no word follows it. */
const ENCLOSING_QUOTES = ['"', "'", '`'].map(
  (quote) => [quote, new RegExp(`(?<![([])${quote}(?![\\w!@#$%^&])`)] as const,
);
const MAX_TRIMMED_DELIMITERS = 8;
const BRACKET_PAIRS: Record<string, string> = { ')': '(', ']': '[', '}': '{', '>': '<' };

export interface ValueRange extends Range {
  isQuoted: boolean;
}

/** The quoted or bare value that `binding` points to, without its quotes and at most `maxLength` long. */
export function readValue(decoded: DecodedText, { index, end }: Binding, maxLength: number): ValueRange {
  OPENING_QUOTE.lastIndex = index;
  const quote = typeof end === 'number' ? undefined : OPENING_QUOTE.exec(decoded.text)?.[1];
  if (quote) return readQuotedValue(decoded, OPENING_QUOTE.lastIndex, quote, maxLength);

  const rest = decoded.text.slice(index, index + maxLength);
  let value = typeof end === 'number' ? rest.slice(0, end - index) : truncateAt(rest, BARE_VALUE_END);
  if (end === 'parameter') value = truncateAt(value, NEXT_PARAMETER);
  value = truncateAtEnclosingQuote(decoded, index, value);
  if (end === 'whitespace') value = value.replace(/;$/, '');
  else if (typeof end !== 'number') value = trimDelimiters(value);
  return { start: index, end: index + value.length, isQuoted: false };
}

/** The text from `index` to the end of its line or to a comment, and at most `MAX_JUDGED_LENGTH` long. */
export function readRestOfLine(text: string, index: number): string {
  return truncateAt(getFirstLine(text.slice(index, index + MAX_JUDGED_LENGTH)), /[ \t]#/).trimEnd();
}

function readQuotedValue(decoded: DecodedText, start: number, quote: string, maxLength: number): ValueRange {
  const { text } = decoded;
  const closing = CLOSING_QUOTES[quote] ?? quote;
  const openingWidth = decoded.getSourceWidth(start - 1);
  const limit = Math.min(text.length, start + maxLength);
  let end = start;
  for (; end < limit; end++) {
    if (text[end] === '\n' && quote.length === 1 && decoded.getSourceWidth(end) <= openingWidth) break;
    // The string that encloses this one ends first.
    if (text[end] === '"' && decoded.getSourceWidth(end) < openingWidth && quote === '"') break;
    if (!text.startsWith(closing, end)) continue;
    // Each nesting level doubles the width, so a quote that is escaped inside this string has an even multiple.
    if ((decoded.getSourceWidth(end) / openingWidth) % 2 === 0) continue;
    // SQL and YAML escape a quote by doubling it.
    if (quote === "'" && end > start && text[end + 1] === "'") end++;
    else break;
  }
  const value = text.slice(start, end);
  const isClosed = text.startsWith(closing, end);
  // In `"Password: " + input + "!"`, the quote after the name closes a string and opens none.
  const isBetweenStrings = /^[\s,)+;.\]}]/.test(value) && (!isClosed || /\s|^([+,.])[A-Za-z_$.()]*\1$/.test(value));
  return { start, end: isBetweenStrings && quote.length === 1 ? start : end, isQuoted: true };
}

function truncateAtEnclosingQuote(decoded: DecodedText, index: number, text: string): string {
  let value = text;
  for (const [quote, closingQuote] of ENCLOSING_QUOTES) {
    if (value.includes(quote) && mayBeInsideString(decoded, index, quote)) value = truncateAt(value, closingQuote);
  }
  return value;
}

/** False only if the line is known not to contain `quote` before `index`. */
function mayBeInsideString(decoded: DecodedText, index: number, quote: string): boolean {
  const offset = Math.max(0, index - MAX_JUDGED_LENGTH);
  const before = decoded.text.slice(offset, index);
  const newline = before.lastIndexOf('\n');
  const isLineStartKnown = newline < 0 ? offset === 0 : decoded.getSourceWidth(offset + newline) === 1;
  return !isLineStartKnown || before.includes(quote, newline + 1);
}

function trimDelimiters(value: string): string {
  let trimmed = value;
  for (let count = 0; count < MAX_TRIMMED_DELIMITERS && endsWithDelimiter(trimmed); count++) {
    trimmed = trimmed.slice(0, -1);
  }
  return trimmed;
}

function truncateAt(text: string, pattern: RegExp): string {
  const index = text.search(pattern);
  return index < 0 ? text : text.slice(0, index);
}

/** Whether the last character belongs to the sentence, list or call around the value. */
function endsWithDelimiter(value: string): boolean {
  const last = value.at(-1) ?? '';
  const opening = BRACKET_PAIRS[last];
  if (opening) return value.split(last).length > value.split(opening).length;
  return /[,;:\\"'`]/.test(last) || (last === '.' && !value.endsWith('..'));
}
