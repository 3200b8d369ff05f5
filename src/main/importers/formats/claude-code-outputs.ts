import { constants } from 'node:fs';
import { open, realpath } from 'node:fs/promises';
import { basename, dirname, join, parse, win32 } from 'node:path';
import { readFileRange } from '../source.ts';
import { type RawRecord, toNonEmptyString } from '../values.ts';

/** Of a larger file only the end is read, where test runners print their totals. */
const MAX_OUTPUT_BYTES = 8 * 2 ** 20;
const SAVED_PATH = /Full output saved to: ([^\n]{1,4096})/;
const FILE_NAME = /^\w[\w.-]{0,200}$/;

/** Whether Claude Code replaced the output of a tool with a preview. */
export const isOutputPreview = (text: string) => text.startsWith('<persisted-output>');

/** Returns the output behind `preview`, from the session's `tool-results` directory or else from `details`. */
export async function readFullOutput(
  transcriptPath: string,
  preview: string,
  details: RawRecord,
): Promise<string | undefined> {
  // The transcript is untrusted, so it supplies only the file name. `win32` accepts both path separators.
  const fileName = win32.basename(SAVED_PATH.exec(preview)?.[1]?.trim() ?? '');
  const fileOutput = FILE_NAME.test(fileName) && (await readResultFile(transcriptPath, fileName).catch(() => ''));
  const recordOutput = [details.stdout ?? details.content, details.stderr].filter(toNonEmptyString).join('\n');
  return fileOutput || recordOutput || undefined;
}

/** Returns '' if the path below the transcript's directory contains a symbolic link. */
async function readResultFile(transcriptPath: string, fileName: string): Promise<string> {
  const directory = await realpath(dirname(transcriptPath));
  const sessionDirectory =
    basename(directory) === 'subagents' ? dirname(directory) : join(directory, parse(transcriptPath).name);
  const path = join(sessionDirectory, 'tool-results', fileName);
  if ((await realpath(path)) !== path) return '';
  // `O_NONBLOCK` prevents a named pipe from blocking the import.
  const file = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const stats = await file.stat();
    if (!stats.isFile()) return '';
    const startOffset = Math.max(0, stats.size - MAX_OUTPUT_BYTES);
    const text = (await readFileRange(file, startOffset, stats.size - startOffset)).toString();
    // Truncates at a line boundary, because masking recognizes a secret by its prefix.
    return startOffset > 0 ? `[The start of the output is omitted.]\n${text.slice(text.indexOf('\n') + 1)}` : text;
  } finally {
    await file.close();
  }
}
