import { calcPrice } from '@pydantic/genai-prices';
import type { Usage } from './agents/agent.ts';
import { countBlockTokens, PREFIX_TOKENS } from './tokens.ts';

export const PRICED_MODEL = 'claude-sonnet-4-5';

/** Dollars per million tokens, from `@pydantic/genai-prices`. */
export const PRICES = {
  input: getPricePerMillion({ input_tokens: 1000 }),
  output: getPricePerMillion({ output_tokens: 1000 }),
  cacheRead: getPricePerMillion({ input_tokens: 1000, cache_read_tokens: 1000 }),
  cacheWrite: getPricePerMillion({ input_tokens: 1000, cache_write_tokens: 1000 }),
};

function getPricePerMillion(usage: Parameters<typeof calcPrice>[0]): number {
  const price = calcPrice(usage, PRICED_MODEL, { providerId: 'anthropic' });
  if (!price) throw new Error(`The catalogue has no price for ${PRICED_MODEL}.`);
  return price.total_price * 1000;
}

/** A session's cost with a prefix cache that never expires. Summarizer calls neither read nor write the cache. */
export class CostTracker {
  /** Input tokens, cached or not. */
  tokens = 0;
  dollars = 0;
  /** The cost if any change to old messages invalidated the whole cache, not only the suffix after the change. */
  dollarsWithoutPartialHits = 0;
  summaryCount = 0;
  #previousRequest: string[] = [];

  recordStep(request: string[], response: string[]): Usage {
    const usage = { input: PREFIX_TOKENS + countBlockTokens(request), output: countBlockTokens(response) };
    const firstChangedIndex = this.#previousRequest.findIndex((block, index) => block !== request[index]);
    const prefixTokens = this.#previousRequest.length > 0 ? PREFIX_TOKENS : 0;
    const cachedTokens =
      prefixTokens +
      countBlockTokens(firstChangedIndex < 0 ? this.#previousRequest : request.slice(0, firstChangedIndex));
    const computeCost = (cacheReadTokens: number) =>
      (cacheReadTokens * PRICES.cacheRead +
        (usage.input - cacheReadTokens) * PRICES.cacheWrite +
        usage.output * PRICES.output) /
      1e6;
    this.tokens += usage.input;
    this.dollars += computeCost(cachedTokens);
    this.dollarsWithoutPartialHits += computeCost(firstChangedIndex < 0 ? cachedTokens : prefixTokens);
    this.#previousRequest = request;
    return usage;
  }

  recordSummary(prompt: string, response: string): void {
    const input = countBlockTokens([prompt]);
    const cost = (input * PRICES.input + countBlockTokens([response]) * PRICES.output) / 1e6;
    this.tokens += input;
    this.dollars += cost;
    this.dollarsWithoutPartialHits += cost;
    this.summaryCount++;
  }
}
