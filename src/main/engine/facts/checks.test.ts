import { expect, test } from 'vitest';
import { createCommandResult, REPOSITORY_META_EVENT, reduceEventsToFacts } from '../../testing/facts.ts';
import { extractErrorLines } from './error-lines.ts';

const getChecks = (...call) => reduceEventsToFacts(REPOSITORY_META_EVENT, createCommandResult(...call)).checks;
const getOutcomes = (...call) =>
  Object.fromEntries(getChecks(...call).map(({ command, outcome }) => [command, outcome]));

test.each([
  'npm test',
  'npm run test:unit -- --bail',
  'pnpm --filter web check-types',
  'pnpm vitest run src/a.test.ts',
  'yarn workspace api build',
  'bun test src',
  'npx tsc --noEmit',
  'npx -y eslint .',
  './node_modules/.bin/jest',
  'node --test',
  'uv run --with rich pytest -x',
  'python3 -m unittest discover',
  'python manage.py test shop',
  'python tests/runtests.py migrations',
  'ruff check .',
  'go vet ./...',
  'cargo +nightly clippy',
  'cargo fmt --check',
  'mise run test:ci',
  'make -j 4',
  'make clean test',
  'mvn -q clean install',
  './gradlew :app:testDebugUnitTest',
  'dotnet build',
  'bundle exec rspec',
  'vendor/bin/phpunit',
  'mix test',
  'docker compose run --rm -e A=1 app pytest',
  'docker exec -it web sh -c "cd api && npm test"',
  'kubectl exec api -- go test ./...',
  'make fmt test',
  './gradlew spotlessApply test',
  'mvn -s s.xml test',
  'pnpm -w test',
  'npm t',
  'python tests/test_bar.py',
  'node src/a.test.js',
  'bin/test',
  './scripts/test.sh',
  'bash scripts/run-e2e-tests.sh',
  'swift test',
  'cmake --build out',
  'doppler run --project shop --config ci -- bun test',
])('%s is a check', (command) => {
  expect(getOutcomes(command, 0)).toEqual({ [command]: 'passed' });
});

test.each([
  'test -f a.txt',
  'echo npm test',
  'git commit -m "npm test"',
  'cat > run.sh <<EOF\nnpm test\nEOF',
  'npm ci',
  'npm install vitest',
  'npm run dev',
  'npm run test:watch',
  'npx tsc --version',
  'command -v pytest',
  'go run ./cmd/test',
  'bun run scripts/test-data.ts',
  'python -c "import pytest"',
  'mise run fmt',
  'docker compose run app bash',
  'docker exec -d web pytest',
  './gradlew publish -x test',
  '/usr/bin/test -f a',
  './scripts/test-data.sh',
  './deploy.sh',
  'constructor toString',
])('%s is not a check', (command) => {
  expect(getChecks(command, 0)).toEqual([]);
});

test('a check is keyed by directory and command, without wrappers, filters and redirections', () => {
  const { checks } = reduceEventsToFacts(
    REPOSITORY_META_EVENT,
    createCommandResult('cd web && npm test', 1),
    createCommandResult('npm test', 1),
    createCommandResult('cd /repo/web/ && CI=1 timeout -k 5 60s npm test > log 2>&1', 0),
    createCommandResult('(cd api; bash -lc "make lint") && time env A=1 go build', 0),
  );
  expect(checks.map(({ cwd, command, outcome }) => [cwd, command, outcome])).toEqual([
    ['/repo', 'npm test', 'failed'],
    ['/repo/web', 'npm test', 'passed'],
    ['/repo/api', 'make lint', 'passed'],
    ['/repo', 'A=1 go build', 'passed'],
  ]);
});

test.each([
  'npm test | tail',
  'npm test; echo done',
  'npm test || true',
  'npm test &',
  '! npm test',
  'true || npm test',
])('exit code 0 leaves the outcome of %s unknown', (line) =>
  expect(getOutcomes(line, 0)).toEqual({ 'npm test': 'unknown' }),
);

