import type { LedgerEvent } from '../../../shared/events.ts';
import type { KnownSecrets } from '../../../shared/secrets/known-secrets.ts';
import { truncateText } from '../../../shared/text.ts';
import { escapeTags, quoteJson, renderElement, sanitizeText } from '../context/markup.ts';
import type { Entry, ToolExchange } from '../context/message-list.ts';
import { CHARACTERS_PER_TOKEN, estimateTokens, takeTokens } from '../context/tokens.ts';
import { findKnownSecrets, maskSecrets } from '../facts/secrets.ts';
import { truncateInput, truncateMiddle } from './truncate.ts';

/** Tool calls and tool results are truncated to this size. User and agent text is never truncated. */
const MAX_RESULT_TOKENS = 2000;
/** Maximum size of an element as a fraction of a part. Quoting can double it, and it must still fit. */
const MAX_ELEMENT_FRACTION = 0.25;
/** This many elements of maximum size always fit in a part, tags included. */
const MIN_ELEMENTS_PER_PART = 3;
/** The middle of a previous summary that needs more parts is removed. */
const MAX_SUMMARY_PARTS = 2.5;

export interface TranscriptPart {
  text: string;
  tokens: number;
}

/**
 * Renders the previous `summary` and the `entries` after it as escaped text, oldest first: in one part if that has at
 * most `alone` tokens, and otherwise in parts of at most `tokens`. If more than `most` parts are needed, the entries up
 * to `unreadThrough` are omitted.
 */
export function renderParts(
  summary: string,
  entries: Entry[],
  { tokens, maxSinglePartTokens, maxParts }: { tokens: number; maxSinglePartTokens: number; maxParts: number },
): { parts: TranscriptPart[]; unreadThrough?: number; knownSecrets: KnownSecrets } {
  const secrets = findKnownSecrets(listEventsNewestFirst(entries));
  const maxElementTokens = Math.floor(tokens * MAX_ELEMENT_FRACTION);
  const truncatedSummary = truncateMiddle(summary, tokens * MAX_SUMMARY_PARTS, { knownSecrets: secrets });
  const summaryElements = renderText('summary', truncatedSummary, maxElementTokens, secrets);
  const maxEntryParts = maxParts - Math.ceil(summaryElements.length / MIN_ELEMENTS_PER_PART);

  // Filled from newest to oldest, so that the oldest entries are the ones omitted.
  const groups: TranscriptPart[][] = [[]];
  let groupTokens = 0;
  const tryAddElement = (text: string, maxGroups: number): boolean => {
    const element = { text, tokens: estimateTokens(text) + 1 };
    if (groupTokens > 0 && groupTokens + element.tokens > tokens) {
      if (groups.length >= maxGroups) return false;
      groups.push([]);
      groupTokens = 0;
    }
    groups.at(-1)?.push(element);
    groupTokens += element.tokens;
    return true;
  };

  let unreadThrough: number | undefined;
  for (const entry of entries.toReversed()) {
    const elements = renderEntry(entry, maxElementTokens, secrets).reverse();
    if (!elements.every((text) => tryAddElement(text, maxEntryParts))) {
      unreadThrough = entry.event.seq;
      break;
    }
  }
  for (const text of summaryElements.toReversed()) tryAddElement(text, Number.POSITIVE_INFINITY);
  const partGroups = sumTokens(groups.flat()) <= maxSinglePartTokens ? [groups.flat()] : groups.toReversed();
  return { parts: partGroups.map(joinElements), unreadThrough, knownSecrets: secrets };
}

export function listEventsNewestFirst(entries: Entry[]): LedgerEvent[] {
  return entries
    .flatMap(({ event, exchanges }) => [event, ...exchanges.flatMap(({ result }) => result ?? [])])
    .reverse();
}

const sumTokens = (elements: TranscriptPart[]) => elements.reduce((sum, element) => sum + element.tokens, 0);

function joinElements(newestFirst: TranscriptPart[]): TranscriptPart {
  const lines = newestFirst.map(({ text }) => text).reverse();
  return { text: lines.join('\n'), tokens: sumTokens(newestFirst) };
}

function renderEntry({ event, exchanges }: Entry, maxTokens: number, secrets: KnownSecrets): string[] {
  if (event.type === 'user') {
    const text = event.text + (event.images?.length ? '\n[image]' : '');
    return renderText(event.harness ? 'harness' : 'user', text, maxTokens, secrets);
  }
  return [
    ...event.parts.flatMap((part) => (part.type === 'text' ? renderText('agent', part.text, maxTokens, secrets) : [])),
    ...exchanges.flatMap((exchange) => renderExchange(exchange, maxTokens, secrets)),
  ];
}

/** Splits `text` into elements of at most `maxTokens`. */
function renderText(
  tag: 'user' | 'harness' | 'agent' | 'summary',
  text: string,
  maxTokens: number,
  secrets: KnownSecrets,
): string[] {
  const elements: string[] = [];
  for (let remainder = sanitizeText(text, { knownSecrets: secrets }).trim(); remainder !== ''; ) {
    const chunk = takeTokens(remainder, maxTokens) || remainder;
    // A split can turn `<users>` into `<user`, so each chunk is escaped again.
    elements.push(renderElement(tag, escapeTags(chunk)));
    remainder = remainder.slice(chunk.length);
  }
  return elements;
}

function renderExchange({ call, result }: ToolExchange, maxElementTokens: number, secrets: KnownSecrets): string[] {
  const tokens = Math.min(MAX_RESULT_TOKENS, maxElementTokens);
  const tool = takeTokens(maskSecrets(call.tool), 30);
  const truncateArgument = (text: string) => truncateText(text, (tokens * CHARACTERS_PER_TOKEN) / 2);
  const input = escapeTags(truncateMiddle(quoteJson(truncateInput(call.input, truncateArgument, secrets)), tokens));
  const callElement = renderElement('call', input.replaceAll('\n', ' '), { tool });
  if (!result) return [callElement, renderElement('result', quoteJson('Outcome unknown'), { tool })];
  const errorSource = result.fullOutput ?? result.output;
  const output =
    truncateMiddle(result.output, tokens, { knownSecrets: secrets, errorSource }) +
    (result.images?.length ? '\n[image]' : '');
  const userInputs = (result.effects ?? []).flatMap((effect) => (effect.kind === 'said' ? effect.text : []));
  return [
    callElement,
    renderElement('result', quoteJson(output), result.isError ? { tool, status: 'error' } : { tool }),
    ...userInputs.flatMap((text) => renderText('user', text, maxElementTokens, secrets)),
  ];
}
