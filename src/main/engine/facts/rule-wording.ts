import { normalizeEnglish } from './english-grammar.ts';
import { LIST_MARKER } from './pasted-text.ts';
import { getRank, type SentenceKind } from './sentence-kinds.ts';
import { CJK_CHARACTER, classifyCjk, hasLocalScopeInCjk } from './wording-cjk.ts';
import { classifyEnglish, hasLocalScope } from './wording-english.ts';

/** Only the start of a longer sentence is classified, which bounds the cost of matching. */
export const MAX_RULE_LENGTH = 600;

/** Explicit standing scope in Portuguese, Spanish, French, German, Italian and Russian. */
const OTHER_LANGUAGE_RULE =
  /^(?:por favor,? |bitte )?(?:(?:nunca|jamais|jamás|sempre|siempre) (?:us[ae]|fa[çz]|ha[gz]|execut|ejecut|rod[ae]|escr|alter|modifi|edit|respond|toqu|mex)|(?:a partir de (?:agora|ahora)|de (?:agora|ahora) e[mn] (?:diante|adelante)|désormais|à partir de maintenant|ne \S+ jamais|ab (?:jetzt|sofort)|von nun an|niemals|d['’]ora in poi|всегда|никогда не|с этого момента)[ ,])/i;
const RULE_NOUN =
  /\b(?:rules?|constraints?|conventions?|guidelines?|preferences?|restrictions?|non-negotiables?|important|remember|reminder|(?:keep|bear) in mind|from now on|going forward)\b|规则|约束|规范|注意|重要|记住|ルール|制約|規約/i;
const MAX_LABEL_WORDS = 10;

export function classifySentence(sentence: string): SentenceKind {
  const text = sentence.slice(0, MAX_RULE_LENGTH).replace(LIST_MARKER, '');
  if (/^["“][^"”]*["”]?$/.test(text) && /["”]$/.test(text)) return 'paste';
  if (OTHER_LANGUAGE_RULE.test(text)) return 'rule';
  const labelEnd = text.search(/[:：]/) + 1;
  const kind = classifyWording(text);
  if (labelEnd === 0 || labelEnd === text.length) return kind;
  const label = text.slice(0, labelEnd);
  if (/\b(?:says?|said|wrote(?: in)?|reads|states|prints|error|warning):$/i.test(label)) return 'remark';
  // "Important: …" announces a rule, unless a one-off request or a remark follows.
  return isRuleLabel(label) && getRank(kind) >= getRank('statement') ? 'rule' : kind;
}

function classifyWording(text: string): SentenceKind {
  const englishKind = classifyEnglish(normalizeEnglish(text));
  return englishKind !== 'rule' && CJK_CHARACTER.test(text) ? classifyCjk(text) : englishKind;
}

/** Whether `line` only announces rules, such as "Constraints:", "A few ground rules:" or "## Conventions". */
export function isRuleLabel(line: string): boolean {
  if (line.length > MAX_LABEL_WORDS * 10 || !/^#{1,6} |[:：]\**$/.test(line)) return false;
  return (
    RULE_NOUN.test(line) &&
    line.split(' ').length <= MAX_LABEL_WORDS &&
    !/\b(?:never|always|don['’]t|says?)\b/i.test(line)
  );
}

/** Whether `sentence` applies to the current request only: "for now", "this time", "Skip 3". */
export function isLocal(sentence: string): boolean {
  const text = sentence.slice(0, MAX_RULE_LENGTH);
  return CJK_CHARACTER.test(text) ? hasLocalScopeInCjk(text) : hasLocalScope(normalizeEnglish(text));
}

/** Whether a summary's quotation of `sentence` may become a rule. A question or a one-off request may not. */
export function canBeRule(sentence: string, kinds = [classifySentence(sentence)]): boolean {
  return kinds.some((kind) => getRank(kind) > getRank('request')) && !isRuleLabel(sentence) && !isLocal(sentence);
}
