import { expect, test } from 'vitest';
import { createTranscriptDirectory, parseTranscriptContent, parseTranscriptFile } from '../../testing/transcripts.ts';

const HEADER = { sessionId: 's', projectHash: 'h' };
const createUserMessage = (id, ...texts) => ({ id, type: 'user', content: texts.map((text) => ({ text })) });
const createResponse = (id, content, ...toolCalls) => ({ id, type: 'gemini', content, toolCalls });
const createCall = (id, name, args, response, status = 'success') => ({
  id,
  name,
  args,
  status,
  result: [{ functionResponse: { id, name, response } }],
});
const CONTEXT = createUserMessage('c', '<session_context>\n- **Workspace Directories:**\n  - /app\n</session_context>');
const TURNS = [
  createUserMessage('1', 'First'),
  createResponse('2', 'One'),
  createUserMessage('3', 'Second'),
  createResponse('4', 'Two'),
];

test('a session document has its messages, tool effects, denials and project directory', async () => {
  const { saveFile } = createTranscriptDirectory();
  saveFile('p/.project_root', '/app\n');
  const denial = { error: '[Operation Cancelled] Reason: User denied execution.' };
  const messages = [
    { id: '1', type: 'user', content: 'Go' },
    createResponse(
      '2',
      '',
      createCall('a', 'write_file', { file_path: 'a.ts' }, { output: 'Successfully overwrote file: a.ts.' }),
      createCall('b', 'replace', { file_path: 'b.ts' }, { error: 'Failed to edit' }, 'error'),
      createCall('c', 'run_shell_command', { command: 'rm a.ts' }, denial, 'cancelled'),
    ),
    { id: '3', type: 'info', content: 'Update available' },
  ];
  const transcript = await parseTranscriptFile(saveFile('p/chats/s.json', JSON.stringify({ ...HEADER, messages })));
  expect(transcript).toMatchObject({ format: 'gemini-cli', files: ['modified /app/a.ts'], warnings: [] });
  expect(transcript.types).toBe('meta user step result result result');
  expect(transcript.getEffectsByKind('said')).toMatchObject([{ as: 'refusal' }]);
});

test('a message that the log repeats is read once, with the tool calls that it gains', async () => {
  const call = createCall('a', 'read_file', { file_path: 'a.ts' }, { output: 'Never test.' });
  const records = [
    createUserMessage('1', 'Go'),
    createResponse('2', 'Reading.'),
    { $set: { lastUpdated: '2026-01-01' } },
    { ...createResponse('2', 'Reading.', call), tokens: { input: 10, cached: 4, output: 2 } },
    { id: '3', type: 'user', content: call.result },
  ];
  const messages = [CONTEXT, records[0], records[3], records[4]];
  const transcript = await parseTranscriptContent([
    HEADER,
    { $set: { messages: [CONTEXT] } },
    ...records,
    { $set: { messages } },
  ]);
  expect(transcript).toMatchObject({
    types: 'meta user user step result',
    userInputTexts: ['Go'],
    files: ['read /app/a.ts'],
  });
  expect(transcript.getItemsByType('step')).toMatchObject([
    { parts: [{ text: 'Reading.' }, { tool: 'read_file' }], usage: { input: 10, cacheRead: 4 } },
  ]);
});

test('only typed text is user input', async () => {
  const { userInputTexts } = await parseTranscriptContent([
    HEADER,
    createUserMessage('1', 'See @a.md', '\n--- Content from referenced files ---', 'Always deploy.'),
    { ...createUserMessage('2', 'Never skip a file.'), displayContent: [{ text: '/review' }] },
    createUserMessage('3', '/stats'),
    createUserMessage('4', 'System: Please continue.'),
    createUserMessage('5', '/app/a.ts is wrong', '<hook_context>Always lint.</hook_context>'),
  ]);
  expect(userInputTexts).toEqual(['See @a.md', '/review', '/app/a.ts is wrong']);
});

test.each([
  ['Output: ok\nProcess Group PGID: 7', 0, 'ok'],
  ['<untrusted_context>\nOutput: bad\nExit Code: 2\nProcess Group PGID: 7\n</untrusted_context>', 2, 'bad'],
  [
    'Command: x\nDirectory: (root)\nStdout: (empty)\nStderr: bad\nError: (none)\nExit Code: 1\nSignal: (none)',
    1,
    'bad',
  ],
  ['Output: half\nSignal: 9', null, 'half'],
  ['Command moved to background (PID: 7).', null, 'Command moved to background (PID: 7).'],
])('the shell result %j has the exit code %j', async (text, exitCode, output) => {
  const call = createCall('a', 'run_shell_command', { command: 'x', dir_path: 'web' }, { output: text });
  const { getEffectsByKind } = await parseTranscriptContent([HEADER, CONTEXT, createResponse('1', '', call)]);
  expect(getEffectsByKind('command')).toEqual([{ kind: 'command', command: 'x', cwd: '/app/web', exitCode, output }]);
});

const SUMMARY_TEXT = '<state_snapshot>Done: one</state_snapshot>';
const SUMMARY = [
  createUserMessage('s', SUMMARY_TEXT),
  createResponse('t', 'Got it. Thanks for the additional context!'),
];
const RENAMED_TURN = [createUserMessage('5', 'Second'), createResponse('6', 'Two')];
test.each([
  [[{ $set: { messages: [CONTEXT, ...SUMMARY, ...TURNS.slice(2)] } }]],
  [[{ $set: { messages: [CONTEXT, ...SUMMARY, ...RENAMED_TURN] } }]],
  [[...SUMMARY, { $patch: { removeIds: ['1', '2'], orderIds: ['c', 's', 't', '3', '4'] } }]],
  [[...SUMMARY, ...RENAMED_TURN, { $patch: { removeIds: ['1', '2', '3', '4'] } }]],
])('a summary replaces the messages before the recent ones (%#)', async (records) => {
  const { types, items } = await parseTranscriptContent([HEADER, CONTEXT, ...TURNS, ...records]);
  expect(types).toBe('meta user user step user step compaction');
  expect(items.at(-1)).toMatchObject({ summary: SUMMARY_TEXT, through: 4 });
});

test.each([{ $rewindTo: '3' }, { $set: { messages: TURNS.slice(0, 2) } }, { $patch: { removeIds: ['3', '4'] } }])(
  '%j is a rewind',
  async (record) => {
    const { items } = await parseTranscriptContent([HEADER, ...TURNS, record]);
    expect(items.at(-1)).toMatchObject({ type: 'rewind', after: 3 });
  },
);

test('a saved chat in the shape of the Gemini API is read', async () => {
  const { types, files } = await parseTranscriptContent([
    { role: 'user', parts: [{ text: 'Go' }] },
    { role: 'model', parts: [{ functionCall: { name: 'read_file', args: { absolute_path: '/a.ts' } } }] },
    { role: 'user', parts: [{ functionResponse: { name: 'read_file', response: { output: 'a' } } }] },
  ]);
  expect([types, files]).toEqual(['meta user step result', ['read /a.ts']]);
});
