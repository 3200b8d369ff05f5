import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { createCommandResult, REPOSITORY_META_EVENT, reduceEventsToFacts } from '../../testing/facts.ts';
import { FactsReducer } from './reducer.ts';

const reduceCommands = (...commands) =>
  reduceEventsToFacts(REPOSITORY_META_EVENT, ...commands.map((command) => createCommandResult(...command))).git;
const FIRST = ['git commit -m "Add a"', 0, '[main aaaaaaa] Add a\n 1 file changed'];
const SECOND = ['git commit -m "Add b"', 0, '[main bbbbbbb] Add b'];
const PUSH_REPORT = 'To example.com:o/r.git\n * [new branch]      fix -> fix\n';
const PULL_REQUEST_URL = 'https://example.com/o/r/pull/7';
const SESSION = [
  ['git checkout -b fix', 0, "Switched to a new branch 'fix'"],
  [`git add . && git commit -m "$(cat <<'EOF'\nFix it\n\nBody\nEOF\n)"`, 0, 'hook: ok\n[fix 1234abc] Fix it'],
  ['git push -u origin fix 2>&1 | tail -5', 0, `remote: https://example.com/o/r/pull/new/fix\n${PUSH_REPORT}`],
  ['gh pr create --fill', 0, `Warning: 1 uncommitted change\n${PULL_REQUEST_URL}\n`],
];

test('a session that branches, commits, pushes and opens a pull request has those facts', () => {
  expect(reduceCommands(...SESSION)).toEqual({
    root: '/repo',
    branch: 'fix',
    head: '1234abc',
    commits: ['1234abc Fix it'],
    lastCommitSeq: 3,
    pushes: [{ remote: 'origin', branch: 'fix', seq: 4 }],
    pullRequests: [{ url: PULL_REQUEST_URL, seq: 5 }],
    uncommitted: [],
    more: 0,
    seq: 5,
    isInferred: true,
  });
});

test.each([
  ['git commit -m x', 1, 'nothing to commit, working tree clean'],
  ['git commit -m x || true', 0, 'pre-commit failed'],
  ['git commit -m x', null, 'Command running in background'],
  ['git commit --dry-run -m x', 0, 'Changes to be committed:'],
  ['cat build.log', 0, `[main aaaaaaa] x\n${PUSH_REPORT}${PULL_REQUEST_URL}`],
  ['git commit -m x; cat old.log', 0, 'nothing to commit\n[main aaaaaaa] x'],
  ['git commit -m x; echo "[main aaaaaaa] x"', 0, 'nothing to commit\n[main aaaaaaa] x'],
  ['echo "git commit -m x"', 0, 'git commit -m x'],
  ['cd /tmp/try && git commit -m x', 0, '[main aaaaaaa] x'],
  ['git -C ../other commit -m x', 0, '[main aaaaaaa] x'],
  ['cd "$(mktemp -d)" && git init && git commit -m x', 0, '[main (root-commit) aaaaaaa] x'],
  ['git clone example.com:o/lib.git && cd lib && git commit -m x', 0, '[main aaaaaaa] x'],
  ['git commit -m x', 0, '[main aaaaaaa] x', { cwd: '/other' }],
  ['git push', 1, 'To example.com:o/r.git\n ! [rejected]        main -> main (fetch first)'],
  ['git push --dry-run origin fix', 0, PUSH_REPORT],
  ['git push origin v1', 0, 'To example.com:o/r.git\n * [new tag]         v1 -> v1'],
  ['git fetch; git push', 1, 'From example.com:o/r\n * [new branch]      fix -> origin/fix\nfatal: no upstream'],
  ['gh pr create --fill', 1, `a pull request for branch "fix" already exists:\n${PULL_REQUEST_URL}`],
  ['gh pr view 7 --json url -q .url', 0, PULL_REQUEST_URL],
])('%j with exit code %j confirms no git fact', (...command) => {
  expect(reduceCommands(command)).toBeUndefined();
});

