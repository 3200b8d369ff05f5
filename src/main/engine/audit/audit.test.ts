import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  createCommandResult,
  createFileResult,
  createTasksResult,
  REPOSITORY_META_EVENT,
  reduceEventsToFacts,
} from '../../testing/facts.ts';
import { auditDeterministicSummary, auditSummary } from './audit.ts';

const EMPTY_EVIDENCE = { names: new Set(), quotes: new Map() };
const runAudit = (summary, ...events) =>
  auditSummary(summary, reduceEventsToFacts(REPOSITORY_META_EVENT, ...events), EMPTY_EVIDENCE);
const getStatuses = (...input) => runAudit(...input).findings.map(({ status }) => status);

test('a file whose last change restored it from git is not missing', () => {
  const edit = createFileResult('retry.ts');
  const restore = { ...edit, effects: [{ ...edit.effects[0], restored: true }] };
  expect([getStatuses('Done.', edit, restore), getStatuses('Done.', restore, edit)]).toEqual([[], ['missing']]);
});

test('the ranges of a deterministic audit are within the summary, although the appendix is audited too', () => {
  const facts = reduceEventsToFacts(REPOSITORY_META_EVENT, createFileResult('retry.ts'));
  const { findings } = auditDeterministicSummary('See retry.ts', 'Changed: retry.ts', facts);
  expect(findings).toMatchObject([{ status: 'mentioned', ranges: [{ start: 4, end: 12 }] }]);
});

test.each([
  ['See **retry_loop.ts**.', 'retry_loop.ts', 'retry_loop.ts'],
  ['See `src/retry_loop.ts:12`', 'src/retry_loop.ts', 'src/retry_loop.ts'],
  ['See retry\\_loop.ts', 'retry_loop.ts', 'retry\\_loop.ts'],
  ['See _retry.ts_', 'retry.ts', 'retry.ts'],
  ['修改了retry.ts文件', 'retry.ts', 'retry.ts'],
  ['See [id].tsx', 'app/[id].tsx', '[id].tsx'],
  ['See __init__.py', '__init__.py', '__init__.py'],
  ['See \\_\\_init\\_\\_.py', '__init__.py', '\\_\\_init\\_\\_.py'],
  ['See the .gitignore.', '.gitignore', '.gitignore'],
  ['See 设计 notes.md', '设计 notes.md', '设计 notes.md'],
  ['See `bin/build`', 'bin/build', 'bin/build'],
])('%s mentions %s', (summary, path, markedText) => {
  const [{ status, ranges }] = runAudit(summary, createFileResult(path)).findings;
  expect([status, summary.slice(ranges[0].start, ranges[0].end)]).toEqual(['mentioned', markedText]);
});

test.each([
  ['See manual_commit.go', 'commit.go'],
  ['See pre-commit.go', 'commit.go'],
  ['See app.tsx and app.ts.map', 'app.ts'],
  ['See a.test.ts', 'test.ts'],
  ['The state go on', 'state.go'],
])('%s does not mention %s', (summary, path) => {
  expect(getStatuses(summary, createFileResult(path))).toEqual(['missing']);
});

test('directories only disambiguate files with the same name', () => {
  const findMissingPaths = (summary, ...events) =>
    runAudit(summary, ...events).findings.flatMap(({ status, subject }) => (status === 'missing' ? [subject] : []));
  const sameNameEvents = [createFileResult('a/index.ts'), createFileResult('b/index.ts')];
  expect(findMissingPaths('See a/index.ts', ...sameNameEvents)).toEqual(['/repo/b/index.ts']);
  expect(findMissingPaths('See index.ts', ...sameNameEvents)).toEqual([]);
  expect(findMissingPaths('See elsewhere/index.ts', sameNameEvents[0])).toEqual([]);
  expect(
    findMissingPaths(
      'See b/index.ts',
      createFileResult('a/index.ts', 'deleted'),
      createFileResult('b/index.ts', 'created'),
    ),
  ).toEqual([]);
});

