import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, linkSync, lstatSync, readFileSync, statSync, truncateSync } from 'node:fs';
import { applyPatch } from 'diff';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { isInstalled } from '../testing/programs.ts';
import { createWorkspaceFixture } from '../testing/workspace.ts';
import { createUnifiedDiff } from './diff.ts';

const matchErrorResult = (expectedMessage) => ({ isError: true, output: expect.stringContaining(expectedMessage) });
const createNumberedLines = (lineCount, word = 'line') =>
  Array.from({ length: lineCount }, (_, index) => `${word} ${index + 1}\n`).join('');
const PNG = Buffer.from('89504e470d0a1a0a0000000d49484452', 'hex');

describe('read', () => {
  test('returns the content unchanged, with a read effect', async () => {
    const { runTool, resolvePath } = createWorkspaceFixture({ 'a.txt': 'один\r\n二\n' });
    expect(await runTool('read', { path: 'a.txt', offset: null })).toEqual({
      output: 'один\r\n二\n',
      effects: [
        {
          kind: 'file',
          path: resolvePath('a.txt'),
          change: 'read',
          version: { digest: expect.any(String), seenLines: [1, null] },
        },
      ],
    });
  });

  test('pages are within the limit, give the next offset, and concatenate to the file', async () => {
    const text = createNumberedLines(9000, '😀 行');
    const { runTool } = createWorkspaceFixture({ 'a.txt': text });
    let joinedPages = '';
    for (let offset = '1'; offset; ) {
      const { output, effects } = await runTool('read', { path: 'a.txt', offset }, { maxPageCharacters: 7000 });
      expect(output.length).toBeLessThanOrEqual(7000);
      expect(effects[0].partial).toBe(true);
      const footer = /\n\[Lines .* offset (\d+)\.\]$/.exec(output);
      joinedPages += output.slice(0, footer?.index);
      offset = footer?.[1];
    }
    expect(joinedPages).toBe(text);
  });

  test('accepts a line range', async () => {
    const { runTool } = createWorkspaceFixture({ 'a.txt': createNumberedLines(5), empty: '' });
    expect((await runTool('read', { path: 'a.txt', offset: 2, limit: 2 })).output).toMatch(
      /^line 2\nline 3\n\n.*offset 4/,
    );
    expect((await runTool('read', { path: 'a.txt', limit: 5 })).effects[0].partial).toBeUndefined();
    expect(await runTool('read', { path: 'a.txt', offset: 6 })).toEqual(matchErrorResult('ends before line 6'));
    expect((await runTool('read', { path: 'empty' })).output).toContain('empty');
  });

  test('a 3 GB line is truncated at a code point boundary', async () => {
    const { runTool, resolvePath } = createWorkspaceFixture({ 'a.txt': `x${'😀'.repeat(9000)}` });
    truncateSync(resolvePath('a.txt'), 3e9);
    const { output } = await runTool('read', { path: 'a.txt' }, { maxPageCharacters: 1000 });
    expect(output).toContain('Line 1 is cut');
    expect(output.length).toBeLessThanOrEqual(1000);
    expect(output.isWellFormed()).toBe(true);
  });

  test('detects an image by its content', async () => {
    const { runTool } = createWorkspaceFixture({ shot: PNG, 'fake.png': 'text', 'big.png': Buffer.concat([PNG], 4e6) });
    const images = [{ mediaType: 'image/png', data: PNG.toString('base64') }];
    expect(await runTool('read', { path: 'shot' })).toMatchObject({ images });
    expect((await runTool('read', { path: 'fake.png' })).images).toBeUndefined();
    expect(await runTool('read', { path: 'big.png' })).toEqual(matchErrorResult('The limit is'));
  });

  test('returns a specific error for each unreadable path', async () => {
    const { runTool, createSymlink } = createWorkspaceFixture({ 'src/a.bin': Buffer.from([1, 0, 2]) });
    createSymlink('loop', 'loop');
    expect(await runTool('read', { path: 'src/a.bin' })).toEqual(matchErrorResult('binary'));
    expect(await runTool('read', { path: 'src' })).toEqual(matchErrorResult('is a directory'));
    expect(await runTool('read', { path: 'gone' })).toEqual(matchErrorResult('gone does not exist'));
    expect(await runTool('read', { path: 'loop' })).toEqual(matchErrorResult('loop of symbolic links'));
    expect(await runTool('read', { path: 'a\0b' })).toEqual(matchErrorResult('`path` contains a NUL byte'));
  });
});

