import { expect, test } from 'vitest';
import {
  createCommandResult,
  createFileResult,
  createToolResult,
  createUserInput,
  REPOSITORY_META_EVENT,
  reduceEventsToFacts,
} from '../../testing/facts.ts';
import { FactsReducer } from './reducer.ts';

/** The first of `events` has sequence number 2. Also asserts that resuming after any event equals a full replay. */
function getFacts(...events) {
  const bodies = [REPOSITORY_META_EVENT, ...events];
  const facts = reduceEventsToFacts(...bodies);
  let resumedFacts = reduceEventsToFacts();
  for (const [index, body] of bodies.entries()) {
    const reducer = new FactsReducer(resumedFacts);
    reducer.apply({ ...body, seq: index + 1, at: 0 });
    resumedFacts = JSON.parse(JSON.stringify(reducer.createSnapshot()));
  }
  expect(resumedFacts).toEqual(facts);
  return facts;
}
const getChecks = (...events) => getFacts(...events).checks;
const getOutcomes = (...events) => getChecks(...events).map(({ outcome }) => outcome);
const createFailure = (command, output = '') => createCommandResult(command, 1, output);
const createPass = (command, output = '') => createCommandResult(command, 0, output);
const createProcessResult = (fields, output) => createToolResult([{ kind: 'process', id: 'p1', ...fields }], output);
const BACKGROUND_START = createProcessResult({ state: 'running', command: 'npm test', log: '/tmp/p1.log' }, 'Started.');
const VITEST_FAILURE = 'FAIL cart.test.ts\nTests  1 failed | 2 passed (3)';

test.each([
  ['bun verify', 'bun run verify'],
  ['npm t', 'npm run test'],
  ['npx vitest run a.test.ts', './node_modules/.bin/vitest --run ./a.test.ts'],
  ['python -m pytest -q', 'CI=1 pytest -v'],
  ['cd web && make test', 'make -C web test'],
  ['go test -count=1 ./a ./b', 'go test ./b/ ./a/'],
])('%s and %s are one check', (first, second) => {
  expect(getChecks(createFailure(first), createPass(second))).toMatchObject([{ outcome: 'passed', seq: 3 }]);
});

test.each([
  ['node --test a.ts', 'node --test a.ts b.ts'],
  ['go test ./parse -run Dates', 'go test ./...'],
  ['go test ./parse -run "DatesUtc|DatesLocal"', 'go test -race ./parse -run Dates'],
  ['go build ./parse', 'go test ./...'],
  ['pytest tests/test_a.py::test_one', 'pytest tests'],
  ['python tests/test_a.py', 'pytest'],
  ['pytest', 'uv run pytest'],
  ['npm test', 'API_KEY=$KEY npm test'],
  ['npm test -- a.test.ts', 'npm test'],
  ['npx vitest run a.test.ts -t adds', 'npm test'],
  ['make test', 'make lint test'],
  ['pnpm --filter core test', 'cd apps/web && pnpm --filter core test'],
  ['go test ./parse', 'mise run test:ci', 'ok  \tshop/parse\t0.1s'],
  ['mise run lint:go', 'mise run lint', '[lint:go] 0 issues.'],
  ['npx tsc --noEmit', 'npm run check', '> biome check && tsc --noEmit'],
  ['cd packages/cli && bun test', 'bun verify', 'cli:test: Ran 3 tests across 1 file.\n Tasks: 3 successful, 3 total'],
])('a failure of %s is superseded by a pass of %s', (failed, passed, output = '') => {
  expect(getChecks(createFailure(failed), createPass(passed, output))).toMatchObject([
    { outcome: 'superseded', seq: 2, supersededBy: 3 },
    { outcome: 'passed' },
  ]);
});

test.each([
  ['DB=postgres npm test', 'DB=sqlite npm test'],
  ['export DB=postgres; npm test', 'npm test'],
  ['npm test', 'SKIP_SLOW=1 npm test'],
  ['docker compose run app pytest', 'pytest'],
  ['npm test', 'npm test -- a.test.ts'],
  ['node --test a.ts b.ts', 'node --test a.ts'],
  ['go test ./...', 'go test ./parse'],
  ['go test ./parse/...', 'go test ./parse'],
  ['go test ./parse', 'go test'],
  ['go test ./parse', 'go test ./... -run Dates'],
  ['go test -tags=integration ./parse', 'go test ./...'],
  ['pytest tests/a', 'pytest --ignore tests/a'],
  ['pytest tests/ab', 'pytest tests/a'],
  ['npx vitest --coverage', 'npx vitest'],
  ['npm run test:e2e', 'npm test'],
  ['npx playwright test', 'npm test'],
  ['pytest', 'npm test'],
  ['npx jest', 'npm test', 'Tests  3 passed (3)'],
  ['npx tsc', 'npm run build', '> vite build'],
  ['npm test', 'npm run lint'],
  ['make lint test', 'make test'],
  ['pnpm --filter core test', 'pnpm --filter web test'],
  ['cd web && npm test', 'npm test'],
  ['cd /tmp/copy && npm test', 'npm test'],
])('a failure of %s stands after a pass of %s', (failed, passed, output = '') => {
  expect(getOutcomes(createFailure(failed), createPass(passed, output))).toEqual(['failed', 'passed']);
});

