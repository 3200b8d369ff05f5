import type { GitState } from '../events.ts';

export interface GitFact extends GitState {
  seq: number;
  /**
   * It was read from the output of commands, so `uncommitted` is unknown, and so is any field that is null or empty.
   * `commits` then holds the session's own commits. One whose hash is unknown has only its subject, and one that was
   * made on a branch other than `branch` ends in `(on <branch>)`.
   */
  isInferred?: true;
  /** In an inferred state, the event that made the first of `commits`. */
  lastCommitSeq?: number;
  /** Newest first. */
  pushes?: { remote: string; branch: string; seq: number }[];
  /** Newest first. */
  pullRequests?: { url: string; seq: number }[];
}

export interface InferredCommit {
  hash: string | null;
  /** Empty if unknown. */
  subject: string;
  branch: string | null;
  seq: number;
  isPushed?: true;
}

/** What the reducer needs, besides `git`, to resume from a facts snapshot. */
export interface GitInference {
  /** Newest first. */
  commits: InferredCommit[];
  /** Other worktrees of the session's repository. */
  worktrees: string[];
  /** The directories in which the session created or cloned another repository. */
  otherRepositories: string[];
}

export interface GitFacts {
  git?: GitFact;
  gitInference?: GitInference;
}
