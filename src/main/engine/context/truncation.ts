import { estimateMinTokens } from './tokens.ts';

/** No usable server has a smaller context window, so a lower report is a miscount. */
const MIN_WINDOW = 2040;
/** Real tokenizers count well above this fraction of `estimateMinTokens`. */
const MIN_REPORTED_FRACTION = 0.6;
/** Growth in estimated tokens that raises the count of any tokenizer. */
const MIN_MEASURABLE_GROWTH = 200;

interface TokenCounts {
  reported: number;
  estimate: number;
}

/**
 * Whether a server silently truncated its input: it reports far too few tokens for the texts that were sent, or no
 * more than for the `previous` request, which has since only grown.
 */
export function wasTruncated(current: TokenCounts, getTexts: () => string[], previous?: TokenCounts): boolean {
  if (current.reported < MIN_WINDOW) return false;
  const hasGrown = previous && current.estimate - previous.estimate >= MIN_MEASURABLE_GROWTH;
  if (hasGrown && current.reported <= previous.reported) return true;
  if (current.reported >= current.estimate * MIN_REPORTED_FRACTION) return false;
  return current.reported < getTexts().reduce((sum, text) => sum + estimateMinTokens(text), 0) * MIN_REPORTED_FRACTION;
}

/** Servers drop whole messages, so `reported` is below their context window, which is usually a power of two. */
export function inferWindowFromTruncation(reported: number, assumedWindow: number): number {
  const rounded = 2 ** Math.ceil(Math.log2(reported));
  return rounded < assumedWindow ? rounded : Math.min(reported, Math.floor(assumedWindow * 0.8));
}
