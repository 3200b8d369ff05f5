import { splitSentences, type TextRange } from '../facts/sentences.ts';

/** Bounds the cost of searching for a very frequent phrase. */
const MAX_MATCHES = 50;
/** A word, or one character of a script that may be written without spaces. */
const TOKEN = /[A-Za-z0-9]+|[\p{L}\p{N}]/gu;
const HEADING = /^(?:#{1,6} +(.{1,80})|(?:\d{1,2}\. +)?(?:\*\*)?([^\s*`-][^:*`]{0,50})(?::\*{0,2}|\*\*:?))$/;
const FUTURE_HEADING =
  /\b(?:next|pending|remaining|todo|to do|plan(?:ned)?|future|open (?:tasks|items)|not (?:yet )?(?:done|started))\b/i;
const STOP_WORDS = new Set('a an the to of for in on and or with from into by at as is be it all that this'.split(' '));

export interface Sentence extends TextRange {
  text: string;
  /** The sentence is under a heading such as "Next Steps", so it describes planned work. */
  isFutureWork: boolean;
  /** The nearest heading above it. */
  heading: string;
  /** The sentence is inside a fenced code block. */
  isCode: boolean;
}

function tokenizeWords(text: string): string[] {
  return (text.match(TOKEN) ?? []).map((word) => word.toLowerCase());
}

/** Returns the unique stems of `text`, without stop words. "updating" and "update" have the same stem. */
export function extractStems(text: string): string[] {
  const words = tokenizeWords(text).filter((word) => !STOP_WORDS.has(word));
  return [...new Set(words.map((word) => word.replace(/(?<=...)(?:ing|ed|es|e|s)$/, '').slice(0, 6)))];
}

function appendToGroup<Value>(map: Map<string, Value[]>, key: string, value: Value): void {
  const values = map.get(key);
  if (values) values.push(value);
  else map.set(key, [value]);
}

function groupSentencesByStem(sentences: Sentence[]): Map<string, Sentence[]> {
  const map = new Map<string, Sentence[]>();
  for (const sentence of sentences) for (const stem of extractStems(sentence.text)) appendToGroup(map, stem, sentence);
  return map;
}

/** A summary with an inverted index, so that looking up a fact does not rescan the text. */
export class SummaryText {
  readonly text: string;
  readonly sentences: Sentence[];
  readonly #tokens: (TextRange & { word: string })[] = [];
  readonly #tokenIndexes = new Map<string, number[]>();
  readonly #sentencesByStem: Map<string, Sentence[]>;

  constructor(text: string) {
    this.text = text;
    this.sentences = parseSentences(text);
    this.#sentencesByStem = groupSentencesByStem(this.sentences);
    for (const { 0: token, index: start } of text.matchAll(TOKEN)) {
      const word = token.toLowerCase();
      appendToGroup(this.#tokenIndexes, word, this.#tokens.push({ word, start, end: start + token.length }) - 1);
    }
  }

  /** Returns the ranges where the words of `phrase` occur consecutively, ignoring punctuation and Markdown. */
  findPhrase(phrase: string): TextRange[] {
    const words = tokenizeWords(phrase);
    const indexLists = words.map((word) => this.#tokenIndexes.get(word) ?? []);
    const rarestIndex = indexLists.reduce(
      (bestIndex, list, index) => (list.length < (indexLists[bestIndex]?.length ?? 0) ? index : bestIndex),
      0,
    );
    const ranges: TextRange[] = [];
    for (const tokenIndex of indexLists[rarestIndex]?.slice(0, MAX_MATCHES * 10) ?? []) {
      const [first, last] = [
        this.#tokens[tokenIndex - rarestIndex],
        this.#tokens[tokenIndex - rarestIndex + words.length - 1],
      ];
      if (!first || !last || words.some((word, index) => this.#tokens[tokenIndex - rarestIndex + index]?.word !== word))
        continue;
      ranges.push({ start: first.start, end: last.end });
    }
    return ranges;
  }

  /** Returns the sentences that contain the most stems of `phrase`, if that is at least `minFraction` of them. */
  findSimilarSentences(phrase: string, minFraction: number): Sentence[] {
    const stems = extractStems(phrase);
    const matchCounts = new Map<Sentence, number>();
    for (const stem of stems) {
      for (const sentence of this.#sentencesByStem.get(stem)?.slice(0, MAX_MATCHES) ?? []) {
        matchCounts.set(sentence, (matchCounts.get(sentence) ?? 0) + 1);
      }
    }
    const requiredCount = Math.max(stems.length * minFraction, ...matchCounts.values());
    return [...matchCounts].filter(([, matchCount]) => matchCount >= requiredCount).map(([sentence]) => sentence);
  }

  findSentenceAt(offset: number): Sentence | undefined {
    let [low, high] = [0, this.sentences.length];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if ((this.sentences[middle] as Sentence).start <= offset) low = middle;
      else high = middle;
    }
    return this.sentences[low];
  }
}

/** Parses line by line instead of as Markdown, because other agents use numbered or bold lines as headings. */
function parseSentences(text: string): Sentence[] {
  const sentences: Sentence[] = [];
  let [offset, heading, isCode, isFutureSection, isFutureWork] = [0, '', false, false, false];
  for (const line of text.split('\n')) {
    const trimmed = line.trim();
    const match = isCode ? null : HEADING.exec(trimmed);
    if (/^(?:```|~~~)/.test(trimmed)) isCode = !isCode;
    if (match) {
      heading = match[1] ?? match[2] ?? '';
      if (/^(?:#{1,2} |\d)/.test(line)) isFutureSection = FUTURE_HEADING.test(heading);
      isFutureWork =
        FUTURE_HEADING.test(heading) || (isFutureSection && !/\b(?:done|completed?|finished)\b/i.test(heading));
    }
    for (const { start, end } of splitSentences(line)) {
      sentences.push({
        start: offset + start,
        end: offset + end,
        text: line.slice(start, end),
        isFutureWork,
        heading,
        isCode,
      });
    }
    offset += line.length + 1;
  }
  return sentences;
}
