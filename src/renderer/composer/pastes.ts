import { countLines, formatCount } from '../../shared/text.ts';

/** A textarea lays out its whole content at each change, which takes about 10 ms at this size. */
const MAX_INLINE_SIZE = { characters: 10_000, lines: 200 };
const LABEL_PATTERN = /\[Pasted text \d+: [\d,]+ lines?\]/g;

/** Pasted texts, by the label that represents each in a draft. */
export type Pastes = Record<string, string>;

export function isLongText(text: string): boolean {
  return text.length > MAX_INLINE_SIZE.characters || countLines(text) > MAX_INLINE_SIZE.lines;
}

export function createPasteLabel(text: string, pastes: Pastes): string {
  const lastNumber = Object.keys(pastes).reduce(
    (maxNumber, label) => Math.max(maxNumber, Number(/\d+/.exec(label))),
    0,
  );
  return `[Pasted text ${lastNumber + 1}: ${formatCount(countLines(text), 'line')}]`;
}

/** Returns the pastes that `draft` references, with the range of each label. */
export function findPastes(draft: string, pastes: Pastes): { label: string; text: string; from: number; to: number }[] {
  return [...draft.matchAll(LABEL_PATTERN)].flatMap(({ 0: label, index: from }) => {
    const text = pastes[label];
    return text === undefined ? [] : { label, text, from, to: from + label.length };
  });
}

/** Replaces each label in `draft` with its text. Labels inside a paste are not expanded. */
export function expandPastes(draft: string, pastes: Pastes): string {
  return draft.replace(LABEL_PATTERN, (label) => pastes[label] ?? label);
}
