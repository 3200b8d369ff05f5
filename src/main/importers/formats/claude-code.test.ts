import { expect, test } from 'vitest';
import {
  createClaudeRecordBuilder,
  createTranscriptDirectory,
  parseTranscriptContent,
  parseTranscriptFile,
} from '../../testing/transcripts.ts';

test('records of one response form one step, even with results and reminders between them', async () => {
  const builder = createClaudeRecordBuilder();
  const usage = { input_tokens: 5, cache_read_input_tokens: 100, cache_creation_input_tokens: 20, output_tokens: 7 };
  const { types, items } = await parseTranscriptContent([
    builder.createUserRecord('Look'),
    builder.createAssistantRecord('m', { type: 'thinking', thinking: 'Hm', signature: 'signed' }, { usage }),
    builder.createToolCall('m', 'a', 'Read', { file_path: 'a.ts' }),
    builder.createToolResult('a', 'A'),
    builder.createUserRecord('A reminder', { isMeta: true }),
    builder.createToolCall('m', 'b', 'Read', { file_path: 'b.ts', limit: 5 }),
    builder.createToolResult('b', 'B'),
    builder.createAssistantRecord('x', { type: 'text', text: 'No response requested.' }, { model: '<synthetic>' }),
  ]);
  expect(types).toBe('meta user step result user result');
  expect(items[0]).toEqual({ type: 'meta', format: 'claude-code', cwd: '/work', at: Date.UTC(2026, 0, 1, 0, 0, 1) });
  expect(items[2]).toMatchObject({
    usage: { input: 125, output: 7 },
    parts: [{ text: 'Hm' }, { id: 'a' }, { id: 'b' }],
  });
  expect(items[5]).toMatchObject({ step: 3, effects: [{ path: '/work/b.ts', change: 'read', partial: true }] });
});

test('only a call that succeeded changes a file', async () => {
  const builder = createClaudeRecordBuilder();
  const { files } = await parseTranscriptContent([
    ...builder.createToolExchange('Write', { file_path: '/work/new.ts' }, 'ok', { toolUseResult: { type: 'create' } }),
    ...builder.createToolExchange('Write', { file_path: '/work/old.ts' }, 'ok', { toolUseResult: { type: 'update' } }),
    ...builder.createToolExchange('MultiEdit', { file_path: '/work/many.ts' }),
    ...builder.createToolExchange('NotebookEdit', { notebook_path: '/work/n.ipynb' }),
    ...builder.createToolExchange('Edit', { file_path: '/work/failed.ts' }, 'No match', { isError: true }),
    builder.createToolCall('last', 'unanswered', 'Edit', { file_path: '/work/never.ts' }),
  ]);
  expect(files).toEqual([
    'created /work/new.ts',
    'modified /work/old.ts',
    'modified /work/many.ts',
    'modified /work/n.ipynb',
  ]);
});

test('a command has an exit code only if it ran to completion', async () => {
  const builder = createClaudeRecordBuilder();
  const createCommandExchange = (output, overrides) =>
    builder.createToolExchange('Bash', { command: 'npm test' }, output, overrides);
  const { getEffectsByKind } = await parseTranscriptContent([
    ...createCommandExchange('fine'),
    ...createCommandExchange('Exit code 2\nboom', { isError: true }),
    ...createCommandExchange('boom', { isError: true, version: '1.0.120' }),
    ...createCommandExchange('Command running in background with ID: 1'),
    ...createCommandExchange('[Request interrupted by user for tool use]', { isError: true, version: '1.0.120' }),
    ...createCommandExchange("The user doesn't want to proceed with this tool use.", { isError: true }),
  ]);
  expect(getEffectsByKind('command').map(({ exitCode }) => exitCode)).toEqual([0, 2, 1, null, null]);
});

test.each([
  ['rm a.ts "b c.ts"', ['deleted /work/a.ts', 'deleted /work/b c.ts']],
  ['cd src && git mv a.ts b.ts', ['deleted /work/src/a.ts', 'created /work/src/b.ts']],
  ['mv a.ts lib', ['deleted /work/a.ts', 'created /work/lib/a.ts']],
  ['rm -rf seen node_modules', ['deleted /work/seen/x.ts']],
  ['mv seen moved', ['deleted /work/seen/x.ts', 'created /work/moved/x.ts']],
  ['rm *.ts $FILE', []],
  ['git rm --cached a.ts', []],
  ['test -f a.ts || rm b.ts', []],
  ['cd $DIR && rm a.ts', []],
  ['echo "rm a.ts"; cat <<END\nrm b.ts\nEND', []],
])('the shell command %j has the file effects %j', async (command, expected) => {
  const builder = createClaudeRecordBuilder();
  const { files } = await parseTranscriptContent([
    ...builder.createToolExchange('Read', { file_path: 'seen/x.ts' }),
    ...builder.createToolExchange('Bash', { command }),
  ]);
  expect(files.slice(1)).toEqual(expected);
});

