import {
  CACHED_TOKENS,
  checkOutputLimit,
  computeSignature,
  filterByType,
  OUTPUT_TOKENS,
  type WireFormat,
} from './format.ts';

/** The first of `efforts` is the default. */
const MODELS = {
  'gpt-6.3-astra': { maxOutput: 128_000, efforts: ['medium', 'low', 'high'], hasPhase: true },
  'gpt-5.4': { maxOutput: 128_000, efforts: ['none', 'low', 'medium', 'high'], hasPhase: true },
  'gpt-5': { maxOutput: 128_000, efforts: ['medium', 'minimal', 'low', 'high'] },
  'gpt-4o': { maxOutput: 16_384, efforts: [] },
};

const isReasoningEnabled = ({ model, reasoning }) =>
  (reasoning?.effort ?? MODELS[model].efforts[0] ?? 'none') !== 'none';

function checkOptions({ model, reasoning, max_output_tokens }): string | undefined {
  const { efforts, maxOutput } = MODELS[model];
  if (reasoning && !efforts.includes(reasoning.effort ?? efforts[0])) {
    return `Unsupported value: 'reasoning.effort' does not support '${reasoning.effort}' with this model.`;
  }
  return checkOutputLimit('max_output_tokens', max_output_tokens, maxOutput);
}

/** The Responses API. It stores no items, and returns encrypted reasoning only if `include` requests it. */
export const OPENAI_WIRE_FORMAT: WireFormat = {
  path: /^\/v1\/responses$/,
  keyHeader: 'authorization',
  getValidationError(body) {
    const { input, store } = body;
    if (store !== false || filterByType(input, 'item_reference').length > 0) return 'Items are not persisted.';
    const getCallIds = (type: string) => String(filterByType(input, type).map((item) => item.call_id));
    if (getCallIds('function_call') !== getCallIds('function_call_output'))
      return 'No tool call found for function call output.';
    for (const [index, item] of input.entries()) {
      const nextItem = input[index + 1];
      if (item.id?.startsWith('fc_') && !input.some(({ id }) => id === `rs_${item.id.split('_')[1]}`)) {
        return `Item '${item.id}' was provided without its required 'reasoning' item.`;
      }
      if (item.type !== 'reasoning') continue;
      if (item.encrypted_content !== computeSignature(item.id)) return 'The encrypted content could not be verified.';
      if (nextItem?.role !== 'assistant' && nextItem?.type !== 'function_call') {
        return `Item '${item.id}' of type 'reasoning' was provided without its required following item.`;
      }
    }
    return checkOptions(body);
  },
  countReplayedReasoning: ({ input }) => filterByType(input, 'reasoning').length,
  stream(sendEvent, { id, tokens, reasoning, text, calls = [], finishReason }, body) {
    const { include, model } = body;
    const sendTypedEvent = (type: string, fields: object) =>
      sendEvent({ type: `response.${type}`, ...fields }, `response.${type}`);
    sendTypedEvent('created', { response: { id, created_at: 1, model } });
    let output_index = 0;
    const sendItem = (initialItem, finalFields: object, delta?: string, deltaType = 'output_text') => {
      sendTypedEvent('output_item.added', { output_index, item: initialItem });
      if (delta)
        sendTypedEvent(`${deltaType}.delta`, {
          output_index,
          item_id: initialItem.id,
          content_index: 0,
          summary_index: 0,
          delta,
        });
      sendTypedEvent('output_item.done', {
        output_index: output_index++,
        item: { ...initialItem, status: 'completed', ...finalFields },
      });
    };
    const encrypted_content = include?.includes('reasoning.encrypted_content') ? computeSignature(`rs_${id}`) : null;
    if (reasoning && isReasoningEnabled(body)) {
      const summary = body.reasoning?.summary && reasoning;
      sendItem(
        { type: 'reasoning', id: `rs_${id}`, summary: [] },
        { encrypted_content },
        summary,
        'reasoning_summary_text',
      );
    }
    const phase = MODELS[model].hasPhase && (calls.length > 0 ? 'commentary' : 'final_answer');
    if (text) sendItem({ type: 'message', id: `msg_${id}`, role: 'assistant', phase }, {}, text);
    for (const [index, { tool, input }] of calls.entries()) {
      const call = {
        type: 'function_call',
        id: `fc_${id}_${index}`,
        call_id: `call_${id}_${index}`,
        name: tool,
        arguments: '',
      };
      sendItem(call, { arguments: JSON.stringify(input) });
    }
    if (finishReason === null) return;
    const usage = {
      input_tokens: tokens,
      input_tokens_details: { cached_tokens: CACHED_TOKENS },
      output_tokens: OUTPUT_TOKENS,
    };
    sendTypedEvent(finishReason ? 'incomplete' : 'completed', {
      response: { usage, incomplete_details: finishReason && { reason: finishReason } },
    });
  },
};
