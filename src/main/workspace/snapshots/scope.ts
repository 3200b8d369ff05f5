import { existsSync } from 'node:fs';
import { readFile, realpath, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { filterIgnoredByGit, isIgnoredByGit, listExcludeFiles, listTrackedIgnoredFiles } from '../git.ts';
import { findRepositoryRoot } from '../repository-root.ts';
import { resolveLinks } from '../resolve-links.ts';
import { type GitPath, toBytes, toFileSystemPath, toGitPath } from './git-path.ts';

/** Which files the workspace snapshots of one directory cover. */
export interface SnapshotScope {
  /** The real path of the workspace. */
  directory: string;
  /** Git's work tree: the top of the enclosing repository, so that `.gitignore` files above `directory` apply. */
  root: string;
  /** `directory` relative to `root`, with a trailing slash unless it is empty. */
  prefix: GitPath;
  /** The user's files with ignore patterns, other than `.gitignore`. */
  excludeFiles: string[];
  /** Files that the user's repository tracks although they match an ignore pattern. */
  trackedIgnoredPaths: GitPath[];
  /** Never covered, whatever the ignore patterns say. */
  excludedPaths: GitPath[];
}

/** Only reads the user's repository. `excludedPaths` are absolute. */
export async function resolveScope(cwd: string, excludedPaths: string[], signal: AbortSignal): Promise<SnapshotScope> {
  const directory = await realpath(cwd);
  const repositoryRoot = findRepositoryRoot(directory);
  // A repository that ignores the whole workspace, such as one of dotfiles, says nothing about the files in it.
  const isInRepository =
    repositoryRoot !== undefined &&
    (repositoryRoot === directory || !(await isIgnoredByGit(repositoryRoot, directory, signal)));
  const root = isInRepository ? repositoryRoot : directory;
  const [excludeFiles, trackedIgnoredFiles] = isInRepository
    ? await Promise.all([listExcludeFiles(directory, signal), listTrackedIgnoredFiles(directory, signal)])
    : [[], []];
  const realExcludedPaths = await Promise.all(excludedPaths.map((path) => resolveLinks(path)));
  return {
    directory,
    root,
    prefix: root === directory ? '' : `${toGitPath(root, directory)}/`,
    excludeFiles,
    trackedIgnoredPaths: trackedIgnoredFiles.flatMap((path) => toGitPath(root, join(directory, path)) ?? []),
    excludedPaths: realExcludedPaths.flatMap((path) => (toGitPath(directory, path) && toGitPath(root, path)) || []),
  };
}

/**
 * The index path of the file at `path`, which is relative to the workspace. Undefined when no workspace snapshot can
 * cover it: it is excluded, in a `.git` directory, or a symbolic link leads to it from outside the workspace.
 */
export async function findCoveredPath(scope: SnapshotScope, path: GitPath): Promise<GitPath | undefined> {
  const realPath = await resolveLinks(join(scope.directory, toBytes(path).toString())).catch(() => '');
  const relativePath = realPath && toGitPath(scope.directory, realPath);
  if (!relativePath || /(?:^|\/)\.git(?:\/|$)/i.test(relativePath)) return undefined;
  const indexPath = scope.prefix + relativePath;
  return scope.excludedPaths.some((excluded) => `${indexPath}/`.startsWith(`${excluded}/`)) ? undefined : indexPath;
}

export async function readExcludePatterns({ excludeFiles }: SnapshotScope): Promise<Buffer> {
  return Buffer.concat(await Promise.all(excludeFiles.map(readPatterns)));
}

/** Those of the index paths `paths` that a nested repository ignores, which it can do through its own exclude files. */
export async function filterIgnoredByNestedRepositories(
  { root }: SnapshotScope,
  paths: GitPath[],
  signal: AbortSignal,
): Promise<GitPath[]> {
  const getParent = (path: GitPath) => path.slice(0, Math.max(0, path.lastIndexOf('/')));
  const repositories = new Map<GitPath, GitPath>([['', '']]);
  const findRepository = (directory: GitPath): GitPath => {
    const repository =
      repositories.get(directory) ??
      (existsSync(toFileSystemPath(root, `${directory}/.git`)) ? directory : findRepository(getParent(directory)));
    repositories.set(directory, repository);
    return repository;
  };
  const ignoredPaths: GitPath[][] = [];
  for (const [repository, group] of Map.groupBy(paths, (path) => findRepository(getParent(path)))) {
    if (repository === '') continue;
    const relativePaths = group.map((path) => path.slice(repository.length + 1));
    const matches = await filterIgnoredByGit(join(root, toBytes(repository).toString()), relativePaths, signal);
    ignoredPaths.push(matches.map((path) => `${repository}/${path}`));
  }
  return ignoredPaths.flat();
}

async function readPatterns(path: string): Promise<Buffer> {
  const stats = await stat(path).catch(() => undefined);
  return stats?.isFile() ? Buffer.concat([await readFile(path), Buffer.from('\n')]) : Buffer.alloc(0);
}