test('a failure is superseded once each test that it names has passed', () => {
  const failure = createFailure('go test ./...', '--- FAIL: TestA (0s)\n--- FAIL: TestB (0s)\nFAIL');
  const [passA, passB] = ['TestA', 'TestB'].map((name) =>
    createPass(`go test -v -run ${name}`, `--- PASS: ${name} (0s)`),
  );
  expect(getChecks(failure, passA)[0]).toMatchObject({ outcome: 'failed', failedTests: ['TestB'] });
  expect(getChecks(failure, passA, passB)[0]).toMatchObject({ outcome: 'superseded', supersededBy: 4 });
});

test('a truncated output does not name every failed test', () => {
  const failure = createFailure('go test ./...', '--- FAIL: TestA (0s)\n... [900 characters truncated] ...\nFAIL');
  expect(getOutcomes(failure, createPass('go test -v -run TestA', '--- PASS: TestA (0s)'))[0]).toBe('failed');
});

test("a suite's failure is superseded when its failed packages pass with the suite's options", () => {
  const failure = createFailure('make test-integration', 'FAIL\tshop/store\t1.2s');
  const getOutcomeAfter = (command) => getOutcomes(failure, createPass(command, 'ok  \tshop/store\t1.2s'))[0];
  expect(getOutcomeAfter('go test -tags=integration ./store')).toBe('superseded');
  expect(getOutcomeAfter('go test ./store')).toBe('failed');
});

test('a test of the same name in another environment supersedes nothing', () => {
  const failure = createFailure('make test-db', '--- FAIL: TestA (0s)');
  const getOutcomeAfter = (command) => getOutcomes(failure, createPass(command, '--- PASS: TestA (0s)'))[0];
  expect(getOutcomeAfter('go test -v -tags=db ./store')).toBe('superseded');
  expect(getOutcomeAfter('DB=sqlite go test -v ./store')).toBe('failed');
});

test("a script's failure is superseded by a full run of the tool that reported it", () => {
  expect(getOutcomes(createFailure('npm test', VITEST_FAILURE), createPass('npx vitest run'))).toEqual([
    'superseded',
    'passed',
  ]);
});

test('an inconclusive run, or one that could not start, leaves the last conclusive result', () => {
  const failure = createFailure('npm test', VITEST_FAILURE);
  expect(getChecks(failure, createPass('npm test | head -1', '> vitest'))).toMatchObject([
    { outcome: 'failed', seq: 2, inconclusiveRun: 3, errors: VITEST_FAILURE.replace('  ', ' ').split('\n') },
  ]);
  expect(getChecks(failure, createCommandResult('npm test', 127, 'sh: npm: not found'))).toEqual(getChecks(failure));
});

test('a call in a discarded response is not a run', () => {
  const failure = createFailure('npm test', VITEST_FAILURE);
  const step = { type: 'step', parts: [{ type: 'call', id: 'c1', tool: 'bash', input: { command: 'npm test' } }] };
  expect(getChecks(failure, step, { type: 'rewind', after: 2, restores: null })).toEqual(getChecks(failure));
});

test('the failure of a test file is dropped when the file is deleted', () => {
  expect(getChecks(createFailure('python test_scratch.py'), createFileResult('test_scratch.py', 'deleted'))).toEqual(
    [],
  );
});

test.each([
  [['git stash && make test && git stash pop']],
  [['git checkout main && make test; git checkout -']],
  [['git stash -u', 'make test', 'git stash pop']],
  [['git stash && make lint test', 'git stash pop']],
])('a pass on other code leaves the failure: %j', (lines) => {
  const checks = getChecks(createFailure('make test'), ...lines.map((line) => createPass(line)));
  expect(checks[0]).toMatchObject({ outcome: 'failed', seq: 2 });
  expect(checks.map(({ outcome }) => outcome)).not.toContain('passed');
});

test('a pass counts if work continued after the stash', () => {
  const events = [createPass('git stash'), createFileResult('a'), createPass('make test'), createPass('git stash pop')];
  expect(getOutcomes(createFailure('make test'), ...events)).toEqual(['passed']);
});

