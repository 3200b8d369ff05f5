import { createHash } from 'node:crypto';
import { existsSync, rmSync, statfsSync } from 'node:fs';
import { join } from 'node:path';
import { getErrorMessage } from '../../../shared/errors.ts';
import { type GitPath, toBytes } from './git-path.ts';
import { type IndexUpdate, planIndexUpdate } from './plan-update.ts';
import { type DiffEntry, parseRawDiff, type SnapshotRepository } from './repository.ts';
import { filterIgnoredByNestedRepositories, type SnapshotScope } from './scope.ts';

const EMPTY_TREE = '4b825dc642cb6eb9a060e54bf8d69288fbee4904';
/** Each level of nested repositories takes one scan. */
const MAX_SCANS = 8;
/** From this many files on, objects are written as a pack, which is faster and smaller than one file for each. */
const MIN_PACKED_FILES = 200;
/** Git's cost for a pack is quadratic in its objects. An interrupted first snapshot also resumes at a batch. */
const BATCH_SIZE = 5000;
/** Free space that storing files must leave. With less, files are only hashed, which is enough to detect changes. */
const MIN_FREE_BYTES = 1_000_000_000;

/**
 * The git index of one workspace in a `SnapshotRepository`. It caches file metadata, so only changed files are read. A
 * file stays in it when an ignore pattern later matches it, so ignoring a file does not look like deleting it.
 */
export class SnapshotIndex {
  readonly #repository: SnapshotRepository;
  readonly #scope: SnapshotScope;
  readonly #file: string;
  readonly #signal: AbortSignal;

  constructor(repository: SnapshotRepository, scope: SnapshotScope, signal: AbortSignal) {
    this.#repository = repository;
    this.#scope = scope;
    this.#signal = signal;
    const key = createHash('sha1').update(`${scope.root}\0${scope.prefix}`).digest('hex');
    this.#file = join(repository.path, `index-${key}`);
  }

  /** Fills a missing index from `tree`. The caller has exclusive use of the repository, so any lock file is stale. */
  async open(tree: string | undefined): Promise<void> {
    rmSync(`${this.#file}.lock`, { force: true });
    if (existsSync(this.#file) || !tree || !(await this.#repository.hasTree(tree, this.#signal))) return;
    await this.#runGit(['read-tree', ...this.#prefixFlags, tree]);
  }

  /** After a git error, since the index may be its cause. */
  discard(): void {
    rmSync(this.#file, { force: true });
  }

  /** Updates the index from disk, including `forcedPaths` even if they are ignored. Returns whether a file was written. */
  async update(forcedPaths: GitPath[]): Promise<boolean> {
    let hasWrites = false;
    for (let scanCount = 0; scanCount < MAX_SCANS; scanCount++) {
      const { candidates, ignoredPaths } = await this.#scan(scanCount === 0 ? forcedPaths : []);
      const update = await planIndexUpdate(this.#scope.root, candidates, ignoredPaths, this.#signal);
      await this.#applyUpdate(update);
      hasWrites ||= update.storedPaths.length + update.hashedPaths.length > 0;
      if (!update.needsRescan) return hasWrites;
    }
    throw new Error(`Repositories are nested more than ${MAX_SCANS - 1} levels deep.`);
  }

  /** Returns the id of the workspace's tree. The blobs of files that are not stored are missing from it. */
  async writeTree(): Promise<string> {
    try {
      return (await this.#runGit(['write-tree', '--missing-ok', ...this.#prefixFlags])).trim();
    } catch (error) {
      if (/prefix .* not found/s.test(getErrorMessage(error))) return EMPTY_TREE;
      throw error;
    }
  }

  get #prefixFlags(): string[] {
    return this.#scope.prefix ? [`--prefix=${toBytes(this.#scope.prefix)}`] : [];
  }

  async #scan(forcedPaths: GitPath[]) {
    const { prefix, excludedPaths } = this.#scope;
    const excludeFlags = excludedPaths.map((path) => `--exclude=/${`${toBytes(path)}`.replace(/[\\*?[ ]/g, '\\$&')}`);
    const pathspec = prefix ? ['--', `:(literal)${toBytes(prefix)}`] : [];
    const [changedEntries, newPaths] = await Promise.all([
      this.#runGit(['diff-files', '-z']).then(parseRawDiff),
      this.#runGit(['ls-files', '-z', '--others', '--exclude-standard', ...excludeFlags, ...pathspec]).then(
        splitRecords,
      ),
    ]);
    const candidates = new Map<GitPath, DiffEntry>([...forcedPaths, ...newPaths].map((path) => [path, { path }]));
    for (const entry of changedEntries) candidates.set(entry.path, entry);
    const modifiedPaths = changedEntries.filter(({ after }) => after).map(({ path }) => path);
    const ignoredPaths = await this.filterIgnored([...forcedPaths, ...modifiedPaths]);
    const filePaths = [...newPaths, ...modifiedPaths, ...forcedPaths].filter((path) => !path.endsWith('/'));
    for (const path of await filterIgnoredByNestedRepositories(this.#scope, filePaths, this.#signal))
      ignoredPaths.add(path);
    return { candidates: [...candidates.values()], ignoredPaths };
  }

  async filterIgnored(paths: GitPath[]): Promise<Set<GitPath>> {
    if (paths.length === 0) return new Set();
    // `./` keeps a leading colon from being read as pathspec magic. Exit code 1 means that no path is ignored.
    const records = paths.map((path) => `./${path}`);
    const output = await this.#runGit(['check-ignore', '--no-index', '-z', '--stdin'], records).catch((error) =>
      error.code === 1 ? '' : Promise.reject(error),
    );
    return new Set(splitRecords(output).map((path) => path.slice('./'.length)));
  }

  async #applyUpdate(update: IndexUpdate): Promise<void> {
    const { bavail, bsize } = statfsSync(this.#repository.path);
    const isLowOnSpace = bavail * bsize - update.storedBytes < MIN_FREE_BYTES;
    const { records, hashedPaths, storedPaths } = isLowOnSpace
      ? { ...update, hashedPaths: [...update.hashedPaths, ...update.storedPaths], storedPaths: [] }
      : update;
    const addArguments = ['update-index', '-z', '--add', '--remove', '--replace'];
    if (records.length > 0) await this.#runGit([...addArguments, '--index-info'], records);
    if (hashedPaths.length > 0) await this.#runGit([...addArguments, '--info-only', '--stdin'], hashedPaths);
    const shouldPack = storedPaths.length >= MIN_PACKED_FILES && (await this.#canPackBatch());
    const packFlags = shouldPack ? ['-c', 'core.bigFileThreshold=1'] : [];
    for (let start = 0; start < storedPaths.length; start += BATCH_SIZE)
      await this.#runGit([...packFlags, ...addArguments, '--stdin'], storedPaths.slice(start, start + BATCH_SIZE));
  }

  /** Before 2.37, `update-index` writes a separate pack for each file. */
  async #canPackBatch(): Promise<boolean> {
    const [major = 0, minor = 0] = (await this.#runGit(['version'])).match(/\d+/g)?.map(Number) ?? [];
    return major > 2 || minor >= 37;
  }

  #runGit(args: string[], records?: string[]): Promise<string> {
    const workTree = { root: this.#scope.root, indexFile: this.#file };
    return this.#repository.runGit(args, { signal: this.#signal, records, workTree });
  }
}

function splitRecords(output: string): string[] {
  return output.split('\0').filter(Boolean);
}
