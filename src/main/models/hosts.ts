import { BlockList, isIP } from 'node:net';

const LOOPBACK_RANGES = ['127.0.0.0/8', '0.0.0.0', '::1', '::'];
/** RFC 1918, link-local, shared address space (which Tailscale uses) and IPv6 unique local addresses. */
const PRIVATE_RANGES = [
  '10.0.0.0/8',
  '172.16.0.0/12',
  '192.168.0.0/16',
  '169.254.0.0/16',
  '100.64.0.0/10',
  'fc00::/7',
  'fe80::/10',
];
const PRIVATE_DOMAINS = ['local', 'localdomain', 'lan', 'home', 'internal', 'home.arpa', 'ts.net'];

/** Removes the brackets of an IPv6 address and the trailing dot of a fully qualified name. */
export function normalizeHostname(hostname: string): string {
  return hostname.replace(/^\[|\]$|\.$/g, '').toLowerCase();
}

/** `pattern` is an IP address, a CIDR range, or a domain, which includes its subdomains. No name is resolved. */
export function matchesHost(hostname: string, pattern: string): boolean {
  const [network = '', prefixLength] = pattern.split('/');
  if (!isIP(network)) return hostname === pattern || (!isIP(hostname) && hostname.endsWith(`.${pattern}`));
  const maxPrefixLength = isIP(network) === 4 ? 32 : 128;
  const bitCount = prefixLength ? Number(prefixLength) : maxPrefixLength;
  if (!isIP(hostname) || !Number.isInteger(bitCount) || bitCount < 0 || bitCount > maxPrefixLength) return false;
  const range = new BlockList();
  range.addSubnet(network, bitCount, getAddressFamily(network));
  return range.check(hostname, getAddressFamily(hostname));
}

function getAddressFamily(address: string): 'ipv4' | 'ipv6' {
  return isIP(address) === 4 ? 'ipv4' : 'ipv6';
}

export function isLoopbackUrl(url: URL): boolean {
  const hostname = normalizeHostname(url.hostname);
  return ['localhost', ...LOOPBACK_RANGES].some((pattern) => matchesHost(hostname, pattern));
}

/** Whether the host is this computer or is on a private network. */
export function isLocalUrl(url: URL): boolean {
  const hostname = normalizeHostname(url.hostname);
  const isSingleLabel = !isIP(hostname) && !hostname.includes('.');
  const isPrivate = [...PRIVATE_RANGES, ...PRIVATE_DOMAINS].some((pattern) => matchesHost(hostname, pattern));
  return isSingleLabel || isPrivate || isLoopbackUrl(url);
}
