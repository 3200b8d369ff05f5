import { countTokens } from 'gpt-tokenizer/encoding/o200k_base';
import { createBuiltInTools } from '../src/main/tools/index.ts';
import { BASE_INSTRUCTIONS } from '../src/main/tools/instructions.ts';

/** Tokens that a provider's chat template adds around each text, tool call or tool result. */
const BLOCK_OVERHEAD_TOKENS = 6;
/** Transcripts quote special tokens, which count as plain text. */
const TOKENIZER_OPTIONS = { disallowedSpecial: new Set<string>() };

const tokenCountCache = new Map<string, number>();

/** Counts with a real tokenizer, not Pleat's estimate, and identically for every agent. */
export function countBlockTokens(blocks: string[]): number {
  let sum = 0;
  for (const block of blocks) {
    if (!tokenCountCache.has(block))
      tokenCountCache.set(block, countTokens(block, TOKENIZER_OPTIONS) + BLOCK_OVERHEAD_TOKENS);
    sum += tokenCountCache.get(block) as number;
  }
  return sum;
}

/** Every agent is charged the same for instructions and tools, so that only their handling of history differs. */
export const PREFIX_TOKENS = countBlockTokens([
  BASE_INSTRUCTIONS,
  JSON.stringify(createBuiltInTools().map(({ spec }) => spec)),
]);
