export interface TextRange {
  start: number;
  end: number;
}

/** A line break, or terminal punctuation with any closing quotes and brackets. */
const SENTENCE_BOUNDARY = /\n|[。！？]|(?<!\b(?:e\.g|i\.e|etc|vs|cf)|^\s{0,8}\d{1,2})[.!?]["'”’)*_]{0,3}(?=\s)/gm;

/** Returns the range of each sentence of `text`, without surrounding whitespace. A line break ends a sentence. */
export function splitSentences(text: string): TextRange[] {
  const ranges: TextRange[] = [];
  let from = 0;
  const addSentence = (to: number) => {
    const segment = text.slice(from, to);
    const start = to - segment.trimStart().length;
    if (start < to) ranges.push({ start, end: from + segment.trimEnd().length });
    from = to;
  };
  for (const match of text.matchAll(SENTENCE_BOUNDARY)) addSentence(match.index + match[0].length);
  addSentence(text.length);
  return ranges;
}

const WORD = /[\p{L}\p{N}\p{M}]+/gu;

/** Keeps only letters and digits, in lower case, so that matching ignores quotes, whitespace and Markdown. */
export function normalizeForMatching(text: string): string {
  return (text.toLowerCase().match(WORD) ?? []).join('');
}
