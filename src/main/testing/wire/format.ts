import { createHash } from 'node:crypto';
import type { HttpExchange } from '../loopback.ts';
import type { ScriptedResponse } from '../provider.ts';

type ResponseScript = ScriptedResponse & { id: string; tokens: number };

/** One provider's request validation and response streaming. */
export interface WireFormat {
  path: RegExp;
  keyHeader: string;
  /** Returns the validation error for which the provider would respond with status 400. */
  getValidationError(body, inputTokens?: number): string | undefined;
  /** Returns the number of reasoning blocks that the request replays. */
  countReplayedReasoning(body): number;
  stream(sendEvent: HttpExchange['sendEvent'], script: ResponseScript, body): void;
}

export const OUTPUT_TOKENS = 20;
export const CACHED_TOKENS = 5;

/** `cache_control` is excluded from the signature, because its position changes between requests. */
export function computeSignature(...values: unknown[]): string {
  const json = JSON.stringify(values, (name, value) => (name === 'cache_control' ? undefined : value));
  return createHash('sha256').update(json).digest('base64');
}

export const filterByType = (items, type: string) => items.filter((item) => item.type === type);

export function checkOutputLimit(name: string, requested: number, maximum: number): string | undefined {
  return requested > maximum ? `${name} must be less than or equal to ${maximum}` : undefined;
}

export function checkContextWindow(inputTokens: number, outputTokens: number, window: number): string | undefined {
  if (inputTokens + outputTokens <= window) return undefined;
  return `input length and max_tokens exceed context limit: ${inputTokens} + ${outputTokens} > ${window}`;
}
