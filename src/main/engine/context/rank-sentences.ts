import type { Rule } from '../../../shared/events.ts';
import type { UserInput } from '../../../shared/facts.ts';
import { isMachineLine } from '../facts/pasted-text.ts';
import { extractTerms, signalsChange } from '../facts/rule-changes.ts';
import type { TextRange } from '../facts/sentences.ts';
import { isAssertion, isReport, type UserSentence } from '../facts/user-sentences.ts';
import { estimateTokens, takeTokens } from './tokens.ts';

/**
 * A lower rank is dropped first. The length of the input counts before the wording, which is often misjudged: any
 * sentence of a chat message outlasts the prose of a report.
 */
const RANK = {
  overflow: 0,
  paste: 1,
  /** An acknowledgement, or a question, a request or a remark in a report. */
  reportDetail: 2,
  /** It may be a typed line that resembles code. */
  shortPaste: 3,
  reportStatement: 4,
  question: 5,
  /** A message that consists of one request. */
  request: 6,
  /** A long sentence, or the first or last one of a report. */
  explanation: 7,
  /** A remark, or one of several requests. */
  aside: 8,
  statement: 9,
  instruction: 10,
  update: 11,
};

/** From this rank on, a sentence may be an instruction. */
export const MIN_INSTRUCTION_RANK = RANK.explanation;

/** A report or a paste keeps this much of each rank. The rest ranks lower, so that no input fills the budget. */
const MAX_TOKENS_PER_RANK = 400;
/** The first input states the task, so this much of it ranks as an instruction. */
const TASK_TOKENS = 150;
/** A longer sentence is selected in pieces of this size. */
const MAX_PIECE_TOKENS = 100;
/** In an input up to this length, a line that resembles a paste costs little, and may be typed. */
const MAX_SHORT_INPUT_LENGTH = 500;
/** A longer sentence costs as much as several instructions, and is usually an explanation. */
const MAX_BRIEF_LENGTH = 160;
/** A term that occurs in more sentences identifies no topic. */
const MAX_SENTENCES_PER_TERM = 3;

export interface RankedInput extends UserInput {
  /** The ranges of `text` that may be sent. */
  pieces: (TextRange & { rank: number; isAssertion: boolean })[];
}

/** Ranks the `sentences` of `input`, except those for which `isExcluded` is true. */
export function rankInput(
  input: UserInput,
  sentences: UserSentence[],
  isFirst: boolean,
  isExcluded: (sentence: UserSentence) => boolean = () => false,
): RankedInput {
  const { text } = input;
  const isChat = !isReport(sentences);
  const tokensByRank = new Map<number, number>();
  const reserveTokens = (rank: number, tokens: number, maxTokens: number) => {
    const total = (tokensByRank.get(rank) ?? 0) + tokens;
    tokensByRank.set(rank, total);
    return total <= maxTokens;
  };
  const hasTypedText = sentences.some(({ isTyped }) => isTyped);
  const pieces = sentences.flatMap((sentence, index) => {
    if (isExcluded(sentence)) return [];
    // The user's own words are usually before and after a report or a paste.
    const isBoundary = index === 0 || index === sentences.length - 1;
    const rank = !sentence.isTyped
      ? rankPastedSentence(sentence, input, isBoundary)
      : isChat
        ? rankChatSentence(sentence, input, sentences[index - 1])
        : rankReportSentence(sentence, isBoundary);
    const statesTask = isFirst && rank < RANK.instruction && (sentence.isTyped || !hasTypedText);
    return splitRange(text, sentence).map((range) => {
      const piece = { ...range, isAssertion: isChat && isAssertion(sentence) };
      const tokens = estimateTokens(text.slice(range.start, range.end));
      if (statesTask && reserveTokens(RANK.instruction, tokens, TASK_TOKENS))
        return { ...piece, rank: RANK.instruction };
      const keepsRank = (isChat && sentence.isTyped) || reserveTokens(rank, tokens, MAX_TOKENS_PER_RANK);
      const overflowRank = sentence.isTyped ? Math.min(rank, RANK.reportStatement) : RANK.overflow;
      return { ...piece, rank: keepsRank ? rank : overflowRank };
    });
  });
  return { ...input, pieces };
}

function rankChatSentence(sentence: UserSentence, input: UserInput, previous?: UserSentence): number {
  const { kind, text } = sentence;
  if (kind === 'acknowledgement') return RANK.reportDetail;
  if (kind === 'question') return RANK.question;
  const isWordedAsInstruction = kind === 'instruction' || kind === 'rule';
  if (text.length > MAX_BRIEF_LENGTH) return isWordedAsInstruction ? RANK.statement : RANK.explanation;
  // One sentence of a brief message often announces the change that the next one makes.
  if (signalsChange(input.text.length <= MAX_BRIEF_LENGTH ? input.text : text)) return RANK.update;
  if (isWordedAsInstruction) return RANK.instruction;
  if (kind === 'statement' || previous?.kind === 'rule') return RANK.statement;
  return kind === 'request' && text === input.text.trim() ? RANK.request : RANK.aside;
}

function rankReportSentence({ kind, text }: UserSentence, isBoundary: boolean): number {
  if (kind === 'instruction' && text.length <= MAX_BRIEF_LENGTH) return RANK.aside;
  if (isBoundary || kind === 'instruction' || kind === 'rule') return RANK.explanation;
  return kind === 'statement' ? RANK.reportStatement : RANK.reportDetail;
}

function rankPastedSentence({ kind, text }: UserSentence, input: UserInput, isBoundary: boolean): number {
  if (input.as === 'plan') return RANK.paste;
  if (kind === 'question') return RANK.question;
  const isShort = input.text.length <= MAX_SHORT_INPUT_LENGTH;
  if ((isShort || isBoundary) && /\p{L}/u.test(text) && !isMachineLine(text))
    return text.length > MAX_BRIEF_LENGTH ? RANK.explanation : RANK.aside;
  if (kind === 'statement') return RANK.reportStatement;
  return isShort ? RANK.shortPaste : RANK.paste;
}

function splitRange(text: string, { start, end }: TextRange): TextRange[] {
  const ranges: TextRange[] = [];
  for (let from = start; from < end; ) {
    const to = from + takeTokens(text.slice(from, end), MAX_PIECE_TOKENS).length;
    ranges.push({ start: from, end: to });
    from = to;
  }
  return ranges;
}

/**
 * Raises the rank of each assertion in `inputs` to that of any earlier assertion or rule with which it shares a rare
 * term. Within a rank the oldest is dropped first, so a sentence never outlasts a later one on its topic.
 */
export function propagateRanks(inputs: RankedInput[], rules: Rule[]): void {
  const entries = [
    ...rules.map(({ seq, text }) => ({ seq, piece: { rank: RANK.update }, terms: extractTerms(text) })),
    ...inputs.flatMap(({ seq, text, pieces }) =>
      pieces
        .filter((piece) => piece.isAssertion)
        .map((piece) => ({ seq, piece, terms: extractTerms(text.slice(piece.start, piece.end)) })),
    ),
  ].sort((a, b) => a.seq - b.seq);
  const occurrences = entries.flatMap(({ seq, piece, terms }) => [...terms].map((term) => ({ term, seq, piece })));
  const occurrencesByTerm = Map.groupBy(occurrences, ({ term }) => term);
  for (const { term, seq, piece } of occurrences) {
    const others = occurrencesByTerm.get(term) ?? [];
    if (others.length > MAX_SENTENCES_PER_TERM) continue;
    for (const other of others) if (other.seq < seq) piece.rank = Math.max(piece.rank, other.piece.rank);
  }
}
