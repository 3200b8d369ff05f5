import type { JsonObject, ProviderMetadata } from '../../shared/events.ts';
import type { ModelRequest } from '../../shared/model.ts';
import type { Effort } from '../../shared/settings.ts';

/** In ascending order. `minimal` is not a user setting: it is the nearest level to `off` on some models. */
export const REASONING_LEVELS = ['off', 'minimal', 'low', 'medium', 'high'] as const;
type ReasoningLevel = (typeof REASONING_LEVELS)[number];

/** How a model's reasoning is configured. Null: the model does not reason. Undefined: unknown. */
export type ReasoningSupport =
  | {
      /** `budget` is a token count, `level` a named effort, and `openrouter` that gateway's `reasoning` object. */
      control: 'budget' | 'level' | 'openrouter';
      levels: readonly ReasoningLevel[];
    }
  | null
  | undefined;

/** The reasoning arguments of `streamText`. */
export interface ReasoningOptions {
  /** The AI SDK's portable option. */
  reasoning?: Exclude<ReasoningLevel, 'off'> | 'none';
  providerOptions?: ProviderMetadata;
  maxOutputTokens?: number;
}

/** Used where a model does not reason unless a level is requested. */
const DEFAULT_EFFORT = 'medium';
const THINKING_BUDGETS = { low: 2048, medium: 8192, high: 16_384 };
const MIN_THINKING_BUDGET = 1024;
/** Without it, a model with a thinking budget reasons only in the first step of a turn. */
const INTERLEAVED_THINKING_BETA = 'interleaved-thinking-2025-05-14';

/** A tie selects the higher level, and only `off` selects `off`. */
function findNearestLevel(effort: Effort, support: ReasoningSupport): ReasoningLevel {
  const getDistance = (level: ReasoningLevel) =>
    Math.abs(REASONING_LEVELS.indexOf(level) - REASONING_LEVELS.indexOf(effort));
  const candidates = (support?.levels ?? []).filter((level) => level !== 'off' || effort === 'off');
  return candidates.toReversed().sort((a, b) => getDistance(a) - getDistance(b))[0] ?? effort;
}

const toWireLevel = (level: ReasoningLevel) => (level === 'off' ? 'none' : level);

/** `mode` determines which thinking blocks the request may contain. In `default` mode, the model decides. */
export function getAnthropicReasoning(
  { effort, maxOutputTokens }: ModelRequest,
  support: ReasoningSupport,
): ReasoningOptions & { mode: 'default' | 'disabled' | 'budget' } {
  if (support?.control === 'level') {
    if (effort === undefined) return { mode: 'default' };
    const thinking = { type: 'adaptive', display: 'summarized' };
    if (effort === null) return { mode: 'default', providerOptions: { anthropic: { thinking } } };
    const level = findNearestLevel(effort, support);
    return { mode: level === 'off' ? 'disabled' : 'default', reasoning: toWireLevel(level) };
  }
  if (support === null) return { mode: 'disabled' };
  if (effort === 'off') return { mode: 'disabled', reasoning: 'none' };
  if (!support && !effort) return { mode: 'default' };
  if (effort === undefined) return { mode: 'disabled' };

  // A changed budget invalidates the prompt cache, so a reduced one is rounded down to a power of two.
  const maxBudget = 2 ** Math.floor(Math.log2(maxOutputTokens / 2));
  const budgetTokens = Math.min(THINKING_BUDGETS[effort ?? DEFAULT_EFFORT], maxBudget);
  if (budgetTokens < MIN_THINKING_BUDGET) return { mode: 'disabled' };
  return {
    mode: 'budget',
    providerOptions: {
      anthropic: { thinking: { type: 'enabled', budgetTokens }, anthropicBeta: [INTERLEAVED_THINKING_BETA] },
    },
    // The SDK adds the budget to `max_tokens`, which could then exceed the context window.
    maxOutputTokens: maxOutputTokens - budgetTokens,
  };
}

/** The SDK selects the nearest level, and sends neither option to a model that does not reason. */
export function getOpenAiReasoning({ effort, omitReasoningSummary }: ModelRequest): ReasoningOptions {
  if (effort === undefined) return {};
  const reasoningSummary = effort === 'off' || omitReasoningSummary ? null : 'auto';
  return { reasoning: toWireLevel(effort ?? DEFAULT_EFFORT), providerOptions: { openai: { reasoningSummary } } };
}

export function getGoogleReasoning(name: string, request: ModelRequest, support: ReasoningSupport): ReasoningOptions {
  if (request.effort === undefined || !support) return {};
  // The Flash-Lite models do not reason by default.
  const effort = request.effort ?? (name.includes('-lite') ? DEFAULT_EFFORT : null);
  const createOptions = (thinkingConfig: JsonObject) => ({ providerOptions: { google: { thinkingConfig } } });
  if (effort === null) return createOptions({ includeThoughts: true });
  if (support.control === 'level') {
    return createOptions({ includeThoughts: true, thinkingLevel: findNearestLevel(effort, support) });
  }
  return effort === 'off' ? { reasoning: 'none' } : { reasoning: effort, ...createOptions({ includeThoughts: true }) };
}

export function getDeepSeekReasoning({ effort }: ModelRequest, support: ReasoningSupport): ReasoningOptions {
  if (effort === undefined || (effort === null && !support)) return {};
  if (effort === 'off') return { reasoning: 'none' };
  const reasoningEffort = effort ? findNearestLevel(effort, support) : undefined;
  return { providerOptions: { deepseek: { thinking: { type: 'enabled' }, reasoningEffort } } };
}

/** The fields of a chat-completions body. An unknown server gets one only when the user has set `effort`. */
export function getCompatibleReasoning({ effort }: ModelRequest, support: ReasoningSupport): JsonObject {
  if (effort === undefined || support === null) return {};
  const level = effort && toWireLevel(findNearestLevel(effort, support));
  if (support?.control === 'openrouter') return { reasoning: level ? { effort: level } : { enabled: true } };
  return level ? { reasoning_effort: level } : {};
}
