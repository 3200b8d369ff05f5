import type { Stats } from 'node:fs';
import { realpath, stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import { isAbsolute, relative, resolve, sep } from 'node:path';
import type { ApprovalRequest } from '../../shared/api.ts';
import { PleatError } from '../../shared/errors.ts';
import { expandHome } from '../../shared/home.ts';
import { formatNumber } from '../../shared/text.ts';
import { resolveLinks } from './resolve-links.ts';
import { isGitConfig, isSecretFile } from './secret-files.ts';

/** A path argument of a tool call, resolved and classified. */
export interface ResolvedPath {
  /** With every link resolved. This is the path that is opened. */
  realPath: string;
  /** For effects: absolute. Inside the workspace it starts with the session's `cwd`, even if that is a link. */
  path: string;
  /** For the user and the model: relative inside the workspace, and absolute outside it. */
  displayPath: string;
  isInWorkspace: boolean;
  isSecret: boolean;
  /** Git or a shell executes this file automatically, so changing it is equivalent to running a command. */
  canExecuteCode: boolean;
  /** Throws if the path no longer resolves to `realPath`, because the approval covers only that target. */
  assertTargetUnchanged(): Promise<void>;
}

/** The limit of Linux, which is the highest of the three systems. */
const MAX_PATH_LENGTH = 4096;
/** Also matches the 8.3 short name and the suffixes that Windows treats as the same file. */
const AUTO_EXECUTED_PATH =
  /(?:^|[\\/])(?:git~\d|\.(?:git|husky|githooks|gitconfig|(?:ba|z)shrc|zshenv|(?:bash_|z)?profile))[. ]*(?:$|[\\/:])/i;

export async function resolveToolPath(cwd: string, inputPath: string): Promise<ResolvedPath> {
  assertValidPath(inputPath);
  const absolutePath = resolve(
    cwd,
    expandHome(process.platform === 'win32' ? convertGitBashPath(inputPath) : inputPath, homedir()),
  );
  // Any access to a UNC path makes Windows send the user's credentials to that host.
  if (absolutePath.startsWith('\\\\') && !isWithinDirectory(cwd, absolutePath))
    throw new PleatError('input', `\`path\` is the network path ${absolutePath}, which is not supported.`);
  const root = await realpath(cwd).catch(() => {
    throw new PleatError('input', `The workspace ${cwd} does not exist.`);
  });
  const realPath = await resolveLinks(absolutePath);
  const isInWorkspace = isWithinDirectory(root, realPath);
  const displayPath = isInWorkspace ? relative(root, realPath) || '.' : realPath;
  return {
    realPath,
    path: resolve(cwd, displayPath),
    displayPath,
    isInWorkspace,
    isSecret: isSecretFile(displayPath) || isSecretFile(relative(cwd, absolutePath)) || isGitConfig(realPath),
    canExecuteCode: AUTO_EXECUTED_PATH.test(displayPath),
    async assertTargetUnchanged() {
      if ((await resolveLinks(absolutePath)) !== realPath)
        throw new PleatError('input', `${inputPath} now resolves to a different target. Try again.`);
    },
  };
}

function assertValidPath(path: string): void {
  if (path.includes('\0')) throw new PleatError('input', '`path` contains a NUL byte.');
  if (path.length > MAX_PATH_LENGTH) {
    throw new PleatError(
      'input',
      `\`path\` has ${formatNumber(path.length)} characters; the maximum is ${formatNumber(MAX_PATH_LENGTH)}.`,
    );
  }
}

/** Git Bash prints `C:\Users\x` as `/c/Users/x`, and models copy that form. Windows would read it as `C:\c\Users\x`. */
export function convertGitBashPath(path: string): string {
  return path.replace(/^\/([a-z])(?:\/|$)/i, (_, drive: string) => `${drive.toUpperCase()}:/`);
}

export function isWithinDirectory(directory: string, path: string): boolean {
  const relativePath = relative(directory, path);
  return relativePath !== '..' && !relativePath.startsWith(`..${sep}`) && !isAbsolute(relativePath);
}

/** Undefined when the path does not exist. */
export function statIfExists(resolvedPath: ResolvedPath): Promise<Stats | undefined> {
  return stat(resolvedPath.realPath).catch((error: NodeJS.ErrnoException) => {
    if (error.code === 'ENOENT') return undefined;
    throw error;
  });
}

/** Opening a pipe or a device could block indefinitely or return unbounded data. */
export function assertRegularFile(resolvedPath: ResolvedPath, stats: Stats | undefined): asserts stats is Stats {
  if (!stats) throw new PleatError('input', `${resolvedPath.displayPath} does not exist.`);
  if (stats.isDirectory())
    throw new PleatError('input', `${resolvedPath.displayPath} is a directory. Use glob to list it.`);
  if (!stats.isFile())
    throw new PleatError('input', `${resolvedPath.displayPath} is a device, pipe or socket, not a file.`);
}

/** Undefined inside the workspace, where only a secret file needs approval. `verb` is part of the stored grant key. */
export function createReadApprovalRequest(
  resolvedPath: ResolvedPath,
  verb: 'Read' | 'Search' | 'List',
): ApprovalRequest | undefined {
  const title = `${verb} ${resolvedPath.displayPath}`;
  if (resolvedPath.isSecret) {
    return {
      kind: 'secret',
      title,
      grant: { key: `secret:${resolvedPath.realPath}`, label: `Reading ${resolvedPath.displayPath}` },
    };
  }
  if (resolvedPath.isInWorkspace) return undefined;
  return {
    kind: 'outside',
    title,
    grant: { key: `${verb}:${resolvedPath.realPath}`, label: `${verb}ing ${resolvedPath.displayPath}` },
  };
}