test('no tool opens a pipe', async () => {
  const { runTool, resolvePath } = createWorkspaceFixture();
  execFileSync('mkfifo', [resolvePath('pipe')]);
  const input = { path: 'pipe', content: 'x', oldText: 'x', newText: 'y', pattern: 'x' };
  for (const tool of ['read', 'write', 'edit', 'grep'])
    expect(await runTool(tool, input)).toEqual(matchErrorResult('pipe or'));
  expect((await runTool('grep', { pattern: 'x' })).output).toContain('No matches');
});

describe('write', () => {
  test('creates parent directories in run, not in prepare', async () => {
    const { prepareTool, resolvePath, readText } = createWorkspaceFixture();
    const { approvalRequest, run } = await prepareTool('write', { path: 'a/b/c.txt', content: 'new\n' });
    expect(existsSync(resolvePath('a'))).toBe(false);
    const result = await run();
    expect(result.effects).toMatchObject([{ kind: 'file', path: resolvePath('a/b/c.txt'), change: 'created' }]);
    expect(result.diff).toBe(approvalRequest.diff);
    expect(approvalRequest.diff).toContain('\n+new\n');
    expect(readText('a/b/c.txt')).toBe('new\n');
  });

  test('the diff is correct for a small change and for a whole large file', async () => {
    const before = `top\n${createNumberedLines(20_000)}end\n`;
    for (const content of [before.replace('line 7\n', ''), `top\n${createNumberedLines(15_000, 'row')}end\n`, '']) {
      const { runTool } = createWorkspaceFixture({ a: before });
      await runTool('read', { path: 'a' }, { maxPageCharacters: 1e6 });
      const { diff, effects } = await runTool('write', { path: 'a', content });
      expect(applyPatch(before, diff)).toBe(content);
      expect(effects[0].change).toBe('modified');
    }
  });

  test('applying any diff to the old text yields the new text', async () => {
    const text = fc.string({ unit: fc.constantFrom('a', 'b\n', '\n', createNumberedLines(5)), maxLength: 8 });
    const property = fc.property(text, text, text, text, (prefix, removed, inserted, suffix) => {
      const [before, after] = [prefix + removed + suffix, prefix + inserted + suffix];
      expect(applyPatch(before, createUnifiedDiff('a', before, after))).toBe(after);
    });
    await fc.assert(property, { seed: 1, numRuns: 500 });
  });

  test.each(['', 'x', 'x\n', '\n\nx\n\n'])('a diff over the comparison limit applies to and from %j', (shortText) => {
    const longText = createNumberedLines(100_000);
    expect(applyPatch(longText, createUnifiedDiff('a', longText, shortText))).toBe(shortText);
    expect(applyPatch(shortText, createUnifiedDiff('a', shortText, longText)) === longText).toBe(true);
  });

  test('hunk headers use the line numbers of the file', () => {
    const [longText, changedText] = [
      createNumberedLines(3000),
      createNumberedLines(3000).replace('line 1500\n', 'half\n'),
    ];
    expect(createUnifiedDiff('a', longText, changedText)).toContain('@@ -1497,7 +1497,7 @@');
    const diff = createUnifiedDiff(
      'a',
      createNumberedLines(100),
      createNumberedLines(100).replace('line 50\n', 'half\n'),
    );
    expect(diff).toMatch(/^--- a\n\+\+\+ a\n@@ -47,7 \+47,7 @@\n line 47\n.*\n-line 50\n\+half\n.* line 53\n$/s);
  });

  test('writing identical content has no effect', async () => {
    expect(
      (await createWorkspaceFixture({ a: 'x' }).runTool('write', { path: 'a', content: 'x' })).effects,
    ).toBeUndefined();
  });

  test.each([{ a: 'old' }, {}])('does not overwrite content written between prepare and run', async (files) => {
    const { prepareTool, writeFile, readText } = createWorkspaceFixture(files);
    await (await prepareTool('read', { path: 'a' })).run();
    const { run } = await prepareTool('write', { path: 'a', content: 'agent' });
    writeFile('a', 'user');
    expect(await run()).toEqual(matchErrorResult('changed while'));
    expect(readText('a')).toBe('user');
  });

  test('writes to the target of a symbolic link and preserves the link', async () => {
    const { runTool, createSymlink, readText, resolvePath } = createWorkspaceFixture({ real: 'old' });
    createSymlink('alias', 'real');
    await runTool('read', { path: 'alias' });
    expect((await runTool('write', { path: 'alias', content: 'new' })).effects[0].path).toBe(resolvePath('real'));
    expect([readText('real'), lstatSync(resolvePath('alias')).isSymbolicLink()]).toEqual(['new', true]);
  });

  test.each([
    ['CRLF', 'a\r\nb\r\n', 'a\nx\nb\n', 'a\r\nx\r\nb\r\n'],
    ['a byte order mark', '\ufeffa\n', 'b\n', '\ufeffb\n'],
    ['both, when the model repeats them', '\ufeffa\r\n', '\ufeffb\r\n', '\ufeffb\r\n'],
    ['the ending of each line in a mixed file', 'a\nb\r\nc\nb\n', 'a\nb\nnew\nc\nb\n', 'a\nb\r\nnew\r\nc\nb\n'],
  ])('keeps %s', async (_, before, content, after) => {
    const { runTool, readText } = createWorkspaceFixture({ a: before });
    await runTool('read', { path: 'a' });
    await runTool('write', { path: 'a', content });
    expect(readText('a')).toBe(after);
  });

  test.each(['latin1', 'utf16le'])('rejects a %s file that was read, and keeps its bytes', async (encoding) => {
    const bytes = Buffer.from(`${encoding === 'latin1' ? '' : '\ufeff'}José\nline\n`, encoding);
    const { runTool, resolvePath } = createWorkspaceFixture({ a: bytes });
    const { output } = await runTool('read', { path: 'a' });
    expect(output).toMatch(/^Jos.\nline\n$/);
    expect(await runTool('write', { path: 'a', content: `${output}more\n` })).toEqual(matchErrorResult('not UTF-8'));
    expect(readFileSync(resolvePath('a'))).toEqual(bytes);
  });

  test('nothing is written after Stop', async () => {
    const { prepareTool, stopProcesses, resolvePath } = createWorkspaceFixture();
    const { run } = await prepareTool('write', { path: 'a', content: 'x' });
    stopProcesses();
    expect(await run()).toEqual(matchErrorResult('Stopped'));
    expect(existsSync(resolvePath('a'))).toBe(false);
  });
});

