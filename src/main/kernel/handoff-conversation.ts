import { getResponseText } from '../../shared/event-text.ts';
import type { LedgerEvent } from '../../shared/events.ts';
import type { KnownSecrets } from '../../shared/secrets/known-secrets.ts';
import { formatCount } from '../../shared/text.ts';
import { estimateTokens, truncateWithNotice } from '../engine/context/tokens.ts';
import type { EventLog } from '../engine/event-log.ts';
import { maskSecrets } from '../engine/facts/secrets.ts';
import { createRewindFilter, getUserInputs } from '../engine/facts/user-inputs.ts';
import { formatBlockQuote } from './markdown.ts';

/** Maximum tokens for each kind of message. An `update` is an agent message that comes with a tool call. */
const TOKEN_BUDGETS = { user: 10_000, response: 6000, update: 3000 };
const MAX_MESSAGE_TOKENS = 2000;
const SPEAKER_LABELS = {
  message: 'User',
  answer: 'User, answering',
  plan: 'User, approving a plan',
  refusal: 'User, refusing',
  denial: 'User, denying this tool call',
};
const GAP_NOUNS = {
  user: 'user message',
  response: 'agent message',
  update: 'agent message',
  encrypted: 'encrypted summary',
  missing: 'missing summary',
};

interface Message {
  kind: keyof typeof TOKEN_BUDGETS;
  speaker: string;
  text: string;
}

/** Consecutive messages that are not rendered, counted by noun. */
interface Gap {
  label: 'Left out' | 'Quoted above';
  counts: Map<string, number>;
}

export interface ConversationOptions {
  from: number;
  to: number;
  /** The messages that an earlier section quotes. */
  quotedSeqs: number[];
  secrets: KnownSecrets;
  signal?: AbortSignal;
}

/** Renders the newest messages of each kind that fit its budget, oldest first, with a marker for every gap. */
export async function renderConversation(history: EventLog, options: ConversationOptions): Promise<string[]> {
  const { from, to, quotedSeqs, secrets, signal } = options;
  const isRewound = createRewindFilter(history, to);
  const remainingTokens = { ...TOKEN_BUDGETS };
  const blocks: (string | Gap)[] = [];
  const addToGap = (label: Gap['label'], noun: string) => {
    const last = blocks.at(-1);
    const gap = typeof last === 'object' && last.label === label ? last : { label, counts: new Map<string, number>() };
    if (gap !== last) blocks.push(gap);
    gap.counts.set(noun, (gap.counts.get(noun) ?? 0) + 1);
  };
  const takeMessage = ({ kind, speaker, text }: Message) => {
    if (remainingTokens[kind] <= 0) return undefined;
    const block = `**${speaker}:**\n\n${formatBlockQuote(truncateWithNotice(maskSecrets(text, secrets).trim(), MAX_MESSAGE_TOKENS))}`;
    remainingTokens[kind] -= estimateTokens(block);
    return remainingTokens[kind] >= 0 ? block : undefined;
  };

  for await (const events of history.scan({ from, to, newestFirst: true }, signal)) {
    for (const event of events.filter(({ seq }) => !isRewound(seq))) {
      if (event.type === 'checkpoint' && event.summary === null)
        addToGap('Left out', event.summaryMissing ? GAP_NOUNS.missing : GAP_NOUNS.encrypted);
      for (const message of listMessages(event).reverse()) {
        const isQuoted = quotedSeqs.includes(event.seq);
        const block = isQuoted ? undefined : takeMessage(message);
        if (block) blocks.push(block);
        else addToGap(isQuoted ? 'Quoted above' : 'Left out', GAP_NOUNS[message.kind]);
      }
    }
  }
  return blocks.reverse().map((block) => (typeof block === 'string' ? block : formatGap(block)));
}

function listMessages(event: LedgerEvent): Message[] {
  if (event.type !== 'step')
    return getUserInputs(event).map(({ as, text }) => ({ kind: 'user', speaker: SPEAKER_LABELS[as], text }));
  const text = getResponseText(event);
  const kind = event.parts.some(({ type }) => type === 'call') ? 'update' : 'response';
  return /\S/.test(text) ? [{ kind, speaker: 'Agent', text }] : [];
}

function formatGap({ label, counts }: Gap): string {
  const items = Array.from(counts, ([noun, count]) => formatCount(count, noun, `${noun.replace(/y$/, 'ie')}s`));
  return `(${label}: ${items.join(', ')}.)`;
}
