// In every fact, `seq` is the event that last established it.

import type { Task } from './events.ts';
import type { CheckFacts } from './facts/checks.ts';
import type { FileFacts } from './facts/files.ts';
import type { GitFacts } from './facts/git.ts';
import type { RuleFacts } from './facts/rules.ts';

export type { CheckFact, ProcessFact } from './facts/checks.ts';
export type { FileFact } from './facts/files.ts';
export type { GitFact } from './facts/git.ts';
export type { RuleFact } from './facts/rules.ts';

export interface TaskFact extends Task {
  seq: number;
}

/**
 * Increment this when the shape of `Facts` or the reducer's output changes. Stored facts snapshots of any other
 * version are ignored, which costs one replay.
 */
export const FACTS_VERSION = 3;

/** The state derived from the events up to and including `through`. None of it is model-generated. */
export interface Facts extends FileFacts, CheckFacts, GitFacts, RuleFacts {
  through: number;
  cwd?: string;
  midSession: boolean;
  tasks: TaskFact[];
  /** The sequence number of the newest tool result with a `command` effect. */
  lastCommand?: number;
  /** User inputs: their count, and the sequence numbers of the first and of the most recent ones, ascending. */
  said: { count: number; first?: number; recent: number[] };
}

/** Text that the user typed, in a message or in a tool result. */
export interface UserInput {
  seq: number;
  /** The text of a `denial` is the tool call that the user denied. A `refusal` is the message typed with it. */
  as: 'message' | 'answer' | 'plan' | 'refusal' | 'denial';
  text: string;
}

export type AuditStatus = 'mentioned' | 'missing' | 'unsupported' | 'contradicted';

/** One fact or claim, compared with a summary. */
export interface Finding {
  kind: 'check' | 'task' | 'file' | 'rule';
  /** A file's path, a check's command, a task's title or a rule's text. */
  subject: string;
  status: AuditStatus;
  /** One sentence for display, such as "Edited 4 times, and the summary does not name it." */
  detail: string;
  /** The event that is the fact's evidence. An unsupported claim has none. */
  seq?: number;
  /** The ranges of the summary's text that mention `subject`. */
  ranges: { start: number; end: number }[];
}

export interface Audit {
  /** Sorted by descending severity. */
  findings: Finding[];
  /** Claims that cannot be checked, because the transcript starts mid-session. */
  unchecked: string[];
}

export interface Verdict {
  severity: 'good' | 'warning' | 'bad' | 'unknown';
  /** One line, such as "Omits a failing check and 2 changed files." */
  text: string;
  counts: Record<AuditStatus, number>;
}
