import { mkdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { execa } from 'execa';
import { type ProviderRequest, type ScriptedResponse, startProvider } from '../../src/main/testing/provider.ts';
import { createScriptedSummary, generateProse } from '../synthetic.ts';
import { type Shape, writeHome } from './shapes.ts';

const LAUNCHER = resolve(import.meta.dirname, '../../bin/pleat.js');
/** About 50 bytes per line, so 4 MB in total. */
const LARGE_FILE_LINES = 80_000;
const TOOL_STEPS = 12;

const generateRows = (length: number) =>
  Array.from({ length }, (_, line) => `export const row${line} = ['lamp', 'lens', ${line}];\n`).join('');

/** The prompts that the scripted model handles. Each response ends with `getCompletionText(prompt)`. */
export const PROMPTS = {
  hello: 'Say hello.',
  stream: 'Explain it all.',
  tools: 'Read around.',
  edit: 'Edit the table.',
  paste: `Read this log.\n${generateRows(2000)}`,
  long: 'Explain it at length.',
  write: 'Write another table.',
  print: 'Print the table.',
};
export const getCompletionText = (prompt: string) => `Done with: ${prompt.split('\n', 1)[0]}`;

export type Fixture = Awaited<ReturnType<typeof createFixture>>;

/** Creates a transcript, a home directory, a workspace and a scripted model for `shape`. */
export async function createFixture(directory: string, shape: Shape, scale: number) {
  const [home, workspace, transcript] = [
    join(directory, 'home'),
    join(directory, 'work'),
    join(directory, 'transcript.jsonl'),
  ];
  shape.writeTranscript(transcript, scale);
  mkdirSync(workspace);
  writeFileSync(join(workspace, 'table.ts'), generateRows(LARGE_FILE_LINES));
  writeFileSync(join(workspace, 'notes.md'), generateProse(1, 300));

  const script = { summaries: 'good' as 'good' | 'bad', responses: [] as ScriptedResponse[] };
  const provider = await startProvider({
    reply({ isSummary, text }: ProviderRequest) {
      provider.requests.length = 0;
      if (isSummary) return { text: script.summaries === 'good' ? createScriptedSummary(text) : 'Now for the loop:' };
      return script.responses.shift() ?? { error: { status: 400, body: 'No scripted response is queued.' } };
    },
  });
  const inheritedEnv = { PATH: process.env.PATH ?? '', HOME: home, USERPROFILE: home };
  const env = { ...inheritedEnv, ...writeHome(home, shape.discoverableCount) };

  return {
    directory,
    workspace,
    transcript,
    script,
    discovered: shape.discoverableCount,
    close: provider.close,
    queueResponses: (prompt: string) => void script.responses.push(...createResponses(prompt)),
    /** Creates an empty data directory that selects the scripted model, and returns its environment variables. */
    createDataEnvironment(name: string) {
      const dataDir = join(directory, name);
      mkdirSync(dataDir);
      const model = { id: 'test', baseUrl: provider.baseUrl, window: shape.window };
      writeFileSync(join(dataDir, 'settings.json'), JSON.stringify({ model }));
      return { ...env, PLEAT_DATA: dataDir };
    },
  };
}

/** Runs the built command. Its output goes to a file, so that reading it costs the benchmark nothing. */
export function runPleat(env: Record<string, string>, args: string[], outputFile: string, input = '') {
  return execa(process.execPath, [LAUNCHER, ...args], {
    env,
    extendEnv: false,
    input,
    stdout: { file: outputFile },
    buffer: { stdout: false },
  });
}

function createResponses(prompt: string): ScriptedResponse[] {
  const finalResponse = { text: getCompletionText(prompt) };
  const createSection = (_: unknown, index: number) =>
    `## Part ${index}\n\n${generateProse(index, 60)}\n\n- **one** \`two\`\n- three\n\n\`\`\`ts\nconst lamp${index} = light(${index});\n\`\`\`\n\n`;
  const createSections = (length: number) => Array.from({ length }, createSection).join('');
  if (prompt === PROMPTS.stream) return [{ text: createSections(10) + finalResponse.text, chunkDelayMs: 1 }];
  if (prompt === PROMPTS.long) {
    // The transcript truncates a response of this length, so the completion text needs a separate step.
    return [{ text: createSections(220), calls: [{ tool: 'todo', input: { tasks: [] } }] }, finalResponse];
  }
  if (prompt === PROMPTS.write) {
    return [{ calls: [{ tool: 'write', input: { path: 'large.ts', content: generateRows(4000) } }] }, finalResponse];
  }
  if (prompt === PROMPTS.print)
    return [{ calls: [{ tool: 'bash', input: { command: 'cat table.ts' } }] }, finalResponse];
  if (prompt === PROMPTS.tools) {
    // The text differs, or Pleat would stop the turn as a repetition.
    const createReadResponse = (index: number) => ({
      text: `Reading, step ${index + 1}.`,
      calls: [{ tool: 'read', input: { path: 'notes.md' } }],
    });
    return [...Array.from({ length: TOOL_STEPS }, (_, index) => createReadResponse(index)), finalResponse];
  }
  if (prompt === PROMPTS.edit) {
    const input = { path: 'table.ts', oldText: 'row40000 =', newText: 'middle =' };
    return [{ calls: [{ tool: 'edit', input }] }, finalResponse];
  }
  return [finalResponse];
}
