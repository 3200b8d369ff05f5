import { expect, test } from 'vitest';
import { createClaudeRecordBuilder, parseTranscriptContent } from '../../testing/transcripts.ts';

const builder = createClaudeRecordBuilder();
const DENIAL = "The user doesn't want to proceed with this tool use.";
const FEEDBACK = `${DENIAL} To tell you how to proceed, the user said:\n`;

test.each([
  ['<task-notification><status>completed</status></task-notification>\nRead the output file.', {}],
  [
    '<command-message>model</command-message>\n<command-name>/model</command-name>\n<command-args>opus</command-args>',
    {},
  ],
  ['/model opus', {}],
  ['/plugin:review', {}],
  ['Operation stopped by hook: Never run two sessions.', {}],
  ['Always lint.', { rowSource: 'hook' }],
  ['Always lint.', { origin: { kind: 'peer' } }],
  ['Never edit a file.', { isSidechain: true }],
])('%j with %j is in the context, and is not user input', async (text, fields) => {
  const { userInputTexts, getItemsByType } = await parseTranscriptContent([builder.createUserRecord(text, fields)]);
  expect(userInputTexts).toEqual([]);
  expect(getItemsByType('user')[0].text).toBe(text.split('\nRead')[0]);
});

test.each(['/tmp is full', '/models/user.ts is wrong', 'Why do I get <task-notification> twice?'])(
  '%j is user input',
  async (text) => {
    expect((await parseTranscriptContent([builder.createUserRecord(text)])).userInputTexts).toEqual([text]);
  },
);

test.each([
  [DENIAL, [{ as: 'refusal', text: '', call: 'Bash: git push' }]],
  [`${FEEDBACK}Pull first\n\nNote: The user's next message may contain a correction.`, [{ text: 'Pull first' }]],
  [`${FEEDBACK}The user wants to clarify these questions.\n- "A?"\n  (No answer provided)`, []],
  [
    `${FEEDBACK}The user wants to clarify these questions.\n- "A?"\n  Answer: Yes\n- "B?"\n  (No answer provided)`,
    [{ as: 'answer', text: 'A? → Yes' }],
  ],
])('the denial %j has only the text that the user typed', async (output, expected) => {
  const records = builder.createToolExchange('Bash', { command: 'git push' }, output, { isError: true });
  expect((await parseTranscriptContent(records)).getItemsByType('result')[0].effects ?? []).toMatchObject(expected);
});

test('answers without structured data exclude the sentence around them', async () => {
  const output = 'User has answered your questions: "A?"="Yes, "x"", "B?"="No". You can now continue.';
  const { getEffectsByKind } = await parseTranscriptContent(builder.createToolExchange('AskUserQuestion', {}, output));
  expect(getEffectsByKind('said')).toMatchObject([{ text: 'A? → Yes, "x"\nB? → No' }]);
});

test('a command that the user ran, a loaded skill and an approved plan have effects', async () => {
  const { getItemsByType } = await parseTranscriptContent([
    builder.createUserRecord('<bash-input>pytest</bash-input>'),
    builder.createUserRecord('<bash-stdout>1 failed</bash-stdout><bash-stderr></bash-stderr>'),
    builder.createUserRecord('Base directory for this skill: /skills/notes\n\n# Notes', { isMeta: true }),
    builder.createUserRecord('Implement the following plan:\n\nUse Redis\n\nUser feedback on this plan: No TTL', {
      planContent: 'Use Redis',
    }),
  ]);
  expect(getItemsByType('user').map(({ effects }) => effects)).toEqual([
    undefined,
    [{ kind: 'command', command: 'pytest', cwd: '/work', exitCode: null, output: '1 failed' }],
    [{ kind: 'file', path: '/skills/notes/SKILL.md', change: 'read' }],
    [
      { kind: 'said', as: 'plan', text: 'Use Redis' },
      { kind: 'said', as: 'answer', text: 'No TTL' },
    ],
  ]);
});

test('an API error is a note, and request logs produce no warning', async () => {
  const { types, getItemsByType, warnings } = await parseTranscriptContent([
    builder.createUserRecord('Go'),
    ...['api-request', 'api-request-blob', 'api-request-route', 'api-request-shape', 'call-started'].map((type) => ({
      type,
    })),
    { ...builder.createTextResponse('API Error: 529'), isApiErrorMessage: true },
  ]);
  expect([types, warnings]).toEqual(['meta user note', []]);
  expect(getItemsByType('note')).toMatchObject([{ level: 'warning', text: expect.stringContaining('529') }]);
});

test('the row that a hook writes after a compaction boundary is the summary', async () => {
  const [boundary] = builder.createCompactionRecords('');
  const { getItemsByType, warnings } = await parseTranscriptContent([
    builder.createUserRecord('Go'),
    boundary,
    builder.createUserRecord('A summary.', { rowSource: 'hook' }),
  ]);
  expect([getItemsByType('compaction'), warnings]).toMatchObject([[{ summary: 'A summary.' }], []]);
});
