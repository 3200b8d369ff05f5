import type { FailureKind } from '../../shared/events.ts';
import type { ModelFailure } from '../../shared/model.ts';
import { truncateText } from '../../shared/text.ts';
import { type ParsedErrorBody, parseErrorBody } from './error-body.ts';
import { parseOutputTokenLimit, parseOverflowTokenCounts, parseRetryAfterMs } from './error-limits.ts';

const MAX_MESSAGE_LENGTH = 600;
/** A rate limit with a longer retry delay is classified as `quota`, and is not retried. */
const MAX_RETRY_AFTER_MS = 10 * 60_000;

export interface ProviderErrorResponse {
  /** Undefined for an error event inside a stream. */
  status?: number;
  body: string;
  headers?: Record<string, string>;
}

const combinePatterns = (...patterns: RegExp[]) => new RegExp(patterns.map((pattern) => pattern.source).join('|'));

// The patterns match lower-case text with `_` and `-` replaced by spaces, so each covers messages and error codes.
const SHORT_PERIOD = /(?:per|this|each) ?(?:sec|min)|\b[tr]p[sm]\b/;
const LONG_PERIOD = /(?:per|this|each) ?(?:day|week|month)|daily|weekly|monthly|\b[tr]pd\b|usage limit|每[日天周月]/;
const RATE_LIMIT = combinePatterns(
  /rate ?limit|throttl|too many (?:concurrent )?requests|resource ?(?:has been )?exhausted|quota|concurrency/,
  /(?:per|this|each) ?hour/,
  SHORT_PERIOD,
  LONG_PERIOD,
);
const INSUFFICIENT_CREDIT = combinePatterns(
  /insufficient ?(?:quota|credit|balance|fund)|credit balance|(?:more|out of|enough|no|any) credits|payment required/,
  /(?:spend|spending|billing|budget) (?:hard )?(?:limit|cap)|budget (?:has been )?exceeded|余额不足|欠费/,
);
const AUTH_ERROR = combinePatterns(
  /(?:invalid|incorrect|missing|expired|wrong|no) (?:x )?(?:api ?key|credential|(?:access|bearer|auth) token)/,
  /api ?key (?:is )?(?:not valid|invalid|expired|missing)|authentication|unauthori[sz]ed|unauthenticated/,
);
/** These patterns identify a context overflow regardless of the rest of the message. */
const OVERFLOW = combinePatterns(
  /context ?(?:length|window|size|limit)? ?(?:is |was |has been )?(?:exceeded|overflow)|exceed context|long context request/,
  /(?:prompt|input|conversation|messages?|history) (?:is |are |was )?too (?:long|large)|\bn keep\b/,
  // Ollama drops the oldest messages, and the chat template then fails when the user's was among them.
  /no user query found in messages/,
  // vLLM derives `max_tokens` from the input length, and fails when the result is below 1.
  /max tokens must be at least 1, got/,
  /(?:上下文|输入|长度|prompt).{0,20}(?:超|过长)|超.{0,20}(?:上下文|长度)/,
);

// A size error has a term for exceeding a limit, and a term for the measured quantity.
const LIMIT_EXCEEDED = combinePatterns(
  /exceed|too (?:long|large|big|many|high)|(?:longer|larger|greater|more|less|bigger) than|overflow|reduce|shorten/,
  /reached|not fit|\bfull\b|limited/,
);
/** These terms indicate an exceeded limit only if the text also contains a number. */
const LIMIT_TERMS = /maximum|at most|up to|\bover\b|beyond|above|must be|should be|\brange\b|[<>≤]|limit|\bbut\b/;
const OUTPUT_TERMS = /max(?:imum)? ?(?:completion|output|new)? ?tokens|(?:output|completion) (?:tokens?|length|limit)/;
const INPUT_TERMS = /\b(?:input|prompt|messages?|conversation|history|total|plus)s?\b|\+/;
const CONTEXT_WINDOW_TERMS =
  /context|\bn ctx\b|max ?model ?len|max seq|(?:model|sequence) (?:max )?length|token limit|kv cache/;
const TOKEN_TERMS = /tokens|token (?:count|length|size|number)|(?:input|prompt) (?:length|exceeds)/;
const BYTE_TERMS =
  /\bbytes?\b|\d ?[mk]i?b\b|payload|entity|request (?:body|too large|size)|\bimages?\b|string.{0,80}\d{7}/;
/** Phrases that contain those terms but do not refer to the request's size. */
const BOILERPLATE =
  /https?:\/\/\S*|input (?:validation|should be)|(?:invalid|malformed) input|context (?:deadline|cancel)/g;

