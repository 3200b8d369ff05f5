import { getResponseText } from '../../../shared/event-text.ts';
import { KnownSecrets } from '../../../shared/secrets/known-secrets.ts';
import { collectSecrets, maskArguments } from '../../../shared/secrets/mask.ts';
import { collapseWhitespace, formatCount, sliceAtCodePoints, truncateText } from '../../../shared/text.ts';
import { quoteText } from '../context/markup.ts';
import type { Entry, ToolExchange } from '../context/message-list.ts';
import { estimateTokens } from '../context/tokens.ts';
import { removeRuleSection } from '../facts/rules.ts';
import { truncateMiddle } from './truncate.ts';

const MAX_EXCERPT_LENGTHS = { message: 600, oldConclusion: 300, call: 160 };
/** This many newest conclusions are excerpted at the length of other messages. */
const RECENT_CONCLUSION_COUNT = 3;
/** A shorter message in the middle of a turn only announces a tool call, as "Now let me check" does. */
const MIN_FINDING_LENGTH = 140;
/** A secret that starts within an excerpt ends within this much text, so no more needs masking. */
const MAX_MASKED_LENGTH = 16_000;
/** The fraction of `tokens` that is reserved for excerpts, regardless of the previous summary's size. */
const MIN_EXCERPT_FRACTION = 0.3;
/** Tool calls are excerpted only from this many newest entries. The facts record the effects of older ones. */
const MAX_CALL_AGE = 12;

const HEADING = '## Excerpts, chosen without a model\n';

interface ExcerptOptions {
  /** The maximum for the result, when the previous summary needs more than `tokens`. */
  maxTokens?: number;
  /** The agent's messages that the appendix quotes. */
  quotedSeqs?: number[];
  /** False if the recent messages finish the last turn of `entries`. */
  isTurnOpen?: boolean;
}

/**
 * Creates a summary without a model: `previousSummary`, then excerpts of the agent's messages in `entries`. The
 * appendix has the user's messages.
 */
export function createDeterministicSummary(
  previousSummary: string,
  entries: Entry[],
  tokens: number,
  { maxTokens = tokens, quotedSeqs = [], isTurnOpen = true }: ExcerptOptions = {},
): string {
  // A summary ends with the current work and next steps, so its middle is truncated.
  const truncatedSummary = truncateMiddle(
    removeRuleSection(previousSummary).trim(),
    maxTokens - tokens * MIN_EXCERPT_FRACTION,
  );
  const formatIntroduction = (omittedCount: number) =>
    [
      truncatedSummary && `The text above predates seq ${entries[0]?.event.seq}, so what it calls open may be done.`,
      omittedCount > 0 && `Left to recall: ${formatCount(omittedCount, 'other agent message')}.`,
    ]
      .filter(Boolean)
      .join(' ');
  let remainingTokens =
    Math.max(tokens - estimateTokens(truncatedSummary), tokens * MIN_EXCERPT_FRACTION) -
    estimateTokens(HEADING + formatIntroduction(entries.length)) -
    3;
  if (remainingTokens < 0 || entries.length === 0) return truncatedSummary;

  const secrets = new KnownSecrets();
  for (const { event } of entries) if (event.type === 'user') collectSecrets(event.text, secrets);
  const lines: string[] = [];
  const shownSeqs = new Set(quotedSeqs);
  for (const { entry, maxLength } of selectEntries(entries, isTurnOpen)) {
    if (shownSeqs.has(entry.event.seq)) continue;
    const line = formatExcerpt(entry, maxLength, secrets);
    remainingTokens -= estimateTokens(line) + 1;
    if (remainingTokens < 0) break;
    lines.unshift(line);
    shownSeqs.add(entry.event.seq);
  }
  const omittedCount = entries.filter((entry) => getAgentText(entry) && !shownSeqs.has(entry.event.seq)).length;
  const body = [formatIntroduction(omittedCount), ...lines].filter(Boolean).join('\n');
  return [truncatedSummary, body && `${HEADING}\n${body}`].filter(Boolean).join('\n\n');
}

/** Returns the prefix of a deterministic summary that was copied from the previous summary. */
export function extractPreviousSummary(summary: string): string {
  const excerptsStart = summary.lastIndexOf(HEADING);
  return excerptsStart < 0 ? summary : summary.slice(0, excerptsStart);
}

/** Yields, newest first, the progress of a turn that the cut point interrupts, and the conclusion of each other turn. */
function* selectEntries(entries: Entry[], isTurnOpen: boolean): Iterable<{ entry: Entry; maxLength: number }> {
  let isInterruptedTurn = Boolean(entries.findLast(({ event }) => event.type === 'step')?.exchanges.length);
  let needsConclusion = !isInterruptedTurn;
  let conclusionCount = 0;
  for (const [age, entry] of entries.toReversed().entries()) {
    const { event, exchanges } = entry;
    const text = getAgentText(entry);
    if (event.type === 'user') {
      if (!event.harness && !event.midTurn) [isInterruptedTurn, needsConclusion] = [false, true];
    } else if (text && (needsConclusion || exchanges.length === 0)) {
      needsConclusion = false;
      const isRecent = ++conclusionCount <= RECENT_CONCLUSION_COUNT;
      yield { entry, maxLength: isRecent ? MAX_EXCERPT_LENGTHS.message : MAX_EXCERPT_LENGTHS.oldConclusion };
    } else if (text.length >= MIN_FINDING_LENGTH && (isInterruptedTurn || conclusionCount === 1)) {
      yield { entry, maxLength: MAX_EXCERPT_LENGTHS.message };
    } else if (isInterruptedTurn && isTurnOpen && age < MAX_CALL_AGE && (text || exchanges.length > 0)) {
      yield { entry, maxLength: MAX_EXCERPT_LENGTHS.call };
    }
  }
}

function getAgentText({ event }: Entry): string {
  return event.type === 'step' ? getResponseText(event).trim() : '';
}

function formatExcerpt(entry: Entry, maxLength: number, knownSecrets: KnownSecrets): string {
  const agentText = getAgentText(entry);
  const text = agentText || entry.exchanges.map(formatCall).join('; ');
  const excerpt = quoteText(sliceAtCodePoints(text, 0, MAX_MASKED_LENGTH), {
    knownSecrets,
    truncate(masked) {
      const line = collapseWhitespace(masked);
      if (line.length <= maxLength || text.length > MAX_MASKED_LENGTH) return truncateText(line, maxLength);
      // A message ends with its question or its result, and a path with the file's name.
      const endLength = Math.floor(maxLength * 0.4);
      return `${truncateText(line, maxLength - endLength)} ${sliceAtCodePoints(line, line.length - endLength)}`;
    },
  });
  return `- #${entry.event.seq} The agent ${agentText ? 'said' : 'called'} ${excerpt}`;
}

function formatCall({ call }: ToolExchange): string {
  return `${call.tool} ${Object.values(maskArguments(call.input)).find((value) => typeof value === 'string') ?? ''}`;
}
