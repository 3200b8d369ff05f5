import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatNumber } from './text.ts';

test('formatNumber matches the en-US format of Intl', async () => {
  const numbers = fc.oneof(fc.integer(), fc.maxSafeInteger(), fc.double()).filter((value) => !Object.is(value, -0));
  const property = fc.property(numbers, (value) => formatNumber(value) === value.toLocaleString('en-US'));
  await fc.assert(property, { seed: 1 });
  expect(formatNumber(-1_234_567)).toBe('-1,234,567');
});
