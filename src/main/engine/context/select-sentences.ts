import type { UserInput } from '../../../shared/facts.ts';
import type { TextRange } from '../facts/sentences.ts';
import type { RankedInput } from './rank-sentences.ts';
import { estimateTokens, takeTokens } from './tokens.ts';

export const GAP_MARKER = '[…]';
/** The group that does not fit is truncated, unless fewer tokens are left. */
const MIN_PIECE_TOKENS = 16;

/**
 * Returns the excerpt of each input that is kept: the highest rank first, and within a rank the newest input first.
 * Selection stops at the first piece that does not fit, so an older sentence never stays in place of a newer one of its rank.
 */
export function selectExcerpts(
  inputs: RankedInput[],
  maxTokens: number,
  estimateElementTokens: (input: UserInput, excerpt: string) => number,
): { excerpts: Map<RankedInput, string>; isComplete: boolean } {
  const groups = inputs
    .flatMap((input) =>
      [...Map.groupBy(input.pieces, ({ rank }) => rank)].map(([rank, pieces]) => ({ input, rank, pieces })),
    )
    .sort((a, b) => b.rank - a.rank || b.input.seq - a.input.seq);
  const selections = new Map<RankedInput, { ranges: TextRange[]; tokens: number }>();
  let remainingTokens = maxTokens;
  const trySelect = (input: RankedInput, added: TextRange[]) => {
    const previous = selections.get(input) ?? { ranges: [], tokens: 0 };
    const ranges = [...previous.ranges, ...added].sort((a, b) => a.start - b.start);
    const tokens = estimateElementTokens(input, joinRanges(input.text, ranges));
    if (tokens - previous.tokens > remainingTokens) return false;
    remainingTokens -= tokens - previous.tokens;
    selections.set(input, { ranges, tokens });
    return true;
  };
  const unfitGroup = groups.find(({ input, pieces }) => !trySelect(input, pieces));
  if (unfitGroup) {
    const { input, pieces } = unfitGroup;
    const overhead = estimateElementTokens(input, `${GAP_MARKER}\n${GAP_MARKER}`);
    let tokens = remainingTokens - overhead;
    while (tokens >= MIN_PIECE_TOKENS && !trySelect(input, takeRanges(input.text, pieces, tokens))) tokens *= 0.8;
  }
  const excerpts = new Map([...selections].map(([input, { ranges }]) => [input, joinRanges(input.text, ranges)]));
  return { excerpts, isComplete: !unfitGroup };
}

/** The first of `ranges` that take `maxTokens` together. Only a first range is truncated, since half a sentence can mislead. */
function takeRanges(text: string, ranges: TextRange[], maxTokens: number): TextRange[] {
  const taken: TextRange[] = [];
  let remainingTokens = maxTokens;
  for (const { start, end } of ranges) {
    remainingTokens -= estimateTokens(text.slice(start, end)) + 1;
    if (remainingTokens >= 0) taken.push({ start, end });
    else
      return taken.length > 0 ? taken : [{ start, end: start + takeTokens(text.slice(start, end), maxTokens).length }];
  }
  return taken;
}

/** Keeps the whitespace between adjacent ranges, and marks any other text that is left out. */
export function joinRanges(text: string, ranges: TextRange[]): string {
  const renderGap = (gap: string) => {
    if (!/\S/.test(gap)) return gap;
    return gap.includes('\n') ? `\n${GAP_MARKER}\n` : ` ${GAP_MARKER} `;
  };
  const parts = ranges.map(
    ({ start, end }, index) => renderGap(text.slice(ranges[index - 1]?.end ?? 0, start)) + text.slice(start, end),
  );
  return (parts.join('') + renderGap(text.slice(ranges.at(-1)?.end))).trim();
}
