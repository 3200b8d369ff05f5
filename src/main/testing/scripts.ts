import { join } from 'node:path';
import Database from 'better-sqlite3';
import { createFillerText } from './kernel.ts';

const NO_OP_CALL = { tool: 'todo', input: { tasks: [] } };

/**
 * Returns a script that returns `responses` in order and then "Done." A function element is called with the request.
 */
export function createResponseSequence(...responses) {
  let nextIndex = 0;
  return (request) => {
    const response = responses[nextIndex++] ?? { text: 'Done.' };
    return typeof response === 'function' ? response(request) : response;
  };
}

/** Returns responses that grow the context with assistant text, which only a compaction can remove. */
export function createTextResponses(stepCount, tokens, label = 'SAID') {
  return Array.from({ length: stepCount }, (_, step) => ({
    text: createFillerText(`${label}-${step}.`, tokens),
    calls: [NO_OP_CALL],
  }));
}

export function createReadResponse(...paths) {
  return { calls: paths.map((path) => ({ tool: 'read', input: { path } })) };
}

export function createToolCallResponse(tool, input) {
  return { calls: [{ tool, input }] };
}

/** Returns the files `f0.txt`, `f1.txt` and so on. Each has a marker in its middle, which a stub omits. */
export function createLargeFiles(fileCount, tokens) {
  const createHalf = (name) => createFillerText(name, tokens / 2);
  return Object.fromEntries(
    Array.from({ length: fileCount }, (_, index) => [
      `f${index}.txt`,
      `${createHalf(`top${index}`)}\nMIDDLE-${index}.\n${createHalf(`end${index}`)}\n`,
    ]),
  );
}

/** Runs a turn of `stepCount` steps to completion. */
export async function runScriptedTurn(fixture, stepCount = 8, tokens = 1000, label = 'SAID') {
  fixture.script.agent = createResponseSequence(...createTextResponses(stepCount, tokens, label));
  return fixture.runTurn(`Work on the ${label.toLowerCase()} module.`);
}

/** Overwrites one column of an event with the immutability trigger disabled, to simulate disk corruption. */
export function corruptEventColumn(fixture, seq, column, value) {
  const database = new Database(join(fixture.dataDir, 'ledger.db'));
  const { sql } = database.prepare("SELECT sql FROM sqlite_schema WHERE name = 'events_never_change'").get();
  database.exec('DROP TRIGGER events_never_change');
  database.prepare(`UPDATE events SET ${column} = ? WHERE session = ? AND seq = ?`).run(value, fixture.session, seq);
  database.exec(sql);
  database.close();
}

export function createErrorResponse(status, message, headers) {
  return { error: { status, body: { error: { message } }, headers } };
}

export function extractSummaryMessage(request) {
  return /<pleat-record>[\s\S]*<\/pleat-record>/.exec(request.text)?.[0] ?? '';
}
