const isLowSurrogate = (text: string, index: number) => (text.charCodeAt(index) & 0xfc00) === 0xdc00;

/** Like `String.slice` with non-negative indexes, but an index inside a surrogate pair moves to its start. */
export function sliceAtCodePoints(text: string, start: number, end = text.length): string {
  const alignToCodePoint = (index: number) =>
    index > 0 && isLowSurrogate(text, index) ? index - 1 : Math.max(0, index);
  return text.slice(alignToCodePoint(start), alignToCodePoint(end));
}

/** At most `maxLength` UTF-16 code units, with a final ellipsis when truncated. */
export function truncateText(text: string, maxLength: number): string {
  return text.length <= maxLength ? text : `${sliceAtCodePoints(text, 0, maxLength - 1)}…`;
}

export function collapseWhitespace(text: string): string {
  return text.replace(/\s+/g, ' ').trim();
}

/** The number of lines that start before index `end`. */
export function countLines(text: string, end = text.length): number {
  let lineCount = 0;
  for (let index = 0; index < end; index = text.indexOf('\n', index) + 1 || end) lineCount++;
  return lineCount;
}

export function formatNumber(value: number): string {
  // Loading the locale's data would add 10% to the run time of most commands.
  return Number.isSafeInteger(value) ? String(value).replace(/\B(?=(?:\d{3})+$)/g, ',') : value.toLocaleString('en-US');
}

/** "1 event", "2,048 events". */
export function formatCount(value: number, noun: string, plural = `${noun}s`): string {
  return `${formatNumber(value)} ${value === 1 ? noun : plural}`;
}

/** "950", "8.2k", "236k", "1.2M". */
export function formatTokens(tokens: number): string {
  if (tokens < 1000) return String(Math.round(tokens));
  const [value, unit] = tokens < 999_500 ? [tokens / 1000, 'k'] : [tokens / 1e6, 'M'];
  return `${Number(value.toFixed(value < 10 ? 1 : 0))}${unit}`;
}

export function escapeRegExp(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&');
}
