import { PleatError } from '../../shared/errors.ts';
import type { NewEvent, NoteBody } from '../../shared/events.ts';
import { EXPORT_VERSION } from '../importers/pleat.ts';
import { createAlteredNote, scanCopies } from '../ledger/altered.ts';
import { chain, encode } from '../ledger/rows.ts';
import type { Core } from './core.ts';
import { handoff } from './handoff.ts';

/** An export in pieces. `warn` is called before the first piece if the session's history was altered. */
export async function* exportSession(
  core: Core,
  session: string,
  format: 'handoff' | 'jsonl',
  warn: (text: string) => void,
): AsyncIterable<string> {
  const { events, updatedAt } = core.ledger.session(session);
  const history = core.ledger.history(session);
  const eventCount = Math.max(events, history.length());
  const alteredSeqs: number[] = [];
  for await (const copies of scanCopies(history, eventCount, core.closing)) {
    for (const { seq, body, isAltered } of copies) {
      if (isAltered) alteredSeqs.push(seq);
      // Found in the rows, so that an export does not depend on the index of event types, which may be damaged.
      const event = body.includes('"code":"altered"') ? (JSON.parse(body) as NewEvent) : undefined;
      if (event?.type === 'note') warn(event.text);
    }
  }
  // Otherwise a delete in another process would be exported as missing events.
  core.ledger.session(session);
  // Its time is not the present, so that exporting again gives the same bytes.
  const newNotes = alteredSeqs.length > 0 ? [{ ...createAlteredNote(alteredSeqs), at: updatedAt }] : [];
  for (const { text } of newNotes) warn(text);
  if (format === 'handoff') yield await handoff(core, session);
  else yield* exportLedger(core, session, eventCount, newNotes);
}

/** The first `eventCount` events as JSON lines, with each intact row's bytes as they are stored, and then `notes`. */
async function* exportLedger(core: Core, session: string, eventCount: number, notes: (NoteBody & { at: number })[]) {
  yield `${JSON.stringify({ pleat: 'ledger', version: EXPORT_VERSION, events: eventCount + notes.length })}\n`;
  let [seq, digest] = [0, ''];
  const formatLine = (body: string) => {
    digest = chain(digest, body);
    return `{"seq":${++seq},"digest":"${digest}","event":${body}}\n`;
  };
  for await (const copies of scanCopies(core.ledger.history(session), eventCount, core.closing)) {
    core.ledger.session(session);
    if (notes.length === 0 && copies.some(({ isAltered }) => isAltered)) {
      throw new PleatError('failed', `Session ${session} was altered during the export. Export it again.`);
    }
    yield copies.map(({ body }) => formatLine(body)).join('');
  }
  for (const note of notes) yield formatLine(encode(note));
}
