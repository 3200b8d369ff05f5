import { randomUUID } from 'node:crypto';
import type { LanguageModelUsage, TextStreamPart, ToolSet } from 'ai';
import type { JsonObject, Part, ProviderMetadata, ToolCall, Usage } from '../../shared/events.ts';
import type { ModelRequest, ModelResponse } from '../../shared/model.ts';
import { ChatReasoningCollector } from './chat-reasoning.ts';
import { isObject } from './error-body.ts';

type Chunk = TextStreamPart<ToolSet>;
type TextualPart = Exclude<Part, ToolCall>;

/** Maps finish reasons of Gemini and of compatible servers that the SDK reports as `other`. */
const FINISH_REASON_PATTERNS: [RegExp, string][] = [
  [/length|max_tokens|context/i, 'length'],
  [/error|abort|fail|malformed|insufficient|(?:unexpected|too_many)_tool_call|missing_thought|^other$/i, 'error'],
  [/^(?:eos|eos_token|end_turn|stop|stop_sequence)$/i, 'stop'],
];

/** Accumulates stream chunks into the parts of one step, ordered by their start. */
export class ModelResponseBuilder {
  readonly #parts: Part[] = [];
  readonly #openParts = new Map<string, TextualPart>();
  readonly #onDelta: ModelRequest['onDelta'];
  readonly #chatReasoning = new ChatReasoningCollector();
  #finishState: Omit<ModelResponse, 'parts'> = { finishReason: null };

  constructor(onDelta: ModelRequest['onDelta']) {
    this.#onDelta = onDelta;
  }

  addChunk(chunk: Chunk): void {
    switch (chunk.type) {
      case 'text-start':
      case 'text-delta':
      case 'text-end':
        this.#addTextualChunk('text', chunk);
        break;
      case 'reasoning-start':
      case 'reasoning-delta':
      case 'reasoning-end':
        this.#addTextualChunk('reasoning', chunk);
        break;
      case 'raw':
        this.#chatReasoning.addEvent(chunk.rawValue);
        break;
      case 'tool-call':
        this.#addCall(chunk);
        break;
      case 'finish-step': {
        const { rawFinishReason } = chunk;
        const usage = toUsage(chunk.usage);
        this.#finishState = {
          finishReason: normalizeFinishReason(chunk.finishReason, rawFinishReason),
          ...(rawFinishReason && { rawFinishReason }),
          ...(usage && { usage }),
        };
      }
    }
  }

  /** An empty part is kept if it has a signature or encrypted reasoning, or separates two parts that do. */
  build(): ModelResponse {
    const annotatedParts = this.#chatReasoning.annotateParts(this.#parts);
    const isSigned = (part: Part | undefined) => part?.type === 'reasoning' && part.metadata !== undefined;
    const isSeparator = (index: number) => isSigned(annotatedParts[index - 1]) && isSigned(annotatedParts[index + 1]);
    const parts = annotatedParts
      .filter((part, index) => part.type === 'call' || part.text || part.metadata || isSeparator(index))
      .map((part) => (part.type === 'call' ? part : { ...part, text: part.text.toWellFormed() }));
    return { parts, ...this.#finishState };
  }

  #addTextualChunk(
    type: TextualPart['type'],
    chunk: { type: string; id: string; text?: string; providerMetadata?: unknown },
  ): void {
    const key = `${type} ${chunk.id}`;
    let part = this.#openParts.get(key);
    if (!part || chunk.type.endsWith('-start')) {
      part = { type, text: '' };
      this.#openParts.set(key, part);
      this.#parts.push(part);
    }
    mergeMetadata(part, chunk.providerMetadata);
    if (!chunk.text) return;
    part.text += chunk.text;
    this.#onDelta?.(type, chunk.text);
  }

  /**
   * A call with an unknown tool or invalid arguments is kept, so that its tool result reports the error to the model.
   */
  #addCall({ toolCallId, toolName, input, providerMetadata }: Extract<Chunk, { type: 'tool-call' }>): void {
    // Some servers give every call of a step the same id, or none.
    const isDuplicateId = this.#parts.some((part) => part.type === 'call' && part.id === toolCallId);
    const id = toolCallId && !isDuplicateId ? toolCallId : `call_${randomUUID().slice(0, 8)}`;
    const call: ToolCall = { type: 'call', id, tool: toolName, input: isObject(input) ? (input as JsonObject) : {} };
    if (!isObject(input) && input !== '') call.invalid = typeof input === 'string' ? input : JSON.stringify(input);
    mergeMetadata(call, providerMetadata);
    this.#parts.push(call);
  }
}

function normalizeFinishReason(reason: string, rawReason: string | undefined): string | null {
  // The SDK substitutes one of these values when the server sends no finish reason.
  if (!rawReason) return ['other', 'error', 'interrupted'].includes(reason) ? null : reason;
  return (reason === 'other' && FINISH_REASON_PATTERNS.find(([pattern]) => pattern.test(rawReason))?.[1]) || reason;
}

/** A signature can arrive in the start, delta or end chunk of its part. */
function mergeMetadata(part: Part, metadata: unknown): void {
  for (const [provider, fields] of Object.entries((metadata ?? {}) as ProviderMetadata)) {
    const definedEntries = Object.entries(fields).filter(([, value]) => value !== undefined && value !== null);
    if (definedEntries.length === 0) continue;
    part.metadata = {
      ...part.metadata,
      [provider]: { ...part.metadata?.[provider], ...Object.fromEntries(definedEntries) },
    };
  }
}

function toUsage({
  inputTokens,
  outputTokens,
  inputTokenDetails,
  outputTokenDetails,
}: LanguageModelUsage): Usage | undefined {
  if (!inputTokens || inputTokens < 0) return undefined;
  const { cacheReadTokens: cacheRead, cacheWriteTokens: cacheWrite } = inputTokenDetails;
  const { reasoningTokens: reasoning } = outputTokenDetails;
  return {
    input: inputTokens,
    output: Math.max(0, outputTokens ?? 0),
    ...(cacheRead && { cacheRead }),
    ...(cacheWrite && { cacheWrite }),
    ...(reasoning && { reasoning }),
  };
}
