import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { createUserInput, reduceEventsToFacts } from '../../testing/facts.ts';
import { findNewRules, RuleReducer } from './rule-reducer.ts';

const createEvent = (item) => (typeof item === 'string' ? createUserInput(item) : item);
const reduceRules = (...items) => reduceEventsToFacts(...items.map(createEvent)).rules;
const listActiveTexts = (...items) =>
  reduceRules(...items).flatMap(({ status, text }) => (status === 'active' ? text : []));

test.each([
  ['Never commit.', 'you can commit'],
  ["Don't commit anything.", 'You can commit now.'],
  ['No new dependencies please.', 'New dependencies are fine now.'],
  ['Always use tabs.', 'Forget the rule about tabs.'],
  ['Use pnpm, not npm.', 'Actually use npm, not pnpm.'],
  ['Keep lines under 80 characters.', 'Keep lines under 120 characters.'],
  ['不要提交代码。', '现在可以提交代码了。'],
  ['コミットしないでください。', 'コミットしてもいいです。'],
])('%j is revoked by %j, which takes its place', (rule, later) => {
  expect(reduceRules(rule, later)).toMatchObject([
    { text: rule, status: 'revoked', revokedBy: 2 },
    { text: later, status: 'active' },
  ]);
});

test.each([
  ['Never commit secrets.', 'You can commit now.'],
  ['Never commit.', 'You can commit the lock file.'],
  ['Never push to main.', 'You can push to staging.'],
  ['Never use tabs.', "Don't use tabs anymore."],
  ['Use tabs.', 'Use spaces instead of tabs in YAML.'],
])('%j and %j both stay, in order', (rule, later) => {
  expect(listActiveTexts(rule, later)).toEqual([rule, later]);
});

test.each([
  ['Never commit.', 'Can you commit?'],
  ['Never commit.', 'You can commit this time.'],
  ['Never commit.', 'Go ahead and commit.'],
  ['Never commit.', '> you can commit'],
  ['Always run the tests.', 'The tests no longer run.'],
  ['Never use mocks.', 'The mocks are fine.'],
])('%j is not changed by %j', (rule, later) => {
  expect(listActiveTexts(rule, later)).toEqual([rule]);
});

test('a rule keeps its id when it is repeated, removed and restored', () => {
  const [{ id }] = reduceRules('Never use var.');
  const removal = { type: 'unrule', text: 'Never use var.' };
  expect(reduceRules('Never use var.', removal)).toMatchObject([{ id, status: 'revoked', revokedBy: 2 }]);
  expect(reduceRules('Never use var.', removal, 'never use var')).toMatchObject([{ id, seq: 3, status: 'active' }]);
  const [restored] = reduceRules('Never use var.', removal, { ...removal, type: 'restoreRule' });
  expect([restored.id, restored.seq, restored.status, restored.revokedBy]).toEqual([id, 1, 'active', undefined]);
});

test('a restored rule comes after the message that had revoked it', () => {
  expect(listActiveTexts('Never commit.', 'You can commit.', { type: 'restoreRule', text: 'Never commit.' })).toEqual([
    'You can commit.',
    'Never commit.',
  ]);
});

test('a rewind discards later rules and revocations', () => {
  const rewind = { type: 'rewind', after: 2, restores: null };
  const texts = listActiveTexts('Never commit.', 'Use tabs.', 'You can commit.', 'Use tabs.', 'Never push.', rewind);
  expect(texts).toEqual(['Never commit.', 'Use tabs.']);
});

test('the rules of a stored checkpoint count, except a quoted request, until it is undone', () => {
  const texts = ['Deploys are my job.', 'can you open a pr for me?'];
  const checkpoint = {
    type: 'checkpoint',
    rules: texts.map((text, index) => ({ seq: index + 1, text, by: 'summary' })),
  };
  expect(listActiveTexts(...texts, checkpoint)).toEqual(['Deploys are my job.']);
  expect(listActiveTexts(...texts, checkpoint, { type: 'undo', checkpoint: 3, restores: null })).toEqual([]);
});

test('a rule is masked, and a synthetic message has none', () => {
  const token = ['gh', 'p_', 'a1'.repeat(18)].join('');
  expect(listActiveTexts(`Always use ${token} here.`, createUserInput('Never stop early.', { harness: true }))).toEqual(
    ['Always use [masked] here.'],
  );
});

test('findNewRules returns only the rules that were not active', () => {
  const event = { ...createUserInput('Never use var. Never use eval.'), seq: 2, at: 0 };
  expect(findNewRules(event, reduceRules('Never use var.'))).toMatchObject([{ seq: 2, text: 'Never use eval.' }]);
});

test('a facts snapshot plus later events equals a replay', () => {
  const text = fc.constantFrom(
    'Never commit.',
    'You can commit.',
    'Use tabs.',
    'Use spaces instead of tabs.',
    'Deploys are my job.',
  );
  const body = fc.oneof(
    { weight: 3, arbitrary: text.map((value) => createUserInput(value)) },
    fc.record({ type: fc.constantFrom('unrule', 'restoreRule'), text }),
    fc.record({ type: fc.constant('rewind'), after: fc.nat(5) }),
  );
  const applyEvents = (events, snapshot?) => {
    const reducer = new RuleReducer(snapshot);
    for (const event of events) reducer.apply(event);
    return JSON.parse(JSON.stringify(reducer.createSnapshot()));
  };
  fc.assert(
    fc.property(fc.array(body, { maxLength: 20, size: 'max' }), fc.nat(20), (bodies, splitIndex) => {
      const events = bodies.map((event, index) => ({ ...event, seq: index + 1 }));
      expect(applyEvents(events.slice(splitIndex), applyEvents(events.slice(0, splitIndex)))).toEqual(
        applyEvents(events),
      );
    }),
    { seed: 1, numRuns: 300 },
  );
});
