import { expect, onTestFinished, test } from 'vitest';
import { stubProviderEnvironment } from '../testing/hosted-provider.ts';
import { startLoopbackServer } from '../testing/loopback.ts';
import { calculateUsageCost } from './catalogue.ts';
import { resolveModel } from './index.ts';
import { listModels } from './server.ts';

/** Starts a server that responds to the "METHOD /path" keys of `routes`, and with 404 to other requests. */
async function startRouteServer(routes) {
  const requests = [];
  const { origin, close } = await startLoopbackServer(({ request, sendResponse }) => {
    const route = `${request.method} ${request.url}`;
    requests.push({ route, headers: request.headers });
    sendResponse(route in routes ? 200 : 404, routes[route] ?? 'Not found');
  });
  onTestFinished(close);
  return { origin, baseUrl: `${origin}/v1`, requests };
}

const OLLAMA = { 'GET /v1/models': { data: [{ id: 'm:latest' }] }, 'GET /api/ps': { models: [] } };

test.each([
  ['llama.cpp', { 'GET /props': { default_generation_settings: { n_ctx: 4096 } } }, { mayTruncate: false }],
  [
    'a llama.cpp router',
    {
      'GET /props': { role: 'router' },
      'GET /props?model=m&autoload=false': { default_generation_settings: { n_ctx: 4096 } },
    },
    {},
  ],
  [
    'vLLM',
    {
      'GET /v1/models': {
        data: [
          { id: 'x', max_model_len: 9 },
          { id: 'm', owned_by: 'vllm', max_model_len: 4096 },
        ],
      },
    },
    { mayTruncate: false },
  ],
  [
    'OpenRouter',
    {
      'GET /v1/models': {
        data: [{ id: 'm', context_length: 8192, top_provider: { context_length: 4096, max_completion_tokens: 512 } }],
      },
    },
    { maxOutput: 512, mayTruncate: true },
  ],
  [
    'LM Studio',
    {
      'GET /api/v0/models': {
        data: [{ id: 'm', state: 'loaded', max_context_length: 131072, loaded_context_length: 4096 }],
      },
    },
    { mayTruncate: true },
  ],
  [
    'Ollama, loaded',
    { ...OLLAMA, 'GET /api/ps': { models: [{ name: 'm:latest', context_length: 4096 }] } },
    { mayTruncate: true },
  ],
  [
    'Ollama, configured',
    { ...OLLAMA, 'POST /api/show': { parameters: 'stop "x"\nnum_ctx      4096' } },
    { mayTruncate: true },
  ],
])('the context window of a loaded model is read from %s', async (_, routes, expectedFields) => {
  const { baseUrl } = await startRouteServer(routes);
  expect(await resolveModel({ id: 'm', baseUrl })).toMatchObject({
    window: 4096,
    windowSource: 'server',
    ...expectedFields,
  });
});

test('a configured context window skips the probe', async () => {
  const { baseUrl, requests } = await startRouteServer({});
  expect(await resolveModel({ id: 'm', baseUrl, window: 9000 })).toMatchObject({
    window: 9000,
    windowSource: 'setting',
  });
  expect(requests).toEqual([]);
});

test('an unknown server receives no POST, and the default context window applies', async () => {
  const { baseUrl, requests } = await startRouteServer({});
  expect(await resolveModel({ id: 'm', baseUrl })).toMatchObject({ window: 32_000, windowSource: 'default' });
  expect(new Set(requests.map(({ route }) => route.split(' ')[0]))).toEqual(new Set(['GET']));
});

test('a probe that times out falls back to the default context window', async () => {
  const { origin, close } = await startLoopbackServer(() => new Promise(() => {}));
  onTestFinished(close);
  expect((await resolveModel({ id: 'm', baseUrl: origin })).windowSource).toBe('default');
});

test('a cached context window is used while the probe fails, and evicted when the server reports none', async () => {
  let handleRequest = (sendResponse) =>
    sendResponse(200, { data: [{ id: 'm', owned_by: 'vllm', max_model_len: 131_072 }] });
  const { origin, close } = await startLoopbackServer(({ sendResponse }) => handleRequest(sendResponse));
  onTestFinished(close);
  const resolveTestModel = () => resolveModel({ id: 'm', baseUrl: origin });
  const expected = { window: 131_072, windowSource: 'server', mayTruncate: false };
  expect(await resolveTestModel()).toMatchObject(expected);
  handleRequest = (sendResponse) => sendResponse(503, 'Busy');
  expect(await resolveTestModel()).toMatchObject(expected);
  handleRequest = () => new Promise(() => {});
  expect(await resolveTestModel()).toMatchObject(expected);
  handleRequest = (sendResponse) => sendResponse(404, 'Not found');
  expect(await resolveTestModel()).toMatchObject({ window: 32_000, windowSource: 'default' });
});

test('a model that Ollama has unloaded keeps its cached context window', async () => {
  const routes = { ...OLLAMA, 'GET /api/ps': { models: [{ name: 'm:latest', context_length: 4096 }] } };
  const { baseUrl } = await startRouteServer(routes);
  await resolveModel({ id: 'm', baseUrl });
  routes['GET /api/ps'] = { models: [] };
  expect((await resolveModel({ id: 'm', baseUrl })).window).toBe(4096);
});

test('the catalogue applies to a gateway, but not to Ollama', async () => {
  const [gateway, ollama] = [await startRouteServer({}), await startRouteServer(OLLAMA)];
  expect(await resolveModel({ id: 'gpt-4o', baseUrl: gateway.baseUrl })).toMatchObject({
    window: 128_000,
    windowSource: 'catalogue',
  });
  expect((await resolveModel({ id: 'gpt-4o', baseUrl: ollama.baseUrl })).windowSource).toBe('default');
});

