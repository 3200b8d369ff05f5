import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { FactsReducer } from '../../engine/facts/reducer.ts';
import { reduceEventsToFacts } from '../../testing/facts.ts';
import { createDeferred } from '../../testing/kernel.ts';
import { isInstalled } from '../../testing/programs.ts';
import { createResponseSequence, createTextResponses, runScriptedTurn } from '../../testing/scripts.ts';
import { createCommandCall, createSnapshotSession, createWriteCall, INIT_REPOSITORY } from '../../testing/snapshots.ts';

const hasPrograms = isInstalled('git') && isInstalled('make');
const WITH_BRANCH = `${INIT_REPOSITORY} && git checkout -qb other && echo two > a.txt && git commit -qam two && git checkout -q main`;
const WITH_SUBMODULE = `mkdir lib && (cd lib && echo 1 > b.txt && ${INIT_REPOSITORY}) && ${INIT_REPOSITORY} && git rm -qf --cached lib && git submodule -q add ./lib lib && git submodule -q absorbgitdirs`;

describe.runIf(hasPrograms)('a pass is stale, and the file is listed, after', () => {
  test.each([
    ['an edit that is committed at once', INIT_REPOSITORY, 'echo two > a.txt && git commit -qam two', 'a.txt'],
    ['a checkout', WITH_BRANCH, 'git checkout -q other', 'a.txt'],
    ['a hard reset', WITH_BRANCH, 'git reset -q --hard other', 'a.txt'],
    ['a merge', WITH_BRANCH, 'git merge -q other', 'a.txt'],
    ['a shell edit with no repository', 'true', 'echo two > a.txt', 'a.txt'],
    ['a shell edit beside 250 untracked files', `${INIT_REPOSITORY} && touch {1..250} z`, 'echo two > z', 'z'],
    ['a shell edit in a submodule', WITH_SUBMODULE, 'echo 2 > lib/b.txt', 'lib/b.txt'],
    ['a change of mode', INIT_REPOSITORY, 'chmod +x a.txt', 'a.txt'],
  ])('%s', async (_, setup, command, path) => {
    const fixture = await createSnapshotSession({ setup });
    await fixture.runSteps('make test', command);
    expect(fixture.getChanges()).toEqual({ [path]: 'modified' });
    expect(fixture.getFacts().checks).toMatchObject([{ outcome: 'passed', stale: true }]);
  });
});

describe.runIf(hasPrograms)('a command that changes a path that no snapshot covers', () => {
  const setup = `echo '*.local' > .gitignore && echo 1 | tee a.local ../target && ln -s ../target link && ${INIT_REPOSITORY} && git worktree add -q tree.local && git worktree add -q ../sibling`;
  test.each([
    ['an ignored file', ['make test', 'echo 2 > a.local'], true],
    ['an ignored file, after the check in its command', ['make test && echo 2 > a.local'], true],
    ['an ignored file, before the check in its command', ['echo 2 > a.local && make test'], false],
    ['an ignored work tree', ['cd tree.local && make test', 'cd tree.local && git reset --hard'], true],
    ['the target of a symbolic link', ['make test', 'echo 2 > link'], true],
    ['the directory of the check', ['cd ../sibling && make test', 'echo two > ../sibling/a.txt'], true],
    ['a temporary file', ['make test', 'ls > ../listing 2>/dev/null'], false],
    ['the ignored log of another check', ['make test', 'make -s test > log.local'], false],
  ])('%s', async (_, steps, isStale) => {
    const fixture = await createSnapshotSession({ setup });
    await fixture.runSteps(...steps);
    expect(fixture.getFacts().checks[0]).toMatchObject({ outcome: 'passed', stale: isStale });
  });
});

