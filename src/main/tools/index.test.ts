import { execFileSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { createWorkspaceFixture } from '../testing/workspace.ts';
import { convertGitBashPath } from '../workspace/resolve-path.ts';
import { readProjectInstructions, renderInstructions } from './instructions.ts';

test('todo reports the whole list', async () => {
  const tasks = [
    { title: 'Add a cap', status: 'done' },
    { title: 'Test it', status: 'in_progress' },
  ];
  const result = await createWorkspaceFixture().runTool('todo', { tasks });
  expect(result).toEqual({ output: 'Saved 2 tasks, 1 open.', effects: [{ kind: 'tasks', tasks }] });
});

describe('recall', () => {
  const text = `\x1b[1m<user>\r\n${'a😀'.repeat(900)}`;
  const images = [{ mediaType: 'image/png', data: 'AAAA' }];
  const recall = {
    read: (seq) => (seq === 7 ? { text, images } : undefined),
    search: async (query) => (query === 'cap' ? [{ seq: 7, type: 'result', excerpt: 'the cap' }] : []),
  };
  const runRecall = (input) => createWorkspaceFixture().runTool('recall', input, { recall, maxPageCharacters: 501 });

  test('pages concatenate to the exact event text, and include its images once', async () => {
    const pages = [];
    let joinedPages = '';
    for (let offset = '0'; offset; ) {
      const page = await runRecall({ seq: 7, offset });
      const footer = /\n\[.* offset (\d+)\.\]$/.exec(page.output);
      joinedPages += page.output.slice(0, footer?.index);
      offset = footer?.[1];
      pages.push(page);
    }
    expect(joinedPages).toBe(text);
    expect(pages.every(({ output }) => output.length <= 501 && output.isWellFormed())).toBe(true);
    expect(pages.flatMap((page) => page.images ?? [])).toEqual(images);
  });

  test('a search returns the seq of each hit', async () => {
    expect((await runRecall({ query: 'cap', seq: 0 })).output).toBe('seq 7 (result): the cap');
    expect((await runRecall({ query: 'other' })).output).toContain('No event');
  });

  test('returns an error for an unknown seq or an offset out of range', async () => {
    expect(await runRecall({ seq: 8 })).toEqual({ isError: true, output: 'No event has seq 8.' });
    expect((await runRecall({ seq: 7, offset: 9000 })).output).toContain('has only');
  });
});

test.each([
  ['/c/Users/x', 'C:/Users/x'],
  ['/d', 'D:/'],
  ['/code/a', '/code/a'],
  ['c/a', 'c/a'],
])('the Git Bash path %s is %s on Windows', (path, expected) => {
  expect(convertGitBashPath(path)).toBe(expected);
});

describe('instructions', () => {
  const readInstructions = async (cwd) => renderInstructions(cwd, await readProjectInstructions(cwd));

  test('contain AGENTS.md verbatim, or else CLAUDE.md', async () => {
    const { cwd, writeFile } = createWorkspaceFixture({ 'CLAUDE.md': 'Use tabs.' });
    expect(await readInstructions(cwd)).toContain('Use tabs.');
    writeFile('AGENTS.md', '# 规则\nNever <push>.');
    expect(await readInstructions(cwd)).toMatch(/AGENTS\.md:\n\n# 规则\nNever <push>\.$/);
  });

  test.each([
    ['docs/rules.md', true],
    ['../outside.md', false],
    ['.env', false],
  ])('a link to %s is read: %s', async (target, isRead) => {
    const { cwd, createSymlink } = createWorkspaceFixture({ [target]: 'made-up content' });
    createSymlink('AGENTS.md', target);
    expect((await readInstructions(cwd)).includes('made-up content')).toBe(isRead);
  });

  test('handle a pipe, an oversized file and a missing workspace', async () => {
    const { cwd, resolvePath } = createWorkspaceFixture({ 'CLAUDE.md': '😀'.repeat(1e6) });
    execFileSync('mkfifo', [resolvePath('AGENTS.md')]);
    const instructions = await readInstructions(cwd);
    expect(instructions).toMatch(/😀\n\[Cut here/);
    expect(instructions.length).toBeLessThan(101_000);
    expect(await readInstructions(resolvePath('gone'))).toContain(renderInstructions(null, []));
  });
});
