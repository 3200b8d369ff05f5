import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { classifyProviderError } from './classify.ts';

const createErrorBody = (message) => JSON.stringify({ error: { message, type: 'invalid_request_error' } });

/** Error messages from public bug reports, as [kind, status, message, limit, input]. Model-labelled. */
const REPORTED_ERRORS = [
  ['overflow', 400, 'model max length exceeded, max length:8192', 8192],
  ['overflow', 400, 'Range of input length should be [1, 30720]', 30720],
  ['overflow', 400, 'Prompt tokens (9000) exceeds context size (8192)', 8192, 9000],
  ['overflow', 400, 'Prompt exceeds max length'],
  ['overflow', 400, 'Prompt too long'],
  ['overflow', 400, "Requested token count exceeds the model's maximum context length of 131072 tokens", 131072],
  ['overflow', 400, 'litellm.ContextWindowExceededError: Context Window exceeded for given call.'],
  ['overflow', 400, "Input length (265330) exceeds model's maximum context length (262144).", 262144, 265330],
  [
    'overflow',
    400,
    "This model's maximum prompt length is 131072 but the request contains 537812 tokens",
    131072,
    537812,
  ],
  [
    'overflow',
    400,
    "This endpoint's maximum context length is 65536 tokens. However, you requested about 70000 tokens",
    65536,
  ],
  ['overflow', 400, 'Input length 140000 exceeds the maximum allowed input length of 131040 tokens.', 131040, 140000],
  ['overflow', 400, "The input (9001 tokens) is longer than the model's context length (8192 tokens).", 8192, 9001],
  ['overflow', 400, 'prompt token count of 130000 exceeds the limit of 128000', 128000, 130000],
  ['overflow', 400, 'invalid params, context window exceeds limit'],
  ['overflow', 400, 'Your request exceeded model token limit: 262144 (requested: 270000)', 262144],
  ['overflow', 400, 'Prompt has 40,000 tokens, but the configured context size is 32,768 tokens', 32768, 40000],
  ['overflow', 400, 'prompt too long; exceeded max context length by 1200 tokens'],
  ['overflow', 400, 'The model returned the following errors: Input is too long for requested model.'],
  ['overflow', 413, 'Request body too large for gpt-5-mini model. Max size: 4000 tokens.', 4000],
  ['overflow', 422, 'Input validation error: inputs tokens + max_new_tokens must be <= 2048', 2048],
  ['overflow', 422, 'Input validation error: inputs must have less than 512 tokens', 512],
  ['overflow', 400, 'Input prompt (35247 tokens) is too long and exceeds limit of 1000', 1000, 35247],
  ['overflow', 500, 'Requested tokens exceed context window of 512', 512],
  [
    'overflow',
    400,
    "This model's maximum context length is 4096 tokens. However, your request has 800 input tokens plus 4045 'max_tokens'.",
    4096,
    800,
  ],
  ['overflow', 400, 'Request size exceeds model context window'],
  ['overflow', 400, 'Prompt token count of 4662 exceeds max token count of 4095.', 4095, 4662],
  ['output_cap', 400, 'Invalid max_tokens value, the valid range of max_tokens is [1, 8192]', 8192],
  ['output_cap', 400, '<400> InternalError.Algo.InvalidParameter: Range of max_tokens should be [1, 8192]', 8192],
  [
    'output_cap',
    400,
    'max_tokens is too large: 6000. This model supports at most 4096 completion tokens, whereas you provided 6000.',
    4096,
  ],
  [
    'output_cap',
    400,
    'The maximum tokens you requested exceeds the model limit of 2048. Try again with a maximum tokens value that is lower than 2048.',
    2048,
  ],
  ['output_cap', 416, 'max_completion_tokens is limited for this model'],
  ['too_large', 413, 'failed to parse request'],
  ['too_large', 400, 'Request payload size exceeds the limit: 4194304 bytes.'],
  [
    'too_large',
    400,
    'messages.58.content.2.image.source.base64: image exceeds 5 MB maximum: 6500712 bytes > 5242880 bytes',
  ],
  [
    'too_large',
    400,
    'The attached image or document is too large to send natively through CAPI Responses. (6.3 MB request; 5.0 MB limit)',
  ],
  ['rate_limit', 429, 'Resource has been exhausted (e.g. check quota).'],
  ['rate_limit', 429, "Request didn't generate first token before the given deadline"],
  ['rate_limit', 429, "This request would exceed your account's rate limit. Please try again later."],
  ['rate_limit', 429, 'Number of request tokens has exceeded your per-model limit'],
  ['rate_limit', 429, 'input token limit exceeded for this minute'],
  [
    'quota',
    429,
    'Rate limit reached for model `llama-3.3-70b-versatile` on tokens per day (TPD): Limit 100000, Used 97050, Requested 3619. Please try again in 9m38.016s.',
  ],
  ['quota', 429, 'request reached organization TPD rate limit, current: 1506556, limit: 1500000'],
  ['quota', 429, '超过每日使用限额'],
  ['quota', 403, 'local:insufficient_quota'],
  [
    'quota',
    400,
    'Your credit balance is too low to access the Anthropic API. Please go to Plans & Billing to upgrade or purchase credits.',
  ],
  [
    'overflow',
    400,
    "This endpoint's maximum context length is 32768 tokens. However, you requested about 42832 tokens (42832 of text input).",
    32768,
    42832,
  ],
  ['overflow', 400, 'The input token count exceeds the maximum number of tokens allowed 1048576', 1048576],
  ['overflow', 400, 'max_total_tokens (33802) must be less than or equal to max_seq_len (32768)', 32768],
  [
    'overflow',
    400,
    "This model's maximum context length is 131072 tokens. However, you requested 131072 output tokens and your prompt contains 14233 characters (more than 0 characters, which is the upper bound for 0 input tokens).",
    131072,
  ],
  [
    'output_cap',
    400,
    'max_tokens: 8192 > 4096, which is the maximum allowed number of output tokens for claude-3-haiku-20240307',
    4096,
  ],
  [
    'too_large',
    400,
    'String value length (20054016) exceeds the maximum allowed (20000000, from `StreamReadConstraints.getMaxStringLength()`)',
  ],
  ['rate_limit', 429, 'Provider returned error'],
  ['auth', 403, '403 Forbidden'],
  ['unavailable', 503, 'No available workers (all circuits open or unhealthy)'],
  [
    'provider_error',
    400,
    "Invalid 'input[95].call_id': string too long. Expected a string with maximum length 64, but got a string with length 116 instead.",
  ],
  ['provider_error', 400, 'messages.1.content.2.tool_use.name: String should have at most 200  characters'],
];

