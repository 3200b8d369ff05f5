import Database from 'better-sqlite3';
import { getErrorMessage, PleatError } from '../../../shared/errors.ts';
import { maskSecrets } from '../../../shared/secrets/mask.ts';
import { type RecordSource, SourceRewrittenError } from '../source.ts';
import { parseObject, parseTimestamp, type RawRecord, toNonEmptyString, toRawRecord } from '../values.ts';
import {
  createOpencodeRevertRecords,
  createOpencodeSessionRecord,
  getOpencodeTitle,
  splitOpencodeMessage,
} from './opencode.ts';
import { convertOpencodeV2Message } from './opencode-v2.ts';

/** opencode's write transactions are short, and discovery must not block the main thread. */
const BUSY_TIMEOUT_MS = 40;
/** A user message and its parts are written separately, so a more recent message may be incomplete. */
const MIN_USER_MESSAGE_AGE_MS = 1000;

/** Messages per read transaction. The limit avoids blocking opencode's writes. */
const MAX_BATCH_MESSAGES = 100;

/** The tables of each opencode version. `endCondition` is an SQL condition for a row that ends all earlier responses. */
const LAYOUTS = [
  {
    sessions: 'session',
    messages: 'message',
    order: 'time_created',
    endCondition: "json_valid(data) AND data ->> 'role' = 'assistant'",
  },
  { sessions: 'session_v2', messages: 'session_message', order: 'seq', endCondition: "type IN ('assistant', 'idle')" },
] as const;

type Layout = (typeof LAYOUTS)[number];
type MessageRow = { id: string; position: number; time_created: number; type?: string; data: string };

function runWithDatabase<T>(path: string, query: (database: Database.Database) => T): T {
  let database: Database.Database | undefined;
  try {
    database = new Database(path, { readonly: true, fileMustExist: true, timeout: BUSY_TIMEOUT_MS });
    return query(database);
  } catch (error) {
    if (!(error instanceof Database.SqliteError)) throw error;
    throw new PleatError(
      'input',
      `it is a database, but not one that can be read as opencode's (${getErrorMessage(error)})`,
    );
  } finally {
    database?.close();
  }
}

const hasTable = (database: Database.Database, name: string) =>
  Boolean(database.prepare('SELECT 1 FROM sqlite_schema WHERE name = ?').get(name));

/** Version 2 copies the sessions of version 1 without deleting them, so the newest row for each id is selected. */
function querySessionRows(database: Database.Database, whereClause: string, ...parameters: unknown[]): RawRecord[] {
  const selectQueries = LAYOUTS.flatMap(({ sessions }, layout) =>
    hasTable(database, sessions)
      ? `SELECT id, parent_id, title, directory, time_updated, ${layout} AS layout FROM ${sessions}`
      : [],
  );
  if (selectQueries.length === 0) {
    const cursorTableQuery = "SELECT 1 FROM sqlite_master WHERE name IN ('cursorDiskKV', 'blobs')";
    const hint = database.prepare(cursorTableQuery).get() ? ". It looks like Cursor's, which Pleat does not read" : '';
    throw new PleatError('input', `it is a database, but not opencode's${hint}`);
  }
  const rankedQuery = `SELECT *, row_number() OVER (PARTITION BY id ORDER BY time_updated DESC, layout) AS rank FROM (${selectQueries.join(' UNION ALL ')})`;
  return database
    .prepare(`SELECT * FROM (${rankedQuery}) WHERE rank = 1 AND ${whereClause}`)
    .all(...parameters) as RawRecord[];
}

/** Returns the newest sessions in opencode's database, excluding sub-agent sessions. */
export function listOpencodeSessions(path: string, maxCount: number) {
  return runWithDatabase(path, (database) =>
    querySessionRows(database, 'parent_id IS NULL ORDER BY time_updated DESC LIMIT ?', maxCount),
  ).map((row) => ({
    key: String(row.id),
    title: maskSecrets(getOpencodeTitle(row) ?? 'New session'),
    project: toNonEmptyString(row.directory) ?? null,
    updatedAt: parseTimestamp(row.time_updated) ?? 0,
  }));
}

/** Reads one session of opencode's database as the records that its export would contain. */
export class OpencodeDatabaseSource implements RecordSource {
  readonly progress = { done: 0, total: 0 };
  readonly hasOpenRecord = false;
  readonly #path: string;
  readonly #key: string;
  /** The last finished message, and the number of records already emitted for the next one. */
  #lastMessage = { id: '', position: -1 };
  #emittedRecordCount = 0;
  #title: unknown;
  /** The session's `revert` column, if its record has been emitted. */
  #emittedRevert: string | undefined;
  #invalidRowCount = 0;