test.each([
  ['write', 'a\r\nb\r\n', { content: 'a\nb\n' }],
  ['edit', 'a\r\nb\r\n', { oldText: 'a\r\nb\r\n', newText: 'a\nb\n' }],
  ['edit', 'a\nb\n', { oldText: 'a\nb\n', newText: 'a\r\nb\r\n' }],
])('%s of %j rejects a change of line endings only', async (tool, before, input) => {
  const { runTool, readText } = createWorkspaceFixture({ a: before });
  await runTool('read', { path: 'a' });
  expect(await runTool(tool, { path: 'a', ...input })).toEqual(matchErrorResult('only in line endings'));
  expect(readText('a')).toBe(before);
});

describe('edit', () => {
  test.each([
    ['dollar signs', 'a = 1;', '1', "$& $1 $$ $' $`", "a = $& $1 $$ $' $`;"],
    ['CRLF', 'a\r\nb\r\nc\r\n', 'a\nb', 'x\ny\nz', 'x\r\ny\r\nz\r\nc\r\n'],
    ['CRLF on the last line', 'a\r\nb', 'b', 'b\nc', 'a\r\nb\r\nc'],
    ['mixed endings', 'a\r\nb\nc\r\n', 'b', 'x\ny', 'a\r\nx\ny\nc\r\n'],
    ['a byte order mark', '\ufeffa\n', 'a', 'b', '\ufeffb\n'],
    ['a byte order mark in the old text', '\ufeffa\n', '\ufeffa', 'b', '\ufeffb\n'],
  ])('keeps %s', async (_, before, oldText, newText, after) => {
    const { runTool, readText } = createWorkspaceFixture({ a: before });
    await runTool('edit', { path: 'a', oldText, newText });
    expect(readText('a')).toBe(after);
  });

  test('changes nothing around the match', async () => {
    const contextArbitrary = fc.string({ unit: fc.constantFrom('a', '\n', '\r\n', '\r', '😀') });
    const property = fc.asyncProperty(contextArbitrary, contextArbitrary, async (prefix, suffix) => {
      const { runTool, readText } = createWorkspaceFixture({ a: `${prefix}<\r\n>${suffix}` });
      await runTool('edit', { path: 'a', oldText: '<\n>', newText: '=' });
      expect(readText('a')).toBe(`${prefix}=${suffix}`);
    });
    await fc.assert(property, { seed: 1, numRuns: 40 });
  });

  test('keeps a hard link', async () => {
    const { runTool, resolvePath, readText } = createWorkspaceFixture({ a: 'a long first version' });
    linkSync(resolvePath('a'), resolvePath('b'));
    await runTool('edit', { path: 'a', oldText: 'long first', newText: 'new' });
    expect([readText('b'), statSync(resolvePath('a')).nlink]).toEqual(['a new version', 2]);
  });

  test("keeps the file's mode", async () => {
    const { runTool, resolvePath } = createWorkspaceFixture({ 'a.sh': 'one' });
    chmodSync(resolvePath('a.sh'), 0o775);
    await runTool('edit', { path: 'a.sh', oldText: 'one', newText: 'two' });
    expect(statSync(resolvePath('a.sh')).mode & 0o777).toBe(0o775);
  });

  test.each([
    ['abc', 'x', 'does not occur'],
    ['aaa', 'aa', 'more than once'],
    ['abc', '', 'is empty'],
    [Buffer.from('café a', 'latin1'), ' a', 'not UTF-8'],
    [Buffer.from('abc', 'utf16le'), 'a', 'not UTF-8'],
    [`x${'a'.repeat(5e6)}`, 'x', 'is over'],
  ])('an invalid edit has no approval request and no effect (%#)', async (before, oldText, expectedMessage) => {
    const { prepareTool, readText } = createWorkspaceFixture({ a: before });
    const { approvalRequest, run } = await prepareTool('edit', { path: 'a', oldText, newText: 'y' });
    expect([approvalRequest, await run()]).toEqual([undefined, matchErrorResult(expectedMessage)]);
    expect(readText('a')).toBe(before.toString());
  });

  test('is not applied to a file that changed between prepare and run', async () => {
    const { prepareTool, writeFile, readText } = createWorkspaceFixture({ a: 'one two' });
    const { run } = await prepareTool('edit', { path: 'a', oldText: 'one', newText: '1' });
    writeFile('a', 'one deux');
    expect(await run()).toEqual(matchErrorResult('Read it again'));
    expect(readText('a')).toBe('one deux');
  });
});

