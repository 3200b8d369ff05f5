import type { Binding } from './binding.ts';
import { findMatches, getFirstLine, getGroupRange, type Range } from './matches.ts';
import type { Mention } from './mentions.ts';

const MAX_ROW_LENGTH = 2000;
/** A row may have a cell, such as a user name or an environment, between a name and its value. */
const MAX_CELLS_AFTER_NAME = 3;
/** Bounds how many columns of one table are scanned, since each scan reads every row. */
const MAX_COLUMN_COUNT = 30;
const CELL_END = /^[`*"]{0,2}(?: \([\w ]{1,20}\))? {0,60}(?<separator>[|│,\t]|(?=\n))/;
const CELL_START = /([|│,\t])[\w `*"]*$/;
const HEADER_ROW = /^[\p{L}\d_ |│,\t"`*()#./-]+$/u;
const RULE_ROW = /^[\s|│:+─┼├┤=-]+$/;

/** `| Name | value |`. */
export function bindRowCells({ name, end, linePrefix, suffix }: Mention): Binding[] {
  const cellEnd = CELL_END.exec(suffix);
  const separator = cellEnd?.groups?.separator ?? '';
  if (!cellEnd || !/[|│]/.test(separator) || !linePrefix.includes(separator)) return [];
  let index = end + cellEnd[0].length;
  const bindings: Binding[] = [];
  for (const cell of getFirstLine(suffix)
    .split(separator, MAX_CELLS_AFTER_NAME + 2)
    .slice(1, -1)) {
    // The next mention binds the cells after it.
    if (cell.trim() === name) break;
    bindings.push(bindCell(cell, index));
    index += cell.length + 1;
  }
  return bindings;
}

/** The cells below a name in the header of a Markdown, database or CSV table. */
export function bindColumnCells({ start, end, linePrefix, suffix }: Mention, text: string): Binding[] {
  const cellEnd = suffix.includes('\n') ? CELL_END.exec(suffix) : null;
  const separator = cellEnd && (cellEnd.groups?.separator || CELL_START.exec(linePrefix.slice(-40))?.[1]);
  if (!separator) return [];
  const headerStart = start - linePrefix.length;
  const header = text.slice(headerStart, end) + getFirstLine(suffix);
  // A list in code is indented, or has a space after each comma or a comma at its end.
  if (!HEADER_ROW.test(header) || /^\t/.test(header) || (separator === ',' && /, |,$/.test(header))) return [];
  const columnCount = header.split(separator, MAX_COLUMN_COUNT + 1).length;
  if (columnCount > MAX_COLUMN_COUNT) return [];
  const above = text.slice(Math.max(0, headerStart - MAX_ROW_LENGTH), Math.max(0, headerStart - 1));
  // Only a table's first row is a header, so no row is read more than once for each column.
  const isFirstRow = above.slice(above.lastIndexOf('\n') + 1).split(separator).length !== columnCount;
  if (!isFirstRow) return [];

  const column = linePrefix.split(separator).length - 1;
  let index = headerStart + header.length + 1;
  if (/[|│]/.test(separator)) {
    const rule = getFirstLine(text.slice(index, index + MAX_ROW_LENGTH));
    if (!RULE_ROW.test(rule)) return [];
    index += rule.length + 1;
  }
  const bindings: Binding[] = [];
  while (index < text.length) {
    const row = getFirstLine(text.slice(index, index + MAX_ROW_LENGTH));
    const cells = row.split(separator);
    if (cells.length !== columnCount) break;
    bindings.push(bindCell(cells[column] ?? '', index + cells.slice(0, column).join('').length + column));
    index += row.length + 1;
  }
  return bindings;
}

function bindCell(cell: string, cellIndex: number): Binding {
  const trimmed = cell.trim();
  const value = /^(`|"|\*\*)(.*)\1$/.exec(trimmed)?.[2] ?? trimmed;
  const index = cellIndex + cell.indexOf(value);
  return { index, end: index + value.length, bare: 'argument' };
}

const INSERT_VALUES = /^["`]?(?:, ?["`]?\w+["`]?){0,30}\)\s{1,20}VALUES\s{0,20}(?=\()/i;
const INSERTED_FIELD =
  /\s{0,20}(?<opening>\()?\s{0,20}(?<value>'(?:[^']|''){0,1000}'|"[^"]{0,1000}"|[\w.$?:-]{1,80}(?:\([^()]{0,200}\))?)(?:\)?,|(?=\s{0,20}\)))/dy;

/** The values of a column in `INSERT INTO table (…, name) VALUES (…), (…)`. */
export function bindInsertedValues({ end, linePrefix, suffix }: Mention, text: string): Binding[] {
  const values = INSERT_VALUES.exec(suffix);
  if (!values) return [];
  const column = linePrefix.slice(linePrefix.lastIndexOf('(')).split(',').length - 1;
  let position = 0;
  const bindings: Binding[] = [];
  for (const match of findMatches(INSERTED_FIELD, text, end + values[0].length)) {
    position = match.groups?.opening ? 0 : position + 1;
    if (position === column)
      bindings.push({ index: (getGroupRange(match, 'value') as Range).start, quoted: 'literal' });
  }
  return bindings;
}
