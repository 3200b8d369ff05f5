import { type CredentialKind, classifyName, splitWords } from './names.ts';
import { CONSTANT_NAME, isExplicitPlaceholder, isReferenceOrPlaceholder } from './placeholders.ts';
import { hasRandomCase, looksGenerated, mixesCharacterClasses } from './randomness.ts';

/**
 * What the syntax says about a value:
 * - `definite`: the credential itself, whatever it looks like, as in an env file, an XML element or SQL
 * - `setting`: a literal in an environment variable, a URL or a connection string
 * - `literal`: a quoted string or the like, which may also be a label or a message
 * - `line`: unquoted and alone after its name on a line, as in YAML and INI, but also in code
 * - `expression`: unquoted elsewhere, so usually code
 * - `argument`: an argument, list item or table cell, which only its position binds to the name
 * - `prose`: any word of a sentence
 */
export type ValueContext = 'definite' | 'setting' | 'literal' | 'line' | 'expression' | 'argument' | 'prose';

export interface NamedValue {
  name: string;
  kind: CredentialKind;
  value: string;
  context: ValueContext;
}

const MIN_LENGTH = { password: 3, token: 6, possible: 10 };

/** Words that make a phrase a label or a message rather than a passphrase. */
const SENTENCE_WORD =
  /\b(?:the|an?|is|are|was|be|to|at|for|of|or|if|in|with|from|must|not|no|your|enter|please|required|invalid|incorrect|too|cannot|should|used|see)\b|[:.?]$/i;
const MESSAGE_WORD = /\b(?:must|not|no|your|enter|please|required|invalid|incorrect|too|cannot|should|least)\b|[:.?]$/;
const IDENTIFIER = /^[A-Za-z_]\w*$/;
/** A member access, a call, an index or a generic type. */
const COMPOUND_EXPRESSION =
  /^[!&*@$([{<-]{0,3}[A-Za-z_][\w$]*(?:(?:[?!]?\.|::|->)[#$]?[A-Za-z_][\w$]*)*(?:(?:[?!]?\.|::|->)[#$]?[A-Za-z_][\w$]*[!?]?$|!?[([<{](?:$|["'`]|.*[)\]>}][!?]?$|[\w$.&*:=([{<,-]*$|.*\)\.\w+$))/;
const CODE_START =
  /^(?:(?:self|this|process\.env|os)\.\w|(?:null|undefined|true|false|None|nil|![01])[,;)}]|[)}\]]+[.,;])/;
