import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { devNull } from 'node:os';
import { join } from 'node:path';
import { createGitEnvironment, spawnGit } from '../spawn-git.ts';
import { type GitPath, toBytes } from './git-path.ts';

export const SNAPSHOTS_DIRECTORY_NAME = 'snapshots';
/** Holds a listing of the maximum number of files in a workspace snapshot. */
const MAX_OUTPUT_BYTES = 64_000_000;
const OWNER_ONLY = { directory: { recursive: true, mode: 0o700 }, file: { mode: 0o600 } } as const;

const CONFIGURATION = `[core]
repositoryFormatVersion = 0
sharedRepository = 0600
fileMode = ${process.platform !== 'win32'}
longPaths = true
compression = 1
splitIndex = true
[splitIndex]
sharedIndexExpire = now
`;
/** `info/attributes` overrides every `.gitattributes`, so files are stored byte for byte. */
const ATTRIBUTES = '* -text -eol -filter -ident -working-tree-encoding\n';

/** One entry of git's raw diff format. A version is a file mode and a blob id, and is absent where the file is. */
export interface DiffEntry {
  path: GitPath;
  before?: string;
  after?: string;
}

interface RunOptions {
  signal: AbortSignal;
  /** Written to stdin, each followed by `terminator`. */
  records?: string[];
  terminator?: string;
  workTree?: { root: string; indexFile: string };
}

/** One session's git repository in the data directory. It shares no object with another, so deleting it is complete. */
export class SnapshotRepository {
  readonly path: string;
  #environment: NodeJS.ProcessEnv | undefined;

  constructor(dataDir: string, session: string) {
    this.path = join(dataDir, SNAPSHOTS_DIRECTORY_NAME, session);
  }

  /** Idempotent. `git init` would copy the user's template directory, with its hooks. */
  create(): void {
    if (existsSync(join(this.path, 'HEAD'))) return;
    for (const name of ['objects/pack', 'refs', 'info']) mkdirSync(join(this.path, name), OWNER_ONLY.directory);
    this.writeFile('config', CONFIGURATION);
    this.writeFile('info/attributes', ATTRIBUTES);
    this.writeFile('info/exclude', '');
    this.writeFile('HEAD', 'ref: refs/heads/main\n');
  }

  remove(): void {
    rmSync(this.path, { recursive: true, force: true, maxRetries: 3 });
  }

  writeFile(name: string, content: string | Buffer): void {
    writeFileSync(join(this.path, name), content, OWNER_ONLY.file);
  }

  /** Returns stdout as Latin-1. Git reads no configuration but this repository's. */
  async runGit(args: string[], { signal, records, terminator = '\0', workTree }: RunOptions): Promise<string> {
    this.#environment ??= createGitEnvironment({
      GIT_DIR: this.path,
      GIT_CONFIG_NOSYSTEM: '1',
      GIT_CONFIG_GLOBAL: devNull,
      GIT_ATTR_NOSYSTEM: '1',
      LC_ALL: 'C',
    });
    const output = await spawnGit(workTree?.root ?? this.path, args, {
      env: { ...this.#environment, GIT_WORK_TREE: workTree?.root, GIT_INDEX_FILE: workTree?.indexFile },
      signal,
      maxBuffer: MAX_OUTPUT_BYTES,
      input: records && toBytes(records.map((record) => record + terminator).join('')),
    });
    return output.toString('latin1');
  }

  /** False for a tree from an imported export or a restored backup, which hold events but no objects. */
  async hasTree(tree: string, signal: AbortSignal): Promise<boolean> {
    return (await this.#filterStoredTrees([tree], signal)).length > 0;
  }

  /** Undefined when the repository does not have the tree `before`. */
  async diffTrees(before: string, after: string, signal: AbortSignal): Promise<DiffEntry[] | undefined> {
    if (before === after) return [];
    try {
      return parseRawDiff(await this.runGit(['diff-tree', '-r', '-z', '--no-renames', before, after], { signal }));
    } catch (error) {
      if (await this.hasTree(before, signal)) throw error;
      return undefined;
    }
  }

  /** Copies the objects of `trees`, and no others, to `target`. */
  async copyTrees(trees: string[], target: SnapshotRepository, signal: AbortSignal): Promise<void> {
    const storedTrees = await this.#filterStoredTrees(trees, signal);
    target.create();
    const args = ['pack-objects', '--revs', '--quiet', '--window=0', '--missing=allow-any'];
    await this.runGit([...args, join(target.path, 'objects/pack/pack')], {
      signal,
      records: storedTrees,
      terminator: '\n',
    });
  }

  async #filterStoredTrees(trees: string[], signal: AbortSignal): Promise<string[]> {
    const output = await this.runGit(['cat-file', '--batch-check'], { signal, records: trees, terminator: '\n' });
    return output.match(/^\w+(?= tree )/gm) ?? [];
  }
}

/** Parses records of the form `:oldMode newMode oldId newId status NUL path NUL`. */
export function parseRawDiff(output: string): DiffEntry[] {
  const formatVersion = (mode?: string, id?: string) => (mode === '000000' ? undefined : `${mode} ${id}`);
  return Array.from(output.matchAll(/:(\d+) (\d+) (\w+) (\w+) \w+\0([^\0]+)\0/g), (fields) => ({
    path: fields[5] as GitPath,
    before: formatVersion(fields[1], fields[3]),
    after: formatVersion(fields[2], fields[4]),
  }));
}
