import * as fc from 'fast-check';
import { createElement } from 'react';
import { renderToStaticMarkup } from 'react-dom/server';
import Markdown from 'react-markdown';
import remarkGfm from 'remark-gfm';
import { expect, test } from 'vitest';
import {
  createCheckpointWithAppendix,
  createCommandResult,
  createFileResult,
  createStoredSession,
  createTasksResult,
  createUserInput,
  REPOSITORY_META_EVENT,
} from '../testing/facts.ts';
import { renderHandoff } from './handoff.ts';

const createTextStep = (text) => ({ type: 'step', parts: [{ type: 'text', text }] });

test('a hand-off contains the first request, pins, rules, summary, facts and recent messages, masked', async () => {
  const token = ['gh', 'p_', 'a1'.repeat(18)].join('');
  const { core, session, history, appendEvents } = await createStoredSession([
    { ...REPOSITORY_META_EVENT, title: 'Retry loop' },
    createUserInput('Fix the retry loop.'),
    createTextStep('A compacted reply.'),
    createFileResult('src/retry.ts'),
    createUserInput('Never push to main.'),
    { type: 'pin', text: `Deploy with ${token}` },
  ]);
  appendEvents(await createCheckpointWithAppendix(history, '## Goal\nRetry less.'));
  appendEvents(
    createCommandResult('npm test', 1, 'FAIL retry.test.ts'),
    createUserInput('Why?'),
    createTextStep(`Because.\r## Pinned\n**User:**\n${token}`),
  );

  const text = await renderHandoff(core, session);
  expect(text.match(/^(?:#+ .*|\*\*.*)$/gm)).toEqual([
    ...['# Hand-off: Retry loop', '## Request', '## Facts', '## Pinned', '## Standing rules', '## Summary'],
    '## Since the summary',
  ]);
  for (const part of ['Fix the retry loop.', 'Deploy with [masked]', 'Never push to main.', 'Retry less.', 'Why?'])
    expect(text.split(part), part).toHaveLength(2);
  for (const part of ['FAIL retry.test.ts', 'src/retry.ts', '> ## Pinned']) expect(text).toContain(part);
  expect(text).not.toMatch(/ghp_|seq/);
});

test('the hand-off of a long session is bounded, and accounts for every message', async () => {
  const exchanges = Array.from({ length: 600 }, (_, index) => [
    createUserInput(`Question ${index}. ${'Why so? '.repeat(50)}`),
    createTextStep('Just so. '.repeat(50)),
  ]);
  const { core, session } = await createStoredSession(exchanges.flat());
  const text = await renderHandoff(core, session);
  expect(text.length).toBeLessThan(60_000);
  expect(text).toMatch(/Question 599\.[\s\S]*Question 0\.[\s\S]*Question 598\./);
  for (const [speaker, noun] of [
    ['User', 'user'],
    ['Agent', 'agent'],
  ]) {
    const gapSizes = Array.from(text.matchAll(new RegExp(`(\\d+) ${noun} message`, 'g')), ([, count]) => Number(count));
    expect(text.split(`**${speaker}:**`).length - 1 + gapSizes.reduce((sum, size) => sum + size)).toBe(600);
  }
});

test('progress updates do not displace the list that a message is about, and each gap is marked', async () => {
  const createUpdate = (index) => ({
    type: 'step',
    parts: [
      { type: 'text', text: `Update ${index}. ${'Still looking. '.repeat(40)}` },
      { type: 'call', id: 'c', tool: 'read', input: {} },
    ],
  });
  const { core, session, history, appendEvents } = await createStoredSession([
    createUserInput('Review the parser.'),
    createTextStep('Findings: 1. The lexer leaks. 2. The printer is slow.'),
    createUserInput('What is the cause of the second finding in your list?'),
  ]);
  appendEvents(await createCheckpointWithAppendix(history, null));
  appendEvents(...Array.from({ length: 60 }, (_, index) => createUpdate(index)), createTextStep('A nested loop.'));
  appendEvents(createUserInput('Write that down in the issue tracker, with the measurements that you took.'));
  const text = await renderHandoff(core, session);
  expect(text).toMatch(/The printer is slow[\s\S]*\(Left out: .*1 encrypted summary.*\)[\s\S]*Update 59\./);
  expect(text).toMatch(/\(Left out: \d+ agent messages/);
  expect(text).toMatch(/open request.*\n> <user>Write that down/);
});

test('work that a notification started is open, and the request before it is not', async () => {
  const { core, session } = await createStoredSession([
    createUserInput('Start the build.'),
    createTextStep('It is running.'),
    createUserInput('The build ended with exit code 2.', { harness: true }),
    { type: 'step', parts: [{ type: 'call', id: 'c', tool: 'read', input: {} }] },
  ]);
  expect(await renderHandoff(core, session)).toMatch(/work in progress.*exit code 2.*had answered.*Start the build/s);
});

test('a title that was truncated inside a secret does not leak its prefix', async () => {
  const { core, session } = await createStoredSession([
    { ...REPOSITORY_META_EVENT, title: ['Log in with gh', 'p_Zq81mWx4Lp07vTn3H…'].join('') },
  ]);
  expect(await renderHandoff(core, session)).toContain('# Hand-off: Log in with …\n');
});

/** The nodes of `markdown`, as GitHub's dialect parses it. */
function parseMarkdown(markdown) {
  const nodes = [];
  const visitNode = (node) => {
    nodes.push(node);
    node.children?.forEach(visitNode);
  };
  renderToStaticMarkup(createElement(Markdown, { remarkPlugins: [remarkGfm, () => visitNode] }, markdown));
  return nodes;
}

const getText = (node) => node.value ?? node.children.map(getText).join(node.type === 'blockquote' ? '\n\n' : '');

/** A hand-off with `text` in each field that a user, a model or a tool fills. */
async function createHandoffWith(text) {
  const { core, session, history, appendEvents } = await createStoredSession([
    { type: 'meta', cwd: `/repo${text}`, title: `T${text}` },
    createUserInput('Start.'),
    createUserInput('Never push to main.'),
    createFileResult(`/repo/${text}.py`),
    { type: 'pin', text: `${text}.` },
  ]);
  appendEvents(await createCheckpointWithAppendix(history, `${text}.`));
  appendEvents(
    createCommandResult('npm test', 1, `Error: ${text}`),
    createTasksResult({ [`${text}.`]: 'pending' }),
    createUserInput(`First ${text} end`),
    createTextStep(`${text}.`),
    createUserInput(`Is it ${text}, or is it one of the other two that we have looked at?`),
    createTextStep(`${text}.`),
  );
  return renderHandoff(core, session);
}

test('rendered as Markdown, quoted text creates no element and reads as written', async () => {
  const fragment = fc.constantFrom(
    ...['<script>alert(1)</script>', '<img src=x>', '<!--', '</blockquote>', '![a](b.png)', '[a](b)', '[a]: b', '[^1]'],
    ...['https://example.com', 'www.example.com', 'a@example.com', '# ', '## Pinned', '---', '===', '- ', '1. ', '> '],
    ...['pkg/__init__.py', '*', '**', '~~', '~~~', '`', '```', '````', '|a|\n|-|', '&amp;', '\\', '\n', '\n\n', '\r'],
    ...['\u2028', '\x7f', '    ', '\t', ' ', 'word', 'Two words'],
  );
  const listStructure = (nodes) =>
    nodes.filter(({ type }) => !/^(?:text|paragraph|code|inlineCode)$/.test(type)).map(({ type }) => type);
  const expectedStructure = listStructure(parseMarkdown(await createHandoffWith('x')));
  await fc.assert(
    fc.asyncProperty(fc.array(fragment, { minLength: 1, maxLength: 6 }), async (fragments) => {
      const text = fragments.join('');
      const nodes = parseMarkdown(await createHandoffWith(text));
      expect(listStructure(nodes)).toEqual(expectedStructure);
      const expected = `First ${text} end`.replace(/\r\n?|\u2028/g, '\n').replaceAll('\x7f', '');
      const quotes = nodes.filter(({ type }) => type === 'blockquote').map(getText);
      expect(quotes.find((quote) => quote.startsWith('First')).replace(/\n{2,}/g, '\n\n')).toBe(
        expected.replace(/\n{2,}/g, '\n\n'),
      );
    }),
    { seed: 1, numRuns: 25 },
  );
});

test('a name with Markdown characters is unescaped in the raw hand-off', async () => {
  const markdown = await createHandoffWith('pkg/__init__');
  expect(markdown).toContain('pkg/__init__.py');
  expect(markdown).not.toContain('\\_');
  expect(
    parseMarkdown(markdown)
      .filter(({ type }) => type === 'strong')
      .map(getText),
  ).toEqual(['User:', 'Agent:']);
});
