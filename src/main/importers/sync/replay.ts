import type { LedgerEvent } from '../../../shared/events.ts';
import type { EventLog, EventRange } from '../../engine/event-log.ts';
import { getEffects } from '../../engine/facts/reducer-utils.ts';
import { getUserInputs } from '../../engine/facts/user-inputs.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import type { StoredSource } from '../../ledger/sources.ts';
import type { TranscriptItem } from '../transcript.ts';

/**
 * Yields the events in `range` that correspond to transcript items. In a ledger export every event does.
 * `isLedgerExport` is a callback because the format is unknown until the first item has been parsed.
 */
export async function* iterateImportedEvents(
  history: EventLog,
  range: EventRange,
  isLedgerExport: () => boolean,
): AsyncGenerator<LedgerEvent, undefined> {
  for await (const events of history.scan(range)) {
    yield* isLedgerExport() ? events : events.filter((event) => !isGeneratedEvent(event));
  }
}

/** Whether Pleat has appended its own events since the last import. A rename does not count. */
export function hasLocalEvents(ledger: Ledger, source: StoredSource): boolean {
  const history = ledger.getHistory(source.session);
  for (let seq = source.head + 1; seq <= history.getLength(); seq++) {
    const event = history.get(seq);
    if (event && !isRenameEvent(event)) return true;
  }
  return false;
}

const isRenameEvent = (event: LedgerEvent) =>
  event.type === 'meta' && event.title !== undefined && !event.cwd && !event.format;

/** Titles, trims and the notes of trims have no transcript item. */
const isGeneratedEvent = (event: LedgerEvent) =>
  isRenameEvent(event) ||
  (event.type === 'checkpoint' && event.trim) ||
  (event.type === 'note' && event.about !== undefined);

/** Compares the identity fields only. Usage and effects can be added by later records or by other files. */
export function isSameAsStoredEvent(item: TranscriptItem, event: LedgerEvent, history: EventLog): boolean {
  if (item.type === 'row') return history.getDigest(event.seq) === item.digest;
  const type = item.type === 'compaction' ? 'checkpoint' : item.type;
  return event.type === type && isEqualAfterStorage(getIdentityFields(item), getIdentityFields(event));
}

/** Whether `item` and its stored `event` disagree about user input, background commands or the full output. */
export function isReadDifferently(item: TranscriptItem, event: LedgerEvent): boolean {
  if (item.type !== 'user' && item.type !== 'result') return false;
  const getReading = (message: LedgerEvent) => [
    getUserInputs(message).map(({ text }) => text),
    getEffects(message).some(({ kind }) => message.type === 'user' || kind === 'process'),
    'fullOutput' in message,
  ];
  return !isEqualAfterStorage(getReading(item as LedgerEvent), getReading(event));
}

/** The order of these fields is hashed into the stored identity of an import, so it must never change. */
export function getIdentityFields(event: TranscriptItem | LedgerEvent): unknown[] {
  const { text, images, parts, callId, output, summary, cwd, format } = event as Record<string, unknown>;
  return [text, images, parts, callId, output, summary, cwd, format];
}

/** Deep equality, except that storage replaces lone surrogates, omits `undefined` and converts `Infinity` to null. */
function isEqualAfterStorage(value: unknown, storedValue: unknown): boolean {
  if (value === storedValue) return true;
  if (typeof value === 'string') return value.toWellFormed() === storedValue;
  if (!isObject(value) || !isObject(storedValue))
    return storedValue === null && typeof value === 'number' && !Number.isFinite(value);
  const keys = Object.keys(value).filter((key) => value[key] !== undefined || Array.isArray(value));
  return (
    Array.isArray(value) === Array.isArray(storedValue) &&
    keys.length === Object.keys(storedValue).length &&
    keys.every((key) => isEqualAfterStorage(value[key], storedValue[key.toWellFormed()]))
  );
}

const isObject = (value: unknown): value is Record<string, unknown> => typeof value === 'object' && value !== null;
