import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { expect, test } from 'vitest';
import { createLedgerFixture, createUserEvent } from '../testing/ledger.ts';
import { createTemporaryDirectory } from '../testing/workspace.ts';
import { openDatabase } from './database.ts';
import { MIGRATIONS } from './schema.ts';

const createLedgerPath = () => join(createTemporaryDirectory(), 'ledger.db');
const listTables = (database) => database.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'").pluck().all();

test('only the owner can access the data directory, the database and its sidecar files', async () => {
  const { dataDir, createSession } = createLedgerFixture(join(createTemporaryDirectory(), 'data'));
  await createSession([createUserEvent('private')]);
  const names = readdirSync(dataDir);
  expect(names).toContain('ledger.db-wal');
  expect(['.', ...names].filter((name) => statSync(join(dataDir, name)).mode & 0o077)).toEqual([]);
});

test('a failed migration is rolled back, and a successful one runs once', () => {
  const file = createLedgerPath();
  openDatabase(file).close();
  const migrations = [...MIGRATIONS, 'CREATE TABLE added (a)'];
  expect(() => openDatabase(file, [...migrations, 'NOT SQL'])).toThrow('syntax error');
  const unmigrated = openDatabase(file);
  expect(listTables(unmigrated)).not.toContain('added');
  unmigrated.close();
  openDatabase(file, migrations).close();
  const migrated = openDatabase(file, migrations);
  expect(listTables(migrated)).toContain('added');
  migrated.close();
});

test.each([
  ['a newer Pleat', (file) => openDatabase(file, [...MIGRATIONS, 'CREATE TABLE added (a)']).close()],
  ['not a Pleat ledger', (file) => new Database(file).exec('CREATE TABLE theirs (a)').close()],
  ['not a Pleat ledger', (file) => new Database(file).exec('CREATE TABLE theirs (a); PRAGMA user_version = 9').close()],
  ['damaged', (file) => writeFileSync(file, 'This is some other file. '.repeat(400))],
  [
    'damaged',
    (file) => {
      openDatabase(file).close();
      writeFileSync(file, readFileSync(file).fill(0xff, 100, 4096));
    },
  ],
])('a file that is rejected as "%s" is not modified (%#)', (expectedMessage, createFile) => {
  const file = createLedgerPath();
  createFile(file);
  const originalBytes = readFileSync(file);
  expect(() => openDatabase(file)).toThrow(expectedMessage);
  expect(readFileSync(file).equals(originalBytes)).toBe(true);
});

test('a file at the path of the data directory is reported', () => {
  const file = createLedgerPath();
  writeFileSync(file, '');
  expect(() => openDatabase(join(file, 'ledger.db'))).toThrow('its parent path is not a directory');
});

test('a full disk is reported, loses no event, and writes succeed once space is available', async () => {
  const { ledger, createSession } = createLedgerFixture();
  const { id, history } = await createSession([createUserEvent('kept')]);
  ledger.queryValue('PRAGMA max_page_count = 1');
  expect(() => ledger.append(id, [createUserEvent('small'), createUserEvent('x'.repeat(100_000))])).toThrow(
    'the disk is full',
  );
  expect(history.read()).toMatchObject([{ text: 'kept' }]);
  ledger.queryValue('PRAGMA max_page_count = 1000');
  expect(ledger.append(id, [createUserEvent('x'.repeat(100_000))])).toBe(2);
});
