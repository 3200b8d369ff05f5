import { getMessageOrderError } from '../provider.ts';
import {
  CACHED_TOKENS,
  checkContextWindow,
  checkOutputLimit,
  computeSignature,
  OUTPUT_TOKENS,
  type WireFormat,
} from './format.ts';
import { SKIP_SIGNATURE } from './google.ts';

const CHAT_ROUTE = { path: /^\/v1\/chat\/completions$/, keyHeader: 'authorization' };

/** Streams one response. `reasoningDeltas` carry its reasoning in the server's own fields. */
function streamChat(sendEvent, { id, tokens, text, calls = [], finishReason }, reasoningDeltas: object[]): void {
  const sendDelta = (delta: object, finishFields = {}, usage?: object) =>
    sendEvent({ id, choices: [{ index: 0, delta, ...finishFields }], usage });
  for (const delta of [{ role: 'assistant' }, ...reasoningDeltas, { content: text }]) sendDelta(delta);
  for (const [index, { tool, input }] of calls.entries()) {
    const call = { name: tool, arguments: JSON.stringify(input) };
    sendDelta({ tool_calls: [{ index, id: `call_${id}_${index}`, type: 'function', function: call }] });
  }
  if (finishReason === null) return;
  const usage = { prompt_tokens: tokens, completion_tokens: OUTPUT_TOKENS, prompt_cache_hit_tokens: CACHED_TOKENS };
  sendDelta({}, { finish_reason: finishReason ?? (calls.length > 0 ? 'tool_calls' : 'stop') }, usage);
  sendEvent('[DONE]');
}

const createFieldCounter = (field: string) => (body) => body.messages.filter((message) => message[field]).length;

const isDeepSeekThinking = ({ thinking }) => thinking?.type !== 'disabled';

/** In thinking mode, every assistant message with tool calls must include `reasoning_content`. */
export const DEEPSEEK_WIRE_FORMAT: WireFormat = {
  ...CHAT_ROUTE,
  getValidationError(body, inputTokens = 0) {
    const { messages, max_tokens, reasoning_effort = 'high' } = body;
    if (
      isDeepSeekThinking(body) &&
      messages.some((message) => message.tool_calls && message.reasoning_content === undefined)
    ) {
      return 'The reasoning_content in the thinking mode must be passed back to the API.';
    }
    if (!['low', 'high', 'max'].includes(reasoning_effort))
      return `reasoning_effort: unknown variant ${reasoning_effort}`;
    return (
      checkOutputLimit('max_tokens', max_tokens, 384_000) ??
      checkContextWindow(inputTokens, max_tokens, 1_000_000) ??
      getMessageOrderError(messages)
    );
  },
  countReplayedReasoning: createFieldCounter('reasoning_content'),
  stream: (sendEvent, script, body) =>
    streamChat(sendEvent, script, isDeepSeekThinking(body) ? [{ reasoning_content: script.reasoning }] : []),
};

type ChatFormat = WireFormat & { routes: Record<string, () => unknown> };

const STANDARD_FIELDS = [
  'model',
  'betas',
  'messages',
  'tools',
  'tool_choice',
  'max_tokens',
  'stream',
  'stream_options',
];

/** A server that publishes no model metadata, always returns reasoning, and rejects unknown fields. */
function createPlainFormat(): ChatFormat {
  return {
    ...CHAT_ROUTE,
    routes: {},
    getValidationError(body, inputTokens = 0) {
      if (Object.keys(body).some((name) => !STANDARD_FIELDS.includes(name))) return 'Extra inputs are not permitted';
      return checkContextWindow(inputTokens, body.max_tokens, 32_768) ?? getMessageOrderError(body.messages);
    },
    countReplayedReasoning: createFieldCounter('reasoning_content'),
    stream: (sendEvent, script) => streamChat(sendEvent, script, [{ reasoning_content: script.reasoning }]),
  };
}

const OPENROUTER_MODELS = [
  { id: 'google/gemini-3-flash-preview', supported_parameters: ['reasoning'], reasoning: { mandatory: true } },
  { id: 'anthropic/claude-opus-4.8', supported_parameters: ['reasoning'] },
  { id: 'anthropic/claude-haiku-4.5', supported_parameters: ['reasoning'] },
  { id: 'meta-llama/llama-3.3-70b-instruct', supported_parameters: [] },
].map((model) => ({ ...model, top_provider: { context_length: 131_072, max_completion_tokens: 65_536 } }));

/** A model with a thinking budget does not reason in a turn whose first step has no reasoning. */
function isOpenRouterReasoning({ model, reasoning, messages }): boolean {
  const firstStep = messages[messages.findLastIndex(({ role }) => role === 'user') + 1];
  if (model.endsWith('-4.5') && firstStep && !firstStep.reasoning_details) return false;
  return Boolean(reasoning) && reasoning.effort !== 'none';
}

