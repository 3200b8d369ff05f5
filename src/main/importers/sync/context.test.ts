import { join } from 'node:path';
import { zstdCompressSync } from 'node:zlib';
import Database from 'better-sqlite3';
import { describe, expect, onTestFinished, test } from 'vitest';
import { loadContext } from '../../engine/context/load.ts';
import { Ledger } from '../../ledger/ledger.ts';
import {
  createOpencodeDatabase,
  createOpencodeMessage,
  createOpencodeToolPart,
  createTranscriptDirectory,
  serializeJsonLines,
} from '../../testing/transcripts.ts';
import { importTranscript } from './import.ts';

function createFixture() {
  let ledger: Ledger;
  const { directory, saveFile } = createTranscriptDirectory();
  onTestFinished(() => ledger.close());
  ledger = new Ledger(directory);
  async function importPath(path) {
    const job = { signal: new AbortController().signal, reportProgress() {} };
    const { result } = await importTranscript(ledger, { path }, job);
    const history = ledger.getHistory(result.session);
    const { checkpoint, recent } = loadContext(history);
    return {
      ...result,
      title: ledger.getSession(result.session).title,
      summary: checkpoint?.summary,
      texts: recent.entries.map(({ event }) => event.text ?? event.parts[0].text ?? event.parts[0].tool),
      notes: history.findAll('note').map(({ text }) => text),
      effects: history.findAll('result').flatMap(({ effects }) => effects ?? []),
      syntheticCount: history.findAll('user').filter(({ harness }) => harness).length,
    };
  }
  return { directory, saveFile, importPath, importContent: (content) => importPath(saveFile('transcript', content)) };
}

describe('pi', () => {
  const HEADER = { type: 'session', id: 's', cwd: '/work' };
  const createEntry = (id, parentId, message = { role: 'user', content: id }) => ({
    type: 'message',
    id,
    parentId,
    message,
  });

  test.each(['error', 'aborted'])(
    'a response with stopReason %s is a note, and not in the context',
    async (stopReason) => {
      const { texts, notes } = await createFixture().importContent([
        HEADER,
        createEntry('a', null),
        createEntry('b', 'a', { role: 'assistant', content: 'I will del', stopReason, errorMessage: 'terminated' }),
        createEntry('c', 'b', { role: 'assistant', content: [], stopReason, errorMessage: '402 No credit' }),
        createEntry('d', 'c'),
      ]);
      expect(texts).toEqual(['a', 'd']);
      expect(notes).toEqual([expect.stringContaining('terminated'), expect.stringContaining('402 No credit')]);
    },
  );

  test('the context is the path to the leaf, after every entry of a tree', async () => {
    const parentIndexes = [null, 0, 1, 2, 1, 4, 3, 5, 2, null, 6, 7, 9];
    const entries = parentIndexes.map((parent, index) =>
      createEntry(`e${index}`, parent === null ? null : `e${parent}`),
    );
    const getPath = (index) => (index === null ? [] : [...getPath(parentIndexes[index]), `e${index}`]);
    const { importContent } = createFixture();
    const sessions = new Set();
    for (const index of entries.keys()) {
      const { session, texts, warnings } = await importContent([HEADER, ...entries.slice(0, index + 1)]);
      expect([texts, warnings]).toEqual([getPath(index), []]);
      sessions.add(session);
    }
    expect(sessions.size).toBe(1);
  });

  test('a return to a branch restores its compaction, and does not repeat its effects', async () => {
    const call = { type: 'toolCall', id: 'x', name: 'bash', arguments: { command: 'npm test' } };
    const { summary, texts, effects } = await createFixture().importContent([
      HEADER,
      createEntry('a', null),
      createEntry('b', 'a'),
      createEntry('c', 'b', { role: 'assistant', content: [call], stopReason: 'toolUse' }),
      createEntry('d', 'c', { role: 'toolResult', toolCallId: 'x', content: 'ok' }),
      { type: 'compaction', id: 'e', parentId: 'd', summary: 'S', firstKeptEntryId: 'c' },
      createEntry('f', 'a'),
      createEntry('g', 'e'),
    ]);
    expect([summary, texts, effects.length]).toEqual(['S', ['bash', 'g'], 1]);
  });
});

