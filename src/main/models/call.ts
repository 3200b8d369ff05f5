import { getErrorMessage } from '../../shared/errors.ts';
import type { ModelFailure, ModelRequest, ModelResponse } from '../../shared/model.ts';
import { collapseWhitespace, truncateText } from '../../shared/text.ts';
import { ADAPTERS } from './adapters.ts';
import { calculateUsageCost } from './catalogue.ts';
import { classifyProviderError, type ProviderErrorResponse } from './classify.ts';
import { getEndpointUrl, type ModelTarget } from './endpoints.ts';
import { isObject } from './error-body.ts';
import { findKey, getApiKeyError, maskApiKey } from './keys.ts';
import type { ReasoningSupport } from './reasoning.ts';
import { ModelResponseBuilder } from './response-builder.ts';
import { Transport } from './transport.ts';

const CANCELLED_FAILURE: ModelFailure = { kind: 'cancelled', message: 'Stopped.' };
/**
 * The SDK reports a missing finish reason as an error. Here it becomes a null `finishReason`, for the caller to handle.
 */
const MISSING_FINISH_REASON = /without a finish|No output generated/i;

/** Sends one streaming request. An error is returned in `failure`, together with the parts received before it. */
export async function callModel(
  target: ModelTarget,
  request: ModelRequest,
  support: ReasoningSupport,
): Promise<ModelResponse> {
  const keyLookup = await findKey(target.endpoint, request.signal);
  const keyError = getApiKeyError(target.endpoint, keyLookup);
  if (keyError) return { parts: [], finishReason: null, failure: { kind: 'auth', message: keyError } };

  const builder = new ModelResponseBuilder(request.onDelta);
  const transport = new Transport(request);
  const error = await streamResponse(target, request, { key: keyLookup.key, builder, transport, support }).then(
    () => undefined,
    (thrown: unknown) => thrown ?? 'The request failed.',
  );
  const transportFailure = transport.failure;
  transport.close();

  const response = builder.build();
  const cost = response.usage && (await calculateUsageCost(target, response.usage));
  const providerFailure = error
    ? toModelFailure(error, keyLookup.key)
    : getIncompleteResponseFailure(target, response, maskApiKey(transport.responseBodyPrefix, keyLookup.key));
  const failure = request.signal.aborted ? CANCELLED_FAILURE : (transportFailure ?? providerFailure);
  return { ...response, ...(cost !== undefined && { cost }), ...(failure && { failure }) };
}

interface CallState {
  key: string | undefined;
  builder: ModelResponseBuilder;
  transport: Transport;
  support: ReasoningSupport;
}

async function streamResponse(
  { endpoint, name }: ModelTarget,
  request: ModelRequest,
  { key, builder, transport, support }: CallState,
): Promise<void> {
  const adapter = ADAPTERS['provider' in endpoint ? endpoint.provider : 'compatible'];
  const connection = { baseURL: getEndpointUrl(endpoint), apiKey: key, fetch: transport.fetch };
  const { streamText, jsonSchema } = await import('./sdk.ts');
  const providerOptions = await adapter(name, connection, request, support);
  const tools = request.tools?.map(({ name, description, parameters }) => [
    name,
    { description, inputSchema: jsonSchema(parameters) },
  ]);
  globalThis.AI_SDK_LOG_WARNINGS = false;
  const result = streamText({
    instructions: request.instructions || undefined,
    maxOutputTokens: request.maxOutputTokens,
    ...providerOptions,
    tools: tools?.length ? Object.fromEntries(tools) : undefined,
    abortSignal: AbortSignal.any([request.signal, transport.signal]),
    maxRetries: 0,
    telemetry: { isEnabled: false },
    include: { rawChunks: true },
    experimental_download: async (downloads) => downloads.map(() => null),
    onError() {},
  });
  for await (const chunk of result.stream) {
    transport.recordChunk(chunk);
    // The SDK drops some fields of an error event, and ignores some error events entirely.
    if (chunk.type === 'raw' && isErrorEvent(chunk.rawValue)) throw { responseBody: JSON.stringify(chunk.rawValue) };
    if (chunk.type === 'error' && !isIgnorableError(chunk.error)) throw chunk.error;
    builder.addChunk(chunk);
  }
}

function isIgnorableError(error: unknown): boolean {
  // Some compatible servers send non-standard events, such as a ping or a cost, which the SDK cannot parse.
  const event = isObject(error) && error.name === 'AI_TypeValidationError' ? error.value : undefined;
  if (isObject(event) && !event.choices && !event.candidates && (event.type ?? 'ping') === 'ping') return true;
  return MISSING_FINISH_REASON.test(getErrorMessage(error));
}

function isErrorEvent(event: unknown): boolean {
  if (!isObject(event)) return false;
  return Boolean(event.error) || event.type === 'error' || event.type === 'response.failed' || event.object === 'error';
}

/** `key` is masked before truncation, so that no prefix of it remains. */
function toModelFailure(error: unknown, key: string | undefined): ModelFailure {
  if (!isObject(error) || typeof error.responseBody !== 'string') {
    return {
      kind: 'provider_error',
      message: truncateText(collapseWhitespace(maskApiKey(getErrorMessage(error), key)), 300),
    };
  }
  const { statusCode: status, responseHeaders: headers } = error;
  return classifyProviderError({ status, headers, body: maskApiKey(error.responseBody, key) } as ProviderErrorResponse);
}

/**
 * Returns the failure of a status 200 response with no finish reason: an HTML page, a non-standard error or a truncated
 * stream. Hosted providers always send a finish reason. Some compatible servers never do, so their output is accepted.
 */
function getIncompleteResponseFailure(
  { endpoint }: ModelTarget,
  { parts, finishReason, usage }: ModelResponse,
  body: string,
): ModelFailure | undefined {
  if (finishReason !== null || ('baseUrl' in endpoint && (parts.length > 0 || usage))) return undefined;
  const unparsedBody = parts.length > 0 ? '' : body.replace(/^(?:data|event|id|retry)?:.*/gm, '').trim();
  if (unparsedBody) return classifyProviderError({ body: unparsedBody });
  return {
    kind: 'unavailable',
    message: `The response from ${new URL(getEndpointUrl(endpoint)).host} ended before it was complete.`,
  };
}
