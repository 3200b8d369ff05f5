import { PleatError } from '../../../shared/errors.ts';
import type { EventType, NewEvent } from '../../../shared/events.ts';
import type { TranscriptFormat } from '../transcript.ts';
import { toNonEmptyString, toRawRecord, toSafeInteger } from '../values.ts';

/** The layout of an export: a header `{pleat: 'ledger', version, events}`, then `{seq, digest, event}` for each row. */
export const EXPORT_VERSION = 1;

/** The sequence number of a referenced event, and its required type. */
type EventReference = [seq: number | null | undefined, type?: EventType];

/** Unlike other formats, an export is rejected if any row is invalid, because its events reference each other. */
export const pleatFormat: TranscriptFormat = {
  format: 'pleat',
  canRead: (record) => record.pleat === 'ledger',
  async createReader(builder) {
    // Imported lazily, because the hook also parses transcripts and does not need zod.
    const { findEventSchemaError } = await import('../event-schema.ts');
    const eventTypes: EventType[] = [];
    const digests: string[] = [];
    /** Placeholders of damaged events, which other events still reference as their original type. */
    const placeholderSeqs = new Set<number>();
    let expectedEventCount = 0;
    const createInvalidEventError = (reason: string) =>
      new PleatError('input', `event ${eventTypes.length + 1} of this export is not valid (${reason})`);
    return {
      pushRecord(record) {
        if (record.pleat === 'ledger') {
          if (record.version !== EXPORT_VERSION)
            throw new PleatError(
              'input',
              `it was exported by another version of Pleat (export version ${JSON.stringify(record.version)}; expected ${EXPORT_VERSION})`,
            );
          expectedEventCount = toSafeInteger(record.events) ?? 0;
          return;
        }
        const digest = toNonEmptyString(record.digest) ?? '';
        if (digests[(toSafeInteger(record.seq) ?? 0) - 1] === digest) return;
        const reason =
          record.seq === eventTypes.length + 1
            ? findEventSchemaError(toRawRecord(record.event))
            : 'it is missing or damaged';
        if (reason) throw createInvalidEventError(reason);
        const event = record.event as NewEvent & { at: number };
        const invalidReference = getEventReferences(event).find(
          ([seq, type]) =>
            seq != null &&
            (seq > eventTypes.length || (type && eventTypes[seq - 1] !== type && !placeholderSeqs.has(seq))),
        );
        if (invalidReference)
          throw createInvalidEventError(
            `event ${invalidReference[0]} is not an earlier ${invalidReference[1] ?? 'event'}`,
          );
        eventTypes.push(event.type);
        if (event.type === 'note' && event.code === 'source_hash_mismatch') placeholderSeqs.add(eventTypes.length);
        digests.push(digest);
        builder.id ??= digest;
        builder.addExportRow({ type: 'row', event, digest });
      },
      endInput() {
        if (eventTypes.length !== expectedEventCount)
          throw new PleatError(
            'input',
            `this export contains ${eventTypes.length} of its ${expectedEventCount} events`,
          );
      },
    };
  },
};

function getEventReferences(event: NewEvent): EventReference[] {
  switch (event.type) {
    case 'user':
      return [[event.delivers, 'queued']];
    case 'result':
    case 'approval':
      return [[event.step, 'step']];
    case 'checkpoint':
      return [
        [event.parent, 'checkpoint'],
        [event.basis, 'checkpoint'],
        [event.through],
        [event.archive, 'archive'],
        ...event.live.map((seq): EventReference => [seq, 'user']),
        ...event.rules.map(({ seq }): EventReference => [seq]),
      ];
    case 'archive':
      return event.standIns.map(({ seq, body }) => [seq, body.type]);
    case 'undo':
      return [
        [event.checkpoint, 'checkpoint'],
        [event.restores, 'checkpoint'],
        [event.archive, 'archive'],
      ];
    case 'rewind':
      return [[event.after], [event.restores, 'checkpoint']];
    case 'decision':
      return [[event.checkpoint, 'checkpoint']];
    case 'pin':
      return [[event.source]];
    case 'unpin':
      return [[event.pin, 'pin']];
    default:
      return [];
  }
}
