import { execFileSync, spawnSync } from 'node:child_process';
import { chmodSync, existsSync, readFileSync, rmSync, utimesSync } from 'node:fs';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { isInstalled } from '../testing/programs.ts';
import { createWorkspaceFixture } from '../testing/workspace.ts';
import { readGitState } from './git.ts';

afterEach(() => vi.unstubAllEnvs());

function createRepository(files = {}) {
  const fixture = createWorkspaceFixture(files);
  const identity = ['-c', 'user.name=Test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgSign=false'];
  const runGit = (...args) =>
    execFileSync('git', [...identity, ...args], { cwd: fixture.cwd, encoding: 'utf8', stdio: 'pipe' }).trim();
  const commitAll = (subject, directory = '.') => {
    runGit('-C', directory, 'add', '-A');
    runGit('-C', directory, 'commit', '--allow-empty', '-m', subject);
  };
  runGit('init', '-b', 'main');
  return { ...fixture, runGit, commitAll };
}

test.runIf(isInstalled('git'))('reports branch, head, the last five commits and each uncommitted file', async () => {
  const { cwd, runGit, commitAll, writeFile, resolvePath } = createRepository({
    'src/a b.ts': '1',
    gone: '2',
    old: '3',
  });
  for (let number = 1; number <= 7; number++) commitAll(`第 ${number}`);
  writeFile('src/a b.ts', 'changed');
  writeFile('new/深\n.ts', '');
  rmSync(resolvePath('gone'));
  runGit('mv', 'old', 'moved');
  const state = await readGitState(resolvePath('src'));
  expect(state).toMatchObject({ root: cwd, branch: 'main', head: runGit('rev-parse', 'HEAD'), more: 0 });
  expect(state.commits).toEqual(runGit('log', '-5', '--format=%h %s').split('\n'));
  expect(Object.fromEntries(state.uncommitted.map((file) => [file.path, file.change]))).toEqual({
    [resolvePath('src/a b.ts')]: 'modified',
    [resolvePath('new/深\n.ts')]: 'created',
    [resolvePath('gone')]: 'deleted',
    [resolvePath('old')]: 'deleted',
    [resolvePath('moved')]: 'created',
  });
});

test.runIf(isInstalled('git'))('the state is the same until a file changes again', async () => {
  const { cwd, writeFile } = createRepository({ a: 'one' });
  const firstState = await readGitState(cwd);
  expect(firstState).toMatchObject({ branch: 'main', head: null, commits: [] });
  expect(await readGitState(cwd)).toEqual(firstState);
  writeFile('a', 'three');
  expect((await readGitState(cwd)).uncommitted[0].stamp).not.toBe(firstState.uncommitted[0].stamp);
});

test.runIf(isInstalled('git'))(
  'a detached head has no branch, and a symlinked directory keeps its logical path',
  async () => {
    const { runGit, commitAll, createSymlink, resolvePath } = createRepository();
    commitAll('one');
    runGit('checkout', '--detach');
    createSymlink('../alias', 'project');
    expect(await readGitState(resolvePath('../alias'))).toMatchObject({ branch: null, root: resolvePath('../alias') });
  },
);

test.runIf(isInstalled('git'))('files beyond the limit are counted', async () => {
  const { cwd } = createRepository(
    Object.fromEntries(Array.from({ length: 230 }, (_, index) => [`many/${index}`, ''])),
  );
  const { uncommitted, more } = await readGitState(cwd);
  expect([uncommitted.length, more]).toEqual([200, 30]);
});

test.runIf(isInstalled('git'))('returns null outside a repository and without git', async () => {
  const { cwd, resolvePath } = createRepository();
  vi.stubEnv('GIT_DIR', resolvePath('.git'));
  expect(await readGitState(createWorkspaceFixture().cwd)).toBeNull();
  expect(await readGitState(resolvePath('gone'))).toBeNull();
  vi.stubEnv('PATH', cwd);
  expect(await readGitState(cwd)).toBeNull();
});

