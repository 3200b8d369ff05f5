import type { Binding } from './binding.ts';
import { findMatches, getFirstLine, getGroupRange, getMatchRange } from './matches.ts';
import type { Mention } from './mentions.ts';
import { hasRandomCase, looksGenerated, mixesCharacterClasses } from './randomness.ts';

/** How far after its name a value may start. */
const MAX_DISTANCE = 80;
const MAX_LINK_COUNT = 4;

/** "is", "to" and their like, in the languages whose credential words `names.ts` knows. */
const COPULA =
  'is|was|are|be|to|as|remains|ist|lautet|war|auf|es|era|est|é|è|à|är|er|on|jest|je|là|adalah|это|на|будет|है|هي|هو|היא';
const ADVERB = 'now|still|just|currently|actually|simply|jetzt|ahora|agora|maintenant|теперь';
const SPACED_LINK = `(?: (?:${COPULA})(?: (?:${ADVERB}))?(?: ?:)?|(?<!^["'\`*]{0,2} ?)[:=]| [—–-]|^'s|, it's) +`;
const CJK_LINK = '(?:[是为為はをが는은：]|改成|设成)[:：]? ?';
/** What stands between a name, or the words that qualify it, and its value. */
const LINK = new RegExp(String.raw`(?:${SPACED_LINK}|${CJK_LINK})(?:\*\*)?`, 'giu');
/** Any other word makes the name the qualifier of another noun, as in "the password hash is". */
const QUALIFIER_START = new RegExp(
  String.raw`^["'\x60*]{0,2}(?:$| ?[^ -~]| \(|,? (?:${COPULA}|for|of|in|at|I|we|you|that|which|has|had|got|should|will|changed|reset|set|value|für|fürs|von|de[sl]?|d[aoeiu]|para|pour|per|voor|van|dla)\b)`,
  'iu',
);
/** Participles, adjectives, function words and nouns that commonly follow "password" or "password is". */
const DESCRIPTIVE_WORD =
  /^(?:[a-z]{2,}(?:ed|ing|[ai]ble|ation|(?:al|ent|ab|ous|ct|te|ear)ly)|\w*(?:correct|valid|secure)|wrong|right|short|long|strong|weak|gone|broken|blank|secret|different|same|fine|good|bad|safe|old|new|public|private|plain|simple|lost|stolen|forgotten|shown|sent|kept|written|reset|auth|login|below|above|here|there|not|no|never|always|also|now|still|just|only|too|very|so|an?|the|my|your|this|that|what|it|its|in|on|at|of|to|for|from|with|as|by|about|like|over|under|and|but|or|if|when|because|which|please|see|ask|use|case|is|was|\d\d?)$/i;

export function isDescriptiveWord(word: string): boolean {
  return DESCRIPTIVE_WORD.test(word);
}

