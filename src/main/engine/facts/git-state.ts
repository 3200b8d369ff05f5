import type { GitFact, InferredCommit } from '../../../shared/facts/git.ts';
import type { GitAction } from './git-actions.ts';
import { sanitizeTitle } from './reducer-utils.ts';

/** For each list of commits, pushes, pull requests and directories. More than an appendix can list. */
const MAX_ENTRIES = 50;

export const prependEntry = <Entry>(entry: Entry, entries: Entry[]) => [entry, ...entries].slice(0, MAX_ENTRIES);

interface HeadState {
  branch: string | null;
  head: string | null;
  commits: InferredCommit[];
}

const isSameHash = (first: string | null | undefined, second: string | null | undefined) =>
  Boolean(first && second && (first.startsWith(second) || second.startsWith(first)));

export function applyHeadAction(state: HeadState, action: GitAction, seq: number): HeadState {
  const { head, commits } = state;
  const reportedBranch = action.kind !== 'push' && 'branch' in action ? action.branch : undefined;
  const branch = reportedBranch === undefined ? state.branch : reportedBranch && sanitizeTitle(reportedBranch);
  const branchCommits = commits.filter((commit) => !branch || !commit.branch || commit.branch === branch);
  const removeNewest = (count: number) => {
    const removedCommits = new Set(branchCommits.slice(0, count));
    return commits.filter((commit) => !removedCommits.has(commit));
  };
  switch (action.kind) {
    case 'commit': {
      const subject = sanitizeTitle(action.subject) || (action.isAmend && branchCommits[0]?.subject) || '';
      const commit = { hash: action.hash, subject, branch, seq };
      return { branch, head: action.hash, commits: prependEntry(commit, removeNewest(action.isAmend ? 1 : 0)) };
    }
    case 'checkout':
      return { branch, head: action.head ?? (action.keepsHead ? head : null), commits };
    case 'report':
      return { branch, head: action.head ?? (branch === state.branch ? head : null), commits };
    case 'move': {
      const moved = { branch, head: action.head ?? null, commits };
      if (action.commits === 'kept') return moved;
      if (action.commits === 'rewritten')
        return {
          ...moved,
          commits: commits.map((commit) =>
            branchCommits.includes(commit) && !(action.keepsPushed && commit.isPushed)
              ? { ...commit, hash: null, isPushed: undefined }
              : commit,
          ),
        };
      const targetIndex = branchCommits.findIndex(({ hash }) => isSameHash(hash, action.head));
      return { ...moved, commits: removeNewest(targetIndex < 0 ? action.commits.removedCount : targetIndex) };
    }
    case 'push':
      if (action.source !== 'HEAD' && action.source !== branch) return state;
      return {
        branch,
        head: action.hash ?? head,
        commits: commits.map((commit) => (commit.branch === branch ? { ...commit, isPushed: true } : commit)),
      };
    case 'pullRequest':
      return state;
  }
}

/** Records a push or a pull request. */
export function applyPublication(git: GitFact, action: GitAction, seq: number): GitFact {
  if (action.kind === 'pullRequest') {
    const url = sanitizeTitle(action.url);
    return {
      ...git,
      pullRequests: prependEntry({ url, seq }, git.pullRequests?.filter((other) => other.url !== url) ?? []),
    };
  }
  if (action.kind !== 'push') return git;
  const { pushes = [] } = git;
  const isCurrentBranch = action.source === undefined || action.source === git.branch;
  const branch = sanitizeTitle(action.branch ?? (isCurrentBranch ? git.branch : null) ?? '');
  if (!branch) return git;
  const upstream = pushes.find((push) => push.branch === branch)?.remote;
  const remote = sanitizeTitle(action.remote ?? upstream ?? action.url ?? '').replace(/(?<=:\/\/)[^/@]*@/, '');
  // An entry with a URL is for the same remote as a later one that names it.
  const isReplaced = (push: (typeof pushes)[number]) =>
    push.branch === branch && (push.remote === remote || !push.remote || push.remote === action.url);
  return {
    ...git,
    pushes: prependEntry(
      { remote, branch, seq },
      pushes.filter((push) => !isReplaced(push)),
    ),
  };
}

export function formatCommit({ hash, subject, branch }: InferredCommit, currentBranch: string | null): string {
  const location = branch && branch !== currentBranch ? `(on ${branch})` : '';
  return [hash, subject || (hash ? '' : '(subject unknown)'), location].filter(Boolean).join(' ');
}
