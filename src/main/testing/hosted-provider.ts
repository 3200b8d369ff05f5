import { onTestFinished, vi } from 'vitest';
import type { Provider } from '../../shared/settings.ts';
import { type HttpExchange, startLoopbackServer } from './loopback.ts';
import type { ScriptedResponse } from './provider.ts';
import { CHAT_FORMATS } from './wire/chat.ts';
import type { WireFormat } from './wire/format.ts';
import { WIRE_FORMATS } from './wire-formats.ts';

export const HOSTED_MODELS: Record<Provider, string> = {
  anthropic: 'anthropic/claude-sonnet-4-5',
  openai: 'openai/gpt-5',
  google: 'google/gemini-3-flash-preview',
  deepseek: 'deepseek/deepseek-v4-pro',
};

const PROVIDER_VARIABLES: Record<Provider, [url: string, key: string, path: string]> = {
  anthropic: ['ANTHROPIC_BASE_URL', 'ANTHROPIC_API_KEY', ''],
  openai: ['OPENAI_BASE_URL', 'OPENAI_API_KEY', '/v1'],
  google: ['GOOGLE_GEMINI_BASE_URL', 'GEMINI_API_KEY', ''],
  deepseek: ['DEEPSEEK_BASE_URL', 'DEEPSEEK_API_KEY', '/v1'],
};

export interface HostedRequest {
  body: Record<string, never>;
  /** The raw request body. */
  text: string;
  tokens: number;
  isSummary: boolean;
  /** The number of reasoning blocks that the request replays. */
  replayed: number;
  refused?: string;
}

/** Sets the provider's environment variables to `origin` and a fake API key for the current test. Returns the key. */
export function stubProviderEnvironment(provider: Provider, origin: string): string {
  const [urlVariable, keyVariable, path] = PROVIDER_VARIABLES[provider];
  const key = ['made', 'up', 'for', provider].join('-');
  vi.stubEnv(urlVariable, origin + path);
  vi.stubEnv(keyVariable, key);
  onTestFinished(() => void vi.unstubAllEnvs());
  return key;
}

type ResponseScript = (request: HostedRequest) => ScriptedResponse | Promise<ScriptedResponse>;

/** Validates one model request by the rules of `format`, records it in `requests` and streams the scripted response. */
async function handleModelRequest(
  format: WireFormat,
  exchange: HttpExchange,
  requests: HostedRequest[],
  getResponse: ResponseScript,
) {
  const {
    request: { url = '', headers },
    rawBody,
    sendResponse,
    sendEvent,
  } = exchange;
  // Gemini sends the model in the path, and Anthropic sends beta features in a header.
  const body = { model: format.path.exec(url)?.[1], betas: headers['anthropic-beta'], ...JSON.parse(rawBody) };
  const tokens = Math.ceil(rawBody.length / 4);
  const validationError = format.getValidationError(body, tokens);
  const request = {
    body,
    text: rawBody,
    tokens,
    isSummary: !body.tools,
    replayed: format.countReplayedReasoning(body),
    refused: validationError,
  };
  requests.push(request);
  const { error, ...script } = validationError
    ? { error: { status: 400, body: { error: { type: 'invalid_request_error', message: validationError } } } }
    : await getResponse(request);
  if (error && error.status !== 200) return sendResponse(error.status, error.body, error.headers);
  format.stream(
    sendEvent,
    { ...script, ...(error && { finishReason: null }), id: `r${requests.length}`, tokens },
    body,
  );
  if (error) sendEvent(error.body, 'error');
}

/** Starts a mock server for the current test, with the wire format of `provider`. */
export async function startHostedProvider(provider: Provider, getResponse: ResponseScript) {
  const format = WIRE_FORMATS[provider];
  const requests: HostedRequest[] = [];
  const server = await startLoopbackServer((exchange) => {
    const { url = '', headers } = exchange.request;
    if (!format.path.test(url)) return exchange.sendResponse(404, { error: { message: `No route for ${url}` } });
    if (!headers[format.keyHeader]?.includes(key))
      return exchange.sendResponse(401, { error: { message: 'Wrong key' } });
    return handleModelRequest(format, exchange, requests, getResponse);
  });
  const key = stubProviderEnvironment(provider, server.origin);
  onTestFinished(server.close);
  return { id: HOSTED_MODELS[provider], key, requests };
}

/** A chat-completions server for the current test, with the routes and rules of `style`. */
export async function startChatServer(style: keyof typeof CHAT_FORMATS, getResponse: ResponseScript, options = {}) {
  const format = CHAT_FORMATS[style](options);
  const requests: HostedRequest[] = [];
  const server = await startLoopbackServer((exchange) => {
    const { method, url = '' } = exchange.request;
    if (format.path.test(url)) return handleModelRequest(format, exchange, requests, getResponse);
    const response = format.routes[`${method} ${url}`]?.();
    exchange.sendResponse(response ? 200 : 404, response ?? 'Not found');
  });
  onTestFinished(server.close);
  return { baseUrl: `${server.origin}/v1`, format, requests };
}

/** Starts the server of a provider or of a chat-completions style, and returns the setting that selects `name` on it. */
export async function startModelServer(kind, name: string, getResponse: ResponseScript, options = {}) {
  if (kind in WIRE_FORMATS) {
    const { requests } = await startHostedProvider(kind, getResponse);
    return { choice: { id: `${kind}/${name}` }, format: WIRE_FORMATS[kind], requests };
  }
  const { baseUrl, format, requests } = await startChatServer(kind, getResponse, options);
  return { choice: { id: name, baseUrl }, format, requests };
}
