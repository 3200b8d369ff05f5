import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { RESOURCES_DIR } from '../../../paths.ts';
import { createCliFixture } from '../../../testing/command.ts';
import { startProvider } from '../../../testing/provider.ts';
import { serializeCheckpoint } from './checkpoints.ts';
import { serializeDecision } from './diagnostics.ts';

// Scripts depend on these field paths. A path may be added, but not renamed or removed.

const SAMPLE_PATH = join(RESOURCES_DIR, 'sample-session.jsonl');

/** Returns the path of each leaf value. Array indexes are omitted, and the AI SDK's `messages` count as one leaf. */
function collectFieldPaths(value, path = '') {
  if (value === null || typeof value !== 'object' || path === 'messages' || value.length === 0) return [path];
  if (Array.isArray(value)) return value.flatMap((element) => collectFieldPaths(element, path));
  return Object.entries(value).flatMap(([key, child]) => collectFieldPaths(child, path ? `${path}.${key}` : key));
}

function expectFieldPaths(value, expectedPaths) {
  const leafPaths = [...new Set(collectFieldPaths(value))];
  // An array that is empty in one element is a leaf there, although another element has paths below it.
  const actualPaths = leafPaths.filter((path) => !leafPaths.some((other) => other.startsWith(`${path}.`)));
  expect.soft(actualPaths.sort()).toEqual(expectedPaths.toSorted());
}

const prefixPaths = (prefix, paths) => paths.map((path) => `${prefix}.${path}`);

const TOKEN_PATHS = ['tokensBefore', 'tokensAfter'];
const CHECK_PATHS = ['command', 'cwd', 'outcome', 'stale', 'errors', 'seq'];
const FACTS_PATHS = [
  ...['through', 'cwd', 'midSession', 'lastCommand', 'processes'],
  ...prefixPaths('files', ['path', 'change', 'edits', 'seq']),
  ...prefixPaths('checks', CHECK_PATHS),
  ...prefixPaths('tasks', ['title', 'status', 'seq']),
  ...prefixPaths('said', ['count', 'first', 'recent']),
];
const CHECKPOINT_PATHS = [
  ...['id', 'at', 'active', 'undone', 'author', 'encrypted', 'from', 'through', 'summary', 'previous', 'unchecked'],
  ...TOKEN_PATHS,
  ...prefixPaths('facts', FACTS_PATHS),
  ...prefixPaths('rules', ['seq', 'text', 'by']),
  ...prefixPaths('verdict', ['tone', 'text']),
  ...prefixPaths('verdict.counts', ['mentioned', 'missing', 'unsupported', 'contradicted']),
  ...prefixPaths('audit', ['kind', 'subject', 'status', 'detail', 'seq', 'marks.start', 'marks.end']),
];
const CONTEXT_PATHS = [
  ...['tokens', 'window', 'messages'],
  ...prefixPaths('meter', ['tokens', 'window', 'windowSource', 'reserve', 'foldAt', 'anchored']),
  ...prefixPaths('meter.parts', [
    'instructions',
    'tools',
    'pins',
    'summary',
    'appendix',
    'messages',
    'results',
    'stubs',
  ]),
];
const DECISION_PATHS = ['seq', 'at', 'trigger', 'decision', 'checkpoint', 'events', 'durationMs', ...TOKEN_PATHS];

function createFixture() {
  const { runPleatJson } = createCliFixture();
  return async function expectCommandFields(args, expectedPaths) {
    const { value } = await runPleatJson(...args);
    expectFieldPaths(value, expectedPaths);
    return value;
  };
}

const IMPORT_PATHS = ['session', 'format', 'events', 'added', 'warnings'];

test('field paths of the session commands', async () => {
  const expectCommandFields = createFixture();
  const { session } = await expectCommandFields(['import', SAMPLE_PATH], IMPORT_PATHS);
  await expectCommandFields(['sessions'], ['id', 'title', 'events', 'cwd', 'format', 'updatedAt', 'cost']);
  await expectCommandFields(['search', session, 'test'], ['session', 'seq', 'type', 'excerpt']);
  await expectCommandFields(['export', session], ['format', 'text']);
  await expectCommandFields(['facts', session], FACTS_PATHS);
  await expectCommandFields(['verify'], ['ok', 'problems']);
  await expectCommandFields(['delete', session], ['deleted']);
});

