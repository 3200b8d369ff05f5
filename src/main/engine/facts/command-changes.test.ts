import { expect, test } from 'vitest';
import { createCommandResult, REPOSITORY_META_EVENT, reduceEventsToFacts } from '../../testing/facts.ts';

const isStaleAfter = (...commands) =>
  reduceEventsToFacts(REPOSITORY_META_EVENT, ...commands.map((command) => createCommandResult(command, 0))).checks.find(
    ({ command }) => command === 'npm test',
  ).stale;

test.each([
  'git checkout dev',
  'git switch dev',
  'git checkout -b fix origin/main',
  'git reset --hard',
  'git merge dev',
  'git pull',
  'git stash',
  'git apply fix.patch',
  'git restore src',
  'npx prettier --write .',
  'gofmt -w .',
  'cargo fmt',
  'npm run lint:fix',
  'sed -i s/a/b/ src/*.ts',
  'grep -l a src | xargs sed -i s/a/b/',
  'test -f a.ts || cp b.ts a.ts',
  "python3 - <<'EOF'\nPath('a.py').write_text('')\nEOF",
])('without workspace snapshots, %j makes an earlier pass stale', (command) => {
  expect(isStaleAfter('npm test', command)).toBe(true);
});

test.each([
  'git status && git add -A && git commit -m "format --fix"',
  'git checkout -b fix',
  'git reset --soft HEAD~1',
  'git stash list',
  'git restore --staged a.ts',
  'npx prettier --check .',
  'cargo fmt -- --check',
  'sed -n 1,5p a.ts',
  'ls > /tmp/list 2>/dev/null',
  'cp a.ts /tmp/a.ts',
  'cd /tmp/try && git checkout dev',
  'grep -rn -- --fix src',
])('%j leaves an earlier pass fresh', (command) => {
  expect(isStaleAfter('npm test', command)).toBe(false);
});

test('a change in a temporary directory makes a pass in that directory stale', () => {
  expect(isStaleAfter('cd /tmp/try && npm test', 'sed -i s/a/b/ /tmp/try/a.ts')).toBe(true);
  expect(isStaleAfter('cd /tmp/try && npm test', 'sed -i s/a/b/ /tmp/other/a.ts')).toBe(false);
});

test('a change in the same line makes only the checks before it stale', () => {
  expect(isStaleAfter('npx prettier --write . && npm test')).toBe(false);
  expect(isStaleAfter('npm test && git checkout main')).toBe(true);
});
