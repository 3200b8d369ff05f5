import stripAnsi from 'strip-ansi';

const NON_ASCII_OR_CONTROL = /[^\t\n -~]/;
const LINE_BREAK = /\r\n?|[\u0085\u2028\u2029]/g;
/** Control characters other than tab and newline, and the bidi controls that reorder a line. */
const CONTROL = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu;
const INVISIBLE_RUN = /\p{Default_Ignorable_Code_Point}{1,64}/gu;
/** Emoji and scripts need few invisible characters in a row. The longest such sequence is a subdivision flag's. */
const MAX_MEANINGFUL_RUN_LENGTH = 14;
const VISIBLE_NON_ASCII = /[^\p{ASCII}\s\p{Default_Ignorable_Code_Point}]/u;

/**
 * Removes ANSI sequences, control characters, and invisible characters between ASCII characters, where they can split
 * a key or a tag. Joiners and direction marks beside emoji and other scripts stay. Line breaks become `\n`.
 */
export function normalizeText(text: string): string {
  if (!NON_ASCII_OR_CONTROL.test(text)) return text;
  return stripAnsi(text).replace(LINE_BREAK, '\n').replace(CONTROL, '').replace(INVISIBLE_RUN, keepIfMeaningful);
}

function keepIfMeaningful(run: string, index: number, text: string): string {
  const previous = [...text.slice(Math.max(0, index - 2), index)].at(-1) ?? '';
  const [next = ''] = text.slice(index + run.length, index + run.length + 2);
  return run.length <= MAX_MEANINGFUL_RUN_LENGTH && VISIBLE_NON_ASCII.test(previous + next) ? run : '';
}
