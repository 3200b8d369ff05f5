import { createHash } from 'node:crypto';
import type { FileVersion } from '../../shared/events.ts';

/** `write` and `edit` change a file in memory, on the main thread. Source files are far smaller. */
export const MAX_CHANGEABLE_BYTES = 5_000_000;

export const ALL_LINES: NonNullable<FileVersion['seenLines']> = [1, null];

export function hashContent(bytes: Uint8Array): string {
  return createHash('sha256').update(bytes).digest('base64url');
}

/** The first line that is in no `seenLines` range of `versions`, or null when the ranges cover the whole file. */
export function findFirstUnseenLine(versions: FileVersion[]): number | null {
  const ranges = versions.flatMap(({ seenLines }) => (seenLines ? [seenLines] : [])).sort((a, b) => a[0] - b[0]);
  let unseenLine = 1;
  for (const [firstLine, lastLine] of ranges) {
    if (firstLine > unseenLine) break;
    if (lastLine === null) return null;
    unseenLine = Math.max(unseenLine, lastLine + 1);
  }
  return unseenLine;
}
