/**
 * Matches a line without Markdown syntax in any dialect: it starts with a letter, so it opens no block, and has no
 * delimiter of emphasis, HTML, links, tables, math, mentions or emoji codes.
 */
const PLAIN_LINE = /^\p{L}(?:[\p{L}\p{M}\p{N} ,.;?!'"()%/’“”…—、。，-]|:(?= |$))*$/u;
/** Matches a domain name, which renderers autolink, a trailing space, or a list marker. */
const MARKDOWN_SENSITIVE_TEXT = /\.\p{L}| $|^\p{L}{1,4}[.)] /u;

function isPlainLine(line: string): boolean {
  return PLAIN_LINE.test(line) && !MARKDOWN_SENSITIVE_TEXT.test(line);
}

/** A run of backticks that is longer than any in `text`. */
function createFence(text: string, minLength: number): string {
  const longestRunLength = (text.match(/`+/g) ?? []).reduce((max, { length }) => Math.max(max, length), 0);
  return '`'.repeat(Math.max(minLength, longestRunLength + 1));
}

// Code spans and blocks need no backslash escapes, so the text is the same rendered and raw.

/** One normalized line, as a code span unless it is plain. */
export function formatInline(line: string): string {
  if (isPlainLine(line)) return line;
  const fence = createFence(line, 1);
  const padding = /^`|`$/.test(line) ? ' ' : '';
  return fence + padding + line + padding + fence;
}

function formatCodeBlock(text: string): string {
  const fence = createFence(text, 3);
  return `${fence}text\n${text}\n${fence}`;
}

/** Prefixes every line of normalized `text`, so that none can be read as a heading or a speaker label, even raw. */
export function formatBlockQuote(text: string): string {
  const isPlain = text.split('\n').every((line) => line === '' || isPlainLine(line));
  return (isPlain ? text : formatCodeBlock(text)).replace(/^/gm, '> ');
}
