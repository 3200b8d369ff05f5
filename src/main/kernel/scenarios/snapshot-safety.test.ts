import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { isInstalled } from '../../testing/programs.ts';
import { createResponseSequence } from '../../testing/scripts.ts';
import {
  createCommandCall,
  createSnapshotSession,
  createWriteCall,
  INIT_REPOSITORY,
  readDirectoryContent,
  readStoredObjects,
} from '../../testing/snapshots.ts';

afterEach(() => vi.unstubAllEnvs());

/** Puts a `git` on the PATH that first runs the shell code `prelude`. */
function stubGit({ root }, prelude) {
  const realGit = execFileSync('sh', ['-c', 'command -v git'], { encoding: 'utf8' }).trim();
  mkdirSync(join(root, 'bin'));
  writeFileSync(join(root, 'bin/git'), `#!/bin/sh\n${prelude}\nexec '${realGit}' "$@"\n`, { mode: 0o755 });
  vi.stubEnv('PATH', `${join(root, 'bin')}${delimiter}${process.env.PATH}`);
}

const listNoteCodes = (fixture) => fixture.readEvents('note').map(({ code }) => code);

describe.runIf(isInstalled('git') && isInstalled('make') && process.platform !== 'win32')('workspace snapshots', () => {
  test("leave the user's .git byte-identical, and run nothing that it or the environment configures", async () => {
    const fixture = await createSnapshotSession({ files: { '.gitattributes': '* filter=x text eol=lf\n' } });
    const [gitDirectory, program] = [join(fixture.cwd, '.git'), join(fixture.root, 'program')];
    writeFileSync(program, `#!/bin/sh\ntouch '${fixture.root}/ran'\ncat\n`, { mode: 0o755 });
    fixture.runAsUser(
      `git config filter.x.clean ${program}; git config core.fsmonitor ${program}; mkdir -p .git/hooks; ` +
        `cp ${program} .git/hooks/post-index-change; cp .git/config ../.gitconfig`,
    );
    const contentBefore = readDirectoryContent(gitDirectory);
    vi.stubEnv('HOME', fixture.root);
    vi.stubEnv('GIT_INDEX_FILE', join(gitDirectory, 'index'));
    vi.stubEnv('GIT_OBJECT_DIRECTORY', join(gitDirectory, 'objects'));
    await fixture.runSteps(String.raw`printf 'one\r\n' > a.txt`, createWriteCall('b.txt', 'new'));
    await fixture.runSteps('rm Makefile');
    expect(fixture.getChanges()).toEqual({ 'a.txt': 'modified', 'b.txt': 'created', Makefile: 'deleted' });
    expect(readDirectoryContent(gitDirectory)).toEqual(contentBefore);
    expect(existsSync(join(fixture.root, 'ran'))).toBe(false);
  });

  test('store no file that was excluded earlier in the same turn', async () => {
    const fixture = await createSnapshotSession();
    await fixture.runSteps('mkdir -p .git/info; echo notes >> .git/info/exclude', 'echo IGNORED > notes');
    expect(readStoredObjects(fixture.getRepositoryPath())).not.toContain('IGNORED');
  });

  test('are readable by their owner only', async () => {
    const fixture = await createSnapshotSession();
    await fixture.runSteps('echo two > a.txt');
    const directory = join(fixture.dataDir, 'snapshots');
    const paths = ['', ...readdirSync(directory, { recursive: true })];
    expect(paths.length).toBeGreaterThan(10);
    expect(paths.filter((path) => statSync(join(directory, path)).mode & 0o077)).toEqual([]);
  });

  test('are deleted with their session, and a fork keeps only those from before its rewind point', async () => {
    const fixture = await createSnapshotSession({ files: { '.env': 'A=1' } });
    await fixture.runSteps('echo EARLY > a.txt', 'make test');
    await fixture.runSteps('echo LATE > b.txt', 'rm b.txt');
    const { seq } = fixture.readEvents('user').at(-1);
    const fork = (await fixture.api.rewindSession({ session: fixture.session, seq })).session.id;
    await fixture.api.deleteSession({ session: fixture.session });
    expect(readdirSync(join(fixture.dataDir, 'snapshots'))).toEqual([fork]);
    const storedObjects = readStoredObjects(fixture.getRepositoryPath(fork));
    expect([storedObjects.includes('EARLY'), storedObjects.includes('LATE')]).toEqual([true, false]);

    fixture.script.agent = createResponseSequence({ calls: [createCommandCall('echo one > a.txt; touch c.txt')] });
    await fixture.api.sendMessage({ session: fork, text: 'Revert it.' });
    await fixture.api.waitForTurn({ session: fork });
    expect([fixture.getChanges(fork), fixture.isCheckStale(fork)]).toEqual([{ 'c.txt': 'created' }, true]);
  });

  test('start again from a baseline when their repository is lost', async () => {
    const fixture = await createSnapshotSession();
    await fixture.runSteps('touch b.txt', 'make test');
    rmSync(fixture.getRepositoryPath(), { recursive: true });
    fixture.runAsUser('echo two > a.txt');
    await fixture.runSteps('rm b.txt; touch c.txt');
    expect([fixture.getChanges(), fixture.isCheckStale()]).toEqual([{ 'c.txt': 'created' }, true]);
  });

  test.each([
    ['its parent', (fixture) => fixture.root],
    ['the data directory itself', (fixture) => fixture.dataDir],
  ])('exclude the data directory when the workspace is %s', async (_, getDirectory) => {
    const fixture = await createSnapshotSession({ setup: 'true' });
    await fixture.api.updateSession({ session: fixture.session, cwd: getDirectory(fixture) });
    await fixture.runSteps('true', 'touch b.txt');
    expect(fixture.getFacts().files.map(({ path }) => path)).toEqual([join(getDirectory(fixture), 'b.txt')]);
  });

  test('are not taken of a directory that an import names and the user has not trusted', async () => {
    const fixture = await createSnapshotSession({ approvals: 'deny' });
    fixture.runWithLedger((ledger) => ledger.append(fixture.session, [{ type: 'meta', format: 'pleat' }]));
    await fixture.runSteps('true');
    await fixture.compactSession({ noModel: true });
    expect([fixture.readEvents('snapshot'), existsSync(fixture.getRepositoryPath())]).toEqual([[], false]);
  });

  test.each([
    ['in a home directory', (fixture) => vi.stubEnv('HOME', fixture.cwd)],
    ['without git', (fixture) => stubGit(fixture, 'exit 127')],
  ])('%s, fall back on tool effects after one note', async (_, prepare) => {
    const fixture = await createSnapshotSession({ setup: 'true' });
    prepare(fixture);
    await fixture.runSteps(createWriteCall('b.txt', '1'));
    await fixture.runSteps('make test', 'ls');
    expect([fixture.getChanges(), fixture.isCheckStale()]).toEqual([{ 'b.txt': 'created' }, false]);
    expect([listNoteCodes(fixture), fixture.readEvents('snapshot')]).toEqual([['snapshots_off'], []]);
    expect(existsSync(fixture.getRepositoryPath())).toBe(false);
  });

  test('that fail leave no pass fresh and fail no turn, and the next one finds the changes', async () => {
    const fixture = await createSnapshotSession({ setup: 'true' });
    const failure = 'echo "fatal: No space left on device" >&2; exit 128';
    stubGit(fixture, `case "$*" in *write-tree*) if [ -e '${fixture.root}/full' ]; then ${failure}; fi;; esac`);
    await fixture.runSteps('make test');
    fixture.runAsUser('touch ../full; echo two > a.txt');
    await fixture.runSteps();
    expect(fixture.isCheckStale()).toBe(true);
    await fixture.runSteps('touch b.txt', 'make test');
    expect(fixture.isCheckStale()).toBe(true);
    expect(fixture.readEvents('note')).toMatchObject([{ text: expect.stringContaining('No space left on device') }]);
    await fixture.runSteps('rm ../full');
    expect(fixture.getChanges()).toEqual({ 'a.txt': 'modified', 'b.txt': 'created' });
  });

  test.each([
    ['the first one', 'touch ../hang', ['true']],
    ['one after a command', 'true', ['make test', 'echo two > a.txt; touch ../hang']],
  ])('do not delay Stop during %s', async (_, setup, commands) => {
    const fixture = await createSnapshotSession({ setup });
    const hang = `touch '${fixture.root}/hanging'; exec sleep 60`;
    stubGit(fixture, `case "$*" in *write-tree*) if [ -e '${fixture.root}/hang' ]; then ${hang}; fi;; esac`);
    fixture.script.agent = createResponseSequence(
      ...commands.map((command) => ({ calls: [createCommandCall(command)] })),
    );
    const turnResult = fixture.runTurn('Work.');
    await vi.waitUntil(() => existsSync(join(fixture.root, 'hanging')), 20_000);
    await fixture.api.stopTurn({ session: fixture.session });
    expect((await turnResult).status).toBe('cancelled');
    // A snapshot that had run until its timeout would have left a note.
    expect(listNoteCodes(fixture)).toEqual([]);
    expect(fixture.getFacts().checks.filter(({ outcome, stale }) => outcome === 'passed' && !stale)).toEqual([]);
    fixture.runAsUser('rm ../hang');
    await fixture.runSteps();
    expect(fixture.getChanges()).toEqual(commands.length > 1 ? { 'a.txt': 'modified' } : {});
  });

  test('of two kernels in one directory do not interfere', async () => {
    const fixture = await createSnapshotSession();
    const { api } = fixture.openAdditionalKernel();
    const { id: session } = await api.createSession({ cwd: fixture.cwd });
    const runBothTurns = async () => {
      await api.sendMessage({ session, text: 'Work.' });
      await Promise.all([fixture.runTurn('Work.'), api.waitForTurn({ session })]);
    };
    fixture.script.agent = ({ messages }) =>
      messages.at(-1).role === 'tool' ? { text: 'Done.' } : { calls: [createCommandCall('make test')] };
    await runBothTurns();
    fixture.runAsUser(`echo two > a.txt && ${INIT_REPOSITORY}`);
    await runBothTurns();
    for (const id of [session, fixture.session])
      expect([fixture.getChanges(id), fixture.isCheckStale(id)]).toEqual([{ 'a.txt': 'modified by user' }, false]);
  });
});
