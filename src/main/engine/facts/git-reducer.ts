import type { LedgerEvent } from '../../../shared/events.ts';
import type { GitFact, GitFacts, GitInference } from '../../../shared/facts/git.ts';
import { type CommandLineRuns, listEffectRuns } from './effect-runs.ts';
import { COMMIT_LINE, findGitActions, type GitAction, UNKNOWN_CHECKOUT, UNKNOWN_HEAD } from './git-actions.ts';
import { findWorktree, recordNewDirectory } from './git-directories.ts';
import { GitOutput } from './git-output.ts';
import { applyHeadAction, applyPublication, formatCommit } from './git-state.ts';
import { sanitizeTitle } from './reducer-utils.ts';

/** Each git command scans its line's output, so after this many in one line the state is unknown. */
const MAX_GIT_COMMANDS = 100;
const GIT_PROGRAM = /\b(?:git|gh|glab)\b/;

/**
 * Keeps the newest `git` event. Without one, as in an import, it infers the state from git commands and their output.
 * Pushes and pull requests always come from commands.
 */
export class GitReducer {
  #git: GitFact | undefined;
  #inference: GitInference;

  constructor(snapshot?: GitFacts) {
    this.#git = snapshot?.git;
    this.#inference = snapshot?.gitInference ?? { commits: [], worktrees: [], otherRepositories: [] };
  }

  /** The state that the newest `git` event reported. */
  get git(): GitFact | undefined {
    return this.#git?.isInferred ? undefined : this.#git;
  }

  apply(event: LedgerEvent, cwd: string | undefined): void {
    if (event.type === 'git') {
      const { pushes, pullRequests } = this.#git ?? {};
      const commits = event.state.commits.map(sanitizeTitle);
      this.#git = {
        ...event.state,
        commits,
        seq: event.seq,
        ...(pushes && { pushes }),
        ...(pullRequests && { pullRequests }),
      };
    }
    for (const line of listEffectRuns(event, cwd, GIT_PROGRAM)) this.#applyCommandLine(line, cwd, event.seq);
  }

  createSnapshot(): GitFacts {
    const hasInference = Object.values(this.#inference).some((entries) => entries.length > 0);
    return { ...(this.#git && { git: this.#git }), ...(hasInference && { gitInference: this.#inference }) };
  }

  #applyCommandLine({ command, runs, output: text }: CommandLineRuns, cwd: string | undefined, seq: number): void {
    const gitRuns = runs.filter(({ program }) => /^(?:git|gh|glab)$/.test(program));
    if (gitRuns.length === 0) return;
    const output = new GitOutput(command, runs, text);
    const isAlone = runs.filter(({ program }) => program !== 'cd').length === 1;
    let hasCommitted = false;
    for (const run of gitRuns.slice(0, MAX_GIT_COMMANDS)) {
      const root = findWorktree(run.directory, cwd, this.#git, this.#inference);
      // The commands of another repository also take their lines from `output`.
      const actions = findGitActions(run, output, isAlone);
      if (root !== undefined) this.#inference = recordNewDirectory(run, cwd, this.#inference);
      const movesHead = actions.some(({ kind }) => kind === 'commit' || kind === 'checkout' || kind === 'move');
      if (run.directory === null && movesHead) this.#applyAction(UNKNOWN_CHECKOUT, undefined, seq);
      if (root === undefined) continue;
      for (const action of actions) this.#applyAction(action, root, seq);
      hasCommitted ||= actions.some(({ kind }) => kind === 'commit');
    }
    // One command in a loop, or a cherry-pick of a range, makes several commits.
    if (hasCommitted && output.hasRemainingMatch(COMMIT_LINE)) this.#applyAction(UNKNOWN_HEAD, undefined, seq);
    if (gitRuns.length > MAX_GIT_COMMANDS) this.#applyAction(UNKNOWN_CHECKOUT, undefined, seq);
  }

  /** An undefined `root` is the worktree of the current fact. */
  #applyAction(action: GitAction, root: string | undefined, seq: number): void {
    const previous = this.#git;
    const isConfirmation = action.kind !== 'move' && (action.kind !== 'checkout' || action.branch !== null);
    if (!previous && (root === undefined || !isConfirmation)) return;
    const isSameWorktree = root === undefined || root === previous?.root;
    const git: GitFact = this.git ?? {
      ...previous,
      root: root ?? previous?.root ?? '',
      branch: isSameWorktree ? (previous?.branch ?? null) : null,
      head: isSameWorktree ? (previous?.head ?? null) : null,
      uncommitted: [],
      more: 0,
      commits: [],
      seq,
      isInferred: true,
    };
    const published = applyPublication(git, action, seq);
    if (!git.isInferred) {
      this.#git = published;
      return;
    }
    // A look at another worktree does not move the session there.
    if (action.kind === 'report' && previous && !isSameWorktree) return;
    const { branch, head, commits } = applyHeadAction({ ...git, commits: this.#inference.commits }, action, seq);
    this.#inference = { ...this.#inference, commits };
    const titles = commits.map((commit) => formatCommit(commit, branch));
    this.#git = { ...published, branch, head, commits: titles, lastCommitSeq: commits[0]?.seq };
  }
}
