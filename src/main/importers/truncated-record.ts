import { parseObject, type RawRecord } from './values.ts';

/** After one of these characters, an object can be a value inside an unfinished record. */
const VALUE_PREFIX = /[:,[]$/;
const FIRST_KEY = /^\{\s{0,10}"[^"]{1,100}"/;

/**
 * A writer that crashes leaves a truncated record, and after a restart appends the next one to the same line. Returns
 * that record and its index in `line`. If `mayContinue`, the line may still be valid JSON, so no nested object qualifies.
 */
export function findTrailingRecord(
  line: string,
  mayContinue: boolean,
): { index: number; record: RawRecord } | undefined {
  const index = findLastObjectStart(line.trimEnd());
  const firstKey = index > 0 ? FIRST_KEY.exec(line.slice(index, index + 120))?.[0] : undefined;
  if (!firstKey) return undefined;
  const mayBeNested = VALUE_PREFIX.test(line.slice(0, index).trimEnd().slice(-1));
  if (mayBeNested && (mayContinue || !line.startsWith(firstKey))) return undefined;
  const record = parseObject(line.slice(index));
  // Content blocks can start with the same key as a record, but have no timestamp.
  return record && (!mayBeNested || 'timestamp' in record) ? { index, record } : undefined;
}

/** Scans backwards, because a truncation inside a string inverts the meaning of all later quotes. */
function findLastObjectStart(text: string): number {
  if (!text.endsWith('}')) return -1;
  let depth = 0;
  let isInString = false;
  for (let index = text.length - 1; index >= 0; index--) {
    const character = text[index];
    if (character === '"' && !isEscaped(text, index)) isInString = !isInString;
    else if (!isInString && character === '}') depth++;
    else if (!isInString && character === '{' && --depth === 0) return index;
  }
  return -1;
}

function isEscaped(text: string, index: number): boolean {
  let backslashCount = 0;
  while (text[index - backslashCount - 1] === '\\') backslashCount++;
  return backslashCount % 2 === 1;
}
