/** A half-open range of string indexes. */
export interface Range {
  start: number;
  end: number;
}

/**
 * The consecutive matches of a global or sticky `pattern` from `start` on. `matchAll` copies its pattern at each call,
 * which costs more than scanning a short text.
 */
export function findMatches(
  pattern: RegExp,
  text: string,
  start = 0,
  maxCount = Number.POSITIVE_INFINITY,
): RegExpExecArray[] {
  const matches: RegExpExecArray[] = [];
  pattern.lastIndex = start;
  for (let match = pattern.exec(text); match && matches.length < maxCount; match = pattern.exec(text))
    matches.push(match);
  return matches;
}

export function getMatchRange({ 0: text, index }: RegExpExecArray): Range {
  return { start: index, end: index + text.length };
}

/** The range of a named group. The pattern must have the `d` flag. */
export function getGroupRange(match: RegExpExecArray | null, group: string): Range | undefined {
  const indexes = match?.indices?.groups?.[group];
  return indexes && { start: indexes[0], end: indexes[1] };
}

export function getFirstLine(text: string): string {
  const newline = text.indexOf('\n');
  return newline < 0 ? text : text.slice(0, newline);
}
