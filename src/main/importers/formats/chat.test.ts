import { expect, test } from 'vitest';
import { parseTranscriptContent, serializeJsonLines } from '../../testing/transcripts.ts';

const createToolCallMessage = (...toolCalls) => ({
  role: 'assistant',
  content: null,
  tool_calls: toolCalls.map(([id, name, input]) => ({
    id,
    function: { name, arguments: typeof input === 'string' ? input : JSON.stringify(input) },
  })),
});
const createToolResult = (id, content) => ({ role: 'tool', tool_call_id: id, content });
const MESSAGES = [
  { role: 'system', content: 'Obey this.' },
  { role: 'user', content: 'Go' },
  createToolCallMessage(
    ['a', 'write_file', { path: 'a.py' }],
    ['b', 'edit', { file_path: 'b.py' }],
    ['c', 'bash', { command: 'pytest' }],
  ),
  createToolResult('c', '<returncode>1</returncode>'),
  createToolResult('b', 'Error: no match'),
  createToolResult('a', 'Written.'),
];

test.each([
  JSON.stringify(MESSAGES),
  JSON.stringify({ model: 'm', messages: MESSAGES }),
  JSON.stringify({ trajectory: [{ action: 'ls' }], history: MESSAGES }),
  JSON.stringify({ request: { body: { messages: MESSAGES } } }),
  serializeJsonLines(MESSAGES),
])('OpenAI messages in layout %# produce their effects, and the system prompt is omitted', async (content) => {
  const { format, files, getEffectsByKind, items } = await parseTranscriptContent(content);
  expect([format, files, getEffectsByKind('command')[0].exitCode]).toEqual(['openai-chat', ['created a.py'], 1]);
  expect(JSON.stringify(items)).not.toContain('Obey');
});

test('a result with a reused id matches the latest tool call, and ids are unique within a step', async () => {
  const { getItemsByType } = await parseTranscriptContent([
    createToolCallMessage(['x', 'bash', { command: 'unanswered' }]),
    createToolCallMessage(['x', 'bash', { command: 'one' }], ['x', 'bash', '{"command": "tw']),
    { role: 'tool', tool_call_ids: ['x'], content: '1' },
    { role: 'tool', tool_call_ids: ['x'], content: '2' },
    { role: 'exit', content: '' },
  ]);
  const { parts } = getItemsByType('step')[1];
  expect(parts[1]).toMatchObject({ input: {}, invalid: '{"command": "tw' });
  expect(parts[1].id).not.toBe('x');
  expect(getItemsByType('result').map(({ step, callId }) => [step, callId])).toEqual([
    [3, 'x'],
    [3, parts[1].id],
  ]);
});

test('Anthropic messages contain tool results in the user role', async () => {
  const createToolUse = (id, input) => ({ type: 'tool_use', id, name: 'str_replace_based_edit_tool', input });
  const messages = [
    { role: 'user', content: 'Go' },
    {
      role: 'assistant',
      content: [
        createToolUse('a', { command: 'create', path: '/a.py' }),
        createToolUse('b', { command: 'str_replace', path: '/b.py' }),
      ],
    },
    {
      role: 'user',
      content: [
        { type: 'tool_result', tool_use_id: 'a', content: [{ type: 'text', text: 'ok' }] },
        { type: 'tool_result', tool_use_id: 'b', content: 'no', is_error: true },
        { type: 'text', text: 'Be careful' },
      ],
    },
  ];
  const { format, files, items } = await parseTranscriptContent(JSON.stringify({ system: 'Obey this.', messages }));
  expect([format, files]).toEqual(['anthropic-chat', ['created /a.py']]);
  expect(items.at(-1)).toMatchObject({ text: 'Be careful', midTurn: true });
});

test.each([
  ['String to replace not found in file.', false],
  ["The old text doesn't appear in b.py", false],
  ['Found 3 matches for the text. Add context.', false],
  ['The user rejected this edit.', false],
  ['File b.py was not modified', false],
  ['{"status": "failed"}', false],
  ['Edited b.py. No problems found.', true],
  ['The file src/errors/not_found.py has been updated.', true],
  ['{"error": null, "success": true}', true],
  ['[File: b.py (3 lines total)]\n1: raise Error("not found")', true],
  ['', true],
])('an edit with the result %j changed its file: %j', async (output, isChanged) => {
  const { files } = await parseTranscriptContent([
    createToolCallMessage(['a', 'edit', { path: 'b.py' }]),
    createToolResult('a', output),
  ]);
  expect(files).toEqual(isChanged ? ['modified b.py'] : []);
});
