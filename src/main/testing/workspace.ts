import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { createBuiltInTools } from '../tools/index.ts';
import { ToolRegistry } from '../tools/registry.ts';
import { ProcessRegistry } from '../workspace/process-tree.ts';

/** Creates a directory that is deleted when the test ends. */
export function createTemporaryDirectory(): string {
  const directory = realpathSync(mkdtempSync(join(tmpdir(), 'pleat-')));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

/**
 * Creates a workspace for tool calls. A name that starts with `../` is outside it, in the test's temporary directory.
 */
export function createWorkspaceFixture(files: Record<string, string | Buffer> = {}) {
  const cwd = join(createTemporaryDirectory(), 'project');
  mkdirSync(cwd);
  const resolvePath = (name: string) => join(cwd, name);
  const writeFile = (name: string, content: string | Buffer) => {
    mkdirSync(dirname(resolvePath(name)), { recursive: true });
    writeFileSync(resolvePath(name), content);
  };
  for (const [name, content] of Object.entries(files)) writeFile(name, content);
  const controller = new AbortController();
  const processes = new ProcessRegistry();
  const tools = new ToolRegistry(createBuiltInTools());
  const stopProcesses = () => {
    controller.abort();
    return processes.terminateAll();
  };
  onTestFinished(stopProcesses);
  const recall = { search: async () => [], read: () => undefined };
  const effects = [];
  const findSeenVersions = async (file: string) => {
    const versions = effects.flatMap((effect) => (effect.path === file && effect.version) || []).reverse();
    return versions.filter(({ digest }) => digest === versions[0].digest);
  };
  const prepareTool = async (tool: string, input: object, context = {}) => {
    const defaults = { cwd, signal: controller.signal, recall, maxPageCharacters: 20_000, passEnv: [] };
    const call = { type: 'call', id: '1', tool, input };
    const { approvalRequest, run } = await tools.prepareCall(call, {
      ...defaults,
      processes,
      findSeenVersions,
      ...context,
    });
    const runAndRecord = async () => {
      const outcome = await run();
      effects.push(...(outcome.effects ?? []));
      return outcome;
    };
    return { approvalRequest, run: runAndRecord };
  };
  return {
    cwd,
    resolvePath,
    writeFile,
    readText: (name: string) => readFileSync(resolvePath(name), 'utf8'),
    createSymlink: (name: string, target: string) => symlinkSync(target, resolvePath(name)),
    stopProcesses,
    prepareTool,
    getApprovalRequest: async (tool: string, input: object) => (await prepareTool(tool, input)).approvalRequest,
    runTool: async (tool: string, input: object, context = {}) => (await prepareTool(tool, input, context)).run(),
  };
}