test.each([
  ['npx vitest run', ' Tests  1 failed | 4 passed (5)', '\u001b[2m Tests \u001b[22m 5 passed (5)'],
  ['npx jest', 'Tests:       1 failed, 4 passed, 5 total', 'Tests:       1 skipped, 4 passed, 5 total'],
  ['npx mocha', '  4 passing (9ms)\n  1 failing', '  5 passing (9ms)'],
  ['bun test', ' 4 pass\n 1 fail', ' 5 pass\n 0 fail'],
  ['bun test', ' 5 pass\n 0 fail\n 2 errors', 'web:test:  0 fail'],
  ['node --test', '# pass 4\n# fail 1', 'ℹ pass 5\nℹ fail 0'],
  ['pytest', '=== 1 failed, 4 passed in 0.12s ===', '5 passed, 1 warning in 0.12s'],
  ['python -m unittest', 'Ran 5 tests in 0.1s\nFAILED (errors=1)', 'Ran 5 tests in 0.1s\nOK'],
  ['go test ./auth', '--- FAIL: TestLogin (0.00s)', 'ok  \tshop/auth\t0.01s'],
  ['cargo test', 'test result: FAILED. 4 passed; 1 failed', 'test result: ok. 5 passed; 0 failed'],
  ['cargo check', 'error[E0308]: mismatched types', '    Finished `dev` profile [unoptimized] target(s) in 1s'],
  ['rspec', '5 examples, 1 failure', '5 examples, 0 failures'],
  ['mvn test', '[ERROR] Tests run: 5, Failures: 1, Errors: 0', '[INFO] BUILD SUCCESS'],
  ['dotnet test', 'Failed!  - Failed:     1, Passed: 4', 'Passed!  - Failed:     0, Passed: 5'],
  ['phpunit', 'FAILURES!', 'OK (5 tests, 9 assertions)'],
  ['ctest', '80% tests passed, 1 tests failed out of 5', '100% tests passed, 0 tests failed out of 5'],
  ['mypy .', 'a.py:3: error: Bad type', 'Success: no issues found in 3 source files'],
  ['ruff check', 'Found 2 errors.', 'All checks passed!'],
  ['mise run lint', '[lint:go] 2 issues:', '[lint:go] 0 issues.'],
  ['npm run check', 'a.ts(1,2): error TS2304: Cannot find name', ' Tasks:    3 successful, 3 total'],
])('the outcome of piped %s is parsed from its output', (command, failure, total) => {
  expect(getOutcomes(`${command} 2>&1 | tail -20`, 0, failure)).toEqual({ [command]: 'failed' });
  expect(getOutcomes(`${command} 2>&1 | tail -20`, 0, total)).toEqual({ [command]: 'passed' });
});

test.each([
  ['go test ./... | head -1', 'ok  \tshop/auth\t0.01s'],
  ['cargo test | head -1', 'test result: ok. 5 passed; 0 failed'],
  ['turbo test | head -1', 'web:test:  Tests  5 passed (5)'],
  ['npx mocha | grep passing', '4 passing (9ms)'],
  ['npm run check | head', 'Tests  5 passed (5)'],
  ['npm test | head', '✓ reports an error when the upload failed\nError: expected in this test'],
  ['npx tsc | grep error', ''],
  ['npx tsc > log; true', ''],
  ['npm run typecheck | head -2', '> app@1.0.0 typecheck\n> tsc --noEmit'],
  ['(npx tsc) > log; true', ''],
  ['npx tsc | tail > log', ''],
  ['go vet ./... 2>/dev/null | tail', ''],
  ['timeout 5 npx tsc | tail', ''],
  ['test -d src && npx tsc | tail; true', ''],
  ['npm test | grep Tests', 'Tests  5 passed (5)'],
  ['npm test | tail', 'Tests  5 passed (5)\nerror: bundle is too large'],
  ['go test ./... | grep -v FAIL', 'ok  \tshop/auth\t0.01s'],
])('partial output leaves the outcome unknown: %s', (line, output) => {
  expect(Object.values(getOutcomes(line, 0, output))).toEqual(['unknown']);
});

test('the stage exit code determines the outcome of a piped check, except for SIGPIPE', () => {
  expect(getOutcomes('npx tsc | tail', 0, '', { stages: [2, 0] })).toEqual({ 'npx tsc': 'failed' });
  expect(getOutcomes('npx tsc | grep x', 1, '', { stages: [0, 1] })).toEqual({ 'npx tsc': 'passed' });
  expect(getOutcomes('npx tsc | head', 0, '', { stages: [141, 0] })).toEqual({ 'npx tsc': 'unknown' });
  expect(getOutcomes('npx tsc | tail; ls | wc', 0, '1 1 4', { stages: [0, 0] })).toEqual({ 'npx tsc': 'unknown' });
});

