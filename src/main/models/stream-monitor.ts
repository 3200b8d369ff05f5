import type { TextStreamPart, ToolSet } from 'ai';
import type { ModelFailure, ModelRequest } from '../../shared/model.ts';
import { formatNumber } from '../../shared/text.ts';
import { formatDuration, Timeout } from '../../shared/timeout.ts';
import { isLocalUrl } from './hosts.ts';

/** A local server gets one more idle timeout for each this many prompt tokens: 10 tokens a second at the default. */
const LOCAL_PROMPT_TOKENS_PER_IDLE_TIMEOUT = 3000;
/** Low, so that the prompt's token count is overestimated. */
const PROMPT_BYTES_PER_TOKEN = 3;
const IMAGE_TOKENS = 1500;
const BASE64_IMAGE = /(?:;base64,|"data":")[\w+/=]*/g;
/**
 * Idle timeouts allowed while a model generates output that the provider withholds: hidden reasoning, or tool arguments
 * that are buffered until complete. At the default, that is 32,000 tokens at 36 a second.
 */
const WITHHELD_OUTPUT_FACTOR = 3;
/** Three times the usual length of a token, so that only a server which ignores `maxOutputTokens` reaches the limit. */
const MAX_CHARACTERS_PER_TOKEN = 12;
/** For a small `maxOutputTokens`, where an average does not apply and some servers add reasoning on top. */
const EXTRA_CHARACTERS = 32_000;
/** Each token can arrive as several events of a few hundred bytes. */
const MAX_BYTES_PER_TOKEN = 2000;
/** Limits a single line or event, padding, and a response that is not streamed. */
const MAX_BYTES_WITHOUT_OUTPUT = 8_000_000;

/**
 * Enforces the timeouts and size limits of one model response. Only output that the SDK has parsed restarts the
 * timeout, so no wire format's keep-alives can.
 */
export class StreamMonitor {
  readonly #request: ModelRequest;
  readonly #onViolation: (kind: ModelFailure['kind'], description: string) => void;
  readonly #timeout = new Timeout(() => this.#reportTimeout());
  /** Counted separately, because some servers exclude reasoning from the output limit. */
  readonly #characterCounts = { reasoning: 0, 'text and tool arguments': 0 };
  /** The reasoning blocks and tool calls that have started and not ended. */
  readonly #openBlocks = new Set<string>();
  #hasOutput = false;
  #byteCount = 0;
  #byteCountAtLastOutput = 0;

  /** `description` is a predicate for the server's name, such as "sent no output for 300 s". */
  constructor(request: ModelRequest, onViolation: (kind: ModelFailure['kind'], description: string) => void) {
    this.#request = request;
    this.#onViolation = onViolation;
  }

  start(url: URL, requestBody: string): void {
    const { firstTokenTimeoutMs, idleTimeoutMs, effort } = this.#request;
    // Hidden reasoning can precede even the response headers.
    const reasoningFactor = effort === 'medium' || effort === 'high' ? WITHHELD_OUTPUT_FACTOR : 1;
    const promptFactor = isLocalUrl(url) ? estimatePromptTokens(requestBody) / LOCAL_PROMPT_TOKENS_PER_IDLE_TIMEOUT : 0;
    this.#timeout.start(firstTokenTimeoutMs ?? idleTimeoutMs * (reasoningFactor + promptFactor));
  }

  /** A hosted model may reason by default, and a gateway then sends only keep-alives until the answer starts. */
  recordAcceptance(url: URL): void {
    const { firstTokenTimeoutMs, idleTimeoutMs, effort } = this.#request;
    if (effort !== null || firstTokenTimeoutMs !== undefined || isLocalUrl(url)) return;
    this.#timeout.durationMs = idleTimeoutMs * WITHHELD_OUTPUT_FACTOR;
  }

  stop(): void {
    this.#timeout.clear();
  }

  recordBytes(byteCount: number): void {
    this.#byteCount += byteCount;
    const maxBytes = MAX_BYTES_WITHOUT_OUTPUT + this.#request.maxOutputTokens * MAX_BYTES_PER_TOKEN;
    if (this.#byteCount - this.#byteCountAtLastOutput > MAX_BYTES_WITHOUT_OUTPUT) {
      this.#onViolation(
        'provider_error',
        `sent more than ${formatNumber(MAX_BYTES_WITHOUT_OUTPUT)} bytes without output`,
      );
    } else if (this.#byteCount > maxBytes) this.#reportLimitExceeded(`${formatNumber(maxBytes)} bytes`);
  }

  recordChunk(chunk: TextStreamPart<ToolSet>): void {
    switch (chunk.type) {
      case 'text-delta':
        this.#recordOutput('text and tool arguments', chunk.text);
        break;
      case 'reasoning-delta':
        this.#recordOutput('reasoning', chunk.text);
        break;
      case 'tool-input-delta':
        this.#recordOutput('text and tool arguments', chunk.delta);
        break;
      case 'tool-input-start':
        this.#openBlocks.add(chunk.id);
        this.#recordOutput('text and tool arguments', chunk.toolName + chunk.id);
        break;
      case 'reasoning-start':
        // This extends the timeout and does not restart it, or a series of empty blocks would never time out.
        this.#openBlocks.add(chunk.id);
        this.#timeout.durationMs = Math.max(this.#timeout.durationMs, this.#getIdleTimeoutMs());
        break;
      case 'reasoning-end':
      case 'tool-input-end':
        this.#openBlocks.delete(chunk.id);
    }
  }

  #recordOutput(kind: 'reasoning' | 'text and tool arguments', delta: string): void {
    this.#characterCounts[kind] += delta.length;
    const maxCharacters = EXTRA_CHARACTERS + this.#request.maxOutputTokens * MAX_CHARACTERS_PER_TOKEN;
    if (this.#characterCounts[kind] > maxCharacters) {
      this.#reportLimitExceeded(`${formatNumber(maxCharacters)} characters of ${kind}`);
    } else if (/[^\s\p{Cc}\p{Cf}]/u.test(delta)) {
      // Some servers send whitespace or zero-width characters as keep-alives.
      this.#hasOutput = true;
      this.#byteCountAtLastOutput = this.#byteCount;
      this.#timeout.start(this.#getIdleTimeoutMs());
    }
  }

  #getIdleTimeoutMs(): number {
    return this.#request.idleTimeoutMs * (this.#openBlocks.size > 0 ? WITHHELD_OUTPUT_FACTOR : 1);
  }

  #reportLimitExceeded(limit: string): void {
    const maxOutputTokens = formatNumber(this.#request.maxOutputTokens);
    this.#onViolation(
      'provider_error',
      `exceeded the output limit of ${maxOutputTokens} tokens: it sent over ${limit}`,
    );
  }

  #reportTimeout(): void {
    const duration = formatDuration(this.#timeout.durationMs);
    const [description, label, key] = this.#hasOutput
      ? [`no further output for ${duration}`, 'Idle timeout', 'idleTimeoutSeconds']
      : [`no first token within ${duration}`, 'First-token timeout', 'firstTokenTimeoutSeconds'];
    this.#onViolation(
      'timeout',
      `sent ${description}. To wait longer, set "${label}" in Settings (${key} in settings.json)`,
    );
  }
}

function estimatePromptTokens(requestBody: string): number {
  let imageCount = 0;
  const text = requestBody.replace(BASE64_IMAGE, () => {
    imageCount++;
    return '';
  });
  return Buffer.byteLength(text) / PROMPT_BYTES_PER_TOKEN + imageCount * IMAGE_TOKENS;
}
