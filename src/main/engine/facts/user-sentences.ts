import type { UserInput } from '../../../shared/facts.ts';
import { collapseWhitespace } from '../../../shared/text.ts';
import { asksAboutDocument, LIST_MARKER, type Line, splitLines } from './pasted-text.ts';
import { classifySentence, isLocal, isRuleLabel, MAX_RULE_LENGTH } from './rule-wording.ts';
import { getRank, type SentenceKind } from './sentence-kinds.ts';
import { splitSentences, type TextRange } from './sentences.ts';

/** A sentence, a pasted line, or a rule together with the text that it needs to be understood. */
export interface UserSentence extends TextRange {
  /** On one line, without a list marker. */
  text: string;
  kind: SentenceKind;
  isTyped: boolean;
}

/** A shorter line was ended on purpose, and not by hard wrapping. */
const MIN_WRAPPED_LINE_LENGTH = 50;
/** A pronoun so early in a sentence refers to an earlier one: "Never edit it." */
const EARLY_PRONOUN =
  /^(?:\S+ ){0,4}?(?:it(?!['’]s| is| would|['’]d| if)|them|(?:that|those|this|these|there)(?=[,.!]|$| (?:again|way|from|in|for|by|without)\b))\b|^.{0,8}(?:它|それ|そこ)/i;

/** A scope with nothing that it applies to. */
const BARE_SCOPE = /^(?:no exceptions|from now on|going forward|今後(?:も|ずっと)|以后都?(?:这样|如此))[.!。]?$/i;
/** With more typed characters, an input is a report or a specification, unless most of them are worded as rules. */
const MAX_CHAT_LENGTH = 450;

/** Splits the masked text of a user input into classified sentences, in order. None is left as a `convention`. */
export function splitUserSentences({ text, as }: Pick<UserInput, 'text' | 'as'>): UserSentence[] {
  if (as === 'denial') return [createSentence(text, { start: 0, end: text.length }, 'question', false)];
  const sentences: UserSentence[] = [];
  const lines = joinWrappedLines(splitLines(text, isRuleLabel));
  /** The line that the current list belongs to: a label such as "Constraints:", or a rule such as "Never edit:". */
  let leadIn: 'label' | UserSentence | undefined;
  for (const [index, line] of lines.entries()) {
    if (!LIST_MARKER.test(line.text) && !isRuleLabel(lines[index - 1]?.text ?? '')) leadIn = undefined;
    // The agent wrote a plan, and the user only approved it.
    if (line.origin === 'pasted' || as === 'plan') sentences.push(createSentence(text, line, 'paste', false));
    else if (line.origin === 'typed' && isRuleLabel(line.text)) {
      sentences.push(createSentence(text, line, 'acknowledgement'));
      leadIn = 'label';
    } else if (typeof leadIn === 'object' && line.end - leadIn.start <= MAX_RULE_LENGTH) {
      Object.assign(leadIn, createSentence(text, { start: leadIn.start, end: line.end }, 'rule'));
    } else {
      // An answer has the form "question → answer", and the agent wrote the question.
      const start = as === 'answer' ? line.start + line.text.lastIndexOf('→') + 1 : line.start;
      if (start > line.start) sentences.push(createSentence(text, { ...line, end: start }, 'question', false));
      for (const sentence of classifyLine(text, { ...line, start }, leadIn !== undefined)) sentences.push(sentence);
      const last = sentences.at(-1);
      if (last?.kind === 'rule' && /[:：]$/.test(last.text)) leadIn = last;
    }
  }
  return attachAntecedents(text, applyInputContext(sentences, as));
}

/** Whether the user asks for or states something in `sentence`. */
export function isAssertion({ kind, isTyped }: UserSentence): boolean {
  return isTyped && getRank(kind) >= getRank('request');
}

export function isReport(sentences: UserSentence[]): boolean {
  const sumLengths = (selected: UserSentence[]) => selected.reduce((sum, { text }) => sum + text.length, 0);
  const typed = sentences.filter(({ isTyped }) => isTyped);
  const ruleLength = sumLengths(typed.filter(({ kind }) => getRank(kind) >= getRank('convention')));
  return sumLengths(typed) > Math.max(MAX_CHAT_LENGTH, ruleLength * 2);
}