const BOTH = ['bbbbbbb Add b', 'aaaaaaa Add a'];
test.each([
  [['git commit -qm "Add c"', 0], 'main', null, ['Add c', ...BOTH]],
  [['git commit -qm "Add c"; true', 0], 'main', null, BOTH],
  [['git commit -m c && npm test', 1, '[main ccccccc] c\nFAIL'], 'main', 'ccccccc', ['ccccccc c', ...BOTH]],
  [['git commit --amend -m B', 0, '[main ccccccc] B'], 'main', 'ccccccc', ['ccccccc B', BOTH[1]]],
  [['git commit -q --amend --no-edit', 0], 'main', null, ['Add b', BOTH[1]]],
  [['git commit --amend', 1, 'hook failed'], 'main', 'bbbbbbb', BOTH],
  [['git reset --soft HEAD~1', 0], 'main', null, [BOTH[1]]],
  [['git reset --hard aaaaaaa', 0, 'HEAD is now at aaaaaaa Add a'], 'main', 'aaaaaaa', [BOTH[1]]],
  [['git reset origin/main', 0], 'main', null, []],
  [['git reset HEAD a.ts', 0], 'main', 'bbbbbbb', BOTH],
  [['git checkout dev', 0, "Switched to branch 'dev'"], 'dev', null, BOTH.map((title) => `${title} (on main)`)],
  [['git switch -qc dev', 0], 'dev', 'bbbbbbb', BOTH.map((title) => `${title} (on main)`)],
  [['git checkout -q v1', 0], null, null, BOTH.map((title) => `${title} (on main)`)],
  [['git checkout dev', 1, "error: pathspec 'dev' did not match"], 'main', 'bbbbbbb', BOTH],
  [['git checkout dev -- a.ts', 0], 'main', 'bbbbbbb', BOTH],
  [['git rebase dev', 0, 'Successfully rebased and updated refs/heads/main.'], 'main', null, ['Add b', 'Add a']],
  [['git pull', 0, 'Already up to date.'], 'main', 'bbbbbbb', BOTH],
  [['git merge dev', 0, 'Fast-forward'], 'main', null, BOTH],
  [['git log --oneline -3', 0, 'ddddddd By the user\nbbbbbbb Add b'], 'main', 'ddddddd', BOTH],
  [['cd /tmp/try && git checkout dev', 0, "Switched to branch 'dev'"], 'main', 'bbbbbbb', BOTH],
])('after two commits, %j leaves branch %j, HEAD %j and commits %j', (command, branch, head, commits) => {
  expect(reduceCommands(FIRST, SECOND, command)).toMatchObject({ branch, head, commits });
});

test('a pull with a rebase makes only the hashes of unpushed commits unknown', () => {
  const push = ['git push', 0, 'To example.com:o/r.git\n   0000000..aaaaaaa  main -> main'];
  const pull = ['git pull --rebase', 0, 'Successfully rebased and updated refs/heads/main.'];
  expect(reduceCommands(FIRST, push, SECOND, pull).commits).toEqual(['Add b', 'aaaaaaa Add a']);
});

test("a worktree that the session added belongs to the session's repository", () => {
  const git = reduceCommands(
    ['git worktree add -b fix ../fix', 0],
    ['cd ../fix/src && git commit -m x', 0, '[fix aaaaaaa] x'],
  );
  expect(git).toMatchObject({ root: '/fix', branch: 'fix', commits: ['aaaaaaa x'] });
});

test('credentials in a remote or a subject are not facts', () => {
  const git = reduceCommands(
    ['git commit -F m', 0, '[fix aaaaaaa] Set PASSWORD=swordfish'],
    ['git push', 0, PUSH_REPORT.replace('example.com:o', 'https://ann:hunter2pw@example.com/o')],
  );
  expect(git.commits).toEqual(['aaaaaaa Set PASSWORD=[masked]']);
  expect(git.pushes).toEqual([{ remote: 'https://example.com/o/r.git', branch: 'fix', seq: 3 }]);
});