test.each(REPORTED_ERRORS)('%s: %i %s', (kind, status, message, limit, input) => {
  const failure = classifyProviderError({ status, body: createErrorBody(message) });
  expect([failure.kind, failure.limit, failure.input]).toEqual([kind, limit, input]);
});

describe.skipIf(!process.env.PLEAT_TRANSCRIPTS)('the collected provider errors', () => {
  test('are each classified correctly', () => {
    const entries = JSON.parse(readFileSync(join(process.env.PLEAT_TRANSCRIPTS, '../provider-errors.json'), 'utf8'));
    expect(entries.length).toBeGreaterThan(40);
    for (const { status, body, kind } of entries) {
      const actualKind = classifyProviderError({ status: status ?? undefined, body }).kind;
      // The data set labels insufficient credit as `other`.
      const coarseKind = actualKind === 'quota' && status !== 402 ? 'rate_limit' : actualKind;
      expect(['overflow', 'rate_limit', 'auth'].includes(coarseKind) ? coarseKind : 'other', body).toBe(kind);
    }
  });
});

test.each([
  "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
  "'max_tokens' must be an integer, but got a string",
  'Failed to parse the tool call: unexpected token at position 4000, but expected a brace',
  'temperature must be in the range [0, 2]',
  "Invalid 'tools': array too long. Expected an array with maximum length 128",
  "Unknown field 'context_management': it must be left out",
  'The model `long-context-v2` does not exist',
])('an error that is not about size is a provider_error: %s', (message) => {
  expect(classifyProviderError({ status: 400, body: createErrorBody(message) }).kind).toBe('provider_error');
});

