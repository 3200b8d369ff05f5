import type { TextStreamPart, ToolSet } from 'ai';
import type { ModelFailure, ModelRequest } from '../../shared/model.ts';
import { withTimeout } from '../../shared/timeout.ts';
import { isObject, parseJson } from './error-body.ts';
import { describeNetworkError, httpFetch, ProxyError } from './http.ts';
import { StreamMonitor } from './stream-monitor.ts';

/** Characters kept to classify a response body that the SDK could not parse. */
const MAX_BODY_PREFIX_LENGTH = 8000;
/** Some servers echo the whole request in an error, whose JSON must stay complete to be classified. */
const MAX_ERROR_BODY_BYTES = 4_000_000;
const ERROR_BODY_TIMEOUT_MS = 10_000;

/** The `fetch` of one model call. It aborts at a timeout or size limit, and records what the SDK's errors omit. */
export class Transport {
  /** Set when the connection failed, timed out or exceeded a size limit. */
  failure: ModelFailure | undefined;
  /** The start of the response body. */
  responseBodyPrefix = '';
  readonly #abortController = new AbortController();
  readonly #monitor: StreamMonitor;
  readonly #errorBodyTimeoutMs: number;
  /** The host, and the proxy if there is one. */
  #serverName = '';

  constructor(request: ModelRequest) {
    this.#errorBodyTimeoutMs = Math.min(ERROR_BODY_TIMEOUT_MS, request.idleTimeoutMs);
    this.#monitor = new StreamMonitor(request, (kind, description) => {
      this.failure ??= { kind, message: `${this.#serverName} ${description}.` };
      this.close();
    });
  }

  get signal(): AbortSignal {
    return this.#abortController.signal;
  }

  readonly fetch: typeof fetch = async (input, init) => {
    const url = new URL(String(input));
    this.#serverName = url.host;
    this.signal.throwIfAborted();
    this.#monitor.start(url, String(init?.body));
    const recordAndRethrow = (error: unknown): never => {
      this.failure ??= createConnectionFailure(error instanceof ProxyError ? url.host : this.#serverName, error);
      throw error;
    };
    const response = await httpFetch(
      url,
      // A redirect would forward an API key in any header except Authorization to the other host.
      { ...init, redirect: 'manual' },
      {
        // The monitor applies the limits for this request.
        maxBodyBytes: Number.POSITIVE_INFINITY,
        onProxy: (proxy) => (this.#serverName = `${url.host} through ${proxy.description}`),
      },
    ).catch(recordAndRethrow);
    if (!response.body) return response;
    if (!response.ok) return new Response(await this.#readErrorBody(response.body), response);
    this.#monitor.recordAcceptance(url);
    const events = this.#monitorBody(response.body, recordAndRethrow).pipeThrough(createEventStreamAdapter());
    return new Response(events.pipeThrough(new TextEncoderStream()), response);
  };

  /** Must receive every chunk that the SDK parses: nothing else restarts the idle timeout. */
  recordChunk(chunk: TextStreamPart<ToolSet>): void {
    if (!this.signal.aborted) this.#monitor.recordChunk(chunk);
  }

  /** Also aborts the connection if it is still open. */
  close(): void {
    this.#monitor.stop();
    this.#abortController.abort();
  }

  /** `status` suffices to classify an error, so a body that stalls, fails or exceeds the size limit is truncated. */
  async #readErrorBody(body: ReadableStream<Uint8Array>): Promise<string> {
    this.#monitor.stop();
    const chunks: Uint8Array[] = [];
    const readChunks = async () => {
      let byteCount = 0;
      for await (const chunk of body) {
        chunks.push(chunk);
        byteCount += chunk.byteLength;
        if (byteCount > MAX_ERROR_BODY_BYTES) break;
      }
    };
    await withTimeout(readChunks(), this.#errorBodyTimeoutMs).catch(() => {});
    return new TextDecoder().decode(Buffer.concat(chunks));
  }

  #monitorBody(body: ReadableStream<Uint8Array>, recordAndRethrow: (error: unknown) => never): ReadableStream<string> {
    const reader = body.getReader();
    const decoder = new TextDecoder();
    return new ReadableStream({
      pull: async (controller) => {
        const { done, value } = await reader.read().catch(recordAndRethrow);
        if (done) return controller.close();
        this.#monitor.recordBytes(value.byteLength);
        const text = decoder.decode(value, { stream: true });
        if (this.responseBodyPrefix.length < MAX_BODY_PREFIX_LENGTH) this.responseBodyPrefix += text;
        controller.enqueue(text);
      },
      cancel: (reason) => reader.cancel(reason),
    });
  }
}

export function createConnectionFailure(host: string, error: unknown): ModelFailure {
  const route = error instanceof ProxyError ? `${host} through ${error.proxyDescription}` : host;
  return { kind: 'unavailable', message: `The connection to ${route} failed: ${describeNetworkError(error)}.` };
}

/**
 * Passes an event stream through. Some servers ignore `stream` and send one JSON completion, which becomes one event.
 */
function createEventStreamAdapter(): TransformStream<string, string> {
  let jsonBuffer = '';
  let bodyFormat: 'events' | 'json' | undefined;
  return new TransformStream({
    transform(text, controller) {
      if (!bodyFormat && text.trim()) bodyFormat = text.trimStart().startsWith('{') ? 'json' : 'events';
      if (bodyFormat === 'json') jsonBuffer += text;
      else controller.enqueue(text);
    },
    flush(controller) {
      // The SSE parser drops a final event that is not terminated by a blank line.
      controller.enqueue(
        bodyFormat === 'json'
          ? `data: ${JSON.stringify(toStreamChunk(parseJson(jsonBuffer) ?? jsonBuffer))}\n\n`
          : '\n\n',
      );
    },
  });
}

function toStreamChunk(completion: unknown): unknown {
  if (!isObject(completion) || !Array.isArray(completion.choices)) return { error: completion };
  const choices = completion.choices.filter(isObject).map(({ message, ...choice }) => {
    const delta = isObject(message) ? message : {};
    const calls = Array.isArray(delta.tool_calls) ? delta.tool_calls : [];
    return { ...choice, delta: { ...delta, tool_calls: calls.map((call, index) => ({ ...call, index })) } };
  });
  return { ...completion, choices };
}
