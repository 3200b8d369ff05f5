import { expect, test } from 'vitest';
import { deriveDiff } from './call-diff.ts';

const getDiff = (input, isCreated = false) => deriveDiff({ type: 'call', id: '1', tool: 'any', input }, isCreated);

test.each([
  ['old_string', 'new_string'],
  ['oldString', 'newString'],
  ['oldText', 'newText'],
  ['old_str', 'new_str'],
])('a replacement named %s becomes a diff', (oldKey, newKey) => {
  expect(getDiff({ [oldKey]: 'keep\nold', [newKey]: 'keep\nnew' })).toBe(' keep\n-old\n+new\n');
});

test('several edits, a patch and a new file have a diff, and an overwrite of unknown content has none', () => {
  const edit = { oldText: 'a', newText: 'b' };
  expect(getDiff({ edits: [edit, edit] })).toBe('-a\n+b\n@@\n-a\n+b\n');
  expect(getDiff({ input: '*** Begin Patch\n+a' })).toBe('*** Begin Patch\n+a');
  expect(getDiff({ content: 'a\nb\n' }, true)).toBe('+a\n+b\n');
  expect(getDiff({ content: 'a\nb\n' })).toBeUndefined();
});
