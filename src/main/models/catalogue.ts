import type { Usage } from '../../shared/events.ts';
import { EFFORTS, type Provider } from '../../shared/settings.ts';
import type { ModelTarget } from './endpoints.ts';
import type { ReasoningSupport } from './reasoning.ts';

/** Since GPT-5, OpenAI's context window includes this fixed output reservation, regardless of `max_output_tokens`. */
const OPENAI_RESERVED_OUTPUT_TOKENS = 128_000;
const MIN_OPENAI_COMBINED_WINDOW = 400_000;

export interface ModelSpec {
  /** The maximum input, in tokens. */
  window?: number | undefined;
  maxOutput?: number | undefined;
  reasoning?: ReasoningSupport;
}

/** One row of `catalogue.json`, which `scripts/update-catalogue.ts` generates. */
interface CatalogueEntry extends ModelSpec {
  provider: Provider;
  name: string;
  /** US dollars per million tokens, in ascending order of `inputTokensAbove`. */
  prices: Record<'inputTokensAbove' | 'input' | 'output' | 'cacheRead' | 'cacheWrite', number>[];
}

const BUDGET_REASONING: ReasoningSupport = { control: 'budget', levels: EFFORTS };
const MANDATORY_REASONING: ReasoningSupport = { control: 'level', levels: ['low', 'medium', 'high'] };

/** Lower bounds for a model that is older or newer than the catalogue. The first match applies. */
const MODEL_FAMILIES: [RegExp, ModelSpec][] = [
  [/^claude-3-(?!7)/, { window: 200_000, reasoning: null }],
  [/^claude-opus-4(?:-[01])?$/, { window: 200_000, maxOutput: 32_000, reasoning: BUDGET_REASONING }],
  [/^claude-(?:3-7|\w+-4(?:-[0-5])?$)/, { window: 200_000, maxOutput: 64_000, reasoning: BUDGET_REASONING }],
  [/^claude-/, { window: 200_000, maxOutput: 64_000, reasoning: MANDATORY_REASONING }],
  [/^gemini-2\.0/, { window: 1_000_000, maxOutput: 8192, reasoning: null }],
  [/^gemini-2/, { window: 1_000_000, maxOutput: 65_536, reasoning: BUDGET_REASONING }],
  [/^gemini-[3-9]/, { window: 1_000_000, maxOutput: 65_536, reasoning: { control: 'level', levels: ['low', 'high'] } }],
  [/^gpt-[5-9].*-chat/, { window: 128_000 }],
  [/^gpt-[5-9]/, { window: 128_000, maxOutput: 128_000 }],
  [/^o[134](?:-pro)?$|^o[34]-mini$/, { window: 200_000, maxOutput: 100_000 }],
  [/^deepseek-(?:v[4-9]|flash|pro|reasoner)/, { window: 128_000, maxOutput: 64_000 }],
];

/** Loads the package's bundled data. Only `updatePrices` uses the network, and it is never called. */
const loadPriceList = () => import('@pydantic/genai-prices');

export const stripSnapshotDate = (name: string) => name.replace(/-\d{4}-?\d\d-?\d\d$/, '');

function getPriceProviderQuery({ endpoint }: ModelTarget) {
  return 'provider' in endpoint ? { providerId: endpoint.provider } : { providerApiUrl: endpoint.baseUrl };
}

/** For a compatible server, such as a gateway, the lookup ignores the provider. */
async function findEntry({ endpoint, name }: ModelTarget): Promise<CatalogueEntry | undefined> {
  const { default: catalogue } = await import('./catalogue.json', { with: { type: 'json' } });
  const entries = (catalogue.models as CatalogueEntry[]).filter(
    ({ provider }) => 'baseUrl' in endpoint || provider === endpoint.provider,
  );
  const findByName = (expected: string) => entries.find((entry) => entry.name === expected);
  // OpenAI's snapshots of one model differ in price and output limit, and the price list has those.
  return findByName(name) ?? (name.startsWith('gpt-4') ? undefined : findByName(stripSnapshotDate(name)));
}

function findFamily({ name }: ModelTarget): ModelSpec | undefined {
  return MODEL_FAMILIES.find(([pattern]) => pattern.test(stripSnapshotDate(name)))?.[1];
}

/** `isListed` is false when the values come from the model's family. */
export async function getModelSpec(target: ModelTarget): Promise<Omit<ModelSpec, 'window'> & { isListed: boolean }> {
  const entry = await findEntry(target);
  const { maxOutput, reasoning } = entry ?? findFamily(target) ?? {};
  // Each host of a model with open weights sets its own output limit.
  const isSelfHosted = 'baseUrl' in target.endpoint && !/^(?:claude|gpt|gemini)-/.test(target.name);
  return { maxOutput: isSelfHosted ? undefined : maxOutput, reasoning, isListed: entry !== undefined };
}

/** The model's maximum input. The price list is slow to load, so it is read only for a model with no entry. */
export async function findCatalogueContextWindow(target: ModelTarget): Promise<number | undefined> {
  const entry = await findEntry(target);
  if (entry?.window) return getInputLimit(entry.name, entry.window);
  const { calcPrice, findProvider } = await loadPriceList();
  const provider = findProvider(getPriceProviderQuery(target));
  const model = calcPrice({}, target.name, provider && { providerId: provider.id })?.model;
  return model?.context_window ? getInputLimit(model.id, model.context_window) : findFamily(target)?.window;
}

function getInputLimit(name: string, window: number): number {
  const includesOutput =
    /(?:^|\/)gpt-(?:[5-9]|daybreak)|^chat-latest/.test(name) && window >= MIN_OPENAI_COMBINED_WINDOW;
  return includesOutput ? window - OPENAI_RESERVED_OUTPUT_TOKENS : window;
}

/** Returns US dollars at list prices, or undefined for a server with no price data, such as a local one. */
export async function calculateUsageCost(target: ModelTarget, usage: Usage): Promise<number | undefined> {
  const listPrice = await calculateListPrice(target, usage);
  // The price list has time-of-day rates, but it matches by prefix, so a new model can get its predecessor's price.
  if (listPrice?.model.id === target.name || 'baseUrl' in target.endpoint) return listPrice?.total_price;
  const prices = (await findEntry(target))?.prices.findLast(({ inputTokensAbove }) => usage.input > inputTokensAbove);
  if (!prices) return listPrice?.total_price;
  const { input, output, cacheRead = 0, cacheWrite = 0 } = usage;
  const inputCost =
    Math.max(0, input - cacheRead - cacheWrite) * prices.input +
    cacheRead * prices.cacheRead +
    cacheWrite * (prices.cacheWrite || prices.input);
  return (inputCost + output * prices.output) / 1_000_000;
}

async function calculateListPrice(target: ModelTarget, usage: Usage) {
  const { calcPrice, findProvider } = await loadPriceList();
  const provider = findProvider(getPriceProviderQuery(target));
  if (!provider) return undefined;
  const tokens = {
    input_tokens: usage.input,
    output_tokens: usage.output,
    cache_read_tokens: usage.cacheRead,
    cache_write_tokens: usage.cacheWrite,
  };
  try {
    return calcPrice(tokens, target.name, { providerId: provider.id });
  } catch {
    // `calcPrice` throws on inconsistent token counts, which must not fail the model call.
    return undefined;
  }
}
