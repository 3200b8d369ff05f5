import type { ModelMessage } from 'ai';
import type { FailureKind, JsonObject, Part, Usage } from './events.ts';
import type { Effort, WindowSource } from './settings.ts';

export interface ToolSpec {
  name: string;
  description: string;
  /** A JSON Schema. */
  parameters: JsonObject;
}

export interface ModelFailure {
  kind: FailureKind;
  /** The provider's error message, with API keys masked. */
  message: string;
  /** For `overflow`, the context window in the error; for `output_cap`, the output limit. Omitted if implausible. */
  limit?: number;
  /** For `overflow`, the provider's input token count, excluding the reserved output tokens. */
  input?: number;
  retryAfterMs?: number;
}

export interface ModelRequest {
  instructions: string;
  messages: ModelMessage[];
  tools?: ToolSpec[];
  maxOutputTokens: number;
  /** Null selects the default for the agent's requests. Undefined, as for a summary, requests no reasoning option. */
  effort?: Effort | null;
  /** OpenAI rejects reasoning summaries for an organization that is not verified. */
  omitReasoningSummary?: true;
  signal: AbortSignal;
  /** The idle timeout: the call fails with `timeout` after this long without output. Keep-alives are not output. */
  idleTimeoutMs: number;
  /** The timeout until the first output. By default it derives from `idleTimeoutMs`, `effort` and the prompt's size. */
  firstTokenTimeoutMs?: number;
  onDelta?(part: 'text' | 'reasoning', delta: string): void;
}

export type RequestTimeouts = Pick<ModelRequest, 'idleTimeoutMs' | 'firstTokenTimeoutMs'>;

/** After a failure, `parts` holds the partial output. */
export interface ModelResponse {
  parts: Part[];
  /** The AI SDK's unified finish reason. Null when the stream ended without one. */
  finishReason: string | null;
  rawFinishReason?: string;
  /** Omitted when the server reported no usage or 0 input tokens. */
  usage?: Usage;
  cost?: number;
  failure?: ModelFailure;
}

export interface Model {
  id: string;
  window: number;
  windowSource: WindowSource;
  maxOutput?: number;
  /** The server may drop input without an error, as Ollama does by default. */
  mayTruncate: boolean;
  /** Defined while the server has not loaded the model, so `window` is provisional. Loads it and resolves it again. */
  load?(signal?: AbortSignal): Promise<Model>;
  /** Exactly one HTTP request. It never throws and never retries. */
  call(request: ModelRequest): Promise<ModelResponse>;
}
