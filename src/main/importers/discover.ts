import { open, readdir, stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import type { DiscoveredSession } from '../../shared/api.ts';
import type { Format } from '../../shared/events.ts';
import { expandHome } from '../../shared/home.ts';
import { escapeRegExp } from '../../shared/text.ts';
import { applyClaudeCodeTitle } from './formats/claude-code.ts';
import { CLINE_HISTORY_FILE } from './formats/cline.ts';
import { selectLatestRollouts } from './formats/codex-home.ts';
import { listOpencodeSessions } from './formats/opencode-store.ts';
import { JsonStreamParser } from './json-stream.ts';
import { readFileRange } from './source.ts';
import { peekTranscript } from './transcript-parser.ts';

/** Maximum per search location, newest first. Older sessions can still be imported by path. */
const MAX_SESSIONS = 1000;
/** Bytes searched for a title. Instructions can precede the first user input, and an image can make it large. */
const HEAD_BYTES = 2 ** 19;
/** Claude Code repeats a session's title near the end of its file. */
const TAIL_BYTES = 2 ** 15;

/** The editors in which Cline's extension runs, by the name of their data directory. */
const EDITOR_NAMES = ['Code', 'Code - Insiders', 'VSCodium', 'Cursor', 'Windsurf'];

/** `maxDepth` is the number of subdirectory levels to search. */
type SearchLocation = { format: Format; directory: string; maxDepth: number; namePattern: RegExp };
type TranscriptFile = { path: string; size: number; mtimeMs: number };

function getSearchLocations(env: NodeJS.ProcessEnv): SearchLocation[] {
  const home = homedir();
  const resolveDirectory = (configuredPath: string | undefined, ...defaultSegments: string[]) =>
    configuredPath ? resolve(expandHome(configuredPath, home)) : join(home, ...defaultSegments);
  const claudeDirectories = [
    resolveDirectory(env.CLAUDE_CONFIG_DIR, '.claude'),
    join(home, '.claude'),
    join(resolveDirectory(env.XDG_CONFIG_HOME, '.config'), 'claude'),
  ];
  const codexDirectory = resolveDirectory(env.CODEX_HOME, '.codex');
  const piDirectories = [
    join(resolveDirectory(env.PI_CODING_AGENT_DIR, '.pi', 'agent'), 'sessions'),
    ...(env.PI_CODING_AGENT_SESSION_DIR ? [resolveDirectory(env.PI_CODING_AGENT_SESSION_DIR)] : []),
  ];
  const opencodeDirectory = join(resolveDirectory(env.XDG_DATA_HOME, '.local', 'share'), 'opencode');
  const databasePath = env.OPENCODE_DB && resolve(opencodeDirectory, env.OPENCODE_DB);
  const editorDataDirectory =
    process.platform === 'darwin'
      ? join(home, 'Library', 'Application Support')
      : process.platform === 'win32'
        ? resolveDirectory(env.APPDATA, 'AppData', 'Roaming')
        : resolveDirectory(env.XDG_CONFIG_HOME, '.config');
  const clineDirectories = [
    join(resolveDirectory(env.CLINE_DIR, '.cline'), 'data'),
    ...EDITOR_NAMES.map((name) => join(editorDataDirectory, name, 'User', 'globalStorage', 'saoudrizwan.claude-dev')),
  ].map((root) => join(root, 'tasks'));
  const geminiDirectory = join(resolveDirectory(env.GEMINI_CLI_HOME), '.gemini', 'tmp');
  const createLocations = (format: Format, directories: string[], maxDepth: number, namePattern: RegExp) =>
    [...new Set(directories)].map((directory) => ({ format, directory, maxDepth, namePattern }));
  return [
    ...createLocations(
      'claude-code',
      claudeDirectories.map((root) => join(root, 'projects')),
      1,
      /^(?!agent-).*\.jsonl$/,
    ),
    ...createLocations(
      'codex',
      [join(codexDirectory, 'sessions'), join(codexDirectory, 'archived_sessions')],
      3,
      /\.jsonl(\.zst)?$/,
    ),
    ...createLocations('pi', piDirectories, 1, /\.jsonl$/),
    ...createLocations('cline', clineDirectories, 1, new RegExp(`^${escapeRegExp(CLINE_HISTORY_FILE)}$`)),
    ...createLocations('gemini-cli', [geminiDirectory], 2, /^session-.*\.jsonl?$/),
    ...createLocations('opencode', [opencodeDirectory], 0, /^opencode.*\.db$/),
    ...(databasePath
      ? createLocations('opencode', [dirname(databasePath)], 0, new RegExp(`^${escapeRegExp(basename(databasePath))}$`))
      : []),
  ];
}

/** Lists the sessions of other agents. Reads only the head and tail of the files that changed since the last call. */
export class SessionDiscovery {
  #cache = new Map<string, { fileVersion: string; sessions: DiscoveredSession[] }>();

  /** Returns the newest first. An unreadable file is reported to `onError` and does not affect the others. */
  async listSessions(onError: (error: unknown) => void): Promise<DiscoveredSession[]> {
    const nextCache = new Map<string, { fileVersion: string; sessions: DiscoveredSession[] }>();
    for (const location of getSearchLocations(process.env)) {
      const allFiles = await findTranscriptFiles(location.directory, location.maxDepth, location.namePattern);
      const files = location.format === 'codex' ? selectLatestRollouts(allFiles) : allFiles;
      for (const file of files.sort((a, b) => b.mtimeMs - a.mtimeMs).slice(0, MAX_SESSIONS)) {
        const fileVersion = `${file.size} ${file.mtimeMs}`;
        const cached = this.#cache.get(file.path);
        // A write to a database may change only its WAL file, so `fileVersion` does not detect it.
        const isCacheValid = cached?.fileVersion === fileVersion && location.format !== 'opencode';
        const sessions = isCacheValid ? cached.sessions : await readFileSessions(file, location.format).catch(onError);
        nextCache.set(file.path, { fileVersion, sessions: sessions ?? cached?.sessions ?? [] });
      }
    }
    this.#cache = nextCache;
    return [...nextCache.values()].flatMap(({ sessions }) => sessions).sort((a, b) => b.updatedAt - a.updatedAt);
  }
}

async function findTranscriptFiles(
  directory: string,
  maxDepth: number,
  namePattern: RegExp,
): Promise<TranscriptFile[]> {
  const entries = await readdir(directory, { withFileTypes: true }).catch(() => []);
  const files: TranscriptFile[][] = [];
  for (const entry of entries) {
    const path = join(directory, entry.name);
    const stats = namePattern.test(entry.name) ? await stat(path).catch(() => undefined) : undefined;
    if (stats?.isFile() && stats.size > 0) files.push([{ path, size: stats.size, mtimeMs: stats.mtimeMs }]);
    else if (maxDepth > 0 && !entry.isFile()) files.push(await findTranscriptFiles(path, maxDepth - 1, namePattern));
  }
  return files.flat();
}

async function readFileSessions(file: TranscriptFile, format: Format): Promise<DiscoveredSession[]> {
  const { path } = file;
  if (format === 'opencode')
    return listOpencodeSessions(path, MAX_SESSIONS).map((session) => ({ format, path, ...session }));
  const { transcript } = await peekTranscript({ path }, { until: 'title', bytes: HEAD_BYTES });
  if (transcript?.isSubAgent) return [];
  if (format === 'claude-code' && transcript) {
    for (const record of await readLastRecords(file)) applyClaudeCodeTitle(record, transcript);
  }
  const title = transcript?.title || basename(path, '.jsonl');
  const project = transcript?.startCwd ?? transcript?.cwd ?? null;
  return [{ format: transcript?.format ?? format, path, title, project, updatedAt: Math.round(file.mtimeMs) }];
}

async function readLastRecords({ path, size }: TranscriptFile) {
  const file = await open(path);
  const tail = (
    await readFileRange(file, Math.max(0, size - TAIL_BYTES), TAIL_BYTES).finally(() => file.close())
  ).toString();
  return new JsonStreamParser().write(`${tail.slice(tail.indexOf('\n'))}\n`);
}