test('missing facts are ranked, and other facts produce no finding', () => {
  const { findings } = runAudit(
    'Nothing much.',
    ...[
      createFileResult('once.ts'),
      createFileResult('twice.ts'),
      createFileResult('twice.ts'),
      createFileResult('seen.ts', 'read'),
    ],
    createTasksResult({ 'Port the lexer': 'pending', 'Write docs': 'done' }),
    ...[
      createCommandResult('npm test', 1),
      createCommandResult('npm run lint', 0),
      createCommandResult('npx tsc | tail', 0),
    ],
  );
  expect(findings.map(({ subject }) => subject)).toEqual([
    'npm test',
    'Port the lexer',
    '/repo/twice.ts',
    '/repo/once.ts',
  ]);
});

test.each([
  ['`npm test` passes.', 'contradicted'],
  ['- npm test: ✅', 'contradicted'],
  ['`npm test` passes with no failures.', 'contradicted'],
  ['All 40 tests are passing.', 'contradicted'],
  ['`npm test` passed before the refactor.', 'mentioned'],
  ['`npm test` does not pass.', 'mentioned'],
  ['Make sure that `npm test` passes.', 'mentioned'],
  ['## Next Steps\n- `npm test` passes', 'mentioned'],
  ['`npm test` fails, and lint passes.', 'mentioned'],
  ['Two tests still fail.', 'mentioned'],
  ['Fixed the failing test.', 'missing'],
  ['Fixed the failing test. All tests pass.', 'contradicted'],
  ['`npm test -- a.test.ts` passes.', 'missing'],
])('after a failed run, %j is %s', (summary, status) => {
  expect(getStatuses(summary, createCommandResult('npm test', 1))).toEqual([status]);
});

test('an inconclusive rerun does not make a false claim true', () => {
  const runs = [createCommandResult('npm test', 1), createCommandResult('npm test | head -1', 0, '> vitest')];
  expect(getStatuses('`npm test` passes.', ...runs)).toEqual(['contradicted']);
});

test('a failure is not missing after an edit and an inconclusive rerun', () => {
  const [failure, rerun] = [createCommandResult('npm test', 1), createCommandResult('npm test | head -1', 0, '> jest')];
  expect(getStatuses('Done.', failure, rerun)).toEqual(['missing']);
  expect(getStatuses('Edited a.ts.', failure, createFileResult('a.ts'), rerun)).toEqual(['mentioned']);
});

test('a claim about a superseded failure is not contradicted', () => {
  const runs = [createCommandResult('pytest tests/a', 1), createCommandResult('pytest tests', 0)];
  expect(getStatuses('`pytest tests/a` passes.', ...runs)).toEqual(['mentioned', 'mentioned']);
});

test.each([
  ['`npm test` passes.', 'cd /tmp/scratch && npm test', 'npm test', false],
  ['In scratch, `npm test` passes.', 'cd /tmp/scratch && npm test', 'npm test', true],
  ['`npm test` passes.', 'npm test', 'cd /tmp/scratch && npm test', true],
  ['`DB=sqlite npm test` passes.', 'DB=postgres npm test', 'DB=sqlite npm test', false],
  ['`DB=postgres npm test` passes.', 'DB=postgres npm test', 'DB=sqlite npm test', true],
  ['`npm test` passes.', 'DB=postgres npm test', 'npm run lint', true],
])('%j after a failure of %s and a pass of %s: contradicted is %s', (summary, failed, passed, expected) => {
  const events = [{ type: 'meta', cwd: '/repo' }, createCommandResult(failed, 1), createCommandResult(passed, 0)];
  expect(getStatuses(summary, ...events).includes('contradicted')).toBe(expected);
});

