import { join } from 'node:path';
import { expect, test } from 'vitest';
import {
  createOpencodeDatabase,
  createTranscriptDirectory,
  createOpencodeMessage as message,
  parseTranscriptContent,
  parseTranscriptFile,
  createOpencodeToolPart as tool,
} from '../../testing/transcripts.ts';

const createTextPart = (content, overrides) => ({ type: 'text', text: content, ...overrides });
const MESSAGES = [
  message(1, 'user', [createTextPart('Fix it'), createTextPart('Called the Read tool', { synthetic: true })], {
    summary: { diffs: [] },
  }),
  message(
    2,
    'assistant',
    [
      tool('bash', { command: 'npm test' }, { metadata: { exit: 1 } }),
      tool('write', { filePath: 'new.ts' }, { metadata: { exists: false } }),
      tool(
        'edit',
        { filePath: 'no.ts' },
        {
          status: 'error',
          error: 'The user rejected permission to use this specific tool call with the following feedback: Leave it',
        },
      ),
      tool('apply_patch', { patchText: '*** Update File: p.ts' }),
      tool('task', {}),
      { type: 'patch', files: ['/work/child.ts'] },
    ],
    { tokens: { input: 10, output: 1, cache: { read: 80, write: 10 } } },
  ),
  message(3, 'user', [createTextPart('And then?')]),
  message(4, 'user', [{ type: 'compaction', tail_start_id: 'msg-3' }]),
  message(5, 'assistant', [createTextPart('Half a')], { summary: true, error: { name: 'Aborted' } }),
  message(6, 'assistant', [createTextPart('A summary.')], { summary: true, finish: 'stop' }),
  message(7, 'user', [createTextPart('Continue', { synthetic: true })]),
];
const serializeExport = (messages) =>
  JSON.stringify({ info: { id: 's', directory: '/work', title: 'Fixing' }, messages }, null, 2);

test('an export produces tool calls with their results, and only the successful compaction', async () => {
  const { files, getEffectsByKind, getItemsByType, userInputTexts, title } = await parseTranscriptContent(
    serializeExport(MESSAGES),
  );
  expect(files).toEqual(['created /work/new.ts', 'modified /work/p.ts', 'modified /work/child.ts']);
  expect(getEffectsByKind('command')[0].exitCode).toBe(1);
  expect(getEffectsByKind('said')).toEqual([{ kind: 'said', as: 'refusal', text: 'Leave it', call: 'edit: no.ts' }]);
  expect(getItemsByType('step')).toMatchObject([{ usage: { input: 100 } }]);
  expect(getItemsByType('compaction')).toMatchObject([{ summary: 'A summary.', through: 9, tokensBefore: 100 }]);
  expect([title, ...userInputTexts]).toEqual(['Fixing', 'Fix it', 'And then?']);
});

test('only the complete parts of a running response are parsed', async () => {
  const parts = [tool('edit', { filePath: 'a.ts' }), tool('bash', {}, { status: 'running' })];
  const { types, files } = await parseTranscriptContent(
    serializeExport([MESSAGES[0], message(2, 'assistant', parts, { time: { created: 1 } })]),
  );
  expect([types, files]).toEqual(['meta user user step result', ['modified /work/a.ts']]);
});

test('a database session parses to the same items as its export', async () => {
  const path = join(createTranscriptDirectory().directory, 'opencode.db');
  const database = createOpencodeDatabase(path);
  database.insertSession('s', 'Fixing');
  database.insertSession('other', 'Other');
  for (const storedMessage of MESSAGES) database.upsertMessage('s', storedMessage);
  expect((await parseTranscriptFile(path, 's')).items).toEqual(
    (await parseTranscriptContent(serializeExport(MESSAGES))).items,
  );
  await expect(parseTranscriptFile(path)).rejects.toThrow('several sessions');
  await expect(parseTranscriptFile(path, 'none')).rejects.toThrow('no session "none"');
});
