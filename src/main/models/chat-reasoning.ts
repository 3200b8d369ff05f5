import type { AssistantModelMessage, ModelMessage } from 'ai';
import type { JsonObject, Part } from '../../shared/events.ts';
import { isObject } from './error-body.ts';

/** Google's documented substitute for a thought signature that the client does not have. */
const SKIP_SIGNATURE = 'skip_thought_signature_validator';
const GEMINI_FORMAT = 'google-gemini-v1';
/** The field of a `reasoning_details` entry that is streamed in fragments, by the entry's type. */
const STREAMED_FIELDS: Record<string, string> = { 'reasoning.text': 'text', 'reasoning.summary': 'summary' };

/** Stored under `metadata.compatible` of a reasoning part. */
type ReplayMetadata = { field?: 'reasoning'; reasoningDetails?: JsonObject[] };

/** Collects what the SDK discards from a chat-completions stream: the reasoning field's name, and `reasoning_details`. */
export class ChatReasoningCollector {
  readonly #metadata: ReplayMetadata = {};

  addEvent(event: unknown): void {
    const delta = isObject(event) && Array.isArray(event.choices) ? event.choices[0]?.delta : undefined;
    if (!isObject(delta)) return;
    if (delta.reasoning && !delta.reasoning_content) this.#metadata.field = 'reasoning';
    if (!Array.isArray(delta.reasoning_details)) return;
    for (const fragment of delta.reasoning_details.filter(isObject)) this.#addDetail(fragment as JsonObject);
  }

  /** Adds the metadata to the first reasoning part. Encrypted reasoning has no text, so it may need a new part. */
  annotateParts(parts: Part[]): Part[] {
    const { field, reasoningDetails = [] } = this.#metadata;
    if (!field && reasoningDetails.length === 0) return parts;
    const metadata = { compatible: this.#metadata };
    const firstReasoningPart = parts.find(({ type }) => type === 'reasoning');
    if (firstReasoningPart) return parts.map((part) => (part === firstReasoningPart ? { ...part, metadata } : part));
    const text = reasoningDetails.map((detail) => detail.text ?? detail.summary ?? '').join('');
    return [{ type: 'reasoning', text, metadata }, ...parts];
  }

  /** A signature covers a whole entry and arrives in its last fragment, so fragments are merged. */
  #addDetail(fragment: JsonObject): void {
    this.#metadata.reasoningDetails ??= [];
    const lastDetail = this.#metadata.reasoningDetails.at(-1);
    const field = STREAMED_FIELDS[String(fragment.type)];
    const isSameEntry =
      lastDetail && lastDetail.type === fragment.type && lastDetail.index === (fragment.index ?? lastDetail.index);
    if (!field || !isSameEntry || (lastDetail.signature && fragment[field])) {
      this.#metadata.reasoningDetails.push({ ...fragment });
      return;
    }
    const text = `${lastDetail[field] ?? ''}${fragment[field] ?? ''}`;
    for (const [name, value] of Object.entries(fragment)) if (value) lastDetail[name] = value;
    lastDetail[field] = text;
  }
}

/** Where Gemini's thought signatures are in a request: OpenRouter's `reasoning_details`, or a call's `extra_content`. */
export type SignatureLocation = 'details' | 'call' | undefined;

const getParts = ({ content }: ModelMessage) => (Array.isArray(content) ? content : []);

export function findSignatureLocation(messages: ModelMessage[], name: string, host: string): SignatureLocation {
  if (!/gemini-(?![12])/.test(name)) return undefined;
  const hasSignedCall = (message: ModelMessage) =>
    getParts(message).some((part) => part.type === 'tool-call' && part.providerOptions?.compatible?.thoughtSignature);
  if (host.endsWith('.googleapis.com') || messages.some(hasSignedCall)) return 'call';
  return /^~?google\//.test(name) ? 'details' : undefined;
}

/** Returns a step's reasoning in the fields that the server used. */
export function restoreReasoningFields(message: ModelMessage, location: SignatureLocation): ModelMessage {
  if (message.role !== 'assistant' || typeof message.content === 'string') return message;
  const reasoningParts = message.content.filter((part) => part.type === 'reasoning');
  const storedMetadata = reasoningParts.map((part) => (part.providerOptions?.compatible ?? {}) as ReplayMetadata);
  const callIds = message.content.flatMap((part) => (part.type === 'tool-call' ? part.toolCallId : []));
  let details = storedMetadata.flatMap(({ reasoningDetails = [] }) => reasoningDetails);
  if (location === 'details') details = signFirstCall(details, callIds);

  let content = location === 'call' ? addSkipSignature(message.content) : message.content;
  const fields: JsonObject = details.length > 0 ? { reasoning_details: details } : {};
  if (storedMetadata.some(({ field }) => field === 'reasoning')) {
    fields.reasoning = reasoningParts.map(({ text }) => text).join('');
  }
  // The SDK would also send these parts as `reasoning_content`.
  if (fields.reasoning) content = content.filter(({ type }) => type !== 'reasoning');
  if (Object.keys(fields).length === 0) return { ...message, content };
  const openaiCompatible = { ...message.providerOptions?.openaiCompatible, ...fields };
  return { ...message, content, providerOptions: { openaiCompatible } };
}

/** OpenRouter matches a signature to its call by id, and the projection can change a call's id. */
function signFirstCall(details: JsonObject[], callIds: string[]): JsonObject[] {
  const [id] = callIds;
  if (!id) return details;
  const signature = details.find(({ type }) => type === 'reasoning.encrypted');
  if (!signature) {
    return [...details, { type: 'reasoning.encrypted', data: SKIP_SIGNATURE, id, format: GEMINI_FORMAT, index: 0 }];
  }
  const isOrphaned = typeof signature.id === 'string' && !callIds.includes(signature.id);
  return details.map((detail) => (detail === signature && isOrphaned ? { ...detail, id } : detail));
}

function addSkipSignature(content: Exclude<AssistantModelMessage['content'], string>): typeof content {
  const call = content.find((part) => part.type === 'tool-call');
  if (!call || call.providerOptions?.compatible?.thoughtSignature) return content;
  const providerOptions = { compatible: { thoughtSignature: SKIP_SIGNATURE } };
  return content.map((part) => (part === call ? { ...call, providerOptions } : part));
}
