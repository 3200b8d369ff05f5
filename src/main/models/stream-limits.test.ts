import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { HOSTED_MODELS, stubProviderEnvironment } from '../testing/hosted-provider.ts';
import { startLoopbackServer } from '../testing/loopback.ts';
import { sendModelRequest } from '../testing/model-request.ts';
import { PROXIED_HOST, startProxy } from '../testing/proxy.ts';
import { isLocalUrl } from './hosts.ts';
import { resolveModel } from './index.ts';
import { listModels } from './server.ts';

const formatEvent = (data) => `data: ${JSON.stringify(data)}\n\n`;
const formatDelta = (delta, finish_reason = null) => formatEvent({ choices: [{ index: 0, delta, finish_reason }] });
const formatCall = (call) => formatDelta({ tool_calls: [{ index: 0, ...call }] });
const formatParts = (...parts) => formatEvent({ candidates: [{ content: { role: 'model', parts } }] });
const FINAL_EVENT = formatDelta({ content: 'Done' }, 'stop');
const MESSAGE_START = formatEvent({ type: 'message_start', message: { id: 'm', usage: { input_tokens: 5 } } });
const PING = formatEvent({ type: 'ping' });
const formatBlockStart = (content_block, index = 0) =>
  formatEvent({ type: 'content_block_start', index, content_block });
const formatTextDelta = (text, index = 0) =>
  formatEvent({ type: 'content_block_delta', index, delta: { type: 'text_delta', text } });

async function startServer(handleRequest, provider?) {
  const { origin, close } = await startLoopbackServer(handleRequest);
  onTestFinished(close);
  if (!provider) return { id: 'test', baseUrl: origin };
  stubProviderEnvironment(provider, origin);
  return { id: HOSTED_MODELS[provider] };
}

/** Sends `prefix`, then `repeated` until the client disconnects or `count` is reached, then `suffix`. */
function streamRepeatedly({ status = 200, prefix = '', repeated, intervalMs = 0, count = Infinity, suffix = '' }) {
  return async ({ response, signal }) => {
    response.writeHead(status, { 'content-type': 'text/event-stream' }).write(prefix);
    for (let index = 0; index < count && !signal.aborted; index++) {
      await new Promise((resolve) => response.write(repeated, resolve));
      await sleep(intervalMs);
    }
    response.write(suffix);
  };
}

