import type { EventOf, NewEvent, NoteBody } from '../../../shared/events.ts';
import type { Context } from '../../engine/context/load.ts';
import { OUTCOME_UNKNOWN } from '../../engine/context/messages.ts';
import type { EventLog } from '../../engine/event-log.ts';

const INTERRUPTED_MESSAGE = 'Pleat stopped before this turn ended.';

/** Ends the turn of a process that has exited. No tool call is run again, since it may have had its effect. */
export function createRecoveryEvents(log: EventLog, context: Context): NewEvent[] {
  return [
    ...createTurnClosingEvents(log, context),
    { type: 'note', level: 'info', code: 'recovered', text: `${INTERRUPTED_MESSAGE} Every finished step was kept.` },
    { type: 'turn', status: 'failed', error: INTERRUPTED_MESSAGE },
  ];
}

/** A result for each tool call of the current turn that has none, followed by the queued messages. */
export function createTurnClosingEvents(log: EventLog, { recent }: Context): NewEvent[] {
  const turnSeq = log.findLast('turn')?.seq ?? 0;
  const lastStep = recent.entries.findLast(({ event }) => event.type === 'step' && event.seq > turnSeq);
  const results = lastStep?.exchanges.flatMap(({ call, result }): NewEvent[] => {
    const fields = { step: lastStep.event.seq, callId: call.id, tool: call.tool };
    return result ? [] : [{ type: 'result', ...fields, output: OUTCOME_UNKNOWN, isError: true }];
  });
  return [...(results ?? []), ...getQueuedMessages(log).map(createSteeringMessage)];
}

/** All queued messages are delivered together, so those after the last user message are the undelivered ones. */
export function getQueuedMessages(log: EventLog, to?: number): EventOf<'queued'>[] {
  if (!log.findLast('queued')) return [];
  return log.findAll('queued', { from: log.findLast('user', { to })?.seq, to });
}

export function createSteeringMessage({ text, images, seq }: EventOf<'queued'>): NewEvent {
  return { type: 'user', text, images, midTurn: true, delivers: seq };
}

/** Undefined when a note already covers the first damaged event. A wrong digest also fails the next row. */
export function createDamageNote(log: EventLog): NoteBody | undefined {
  const about = [...log.damaged].reduce((first, seq) => Math.min(first, seq));
  const notes = log.findAll('note').filter(({ code }) => code === 'source_hash_mismatch');
  if (notes.some((note) => Math.abs((note.about ?? 0) - about) <= 1)) return undefined;
  const text =
    `The ledger is damaged at event ${about}. Pleat continues from the last valid checkpoint, or from the ` +
    'history itself. Check the ledger for details.';
  return { type: 'note', level: 'warning', code: 'source_hash_mismatch', text, about };
}
