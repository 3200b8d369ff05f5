import type { DecisionBody } from './events.ts';

/** `learned`: from a context overflow or a truncation. `session`: the context window that the session last used. */
export type WindowSource = 'setting' | 'server' | 'learned' | 'catalogue' | 'session' | 'default';

export const CONTEXT_KINDS = [
  'instructions',
  'tools',
  'pins',
  'summary',
  'appendix',
  'messages',
  'results',
  'stubs',
] as const;
export type ContextKind = (typeof CONTEXT_KINDS)[number];

export interface Meter {
  /** The token count of the next request. It can exceed `window` until the session is compacted. */
  tokens: number;
  window: number;
  windowSource: WindowSource;
  /** The tokens that are reserved for the response. */
  reserve: number;
  /** The compaction threshold in tokens. Null when automatic compaction is off or paused. */
  thresholdTokens: number | null;
  /** True when `tokens` is based on the provider's last usage report and not only on an estimate. */
  isCalibrated: boolean;
  /** The token count of each kind. The sum equals `tokens`. */
  parts: Record<ContextKind, number>;
}

export interface CompactResult
  extends Pick<DecisionBody, 'reason' | 'detail' | 'tokensBefore' | 'tokensAfter' | 'checkpoint'> {
  decision: 'replaced' | 'unchanged' | 'failedOpen' | 'previewed';
}
