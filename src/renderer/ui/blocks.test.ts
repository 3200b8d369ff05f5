import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { splitIntoBlocks } from './blocks.ts';

const paragraph = `${'word '.repeat(200)}\n\n`;

test('the concatenation of the blocks equals the text', async () => {
  const fragment = fc.constantFrom(paragraph, '```\n', '~~~~js\n', '- item\n', '  indented\n', '\n', 'end');
  await fc.assert(
    fc.property(
      fc.array(fragment, { maxLength: 40 }),
      (fragments) => splitIntoBlocks(fragments.join('')).join('') === fragments.join(''),
    ),
    { seed: 1 },
  );
});

test('a long response is split between paragraphs, and never inside code or a list item', () => {
  const code = `\`\`\`\`md\n\`\`\`\n${paragraph.repeat(4)}\`\`\`\`\n\n`;
  const item = `- first\n\n${`  ${paragraph}`.repeat(4)}`;
  expect(splitIntoBlocks(`${paragraph}${paragraph}${code}${item}The end.`)).toEqual([
    paragraph + paragraph,
    code,
    item,
    'The end.',
  ]);
});

test('a very long list is split between its items', () => {
  const blocks = splitIntoBlocks('- an item\n  that goes on\n'.repeat(1000));
  expect(blocks.length).toBeGreaterThan(3);
  for (const block of blocks) expect(block).toMatch(/^- an item/);
});
