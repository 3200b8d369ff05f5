import { type CommandRun, splitArguments } from '../../../shared/command-runs.ts';
import { isFileOperand } from '../../../shared/file-operations.ts';
import type { ShellWord } from '../../../shared/shell-commands.ts';
import { type GitOutput, isQuiet } from './git-output.ts';

/** What a command is confirmed to have done. A null `branch`, `head` or `hash` is unknown. */
export type GitAction =
  | { kind: 'commit'; branch?: string | null; hash: string | null; subject: string; isAmend: boolean }
  /** With `keepsHead`, the branch was created at HEAD. */
  | { kind: 'checkout'; branch: string | null; head?: string; keepsHead?: boolean }
  /** HEAD moved or may have. The branch's commits were kept, got new hashes, or were removed, all or the newest. */
  | { kind: 'move'; head?: string; commits: 'kept' | 'rewritten' | { removedCount: number }; keepsPushed?: boolean }
  /** A command printed the current branch or HEAD. */
  | { kind: 'report'; branch?: string; head?: string }
  /** `source` and `branch` are undefined for the current branch. */
  | { kind: 'push'; remote?: string; url?: string; source?: string; branch?: string; hash?: string }
  | { kind: 'pullRequest'; url: string };

export const COMMIT_LINE = /^\[(detached HEAD|\S{1,200})(?: \([^)\n]{1,40}\))? ([\da-f]{7,64})\] (.*)$/gm;
const CHECKOUT_LINE = /^(?:Switched to (?:a new |and reset )?branch|Already on|Reset branch) '(\S{1,200})'$/gm;
const HEAD_LINE = /^HEAD is now at ([\da-f]{7,64})/gm;
const REBASE_LINE = /^Successfully rebased and updated refs\/heads\/(\S{1,200})\.$/gm;
const UP_TO_DATE_LINE = /^(?:Already up.to.date|Current branch \S{1,200} is up to date)\.$/gm;
const STATUS_LINE = /^(?:On branch |## (?!HEAD |No commits))(\S{1,200}?)(?:\.\.\.\S.{0,300})?$/gm;
/** The `To` line of a push and the ref lines after it. A fetch prints the same ref lines after `From`. */
const PUSH_REPORT = /^To (\S{1,500})\n((?: [ +*!=-] .{1,600}(?:\n|$)){1,50})/gm;
const PUSHED_REF = /^ [ +*] (?:[\da-f]+\.{2,3}([\da-f]+)|\[new branch\]) +(\S+) -> (\S+)/gm;
const PULL_REQUEST_LINE = /^ ?(https?:\/\/\S{1,300}\/(?:pull|merge_requests)\/\d+)$/gm;
const COMMIT_VALUE_OPTION = /^(?:-[a-z]*m|-[FCct]|--(?:message|file|author|date|fixup|squash|trailer))$/;
const HERE_DOCUMENT_SUBJECT = /^"?\$\(\s*cat\s*<<-?\s*\\?['"]?\w+['"]?\s*\n(.*)/;

export const UNKNOWN_HEAD: GitAction = { kind: 'move', commits: 'kept' };
export const UNKNOWN_CHECKOUT: GitAction = { kind: 'checkout', branch: null };

const getLiteral = (word: ShellWord | undefined) => (word?.isLiteral ? word.value : undefined);

/** Returns the actions of `run`, a `git`, `gh` or `glab` command. `isAlone`: nothing else in its line prints. */
export function findGitActions(run: CommandRun, output: GitOutput, isAlone: boolean): GitAction[] {
  const [subcommand, ...args] = run.args.map(({ value }) => value);
  if (args.includes('--dry-run') || args.includes('--help')) return [];
  if (run.program !== 'git') return /^[pm]r$/.test(subcommand ?? '') ? findPullRequestActions(run, args, output) : [];
  switch (subcommand) {
    case 'commit':
      return findCommitActions(run, output);
    case 'cherry-pick':
    case 'revert': {
      const match = output.takeMatch(run, COMMIT_LINE);
      return [match ? convertCommitLine(match, false) : UNKNOWN_HEAD];
    }
    case 'checkout':
    case 'switch':
      return findCheckoutActions(run, output);
    case 'reset':
      return findResetActions(run, output);
    case 'merge':
    case 'am':
    case 'pull':
    case 'rebase':
      return findMergeActions(run, subcommand, output);
    case 'push':
      return findPushActions(run, output);
    case 'bisect':
      return [UNKNOWN_CHECKOUT];
    case 'status': {
      const branch = output.takeMatch(
        run,
        STATUS_LINE,
        ([line]) => line.startsWith('##') === args.some(isBranchOption),
      )?.[1];
      return branch ? [{ kind: 'report', branch }] : [];
    }
    default:
      if (subcommand === 'branch' && args.some((word) => /^(?:-[mM]|--move)$/.test(word))) return [UNKNOWN_CHECKOUT];
      return isAlone && run.hasSucceeded ? findReport([subcommand, ...args].join(' '), output.text) : [];
  }
}

const isBranchOption = (word: string) => /^(?:-s?bs?|--branch)$/.test(word);

/** Reads output that has no recognizable shape, so `text` must be that of `command` alone. */
function findReport(command: string, text: string): GitAction[] {
  // Some agents print a header before the output.
  const [firstLine = ''] = text
    .replace(/^(?:.*\n){0,6}?Output:\s/, '')
    .trimStart()
    .split('\n', 1);
  if (/^(?:branch --show-current|rev-parse --abbrev-ref HEAD)$/.test(command))
    return /^(?!HEAD$)[\w./@+-]{1,200}$/.test(firstLine) ? [{ kind: 'report', branch: firstLine }] : [];
  if (!/^(?:rev-parse(?: --short)? HEAD|log(?: (?:--oneline|--stat|--decorate|-n ?\d+|-\d+))*)$/.test(command))
    return [];
  const head = /^(?:commit )?([\da-f]{7,64})(?: |$)/.exec(firstLine)?.[1];
  return head ? [{ kind: 'report', head }] : [];
}

function convertCommitLine([, branch, hash, subject]: RegExpExecArray, isAmend: boolean): GitAction {
  return {
    kind: 'commit',
    branch: branch === 'detached HEAD' ? null : branch,
    hash: hash ?? null,
    subject: subject ?? '',
    isAmend,
  };
}

/** Returns the first line of a commit's `message` argument. Empty if the shell computes it. */
function getSubject(message: ShellWord | undefined): string {
  const text = getLiteral(message) ?? HERE_DOCUMENT_SUBJECT.exec(message?.text ?? '')?.[1] ?? '';
  return text.trimStart().split('\n', 1).join('').trim();
}

function findCommitActions(run: CommandRun, output: GitOutput): GitAction[] {
  const { hasOption, getValue } = splitArguments(run.args.slice(1), COMMIT_VALUE_OPTION);
  const subject = getSubject(getValue(/^(?:-[a-z]*m|--message)$/));
  const isAmend = hasOption(/^--amend$/);
  const match = isQuiet(run) ? undefined : output.takeMatch(run, COMMIT_LINE, ([line]) => line.includes(subject));
  if (match) return [convertCommitLine(match, isAmend)];
  if (run.hasSucceeded) return [{ kind: 'commit', hash: null, subject, isAmend }];
  if (!output.mayOmitReport(run)) return [];
  return [isAmend ? { kind: 'move', commits: 'rewritten' } : UNKNOWN_HEAD];
}

function findCheckoutActions(run: CommandRun, output: GitOutput): GitAction[] {
  const createOption = /^(?:-q?[bBcC]|--create|--orphan)$/;
  const { operands, separatorIndex, hasOption, getValue } = splitArguments(run.args.slice(1), createOption);
  const isSwitch = run.args[0]?.value === 'switch';
  const isNew = hasOption(createOption);
  const target = getLiteral(isNew ? getValue(createOption) : operands[0]);
  const hasPaths = operands.length > (separatorIndex ?? 1) || isFileOperand(target ?? '');
  const keepsHead = isNew && operands.length === 0 && !hasOption(/^--orphan$/);
  const isTarget = (branch = '') =>
    !target || /^[-@]/.test(target) || target === branch || target.endsWith(`/${branch}`);
  const match = output.takeMatch(run, CHECKOUT_LINE, ([, branch]) => isTarget(branch));
  if (match?.[0].startsWith('Already')) return [{ kind: 'report', branch: match[1] }];
  if (match) return [{ kind: 'checkout', branch: match[1] ?? null, keepsHead }];
  if (!isNew && !isSwitch && (hasPaths || /^Updated \d+ paths? from/m.test(output.text))) return [];
  // `git checkout NAME` also accepts a tag, a commit and a path.
  const isBranch = isNew || (isSwitch && target !== '-' && !hasOption(/^(?:-[dt]|--detach|--track)$/));
  if (run.hasSucceeded && isBranch && target) return [{ kind: 'checkout', branch: target, keepsHead }];
  const head = output.takeMatch(run, HEAD_LINE)?.[1];
  return head || output.mayOmitReport(run) ? [{ kind: 'checkout', branch: null, head }] : [];
}

function findResetActions(run: CommandRun, output: GitOutput): GitAction[] {
  const { operands, separatorIndex, hasOption } = splitArguments(run.args.slice(1));
  const head = hasOption(/^--hard$/) ? output.takeMatch(run, HEAD_LINE)?.[1] : undefined;
  const target = operands[0]?.value ?? 'HEAD';
  if (operands.length > (separatorIndex ?? 1) || isFileOperand(target) || /^(?:HEAD|@)$/.test(target))
    return head ? [{ kind: 'report', head }] : [];
  if (!run.hasSucceeded && !head && /^fatal: (?:ambiguous argument|Failed to resolve)/m.test(output.text)) return [];
  const ancestor = /^(?:HEAD|@)(?:~(\d*)|(\^+))$/.exec(target);
  const removedCount = ancestor ? (ancestor[2]?.length ?? Number(ancestor[1] || 1)) : Number.POSITIVE_INFINITY;
  const targetHash = run.hasSucceeded && /^[\da-f]{7,64}$/.test(target) ? target : undefined;
  return [{ kind: 'move', head: head ?? targetHash, commits: { removedCount } }];
}

function findMergeActions(run: CommandRun, subcommand: string, output: GitOutput): GitAction[] {
  if (output.takeMatch(run, UP_TO_DATE_LINE)) return [];
  const branch = /^(?:pull|rebase)$/.test(subcommand) ? output.takeMatch(run, REBASE_LINE)?.[1] : undefined;
  const [, , source] = splitArguments(run.args).operands;
  // The branch's own upstream has the pushed commits, so a rebase onto it keeps them.
  const isUpstream = source === undefined || source.value === branch;
  const rewrite: GitAction = { kind: 'move', commits: 'rewritten', keepsPushed: subcommand === 'pull' && isUpstream };
  if (branch) return [{ kind: 'checkout', branch }, rewrite];
  const isRebase = subcommand === 'rebase' || run.args.some(({ value }) => /^(?:--rebase|-r)$/.test(value));
  if (!isRebase || /^Fast-forward$/m.test(output.text)) return [UNKNOWN_HEAD];
  // A rebase that stops at a conflict leaves HEAD detached.
  return [rewrite, ...(run.hasSucceeded ? [] : [UNKNOWN_CHECKOUT])];
}

function findPushActions(run: CommandRun, output: GitOutput): GitAction[] {
  const { operands, hasOption } = splitArguments(run.args.slice(1), /^(?:-o|--push-option|--repo)$/);
  if (hasOption(/^(?:-[nd]|--delete)$/)) return [];
  const [remote, ...refspecs] = operands.map(getLiteral);
  const sources = refspecs.map((refspec) => refspec?.replace(/^\+|:.*/g, ''));
  // A hook can push other refs, and print its own report.
  const isRequested = (source = '') => sources.length === 0 || sources.some((name) => !name || name === source);
  const listRefs = (lines = '') => [...lines.matchAll(PUSHED_REF)].filter(([, , source]) => isRequested(source));
  const match = output.takeMatch(run, PUSH_REPORT, ([, , lines]) => listRefs(lines).length > 0);
  if (match)
    return listRefs(match[2]).map(([, hash, source, branch]) => ({
      kind: 'push',
      remote,
      url: match[1],
      source,
      branch,
      hash,
    }));
  const hasNoReport = !output.hasRemainingMatch(PUSH_REPORT) && !/^Everything up-to-date$/m.test(output.text);
  if (!run.hasSucceeded || !hasNoReport || hasOption(/^--(?:tags|all|mirror)$/) || operands.length > 2) return [];
  // Without a report, a name can be a tag, unless it gets an upstream or the reducer knows it as the current branch.
  const [name = operands.length < 2 ? 'HEAD' : ''] = refspecs;
  if (!name || name.includes(':')) return [];
  if (name === 'HEAD') return [{ kind: 'push', remote }];
  return [{ kind: 'push', remote, source: name, ...(hasOption(/^(?:-\w*u\w*|--set-upstream)$/) && { branch: name }) }];
}

function findPullRequestActions(run: CommandRun, [action, ...args]: string[], output: GitOutput): GitAction[] {
  const deletesBranch = action === 'merge' && args.some((word) => /^(?:-[a-z]*d[a-z]*|--delete-branch)$/.test(word));
  if (action === 'checkout' || deletesBranch) return [UNKNOWN_CHECKOUT];
  if (action !== 'create' || /already exists/.test(output.text)) return [];
  const url = output.takeMatch(run, PULL_REQUEST_LINE)?.[1];
  return url ? [{ kind: 'pullRequest', url }] : [];
}
