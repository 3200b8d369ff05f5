import { PleatError } from '../../shared/errors.ts';
import type { Endpoint } from '../../shared/settings.ts';
import { createTimeoutSignal } from '../../shared/timeout.ts';
import { stripSnapshotDate } from './catalogue.ts';
import { classifyProviderError } from './classify.ts';
import { getEndpointUrl } from './endpoints.ts';
import { isObject, parseJson } from './error-body.ts';
import { httpFetch, loadHttpClient } from './http.ts';
import { findKey, getApiKeyError, maskApiKey } from './keys.ts';
import { REASONING_LEVELS, type ReasoningSupport } from './reasoning.ts';
import { createConnectionFailure } from './transport.ts';

/** Short, because a turn waits for the probe and can fall back to default limits. */
const PROBE_TIMEOUT_MS = 2000;
const LIST_TIMEOUT_MS = 15_000;
/** Ollama's own timeout for loading a model. */
const LOAD_TIMEOUT_MS = 300_000;
/**
 * The context window's field name in the model lists of vLLM and SGLang, OpenRouter and Together, Groq, and Mistral.
 */
const WINDOW_FIELDS = ['max_model_len', 'context_length', 'context_window', 'max_context_length'];
/** Models in a provider's list that do not support chat. */
const NON_CHAT_MODELS = /embed|whisper|tts|transcribe|dall-e|moderation|realtime|audio|image|sora|veo-|babbage|davinci/;

export interface ServerLimits {
  window?: number | undefined;
  maxOutput?: number | undefined;
  /** The server sets its own context window, so the catalogue's value does not apply. */
  overridesContextWindow?: true;
  /** The server is known to reject a context overflow instead of truncating the input. */
  rejectsContextOverflow?: boolean;
  /** The server has not loaded the model, and reports its context window only after it has. */
  unloadedServerKind?: 'ollama' | 'other' | undefined;
  reasoning?: ReasoningSupport;
}

const getField = (value: unknown, ...path: string[]) =>
  path.reduce((current, name) => (isObject(current) ? current[name] : undefined), value);
const toObjectArray = (value: unknown) => (Array.isArray(value) ? value.filter(isObject) : []);
const toPositiveInteger = (value: unknown) =>
  Number.isSafeInteger(value) && Number(value) > 0 ? Number(value) : undefined;
const getModelEntries = (list: unknown) => toObjectArray(getField(list, 'data') ?? getField(list, 'models') ?? list);

function createAuthHeaders(endpoint: Endpoint, key: string | undefined): Record<string, string> {
  if (!key) return {};
  const provider = 'provider' in endpoint && endpoint.provider;
  if (provider === 'anthropic') return { 'x-api-key': key, 'anthropic-version': '2023-06-01' };
  return provider === 'google' ? { 'x-goog-api-key': key } : { authorization: `Bearer ${key}` };
}

export async function listModels(endpoint: Endpoint): Promise<string[]> {
  const keyLookup = await findKey(endpoint);
  const keyError = getApiKeyError(endpoint, keyLookup);
  if (keyError) throw new PleatError('failed', keyError);
  const provider = 'provider' in endpoint && endpoint.provider;
  // Both providers paginate the list, with default page sizes of 20 and 50.
  const query = provider === 'anthropic' ? '?limit=1000' : provider === 'google' ? '?pageSize=1000' : '';
  const url = new URL(`${getEndpointUrl(endpoint)}/models${query}`);
  const options = { headers: createAuthHeaders(endpoint, keyLookup.key), signal: createTimeoutSignal(LIST_TIMEOUT_MS) };
  const { status, body } = await httpFetch(url, { ...options, redirect: 'manual' })
    .then(async (response) => ({ status: response.status, body: maskApiKey(await response.text(), keyLookup.key) }))
    .catch((error) => {
      throw new PleatError('failed', createConnectionFailure(url.host, error).message);
    });
  const list = parseJson(body);
  if (status !== 200 || list === undefined) {
    const hint = status === 404 && url.pathname === '/models' ? ' (the address usually ends in /v1)' : '';
    throw new PleatError(
      'failed',
      `${url.host} gave no list of models${hint}: ${classifyProviderError({ status, body }).message}`,
    );
  }
  const names = getModelEntries(list)
    .filter(({ supportedGenerationMethods: methods }) => !Array.isArray(methods) || methods.includes('generateContent'))
    .map((model) => model.id ?? model.name)
    .filter((name) => typeof name === 'string');
  const ids = provider
    ? names.filter((name) => !NON_CHAT_MODELS.test(name)).map((name) => `${provider}/${name.replace(/^models\//, '')}`)
    : names;
  return [...new Set(ids)].sort();
}

