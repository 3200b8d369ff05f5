import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { createCliFixture } from '../../testing/command.ts';
import { startChatServer } from '../../testing/hosted-provider.ts';
import { createFillerText } from '../../testing/kernel.ts';
import { PIXEL_PNG_BASE64 } from '../../testing/model-request.ts';
import { createModelSession } from '../../testing/model-session.ts';
import {
  createErrorResponse,
  createReadResponse,
  createResponseSequence,
  createToolCallResponse,
} from '../../testing/scripts.ts';

const WRITE_RESPONSE = createToolCallResponse('write', { path: 'new.txt', content: 'partial' });
const getOutputLimits = ({ requests }) => requests.map(({ body }) => body.max_tokens ?? body.max_output_tokens);

describe('a finish reason that reports an error', () => {
  test.each([
    ['google', 'gemini-4-neon', 'MALFORMED_FUNCTION_CALL'],
    ['google', 'gemini-4-neon', 'UNEXPECTED_TOOL_CALL'],
    ['deepseek', 'deepseek-v4-pro', 'insufficient_system_resource'],
    ['openrouter', 'anthropic/claude-opus-4.8', 'error'],
  ])('%s, %s: %s fails the turn after three retries, and runs no tool call', async (kind, name, finishReason) => {
    const fixture = await createModelSession(kind, name);
    fixture.script.agent = () => ({ text: 'Writing.', ...WRITE_RESPONSE, finishReason });
    expect(await fixture.runTurn()).toMatchObject({ status: 'failed', error: expect.stringContaining(finishReason) });
    expect(fixture.requests).toHaveLength(4);
    expect(existsSync(join(fixture.cwd, 'new.txt'))).toBe(false);
  });

  test('is retried, and only the successful response is stored', async () => {
    const fixture = await createModelSession('google', 'gemini-4-neon');
    fixture.script.agent = createResponseSequence({ text: 'Wri', finishReason: 'MALFORMED_FUNCTION_CALL' });
    expect(await fixture.runTurn()).toMatchObject({ status: 'completed', text: 'Done.' });
    expect(fixture.readEvents('step')).toHaveLength(1);
  });

  test('of the content filter fails the turn with no retry, and runs no tool call', async () => {
    const fixture = await createModelSession('google', 'gemini-4-neon');
    fixture.script.agent = createResponseSequence({ ...WRITE_RESPONSE, finishReason: 'SAFETY' });
    expect(await fixture.runTurn()).toMatchObject({ status: 'failed', error: expect.stringContaining('filter') });
    expect(existsSync(join(fixture.cwd, 'new.txt'))).toBe(false);
  });

  test('gives the command exit status 1', { timeout: 60_000 }, async () => {
    const { baseUrl } = await startChatServer('plain', () => ({ text: 'Half', finishReason: 'error' }));
    const result = await createCliFixture().runPleatJson(
      'run',
      'Hello',
      '--base-url',
      baseUrl,
      '--model',
      'local-model',
    );
    expect(result).toMatchObject({ exitCode: 1, value: { status: 'failed' } });
  });
});

describe('the output limit', () => {
  test.each([
    ['anthropic', 'claude-opus-5-6', 128_000],
    ['anthropic', 'claude-haiku-4-5', 64_000],
    ['openai', 'gpt-6.3-astra', 128_000],
    ['openrouter', 'anthropic/claude-opus-4.8', 65_536],
  ])("%s, %s: is the model's own, and the reserve does not grow", async (kind, name, expected) => {
    const fixture = await createModelSession(kind, name);
    await fixture.runTurn();
    expect(getOutputLimits(fixture)).toEqual([expected]);
    expect((await fixture.api.getStatus({ session: fixture.session })).meter.reserve).toBe(16_384);
  });

  test('shrinks to what the context window has left', async () => {
    const fixture = await createModelSession('anthropic', 'claude-haiku-4-5');
    await fixture.runTurn(createFillerText('Paste', 130_000));
    expect(fixture.getRejections()).toEqual([]);
    expect(getOutputLimits(fixture)[0]).toBeGreaterThanOrEqual(16_384);
    expect(getOutputLimits(fixture)[0]).toBeLessThan(64_000);
  });

  test.each([
    [402, 'This request requires more credits, or fewer max_tokens. You can only afford 20000.', 2],
    [429, 'Request too large on tokens per min (TPM): Limit 30000, Requested 129000.', 2],
    [400, 'The context window is exceeded.', 4],
    [400, 'max_tokens is too large.', 1],
  ])('falls back to the reserve, with no compaction, after %i %s', async (status, message, rejectionCount) => {
    const fixture = await createModelSession('anthropic', 'claude-opus-5-6', { files: { 'a.txt': 'a' } });
    const respond = createResponseSequence(createReadResponse('a.txt'), { text: 'Done.' }, createReadResponse('a.txt'));
    fixture.script.agent = (request) =>
      request.body.max_tokens > 20_000 ? createErrorResponse(status, message) : respond(request);
    expect([(await fixture.runTurn()).status, (await fixture.runTurn()).status]).toEqual(['completed', 'completed']);
    expect(fixture.requests).toHaveLength(4 + rejectionCount);
    expect((await fixture.api.getStatus({ session: fixture.session })).meter.window).toBe(1_000_000);
  });
});