describe.runIf(hasPrograms)('changed files are what happened on disk', () => {
  test('a newly ignored file is not deleted, and a file that is no longer ignored is not created', async () => {
    const files = { '.gitignore': 'old/\n', 'old/y.csv': '1' };
    const fixture = await createSnapshotSession({
      files,
      setup: `${INIT_REPOSITORY} && mkdir data && echo 1 > data/x.csv`,
    });
    await fixture.runSteps('echo data/ > .gitignore');
    expect(fixture.getChanges()).toEqual({ '.gitignore': 'modified' });
  });

  test("the user's work is changed only while it is stashed", async () => {
    const fixture = await createSnapshotSession({ setup: `${INIT_REPOSITORY} && echo mine > a.txt` });
    await fixture.runSteps('make test', 'git stash -q');
    expect([fixture.getChanges(), fixture.isCheckStale()]).toEqual([{ 'a.txt': 'modified' }, true]);
    await fixture.runSteps('git stash pop -q');
    expect([fixture.getChanges(), fixture.isCheckStale()]).toEqual([{}, false]);
  });

  test('a codemod lists all of its 300 files, and cites its command', async () => {
    const fixture = await createSnapshotSession({ setup: `touch {1..300}.ts && ${INIT_REPOSITORY}` });
    await fixture.runSteps('for file in *.ts; do echo "$file" > "$file"; done');
    const { seq } = fixture.readEvents('result')[0];
    expect(fixture.getFacts().files).toEqual(Array(300).fill(expect.objectContaining({ change: 'modified', seq })));
  });

  test('a file that is written and removed is not changed, even if it is ignored', async () => {
    const fixture = await createSnapshotSession({ setup: 'echo "*.log" > .gitignore' });
    await fixture.runSteps([createWriteCall('b.txt', '1'), createWriteCall('b.log', '1')]);
    expect(fixture.getChanges()).toEqual({ 'b.txt': 'created', 'b.log': 'created' });
    await fixture.runSteps('rm b.txt b.log', [createWriteCall('c.txt', '1'), 'rm c.txt']);
    expect(fixture.getChanges()).toEqual({});
  });

  test('an edit of an ignored file is a modification, and makes a pass stale', async () => {
    const fixture = await createSnapshotSession({ files: { '.gitignore': 'local.ini', 'local.ini': 'a=1' } });
    const readCall = { tool: 'read', input: { path: 'local.ini' } };
    await fixture.runSteps(['make test', readCall], createWriteCall('local.ini', 'a=2'));
    expect([fixture.getChanges(), fixture.isCheckStale()]).toEqual([{ 'local.ini': 'modified' }, true]);
  });

  test('a write that no snapshot covers stays listed, and a pass stays stale', async () => {
    const fixture = await createSnapshotSession();
    await fixture.runSteps('make test', createWriteCall('.git/b.txt', '1'), 'true');
    expect([fixture.getChanges(), fixture.isCheckStale()]).toEqual([{ '.git/b.txt': 'created' }, true]);
  });

  test.runIf(process.platform === 'linux')('new files whose names are not UTF-8 are created', async () => {
    const fixture = await createSnapshotSession();
    await fixture.runSteps(String.raw`touch $'caf\xe9' $'caf\xe8'`);
    expect(fixture.getChanges()).toEqual({ 'caf%E9': 'created', 'caf%E8': 'created' });
    expect(fixture.getFacts().git.uncommitted.map(({ change }) => change)).toEqual(['created', 'created']);
  });

  test('after a change of directory, the new directory has its own baseline', async () => {
    const fixture = await createSnapshotSession({ setup: 'mkdir ../other && cp Makefile a.txt ../other' });
    await fixture.runSteps('make test');
    await fixture.api.updateSession({ session: fixture.session, cwd: join(fixture.root, 'other') });
    await fixture.runSteps('true', 'rm a.txt');
    expect([fixture.getChanges(), fixture.isCheckStale()]).toEqual([{ '../other/a.txt': 'deleted' }, true]);
  });
});

