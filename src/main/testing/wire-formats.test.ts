import { expect, test } from 'vitest';
import { createModelSession } from './model-session.ts';
import { createReadResponse, createResponseSequence } from './scripts.ts';

const OPUS = ['anthropic', 'claude-opus-5-6'];
const HAIKU = ['anthropic', 'claude-haiku-4-5'];
const GPT = ['openai', 'gpt-6.3-astra'];
const GEMINI = ['google', 'gemini-4-neon'];
const DEEPSEEK = ['deepseek', 'deepseek-v4-pro'];
const PLAIN = ['plain', 'local-model'];
const ROUTED_GEMINI = ['openrouter', 'google/gemini-3-flash-preview'];
const ROUTED_CLAUDE = ['openrouter', 'anthropic/claude-opus-4.8'];
const OLLAMA = ['ollama', 'qwen3:8b'];

const setFields = (fields) => (body) => Object.assign(body, fields);
const setStepFields = (fields) => (body) => Object.assign(body.messages[2], fields);
const findItem = (body, expected) => body.input.find(({ type }) => type === expected);
const removeLastMessage = (body) => body.messages.pop();

test.each([
  [OPUS, /Invalid signature/, (body) => Object.assign(body.system[0], { text: 'Other instructions' })],
  [OPUS, /Invalid signature/, (body) => Object.assign(body.messages[0].content[0], { text: 'Another request' })],
  [OPUS, /Invalid signature/, (body) => body.messages[1].content.splice(1, 1)],
  [OPUS, /Empty content/, (body) => Object.assign(body.messages[1].content[1], { text: '' })],
  [OPUS, /end with a user/, removeLastMessage],
  [OPUS, /max_tokens/, setFields({ max_tokens: 128_001 })],
  [OPUS, /not supported/, setFields({ thinking: { type: 'enabled', budget_tokens: 2000 } })],
  [OPUS, /not supported/, setFields({ thinking: { type: 'disabled' } })],
  [HAIKU, /not supported/, setFields({ thinking: { type: 'adaptive' } })],
  [HAIKU, /effort/, setFields({ output_config: { effort: 'low' } })],
  [HAIKU, /budget_tokens/, setFields({ max_tokens: 2000 })],
  [HAIKU, /cannot contain thinking/, setFields({ thinking: { type: 'disabled' } })],
  [HAIKU, /must start with a thinking/, (body) => body.messages[1].content.splice(0, 3)],
  [GPT, /could not be verified/, (body) => Object.assign(findItem(body, 'reasoning'), { encrypted_content: 'x' })],
  [GPT, /No tool call found/, (body) => Object.assign(findItem(body, 'function_call'), { call_id: 'x' })],
  [GPT, /reasoning.effort/, setFields({ reasoning: { effort: 'none' } })],
  [GPT, /max_output_tokens/, setFields({ max_output_tokens: 128_001 })],
  [GEMINI, /thought_signature/, (body) => Object.assign(body.contents[1].parts.at(-1), { thoughtSignature: 'x' })],
  [GEMINI, /after a user turn/, (body) => body.contents.shift()],
  [GEMINI, /level/, setFields({ generationConfig: { thinkingConfig: { thinkingLevel: 'minimal' } } })],
  [GEMINI, /maxOutputTokens/, setFields({ generationConfig: { maxOutputTokens: 65_537 } })],
  [DEEPSEEK, /passed back/, setStepFields({ reasoning_content: undefined })],
  [DEEPSEEK, /no result/, removeLastMessage],
  [DEEPSEEK, /max_tokens/, setFields({ max_tokens: 384_001 })],
  [PLAIN, /Extra inputs/, setFields({ reasoning_effort: 'low' })],
  [PLAIN, /context limit/, setFields({ max_tokens: 32_769 })],
  [PLAIN, /no result/, removeLastMessage],
  [ROUTED_GEMINI, /reasoning details/, setStepFields({ reasoning_details: undefined })],
  [ROUTED_GEMINI, /mandatory/, setFields({ reasoning: { effort: 'none' } })],
  [ROUTED_CLAUDE, /Invalid signature/, (body) => Object.assign(body.messages[1], { content: 'Another request' })],
  [ROUTED_CLAUDE, /max_tokens/, setFields({ max_tokens: 65_537 })],
  [OLLAMA, /reasoning_content/, setStepFields({ reasoning_content: 'A thought.' })],
])('the server for %j rejects a modified request with %s', async ([kind, name], expected, modifyBody) => {
  const { script, runTurn, requests, format } = await createModelSession(kind, name, { files: { 'a.txt': 'a' } });
  script.agent = createResponseSequence({
    reasoning: kind === 'anthropic' ? ['First.', 'Second.'] : 'A thought.',
    ...createReadResponse('a.txt'),
  });
  await runTurn();
  const { body } = requests[1];
  expect(format.getValidationError(body)).toBeUndefined();
  modifyBody(body);
  expect(format.getValidationError(body)).toMatch(expected);
});
