const MIN_GENERATED_LENGTH = 8;
/** About 38% of the letters of words and identifiers are vowels, and 19% of random letters. */
const MAX_RANDOM_VOWEL_FRACTION = 0.3;
const HEXADECIMAL = /^(?=.*[a-f])(?=.*\d)[\da-f]{16,}$/i;
const ALTERNATING_DIGITS = /\d[A-Za-z]+\d+[A-Za-z]+\d|[A-Za-z]\d+[A-Za-z]+\d+[A-Za-z]/;
/** The words and numbers of an identifier. In random text they are very short. */
const SEGMENT = /[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+/g;

const countMatches = (text: string, pattern: RegExp) => text.match(pattern)?.length ?? 0;

/** Whether `value` has characters in an order that no person would write as a word or an identifier. */
export function looksGenerated(value: string): boolean {
  if (value.length < MIN_GENERATED_LENGTH) return false;
  if (HEXADECIMAL.test(value) || ALTERNATING_DIGITS.test(value)) return true;
  return hasShortSegments(value) || (value.match(/[A-Za-z\d]{12,}/g) ?? []).some(isUnpronounceable);
}

function hasShortSegments(value: string): boolean {
  const segmentCount = countMatches(value, SEGMENT);
  const meanLength = countMatches(value, /[A-Za-z\d]/g) / segmentCount;
  // Separators also shorten the segments of paths and code, which have few of these symbols.
  const hasRareSymbols = new Set(value.match(/[!@#$%^&*~]/g)).size >= 2 && /[a-z][A-Z]/.test(value);
  const separatorCount = hasRareSymbols ? 0 : countMatches(value, /[^A-Za-z\d]+/g);
  return segmentCount - separatorCount >= 5 && meanLength < (/\d/.test(value) ? 3.4 : 2.7);
}

function isUnpronounceable(run: string): boolean {
  const vowelFraction = countMatches(run, /[aeiou]/gi) / countMatches(run, /[a-z]/gi);
  const hasConsonantCluster = (run.match(SEGMENT) ?? []).some((segment) => /[b-df-hj-np-tv-xz]{5}/i.test(segment));
  const meanLength = run.length / countMatches(run, SEGMENT);
  return vowelFraction < MAX_RANDOM_VOWEL_FRACTION && (hasConsonantCluster || meanLength < 3.3);
}

/** Whether `value` mixes letters with digits or symbols, as `hunter2` and `pa$$word` do. */
export function mixesCharacterClasses(value: string): boolean {
  return /\p{L}/u.test(value) && /[\d!@#$%^&*+=~;|]/.test(value) && !/\s/.test(value);
}

/** Hashes and UUIDs are in one case, so this tells a key from them. */
export function hasRandomCase(value: string): boolean {
  return /[a-z]/.test(value) && /[A-Z]/.test(value) && /\d/.test(value);
}