test("the user's command replaces the agent's result", () => {
  const effects = [{ kind: 'command', command: 'pytest', exitCode: null }];
  const userCommand = createUserInput('1 failed, 2 passed in 0.1s', { harness: true, effects });
  expect(getChecks(createPass('pytest'), userCommand)).toMatchObject([{ outcome: 'failed', source: 'user', seq: 3 }]);
});

test('a pasted failure is a fact until a run on changed code covers it', () => {
  const paste = createUserInput('I get this:\n--- FAIL: TestCart (0.1s)\n    cart_test.go:9: got 1, want 2\nFAIL');
  expect(getChecks(paste)).toMatchObject([
    {
      command: '(test output: TestCart)',
      outcome: 'failed',
      source: 'paste',
      errors: ['--- FAIL: TestCart (0.1s)', 'cart_test.go:9: got 1, want 2'],
    },
  ]);
  const edit = createFileResult('cart.go');
  expect(getOutcomes(paste, createPass('go test ./...'))[0]).toBe('failed');
  expect(getOutcomes(paste, edit, createPass('go test ./auth'))[0]).toBe('failed');
  expect(getOutcomes(paste, edit, createPass('go test ./...'))[0]).toBe('superseded');
  expect(getOutcomes(paste, edit, createPass('go test -v ./cart', '--- PASS: TestCart (0s)'))[0]).toBe('superseded');
});

test('a paste with a prompt is named by its command', () => {
  const paste = createUserInput(`$ npm test\n${VITEST_FAILURE}`);
  expect(getChecks(paste)).toMatchObject([{ command: 'npm test', source: 'paste' }]);
  expect(getOutcomes(paste, createFileResult('a'), createPass('npm test'))).toEqual(['superseded', 'passed']);
});

test('prose and synthetic messages are not pasted failures', () => {
  const inputs = ['The tests fail with an error.', '2 errors', 'FAIL fast please'].map((text) => createUserInput(text));
  expect(getChecks(...inputs, createUserInput(VITEST_FAILURE, { harness: true }))).toEqual([]);
});

test('a background command is a fact until it ends, and its check gets the exit code', () => {
  expect(getFacts(BACKGROUND_START)).toMatchObject({
    processes: [{ id: 'p1', command: 'npm test', log: '/tmp/p1.log', seq: 2 }],
    checks: [{ outcome: 'unknown' }],
  });
  const effects = [{ kind: 'process', id: 'p1', state: 'ended', exitCode: 1, output: '' }];
  const facts = getFacts(BACKGROUND_START, createUserInput('It ended.', { harness: true, effects }));
  expect(facts).toMatchObject({ processes: [], checks: [{ outcome: 'failed', seq: 3 }] });
  expect(facts.checks[0].source).toBeUndefined();
  expect(getOutcomes(BACKGROUND_START, createProcessResult({ state: 'ended' }))).toEqual(['unknown']);
});

test.each([
  ['a poll', createProcessResult({ state: 'running' }, VITEST_FAILURE)],
  ['a command', createPass('tail -20 /tmp/p1.log', VITEST_FAILURE)],
  ['a read', { ...createFileResult('/tmp/p1.log', 'read'), output: VITEST_FAILURE.replace(/^/gm, '    1→') }],
])('%s of the output gives a background check its outcome and error lines', (_name, read) => {
  const end = createProcessResult({ state: 'ended', exitCode: 1 });
  for (const events of [[read], [read, end], [end, read]]) {
    const [check] = getChecks(BACKGROUND_START, ...events);
    expect([check.outcome, check.errors[0]]).toEqual(['failed', 'FAIL cart.test.ts']);
  }
});

test('a check that writes to a log gets its outcome when the log is read', () => {
  const start = createPass('npm test > out.log 2>&1 &');
  expect(getOutcomes(start, createPass('cat other.log', VITEST_FAILURE))).toEqual(['unknown']);
  expect(getOutcomes(start, createPass('cat out.log', VITEST_FAILURE))).toEqual(['failed']);
  expect(getOutcomes(start, createPass('cat out.log', 'Tests  3 passed (3)'))).toEqual(['passed']);
  expect(getOutcomes(start, createPass('ls > out.log'), createPass('cat out.log', VITEST_FAILURE))).toEqual([
    'unknown',
  ]);
});

test('a background result is stale after an edit during its run, and does not replace a newer result', () => {
  const end = createProcessResult({ state: 'ended', exitCode: 0 });
  expect(getChecks(BACKGROUND_START, end)).toMatchObject([{ outcome: 'passed', stale: false }]);
  expect(getChecks(BACKGROUND_START, createFileResult('a'), end)).toMatchObject([{ outcome: 'passed', stale: true }]);
  expect(getOutcomes(BACKGROUND_START, createFailure('npm test'), end)).toEqual(['failed']);
});