function createSentence(text: string, { start, end }: TextRange, kind: SentenceKind, isTyped = true): UserSentence {
  return { start, end, text: collapseWhitespace(text.slice(start, end)).replace(LIST_MARKER, ''), kind, isTyped };
}

function classifyLine(text: string, line: Line, isUnderRuleLabel: boolean): UserSentence[] {
  let isTyped = line.origin === 'typed';
  return splitOutsideQuotes(text.slice(line.start, line.end).replaceAll('\n', ' ')).map(({ start, end }) => {
    const sentence = createSentence(text, { start: line.start + start, end: line.start + end }, 'paste');
    const kind = classifySentence(sentence.text);
    const isWordedAsRule = getRank(kind) >= getRank('convention');
    if (!isTyped) return { ...sentence, isTyped, kind: isWordedAsRule ? 'statement' : 'paste' };
    if (kind === 'question' && asksAboutDocument(sentence.text)) isTyped = false;
    if (sentence.text.length > MAX_RULE_LENGTH) return { ...sentence, kind: isWordedAsRule ? 'instruction' : kind };
    const isListedRule = isUnderRuleLabel && getRank(kind) >= getRank('request') && !isLocal(sentence.text);
    return { ...sentence, kind: isListedRule ? 'rule' : kind };
  });
}

/** A quotation of several sentences stays in one piece, so that none of them passes for the user's own. */
function splitOutsideQuotes(line: string): TextRange[] {
  const isBalanced = (text: string) => (text.match(/["“”「」]/g)?.length ?? 0) % 2 === 0;
  const ranges = splitSentences(line);
  if (!isBalanced(line)) return ranges;
  const joined: TextRange[] = [];
  let isInQuote = false;
  for (const range of ranges) {
    const previous = joined.at(-1);
    if (previous && isInQuote) previous.end = range.end;
    else joined.push(range);
    if (!isBalanced(line.slice(range.start, range.end))) isInQuote = !isInQuote;
  }
  return joined;
}

/** A convention has weak evidence, which is not enough in a report, or in an answer to one question of the agent. */
function applyInputContext(sentences: UserSentence[], as: UserInput['as']): UserSentence[] {
  const isAboutOneTask = as === 'answer' || isReport(sentences);
  return sentences.map((sentence) =>
    sentence.kind === 'convention' ? { ...sentence, kind: isAboutOneTask ? 'instruction' : 'rule' } : sentence,
  );
}

/** A rule must be clear without the transcript, so one that points back includes the sentence before it. */
function attachAntecedents(text: string, sentences: UserSentence[]): UserSentence[] {
  const result: UserSentence[] = [];
  for (const sentence of sentences) {
    const previous = result.at(-1);
    const isDependent =
      sentence.kind === 'rule' && (EARLY_PRONOUN.test(sentence.text) || BARE_SCOPE.test(sentence.text));
    if (!isDependent) result.push(sentence);
    else if (previous && isAntecedent(previous, sentence)) {
      result[result.length - 1] = createSentence(text, { start: previous.start, end: sentence.end }, 'rule');
    } else result.push(hasOwnTopic(sentence.text) ? sentence : { ...sentence, kind: 'instruction' });
  }
  return result;
}

function isAntecedent(previous: UserSentence, sentence: UserSentence): boolean {
  const hasContent = previous.kind !== 'acknowledgement' && previous.kind !== 'paste';
  return previous.isTyped && hasContent && sentence.end - previous.start <= MAX_RULE_LENGTH;
}

/** "Never do that again" means nothing without the transcript. A longer sentence usually names its topic. */
function hasOwnTopic(text: string): boolean {
  return text.split(' ').length > 6 || !/^[\x20-\x7e’]*$/.test(text);
}

function joinWrappedLines(lines: Line[]): Line[] {
  const joined: Line[] = [];
  for (const [index, line] of lines.entries()) {
    const [previous, previousText] = [joined.at(-1), lines[index - 1]?.text ?? ''];
    const isContinuation =
      previous?.paragraph === line.paragraph &&
      previous.origin === line.origin &&
      line.origin !== 'pasted' &&
      previousText.length >= MIN_WRAPPED_LINE_LENGTH &&
      /^[\p{L},]\p{Ll}/u.test(previousText.slice(-1) + line.text);
    if (isContinuation) previous.end = line.end;
    else joined.push({ ...line });
  }
  return joined;
}
