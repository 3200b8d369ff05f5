import { appendFileSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { zstdCompressSync } from 'node:zlib';
import { afterEach, expect, test, vi } from 'vitest';
import {
  createClaudeRecordBuilder,
  createOpencodeDatabase,
  createTranscriptDirectory,
  serializeJsonLines,
} from '../testing/transcripts.ts';
import { SessionDiscovery } from './discover.ts';

const DIRECTORY_VARIABLES =
  'CLAUDE_CONFIG_DIR CODEX_HOME PI_CODING_AGENT_DIR PI_CODING_AGENT_SESSION_DIR XDG_CONFIG_HOME XDG_DATA_HOME OPENCODE_DB CLINE_DIR GEMINI_CLI_HOME APPDATA';

afterEach(() => vi.unstubAllEnvs());

function createHomeDirectory(overrides = {}) {
  const { directory, saveFile } = createTranscriptDirectory();
  for (const name of ['HOME', 'USERPROFILE']) vi.stubEnv(name, directory);
  for (const name of DIRECTORY_VARIABLES.split(' '))
    vi.stubEnv(name, overrides[name] ? join(directory, overrides[name]) : '');
  return { directory, saveFile };
}

test.each([
  [{}, ['.claude', '.codex', '.pi/agent', '.local/share']],
  [{ CLAUDE_CONFIG_DIR: 'a', CODEX_HOME: 'b', PI_CODING_AGENT_DIR: 'c', XDG_DATA_HOME: 'd' }, ['a', 'b', 'c', 'd']],
])(
  "each agent's sessions are listed despite invalid files in the same directory (%#)",
  async (overrides, [claudeDirectory, codexDirectory, piDirectory, dataDirectory]) => {
    const { directory, saveFile } = createHomeDirectory(overrides);
    saveFile(`${claudeDirectory}/projects/-work/broken.jsonl`, 'not json');
    saveFile(`${claudeDirectory}/projects/-work/agent-1.jsonl`, [
      createClaudeRecordBuilder().createUserRecord('A sub-agent'),
    ]);
    saveFile(`${claudeDirectory}/projects/-work/one.jsonl`, [
      createClaudeRecordBuilder().createUserRecord('From Claude Code'),
    ]);
    saveFile(`${codexDirectory}/sessions/2026/01/02/rollout-1.jsonl`, [
      { type: 'session_meta', payload: { cwd: '/work' } },
      { type: 'response_item', payload: { role: 'user', content: 'From Codex' } },
    ]);
    saveFile(`${codexDirectory}/sessions/2026/01/02/rollout-2.jsonl`, [
      { type: 'session_meta', payload: { source: { subagent: 'review' } } },
      { type: 'response_item', payload: { role: 'user', content: 'A sub-agent' } },
    ]);
    const compressedRecord = { type: 'response_item', payload: { role: 'user', content: 'Compressed' } };
    saveFile(
      `${codexDirectory}/archived_sessions/rollout-3.jsonl.zst`,
      zstdCompressSync(serializeJsonLines([compressedRecord])),
    );
    saveFile(`${piDirectory}/sessions/--work--/1.jsonl`, [
      { type: 'session', cwd: '/work' },
      { type: 'message', message: { role: 'user', content: 'From pi' } },
    ]);
    saveFile(`${dataDirectory}/opencode/opencode-broken.db`, 'not a database');
    const database = createOpencodeDatabase(join(directory, dataDirectory, 'opencode/opencode.db'));
    database.insertSession('s', 'From opencode');
    database.insertSession('child', 'A sub-agent', 's');
    const errors = [];
    const sessions = await new SessionDiscovery().listSessions((error) => void errors.push(error));
    expect(sessions.map(({ format, title, project }) => `${format}: ${title} in ${project}`).sort()).toEqual([
      'claude-code: From Claude Code in /work',
      'codex: Compressed in null',
      'codex: From Codex in /work',
      'opencode: From opencode in /work',
      'pi: From pi in /work',
    ]);
    expect(errors).toHaveLength(2);
  },
);

test('a file is cached until it changes, and a title record at its end is found', async () => {
  const { saveFile } = createHomeDirectory();
  const discovery = new SessionDiscovery();
  const listTitles = async () => (await discovery.listSessions(() => {})).map(({ title }) => title);
  const writeTranscript = (text) => {
    const builder = createClaudeRecordBuilder();
    const path = saveFile('.claude/projects/p/s.jsonl', [
      builder.createUserRecord(text),
      builder.createTextResponse('long '.repeat(50_000)),
    ]);
    utimesSync(path, 1e9, 1e9);
    return path;
  };
  writeTranscript('First');
  expect(await listTitles()).toEqual(['First']);
  const path = writeTranscript('Other');
  expect(await listTitles()).toEqual(['First']);
  appendFileSync(path, serializeJsonLines([{ type: 'custom-title', customTitle: 'Named' }]));
  expect(await listTitles()).toEqual(['Named']);
});

test('the sessions of Cline and Gemini CLI are listed', async () => {
  const { saveFile } = createHomeDirectory();
  saveFile('.cline/data/tasks/1/api_conversation_history.json', [
    { role: 'user', content: [{ type: 'text', text: '<task>\nFrom Cline\n</task>' }] },
  ]);
  saveFile('.gemini/tmp/app/.project_root', '/app');
  saveFile('.gemini/tmp/app/chats/session-1.jsonl', [
    { sessionId: 's', projectHash: 'h' },
    { id: '1', type: 'user', content: 'From Gemini' },
  ]);
  const sessions = await new SessionDiscovery().listSessions(() => {});
  expect(sessions.map(({ format, title, project }) => [format, title, project]).sort()).toEqual([
    ['cline', 'From Cline', null],
    ['gemini-cli', 'From Gemini', '/app'],
  ]);
});