test('the failure of an && list is attributed to the check that the output identifies', () => {
  expect(getOutcomes('npm run lint && npm test', 1, 'Tests  1 failed (1)')).toEqual({
    'npm run lint': 'passed',
    'npm test': 'failed',
  });
  expect(getOutcomes('npx tsc && npm test', 2, 'a.ts(1,1): error TS1005: x')).toEqual({
    'npx tsc': 'failed',
    'npm test': 'unknown',
  });
  expect(getOutcomes('npm test && git push', 1, 'Tests  5 passed (5)\nrejected')).toEqual({ 'npm test': 'passed' });
  expect(getOutcomes('make lint && make check', 2, 'make: *** [Makefile:3: lint] Error 1')).toEqual({
    'make lint': 'failed',
    'make check': 'unknown',
  });
  expect(getOutcomes('npm test && git push', 1)).toEqual({ 'npm test': 'failed' });
});

test('an unattributed failure is recorded for the whole && list, until one of its checks runs again', () => {
  const chain = createCommandResult('make lint && make test', 2);
  const getFailedChecks = (...events) =>
    reduceEventsToFacts(...events).checks.filter(({ outcome }) => outcome === 'failed');
  expect(getFailedChecks(chain)).toMatchObject([{ command: 'make lint && make test' }]);
  expect(getFailedChecks(chain, createCommandResult('make lint', 0))).toEqual([]);
});

test('error lines are the first causes and the total, masked', () => {
  const secret = ['gh', 'p_', 'a1'.repeat(18)].join('');
  const output = [
    '✓ handles errors',
    'FAIL a.test.ts',
    `Error: bad ${secret}`,
    '  at x',
    'FAIL b.test.ts',
    'Tests 2 failed',
    'npm error code 1',
  ];
  expect(extractErrorLines(output.join('\r\n'), 3)).toEqual([
    'FAIL a.test.ts',
    'Error: bad [masked]',
    'Tests 2 failed',
  ]);
  expect(extractErrorLines('all well\n0 errors', 3)).toEqual([]);
});

test('a failure that a prerequisite may have caused is not attributed to the check', () => {
  const line = 'gofmt -w a.go && go test ./...';
  const syntaxError = "a.go:3:1: expected declaration, found '}'";
  expect(getOutcomes(line, 2, syntaxError)).toEqual({ 'go test ./...': 'unknown', 'gofmt && go test ./...': 'failed' });
  expect(getOutcomes(line, 1, '--- FAIL: TestLogin')).toEqual({ 'go test ./...': 'failed' });
  expect(
    reduceEventsToFacts(createCommandResult(line, 2, syntaxError), createCommandResult(line, 0)).checks,
  ).toMatchObject([{ outcome: 'passed' }]);
  expect(getOutcomes('source env/bin/activate && pytest', 1)).toEqual({ pytest: 'failed' });
  expect(getOutcomes('cd web && npm test', 1, 'bash: cd: web: No such file or directory')).toEqual({});
});

test('the output of a command effect takes precedence over the output of the tool result', () => {
  expect(getOutcomes('pytest | tail', 0, 'FAIL other', { output: '5 passed in 0.1s' })).toEqual({ pytest: 'passed' });
});

test.each([
  ['go test ./... 2>&1 | tail -2', 'ok  \tshop/auth\t0.01s\nok  \tshop/cart\t(cached)'],
  ['go test -v ./... | grep -E "(PASS|FAIL)"', '--- PASS: TestLogin (0.00s)\nPASS'],
  ['cargo test | head -20', 'test result: ok. 5 passed; 0 failed'],
  ['go build ./... 2>&1 | head -20', ''],
  ['npx tsc | head && echo "== done"', '== done'],
  ['npx biome lint | tail -2', 'Checked 4 files in 5ms. No fixes applied.\nFound 1 warning.'],
  ['npm test; echo "exit $?"', 'exit 0'],
  [`npm test | tail -1; echo "status \${PIPESTATUS[0]}"`, 'status 0'],
  ['npm run typecheck 2>&1 | tail -20', '> app@1.0.0 typecheck\n> tsc --noEmit'],
  ['set -o pipefail; npm test | tail -1', ''],
  ['npm test && echo GREEN; git status', 'GREEN\nOn branch main'],
  ['npm test > log 2>&1; tail -5 log', 'Tests  5 passed (5)'],
])('the output of %s leaves no doubt that it passed', (line, output) => {
  expect(Object.values(getOutcomes(line, 0, output))).toEqual(['passed']);
});