/** Classified as `too_large`, because the recovery is the same: resend the request without images. */
const IMAGES_UNSUPPORTED =
  /(?:not|n't|only|no endpoints found that) support.{0,40}(?:image|vision)|image.{0,40}(?:not|only) support|variant .image url|not a multimodal/;
const IMAGE_TERMS = /\bimages?\b|图片|图像/;
/** Local servers report an image that they cannot decode with status 500. */
const DECODE_ERROR = /invalid|unable|can ?not|could not|fail|unknown format|unsupported|corrupt|decod/;
const REASONING_REPLAY = combinePatterns(
  /(?:thought|thinking) ?signature|signature.{0,40}thinking|thinking.{0,30}blocks?\b|encrypted content/,
  /reasoning (?:content|details)|type 'reasoning'|'reasoning' item|messages.{0,30}\breasoning\b/,
);
const REASONING_OPTION = /reasoning|thinking|\bthink\b|\beffort\b|thoughts/;
const SERVER_UNAVAILABLE =
  /overloaded|unavailable|capacity|(?:server|internal|api) error|try again|timed? ?out|loading model/;

/** `response` must be a server error. Model output that mentions limits would be misclassified. */
export function classifyProviderError(response: ProviderErrorResponse): ModelFailure {
  const errorBody = parseErrorBody(response.body);
  const status = getHttpStatus(response, errorBody);
  const text = errorBody.normalizedText.replace(/[_-]/g, ' ').replace(BOILERPLATE, '');
  const message =
    truncateText(errorBody.message, MAX_MESSAGE_LENGTH) ||
    `The server returned ${response.status ? `HTTP ${response.status}` : 'an error'}.`;
  const kind = getFailureKind(text, status);
  if (kind === 'overflow') return { kind, message, ...parseOverflowTokenCounts(errorBody) };
  if (kind === 'output_cap') return { kind, message, ...parseOutputTokenLimit(errorBody) };
  if (kind !== 'rate_limit' && kind !== 'unavailable') return { kind, message };
  const retryAfterMs = parseRetryAfterMs(errorBody, response.headers);
  if (kind === 'rate_limit' && !isRetryable(text, errorBody, retryAfterMs)) return { kind: 'quota', message };
  return { kind, message, ...(retryAfterMs !== undefined && { retryAfterMs }) };
}

function getHttpStatus({ status }: ProviderErrorResponse, { numericFields }: ParsedErrorBody): number {
  return [status, numericFields.code, numericFields.status].find((code) => code && code >= 300 && code < 600) ?? 0;
}

/** `text` takes precedence over `status`, because servers report a context overflow as 400, 413, 422, 429 or 500. */
function getFailureKind(text: string, status: number): FailureKind {
  if (status === 402 || INSUFFICIENT_CREDIT.test(text)) return 'quota';
  if (status === 401) return 'auth';
  if (OVERFLOW.test(text)) return 'overflow';
  if (RATE_LIMIT.test(text)) return 'rate_limit';
  const sizeFailureKind = getSizeFailureKind(text);
  if (sizeFailureKind && (status !== 429 || text.includes('context'))) return sizeFailureKind;
  if (status === 429) return 'rate_limit';
  if (status === 403 || AUTH_ERROR.test(text)) return 'auth';
  if (status === 413 || IMAGES_UNSUPPORTED.test(text)) return 'too_large';
  const isInvalidRequest = status === 400 || status === 415 || status === 422;
  if (IMAGE_TERMS.test(text) && (isInvalidRequest || (status !== 404 && DECODE_ERROR.test(text))))
    return 'invalid_image';
  if (isInvalidRequest || (status === 0 && !SERVER_UNAVAILABLE.test(text))) {
    if (REASONING_REPLAY.test(text)) return 'reasoning_replay';
    if (REASONING_OPTION.test(text)) return 'reasoning_option';
  }
  if (status >= 500 || status === 408 || (status === 0 && SERVER_UNAVAILABLE.test(text))) return 'unavailable';
  return 'provider_error';
}

/** Determines which limit was exceeded: output tokens, input tokens or request bytes. */
function getSizeFailureKind(text: string): FailureKind | undefined {
  if (!LIMIT_EXCEEDED.test(text) && !(LIMIT_TERMS.test(text) && /\d{3}|\d ?[km]/.test(text))) return undefined;
  if (OUTPUT_TERMS.test(text) && !INPUT_TERMS.test(text)) return 'output_cap';
  if (CONTEXT_WINDOW_TERMS.test(text) || TOKEN_TERMS.test(text)) return 'overflow';
  return BYTE_TERMS.test(text) ? 'too_large' : undefined;
}

function isRetryable(text: string, { numericFields }: ParsedErrorBody, retryAfterMs: number | undefined): boolean {
  const [limit, requested] = [/limit:? (\d+)/, /requested:? ~?(\d+)/].map((pattern) => Number(pattern.exec(text)?.[1]));
  if (limit === 0 || numericFields.quotaValue === 0 || Number(requested) > Number(limit)) return false;
  if (LONG_PERIOD.test(text) || (retryAfterMs ?? 0) > MAX_RETRY_AFTER_MS) return false;
  return retryAfterMs !== undefined || SHORT_PERIOD.test(text) || !/current quota/.test(text);
}
