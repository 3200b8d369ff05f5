import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  createCommandResult,
  createFileResult,
  createStoredSession,
  createTasksResult,
  createToolResult,
  createUserInput,
  REPOSITORY_META_EVENT,
  reduceEventsToFacts,
} from '../../testing/facts.ts';
import { FactsReducer } from './reducer.ts';
import { replayFacts } from './replay.ts';
import { iterateUserInputs } from './user-inputs.ts';

const createCommandStep = (command, id = 'c') => ({
  type: 'step',
  parts: [{ type: 'call', id, tool: 't', input: { command } }],
});
const deniedResult = createToolResult([{ kind: 'said', as: 'refusal', text: 'not now' }]);
/** Takes `{name: stamp}`. A name that starts with `new` is untracked. */
const createGitEvent = (dirtyFiles, overrides = {}, head = 'a') => ({
  type: 'git',
  state: {
    ...{ root: '/repo', branch: 'main', head, more: 0, commits: [] },
    uncommitted: Object.entries(dirtyFiles).map(([name, stamp]) => ({
      path: `/repo/${name}`,
      change: name.startsWith('new') ? 'created' : 'modified',
      stamp,
    })),
  },
  ...overrides,
});
const AFTER_COMMAND = { afterCommand: true };
const getFileChanges = (...events) =>
  Object.fromEntries(reduceEventsToFacts(...events).files.map((file) => [file.path.slice(6), file.change]));

test('a changed file never becomes `read`, and a created file stays `created`', () => {
  const events = [
    createFileResult('a', 'read'),
    createFileResult('a'),
    createFileResult('a', 'read'),
    createFileResult('b', 'created'),
    createFileResult('b'),
    createFileResult('c', 'read'),
  ];
  expect(getFileChanges(...events)).toEqual({ a: 'modified', b: 'created', c: 'read' });
  expect(reduceEventsToFacts(...events).files[1]).toMatchObject({ edits: 2, seq: 5 });
});

test('git events record the changes of a command, excluding files that were already dirty', () => {
  expect(
    getFileChanges(
      createGitEvent({ old: '1', edited: '1' }),
      createGitEvent({ old: '1', edited: '2', new1: '1' }, AFTER_COMMAND),
    ),
  ).toEqual({
    edited: 'modified',
    new1: 'created',
  });
  expect(getFileChanges(createGitEvent({ a: '1' }), createGitEvent({ a: '2' }))).toEqual({});
  expect(getFileChanges(createGitEvent({ a: '1' }, AFTER_COMMAND))).toEqual({});
  expect(getFileChanges(createGitEvent({ a: '1', new1: '1' }), createGitEvent({}, AFTER_COMMAND))).toEqual({
    a: 'modified',
    new1: 'deleted',
  });
  expect(getFileChanges(createGitEvent({ a: '1' }), createGitEvent({}, AFTER_COMMAND, 'committed'))).toEqual({});
});

test('an edit that git reports again counts once', () => {
  expect(
    reduceEventsToFacts(createGitEvent({}), createFileResult('a'), createGitEvent({ a: '1' }, AFTER_COMMAND)).files,
  ).toMatchObject([{ edits: 1, seq: 2 }]);
});

test('a check is stale after a later edit, but not after a read or its own changes', () => {
  const isStaleAfter = (...laterEvents) =>
    reduceEventsToFacts(createGitEvent({}), createCommandResult('npm test', 0), ...laterEvents).checks[0].stale;
  expect(isStaleAfter(createFileResult('a', 'read'))).toBe(false);
  expect(isStaleAfter(createGitEvent({ snapshot: '1' }, AFTER_COMMAND))).toBe(false);
  expect(isStaleAfter(createFileResult('a'))).toBe(true);
  expect(isStaleAfter(createCommandResult('sed -i s/a/b/ a', 0), createGitEvent({ a: '1' }, AFTER_COMMAND))).toBe(true);
});

test('a tool call with no result is an inconclusive run, and a denied call is no run', () => {
  const getChecksAfter = (...laterEvents) =>
    reduceEventsToFacts(
      REPOSITORY_META_EVENT,
      createCommandResult('npm test', 0),
      createCommandStep('npm test'),
      ...laterEvents,
    ).checks;
  expect(getChecksAfter()).toMatchObject([{ outcome: 'passed', seq: 2, inconclusiveRun: 3 }]);
  expect(getChecksAfter(createToolResult([]), createCommandStep('ls'))).toEqual([
    { command: 'npm test', cwd: '/repo', outcome: 'passed', errors: [], stale: false, seq: 2, inconclusiveRun: 3 },
  ]);
  expect(getChecksAfter(deniedResult)).toEqual([
    { command: 'npm test', cwd: '/repo', outcome: 'passed', errors: [], stale: false, seq: 2 },
  ]);
  expect(getChecksAfter({ type: 'approval', step: 3, callId: 'c', allowed: false })).toMatchObject([
    { outcome: 'passed' },
  ]);
  expect(
    getChecksAfter(createCommandResult('npm test', 1, '', { cwd: '/other' })).map(({ outcome }) => outcome),
  ).toEqual(['passed', 'failed']);
});

