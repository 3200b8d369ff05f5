import type { Binding } from './binding.ts';
import type { Mention } from './mentions.ts';
import { isExplicitPlaceholder } from './placeholders.ts';
import { looksGenerated } from './randomness.ts';
import { MAX_JUDGED_LENGTH, readRestOfLine } from './read-value.ts';

const MAX_SECTION_LENGTH = 600;
/** The file name, line number, diff marker or comment marker that may precede a line of a file. */
const LINE_MARKER = String.raw`(?: {0,8}\S{0,200}\d[:→\t-])?(?:[+-]|[#;] ?)?`;
const PROPERTY_PREFIX = new RegExp(`^${LINE_MARKER}$`);
const VARIABLE_PREFIX = new RegExp(`^${LINE_MARKER} *(?:export |- )?$`);
const SECTION_HEADER = new RegExp(String.raw`^${LINE_MARKER} *\[[A-Za-z][\w .:"/-]{0,60}\]$`);
const SECTION_LINE = /^[^(={]*(?:=|$)|^\s*[#;]/;
const SEPARATOR = /^(?:[ \t]{0,40}=[ \t]{0,40}|: )(?![\s=>])/;
/** After the first word, these make a line a command or a log record, as in `PGPASSWORD=x psql shop`. */
const COMMAND_SYNTAX = /\s(?:-{1,2}\w|[|<>\\(]|&&|\S*[/=_$]|\w+\.[a-z]{2,3}\b)|;\s/;
const PROGRAM_NAME =
  /^\S+\s+(?:psql|mysql\w*|mongo\w*|redis-cli|np[mx]|pnpm|yarn|bun|deno|node|python3?|pytest|uv|poetry|go|cargo|make|docker\S*|kubectl|helm|terraform|git|gh|aws|curl|(?:ba|z|s)?sh|sshpass|sudo|java|mvn|gradle|bundle|rails|php|dotnet|restic|vault)(?:\s|$)/;

/** A line of an env, properties or INI file, where everything after the separator is the value. */
export function bindConfigurationLine(mention: Mention, text: string): Binding[] {
  const { name, end, isUnambiguous, linePrefix, suffix } = mention;
  const separator = SEPARATOR.exec(suffix)?.[0];
  if (!separator || (!isUnambiguous && name !== 'token') || !VARIABLE_PREFIX.test(linePrefix)) return [];
  // Code indents its keyword arguments, and has spaces around other assignments.
  const isCompact =
    separator === '=' && isUnambiguous && (/^[A-Z\d_]+$/.test(name) || PROPERTY_PREFIX.test(linePrefix));
  if (!isCompact && !isInSection(mention, text)) return [];

  const index = end + separator.length;
  const context = isUnambiguous ? 'definite' : 'setting';
  const value = readRestOfLine(text, index).replace(/ ; .*/, '');
  if (/^[A-Za-z]?["'`]/.test(value)) return [{ index, quoted: context }];
  // A keyword argument, a connection string or a TOML table.
  if (/,$|[;&][A-Za-z][\w ]{2,30}=|^[[{](?:$|[\s"'])/.test(value)) return [];
  const isWholeLine = value.length < MAX_JUDGED_LENGTH / 2 && !endsAfterFirstWord(value);
  return [{ index, bare: context, end: isWholeLine ? index + value.length : 'whitespace' }];
}

function endsAfterFirstWord(value: string): boolean {
  const [firstWord = '', secondWord] = value.split(/\s/, 2);
  if (secondWord === undefined) return /[;"']$/.test(value);
  if (COMMAND_SYNTAX.test(value) || PROGRAM_NAME.test(value)) return true;
  return looksGenerated(firstWord) || (isExplicitPlaceholder(firstWord) && !isExplicitPlaceholder(value));
}

/** Whether only entries and comments are between a `[section]` header and the name. */
function isInSection({ start, linePrefix }: Mention, text: string): boolean {
  const above = text.slice(Math.max(0, start - MAX_SECTION_LENGTH), start - linePrefix.length);
  if (!above.includes(']\n')) return false;
  const boundary = above.split('\n').findLast((line) => SECTION_HEADER.test(line) || !SECTION_LINE.test(line));
  return SECTION_HEADER.test(boundary ?? '');
}
