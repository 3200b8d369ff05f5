import { createHash } from 'node:crypto';
import type { LedgerEvent, NewEvent } from '../../shared/events.ts';
import type { Facts } from '../../shared/facts.ts';
import { EventLog, type EventRange } from './event-log.ts';

/** An `EventLog` for a host that stores nothing on disk. Events are held as JSON, so a reader cannot change one. */
export class MemoryEventLog extends EventLog {
  readonly #rows: { type: string; json: string; digest: string }[] = [];
  readonly #snapshots: Facts[] = [];

  getLength(): number {
    return this.#rows.length;
  }

  getDigest(seq: number): string {
    return this.#rows[seq - 1]?.digest ?? '';
  }

  *iterate({ from = 1, to = this.#rows.length, type, skip, newestFirst }: EventRange): Iterable<LedgerEvent> {
    const [first, last] = [Math.max(1, from), Math.min(to, this.#rows.length)];
    const skipped = new Set(skip);
    for (let offset = 0; offset <= last - first; offset++) {
      const seq = newestFirst ? last - offset : first + offset;
      const row = this.#rows[seq - 1];
      if (row && (!type || row.type === type) && !skipped.has(seq)) yield { ...JSON.parse(row.json), seq };
    }
  }

  async *scan(range: EventRange = {}, signal?: AbortSignal): AsyncGenerator<LedgerEvent[]> {
    signal?.throwIfAborted();
    yield this.read(range);
  }

  append(createEvents: () => NewEvent[]): LedgerEvent[] {
    const from = this.#rows.length + 1;
    for (const event of createEvents()) {
      const json = JSON.stringify({ ...event, at: event.at ?? Date.now() });
      const digest = createHash('sha256').update(this.getDigest(this.#rows.length)).update(json).digest('hex');
      this.#rows.push({ type: event.type, json, digest });
    }
    return this.read({ from });
  }

  findRangeStart(to: number, maxBytes: number, from = 1): number {
    let byteCount = 0;
    for (let seq = to; seq >= from; seq--) {
      byteCount += Buffer.byteLength(this.#rows[seq - 1]?.json ?? '');
      if (byteCount > maxBytes) return seq + 1;
    }
    return from;
  }

  loadFactsSnapshot(seq: number, after = -1): Facts | undefined {
    return this.#snapshots.findLast(({ through }) => through <= seq && through > after);
  }

  saveFactsSnapshot(facts: Facts): void {
    this.#snapshots.push(facts);
    this.#snapshots.sort((a, b) => a.through - b.through);
  }
}