test('tasks are updated by list replacements and by single updates', () => {
  const createTaskResult = (fields) => createToolResult([{ kind: 'task', ...fields }]);
  expect(
    reduceEventsToFacts(
      createTasksResult({ a: 'pending', b: 'pending' }),
      createTasksResult({ a: 'done', b: 'pending' }),
    ).tasks,
  ).toEqual([
    { title: 'a', status: 'done', seq: 2 },
    { title: 'b', status: 'pending', seq: 1 },
  ]);
  expect(
    reduceEventsToFacts(
      createTaskResult({ id: '1', title: 'a' }),
      createTaskResult({ id: '1', status: 'done' }),
      createTaskResult({ id: '9', status: 'done' }),
    ).tasks,
  ).toEqual([{ id: '1', title: 'a', status: 'done', seq: 2 }]);
});

test('a rewind drops user inputs and keeps edits, and a synthetic message is not user input', async () => {
  const rewind = { type: 'rewind', after: 1, restores: null };
  const { history } = await createStoredSession([
    createUserInput('one'),
    createUserInput('gone'),
    createFileResult('a'),
    rewind,
    createUserInput('made up', { harness: true }),
    createUserInput('two'),
    deniedResult,
  ]);
  const facts = await replayFacts(history, 7);
  expect([...iterateUserInputs(history, facts)].map(({ text }) => text)).toEqual(['one', 'not now', 'two']);
  expect(facts).toMatchObject({ said: { count: 3 }, files: [{ path: '/repo/a' }] });
});

test('the state stays bounded, but evicts no changed file', () => {
  const events = Array.from({ length: 2500 }, (_, index) => [
    createUserInput('go'),
    createCommandResult(`pytest t${index}`, 0),
    createFileResult(`r${index}`, 'read'),
    createFileResult(`w${index}`),
  ]);
  const { said, checks, files } = reduceEventsToFacts(...events.flat());
  expect([said.count, said.first, said.recent.length, checks.length, files.length]).toEqual([2500, 1, 1000, 300, 4500]);
});

test('a facts snapshot plus later events equals a replay', async () => {
  const name = fc.constantFrom('a', 'b', 'new1');
  const line = fc.constantFrom('npm test', 'make lint && npm test', 'cd x; make lint | tail', 'ls');
  const status = fc.constantFrom('pending', 'done');
  const event = fc.oneof(
    fc.constantFrom(REPOSITORY_META_EVENT, createUserInput('hello'), deniedResult),
    fc.tuple(name, fc.constantFrom('read', 'created', 'modified', 'deleted')).map((args) => createFileResult(...args)),
    fc.tuple(line, fc.constantFrom(0, 1, null)).map((args) => createCommandResult(...args)),
    fc.tuple(line, fc.constantFrom('c', 'd')).map((args) => createCommandStep(...args)),
    fc.dictionary(name, status).map(createTasksResult),
    fc.tuple(name, status).map(([id, status]) => createToolResult([{ kind: 'task', id, title: id, status }])),
    fc
      .tuple(fc.dictionary(name, name), fc.constantFrom({}, AFTER_COMMAND), name)
      .map((args) => createGitEvent(...args)),
    fc.nat(20).map((after) => ({ type: 'rewind', after, restores: null })),
  );
  await fc.assert(
    fc.property(fc.array(event, { maxLength: 40, size: 'max' }), (events) => {
      let snapshot = reduceEventsToFacts();
      for (const [index, body] of events.entries()) {
        const reducer = new FactsReducer(JSON.parse(JSON.stringify(snapshot)));
        reducer.apply({ ...body, seq: index + 1, at: 0 });
        snapshot = reducer.createSnapshot();
      }
      expect(snapshot).toEqual(reduceEventsToFacts(...events));
    }),
    { seed: 1, numRuns: 300 },
  );
});

test('replay resumes from a stored facts snapshot', async () => {
  const events = [
    REPOSITORY_META_EVENT,
    createFileResult('a'),
    createCommandResult('npm test', 1),
    createFileResult('b'),
  ];
  const { history } = await createStoredSession(events);
  history.saveFactsSnapshot(await replayFacts(history, 3));
  expect(await replayFacts(history, 4)).toEqual(reduceEventsToFacts(...events));
  expect(await replayFacts(history, 2)).toEqual(reduceEventsToFacts(...events.slice(0, 2)));
});
