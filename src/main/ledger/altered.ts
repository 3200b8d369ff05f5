import type { EventOf, LedgerEvent, NoteBody } from '../../shared/events.ts';
import { count } from '../../shared/text.ts';
import type { SessionHistory } from './history.ts';
import { createPlaceholder, encode, isIntact, type Row, salvage } from './rows.ts';

/** An event as an export or a fork copies it. Both compute new digests, so they must record `isAltered` in a note. */
export interface EventCopy {
  seq: number;
  body: string;
  /** The row does not match its digest, or is missing. */
  isAltered: boolean;
}

/** Copies events 1 to `through`, in batches and with no gaps. An altered row is copied as Pleat reads it. */
export async function* scanCopies(
  history: SessionHistory,
  through: number,
  signal?: AbortSignal,
): AsyncGenerator<EventCopy[]> {
  let nextSeq = 1;
  function* fillGap(endSeq: number) {
    while (nextSeq < endSeq) yield copyAltered(createPlaceholder(nextSeq++));
  }
  function* copyRows(rows: Row[]) {
    for (const row of rows) {
      yield* fillGap(row.seq);
      nextSeq++;
      yield isIntact(row) ? { seq: row.seq, body: row.body, isAltered: false } : copyAltered(salvage(row));
    }
  }
  for await (const rows of history.scanRows({ to: through }, signal)) yield [...copyRows(rows)];
  if (nextSeq <= through) yield [...fillGap(through + 1)];
}

function copyAltered({ seq, ...event }: LedgerEvent): EventCopy {
  return { seq, body: encode(event), isAltered: true };
}

/** `alteredSeqs` is ascending and not empty. `about` is its first, so a fork can tell whether the note applies. */
export function createAlteredNote(alteredSeqs: number[]): NoteBody {
  const [about, ...others] = alteredSeqs;
  const subject = others.length > 0 ? `Event ${about} and ${count(others.length, 'later event')}` : `Event ${about}`;
  const text = `${subject} did not match the session's digests: its history was altered or damaged after it was stored.`;
  return { type: 'note', level: 'warning', code: 'altered', text, about };
}

export function findAlteredNotes(history: SessionHistory): EventOf<'note'>[] {
  return history.all('note').filter(({ code }) => code === 'altered');
}
