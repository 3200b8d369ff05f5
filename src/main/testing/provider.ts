import { setTimeout as sleep } from 'node:timers/promises';
import { type HttpExchange, startLoopbackServer } from './loopback.ts';

const IMAGE_TOKENS = 1000;
const MESSAGE_TOKENS = 4;
/** Maximum number of chunks per text field, unless `chunkDelayMs` is set. */
const MAX_CHUNK_COUNT = 8;

export interface WireMessage {
  role: 'system' | 'user' | 'assistant' | 'tool';
  content: string | null | { type: string; text?: string; image_url?: { url: string } }[];
  reasoning_content?: string;
  tool_calls?: { id: string; function: { name: string; arguments: string } }[];
  tool_call_id?: string;
}

export interface ProviderRequest {
  model: string;
  messages: WireMessage[];
  tools: { function: { name: string } }[];
  maxTokens: number;
  /** The text of all messages and tool call arguments, concatenated. */
  text: string;
  /** Input tokens as counted by this server, including tool definitions. */
  tokens: number;
  isSummary: boolean;
  signal: AbortSignal;
  headers: Record<string, unknown>;
  /** The validation error, if the response status was 400. */
  refused?: string;
}

export interface ScriptedResponse {
  text?: string;
  /** The Anthropic mock sends an array as thinking blocks that are separated by empty text blocks. */
  reasoning?: string | string[];
  /** A string `input` is sent verbatim. */
  calls?: { tool: string; input: unknown; id?: string }[];
  /** The wire value, such as `length`. Null omits the finish reason. */
  finishReason?: string | null;
  usage?: { input?: number; output?: number; cached?: number } | null;
  /** Streams the text word by word, with this delay after each chunk. */
  chunkDelayMs?: number;
  /** The stream pauses after the text until this promise resolves. */
  hold?: Promise<unknown>;
  /** With status 200, the error is sent as a stream event after the text. */
  error?: { status: number; body: unknown; headers?: Record<string, string> };
}

export interface ProviderOptions {
  /** Maximum sum of input tokens and `max_tokens`. */
  window?: number;
  reply(request: ProviderRequest): ScriptedResponse | Promise<ScriptedResponse>;
  /** Replaces the default tokenizer. */
  countTokens?(text: string): number;
}

/** Four bytes per token. It differs from Pleat's estimate on purpose, as a real server's count does. */
const countTokensByBytes = (text: string) => Math.ceil(Buffer.byteLength(text) / 4);

/** Starts a strict OpenAI-compatible server on loopback. `requests` records the chat requests in order. */
export async function startProvider({ window, reply: getResponse, countTokens = countTokensByBytes }: ProviderOptions) {
  const requests: ProviderRequest[] = [];
  let callCount = 0;
  const server = await startLoopbackServer(async (exchange) => {
    const { method, url } = exchange.request;
    if (method === 'GET' && url === '/v1/models') return exchange.sendResponse(200, { data: [{ id: 'test' }] });
    if (method !== 'POST' || url !== '/v1/chat/completions')
      return exchange.sendResponse(404, { error: { message: 'Not found' } });
    const request = parseRequest(exchange, countTokens);
    requests.push(request);
    const validationError =
      getMessageOrderError(request.messages) ?? getUnicodeError(request) ?? getContextOverflowError(request, window);
    if (validationError) {
      request.refused = validationError;
      return exchange.sendResponse(400, { error: { message: validationError, type: 'invalid_request_error' } });
    }
    const script = await getResponse(request);
    const { error } = script;
    if (error && error.status !== 200) return exchange.sendResponse(error.status, error.body, error.headers);
    const callsWithIds = script.calls?.map((call) => ({ ...call, id: call.id ?? `call_${++callCount}` }));
    await streamResponse(exchange, { ...script, calls: callsWithIds }, { input: request.tokens, countTokens });
  });
  return { baseUrl: `${server.origin}/v1`, requests, close: server.close };
}

function parseRequest(
  { rawBody, signal, request }: HttpExchange,
  countTokens: (text: string) => number,
): ProviderRequest {
  const body = JSON.parse(rawBody);
  const messages: WireMessage[] = body.messages;
  const tools = body.tools ?? [];
  const parts = messages.flatMap(({ content }) => (Array.isArray(content) ? content : []));
  const text = messages
    .flatMap(({ content, reasoning_content, tool_calls = [] }) => [
      reasoning_content,
      ...(Array.isArray(content) ? content.map((part) => part.text) : [content]),
      ...tool_calls.map((call) => call.function.arguments),
    ])
    .filter(Boolean)
    .join('\n');
  const tokens =
    countTokens(text) +
    (tools.length > 0 ? countTokens(JSON.stringify(tools)) : 0) +
    messages.length * MESSAGE_TOKENS +
    parts.filter((part) => part.image_url).length * IMAGE_TOKENS;
  const { model, max_tokens: maxTokens } = body;
  return {
    model,
    messages,
    tools,
    maxTokens,
    text,
    tokens,
    isSummary: tools.length === 0,
    signal,
    headers: request.headers,
  };
}