test('an implausible limit is omitted', () => {
  const body = createErrorBody('Maximum context length is 5 tokens. However, your request has 2900 input tokens.');
  expect(classifyProviderError({ status: 400, body })).toEqual({
    kind: 'overflow',
    message: expect.any(String),
    input: 2900,
  });
});

test('the input token count is distinguished from the output reservation', () => {
  const body = createErrorBody('input length and `max_tokens` exceed context limit: 150000 + 64000 > 200000');
  expect(classifyProviderError({ status: 400, body })).toMatchObject({ limit: 200_000, input: 150_000 });
});

test("the upstream error is extracted from a gateway's envelope", () => {
  const upstreamBody = createErrorBody('prompt is too long: 9000 tokens > 8000 maximum');
  const body = JSON.stringify({
    error: { message: 'Provider returned error', code: 400, metadata: { raw: upstreamBody } },
  });
  expect(classifyProviderError({ body })).toMatchObject({ kind: 'overflow', limit: 8000, input: 9000 });
});

test('request content echoed in an error body is ignored', () => {
  const detail = [{ loc: ['body', 'model'], msg: 'Field required', input: 'why is the prompt too long?' }];
  expect(classifyProviderError({ status: 422, body: JSON.stringify({ detail }) })).toEqual({
    kind: 'provider_error',
    message: 'Field required',
  });
});

test('the field name in loc is used for classification', () => {
  const detail = [{ loc: ['body', 'max_tokens'], msg: 'Input should be less than or equal to 4096' }];
  expect(classifyProviderError({ status: 422, body: JSON.stringify({ detail }) })).toMatchObject({
    kind: 'output_cap',
    limit: 4096,
  });
});

test('the title of an HTML error page becomes the message', () => {
  const body = '<html><head><title>502 Bad Gateway</title></head><body>…</body></html>';
  expect(classifyProviderError({ status: 502, body })).toEqual({ kind: 'unavailable', message: '502 Bad Gateway' });
});

test('unsupported image input is classified as too_large, even with status 500', () => {
  expect(
    classifyProviderError({
      status: 500,
      body: createErrorBody('image input is not supported - hint: provide the mmproj'),
    }).kind,
  ).toBe('too_large');
});

test.each([
  [{ 'retry-after': '7' }, 'Slow down', 7000],
  [{ 'retry-after': '7', 'retry-after-ms': '250' }, 'Slow down', 250],
  [{ 'retry-after': 'Wed, 21 Oct 2015 07:28:00 GMT' }, 'Slow down', 0],
  [{}, 'Please try again in 1m26.4s. Need more?', 86_400],
  [{}, 'Please retry after 20 seconds.', 20_000],
  [{}, 'Slow down', undefined],
])('retryAfterMs is parsed from %o or "%s"', (headers, message, retryAfterMs) => {
  expect(classifyProviderError({ status: 429, headers, body: createErrorBody(message) })).toEqual({
    kind: 'rate_limit',
    message,
    retryAfterMs,
  });
});

test.each([
  [{ 'retry-after': '7200' }, 'Slow down'],
  [{}, 'Tokens per minute: Limit 6,000, Requested 9,000'],
  [{}, 'You exceeded your current quota, please check your plan and billing details.'],
])('status 429 is classified as quota with %o "%s"', (headers, message) => {
  expect(classifyProviderError({ status: 429, headers, body: createErrorBody(message) }).kind).toBe('quota');
});

test('any body produces a short, well-formed message', async () => {
  const longBodyArbitrary = fc
    .tuple(fc.constantFrom('1', '😀', '[', 'max ', '{"error":'), fc.nat(50_000))
    .map(([fragment, repeatCount]) => fragment.repeat(repeatCount));
  const property = fc.property(fc.oneof(fc.json(), fc.string({ unit: 'binary' }), longBodyArbitrary), (body) => {
    const { message } = classifyProviderError({ status: 400, body });
    return message.length > 0 && message.length <= 600 && message.isWellFormed();
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});
