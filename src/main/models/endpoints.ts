import { PleatError } from '../../shared/errors.ts';
import { type Endpoint, type ModelChoice, PROVIDERS, type Provider } from '../../shared/settings.ts';

interface HostedProvider {
  url: string;
  urlVariable: string;
  /**
   * Appended to the URL if missing: the provider's own clients expect `urlVariable` without it, and the AI SDK with it.
   */
  version?: string;
  keyVariables: [string, ...string[]];
}

const HOSTED_PROVIDERS: Record<Provider, HostedProvider> = {
  anthropic: {
    url: 'https://api.anthropic.com',
    urlVariable: 'ANTHROPIC_BASE_URL',
    version: 'v1',
    keyVariables: ['ANTHROPIC_API_KEY'],
  },
  openai: { url: 'https://api.openai.com/v1', urlVariable: 'OPENAI_BASE_URL', keyVariables: ['OPENAI_API_KEY'] },
  google: {
    url: 'https://generativelanguage.googleapis.com',
    urlVariable: 'GOOGLE_GEMINI_BASE_URL',
    version: 'v1beta',
    keyVariables: ['GEMINI_API_KEY', 'GOOGLE_GENERATIVE_AI_API_KEY', 'GOOGLE_API_KEY'],
  },
  deepseek: { url: 'https://api.deepseek.com', urlVariable: 'DEEPSEEK_BASE_URL', keyVariables: ['DEEPSEEK_API_KEY'] },
};

/** A model and its endpoint. */
export interface ModelTarget {
  endpoint: Endpoint;
  /** The model id on the server. */
  name: string;
}

export function resolveModelTarget({ id, baseUrl }: ModelChoice): ModelTarget {
  if (!id.trim()) throw new PleatError('input', 'The model `id` must not be empty.');
  if (baseUrl !== undefined) return { endpoint: { baseUrl: normalizeBaseUrl(baseUrl) }, name: id };
  const provider = PROVIDERS.find((name) => id.startsWith(`${name}/`));
  const name = id.slice(id.indexOf('/') + 1);
  if (provider && name) return { endpoint: { provider }, name };
  throw new PleatError(
    'input',
    `Name the model as provider/model, where the provider is one of ${PROVIDERS.join(', ')}, or give the base URL of an OpenAI-compatible server.`,
  );
}

/** Returns the API's base URL without a trailing slash. Errors do not quote `text`, which may contain an API key. */
export function normalizeBaseUrl(text: string, name = 'The base URL'): string {
  const url = URL.parse(text);
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:') {
    throw new PleatError('input', `${name} must be an http or https URL, such as http://localhost:11434/v1.`);
  }
  if (url.username || url.password || url.search) {
    throw new PleatError('input', `${name} must not contain a password or a query. Set the API key separately.`);
  }
  const path = url.pathname.split('/').filter(Boolean);
  if (path.slice(-2).join('/') === 'chat/completions') path.length -= 2;
  return [url.origin, ...path].join('/');
}

export function getEndpointUrl(endpoint: Endpoint): string {
  if ('baseUrl' in endpoint) return normalizeBaseUrl(endpoint.baseUrl);
  const { url, urlVariable, version } = HOSTED_PROVIDERS[endpoint.provider];
  const base = normalizeBaseUrl(process.env[urlVariable] || url, urlVariable);
  return version && !/\/v\d\w{0,8}$/.test(base) ? `${base}/${version}` : base;
}

export function getApiKeyVariables(endpoint: Endpoint): [string, ...string[]] {
  return 'baseUrl' in endpoint ? ['PLEAT_API_KEY'] : HOSTED_PROVIDERS[endpoint.provider].keyVariables;
}