test.each([
  ['npm test; echo "exit $?"', 'Tests  5 passed (5)\nToo few lines are covered\nexit 1'],
  ['npm test | tail', 'Tests  5 passed (5)\nERROR: Coverage for lines (50%) does not meet global threshold (90%)'],
  ['npx playwright test | grep ✘', '  ✘  1 [chromium] › cart.spec.ts:3:1 › adds an item (5ms)'],
])('%s failed although the exit code is 0', (line, output) => {
  expect(Object.values(getOutcomes(line, 0, output))).toEqual(['failed']);
});

test('the exit status that an echo prints after a pipeline is that of the filter', () => {
  expect(getOutcomes('npm test | tail -1; echo "exit $?"', 0, 'exit 0')).toEqual({ 'npm test': 'unknown' });
});

test('a check that timed out is unknown, and one before a failed commit passed', () => {
  expect(getOutcomes('timeout 5 npm test', 124)).toEqual({ 'npm test': 'unknown' });
  expect(getOutcomes('npx tsc && git commit -m x', 1, 'nothing to commit')).toEqual({ 'npx tsc': 'passed' });
});

test.each([
  ['pytest', 127, 'bash: line 1: pytest: command not found'],
  ['golangci-lint run', 127, 'zsh:1: command not found: golangci-lint'],
  ['npm run test:unit', 1, 'npm error Missing script: "test:unit"'],
  ['bun verify | tail', 0, 'error: Script not found "verify"'],
  ['make tests', 2, "make: *** No rule to make target 'tests'.  Stop."],
  ['python -m pytest', 1, '/usr/bin/python: No module named pytest'],
  ['pytest --fast', 4, 'pytest: error: unrecognized arguments: --fast'],
  ['cd x && npm run lint | tail', 1, '(eval):cd:1: no such file or directory: x'],
  ['docker exec web pytest', 1, 'Error response from daemon: No such container: web'],
])('%s could not start, so it is no check', (...call) => {
  expect(getChecks(...call)).toEqual([]);
});

test('a program that is missing inside a script is a failure of the script', () => {
  expect(getOutcomes('make test', 2, 'sh: 1: protoc: not found')).toEqual({ 'make test': 'failed' });
});

test('a check after a failed cd that it does not depend on runs in the initial directory', () => {
  const output = 'bash: cd: x: No such file or directory\nTests  1 failed (1)';
  expect(getChecks('cd x; npm test', 1, output)).toMatchObject([{ cwd: '/repo', outcome: 'failed' }]);
});

test('a script is a check by the output of a runner, and stays one when it prints nothing', () => {
  const failure = createCommandResult('./go-all', 1, '1 failed, 4 passed in 0.1s');
  expect(reduceEventsToFacts(failure).checks).toMatchObject([{ command: './go-all', outcome: 'failed' }]);
  expect(reduceEventsToFacts(failure, createCommandResult('./go-all', 0)).checks).toMatchObject([
    { outcome: 'passed' },
  ]);
  expect(getChecks('cat ci.log', 0, '1 failed, 4 passed in 0.1s')).toEqual([]);
  expect(getChecks('./print-log', 0, '1 failed, 4 passed in 0.1s')).toEqual([]);
});

test.each([
  ['npm test && sed -i s/a/b/ a.ts', true],
  ['npm test; echo x > a.ts', true],
  ['npm test && git checkout main', true],
  ['sed -i s/a/b/ a.ts && npm test', undefined],
  ['npm test | sed s/a/b/ | tee log; git status; echo done', undefined],
])('for %s, precedesOtherCommands is %s', (line, expected) => {
  expect(getChecks(line, 0)[0].precedesOtherCommands).toBe(expected);
});

test.each([
  ['cd a; rm b;', 9000],
  ['cat|', 24_000],
  ['a&&', 30_000],
])('a command line of %j repeated %i times leaves small facts', (part, count) => {
  const facts = reduceEventsToFacts(createCommandResult(`${part.repeat(count)} npm test`, 0));
  expect(facts.checks).toHaveLength(1);
  expect(JSON.stringify(facts).length).toBeLessThan(2000);
});

test.each(['npx ', 'docker exec a '])('thousands of nested %j launchers do not overflow the stack', (launcher) => {
  expect(getChecks(`docker exec a sh -c "${launcher.repeat(7000)}jest"`, 1)).toEqual([]);
});