describe('opencode', () => {
  const createMessage = (index, role, text, info) =>
    createOpencodeMessage(index, role, text ? [{ type: 'text', text }] : [], info);
  const serializeExport = (messages, info) =>
    JSON.stringify({ info: { id: 's', directory: '/work', ...info }, messages });
  const MESSAGES = ['a', 'b', 'c', 'd'].map((text, index) =>
    createMessage(index, index % 2 ? 'assistant' : 'user', text),
  );
  const REVERT = { messageID: 'msg-2' };

  test('a summary without a finish reason replaces nothing', async () => {
    const messages = [MESSAGES[0], createMessage(1, 'assistant', '## Go', { summary: true }), ...MESSAGES.slice(2)];
    expect(await createFixture().importContent(serializeExport(messages))).toMatchObject({
      summary: undefined,
      texts: ['a', 'c', 'd'],
      warnings: [expect.stringContaining('did not finish')],
    });
  });

  test('a revert is a rewind, and undoing it produces a session with all messages', async () => {
    const { importContent } = createFixture();
    const { session } = await importContent(serializeExport(MESSAGES));
    expect(await importContent(serializeExport(MESSAGES, { revert: REVERT }))).toMatchObject({
      session,
      texts: ['a', 'b'],
    });
    expect(await importContent(serializeExport(MESSAGES))).toMatchObject({
      texts: ['a', 'b', 'c', 'd'],
      warnings: [expect.stringContaining('no longer matches')],
    });
  });

  test('a revert is read from the database', async () => {
    const { directory, importPath } = createFixture();
    const path = join(directory, 'opencode.db');
    const store = createOpencodeDatabase(path);
    store.insertSession('s', 'Title');
    for (const message of MESSAGES) store.upsertMessage('s', message);
    new Database(path)
      .exec(`ALTER TABLE session ADD revert TEXT; UPDATE session SET revert = '${JSON.stringify(REVERT)}'`)
      .close();
    expect((await importPath(path)).texts).toEqual(['a', 'b']);
  });

  test('a failed response is a note, and stays in the context only if the user aborted it', async () => {
    const error = { name: 'APIError', data: { message: '402 No credit' } };
    const { texts, notes, effects } = await createFixture().importContent(
      serializeExport([
        MESSAGES[0],
        createMessage(1, 'assistant', '', { error }),
        createOpencodeMessage(2, 'assistant', [createOpencodeToolPart('edit', { filePath: 'a.ts' })], { error }),
        createMessage(3, 'assistant', 'partial', { error: { name: 'MessageAbortedError' } }),
      ]),
    );
    expect(texts).toEqual(['a', 'partial']);
    expect(notes).toEqual(['402', '402', 'Aborted'].map((text) => expect.stringContaining(text)));
    expect(effects).toMatchObject([{ path: '/work/a.ts' }]);
  });

  test('the prompts of a child session are synthetic', async () => {
    expect((await createFixture().importContent(serializeExport(MESSAGES, { parentID: 'p' }))).syntheticCount).toBe(2);
  });
});

describe('Codex', () => {
  const createRollout = (id, texts, history_base) => [
    { type: 'session_meta', payload: { id, cwd: '/work', history_base } },
    ...texts.map((text) => ({ type: 'response_item', payload: { type: 'message', role: 'user', content: text } })),
  ];
  const createBase = (thread_id, records) => ({
    thread_id,
    end_byte_offset: Buffer.byteLength(serializeJsonLines(records)),
  });
  const getPath = (day, ids) => `codex/sessions/2026/01/0${day}/rollout-2026-01-0${day}T00-00-00-${ids}.jsonl`;
  const FIRST = createRollout('thread', ['一', 'two', 'three']);
  const SECOND = createRollout('thread', ['three again'], createBase('thread', FIRST.slice(0, 3)));

  test('the rollouts that edits create extend one session, which has the name from the index', async () => {
    const { saveFile, importPath } = createFixture();
    saveFile(
      'codex/session_index.jsonl',
      [
        ['thread', 'Old'],
        ['thread', 'New'],
        ['other', 'thread'],
      ].map(([id, thread_name]) => ({ id, thread_name })),
    );
    const firstPath = saveFile(getPath(1, 'thread'), FIRST);
    const { session } = await importPath(firstPath);
    const expected = { session, title: 'New', warnings: [] };
    expect(await importPath(saveFile(getPath(2, 'thread_r2'), SECOND))).toMatchObject({
      ...expected,
      texts: ['一', 'two', 'three again'],
    });
    const third = createRollout('thread', ['two again'], createBase('thread', FIRST.slice(0, 2)));
    expect(await importPath(saveFile(getPath(3, 'thread_r3'), third))).toMatchObject({
      ...expected,
      texts: ['一', 'two again'],
    });
    const fourth = createRollout('thread', ['last'], createBase('r3', third));
    expect(await importPath(saveFile(getPath(4, 'thread_r4'), fourth))).toMatchObject({
      ...expected,
      texts: ['一', 'two again', 'last'],
    });
    expect(await importPath(firstPath)).toMatchObject({ session, warnings: [expect.stringContaining('older copy')] });
  });

  test('a base can be archived and compressed', async () => {
    const { saveFile, importPath } = createFixture();
    saveFile('codex/archived_sessions/rollout-1-thread.jsonl.zst', zstdCompressSync(serializeJsonLines(FIRST)));
    expect((await importPath(saveFile(getPath(2, 'thread_r2'), SECOND))).texts).toEqual(['一', 'two', 'three again']);
  });

  test('a fork is another session, with only the prefix that it inherits', async () => {
    const { saveFile, importPath } = createFixture();
    const parent = await importPath(saveFile(getPath(1, 'thread'), FIRST));
    const fork = await importPath(
      saveFile(getPath(2, 'fork'), createRollout('fork', ['new'], createBase('thread', FIRST.slice(0, 2)))),
    );
    expect(fork).toMatchObject({ texts: ['一', 'new'], events: 4, warnings: [] });
    expect(fork.session).not.toBe(parent.session);
  });

  test('a missing base produces a warning', async () => {
    const { saveFile, importPath } = createFixture();
    expect(await importPath(saveFile(getPath(2, 'thread_r2'), SECOND))).toMatchObject({
      texts: ['three again'],
      warnings: [expect.stringContaining('was not found')],
    });
  });
});
