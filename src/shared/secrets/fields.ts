import { bindRestOfLine } from './assignments.ts';
import { type Binding, bindAfterAuthScheme } from './binding.ts';
import { getGroupRange } from './matches.ts';
import type { Mention } from './mentions.ts';
import { MAX_JUDGED_LENGTH, readRestOfLine } from './read-value.ts';

const MAX_ELEMENT_LENGTH = 4096;
const ATTRIBUTES = String.raw`(?: [\w:-]{1,30}="[^"\n]{0,160}"){0,4}`;
/** A closing tag, or a child element in place of text. */
const CONTENT_END = /<\/|^\s*<\w+[ >]/;
const OPENING_TAG_END = new RegExp(`^["']?${ATTRIBUTES}>`);

/** `<name>value</name>` and `<entry key="name">value</entry>`. */
export function bindElement({ name, end, isUnambiguous, linePrefix, suffix }: Mention, text: string): Binding[] {
  const opening = OPENING_TAG_END.exec(suffix);
  if (!opening || !/<(?:\w+:)?$|<\w+ (?:name|key)=["']$/.test(linePrefix.slice(-60))) return [];
  // `<string name="password">` may hold a label, and an unclosed `<password>` is a placeholder.
  return bindElementText(text, end + opening[0].length, isUnambiguous ? name : undefined);
}

/** The text up to the next closing tag, which is a definite value if that tag is `definiteTag`. */
function bindElementText(text: string, start: number, definiteTag?: string): Binding[] {
  const content = text.slice(start, start + MAX_ELEMENT_LENGTH);
  const length = content.search(CONTENT_END);
  if (!content.startsWith('</', length)) return [];
  const value = content
    .slice(0, length)
    .trim()
    .replace(/^<!\[CDATA\[|\]\]>$/g, '');
  if (!value) return [];
  const index = start + content.indexOf(value);
  const closingTag = /^<\/(?:\w+:)?([\w.-]+)/.exec(content.slice(length))?.[1];
  const isDefinite = definiteTag !== undefined && closingTag === definiteTag;
  return [{ index, bare: isDefinite ? 'definite' : 'literal', end: index + value.length }];
}

/** What closes the name's field and may open the object that has the value. */
const NAME_FIELD_END = String.raw`["']?(?:</[\w-]{1,20}>|${ATTRIBUTES}>|: ?\{?| ?= ?\{| ?\{| #[^\n]{0,80})?`;
/** Separators, and the line number or diff marker that a tool puts before a line. */
const FIELD_GAP = String.raw`[\s,;]{0,60}(?:(?:\d{1,6}[→\t:-]|[+-](?= ))\s{0,40})?`;
const OTHER_FIELD = String.raw`(?:(?:["']?(?:type|description|sensitive|secret|required|enabled|id|class|name|label)["']? {0,20}[:=] ?(?:"[^"\n]{0,120}"|[\w()-]{1,40})|--[a-z-]{1,30} \w{1,40})[\s,]{1,40})`;
const VALUE_FIELD_START = String.raw`(?:<(?<element>[\w-]{0,12}value|string|td)>|--(?:value|body|secret-string)[ =]|["']?(?:[\w:]{0,12}value|default|val|content)["']? {0,20}[:=] ?)`;
const VALUE_AFTER_NAME = new RegExp(`^${NAME_FIELD_END}${FIELD_GAP}${OTHER_FIELD}{0,3}${VALUE_FIELD_START}`, 'i');
const NAME_FIELD_START = /(?:name|key)["']?[:=] ?["']?$/i;
const VALUE_BEFORE_NAME =
  /\bvalue["']?[:=] ?(?<value>"[^"\n]+"|'[^'\n]+'|\S+)[\s,]+["']?(?:name|key)["']?[:=] ?["']?$/di;

/** A name and a value as sibling fields: `name: X` then `value: y`, `key="X" value="y"`, `variable "X" { default = y`. */
export function bindSiblingField({ start, end, isUnambiguous, linePrefix, suffix }: Mention, text: string): Binding[] {
  const field = VALUE_AFTER_NAME.exec(suffix);
  if (field) {
    const index = end + field[0].length;
    const token = bindAfterAuthScheme(text, index);
    if (token) return [token];
    const { element } = field.groups ?? {};
    if (element) return bindElementText(text, index, isUnambiguous && element !== 'td' ? element : undefined);
    const isDefinite = isUnambiguous && NAME_FIELD_START.test(linePrefix.slice(-24));
    // In an object literal, a bare value is an expression.
    const isYaml = isDefinite && /^[\s\d→+-]*(?:name|key): $/.test(linePrefix);
    const value = readRestOfLine(text, index);
    const isPlainScalar = isYaml && /^[^"'`|>[{].*(?<![,;{("'])$/.test(value) && value.length < MAX_JUDGED_LENGTH / 2;
    const line: Binding[] = isPlainScalar
      ? [{ index, bare: 'definite', end: index + value.length }]
      : bindRestOfLine(text, index);
    return [...line, { index, quoted: isDefinite ? 'definite' : 'literal', bare: 'line', end: 'parameter' }];
  }
  if (!NAME_FIELD_START.test(linePrefix.slice(-24))) return [];
  const offset = Math.max(0, start - 240);
  const value = getGroupRange(VALUE_BEFORE_NAME.exec(text.slice(offset, start)), 'value');
  return value ? [{ index: offset + value.start, quoted: 'literal', bare: 'line' }] : [];
}

const PART_HEADERS_END = /^"\n(?:Content-[\w-]+: .*\n)*\n/;

/** The body of a `multipart/form-data` part. */
export function bindFormPart({ end, linePrefix, suffix }: Mention): Binding[] {
  const headers = linePrefix.endsWith('form-data; name="') && PART_HEADERS_END.exec(suffix)?.[0];
  return headers ? [{ index: end + headers.length, bare: 'setting', end: 'whitespace' }] : [];
}
