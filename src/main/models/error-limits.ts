import type { ModelFailure } from '../../shared/model.ts';
import type { ParsedErrorBody } from './error-body.ts';

/** The plausible range of a context window or output limit. One vLLM build reported "3" for a window of 2,048. */
const MIN_TOKEN_LIMIT = 256;
const MAX_TOKEN_LIMIT = 20_000_000;

const LIMIT_PATTERNS = [
  /\d \+ \d+[^\d>]{0,20}> (\d+)/,
  /(?<!\d)(\d+) maximum/,
  /(?:context|model|sequence|max(?:imum)? (?:prompt|input))[ _](?:length|window|size|limit|len)(?: is| of| only|[ :=(]){1,6}(\d+)/,
  /(?:limit|maximum|allowed|n_ctx|max|max size|max length|<=|less than|\[1,)(?: is| of| tokens|[ :=(]){1,6}(\d+)/,
];
const INPUT_PATTERNS = [
  /(?<!\d)(\d+) (?:tokens )?(?:in|of|from) (?:the |your )?(?:text )?(?:messages|prompt|input)/,
  /(?:has|given|contains|passed|got):? (?:at least )?(\d+) `?(?:input|prompt)s?`? tokens/,
  /(?:prompt|input) (?:contains|has|is) (\d+) tokens/,
  /(?<!\d)(\d+) \+ \d/,
];
/** If the text matches, a count may be the output reservation or the number of excess tokens. */
const AMBIGUOUS_COUNT_TERMS = /max_?(?:new_|completion_|output_)?tokens|completion|output| by \d/;
/** If the text matches, the larger count includes the output reservation. */
const TOTAL_TERMS = /requested|total/;
const MS_PER_UNIT: Record<string, number> = {
  ms: 1,
  mil: 1,
  s: 1000,
  sec: 1000,
  m: 60_000,
  min: 60_000,
  h: 3_600_000,
  hou: 3_600_000,
};

const validateTokenCount = (value: number | undefined) =>
  value !== undefined && value >= MIN_TOKEN_LIMIT && value <= MAX_TOKEN_LIMIT ? value : undefined;

/** Returns the token counts in `text` in ascending order, excluding digits in names, dates, ids and status codes. */
function extractTokenCounts(text: string): number[] {
  const matches = text
    .replace(/(?:(?:code|status|error|http)\W{1,4}|^|<|\(|; )[45][0-3]\d\b(?! tokens)/g, '')
    .match(/(?<![\w.-])\d+(?![\w-]|\.\d)/g);
  return [...new Set(matches?.map(Number))].filter(validateTokenCount).sort((a, b) => a - b);
}

function findFirstNumber(patterns: RegExp[], text: string): number | undefined {
  const digits = patterns.map((pattern) => pattern.exec(text)?.[1]).find(Boolean);
  return digits === undefined ? undefined : Number(digits);
}

/** Providers report the context window and the input tokens in any order, with or without the output reservation. */
export function parseOverflowTokenCounts(errorBody: ParsedErrorBody): Pick<ModelFailure, 'limit' | 'input'> {
  const text = errorBody.normalizedText;
  const counts = extractTokenCounts(text);
  // With exactly two unambiguous counts, the smaller is the limit and the larger is the request size.
  const [smallerCount, largerCount] = counts.length === 2 && !AMBIGUOUS_COUNT_TERMS.test(text) ? counts : [];
  const limit = validateTokenCount(
    errorBody.numericFields.n_ctx ?? smallerCount ?? findFirstNumber(LIMIT_PATTERNS, text),
  );
  const input = validateTokenCount(
    errorBody.numericFields.n_prompt_tokens ??
      findFirstNumber(INPUT_PATTERNS, text) ??
      (TOTAL_TERMS.test(text) ? undefined : largerCount),
  );
  return { ...(limit && { limit }), ...(input && { input }) };
}

/** The requested value exceeds the limit, so the limit is the smallest count. */
export function parseOutputTokenLimit(errorBody: ParsedErrorBody): Pick<ModelFailure, 'limit'> {
  const text = errorBody.normalizedText;
  const [outputLimit] = extractTokenCounts(text);
  return outputLimit ? { limit: text.includes(`${outputLimit} (exclusive)`) ? outputLimit - 1 : outputLimit } : {};
}

export function parseRetryAfterMs(
  errorBody: ParsedErrorBody,
  headers: Record<string, string> = {},
): number | undefined {
  const header = headers['retry-after'] ?? '';
  const delaysMs = [
    Number.parseFloat(headers['retry-after-ms'] ?? ''),
    /^[\d.]+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now(),
    Number(errorBody.numericFields.retryDelay) * 1000,
    parseRetryDelayText(errorBody.normalizedText),
  ];
  const delayMs = delaysMs.find(Number.isFinite);
  return delayMs === undefined ? undefined : Math.max(0, Math.ceil(delayMs));
}

/** Returns milliseconds for phrases such as "try again in 644ms", "in 1m26.4s" or "retry after 20 seconds", or NaN. */
function parseRetryDelayText(text: string): number {
  const phrase =
    /(?:again|retry|wait|resets?)(?: in| after)? ((?:\d[\d.]{0,20} ?[a-z]{1,12} ?){1,3})/.exec(text)?.[1] ?? '';
  const components = [...phrase.matchAll(/([\d.]+) ?([a-z]{1,3})/g)];
  if (components.length === 0) return Number.NaN;
  return components.reduce((sum, [, amount, unit = '']) => sum + Number(amount) * (MS_PER_UNIT[unit] ?? Number.NaN), 0);
}
