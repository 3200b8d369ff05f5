import { expect, test } from 'vitest';
import { buildDiscoveredRows } from './rows.ts';

const createDiscovered = (format, project, updatedAt) => ({
  format,
  project,
  updatedAt,
  path: `${updatedAt}`,
  title: `${updatedAt}`,
});
const getLabels = (rows) => rows.map((row) => row.label ?? row.discoveredSession.title);

test('sessions are grouped by format and project, newest first, and duplicate project names are disambiguated', () => {
  const discovered = [
    createDiscovered('pi', '/a/cli', 1),
    createDiscovered('codex', '/c/site', 2),
    createDiscovered('pi', '/b/cli', 3),
    createDiscovered('pi', '/a/cli', 4),
  ];
  expect(getLabels(buildDiscoveredRows(discovered, {}))).toEqual([
    'pi',
    'a/cli',
    '4',
    '1',
    'b/cli',
    '3',
    'Codex',
    'site',
    '2',
  ]);
  expect(getLabels(buildDiscoveredRows(discovered, { pi: false }))).toEqual(['pi', 'Codex', 'site', '2']);
});

test('a project with thousands of sessions is initially collapsed', () => {
  const discovered = Array.from({ length: 5000 }, (_, index) => createDiscovered('pi', '/big', index));
  expect(getLabels(buildDiscoveredRows(discovered, {}))).toEqual(['pi', 'big']);
  expect(buildDiscoveredRows(discovered, { 'pi /big': true })).toHaveLength(5002);
});
