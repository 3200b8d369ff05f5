import { z } from 'zod';
import { endpointSchema, modelChoiceSchema, settingsSchema } from './settings.ts';

/** Several times the size of the largest context window. */
const MAX_MESSAGE_LENGTH = 16_000_000;
/** In base64 characters. It exceeds the limit of every provider. */
const MAX_IMAGE_LENGTH = 28_000_000;
const MAX_IMAGE_COUNT = 20;

const idSchema = z.string().min(1).max(200);
const pathSchema = z.string().min(1).max(4096);
const shortTextSchema = z.string().max(10_000);
const messageTextSchema = z.string().max(MAX_MESSAGE_LENGTH);
const positiveIntegerSchema = z.int().positive();
/** A caller-chosen id for a long-running call. It identifies the call in `progress` pushes and to `cancel`. */
const jobSchema = idSchema.optional();
const imageInputSchema = z.strictObject({
  // The pipe makes the input type `string`, as in `Image`.
  mediaType: z.string().pipe(z.enum(['image/png', 'image/jpeg', 'image/gif', 'image/webp'])),
  data: z
    .string()
    .max(MAX_IMAGE_LENGTH)
    .refine((data) => !/[^A-Za-z0-9+/=]/.test(data), 'Expected base64'),
});

const noInputSchema = z.unknown().transform(() => undefined);
const sessionInputSchema = z.strictObject({ session: idSchema });
const endpointInputSchema = z.strictObject({ endpoint: endpointSchema });

export const compactOptionsSchema = z.object({
  focus: shortTextSchema.optional(),
  /** Create a deterministic checkpoint, with no model call. */
  noModel: z.boolean().optional(),
  /** The summarizer for this compaction only. */
  model: modelChoiceSchema.optional(),
  /** The cut point: compact every message before this sequence number. */
  before: positiveIntegerSchema.optional(),
  /** Summarize the messages of the active checkpoint again. */
  regenerate: z.boolean().optional(),
  /** Keep the result for the `preview` method, and do not apply it. */
  preview: z.boolean().optional(),
});

/** The input schema of each method of `Api`. */
export const API_INPUT_SCHEMAS = {
  listSessions: noInputSchema,
  createSession: z.strictObject({ cwd: pathSchema }),
  updateSession: sessionInputSchema.extend({ title: z.string().max(500).optional(), cwd: pathSchema.optional() }),
  deleteSession: sessionInputSchema,
  rewindSession: sessionInputSchema.extend({ seq: positiveIntegerSchema }),
  getStatus: sessionInputSchema,
  listEvents: sessionInputSchema.extend({ from: z.int(), to: z.int() }),
  getEvent: sessionInputSchema.extend({ seq: positiveIntegerSchema }),
  sendMessage: sessionInputSchema.extend({
    text: messageTextSchema,
    images: z.array(imageInputSchema).max(MAX_IMAGE_COUNT).optional(),
  }),
  resumeTurn: sessionInputSchema,
  stopTurn: sessionInputSchema,
  answerApproval: sessionInputSchema.extend({
    approval: shortTextSchema,
    answer: z.enum(['allow', 'always', 'deny']),
    message: shortTextSchema.optional(),
  }),
  waitForTurn: sessionInputSchema,
  compactSession: sessionInputSchema.extend(compactOptionsSchema.shape),
  cancelCompaction: sessionInputSchema,
  getPreview: sessionInputSchema,
  applyPreview: sessionInputSchema,
  discardPreview: sessionInputSchema,
  editSummary: sessionInputSchema.extend({ summary: messageTextSchema }),
  undoCheckpoint: sessionInputSchema,
  addPin: sessionInputSchema.extend({ text: messageTextSchema.optional(), source: positiveIntegerSchema.optional() }),
  removePin: sessionInputSchema.extend({ pin: positiveIntegerSchema }),
  listRules: sessionInputSchema,
  removeRule: sessionInputSchema.extend({ id: idSchema }),
  restoreRule: sessionInputSchema.extend({ id: idSchema }),
  getContext: sessionInputSchema,
  listContextParts: sessionInputSchema,
  getContextPartText: sessionInputSchema.extend({ key: z.string().max(100) }),
  listArchivedSeqs: sessionInputSchema,
  listCheckpoints: sessionInputSchema,
  getCheckpoint: sessionInputSchema.extend({ id: positiveIntegerSchema, auditOnly: z.boolean().optional() }),
  getVerdict: sessionInputSchema.extend({ id: positiveIntegerSchema }),
  getFacts: sessionInputSchema,
  listDecisions: sessionInputSchema,
  getChartPoints: sessionInputSchema,
  getDiagnosticsReport: sessionInputSchema,
  searchEvents: z.strictObject({
    session: idSchema.optional(),
    query: shortTextSchema,
    limit: positiveIntegerSchema.optional(),
    job: jobSchema,
  }),
  verifyLedger: z.strictObject({ session: idSchema.optional(), job: jobSchema }),
  createBackup: z.strictObject({ path: pathSchema, job: jobSchema }),
  importFile: z.strictObject({
    path: pathSchema,
    key: idSchema.optional(),
    follow: z.boolean().optional(),
    job: jobSchema,
  }),
  importSample: noInputSchema,
  discoverSessions: noInputSchema,
  listFollowedSessions: noInputSchema,
  getHandoff: sessionInputSchema,
  cancelJob: z.strictObject({ job: idSchema }),
  getSettings: noInputSchema,
  saveSettings: settingsSchema.partial(),
  getKeyStatus: endpointInputSchema,
  requireKey: z.strictObject({ model: modelChoiceSchema }),
  saveKey: endpointInputSchema.extend({ key: shortTextSchema }),
  listModels: endpointInputSchema,
  testModel: z.strictObject({ model: modelChoiceSchema }),
};
