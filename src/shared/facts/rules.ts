import type { Rule } from '../events.ts';

export interface RuleFact extends Rule {
  /** Unique in its session, and stable. */
  id: string;
  status: 'active' | 'revoked';
  /** The user message that revoked or replaced it, or the `unrule` event that removed it. */
  revokedBy?: number;
  /** `revokedBy` is an `unrule` event, which a rewind does not revert. */
  isRemoved?: true;
  /** The `restoreRule` event that made it active again. */
  restoredBy?: number;
  /** For a repeated rule, the input that first stated it. `seq` is the latest. */
  firstSeq?: number;
  /** The checkpoint that added it. Undoing that checkpoint discards it. */
  proposedBy?: number;
  /** The checkpoint that revoked it. Undoing that checkpoint makes it active again. */
  revocationProposedBy?: number;
}

export interface RuleFacts {
  /** Oldest first, so a later one overrides an earlier one. A restored rule counts from its restoration. */
  rules: RuleFact[];
  /** The user inputs with a sentence that is no rule but may be an instruction, ascending. */
  notableInputs?: number[];
}
