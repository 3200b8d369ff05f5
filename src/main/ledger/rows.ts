import { createHash, hash } from 'node:crypto';
import type { EventType, LedgerEvent, NewEvent } from '../../shared/events.ts';
import { sliceWhole } from '../../shared/text.ts';

export interface Row {
  seq: number;
  type: EventType;
  digest: string;
  body: string;
  /** The digest stored with the row before it. */
  previous: string;
}

/** Nearly any row is shorter, and a longer one is hashed in such pieces, so that none is ever copied whole. */
const PIECE = 2 ** 16;
/** UTF-8 takes up to three bytes for each unit of a string, and a piece may begin one unit early. */
const scratch = Buffer.allocUnsafe(3 * (PIECE + 1));

/** The one digest. The session's id is left out, so that a fork can copy a prefix. */
export function chain(previous: string, body: string): string {
  return link(previous, body).digest;
}

/** `chain`, with `body` in the form that is cheapest to store. That is good until the next call. */
export function link(previous: string, body: string): { digest: string; stored: Buffer | string } {
  if (previous.length + body.length <= PIECE) {
    const start = scratch.write(previous);
    const end = start + scratch.write(body, start);
    return { digest: hash('sha256', scratch.subarray(0, end)), stored: scratch.subarray(start, end) };
  }
  const digest = createHash('sha256').update(previous);
  for (let at = 0; at < body.length; at += PIECE) {
    digest.update(scratch.subarray(0, scratch.write(sliceWhole(body, at, at + PIECE))));
  }
  return { digest: digest.digest('hex'), stored: body };
}

export function isIntact(row: Row): boolean {
  return chain(row.previous, row.body) === row.digest;
}

export function encode(event: NewEvent & { at: number }): string {
  const text = JSON.stringify(event);
  if (!text.includes('\\ud')) return text;
  // Half a character, in a value or a key, would make every later request invalid Unicode. Only halves are escaped.
  return text.replace(/\\(?:\\|ud[89a-f]..)/g, (sequence) => (sequence.length > 2 ? '\ufffd' : sequence));
}

/** An event with the bytes that it is stored as. */
export interface Encoded {
  event: NewEvent;
  body: string;
}

export const encoded = (event: NewEvent & { at: number }): Encoded => ({ event, body: encode(event) });

/** Encodes events that are stored together. Those with no time of their own get the present one. */
export function stamped(events: readonly NewEvent[]): Encoded[] {
  const now = Date.now();
  return events.map((event) => encoded({ ...event, at: event.at ?? now }));
}

export function decode(row: Pick<Row, 'seq' | 'body'>): LedgerEvent {
  const event = JSON.parse(row.body) as LedgerEvent;
  event.seq = row.seq;
  return event;
}

/** A damaged message that can still be read is worth keeping. Any other damaged event is not to be trusted. */
export function salvage(row: Row): LedgerEvent {
  try {
    const event = decode(row);
    if (event.type === row.type && isReadableMessage(event)) return event;
  } catch {
    // Not JSON, or not an event's shape: the note below stands in for it.
  }
  return createPlaceholder(row.seq);
}

/** Takes the position of an event that is unreadable or missing. */
export function createPlaceholder(seq: number): LedgerEvent {
  const text = `Event ${seq} is damaged and cannot be used.`;
  return { type: 'note', seq, at: 0, level: 'info', code: 'source_hash_mismatch', text };
}

function isReadableMessage(event: LedgerEvent): boolean {
  const texts = (...values: unknown[]) => values.every((value) => typeof value === 'string');
  if (event.type === 'user' || event.type === 'pin' || event.type === 'instructions') return texts(event.text);
  if (event.type === 'result') return texts(event.output, event.callId, event.tool);
  return (
    event.type === 'step' &&
    event.parts.every((part) => (part.type === 'call' ? texts(part.id, part.tool) && part.input : texts(part.text)))
  );
}
