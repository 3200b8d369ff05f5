import { createHash } from 'node:crypto';
import { accessSync, constants, lstatSync, type Stats } from 'node:fs';
import { formatNumber } from '../../../shared/text.ts';
import { yieldToEventLoop } from '../../../shared/yield.ts';
import { isGitConfig, isSecretFile } from '../secret-files.ts';
import { type GitPath, toFileSystemPath } from './git-path.ts';
import type { DiffEntry } from './repository.ts';

/** A larger file is not read. Its size and modification time represent its content. */
const MAX_FILE_BYTES = 2_000_000;
/** Limits of the new and changed files in one workspace snapshot. */
const MAX_FILE_COUNT = 100_000;
const MAX_TOTAL_BYTES = 500_000_000;
/** The number of synchronous `lstat` calls between two yields to the event loop. */
const STAT_BATCH_SIZE = 500;
const REMOVED_VERSION = `0 ${'0'.repeat(40)}`;

export class WorkspaceTooLargeError extends Error {}

export interface IndexUpdate {
  /** Files whose content is hashed and stored. */
  storedPaths: GitPath[];
  storedBytes: number;
  /** Ignored and secret files, whose content is only hashed. */
  hashedPaths: GitPath[];
  /** Records for `update-index --index-info`: removals, and the versions of files that are not read. */
  records: string[];
  /** A path is a directory whose files git lists only after this update. */
  needsRescan: boolean;
}

/** Decides how each of `candidates` enters the index. `before` is its version there, if it has one. */
export async function planIndexUpdate(
  root: string,
  candidates: DiffEntry[],
  ignoredPaths: Set<GitPath>,
  signal: AbortSignal,
): Promise<IndexUpdate> {
  if (candidates.length > MAX_FILE_COUNT)
    throw new WorkspaceTooLargeError(`It has more than ${formatNumber(MAX_FILE_COUNT)} files that are not ignored.`);
  const update: IndexUpdate = { storedPaths: [], storedBytes: 0, hashedPaths: [], records: [], needsRescan: false };
  for (const [index, { path, before, after }] of candidates.entries()) {
    if ((index + 1) % STAT_BATCH_SIZE === 0) await yieldToEventLoop();
    signal.throwIfAborted();
    const file = toFileSystemPath(root, path);
    const stats = findStats(file);
    // Git reports a file as deleted when a parent has become a symbolic link, although `lstat` may still find it.
    const isDeleted = before && !after;
    if (path.endsWith('/')) {
      // Git lists a nested repository as one directory, unless the index has an entry in it. The rescan removes this one.
      update.records.push(`${createVersion('placeholder')}\t${path}.pleat-placeholder`);
      update.needsRescan = true;
    } else if (isDeleted || !(stats?.isFile() || stats?.isSymbolicLink())) {
      if (before) update.records.push(`${REMOVED_VERSION}\t${path}`);
      if (before && stats?.isDirectory()) update.needsRescan = true;
    } else if (stats.isFile() && (stats.size > MAX_FILE_BYTES || !isReadable(file))) {
      const version = createVersion(`${stats.size} ${stats.mtimeMs} ${stats.mode}`);
      if (version !== before) update.records.push(`${version}\t${path}`);
    } else if (ignoredPaths.has(path) || isSecretFile(file.toString()) || isGitConfig(file.toString())) {
      update.hashedPaths.push(path);
    } else {
      update.storedPaths.push(path);
      update.storedBytes += stats.size;
    }
  }
  if (update.storedBytes > MAX_TOTAL_BYTES)
    throw new WorkspaceTooLargeError(`Its files that are not ignored take more than ${MAX_TOTAL_BYTES / 1e6} MB.`);
  return update;
}

/** Undefined for any error, such as a parent that is no longer a directory. */
export function findStats(file: Buffer): Stats | undefined {
  try {
    return lstatSync(file);
  } catch {
    return undefined;
  }
}

function isReadable(file: Buffer): boolean {
  try {
    accessSync(file, constants.R_OK);
    return true;
  } catch {
    return false;
  }
}

/** A version whose blob does not exist. */
function createVersion(fingerprint: string): string {
  return `100644 ${createHash('sha1').update(fingerprint).digest('hex')}`;
}