test('paths use the syntax of the platform that wrote the transcript', async () => {
  const builder = createClaudeRecordBuilder('s', 'C:\\work');
  expect((await parseTranscriptContent(builder.createToolExchange('Edit', { file_path: 'src/a.ts' }))).files).toEqual([
    'modified C:\\work\\src\\a.ts',
  ]);
});

test('only text that the user typed is user input', async () => {
  const builder = createClaudeRecordBuilder();
  const { userInputTexts, getEffectsByKind, title } = await parseTranscriptContent([
    builder.createUserRecord('<command-name>/model</command-name>\n<command-args>opus</command-args>'),
    builder.createUserRecord('<local-command-stdout>Set model</local-command-stdout>'),
    builder.createUserRecord(
      '<ide_opened_file>a.ts</ide_opened_file>\nFix it\n<system-reminder>Be brief</system-reminder>',
    ),
    builder.createUserRecord('[Request interrupted by user]'),
    builder.createUserRecord('<div>Why is this blue?</div>'),
    builder.createUserRecord(
      '<command-message>plan</command-message>\n<command-name>/plan</command-name>\n<command-args>a cache</command-args>',
    ),
    builder.createUserRecord('<task-notification>Finished</task-notification>'),
    ...builder.createToolExchange('AskUserQuestion', {}, 'Answered', {
      toolUseResult: { answers: { 'Which?': 'Redis' } },
    }),
    ...builder.createToolExchange('ExitPlanMode', { plan: 'Use Redis' }),
    ...builder.createToolExchange(
      'Edit',
      {},
      "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\nNot that file",
      { isError: true },
    ),
  ]);
  expect(userInputTexts).toEqual(['Fix it', '<div>Why is this blue?</div>', 'a cache']);
  expect(title).toBe('Fix it');
  expect(getEffectsByKind('said').map(({ as, text }) => `${as}: ${text}`)).toEqual([
    'answer: Which? → Redis',
    'plan: Use Redis',
    'refusal: Not that file',
  ]);
});

test.each([
  [['enqueue', 'remove'], true],
  [['enqueue', 'remove', 'attachment'], true],
  [['enqueue', 'attachment', 'remove'], true],
  [['attachment'], true],
  [['enqueue'], true],
  [['enqueue', 'dequeue', 'prompt'], undefined],
  [['enqueue', 'prompt'], undefined],
])('a queued message is stored once after %j', async (kinds, midTurn) => {
  const builder = createClaudeRecordBuilder();
  const text = 'Use tabs';
  const createQueueRecord = (kind) => {
    if (kind === 'prompt') return builder.createUserRecord(text);
    if (kind === 'attachment')
      return builder.createRecord(kind, { attachment: { type: 'queued_command', prompt: text } });
    return { type: 'queue-operation', operation: kind, content: kind === 'enqueue' ? text : undefined };
  };
  const { getItemsByType } = await parseTranscriptContent([
    builder.createUserRecord('Go'),
    ...builder.createToolExchange('Grep', {}),
    ...kinds.map(createQueueRecord),
    builder.createTextResponse('Done'),
  ]);
  expect(getItemsByType('user').map((user) => [user.text, user.midTurn])).toEqual([
    ['Go', undefined],
    [text, midTurn],
  ]);
});

test('tasks are parsed from full lists and from incremental updates', async () => {
  const builder = createClaudeRecordBuilder();
  const { getEffectsByKind } = await parseTranscriptContent([
    ...builder.createToolExchange('TodoWrite', { todos: [{ content: 'Port', status: 'completed' }] }),
    ...builder.createToolExchange('TaskCreate', { subject: 'Test' }, 'Task #7 created successfully: Test'),
    ...builder.createToolExchange('TaskUpdate', { taskId: '7', status: 'in_progress' }),
  ]);
  expect(getEffectsByKind('tasks')[0].tasks).toEqual([{ title: 'Port', status: 'done' }]);
  expect(getEffectsByKind('task')).toMatchObject([
    { id: '7', title: 'Test', status: 'pending' },
    { id: '7', status: 'in_progress' },
  ]);
});

test('the cut point precedes the step in which the preserved segment starts', async () => {
  const builder = createClaudeRecordBuilder();
  const initialRecords = [
    builder.createUserRecord('Go'),
    ...builder.createToolExchange('Grep', {}),
    builder.createAssistantRecord('m', { type: 'text', text: 'Next' }),
  ];
  const preservedRecords = [builder.createToolCall('m', 'k', 'Grep', {}), builder.createToolResult('k', 'ok')];
  const { getItemsByType } = await parseTranscriptContent([
    ...initialRecords,
    ...preservedRecords,
    ...builder.createCompactionRecords('First.\nPlease continue the conversation from where we left off.', {
      preservedSegment: { headUuid: preservedRecords[0].uuid },
    }),
    ...builder.createCompactionRecords('Second.'),
  ]);
  expect(getItemsByType('compaction')).toMatchObject([
    { summary: 'First.', through: 4, tokensBefore: 150_000 },
    { summary: 'Second.', through: 7 },
  ]);
});

