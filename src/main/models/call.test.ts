import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { startLoopbackServer } from '../testing/loopback.ts';
import { createReadStepMessages, IMAGE_RESULT, PIXEL_PNG_BASE64, sendModelRequest } from '../testing/model-request.ts';
import { startProvider } from '../testing/provider.ts';

const HELLO = { role: 'user', content: 'Hello' };
const PENDING_PROMISE = new Promise(() => {});

async function startScriptedProvider(response, id = 'test') {
  const { baseUrl, requests, close } = await startProvider({ reply: () => response });
  onTestFinished(close);
  return { choice: { id, baseUrl }, requests };
}

async function startRawServer(handleRequest) {
  const { origin, close } = await startLoopbackServer(handleRequest);
  onTestFinished(close);
  return { id: 'test', baseUrl: origin };
}

const createChunk = (delta, finish_reason = null) => ({ choices: [{ delta, finish_reason }] });

test('deltas concatenate to the parts, and a local model has no price', async () => {
  const { choice } = await startScriptedProvider(
    { reasoning: 'Let me see.', text: 'It is 中文 😀.', usage: { input: 90, output: 9, cached: 80 } },
    'gpt-4o',
  );
  const deltas = { text: '', reasoning: '' };
  const response = await sendModelRequest(choice, { onDelta: (part, delta) => (deltas[part] += delta) });
  expect(deltas).toEqual({ reasoning: 'Let me see.', text: 'It is 中文 😀.' });
  expect(response).toEqual({
    parts: [
      { type: 'reasoning', text: deltas.reasoning },
      { type: 'text', text: deltas.text },
    ],
    finishReason: 'stop',
    rawFinishReason: 'stop',
    usage: { input: 90, output: 9, cacheRead: 80 },
  });
});

test.each([null, { input: 0 }])('usage of %j is omitted', async (usage) => {
  expect(await sendModelRequest((await startScriptedProvider({ text: 'Hi', usage })).choice)).not.toHaveProperty(
    'usage',
  );
});

test('tool calls with invalid arguments, unknown tools or duplicate ids are kept', async () => {
  const inputs = ['{"path": "a', '[1]', '', '{"path":"b"}'];
  const { choice } = await startScriptedProvider({
    calls: inputs.map((input, index) => ({ tool: index > 1 ? 'nope' : 'read', input, id: 'same' })),
  });
  const { parts } = await sendModelRequest(choice);
  expect(parts.map(({ input, invalid }) => [input, invalid])).toEqual([
    [{}, '{"path": "a'],
    [{}, '[1]'],
    [{}, undefined],
    [{ path: 'b' }, undefined],
  ]);
  expect(new Set(parts.map(({ id }) => id)).size).toBe(4);
});

test('a response without a finish reason is accepted from a compatible server', async () => {
  const response = await sendModelRequest(
    (await startScriptedProvider({ text: 'Hi', finishReason: null, usage: null })).choice,
  );
  expect(response).toEqual({ parts: [{ type: 'text', text: 'Hi' }], finishReason: null });
});

test('a non-streaming JSON completion is parsed', async () => {
  const tool_calls = ['a', 'b'].map((id) => ({ id, type: 'function', function: { name: 'read', arguments: '{}' } }));
  const choices = [{ message: { role: 'assistant', content: 'Hi', tool_calls }, finish_reason: 'tool_calls' }];
  const body = JSON.stringify({ choices, usage: { prompt_tokens: 7, completion_tokens: 2 } }, null, 2);
  const response = await sendModelRequest(await startRawServer(({ sendResponse }) => sendResponse(200, body)));
  expect(response).toMatchObject({
    parts: [{ text: 'Hi' }, { id: 'a' }, { id: 'b' }],
    finishReason: 'tool-calls',
    usage: { input: 7 },
  });
});

test('the last event is parsed without a terminating blank line', async () => {
  const choice = await startRawServer(({ sendResponse }) =>
    sendResponse(200, `data: ${JSON.stringify(createChunk({ content: 'Hi' }, 'stop'))}`),
  );
  expect(await sendModelRequest(choice)).toMatchObject({ parts: [{ text: 'Hi' }], finishReason: 'stop' });
});

