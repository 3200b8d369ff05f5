import type { RuleFact } from '../../../shared/facts.ts';
import type { KnownSecrets } from '../../../shared/secrets/known-secrets.ts';
import { collectSecrets } from '../../../shared/secrets/mask.ts';
import { collapseWhitespace, formatCount, truncateText } from '../../../shared/text.ts';
import { maskSecrets } from '../facts/secrets.ts';
import { splitUserSentences } from '../facts/user-sentences.ts';
import { estimateLineTokens } from './appendix-section.ts';
import { createRuleMatcher } from './appendix-user-inputs.ts';
import { escapeTags, quoteText, renderElement } from './markup.ts';
import { rankInput } from './rank-sentences.ts';
import { getStartSeq, type RequestThread, type ThreadMessage } from './request-thread.ts';
import { GAP_MARKER, selectExcerpts } from './select-sentences.ts';
import { estimateTokens, truncateWithNotice } from './tokens.ts';

/**
 * For each role in the thread: the maximum tokens of a message, and its weight when the budget is short. The message
 * that a short request replies to can be a whole plan.
 */
const LIMITS = {
  request: { maxTokens: 8000, weight: 4 },
  question: { maxTokens: 2500, weight: 3 },
  response: { maxTokens: 1000, weight: 1.5 },
  earlierRequest: { maxTokens: 8000, weight: 1 },
  other: { maxTokens: 400, weight: 1 },
};
/** A longer request explains itself, so the agent's message before it gets the limits of a `response`. */
const MAX_REPLY_TOKENS = 60;
/** A message is omitted if it would have to be truncated to fewer tokens. */
const MIN_MESSAGE_TOKENS = 30;
/** The user's other messages in a turn with more steering than this are listed as past messages. */
const MAX_MESSAGES = 30;
const MAX_IDENTIFYING_LENGTH = 60;
/** A secret that starts within `MAX_IDENTIFYING_LENGTH` ends within this much text. */
const MAX_MASKED_LENGTH = 16_000;

/** The record stays in later requests, so each is dated. */
const INTRODUCTIONS = {
  open: 'The open request, unfinished when this record was written,',
  answered: 'No request was open when this record was written. The last one, which the agent had answered,',
  replied: 'The last request when this record was written, to which the agent had replied,',
  resumed: 'The last typed request, which the agent had answered before that,',
};
const TRIGGER_INTRODUCTION =
  'The work in progress when this record was written started from a slash command or a notification, which';
const EARLIER_HEADINGS = {
  adjacent: "What it continues, oldest first. It was typed in reply to the agent's last message here:",
  partial: 'Earlier messages that it may continue, oldest first:',
};
const RULE_REFERENCE = '[only rules]';

/** The messages that the reader receives verbatim after the record. */
export interface FollowingMessages {
  has(seq: number): boolean;
  /** The first of them that has the user's role. */
  firstUserSeq?: number;
}

export interface RequestSectionInput {
  thread: RequestThread;
  following?: FollowingMessages;
  rules: RuleFact[];
  secrets: KnownSecrets;
  isForeign: boolean;
}

export interface AppendixParts {
  text: string;
  /** The messages in `text`, which no other section repeats. */
  quotedSeqs: number[];
}

/** Renders the open request with the messages that it depends on, in at most `maxTokens`. */
export function renderRequestSection(input: RequestSectionInput, maxTokens: number): AppendixParts {
  const { thread, following, secrets } = input;
  for (const { text } of [...thread.earlier, ...thread.request]) collectSecrets(text, secrets);
  const messages = listByPriority(thread).filter(({ message }) => !following?.has(message.seq));
  const candidates = messages.slice(0, MAX_MESSAGES).map((item) => {
    const renderExcerpt = createExcerptRenderer(item.message, input);
    return { ...item, renderExcerpt, tokens: estimateTokens(renderExcerpt(item.maxTokens)) };
  });
  const render = (getText: (candidate: (typeof candidates)[number]) => string) => {
    const texts = new Map(candidates.map((candidate) => [candidate.message, getText(candidate)]));
    return assembleSection(input, texts, messages.length - candidates.length);
  };

  for (; ; candidates.pop()) {
    const frame = render(() => '\n');
    const unit = findTokensPerWeight(candidates, maxTokens - estimateLineTokens(frame) - candidates.length);
    if (candidates.length === 0) return { text: unit >= 0 ? frame : '', quotedSeqs: [] };
    const getLimit = ({ maxTokens, weight }: (typeof candidates)[number]) => Math.min(maxTokens, unit * weight);
    if (candidates.some((candidate) => getLimit(candidate) < Math.min(candidate.tokens, MIN_MESSAGE_TOKENS))) continue;
    const text = render((candidate) => candidate.renderExcerpt(getLimit(candidate)));
    return { text, quotedSeqs: candidates.map(({ message }) => message.seq) };
  }
}

/** Separates the section that `renderRequestSection` wrote from the rest of a stored appendix. An old one has none. */
export function splitRequestSection(appendix: string): { request: string; facts: string } {
  const request = /^<((?:open|last)-request)>.*?<\/\1>/s.exec(appendix)?.[0] ?? '';
  return { request, facts: appendix.slice(request.length).trimStart() };
}

