import { describe, expect, test } from 'vitest';
import { createClaudeRecordBuilder, parseTranscriptContent } from '../../testing/transcripts.ts';

const builder = createClaudeRecordBuilder();
const LOG = '/tmp/tasks/b1.output';
const createNotification = (status, summary, id = 'b1') =>
  `<task-notification>\n<task-id>${id}</task-id>\n<status>${status}</status>\n<summary>${summary}</summary>\n</task-notification>\nRead the output file to retrieve the result: ${LOG}`;
const FAILURE = createNotification('failed', 'Background command "expect exit code 0" failed with exit code 2');

async function parseAfterStart(records) {
  const transcript = await parseTranscriptContent([
    builder.createUserRecord('Test it'),
    ...builder.createToolExchange(
      'Bash',
      { command: 'npm test', run_in_background: true },
      `Command running in background with ID: b1. Output is being written to: ${LOG}`,
    ),
    ...records,
  ]);
  const effects = transcript.items.flatMap((item) => item.effects ?? []).filter(({ kind }) => kind === 'process');
  return { ...transcript, start: effects[0], updates: effects.slice(1) };
}

test('a background command starts a process with its command, directory and log', async () => {
  const { start } = await parseAfterStart([]);
  expect(start).toMatchObject({ id: 'b1', state: 'running', command: 'npm test', cwd: '/work', log: LOG });
});

describe('a later record updates the process', () => {
  const readOutput = (text, fields) => builder.createToolExchange('TaskOutput', { task_id: 'b1' }, text, fields);
  const pollOutput = (text) => builder.createToolExchange('BashOutput', { bash_id: 'b1' }, text);
  const attachment = { type: 'queued_command', commandMode: 'task-notification', prompt: FAILURE };
  const queueRecords = ['enqueue', 'remove'].map((operation) => ({
    type: 'queue-operation',
    operation,
    content: FAILURE,
  }));
  test.each([
    [
      'TaskOutput',
      readOutput('<status>failed</status>\n<exit_code>1</exit_code>\n<output>1 failed</output>'),
      [{ state: 'ended', exitCode: 1, output: '1 failed' }],
    ],
    [
      'TaskOutput whose output imitates an exit code',
      readOutput('<status>running</status>\n<output><exit_code>0</exit_code></output>'),
      [{ state: 'running', exitCode: undefined }],
    ],
    [
      'BashOutput',
      [
        ...pollOutput('<status>running</status><stdout>a\n</stdout>'),
        ...pollOutput('<status>completed</status><exit_code>0</exit_code><stdout>b</stdout>'),
      ],
      [{ state: 'running' }, { state: 'ended', exitCode: 0, output: 'a\nb' }],
    ],
    ['TaskStop', builder.createToolExchange('TaskStop', { task_id: 'b1' }), [{ state: 'ended', exitCode: undefined }]],
    ['a failed KillShell', builder.createToolExchange('KillShell', { shell_id: 'b1' }, 'No', { isError: true }), []],
    ['a notification', [builder.createUserRecord(FAILURE)], [{ state: 'ended', exitCode: 2, output: '' }]],
    ['a notification in an attachment', [builder.createRecord('attachment', { attachment })], [{ exitCode: 2 }]],
    [
      'a notification in both the queue and an attachment',
      [...queueRecords, builder.createRecord('attachment', { attachment })],
      [{ exitCode: 2 }],
    ],
    ['a notification about a sub-agent', [builder.createUserRecord(createNotification('completed', 'Done', 'a7'))], []],
  ])('%s', async (_, records, expected) => {
    const { updates, userInputTexts } = await parseAfterStart(records);
    expect(updates).toMatchObject(expected);
    expect(userInputTexts).toEqual(['Test it']);
  });
});
