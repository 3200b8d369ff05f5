import type { Ledger } from './ledger.ts';

/** Each candidate costs a comparison with the file, and many runs of one task have the same identity. */
const MAX_CANDIDATES = 10;
const FROM_LISTED_SOURCES_SQL = 'FROM sources JOIN sessions ON id = session WHERE NOT hidden';

/** The source transcript of an imported session. */
export interface StoredSource {
  session: string;
  /** A hash of the transcript's first events. */
  identity: string;
  path: string;
  /** Identifies the session when `path` is a database. Otherwise empty. */
  key: string;
  /** The other agent's most recent id for the session. */
  name: string | null;
  title: string;
  /** The sequence number of the last imported event. */
  head: number;
  /** The positions at which an import ended on a possibly incomplete step. */
  cuts: number[];
}

export function saveSource(ledger: Ledger, source: StoredSource): void {
  ledger
    .prepareStatement(
      'INSERT OR REPLACE INTO sources VALUES (@session, @identity, @path, @key, @name, @title, @head, @cuts)',
    )
    .run({ ...source, cuts: JSON.stringify(source.cuts) });
}

/** Sources with the same `path` come first, then the newest. */
export function findSourcesByIdentity(ledger: Ledger, identity: string, path: string): StoredSource[] {
  const rows = ledger
    .prepareStatement(
      `SELECT sources.* ${FROM_LISTED_SOURCES_SQL} AND identity = ? ORDER BY path = ? DESC, sessions.rowid DESC LIMIT ?`,
    )
    .all(identity, path, MAX_CANDIDATES) as (StoredSource & { cuts: string })[];
  return rows.map((row) => ({ ...row, cuts: JSON.parse(row.cuts) }));
}

/** Oldest first. */
export function listImportedOrigins(ledger: Ledger): Pick<StoredSource, 'session' | 'path' | 'key'>[] {
  return ledger
    .prepareStatement(`SELECT session, path, key ${FROM_LISTED_SOURCES_SQL} ORDER BY sessions.rowid`)
    .all() as StoredSource[];
}

/** False once the session has been deleted. */
export function isImportedSessionListed(ledger: Ledger, session: string): boolean {
  return ledger.queryValue(`SELECT 1 ${FROM_LISTED_SOURCES_SQL} AND id = ?`, session) !== undefined;
}
