import type { Json, JsonObject } from '../events.ts';
import { normalizeText } from '../normalize-text.ts';
import { DecodedText } from './decoded-text.ts';
import { findSecrets } from './find-secrets.ts';
import { KnownSecrets } from './known-secrets.ts';
import type { Range } from './matches.ts';
import { MASK } from './placeholders.ts';

/** A mask can shorten or join text so that another secret becomes recognizable. Real text needs one pass and a check. */
const MAX_PASSES = 5;

/**
 * Normalizes `text`, then replaces keys, tokens and passwords, also where they recur without a name. `known` holds the
 * secrets of the rest of the document. Masking twice changes nothing more.
 */
export function maskSecrets(text: string, known?: KnownSecrets): string {
  let masked = normalizeText(text);
  for (let pass = 0; pass < MAX_PASSES; pass++) {
    const ranges = findSecretRanges(masked, known);
    if (ranges.length === 0) break;
    masked = normalizeText(replaceRanges(masked, ranges));
  }
  return masked;
}

/** Masks only the values in `known`, for text whose parts are masked and escaped already. */
export function maskKnownSecrets(text: string, known: KnownSecrets): string {
  if (known.size === 0) return text;
  const decoded = new DecodedText(text);
  return replaceRanges(text, toSourceRanges(decoded, known.findOccurrences(decoded.text)));
}

/** The ranges of normalized `text` that `maskSecrets` replaces, in order and without overlap. */
export function findSecretRanges(text: string, known?: KnownSecrets): Range[] {
  const decoded = new DecodedText(text);
  const ranges = findSecrets(decoded);
  const local = new KnownSecrets();
  for (const { start, end } of ranges) local.add(decoded.text.slice(start, end));
  const recurrences = [...local.findOccurrences(decoded.text), ...(known?.findOccurrences(decoded.text) ?? [])];
  return toSourceRanges(decoded, ranges.concat(recurrences));
}

/** Adds the secrets in `text` to `known`. */
export function collectSecrets(text: string, known: KnownSecrets): void {
  const decoded = new DecodedText(normalizeText(text));
  for (const { start, end } of findSecrets(decoded)) known.add(decoded.text.slice(start, end));
}

/** A tool call's arguments, masked. A key, a sibling field or a preceding flag may be what names a secret. */
export function maskArguments(input: JsonObject, known?: KnownSecrets): JsonObject {
  const json = JSON.stringify(input, (_, value) => (typeof value === 'string' ? maskSecrets(value, known) : value));
  const ranges = findSecretRanges(json);
  let next = 0;
  const maskToken = (token: string, start: number): string => {
    while ((ranges[next]?.end ?? Number.POSITIVE_INFINITY) <= start) next++;
    const isSecret = (ranges[next]?.start ?? Number.POSITIVE_INFINITY) < start + token.length;
    // A multi-line string names its own secrets, and was masked above.
    return isSecret && !token.includes('\\n') ? `"${MASK}"` : token;
  };
  return JSON.parse(json.replace(JSON_SCALAR, maskToken)) as Record<string, Json>;
}

const JSON_SCALAR = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.e+-]*/g;

function toSourceRanges(decoded: DecodedText, ranges: Range[]): Range[] {
  const merged: Range[] = [];
  for (const { start, end } of ranges.sort((a, b) => a.start - b.start)) {
    const last = merged.at(-1);
    if (last && start <= last.end) last.end = Math.max(last.end, end);
    else merged.push({ start, end });
  }
  return merged.map(({ start, end }) => ({ start: decoded.toSourceIndex(start), end: decoded.toSourceIndex(end) }));
}

function replaceRanges(text: string, ranges: Range[]): string {
  const kept = ranges.map(({ start }, index) => text.slice(ranges[index - 1]?.end ?? 0, start));
  return [...kept, text.slice(ranges.at(-1)?.end ?? 0)].join(MASK);
}