describe('grep and glob', () => {
  const FILES = {
    '.gitignore': 'build/\n*.log\n',
    '.github/ci.yml': 'needle',
    '.git/HEAD': 'needle',
    'build/out.ts': 'needle',
    'run.log': 'needle',
    'src/a b.ts': 'hay\nneedle 针\n',
    'src/c.js': '--files $(touch x)',
  };

  test('grep returns path, line and text, and includes hidden files but not ignored files', async () => {
    const { runTool } = createWorkspaceFixture(FILES);
    const searchLines = async (input) => (await runTool('grep', input)).output.split('\n');
    expect(await searchLines({ pattern: 'ne+dle' })).toEqual(['.github/ci.yml:1:needle', 'src/a b.ts:2:needle 针']);
    expect(await searchLines({ pattern: '(?i)NEEDLE', glob: '*.ts' })).toEqual(['src/a b.ts:2:needle 针']);
    expect(await searchLines({ pattern: 'hay', path: 'src/a b.ts' })).toEqual(['src/a b.ts:1:hay']);
    expect(await searchLines({ pattern: 'needle', path: 'build' })).toEqual(['build/out.ts:1:needle']);
  });

  test.each(['*', '**/*', '*.log', 'build/**'])('the glob %s does not make grep read ignored files', async (glob) => {
    const { output } = await createWorkspaceFixture(FILES).runTool('grep', { pattern: 'needle', glob });
    expect(output).not.toMatch(/run\.log|out\.ts/);
    expect(output.includes('a b.ts')).toBe(glob === '*' || glob === '**/*');
  });

  test.each([
    ['repository', { '.git/HEAD': '', 'src/b.log': 'needle' }],
    ['workspace without git', {}],
  ])('ignore rules stop at the root of a %s', async (_, files) => {
    const rules = { '../.gitignore': '*\n', ...('.git/HEAD' in files && { '.gitignore': '*.log\n' }) };
    const { runTool } = createWorkspaceFixture({ ...rules, ...files, 'src/a.ts': 'needle' });
    for (const path of ['.', 'src']) {
      expect((await runTool('grep', { pattern: 'needle', path })).output).toBe('src/a.ts:1:needle');
      expect((await runTool('glob', { pattern: '*.{ts,log}', path })).output).toBe('src/a.ts');
    }
  });

  test.each(['mirror.git', '.bare'])('the configuration of the bare repository %s is a secret file', async (name) => {
    const files = { [`${name}/config`]: 'needle', [`${name}/HEAD`]: '', [`${name}/objects/a`]: '' };
    const { runTool, getApprovalRequest } = createWorkspaceFixture({ ...files, 'app/config': 'needle' });
    expect((await runTool('grep', { pattern: 'needle' })).output).toBe('app/config:1:needle');
    expect((await getApprovalRequest('read', { path: `${name}/config` })).kind).toBe('secret');
  });

  test.runIf(isInstalled('git'))('grep in an ignored directory needs approval, except in dependencies', async () => {
    const directories = ['private', 'private/sub', 'node_modules/foo', 'src', '.'];
    const files = Object.fromEntries(directories.map((directory) => [`${directory}/a`, 'needle']));
    const { getApprovalRequest, prepareTool, cwd, resolvePath } = createWorkspaceFixture({
      ...files,
      '.gitignore': 'private/\nnode_modules\n',
    });
    execFileSync('git', ['init', '-q'], { cwd });
    const requests = await Promise.all(
      directories.map((path) => getApprovalRequest('grep', { pattern: 'needle', path })),
    );
    expect(requests.map(Boolean)).toEqual([true, true, false, false, false]);
    expect(
      (await prepareTool('grep', { pattern: 'needle', path: 'sub' }, { cwd: resolvePath('private') })).approvalRequest,
    ).toBeUndefined();
  });

  test('CRLF and UTF-16 files match like plain ones', async () => {
    const { runTool } = createWorkspaceFixture({
      crlf: 'a x\r\nx b\r\n',
      wide: Buffer.from('\ufeffé x\r\n', 'utf16le'),
    });
    expect((await runTool('grep', { pattern: 'x$' })).output).toBe('crlf:1:a x\nwide:1:é x');
  });

  test.each([0, 150, 400_001])('a match after %i characters of a minified line is shown', async (offset) => {
    const { runTool } = createWorkspaceFixture({ 'a.js': `${'針'.repeat(offset)}needle()${'針'.repeat(5000)}` });
    expect((await runTool('grep', { pattern: 'needle' })).output).toMatch(/^a\.js:1:…?針{0,40}needle\(\)針{1,100}…$/);
  });

  test('a pattern is never parsed as a flag, and an invalid one returns an error', async () => {
    const { runTool } = createWorkspaceFixture(FILES);
    expect((await runTool('grep', { pattern: '--files' })).output).toBe('src/c.js:1:--files $(touch x)');
    expect(await runTool('grep', { pattern: '(' })).toEqual(matchErrorResult('unclosed group'));
    expect(await runTool('glob', { pattern: '[' })).toEqual(matchErrorResult('glob'));
    expect(await runTool('grep', { pattern: 'x', path: 'gone' })).toEqual(matchErrorResult('does not exist'));
  });

  test('an empty result is not an error', async () => {
    const { runTool } = createWorkspaceFixture();
    expect(await runTool('grep', { pattern: 'x' })).toEqual({ output: expect.stringContaining('No matches') });
    expect(await runTool('glob', { pattern: '*.x' })).toEqual({ output: expect.stringContaining('No files') });
  });

  test('a binary file given as the path has no matches', async () => {
    const { output } = await createWorkspaceFixture({ a: 'needle\0' }).runTool('grep', {
      pattern: 'needle',
      path: 'a',
    });
    expect(output).toContain('No matches');
  });

  test('many long matches are bounded', async () => {
    const { runTool } = createWorkspaceFixture({ a: `${'x'.repeat(5000)}\n`.repeat(3000) });
    const { output } = await runTool('grep', { pattern: 'x' }, { maxPageCharacters: 3000 });
    expect(output.length).toBeLessThanOrEqual(3000);
    expect(output).toContain('There are more');
  });

  test('glob lists unignored files for relative and absolute patterns', async () => {
    const { runTool, resolvePath } = createWorkspaceFixture(FILES);
    const listFiles = async (input) => (await runTool('glob', input)).output.split('\n');
    expect(await listFiles({ pattern: '**/*' })).toEqual(['.github/ci.yml', '.gitignore', 'src/a b.ts', 'src/c.js']);
    for (const pattern of ['*.js', 'src/*.{js,py}', './src/c.js', resolvePath('src/*.js'), resolvePath('src/c.js')]) {
      expect(await listFiles({ pattern })).toEqual(['src/c.js']);
    }
    expect(await listFiles({ pattern: '*', path: 'build' })).toEqual(['build/out.ts']);
  });
});