test.each([
  ['anthropic/claude-sonnet-4-5-20250929', 200_000],
  ['anthropic/claude-not-yet-released', 200_000],
  ['openai/gpt-5', 272_000],
  ['google/gemini-2.5-pro', 1_048_576],
  ['openai/unheard-of', 32_000],
])('%s has an input limit of %i tokens', async (id, window) => {
  expect(await resolveModel({ id })).toMatchObject({ id, window, mayTruncate: false });
});

test.each([
  ['anthropic/claude-opus-5-6', 1_000_000, 128_000],
  ['anthropic/claude-haiku-4-5-20251001', 200_000, 64_000],
  ['anthropic/claude-opus-4-1-20250805', 200_000, 32_000],
  ['openai/gpt-6.3-astra', 272_000, 128_000],
  ['openai/gpt-5.2', 272_000, 128_000],
  ['google/gemini-4-neon', 1_048_576, 65_536],
  ['deepseek/deepseek-v4-pro', 1_000_000, 384_000],
])('%s has a context window of %i tokens and an output limit of %i', async (id, window, maxOutput) => {
  expect(await resolveModel({ id })).toMatchObject({ window, maxOutput, windowSource: 'catalogue' });
});

test.each([
  ['anthropic', 'claude-opus-5-6', { input: 100_000, cacheRead: 50_000, cacheWrite: 10_000, output: 1000 }, 0.24],
  ['openai', 'gpt-6.3-astra', { input: 100_000, output: 1000 }, 0.84],
  ['openai', 'gpt-6.3-astra', { input: 300_000, output: 1000 }, 4.86],
  ['anthropic', 'claude-sonnet-4-5', { input: 100_000, output: 1000 }, 0.315],
])('%s/%s: %j costs $%d', async (provider, name, usage, expected) => {
  expect(await calculateUsageCost({ endpoint: { provider }, name }, usage)).toBeCloseTo(expected, 6);
});

test("a Claude model that is not in the catalogue has the limits in Anthropic's model list", async () => {
  const data = [{ id: 'claude-opus-9-20300101', max_input_tokens: 2_000_000, max_tokens: 256_000 }];
  const { origin, requests } = await startRouteServer({ 'GET /v1/models?limit=1000': { data } });
  stubProviderEnvironment('anthropic', origin);
  const expected = { window: 2_000_000, maxOutput: 256_000, windowSource: 'server' };
  expect(await resolveModel({ id: 'anthropic/claude-opus-9' })).toMatchObject(expected);
  expect(await resolveModel({ id: 'anthropic/claude-opus-9' })).toMatchObject(expected);
  await resolveModel({ id: 'anthropic/claude-opus-5-6' });
  expect(requests).toHaveLength(1);
});

test.each([
  ['m', 4096, 'default'],
  ['m:cloud', 262_144, 'server'],
  ['m:120b-cloud', 262_144, 'server'],
])("Ollama's unloaded model %s has %i tokens, and resolving it does not load it", async (id, window, windowSource) => {
  const showResponse = { model_info: { 'm.rope.scaling.original_context_length': 8192, 'm.context_length': 262_144 } };
  const { baseUrl, requests } = await startRouteServer({ ...OLLAMA, 'POST /api/show': showResponse });
  expect(await resolveModel({ id, baseUrl })).toMatchObject({ window, windowSource });
  expect(requests.map(({ route }) => route)).not.toContain('POST /api/generate');
});

test.each([
  [{ id: 'gpt-5' }, /provider\/model/],
  [{ id: 'openai/' }, /provider\/model/],
  [{ id: 'm', baseUrl: 'localhost:8080' }, /http or https/],
  [{ id: 'm', baseUrl: 'http://me:word@localhost/v1' }, /password/],
])('%j is rejected', async (choice, message) => {
  await expect(resolveModel(choice)).rejects.toMatchObject({ code: 'input', message: expect.stringMatching(message) });
});

test("a server's models are listed by its own ids, for any form of its base URL", async () => {
  const { baseUrl } = await startRouteServer({ 'GET /v1/models': { data: [{ id: 'b' }, { id: 'org/a' }] } });
  for (const suffix of ['', '/', '/chat/completions'])
    expect(await listModels({ baseUrl: baseUrl + suffix })).toEqual(['b', 'org/a']);
  await expect(listModels({ baseUrl: `${baseUrl}/wrong` })).rejects.toThrow(/no list of models: Not found/);
});

test.each([
  ['anthropic', '/v1/models?limit=1000', 'x-api-key', { data: [{ id: 'chat' }] }],
  ['openai', '/v1/models', 'authorization', { data: [{ id: 'chat' }, { id: 'text-embedding-3-small' }] }],
  [
    'google',
    '/v1beta/models?pageSize=1000',
    'x-goog-api-key',
    {
      models: [
        { name: 'models/chat', supportedGenerationMethods: ['generateContent'] },
        { name: 'models/aqa', supportedGenerationMethods: ['generateAnswer'] },
      ],
    },
  ],
])("%s's chat models are listed as provider/model", async (provider, path, header, list) => {
  const { origin, requests } = await startRouteServer({ [`GET ${path}`]: list });
  const key = stubProviderEnvironment(provider, origin);
  expect(await listModels({ provider })).toEqual([`${provider}/chat`]);
  expect(requests[0].headers[header]).toContain(key);
});
