import { type Binding, bindAfterAuthScheme } from './binding.ts';
import { findMatches, getFirstLine, getGroupRange, type Range } from './matches.ts';
import type { Mention } from './mentions.ts';
import { isDescriptiveWord } from './prose.ts';
import { readRestOfLine } from './read-value.ts';

/** These bound the work for one name. */
const MAX_LIST_ITEMS = 100;
const MAX_BLOCK_LENGTH = 8192;

const EMPHASIS_END = String.raw`(?:\*\*?|__?|</\w{1,8}>)`;
/** What may close a name: a quote, a subscript, emphasis, an ordinal, a remark such as `(prod)`, or a dot leader. */
const NAME_END = String.raw`["'\x60]?\]?\)?${EMPHASIS_END}?(?: #?\d{1,2}(?=:))?(?: \([\w ,-]{1,30}\))?(?:\*\*)?(?: ?\.{2,30})?`;
/** `: string`, `?: Optional[str]`, ` string` in Go, ` As String`, `[]` in C, or a C# property's accessors. */
const TYPE = String.raw`(?:\??: ?[A-Za-z&][\w.&'<>[\]|?, ]{0,40}?(?= ?= )|: ?(?:str|string|String)(?==)| (?:As )?[Ss]tring|\[\d{0,4}\]| \{ get;[\w; ]{0,20}\})`;
const OPERATOR = String.raw`(?::=|=>|[?+]=|[!=]==?|:-(?=\S)|=|:(?!:|//)|：|<-(?= )|->(?= )|→|\|\|=?|\?\?=?|or(?= ["'])|%3[Dd])`;
const ASSIGNMENT = new RegExp(
  String.raw`^${NAME_END}(?<type>${TYPE})?(?<operator>[ \t]{0,40}${OPERATOR})(?:${EMPHASIS_END}(?= ))?(?<gap>[ \t]{0,40})(?:<code>)?`,
);
/** Operators that compare with a value or give a default, and so bind only a quoted one. */
const EXPRESSION_OPERATOR = /==|!=|\|\||\?\?|or/;
/** Brackets or a call around a string, as in `[]byte("…")`, `Field(default="…")` and JSX's `{"…"}`. */
const WRAPPER = /^(?:(?:new )?(?:\[\]byte|[\w.:]{0,40})\((?:default=)?|\{)(?=b?["'])/;
const NEXT_LINE = /^(?:(?<block>[|>][+-]?)|\((?=\n\s*b?["']))?\\?[ \t]*\n\n?(?:```\w*\n)?(?<indent>[ \t]*)/;
/** What may precede a key that starts its line: a line number, indentation, a list, diff or comment marker, a label. */
const KEY_AT_LINE_START = /^(?: {0,8}\S{0,200}\d[:→\t-])?[\s#;+*>-]*["']{0,3}(?:[A-Za-z]+ ){0,2}$/;
const LIST_ITEM = /\s{0,40}(?:- (?=\S)|(?=["']))(?<value>"[^"\n]{0,256}"|'[^'\n]{0,256}'|[^\s:]{1,256}(?=\n|$)),?/dy;
/** The new value in a plan or a change log, after the old one. */
const CHANGED_VALUE = /^"[^"\n]{0,200}" (?:->|=>|→) (?=")/;
/** The first entry of a map from hosts to their credentials. */
const HOST_ENTRY = /^\{\s*"[a-z\d-]+(?:\.[a-z\d-]+)+": ?(?=")/;
const VALUE_ALONE_ON_LINE = /^(?:["'`].*["'`][;,]?|[^\s=]+={0,2}(?<!:)["']*)$/;

/** `NAME=value`, `name: value`, `"name": "value"`, `name: string = "value"`, `**Name:** value` and their like. */
export function bindAssignment(mention: Mention, text: string): Binding[] {
  const { end, isUnambiguous, linePrefix, suffix } = mention;
  const tupleItem = bindTupleItem(mention, text);
  if (tupleItem) return [tupleItem];
  const match = ASSIGNMENT.exec(suffix);
  if (!match) return /^#{1,6} /.test(linePrefix) ? bindNextLine(mention, text, end) : [];
  const { type, operator = '', gap = '' } = match.groups ?? {};
  // The name is the first branch of a conditional expression.
  if (operator === ' :' && linePrefix.includes('? ')) return [];
  // The name is the user name of a URL, whose password `positional.ts` finds.
  if (operator === ':' && linePrefix.endsWith('://')) return [];
  const index = end + match[0].length;
  const rest = text.slice(index, index + 80);

  const token = bindAfterAuthScheme(text, index);
  if (token) return [token];
  if (/^\[\s*["']/.test(rest)) return bindListItems(text, index + 1);
  if (NEXT_LINE.test(rest)) return bindNextLine(mention, text, index);
  if (EXPRESSION_OPERATOR.test(operator)) return [{ index, quoted: /[!=]=/.test(operator) ? 'argument' : 'literal' }];
  const hostEntry = HOST_ENTRY.exec(rest)?.[0];
  if (hostEntry) return [{ index: index + hostEntry.length, quoted: 'argument', kind: 'token' }];
  const change = CHANGED_VALUE.exec(text.slice(index, index + 240))?.[0];
  if (change) return [index, index + change.length].map((start) => ({ index: start, quoted: 'literal' }));
  const wrapper = WRAPPER.exec(rest)?.[0];
  if (wrapper)
    return [{ index: index + wrapper.length, quoted: /byte|Secret|from/.test(wrapper) ? 'literal' : 'argument' }];

  if (/^(?:=|:-|%3[Dd])$/.test(operator) && gap === '') return bindCompactValue(mention, text, index, operator);
  if (isUnambiguous && match[0].includes('**')) return bindLabelledValue(text, index);
  const line = KEY_AT_LINE_START.test(linePrefix) ? bindRestOfLine(text, index) : [];
  const quoted = type && isUnambiguous ? 'definite' : 'literal';
  return [...line, { index, quoted, bare: 'expression', end: 'parameter' }];
}

/** The value after a Markdown label, which is never code but may be a description. */
function bindLabelledValue(text: string, index: number): Binding[] {
  const value = readRestOfLine(text, index).replace(/[.,]$/, '');
  const isPlain =
    /^[^"'`“«]/.test(value) && /^(?:\S+|[\p{L} ]+)$/u.test(value) && !value.split(' ').some(isDescriptiveWord);
  const line: Binding[] = isPlain ? [{ index, bare: 'definite', end: index + value.length }] : [];
  return [...line, { index, quoted: 'definite', bare: 'expression', end: 'parameter' }];
}

const TUPLE_TARGETS_BEFORE = /^\s*\(?(?:[\w.]{1,40}, ?){0,4}$/;
const TUPLE_TARGETS_AFTER = /^(?:, ?[\w.]{1,40}){0,4}\)? :?= \(?/;
const TUPLE_ITEM = /(?<value>"[^"\n]{0,256}"|'[^'\n]{0,256}'|[\w.]{1,80})(?:, ?|\)?(?=\s|;|$))/dy;

/** `user, password = "ann", "value"`. */
function bindTupleItem({ end, linePrefix, suffix }: Mention, text: string): Binding | undefined {
  const targets = TUPLE_TARGETS_AFTER.exec(suffix)?.[0];
  if (!targets || !TUPLE_TARGETS_BEFORE.test(linePrefix)) return undefined;
  const position = linePrefix.split(',').length - 1;
  const items = findMatches(TUPLE_ITEM, text, end + targets.length, MAX_LIST_ITEMS);
  const value = items.length > 1 && getGroupRange(items[position] ?? null, 'value');
  return value ? { index: value.start, quoted: 'literal' } : undefined;
}

/** The value of `name=value`, which is configuration or a log field unless it stands in an argument list. */
function bindCompactValue({ name, linePrefix }: Mention, text: string, index: number, operator: string): Binding[] {
  const isVariable = /^[A-Z\d_]+$/.test(name);
  const user = /AUTH$/.test(name) && /^[a-z]\w{1,20}[/:](?!\/)/.exec(text.slice(index, index + 24))?.[0];
  if (user) return [{ index: index + user.length, bare: 'line', kind: 'password' }];
  if (isVariable && operator === '=' && KEY_AT_LINE_START.test(linePrefix)) {
    // Fewer words are more often a command, as in `PGPASSWORD=x psql shop`.
    const passphrase = /^[a-z]+(?: [a-z\d]+){3,}(?=\n|$)/.exec(text.slice(index, index + 240))?.[0];
    return [{ index, quoted: 'setting', bare: 'setting', end: passphrase ? index + passphrase.length : 'whitespace' }];
  }
  if (name.startsWith('-')) return [{ index, quoted: 'setting', bare: 'setting' }];
  const isSetting = isVariable || /[?&;:]$/.test(linePrefix) || (linePrefix === '' && /[.A-Z]/.test(name));
  if (isSetting) return [{ index, quoted: 'setting', bare: 'setting', end: 'parameter' }];
  return [{ index, quoted: 'literal', bare: isInArgumentList(linePrefix) ? 'expression' : 'line', end: 'parameter' }];
}

function isInArgumentList(linePrefix: string): boolean {
  const code = linePrefix.trimEnd();
  return code === '' ? linePrefix !== '' : code.endsWith('(') || code.endsWith(',');
}

/** An unquoted value that is the rest of its line, as in YAML and INI. A line that ends like code has none. */
export function bindRestOfLine(text: string, index: number): Binding[] {
  const value = readRestOfLine(text, index);
  if (!/^\S/.test(value) || /[,;{(]["']*$/.test(value)) return [];
  if (/\s/.test(value)) return /^[\p{L}\w]/u.test(value) ? [{ index, bare: 'line', end: index + value.length }] : [];
  return [{ index, bare: 'line', end: /[.)}]$/.test(value) ? undefined : 'whitespace' }];
}

function bindListItems(text: string, start: number): Binding[] {
  return findMatches(LIST_ITEM, text, start, MAX_LIST_ITEMS).map((match) => ({
    index: (getGroupRange(match, 'value') as Range).start,
    quoted: 'argument',
    bare: 'argument',
  }));
}

/** A YAML block scalar or list, a string that a formatter wrapped, or a value below its label or heading. */
function bindNextLine({ linePrefix }: Mention, text: string, lineEnd: number): Binding[] {
  const lineBreak = NEXT_LINE.exec(text.slice(lineEnd, lineEnd + 80));
  if (!lineBreak) return [];
  const { block, indent = '' } = lineBreak.groups ?? {};
  const index = lineEnd + lineBreak[0].length;
  if (text.startsWith('- ', index)) return bindListItems(text, index);
  if (block && indent.length > linePrefix.replace(/["']/g, '').length) {
    const lines = text.slice(index, index + MAX_BLOCK_LENGTH).split('\n', MAX_LIST_ITEMS);
    const count = lines.findIndex((line, row) => row > 0 && !line.startsWith(indent));
    return [{ index, bare: 'setting', end: index + lines.slice(0, count < 0 ? undefined : count).join('\n').length }];
  }
  return VALUE_ALONE_ON_LINE.test(getFirstLine(text.slice(index, index + 300)))
    ? [{ index, quoted: 'argument', bare: 'prose' }]
    : [];
}
