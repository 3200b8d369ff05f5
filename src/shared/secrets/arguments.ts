import { type Binding, bindAfterAuthScheme } from './binding.ts';
import { findMatches, getGroupRange, type Range } from './matches.ts';
import type { Mention } from './mentions.ts';
import { classifyName } from './names.ts';
import { isDescriptiveWord } from './prose.ts';

const NEXT_ARGUMENT =
  /^["'`]\)?(?:,\s{0,40}(?:default ?= ?)?|\]?\)?\.(?:fill|type|send_?[kK]eys|default|unwrap_or)\()(?=[br]?["'`])/;
const ONLY_ARGUMENT = /^(?:[({]|\] = useState\()(?=b?["'])/;
const ARGUMENT_AFTER_USER = /^(?: ?[=:] ?)?[([]\s{0,40}(?:"[^"\n]{1,80}"|'[^'\n]{1,80}'|[\w.]{1,40}),\s{0,40}(?=["'])/;
const DEFINING_CALL = /(?:define|[sS]et\w*|put\w*|env|get|fetch)\( ?["']$/;
const SETTER = /(?:^|\.)(?:[sS]et|[wW]ith|password$|PASSWORD$)/;

/** `define('NAME', 'value')`, `["--name", "value"]`, `setName("value")` and `login("user", "value")`. */
export function bindCallArgument({ name, end, isUnambiguous, linePrefix, suffix }: Mention, text: string): Binding[] {
  const bindings: Binding[] = [];
  const next = NEXT_ARGUMENT.exec(suffix);
  if (next) {
    const index = end + next[0].length;
    // A list of field names has the same shape.
    const isDefinition =
      DEFINING_CALL.test(linePrefix.slice(-40)) || (name.startsWith('--') && text[index + 1] !== '-');
    const definition =
      isUnambiguous && /^[A-Z\d_]+$/.test(name) && linePrefix.includes('define') ? 'definite' : 'literal';
    bindings.push(bindAfterAuthScheme(text, index) ?? { index, quoted: isDefinition ? definition : 'argument' });
  }
  const only = ONLY_ARGUMENT.exec(suffix);
  if (only) bindings.push({ index: end + only[0].length, quoted: SETTER.test(name) ? 'literal' : 'argument' });
  const password =
    /(?:login|auth|authenticate|credentials?|jwt\.sign)$/i.test(name) && ARGUMENT_AFTER_USER.exec(suffix);
  // A literal address as the user name rules out other functions of the same name.
  if (password)
    bindings.push({
      index: end + password[0].length,
      quoted: password[0].includes('@') ? 'literal' : 'argument',
      kind: 'password',
    });
  return bindings;
}

/** Spaces or a line continuation, and the encryption type that a network device's configuration has there. */
const GAP = /^["']?[ \t]{1,40}(?:\\?\n {1,40}|[0-9] )?(?![-=:|<>()}\]\s])/;
const DIRECTIVE_PREFIX =
  /(?:\b(?:ENV|setx|[sS]et[eE]nv|define|login \S+)|(?:^|["';&]|config\w* )\s*(?:set|SET)(?: -[a-zA-Z]+)?) +["']?$/;
const CONFIGURATION_KEY = /^(?:requirepass|masterauth|rootpw|bindpw)$|[a-z][_-][a-z]/;

/** A user name or a network name, which makes the word after "password" its value. */
const ACCOUNT_PREFIX = /\b(?:(?:as|user(?:name)?|login) \S+,? (?:with|and)(?: the)?|connect \S+) $/;

/** `--name value`, `ENV NAME value`, `requirepass value`, `.netrc`, and SQL's `PASSWORD 'value'`. */
export function bindAfterSpace({ name, end, linePrefix, suffix }: Mention, text: string): Binding[] {
  const gap = GAP.exec(suffix);
  if (!gap) return [];
  const index = end + gap[0].length;
  const isFlag = /^--?[a-z]/i.test(name);
  const isDirective =
    DIRECTIVE_PREFIX.test(linePrefix.slice(-80)) || (CONFIGURATION_KEY.test(name) && !linePrefix.trim());
  if (isFlag || isDirective) {
    // Documentation also writes "the --password option is …".
    const isLastWord = /^\S+(?:[ \t]*(?:\n|$|\\\n)| -)/.test(text.slice(index, index + 240));
    return [{ index, quoted: isFlag ? 'setting' : 'literal', bare: isLastWord ? 'line' : 'prose' }];
  }
  if (name === 'password' && ACCOUNT_PREFIX.test(linePrefix.slice(-80))) {
    const word = /^\w*/.exec(suffix.slice(gap[0].length))?.[0] ?? '';
    return [{ index, quoted: 'definite', bare: isDescriptiveWord(word) ? 'prose' : 'line' }];
  }
  const isSql = /^[A-Z_]+$/.test(name) || /\b(?:with|encrypted) $/i.test(linePrefix.slice(-12));
  const literal = /^password$/i.test(name) && text[index] === "'" ? 'definite' : 'literal';
  return [{ index, quoted: isSql ? literal : 'prose', bare: 'prose' }];
}

const MAX_COOKIE_COUNT = 60;
const COOKIE_HEADER_END = /^["'`]?\]?(?: ?[:=,] ?| )\[?["'`]?(?=[\w.%-]+=)/;
const COOKIE =
  /(?<name>[\w.%-]{1,80})=(?<value>"[\w%+/=.:|-]{1,4096}"|[^\s;"'`]{0,4096})(?:; ?(?:[A-Za-z]{1,12}; ?){0,3})?/dy;
/** Attributes, and cookies that hold a preference and not a session. */
const HARMLESS_COOKIE =
  /^(?:path|domain|expires|max-age|samesite|priority|theme|lang|language|locale|tz|timezone|_ga\w*|_gid)$/i;

/** Each value of a `Cookie` or `Set-Cookie` header. */
export function bindCookies({ name, end, linePrefix, suffix }: Mention, text: string): Binding[] {
  const opening = /cookies?$/i.test(name) && !/=\S*; ?$/.test(linePrefix.slice(-40)) && COOKIE_HEADER_END.exec(suffix);
  if (!opening) return [];
  const bindings: Binding[] = [];
  for (const match of findMatches(COOKIE, text, end + opening[0].length, MAX_COOKIE_COUNT)) {
    if (HARMLESS_COOKIE.test(match.groups?.name ?? '')) continue;
    const value = getGroupRange(match, 'value') as Range;
    const context = classifyName(match.groups?.name ?? '') ? 'definite' : 'literal';
    const extent: Partial<Binding> =
      text[value.start] === '"' ? { quoted: context } : { bare: context, end: value.end };
    bindings.push({ index: value.start, kind: 'token', ...extent });
  }
  return bindings;
}
