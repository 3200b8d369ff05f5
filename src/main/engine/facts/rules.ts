import type { Rule } from '../../../shared/events.ts';
import type { UserInput } from '../../../shared/facts.ts';
import { collapseWhitespace, truncateText } from '../../../shared/text.ts';
import type { EventLog } from '../event-log.ts';
import { LIST_MARKER } from './pasted-text.ts';
import { replayFacts } from './replay.ts';
import { MAX_RULE_LENGTH } from './rule-wording.ts';
import { maskSecrets } from './secrets.ts';
import type { SentenceKind } from './sentence-kinds.ts';
import { normalizeForMatching, type TextRange } from './sentences.ts';
import { createRewindFilter, getUserInputs } from './user-inputs.ts';
import { splitUserSentences } from './user-sentences.ts';

const MAX_QUOTES = 100;
/** A shorter quote could match by chance. */
const MIN_QUOTE_LENGTH = 4;

const RULES_HEADING = /^ {0,3}(?:#{1,6} *(?:\d[.)] *)?\**|\*\*)user rules[:* ]{0,6}\r?$/im;
const NEXT_HEADING = /^ {0,3}#{1,6} /m;
const BULLET = /^(?:[-*+•>]|\d{1,3}[.)]) +/;
/** The separator between two quotes on one line. */
const QUOTE_SEPARATOR = /(?<=["”»」])(?:[,;]? (?:and )?)(?=["“«「])/;
/** A quotation with an optional trailing remark. */
const QUOTED_ITEM = /^[*_]{0,2}["“„«「『](.{1,2000})["”“»」』].{0,200}$/;
/** `Revoked: "the rule" by "the user's later words"`. */
const REVOCATION_LABEL = /^\W{0,4}revoked\b/i;
const REVOCATION_QUOTES = /["“「](.{1,600}?)["”」]\W{1,4}by\W{0,3}["“「](.{1,600})["”」]/i;
const NO_RULES =
  /^\W{0,3}(?:none\b|n\/a|no (?:\w+ ){0,3}(?:rules?|instructions?)\b|无|なし|nenhuma|ninguna|aucune|keine\W*$)/i;

/** Returns the range of the `## User Rules` section, including its heading. */
export function findRuleSection(summary: string): TextRange | undefined {
  const heading = RULES_HEADING.exec(summary);
  if (!heading) return undefined;
  const bodyStart = heading.index + heading[0].length;
  const length = summary.slice(bodyStart).search(NEXT_HEADING);
  return { start: heading.index, end: length < 0 ? summary.length : bodyStart + length };
}

function listRuleItems(summary: string): string[] {
  const section = findRuleSection(summary);
  const lines = section ? summary.slice(section.start, section.end).split('\n').slice(1) : [];
  return lines.map((line) => line.trim().replace(BULLET, ''));
}

/** What a summary claims under `## User Rules`. Nothing in it is verified yet. */
export interface RuleProposals {
  quotes: string[];
  revocations: { rule: string; quote: string }[];
}

export function extractRuleProposals(summary: string): RuleProposals {
  const revocations = listRuleItems(summary).flatMap((item) => {
    const [, rule, quote] = (REVOCATION_LABEL.test(item) && REVOCATION_QUOTES.exec(item)) || [];
    return rule && quote ? { rule, quote } : [];
  });
  return { quotes: extractRuleQuotes(summary), revocations: revocations.slice(0, MAX_QUOTES) };
}

