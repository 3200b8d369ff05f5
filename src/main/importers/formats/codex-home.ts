import { readdir, readFile, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { parseObject, toNonEmptyString } from '../values.ts';

const ROLLOUT_DIRECTORIES = ['sessions', 'archived_sessions'];
const ROLLOUT_EXTENSION = /\.jsonl(\.zst)?$/;
/** A rollout is in `sessions/YYYY/MM/DD`. */
const MAX_DIRECTORY_DEPTH = 4;
const MAX_INDEX_BYTES = 32 * 2 ** 20;

/** Returns `rollout-TIMESTAMP-THREAD`, or `rollout-TIMESTAMP-THREAD_ROLLOUT` for a later rollout of a thread. */
export const getRolloutName = (path: string) => basename(path).replace(ROLLOUT_EXTENSION, '');

/** Returns one file for each thread. Importing it also reads the thread's earlier rollouts. */
export function selectLatestRollouts<File extends { path: string }>(files: File[]): File[] {
  const getIds = ({ path }: File) => getRolloutName(path).replace(/^rollout-[\dT-]{19}-/, '');
  const sortedFiles = files.toSorted((a, b) => (getIds(a) < getIds(b) ? -1 : 1));
  const getThreadKey = (file: File) =>
    basename(file.path).startsWith('rollout-') ? getIds(file).split('_')[0] : file.path;
  return [...new Map(sortedFiles.map((file) => [getThreadKey(file), file])).values()];
}

/** Returns undefined for a rollout that was copied out of Codex's directory. */
function findCodexHome(rolloutPath: string): string | undefined {
  let directory = dirname(rolloutPath);
  for (let depth = 0; depth < MAX_DIRECTORY_DEPTH; depth++, directory = dirname(directory))
    if (ROLLOUT_DIRECTORIES.includes(basename(directory))) return dirname(directory);
  return undefined;
}

/** Lists the rollouts in the Codex directory of `rolloutPath`, or else those beside it. */
export async function listRollouts(rolloutPath: string): Promise<string[]> {
  const home = findCodexHome(rolloutPath);
  const directories = home ? ROLLOUT_DIRECTORIES.map((name) => join(home, name)) : [dirname(rolloutPath)];
  const entryLists = await Promise.all(
    directories.map((path) => readdir(path, { withFileTypes: true, recursive: Boolean(home) }).catch(() => [])),
  );
  return entryLists
    .flat()
    .flatMap((entry) =>
      entry.isFile() && ROLLOUT_EXTENSION.test(entry.name) ? join(entry.parentPath, entry.name) : [],
    );
}

/** Returns the newest name of `threadId` in `session_index.jsonl`. */
export async function readThreadName(rolloutPath: string, threadId: string): Promise<string | undefined> {
  const path = join(findCodexHome(rolloutPath) ?? dirname(rolloutPath), 'session_index.jsonl');
  const stats = await stat(path).catch(() => undefined);
  if (!stats?.isFile() || stats.size > MAX_INDEX_BYTES) return undefined;
  const lines = (await readFile(path, 'utf8').catch(() => '')).split('\n');
  const line = lines.findLast((line) => line.includes(threadId) && parseObject(line)?.id === threadId);
  return toNonEmptyString(parseObject(line ?? '')?.thread_name);
}
