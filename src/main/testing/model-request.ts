import type { ModelRequest, ModelResponse } from '../../shared/model.ts';
import type { ModelChoice } from '../../shared/settings.ts';
import { resolveModel } from '../models/index.ts';

const READ_TOOL = {
  name: 'read',
  description: 'Reads a file.',
  parameters: { type: 'object', properties: { path: { type: 'string' } } },
};

/** Sends one request with one tool definition. `window` is set, so the server is not probed. */
export async function sendModelRequest(
  choice: ModelChoice,
  request: Partial<ModelRequest> = {},
): Promise<ModelResponse> {
  const model = await resolveModel({ window: 32_000, ...choice });
  return model.call({
    instructions: 'Be brief.',
    messages: [{ role: 'user', content: 'Hello' }],
    tools: [READ_TOOL],
    maxOutputTokens: 4000,
    effort: null,
    signal: new AbortController().signal,
    idleTimeoutMs: 30_000,
    ...request,
  });
}

export const PIXEL_PNG_BASE64 =
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';

/** Returns an assistant message with one `read` call per id and no reasoning, and the tool message with the results. */
export function createReadStepMessages(ids: string[], output: object = { type: 'text', value: 'contents' }) {
  return [
    {
      role: 'assistant',
      content: ids.map((toolCallId) => ({ type: 'tool-call', toolCallId, toolName: 'read', input: { path: 'a' } })),
    },
    { role: 'tool', content: ids.map((toolCallId) => ({ type: 'tool-result', toolCallId, toolName: 'read', output })) },
  ];
}

export const IMAGE_RESULT = {
  type: 'content',
  value: [
    { type: 'text', text: 'A screenshot' },
    { type: 'file', mediaType: 'image/png', data: { type: 'data', data: PIXEL_PNG_BASE64 } },
  ],
};
