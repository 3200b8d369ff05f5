import { FILE_HEADERS_ONLY, formatPatch, type StructuredPatchHunk, structuredPatch } from 'diff';
import { countLines } from '../../shared/text.ts';

const CONTEXT_LINES = 3;
/** Computing a minimal diff is quadratic. After this timeout, the changed range becomes one replacement hunk. */
const TIMEOUT_MS = 20;
/** A longer changed range is not compared, because splitting it into lines would already exceed `TIMEOUT_MS`. */
const MAX_COMPARED_CHARACTERS = 1_000_000;
/** Comparing blocks of this length is much faster than comparing single characters. */
const BLOCK_LENGTH = 4096;

/** A unified diff. Only the changed range is split into lines, so a small edit in a large file is fast. */
export function createUnifiedDiff(fileName: string, before: string, after: string): string {
  const { prefixLength, suffixLength } = measureCommonAffixes(before, after);
  const [oldText, newText] = [
    before.slice(prefixLength, before.length - suffixLength),
    after.slice(prefixLength, after.length - suffixLength),
  ];
  const options = { context: CONTEXT_LINES, timeout: TIMEOUT_MS };
  const minimalPatch =
    oldText.length + newText.length <= MAX_COMPARED_CHARACTERS &&
    structuredPatch(fileName, fileName, oldText, newText, '', '', options);
  const hunks = minimalPatch ? minimalPatch.hunks : [createReplacementHunk(oldText, newText)];
  const skippedLineCount = countLines(before, prefixLength);
  for (const hunk of hunks) {
    hunk.oldStart += skippedLineCount;
    hunk.newStart += skippedLineCount;
  }
  const patch = { oldFileName: fileName, newFileName: fileName, oldHeader: undefined, newHeader: undefined, hunks };
  return formatPatch(patch, FILE_HEADERS_ONLY);
}

/** The lengths of the common prefix and suffix, aligned to lines and excluding `CONTEXT_LINES` next to the change. */
function measureCommonAffixes(before: string, after: string): { prefixLength: number; suffixLength: number } {
  const minLength = Math.min(before.length, after.length);
  let prefixLength = 0;
  let suffixLength = 0;
  const isSameRange = (start: number, end?: number) => before.slice(start, end) === after.slice(start, end);
  while (prefixLength + BLOCK_LENGTH <= minLength && isSameRange(prefixLength, prefixLength + BLOCK_LENGTH))
    prefixLength += BLOCK_LENGTH;
  while (prefixLength < minLength && before[prefixLength] === after[prefixLength]) prefixLength++;
  while (
    prefixLength + suffixLength + BLOCK_LENGTH <= minLength &&
    isSameRange(-suffixLength - BLOCK_LENGTH, -suffixLength || undefined)
  )
    suffixLength += BLOCK_LENGTH;
  while (
    prefixLength + suffixLength < minLength &&
    before[before.length - 1 - suffixLength] === after[after.length - 1 - suffixLength]
  )
    suffixLength++;
  let end = before.length - suffixLength;
  for (let line = 0; line <= CONTEXT_LINES; line++) {
    prefixLength = prefixLength < 2 ? 0 : before.lastIndexOf('\n', prefixLength - 2) + 1;
    end = before.indexOf('\n', end) + 1 || before.length;
  }
  return { prefixLength, suffixLength: before.length - end };
}

/**
 * Removes all of `oldText` and adds all of `newText`. Each is one multi-line string, which `formatPatch` copies
 * verbatim.
 */
function createReplacementHunk(oldText: string, newText: string): StructuredPatchHunk {
  const formatLines = (sign: string, text: string) => {
    const endsWithNewline = text.endsWith('\n');
    const prefixedText = sign + (endsWithNewline ? text.slice(0, -1) : text).replaceAll('\n', `\n${sign}`);
    return text ? (endsWithNewline ? [prefixedText] : [prefixedText, '\\ No newline at end of file']) : [];
  };
  const lines = [...formatLines('-', oldText), ...formatLines('+', newText)];
  return { oldStart: 1, oldLines: countLines(oldText), newStart: 1, newLines: countLines(newText), lines };
}
