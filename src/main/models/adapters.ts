import { createHash } from 'node:crypto';
import type { LanguageModel, ModelMessage, SystemModelMessage } from 'ai';
import type { ModelRequest } from '../../shared/model.ts';
import type { Provider } from '../../shared/settings.ts';
import { addCacheMarks, insertTurnBoundaries } from './anthropic-messages.ts';
import {
  adaptMessagesForChatServer,
  adaptRequestBodyForHost,
  mergeConsecutiveMessages,
  prependEmptyReasoningPart,
  removeReasoningParts,
} from './chat-messages.ts';
import { createArgumentStringifyingFetch } from './chat-stream.ts';
import {
  getAnthropicReasoning,
  getCompatibleReasoning,
  getDeepSeekReasoning,
  getGoogleReasoning,
  getOpenAiReasoning,
  type ReasoningOptions,
  type ReasoningSupport,
} from './reasoning.ts';

/** OpenRouter converts an effort to a thinking budget for Claude 4.5 and earlier. */
const OPENROUTER_BUDGET_MODELS = /^anthropic\/claude-(?:3\.7|[a-z]+-4(?:\.[0-5])?(?:$|:))/;

interface Connection {
  baseURL: string;
  apiKey: string | undefined;
  fetch: typeof fetch;
}

/** The provider-specific arguments of `streamText`. */
interface ProviderCallOptions extends ReasoningOptions {
  model: LanguageModel;
  messages: ModelMessage[];
  instructions?: SystemModelMessage;
}

type Adapter = (
  name: string,
  connection: Connection,
  request: ModelRequest,
  support: ReasoningSupport,
) => Promise<ProviderCallOptions>;

/** Each adapter imports its package on first use, so that a command that calls no model starts faster. */
export const ADAPTERS: Record<Provider | 'compatible', Adapter> = {
  async anthropic(name, connection, request, support) {
    const { createAnthropic } = await import('@ai-sdk/anthropic');
    const { mode, ...options } = getAnthropicReasoning(request, support);
    let { messages } = request;
    if (mode === 'budget') messages = insertTurnBoundaries(messages);
    if (mode === 'disabled') messages = messages.map(removeReasoningParts);
    // Cache writes cost extra, and a summarizer request, which has no tools, is never reused as a prefix.
    const prompt = request.tools?.length ? addCacheMarks(request.instructions, messages) : { messages };
    return { model: createAnthropic(connection)(name), ...options, ...prompt };
  },

  async openai(name, connection, request) {
    const { instructions, messages } = request;
    const { createOpenAI } = await import('@ai-sdk/openai');
    const promptCacheKey = `pleat-${createHash('sha256').update(instructions).digest('hex').slice(0, 32)}`;
    // Stored items would be sent by reference, so archiving one would have no effect. With `store: false`, the SDK
    // requests encrypted reasoning from reasoning models.
    const options = getOpenAiReasoning(request);
    const providerOptions = { openai: { ...options.providerOptions?.openai, store: false, promptCacheKey } };
    return { model: createOpenAI(connection).responses(name), messages, ...options, providerOptions };
  },

  async google(name, connection, request, support) {
    const { createGoogle } = await import('@ai-sdk/google');
    const options = getGoogleReasoning(name, request, support);
    return { model: createGoogle(connection)(name), messages: request.messages, ...options };
  },

  async deepseek(name, connection, request, support) {
    const { createDeepSeek } = await import('@ai-sdk/deepseek');
    const messages = mergeConsecutiveMessages(request.messages).map(prependEmptyReasoningPart);
    return { model: createDeepSeek(connection)(name), messages, ...getDeepSeekReasoning(request, support) };
  },

  async compatible(name, connection, request, support) {
    const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible');
    const { hostname } = new URL(connection.baseURL);
    const provider = createOpenAICompatible({
      ...connection,
      fetch: createArgumentStringifyingFetch(connection.fetch),
      name: 'compatible',
      includeUsage: true,
      transformRequestBody: (body) => ({
        ...adaptRequestBodyForHost(body, hostname),
        ...getCompatibleReasoning(request, support),
      }),
    });
    const isReasoningRequested =
      support?.control === 'openrouter' && request.effort !== undefined && request.effort !== 'off';
    const hasThinkingBudget = isReasoningRequested && OPENROUTER_BUDGET_MODELS.test(name);
    const messages = hasThinkingBudget ? insertTurnBoundaries(request.messages) : request.messages;
    return { model: provider(name), messages: adaptMessagesForChatServer(messages, name, hostname) };
  },
};