/** The only code that is taken for code in a setting, as in `API_KEY=os.getenv("API_KEY")`. */
const PLAIN_CALL = /^[a-z_][a-zA-Z_.]*(?:[([](?:["']|$)|\([a-z_.]*\)$)/;
/** A call or an index that no person would choose as a password, unlike `open(sesame)`. */
const EVIDENT_CALL = /^[a-z][a-zA-Z]*(?:(?:[_.][a-zA-Z]+)+[([]|[([](?:["']|\)?$|\d\]))/;
const DOTTED_WORDS = /^\p{Lu}?\p{Ll}{2,}(?:\.\p{L}\p{Ll}+)+[!?]?$/u;
/** Objects and members that code commonly reads a credential from. */
const MEMBER_WORD =
  /^(?:args?|opts|options|params|props|state|config|conf|cfg|settings|env|var|local|module|data|body|form|req|request|res|response|result|ctx|context|user|account|db|app|row|item|input|target|current|value|text|string|str|types?|fields?|models?|empty|none|default|id|name|hash|length|shift|strip|chomp|first|last|next)$/;
/** A tuple, an array, an object, a spread or a regular expression. */
const LITERAL_EXPRESSION = /^(?:[([{]|\*+\w+$|\/.*\/[gimsuy]*$)/;
/** Three or more capitalized words, which few type names have. */
const CAPITALIZED_PASSPHRASE = /^(?:[A-Z][a-z]+){3,}$/;
/** Emphasized words, `name=value`, alternatives and calls, all of which also mix letters with symbols. */
const NOT_A_WORD_OF_PROSE =
  /^[\p{L}_:./-]+(?:\*+|\+\+)$|^\p{Lu}?\p{Ll}+!$|^[*@#]+[\p{L}_:./*-]+$|^[a-z_-]{3,}=|^[\w:-]+=["']|^\w+(?:\|\w+)+$|^[\w.]+\(\)$/u;

/** Code assigns to credential names all the time, so the less the syntax says, the more the value must look secret. */
export function isSecretValue(candidate: NamedValue): boolean {
  const { name, kind, value, context } = candidate;
  const isPin = /^\d{4,12}$/.test(value) && /(?:pin|otp)$/i.test(name);
  if (isPin) return true;
  if (context === 'definite') return isDefiniteSecret(candidate);
  if (value.length < MIN_LENGTH[kind] || isReferenceOrPlaceholder(value) || repeatsName(candidate)) return false;
  if (/\s/.test(value)) return isSecretPhrase(candidate);
  if (kind === 'password' && context === 'line' && isDottedPassphrase(value)) return true;
  if (isCode(candidate) || (isPositional(context) && NOT_A_WORD_OF_PROSE.test(value))) return false;
  if (kind === 'possible') return isGeneratedKey(candidate);
  if (looksGenerated(value)) return context !== 'prose' || kind === 'password' || value.length >= 12;
  return kind === 'password' ? isTypedPassword(candidate) : isTypedToken(candidate);
}

function isDefiniteSecret(candidate: NamedValue): boolean {
  const { kind, value } = candidate;
  // A number this small is a flag or a count.
  if (/^(?:.?|-?\d\d?)$/.test(value) || isExplicitPlaceholder(value) || repeatsName(candidate)) return false;
  // A manifest binds a package such as `jsonwebtoken` to its version.
  if (CODE_START.test(value) || (kind === 'token' && /^[~^=]?\d+(?:\.\d+){1,2}$/.test(value))) return false;
  const isMember = /^[a-z]+(?:\.[A-Za-z_]+)+$/.test(value) && classifyName(value.replace(/.*\./, '')) !== undefined;
  return !isMember && !(EVIDENT_CALL.test(value) && isCode(candidate));
}

/** `Winter.Is.Coming`, as opposed to `form.data`. */
function isDottedPassphrase(value: string): boolean {
  return DOTTED_WORDS.test(value) && !splitWords(value).some((word) => MEMBER_WORD.test(word) || classifyName(word));
}

function isPositional(context: ValueContext): boolean {
  return context === 'argument' || context === 'prose';
}

/** Names such as `key` and `session` also hold hashes and UUIDs, which must stay readable. */
function isGeneratedKey({ name, value, context }: NamedValue): boolean {
  const hasCredentialWord = /secret|token|pass|^_?auth$/i.test(name);
  if (!looksGenerated(value) || (value.length < 16 && !hasCredentialWord)) return false;
  if (hasCredentialWord || context === 'setting' || CONSTANT_NAME.test(name)) return true;
  const isSessionOrServiceKey = /^(?:session|sessionid|sid|cookie)$|[a-z](?:[_-]key|Key)$/.test(name);
  if (isSessionOrServiceKey && /^[A-Za-z\d]{24,}$/.test(value)) return true;
  // A cache key is a digest after a prefix, which may be capitalized.
  return /^[\w+/=.%-]+$/.test(value) && hasRandomCase(value.replace(/[\da-f]{32,}/, ''));
}

/** As in `PASSWORD = "password"`, `token: accessToken` and `"password": "Passwort"`. */
function repeatsName({ name, value, context }: NamedValue): boolean {
  if (!/^[\p{L}_ ./-]+\d?$/u.test(value) || looksGenerated(value)) return false;
  const nameWords = splitWords(name);
  const words = splitWords(value);
  if (/^(?:password|passwd|passphrase|token)$/i.test(value)) return true;
  if (context === 'setting' || context === 'definite')
    return !/\d/.test(value) && words.every((word) => nameWords.includes(word));
  const isIdentifier = /^\p{Lu}|\p{Ll}\p{Lu}|[_./ ]/u.test(value) || context === 'expression' || isPositional(context);
  if (isIdentifier && classifyName(value) !== undefined) {
    return context !== 'literal' || !(/\d/.test(value) || CAPITALIZED_PASSPHRASE.test(value));
  }
  return !/\d/.test(value) && words.every((word) => nameWords.includes(word));
}

function isCode({ kind, value, context }: NamedValue): boolean {
  if (context === 'literal') return false;
  if (CODE_START.test(value)) return true;
  const withoutArguments = value.replace(/["'`].*/, '');
  if (withoutArguments.split(/[^A-Za-z\d]+/).some(looksGenerated)) return false;
  if (context === 'setting') return PLAIN_CALL.test(value);
  // Digits inside a word, as in `Tr0ub(ador)`, are rare in code.
  if (/[A-Za-z]\d[a-z]|[@#%^~]/.test(withoutArguments.slice(1))) return false;
  // So are numbers other than sizes, as in `Summer(2024)`.
  if (kind === 'password' && /\d\d/.test(withoutArguments.replace(/\b1[02]\b|16|32|64|128|256|512/g, ''))) return false;
  return COMPOUND_EXPRESSION.test(value) || (LITERAL_EXPRESSION.test(value) && !/\d/.test(value));
}

function isSecretPhrase({ name, kind, value, context }: NamedValue): boolean {
  if (kind === 'possible' || isPositional(context) || context === 'expression') return false;
  if (context === 'setting') return kind === 'password' || !SENTENCE_WORD.test(value);
  if (context === 'line' && /[(["']/.test(value)) return false;
  if (/phrase|mnemonic/i.test(name) && !/phrase|mnemonic|[:.]$/i.test(value)) return true;
  const proseWord = kind === 'password' && context === 'literal' && /^[a-z]/.test(value) ? MESSAGE_WORD : SENTENCE_WORD;
  if (proseWord.test(value) || splitWords(value).some((word) => classifyName(word))) return false;
  if (kind === 'token') return context === 'literal' && /secret/i.test(name) && value.split(' ').length >= 3;
  if (/^\p{Lu}\p{Ll}+(?: \p{Lu}\p{Ll}+){2,}$/u.test(value)) return true;
  return context === 'literal' ? !/^\p{Lu}[\p{L} ]+$/u.test(value) : /^[a-z]+(?: [a-z]+){2,}$/.test(value);
}

function isTypedPassword({ name, value, context }: NamedValue): boolean {
  // In test output and in prose, `pass` is a verb.
  const isAmbiguousName = /^pass$/i.test(name);
  if (context === 'setting') return !isAmbiguousName || !/^\d{1,3}$/.test(value);
  if (isAmbiguousName && context === 'prose') return false;
  if (context === 'literal') return !isAmbiguousName || (value.length >= 6 && !value.endsWith('()'));
  if (mixesCharacterClasses(value)) return value.length >= (isPositional(context) ? 6 : 4);
  if (isAmbiguousName) return false;
  if (/^\d+$/.test(value)) return value.length >= (context === 'line' ? 4 : 6);
  if (context !== 'line') return /^[a-z]+(?:-[a-z]+){3,}$/i.test(value);
  const isVariableOrType = IDENTIFIER.test(value) && !/^[a-z]+$/.test(value) && !CAPITALIZED_PASSPHRASE.test(value);
  return CONSTANT_NAME.test(name) || (value.length >= 5 && !isVariableOrType);
}

function isTypedToken({ name, value, context }: NamedValue): boolean {
  if (/^\d+$/.test(value)) return value.length >= 10 && context !== 'prose';
  if (context === 'setting') return true;
  const isMixed = mixesCharacterClasses(value);
  if (context === 'prose') return isMixed && value.length >= 16 && !/[/=]/.test(value);
  if (context === 'argument') return isMixed && value.length >= 8 && !/^[a-z]+\d*(?:[_./-][a-z]+\d?)*$/.test(value);
  if (context === 'expression') return isMixed && value.length >= 10 && !/^[A-Za-z_]+\d{1,2}$/.test(value);
  if (isMixed) return value.length >= 7;
  const isSigningSecret = /secret|key/i.test(name) && splitWords(name).length > 1;
  if (context === 'literal') return value.length >= (isSigningSecret ? 8 : 16);
  return CONSTANT_NAME.test(name) || (isSigningSecret && /^[a-z-]{10,}$/.test(value));
}
