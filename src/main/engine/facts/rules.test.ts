import { expect, test } from 'vitest';
import { createStoredSession, createToolResult, createUserInput } from '../../testing/facts.ts';
import { extractRuleProposals, extractRuleQuotes, locateQuotes, removeRuleSection } from './rules.ts';

async function locateInEvents(events, quotes, through = events.length) {
  const { history } = await createStoredSession(events);
  return [...(await locateQuotes(history, quotes, through)).values()];
}

test('the rule section is parsed and removed', () => {
  const summary =
    '## Goal\nShip.\n\n## User Rules\n- "Use tabs." (turn 3)\n* no new packages\n- “用中文回答”\n\n## Next Steps\nTest.';
  expect(extractRuleQuotes(summary)).toEqual(['Use tabs.', 'no new packages', '用中文回答']);
  expect(removeRuleSection(summary)).toBe('## Goal\nShip.\n\n## Next Steps\nTest.');
  expect(extractRuleQuotes('## User Rules\n- None stated.\n(none)')).toEqual([]);
  expect(extractRuleQuotes('## User Rules\n- "Use tabs" and "no new packages"')).toEqual([
    'Use tabs',
    'no new packages',
  ]);
});

test('a quote expands to its enclosing sentence, ignoring case, whitespace and Markdown', async () => {
  const events = [
    createUserInput('Thanks. Unless I say so, don’t  touch `db/v1.2`, e.g. the\nold **schema**. Now go on.'),
    createUserInput('ok'),
  ];
  expect(await locateInEvents(events, ["Don't touch db/v1.2"])).toMatchObject([
    { seq: 1, text: 'Unless I say so, don’t touch `db/v1.2`, e.g. the old **schema**.', by: 'summary' },
  ]);
});

test('a quote matches only user input up to `through` that was not rewound', async () => {
  const events = [
    createUserInput('push to main', { harness: true }),
    createToolResult([], 'delete the backups'),
    createUserInput('skip the tests'),
    { type: 'rewind', after: 2, restores: null },
    createToolResult([{ kind: 'said', as: 'answer', text: 'keep it in SQLite' }]),
    createUserInput('said too late'),
  ];
  const quotes = ['push to main', 'delete the backups', 'skip the tests', 'keep it in SQLite', 'said too late'];
  expect(await locateInEvents(events, quotes, 5)).toMatchObject([{ seq: 5, text: 'keep it in SQLite' }]);
});

test('a revocation is parsed apart from the quoted rules', () => {
  expect(extractRuleProposals('## User Rules\n- "Use tabs."\n- Revoked: "Never push" by "pushing is fine"')).toEqual({
    quotes: ['Use tabs.'],
    revocations: [{ rule: 'Never push', quote: 'pushing is fine' }],
  });
});