/** Returns the rules quoted under `## User Rules`. Each is a substring of `summary`. */
export function extractRuleQuotes(summary: string): string[] {
  const items = listRuleItems(summary)
    .filter((item) => !REVOCATION_LABEL.test(item))
    .flatMap((item) => (QUOTED_ITEM.test(item) ? item.split(QUOTE_SEPARATOR) : [item]));
  const quotes = items.flatMap((item) => {
    const quotedText = QUOTED_ITEM.exec(item)?.[1];
    if (quotedText === undefined && (NO_RULES.test(item) || /^<!--|^\[END OF|:$/.test(item))) return [];
    return normalizeForMatching(quotedText ?? item).length < MIN_QUOTE_LENGTH ? [] : [quotedText ?? item];
  });
  return [...new Set(quotes)].slice(0, MAX_QUOTES);
}

export function removeRuleSection(summary: string): string {
  const section = findRuleSection(summary);
  return section ? (summary.slice(0, section.start) + summary.slice(section.end)).trimEnd() : summary;
}

/** Yields the user messages with `seq` up to `to`, newest first, excluding rewound ones. */
async function* iterateUserMessages(history: EventLog, to: number, signal?: AbortSignal): AsyncGenerator<UserInput> {
  const isRewound = createRewindFilter(history, to);
  for await (const events of history.scan({ type: 'user', to, newestFirst: true }, signal)) {
    yield* events.flatMap(getUserInputs).filter(({ seq }) => !isRewound(seq));
  }
}

/** Tool results are most of a ledger and rarely contain user input, so only those in `facts.said.recent` are read. */
async function* iterateAllUserInputs(
  history: EventLog,
  through: number,
  signal?: AbortSignal,
): AsyncGenerator<UserInput> {
  yield* iterateUserMessages(history, through, signal);
  for (const seq of (await replayFacts(history, through, signal)).said.recent.toReversed()) {
    yield* history.findAll('result', { from: seq, to: seq }).flatMap(getUserInputs);
  }
}

export interface LocatedQuote extends Rule {
  /** The kinds of the sentences that `text` consists of. */
  kinds: SentenceKind[];
}

/** Maps each quote that occurs in a user input up to `through` to its enclosing sentence. */
export async function locateQuotes(
  history: EventLog,
  quotes: string[],
  through: number,
  signal?: AbortSignal,
): Promise<Map<string, LocatedQuote>> {
  const rulesByQuote = new Map<string, LocatedQuote>();
  const pendingQuotes = new Map(quotes.map((quote) => [quote, normalizeForMatching(maskSecrets(quote))]));
  for (const [quote, normalizedText] of pendingQuotes)
    if (normalizedText.length < MIN_QUOTE_LENGTH) pendingQuotes.delete(quote);
  if (pendingQuotes.size === 0) return rulesByQuote;
  for await (const input of iterateAllUserInputs(history, through, signal)) {
    const text = maskSecrets(input.text);
    const normalizedText = normalizeForMatching(text);
    for (const [quote, normalizedQuote] of pendingQuotes) {
      const sentence =
        normalizedText.includes(normalizedQuote) && findEnclosingSentence({ ...input, text }, normalizedQuote, quote);
      if (!sentence) continue;
      rulesByQuote.set(quote, { seq: input.seq, ...sentence, by: 'summary' });
      pendingQuotes.delete(quote);
    }
    if (pendingQuotes.size === 0) break;
  }
  return rulesByQuote;
}

/** Returns the whole sentence, so that a quote cannot omit a negation or a condition. */
function findEnclosingSentence(input: UserInput, normalizedQuote: string, quote: string) {
  const { text } = input;
  const sentences = splitUserSentences(input);
  const normalizedSentences = sentences.map(({ start, end }) => normalizeForMatching(text.slice(start, end)));
  const matchIndex = normalizedSentences.join('').indexOf(normalizedQuote);
  let offset = 0;
  const matchedSentences = sentences.filter((_, index) => {
    const start = offset;
    offset += normalizedSentences[index]?.length ?? 0;
    return offset > matchIndex && start < matchIndex + normalizedQuote.length;
  });
  if (matchIndex < 0 || matchedSentences.length === 0) return undefined;
  const sentenceText = collapseWhitespace(text.slice(matchedSentences[0]?.start, matchedSentences.at(-1)?.end)).replace(
    LIST_MARKER,
    '',
  );
  return { text: truncateAroundQuote(sentenceText, quote), kinds: matchedSentences.map(({ kind }) => kind) };
}

function truncateAroundQuote(text: string, quote: string): string {
  if (text.length <= MAX_RULE_LENGTH) return text;
  const start = Math.max(0, text.toLowerCase().indexOf(quote.slice(0, 20).toLowerCase()) - MAX_RULE_LENGTH / 4);
  return truncateText(start > 0 ? `…${text.slice(text.indexOf(' ', start) + 1)}` : text, MAX_RULE_LENGTH);
}
