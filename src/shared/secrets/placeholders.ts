import { classifyName, splitWords } from './names.ts';
import { looksGenerated, mixesCharacterClasses } from './randomness.ts';

export const MASK = '[masked]';

/** These say where a value is or what it looks like, even if a part of them looks generated. */
const REFERENCES = [
  /\$\{[\w.!#]+(?:[}:(-]|$)|\$\([a-z_A-Z-]+(?:[ )]|$)|^\$\d{1,2}$/, // shell expansions
  /\{\{.*\}\}|^\$?\{[{@]|[#%]\{[\w.@[\]:]+\}|<%[ =-]|<\?(?:php|=)|^\\\([\w.]+\)$/, // templates
  /^\{(?:[A-Za-z_.[\]'"()!: ]+\d?|\d)\}$|^(?:%(?:\(\w+\))?[-+#\d.]*[a-z]\W?)+$/, // format specifiers
  /^%(?:[A-Z\d_()]+|[A-Za-z_]+)%$/, // Windows variables
  /^[a-z][a-z+]{1,15}:\/\/|^(?:urn|arn|vault|env|file|ssm|secret|ref|sha\d{1,3}):/, // URIs
  /^ENC[[(]|^!(?:[a-z]+|Ref|Sub|GetAtt)(?: |$)|^@Microsoft\./, // encrypted values, YAML tags and vault references
  /^(?:~|\.{1,2}|\$\w+)[/\\]|^[A-Za-z]:\\|^\/[a-z._][a-z\d._-]*\/|^\/(?:Users|Volumes|Library)\//, // paths
  /^[\w./@-]+\.(?:json|ya?ml|toml|txt|pem|key|crt|p12|env|md|[cm]?[jt]sx?|py|go|rs|rb|java|sh|conf|ini)(?::\d+)*$/,
];
/** Values that describe a credential, unless the syntax says that they are one. */
const METADATA_FORMATS = [
  /\[[^\]]{0,20}(?:a-[fz]|A-[FZ]|0-9)|\(\?(?::|<[a-z=!])|\\[sSdw][*+{]/, // regular expressions
  /^[~^<>=]*v?\d+(?:\.[\dx]+){1,3}(?:[-+][\w.-]+)?$/, // versions
  /^\d{4}-\d\d-\d\d(?:[T ][\d:.+Z-]+)?$|^\d+(?:ms|[smhdkKM]|px|-bit)$|^0x[\da-f]{1,4}$/, // dates, quantities, flags
  /^(?:sha|md|aes|utf|latin|base|[hre]s|argon|pbkdf|oauth|ed|x|scram-sha)-?\d+[a-z]{0,2}$/i, // algorithms and encodings
  /^\/[a-z._][a-z\d._-]*$/, // top-level paths
  /^(?:required|nullable|sometimes|string)(?:\|[a-z_]+(?::[\w,]+)?)+$/, // validation rules
];
/** Variables, symbols and YAML aliases. */
const VARIABLE = /^(?:[$@*&:]|\$env:)(?:[A-Za-z_.]+|[a-z_]+\d|[A-Z_][A-Z\d_-]*)$/;
const PLACEHOLDERS = [
  /^<[\w .:/|'-]*>?$|^\[[A-Za-z_ -]*\]$|^\([A-Za-z_ -]*\)$|^__[A-Z_]+__$|^(?:your|YOUR)\D*$/, // to be filled in
  /^[^\p{L}\p{N}]*$|\*{3}|•{3}|x{5}|X{5}|^x+$|^X+$|(?:\.{3}|…)$|REDACTED/u, // hidden already
  /^(?:true|false|yes|no|on|off|null|none|nil|undefined|empty|unset|set|hidden|masked|missing|unknown|n\/a|ok)$/i,
  /^(?:required|optional|enabled|disabled|default|auto|include|omit|same-origin|inherit|read|write|prompt)$/i,
  /^(?:basic|bearer|digest|await|async|function|lambda|new|self|this|value|input)$/i,
  /^(?:string|str|text|bytes|any|object|number|boolean|bool|\w*\dArray|(?:u?int|float|[uif])\d*)$/i, // types
  /^(?:n?(?:var)?char2?|(?:var)?binary)\((?:\d+|max)\)?$/i, // SQL types
];
/** As the first or last word, as in `test-token` and `key-goes-here`. */
const PLACEHOLDER_WORDS =
  /^(?:your|yours|here|example|placeholder|dummy|fake|mock|sample|test|redacted|todo|tbd|changeme|change|replace|insert|xxx+|foo|bar|invalid|wrong|expired|unused|needed)$/;
export const CONSTANT_NAME = /^[A-Z][A-Z\d]*(?:_[A-Z\d]+)+$/;

/** Whether `value` may stand for a value that is stored elsewhere or is still to be filled in. */
export function isReferenceOrPlaceholder(value: string): boolean {
  if (isReference(value) || METADATA_FORMATS.some((pattern) => pattern.test(value))) return true;
  if (hasGeneratedPart(value)) return false;
  if (VARIABLE.test(value) || PLACEHOLDERS.some((pattern) => pattern.test(value))) return true;
  return (CONSTANT_NAME.test(value) && !/\d{3}$/.test(value)) || hasPlaceholderWord(value);
}

/** Narrower than `isReferenceOrPlaceholder`: `$DB_PASS` and `test-token` match, and `$wordfish` and `test-drive` do not. */
export function isExplicitPlaceholder(value: string): boolean {
  if (isReference(value)) return true;
  if (hasGeneratedPart(value)) return false;
  if (PLACEHOLDERS.some((pattern) => pattern.test(value))) return true;
  const words = splitWords(value);
  const namesCredential = words.some((word) => classifyName(word));
  if (VARIABLE.test(value)) return namesCredential || /^\$(?:[A-Z\d]+$|.*[_.:])/.test(value);
  if (CONSTANT_NAME.test(value) && !/\d{3}$/.test(value) && namesCredential) return true;
  return hasPlaceholderWord(value) && (words.length === 1 || namesCredential || words.some(isInstructionWord));
}

const isInstructionWord = (word: string) =>
  /^(?:your|goes|put|change|changeme|replace|insert|value|needed)$/.test(word);

function isReference(value: string): boolean {
  return value.includes(MASK) || REFERENCES.some((pattern) => pattern.test(value));
}

function hasGeneratedPart(value: string): boolean {
  return looksGenerated(value.replace(/[xX]{5,}/g, ''));
}

function hasPlaceholderWord(value: string): boolean {
  const words = mixesCharacterClasses(value) ? [] : splitWords(value);
  return [words[0], words.at(-1)].some((word) => PLACEHOLDER_WORDS.test(word ?? ''));
}
