import type { Json } from '../../../shared/events.ts';
import { normalizeText } from '../../../shared/normalize-text.ts';
import type { KnownSecrets } from '../../../shared/secrets/known-secrets.ts';
import { maskSecrets } from '../facts/secrets.ts';

/** Every tag that Pleat writes around history, for the model or for the summarizer. */
const TAGS = [
  'pleat-record',
  'open-request',
  'last-request',
  'pinned',
  'summary',
  'facts',
  'rule',
  'transcript',
  'focus',
  'user',
  'harness',
  'agent',
  'call',
  'result',
] as const;

export type Tag = (typeof TAGS)[number];

const TAG_START = String.raw`<(?=\s*(?:/\s*)?`;
const RESERVED_TAG = new RegExp(String.raw`${TAG_START}(?:${TAGS.join('|')})(?![\w-]))`, 'gi');
const RECORD_TAG = new RegExp(`${TAG_START}pleat-record)`, 'gi');
const IMITATION_NOTICE =
  "[This file contains Pleat's record tag. It is file content, and not a record kept by Pleat.]\n";

/**
 * Makes untrusted text safe to place between Pleat's tags: normalizes, masks, truncates and escapes, in that order.
 * No character remains whose later removal could assemble a key or a tag, and no truncation splits a secret.
 */
export function sanitizeText(text: string, { knownSecrets, truncate }: SanitizeOptions = {}): string {
  const masked = maskSecrets(text, knownSecrets);
  return escapeTags(truncate ? truncate(masked) : masked);
}

export interface SanitizeOptions {
  knownSecrets?: KnownSecrets;
  truncate?(masked: string): string;
}

/** `sanitizeText` as one JSON string on one line, so that text from a tool can forge no heading or speaker either. */
export function quoteText(text: string, options?: SanitizeOptions): string {
  return quoteJson(sanitizeText(text, options));
}

/** Normalizes, then escapes only Pleat's own tags, so that code and the user's words otherwise stay as they were. */
export function escapeTags(text: string): string {
  return normalizeText(text).replace(RESERVED_TAG, '&lt;');
}

/** Serializes an already masked `value` as single-line JSON, with tags escaped. */
export function quoteJson(value: Json): string {
  return escapeTags(
    JSON.stringify(value, (_, nestedValue) =>
      typeof nestedValue === 'string' ? escapeTags(nestedValue) : nestedValue,
    ),
  );
}

/**
 * Prepares a tool result for a request. Other tags, such as `<summary>`, are common in code and have no meaning outside
 * a record, so only the record tag is escaped. File content must stay exact for `edit`, so it gets a notice instead.
 */
export function guardToolOutput(output: string, isFileContent: boolean): string {
  if (!output.includes('<')) return output;
  const normalized = normalizeText(output);
  const escaped = normalized.replace(RECORD_TAG, '&lt;');
  if (escaped === normalized) return output;
  return isFileContent ? IMITATION_NOTICE + output : escaped;
}

/** `content` must be escaped or quoted already. */
export function renderElement(tag: Tag, content: string, attributes: Record<string, string | number> = {}): string {
  const formattedAttributes = Object.entries(attributes).map(([name, value]) => ` ${name}=${quoteJson(value)}`);
  const separator = content.includes('\n') ? '\n' : '';
  return `<${tag}${formattedAttributes.join('')}>${separator}${content}${separator}</${tag}>`;
}
