import { normalizeEnglish, splitClauses } from './english-grammar.ts';
import { isPermission } from './wording-english.ts';

/** What a sentence is about, and which way it points. */
export interface Stance {
  /** Stems of its content words. */
  terms: Set<string>;
  /** The terms after "not" or "instead of", as in "Use pnpm, not npm". */
  rejectedTerms: Set<string>;
  /** The number after a word such as "under". */
  limit?: string;
  isRule: boolean;
  isBan: boolean;
  /** It allows something, or says that something is no longer needed. */
  isPermission: boolean;
  /** It cancels something that was said before: "forget", "no longer", "scratch that". */
  isRetraction: boolean;
  /** It signals some change: "actually", "instead", "now". */
  isRevision: boolean;
  /** Its wording leaves no doubt that it is about what the agent may or must do, and not about the code. */
  isDirective: boolean;
  /** It has a condition or an exception, so it can only narrow a rule. */
  isPartial: boolean;
}

/** `revokes` needs strong evidence. `amends` means that the later sentence may change the rule, so both are kept. */
export type Relation = 'revokes' | 'amends' | 'unrelated';

const RETRACTION =
  /\b(?:forget (?:about|what|the|that|my)|(?:scratch|scrap|strike) (?:that|the|what|my)|disregard|never mind (?:the|what|about|my)|take (?:that |it )?back|no longer|any ?more|lift(?:ed|ing)|revok|rescind|withdraw|retract|changed my mind|(?:drop|ignore|cancel|remove|dropping) (?:the|that|my|what) .{0,50}(?:rule|restriction|ban|limit|requirement|instruction|said|thing))|取消|作废|撤[销回]|不再|不用再|不必|解除|撤回|取り消|忘れて|もう.{0,30}(?:いい|不要|大丈夫|ない)|なしで/;
const REVISION =
  /\b(?:actually|instead|now|after all|on second thought|change of plans?|correction|update:|switch(?:ed|ing)?|moved|earlier|i said|i told you|again|rule|restriction|ban|raise|relax|make (?:that|it)|back to|except(?:ion)?)\b|改[成为用回]|换成|之前|现在|やっぱり|やはり|変更|代わりに|さっき|前に言/;
const PERMISSION =
  /\b(?:is|are|'s|'re) (?:now |totally |perfectly )?(?:fine|ok|okay|allowed|permitted|welcome|fair game)\b|^go ahead and\b|可以(?!吗)|允许|[てで]も?(?:いい|よい|良い|構いません|かまいません|大丈夫|OK)/i;
const NEGATION =
  /\b(?:never|not|no|avoid|stop|without|forbidden|banned|off[ -]limits)\b|n't\b|\bdont\b|不要|[别勿]|不[准许得能]|禁止|ないで|ないこと/;
const CONDITION =
  /\b(?:if|when|whenever|unless|except|only|but|once|as long as|provided|after|before|still|until)\b|如果|除了|但|只|場合|だけ|以外|ただし/;
