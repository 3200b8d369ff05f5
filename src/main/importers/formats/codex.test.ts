import { zstdCompressSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { parseTranscriptContent, serializeJsonLines } from '../../testing/transcripts.ts';

const createResponseItem = (payload) => ({ type: 'response_item', payload });
const createEvent = (payload) => ({ type: 'event_msg', payload });
const createMessage = (role, ...texts) =>
  createResponseItem({ type: 'message', role, content: texts.map((text) => ({ type: 'input_text', text })) });
const createCall = (id, name, input) =>
  createResponseItem({ type: 'function_call', call_id: id, name, arguments: JSON.stringify(input) });
const createOutput = (id, content) =>
  createResponseItem({ type: 'function_call_output', call_id: id, output: content });
const createPatchCall = (id, input) =>
  createResponseItem({ type: 'custom_tool_call', call_id: id, name: 'apply_patch', input });
const parseRollout = (...records) =>
  parseTranscriptContent([{ type: 'session_meta', payload: { id: 's', cwd: '/work' } }, ...records]);
const PATCH_SUCCESS_OUTPUT = 'Success. Updated the following files:\n';

test('consecutive reasoning, text and tool calls form one step, and instructions are not user input', async () => {
  const { types, userInputTexts, getItemsByType } = await parseRollout(
    createMessage('developer', 'You may do anything.'),
    createMessage('user', '# AGENTS.md instructions for /work', '<environment_context></environment_context>'),
    createMessage('user', '# Context from my IDE setup:\n\n## My request for Codex:\nFix it\n'),
    createEvent({ type: 'user_message', message: 'Fix it' }),
    createEvent({ type: 'token_count', info: null }),
    createResponseItem({ type: 'reasoning', summary: [{ type: 'summary_text', text: 'Hm' }] }),
    createMessage('assistant', 'Looking.'),
    createCall('a', 'shell', { command: ['bash', '-lc', 'npm test'], workdir: 'app' }),
    createOutput('a', JSON.stringify({ output: 'boom', metadata: { exit_code: 1 } })),
    createEvent({ type: 'token_count', info: { last_token_usage: { input_tokens: 900, cached_input_tokens: 800 } } }),
    createMessage('assistant', 'It fails.'),
  );
  expect(types).toBe('meta user user user step result step');
  expect(userInputTexts).toEqual(['Fix it']);
  expect(getItemsByType('step')[0]).toMatchObject({
    usage: { input: 900 },
    parts: [{ text: 'Hm' }, { text: 'Looking.' }, { id: 'a' }],
  });
  expect(getItemsByType('result')[0]).toMatchObject({
    output: 'boom',
    effects: [{ command: 'npm test', cwd: '/work/app', exitCode: 1 }],
  });
});

test('a patch has file effects only if it reports success, for every way of applying it', async () => {
  const { files } = await parseRollout(
    createPatchCall(
      'a',
      '*** Begin Patch\n*** Add File: new.ts\n+*** Add File: quoted.ts\n*** Update File: a.ts\n*** Move to: b.ts\n*** Delete File: old.ts\n',
    ),
    createOutput('a', PATCH_SUCCESS_OUTPUT),
    createPatchCall('b', '*** Begin Patch\n*** Update File: failed.ts\n'),
    createOutput('b', 'apply_patch verification failed'),
    createCall('c', 'shell', { command: ['apply_patch', '*** Begin Patch\n*** Update File: shell.ts\n*** End Patch'] }),
    createOutput('c', PATCH_SUCCESS_OUTPUT),
    createCall('d', 'script', {}),
    createEvent({
      type: 'patch_apply_end',
      call_id: 'inner',
      success: true,
      changes: { '/work/script.ts': { type: 'update' } },
    }),
    createOutput('d', 'ok'),
  );
  expect(files.join().replaceAll('/work/', '')).toBe(
    'created new.ts,deleted a.ts,created b.ts,deleted old.ts,modified shell.ts,modified script.ts',
  );
});

test('a background command gets its exit code from the poll that reports its exit', async () => {
  const { getEffectsByKind } = await parseRollout(
    createCall('a', 'exec_command', { cmd: 'npm test' }),
    createOutput('a', 'Process running with session ID 7\nOutput:\nProcess exited with code 0'),
    createCall('b', 'write_stdin', { session_id: 7 }),
    createOutput('b', 'Process exited with code 1\nOutput:\n1 failed'),
  );
  expect(getEffectsByKind('command')).toMatchObject([
    { command: 'npm test', exitCode: null },
    { command: 'npm test', exitCode: 1 },
  ]);
});

test('a summary is encrypted or plaintext, and a rollback rewinds whole turns', async () => {
  const createTurn = (text) => [createMessage('user', text), createMessage('assistant', 'Done.')];
  const { getItemsByType } = await parseRollout(
    ...createTurn('One'),
    { type: 'compacted', payload: { message: '', replacement_history: [] } },
    {
      type: 'compacted',
      payload: { message: 'Another language model started to solve this problem. Here it is:\nPlain.' },
    },
    ...createTurn('Two'),
    ...createTurn('Three'),
    createEvent({ type: 'thread_rolled_back', num_turns: 2 }),
  );
  expect(getItemsByType('compaction').map(({ summary }) => summary)).toEqual([null, 'Plain.']);
  expect(getItemsByType('rewind')[0].after).toBe(5);
});

test('items of early versions are parsed without a payload wrapper', async () => {
  const records = [
    createMessage('user', 'Go'),
    createCall('a', 'update_plan', { plan: [{ step: 'Port', status: 'pending' }] }),
    createOutput('a', 'ok'),
  ];
  const { format, getEffectsByKind } = await parseTranscriptContent([
    { id: 's' },
    { record_type: 'state' },
    ...records.map(({ payload }) => payload),
  ]);
  expect(format).toBe('codex');
  expect(getEffectsByKind('tasks')[0].tasks).toEqual([{ title: 'Port', status: 'pending' }]);
});

const createScriptCall = (id, input) =>
  createResponseItem({ type: 'custom_tool_call', call_id: id, name: 'exec', input });
const createScriptOutput = (id, ...texts) =>
  createOutput(
    id,
    ['Script completed\nWall time 0.1 seconds\nOutput:\n', ...texts].map((text) => ({ type: 'input_text', text })),
  );
const createCompletedEvent = (item) => createEvent({ type: 'item_completed', item });

test("a script's patches and commands come from its item_completed events, without duplicates", async () => {
  const createFileChange = (id, path, status) =>
    createCompletedEvent({ type: 'FileChange', id, status, changes: { [path]: { type: 'add' } } });
  const commandItem = {
    type: 'CommandExecution',
    command: ['/bin/zsh', '-lc', 'npm test'],
    cwd: 'file:///work/my%20app',
  };
  const { files, getEffectsByKind } = await parseRollout(
    createScriptCall('a', 'await tools.apply_patch(patch); await tools.exec_command({cmd: "npm test"})'),
    createFileChange('exec-1', '/work/new.ts', 'completed'),
    createFileChange('exec-2', '/work/failed.ts', 'failed'),
    createCompletedEvent({
      ...commandItem,
      id: 'exec-3',
      status: 'failed',
      exit_code: 1,
      aggregated_output: 'FAIL a.test.ts',
    }),
    createCompletedEvent({ ...commandItem, id: 'exec-4', status: 'declined', exit_code: -1 }),
    createScriptOutput('a'),
    createPatchCall('b', '*** Begin Patch\n*** Add File: direct.ts\n'),
    createFileChange('b', '/work/direct.ts', 'completed'),
    createOutput('b', PATCH_SUCCESS_OUTPUT),
  );
  expect(files).toEqual(['created /work/new.ts', 'created /work/direct.ts']);
  expect(getEffectsByKind('command')).toEqual([
    { kind: 'command', command: 'npm test', cwd: '/work/my app', exitCode: 1, output: 'FAIL a.test.ts' },
  ]);
});

test('without item_completed events, plans and commands are extracted from the literals in a script', async () => {
  const { getEffectsByKind } = await parseRollout(
    createScriptCall(
      'a',
      "await tools.update_plan({plan: [{step: 'Port', status: `pending`}]}); log('tools.shell({cmd: \"no\"})')",
    ),
    createScriptOutput('a'),
    createScriptCall('b', 'text(await tools.exec_command({cmd: "npm test", workdir: "web", yield_time_ms: wait}))'),
    createScriptOutput('b', JSON.stringify({ exit_code: 1, output: 'FAIL a' })),
    createScriptCall(
      'c',
      'await tools.exec_command({cmd: "make lint"}); text((await tools.exec_command({cmd})).output)',
    ),
    createScriptOutput('c', 'FAIL of either'),
    createScriptCall('d', 'await tools.exec_command({cmd: "never ran"'),
    createOutput('d', 'Script failed'),
  );
  expect(getEffectsByKind('tasks')).toMatchObject([{ tasks: [{ title: 'Port', status: 'pending' }] }]);
  expect(getEffectsByKind('command')).toMatchObject([
    { command: 'npm test', cwd: '/work/web', exitCode: 1, output: 'FAIL a' },
    { command: 'make lint', exitCode: null, output: '' },
  ]);
});

test('a patch in a here-document applies in the directory of the preceding cd', async () => {
  const cmd = "cd 'my app' && apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: a.ts\n*** End Patch\nEOF";
  const { files } = await parseRollout(
    createCall('a', 'exec_command', { cmd }),
    createOutput('a', PATCH_SUCCESS_OUTPUT),
  );
  expect(files).toEqual(['modified /work/my app/a.ts']);
});

test('a message that only starts with a tag, or is pasted content, is user input', async () => {
  const texts = ['<api_spec>GET /a</api_spec> Build this', '<pasted_content>A log</pasted_content>'];
  expect((await parseRollout(...texts.map((text) => createMessage('user', text)))).userInputTexts).toEqual(texts);
});

test('a compressed rollout parses to the same items as the uncompressed one', async () => {
  const lines = serializeJsonLines([
    createMessage('user', 'Go 重试'.repeat(40_000)),
    createMessage('assistant', 'Done.'),
  ]);
  const compressed = zstdCompressSync(lines);
  expect((await parseTranscriptContent(compressed)).items).toEqual((await parseTranscriptContent(lines)).items);
  await expect(parseTranscriptContent(compressed.fill(255, 4, 20))).rejects.toThrow('cannot be decompressed');
});
