import { existsSync, rmSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { createWorkspaceFixture } from '../testing/workspace.ts';

describe('reading', () => {
  test.each([
    'a.ts',
    './src/../a.ts',
    '..a',
    '.env.example',
    'src/secrets.ts',
    'id_rsa.pub',
    'environment.md',
    'a.keys',
  ])('%s needs no approval', async (path) => {
    expect(await createWorkspaceFixture().getApprovalRequest('read', { path })).toBeUndefined();
  });

  test.each([
    '.env',
    '.ENV',
    '.env. ',
    'api/.env.production',
    'prod.env',
    '.envrc',
    '.npmrc',
    '.pi/agent/auth.json',
    '.local/share/opencode/auth.json',
    '.zsh_history',
    'certs/site.pem',
    'id_ed25519',
    '.aws/config',
    'config/secrets.yml',
    'terraform.tfstate',
    '.git/config',
    '.git/modules/lib/config',
  ])('%s needs approval as a secret file', async (path) => {
    const { getApprovalRequest } = createWorkspaceFixture();
    expect((await getApprovalRequest('read', { path })).kind).toBe('secret');
    expect((await getApprovalRequest('grep', { pattern: '.', path })).kind).toBe('secret');
  });

  test('every path that resolves outside the workspace needs approval', async () => {
    const { getApprovalRequest, createSymlink, resolvePath } = createWorkspaceFixture({
      '../other/a': 'x',
      '../project-2/a': 'x',
    });
    createSymlink('directory', '../other');
    createSymlink('file', resolvePath('../other/a'));
    createSymlink('dangling', '../other/new');
    createSymlink('chain', 'dangling');
    const outsidePaths = [
      '../other/a',
      resolvePath('../project-2/a'),
      'directory/a',
      'directory/new/b',
      'file',
      'dangling/x',
      'chain',
    ];
    for (const outsidePath of outsidePaths) {
      for (const tool of ['read', 'write', 'edit', 'grep', 'glob']) {
        const request = await getApprovalRequest(tool, {
          path: outsidePath,
          content: '',
          oldText: 'q',
          newText: '',
          pattern: 'x',
        });
        expect([tool, outsidePath, request?.kind]).toEqual([tool, outsidePath, 'outside']);
      }
    }
    expect((await getApprovalRequest('glob', { pattern: resolvePath('../other/*') })).kind).toBe('outside');
    expect((await getApprovalRequest('read', { path: 'file' })).title).toBe(`Read ${resolvePath('../other/a')}`);
  });

  test('a symbolic link to a secret file needs the same approval', async () => {
    const { getApprovalRequest, createSymlink } = createWorkspaceFixture({ '.env': 'x' });
    createSymlink('notes.txt', '.env');
    expect((await getApprovalRequest('read', { path: 'notes.txt' })).kind).toBe('secret');
  });

  test('a symlinked workspace needs no approval, and effects use its logical path', async () => {
    const { prepareTool, createSymlink, resolvePath } = createWorkspaceFixture({ a: 'x' });
    createSymlink('../alias', 'project');
    const { approvalRequest, run } = await prepareTool(
      'read',
      { path: resolvePath('a') },
      { cwd: resolvePath('../alias') },
    );
    expect([approvalRequest, (await run()).effects[0].path]).toEqual([undefined, resolvePath('../alias/a')]);
  });

  test('an approval does not cover a link that is retargeted before the call runs', async () => {
    const { prepareTool, createSymlink, resolvePath } = createWorkspaceFixture({ a: 'inside', '../b': 'outside' });
    createSymlink('alias', 'a');
    const calls = [
      await prepareTool('read', { path: 'alias' }),
      await prepareTool('write', { path: 'new', content: 'x' }),
    ];
    rmSync(resolvePath('alias'));
    createSymlink('alias', '../b');
    createSymlink('new', '../c');
    for (const { run } of calls) expect((await run()).output).toContain('resolves to a different target');
    expect(existsSync(resolvePath('../c'))).toBe(false);
  });

  test('grep skips secret files and symbolic links with any glob', async () => {
    const files = {
      a: 'KEY=open',
      '.env': 'KEY=1',
      'x\n./y/.env': 'KEY=2',
      '.ssh/x\n./y': 'KEY=3',
      '../out/b': 'KEY=4',
    };
    const { runTool, createSymlink } = createWorkspaceFixture(files);
    createSymlink('directory', '../out');
    createSymlink('file', '../out/b');
    createSymlink('alias', '.env');
    for (const glob of [undefined, '*', '**/*'])
      expect((await runTool('grep', { pattern: 'KEY', glob })).output).toBe('a:1:KEY=open');
    expect(await runTool('grep', { pattern: 'KEY=1', glob: '.env' })).toEqual(
      await runTool('grep', { pattern: 'KEY=9' }),
    );
    expect((await runTool('grep', { pattern: 'KEY', path: '.env' })).output).toBe('.env:1:KEY=1');
  });

  test('an edit cannot probe a secret file without approval', async () => {
    const { getApprovalRequest } = createWorkspaceFixture({ '.env': 'KEY=1' });
    expect((await getApprovalRequest('edit', { path: '.env', oldText: 'KEY=2', newText: '' })).kind).toBe('secret');
  });
});

describe('"always" for edits', () => {
  test("covers the workspace, but not git's own files, secret files or outside paths", async () => {
    const { getApprovalRequest, createSymlink } = createWorkspaceFixture({ b: 'x', '.git/config': '' });
    createSymlink('settings', '.git/config');
    const getGrantKey = async (path) => (await getApprovalRequest('write', { path, content: 'y' })).grant.key;
    const workspaceGrantKey = await getGrantKey('src/a.ts');
    expect((await getApprovalRequest('edit', { path: 'b', oldText: 'x', newText: 'y' })).grant.key).toBe(
      workspaceGrantKey,
    );
    expect(await getGrantKey('.gitignore')).toBe(workspaceGrantKey);
    const protectedPaths = [
      '.git/hooks/pre-commit',
      '.GIT/x',
      'lib/.git',
      'settings',
      '.husky/pre-push',
      '.env',
      '../a',
      '../b',
    ];
    expect(new Set([workspaceGrantKey, ...(await Promise.all(protectedPaths.map(getGrantKey)))]).size).toBe(
      protectedPaths.length + 1,
    );
  });

  test('is not implied by a read grant', async () => {
    const { getApprovalRequest } = createWorkspaceFixture();
    const [readRequest, writeRequest] = [
      await getApprovalRequest('read', { path: '.env' }),
      await getApprovalRequest('write', { path: '.env', content: '' }),
    ];
    expect(readRequest.grant.key).not.toBe(writeRequest.grant.key);
  });
});

describe('"always" for commands', () => {
  async function isCoveredByGrant(grantedCommand, nextCommand) {
    const { getApprovalRequest, createSymlink } = createWorkspaceFixture({ '../out/a': '' });
    createSymlink('linked', '../out');
    const [grantedRequest, nextRequest] = [
      await getApprovalRequest('bash', { command: grantedCommand }),
      await getApprovalRequest('bash', { command: nextCommand }),
    ];
    expect(nextRequest).toMatchObject({ kind: 'command', command: nextCommand });
    return grantedRequest.grant.key === nextRequest.grant.key;
  }

  test.each([
    ['npm test', 'npm test -- src/a.test.ts 2>&1'],
    ['npm run lint -- --fix', 'npm run lint -- src --fix'],
    ['git add a', 'git add b c'],
    ['pytest --lf', 'pytest -q a.py --lf'],
    ['git status', 'git  "status" -s'],
    ['git log', 'git log --oneline -n 5 main..HEAD'],
    ['git commit -m one', "git commit -m 'Fix it; then (more) && $HOME'"],
    ['go test ./...', 'go test -count=1 ./cmd/...'],
    ['npx vitest run', 'npx vitest run src'],
    ['pytest', 'pytest -q tests/test_a.py::test_b'],
    ['make test', 'make test -j4'],
    ['python3 a.py | tail', 'python3 a.py | tail'],
  ])('%s covers %s', async (grantedCommand, nextCommand) => {
    expect(await isCoveredByGrant(grantedCommand, nextCommand)).toBe(true);
  });

  test.each([
    ...[
      '; b',
      ' && b',
      ' | b',
      '\nb',
      ' &',
      ' > b',
      ' $(b)',
      ' `b`',
      ' "$(b)"',
      ' <(b)',
      ' $B',
      ' "',
      ' --script-shell=b',
    ].map((suffix) => ['npm test', `npm test${suffix}`]),
    ['npm test', 'NODE_OPTIONS=b npm test'],
    ['npm test', './npm test'],
    ['npm test', 'npm publish'],
    ['npm run lint', 'npm run deploy'],
    ['git status', 'git push'],
    ['git status', 'git -c core.pager=b status'],
    ['git log', 'git log --output=b'],
    ['git show', 'git show HEAD:.env'],
    ['go test', 'go test -exec b'],
    ['go test', 'go test -toolexec=b'],
    ['make test', 'make test CC=b'],
    ['make test', 'make test deploy'],
    ['npx vitest', 'npx other'],
    ['node a.js', 'node a.js b'],
    ['python3 -c a', 'python3 -c b'],
    ['env a', 'env b'],
    ['rm a', 'rm b'],
    ...['.env', '.e*', '.e"n"v', '.{env,x}', '.e\\nv', '../out/a', '~/a', 'linked/a', 'linked/../a'].map((path) => [
      'cat a',
      `cat ${path}`,
    ]),
    ['touch a', 'touch .git/hooks/pre-commit'],
    ...['-A', '--all', '-f b', '.', "'*'", ':/', '*'].map((args) => ['git add a', `git add ${args}`]),
    ['git diff', 'git diff --cached'],
    ['git log', 'git log -p'],
    ...['--amend --no-verify', '-a -m x', '-nm x', '-m x -n'].map((args) => ['git commit -m x', `git commit ${args}`]),
    ...['--basetemp=notes', '--basetemp notes', '@flags.txt', '-p plugin'].map((args) => [
      'pytest -q',
      `pytest ${args}`,
    ]),
    ['pytest --basetemp=tmp', 'pytest --basetemp=notes'],
    ['pytest --basetemp tmp', 'pytest --basetemp notes'],
    ['npm run lint', 'npm run lint -- --fix'],
    ['npm test', 'npm test -- -u'],
    ['npm run deploy staging', 'npm run deploy production'],
    ['black a.py --check', 'black a.py'],
    ['ruff check', 'ruff format'],
  ])('%s does not cover %j', async (grantedCommand, nextCommand) => {
    expect(await isCoveredByGrant(grantedCommand, nextCommand)).toBe(false);
  });
});