/** The last probe result that had a context window, keyed by URL and model name. */
const limitsCache = new Map<string, ServerLimits>();

/**
 * Fetches a model's limits from a compatible server. Redirects are not followed, so the key is sent to no other origin.
 * If the server is busy or has unloaded the model, the cached limits are returned.
 */
export async function probeServer(baseUrl: string, name: string): Promise<ServerLimits> {
  const headers = createAuthHeaders({ baseUrl }, (await findKey({ baseUrl })).key);
  // Loaded first, so that the import does not count against the probe timeout.
  await loadHttpClient();
  const signal = createTimeoutSignal(PROBE_TIMEOUT_MS);
  let hasProbeFailed = false;
  const limits = await fetchServerLimits(baseUrl, name, async (url, init) => {
    try {
      const response = await httpFetch(url, { headers, signal, redirect: 'error', ...init });
      const body = await response.text();
      hasProbeFailed ||= response.status === 429 || response.status >= 500;
      return response.ok ? parseJson(body) : undefined;
    } catch {
      hasProbeFailed = true;
      return undefined;
    }
  });
  const key = JSON.stringify([baseUrl, name]);
  if (limits.window) limitsCache.set(key, limits);
  else if (!hasProbeFailed && !limits.overridesContextWindow) limitsCache.delete(key);
  return { ...(limitsCache.get(key) ?? limits), unloadedServerKind: limits.unloadedServerKind };
}

/** Reads a model's limits from Anthropic's model list. They never change, so a result is cached. */
export async function probeAnthropic(name: string): Promise<ServerLimits> {
  const endpoint = { provider: 'anthropic' } as const;
  const { key } = await findKey(endpoint);
  if (!key) return {};
  // Loaded first, so that the import does not count against the probe timeout.
  await loadHttpClient();
  try {
    const url = `${getEndpointUrl(endpoint)}/models?limit=1000`;
    const cacheKey = JSON.stringify([url, name]);
    const cached = limitsCache.get(cacheKey);
    if (cached) return cached;
    const signal = createTimeoutSignal(PROBE_TIMEOUT_MS);
    const response = await httpFetch(url, { headers: createAuthHeaders(endpoint, key), signal, redirect: 'error' });
    const entry = getModelEntries(await response.json()).find(
      ({ id }) => id === name || stripSnapshotDate(String(id)) === name,
    );
    const limits = {
      window: toPositiveInteger(entry?.max_input_tokens),
      maxOutput: toPositiveInteger(entry?.max_tokens),
    };
    if (response.ok) limitsCache.set(cacheKey, limits);
    return limits;
  } catch {
    // The model call reports a failed connection or an invalid address.
    return {};
  }
}

/** A request without a prompt loads the model. An error is ignored, because the model call reports its cause. */
export async function loadOllamaModel(baseUrl: string, name: string, signal?: AbortSignal): Promise<void> {
  await httpFetch(`${getServerRoot(baseUrl)}/api/generate`, {
    method: 'POST',
    headers: createAuthHeaders({ baseUrl }, (await findKey({ baseUrl })).key),
    body: JSON.stringify({ model: name, stream: false }),
    signal: AbortSignal.any([createTimeoutSignal(LOAD_TIMEOUT_MS), ...(signal ? [signal] : [])]),
    redirect: 'error',
  })
    .then((response) => response.body?.cancel())
    .catch(() => {});
  signal?.throwIfAborted();
}

const getServerRoot = (baseUrl: string) => baseUrl.replace(/\/v1$/, '');

type FetchJson = (url: string, init?: RequestInit) => Promise<unknown>;