test('a second prompt under one parent is a rewind, and parallel results are not', async () => {
  const builder = createClaudeRecordBuilder();
  const initialRecords = [
    builder.createUserRecord('Go'),
    builder.createToolCall('m', 'a', 'Grep', {}),
    builder.createToolCall('m', 'b', 'Grep', {}),
  ];
  const results = ['a', 'b'].map((id) => builder.createToolResult(id, 'ok', { parentUuid: initialRecords[2].uuid }));
  const abandonedPrompt = builder.createUserRecord('Try A');
  const { types, getItemsByType } = await parseTranscriptContent([
    ...initialRecords,
    ...results,
    abandonedPrompt,
    builder.createTextResponse('A'),
    builder.createUserRecord('Try B', { parentUuid: abandonedPrompt.parentUuid }),
  ]);
  expect(types).toBe('meta user step result result user step rewind user');
  expect(getItemsByType('rewind')[0].after).toBe(5);
});

test('a result is kept when its call comes later, or is not in the file', async () => {
  const builder = createClaudeRecordBuilder();
  const { items, types, files } = await parseTranscriptContent([
    builder.createToolResult('lost', 'ok', { toolUseResult: { filePath: '/work/a.ts', structuredPatch: [] } }),
    builder.createUserRecord('Go on'),
    builder.createToolResult('early', 'ok'),
    builder.createToolCall('m', 'early', 'Edit', { file_path: 'b.ts' }),
  ]);
  expect(types).toBe('meta step result user step result');
  expect(items[0].midSession).toBe(true);
  expect(files).toEqual(['modified /work/a.ts', 'modified /work/b.ts']);
});

test("a sub-agent's edits are counted once, and its messages are omitted", async () => {
  const [builder, agentBuilder] = [createClaudeRecordBuilder(), createClaudeRecordBuilder('agent')];
  const createEditRecords = (name) =>
    agentBuilder.createToolExchange('Edit', { file_path: name }).map((record) => ({ ...record, isSidechain: true }));
  const [progressRecords, inlineRecords, fileRecords] = ['progress.ts', 'inline.ts', 'file.ts'].map(createEditRecords);
  const { saveFile } = createTranscriptDirectory();
  saveFile('main/subagents/agent-a1.jsonl', [...progressRecords, ...fileRecords]);
  const path = saveFile('main.jsonl', [
    builder.createUserRecord('Go'),
    builder.createToolCall('m', 'task', 'Task', {}),
    ...progressRecords.map((message) =>
      builder.createRecord('progress', { data: { type: 'agent_progress', message } }),
    ),
    ...inlineRecords,
    builder.createToolResult('task', 'Done', { toolUseResult: { agentId: 'a1' } }),
  ]);
  const { files, types } = await parseTranscriptFile(path);
  expect(files).toEqual(['modified /work/progress.ts', 'modified /work/inline.ts', 'modified /work/file.ts']);
  expect(types).toBe('meta user step result');
});

test('an image is kept, and a placeholder for one is not sent as an image', async () => {
  const createImageBlock = (data) => ({ type: 'image', source: { type: 'base64', media_type: 'image/png', data } });
  const { items } = await parseTranscriptContent([
    createClaudeRecordBuilder().createUserRecord([createImageBlock('iVBORw0KGgo='), createImageBlock('REMOVED')]),
  ]);
  expect(items[1]).toMatchObject({ text: '[image]', images: [{ mediaType: 'image/png', data: 'iVBORw0KGgo=' }] });
});

test('the files in bashEditDiff become file effects', async () => {
  const bashEditDiff = {
    files: [
      { filePath: '/work/a.ts' },
      { filePath: '/work/b.ts', created: true },
      { filePath: '/work/c.ts', deleted: true },
    ],
    changedFiles: ['/work/a.ts', '/work/b.ts', '/work/c.ts', '/work/d.ts'],
  };
  const { files, warnings } = await parseTranscriptContent([
    ...createClaudeRecordBuilder().createToolExchange('Bash', { command: 'python3 fix.py' }, 'ok', {
      toolUseResult: { bashEditDiff },
    }),
    { type: 'file-history-delta' },
    { type: 'worktree-state' },
  ]);
  expect(files).toEqual(['modified /work/a.ts', 'created /work/b.ts', 'deleted /work/c.ts', 'modified /work/d.ts']);
  expect(warnings).toEqual([]);
});
