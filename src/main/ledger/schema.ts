/** `sessions.hidden` is 0 for a listed session, 1 while one is being created, and this until one is fully erased. */
export const DELETED = 2;

/** Script N takes a ledger from format N to N + 1. A released script never changes. */
export const MIGRATIONS: readonly string[] = [
  `
  -- Apart from id and hidden, every column is derived from the session's events.
  CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    hidden INTEGER NOT NULL,
    title TEXT NOT NULL DEFAULT '',
    cwd TEXT,
    format TEXT,
    events INTEGER NOT NULL DEFAULT 0,
    cost REAL NOT NULL DEFAULT 0,
    updatedAt INTEGER NOT NULL
  );

  -- The body comes last, so that the other columns are read without it.
  CREATE TABLE events (
    session TEXT NOT NULL,
    seq INTEGER NOT NULL,
    type TEXT NOT NULL,
    digest TEXT NOT NULL,
    body TEXT NOT NULL,
    UNIQUE (session, seq)
  );
  CREATE INDEX events_by_type ON events (session, type, seq);

  CREATE TRIGGER events_never_change BEFORE UPDATE ON events
  BEGIN SELECT RAISE(ABORT, 'the ledger only grows'); END;

  CREATE TRIGGER events_go_with_their_session BEFORE DELETE ON events
  WHEN EXISTS (SELECT 1 FROM sessions WHERE id = OLD.session AND NOT hidden)
  BEGIN SELECT RAISE(ABORT, 'the ledger only grows'); END;

  -- The facts up to seq. A missing or damaged snapshot only costs a replay.
  CREATE TABLE snapshots (
    session TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    seq INTEGER NOT NULL,
    digest TEXT NOT NULL,
    body TEXT NOT NULL,
    UNIQUE (session, seq)
  );

  -- Where an imported session came from. A lost row only means that the next import starts a new session.
  CREATE TABLE sources (
    session TEXT PRIMARY KEY REFERENCES sessions (id) ON DELETE CASCADE,
    identity TEXT NOT NULL,
    path TEXT NOT NULL,
    key TEXT NOT NULL,
    name TEXT,
    title TEXT NOT NULL,
    head INTEGER NOT NULL,
    cuts TEXT NOT NULL
  );
  CREATE INDEX sources_by_identity ON sources (identity);
  `,
];
