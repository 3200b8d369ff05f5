import { z } from 'zod';
import { flagSchema, jsonObjectSchema, quantitySchema, seqSchema } from './fields.ts';

export const imageSchema = z.object({
  mediaType: z.string(),
  /** Base64. */
  data: z.string(),
});

export const usageSchema = z.object({
  /** All input tokens of the request, cached tokens included. */
  input: quantitySchema,
  output: quantitySchema,
  cacheRead: quantitySchema.optional(),
  cacheWrite: quantitySchema.optional(),
  reasoning: quantitySchema.optional(),
});

/** Signatures and item ids, keyed by provider. They are replayed to the model that produced them. */
export const providerMetadataSchema = z.record(z.string(), jsonObjectSchema);

export const toolCallSchema = z.object({
  type: z.literal('call'),
  /** Unique within its step. */
  id: z.string(),
  tool: z.string(),
  input: jsonObjectSchema,
  /** The raw arguments, when they were not a JSON object. */
  invalid: z.string().optional(),
  metadata: providerMetadataSchema.optional(),
});

export const partSchema = z.discriminatedUnion('type', [
  z.object({ type: z.enum(['text', 'reasoning']), text: z.string(), metadata: providerMetadataSchema.optional() }),
  toolCallSchema,
]);

/** One complete model response, so that its parallel tool calls cannot be separated. */
export const stepBodySchema = z.object({
  type: z.literal('step'),
  parts: z.array(partSchema),
  model: z.string().optional(),
  usage: usageSchema.optional(),
  /** In US dollars. */
  cost: quantitySchema.optional(),
  finishReason: z.string().optional(),
  rawFinishReason: z.string().optional(),
  /** The request that Pleat sent. Imported steps have none, so their `usage` never calibrates the token estimate. */
  request: z.object({ epoch: z.string(), estimate: quantitySchema, withImages: flagSchema }).optional(),
});

export const fileChangeSchema = z.enum(['created', 'modified', 'deleted', 'read']);
export const taskStatusSchema = z.enum(['pending', 'in_progress', 'done', 'cancelled']);
export const taskSchema = z.object({ id: z.string().optional(), title: z.string(), status: taskStatusSchema });

/** Identifies the content of a file when the agent read or wrote it. */
export const fileVersionSchema = z.object({
  /** SHA-256 of its bytes. */
  digest: z.string(),
  /** The first and last line of this content that the agent has read, inclusive. Null is the end of the file. */
  seenLines: z.tuple([z.int().nonnegative(), z.int().nonnegative().nullable()]).optional(),
});

/** A side effect of a tool call, independent of the tool's name. A failed tool call has changed no file. */
export const effectSchema = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('file'),
    /** Absolute if the working directory is known. */
    path: z.string(),
    change: fileChangeSchema,
    /** Only a range of lines was read. */
    partial: flagSchema,
    /** A command in an import set the file to a version in git. */
    restored: flagSchema,
    version: fileVersionSchema.optional(),
  }),
  z.object({
    kind: z.literal('command'),
    command: z.string(),
    cwd: z.string().optional(),
    /** Null when unknown. */
    exitCode: z.number().nullable(),
    /** The exit code of each stage of the last pipeline. */
    stages: z.array(z.number()).optional(),
    /** The end of the command's output, when the tool result holds other text, such as a calling script's output. */
    output: z.string().optional(),
  }),
  z.object({
    /** A background command started, printed output, or ended. The event's text, or `output`, is its output so far. */
    kind: z.literal('process'),
    id: z.string(),
    state: z.enum(['running', 'ended']),
    /** Set when it starts. */
    command: z.string().optional(),
    cwd: z.string().optional(),
    /** The file that receives its output. */
    log: z.string().optional(),
    /** Absent when unknown. */
    exitCode: z.number().optional(),
    output: z.string().optional(),
  }),
  z.object({ kind: z.literal('tasks'), tasks: z.array(taskSchema) }),
  z.object({
    kind: z.literal('task'),
    id: z.string(),
    title: z.string().optional(),
    status: taskStatusSchema.optional(),
  }),
  z.object({
    /** User input that arrived in a tool result. */
    kind: z.literal('said'),
    /** The kind of user input. `refusal` is the message with which the user denied a tool call. */
    as: z.enum(['answer', 'plan', 'refusal']),
    /** Empty for a denial without a message. */
    text: z.string(),
    /** The denied tool call, such as `Bash: git push`. It is not user input. */
    call: z.string().optional(),
  }),
]);

export const userBodySchema = z.object({
  type: z.literal('user'),
  text: z.string(),
  images: z.array(imageSchema).optional(),
  /** A synthetic message: written by an agent program in the user's role. Sent to the model, but not user input. */
  harness: flagSchema,
  /** A steering message: it was sent during a turn, so it adds to that turn's task and does not replace it. */
  midTurn: flagSchema,
  /** The `queued` event that this message dequeues. */
  delivers: seqSchema.optional(),
  /** In an import: a command that the user ran, a notification, a loaded skill, or the approved plan in `text`. */
  effects: z.array(effectSchema).optional(),
});

export const resultBodySchema = z.object({
  type: z.literal('result'),
  /** The step that contains the tool call. */
  step: seqSchema,
  callId: z.string(),
  tool: z.string(),
  output: z.string(),
  /** A command's complete output, when `output` omits the middle. Search and `recall` read it; requests do not. */
  fullOutput: z.string().optional(),
  images: z.array(imageSchema).optional(),
  isError: flagSchema,
  effects: z.array(effectSchema).optional(),
  /** The unified diff of a write or edit. It is displayed to the user and not sent to the model. */
  diff: z.string().optional(),
});

export const messageBodySchema = z.discriminatedUnion('type', [userBodySchema, stepBodySchema, resultBodySchema]);
