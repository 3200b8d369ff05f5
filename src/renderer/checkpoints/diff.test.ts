import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { diffSummaries } from './diff.ts';

const formatLine = (line) =>
  line.kind === 'skipped'
    ? `…${line.lines}`
    : { same: ' ', added: '+', removed: '-' }[line.kind] +
      line.parts.map(({ text, isChanged }) => (isChanged ? `[${text}]` : text)).join('');

test('an edited line shows its changed words, and distant lines are skipped', () => {
  const addContextLines = (line) => `a\nb\nc\nd\ne\n\n${line}\nf`;
  expect(
    diffSummaries(addContextLines('The whole suite passes now'), addContextLines('The whole suite fails now')).map(
      formatLine,
    ),
  ).toEqual(['…3', ' d', ' e', '-The whole suite [passes] now', '+The whole suite [fails] now', ' f']);
});

test('every line of both texts is included or counted as skipped', async () => {
  const linesArbitrary = fc.array(fc.constantFrom('one two three', 'one two four', 'five', 'six'), { maxLength: 20 });
  const property = fc.property(linesArbitrary, linesArbitrary, (before, after) => {
    const diff = diffSummaries(before.join('\n'), after.join('\n'));
    if (diff.length === 0) return void expect(after).toEqual(before);
    const getSideLines = (excludedKind) =>
      diff
        .filter((line) => line.kind !== excludedKind)
        .flatMap((line) => line.parts?.map((part) => part.text).join('') ?? Array(line.lines).fill(expect.any(String)));
    expect(before).toEqual(getSideLines('added'));
    expect(after).toEqual(getSideLines('removed'));
  });
  await fc.assert(property, { seed: 1 });
});

test('texts above the edit limit are diffed as fully replaced', () => {
  const createText = (word) => Array.from({ length: 400 }, (_, index) => `${word} ${index}`).join('\n');
  expect(diffSummaries(createText('old'), createText('new')).map((line) => line.kind)).toEqual([
    ...Array(400).fill('removed'),
    ...Array(400).fill('added'),
  ]);
});