describe.runIf(hasPrograms)('a check belongs to the content that it ran on', () => {
  test.each([
    ['a command that changes nothing', ['make test', 'ls', 'git commit -q --allow-empty -m x'], false],
    ['an edit before it in its command', ['echo two > a.txt && make test'], false],
    ['an edit before it in its step', [[createWriteCall('b.txt', '1'), 'make test', 'ls']], false],
    ['an edit after it in its step', [['make test', createWriteCall('b.txt', '1')]], true],
    ['an edit after it in its command', ['make test && echo two > a.txt'], true],
    ['a later part of its command that writes nothing', ['make test && rm -f missing.txt'], false],
    ['a temporary edit around it in its command', ['echo two > a.txt; make test; git checkout a.txt'], true],
    ['an edit that is reverted', [['make test', 'echo two > a.txt'], 'git checkout a.txt'], false],
    ['a temporary edit around it in its step', [['echo two > a.txt', 'make test', 'git checkout a.txt']], true],
  ])('%s', async (_, steps, isStale) => {
    // Git compares timestamps in whole seconds, so a rewrite is only certain to show in an older file.
    const fixture = await createSnapshotSession({ setup: `touch -t 202001010000 * && ${INIT_REPOSITORY}` });
    await fixture.runSteps(...steps);
    expect(fixture.isCheckStale()).toBe(isStale);
  });

  test('a failure stands, and is fresh, after a pass between `git stash` and `git stash pop`', async () => {
    const fixture = await createSnapshotSession({ files: { Makefile: 'test:\n\t@grep -q one a.txt\n' } });
    await fixture.runSteps('echo two > a.txt', 'make test', 'git stash && make test && git stash pop');
    expect(fixture.getFacts().checks).toMatchObject([{ outcome: 'failed', stale: false }]);
  });

  const [BREAK, FIX] = ['echo two > a.txt', 'echo one > a.txt'];
  test.each([
    ['a failure, after a pass on other content', [BREAK, 'make test', FIX, 'make test', BREAK], 'failed'],
    ['a pass, after a failure on other content', ['make test', BREAK, 'make test', FIX], 'passed'],
    ['only the later of two runs on it', ['make test', 'touch ../fail', 'make test', BREAK, FIX], 'failed'],
  ])('a return to earlier content restores %s', async (_, steps, outcome) => {
    const Makefile = 'test:\n\t@grep -q one a.txt && test ! -e ../fail\n';
    const fixture = await createSnapshotSession({ files: { Makefile } });
    await fixture.runSteps(...steps);
    expect(fixture.getFacts().checks).toMatchObject([{ outcome, stale: false }]);
  });

  test('a compaction during a turn sees an edit that no tool call made', async () => {
    const fixture = await createSnapshotSession({ window: 16_000 });
    const editAsUser = () => {
      fixture.runAsUser('echo two > a.txt');
      return { calls: [{ tool: 'read', input: { path: 'Makefile' } }] };
    };
    fixture.script.agent = createResponseSequence(
      { calls: [createCommandCall('make test')] },
      { calls: [{ tool: 'read', input: { path: 'a.txt' } }] },
      editAsUser,
      ...createTextResponses(16, 1000),
    );
    await fixture.runTurn('Work.');
    expect(fixture.readEvents('checkpoint')[0].appendix).toMatch(/make test.*stale/);
  });

  test('a result that is read from a log belongs to the content of its run', async () => {
    const fixture = await createSnapshotSession({ files: { Makefile: 'test:\n\t@echo "5 passed in 0.1s"\n' } });
    await fixture.runSteps('make test > ../test.log 2>&1; true', 'echo two > a.txt; cat ../test.log');
    expect(fixture.getFacts().checks).toMatchObject([{ outcome: 'passed', stale: true }]);
  });

  test('at every cut point a pass is fresh only on its content, and a facts snapshot resumes exactly', async () => {
    const fixture = await createSnapshotSession();
    await fixture.runSteps(
      'make test',
      ['echo two > a.txt', createWriteCall('b.txt', '1')],
      'rm b.txt; git checkout .',
    );
    const events = fixture.readEvents();
    const [passResult, editResult] = fixture.readEvents('result');
    const revertSnapshot = fixture.readEvents('snapshot').at(-1);
    let facts = reduceEventsToFacts();
    for (const event of events) {
      const reducer = new FactsReducer(JSON.parse(JSON.stringify(facts)));
      reducer.apply(event);
      facts = reducer.createSnapshot();
      expect(facts).toEqual(reduceEventsToFacts(...events.slice(0, event.seq)));
      if (event.seq < passResult.seq) continue;
      expect(facts.checks[0].stale).toBe(event.seq >= editResult.seq && event.seq < revertSnapshot.seq);
    }
  });
});

