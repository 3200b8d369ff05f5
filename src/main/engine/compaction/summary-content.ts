import { isCommonWord } from './common-words.ts';

/** Scripts that put no spaces between words. */
const UNSPACED_SCRIPTS =
  '\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}';
/** A long run of characters is split, so that one repeated character also counts as repetition. */
const WORD = new RegExp(`([${UNSPACED_SCRIPTS}])|[^\\s${UNSPACED_SCRIPTS}]{1,60}`, 'gu');
const NGRAM_WORDS = 8;
/** In an unspaced script, a word is about two characters. */
const CHARACTER_WEIGHT = 0.5;
/** Bullets, rules, table borders and the numbers of a list are not words. */
const NON_WORD = /^(?:[^\p{L}\p{N}]+|\d+[.)])$/u;
const MAX_NON_WORD_LENGTH = 59;

const TERM = new RegExp(`([${UNSPACED_SCRIPTS}]{1,500})|[[\\p{L}\\p{M}\\p{N}_]--[${UNSPACED_SCRIPTS}]]{1,100}`, 'gv');
/** Three characters of an unspaced script span a word boundary, so they rarely match by chance. */
const NGRAM_CHARACTERS = 3;
const MIN_RARE_WORD_LENGTH = 4;

const EXTENSIONS = new Set(
  `ts tsx mts cts js jsx mjs cjs json jsonl py pyi ipynb rs go java kt kts scala swift c h cc cpp hpp cs rb php ex exs
  erl hs ml lua dart zig sh bash ps1 sql html css scss vue svelte astro md mdx rst txt toml yaml yml xml ini cfg conf
  lock proto graphql tf gradle csv`.split(/\s+/),
);
/** Product names that have the form of a file name. */
const PRODUCT_NAME =
  /^(?:node|next|nuxt|vue|react|express|nest|three|d3|chart|angular|ember|alpine|solid|electron)\.js$/;
/** Each name requires a scan of the input, and this many are a sufficient sample. */
const MAX_FILE_NAMES = 100;

/** Returns the fraction of the `NGRAM_WORDS`-word n-grams in `text` that are duplicates. */
export function measureRepetition(text: string): number {
  const uniqueNgrams = new Set<string>();
  const ngram: { word: string; weight: number }[] = [];
  let length = 0;
  let ngramCount = 0;
  for (const [word, character] of text.toLowerCase().matchAll(WORD)) {
    if (word.length <= MAX_NON_WORD_LENGTH && NON_WORD.test(word)) continue;
    const weight = character ? CHARACTER_WEIGHT : 1;
    ngram.push({ word, weight });
    length += weight;
    if (length < NGRAM_WORDS) continue;
    ngramCount++;
    uniqueNgrams.add(ngram.map((entry) => entry.word).join(' '));
    while (length >= NGRAM_WORDS) length -= ngram.shift()?.weight ?? length;
  }
  return ngramCount === 0 ? 0 : 1 - uniqueNgrams.size / ngramCount;
}

export function* iterateTerms(text: string): Generator<string> {
  for (const [term, unspacedText] of text.matchAll(TERM)) {
    if (!unspacedText) yield term.toLowerCase();
    else
      for (let index = 0; index + NGRAM_CHARACTERS <= term.length; index++)
        yield term.slice(index, index + NGRAM_CHARACTERS);
  }
}

/** Whether `summary` and `input` have a file name, an identifier or a rare word in common. */
export function hasSharedRareTerm(summary: string, input: string): boolean {
  const rareTerms = new Set([...iterateTerms(summary)].filter(isRare));
  for (const term of iterateTerms(input)) if (rareTerms.has(term)) return true;
  return partitionFileNames(summary, input).known.length > 0;
}

function isRare(term: string): boolean {
  if (/^[a-z]+$/.test(term)) return term.length >= MIN_RARE_WORD_LENGTH && !isCommonWord(term);
  return /\p{L}/u.test(term) && term.length >= (/\p{sc=Hangul}/u.test(term) ? 2 : NGRAM_CHARACTERS);
}

/** Partitions the file names in `text` by whether they occur in `input`. */
export function partitionFileNames(text: string, input: string): { known: string[]; unknown: string[] } {
  const names = new Set<string>();
  for (const [word] of text.toLowerCase().matchAll(/\w[\w.-]{0,200}/g)) {
    const name = word.replace(/[.-]+$/, '');
    const dotIndex = name.lastIndexOf('.');
    if (dotIndex > 0 && EXTENSIONS.has(name.slice(dotIndex + 1)) && !PRODUCT_NAME.test(name)) names.add(name);
    if (names.size === MAX_FILE_NAMES) break;
  }
  const source = names.size > 0 ? input.toLowerCase() : '';
  const { known = [], unknown = [] } = Object.groupBy(names, (name) => (source.includes(name) ? 'known' : 'unknown'));
  return { known, unknown };
}
