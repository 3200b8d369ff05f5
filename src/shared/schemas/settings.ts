import { z } from 'zod';
import { EFFORTS, MAX_TIMEOUT_SECONDS, PROVIDERS } from '../setting-values.ts';

const urlSchema = z.string().max(2000);
const timeoutSchema = z.number().positive().max(MAX_TIMEOUT_SECONDS).nullable();
/** `NAME=value` is rejected, so that no credential is stored in the file. */
const variableNameSchema = z
  .string()
  .trim()
  .max(200)
  .regex(/^[^\s=]+$/, 'Expected the name of an environment variable, without "=" or a value');

export const modelChoiceSchema = z.object({
  /** `provider/model`, or with `baseUrl` that server's own model id. */
  id: z.string().trim().max(500),
  /** An OpenAI-compatible chat-completions server. */
  baseUrl: urlSchema.optional(),
  /** The context window in tokens, when the user sets it. */
  window: z.int().min(1).max(100_000_000).optional(),
});

/** The service that an API key is for: a provider, or an OpenAI-compatible server. */
export const endpointSchema = z.union(
  [z.strictObject({ provider: z.enum(PROVIDERS) }), z.strictObject({ baseUrl: urlSchema })],
  `Expected either \`baseUrl\` or \`provider\` (${PROVIDERS.join(', ')})`,
);

export const settingsSchema = z.object({
  model: modelChoiceSchema.nullable(),
  /** Null selects `model`. */
  summarizer: modelChoiceSchema.nullable(),
  /** The reasoning effort of the agent's requests. Null selects the default for the model. */
  effort: z.enum(EFFORTS).nullable(),
  /** Environment variables that the agent's commands inherit although their names denote credentials. */
  passEnv: z.array(variableNameSchema).max(200),
  /** The timeout until a response's first output. Null derives it from the idle timeout and the request. */
  firstTokenTimeoutSeconds: timeoutSchema,
  /** The timeout between two outputs of a response. Null selects `DEFAULT_IDLE_TIMEOUT_SECONDS`. */
  idleTimeoutSeconds: timeoutSchema,
  autoCompact: z.boolean(),
  /** The fraction of the available tokens above which automatic compaction starts. */
  threshold: z.number().min(0.1).max(1),
  theme: z.enum(['system', 'light', 'dark']),
});