/** The value then belongs to this last word, as in "the token fix is in commit: …". */
const OTHER_SUBJECT = /(?:commit|hash|sha|\bid|_id|version|branch|file)["'`* ]*$/i;
const SENTENCE_END = /[.!?;] |[\n。]/;

/** "The password for staging is value", "Das Passwort lautet value", "密码是value". */
export function bindStatement(mention: Mention, text: string): Binding[] {
  const { name, kind, end, linePrefix, suffix } = mention;
  const window = suffix.slice(0, getMaxDistance(mention));
  const sentenceEnd = window.search(SENTENCE_END);
  const sentence = sentenceEnd < 0 ? window : window.slice(0, sentenceEnd);
  const links = findMatches(LINK, sentence, 0, MAX_LINK_COUNT);
  if (links.length === 0) return [];
  const isOwnOrSet = /\b(?:[mM]y|[sS]et|[cC]hanged?|[rR]eset) (?:\w+ ){0,3}$/.test(linePrefix.slice(-60));
  const bindings: Binding[] = [];
  for (const link of links) {
    const qualifier = sentence.slice(0, link.index);
    if (!QUALIFIER_START.test(qualifier) || OTHER_SUBJECT.test(qualifier)) continue;
    // "Key" and "session" are too common to bind a value at a distance.
    if (kind === 'possible' && qualifier.trim().split(' ').length > 3) continue;
    const index = end + getMatchRange(link).end;
    // Backticks also mark identifiers, and "to" also gives a destination.
    const isQuotation = text[index] !== '`' && !/\b(?:to|as|on) $/.test(link[0]);
    const isLiteral = !/token|key/i.test(name) && (isOwnOrSet || (isQuotation && link.index < MAX_DISTANCE / 2));
    const emphasisLength = link[0].endsWith('**') ? text.slice(index, index + 256).indexOf('**') : -1;
    if (emphasisLength > 0) bindings.push({ index, bare: 'prose', end: index + emphasisLength });
    else bindings.push({ index, quoted: isLiteral ? 'literal' : 'prose', bare: 'prose' });
  }
  return bindings;
}

/** A name that recurs twice leaves the text after that to those mentions, which bounds the work in repetitive text. */
function getMaxDistance({ name, suffix }: Mention): number {
  const window = suffix.slice(0, MAX_DISTANCE);
  const first = window.indexOf(name);
  const second = first < 0 ? -1 : window.indexOf(name, first + name.length);
  return second < 0 ? MAX_DISTANCE : second;
}

const OWN_PREFIX = /\b(?:my|our) (?:[\w-]+ ){0,2}$/i;
const OWN_LINK = /^(?: (?:for|on|at) (?:[\w.-]+ ){1,3}?| )is:? /;
const MAX_PASSPHRASE_WORDS = 6;

/** "My password is value", where the value is every word up to the end of the clause. */
export function bindOwnPassword({ end, isUnambiguous, kind, linePrefix, suffix }: Mention): Binding[] {
  const link = isUnambiguous && OWN_LINK.exec(suffix)?.[0];
  if (!link || !OWN_PREFIX.test(linePrefix.slice(-60))) return [];
  const index = end + link.length;
  const rest = getFirstLine(suffix.slice(link.length));
  if (kind !== 'password' || !/^[^"'`*“‘«„]/.test(rest)) return [{ index, quoted: 'definite' }];
  const words = (rest.split(/[.,;](?:\s|$)|[.,]?["'`](?:[,)\]}\s]|$)| [(—–-]/, 1)[0] ?? '').split(
    ' ',
    MAX_PASSPHRASE_WORDS,
  );
  const count = words.findIndex(
    (word, position) =>
      !word ||
      (!/^[A-Z][a-z]/.test(word) && isDescriptiveWord(word.replace(/[!?]+$/, ''))) ||
      (position > 0 && mixesCharacterClasses(words[0] ?? '')),
  );
  const value = words.slice(0, count < 0 ? undefined : count).join(' ');
  if (!value) return [];
  return [{ index, bare: 'definite', end: /[ \p{Lo}]/u.test(value) ? index + value.length : undefined }];
}

const USER_BEFORE_PASSWORD = /^(?:\*\*)?(?: (?:is|are|as|with))?:?(?:\*\*)? `?[\w.@-]{2,60}`?(?: \/ |[/:])(?!\/)/;

/** "Login: user / value". */
export function bindLoginPair({ name, end, suffix }: Mention): Binding[] {
  const user = /^(?:login|creds|credentials?|auth)$/i.test(name) && USER_BEFORE_PASSWORD.exec(suffix);
  return user ? [{ index: end + user[0].length, quoted: 'prose', bare: 'prose', kind: 'password' }] : [];
}

const CLAUSE_END = /^(?:[.,;!)"'\n]|$| (?:and|for|when|to|on|if)\b)/;
const VALUE_BEFORE_NAME =
  /(?<=^|\s)(?<value>\S{6,120}) (?:as|is|als|como|comme) (?:(?:the|my|your|our|a|its) )?(?:[\w-]{1,20} ){0,2}$/d;

/** "Use value as the password". */
export function bindValueBeforeName({ start, linePrefix, suffix }: Mention): Binding[] {
  if (!CLAUSE_END.test(suffix)) return [];
  const before = linePrefix.slice(-160);
  if (!/ (?:as|is|als|como|comme) /.test(before.slice(-60))) return [];
  const value = getGroupRange(VALUE_BEFORE_NAME.exec(before), 'value');
  return value ? [{ index: start - before.length + value.start, quoted: 'prose', bare: 'prose' }] : [];
}

/** A whole word of 16 or more characters, unless another name, such as `id: `, or a digest's prefix comes before it. */
const UNBOUND_WORD =
  /(?<=[ \t"'`>(])(?<!(?<!value|default)\w["']?(?:[:=] ?| = )["']?)(?![a-z]{2,8}_|sha\d)[A-Za-z\d+_-][\w+/-]{15,}={0,2}(?![\w+/(:-]|\.\w)/g;

/** For syntaxes that no other function knows: a plainly random word soon after the name, on its line. */
export function bindNearbyRandomWord(mention: Mention): Binding[] {
  const { kind, end, suffix } = mention;
  if (kind === 'possible') return [];
  const maxDistance = getMaxDistance(mention);
  if (!/[ \t"'`>(][\w+/-]{16}/.test(suffix.slice(0, maxDistance + 16))) return [];
  return findMatches(UNBOUND_WORD, getFirstLine(suffix))
    .filter(({ 0: word, index }) => index <= maxDistance && isRandomWord(word))
    .map(({ index }) => ({ index: end + index, bare: 'prose', end: 'parameter' }));
}

/** Stricter than `looksGenerated`: no hash, path or identifier passes. */
function isRandomWord(word: string): boolean {
  const digitRunCount = word.match(/\d+/g)?.length ?? 0;
  return digitRunCount >= 2 && hasRandomCase(word) && !/[a-z]{6}|[A-Z]{8}/.test(word) && looksGenerated(word);
}
