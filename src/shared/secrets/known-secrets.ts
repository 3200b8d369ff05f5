import { escapeRegExp } from '../text.ts';
import { findMatches, getMatchRange, type Range } from './matches.ts';
import { looksGenerated, mixesCharacterClasses } from './randomness.ts';

/** These bound the time of a search for each character of text. */
const MAX_VALUE_COUNT = 500;
const MAX_VALUE_LENGTH = 512;
const MIN_VALUE_LENGTH = 7;

/** Values that were recognized as secret in one part of a document, to be masked in all of it. */
export class KnownSecrets {
  readonly #values = new Set<string>();
  #pattern: RegExp | undefined;

  get size(): number {
    return this.#values.size;
  }

  /** Ignores a value that could also be an ordinary word, such as the password `postgres`. */
  add(value: string): void {
    const hasUsableLength = value.length >= MIN_VALUE_LENGTH && value.length <= MAX_VALUE_LENGTH;
    if (!hasUsableLength || this.#values.size >= MAX_VALUE_COUNT || this.#values.has(value)) return;
    if (!looksGenerated(value) && !mixesCharacterClasses(value)) return;
    // Rendered documents are searched too, and their closing tags must stay.
    if (value.includes('</')) return;
    this.#values.add(value);
    this.#pattern = undefined;
  }

  addAll(other: KnownSecrets): void {
    for (const value of other.#values) this.add(value);
  }

  findOccurrences(text: string): Range[] {
    if (this.#values.size === 0) return [];
    const listLongestFirst = () => [...this.#values].sort((a, b) => b.length - a.length);
    this.#pattern ??= new RegExp(listLongestFirst().map(escapeRegExp).join('|'), 'g');
    return findMatches(this.#pattern, text).map(getMatchRange);
  }
}
