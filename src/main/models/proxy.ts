import { unescape as decodeLeniently } from 'node:querystring';
import { withTimeout } from '../../shared/timeout.ts';
import { isLoopbackUrl, matchesHost, normalizeHostname } from './hosts.ts';

/** The system may have to download and run a PAC script. */
const SYSTEM_PROXY_TIMEOUT_MS = 30_000;
/** undici always lets a SOCKS5 proxy resolve the name, which is what `socks5h` requests. */
const PROTOCOLS: Record<string, string> = {
  'http:': 'http:',
  'https:': 'https:',
  'socks:': 'socks5:',
  'socks5:': 'socks5:',
  'socks5h:': 'socks5:',
};
const PAC_PROTOCOLS: Record<string, string> = { PROXY: 'http', HTTPS: 'https', SOCKS5: 'socks5' };

export interface ProxyServer {
  /** Contains no credentials. */
  uri: string;
  credentials?: { username: string; password: string };
  /** For error messages: the address, and where it was configured. */
  description: string;
}

/** Returns the result of a PAC script for `url`, such as `PROXY host:8080;DIRECT`. */
export type SystemProxyResolver = (url: string) => Promise<string>;

let systemProxyResolver: SystemProxyResolver | undefined;

/** Applies to the whole process, like the environment variables. */
export function setSystemProxyResolver(resolver: SystemProxyResolver | undefined): void {
  systemProxyResolver = resolver;
}

/** Undefined means a direct connection. The environment variables have curl's meaning, and override the system. */
export async function findProxy(url: URL, signal?: AbortSignal | null): Promise<ProxyServer | undefined> {
  if (isLoopbackUrl(url) || isExcludedByNoProxy(url)) return undefined;
  const variable = findVariable(url.protocol === 'https:' ? 'https_proxy' : 'http_proxy') ?? findVariable('all_proxy');
  if (variable) return parseProxy(variable.value, variable.name);
  if (!systemProxyResolver) return undefined;
  const pacResult = await withTimeout(systemProxyResolver(url.href), SYSTEM_PROXY_TIMEOUT_MS, signal).catch((error) => {
    throw new Error(`the system proxy settings could not be read (${error.message})`);
  });
  const [type = '', address] = pacResult.trim().split(/[\s;]+/);
  if (type === '' || type === 'DIRECT') return undefined;
  return parseProxy(`${PAC_PROTOCOLS[type] ?? 'socks4'}://${address}`, 'the system proxy settings');
}

function findVariable(lowerCaseName: string): { name: string; value: string } | undefined {
  return [lowerCaseName, lowerCaseName.toUpperCase()]
    .map((name) => ({ name, value: process.env[name]?.trim() ?? '' }))
    .find(({ value }) => value !== '');
}

function isExcludedByNoProxy(url: URL): boolean {
  const hostname = normalizeHostname(url.hostname);
  const port = url.port || (url.protocol === 'https:' ? '443' : '80');
  const entries = findVariable('no_proxy')?.value.split(/[\s,;]+/) ?? [];
  return entries.some((entry) => {
    const [, host = entry, entryPort = port] = /^([^:]+|\[.+\]):(\d+)$/.exec(entry) ?? [];
    const pattern = normalizeHostname(host.replace(/^\*?\./, ''));
    return entryPort === port && (pattern === '*' || matchesHost(hostname, pattern));
  });
}

/** An error never quotes `value`, which can contain a password. */
function parseProxy(value: string, source: string): ProxyServer {
  const url = URL.parse(value.includes('://') ? value : `http://${value}`);
  const protocol = url && PROTOCOLS[url.protocol];
  // After an unescaped `/`, `?` or `#` in a password, the parser takes the credentials for the host and port.
  if (!protocol || !url.host || `${url.pathname}${url.search}${url.hash}`.includes('@')) {
    throw new Error(
      `the proxy in ${source} is not an http, https or socks5 URL, such as http://user:password@host:8080 ` +
        'with a percent-encoded password',
    );
  }
  const credentials = { username: decodeLeniently(url.username), password: decodeLeniently(url.password) };
  return {
    uri: `${protocol}//${url.host}`,
    ...((url.username || url.password) && { credentials }),
    description: `the proxy ${url.host} (from ${source})`,
  };
}
