import { expect, test } from 'vitest';
import { adaptMessagesForChatServer, adaptRequestBodyForHost } from './chat-messages.ts';

test('only OpenAI receives max_completion_tokens instead of max_tokens', () => {
  expect(adaptRequestBodyForHost({ max_tokens: 9 }, 'api.openai.com')).toEqual({ max_completion_tokens: 9 });
  expect(adaptRequestBodyForHost({ max_tokens: 9 }, 'localhost')).toEqual({ max_tokens: 9 });
});

test('cache_control is added for Claude on OpenRouter, and for no other host', () => {
  const body = { model: 'anthropic/claude-sonnet-4.5', tools: [{}] };
  expect(adaptRequestBodyForHost(body, 'openrouter.ai').cache_control).toEqual({ type: 'ephemeral' });
  expect(adaptRequestBodyForHost(body, 'localhost')).toEqual(body);
});

test('reasoning is replayed, except to a host that rejects the field', () => {
  const content = [
    { type: 'reasoning', text: 'Hm.' },
    { type: 'text', text: 'Yes.' },
  ];
  const getAdaptedContent = (host) =>
    adaptMessagesForChatServer([{ role: 'assistant', content }], 'qwen3', host)[0].content;
  expect(getAdaptedContent('localhost')).toEqual(content);
  expect(getAdaptedContent('api.groq.com')).toEqual([content[1]]);
});

const createStep = (...parts) => ({ role: 'assistant', content: parts });
const CALL = { type: 'tool-call', toolCallId: 'call_7_0', toolName: 'read', input: {} };

test("Gemini's own chat-completions endpoint gets the skip marker on a call with no signature", () => {
  const signedCall = { ...CALL, providerOptions: { compatible: { thoughtSignature: 'signed' } } };
  const getSignature = (call, host) =>
    adaptMessagesForChatServer([createStep(call)], 'gemini-4-neon', host)[0].content[0].providerOptions?.compatible
      .thoughtSignature;
  expect(getSignature(CALL, 'generativelanguage.googleapis.com')).toBe('skip_thought_signature_validator');
  expect(getSignature(signedCall, 'generativelanguage.googleapis.com')).toBe('signed');
  expect(getSignature(CALL, 'localhost')).toBeUndefined();
});

test("a signature in reasoning_details follows its call's id when the projection has replaced that", () => {
  const reasoningDetails = [{ type: 'reasoning.encrypted', id: 'reused', data: 'signed' }];
  const reasoning = { type: 'reasoning', text: '', providerOptions: { compatible: { reasoningDetails } } };
  const [step] = adaptMessagesForChatServer([createStep(reasoning, CALL)], 'google/gemini-4-neon', 'openrouter.ai');
  expect(step.providerOptions.openaiCompatible.reasoning_details).toEqual([{ ...reasoningDetails[0], id: 'call_7_0' }]);
});
