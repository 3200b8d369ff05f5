import { expect, test } from 'vitest';
import { getRank } from './sentence-kinds.ts';
import { splitUserSentences } from './user-sentences.ts';

const splitMessage = (text, as = 'message') => splitUserSentences({ as, text });
const findRules = (text, as?) =>
  splitMessage(text, as).flatMap((sentence) => (sentence.kind === 'rule' ? sentence.text : []));

test.each([
  "Don't commit anything.",
  'Use pnpm, not npm.',
  'No new dependencies please.',
  'Important: the exporter stays single-threaded.',
  'Always run the linter before you commit.',
  'Please never push to main',
  'From now on, answer in French.',
  'Could you keep your replies shorter?',
  'Would it be possible to avoid lambdas?',
  'I prefer early returns.',
  'Fixtures live in spec/data.',
  'Every migration must be reversible.',
  'Show me the command before running it.',
  'I use a screen reader.',
  'Tabs, not spaces.',
  'Nunca use ponto e vírgula.',
  'Ab jetzt bitte nur Tabs.',
  '以后都用中文回答。',
  '不要自动提交代码',
  '改数据库之前先问我。',
  '今後は日本語で答えてください。',
  'main に直接 push するのは禁止です。',
])('%s is a rule, also between other sentences', (rule) => {
  expect(findRules(`Looks good. ${rule}\nNow fix the parser.`)).toEqual([rule]);
});

test.each([
  'Never mind, it works.',
  'Always fails on CI.',
  'Never seen that before.',
  'It always crashes.',
  'Always use tabs?',
  'can you open a pr for me?',
  'Do 1, 2 and 4. Skip 3.',
  "Do 1 and 2. Don't do 3.",
  "Don't push yet.",
  "Write the plan to a file, don't commit.",
  "Don't do that.",
  'Use the second approach.',
  '这次不要改样式。',
  'Use the cache instead.',
  'Keep all the styles we added.',
  'Leave the header alone while you fix it.',
  'upload always hangs on retry, can you look',
  'Inputs with names that start with a digit',
  '=== Step 1 ===\nNo owner in manifest\n\n=== Step 2 ===',
  `${'The reader holds the whole file in memory. '.repeat(11)}Empty rows are always skipped.`,
  'See:\n```\nNever call this twice.\n```',
  '> Always quote the source.',
  'What does this README mean?\nAlways run make first.\nNever edit dist.',
  'What does this README mean?\n\nAlways run make first.\n\nNever edit dist.',
  'What does this README mean? Always run make first. Never edit dist.',
  'Always run make first.\nNever edit dist.\n\nWhat does this README mean?',
  'A tester wrote: "It is slow. Never show this dialog. Thanks." Can you reproduce that?',
  '<issue>\nNever call close twice.\n</issue>',
])('%j has no rule', (text) => {
  expect(findRules(text)).toEqual([]);
});

test('a rule after a lead-in, a pasted log or a long task is found', () => {
  expect(findRules('Important:\nRun the linter first.')).toEqual(['Run the linter first.']);
  const log = '2026-01-01 10:00:00 ERROR never retry this job\n'.repeat(200);
  expect(findRules(`Here is the log:\n${log}Never restart the worker.`)).toEqual(['Never restart the worker.']);
  const task = 'The importer reads one row at a time and is slow. '.repeat(68);
  expect(findRules(`${task}\n\nConstraints:\n- The schema stays as it is\n- Python 3.9`)).toEqual([
    'The schema stays as it is',
    'Python 3.9',
  ]);
  expect(findRules(`${task}Don't rename columns. ${task}`)).toEqual(["Don't rename columns."]);
});

test('a rule includes the text that it refers to', () => {
  expect(findRules('Thanks. The gen/ tree comes from protoc. Never edit it.')).toEqual([
    'The gen/ tree comes from protoc. Never edit it.',
  ]);
  expect(findRules('Never touch these files:\n- a.ts\n- b.ts')).toEqual(['Never touch these files: - a.ts - b.ts']);
});

test("the agent's plan and the agent's question yield no rule, and the user's answer does", () => {
  expect(findRules('Never block the main thread.', 'plan')).toEqual([]);
  expect(findRules('Always use SQLite. Agreed? → Never use an ORM.', 'answer')).toEqual(['Never use an ORM.']);
});

test.each([
  'Deploys are my job.',
  'Node 18 is the floor.',
  'Put the tests next to the source file.',
  'Keine Emojis in Commits.',
])('the unrecognized instruction %j outranks a request', (text) => {
  expect(getRank(splitMessage(text)[0].kind)).toBeGreaterThan(getRank(splitMessage('Fix the parser.')[0].kind));
});
