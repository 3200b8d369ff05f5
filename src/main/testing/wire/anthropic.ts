import {
  CACHED_TOKENS,
  checkContextWindow,
  checkOutputLimit,
  computeSignature,
  filterByType,
  OUTPUT_TOKENS,
  type WireFormat,
} from './format.ts';

/** `thinking` lists the accepted values of `thinking.type`. A model without `disabled` always thinks. */
const MODELS = {
  'claude-opus-5-6': { window: 1_000_000, maxOutput: 128_000, thinking: ['adaptive'] },
  'claude-opus-4-8': { window: 1_000_000, maxOutput: 128_000, thinking: ['adaptive', 'disabled'] },
  'claude-haiku-4-5': { window: 200_000, maxOutput: 64_000, thinking: ['enabled', 'disabled'] },
  'claude-sonnet-4-5': { window: 200_000, maxOutput: 64_000, thinking: ['enabled', 'disabled'] },
  'claude-3-5-haiku-latest': { window: 200_000, maxOutput: 8192, thinking: [] },
};

const isThinking = (sendBlock) => sendBlock?.type === 'thinking';
const isTurnStart = ({ role, content }) => role === 'user' && filterByType(content, 'tool_result').length === 0;
const getCurrentTurn = (messages) => messages.slice(messages.findLastIndex(isTurnStart) + 1);

/** For each index, a digest of everything that precedes that message. The last is that of the whole request. */
function digestPrefixes({ model, system, tools, messages }): string[] {
  const digests = [computeSignature(model, system, tools)];
  for (const message of messages) digests.push(computeSignature(digests.at(-1), message));
  return digests;
}

function isThinkingEnabled({ model, thinking, messages, betas }): boolean {
  if (thinking?.type === 'enabled') return isTurnStart(messages.at(-1)) || /interleaved/.test(betas);
  return thinking?.type === 'adaptive' || String(MODELS[model].thinking) === 'adaptive';
}

const isThinkingDisplayed = ({ thinking }) => thinking?.type === 'enabled' || thinking?.display === 'summarized';

function checkThinkingOptions({ model, thinking, output_config, max_tokens, messages }): string | undefined {
  const acceptedTypes = MODELS[model].thinking;
  if (thinking && !acceptedTypes.includes(thinking.type))
    return `"thinking.type.${thinking.type}" is not supported for this model.`;
  if (output_config?.effort && !acceptedTypes.includes('adaptive'))
    return 'This model does not support the effort parameter.';
  const turn = getCurrentTurn(messages);
  if (thinking?.type === 'disabled' && turn.some(({ content }) => content.some(isThinking))) {
    return 'When thinking is disabled, an assistant message in the final position cannot contain thinking blocks.';
  }
  if (thinking?.type !== 'enabled') return undefined;
  if (thinking.budget_tokens < 1024 || thinking.budget_tokens >= max_tokens)
    return 'thinking.budget_tokens is out of range.';
  // The API itself now disables thinking in this case. Rejecting it makes that visible in a test.
  if (turn.length > 0 && !isThinking(turn[0].content[0]))
    return 'A final assistant message must start with a thinking block.';
}

function checkMessages(body): string | undefined {
  const { messages } = body;
  if (JSON.stringify(body).split('"cache_control"').length > 5) return 'A maximum of 4 cache marks may be set.';
  if (messages.at(-1).role !== 'user') return 'The conversation must end with a user message.';
  const prefixes = digestPrefixes(body);
  for (const [index, { role, content }] of messages.entries()) {
    if (role !== (index % 2 ? 'assistant' : 'user')) return 'Roles must alternate.';
    const isBlank = ({ type, text }, position) =>
      type === 'text' && (isThinking(content[position + 1]) ? !text : !text.trim());
    if (content.length === 0 || content.some(isBlank)) return 'Empty content.';
    const calls = filterByType(messages[index - 1]?.content ?? [], 'tool_use').map(({ id }) => id);
    if (String(calls) !== String(filterByType(content, 'tool_result').map((result) => result.tool_use_id))) {
      return 'Each tool_use needs its tool_result in the next message.';
    }
    const isInvalid = (sendBlock, position) =>
      isThinking(sendBlock) && sendBlock.signature !== computeSignature(prefixes[index], position, sendBlock.thinking);
    if (content.some(isInvalid)) return `messages.${index}: Invalid signature in thinking block`;
  }
}

/** Signs each thinking block over its index, the model, the system prompt, the tools and every message before it. */
export const ANTHROPIC_WIRE_FORMAT: WireFormat = {
  path: /^\/v1\/messages$/,
  keyHeader: 'x-api-key',
  getValidationError(body, inputTokens = 0) {
    const { window, maxOutput } = MODELS[body.model];
    return (
      checkOutputLimit('max_tokens', body.max_tokens, maxOutput) ??
      checkContextWindow(inputTokens, body.max_tokens, window) ??
      checkMessages(body) ??
      checkThinkingOptions(body)
    );
  },
  countReplayedReasoning: ({ messages }) => messages.flatMap(({ content }) => filterByType(content, 'thinking')).length,
  stream(sendEvent, { id, tokens, reasoning, text, calls = [], finishReason }, body) {
    const sendTypedEvent = (type: string, fields = {}) => sendEvent({ type, ...fields }, type);
    const usage = {
      input_tokens: tokens - 2 * CACHED_TOKENS,
      cache_read_input_tokens: CACHED_TOKENS,
      cache_creation_input_tokens: CACHED_TOKENS,
    };
    sendTypedEvent('message_start', { message: { id, model: body.model, role: 'assistant', usage } });
    let index = 0;
    const sendBlock = (content_block: object, ...deltas: object[]) => {
      sendTypedEvent('content_block_start', { index, content_block });
      for (const delta of deltas) sendTypedEvent('content_block_delta', { index, delta });
      sendTypedEvent('content_block_stop', { index: index++ });
    };
    const prefix = digestPrefixes(body).at(-1);
    for (const reasoningText of isThinkingEnabled(body) ? [reasoning ?? []].flat() : []) {
      if (index > 0) sendBlock({ type: 'text', text: '' });
      const thinking = isThinkingDisplayed(body) ? reasoningText : '';
      sendBlock(
        { type: 'thinking', thinking: '' },
        { type: 'thinking_delta', thinking },
        { type: 'signature_delta', signature: computeSignature(prefix, index, thinking) },
      );
    }
    if (text) sendBlock({ type: 'text', text: '' }, { type: 'text_delta', text });
    for (const [position, { tool, input }] of calls.entries()) {
      sendBlock(
        { type: 'tool_use', id: `toolu_${id}_${position}`, name: tool, input: {} },
        { type: 'input_json_delta', partial_json: JSON.stringify(input) },
      );
    }
    if (finishReason === null) return;
    const stop_reason = finishReason ?? (calls.length > 0 ? 'tool_use' : 'end_turn');
    sendTypedEvent('message_delta', { delta: { stop_reason }, usage: { output_tokens: OUTPUT_TOKENS } });
    sendTypedEvent('message_stop');
  },
};
