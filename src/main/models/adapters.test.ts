import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { PROVIDERS } from '../../shared/settings.ts';
import { HOSTED_MODELS, startHostedProvider, stubProviderEnvironment } from '../testing/hosted-provider.ts';
import { startLoopbackServer } from '../testing/loopback.ts';
import { createReadStepMessages, IMAGE_RESULT, PIXEL_PNG_BASE64, sendModelRequest } from '../testing/model-request.ts';
import { CACHED_TOKENS, OUTPUT_TOKENS } from '../testing/wire-formats.ts';

const HELLO = { role: 'user', content: 'Hello' };
const STREAM_ERRORS = {
  anthropic: { type: 'error', error: { type: 'overloaded_error', message: 'Overloaded' } },
  openai: { type: 'response.failed', response: { error: { code: 'server_error', message: 'Overloaded' } } },
  google: { error: { code: 503, status: 'UNAVAILABLE', message: 'Overloaded' } },
  deepseek: { error: { message: 'Overloaded' } },
};

describe.each(PROVIDERS)('%s', (provider) => {
  test('returns text, parallel tool calls, usage including cached tokens, and a cost', async () => {
    const calls = [
      { tool: 'read', input: { path: 'a' } },
      { tool: 'unheard_of', input: { path: 'b' } },
    ];
    const { id, requests } = await startHostedProvider(provider, () => ({ reasoning: 'Hm.', text: 'Reading.', calls }));
    const response = await sendModelRequest({ id });
    expect(response.failure).toBeUndefined();
    expect(response.parts).toMatchObject([{ type: 'reasoning' }, { type: 'text', text: 'Reading.' }, ...calls]);
    expect(response.finishReason).toBe('tool-calls');
    expect(response.usage).toMatchObject({
      input: requests[0].tokens,
      output: OUTPUT_TOKENS,
      cacheRead: CACHED_TOKENS,
    });
    expect(response.cost).toBeGreaterThan(0);
    expect(response.cost).toBeLessThan(0.01);
  });

  test('accepts steps from another model, including images', async () => {
    const { id, requests } = await startHostedProvider(provider, () => ({ text: 'Seen.' }));
    const response = await sendModelRequest(
      { id },
      { messages: [HELLO, ...createReadStepMessages(['a', 'b']), ...createReadStepMessages(['c'], IMAGE_RESULT)] },
    );
    expect(response.failure).toBeUndefined();
    expect(requests[0].text).toMatch(/"(?:data":"|(?:image_)?url":"data:image\/png;base64,)iVBOR/);
    expect(requests[0].text.split(PIXEL_PNG_BASE64)).toHaveLength(2);
  });

  test('an empty response is not a failure', async () => {
    const { id } = await startHostedProvider(provider, () => ({}));
    expect(await sendModelRequest({ id })).toMatchObject({
      parts: [],
      finishReason: 'stop',
      usage: { output: OUTPUT_TOKENS },
    });
  });

  test('a truncated stream returns a failure and the partial text', async () => {
    const { id } = await startHostedProvider(provider, () => ({ text: 'Half', finishReason: null }));
    expect(await sendModelRequest({ id })).toMatchObject({
      parts: [{ text: 'Half' }],
      finishReason: null,
      failure: { kind: 'unavailable' },
    });
  });

  test.each(['', 'Half'])('an error inside the stream is classified, after %j', async (text) => {
    const { id } = await startHostedProvider(provider, () => ({
      text,
      error: { status: 200, body: STREAM_ERRORS[provider] },
    }));
    const response = await sendModelRequest({ id });
    expect(response.failure).toEqual({ kind: 'unavailable', message: 'Overloaded' });
    expect(response.parts.map((part) => part.text).join('')).toBe(text);
  });

  test('sends one request, logs nothing, and masks the key in the failure', async () => {
    const outputSpies = [vi.spyOn(console, 'error'), vi.spyOn(console, 'warn'), vi.spyOn(process, 'emitWarning')];
    onTestFinished(() => vi.restoreAllMocks());
    const server = await startHostedProvider(provider, () => ({
      error: { status: 429, headers: { 'retry-after': '1' }, body: { error: { message: `Slow down, ${server.key}` } } },
    }));
    const { failure } = await sendModelRequest(
      { id: server.id },
      { messages: [HELLO, ...createReadStepMessages(['a'])], maxOutputTokens: 65_000 },
    );
    expect(failure).toEqual({ kind: 'rate_limit', message: 'Slow down, [key]', retryAfterMs: 1000 });
    expect(server.requests).toHaveLength(1);
    expect(outputSpies.flatMap((spy) => spy.mock.calls)).toEqual([]);
  });

  test('a redirect to another server is not followed', async () => {
    let isRedirectFollowed = false;
    const redirectTarget = await startLoopbackServer(() => (isRedirectFollowed = true));
    const redirectingServer = await startLoopbackServer(({ sendResponse }) =>
      sendResponse(307, '', { location: redirectTarget.origin }),
    );
    onTestFinished(() => Promise.all([redirectingServer.close(), redirectTarget.close()]));
    stubProviderEnvironment(provider, redirectingServer.origin);
    expect((await sendModelRequest({ id: HOSTED_MODELS[provider] })).failure).toMatchObject({
      kind: 'provider_error',
      message: /307/,
    });
    expect(isRedirectFollowed).toBe(false);
  });
});

test('Anthropic has cache breakpoints at the instructions, first message and last two request ends, except in a summary request', async () => {
  const { id, requests } = await startHostedProvider('anthropic', () => ({ text: 'Done.' }));
  const history = [
    HELLO,
    ...createReadStepMessages(['a']),
    ...createReadStepMessages(['b']),
    ...createReadStepMessages(['c', 'd']),
  ];
  await sendModelRequest({ id }, { messages: history, effort: 'off' });
  const { system, messages } = requests[0].body;
  expect(system[0].cache_control).toEqual({ type: 'ephemeral' });
  expect(messages.flatMap(({ content }, index) => (content.at(-1).cache_control ? index : []))).toEqual([0, 4, 6]);
  await sendModelRequest({ id }, { tools: undefined });
  expect(requests[1].text).not.toContain('cache_control');
});

test("Anthropic's context window stop reason is preserved in rawFinishReason", async () => {
  const { id } = await startHostedProvider('anthropic', () => ({
    text: 'Cut',
    finishReason: 'model_context_window_exceeded',
  }));
  expect(await sendModelRequest({ id })).toMatchObject({
    finishReason: 'length',
    rawFinishReason: 'model_context_window_exceeded',
  });
});

test('OpenAI keeps one cache key as the history changes, and optional arguments stay optional', async () => {
  const { id, requests } = await startHostedProvider('openai', () => ({ text: 'Done.' }));
  await sendModelRequest({ id });
  await sendModelRequest({ id }, { messages: [{ role: 'user', content: 'A block' }] });
  expect(requests[0].body.prompt_cache_key).toMatch(/^.{1,64}$/);
  expect(requests[1].body.prompt_cache_key).toBe(requests[0].body.prompt_cache_key);
  expect(requests[0].body.tools[0].strict).toBe(false);
});
