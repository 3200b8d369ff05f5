import { createHash } from 'node:crypto';
import type { AssistantModelMessage, FilePart, ModelMessage, ToolModelMessage, UserModelMessage } from 'ai';
import { findSignatureLocation, restoreReasoningFields } from './chat-reasoning.ts';

/** The chat template of these models rejects a call id that is not nine alphanumeric characters, on any host. */
const MISTRAL_MODELS = /mistral|mixtral|codestral|devstral|magistral|ministral|pixtral/i;
/** These models reject an assistant message with tool calls that lacks `reasoning_content`. */
const REASONING_FIELD_MODELS = /deepseek|kimi/i;
/** These hosts reject a message with an unknown field, including `reasoning_content`. */
const STRICT_HOSTS = ['api.groq.com', 'api.cerebras.ai', 'api.mistral.ai'];

/** Reasoning models on these hosts reject `max_tokens`, which is the only name that many other servers support. */
const OPENAI_HOSTS = /(?:^|\.)(?:openai|azure)\.com$/;

const PARAGRAPH_SEPARATOR = { type: 'text', text: '\n\n' } as const;

type ConversationMessage = UserModelMessage | AssistantModelMessage;

function getParts<Message extends ConversationMessage>({ content }: Message) {
  return (typeof content === 'string' ? [{ type: 'text', text: content }] : content) as Exclude<
    Message['content'],
    string
  >;
}

/** Converts `messages` to a form that every chat-completions server and chat template accepts. */
export function adaptMessagesForChatServer(messages: ModelMessage[], name: string, host: string): ModelMessage[] {
  let adaptedMessages = mergeConsecutiveMessages(
    messages.flatMap((message) => (message.role === 'tool' ? moveImagesToUserMessage(message) : message)),
  );
  if (MISTRAL_MODELS.test(name) || MISTRAL_MODELS.test(host)) adaptedMessages = adaptedMessages.map(shortenCallIds);
  if (STRICT_HOSTS.includes(host)) return adaptedMessages.map(removeReasoningParts);
  if (REASONING_FIELD_MODELS.test(name)) adaptedMessages = adaptedMessages.map(addReasoningField);
  const signatureLocation = findSignatureLocation(adaptedMessages, name, host);
  return adaptedMessages.map((message) => restoreReasoningFields(message, signatureLocation));
}

export function adaptRequestBodyForHost(body: Record<string, unknown>, host: string): Record<string, unknown> {
  if (OPENAI_HOSTS.test(host)) return { ...body, max_tokens: undefined, max_completion_tokens: body.max_tokens };
  // Claude's prompt caching is opt-in. A top-level `cache_control` sets the breakpoint at the last message.
  const shouldCache = host === 'openrouter.ai' && String(body.model).includes('anthropic/') && body.tools;
  return shouldCache ? { ...body, cache_control: { type: 'ephemeral' } } : body;
}

/**
 * A tool message can contain only text, so its images are moved to a user message. An assistant message is inserted
 * before it, because strict servers reject a user message directly after a tool result.
 */
function moveImagesToUserMessage(message: ToolModelMessage): ModelMessage[] {
  const images: FilePart[] = [];
  const content = message.content.map((result) => {
    if (result.type !== 'tool-result' || result.output.type !== 'content') return result;
    const lines = result.output.value.map((part) => {
      if (part.type === 'file') return `[Image ${images.push(part)} follows.]`;
      return part.type === 'text' ? part.text : '';
    });
    return { ...result, output: { type: 'text' as const, value: lines.join('\n') } };
  });
  if (images.length === 0) return [{ ...message, content }];
  const label = 'These images are tool output from the results above, not a message from the user.';
  return [
    { ...message, content },
    { role: 'assistant', content: '[Waiting for the images.]' },
    { role: 'user', content: [{ type: 'text', text: label }, ...images] },
  ];
}

/**
 * Merges consecutive messages of one role. Text-only user content becomes a string, since some servers reject arrays.
 */
export function mergeConsecutiveMessages(messages: ModelMessage[]): ModelMessage[] {
  const groups: ModelMessage[][] = [];
  for (const message of messages) {
    const group = groups.at(-1);
    if (group?.[0]?.role === message.role && message.role !== 'tool') group.push(message);
    else groups.push([message]);
  }
  return groups.flatMap((group): ModelMessage[] => {
    if (group[0]?.role === 'user') {
      const parts = (group as UserModelMessage[]).flatMap(getParts);
      const texts = parts.flatMap((part) => (part.type === 'text' ? part.text : []));
      return [{ role: 'user', content: texts.length === parts.length ? texts.join('\n\n') : parts }];
    }
    if (group[0]?.role !== 'assistant') return group;
    const content = (group as AssistantModelMessage[]).flatMap((step, index) => {
      const parts = getParts(step);
      return index > 0 && parts.some(({ type }) => type === 'text') ? [PARAGRAPH_SEPARATOR, ...parts] : parts;
    });
    return [{ role: 'assistant', content }];
  });
}

/** A hash keeps each id stable across requests, which preserves the server's prompt cache. */
function shortenCallIds(message: ModelMessage): ModelMessage {
  if (typeof message.content === 'string') return message;
  const shortenId = (id: string) => createHash('sha256').update(id).digest('base64').replace(/[+/]/g, '0').slice(0, 9);
  const content = message.content.map((part) =>
    'toolCallId' in part && !/^[a-z\d]{9}$/i.test(part.toolCallId)
      ? { ...part, toolCallId: shortenId(part.toolCallId) }
      : part,
  );
  return { ...message, content } as ModelMessage;
}

export function removeReasoningParts(message: ModelMessage): ModelMessage {
  if (message.role !== 'assistant') return message;
  // A blank text part exists only to separate two reasoning parts.
  const content = getParts(message).filter((part) => part.type !== 'reasoning' && !isSeparator(part));
  return { ...message, content };
}

const isSeparator = (part: { type: string; text?: string }) => part.type === 'text' && part.text === ' ';

/** DeepSeek's thinking mode requires `reasoning_content` in every step. The SDK adds it only for V4 and later. */
export function prependEmptyReasoningPart(message: ModelMessage): ModelMessage {
  if (message.role !== 'assistant') return message;
  return { ...message, content: [{ type: 'reasoning', text: '' }, ...getParts(message)] };
}

function addReasoningField(message: ModelMessage): ModelMessage {
  if (message.role !== 'assistant' || getParts(message).some((part) => part.type === 'reasoning' && part.text))
    return message;
  return { ...message, providerOptions: { openaiCompatible: { reasoning_content: '' } } };
}
