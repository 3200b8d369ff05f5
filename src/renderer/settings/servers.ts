import { type Endpoint, type ModelChoice, PROVIDERS, type Provider } from '../../shared/settings.ts';

export const PROVIDER_NAMES: Record<Provider, string> = {
  anthropic: 'Anthropic',
  openai: 'OpenAI',
  google: 'Google',
  deepseek: 'DeepSeek',
};

/** Default base URLs. Selecting a preset only fills in the `baseUrl` field. */
export const PRESETS: Record<string, string> = {
  Ollama: 'http://localhost:11434/v1',
  'llama.cpp': 'http://localhost:8080/v1',
  'LM Studio': 'http://localhost:1234/v1',
  OpenRouter: 'https://openrouter.ai/api/v1',
  'Another server': '',
};

/** The form's values. `source` is a provider id or a preset name, and empty until one is selected. */
export interface ModelFields {
  source: string;
  baseUrl: string;
  model: string;
  window: string;
}

const isProvider = (source: string): source is Provider => PROVIDERS.includes(source as Provider);

export function toModelFields(choice: ModelChoice | null): ModelFields {
  if (!choice) return { source: '', baseUrl: '', model: '', window: '' };
  const { id, baseUrl } = choice;
  const window = String(choice.window ?? '');
  if (baseUrl) {
    const source = Object.keys(PRESETS).find((name) => PRESETS[name] === baseUrl) ?? 'Another server';
    return { source, baseUrl, model: id, window };
  }
  const [source = '', ...modelSegments] = id.split('/');
  return { source, baseUrl: '', model: modelSegments.join('/'), window };
}

export function getEndpoint({ source, baseUrl }: ModelFields): Endpoint | null {
  if (isProvider(source)) return { provider: source };
  return baseUrl.trim() ? { baseUrl: baseUrl.trim() } : null;
}

export function toModelChoice(fields: ModelFields): ModelChoice | null {
  const endpoint = getEndpoint(fields);
  const model = fields.model.trim();
  if (!endpoint || !model) return null;
  const window = fields.window ? { window: Number(fields.window) } : {};
  if ('baseUrl' in endpoint) return { id: model, ...endpoint, ...window };
  const prefix = `${endpoint.provider}/`;
  return { id: model.startsWith(prefix) ? model : prefix + model, ...window };
}
