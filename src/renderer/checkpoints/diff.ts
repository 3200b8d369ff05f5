import { diffArrays, diffWordsWithSpace } from 'diff';

/** Limits on diff computation. Above them, the lines are displayed as fully replaced. */
const MAX_LINE_EDITS = 600;
const MAX_WORD_EDITS = 24;
const MAX_WORD_DIFFS = 100;
/** Unchanged lines kept on each side of a change. */
const CONTEXT_LINE_COUNT = 2;

export type DiffLine =
  | { kind: 'same' | 'added' | 'removed'; parts: { text: string; isChanged?: boolean }[] }
  | { kind: 'skipped'; lines: number };

const createLineMapper =
  (kind: 'same' | 'added' | 'removed') =>
  (text: string): DiffLine => ({ kind, parts: [{ text }] });

/** Returns both lines with their changed words marked, or undefined when less than half of the text is unchanged. */
function diffEditedLine(before: string, after: string): [DiffLine, DiffLine] | undefined {
  const words = diffWordsWithSpace(before, after, { maxEditLength: MAX_WORD_EDITS }) ?? [];
  const unchangedLength = words.reduce((sum, word) => sum + (word.added || word.removed ? 0 : word.value.length), 0);
  if (unchangedLength * 2 < Math.max(before.length, after.length)) return undefined;
  const createDiffLine = (kind: 'added' | 'removed', excludedKind: 'added' | 'removed'): DiffLine => ({
    kind,
    parts: words.filter((word) => !word[excludedKind]).map((word) => ({ text: word.value, isChanged: word[kind] })),
  });
  return [createDiffLine('removed', 'added'), createDiffLine('added', 'removed')];
}

function collapseUnchangedLines(lines: string[], isFirstHunk: boolean, isLastHunk: boolean): DiffLine[] {
  const [leadingCount, trailingCount] = [isFirstHunk ? 0 : CONTEXT_LINE_COUNT, isLastHunk ? 0 : CONTEXT_LINE_COUNT];
  const skippedCount = lines.length - leadingCount - trailingCount;
  const diffLines = lines.map(createLineMapper('same'));
  return skippedCount > 1
    ? diffLines.toSpliced(leadingCount, skippedCount, { kind: 'skipped', lines: skippedCount })
    : diffLines;
}

/** Returns a unified diff that ignores blank lines. Empty when there is no difference. */
export function diffSummaries(before: string, after: string): DiffLine[] {
  const [oldLines, newLines] = [before, after].map((text) => text.split('\n').filter((line) => line.trim())) as [
    string[],
    string[],
  ];
  const hunks = diffArrays(oldLines, newLines, { maxEditLength: MAX_LINE_EDITS });
  if (!hunks) return [...oldLines.map(createLineMapper('removed')), ...newLines.map(createLineMapper('added'))];
  if (!hunks.some((hunk) => hunk.added || hunk.removed)) return [];
  let remainingWordDiffs = MAX_WORD_DIFFS;
  return hunks.flatMap((hunk, index) => {
    if (!hunk.added && !hunk.removed)
      return collapseUnchangedLines(hunk.value, index === 0, index === hunks.length - 1);
    if (hunk.added) return hunks[index - 1]?.removed ? [] : hunk.value.map(createLineMapper('added'));
    const nextHunk = hunks[index + 1];
    const addedLines = nextHunk?.added ? nextHunk.value : [];
    const editedPairs = hunk.value.map((line, lineIndex) =>
      addedLines[lineIndex] && remainingWordDiffs-- > 0 ? diffEditedLine(line, addedLines[lineIndex]) : undefined,
    );
    return [
      ...hunk.value.map((line, lineIndex) => editedPairs[lineIndex]?.[0] ?? createLineMapper('removed')(line)),
      ...addedLines.map((line, lineIndex) => editedPairs[lineIndex]?.[1] ?? createLineMapper('added')(line)),
    ];
  });
}
