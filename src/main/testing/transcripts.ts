import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import Database from 'better-sqlite3';
import { onTestFinished } from 'vitest';
import { TranscriptParser } from '../importers/transcript-parser.ts';

export const serializeJsonLines = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join('');

/**
 * Creates a directory that is deleted after the test. `saveFile` writes an array as JSON lines, other content verbatim.
 */
export function createTranscriptDirectory() {
  const directory = mkdtempSync(join(tmpdir(), 'pleat-transcripts-'));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  function saveFile(name, content) {
    const path = join(directory, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, Array.isArray(content) ? serializeJsonLines(content) : content);
    return path;
  }
  return { directory, saveFile };
}

export async function parseTranscriptFile(path, key) {
  const parser = new TranscriptParser({ path, key });
  const items = (await Array.fromAsync(parser.readAll())).flat();
  const getItemsByType = (type) => items.filter((item) => item.type === type);
  const effects = getItemsByType('result').flatMap((result) => result.effects ?? []);
  return {
    items,
    getItemsByType,
    types: items.map(({ type }) => type).join(' '),
    getEffectsByKind: (kind) => effects.filter((effect) => effect.kind === kind),
    files: effects.filter(({ kind }) => kind === 'file').map(({ change, path }) => `${change} ${path}`),
    userInputTexts: getItemsByType('user').flatMap(({ harness, text }) => (harness ? [] : text)),
    warnings: parser.getWarnings(),
    format: parser.transcript.format,
    title: parser.transcript.title,
  };
}

export const parseTranscriptContent = (content) =>
  parseTranscriptFile(createTranscriptDirectory().saveFile('transcript', content));

/** Returns factories for the records of one Claude Code session. Each record's parent is the previous record. */
export function createClaudeRecordBuilder(sessionId = 'session-1', cwd = '/work') {
  let recordCount = 0;
  const createRecord = (type, fields) => ({
    type,
    sessionId,
    cwd,
    parentUuid: recordCount === 0 ? null : `${sessionId}-${recordCount}`,
    uuid: `${sessionId}-${++recordCount}`,
    timestamp: new Date(Date.UTC(2026, 0, 1, 0, 0, recordCount)).toISOString(),
    ...fields,
  });
  const createUserRecord = (content, fields) => createRecord('user', { message: { role: 'user', content }, ...fields });
  const createAssistantRecord = (id, block, message) =>
    createRecord('assistant', { message: { id, role: 'assistant', model: 'claude', content: [block], ...message } });
  const createToolCall = (step, id, name, input) => createAssistantRecord(step, { type: 'tool_use', id, name, input });
  const createToolResult = (id, content, { isError, ...fields } = {}) =>
    createUserRecord([{ type: 'tool_result', tool_use_id: id, content, is_error: isError }], fields);
  return {
    createRecord,
    createUserRecord,
    createAssistantRecord,
    createToolCall,
    createToolResult,
    createTextResponse: (text) => createAssistantRecord(`step-${recordCount}`, { type: 'text', text }),
    /** Returns a tool call record and its tool result record. */
    createToolExchange(name, input, output = 'ok', fields) {
      const id = `call-${recordCount}`;
      return [createToolCall(`step-${recordCount}`, id, name, input), createToolResult(id, output, fields)];
    },
    createCompactionRecords: (summary, metadata) => [
      createRecord('system', { subtype: 'compact_boundary', compactMetadata: { preTokens: 150_000, ...metadata } }),
      createUserRecord(summary, { isCompactSummary: true }),
    ],
  };
}

/** Creates a database with the opencode columns that Pleat reads. */
export function createOpencodeDatabase(path) {
  mkdirSync(dirname(path), { recursive: true });
  const database = new Database(path);
  onTestFinished(() => database.close());
  database.exec(`PRAGMA journal_mode = WAL;
    CREATE TABLE session (id TEXT PRIMARY KEY, parent_id TEXT, directory TEXT, title TEXT, time_updated INTEGER);
    CREATE TABLE message (id TEXT PRIMARY KEY, session_id TEXT, time_created INTEGER, data TEXT);
    CREATE TABLE part (id TEXT PRIMARY KEY, message_id TEXT, session_id TEXT, data TEXT)`);
  const insertRow = (table, ...values) =>
    database.prepare(`INSERT OR REPLACE INTO ${table} VALUES (${values.map(() => '?')})`).run(values);
  return {
    insertSession: (id, title, parent = null) => insertRow('session', id, parent, '/work', title, Date.UTC(2026, 0, 1)),
    upsertMessage: database.transaction((session, { info: { id, ...info }, parts }) => {
      insertRow('message', id, session, info.time.created, JSON.stringify(info));
      for (const [index, part] of parts.entries())
        insertRow('part', `${id}-${index}`, id, session, JSON.stringify(part));
    }),
  };
}

export function createOpencodeMessage(index, role, parts, info) {
  const created = Date.UTC(2026, 0, 1, 0, 0, index);
  return { info: { id: `msg-${index}`, role, time: { created, completed: created }, ...info }, parts };
}

export const createOpencodeToolPart = (tool, input, state) => ({
  type: 'tool',
  tool,
  callID: `call-${tool}`,
  state: { status: 'completed', input, output: 'ok', ...state },
});
