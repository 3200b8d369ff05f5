import { describe, expect, onTestFinished, test } from 'vitest';
import { EFFORTS } from '../../shared/settings.ts';
import { startModelServer } from '../testing/hosted-provider.ts';
import { startLoopbackServer } from '../testing/loopback.ts';
import { createReadStepMessages, sendModelRequest } from '../testing/model-request.ts';

const REASONING_MODELS = [
  ['anthropic', 'claude-opus-5-6'],
  ['anthropic', 'claude-opus-4-8'],
  ['anthropic', 'claude-haiku-4-5'],
  ['anthropic', 'claude-sonnet-4-5'],
  ['openai', 'gpt-6.3-astra'],
  ['openai', 'gpt-5.4'],
  ['openai', 'gpt-5'],
  ['google', 'gemini-4-neon'],
  ['google', 'gemini-3-flash-preview'],
  ['google', 'gemini-2.5-pro'],
  ['google', 'gemini-2.5-flash-lite'],
  ['deepseek', 'deepseek-v4-pro'],
  ['deepseek', 'deepseek-reasoner'],
  ['openrouter', 'google/gemini-3-flash-preview'],
  ['openrouter', 'anthropic/claude-opus-4.8'],
  ['ollama', 'qwen3:8b'],
];
const OTHER_MODELS = [
  ['anthropic', 'claude-3-5-haiku-latest'],
  ['openai', 'gpt-4o'],
  ['google', 'gemini-2.0-flash'],
  ['openrouter', 'meta-llama/llama-3.3-70b-instruct'],
];
/** A tool loop in progress, whose step has no reasoning. */
const MESSAGES = [{ role: 'user', content: 'Hello' }, ...createReadStepMessages(['a'])];

async function requestWithEffort(kind, name, effort, maxOutputTokens = 4000) {
  const { choice, requests } = await startModelServer(kind, name, () => ({ reasoning: 'A thought.', text: 'Done.' }));
  const response = await sendModelRequest(
    { ...choice, window: undefined },
    { effort, maxOutputTokens, messages: MESSAGES },
  );
  const reasoning = response.parts.find(({ type }) => type === 'reasoning')?.text;
  return { failure: response.failure, reasoning, body: requests[0].body };
}

describe.each(REASONING_MODELS)('%s, %s', (kind, name) => {
  test.each([null, 'low', 'medium', 'high'])('effort %s returns the reasoning as text', async (effort) => {
    expect(await requestWithEffort(kind, name, effort)).toMatchObject({ failure: undefined, reasoning: 'A thought.' });
  });

  test.each(['off', undefined])('effort %s is accepted', async (effort) => {
    expect((await requestWithEffort(kind, name, effort)).failure).toBeUndefined();
  });
});

test.each(OTHER_MODELS)('%s, %s: a model that does not reason gets no reasoning option', async (kind, name) => {
  for (const effort of [null, ...EFFORTS]) {
    const { failure, body } = await requestWithEffort(kind, name, effort);
    expect(failure).toBeUndefined();
    expect(JSON.stringify(body)).not.toMatch(/thinking|reasoning/i);
  }
});

const createGenerationConfig = (thinkingConfig) => ({ generationConfig: { thinkingConfig } });

test.each([
  ['anthropic', 'claude-opus-5-6', 'high', { output_config: { effort: 'high' } }],
  ['anthropic', 'claude-opus-5-6', 'off', { output_config: { effort: 'low' } }],
  ['anthropic', 'claude-opus-4-8', 'off', { thinking: { type: 'disabled' } }],
  ['anthropic', 'claude-haiku-4-5', 'low', { thinking: { budget_tokens: 2048 }, max_tokens: 64_000 }],
  ['anthropic', 'claude-haiku-4-5', 'high', { thinking: { budget_tokens: 16_384 }, max_tokens: 64_000 }],
  ['openai', 'gpt-6.3-astra', 'off', { reasoning: { effort: 'low' } }],
  ['openai', 'gpt-5.4', 'off', { reasoning: { effort: 'none' } }],
  ['openai', 'gpt-5.4', 'high', { reasoning: { effort: 'high', summary: 'auto' } }],
  ['google', 'gemini-3-flash-preview', 'off', createGenerationConfig({ thinkingLevel: 'minimal' })],
  ['google', 'gemini-4-neon', 'off', createGenerationConfig({ thinkingLevel: 'low' })],
  ['google', 'gemini-2.5-flash-lite', 'off', createGenerationConfig({ thinkingBudget: 0 })],
  ['deepseek', 'deepseek-v4-pro', 'off', { thinking: { type: 'disabled' } }],
  ['deepseek', 'deepseek-flash', 'low', { reasoning_effort: 'low' }],
  ['deepseek', 'deepseek-flash', 'medium', { reasoning_effort: 'high' }],
  ['openrouter', 'anthropic/claude-opus-4.8', 'off', { reasoning: { effort: 'none' } }],
  ['openrouter', 'google/gemini-3-flash-preview', 'off', { reasoning: { effort: 'low' } }],
  ['ollama', 'qwen3:8b', 'off', { reasoning_effort: 'none' }],
  ['ollama', 'qwen3:8b', 'high', { reasoning_effort: 'high' }],
])('%s, %s: effort %s is sent as %j', async (kind, name, effort, expected) => {
  expect((await requestWithEffort(kind, name, effort, 64_000)).body).toMatchObject(expected);
});

test('a thinking budget is omitted when the output limit is too small for it', async () => {
  const { failure, body } = await requestWithEffort('anthropic', 'claude-haiku-4-5', 'high', 1500);
  expect([failure, body.thinking, body.max_tokens]).toEqual([undefined, undefined, 1500]);
});

const createChunk = (delta, finish_reason = null) => ({ choices: [{ index: 0, delta, finish_reason }] });
const createCall = (index, value) => ({ index, id: `c${index}`, function: { name: 'read', arguments: value } });

test.each(['stream', 'single bytes', 'JSON'])(
  'tool call arguments that are an object are accepted: %s',
  async (encoding) => {
    const message = { tool_calls: [createCall(0, { path: 'é\n"arguments": {' }), createCall(1, {})] };
    const server = await startLoopbackServer(async ({ response, sendEvent, sendResponse }) => {
      const chunk = createChunk(message, 'tool_calls');
      if (encoding === 'JSON') return sendResponse(200, { choices: [{ message, finish_reason: 'tool_calls' }] });
      if (encoding === 'stream') return sendEvent(chunk);
      for (const byte of Buffer.from(`data: ${JSON.stringify(chunk)}\r\n\r\n`)) {
        await new Promise((resolve) => response.write(Buffer.of(byte), resolve));
      }
    });
    onTestFinished(server.close);
    expect((await sendModelRequest({ id: 'm', baseUrl: server.origin })).parts).toEqual([
      { type: 'call', id: 'c0', tool: 'read', input: { path: 'é\n"arguments": {' } },
      { type: 'call', id: 'c1', tool: 'read', input: {} },
    ]);
  },
);
