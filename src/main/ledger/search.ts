import type { SearchHit } from '../../shared/api.ts';
import { PleatError } from '../../shared/errors.ts';
import { getEventText } from '../../shared/event-text.ts';
import type { EventType, LedgerEvent } from '../../shared/events.ts';
import { collapseWhitespace, formatNumber, sliceAtCodePoints } from '../../shared/text.ts';
import { yieldToEventLoop } from '../../shared/yield.ts';
import type { Ledger } from './ledger.ts';

const SEARCHABLE_TYPES = new Set<EventType>(['user', 'step', 'result', 'checkpoint', 'pin']);
const MAX_QUERY_LENGTH = 1000;
/** The number of characters before the match in an excerpt. */
const EXCERPT_PREFIX_LENGTH = 50;
const EXCERPT_LENGTH = 200;
/**
 * Blocks are scanned newest first, but each in ascending order, since disk read-ahead only works forwards. The first
 * block is small, because callers often need only the newest hits.
 */
const MIN_BLOCK_ROWS = 250;
const MAX_BLOCK_ROWS = 8000;
/** The scan yields to the event loop after this many bytes, which take a few milliseconds. */
const YIELD_INTERVAL_BYTES = 1_000_000;
/** The fixed cost of a row, counted toward `YIELD_INTERVAL_BYTES`. */
const ROW_OVERHEAD_BYTES = 500;
/** A longer LIKE pattern filters out no more rows, and can take longer to match. */
const MAX_PATTERN_LENGTH = 24;

const SELECT_CANDIDATES_SQL = `SELECT seq, octet_length(body),
  CASE WHEN type IN ('${[...SEARCHABLE_TYPES].join("', '")}') AND body LIKE ? THEN body END
  FROM events WHERE session = ? AND seq BETWEEN ? AND ? ORDER BY seq`;
type Candidate = [seq: number, bytes: number, body: string | null];

interface SearchOptions {
  /** The names of the tools whose calls and results are not searched. */
  excludedTools?: string[];
  signal?: AbortSignal;
  /** Called with the number of events in each batch that has been searched. */
  onProgress?(eventCount: number): void;
}

/** Case folding that preserves every index, and does not depend on a letter's position in its word. */
const foldCase = (text: string) => text.replaceAll('İ', 'i').toLowerCase().replaceAll('ς', 'σ');

/**
 * The events that contain every word of `query`, newest first. Words match anywhere and literally, so that paths,
 * punctuation and scripts without spaces need no tokenizer, and there is no index that can become stale.
 */
export async function* searchHistory(
  ledger: Ledger,
  session: string,
  query: string,
  { signal, onProgress, excludedTools = [] }: SearchOptions = {},
): AsyncGenerator<SearchHit> {
  if (query.length > MAX_QUERY_LENGTH) {
    const message = `\`query\` has ${formatNumber(query.length)} characters; at most ${formatNumber(MAX_QUERY_LENGTH)} are allowed.`;
    throw new PleatError('input', message);
  }
  const phrase = foldCase(collapseWhitespace(query));
  if (!phrase) return;
  const words = [...new Set(phrase.split(' '))].sort((a, b) => b.length - a.length);
  const escapedWords = words.map((word) => JSON.stringify(word).slice(1, -1));
  const pattern = buildLikePattern(escapedWords[0] ?? '');
  const history = ledger.getHistory(session);
  const findHits = (event: LedgerEvent | undefined): SearchHit[] => {
    const text = event ? getSearchableText(event, excludedTools) : '';
    const foldedText = foldCase(text);
    if (!event || !hasAllWords(foldedText, words)) return [];
    const matchIndex = foldedText.indexOf(foldedText.includes(phrase) ? phrase : (words[0] ?? ''));
    return [{ session, seq: event.seq, type: event.type, excerpt: createExcerpt(text, matchIndex) }];
  };
  for (
    let to = history.getLength(), blockRowCount = MIN_BLOCK_ROWS;
    to > 0;
    blockRowCount = Math.min(blockRowCount * 2, MAX_BLOCK_ROWS)
  ) {
    const previousBlockEnd = Math.max(0, to - blockRowCount);
    // Most rows are filtered out before parsing: first by LIKE in SQLite, then by a substring test on the JSON.
    const matchingRows: Candidate[] = [];
    for await (const batch of scanCandidates(ledger, pattern, session, previousBlockEnd + 1, to, signal)) {
      for (const [seq, bytes, body] of batch)
        if (hasAllWords(foldCase(body ?? ''), escapedWords)) matchingRows.push([seq, bytes, null]);
    }
    let bytesRead = 0;
    for (const [seq, bytes] of matchingRows.reverse()) {
      yield* findHits(history.get(seq));
      bytesRead += bytes + ROW_OVERHEAD_BYTES;
      if (bytesRead < YIELD_INTERVAL_BYTES / 2) continue;
      bytesRead = 0;
      await yieldToEventLoop(signal);
    }
    onProgress?.(to - previousBlockEnd);
    to = previousBlockEnd;
  }
}

/** LIKE case-folds only ASCII, so a character that is the case folding of a non-ASCII one becomes the wildcard `_`. */
function buildLikePattern(word: string): string {
  const isLiteralSafe = (character: string) =>
    character < '\x80' ? !'ik%'.includes(character) : character.toUpperCase() === character;
  return `%${Array.from(sliceAtCodePoints(word, 0, MAX_PATTERN_LENGTH), (character) => (isLiteralSafe(character) ? character : '_')).join('')}%`;
}

async function* scanCandidates(
  ledger: Ledger,
  pattern: string,
  session: string,
  from: number,
  to: number,
  signal?: AbortSignal,
) {
  for (let nextSeq = from; nextSeq <= to; ) {
    signal?.throwIfAborted();
    const batch: Candidate[] = [];
    let [remainingBytes, lastSeq] = [YIELD_INTERVAL_BYTES, to];
    for (const row of ledger
      .prepareStatement(SELECT_CANDIDATES_SQL)
      .raw()
      .iterate(pattern, session, nextSeq, to) as Iterable<Candidate>) {
      if (row[2] !== null) batch.push(row);
      remainingBytes -= row[1] + ROW_OVERHEAD_BYTES;
      if (remainingBytes > 0) continue;
      lastSeq = row[0];
      break;
    }
    yield batch;
    nextSeq = lastSeq + 1;
    await yieldToEventLoop();
  }
}

const hasAllWords = (text: string, words: string[]) => words.every((word) => text.includes(word));

function getSearchableText(event: LedgerEvent, excludedTools: string[]): string {
  if (!SEARCHABLE_TYPES.has(event.type) || (event.type === 'result' && excludedTools.includes(event.tool))) return '';
  if (event.type !== 'step') return getEventText(event);
  return getEventText({
    ...event,
    parts: event.parts.filter((part) => part.type !== 'call' || !excludedTools.includes(part.tool)),
  });
}

function createExcerpt(text: string, matchIndex: number): string {
  const start = Math.max(0, matchIndex - EXCERPT_PREFIX_LENGTH);
  const end = start + EXCERPT_LENGTH;
  return `${start > 0 ? '…' : ''}${collapseWhitespace(sliceAtCodePoints(text, start, end))}${end < text.length ? '…' : ''}`;
}
