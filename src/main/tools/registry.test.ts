import { expect, test } from 'vitest';
import { z } from 'zod';
import { createWorkspaceFixture } from '../testing/workspace.ts';
import { createBuiltInTools } from './index.ts';
import { ToolRegistry } from './registry.ts';
import { defineTool } from './tool.ts';

const registry = new ToolRegistry(createBuiltInTools());
const toolNames = registry.specs.map(({ name }) => name);

test('only write, edit and bash are not read-only', () => {
  expect(toolNames.filter((tool) => !registry.isReadOnly({ tool }))).toEqual(['write', 'edit', 'bash']);
});

test('only todo and recall run without a workspace', () => {
  expect([...toolNames, 'unknown'].filter((tool) => !registry.requiresWorkspace({ tool }))).toEqual(['todo', 'recall']);
});

test('only recall is excluded from history search', () => {
  expect(registry.unsearchableToolNames).toEqual(['recall']);
});

test.each([
  [{ tool: 'constructor', input: {} }, 'Unknown tool "constructor". Use read, write'],
  [{ tool: 'read', input: {}, invalid: '{"path":' }, 'not a complete JSON object'],
  [{ tool: 'write', input: { path: 'a' } }, 'content: '],
  [{ tool: 'bash', input: { command: ['ls'] } }, 'command: '],
  [{ tool: 'bash', input: { command: 'x'.repeat(200_000) } }, 'too long'],
  [{ tool: 'read', input: { path: 'a', offset: 'top' } }, 'offset: '],
  [{ tool: 'todo', input: { tasks: [{ title: 'a', status: 'later' }] } }, 'tasks.0.status: '],
  [{ tool: 'recall', input: {} }, 'Give a query'],
])('an invalid call returns an error result and no approval request (%#)', async (call, expectedMessage) => {
  const context = { cwd: createWorkspaceFixture().cwd, signal: new AbortController().signal };
  const { approvalRequest, run } = await registry.prepareCall(call, context);
  expect(approvalRequest).toBeUndefined();
  expect(await run()).toEqual({ isError: true, output: expect.stringContaining(expectedMessage) });
});

test.each([
  ['read', { path: 'a.ts' }, 'read', 'a.ts'],
  ['write', { content: 'text', path: 'a.ts' }, 'edit', 'a.ts'],
  ['edit', { oldText: 'a', newText: 'b', path: 'a.ts' }, 'edit', 'a.ts'],
  ['bash', { command: 'ls' }, 'command', 'ls'],
  ['grep', { path: 'src', pattern: 'cap' }, 'search', 'cap'],
  ['glob', { path: 'src', pattern: '*.ts' }, 'search', '*.ts'],
  ['todo', { tasks: [] }, 'tasks', ''],
  ['recall', { query: 'cap' }, 'history', 'cap'],
  ['recall', { seq: 7 }, 'history', ''],
])('describes the built-in call %s %j', (tool, input, kind, subject) => {
  expect(registry.describeCall({ tool, input })).toEqual({ kind, subject });
});

test.each([
  ['Bash', { description: 'List files', command: 'ls' }, 'command', 'ls'],
  ['exec_command', { cmd: 'ls' }, 'command', 'ls'],
  ['WebSearch', { query: 'cap' }, 'search', 'cap'],
  ['edit', { oldString: 'a', filePath: 'a.ts' }, 'edit', 'a.ts'],
  ['Skill', { retries: 1, name: 'review' }, 'other', 'review'],
  ['shell', { command: ['ls'] }, 'other', ''],
])('describes the imported call %s %j', (tool, input, kind, subject) => {
  expect(registry.describeCall({ tool, input })).toEqual({ kind, subject });
});

test('an added tool is specified, described and run from its own definition', async () => {
  const lookupTool = defineTool({
    name: 'lookup',
    description: 'Look up a symbol.',
    input: z.object({ path: z.string(), symbol: z.string() }),
    kind: 'search',
    subjectArgument: 'symbol',
    isReadOnly: true,
    prepare: ({ symbol }) => ({ run: async () => ({ output: `Found ${symbol}.` }) }),
  });
  const extendedRegistry = new ToolRegistry([...createBuiltInTools(), lookupTool]);
  const call = { tool: 'lookup', input: { path: 'a.ts', symbol: 'main' } };
  expect(extendedRegistry.specs.map(({ name }) => name)).toEqual([...toolNames, 'lookup']);
  expect(extendedRegistry.describeCall(call)).toEqual({ kind: 'search', subject: 'main' });
  const { run } = await extendedRegistry.prepareCall(call, { signal: new AbortController().signal });
  expect(await run()).toEqual({ output: 'Found main.' });
});