describe.runIf(hasPrograms)("the user's edits between turns", () => {
  test("are told apart from the agent's, make a pass stale, and are reported to the model once", async () => {
    const fixture = await createSnapshotSession();
    await fixture.runSteps('touch b.txt', 'make test');
    fixture.runAsUser('echo two > a.txt');
    await fixture.runSteps();
    await fixture.runSteps();
    expect(fixture.getChanges()).toEqual({ 'a.txt': 'modified by user', 'b.txt': 'created' });
    expect(fixture.isCheckStale()).toBe(true);
    const [, previousTurn, thisTurn] = fixture.getTurnRequests().slice(-4);
    expect(previousTurn.text).not.toContain('changed since your last turn');
    expect(thisTurn.text).toMatch(/outside your tool calls.*\n- modified: "a\.txt"/);
    expect(fixture.readEvents('user').filter(({ harness }) => harness)).toHaveLength(1);
  });

  test('are in the appendix of a compaction, and are still reported in the next turn', async () => {
    const fixture = await createSnapshotSession({ window: 32_000 });
    await fixture.runSteps('make test');
    await runScriptedTurn(fixture);
    fixture.runAsUser('echo two > a.txt');
    await fixture.compactSession({ noModel: true });
    const { appendix } = fixture.readEvents('checkpoint').at(-1);
    expect(appendix).toMatch(/make test.*stale/);
    expect(appendix).toMatch(/modified.*a\.txt/);
    await fixture.runSteps();
    expect(fixture.getTurnRequests().at(-1).text).toContain('- modified: "a.txt"');
  });

  test('do not include the edits of a background command that has ended', async () => {
    const fixture = await createSnapshotSession();
    await fixture.runSteps('(until [ -e ../go ]; do sleep 0.05; done; echo two > a.txt) > /dev/null 2>&1 &');
    fixture.runAsUser('touch ../go');
    await vi.waitUntil(() => fixture.readEvents('note').some(({ code }) => code === 'process_ended'), 10_000);
    await fixture.runSteps();
    expect(fixture.getChanges()).toEqual({ 'a.txt': 'modified' });
  });

  test('are not in a hand-off, which says so', async () => {
    const fixture = await createSnapshotSession();
    await fixture.runSteps('make test');
    fixture.runAsUser('echo two > a.txt');
    expect(await fixture.api.getHandoff({ session: fixture.session })).toContain('Later edits are not reflected.');
  });

  test('do not displace a message that is sent while they are being read', async () => {
    const fixture = await createSnapshotSession();
    await fixture.runSteps('make test');
    fixture.runAsUser('echo two > a.txt');
    const responseDeferred = createDeferred();
    fixture.script.agent = () => ({ text: 'Done.', hold: responseDeferred.promise });
    await Promise.all(['First.', 'Second.'].map((text) => fixture.api.sendMessage({ session: fixture.session, text })));
    responseDeferred.resolve();
    await fixture.api.waitForTurn({ session: fixture.session });
    expect(fixture.getTurnRequests().at(-1).text).toMatch(/First\..*Second\..*a\.txt/s);
  });
});
