import { getMatchRange, type Range } from './matches.ts';
import { type CredentialKind, classifyName, isUnambiguousName, NAME_STEM } from './names.ts';

const MAX_NAME_AFFIX_LENGTH = 60;
/** How much text around a name the syntaxes see. */
const CONTEXT_LENGTH = 240;
const MAX_CACHED_NAMES = 10_000;

/** Latin, Greek and Cyrillic letters form words. A name in another script is its stem alone. */
const NAME_CHARACTER = /[\w.\u00c0-\u052f-]/;
const PREVIOUS_WORD = /(?:^|[^\w.-])([A-Za-z]{2,12}) $/;
/** The name of a function that takes a user name and a password. */
const LOGIN_FUNCTION = /(?:login|auth|authenticate|credentials?|jwt\.sign)$/i;
/** A `key` that is passed to one of these functions is a credential. */
const CLIENT_CALL = /(?:login|auth\w*|client)\($/i;
const TEST_NAME = /^:? +(?:[Tt]est|Example|Benchmark|Fuzz|[\w.-]+[/.:])/;

interface NameClass {
  kind: CredentialKind;
  /** The name can only hold a credential. */
  isUnambiguous: boolean;
}

/** An occurrence of a credential's name. */
export interface Mention extends Range, NameClass {
  name: string;
  /** The text before the name on its line, and the text after the name. Both are bounded. */
  linePrefix: string;
  suffix: string;
}

const nameCache = new Map<string, NameClass | null>();

function classifyCached(name: string): NameClass | null {
  const cached = nameCache.get(name);
  if (cached !== undefined) return cached;
  if (nameCache.size >= MAX_CACHED_NAMES) nameCache.clear();
  const kind = classifyName(name) ?? (LOGIN_FUNCTION.test(name) ? 'possible' : undefined);
  const nameClass = kind ? { kind, isUnambiguous: isUnambiguousName(name) } : null;
  // A slice would keep the whole scanned text in memory for as long as it is a key.
  nameCache.set([...name].join(''), nameClass);
  return nameClass;
}

export function* findMentions(text: string): Generator<Mention> {
  let [lineStart, lineEnd] = [0, -1];
  for (let stem = findStem(text, 0), end = 0; stem; stem = findStem(text, end)) {
    const range = expandToName(text, stem);
    const { start } = range;
    end = range.end;
    const name = text.slice(start, end);
    const nameClass = classifyCached(getLabel(text, start, name));
    // `PASS: name` is a test runner's status line.
    if (!nameClass || (name === 'PASS' && TEST_NAME.test(text.slice(end, end + 80)))) continue;
    if (start > lineEnd) {
      lineStart = text.lastIndexOf('\n', start) + 1;
      const newline = text.indexOf('\n', start);
      lineEnd = newline < 0 ? text.length : newline;
    }
    const linePrefix = text.slice(Math.max(lineStart, start - CONTEXT_LENGTH), start);
    const kind = name === 'key' && CLIENT_CALL.test(linePrefix.slice(-20)) ? 'token' : nameClass.kind;
    const { isUnambiguous } = nameClass;
    yield { start, end, name, kind, isUnambiguous, linePrefix, suffix: text.slice(end, end + CONTEXT_LENGTH) };
  }
}

function findStem(text: string, start: number): Range | undefined {
  NAME_STEM.lastIndex = start;
  const match = NAME_STEM.exec(text);
  return match ? getMatchRange(match) : undefined;
}

/** In a label such as "API key" or "page token", the previous word decides. */
function getLabel(text: string, start: number, name: string): string {
  if (text[start - 1] !== ' ' || !/^(?:key|token|code|phrase)$/i.test(name)) return name;
  const qualifier = PREVIOUS_WORD.exec(text.slice(Math.max(0, start - 14), start))?.[1];
  return qualifier && !/^(?:is|has|use|no|ask|skip|existing)$/i.test(qualifier) ? `${qualifier} ${name}` : name;
}

function expandToName(text: string, stem: Range): Range {
  if (!NAME_CHARACTER.test(text.charAt(stem.start))) return stem;
  let { start, end } = stem;
  while (stem.start - start < MAX_NAME_AFFIX_LENGTH && NAME_CHARACTER.test(text.charAt(start - 1))) start--;
  while (end - stem.end < MAX_NAME_AFFIX_LENGTH && NAME_CHARACTER.test(text.charAt(end))) end++;
  while (end > stem.end && /[.-]/.test(text.charAt(end - 1))) end--;
  if (text.charAt(end - 1) === '_' && text.startsWith('__', start)) end -= 2;
  return { start, end };
}
