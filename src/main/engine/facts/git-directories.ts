import {
  type CommandRun,
  isAbsolute,
  isInsideDirectory,
  isScratchPath,
  splitArguments,
} from '../../../shared/command-runs.ts';
import type { GitFact, GitInference } from '../../../shared/facts/git.ts';
import { resolvePath } from './effect-runs.ts';
import { prependEntry } from './git-state.ts';

/** The conventional locations of a worktree inside the main checkout. */
const NESTED_WORKTREE = /\/(?:\.git|\.?worktrees)\//;
/** The conventional locations, inside a project, of repositories that are not the project's. */
const NESTED_REPOSITORY = /\/\.?(?:te?mp|scratch|vendor|node_modules|third_party)(?:\/|$)/;
const VALUE_OPTION = /^(?:-[bBco]|--(?:branch|initial-branch|depth|origin|reason))$/;

/** Returns the worktree of the session's repository that contains `directory`, or undefined if there is none. */
export function findWorktree(
  directory: CommandRun['directory'],
  cwd: string | undefined,
  git: GitFact | undefined,
  { worktrees, otherRepositories }: GitInference,
): string | undefined {
  if (directory === null) return undefined;
  const path = directory ?? '.';
  const isInside = (parent: string) => isInsideDirectory(path, resolvePath(undefined, parent));
  const worktree = worktrees.find(isInside);
  if (worktree) return worktree;
  if (otherRepositories.some(isInside)) return undefined;
  if (cwd === undefined) {
    if (isScratchPath(path, cwd) || path.startsWith('..')) return undefined;
    if (!isAbsolute(path)) return git?.root ?? '';
    return git?.root ? (isInside(git.root) ? git.root : undefined) : path;
  }
  if (isInside(cwd)) {
    const relativePath = path.slice(cwd.length);
    if (!NESTED_WORKTREE.test(relativePath)) return NESTED_REPOSITORY.test(relativePath) ? undefined : cwd;
    return git && git.root.length > cwd.length && isInside(git.root) ? git.root : path;
  }
  if (git && isInside(git.root)) return git.root;
  // A parent directory in which git succeeds is in the same repository. That of a worktree is the main checkout.
  if (!isInsideDirectory(resolvePath(undefined, cwd), path) || isScratchPath(path, cwd)) return undefined;
  return NESTED_WORKTREE.test(cwd.slice(path.length)) ? path : cwd;
}

/** Records the directory that `run` creates, if it is `git init`, `git clone` or `git worktree add`. */
export function recordNewDirectory(run: CommandRun, cwd: string | undefined, inference: GitInference): GitInference {
  const [subcommand, first, second] = splitArguments(run.args, VALUE_OPTION).operands.map(({ value }) => value);
  const isWorktree = subcommand === 'worktree' && first === 'add';
  let target = isWorktree ? second : undefined;
  if (subcommand === 'init') target = first ?? '.';
  if (subcommand === 'clone')
    target =
      second ??
      first
        ?.split(/[/:]/)
        .findLast(Boolean)
        ?.replace(/\.git$/, '');
  if (!target || run.program !== 'git') return inference;
  const path = resolvePath(run.directory ?? undefined, target);
  if (isInsideDirectory(resolvePath(undefined, cwd ?? '.'), path)) return inference;
  // A worktree in a temporary directory is an experiment.
  const key = isWorktree && !isScratchPath(path, cwd) ? 'worktrees' : 'otherRepositories';
  return {
    ...inference,
    [key]: prependEntry(
      path,
      inference[key].filter((entry) => entry !== path),
    ),
  };
}
