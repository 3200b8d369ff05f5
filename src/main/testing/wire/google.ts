import { CACHED_TOKENS, checkOutputLimit, computeSignature, OUTPUT_TOKENS, type WireFormat } from './format.ts';

/** A model takes either `levels` or a budget from `minBudget`. Those with levels require signatures. */
const MODELS = {
  'gemini-3-flash-preview': { maxOutput: 65_536, levels: ['minimal', 'low', 'medium', 'high'] },
  'gemini-4-neon': { maxOutput: 65_536, levels: ['low', 'medium', 'high'] },
  'gemini-2.5-pro': { maxOutput: 65_536, minBudget: 128 },
  'gemini-2.5-flash-lite': { maxOutput: 65_536, minBudget: 0, defaultBudget: 0 },
  'gemini-2.0-flash': { maxOutput: 8192 },
};

function checkOptions({ model, generationConfig: { thinkingConfig, maxOutputTokens } }): string | undefined {
  const { levels, minBudget, maxOutput } = MODELS[model];
  const { thinkingLevel, thinkingBudget, includeThoughts } = thinkingConfig ?? {};
  if (thinkingConfig && !levels && minBudget === undefined) return 'Thinking is not supported by this model.';
  if (thinkingLevel && !levels?.includes(thinkingLevel)) return 'Thinking level is not supported for this model.';
  if (thinkingBudget < minBudget) return `Budget ${thinkingBudget} is invalid. This model only works in thinking mode.`;
  if (thinkingBudget === 0 && includeThoughts) return 'include_thoughts is only enabled when thinking is enabled.';
  return checkOutputLimit('maxOutputTokens', maxOutputTokens, maxOutput);
}

function shouldSendReasoning({ model, generationConfig: { thinkingConfig } }): boolean {
  return (
    Boolean(thinkingConfig?.includeThoughts) && (thinkingConfig.thinkingBudget ?? MODELS[model].defaultBudget) !== 0
  );
}

export const SKIP_SIGNATURE = 'skip_thought_signature_validator';
const getPartsWithField = (content, name: string) => content?.parts.filter((part) => part[name]) ?? [];

/** Gemini 3 signs the first tool call of each step. */
export const GOOGLE_WIRE_FORMAT: WireFormat = {
  path: /^\/v1beta\/models\/([\w.-]+):streamGenerateContent\?alt=sse$/,
  keyHeader: 'x-goog-api-key',
  getValidationError(body) {
    const { contents } = body;
    if (contents[0].role !== 'user')
      return 'Please ensure that function call turn comes immediately after a user turn.';
    for (const [index, content] of contents.entries()) {
      if (content.parts.length === 0) return 'contents.parts must not be empty.';
      const calls = getPartsWithField(content, 'functionCall');
      if (calls.length !== getPartsWithField(contents[index + 1], 'functionResponse').length)
        return 'Each call needs a response.';
      if (
        MODELS[body.model].levels &&
        calls[0] &&
        ![SKIP_SIGNATURE, computeSignature(calls[0].functionCall.name)].includes(calls[0].thoughtSignature)
      ) {
        return 'Function call is missing a thought_signature in functionCall parts.';
      }
    }
    return checkOptions(body);
  },
  countReplayedReasoning: ({ contents }) =>
    contents
      .flatMap((content) => getPartsWithField(content, 'thoughtSignature'))
      .filter((part) => part.thoughtSignature !== SKIP_SIGNATURE).length,
  stream(sendEvent, { tokens, reasoning, text, calls = [], finishReason }, body) {
    const sendParts = (parts: object[], finishFields = {}, usageMetadata?: object) =>
      sendEvent({ candidates: [{ content: { role: 'model', parts }, ...finishFields }], usageMetadata });
    if (reasoning && shouldSendReasoning(body)) sendParts([{ text: reasoning, thought: true }]);
    if (text) sendParts([{ text }]);
    sendParts(
      calls.map(({ tool, input }, index) => ({
        functionCall: { name: tool, args: input },
        thoughtSignature: index ? undefined : computeSignature(tool),
      })),
    );
    if (finishReason === null) return;
    const usage = {
      promptTokenCount: tokens,
      cachedContentTokenCount: CACHED_TOKENS,
      candidatesTokenCount: OUTPUT_TOKENS,
    };
    sendParts([], { finishReason: finishReason ?? 'STOP' }, usage);
  },
};
