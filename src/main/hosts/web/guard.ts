import type { IncomingMessage } from 'node:http';

/** Accepts any port, to support port forwarding. Any other host name could be a DNS rebinding attack. */
const LOOPBACK_HOST = /^(?:127\.0\.0\.1|localhost|\[::1\])(?::\d{1,5})?$/;

export function parseRequestUrl({ url = '' }: IncomingMessage): {
  path: string;
  query: URLSearchParams;
  token: string;
} {
  const [path = ''] = url.split('?', 1);
  const query = new URLSearchParams(url.slice(path.length));
  return { path, query, token: query.get('token') ?? '' };
}

/** Why the request's Host or Origin header is rejected, or null when both are accepted. */
export function getHostOrOriginError(request: IncomingMessage): string | null {
  const { host = '', origin } = request.headers;
  if (!LOOPBACK_HOST.test(host)) return 'The Host header must be a loopback address.';
  // Browsers omit the Origin header only from a GET that is not a WebSocket upgrade.
  const isOriginRequired = request.method !== 'GET' || request.headers.upgrade !== undefined;
  if ((origin || isOriginRequired) && origin !== `http://${host}`)
    return 'The Origin header must match the Host header.';
  return null;
}
