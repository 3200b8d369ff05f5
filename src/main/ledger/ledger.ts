import { randomBytes } from 'node:crypto';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type Database from 'better-sqlite3';
import type { SessionInfo } from '../../shared/api.ts';
import { messageOf, PleatError } from '../../shared/errors.ts';
import type { NewEvent } from '../../shared/events.ts';
import { createAlteredNote, findAlteredNotes, scanCopies } from './altered.ts';
import { type EraseListener, eraseSession } from './erase.ts';
import { SessionHistory } from './history.ts';
import type { Lease } from './lease.ts';
import type { LogCopier } from './log-copier.ts';
import { type Encoded, link, stamped } from './rows.ts';
import { DELETED } from './schema.ts';
import { Storage } from './storage.ts';
import { explainStorageError } from './storage-error.ts';

const SESSION = 'SELECT id, title, events, cwd, format, updatedAt, cost FROM sessions WHERE NOT hidden';
const INSERT = 'INSERT INTO events (session, seq, type, digest, body) VALUES (?, ?, ?, ?, CAST(? AS TEXT))';
/**
 * SQLite compiles a statement again on every run if its planner has looked at a bound value, which takes several times
 * as long as reading a row. A unary plus hides the value from it and changes nothing else.
 */
const PARAMETER = /\?|@\w+/g;

interface LedgerOptions extends EraseListener {
  /** Leaves the rows of a failed `createSession` to a later `sweep`. Only the main thread can erase them. */
  defersErasure?: boolean;
}

/** The sessions of one data folder. It is the only writer of their events. */
export class Ledger {
  readonly file: string;
  readonly storage: Storage;
  readonly copier: LogCopier;
  readonly #options: LedgerOptions;
  readonly #database: Database.Database;
  readonly #statements = new Map<string, Database.Statement>();
  /** Deletes run one at a time, since the integrity check of one would block the checkpoints of another. */
  #lastDelete: Promise<unknown> = Promise.resolve();
  /** A sweep skips a leased session, so it waits for an earlier sweep that may hold the lease. */
  #lastSweep: Promise<unknown> = Promise.resolve();

  constructor(dataDir: string, options: LedgerOptions = {}) {
    this.file = join(dataDir, 'ledger.db');
    this.storage = new Storage(this.file);
    this.copier = this.storage.copier;
    this.#database = this.storage.database;
    this.#options = options;
  }

  sessions(): SessionInfo[] {
    return this.statement(`${SESSION} ORDER BY updatedAt DESC, rowid DESC`).all() as SessionInfo[];
  }

  session(id: string): SessionInfo {
    const info = this.statement(`${SESSION} AND id = ?`).get(id) as SessionInfo | undefined;
    if (!info) throw new PleatError('input', `There is no session ${JSON.stringify(id)}.`);
    return info;
  }

  /** Whether the session's creation or deletion is incomplete. */
  isHidden(id: string): boolean {
    return this.value('SELECT 1 FROM sessions WHERE id = ? AND hidden', id) !== undefined;
  }

  history(id: string): SessionHistory {
    return new SessionHistory(this, id);
  }