describe('timeouts', () => {
  test.each([
    ['SSE comments', undefined, '', ': working\n\n'],
    ['blank lines before a JSON body', undefined, '', '\n'],
    ['padding inside a JSON body', undefined, '{', ' '],
    ['ping events of a gateway', undefined, '', PING],
    ['empty deltas', undefined, '', formatDelta({ role: 'assistant', content: '', reasoning_content: '' })],
    ['whitespace deltas', undefined, formatDelta({ content: 'Half' }), formatDelta({ content: ' \n\u200b' })],
    [
      'empty argument deltas',
      undefined,
      formatCall({ id: 'c', function: { name: 'read' } }),
      formatCall({ function: { arguments: '' } }),
    ],
    ['comments', 'deepseek', '', ': keep-alive\n\n'],
    [
      'pings',
      'anthropic',
      MESSAGE_START + formatBlockStart({ type: 'text', text: '' }) + formatTextDelta('Half'),
      PING,
    ],
    [
      'empty thinking blocks',
      'anthropic',
      MESSAGE_START,
      formatBlockStart({ type: 'thinking', thinking: '' }) + formatEvent({ type: 'content_block_stop', index: 0 }),
    ],
    ['keepalive events', 'openai', '', formatEvent({ type: 'keepalive', sequence_number: 1 })],
    ['empty parts', 'google', formatParts({ text: 'Half' }), formatParts({ text: '' })],
  ])('%s (%s) do not restart the timeout', async (_, provider, prefix, repeated) => {
    const choice = await startServer(streamRepeatedly({ prefix, repeated, intervalMs: 10 }), provider);
    expect((await sendModelRequest(choice, { idleTimeoutMs: 300 })).failure.kind).toBe('timeout');
  });

  test.each([
    ['text', '', formatDelta({ content: 'word ' })],
    ['reasoning', '', formatDelta({ reasoning_content: 'word ' })],
    [
      'tool arguments',
      formatCall({ id: 'c', function: { name: 'read', arguments: '{"path":"' } }),
      formatCall({ function: { arguments: 'a' } }),
    ],
  ])('%s restarts the timeout, however long the response takes', async (_, prefix, repeated) => {
    const choice = await startServer(
      streamRepeatedly({ prefix, repeated, intervalMs: 50, count: 45, suffix: FINAL_EVENT }),
    );
    expect(await sendModelRequest(choice, { idleTimeoutMs: 700, firstTokenTimeoutMs: 1500 })).not.toHaveProperty(
      'failure',
    );
  });

  test('hidden reasoning may outlast the idle timeout', async () => {
    const prefix = MESSAGE_START + formatBlockStart({ type: 'thinking', thinking: '' });
    const suffix = [
      formatEvent({ type: 'content_block_stop', index: 0 }),
      formatBlockStart({ type: 'text', text: '' }, 1),
      formatTextDelta('Done', 1),
      formatEvent({ type: 'message_delta', delta: { stop_reason: 'end_turn' }, usage: { output_tokens: 5 } }),
      formatEvent({ type: 'message_stop' }),
    ].join('');
    const handleRequest = streamRepeatedly({ prefix, repeated: PING, intervalMs: 500, count: 3, suffix });
    const response = await sendModelRequest(await startServer(handleRequest, 'anthropic'), { idleTimeoutMs: 1000 });
    expect(response).toMatchObject({ finishReason: 'stop' });
    expect(response).not.toHaveProperty('failure');
  });

  test("the first-token timeout of a local server grows with the prompt's text, and firstTokenTimeoutMs replaces it", async () => {
    const choice = await startServer(async ({ sendResponse }) => {
      await sleep(1137);
      sendResponse(200, FINAL_EVENT);
    });
    // At the scale of 1 s for 300 s, this server needs 341 s for 7,247 tokens.
    const messages = [{ role: 'user', content: 'word'.repeat(7247) }];
    expect(await sendModelRequest(choice, { messages, idleTimeoutMs: 1000 })).not.toHaveProperty('failure');
    const timeout = { kind: 'timeout', message: expect.stringContaining('firstTokenTimeoutSeconds') };
    expect(
      (await sendModelRequest(choice, { messages, idleTimeoutMs: 1000, firstTokenTimeoutMs: 100 })).failure,
    ).toEqual(timeout);
    const image = { type: 'file', mediaType: 'image/png', data: 'AAAA'.repeat(250_000) };
    expect(
      (await sendModelRequest(choice, { messages: [{ role: 'user', content: [image] }], idleTimeoutMs: 100 })).failure,
    ).toEqual(timeout);
  });

  test.each([
    ['off', '0.5 s'],
    [null, '1.5 s'],
    ['high', '1.5 s'],
  ])('with effort %s, a remote gateway may send only keep-alives for %s', async (effort, duration) => {
    const { baseUrl } = await startServer(streamRepeatedly({ repeated: ': processing\n\n', intervalMs: 10 }));
    const proxy = await startProxy();
    vi.stubEnv('http_proxy', proxy.address);
    onTestFinished(() => {
      vi.unstubAllEnvs();
      proxy.close();
    });
    const choice = { id: 'test', baseUrl: baseUrl.replace('127.0.0.1', PROXIED_HOST) };
    const { failure } = await sendModelRequest(choice, { idleTimeoutMs: 500, effort });
    expect(failure.message).toContain(`(from http_proxy) sent no first token within ${duration}.`);
  });

  test('a timeout after the first token names the idle timeout setting', async () => {
    const choice = await startServer(
      streamRepeatedly({ prefix: formatDelta({ content: 'Half' }), repeated: '\n', intervalMs: 10 }),
    );
    const { failure } = await sendModelRequest(choice, { idleTimeoutMs: 100, firstTokenTimeoutMs: 30_000 });
    expect(failure.message).toMatch(/no further output for 0.1 s.*idleTimeoutSeconds/);
  });

  test('loopback, private addresses and private names are local', () => {
    const localHosts = [
      'localhost',
      '127.9.0.1',
      '[::1]',
      '10.1.2.3',
      '172.31.0.1',
      '192.168.1.5',
      '[fd00::1]',
      '[::ffff:10.0.0.1]',
      'gpu',
      'Mac.local.',
      'host.docker.internal',
    ];
    const publicHosts = ['api.example.com', '172.32.0.1', '[2001:db8::1]', 'local.example.com', '10.example.com'];
    expect([...localHosts, ...publicHosts].filter((host) => isLocalUrl(new URL(`http://${host}`)))).toEqual(localHosts);
  });
});

describe('size limits', () => {
  const words = 'word '.repeat(200);

  test.each([
    ['text', '', formatDelta({ content: words }), /output limit of 1,000 tokens.*44,000 characters of text/],
    ['whitespace', '', formatDelta({ content: '\n'.repeat(1000) }), /characters of text/],
    ['reasoning', '', formatDelta({ reasoning_content: words }), /characters of reasoning/],
    [
      'tool arguments',
      formatCall({ id: 'c', function: { name: 'read', arguments: '{"path":"' } }),
      formatCall({ function: { arguments: words } }),
      /tool arguments/,
    ],
    ['a single line', 'data: ', 'a'.repeat(100_000), /8,000,000 bytes without output/],
    ['a JSON body', '{"text":"', 'a'.repeat(100_000), /8,000,000 bytes without output/],
    ['padding between deltas', '', `${formatDelta({ content: 'a' })}: ${'a'.repeat(100_000)}\n\n`, /10,000,000 bytes/],
  ])('endless %s fails the call', async (_, prefix, repeated, message) => {
    const { failure } = await sendModelRequest(await startServer(streamRepeatedly({ prefix, repeated })), {
      maxOutputTokens: 1000,
    });
    expect(failure).toEqual({ kind: 'provider_error', message: expect.stringMatching(message) });
  });

  test.each([
    ['is endless', { repeated: ' '.repeat(100_000) }, 30_000],
    ['stalls', { repeated: ' ', intervalMs: 50 }, 500],
  ])('an error whose body %s is classified by its start and status', async (_, options, idleTimeoutMs) => {
    const choice = await startServer(streamRepeatedly({ status: 401, prefix: 'Expired', ...options }));
    const { failure } = await sendModelRequest(choice, { idleTimeoutMs, firstTokenTimeoutMs: 30_000 });
    expect(failure).toEqual({ kind: 'auth', message: 'Expired' });
  });

  test('an endless model list is an error, and a probe ignores it', async () => {
    const choice = await startServer(streamRepeatedly({ prefix: '{"data":[', repeated: ' '.repeat(1_000_000) }));
    await expect(listModels({ baseUrl: choice.baseUrl })).rejects.toThrow('limit of 16,000,000 bytes');
    expect((await resolveModel(choice)).windowSource).toBe('default');
  });
});
