import { breathe } from '../../shared/breathe.ts';
import type { EventOf, EventType, LedgerEvent, NewEvent } from '../../shared/events.ts';
import type { Facts } from '../../shared/facts.ts';
import type { History, Range } from '../../shared/history.ts';
import type { Ledger } from './ledger.ts';
import { chain, decode, isIntact, type Row, salvage, stamped } from './rows.ts';
import { DELETED } from './schema.ts';
import { StorageError } from './storage-error.ts';

/** A scan hands the thread back after this many characters or rows, which take their reader a few milliseconds. */
const BATCH_CHARACTERS = 200_000;
const BATCH_ROWS = 200;

const ROW = `SELECT seq, type, digest, body,
  coalesce((SELECT digest FROM events WHERE session = e.session AND seq = e.seq - 1), '') AS previous`;
const ONE_ROW = `${ROW} FROM events e WHERE session = ? AND seq = ?`;
const WITHIN = 'session = @session AND seq BETWEEN @from AND @to';
const INSERT_SNAPSHOT = `INSERT OR REPLACE INTO snapshots (session, seq, digest, body)
  SELECT id, ?, ?, ? FROM sessions WHERE id = ? AND hidden <> ${DELETED}`;

/** Reads one session's events, rehashing each row on the way. */
export class SessionHistory implements History {
  readonly id: string;
  /** The rows that have failed their hash so far. */
  readonly damaged = new Set<number>();
  readonly #ledger: Ledger;

  constructor(ledger: Ledger, id: string) {
    this.#ledger = ledger;
    this.id = id;
  }

  length(): number {
    return this.#ledger.value<number>('SELECT max(seq) FROM events WHERE session = ?', this.id) ?? 0;
  }

  digest(seq: number): string {
    return this.#ledger.value<string>('SELECT digest FROM events WHERE session = ? AND seq = ?', this.id, seq) ?? '';
  }

  get(seq: number): LedgerEvent | undefined {
    const row = this.#ledger.statement(ONE_ROW).get(this.id, seq) as Row | undefined;
    return row && this.#event(row);
  }

  read(range: Range = {}): LedgerEvent[] {
    return Array.from(this.#rows(range), (row) => this.#event(row));
  }

  /** Appends what `make` returns, with nobody else writing in between, and gives the events as they would be read. */
  append(make: () => NewEvent[]): LedgerEvent[] {
    const [rows, last] = this.#ledger.transaction(() => {
      const rows = stamped(make());
      return [rows, this.#ledger.insert(this.id, rows)] as const;
    });
    return rows.map(({ body }, index) => decode({ seq: last - rows.length + 1 + index, body }));
  }

  all<T extends EventType>(type: T, range: Range = {}): EventOf<T>[] {
    return this.read({ ...range, type }).filter((event): event is EventOf<T> => event.type === type);
  }

  last<T extends EventType>(type: T, range: Range = {}): EventOf<T> | undefined {
    return this.first(type, { ...range, newestFirst: true });
  }

  first<T extends EventType>(type: T, range: Range = {}): EventOf<T> | undefined {
    for (const row of this.#rows({ ...range, type })) {
      const event = this.#event(row);
      if (event.type === type) return event as EventOf<T>;
    }
    return undefined;
  }

  /** The stored rows in batches, unchecked, with the thread handed back between them. */
  async *scanRows(range: Range = {}, signal?: AbortSignal): AsyncGenerator<Row[]> {
    let { from = 1, to = this.length() } = range;
    while (from <= to) {
      signal?.throwIfAborted();
      const batch: Row[] = [];
      let characters = 0;
      for (const row of this.#rows({ ...range, from, to })) {
        characters += row.body.length;
        if (batch.push(row) >= BATCH_ROWS || characters >= BATCH_CHARACTERS) break;
      }
      const last = batch.at(-1);
      if (!last) return;
      if (range.newestFirst) to = last.seq - 1;
      else from = last.seq + 1;
      yield batch;
      if (from <= to) await breathe();
    }
  }

  async *scan(range: Range = {}, signal?: AbortSignal): AsyncGenerator<LedgerEvent[]> {
    for await (const rows of this.scanRows(range, signal)) yield rows.map((row) => this.#event(row));
  }

  /** The first of the newest events from `from` to `to` that together hold no more than `bytes`. */
  reachBack(to: number, bytes: number, from = 1): number {
    const sizes = this.#ledger.statement(
      'SELECT seq, octet_length(body) AS size FROM events WHERE session = ? AND seq BETWEEN ? AND ? ORDER BY seq DESC',
    );
    let left = bytes;
    for (const { seq, size } of sizes.iterate(this.id, from, to) as Iterable<{ seq: number; size: number }>) {
      left -= size;
      if (left < 0) return seq + 1;
    }
    return from;
  }

  async reachFarBack(to: number, bytes: number, from: number): Promise<number> {
    const total = 'SELECT total(octet_length(body)) FROM events WHERE session = ? AND seq > ? AND seq <= ?';
    let [end, left] = [to, bytes];
    for (; end - BATCH_ROWS >= from; end -= BATCH_ROWS) {
      const size = this.#ledger.value<number>(total, this.id, end - BATCH_ROWS, end) ?? 0;
      if (size > left) break;
      left -= size;
      await breathe();
    }
    return this.reachBack(end, left, from);
  }

  /** The newest intact snapshot that covers no more than `seq`, and more than `after`. */
  snapshot(seq: number, after = -1): Facts | undefined {
    const stored = this.#ledger
      .statement(
        'SELECT seq, digest, body FROM snapshots WHERE session = ? AND seq <= ? AND seq > ? ORDER BY seq DESC LIMIT 1',
      )
      .get(this.id, seq, after) as Pick<Row, 'seq' | 'digest' | 'body'> | undefined;
    if (!stored) return undefined;
    const intact = chain(this.digest(stored.seq), stored.body) === stored.digest;
    return intact ? JSON.parse(stored.body) : this.snapshot(stored.seq - 1, after);
  }

  /** Reads store snapshots too, and must work on a ledger that cannot be written, so a storage error is ignored. */
  saveSnapshot(facts: Facts): void {
    const body = JSON.stringify(facts);
    const isNested = this.#ledger.writing;
    try {
      this.#ledger.transaction(() =>
        this.#ledger
          .statement(INSERT_SNAPSHOT)
          .run(facts.through, chain(this.digest(facts.through), body), body, this.id),
      );
    } catch (error) {
      if (!(error instanceof StorageError) || isNested) throw error;
    }
  }

  #rows({ from = 1, to = Number.MAX_SAFE_INTEGER, type, skip, newestFirst }: Range): Iterable<Row> {
    const sql = [
      ROW,
      type
        ? `FROM events e INDEXED BY events_by_type WHERE type = @type AND ${WITHIN}`
        : `FROM events e WHERE ${WITHIN}`,
      skip ? 'AND seq NOT IN (SELECT value FROM json_each(@skip))' : '',
      newestFirst ? 'ORDER BY seq DESC' : 'ORDER BY seq',
    ].join(' ');
    const values = { session: this.id, from, to, type, skip: skip && JSON.stringify(skip) };
    return this.#ledger.statement(sql).iterate(values) as Iterable<Row>;
  }

  #event(row: Row): LedgerEvent {
    if (isIntact(row)) return decode(row);
    this.damaged.add(row.seq);
    return salvage(row);
  }
}