describe('an image that the provider cannot read', () => {
  const VALID_IMAGE = { mediaType: 'image/png', data: PIXEL_PNG_BASE64 };
  const CORRUPT_IMAGE = { mediaType: 'image/png', data: PIXEL_PNG_BASE64.slice(0, 40).concat('AAAABBBB') };

  test.each([
    [400, 'Could not process image'],
    [400, 'The image data you provided does not represent a valid image.'],
    [400, 'messages.2.content.1.image.source.base64: Image does not match the provided media type image/png'],
    [500, 'Failed to load image or audio file'],
    [500, 'image: unknown format'],
  ])('is removed after %i %s, and an accepted one stays', async (status, message) => {
    const fixture = await createModelSession('plain', 'local-model');
    await fixture.api.saveSettings({ autoCompact: status === 400 });
    fixture.script.agent = ({ text }) =>
      text.includes(CORRUPT_IMAGE.data) ? createErrorResponse(status, message) : { text: 'Seen.' };
    for (const images of [[VALID_IMAGE], [CORRUPT_IMAGE], undefined]) {
      expect((await fixture.runTurn('Look at this.', images)).status).toBe('completed');
    }
    expect(fixture.requests).toHaveLength(4);
    expect(fixture.requests[3].text).toContain(VALID_IMAGE.data);
    expect(fixture.requests[3].text).toContain('could not read');
    expect(fixture.readEvents('note')).toMatchObject([{ code: 'image_rejected' }]);
  });

  test('is removed from a tool result', async () => {
    const fixture = await createModelSession('anthropic', 'claude-opus-5-6', {
      files: { 'a.png': Buffer.from(PIXEL_PNG_BASE64, 'base64') },
    });
    const respond = createResponseSequence({ reasoning: 'A thought.', ...createReadResponse('a.png') });
    fixture.script.agent = (request) =>
      request.text.includes(PIXEL_PNG_BASE64) ? createErrorResponse(400, 'Could not process image') : respond(request);
    expect((await fixture.runTurn()).status).toBe('completed');
    expect(fixture.requests).toHaveLength(3);
  });
});

describe("Ollama's context window", () => {
  const getWindows = (fixture) => fixture.readEvents('model').map(({ window }) => window);

  test('is read after loading the model, so a message that exceeds the default is sent whole', async () => {
    const fixture = await createModelSession('ollama', 'qwen3:8b', { server: { window: 65_536 } });
    expect((await fixture.runTurn(createFillerText('Paste', 40_000))).status).toBe('completed');
    expect(getWindows(fixture)).toEqual([65_536]);
  });

  test('is 4,096 tokens until the first response, if the model cannot be loaded before it', async () => {
    const server = { hasGenerateRoute: false };
    const fixture = await createModelSession('ollama', 'qwen3:8b', { server, files: { 'a.txt': 'a' } });
    fixture.script.agent = createResponseSequence(createReadResponse('a.txt'));
    await fixture.runTurn();
    expect(getWindows(fixture)).toEqual([4096, 32_768]);
  });

  test('is lowered after "no user query found in messages"', async () => {
    const fixture = await createModelSession('ollama', 'qwen3:8b', {
      files: { 'a.txt': createFillerText('Large', 5000) },
    });
    const respond = createResponseSequence(createReadResponse('a.txt'));
    fixture.script.agent = (request) =>
      request.tokens > 5500 ? createErrorResponse(500, 'no user query found in messages') : respond(request);
    expect((await fixture.runTurn()).status).toBe('completed');
    expect(fixture.readEvents('note').map(({ code }) => code)).toContain('window_lowered');
  });
});
