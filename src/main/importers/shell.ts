import { posix, win32 } from 'node:path';
import {
  type CommandResult,
  isAbsolute,
  isInsideDirectory,
  isScratchPath,
  listCommandRuns,
} from '../../shared/command-runs.ts';
import type { FileChange } from '../../shared/events.ts';
import { type FileOperation, listFileOperations } from '../../shared/file-operations.ts';

const WINDOWS_PATH = /^([a-z]:[\\/]|\\\\)/i;
/** Limits for one command line. A recursive operation scans the tracked paths, and can change each of them. */
const MAX_OPERATIONS = 1000;
const MAX_CHANGES = 10_000;

type NamedOperation = Exclude<FileOperation, { kind: 'unnamed' }>;
type PathChange = { path: string; change: FileChange; restored?: true };

const getPathModule = (path: string) => (WINDOWS_PATH.test(path) ? win32 : posix);
const hasExtension = (path: string) => getPathModule(path).extname(path) !== '';

/** Resolves `path` with the path syntax of the operating system that wrote the transcript. */
export function resolveTranscriptPath(cwd: string | undefined, path: string): string {
  const pathModule = getPathModule(WINDOWS_PATH.test(path) ? path : (cwd ?? ''));
  return !cwd || pathModule.isAbsolute(path) || path.startsWith('~')
    ? pathModule.normalize(path)
    : pathModule.join(cwd, path);
}

/**
 * Yields the changes to files that `result.command` names, for the commands that are known to have run. Temporary
 * files are omitted, unless they are in `trackedPaths`. The caller updates `trackedPaths` after each change.
 */
export function* iterateFileChanges(result: CommandResult, trackedPaths: ReadonlySet<string>): Generator<PathChange> {
  let operationCount = 0;
  let changeCount = 0;
  for (const run of listCommandRuns(result, resolveTranscriptPath)) {
    const { directory } = run;
    const resolveOperand = (path: string) =>
      resolveTranscriptPath(directory ?? undefined, path).replace(/(?<=.)[\\/]$/, '');
    for (const operation of run.hasSucceeded ? listFileOperations(run) : []) {
      if (operation.kind === 'unnamed') continue;
      const operands = 'destination' in operation ? [operation.path, operation.destination] : [operation.path];
      if (directory === null && !operands.every(isAbsolute)) continue;
      if (++operationCount > MAX_OPERATIONS) return;
      for (const change of expandOperation(operation, resolveOperand, trackedPaths)) {
        if (isScratchPath(change.path, result.cwd) && !trackedPaths.has(change.path)) continue;
        if (++changeCount > MAX_CHANGES) return;
        yield change;
      }
    }
  }
}

/** Returns the working directory of a `command` that starts with `cd DIRECTORY &&`, and otherwise `cwd`. */
export function getDirectoryAfterCd(command: string, cwd: string | undefined): string | undefined {
  const line = `${command.split('&&', 1)[0]} && :`;
  const [first, second] = listCommandRuns({ command: line, cwd, exitCode: 0, output: '' }, resolveTranscriptPath);
  return (first?.program === 'cd' && second?.directory) || cwd;
}

/** Effects apply to files only, so a directory expands to the tracked paths inside it. */
function expandOperation(
  operation: NamedOperation,
  resolveOperand: (path: string) => string,
  trackedPaths: ReadonlySet<string>,
): PathChange[] {
  const source = resolveOperand(operation.path);
  const createWrite = (path: string): PathChange => ({ path, change: trackedPaths.has(path) ? 'modified' : 'created' });
  const listDescendants = (directory: string) =>
    trackedPaths.has(directory) ? [] : [...trackedPaths].filter((path) => isInsideDirectory(path, directory));
  if (!('isRecursive' in operation)) {
    if (operation.kind === 'write') return [createWrite(source)];
    if (operation.kind === 'modify') return [{ path: source, change: 'modified' }];
    // `git restore src` names a directory, and only some of its files change.
    const isFile = trackedPaths.has(source) || hasExtension(source);
    return isFile ? [{ path: source, change: 'modified', restored: true }] : [];
  }
  const descendants = operation.isRecursive ? listDescendants(source) : [];
  const isFile = !operation.isRecursive || trackedPaths.has(source) || hasExtension(source);
  const paths = descendants.length === 0 && isFile ? [source] : descendants;
  if (operation.kind === 'remove') return paths.map((path) => ({ path, change: 'deleted' }));

  const target = resolveOperand(operation.destination);
  const isDirectoryTarget =
    operation.isDirectoryTarget ||
    (hasExtension(source) && !hasExtension(target) && !trackedPaths.has(target) && !/[\\/]\.[^\\/]+$/.test(target)) ||
    listDescendants(target).length > 0;
  const pathModule = getPathModule(target);
  const destination = isDirectoryTarget ? pathModule.join(target, pathModule.basename(source)) : target;
  return paths.flatMap((path) => [
    ...(operation.kind === 'move' ? [{ path, change: 'deleted' as const }] : []),
    createWrite(destination + path.slice(source.length)),
  ]);
}