test('an observed state is kept, and gains pushes and pull requests', () => {
  const state = {
    root: '/repo',
    branch: 'fix',
    head: 'f'.repeat(40),
    uncommitted: [],
    more: 0,
    commits: ['fffffff F'],
  };
  const events = [
    REPOSITORY_META_EVENT,
    { type: 'git', state },
    ...SESSION.map((args) => createCommandResult(...args)),
  ];
  const publications = {
    pushes: [{ remote: 'origin', branch: 'fix', seq: 5 }],
    pullRequests: [{ url: PULL_REQUEST_URL, seq: 6 }],
  };
  expect(reduceEventsToFacts(...events).git).toEqual({ ...state, seq: 2, ...publications });
  expect(reduceEventsToFacts(...events, { type: 'git', state }).git).toEqual({ ...state, seq: 7, ...publications });
});

test.skipIf(process.platform === 'win32').each([1, 2, 3])(
  'what is inferred from random git commands is true of the repository, also after a facts snapshot (seed %i)',
  (seed) => {
    const cwd = mkdtempSync(join(tmpdir(), 'pleat-git-facts-'));
    onTestFinished(() => rmSync(cwd, { recursive: true }));
    const env = { PATH: process.env.PATH, HOME: cwd, GIT_CONFIG_NOSYSTEM: '1', GIT_EDITOR: 'true' };
    const runShell = (line) => spawnSync('bash', ['-c', `exec 2>&1\n${line}`], { cwd, env, encoding: 'utf8' });
    runShell(
      'git init -b main; git config user.name A; git config user.email a@example.com; git commit --allow-empty -m 0',
    );
    let state = seed;
    const pickItem = (items) => {
      state = (state * 48_271) % 2_147_483_647;
      return items[state % items.length];
    };
    const events = [{ type: 'meta', cwd }];
    let knownHeadCount = 0;
    for (let index = 1; index <= 30; index++) {
      const stage = `echo ${index} > f${index} && git add .`;
      const branch = pickItem(['main', 'a', 'b']);
      const line =
        pickItem([
          `${stage} && git commit -m c${index}`,
          `${stage} && git commit -m c${index}`,
          `${stage} && git commit -qm c${index}`,
          `git commit -m c${index}`,
          `git commit --amend --allow-empty -m c${index}`,
          `git checkout ${branch}`,
          `git checkout -q ${branch}`,
          `git switch -c ${branch}`,
          'git reset --hard HEAD~1',
          `git reset --hard ${branch}`,
          `git merge ${branch}`,
          `git rebase ${branch}`,
          'git status',
        ]) + pickItem(['', '', '; true', ' | tail -1', ' > /dev/null', ' && false']);
      const { status, stdout } = runShell(line);
      events.push(createCommandResult(line, status, stdout));
      const { git } = reduceEventsToFacts(...events);
      const [head, currentBranch, ...log] = runShell(
        'git rev-parse HEAD --abbrev-ref HEAD; git log --all --format="%h %s"',
      ).stdout.split('\n');
      if (git?.branch) expect(git.branch, line).toBe(currentBranch);
      if (git?.head) expect(head.slice(0, 7), line).toBe(git.head);
      if (git?.head) knownHeadCount++;
      for (const commit of git?.commits ?? []) {
        const title = commit.replace(/ \(on \w+\)$/, '');
        if (title.includes(' ')) expect(log, line).toContain(title);
      }
    }
    expect(knownHeadCount).toBeGreaterThan(0);
    const reducer = new FactsReducer(JSON.parse(JSON.stringify(reduceEventsToFacts(...events.slice(0, 20)))));
    for (const [index, event] of events.slice(20).entries()) reducer.apply({ ...event, seq: index + 21, at: 0 });
    expect(reducer.createSnapshot()).toEqual(reduceEventsToFacts(...events));
  },
);
