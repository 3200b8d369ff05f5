import {
  appendFileSync,
  closeSync,
  existsSync,
  openSync,
  readFileSync,
  renameSync,
  statSync,
  writeSync,
} from 'node:fs';
import { join } from 'node:path';
import { oneLine } from '../../shared/text.ts';

/** Past this, the log moves aside and replaces the one before it. */
const LOG_BYTES = 2_000_000;
export const LOG_FILE_NAMES = ['pleat.log', 'pleat.log.1'] as const;

/** A `text` that quotes a session must contain the session's id, or deleting the session leaves the line. */
export function writeLog(dataDir: string, level: string, text: string): void {
  const file = join(dataDir, LOG_FILE_NAMES[0]);
  try {
    appendFileSync(file, `${new Date().toISOString()} ${level} ${oneLine(text)}\n`, { mode: 0o600 });
    if (statSync(file).size > LOG_BYTES) renameSync(file, join(dataDir, LOG_FILE_NAMES[1]));
  } catch {
    // A full or read-only disk is reported by the ledger, and must not also fail the work that is being logged.
  }
}

/**
 * Overwrites each line that contains one of `terms` with spaces. Unlike replacing the file, this needs no free
 * space and loses no line that another process appends meanwhile.
 */
export function eraseLogLines(dataDir: string, terms: string[]): void {
  for (const file of LOG_FILE_NAMES.map((name) => join(dataDir, name)).filter(existsSync)) {
    const descriptor = openSync(file, 'r+');
    try {
      const content = readFileSync(descriptor);
      for (const term of terms.map(oneLine)) {
        for (let index = content.indexOf(term); index >= 0; index = content.indexOf(term, index + 1)) {
          const start = content.lastIndexOf('\n', index) + 1;
          const newlineIndex = content.indexOf('\n', index);
          const end = newlineIndex < 0 ? content.length : newlineIndex;
          writeSync(descriptor, content.fill(' ', start, end), start, end - start, start);
        }
      }
    } finally {
      closeSync(descriptor);
    }
  }
}
