import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { realpath } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { getErrorMessage } from '../../shared/errors.ts';
import { truncateText } from '../../shared/text.ts';
import { createTimeoutSignal } from '../../shared/timeout.ts';
import { createChildEnvironment } from '../workspace/environment.ts';
import { findRepositoryRoot, listAncestors } from '../workspace/repository-root.ts';
import { assertRegularFile, type ResolvedPath, statIfExists } from '../workspace/resolve-path.ts';
import { createToolInputError } from './tool.ts';
import type { ToolContext } from './types.ts';

const TIMEOUT_MS = 30_000;
/** Without `--follow`, ripgrep skips symbolic links, so a search stays inside its target directory. */
const COMMON_FLAGS = ['--no-config', '--hidden', '--no-messages', '--null'];
/** A line feed in a file name could spoof another path. These flags come last, so that no glob overrides them. */
const EXCLUSION_FLAGS = ['--glob=!.git', '--glob=!*\n*'];

/** The file or directory to search. */
export interface SearchScope {
  /** Ripgrep's working directory. */
  directory: string;
  /** `directory` as it appears in tool results. */
  displayPath: string;
  /** Relative to `directory`. */
  target: string;
  ignoreFlags: string[];
  signal: AbortSignal;
}

export async function createSearchScope(
  resolvedPath: ResolvedPath,
  { cwd, signal }: ToolContext,
): Promise<SearchScope> {
  await resolvedPath.assertTargetUnchanged();
  const stats = await statIfExists(resolvedPath);
  if (stats?.isDirectory()) {
    const ignoreFlags = getIgnoreFlags(
      resolvedPath.realPath,
      resolvedPath.isInWorkspace ? await realpath(cwd) : resolvedPath.realPath,
    );
    return {
      directory: resolvedPath.realPath,
      displayPath: resolvedPath.displayPath,
      target: './',
      ignoreFlags,
      signal,
    };
  }
  assertRegularFile(resolvedPath, stats);
  const target = `./${basename(resolvedPath.realPath)}`;
  return {
    directory: dirname(resolvedPath.realPath),
    displayPath: dirname(resolvedPath.displayPath),
    target,
    ignoreFlags: [],
    signal,
  };
}

/** Ignore rules stop at the root of the repository or, outside one, at the workspace. */
function getIgnoreFlags(directory: string, workspace: string): string[] {
  const root = findRepositoryRoot(directory);
  const parents = listAncestors(directory, root ?? workspace).slice(1);
  const hasParentRules = parents.some((parent) =>
    ['.git', '.gitignore'].some((name) => existsSync(join(parent, name))),
  );
  return [...(root ? [] : ['--no-require-git']), ...(hasParentRules ? [] : ['--no-ignore-parent'])];
}

/** In ripgrep a glob overrides the ignore files, so results for a glob must be checked against this set. */
export async function listUnignoredFiles(scope: SearchScope): Promise<Set<string>> {
  const files = new Set<string>();
  for await (const file of runRipgrep(['--files'], scope)) files.add(file.toString());
  return files;
}

/** Ripgrep's output, split at NUL bytes. Closing the generator kills the process. */
export async function* runRipgrep(args: string[], scope: SearchScope): AsyncGenerator<Buffer> {
  // Imported lazily, because it throws where its binary is not installed, and only `grep` and `glob` need it.
  const { rgPath } = await import('@vscode/ripgrep');
  // An executable cannot run from inside an asar archive, so the packaged app has it in `.asar.unpacked`.
  const program = rgPath.replace(/\.asar(?=[\\/])/, '.asar.unpacked');
  const timeoutSignal = createTimeoutSignal(TIMEOUT_MS);
  const child = spawn(
    program,
    [...COMMON_FLAGS, ...scope.ignoreFlags, ...args, ...EXCLUSION_FLAGS, '--', scope.target],
    {
      cwd: scope.directory,
      env: createChildEnvironment(),
      stdio: ['ignore', 'pipe', 'pipe'],
      signal: AbortSignal.any([scope.signal, timeoutSignal]),
      windowsHide: true,
    },
  );
  const errorMessage = Promise.all([once(child, 'close'), text(child.stderr)]).then(
    // Status 2 with no message means only that some file could not be read.
    ([[status, signal], stderr]) => (signal ? `Ripgrep was terminated by ${signal}.` : status === 2 && stderr),
    getErrorMessage,
  );
  try {
    yield* splitAtNulBytes(child.stdout);
    const message = await errorMessage;
    scope.signal.throwIfAborted();
    if (timeoutSignal.aborted)
      throw createToolInputError(`The search timed out after ${TIMEOUT_MS / 1000} s. Give a narrower path.`);
    if (message) throw createToolInputError(truncateText(message.trimEnd(), 600));
  } finally {
    child.kill();
  }
}

async function* splitAtNulBytes(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let pendingChunks: Buffer[] = [];
  for await (const chunk of chunks) {
    let start = 0;
    for (let end = chunk.indexOf(0); end >= 0; end = chunk.indexOf(0, start)) {
      yield Buffer.concat([...pendingChunks, chunk.subarray(start, end)]);
      [pendingChunks, start] = [[], end + 1];
    }
    if (start < chunk.length) pendingChunks.push(chunk.subarray(start));
  }
  if (pendingChunks.length > 0) yield Buffer.concat(pendingChunks);
}
