import { z } from 'zod';
import type { AttemptFailure, DecisionReason } from '../codes.ts';
import { createCodeSchema, flagSchema, quantitySchema, seqSchema } from './fields.ts';
import { messageBodySchema } from './message-events.ts';

export const authorSchema = z.enum(['model', 'deterministic', 'user', 'imported']);
export const triggerSchema = z.enum(['manual', 'threshold', 'overflow']);

/** An instruction, quoted from user input. */
export const ruleSchema = z.object({
  /** The event that contains `text`. */
  seq: seqSchema,
  text: z.string(),
  /** How it was detected: quoted in a `summary`, or matched by a `wording` pattern. */
  by: z.enum(['summary', 'wording']),
});

export const checkpointBodySchema = z.object({
  type: z.literal('checkpoint'),
  author: authorSchema,
  /** An emergency compaction with no model call. It is omitted from the list of checkpoints. */
  trim: flagSchema,
  /** The previously active checkpoint, which an undo restores. */
  parent: seqSchema.nullable(),
  /** The checkpoint with the previous summary, which this one updates. */
  basis: seqSchema.nullable(),
  /** The last compacted event. */
  through: seqSchema,
  /** The digest of event `through`. */
  digest: z.string(),
  /** Null when another agent encrypted it. Such a checkpoint is displayed and never becomes active. */
  summary: z.string().nullable(),
  /** `summary` is null because the transcript lacks it, not because it is encrypted. */
  summaryMissing: flagSchema,
  /** As sent to the model: escaped and masked. It excludes `rules`, because the user can remove those. */
  appendix: z.string(),
  rules: z.array(ruleSchema),
  /** Revocations that the summary proposed: the rule's `text`, and the later user input that it quoted as evidence. */
  revocations: z.array(z.object({ text: z.string(), seq: seqSchema })).optional(),
  /** Compacted user messages whose turn was unfinished. They are repeated verbatim after the summary message. */
  live: z.array(seqSchema),
  /** The `archive` event of the same compaction, which an undo also reverts. */
  archive: seqSchema.optional(),
  model: z.string().optional(),
  focus: z.string().optional(),
  /** Events up to this one were not sent to the summarizer, so only the facts cover them. */
  unreadThrough: seqSchema.optional(),
  tokensBefore: quantitySchema.optional(),
  tokensAfter: quantitySchema.optional(),
});

/** `body` replaces event `seq` in requests. A later stub for the same event takes precedence. */
export const storedStubSchema = z.object({ seq: seqSchema, body: messageBodySchema });

export const archiveBodySchema = z.object({
  type: z.literal('archive'),
  /** The stubs. */
  standIns: z.array(storedStubSchema),
});

/** One summarizer request and its outcome. */
export const attemptSchema = z.object({
  model: z.string(),
  /** The number of this chunk of the messages to summarize. `parts` is the chunk count. */
  part: quantitySchema,
  parts: quantitySchema,
  finishReason: z.string().nullable(),
  inputTokens: quantitySchema.nullable(),
  outputTokens: quantitySchema.nullable(),
  validation: createCodeSchema<'ok' | AttemptFailure>(),
  /** A description of the failure, such as "the summary stopped mid-sentence". */
  detail: z.string().optional(),
  /** The text of the rejected response, masked. */
  rejected: z.string().optional(),
  durationMs: z.number(),
  cost: quantitySchema.optional(),
});

export const decisionBodySchema = z.object({
  type: z.literal('decision'),
  trigger: triggerSchema,
  decision: z.enum(['replaced', 'unchanged', 'failedOpen', 'trimmed', 'archived']),
  reason: createCodeSchema<DecisionReason>().optional(),
  detail: z.string().optional(),
  tokensBefore: quantitySchema,
  tokensAfter: quantitySchema,
  /** The checkpoint that the compaction appended. */
  checkpoint: seqSchema.optional(),
  /** The number of compacted or archived events. */
  events: quantitySchema.optional(),
  attempts: z.array(attemptSchema),
  durationMs: z.number(),
  cost: quantitySchema.optional(),
});

export const undoBodySchema = z.object({
  type: z.literal('undo'),
  checkpoint: seqSchema,
  /** The checkpoint that becomes active. */
  restores: seqSchema.nullable(),
  /** The `archive` event that is reverted with `checkpoint`. */
  archive: seqSchema.optional(),
});
