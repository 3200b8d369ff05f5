import { copyFileSync, mkdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { writeClaudeCode } from '../claude-code.ts';
import type { Turn } from '../script.ts';
import { createBashExchange, createEditExchange, generateWorkTurns } from '../synthetic.ts';

const SAMPLE_PATH = resolve(import.meta.dirname, '../../resources/sample-session.jsonl');
const EVENT_COUNT = 100_000;
/** About 750,000 tokens. */
const FULL_WINDOW_EVENTS = 2200;
const CHANGED_FILE_COUNT = 5000;
/** Discovery lists a thousand sessions from each directory, so they are spread over the three that Claude Code uses. */
const CLAUDE_DIRECTORIES = ['.claude', '.config/claude', 'claude-config'];

export interface Shape {
  window: number;
  /** How many sessions of another agent are in the home directory. */
  discoverableCount: number;
  /** `scale` multiplies the number of events. */
  writeTranscript(path: string, scale: number): void;
}

export const SHAPES = {
  sample: { window: 200_000, discoverableCount: 12, writeTranscript: (path) => copyFileSync(SAMPLE_PATH, path) },
  uncompacted: {
    window: 200_000,
    discoverableCount: 12,
    writeTranscript: (path, scale) =>
      writeClaudeCode(path, generateWorkTurns(0, EVENT_COUNT * scale), { includeUsage: true }),
  },
  crowded: {
    window: 200_000,
    discoverableCount: 3000,
    writeTranscript: (path, scale) =>
      writeClaudeCode(path, generateManyFileTurns(EVENT_COUNT * scale), { includeUsage: true, turnsPerCompaction: 4 }),
  },
  tiny: {
    window: 200_000,
    discoverableCount: 12,
    writeTranscript: (path, scale) =>
      writeClaudeCode(path, generateTinyTurns(EVENT_COUNT * scale), { includeUsage: true }),
  },
  million: {
    window: 1_000_000,
    discoverableCount: 12,
    writeTranscript: (path) => writeClaudeCode(path, generateWorkTurns(0, FULL_WINDOW_EVENTS), { includeUsage: true }),
  },
} satisfies Record<string, Shape>;

/** `generateWorkTurns` with its edits distributed over `CHANGED_FILE_COUNT` files. */
function* generateManyFileTurns(eventCount: number): Generator<Turn> {
  let editCount = 0;
  const createNextEdit = (id: string) => {
    const file = editCount++ % CHANGED_FILE_COUNT;
    return createEditExchange(id, `packages/area${file % 60}/src/unit${file}.ts`, file);
  };
  for (const turn of generateWorkTurns(0, eventCount)) {
    for (const step of turn.steps)
      step.exchanges = step.exchanges.map((exchange) =>
        exchange.tool === 'edit' ? createNextEdit(exchange.id) : exchange,
      );
    yield turn;
  }
}

function* generateTinyTurns(eventCount: number): Generator<Turn> {
  for (let turn = 0; turn < eventCount / 4; turn++) {
    const steps = [
      { text: 'Looking.', exchanges: [createBashExchange(`call_${turn}`, `cat lamp${turn}`, 'lit')] },
      { text: 'It is lit.', exchanges: [] },
    ];
    yield { text: `And lamp ${turn}?`, steps };
  }
}

/** Fills `home` with sessions to discover, and returns the environment variable for the third directory. */
export function writeHome(home: string, sessionCount: number): Record<string, string> {
  const turns = [...generateWorkTurns(0, 50)];
  for (let session = 0; session < sessionCount; session++) {
    const project = `project${session % 40}`;
    const directory = join(
      home,
      CLAUDE_DIRECTORIES[session % CLAUDE_DIRECTORIES.length] as string,
      'projects',
      project,
    );
    mkdirSync(directory, { recursive: true });
    writeClaudeCode(join(directory, `${session}.jsonl`), turns, { cwd: `/work/${project}` });
  }
  return { CLAUDE_CONFIG_DIR: join(home, CLAUDE_DIRECTORIES.at(-1) as string) };
}