  constructor(path: string, key: string | undefined) {
    this.#path = path;
    const sessions = key ? [{ key }] : listOpencodeSessions(path, 2);
    if (sessions.length !== 1 || !sessions[0]) {
      throw new PleatError(
        'input',
        `it is opencode's database, which contains ${sessions.length > 0 ? 'several sessions. Choose one under "On this computer", or import what `opencode export` writes' : 'no session'}`,
      );
    }
    this.#key = sessions[0].key;
  }

  async *read(): AsyncGenerator<RawRecord[]> {
    for (let hasMore = true; hasMore; ) {
      const batch = runWithDatabase(this.#path, (database) => database.transaction(() => this.#readBatch(database))());
      hasMore = batch.hasMore;
      yield batch.records;
    }
  }

  getWarnings(): string[] {
    return this.#invalidRowCount > 0 ? [`Skipped ${this.#invalidRowCount} damaged rows of the database.`] : [];
  }

  #readBatch(database: Database.Database): { records: RawRecord[]; hasMore: boolean } {
    const key = this.#key;
    const [session] = querySessionRows(database, 'id = ?', key);
    if (!session) throw new PleatError('input', `it contains no session ${JSON.stringify(key)}`);
    const layout = LAYOUTS[session.layout as number] as Layout;
    const { messages, order, endCondition } = layout;
    const lastMessage = this.#lastMessage;
    const positionQuery = database.prepare(`SELECT ${order} FROM ${messages} WHERE id = ?`).pluck();
    if (lastMessage.id && positionQuery.get(lastMessage.id) !== lastMessage.position) throw new SourceRewrittenError();
    // Not every version has the `revert` column.
    const sessionRow = database.prepare(`SELECT * FROM ${layout.sessions} WHERE id = ?`).get(key);
    const revert = toNonEmptyString(toRawRecord(sessionRow).revert);
    if (this.#emittedRevert && revert !== this.#emittedRevert) throw new SourceRewrittenError();
    const records = session.title === this.#title ? [] : [createOpencodeSessionRecord(session)];
    this.#title = session.title;
    this.progress.total = database
      .prepare(`SELECT count(*) FROM ${messages} WHERE session_id = ?`)
      .pluck()
      .get(key) as number;
    const laterRowsClause = `FROM ${messages} WHERE session_id = ? AND (${order}, id) > (?, ?)`;
    const rows = database
      .prepare(`SELECT *, ${order} AS position ${laterRowsClause} ORDER BY ${order}, id LIMIT ${MAX_BATCH_MESSAGES}`)
      .all(key, lastMessage.position, lastMessage.id) as MessageRow[];
    const laterResponseQuery = database.prepare(`SELECT 1 ${laterRowsClause} AND ${endCondition} LIMIT 1`);
    for (const row of rows) {
      const message = this.#readMessage(database, layout, row);
      const { role } = toRawRecord(message.info);
      const isNewest = !laterResponseQuery.get(key, row.position, row.id);
      if (isNewest && role === 'user' && Math.abs(Date.now() - row.time_created) < MIN_USER_MESSAGE_AGE_MS)
        return { records, hasMore: false };
      const { records: messageRecords, isFinished } = splitOpencodeMessage(message, isNewest && role === 'assistant');
      for (const record of messageRecords.slice(this.#emittedRecordCount)) records.push(record);
      this.#emittedRecordCount = isFinished ? 0 : messageRecords.length;
      if (!isFinished) return { records, hasMore: false };
      this.#lastMessage = { id: row.id, position: row.position };
      this.progress.done++;
    }
    const hasMore = rows.length === MAX_BATCH_MESSAGES;
    if (!hasMore && revert && !this.#emittedRevert) {
      records.push(...createOpencodeRevertRecords(parseObject(revert)));
      this.#emittedRevert = revert;
    }
    return { records, hasMore };
  }

  #readMessage(database: Database.Database, layout: Layout, row: MessageRow): RawRecord {
    const message = this.#parseRow(row);
    const readParts = (table: string, order: string) =>
      (
        database.prepare(`SELECT * FROM ${table} WHERE message_id = ? ORDER BY ${order}`).all(row.id) as MessageRow[]
      ).map((part) => this.#parseRow(part));
    if (layout.messages === 'message') return { info: message, parts: readParts('part', 'id') };
    // Later releases store a response's content in a separate table.
    const parts = hasTable(database, 'session_part') ? readParts('session_part', 'ordinal') : [];
    return convertOpencodeV2Message({ ...message, type: row.type, ...(parts.length > 0 && { content: parts }) });
  }

  #parseRow({ id, data }: MessageRow): RawRecord {
    const parsed = parseObject(String(data));
    if (!parsed) this.#invalidRowCount++;
    return { id, ...parsed };
  }
}