function assembleSection(input: RequestSectionInput, texts: Map<ThreadMessage, string>, omittedCount: number): string {
  const { thread, following, isForeign } = input;
  const { status, triggers, request, response, earlier } = thread;
  const renderGroup = (heading: string, messages: ThreadMessage[]) => {
    const elements = messages.flatMap((message) => {
      const { seq, as } = message;
      const text = texts.get(message);
      const tag = as === 'agent' || as === 'harness' ? as : 'user';
      const attributes = { ...(!isForeign && { seq }), ...(tag === 'user' && as !== 'message' && { as }) };
      return text === undefined ? [] : renderElement(tag, escapeTags(text), attributes);
    });
    return elements.length > 0 && heading ? [heading, ...elements] : elements;
  };
  const requestLocation = locateMessage(request[0], input);
  const isAmendedLater = status === 'open' && request.slice(1).some(({ seq }) => following?.has(seq));
  const isAdjacent = earlier.every((message) => texts.has(message)) && earlier.at(-1)?.as === 'agent';
  const lines = [
    ...(status === 'resumed' ? [TRIGGER_INTRODUCTION + locateMessage(triggers[0], input)] : []),
    ...renderGroup('', triggers),
    INTRODUCTIONS[status] + requestLocation,
    ...renderGroup(following?.has(getStartSeq(request)) ? 'During that turn, the user added:' : '', request),
    ...(isAmendedLater ? ['The user amended it during the turn, in messages or answers after this record.'] : []),
    ...renderGroup("The agent's reply:", response ? [response] : []),
    ...(status === 'replied' ? ["It is still open if the agent's reply leaves it unfinished."] : []),
    ...renderGroup(isAdjacent ? EARLIER_HEADINGS.adjacent : EARLIER_HEADINGS.partial, earlier),
    ...(omittedCount > 0 ? [`Left out: ${formatCount(omittedCount, 'related message')}.`] : []),
  ];
  return renderElement(status === 'open' || status === 'resumed' ? 'open-request' : 'last-request', lines.join('\n'));
}

/** Recent messages show no sequence number, so one is identified by its position, or else by its start. */
function locateMessage(message: ThreadMessage | undefined, { following, secrets }: RequestSectionInput): string {
  if (!message || !following?.has(message.seq)) return ' is this:';
  if (following.firstUserSeq === message.seq) return " is the first message in the user's role after this record.";
  const beginning = quoteText(message.text.slice(0, MAX_MASKED_LENGTH), {
    knownSecrets: secrets,
    truncate: (masked) => truncateText(collapseWhitespace(masked), MAX_IDENTIFYING_LENGTH),
  });
  return ` is the message after this record that begins ${beginning}.`;
}

/** Most important first. */
function listByPriority({ status, triggers, earlier, request, response }: RequestThread) {
  const isPast = status === 'answered' || status === 'resumed';
  const isReply = status === 'open' && estimateTokens(request[0]?.text ?? '') <= MAX_REPLY_TOKENS;
  const question = status === 'open' ? earlier.findLast(({ as }) => as === 'agent') : undefined;
  const applyLimits = (messages: ThreadMessage[], getLimits: (message: ThreadMessage) => keyof typeof LIMITS) =>
    messages.map((message) => ({ message, ...LIMITS[getLimits(message)] }));
  const getEarlierLimits = (message: ThreadMessage) => {
    if (message === question) return isReply ? 'question' : 'response';
    return message.as === 'agent' ? 'other' : 'earlierRequest';
  };
  return [
    ...applyLimits(triggers, () => 'question'),
    ...applyLimits([...request.slice(0, 1), ...request.slice(1).reverse()], () =>
      isPast ? 'earlierRequest' : 'request',
    ),
    ...applyLimits(response ? [response] : [], () => (status === 'resumed' ? 'other' : 'question')),
    ...applyLimits(earlier.toReversed(), getEarlierLimits),
  ];
}

/**
 * Returns a function that shortens `message` to a number of tokens. A past request is shortened by sentence, like the
 * user's other past messages, and has no rule in it. Any other message keeps its start and its end.
 */
function createExcerptRenderer(message: ThreadMessage, input: RequestSectionInput): (tokens: number) => string {
  const { thread, rules, secrets, isForeign } = input;
  const { seq, as } = message;
  const text = maskSecrets(message.text, secrets).trim();
  if (as === 'agent' || as === 'harness' || (thread.status === 'open' && thread.request.includes(message)))
    return (tokens) => truncateWithNotice(text, tokens, isForeign ? undefined : seq);
  const isRule = createRuleMatcher(rules);
  const sentences = splitUserSentences({ as, text }).filter((sentence) => !isRule(sentence, seq));
  const rankedInput = rankInput({ seq, as, text }, sentences, true);
  return (tokens) => {
    const { excerpts } = selectExcerpts([rankedInput], tokens, (_, excerpt) => estimateTokens(excerpt));
    return excerpts.get(rankedInput) ?? (sentences.length === 0 ? RULE_REFERENCE : GAP_MARKER);
  };
}

/** Divides `totalTokens` among `items` by weight. An item that needs less leaves the rest to the others. */
function findTokensPerWeight(items: { tokens: number; weight: number }[], totalTokens: number): number {
  let remainingTokens = totalTokens;
  let remainingWeight = items.reduce((sum, { weight }) => sum + weight, 0);
  for (const { tokens, weight } of items.toSorted((a, b) => a.tokens / a.weight - b.tokens / b.weight)) {
    if (tokens / weight > remainingTokens / remainingWeight) return Math.floor(remainingTokens / remainingWeight);
    remainingTokens -= tokens;
    remainingWeight -= weight;
  }
  return remainingTokens < 0 ? remainingTokens : Number.POSITIVE_INFINITY;
}
