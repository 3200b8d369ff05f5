import { expect, test } from 'vitest';
import { downsamplePoints } from './downsample.ts';

test('downsampling 10,000 marks keeps the maximum and a single failure', () => {
  const points = Array.from({ length: 10_000 }, (_, index) => ({
    seq: index + 1,
    at: 0,
    tokens: 100 + (index % 7),
    mark: 'archive',
  }));
  points[4321].tokens = 9000;
  points[777].mark = 'failure';
  const sampled = downsamplePoints(points);
  expect(sampled.length).toBeLessThan(200);
  expect(sampled).toEqual(expect.arrayContaining([points[0], points[777], points[4321], points[9999]]));
  expect(sampled.map(({ seq }) => seq)).toEqual(sampled.map(({ seq }) => seq).sort((a, b) => a - b));
});