test('field paths of the compaction commands', async () => {
  const expectCommandFields = createFixture();
  const { session } = await expectCommandFields(['import', SAMPLE_PATH], IMPORT_PATHS);
  await expectCommandFields(['compact', session, '--no-model'], ['decision', 'checkpoint', ...TOKEN_PATHS]);
  const { pin } = await expectCommandFields(['pin', session, 'Use tabs.'], ['pin']);
  await expectCommandFields(['context', session], CONTEXT_PATHS);
  await expectCommandFields(['checkpoints', session], CHECKPOINT_PATHS);
  await expectCommandFields(['diagnostics', session], [...DECISION_PATHS, 'attempts']);
  await expectCommandFields(['unpin', session, String(pin)], ['unpinned']);
  await expectCommandFields(['undo', session], ['undone', ...TOKEN_PATHS]);
});

test('field paths of run, hook and an error', async () => {
  const expectCommandFields = createFixture();
  const provider = await startProvider({ reply: () => ({ text: 'Done.' }) });
  onTestFinished(() => provider.close());
  const modelFlags = ['--base-url', provider.baseUrl, '--model', 'test', '--window', '100000'];
  await expectCommandFields(['run', 'Hello', ...modelFlags], ['session', 'status', 'text']);
  await expectCommandFields(['run', 'Hello'], ['session', 'status', 'text', 'error', 'code']);
  await expectCommandFields(['hook', 'claude-code', '--install'], ['file', 'changed']);
  await expectCommandFields(['undo', 'unknown-session'], ['error', 'code']);
});

/** Returns a deep copy of `value` in which every object has a field that no serializer declares. */
function addInternalFields(value) {
  if (value === null || typeof value !== 'object') return value;
  if (Array.isArray(value)) return value.map(addInternalFields);
  const entries = Object.entries(value).map(([key, child]) => [key, addInternalFields(child)]);
  return { ...Object.fromEntries(entries), internalField: true };
}

test('serializeCheckpoint copies every optional field and no undeclared field', () => {
  const check = {
    command: 'npm test',
    cwd: '/project',
    outcome: 'failed',
    stale: false,
    errors: ['E1'],
    seq: 3,
    supersededBy: 5,
    inconclusiveRun: 4,
    source: 'user',
  };
  const uncommitted = [{ path: '/project/a.ts', change: 'modified', stamp: '1' }];
  const facts = {
    ...{ through: 8, cwd: '/project', midSession: false, lastCommand: 3 },
    files: [{ path: '/project/a.ts', change: 'modified', edits: 1, seq: 2 }],
    checks: [{ ...check, running: { call: 'call-1', replaced: check } }],
    processes: [{ id: 'b1', command: 'npm run dev', log: '/project/dev.log', seq: 6 }],
    tasks: [{ id: '1', title: 'Fix the test', status: 'pending', seq: 4 }],
    git: { root: '/project', branch: 'main', head: 'abc', uncommitted, more: 0, commits: ['abc Fix'], seq: 5 },
    said: { count: 1, first: 1, recent: [1] },
  };
  const sharedFields = {
    ...{ id: 9, at: 1000, author: 'model', model: 'test' },
    ...{ focus: 'tests', from: 1, through: 8, unreadThrough: 2, tokensBefore: 900, tokensAfter: 100 },
    ...{ summary: 'Summary', facts },
    rules: [{ seq: 1, text: 'Use tabs.', by: 'wording' }],
  };
  const verdict = { text: 'OK', counts: { mentioned: 1, missing: 2, unsupported: 3, contradicted: 4 } };
  const ranges = [{ start: 0, end: 4 }];
  const finding = { kind: 'file', subject: 'a.ts', status: 'mentioned', detail: 'Edited.', seq: 2 };
  const view = addInternalFields({
    ...sharedFields,
    ...{ isActive: true, isUndone: false, isEncrypted: false, previousCheckpoint: null },
    verdict: { ...verdict, severity: 'good' },
    audit: { findings: [{ ...finding, ranges }], unchecked: ['b.ts'] },
  });
  expect(serializeCheckpoint(view)).toEqual({
    ...sharedFields,
    ...{ active: true, undone: false, encrypted: false, previous: null },
    verdict: { ...verdict, tone: 'good' },
    audit: [{ ...finding, marks: ranges }],
    unchecked: ['b.ts'],
  });
});

test('serializeDecision copies every optional field and no undeclared field', () => {
  const attempt = {
    ...{ model: 'test', part: 1, parts: 2, finishReason: 'stop', inputTokens: 800, outputTokens: 3 },
    ...{ validation: 'too_small', detail: 'Too short', rejected: 'Done.', durationMs: 40, cost: 0.1 },
  };
  const expected = {
    ...{ seq: 10, at: 1000, trigger: 'manual', decision: 'failedOpen', reason: 'too_small', detail: 'Too short' },
    ...{ tokensBefore: 900, tokensAfter: 100, checkpoint: 9, events: 8, durationMs: 50, cost: 0.2 },
    attempts: [attempt],
  };
  expect(serializeDecision(addInternalFields({ type: 'decision', ...expected }))).toEqual(expected);
});
