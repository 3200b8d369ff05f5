import type { EventOf, Part, ProviderMetadata } from '../../../shared/events.ts';

/** These providers' signatures do not cover the preceding messages. Any other provider's are assumed to. */
const UNBOUND_PROVIDERS = new Set(['openai', 'google', 'compatible']);

/** Whether a step's signatures become invalid when the instructions or an earlier message change. */
export function isBoundToPrefix({ parts }: EventOf<'step'>): boolean {
  return parts.some(({ metadata = {} }) => {
    const details = metadata.compatible?.reasoningDetails;
    const isClaude = (detail: unknown) => /^anthropic/.test(String((detail as { format?: unknown } | null)?.format));
    if (Array.isArray(details) && details.some(isClaude)) return true;
    return Object.keys(metadata).some((provider) => !UNBOUND_PROVIDERS.has(provider));
  });
}

/** The metadata that is no signature, and so is always valid: OpenAI's `phase` marks a preamble or a final answer. */
export function getUnsignedMetadata({ metadata }: Part): ProviderMetadata | undefined {
  const phase = metadata?.openai?.phase;
  return phase ? { openai: { phase } } : undefined;
}

/** Whether `parts[index]` is between two of Anthropic's thinking blocks, which must not become adjacent. */
export function separatesThinkingBlocks(parts: Part[], index: number): boolean {
  const isThinking = (part: Part | undefined) => part?.type === 'reasoning' && part.metadata?.anthropic !== undefined;
  return isThinking(parts[index - 1]) && isThinking(parts[index + 1]);
}