  /** All or nothing: the session is listed only once `fill` has succeeded, however many transactions it takes. */
  async createSession(fill: (id: string) => void | Promise<void>): Promise<SessionInfo> {
    const id = randomBytes(6).toString('hex');
    const lease = this.lease(id);
    try {
      this.#run('INSERT INTO sessions (id, hidden, updatedAt) VALUES (?, 1, ?)', id, Date.now());
      await fill(id);
      this.#run('UPDATE sessions SET hidden = 0, updatedAt = ? WHERE id = ?', Date.now(), id);
    } catch (error) {
      // What cannot be removed now, on a full disk for one, stays hidden until the next sweep.
      if (!this.#options.defersErasure && this.isHidden(id)) await this.deleteSession(id).catch(() => {});
      throw explainStorageError(error, this.file);
    } finally {
      lease?.release();
    }
    return this.session(id);
  }

  /** Appends all of `events` or none, and returns the sequence number of the last. */
  append(id: string, events: readonly NewEvent[]): number {
    return this.transaction(() => this.insert(id, stamped(events)));
  }

  /** `append` for a caller that has a transaction open, and gives it up on an error. One more inside it would be slow. */
  insert(id: string, rows: readonly Encoded[]): number {
    const head = this.statement('SELECT seq, digest FROM events WHERE session = ? ORDER BY seq DESC LIMIT 1');
    let { seq, digest } = (head.get(id) as { seq: number; digest: string } | undefined) ?? { seq: 0, digest: '' };
    const insert = this.statement(INSERT);
    const derived = { title: null, cwd: null, format: null, cost: 0 };
    for (const { event, body } of rows) {
      const next = link(digest, body);
      digest = next.digest;
      insert.run(id, ++seq, event.type, digest, next.stored);
      if (event.type === 'step' || event.type === 'decision') derived.cost += event.cost ?? 0;
      if (event.type === 'meta') {
        const { title = derived.title, cwd = derived.cwd, format = derived.format } = event;
        Object.assign(derived, { title, cwd, format });
      }
    }
    const { changes } = this.statement(
      `UPDATE sessions SET events = @seq, updatedAt = @now, cost = cost + @cost, title = coalesce(@title, title),
       cwd = coalesce(@cwd, cwd), format = coalesce(@format, format) WHERE id = @id AND hidden <> ${DELETED}`,
    ).run({ ...derived, seq, now: Date.now(), id });
    if (changes === 0) throw new PleatError('failed', 'The session has been deleted.');
    return seq;
  }

  /** A new session with the first `through` events of `id`, byte for byte, followed by `extra`. Alterations stay marked. */
  fork(id: string, through: number, extra: NewEvent[]): Promise<SessionInfo> {
    return this.createSession(async (fork) => {
      const source = this.history(id);
      const altered: number[] = [];
      for await (const copies of scanCopies(source, through)) {
        await this.copier.copied();
        const rows = copies.map(({ body }) => ({ event: JSON.parse(body) as NewEvent, body }));
        this.transaction(() => this.insert(fork, rows));
        altered.push(...copies.filter((copy) => copy.isAltered).map(({ seq }) => seq));
      }
      const laterNotes = findAlteredNotes(source).filter(({ seq, about = 0 }) => seq > through && about <= through);
      const notes = [
        ...laterNotes.map(({ seq: _, ...note }) => note),
        ...(altered.length > 0 ? [createAlteredNote(altered)] : []),
      ];
      const facts = source.snapshot(through);
      if (facts) this.history(fork).saveSnapshot(facts);
      this.append(fork, [...extra, ...notes]);
    });
  }

  /** When it resolves, no file of the ledger holds the session's text. The caller holds the session's lease. */
  async deleteSession(id: string): Promise<void> {
    const erased = this.#lastDelete.then(() => eraseSession(this.storage, id, this.#options));
    this.#lastDelete = erased.catch(() => {});
    try {
      await erased;
    } catch (error) {
      const cause = explainStorageError(error, this.file);
      if (!this.isHidden(id)) throw cause;
      const message =
        `Session ${id} is no longer listed, but its text may still be in the ledger's files. ${messageOf(cause)} ` +
        'Pleat completes the delete when it next starts.';
      throw new PleatError('failed', message, { cause });
    }
    // Windows refuses to remove a file that is open, and an empty lock file does no harm.
    if (process.platform !== 'win32') rmSync(this.storage.getLeasePath(id), { force: true });
  }

  /** Removes what a killed import, fork or delete left behind. */
  sweep(): Promise<void> {
    const swept = this.#lastSweep.then(() => this.#deleteHiddenSessions());
    this.#lastSweep = swept.catch(() => {});
    return swept;
  }

  async #deleteHiddenSessions(): Promise<void> {
    const hidden = () => this.statement('SELECT id FROM sessions WHERE hidden').pluck().all() as string[];
    for (const id of hidden()) {
      const lease = this.lease(id);
      try {
        if (lease && hidden().includes(id)) await this.deleteSession(id);
      } finally {
        lease?.release();
      }
    }
  }

  lease(id: string, waitMs = 0): Lease | null {
    return this.storage.acquireLease(id, waitMs);
  }

  /** Whether a transaction is open. */
  get writing(): boolean {
    return this.#database.inTransaction;
  }

  /** Changes whenever another connection has written. */
  dataVersion(): number {
    return this.value('PRAGMA data_version') as number;
  }

  /** Holds the write lock throughout, so what `work` reads is still true when it appends. */
  transaction<T>(work: () => T): T {
    return this.storage.runTransaction(work);
  }

  /** For the modules of this folder. */
  statement(sql: string): Database.Statement {
    let statement = this.#statements.get(sql);
    if (!statement) {
      statement = this.#database.prepare(sql.replace(PARAMETER, '+$&'));
      this.#statements.set(sql, statement);
    }
    return statement;
  }

  value<T>(sql: string, ...values: unknown[]): T | undefined {
    return this.statement(sql)
      .pluck()
      .get(...values) as T | undefined;
  }

  close(): void {
    this.storage.close();
  }

  #run(sql: string, ...values: unknown[]): Database.RunResult {
    return this.transaction(() => this.statement(sql).run(...values));
  }
}