test.runIf(isInstalled('git'))('the index is neither locked nor refreshed', async () => {
  const { cwd, commitAll, resolvePath, writeFile } = createRepository({ a: '1' });
  commitAll('one');
  utimesSync(resolvePath('a'), 1, 1);
  const index = readFileSync(resolvePath('.git/index'));
  expect((await readGitState(cwd)).uncommitted).toEqual([]);
  expect(readFileSync(resolvePath('.git/index'))).toEqual(index);
  writeFile('.git/index.lock', '');
  expect(await readGitState(cwd)).not.toBeNull();
});

describe.runIf(isInstalled('git'))('nothing that a repository configures is run', () => {
  const createFilterSetup = (name, key = 'clean', directory = '.') => {
    return ({ runGit, writeFile }, program) => {
      writeFile(`${directory}/.gitattributes`, `a filter=${name}`);
      runGit('-C', directory, 'config', `filter.${name}.${key}`, program);
      runGit('-C', directory, 'config', `filter.${name}.required`, 'true');
    };
  };
  const EXECUTION_SETUPS = {
    fsmonitor: ({ runGit }, program) => runGit('config', 'core.fsmonitor', program),
    hook: ({ createSymlink }, program) => createSymlink('.git/hooks/post-index-change', program),
    'clean filter': createFilterSetup('Odd.name'),
    'process filter': createFilterSetup('x', 'process'),
    'filter with = in its name': createFilterSetup('x=y'),
    'filter in an included file'({ runGit, writeFile }, program) {
      writeFile('.git/info/attributes', 'a filter=x');
      writeFile('.git/more', `[filter "x"]\nclean = ${program}`);
      runGit('config', 'include.path', 'more');
    },
    "submodule's filter"(fixture, program) {
      fixture.runGit('init', 'sub');
      fixture.writeFile('sub/a', '1');
      fixture.commitAll('inner', 'sub');
      fixture.commitAll('outer');
      createFilterSetup('x', 'clean', 'sub')(fixture, program);
      utimesSync(fixture.resolvePath('sub/a'), 1, 1);
    },
    'signature check'({ runGit, writeFile }, program) {
      const signature = 'gpgsig -----BEGIN PGP SIGNATURE-----\n x\n -----END PGP SIGNATURE-----';
      writeFile('../commit', runGit('cat-file', 'commit', 'HEAD').replace('\n\n', `\n${signature}\n\n`));
      runGit('update-ref', 'HEAD', runGit('hash-object', '-t', 'commit', '-w', '../commit'));
      runGit('config', 'log.showSignature', 'true');
      runGit('config', 'gpg.program', program);
    },
    'fetch of a missing object'({ runGit, resolvePath }, program) {
      const tree = runGit('rev-parse', 'HEAD^{tree}');
      runGit('config', 'remote.origin.url', resolvePath('../nowhere'));
      runGit('config', 'remote.origin.promisor', 'true');
      runGit('config', 'remote.origin.uploadpack', program);
      runGit('config', 'protocol.file.allow', 'always');
      rmSync(resolvePath(`.git/objects/${tree.slice(0, 2)}/${tree.slice(2)}`));
    },
  };

  test.each(Object.entries(EXECUTION_SETUPS))('%s', async (name, configureRepository) => {
    const fixture = createRepository({ a: '1' });
    const { cwd, resolvePath } = fixture;
    fixture.commitAll('one');
    fixture.writeFile('../program', `#!/bin/sh\ntouch '${resolvePath('../ran')}'\nexit 1\n`);
    chmodSync(resolvePath('../program'), 0o755);
    configureRepository(fixture, resolvePath('../program'));
    utimesSync(resolvePath('a'), 1, 1);
    const state = await readGitState(cwd);
    expect(existsSync(resolvePath('../ran'))).toBe(false);
    expect(state === null).toBe(/missing/.test(name));
    // Control: git without the safety flags does execute the program.
    for (const command of ['status', 'log']) spawnSync('git', [command], { cwd });
    expect(existsSync(resolvePath('../ran'))).toBe(true);
  });
});
