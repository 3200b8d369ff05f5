import type { EventOf } from '../../../shared/events.ts';
import type { MessageSource } from './message-source.ts';

const MAX_SEARCHED_RESULTS = 20;
const MAX_SCANNED_CHARACTERS = 20_000;
/** A result with more paths is a listing, which does not show which file the agent was looking for. */
const MAX_PATHS_PER_RESULT = 8;
/** A line of `grep`, `find` or a compiler: a path with a directory and an extension, alone or before a position. */
const PATH_LINE = /^((?:[A-Za-z]:)?[^\s:"'`<>|*(){}]{0,300}[\\/][^\s:"'`<>|*\\/]{1,100}?\.[A-Za-z]\w{0,9})(?::|\r?$)/gm;

/** The paths that the newest tool results between events `after` and `before` located, newest first. */
export function listFoundPaths(source: MessageSource, after: number, before: number): string[] {
  const paths = new Set<string>();
  let resultCount = 0;
  for (const result of source.iterateBetween('result', after, before)) {
    for (const path of extractPaths(result)) paths.add(path);
    if (++resultCount === MAX_SEARCHED_RESULTS) break;
  }
  return [...paths];
}

function extractPaths({ output, effects, isError }: EventOf<'result'>): string[] {
  // The content of a file is no evidence that a path in it exists, and an error often names a path that does not.
  if (isError || effects?.some(({ kind }) => kind === 'file')) return [];
  const matches = output.slice(0, MAX_SCANNED_CHARACTERS).matchAll(PATH_LINE);
  const paths = new Set(Array.from(matches, ([, path = '']) => path.replace(/^\.\//, '')));
  return paths.size > MAX_PATHS_PER_RESULT ? [] : [...paths];
}