test.each([
  ['model_length', 'length'],
  ['eos', 'stop'],
  ['error', 'error'],
  ['unheard_of', 'other'],
])('the finish reason %s means %s', async (rawFinishReason, finishReason) => {
  const { choice } = await startScriptedProvider({ text: 'Hi', finishReason: rawFinishReason });
  expect(await sendModelRequest(choice)).toMatchObject({ finishReason, rawFinishReason });
});

test('a non-standard event is ignored, and a malformed event is a failure', async () => {
  const startServerWithEvent = (extraEvent) =>
    startRawServer(({ sendEvent }) =>
      [extraEvent, createChunk({ content: 'Hi' }, 'stop')].map((data) => sendEvent(data)),
    );
  expect(await sendModelRequest(await startServerWithEvent({ type: 'ping' }))).toEqual({
    parts: [{ type: 'text', text: 'Hi' }],
    finishReason: 'stop',
    rawFinishReason: 'stop',
  });
  expect((await sendModelRequest(await startServerWithEvent('{"choices":[{"delta":{"content":"lo'))).failure.kind).toBe(
    'provider_error',
  );
});

const OVERFLOW_ERROR = {
  code: 400,
  message: 'the request exceeds the available context size',
  n_prompt_tokens: 5000,
  n_ctx: 4096,
};

test.each([
  ['an event', `data: ${JSON.stringify({ error: OVERFLOW_ERROR })}\n\n`],
  ['an SSE error field', `error: ${JSON.stringify(OVERFLOW_ERROR)}\n\ndata: [DONE]\n\n`],
  ['plain JSON', JSON.stringify({ error: OVERFLOW_ERROR })],
])('a context overflow with status 200, as %s, reports its token counts', async (_, body) => {
  const { failure } = await sendModelRequest(await startRawServer(({ sendResponse }) => sendResponse(200, body)));
  expect(failure).toEqual({ kind: 'overflow', message: OVERFLOW_ERROR.message, limit: 4096, input: 5000 });
});

test('model output that resembles an error is not a failure', async () => {
  const text = '{"error": {"message": "prompt is too long: 9000 tokens > 8000 maximum"}}';
  expect(await sendModelRequest((await startScriptedProvider({ text, finishReason: null })).choice)).not.toHaveProperty(
    'failure',
  );
});

test.each([
  ['', 'unavailable', /ended before it was complete/],
  ['<!doctype html><title>My router</title>', 'provider_error', /My router/],
])('status 200 with body %j is a failure', async (body, kind, message) => {
  const { failure } = await sendModelRequest(await startRawServer(({ sendResponse }) => sendResponse(200, body)));
  expect(failure).toEqual({ kind, message: expect.stringMatching(message) });
});

test('an idle timeout returns the partial text and closes the connection', async () => {
  const { choice, requests } = await startScriptedProvider({ text: 'Half', hold: PENDING_PROMISE });
  expect(await sendModelRequest(choice, { idleTimeoutMs: 1500 })).toMatchObject({
    parts: [{ text: 'Half' }],
    failure: { kind: 'timeout' },
  });
  await vi.waitFor(() => expect(requests[0].signal.aborted).toBe(true), 10_000);
});

test('a server that never responds times out', async () => {
  expect(
    (await sendModelRequest(await startRawServer(() => PENDING_PROMISE), { idleTimeoutMs: 50 })).failure.kind,
  ).toBe('timeout');
});

test('aborting the signal cancels the request and returns the partial text', async () => {
  const { choice, requests } = await startScriptedProvider({ text: 'Half', hold: PENDING_PROMISE });
  const controller = new AbortController();
  const response = await sendModelRequest(choice, { signal: controller.signal, onDelta: () => controller.abort() });
  expect(response).toMatchObject({ parts: [{ text: 'Half' }], failure: { kind: 'cancelled' } });
  await vi.waitFor(() => expect(requests[0].signal.aborted).toBe(true), 10_000);
  expect((await sendModelRequest(choice, { signal: controller.signal })).failure.kind).toBe('cancelled');
  expect(requests).toHaveLength(1);
});

