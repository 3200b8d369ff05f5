import { expect, test } from 'vitest';
import { parseTranscriptContent } from '../../testing/transcripts.ts';

const createItem = (payload) => ({ type: 'response_item', payload });
const createMeta = (fields) => ({ type: 'session_meta', payload: { id: 't', cwd: '/work', ...fields } });
const createPrompt = (text) => createItem({ type: 'message', role: 'user', content: [{ type: 'input_text', text }] });
const createExchange = (name, input, output) => [
  createItem({ type: 'function_call', call_id: name, name, arguments: JSON.stringify(input) }),
  createItem({ type: 'function_call_output', call_id: name, output }),
];
const createScript = (input, result) => [
  createItem({ type: 'custom_tool_call', call_id: 'c', name: 'exec', input }),
  createItem({
    type: 'custom_tool_call_output',
    call_id: 'c',
    output: [{ type: 'input_text', text: JSON.stringify(result) }],
  }),
];
const START = createExchange(
  'exec_command',
  { cmd: 'pytest', workdir: 'api' },
  'Process running with session ID 7\nOutput:\na\n',
);
const POLL = createExchange('write_stdin', { session_id: 7 }, 'Process exited with code 1\nOutput:\nb');
const EXIT_EVENT = {
  type: 'event_msg',
  payload: { type: 'exec_command_end', call_id: 'exec_command', exit_code: 1, aggregated_output: 'a\nb' },
};

test.each([
  ['a poll', [...START, ...POLL]],
  ['an event', [...START, EXIT_EVENT, ...createExchange('update_plan', {}, 'ok')]],
  ['an event and a poll', [...START, EXIT_EVENT, ...POLL]],
  [
    'a script',
    [
      ...createScript('text(await tools.exec_command({cmd: "pytest", workdir: "api"}))', {
        output: 'a\n',
        session_id: 7,
      }),
      ...createScript('text(await tools.write_stdin({session_id: 7}))', { output: 'b', exit_code: 1 }),
    ],
  ],
])('a command that outlives its tool call is a process until %s reports its exit', async (_, records) => {
  const { getEffectsByKind } = await parseTranscriptContent([createMeta(), ...records]);
  expect(getEffectsByKind('process')).toMatchObject([
    { id: '7', state: 'running', command: 'pytest', cwd: '/work/api' },
    { id: '7', state: 'ended', exitCode: 1, output: 'a\nb' },
  ]);
});

test('a command that the user ran and a loaded skill have effects, and are not user input', async () => {
  const { getItemsByType, userInputTexts } = await parseTranscriptContent([
    createMeta(),
    createPrompt(
      '<user_shell_command>\n<command>\npytest\n</command>\n<result>\nExit code: 1\nDuration: 0.2 seconds\nOutput:\n1 failed\n</result>\n</user_shell_command>',
    ),
    createPrompt('<skill>\n<name>notes</name>\n<path>/skills/notes/SKILL.md</path>\nBe brief.\n</skill>'),
  ]);
  expect(userInputTexts).toEqual([]);
  expect(getItemsByType('user').flatMap(({ effects }) => effects)).toEqual([
    { kind: 'command', command: 'pytest', cwd: '/work', exitCode: 1, output: '1 failed\n' },
    { kind: 'file', path: '/skills/notes/SKILL.md', change: 'read' },
  ]);
});

test("a parent agent's prompt is the title of the session, and is not user input", async () => {
  const records = [createMeta({ source: { subagent: 'review' } }), createPrompt('Never edit a file.')];
  expect(await parseTranscriptContent(records)).toMatchObject({
    types: 'meta user',
    userInputTexts: [],
    title: 'Never edit a file.',
  });
});
