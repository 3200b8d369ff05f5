import type { SessionInfo, Verification } from '../../shared/api.ts';
import { breathe } from '../../shared/breathe.ts';
import { messageOf } from '../../shared/errors.ts';
import { count } from '../../shared/text.ts';
import { findAlteredNotes } from './altered.ts';
import type { SessionHistory } from './history.ts';
import type { Ledger } from './ledger.ts';
import { decode, isIntact, type Row } from './rows.ts';
import { isDamage } from './storage-error.ts';

/** More would only bury the first, which is the one to look at. */
const MOST_PROBLEMS = 100;

interface VerifyOptions {
  /** Left out, all of them. */
  session?: string;
  signal?: AbortSignal;
  progress?(done: number, total: number): void;
}

/** Checks the file and recomputes each chain. No problem quotes what an event holds. */
export async function verifyLedger(ledger: Ledger, options: VerifyOptions = {}): Promise<Verification> {
  const { session, signal, progress } = options;
  const problems: string[] = [];
  let found = 0;
  const report = (problem: string) => {
    if (++found <= MOST_PROBLEMS) problems.push(problem);
  };
  /** A damaged page makes SQLite throw. That is a finding, and the other sessions may be whole. */
  const reportDamage = (subject: string, error: unknown) => {
    if (!isDamage(error)) throw error;
    report(`${subject} cannot be read: ${messageOf(error)}.`);
  };

  let sessions: SessionInfo[] = [];
  try {
    sessions = session === undefined ? ledger.sessions() : [ledger.session(session)];
  } catch (error) {
    reportDamage('The list of sessions', error);
  }
  const total = sessions.reduce((sum, { events }) => sum + events, 0);
  let done = 0;
  progress?.(done, total);
  const checkingFile = ledger.storage.findDamage('integrity_check', signal);
  // It is awaited only after the chains, and not at all if they are cancelled.
  checkingFile.catch(() => {});
  for (const { id } of sessions) {
    try {
      for await (const batch of checkSession(ledger, id, signal)) {
        for (const problem of batch.problems) report(`Session ${id}: ${problem}.`);
        done = Math.min(total, done + batch.events);
        progress?.(done, total);
      }
    } catch (error) {
      reportDamage(`Session ${id}`, error);
    }
    await breathe();
  }
  const ofFile = (await checkingFile).map((finding) => `The database file is damaged: ${finding}`);
  const listed = [...ofFile, ...problems].slice(0, MOST_PROBLEMS);
  const more = ofFile.length + found - listed.length;
  return { ok: listed.length === 0, problems: more > 0 ? [...listed, `And ${count(more, 'more problem')}.`] : listed };
}

async function* checkSession(ledger: Ledger, id: string, signal?: AbortSignal) {
  // One statement, so that the count and the rows agree even while another process appends.
  const extent = ledger.statement(
    `SELECT events, coalesce((SELECT max(seq) FROM events WHERE session = id), 0) AS last
     FROM sessions WHERE id = ? AND NOT hidden`,
  );
  const stored = extent.get(id) as { events: number; last: number } | undefined;
  if (!stored) return;
  if (stored.events !== stored.last) {
    yield { events: 0, problems: [`it should have ${count(stored.events, 'event')} but ends at ${stored.last}`] };
  }
  const history = ledger.history(id);
  let previous = 0;
  for await (const rows of history.scanRows({ to: stored.last }, signal)) {
    // A session that is being deleted loses its rows a batch at a time, which is no damage.
    if (!extent.get(id)) return;
    const problems = rows.flatMap((row) => {
      const problem = row.seq === previous + 1 ? checkRow(row, history) : describeGap(previous + 1, row.seq - 1);
      previous = row.seq;
      return problem ?? [];
    });
    yield { events: rows.length, problems };
  }
  const problems = findAlteredNotes(history).map(
    ({ about }) => `event ${about} was altered before the session was exported or forked`,
  );
  yield { events: 0, problems };
}

function describeGap(from: number, to: number): string {
  return from === to ? `event ${from} is missing` : `events ${from} to ${to} are missing`;
}

function checkRow(row: Row, history: SessionHistory): string | undefined {
  if (!isIntact(row)) return `event ${row.seq} does not match its digest`;
  // Nearly every row names its type first, and so need not be parsed.
  if (row.type !== 'checkpoint' && row.body.startsWith(`{"type":"${row.type}",`)) return undefined;
  const event = decode(row);
  if (event.type !== row.type) return `event ${row.seq} is filed under the wrong type`;
  if (event.type === 'checkpoint' && (event.through >= row.seq || history.digest(event.through) !== event.digest)) {
    return `checkpoint ${row.seq} does not match the events up to ${event.through} that it covers`;
  }
  return undefined;
}
