import Database from 'better-sqlite3';
import { onTestFinished } from 'vitest';
import { Ledger } from '../ledger/ledger.ts';
import { createTemporaryDirectory } from './workspace.ts';

export function createLedgerFixture(dataDir = createTemporaryDirectory()) {
  const ledger = new Ledger(dataDir);
  onTestFinished(() => ledger.close());
  return {
    dataDir,
    ledger,
    /** Creates a session that contains `events`. */
    async createSession(events) {
      const { id } = await ledger.createSession((id) => void ledger.append(id, events));
      return { id, history: ledger.getHistory(id) };
    },
    /** Runs `sql` with the ledger's triggers disabled, to simulate disk corruption or an external write. */
    corruptDatabase(sql: string) {
      const database = new Database(ledger.file);
      const triggers = database.prepare("SELECT name, sql FROM sqlite_schema WHERE type = 'trigger'").all();
      for (const { name } of triggers) database.exec(`DROP TRIGGER ${name}`);
      database.exec(sql);
      for (const trigger of triggers) database.exec(trigger.sql);
      database.close();
    },
  };
}

export const createUserEvent = (text: string) => ({ type: 'user', text });
export const createUserEvents = (eventCount: number) =>
  Array.from({ length: eventCount }, (_, index) => createUserEvent(`message ${index + 1}`));
