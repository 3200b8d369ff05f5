import type { z } from 'zod';
import type { endpointSchema, modelChoiceSchema, settingsSchema } from './schemas/settings.ts';
import type { Effort } from './setting-values.ts';

export type { WindowSource } from './context.ts';
export * from './setting-values.ts';

export type ModelChoice = z.infer<typeof modelChoiceSchema>;
export type Endpoint = z.infer<typeof endpointSchema>;
export type Settings = z.infer<typeof settingsSchema>;

export const DEFAULT_SETTINGS: Settings = {
  model: null,
  summarizer: null,
  effort: null,
  passEnv: [],
  firstTokenTimeoutSeconds: null,
  idleTimeoutSeconds: null,
  autoCompact: true,
  threshold: 0.8,
  theme: 'system',
};

/** The CLI's common flags. `baseUrl` and `window` apply to both models. */
export interface Overrides {
  model?: string;
  summarizer?: string;
  baseUrl?: string;
  window?: number;
  effort?: Effort;
}