test('a connection that is refused or reset names the host', async () => {
  const closedServer = await startLoopbackServer(() => {});
  await closedServer.close();
  const resettingServer = await startRawServer(({ sendEvent }) => {
    sendEvent(createChunk({ content: 'Half' }));
    return sleep(20).then(() => Promise.reject());
  });
  for (const choice of [{ id: 'test', baseUrl: closedServer.origin }, resettingServer]) {
    const message = expect.stringContaining(new URL(choice.baseUrl).host);
    expect((await sendModelRequest(choice)).failure).toEqual({ kind: 'unavailable', message });
  }
});

test('an image URL is not downloaded', async () => {
  let isFetched = false;
  const { baseUrl } = await startRawServer(() => (isFetched = true));
  const content = [{ type: 'file', mediaType: 'image/png', data: `${baseUrl}/a.png` }];
  const { choice, requests } = await startScriptedProvider({ text: 'Hi' });
  await sendModelRequest(choice, { messages: [{ role: 'user', content }] });
  expect([requests.length, isFetched]).toEqual([1, false]);
});

test('a malformed request is a failure, not an exception', async () => {
  expect((await sendModelRequest((await startScriptedProvider({})).choice, { messages: [] })).failure.kind).toBe(
    'provider_error',
  );
});

test('consecutive messages of one role are merged, for templates that require alternating roles', async () => {
  const { choice, requests } = await startScriptedProvider({ text: 'Hi' });
  const messages = [
    HELLO,
    { role: 'user', content: [{ type: 'text', text: 'Again' }] },
    { role: 'assistant', content: 'One' },
    { role: 'assistant', content: 'Two' },
    ...createReadStepMessages(['a']),
  ];
  await sendModelRequest(choice, { messages });
  expect(requests[0].refused).toBeUndefined();
  expect(requests[0].messages.map(({ content }) => content)).toEqual([
    'Be brief.',
    'Hello\n\nAgain',
    'One\n\nTwo',
    'contents',
  ]);
});

test('images in tool results are sent as image parts, in an order that a strict server accepts', async () => {
  const { choice, requests } = await startScriptedProvider({ text: 'Hi' });
  await sendModelRequest(choice, {
    messages: [HELLO, ...createReadStepMessages(['a', 'b'], IMAGE_RESULT), ...createReadStepMessages(['c'])],
  });
  const [{ refused, text, messages }] = requests;
  expect(refused).toBeUndefined();
  expect(text).not.toContain(PIXEL_PNG_BASE64);
  const images = messages.flatMap(({ content }) => content ?? []).filter((part) => part.image_url);
  expect(images.map((part) => part.image_url.url)).toEqual(Array(2).fill(`data:image/png;base64,${PIXEL_PNG_BASE64}`));
});

test('Mistral models get nine-character call ids that are stable across requests', async () => {
  const { choice, requests } = await startScriptedProvider({ text: 'Hi' }, 'Devstral-Small');
  await sendModelRequest(choice, { messages: [HELLO, ...createReadStepMessages(['call_1', 'Abc123xyz'])] });
  await sendModelRequest(choice, {
    messages: [HELLO, ...createReadStepMessages(['call_0']), ...createReadStepMessages(['call_1'])],
  });
  const [firstIds, secondIds] = requests.map(({ messages }) =>
    messages.flatMap((message) => message.tool_call_id ?? []),
  );
  expect(requests.map(({ refused }) => refused)).toEqual([undefined, undefined]);
  expect(firstIds).toEqual([expect.stringMatching(/^[a-z\d]{9}$/i), 'Abc123xyz']);
  expect(secondIds[1]).toBe(firstIds[0]);
});

test('DeepSeek behind another server gets a reasoning field on every step', async () => {
  const { choice, requests } = await startScriptedProvider({ text: 'Hi' }, 'deepseek/deepseek-v4-pro');
  const [step, results] = createReadStepMessages(['b']);
  step.content.unshift({ type: 'reasoning', text: 'Hm.' });
  await sendModelRequest(choice, { messages: [HELLO, ...createReadStepMessages(['a']), step, results] });
  expect(
    requests[0].messages.filter(({ tool_calls }) => tool_calls).map((message) => message.reasoning_content),
  ).toEqual(['', 'Hm.']);
});