function checkReasoningDetails({ model, messages, tools }): string | undefined {
  let prefix = computeSignature(tools);
  for (const message of messages) {
    const { reasoning_details: details = [], tool_calls: calls } = message;
    const isSigned = ({ id, data }) => id === calls[0].id && [SKIP_SIGNATURE, computeSignature(id)].includes(data);
    if (model.startsWith('google/') && calls && !details.some(isSigned)) {
      return 'Gemini models require OpenRouter reasoning details to be preserved in each request.';
    }
    const isInvalid = ({ format, text, signature }) =>
      format === 'anthropic-claude-v1' && signature !== computeSignature(prefix, text);
    if (details.some(isInvalid)) return 'Invalid signature in thinking block';
    prefix = computeSignature(prefix, message);
  }
}

/** Streams `reasoning_details` in fragments: Gemini's with an encrypted entry, Claude's with a signature of the prefix. */
function createOpenRouterFormat(): ChatFormat {
  return {
    ...CHAT_ROUTE,
    routes: { 'GET /v1/models': () => ({ data: OPENROUTER_MODELS }) },
    getValidationError(body, inputTokens = 0) {
      const { reasoning } = OPENROUTER_MODELS.find(({ id }) => id === body.model);
      if (reasoning?.mandatory && body.reasoning?.effort === 'none') return 'Reasoning is mandatory for this endpoint.';
      return (
        checkOutputLimit('max_tokens', body.max_tokens, 65_536) ??
        checkContextWindow(inputTokens, body.max_tokens, 131_072) ??
        checkReasoningDetails(body) ??
        getMessageOrderError(body.messages)
      );
    },
    countReplayedReasoning: ({ messages }) =>
      messages.filter(({ reasoning_details }) => reasoning_details?.some(({ text }) => text)).length,
    stream(sendEvent, script, body) {
      if (!isOpenRouterReasoning(body) || !script.reasoning) return streamChat(sendEvent, script, []);
      const isGemini = body.model.startsWith('google/');
      const entry = { type: 'reasoning.text', index: 0, format: isGemini ? 'google-gemini-v1' : 'anthropic-claude-v1' };
      const deltas = script.reasoning
        .split(/(?<= )/)
        .map((text) => ({ reasoning: text, reasoning_details: [{ ...entry, text }] }));
      const callId = `call_${script.id}_0`;
      const prefix = body.messages.reduce(
        (digest, message) => computeSignature(digest, message),
        computeSignature(body.tools),
      );
      const finalDetail = isGemini
        ? { ...entry, type: 'reasoning.encrypted', id: callId, data: computeSignature(callId) }
        : { ...entry, signature: computeSignature(prefix, script.reasoning) };
      streamChat(sendEvent, script, [...deltas, { reasoning_details: [finalDetail] }]);
    },
  };
}

/**
 * Reports `window` only once the model is loaded, which any request for the model causes. The real server truncates
 * an input that is too long without an error, or with this one when the user's message is dropped.
 */
function createOllamaFormat({ window = 32_768, hasGenerateRoute = true, canThink = true } = {}): ChatFormat {
  let isLoaded = false;
  const shouldSendReasoning = ({ reasoning_effort }) => canThink && reasoning_effort !== 'none';
  return {
    ...CHAT_ROUTE,
    routes: {
      'GET /v1/models': () => ({ data: [{ id: 'qwen3:8b' }] }),
      'GET /api/ps': () => ({ models: isLoaded ? [{ name: 'qwen3:8b', context_length: window }] : [] }),
      'POST /api/show': () => ({ model_info: { 'qwen3.context_length': 262_144 } }),
      'POST /api/generate'() {
        isLoaded ||= hasGenerateRoute;
        return hasGenerateRoute ? { done: true, done_reason: 'load' } : undefined;
      },
    },
    getValidationError({ model, messages, reasoning_effort = 'none' }, inputTokens = 0) {
      isLoaded = true;
      if (!canThink && reasoning_effort !== 'none') return `"${model}" does not support thinking`;
      if (inputTokens > window) return 'no user query found in messages';
      // The real server ignores this field, and the reasoning is lost.
      if (messages.some((message) => message.reasoning_content)) return 'Unknown field: reasoning_content';
      return getMessageOrderError(messages);
    },
    countReplayedReasoning: createFieldCounter('reasoning'),
    stream: (sendEvent, script, body) =>
      streamChat(sendEvent, script, shouldSendReasoning(body) ? [{ reasoning: script.reasoning }] : []),
  };
}

export const CHAT_FORMATS = {
  plain: createPlainFormat,
  openrouter: createOpenRouterFormat,
  ollama: createOllamaFormat,
};
