import type { EventOf, LedgerEvent, MessageEvent } from '../../../shared/events.ts';
import type { EventLog } from '../event-log.ts';
import { createRewindFilter, getUserInputs } from '../facts/user-inputs.ts';

type MessageType = MessageEvent['type'];

/** The newest messages of a session, without those that a rewind discarded. */
export interface MessageSource {
  get(seq: number): LedgerEvent | undefined;
  /** Yields the events with a sequence number between `after` and `before`, exclusive, newest first. */
  iterateBetween<T extends MessageType>(type: T, after: number, before: number): Iterable<EventOf<T>>;
}

export function createLogSource(log: EventLog, through: number): MessageSource {
  const isRewound = createRewindFilter(log, through);
  return {
    get: (seq) => log.get(seq),
    *iterateBetween<T extends MessageType>(type: T, after: number, before: number) {
      // One query for each event, because callers nest these iterations and SQLite cannot nest one statement.
      const findPrevious = (seq: number) => log.findLast(type, { from: after + 1, to: seq - 1 });
      for (let event = findPrevious(before); event; event = findPrevious((event as MessageEvent).seq)) {
        if (!isRewound((event as MessageEvent).seq)) yield event;
      }
    },
  };
}

/** Enough for the last few turns. `input` is a tool result that contains user input. */
const MAX_BUFFERED_EVENTS = { user: 200, input: 200, step: 5000, result: 50 };

/** A `MessageSource` for a transcript that is streamed once and not stored. Its memory is bounded. */
export class MessageBuffer implements MessageSource {
  readonly #events: Record<MessageType | 'input', MessageEvent[]> = { user: [], input: [], step: [], result: [] };

  add(event: LedgerEvent): void {
    if (event.type === 'rewind') {
      for (const events of Object.values(this.#events))
        events.length = events.findLastIndex(({ seq }) => seq <= event.after) + 1;
    } else if (event.type === 'step') {
      const parts = event.parts
        .filter(({ type }) => type !== 'reasoning')
        .map((part) => (part.type === 'call' ? { ...part, input: {} } : part));
      this.#push('step', { ...event, parts });
    } else if (event.type === 'user' || event.type === 'result') {
      this.#push(event.type, { ...event, images: undefined });
      if (event.type === 'result' && getUserInputs(event).length > 0) this.#push('input', event);
    }
  }

  get(seq: number): LedgerEvent | undefined {
    return [...this.#events.user, ...this.#events.input].find((event) => event.seq === seq);
  }

  iterateBetween<T extends MessageType>(type: T, after: number, before: number): Iterable<EventOf<T>> {
    return this.#events[type].filter(({ seq }) => seq > after && seq < before).reverse() as EventOf<T>[];
  }

  #push(kind: MessageType | 'input', event: MessageEvent): void {
    if (this.#events[kind].push(event) > MAX_BUFFERED_EVENTS[kind]) this.#events[kind].shift();
  }
}
