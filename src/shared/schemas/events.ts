// The stored format of every event. Keys and values are covered by each row's digest, so none can be renamed.

import { z } from 'zod';
import type { NoteCode } from '../codes.ts';
import { archiveBodySchema, checkpointBodySchema, decisionBodySchema, undoBodySchema } from './compaction-events.ts';
import { createCodeSchema, flagSchema, quantitySchema, seqSchema } from './fields.ts';
import { fileChangeSchema, imageSchema, messageBodySchema } from './message-events.ts';
import { workspaceSnapshotBodySchema } from './workspace-events.ts';

/** The maximum time value of a `Date`. */
const MAX_TIMESTAMP_MS = 8.64e15;

export const formatSchema = z.enum([
  'claude-code',
  'codex',
  'pi',
  'opencode',
  'cline',
  'gemini-cli',
  'openai-chat',
  'anthropic-chat',
  'pleat',
]);
export const turnStatusSchema = z.enum(['completed', 'failed', 'cancelled']);

export const gitStateSchema = z.object({
  /** The top-level directory of the worktree. */
  root: z.string(),
  branch: z.string().nullable(),
  head: z.string().nullable(),
  uncommitted: z.array(
    z.object({
      /** Absolute. */
      path: z.string(),
      change: fileChangeSchema.exclude(['read']),
      /** A fingerprint that changes whenever the file does. */
      stamp: z.string(),
    }),
  ),
  /** The number of files omitted from `uncommitted`. */
  more: quantitySchema,
  /** Newest first, as `<short hash> <subject>`. */
  commits: z.array(z.string()),
});

export const noteBodySchema = z.object({
  type: z.literal('note'),
  level: z.enum(['info', 'warning']),
  code: createCodeSchema<NoteCode>(),
  text: z.string(),
  /** The event that the note refers to. */
  about: seqSchema.optional(),
});

/** The limits of one model that were learned from its responses. The newest event holds all of them. */
export const limitBodySchema = z.object({
  type: z.literal('limit'),
  /** The model id and its configured context window. Changing either resets the limits. */
  key: z.string(),
  window: quantitySchema.optional(),
  maxOutput: quantitySchema.optional(),
  /** Provider-counted tokens per estimated token, from a rejected request. */
  ratio: quantitySchema.optional(),
  /** The provider rejected replayed reasoning, so steps up to this sequence number are sent without theirs. */
  reasoningRejectedThrough: seqSchema.optional(),
});

/** Updates the session's metadata. Absent fields are unchanged. */
const metaBodySchema = z.object({
  type: z.literal('meta'),
  title: z.string().optional(),
  cwd: z.string().optional(),
  format: formatSchema.optional(),
  /** The start of the imported transcript is missing. */
  midSession: flagSchema,
  /** The user chose or accepted the working directory of an imported session. */
  trusted: flagSchema,
});

const instructionsBodySchema = z.object({
  type: z.literal('instructions'),
  text: z.string(),
  /** The absolute paths of the instruction files in `text`. */
  files: z.array(z.string()).optional(),
});

const modelBodySchema = z.object({
  type: z.literal('model'),
  model: z.string(),
  window: quantitySchema,
  maxOutput: quantitySchema.optional(),
});

const turnBodySchema = z.object({
  type: z.literal('turn'),
  status: z.enum(['started', ...turnStatusSchema.options]),
  error: z.string().optional(),
});

const queuedBodySchema = z.object({
  type: z.literal('queued'),
  text: z.string(),
  images: z.array(imageSchema).optional(),
});

const approvalBodySchema = z.object({
  type: z.literal('approval'),
  step: seqSchema,
  callId: z.string(),
  allowed: z.boolean(),
  /** The grant key, when the user chose "always in this session". */
  grant: z.string().optional(),
});

const gitBodySchema = z.object({
  type: z.literal('git'),
  state: gitStateSchema,
  /** The agent's shell command caused every difference from the previous `git` event. */
  afterCommand: flagSchema,
});

/** An imported rewind. Later messages are removed from the context, but their file changes are not reverted. */
const rewindBodySchema = z.object({
  type: z.literal('rewind'),
  /** The last event that stays in the context. */
  after: seqSchema,
  /** The checkpoint that becomes active. */
  restores: seqSchema.nullable(),
});

const pinBodySchema = z.object({
  type: z.literal('pin'),
  text: z.string(),
  /** The event that `text` was copied from, when the user did not type it. */
  source: seqSchema.optional(),
});

const unpinBodySchema = z.object({ type: z.literal('unpin'), pin: seqSchema });

const ruleRemovalBodySchema = z.object({
  /** Removes the rule whose text is `text`. */
  type: z.literal('unrule'),
  text: z.string(),
});

const ruleRestorationBodySchema = z.object({
  /** Makes the removed or revoked rule whose text is `text` active again. */
  type: z.literal('restoreRule'),
  text: z.string(),
});

export const eventBodySchema = z.discriminatedUnion('type', [
  ...messageBodySchema.options,
  checkpointBodySchema,
  archiveBodySchema,
  decisionBodySchema,
  undoBodySchema,
  noteBodySchema,
  limitBodySchema,
  metaBodySchema,
  instructionsBodySchema,
  modelBodySchema,
  turnBodySchema,
  queuedBodySchema,
  approvalBodySchema,
  gitBodySchema,
  rewindBodySchema,
  pinBodySchema,
  unpinBodySchema,
  ruleRemovalBodySchema,
  ruleRestorationBodySchema,
  workspaceSnapshotBodySchema,
]);

export const timestampSchema = z.object({
  /** Unix time in milliseconds. */
  at: z.int().min(0).max(MAX_TIMESTAMP_MS),
});
