export const PROVIDERS = ['anthropic', 'openai', 'google', 'deepseek'] as const;
export type Provider = (typeof PROVIDERS)[number];

export const EFFORTS = ['off', 'low', 'medium', 'high'] as const;
export type Effort = (typeof EFFORTS)[number];

export const DEFAULT_IDLE_TIMEOUT_SECONDS = 300;
export const MAX_TIMEOUT_SECONDS = 86_400;
