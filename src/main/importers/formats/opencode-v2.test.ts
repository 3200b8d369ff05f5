import { join } from 'node:path';
import Database from 'better-sqlite3';
import { expect, test } from 'vitest';
import {
  createOpencodeDatabase,
  createOpencodeMessage,
  createTranscriptDirectory,
  parseTranscriptContent,
  parseTranscriptFile,
} from '../../testing/transcripts.ts';
import { listOpencodeSessions } from './opencode-store.ts';

const createToolPart = (name, input, state) => ({
  type: 'tool',
  id: `call-${name}`,
  name,
  state: { status: 'completed', input, content: [{ type: 'text', text: `From ${name}` }], ...state },
});
const MESSAGES = [
  { type: 'user', text: 'Fix it' },
  { type: 'synthetic', text: 'A reminder' },
  {
    type: 'assistant',
    tokens: { input: 10, output: 1, cache: { read: 90 } },
    content: [
      { type: 'text', text: 'Looking.' },
      createToolPart('edit', { path: 'a.ts' }),
      createToolPart('write', { path: 'failed.ts' }, { status: 'error', error: { message: 'No' } }),
      createToolPart('shell', { command: 'npm test' }, { metadata: { exit: 1 } }),
    ],
  },
  { type: 'compaction', status: 'failed', error: { message: 'Overloaded' } },
  { type: 'compaction', status: 'completed', summary: 'Edited a.ts.' },
  { type: 'compaction', status: 'completed', summary: '', native: {} },
  { type: 'assistant', content: [{ type: 'text', text: 'Interrupted' }] },
  { type: 'idle', outcome: 'interrupted' },
].map((message, index) => ({ id: `msg-${9 - index}`, time: { created: Date.UTC(2026, 1) }, ...message }));

const parseExport = () =>
  parseTranscriptContent(JSON.stringify({ info: { id: 's', location: { directory: '/work' } }, messages: MESSAGES }));

test('an export of opencode 2 produces its user inputs, effects and summaries', async () => {
  const { format, userInputTexts, files, getEffectsByKind, getItemsByType, warnings } = await parseExport();
  expect([format, userInputTexts, files, warnings]).toEqual(['opencode', ['Fix it'], ['modified /work/a.ts'], []]);
  expect(getEffectsByKind('command')).toMatchObject([{ command: 'npm test', exitCode: 1 }]);
  expect(getItemsByType('compaction')).toMatchObject([
    { summary: 'Edited a.ts.', tokensBefore: 100 },
    { summary: null },
  ]);
  expect(getItemsByType('step').at(-1).parts).toEqual([{ type: 'text', text: 'Interrupted' }]);
});

test('in an upgraded database a session is listed once, and read from the most recently updated schema', async () => {
  const path = join(createTranscriptDirectory().directory, 'opencode.db');
  const versionOneDatabase = createOpencodeDatabase(path);
  for (const id of ['s', 'untouched']) versionOneDatabase.insertSession(id, 'Old');
  versionOneDatabase.upsertMessage('s', createOpencodeMessage(1, 'user', [{ type: 'text', text: 'Only the start' }]));
  const database = new Database(path);
  database.exec(`CREATE TABLE session_v2 AS SELECT * FROM session;
    UPDATE session_v2 SET title = 'New', time_updated = time_updated + 1 WHERE id = 's';
    CREATE TABLE session_message (id, session_id, type, seq, time_created, data);
    CREATE TABLE session_part (message_id, ordinal, data)`);
  for (const [seq, { id, type, content = [], ...data }] of MESSAGES.entries()) {
    database
      .prepare("INSERT INTO session_message VALUES (?, 's', ?, ?, 0, ?)")
      .run(id, type, seq, JSON.stringify(data));
    for (const [ordinal, part] of content.entries()) {
      database.prepare('INSERT INTO session_part VALUES (?, ?, ?)').run(id, ordinal, JSON.stringify(part));
    }
  }
  database.close();
  expect(listOpencodeSessions(path, 10).map(({ key, title }) => `${key} ${title}`)).toEqual(['s New', 'untouched Old']);
  expect((await parseTranscriptFile(path, 's')).items).toEqual((await parseExport()).items);
});
