import { lstat, realpath } from 'node:fs/promises';
import { resolve } from 'node:path';
import type { GitState } from '../../shared/events.ts';
import { truncateText } from '../../shared/text.ts';
import { createTimeoutSignal } from '../../shared/timeout.ts';
import { type GitPath, toBytes } from './snapshots/git-path.ts';
import { createGitEnvironment, spawnGit } from './spawn-git.ts';

/** Total for all git commands of one `GitRunner`. A turn blocks on the git state, which is optional. */
const TIMEOUT_MS = 5000;
const MAX_OUTPUT_BYTES = 8_000_000;
const MAX_FILES = 200;
const MAX_COMMITS = 5;

/** An environment variable that is set to the empty string, for `--config-env`. */
const EMPTY_VARIABLE_NAME = 'PLEAT_EMPTY';
const STATUS_ARGUMENTS = ['status', '--porcelain=v2', '-z', '--branch', '--no-ahead-behind', '--no-renames'];
/** The index of the path field, by porcelain v2 entry type: changed, unmerged, untracked. */
const PATH_FIELD_INDEXES: Record<string, number> = { '1': 8, u: 10, '?': 1 };

type GitRunner = (...args: string[]) => Promise<string>;

/** Null outside a repository, without git, or when git fails or times out, or when `signal` aborts. */
export async function readGitState(cwd: string, signal?: AbortSignal): Promise<GitState | null> {
  const runGit = createGitRunner(cwd, signal);
  try {
    const root = await resolveRepositoryRoot(runGit, cwd);
    // A submodule has its own configuration, with filters that are not disabled here.
    const statusArguments = [...(await getFilterOverrideFlags(runGit)), ...STATUS_ARGUMENTS, '--ignore-submodules=all'];
    const entries = (
      await runGit(...statusArguments, '-uall').catch(() => runGit(...statusArguments, '-unormal'))
    ).split('\0');
    const getBranchHeader = (name: string) =>
      entries.find((entry) => entry.startsWith(`# branch.${name} `))?.split(' ')[2];
    const [branch = null, head = null] = [getBranchHeader('head'), getBranchHeader('oid')];
    const changedEntries = entries.filter((entry) => PATH_FIELD_INDEXES[entry.charAt(0)]);
    const hasCommits = head !== '(initial)';
    return {
      root,
      branch: branch === '(detached)' ? null : branch,
      head: hasCommits ? head : null,
      uncommitted: await Promise.all(changedEntries.slice(0, MAX_FILES).map((entry) => parseStatusEntry(entry, root))),
      more: Math.max(0, changedEntries.length - MAX_FILES),
      commits: hasCommits ? await listRecentCommits(runGit) : [],
    };
  } catch {
    return null;
  }
}

/** False outside a repository, and when git fails. */
export function isIgnoredByGit(cwd: string, path: string, signal?: AbortSignal): Promise<boolean> {
  return createGitRunner(cwd, signal)('check-ignore', '--', path).then(Boolean, () => false);
}

/** The absolute paths of the files with ignore patterns that apply to the repository of `cwd`, besides `.gitignore`. */
export async function listExcludeFiles(cwd: string, signal: AbortSignal): Promise<string[]> {
  const runGit = createGitRunner(cwd, signal);
  const outputs = await Promise.all([
    runGit('config', '--path', 'core.excludesFile').catch(() => ''),
    runGit('rev-parse', '--git-path', 'info/exclude').catch(() => ''),
  ]);
  return outputs.filter(Boolean).map((output) => resolve(cwd, output.trimEnd()));
}

/** The tracked files under `cwd` that match an ignore pattern, relative to `cwd`. Empty when git fails. */
export async function listTrackedIgnoredFiles(cwd: string, signal: AbortSignal): Promise<string[]> {
  const runGit = createGitRunner(cwd, signal);
  const output = await runGit('ls-files', '-z', '--cached', '--ignored', '--exclude-standard').catch(() => '');
  return output.split('\0').filter(Boolean);
}

/** Those of `paths` that the repository at `root` ignores. Each is relative to `root`. Empty when git fails. */
export async function filterIgnoredByGit(root: string, paths: GitPath[], signal: AbortSignal): Promise<GitPath[]> {
  // `./` keeps a leading colon from being read as pathspec magic.
  const input = toBytes(paths.map((path) => `./${path}\0`).join(''));
  const options = { env: createGitEnvironment({}), signal, maxBuffer: input.length, input };
  const output = await spawnGit(root, ['check-ignore', '--no-index', '-z', '--stdin'], options).catch(() => undefined);
  return output?.toString('latin1').match(/(?<=(?:^|\0)\.\/)[^\0]+/g) ?? [];
}

function createGitRunner(cwd: string, outerSignal?: AbortSignal): GitRunner {
  const signal = AbortSignal.any([createTimeoutSignal(TIMEOUT_MS), ...(outerSignal ? [outerSignal] : [])]);
  const env = createGitEnvironment({ [EMPTY_VARIABLE_NAME]: '' });
  return async (...args) => (await spawnGit(cwd, args, { env, signal, maxBuffer: MAX_OUTPUT_BYTES })).toString();
}

/** Git resolves symbolic links. The logical path from `cwd` is preferred, so that paths match those in tool effects. */
async function resolveRepositoryRoot(runGit: GitRunner, cwd: string): Promise<string> {
  const [relativeRoot = '', realRoot = ''] = (await runGit('rev-parse', '--show-cdup', '--show-toplevel')).split('\n');
  const logicalRoot = resolve(cwd, relativeRoot);
  return (await realpath(logicalRoot)) === resolve(realRoot) ? logicalRoot : resolve(realRoot);
}

/** `git status` runs the filter of a file whose mtime changed, and no single option disables all filters. */
async function getFilterOverrideFlags(runGit: GitRunner): Promise<string[]> {
  const keys = (await runGit('config', '--list', '--name-only', '-z')).split('\0');
  const filterKeys = keys.filter((key) => key.startsWith('filter.'));
  if (filterKeys.some((key) => key.includes('\ufffd')))
    throw new Error('A `filter.*` key in the git configuration is not valid UTF-8.');
  // `-c` would split a key that contains `=`. Git before 2.31 rejects `--config-env`, and so runs no filter.
  return filterKeys.flatMap((key) =>
    key.includes('=') ? [`--config-env=${key}=${EMPTY_VARIABLE_NAME}`] : ['-c', `${key}=`],
  );
}

async function parseStatusEntry(entry: string, root: string): Promise<GitState['uncommitted'][number]> {
  const fields = entry.split(' ');
  const path = resolve(root, fields.slice(PATH_FIELD_INDEXES[entry.charAt(0)]).join(' '));
  const stats = await lstat(path).catch(() => undefined);
  // A name that is not UTF-8 was decoded with replacement characters, so `lstat` cannot find it.
  const isUndecodable = path.includes('\ufffd') && (fields[0] === '?' || !fields[1]?.includes('D'));
  if (!stats && !isUndecodable) return { path, change: 'deleted', stamp: 'deleted' };
  const isNew = fields[0] === '?' || fields[1]?.includes('A');
  return { path, change: isNew ? 'created' : 'modified', stamp: stats ? `${stats.size}:${stats.mtimeMs}` : 'unknown' };
}

async function listRecentCommits(runGit: GitRunner): Promise<string[]> {
  const log = await runGit(
    'log',
    `-${MAX_COMMITS}`,
    '-z',
    '--no-show-signature',
    '--encoding=UTF-8',
    '--format=%h %s',
    '--',
  );
  return log.split('\0').flatMap((line) => (line ? truncateText(line, 200) : []));
}
