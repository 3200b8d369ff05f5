import type { KeyStatus } from '../../shared/api.ts';
import { getErrorMessage, PleatError } from '../../shared/errors.ts';
import type { Endpoint } from '../../shared/settings.ts';
import { withTimeout } from '../../shared/timeout.ts';
import { getApiKeyVariables, getEndpointUrl } from './endpoints.ts';

const KEYCHAIN_SERVICE = 'Pleat';
/** A locked keychain blocks until the user answers its password prompt, which may not be visible. */
const KEYCHAIN_TIMEOUT_MS = 30_000;
/** Local servers use placeholder keys such as "x" or "none". Masking those would corrupt error messages. */
const MIN_MASKED_KEY_LENGTH = 6;
/** `fetch` rejects any other header value with an error that quotes the value. */
const VALID_HEADER_VALUE = /^[\x20-\x7e]*$/;

export type ApiKeyLookupResult = KeyStatus & { key?: string };

async function getKeychainEntry(endpoint: Endpoint) {
  const { AsyncEntry } = await import('@napi-rs/keyring');
  const account = 'provider' in endpoint ? endpoint.provider : new URL(getEndpointUrl(endpoint)).origin;
  // Linux would otherwise fall back to the kernel keyring, which is cleared on reboot.
  return new AsyncEntry(KEYCHAIN_SERVICE, account, { linux: { store: 'secret-service' } });
}

/**
 * For a hosted provider, the environment variable takes precedence over the saved key. For a compatible server, the
 * saved key does, because PLEAT_API_KEY is not specific to a host.
 */
export async function findKey(endpoint: Endpoint, signal?: AbortSignal): Promise<ApiKeyLookupResult> {
  const variables = getApiKeyVariables(endpoint);
  const variable = variables.find((name) => process.env[name]?.trim()) ?? variables[0];
  const key = process.env[variable]?.trim();
  if (key && 'provider' in endpoint) return { source: 'environment', variable, key };
  const savedKey = await getKeychainEntry(endpoint)
    .then((entry) => withTimeout(entry.getPassword(), KEYCHAIN_TIMEOUT_MS, signal))
    .catch(() => null);
  if (savedKey) return { source: 'keychain', variable, key: savedKey };
  return key ? { source: 'environment', variable, key } : { source: 'none', variable };
}

/** Returns an error message if `key` is invalid, or is missing for a hosted provider. */
export function getApiKeyError(endpoint: Endpoint, { key, variable }: ApiKeyLookupResult): string | undefined {
  if (key !== undefined)
    return VALID_HEADER_VALUE.test(key) ? undefined : `${variable} must contain only printable ASCII characters.`;
  if ('provider' in endpoint) return `No key for ${endpoint.provider}. Set ${variable}, or save one in Settings.`;
}

/** An empty key removes the saved one. */
export async function saveKey(endpoint: Endpoint, text: string): Promise<void> {
  const key = text.trim();
  if (!VALID_HEADER_VALUE.test(key))
    throw new PleatError('input', 'The API key must contain only printable ASCII characters.');
  try {
    const entry = await getKeychainEntry(endpoint);
    await withTimeout<unknown>(key ? entry.setPassword(key) : entry.deleteCredential(), KEYCHAIN_TIMEOUT_MS);
  } catch (error) {
    const cause = maskApiKey(getErrorMessage(error), key);
    const [variable] = getApiKeyVariables(endpoint);
    throw new PleatError('failed', `The system keychain is not available. Set ${variable} instead. (${cause})`);
  }
}

export function maskApiKey(text: string, key: string | undefined): string {
  if (!key || key.length < MIN_MASKED_KEY_LENGTH) return text;
  const encodings = [key, encodeURIComponent(key.toWellFormed()), key.replaceAll('/', '\\/')];
  return encodings.reduce((maskedText, encoding) => maskedText.replaceAll(encoding, '[key]'), text);
}
