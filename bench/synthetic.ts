import { createValidSummary } from '../src/main/testing/summaries.ts';
import type { Exchange, Step, Turn } from './script.ts';

export const TOOLS = ['read', 'edit', 'bash', 'todo'];
export const PROJECT_DIRECTORY = '/project';
/** A user message, 24 steps with a result each, and a closing step. */
const EVENTS_PER_TURN = 50;

const FILE_COUNT = 400;
/** About 1,500 tokens in all, which is what real summaries take. */
const SUMMARY_WORDS = 1000;
const WORDS = (
  'retry socket parser buffer window stream handler config module request timeout cache queue worker token value ' +
  'index client server schema the a of to and when after before is was returns holds keeps reads needs with from'
).split(' ');

/** Returns a seeded generator of integers below `limit`. */
function createRandom(seed: number): (limit: number) => number {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  return (limit) => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return Math.floor((state / 2 ** 32) * limit);
  };
}

export function generateProse(seed: number, wordCount: number): string {
  const nextInteger = createRandom(seed);
  const createWord = (_: unknown, index: number) => WORDS[nextInteger(WORDS.length)] + (index % 12 === 11 ? '.' : '');
  return `Note ${seed}: ${Array.from({ length: wordCount }, createWord).join(' ')} here.`;
}

function generateCode(seed: number, lineCount: number): string {
  const nextInteger = createRandom(seed);
  const pickName = () => WORDS[nextInteger(20)];
  const createLine = () =>
    `  const ${pickName()}${nextInteger(90)} = await ${pickName()}.${pickName()}(${pickName()}, { ${pickName()}: ${nextInteger(999)} });`;
  return Array.from({ length: lineCount }, createLine).join('\n');
}

/** A summary that every agent accepts, and that names no file, check, task or message. */
export function createScriptedSummary(prompt: string, isSecondary = false): string {
  return createValidSummary(prompt, isSecondary ? '' : `- ${generateProse(0, SUMMARY_WORDS)}`);
}

export function createEditExchange(id: string, file: string, seed: number): Exchange {
  const path = `${PROJECT_DIRECTORY}/${file}`;
  const input = { path, oldText: generateCode(seed, 3), newText: generateCode(seed + 1, 6) };
  return { id, tool: 'edit', input, output: 'Edited.', effects: [{ kind: 'file', path, change: 'modified' }] };
}

export function createBashExchange(id: string, command: string, output: string, exitCode = 0): Exchange {
  const effects: Exchange['effects'] = [{ kind: 'command', command, cwd: PROJECT_DIRECTORY, exitCode }];
  return { id, tool: 'bash', input: { command }, output, effects, ...(exitCode ? { isError: true } : {}) };
}

/**
 * Cycles through a read, an edit and two commands. With the default `wordCount`, tool results are about 70% of the
 * tokens, as in real sessions.
 */
export function createWorkStep(seed: number, wordCount = 30): Step {
  const id = `call_${seed}`;
  const module = Math.floor(seed / 4) % FILE_COUNT;
  const file = `src/part${module % 20}/module${module}.ts`;
  const path = `${PROJECT_DIRECTORY}/${file}`;
  const exchanges = [
    (): Exchange => ({
      id,
      tool: 'read',
      input: { path },
      output: generateCode(seed, 90),
      effects: [{ kind: 'file', path, change: 'read' }],
    }),
    () => createEditExchange(id, file, seed),
    () => createBashExchange(id, `grep -rn handler${module} src`, generateCode(seed, 20)),
    () =>
      createBashExchange(id, `npm test -- part${module % 20}`, `${generateProse(seed, 100)}\nTests  12 passed (12)`),
  ];
  return {
    text: generateProse(seed, wordCount),
    exchanges: exchanges.slice(seed % 4, (seed % 4) + 1).map((createExchange) => createExchange()),
  };
}

/** The turns of a synthetic session, from event `from` up to event `to`. */
export function* generateWorkTurns(from: number, to: number, wordCount?: number): Generator<Turn> {
  const callCount = (EVENTS_PER_TURN - 2) / 2;
  for (let turn = from / EVENTS_PER_TURN; turn < to / EVENTS_PER_TURN; turn++) {
    const steps = Array.from({ length: callCount }, (_, step) => createWorkStep(turn * callCount + step, wordCount));
    yield { text: generateProse(turn, 40), steps: [...steps, { text: generateProse(turn + 1, 80), exchanges: [] }] };
  }
}
