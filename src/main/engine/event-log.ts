import type { EventOf, EventType, LedgerEvent, NewEvent } from '../../shared/events.ts';
import type { Facts } from '../../shared/facts.ts';

/** `from` and `to` are inclusive sequence numbers. */
export interface EventRange {
  from?: number;
  to?: number;
  type?: EventType;
  /** Sequence numbers that are not read. */
  skip?: number[];
  newestFirst?: boolean;
}

/** One session's append-only events. An implementation provides the abstract methods, and the rest derive from them. */
export abstract class EventLog {
  /** The events that have failed their digest so far. */
  readonly damaged = new Set<number>();

  abstract getLength(): number;
  /** The digest of events 1 to `seq`, or an empty string when there is no such event. */
  abstract getDigest(seq: number): string;
  /** Reads lazily and synchronously, so `range` must be bounded by the context window or the caller must stop early. */
  abstract iterate(range: EventRange): Iterable<LedgerEvent>;
  /** For a range that grows with the history. It yields to the event loop and checks `signal` between batches. */
  abstract scan(range?: EventRange, signal?: AbortSignal): AsyncGenerator<LedgerEvent[]>;
  /** Runs `createEvents` and appends its result atomically, so whatever it read is still true. */
  abstract append(createEvents: () => NewEvent[]): LedgerEvent[];
  /** The first of the newest events from `from` to `to` that together take at most `maxBytes`. */
  abstract findRangeStart(to: number, maxBytes: number, from?: number): number;
  /** The newest facts snapshot whose `through` is at most `seq` and greater than `after`. */
  abstract loadFactsSnapshot(seq: number, after?: number): Facts | undefined;
  abstract saveFactsSnapshot(facts: Facts): void;

  get(seq: number): LedgerEvent | undefined {
    return this.read({ from: seq, to: seq })[0];
  }

  read(range: EventRange = {}): LedgerEvent[] {
    return [...this.iterate(range)];
  }

  findAll<T extends EventType>(type: T, range: EventRange = {}): EventOf<T>[] {
    // A damaged event is read as a note, so the type is checked again.
    return this.read({ ...range, type }).filter((event): event is EventOf<T> => event.type === type);
  }

  findFirst<T extends EventType>(type: T, range: EventRange = {}): EventOf<T> | undefined {
    for (const event of this.iterate({ ...range, type })) if (event.type === type) return event as EventOf<T>;
    return undefined;
  }

  findLast<T extends EventType>(type: T, range: EventRange = {}): EventOf<T> | undefined {
    return this.findFirst(type, { ...range, newestFirst: true });
  }
}
