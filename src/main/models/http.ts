import type { Dispatcher } from 'undici';
import { getErrorMessage } from '../../shared/errors.ts';
import { formatNumber } from '../../shared/text.ts';
import { findProxy, type ProxyServer } from './proxy.ts';
import { loadSecureContext } from './trust-store.ts';

/** For probes and model lists, which are read whole. The largest lists have a few megabytes. */
const MAX_BODY_BYTES = 16_000_000;
/** With a body that is not JSON, these statuses are a proxy's own error page. */
const PROXY_ERROR_STATUSES = [403, 502, 503, 504];
const UNTRUSTED_CERTIFICATE_CODES = /SELF_SIGNED|UNABLE_TO_(?:GET_ISSUER|VERIFY_LEAF)/;

interface HttpOptions {
  /** Reading the response body fails beyond this many bytes, counted after decompression. */
  maxBodyBytes?: number;
  /** Called before connecting, when the request uses a proxy. */
  onProxy?(proxy: ProxyServer): void;
}

const dispatchers = new Map<string, Dispatcher>();

/** Imported on first use, so that a command that sends no request starts faster. */
export function loadHttpClient(): Promise<typeof import('undici')> {
  return import('undici');
}

/**
 * The `fetch` of every request to a model server. It has no cookies and no cache. Only connecting has a timeout here:
 * the caller's `signal` must limit the rest.
 */
export async function httpFetch(
  input: string | URL | Request,
  init: RequestInit = {},
  { maxBodyBytes = MAX_BODY_BYTES, onProxy }: HttpOptions = {},
): Promise<Response> {
  const url = new URL(String(input));
  const proxy = await findProxy(url, init.signal);
  if (proxy) onProxy?.(proxy);
  const { fetch } = await loadHttpClient();
  const dispatcher = await getDispatcher(url, proxy);
  const options = { ...(init as Parameters<typeof fetch>[1]), dispatcher };
  const response = await fetch(url, options).catch((error) => {
    throw proxy ? new ProxyError(proxy, describeNetworkError(error)) : error;
  });
  const { status, statusText, headers } = response;
  const body = response.body as ReadableStream<Uint8Array> | null;
  // Without a tunnel, a proxy error arrives as an ordinary response.
  const isUntunneled = url.protocol === 'http:' && proxy?.uri.startsWith('http:');
  if (
    proxy &&
    isUntunneled &&
    PROXY_ERROR_STATUSES.includes(status) &&
    !headers.get('content-type')?.includes('json')
  ) {
    await body?.cancel();
    throw new ProxyError(proxy, describeProxyStatus(status));
  }
  return new Response(body?.pipeThrough(limitBytes(maxBodyBytes)), { status, statusText, headers: [...headers] });
}

/** A request through a proxy failed before the server responded. */
export class ProxyError extends Error {
  readonly proxyDescription: string;

  constructor(proxy: ProxyServer, message: string) {
    super(message);
    this.proxyDescription = proxy.description;
  }
}

/** `fetch` wraps the cause in errors whose message is only "fetch failed" or "terminated". */
export function describeNetworkError(error: unknown): string {
  if (error instanceof Error && error.cause instanceof Error) return describeNetworkError(error.cause);
  const code = String((error as NodeJS.ErrnoException | undefined)?.code);
  const message = getErrorMessage(error) || code;
  const proxyStatus = /^Proxy [A-Za-z ]+\((\d{3})\)/.exec(message)?.[1];
  if (proxyStatus) return describeProxyStatus(Number(proxyStatus));
  if (code === 'ECONNREFUSED') return 'nothing is listening there';
  if (!UNTRUSTED_CERTIFICATE_CODES.test(code)) return message;
  return (
    `its TLS certificate is not trusted (${code}). Add the certificate authority to the system's trust store, ` +
    'or name its PEM file in NODE_EXTRA_CA_CERTS or SSL_CERT_FILE, and restart Pleat'
  );
}

function describeProxyStatus(status: number): string {
  return `the proxy returned HTTP ${status}${status === 407 ? ', so it requires a valid user name and password' : ''}`;
}

async function getDispatcher(url: URL, proxy: ProxyServer | undefined): Promise<Dispatcher> {
  const { Agent, ProxyAgent } = await loadHttpClient();
  const isTls = url.protocol === 'https:' || proxy?.uri.startsWith('https:');
  const tlsOptions = isTls ? { secureContext: await loadSecureContext() } : undefined;
  const key = JSON.stringify([url.protocol, proxy]);
  let dispatcher = dispatchers.get(key);
  if (dispatcher) return dispatcher;
  const agent = proxy
    ? new ProxyAgent({
        uri: proxy.uri,
        ...getProxyAuthentication(proxy),
        // Many proxies allow CONNECT only to port 443.
        proxyTunnel: false,
        requestTls: tlsOptions,
        proxyTls: proxy.uri.startsWith('https:') ? tlsOptions : undefined,
      })
    : new Agent({ connect: tlsOptions });
  // undici's defaults of 300 s would override a longer first-token timeout. Agent options do not reach every proxy pool.
  dispatcher = agent.compose(
    (dispatch) => (request, handler) => dispatch({ ...request, headersTimeout: 0, bodyTimeout: 0 }, handler),
  );
  dispatchers.set(key, dispatcher);
  return dispatcher;
}

/** An HTTP proxy receives `token`, and a SOCKS5 proxy `username` and `password`. */
function getProxyAuthentication({ credentials }: ProxyServer) {
  if (!credentials) return {};
  const token = `Basic ${Buffer.from(`${credentials.username}:${credentials.password}`).toString('base64')}`;
  return { ...credentials, token };
}

function limitBytes(maxBytes: number): TransformStream<Uint8Array, Uint8Array> {
  let byteCount = 0;
  return new TransformStream({
    transform(chunk, controller) {
      byteCount += chunk.byteLength;
      if (byteCount > maxBytes) throw new Error(`the response exceeds the limit of ${formatNumber(maxBytes)} bytes`);
      controller.enqueue(chunk);
    },
  });
}
