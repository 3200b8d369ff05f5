import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { resolveLinks } from '../resolve-links.ts';
import { decodeGitPath, type GitPath, toFileSystemPath, toGitPath } from './git-path.ts';
import { findStats, WorkspaceTooLargeError } from './plan-update.ts';
import type { DiffEntry, SnapshotRepository } from './repository.ts';
import { findCoveredPath, readExcludePatterns, resolveScope, type SnapshotScope } from './scope.ts';
import { SnapshotIndex } from './snapshot-index.ts';

/** The previous version of a file that existed, but that no workspace snapshot covered. */
const UNKNOWN_VERSION = 'unknown';
/** A file mode, a space and 16 digits of the blob id. Versions are only compared within one path. */
const VERSION_LENGTH = 23;

export interface SnapshotRequest {
  /** The previous tree, and the Unix time in milliseconds of the first snapshot of this directory. */
  previous?: { tree: string; baselineTime: number };
  /** The absolute paths that file tools wrote since `previous`. They are covered even if they are ignored. */
  writtenPaths: string[];
  /** The absolute paths that commands may have changed since `previous`. */
  commandPaths?: string[];
  signal: AbortSignal;
}

export interface WorkspaceSnapshot {
  tree: string;
  /** With absolute paths. Undefined when there is no previous tree to compare with. */
  changes?: DiffEntry[];
  /** A file was written since the previous snapshot, even if its content is the same. */
  hasWrites: boolean;
  /** Those of `writtenPaths` that the tree does not cover. */
  uncoveredPaths: string[];
  /** One of `commandPaths` is ignored or outside the workspace, and is not among `changes`. */
  hasUncoveredCommand?: boolean;
}

/** Takes snapshots of the directory `cwd`. It reads the user's git settings once, so an instance serves one turn. */
export class Snapshotter {
  readonly #repository: SnapshotRepository;
  readonly #cwd: string;
  readonly #excludedPaths: string[];
  #scope: SnapshotScope | undefined;

  constructor(repository: SnapshotRepository, cwd: string, excludedPaths: string[]) {
    this.#repository = repository;
    this.#cwd = cwd;
    this.#excludedPaths = excludedPaths;
  }

  /** Calls for one repository must not overlap. */
  async takeSnapshot({
    previous,
    writtenPaths,
    commandPaths = [],
    signal,
  }: SnapshotRequest): Promise<WorkspaceSnapshot> {
    const isFirstCall = !this.#scope;
    const scope = this.#scope ?? (await this.#resolveScope(signal));
    signal.throwIfAborted();
    this.#repository.create();
    const hasNewPatterns = this.#storeExcludePatterns(await readExcludePatterns(scope));
    const { coveredPaths, uncoveredPaths } = await this.#partitionByCoverage(scope, writtenPaths);
    const trackedPaths = isFirstCall ? await filterCovered(scope, scope.trackedIgnoredPaths) : [];
    const index = new SnapshotIndex(this.#repository, scope, signal);
    try {
      await index.open(previous?.tree);
      const hasWrites = await index.update([...coveredPaths, ...trackedPaths]);
      const tree = await index.writeTree();
      const entries = previous && (await this.#repository.diffTrees(previous.tree, tree, signal));
      this.#scope = scope;
      if (!previous || !entries) return { tree, hasWrites, uncoveredPaths };

      const hasIgnoreChange = hasNewPatterns || entries.some(({ path }) => /(?:^|\/)\.gitignore$/.test(path));
      const trackedPathSet = new Set(trackedPaths);
      const mayHaveBeenIgnored = (path: GitPath) => hasIgnoreChange || trackedPathSet.has(scope.prefix + path);
      const changes = correctUnignoredFiles(scope.directory, entries, previous.baselineTime, mayHaveBeenIgnored);
      const commandCoverage = await this.#partitionByCoverage(scope, commandPaths);
      const changedPaths = new Set(entries.map(({ path }) => scope.prefix + path));
      const unchangedPaths = commandCoverage.coveredPaths.filter((path) => !changedPaths.has(path));
      const hasUncoveredCommand =
        commandCoverage.uncoveredPaths.length > 0 || (await index.filterIgnored(unchangedPaths)).size > 0;
      return {
        tree,
        hasWrites,
        uncoveredPaths,
        hasUncoveredCommand,
        changes: changes.map((entry) => this.#formatChange(entry)),
      };
    } catch (error) {
      if (!signal.aborted && !(error instanceof WorkspaceTooLargeError)) index.discard();
      throw error;
    }
  }

  async #resolveScope(signal: AbortSignal): Promise<SnapshotScope> {
    const directory = await resolveLinks(this.#cwd);
    if (directory === dirname(directory) || directory === (await resolveLinks(homedir())))
      throw new WorkspaceTooLargeError('It is a home directory or the root of a file system.');
    return resolveScope(directory, this.#excludedPaths, signal);
  }

  /** Returns whether they differ from the stored ones. */
  #storeExcludePatterns(excludePatterns: Buffer): boolean {
    const storedPatterns = readFileSync(join(this.#repository.path, 'info/exclude'));
    if (storedPatterns.equals(excludePatterns)) return false;
    this.#repository.writeFile('info/exclude', excludePatterns);
    return true;
  }

  async #partitionByCoverage(scope: SnapshotScope, paths: string[]) {
    const coveredPaths: GitPath[] = [];
    const uncoveredPaths: string[] = [];
    for (const path of paths) {
      const relativePath = toGitPath(this.#cwd, path);
      const indexPath = relativePath && (await findCoveredPath(scope, relativePath));
      if (indexPath) coveredPaths.push(indexPath);
      else uncoveredPaths.push(path);
    }
    return { coveredPaths, uncoveredPaths };
  }

  #formatChange({ path, before, after }: DiffEntry): DiffEntry {
    return {
      path: join(this.#cwd, decodeGitPath(path)),
      before: before?.slice(0, VERSION_LENGTH),
      after: after?.slice(0, VERSION_LENGTH),
    };
  }
}

async function filterCovered(scope: SnapshotScope, indexPaths: GitPath[]): Promise<GitPath[]> {
  const paths = await Promise.all(indexPaths.map((path) => findCoveredPath(scope, path.slice(scope.prefix.length))));
  return paths.filter((path) => path !== undefined);
}

/**
 * A file that is no longer ignored is new to the tree, but not to the disk. Its timestamps tell whether it was created
 * or modified after `baselineTime`. A file in a moved directory keeps its timestamps too, and is found by its content.
 */
function correctUnignoredFiles(
  directory: string,
  entries: DiffEntry[],
  baselineTime: number,
  mayHaveBeenIgnored: (path: GitPath) => boolean,
): DiffEntry[] {
  const deletedVersions = new Set(entries.filter(({ after }) => !after).map(({ before }) => before));
  return entries.flatMap((entry) => {
    if (entry.before || deletedVersions.has(entry.after) || !mayHaveBeenIgnored(entry.path)) return entry;
    const stats = findStats(toFileSystemPath(directory, entry.path));
    if (stats && stats.ctimeMs < baselineTime) return [];
    return stats?.birthtimeMs && stats.birthtimeMs < baselineTime ? { ...entry, before: UNKNOWN_VERSION } : entry;
  });
}
