import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { renderAppendix } from '../engine/context/appendix.ts';
import { FactsReducer } from '../engine/facts/reducer.ts';
import { replayFacts } from '../engine/facts/replay.ts';
import { Ledger } from '../ledger/ledger.ts';

export const REPOSITORY_META_EVENT = { type: 'meta', cwd: '/repo' };
export const createUserInput = (text, extra = {}) => ({ type: 'user', text, ...extra });
export const createToolResult = (effects, output = '') => ({
  type: 'result',
  step: 0,
  callId: 'c',
  tool: 't',
  output,
  effects,
});
export const createFileResult = (path, change = 'modified') =>
  createToolResult([{ kind: 'file', path: path.startsWith('/') ? path : `/repo/${path}`, change }]);
export const createCommandResult = (command, exitCode, output = '', extra = {}) =>
  createToolResult([{ kind: 'command', command, exitCode, ...extra }], output);
/** `tasks` maps each title to its status. */
export const createTasksResult = (tasks) =>
  createToolResult([{ kind: 'tasks', tasks: Object.entries(tasks).map(([title, status]) => ({ title, status })) }]);

/** Returns the facts of the events `bodies`, with sequence numbers from 1. */
export function reduceEventsToFacts(...bodies) {
  const reducer = new FactsReducer();
  for (const [index, body] of bodies.entries()) reducer.apply({ ...body, seq: index + 1, at: 0 });
  return reducer.createSnapshot();
}

/** Stores `bodies` as a session in a ledger that is deleted when the test ends. */
export async function createStoredSession(bodies) {
  const directory = mkdtempSync(join(tmpdir(), 'pleat-facts-'));
  const ledger = new Ledger(directory);
  onTestFinished(() => {
    ledger.close();
    rmSync(directory, { recursive: true });
  });
  const { id: session } = await ledger.createSession((id) => void ledger.append(id, bodies));
  const core = { ledger, closeSignal: new AbortController().signal, notifySessionChanged() {}, push() {}, log() {} };
  return {
    core,
    session,
    history: ledger.getHistory(session),
    appendEvents: (...extra) => ledger.append(session, extra),
  };
}

/** Creates a checkpoint event that covers `history` up to `through`, with a rendered appendix. */
export async function createCheckpointWithAppendix(history, summary, { through = history.getLength(), ...extra } = {}) {
  const appendix = renderAppendix({ facts: await replayFacts(history, through), userInputs: [], tokens: 2000 });
  const lineage = { parent: null, basis: null, through, digest: history.getDigest(through) };
  return { type: 'checkpoint', author: 'model', summary, appendix, rules: [], live: [], ...lineage, ...extra };
}