async function fetchServerLimits(baseUrl: string, name: string, fetchJson: FetchJson): Promise<ServerLimits> {
  const root = getServerRoot(baseUrl);
  const entry = getModelEntries(await fetchJson(`${baseUrl}/models`)).find(({ id }) => id === name);
  const windows = [getField(entry, 'top_provider', 'context_length'), ...WINDOW_FIELDS.map((key) => entry?.[key])];
  const window = windows.map(toPositiveInteger).find(Boolean);
  if (window) {
    const maxOutput = toPositiveInteger(
      getField(entry, 'top_provider', 'max_completion_tokens') ?? entry?.max_completion_tokens,
    );
    return {
      window,
      maxOutput,
      rejectsContextOverflow: entry?.owned_by === 'vllm',
      reasoning: parseReasoningSupport(entry),
    };
  }

  const [props, lmStudioResponse, runningModels] = await Promise.all(
    ['/props', '/api/v0/models', '/api/ps'].map((path) => fetchJson(root + path)),
  );
  // A llama.cpp router reports a context window only per model. `autoload=false` prevents it from loading the model.
  const isRouter = getField(props, 'role') === 'router';
  const modelProps = isRouter
    ? await fetchJson(`${root}/props?model=${encodeURIComponent(name)}&autoload=false`)
    : props;
  const slotWindow = toPositiveInteger(getField(modelProps, 'default_generation_settings', 'n_ctx'));
  if (slotWindow || isRouter)
    return {
      window: slotWindow,
      overridesContextWindow: true,
      rejectsContextOverflow: true,
      unloadedServerKind: slotWindow ? undefined : 'other',
    };

  const lmStudioModel = toObjectArray(getField(lmStudioResponse, 'data')).find(
    (model) => model.id === name && 'state' in model,
  );
  if (lmStudioModel) {
    const unloadedServerKind = lmStudioModel.state === 'loaded' ? undefined : 'other';
    return {
      window: toPositiveInteger(lmStudioModel.loaded_context_length),
      overridesContextWindow: true,
      unloadedServerKind,
    };
  }

  const models = getField(runningModels, 'models');
  if (!Array.isArray(models) || getField(runningModels, 'data')) return {};
  return getOllamaLimits(root, name, toObjectArray(models), fetchJson);
}

async function getOllamaLimits(
  root: string,
  name: string,
  runningModels: Record<string, unknown>[],
  fetchJson: FetchJson,
): Promise<ServerLimits> {
  const aliases = [name, `${name}:latest`].map((alias) => alias.toLowerCase());
  const loadedModel = runningModels.find((model) => aliases.includes(String(model.name).toLowerCase()));
  if (toPositiveInteger(loadedModel?.context_length))
    return { window: toPositiveInteger(loadedModel?.context_length), overridesContextWindow: true };
  const modelDetails = await fetchJson(`${root}/api/show`, { method: 'POST', body: JSON.stringify({ model: name }) });
  // A cloud model is never loaded locally, and runs with its maximum context window.
  if (/[:-]cloud$/.test(name) || getField(modelDetails, 'remote_host')) {
    const info = Object.entries(getField(modelDetails, 'model_info') ?? {});
    return { window: toPositiveInteger(info.find(([key]) => /^[^.]*\.context_length$/.test(key))?.[1]) };
  }
  const window = toPositiveInteger(Number(/^num_ctx +(\d+)/m.exec(String(getField(modelDetails, 'parameters')))?.[1]));
  return { window, overridesContextWindow: true, unloadedServerKind: loadedModel || window ? undefined : 'ollama' };
}

/** Only OpenRouter's format of a model list describes reasoning. */
function parseReasoningSupport(entry: Record<string, unknown> | undefined): ReasoningSupport {
  const parameters = entry?.supported_parameters;
  if (!Array.isArray(parameters)) return undefined;
  if (!parameters.includes('reasoning')) return parameters.includes('reasoning_effort') ? undefined : null;
  const efforts = getField(entry, 'reasoning', 'supported_efforts');
  const levels = REASONING_LEVELS.filter((level) => {
    if (level === 'off') return getField(entry, 'reasoning', 'mandatory') !== true;
    return Array.isArray(efforts) ? efforts.includes(level) : level !== 'minimal';
  });
  return { control: 'openrouter', levels };
}