/** "The tests no longer run" and "The mocks are fine" have none of these. */
const DIRECTIVE =
  /\b(?:you (?:can|may|are|have|don't|do not|no longer)|you're|feel free|need|rule|restriction|ban|forget|disregard|scratch|scrap|said|told|allowed|applies|apply|required|never|from now on|(?:fine|ok|okay) (?:now|again|to))\b|^(?:don't|do not|stop) .* any ?more|可以|允许|取消|作废|撤|不用再|[てで]も?(?:いい|よい|良い|構い|大丈夫)|取り消|忘れて/;
const REJECTED_OPTION = /(?:, not|\binstead of|\brather than) ([^,;]+)/;
const LIMIT_NUMBER =
  /\b(?:under|below|within|at most|up to|max(?:imum)?(?: of| is)?|limit (?:is|of|to)) (\d+)|(\d+) ?\S{0,3}以[内下]/;
const STOP_WORDS = new Set(
  `a about actually add adding after again ahead all allowed also always am an and any anymore anything applies
  apply are as ask at avoid back ban be been before but by can changed changes could did disregard do does dont
  drop earlier ever every feel fine for forget forward free from get go going had has have here i if ignore in
  instead is it its just keep let lets lifted like longer make may me mind more must my need never no not now of
  off ok okay on one only or our out own please prefer restriction rule said say scrap scratch should so stop sure
  take than that the their them then there these they thing this those to told unless until up us use using want
  was we what when whenever will with without would yes you your yourself`.split(/\s+/),
);
const CJK_FUNCTION_WORDS =
  /以后|今后|现在|之前|可以|不要|不用|不再|永远|一律|必须|使用|允许|禁止|取消|规则|今後|絶対|撤回|ルール|[的了请都用别再把是在要我你吧\p{sc=Hiragana}]/gu;
const TERM = /[\p{sc=Han}]+|[\p{sc=Katakana}ー]+|[[\p{L}\p{N}_]--[\p{sc=Han}\p{sc=Katakana}ー]]+/gv;

export function analyzeStance(sentence: string, isRule = false): Stance {
  const text = normalizeEnglish(sentence);
  const lowerCaseText = sentence.toLowerCase();
  const allows = splitClauses(text).some(isPermission) || PERMISSION.test(text.replace(/不可以|不允许/g, ''));
  return {
    terms: extractTerms(sentence),
    rejectedTerms: extractTerms(REJECTED_OPTION.exec(sentence.toLowerCase())?.[1] ?? ''),
    limit: LIMIT_NUMBER.exec(text)?.slice(1).join(''),
    isBan: !allows && NEGATION.test(text.replace(REJECTED_OPTION, '')),
    isRule,
    isDirective: DIRECTIVE.test(text),
    isPermission: allows && !/\byou can(?:'t| not| never)/.test(text),
    isRetraction: RETRACTION.test(text) && !/\b(?:don't|not|never) forget/.test(text),
    isRevision: REVISION.test(lowerCaseText),
    isPartial: CONDITION.test(text),
  };
}

/** How the `later` sentence bears on `rule`. */
export function compareStances(rule: Stance, later: Stance): Relation {
  const sharedCount = [...rule.terms].filter((term) => later.terms.has(term)).length;
  if (sharedCount === 0) return 'unrelated';
  if (!later.isPartial && (cancelsRule(rule, later) || replacesRule(rule, later))) return 'revokes';
  if (later.isDirective && (later.isPermission || later.isRetraction))
    return sharedCount >= 2 || sharedCount * 3 >= Math.min(rule.terms.size, later.terms.size) ? 'amends' : 'unrelated';
  // "Now" and "actually" are common in any message, so they need more words in common.
  return later.isRevision && sharedCount >= 2 && sharedCount * 2 >= later.terms.size ? 'amends' : 'unrelated';
}

const isSubset = (terms: Iterable<string>, other: Set<string>) => [...terms].every((term) => other.has(term));

function cancelsRule(rule: Stance, later: Stance): boolean {
  // "You can commit" does not lift "Never commit secrets".
  if (!later.isDirective || !isSubset(rule.terms, later.terms)) return false;
  // "Don't use tabs anymore" repeats "Never use tabs".
  if (rule.isBan && later.isBan) return false;
  // "You can commit the lock file" may be an exception to "Never commit".
  if (!isSubset(later.terms, rule.terms)) return false;
  return later.isRetraction || (rule.isBan ? later.isPermission : later.isBan && !rule.isPartial);
}

/** The later sentence rejects the very option that the rule chose, or gives the same limit another number. */
function replacesRule(rule: Stance, later: Stance): boolean {
  if (rule.isBan || later.isBan) return false;
  const chosenTerms = [...rule.terms].filter((term) => !rule.rejectedTerms.has(term));
  const addedCount = [...later.terms].filter((term) => !rule.terms.has(term)).length;
  // More than one new term suggests a narrower scope: "Use spaces instead of tabs in YAML."
  if (addedCount > 1 || !later.isRule) return false;
  if (chosenTerms.length > 0 && isSubset(chosenTerms, later.rejectedTerms)) return true;
  const subjectTerms = [...rule.terms].filter((term) => term !== rule.limit);
  return Boolean(rule.limit && later.limit) && rule.limit !== later.limit && isSubset(subjectTerms, later.terms);
}

export function extractTerms(text: string): Set<string> {
  const words =
    text
      .toLowerCase()
      .replace(/n['’]t\b|['’]\w{1,2}\b/g, (suffix) => (suffix[0] === 'n' ? 'nt' : ''))
      .replace(CJK_FUNCTION_WORDS, ' ')
      .match(TERM) ?? [];
  return new Set(words.filter((word) => !STOP_WORDS.has(word)).flatMap(stemWord));
}

/** Han text has no word boundaries, so its terms are pairs of characters. */
function stemWord(word: string): string[] {
  if (/^\p{sc=Han}{3}/u.test(word))
    return Array.from({ length: word.length - 1 }, (_, index) => word.slice(index, index + 2));
  return [word.replace(/(?<=\w{3})(?:ing|ed|ies|es|(?<!s)s|e|y)$/, '').replace(/([a-z])\1$/, '$1')];
}

export function signalsChange(sentence: string): boolean {
  const { isPermission, isRetraction, isRevision } = analyzeStance(sentence);
  return isPermission || isRetraction || isRevision;
}
