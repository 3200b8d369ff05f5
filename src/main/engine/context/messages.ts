import type { AssistantContent, ModelMessage, ToolResultPart } from 'ai';
import type { ContextKind } from '../../../shared/context.ts';
import type { EventOf, Image } from '../../../shared/events.ts';
import { escapeTags, guardToolOutput } from './markup.ts';
import { type Entry, isEmptyStep, type ToolExchange } from './message-list.ts';
import { getUnsignedMetadata, isBoundToPrefix, separatesThinkingBlocks } from './replay.ts';
import { estimateTokens, IMAGE_TOKENS } from './tokens.ts';

/** The tokens that a provider's chat template adds around a message, a tool call or a tool result. */
const TEMPLATE_TOKENS = 6;
const SYNTHETIC_LABEL = 'Harness';

export const OUTCOME_UNKNOWN = 'Outcome unknown: no result was recorded. Check what happened before trying again.';

/** One part of a request, as the meter and the context view count it. */
export interface RequestItem {
  kind: ContextKind;
  label: string;
  seq?: number;
  tokens: number;
  text: string;
}

export interface RenderedMessages {
  messages: ModelMessage[];
  items: RequestItem[];
  tokens: number;
}

/** All that an entry's rendering depends on besides the entry. */
export interface ReplayPolicy {
  isOwnModel: boolean;
  areSignaturesValid: boolean;
}

/** The request that a step is replayed in. */
export interface ReplayTarget {
  model: string | null;
  epoch: string;
  /** See `LimitBody.reasoningRejectedThrough`. */
  reasoningRejectedThrough: number;
}

export function getReplayPolicy(
  { event }: Entry,
  { model, epoch, reasoningRejectedThrough }: ReplayTarget,
): ReplayPolicy {
  if (event.type === 'user' || !event.request || event.seq <= reasoningRejectedThrough) {
    return { isOwnModel: false, areSignaturesValid: false };
  }
  const isOwnModel = event.model === model;
  const isValid = event.request.epoch === epoch || (isOwnModel && !isBoundToPrefix(event));
  return { isOwnModel, areSignaturesValid: isValid && event.parts.some(({ metadata }) => metadata) };
}

export function createItem(
  kind: ContextKind,
  label: string,
  text: string,
  source?: { seq: number; images?: Image[] },
): RequestItem {
  const tokens = TEMPLATE_TOKENS + estimateTokens(text) + (source?.images?.length ?? 0) * IMAGE_TOKENS;
  return { kind, label, seq: source?.seq, tokens, text };
}

export function createRenderedMessages(messages: ModelMessage[], items: RequestItem[]): RenderedMessages {
  return { messages, items, tokens: items.reduce((sum, { tokens }) => sum + tokens, 0) };
}

export function renderUserMessage(
  event: Pick<EventOf<'user'>, 'seq' | 'text' | 'images' | 'harness'>,
): RenderedMessages {
  const escaped = event.harness ? escapeTags(event.text) : event.text;
  const text = escaped.trim() ? escaped : '(no text)';
  const files = (event.images ?? []).map(({ mediaType, data }) => ({ type: 'file' as const, mediaType, data }));
  const content = files.length > 0 ? [{ type: 'text' as const, text }, ...files] : text;
  return createRenderedMessages(
    [{ role: 'user', content }],
    [createItem('messages', event.harness ? SYNTHETIC_LABEL : 'You', text, event)],
  );
}

/**
 * Some providers reject a user message directly after a tool result, which Stop and steering messages produce. Some
 * reject a history that starts with an assistant message, as an import that starts mid-session does.
 */
export function insertBridgeMessage(rendered: RenderedMessages, previous: ModelMessage | undefined): RenderedMessages {
  const role = rendered.messages[0]?.role;
  let bridge: RenderedMessages;
  if (role === 'user' && previous?.role === 'tool') {
    const isSynthetic = rendered.items[0]?.label === SYNTHETIC_LABEL;
    const text = isSynthetic ? '(A notice arrived before I replied.)' : '(The user wrote before I replied.)';
    bridge = createRenderedMessages([{ role: 'assistant', content: text }], [createItem('messages', 'Pleat', text)]);
  } else if (role === 'assistant' && !previous) {
    bridge = renderUserMessage({ seq: 1, text: '(The start of this conversation is not available.)', harness: true });
  } else return rendered;
  return createRenderedMessages([...bridge.messages, ...rendered.messages], [...bridge.items, ...rendered.items]);
}

/** A step becomes one assistant message, directly followed by one tool result for each of its tool calls. */
export function renderEntry(entry: Entry, policy: ReplayPolicy, archived: ReadonlySet<number>): RenderedMessages {
  const { event, exchanges } = entry;
  if (event.type === 'user') return renderUserMessage(event);
  if (isEmptyStep(entry)) return createRenderedMessages([], []);

  const { isOwnModel, areSignaturesValid } = policy;
  const content: Exclude<AssistantContent, string> = [];
  const texts: string[] = [];
  const tools = new Set<string>();
  let callIndex = 0;
  for (const [index, part] of event.parts.entries()) {
    const providerOptions = areSignaturesValid ? part.metadata : getUnsignedMetadata(part);
    const options = providerOptions && { providerOptions };
    if (part.type === 'call') {
      const { id } = exchanges[callIndex++] as ToolExchange;
      const name = sanitizeToolName(part.tool);
      content.push({ type: 'tool-call', toolCallId: id, toolName: name, input: part.input, ...options });
      texts.push(`${id} ${name} ${JSON.stringify(part.input)}`);
      tools.add(part.tool);
    } else if (part.type === 'text' ? part.text.trim() : part.metadata ? areSignaturesValid : isOwnModel && part.text) {
      content.push({ type: part.type, text: part.text, ...options });
      texts.push(part.text);
    } else if (areSignaturesValid && separatesThinkingBlocks(event.parts, index)) {
      // Anthropic emits an empty text block here, but rejects one in a request.
      content.push({ type: 'text', text: ' ' });
    }
  }

  const messages: ModelMessage[] = [{ role: 'assistant', content }];
  if (exchanges.length > 0) messages.push({ role: 'tool', content: exchanges.map(renderResult) });
  const results = exchanges.map((exchange) => {
    const { call, result } = exchange;
    return createItem(
      result && archived.has(result.seq) ? 'stubs' : 'results',
      call.tool,
      renderOutput(exchange),
      result ?? event,
    );
  });
  return createRenderedMessages(messages, [
    createItem('messages', ['Agent', ...tools].join(' · '), texts.join('\n'), event),
    ...results,
  ]);
}

function renderResult(exchange: ToolExchange): ToolResultPart {
  const { call, id, result } = exchange;
  const text = renderOutput(exchange);
  const files = (result?.images ?? []).map(({ mediaType, data }) => ({
    type: 'file' as const,
    mediaType,
    data: { type: 'data' as const, data },
  }));
  const output: ToolResultPart['output'] =
    files.length > 0
      ? { type: 'content', value: [{ type: 'text', text }, ...files] }
      : { type: result?.isError ? 'error-text' : 'text', value: text };
  return { type: 'tool-result', toolCallId: id, toolName: sanitizeToolName(call.tool), output };
}

function renderOutput({ result }: ToolExchange): string {
  if (!result) return OUTCOME_UNKNOWN;
  return /\S/.test(result.output) ? guardToolOutput(result.output, result.tool === 'read') : '(no output)';
}

/** Imported sessions and model errors contain tool names that providers reject. */
function sanitizeToolName(name: string): string {
  return name.replace(/[^\w-]/g, '_').slice(0, 64) || 'tool';
}