/** Validates `messages` against the combined ordering rules of OpenAI, Mistral and Gemini. */
export function getMessageOrderError(messages: WireMessage[]): string | undefined {
  const conversation = messages[0]?.role === 'system' ? messages.slice(1) : messages;
  if (conversation[0]?.role !== 'user') return 'The conversation must begin with a user message.';
  const ids = new Set<string>();
  const pendingCallIds = new Set<string>();
  for (const [index, { role, content, tool_calls = [], tool_call_id = '' }] of conversation.entries()) {
    const previousRole = conversation[index - 1]?.role;
    if (role === 'tool') {
      if (!pendingCallIds.delete(tool_call_id)) return `No tool call found for the result ${tool_call_id}.`;
      continue;
    }
    if (pendingCallIds.size > 0) break;
    if (role === 'system') return 'A system message must come first.';
    if (role === previousRole) return 'Conversation roles must alternate.';
    if (role === 'user' && previousRole === 'tool') return "Unexpected role 'user' after role 'tool'.";
    if (!content?.length && tool_calls.length === 0) return `A message from the ${role} is empty.`;
    for (const { id } of tool_calls) {
      if (ids.has(id)) return `Duplicate tool call id ${id}.`;
      ids.add(id);
      pendingCallIds.add(id);
    }
  }
  if (pendingCallIds.size > 0) return `These tool calls have no result: ${[...pendingCallIds].join(', ')}.`;
  if (conversation.at(-1)?.role === 'assistant') return 'The last role must be user or tool.';
}

/** Detects lone surrogates. In tool call arguments they are JSON escapes, so the arguments are parsed. */
function getUnicodeError({ text, messages }: ProviderRequest): string | undefined {
  let isWellFormed = text.isWellFormed();
  for (const call of messages.flatMap((message) => message.tool_calls ?? [])) {
    JSON.parse(call.function.arguments, (_, value) => {
      if (typeof value === 'string' && !value.isWellFormed()) isWellFormed = false;
      return value;
    });
  }
  return isWellFormed ? undefined : 'The request is not valid JSON: no low surrogate in string.';
}

function getContextOverflowError({ tokens, maxTokens = 0 }: ProviderRequest, window = Infinity): string | undefined {
  if (tokens + maxTokens <= window) return undefined;
  return `This model's maximum context length is ${window} tokens. However, you requested ${tokens + maxTokens} tokens (${tokens} in the messages, ${maxTokens} in the completion).`;
}

async function streamResponse(
  { sendEvent, signal }: HttpExchange,
  { text = '', reasoning = '', calls = [], chunkDelayMs, hold, error, usage, finishReason }: ScriptedResponse,
  { input, countTokens }: { input: number; countTokens(text: string): number },
): Promise<void> {
  const sendDelta = (delta: object, finish_reason: string | null = null) =>
    sendEvent({ id: 'reply', object: 'chat.completion.chunk', choices: [{ index: 0, delta, finish_reason }] });
  sendDelta({ role: 'assistant' });
  for (const [name, fieldText] of Object.entries({ reasoning_content: reasoning, content: text })) {
    const words = fieldText ? fieldText.split(/(?<= )/) : [];
    const wordsPerChunk = chunkDelayMs ? 1 : Math.ceil(words.length / MAX_CHUNK_COUNT);
    for (let offset = 0; offset < words.length && !signal.aborted; offset += wordsPerChunk) {
      sendDelta({ [name]: words.slice(offset, offset + wordsPerChunk).join('') });
      if (chunkDelayMs) await sleep(chunkDelayMs);
    }
  }
  await hold;
  if (error) return sendEvent(error.body);
  let outputText = reasoning + text;
  for (const [index, { id, tool, input: value }] of calls.entries()) {
    const json = typeof value === 'string' ? value : JSON.stringify(value);
    outputText += json;
    sendDelta({ tool_calls: [{ index, id, type: 'function', function: { name: tool, arguments: '' } }] });
    sendDelta({ tool_calls: [{ index, function: { arguments: json } }] });
  }
  if (finishReason !== null) sendDelta({}, finishReason ?? (calls.length > 0 ? 'tool_calls' : 'stop'));
  if (usage !== null) {
    const counts = {
      prompt_tokens: usage?.input ?? input,
      completion_tokens: usage?.output ?? countTokens(outputText),
    };
    sendEvent({ choices: [], usage: { ...counts, prompt_tokens_details: { cached_tokens: usage?.cached ?? 0 } } });
  }
  sendEvent('[DONE]');
}
