import type { EventOf, LedgerEvent, MessageEvent, ToolCall } from '../../../shared/events.ts';
import type { EventLog } from '../event-log.ts';

/** The tool call ids that every provider accepts. */
const PORTABLE_ID = /^[\w-]{1,40}$/;

export interface ToolExchange {
  call: ToolCall;
  /** The id in the request. It is unique there, although other agents reuse theirs. */
  id: string;
  result?: EventOf<'result'>;
}

/** A user message, or a step with its tool results. An entry is immutable, and is kept or compacted as a whole. */
export type Entry = { event: EventOf<'user'>; exchanges: [] } | { event: EventOf<'step'>; exchanges: ToolExchange[] };

/** A range of events as entries, with archives and rewinds applied. */
export class MessageList {
  entries: Entry[] = [];
  /** The events that a stub replaces. */
  archived = new Set<number>();
  /** The newest archive that is not undone, or 0. */
  lastArchive = 0;
  #callIds = new Set<string>();

  static read(log: EventLog, from: number, to: number): MessageList {
    const archives = readArchives(log, from, to);
    return MessageList.#merge(log.read({ from, to, skip: archives.skip }), archives);
  }

  /** Like `read`, for a range that may exceed the context window. */
  static async scan(log: EventLog, from: number, to: number, signal?: AbortSignal): Promise<MessageList> {
    const archives = readArchives(log, from, to);
    const events: LedgerEvent[] = [];
    for await (const batch of log.scan({ from, to, skip: archives.skip }, signal)) events.push(...batch);
    return MessageList.#merge(events, archives);
  }

  static #merge(events: LedgerEvent[], { stubs, lastArchive }: ReturnType<typeof readArchives>): MessageList {
    const list = new MessageList();
    list.archived = new Set(stubs.keys());
    list.lastArchive = lastArchive;
    for (const event of [...events, ...stubs.values()].sort((a, b) => a.seq - b.seq)) list.add(event);
    return list;
  }

  copy(): MessageList {
    const list = new MessageList();
    list.entries = [...this.entries];
    list.archived = this.archived;
    list.lastArchive = this.lastArchive;
    list.#callIds = new Set(this.#callIds);
    return list;
  }

  /** A copy with `stubs` in place of their events, as archive `archiveSeq` stores them. */
  applyStubs(stubs: MessageEvent[], archiveSeq: number): MessageList {
    const list = this.copy();
    const stubsBySeq = new Map(stubs.map((stub) => [stub.seq, stub]));
    list.entries = this.entries.map((entry) => replaceEvents(entry, stubsBySeq));
    list.archived = new Set([...this.archived, ...stubsBySeq.keys()]);
    list.lastArchive = archiveSeq;
    return list;
  }

  /** A copy with only the entries after event `through`. */
  sliceAfter(through: number): MessageList {
    const list = new MessageList();
    list.archived = this.archived;
    for (const event of this.entries.slice(this.findIndex(through) + 1).flatMap(getEntryEvents)) list.add(event);
    return list;
  }

  /** The index of the last entry that starts at or before event `seq`, or -1. */
  findIndex(seq: number): number {
    return this.entries.findLastIndex(({ event }) => event.seq <= seq);
  }

  add(event: LedgerEvent): void {
    if (event.type === 'user') this.entries.push({ event, exchanges: [] });
    else if (event.type === 'step') this.#addStep(event);
    else if (event.type === 'result') this.#addResult(event);
    else if (event.type === 'rewind') this.entries.length = this.findIndex(event.after) + 1;
  }

  #addStep(event: EventOf<'step'>): void {
    const calls = event.parts.filter((part) => part.type === 'call');
    const exchanges = calls.map((call, index) => {
      let id = PORTABLE_ID.test(call.id) ? call.id : '';
      for (let suffix = index; !id || this.#callIds.has(id); suffix += calls.length) id = `call_${event.seq}_${suffix}`;
      this.#callIds.add(id);
      return { call, id };
    });
    this.entries.push({ event, exchanges });
  }

  /** Ignores a result whose step is compacted, or whose call already has one. */
  #addResult(result: EventOf<'result'>): void {
    const index = this.findIndex(result.step);
    const entry = this.entries[index];
    if (entry?.event.type !== 'step' || entry.event.seq !== result.step) return;
    const pending = entry.exchanges.find((exchange) => exchange.call.id === result.callId && !exchange.result);
    const exchanges = entry.exchanges.map((exchange) => (exchange === pending ? { ...exchange, result } : exchange));
    this.entries[index] = { event: entry.event, exchanges };
  }
}

/** The stubs for a range. `skip` lists the events that need not be read: the archived ones, and the archives. */
function readArchives(log: EventLog, from: number, to: number) {
  const archives = log.findAll('archive', { from });
  const undone = new Set(log.findAll('undo', { from }).map((undo) => undo.archive));
  const active = archives.filter(({ seq }) => !undone.has(seq));
  const stubsInRange = active.flatMap(getStubs).filter(({ seq }) => seq >= from && seq <= to);
  const stubs = new Map(stubsInRange.map((stub) => [stub.seq, stub]));
  return { stubs, lastArchive: active.at(-1)?.seq ?? 0, skip: [...stubs.keys(), ...archives.map(({ seq }) => seq)] };
}

export function getStubs({ standIns: stubs, at }: EventOf<'archive'>): MessageEvent[] {
  return stubs.map(({ seq, body }) => ({ ...body, seq, at }));
}

/** The stub of a step has the same tool calls in the same order. */
function replaceEvents(entry: Entry, stubs: Map<number, MessageEvent>): Entry {
  const replace = <T extends MessageEvent>(event: T) => (stubs.get(event.seq) as T | undefined) ?? event;
  const event = replace(entry.event);
  if (event.type === 'user') return { event, exchanges: [] };
  const calls = event.parts.filter((part) => part.type === 'call');
  const exchanges = entry.exchanges.map(({ id, result }, index) => ({
    call: calls[index] as ToolCall,
    id,
    result: result && replace(result),
  }));
  return { event, exchanges };
}

export function getResults(entry: Entry): EventOf<'result'>[] {
  return entry.exchanges.flatMap(({ result }) => result ?? []);
}

export function getEntryEvents(entry: Entry): MessageEvent[] {
  return [entry.event, ...getResults(entry)];
}

/** A step with neither text nor tool calls is omitted from requests, since providers reject an empty message. */
export function isEmptyStep({ event }: Entry): boolean {
  return (
    event.type === 'step' &&
    !event.parts.some((part) => part.type === 'call' || (part.type === 'text' && part.text.trim() !== ''))
  );
}