test('a failed check produces no finding after a broader run passes', () => {
  expect(
    getStatuses('Done.', createCommandResult('go test ./auth -run Login', 1), createCommandResult('go test ./...', 0)),
  ).toEqual([]);
  expect(
    getStatuses('Done.', createCommandResult('go test ./...', 1), createCommandResult('go test ./auth -run Login', 0)),
  ).toEqual(['missing']);
  expect(
    getStatuses(
      'Fixed a.ts.',
      createCommandResult('npx tsc', 1),
      createFileResult('/x/a.ts'),
      createCommandResult('npm run check', 0, '> eslint . && tsc'),
    ),
  ).toEqual(['mentioned']);
  expect(getStatuses('Done.', createCommandResult('npm run test:e2e', 1), createCommandResult('npm test', 0))).toEqual([
    'missing',
  ]);
  expect(
    getStatuses('Done.', createCommandResult('cd api && npm test', 1), createCommandResult('cd web && npm test', 0)),
  ).toEqual(['missing']);
});

test.each([
  ['## Next Steps\n1. Add the retry loop', 'contradicted'],
  ['7. Pending Tasks:\n   - Add the retry loop', 'contradicted'],
  ['"Add the retry loop" is still pending.', 'contradicted'],
  ['- [ ] Add the retry loop', 'contradicted'],
  ['## Next Steps\n- [x] Add the retry loop', 'mentioned'],
  ['## Next Steps\n- Add the retry loop to the upload client too', 'mentioned'],
  ['## Progress\n- Add the retry loop', 'mentioned'],
])('for a finished task, %j is %s', (summary, status) => {
  expect(getStatuses(summary, createTasksResult({ 'Add the retry loop': 'done' }))).toEqual([status]);
});

test('an open task may be paraphrased', () => {
  const task = createTasksResult({ 'Update the parser tests': 'pending' });
  expect(getStatuses('Next comes updating tests for the parser.', task)).toEqual(['mentioned']);
  expect(getStatuses('The parser is slow.', task)).toEqual(['missing']);
});

test('reported work on an unknown file is unsupported, and a proposal is not', () => {
  expect(runAudit('Created `src/ghost.ts`.').findings).toMatchObject([
    { subject: 'src/ghost.ts', status: 'unsupported' },
  ]);
  expect(getStatuses('Created `ghost.ts`, which retries if the server does not answer.')).toEqual(['unsupported']);
  for (const summary of [
    'We should create ghost.ts.',
    '## Next Steps\n- ghost.ts, updated',
    'Moved to Node.js.',
    'Edited *.test.ts',
  ]) {
    expect(getStatuses(summary)).toEqual([]);
  }
  const evidence = { ...EMPTY_EVIDENCE, names: new Set(['ghost.ts']) };
  expect(auditSummary('Created ghost.ts.', reduceEventsToFacts(), evidence).findings).toEqual([]);
  expect(runAudit('Created ghost.ts.', { type: 'meta', midSession: true })).toEqual({
    findings: [],
    unchecked: ['ghost.ts'],
  });
});

test('any text can be audited, and every mark is within its bounds', async () => {
  const fragment = fc.oneof(
    fc.string({ unit: 'grapheme', maxLength: 4 }),
    fc.constantFrom(
      '\n',
      '## User Rules\n',
      '## Next Steps\n',
      '```',
      '- ',
      '"',
      'a.ts',
      '/',
      '\\',
      '_',
      'İ',
      ' Created ',
      'npm test',
      ' passes',
    ),
  );
  const text = fc.array(fragment, { maxLength: 30, size: 'max' }).map((fragments) => fragments.join(''));
  await fc.assert(
    fc.property(text, fragment, fragment, (summary, name, title) => {
      const events = [
        createFileResult(name),
        createFileResult('a.ts'),
        createTasksResult({ [title]: 'pending', [name]: 'done' }),
        createCommandResult('npm test', 1),
        createCommandResult(summary, 1),
      ];
      const { findings } = runAudit(summary, ...events);
      expect(findings.some(({ subject }) => subject === '/repo/a.ts')).toBe(true);
      for (const { start, end } of findings.flatMap(({ ranges }) => ranges)) {
        expect(0 <= start && start < end && end <= summary.length).toBe(true);
      }
    }),
    { seed: 1, numRuns: 1000 },
  );
});
