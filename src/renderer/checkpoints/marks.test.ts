import { createElement } from 'react';
import { renderToStaticMarkup } from 'react-dom/server';
import Markdown from 'react-markdown';
import remarkGfm from 'remark-gfm';
import { expect, test } from 'vitest';
import { markClaims } from './marks.ts';

/** Returns the segments marked for `claims`, each as `text:findings`, with `!` on the last segment of a claim. */
function renderSegments(source, ...claims) {
  const from = 1500;
  const findings = claims.map((claim) => {
    const start = from + source.lastIndexOf(claim);
    return { ranges: [{ start, end: start + claim.length }] };
  });
  const segments = [];
  const mark = ({ node, children }) => {
    segments.push(`${children}:${node.data.findings}${node.data.isLast ? '!' : ''}`);
    return children;
  };
  const renderMarkup = (rehypePlugins) =>
    renderToStaticMarkup(
      createElement(Markdown, { remarkPlugins: [remarkGfm], rehypePlugins, components: { mark } }, source),
    );
  expect(renderMarkup([[markClaims, { source, from, findings }]])).toBe(renderMarkup([]));
  return segments;
}

test.each([
  ['prose', 'Changed retry.ts today.'],
  ['inline code', 'Changed `src/retry.ts` today.'],
  ['a code block', 'Run:\n\n```ts\n// retry.ts\n```'],
  ['an indented code block in a list', '1. Files:\n   ```ts\n   one\n     // retry.ts\n   ```'],
  ['a continued list item', '- First line\n    then retry.ts here'],
  ['a quotation', '> one\n> two retry.ts'],
  ['text after escapes and entities', 'a\\_b &lt; c &amp; d < retry.ts'],
  ['a table', '| File |\n|---|\n| retry.ts |'],
  ['raw HTML', '<summary>\nretry.ts\n</summary>'],
  ['a task list', '- [x] Fix retry.ts'],
  ['text after wide characters', '修改了 🎉 retry.ts。'],
])('a claim is marked exactly in %s', (_, source) => {
  expect(renderSegments(source, 'retry.ts')).toEqual(['retry.ts:0!']);
});

test('a claim that spans formatting has one last segment', () => {
  expect(renderSegments('So `npm test` **passes** now.', '`npm test` **passes**')).toEqual([
    'npm test:0',
    ' :0',
    'passes:0!',
  ]);
});

test('where claims overlap, the most severe finding is first', () => {
  expect(renderSegments('vitest a.ts passes', 'vitest a.ts passes', 'a.ts')).toEqual([
    'vitest :0',
    'a.ts:0,1',
    ' passes:0!',
  ]);
});
