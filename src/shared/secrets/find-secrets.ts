import { bindAfterSpace, bindCallArgument, bindCookies } from './arguments.ts';
import { bindAssignment } from './assignments.ts';
import type { Binding, Syntax } from './binding.ts';
import { bindConfigurationLine } from './configuration.ts';
import type { DecodedText } from './decoded-text.ts';
import { bindElement, bindFormPart, bindSiblingField } from './fields.ts';
import type { Range } from './matches.ts';
import { findMentions, type Mention } from './mentions.ts';
import { findPositionalSecrets } from './positional.ts';
import { bindLoginPair, bindNearbyRandomWord, bindOwnPassword, bindStatement, bindValueBeforeName } from './prose.ts';
import { MAX_JUDGED_LENGTH, readValue } from './read-value.ts';
import { findSecretsByShape } from './shapes.ts';
import { bindColumnCells, bindInsertedValues, bindRowCells } from './tables.ts';
import { isSecretValue } from './values.ts';

/**
 * From the most specific on. The first that finds a secret for a name decides where that secret ends. The pattern
 * matches each ASCII character after a name that the syntax can start with, so that the others are not tried.
 */
const SYNTAXES: [Syntax, RegExp][] = [
  [bindCookies, /["'`\] :=,]/],
  [bindLoginPair, /[*: ]/],
  [bindConfigurationLine, /[ \t=:]/],
  [bindAssignment, /[^({]/],
  [bindCallArgument, /["'`({[\] =:]/],
  [bindElement, /["' >]/],
  [bindSiblingField, /[\s"'<>:={,;+-]/],
  [bindFormPart, /"/],
  [bindColumnCells, /[`*" |│,\t\n]/],
  [bindRowCells, /[`*" |│]/],
  [bindInsertedValues, /["`,)]/],
  [bindOwnPassword, / /],
  [bindAfterSpace, /["' \t]/],
  [bindStatement, /["'`*, ]/],
  [bindValueBeforeName, /[.,;!)"'\n ]/],
  [bindNearbyRandomWord, /./],
];
const selectSyntaxes = (character: string) =>
  SYNTAXES.filter(([, start]) => start.test(character)).map(([syntax]) => syntax);
/** Indexed by character code. */
const SYNTAXES_AFTER_ASCII = Array.from({ length: 128 }, (_, code) => selectSyntaxes(String.fromCharCode(code)));
const ALL_SYNTAXES = SYNTAXES.map(([syntax]) => syntax);
const MAX_CACHED_VERDICTS = 1000;

/** The ranges of `decoded.text` that hold a secret. They may overlap. */
export function findSecrets(decoded: DecodedText): Range[] {
  return [...findSecretsByShape(decoded.text), ...findPositionalSecrets(decoded), ...findNamedSecrets(decoded)];
}

function* findNamedSecrets(decoded: DecodedText): Generator<Range> {
  const isSecret = memoizeVerdicts();
  let last: Range | undefined;
  for (const mention of findMentions(decoded.text)) {
    // Skipping the names inside a secret keeps a long value from being read once for each.
    if (last && mention.end > last.start && mention.end <= last.end) continue;
    const ranges = findValuesOfName(decoded, mention, isSecret);
    if (ranges.length === 0) continue;
    last = ranges.at(-1);
    yield* ranges;
  }
}

/** `isSecretValue` with a cache, since logs repeat the same names and values. */
function memoizeVerdicts(): typeof isSecretValue {
  const verdicts = new Map<string, boolean>();
  return (candidate) => {
    const { name, kind, value, context } = candidate;
    const key = `${context} ${kind} ${name} ${value}`;
    const cached = verdicts.get(key);
    if (cached !== undefined) return cached;
    if (verdicts.size >= MAX_CACHED_VERDICTS) verdicts.clear();
    const verdict = isSecretValue(candidate);
    verdicts.set(key, verdict);
    return verdict;
  };
}

function findValuesOfName(decoded: DecodedText, mention: Mention, isSecret: typeof isSecretValue): Range[] {
  for (const syntax of SYNTAXES_AFTER_ASCII[mention.suffix.charCodeAt(0)] ?? ALL_SYNTAXES) {
    const bindings = syntax(mention, decoded.text);
    if (bindings.length === 0) continue;
    const ranges: Range[] = [];
    for (const binding of bindings) {
      const range =
        ranges.at(-1)?.start === binding.index ? undefined : readSecret(decoded, mention, binding, isSecret);
      if (range) ranges.push(range);
    }
    if (ranges.length > 0) return ranges;
  }
  return [];
}

function readSecret(
  decoded: DecodedText,
  { name, kind }: Mention,
  binding: Binding,
  isSecret: typeof isSecretValue,
): Range | undefined {
  const { start, end, isQuoted } = readValue(decoded, binding, MAX_JUDGED_LENGTH);
  const context = isQuoted ? binding.quoted : binding.bare;
  const value = decoded.text.slice(start, end);
  // A value that repeats its name is rejected early, because repetitive text has one for each name.
  if (!context || value === name || !isSecret({ name, kind: binding.kind ?? kind, value, context })) return undefined;
  const mayBeTruncated = value.length > MAX_JUDGED_LENGTH / 2;
  return mayBeTruncated ? readValue(decoded, binding, Number.POSITIVE_INFINITY) : { start, end };
}
