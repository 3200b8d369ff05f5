import { execFileSync } from 'node:child_process';
import { readdirSync, statfsSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { isInstalled } from '../../testing/programs.ts';
import { INIT_REPOSITORY, readStoredObjects } from '../../testing/snapshots.ts';
import { createWorkspaceFixture } from '../../testing/workspace.ts';
import { planIndexUpdate, WorkspaceTooLargeError } from './plan-update.ts';
import { SnapshotRepository } from './repository.ts';
import { Snapshotter } from './snapshotter.ts';

vi.mock('node:fs', async (importOriginal) => {
  const fs = await importOriginal<typeof import('node:fs')>();
  return { ...fs, statfsSync: vi.fn(fs.statfsSync) };
});

const { signal } = new AbortController();

/** Takes the first snapshot of `subdirectory`, after the command `setup`. */
async function createBaseline(files, setup = 'true', subdirectory = '.') {
  const { cwd, resolvePath } = createWorkspaceFixture(files);
  const repository = new SnapshotRepository(resolvePath('../data'), 'session');
  const runCommand = (command) => execFileSync('bash', ['-ec', command], { cwd, stdio: 'pipe' });
  const takeSnapshot = (previous) =>
    new Snapshotter(repository, resolvePath(subdirectory), []).takeSnapshot({ previous, writtenPaths: [], signal });
  runCommand(setup);
  let previous = { tree: (await takeSnapshot()).tree, baselineTime: Date.now() };
  const snapshotAfter = async (command) => {
    runCommand(command);
    const snapshot = await takeSnapshot(previous);
    previous = { ...previous, tree: snapshot.tree };
    return snapshot;
  };
  /** Runs `command`, and returns its changes as in `git diff --name-status`. */
  const listChangesAfter = async (command) =>
    (await snapshotAfter(command)).changes.map(
      ({ path, before, after }) => `${before ? (after ? 'M' : 'D') : 'A'} ${relative(cwd, path)}`,
    );
  return { repository, snapshotAfter, listChangesAfter };
}

describe.runIf(isInstalled('git') && process.platform !== 'win32')('a workspace snapshot', () => {
  test('stores no ignored, secret or large file, and still notices a change of a secret or large one', async () => {
    const files = {
      '.gitignore': 'out/',
      'out/a': 'IGNORED',
      '.env': 'SECRET',
      big: 'LARGE'.repeat(500_000),
      a: 'PLAIN',
    };
    const { repository, listChangesAfter } = await createBaseline(files);
    expect(await listChangesAfter('true')).toEqual([]);
    expect(await listChangesAfter('echo 2 | tee -a out/a .env big')).toEqual(['M .env', 'M big']);
    expect(await listChangesAfter('printf "\\na" >> .gitignore; echo IGNORED > a')).toEqual(['M .gitignore', 'M a']);
    expect(readStoredObjects(repository.path).match(/IGNORED|SECRET|LARGE|PLAIN/g)).toEqual(['PLAIN']);
  });

  test('stores no file that a nested repository excludes', async () => {
    const { repository, snapshotAfter } = await createBaseline(
      { 'lib/a': 'PLAIN' },
      `cd lib; ${INIT_REPOSITORY}; mkdir -p .git/info notes; echo notes > .git/info/exclude; echo IGNORED > notes/a`,
    );
    await snapshotAfter('echo IGNORED again | tee lib/notes/a lib/notes/b');
    expect(readStoredObjects(repository.path).match(/IGNORED|PLAIN/g)).toEqual(['PLAIN']);
  });

  test('stores no file when the disk is almost full, and still notices a change', async () => {
    vi.mocked(statfsSync).mockReturnValue({ bavail: 10_000, bsize: 4096 });
    onTestFinished(() => void vi.mocked(statfsSync).mockReset());
    const { repository, listChangesAfter } = await createBaseline({ a: 'PLAIN' });
    expect(await listChangesAfter('echo PLAIN >> a')).toEqual(['M a']);
    expect(readStoredObjects(repository.path)).not.toContain('PLAIN');
  });

  test("follows the user's exclude files, and covers an ignored file that is tracked", async () => {
    const { listChangesAfter } = await createBaseline(
      { '.gitignore': '*.gen', 'a.gen': '1', '../excludes': 'global' },
      `${INIT_REPOSITORY}; git add -f a.gen; mkdir -p .git/info; echo local > .git/info/exclude; git config core.excludesFile "$PWD/../excludes"`,
    );
    expect(await listChangesAfter('echo 2 | tee a.gen b.gen local global')).toEqual(['M a.gen']);
  });

  test('of a subdirectory follows the ignore patterns above it, and covers nothing outside it', async () => {
    const files = { '.gitignore': 'out/', 'app [1]/a': '1', other: 'OUTSIDE' };
    const { repository, listChangesAfter } = await createBaseline(files, INIT_REPOSITORY, 'app [1]');
    expect(await listChangesAfter('cd app*; mkdir out; echo 2 | tee a out/b ../other')).toEqual(['M app [1]/a']);
    expect(await listChangesAfter('rm app*/a')).toEqual(['D app [1]/a']);
    expect(readStoredObjects(repository.path)).not.toContain('OUTSIDE');
  });

  test('covers a workspace that the enclosing repository ignores', async () => {
    const { listChangesAfter } = await createBaseline({ '.gitignore': '*', 'app/a': '1' }, INIT_REPOSITORY, 'app');
    expect(await listChangesAfter('echo 2 > app/a')).toEqual(['M app/a']);
  });

  test('covers nested repositories, including new and empty ones', async () => {
    const { listChangesAfter } = await createBaseline({ a: '1' }, 'git init -q x; git init -q x/y');
    expect(await listChangesAfter('touch x/y/b')).toEqual(['A x/y/b']);
    expect(await listChangesAfter('rm a; git init -q a; touch a/c')).toEqual(['D a', 'A a/c']);
    expect(await listChangesAfter('rm -rf x')).toEqual(['D x/y/b']);
  });

  test('handles unusual names, and paths that change their type', async () => {
    const { listChangesAfter } = await createBaseline({ ':!a': '1', '-b\n深': '1', 'dir/c': '1', pipe: '1' });
    expect(await listChangesAfter('for name in ./:* ./-*; do echo 2 > "$name"; done')).toEqual(['M -b\n深', 'M :!a']);
    expect(await listChangesAfter('mv dir ../moved; ln -s ../moved dir')).toEqual(['A dir', 'D dir/c']);
    expect(await listChangesAfter('rm pipe; mkfifo pipe')).toEqual(['D pipe']);
  });

  test('reports a write that restores the content', async () => {
    const { snapshotAfter } = await createBaseline({ a: '1' }, 'touch -t 202001010000 a');
    expect(await snapshotAfter('true')).toMatchObject({ changes: [], hasWrites: false });
    expect(await snapshotAfter('printf 2 > a; printf 1 > a')).toMatchObject({ changes: [], hasWrites: true });
  });

  test('recovers from a stale lock and from a corrupt index', async () => {
    const { repository, listChangesAfter } = await createBaseline({ a: '1', '.env': '1', b: '1' });
    const indexFile = join(
      repository.path,
      readdirSync(repository.path).find((name) => name.startsWith('index-')),
    );
    writeFileSync(`${indexFile}.lock`, '');
    expect(await listChangesAfter('echo b > .gitignore')).toEqual(['A .gitignore']);
    writeFileSync(indexFile, 'corrupt');
    await expect(listChangesAfter('echo 2 > a')).rejects.toThrow(/index/);
    expect(await listChangesAfter('true')).toEqual(['M a']);
  });
});

test('a workspace with too many files is rejected', async () => {
  const candidates = Array(100_001).fill({ path: 'a' });
  await expect(planIndexUpdate('/', candidates, new Set(), signal)).rejects.toThrow(WorkspaceTooLargeError);
});
