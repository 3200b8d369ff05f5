import { stripVTControlCharacters } from 'node:util';
import { PleatError } from '../../../shared/errors.ts';
import { collapseWhitespace, formatNumber } from '../../../shared/text.ts';

/** Control characters other than tab and newline, and bidirectional formatting characters. */
const CONTROL_CHARACTERS = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu;
/** Fast path: most table cells match, and need no sanitizing. */
const PRINTABLE_ASCII_WORD = /^[!-~]*$/;
/** Under the launcher one Ctrl-C is delivered twice, so only a signal after this interval forces an exit. */
const SIGNAL_DEBOUNCE_MS = 1000;
/** Several times the size of the largest context window. */
const MAX_INPUT_CHARACTERS = 16_000_000;

/** Removes escape sequences and control characters from untrusted text, such as a transcript or model output. */
export function stripTerminalControls(text: string): string {
  return stripVTControlCharacters(text).replace(CONTROL_CHARACTERS, '');
}

/** Replaces control characters with Unicode escapes. No content is lost, and JSON parses to the same value. */
export function escapeTerminalControls(text: string): string {
  return text.replace(CONTROL_CHARACTERS, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** Reads standard input to its end. Throws beyond `MAX_INPUT_CHARACTERS`, since a pipe can be endless. */
export async function readStandardInput(): Promise<string> {
  let input = '';
  for await (const chunk of process.stdin.setEncoding('utf8')) {
    input += chunk;
    if (input.length > MAX_INPUT_CHARACTERS) {
      throw new PleatError(
        'input',
        `The input is longer than the limit of ${formatNumber(MAX_INPUT_CHARACTERS)} characters.`,
      );
    }
  }
  return input.replace(/^\ufeff/, '');
}

/** Resolves when `text` is flushed or the write fails. */
export function writeToStream(text: string, stream: NodeJS.WriteStream = process.stdout): Promise<void> {
  return new Promise((resolve) => stream.write(text, () => resolve()));
}

export function printLine(text: string): Promise<void> {
  return writeToStream(`${stripTerminalControls(text)}\n`);
}

export function printJson(value: unknown): Promise<void> {
  return writeToStream(`${escapeTerminalControls(JSON.stringify(value, null, 2))}\n`);
}

/** Prints one array element, formatted as `printJson` would format it within the array. */
export function printJsonItem(value: unknown, { first, last }: { first: boolean; last: boolean }): Promise<void> {
  const element = JSON.stringify([value], null, 2).slice(2, -2);
  return writeToStream(`${first ? '[\n' : ''}${escapeTerminalControls(element)}${last ? '\n]' : ','}\n`);
}

/** Prints a progress message or a warning. */
export function printToStderr(text: string): void {
  process.stderr.write(`${stripTerminalControls(text)}\n`);
}

/** Formats `rows` as aligned columns. The last column is not padded, so it can have any width. */
export function formatTextTable(rows: string[][], indent = ''): string {
  const cells = rows.map((row) =>
    row.map((cell) => (PRINTABLE_ASCII_WORD.test(cell) ? cell : collapseWhitespace(stripTerminalControls(cell)))),
  );
  const widths =
    cells[0]?.map((_, index) => cells.reduce((maxWidth, row) => Math.max(maxWidth, row[index]?.length ?? 0), 0)) ?? [];
  const padCell = (cell: string, index: number) =>
    index < widths.length - 1 ? cell.padEnd((widths[index] ?? 0) + 2) : cell;
  return cells
    .map((row) => row.reduce((line, cell, index) => line + padCell(cell, index), indent).trimEnd())
    .join('\n');
}

/** Returns a signal that is aborted on SIGINT, SIGTERM, SIGHUP or a write error on standard output. */
export function watchInterrupts(): AbortSignal {
  const controller = new AbortController();
  let firstSignalAt: number | undefined;
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.on(signal, () => {
      firstSignalAt ??= Date.now();
      if (Date.now() - firstSignalAt > SIGNAL_DEBOUNCE_MS) process.exit(1);
      controller.abort();
    });
  }
  process.stdout.on('error', () => controller.abort());
  return controller.signal;
}

/** Ignores EPIPE, which a reader such as `head` causes. Any other write error, such as ENOSPC, sets exit status 1. */
export function handleOutputErrors(): void {
  process.stderr.on('error', () => {});
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code === 'EPIPE') return;
    printToStderr(`pleat: Cannot write the output: ${error.message}`);
    process.exitCode = 1;
  });
}
