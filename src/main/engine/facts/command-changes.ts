import { type CommandRun, isAbsolute, isScratchPath } from '../../../shared/command-runs.ts';
import type { LedgerEvent } from '../../../shared/events.ts';
import { type FileOperation, listFileOperations } from '../../../shared/file-operations.ts';
import { listEffectRuns, resolvePath } from './effect-runs.ts';
import { resolveCheckCommand } from './runners.ts';
import type { WorkspaceChange } from './staleness.ts';

/** A script in the command line that writes files, as in `python - <<EOF`. */
const SCRIPT_WRITE = /\.write_(?:text|bytes)\(|\bwriteFile(?:Sync)?\(|\bopen\([^()\n]{1,200}['"][wa]b?['"]/;
const INTERPRETER = /^(?:python[\d.]*|node|bun|deno|ruby)$/;
const UP_TO_DATE = /^Already up.to.date\.$/m;

/**
 * Returns a change if a command of `event` may have changed files, whether or not it is known to have run. This is
 * the evidence where no workspace snapshot follows the command, as in an import.
 */
export function findCommandChange(event: LedgerEvent, cwd: string | undefined): WorkspaceChange | undefined {
  let seq: number | undefined;
  let followsCheck = false;
  for (const { command, runs, output } of listEffectRuns(event, cwd)) {
    const hasWritingScript = SCRIPT_WRITE.test(command);
    const isUpToDate = UP_TO_DATE.test(output);
    for (const run of runs) {
      if (isUpToDate && run.program === 'git' && /^(?:pull|merge)$/.test(run.args[0]?.value ?? '')) continue;
      const operations = listOperations(run, hasWritingScript);
      const kinds = operations.filter((operation) => mayAffectProject(operation, run, cwd)).map(({ kind }) => kind);
      if (kinds.length > 0) seq ??= event.seq;
      // An edit after a check makes that check stale too. Writing or removing its log does not.
      if (followsCheck && kinds.some((kind) => kind !== 'write' && kind !== 'remove')) seq = event.seq + 1;
      followsCheck ||= isCheck(run);
    }
  }
  return seq === undefined ? undefined : { kind: 'edit', seq };
}

/** The absolute paths that the commands of `event` may have changed, except for the logs of checks. */
export function listCommandPaths(event: LedgerEvent, cwd: string | undefined): string[] {
  return listEffectRuns(event, cwd).flatMap(({ command, runs }) => {
    const hasWritingScript = SCRIPT_WRITE.test(command);
    return runs.flatMap((run) =>
      listOperations(isCheck(run) ? { ...run, redirections: [] } : run, hasWritingScript)
        .flatMap(listOperationPaths)
        .map((path) => resolvePath(run.directory ?? undefined, path))
        .filter(isAbsolute),
    );
  });
}

function isCheck({ program, args }: CommandRun): boolean {
  return resolveCheckCommand([program, ...args.map(({ value }) => value)])?.kind !== undefined;
}

function listOperations(run: CommandRun, hasWritingScript: boolean): FileOperation[] {
  const operations = listFileOperations(run);
  return hasWritingScript && INTERPRETER.test(run.program) ? [...operations, { kind: 'unnamed' }] : operations;
}

function listOperationPaths(operation: FileOperation): string[] {
  const sourcePaths = operation.kind === 'unnamed' ? ['.'] : operation.kind === 'copy' ? [] : [operation.path];
  return [...sourcePaths, ...('destination' in operation ? [operation.destination] : [])];
}

function mayAffectProject(operation: FileOperation, { directory }: CommandRun, cwd: string | undefined): boolean {
  return listOperationPaths(operation).some(
    (path) =>
      (directory === null && !isAbsolute(path)) || !isScratchPath(resolvePath(directory ?? undefined, path), cwd),
  );
}
