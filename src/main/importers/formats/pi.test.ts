import { expect, test } from 'vitest';
import { parseTranscriptContent } from '../../testing/transcripts.ts';

const HEADER = { type: 'session', id: 's', cwd: '/work' };
const createEntry = (message, overrides) => ({ type: 'message', message, ...overrides });
const createUserEntry = (content, overrides) => createEntry({ role: 'user', content }, overrides);
const createCallEntry = (name, input) =>
  createEntry({
    role: 'assistant',
    stopReason: 'toolUse',
    content: [{ type: 'toolCall', id: 'c', name, arguments: input }],
  });
const createResultEntry = (text, isError) =>
  createEntry({ role: 'toolResult', toolCallId: 'c', content: [{ type: 'text', text }], isError });

test('a compaction of version 1 ends before the entry at its index, and a duplicate entry does not shift indexes', async () => {
  const firstEntry = createUserEntry('One', { timestamp: '2026-01-01T00:00:00Z' });
  const { getItemsByType, files } = await parseTranscriptContent([
    HEADER,
    firstEntry,
    firstEntry,
    { type: 'model_change' },
    createCallEntry('edit', { path: 'a.ts' }),
    createResultEntry('ok'),
    createUserEntry('Two'),
    { type: 'compaction', summary: 'S', firstKeptEntryIndex: 5, tokensBefore: 9 },
  ]);
  expect(getItemsByType('compaction')).toMatchObject([{ through: 4, tokensBefore: 9 }]);
  expect(files).toEqual(['modified /work/a.ts']);
});

test('in a tree, a different parent is a rewind, and firstKeptEntryId sets the cut point', async () => {
  const { types, getItemsByType, userInputTexts, title } = await parseTranscriptContent([
    HEADER,
    createUserEntry('One', { id: 'a', parentId: null }),
    createUserEntry('Left', { id: 'b', parentId: 'a' }),
    { type: 'branch_summary', id: 'c', parentId: 'a', summary: 'Tried left.' },
    createUserEntry('Right', { id: 'd', parentId: 'c' }),
    { type: 'compaction', id: 'e', parentId: 'd', summary: 'S', firstKeptEntryId: 'd' },
    { type: 'session_info', id: 'f', parentId: 'e', name: 'Forks' },
  ]);
  expect(types).toBe('meta user user rewind user user compaction');
  expect([getItemsByType('rewind')[0].after, getItemsByType('compaction')[0].through, title]).toEqual([2, 5, 'Forks']);
  expect(userInputTexts).toEqual(['One', 'Left', 'Right']);
});

test('commands of the agent and the user have effects, and a steering message has midTurn set', async () => {
  const { getEffectsByKind, getItemsByType } = await parseTranscriptContent([
    HEADER,
    createCallEntry('bash', { command: 'npm test' }),
    createResultEntry('1 failed\n\nCommand exited with code 1', true),
    createUserEntry('Skip that one'),
    createEntry({ role: 'bashExecution', command: 'npm run lint', output: 'ok', exitCode: 0 }),
    createEntry({ role: 'bashExecution', command: 'cat private', output: 'x', exitCode: 0, excludeFromContext: true }),
  ]);
  expect(getEffectsByKind('command')).toMatchObject([{ exitCode: 1 }, { command: 'npm run lint', exitCode: 0 }]);
  expect(getItemsByType('user')[0].midTurn).toBe(true);
});

test('the effects of nested tool calls depend on the status of each', async () => {
  const calls = [
    { name: 'edit', arguments: { path: 'a.ts' }, status: 'ok' },
    { name: 'edit', arguments: { path: 'failed.ts' }, status: 'error' },
    { name: 'write', arguments: { path: 'unfinished.ts' }, status: 'unfinished' },
    { name: 'bash', arguments: { command: 'npm test' }, status: 'error', error: 'Command exited with code 2' },
  ];
  const { files, getEffectsByKind, warnings } = await parseTranscriptContent([
    { type: 'session', cwd: '/work' },
    ...[
      { role: 'system', content: 'You are pi.' },
      { role: 'assistant', content: [{ type: 'toolCall', id: 'a', name: 'codemode', arguments: {} }] },
      { role: 'toolResult', toolCallId: 'a', content: 'Script completed', nestedCalls: { calls } },
    ].map((message) => ({ type: 'message', message })),
  ]);
  expect([files, warnings]).toEqual([['modified /work/a.ts'], []]);
  expect(getEffectsByKind('command')).toMatchObject([{ command: 'npm test', exitCode: 2 }]);
});

test("the note of a failed response does not change the generated id of a user's command", async () => {
  const parseCallId = async (stopReason) => {
    const { getItemsByType } = await parseTranscriptContent([
      HEADER,
      createEntry({ role: 'assistant', content: 'Partial', stopReason }),
      createEntry({ role: 'bashExecution', command: 'ls', output: '', exitCode: 0 }),
    ]);
    return getItemsByType('result')[0].callId;
  };
  expect([await parseCallId('stop'), await parseCallId('error')]).toEqual(['user_2', 'user_2']);
});
