/**
 * What a name says about its value. A `password` may be any text, a `token` is rarely a plain word, and a `possible`
 * credential, such as `STRIPE_KEY` or `session`, counts only when its value looks generated.
 */
export type CredentialKind = 'password' | 'token' | 'possible';

const toSet = (words: string) => new Set(words.trim().split(/\s+/));

const FOREIGN_PASSWORD_WORDS =
  'passwort|kennwort|contraseña|contrasena|clave|senha|mot de passe|palavra-passe|mdp|wachtwoord|hasło|haslo|' +
  'lösenord|lösenordet|passord|adgangskode|salasana|heslo|jelszó|şifre|parola|пароль|пароля|паролем|mật khẩu|kata sandi|' +
  'κωδικός|密码|密碼|口令|パスワード|暗証番号|비밀번호|암호|पासवर्ड|كلمة المرور|كلمة السر|סיסמה|รหัสผ่าน';
const FOREIGN_TOKEN_WORDS =
  'schlüssel|geheimnis|clé|chave|chiave|sleutel|klucz|jeton|secreto|segredo|токен|ключ|секрет|' +
  '密钥|秘钥|金鑰|令牌|トークン|キー|シークレット|토큰|시크릿|키';

/** Every credential name contains one of these, so only the text around a match needs classifying. */
export const NAME_STEM = new RegExp(
  `${FOREIGN_PASSWORD_WORDS}|${FOREIGN_TOKEN_WORDS}|` +
    'pass|pw|psk|secret|token|key|cred|auth|bearer|jwt|cookie|sess|salt|pepper|mnemonic|phrase|login|hmac|fernet|' +
    '(?:pat|pin|sid|sig|signature|otp|seed|code)(?![a-z])',
  'gi',
);

/** These also match the end of a compound, as in `PGPASSWORD` and `authtoken`. */
const PASSWORD_WORD = new RegExp(
  `(?:pass(?:word|wd|phrase|code)|(?:db|user|admin|root|ssh|smtp|mail|ftp|sql|store|key|require|bind)(?:pass|pwd?)|` +
    `masterauth|${FOREIGN_PASSWORD_WORDS})$|^(?:pass|pwd?|psk)$`,
);
const TOKEN_WORD = new RegExp(
  `(?:secret|token|credentials?|${FOREIGN_TOKEN_WORDS})$|^(?:creds?|authorization|bearer|jwt|pat|t?otp|pin|pepper)$`,
);
const POSSIBLE_WORD = /^(?:o?auth|fernet|cookie|salt|seed|hmac|sig|signature|sid|session|\w*sess(?:ion)?id)$/;
/** Any other `…_key` is more often a map key or a public one. */
const SECRET_KEY_QUALIFIERS = toSet(`api access secret private priv account auth signing sign encryption encrypt enc
  decryption master license licence subscription app application client consumer service admin shared preshared
  hmac aes jwt deploy webhook crypto cipher write ingest server developer role recovery unseal activation`);
const PUBLIC_KEY_QUALIFIERS = toSet(`public pub publishable cache sort partition foreign idempotency row object map
  lookup hash unique translation message group dedup dedupe site host ssh gpg query`);
/** Before `token` or `pass`, these make it a pagination cursor, a lexer's token or a compiler's pass. */
const UNRELATED_QUALIFIERS = toSet(`page next prev previous continuation pagination cancel cancellation sync cursor
  eos bos pad unk sep cls stop design first second last render compiler lexer`);
/** A name with one of these first is a flag, a quantity or a reference. */
const NON_VALUE_PREFIXES = toSet(`max min num is has use no allow enable show hide should needs total invalid missing
  skip ask existing`);
/** A name with one of these after the credential word describes the credential and does not hold it. */
const METADATA_WORDS = toSet(`file files filename path paths dir directory url uri endpoint name names id ids arn ref
  type kind length len size count limit limits budget usage used ttl expiry expires expiration lifetime timeout age at
  header field label prompt placeholder hint prefix suffix pattern regex format policy env var variable
  helper command cmd method mode algorithm alg version enabled required error message text stdin
  index offset cost rate ratio fingerprint port scope scopes issuer audience status
  state strength input class selector param location time date address digest sha commit`);
/** These may describe a credential, as in `TOKEN_SERVICE=auth`, or say whose it is, as in `API_KEY_BACKEND`. */
const OWNER_WORDS = toSet('source provider store manager service user username email host domain backend server');
/** After the credential word these leave its kind as it is. An unknown word lowers it to `possible`. */
const VARIANT_WORDS = toSet(`prod production dev development staging stage test testing qa uat live local sandbox ci
  ro rw read write readonly admin root old new current previous backup primary secondary default value val string str
  data base b plain plaintext raw hex encoded confirm confirmation v eu us db key`);

/** `APIKey2` and `api_key_2` both give `api`, `key`. */
export function splitWords(identifier: string): string[] {
  const words = identifier.match(/\p{Lu}?\p{Ll}+|\p{Lu}+(?!\p{Ll})|[\p{Lo}\p{Lm}\p{M}]+/gu) ?? [];
  return words.map((word) => word.toLowerCase());
}

/** `name` is an identifier, a flag, a header or a label, such as `API_KEY_PROD`, `--db-pass` or `Access token`. */
export function classifyName(name: string): CredentialKind | undefined {
  const words = splitWords(name);
  if (words.length > 1 && NON_VALUE_PREFIXES.has(words[0] as string)) return undefined;
  if (/[ -]/.test(name) && PASSWORD_WORD.test(name.toLowerCase())) return 'password';
  // What is derived from a public key is public too.
  if (/public_?key_?token/i.test(name)) return undefined;
  const kinds = words.map((word, index) => classifyWord(word, words[index - 1] ?? ''));
  const definiteIndex = kinds.findLastIndex((kind) => kind === 'password' || kind === 'token');
  const index = definiteIndex < 0 ? kinds.lastIndexOf('possible') : definiteIndex;
  if (index < 0) return undefined;

  const suffixes = words.slice(index + 1);
  if (kinds[index] === 'possible' && words[index] === 'session' && suffixes.length > 0) return undefined;
  if (suffixes[0] === 'for') return kinds[index];
  if (suffixes.some((word) => METADATA_WORDS.has(word))) return undefined;
  if (suffixes.every((word) => VARIANT_WORDS.has(word))) return kinds[index];
  // `token.ts` is a file and `password.trim` a member.
  if (/\.[a-z]\w*$/.test(name) && name.toLowerCase().endsWith(`.${suffixes.at(-1)}`)) return undefined;
  if (kinds[index] === 'possible') return words[index] === 'key' && index > 0 ? 'possible' : undefined;
  return name === name.toUpperCase() && !OWNER_WORDS.has(suffixes.at(-1) ?? '') ? 'token' : 'possible';
}

/** Whether `name` can only hold a credential. `PASS`, `LED_PIN`, `token` and `TOKEN_REFRESH_DAYS` have other uses. */
export function isUnambiguousName(name: string): boolean {
  const kind = classifyName(name);
  if (!kind || kind === 'possible' || /^(?:pass|pwd?|[Tt]oken)$|^P(?:ASS|WD)$/.test(name)) return false;
  const head = splitWords(name).findLast((word) => word === 'key' || !VARIANT_WORDS.has(word)) ?? '';
  return PASSWORD_WORD.test(head) || /(?:secret|token|key)$/.test(head);
}

function classifyWord(word: string, previous: string): CredentialKind | undefined {
  if (PASSWORD_WORD.test(word)) return word === 'pass' && UNRELATED_QUALIFIERS.has(previous) ? undefined : 'password';
  if (word === 'mnemonic' || (word === 'phrase' && /^(?:seed|recovery|secret)$/.test(previous))) return 'password';
  if (TOKEN_WORD.test(word)) return UNRELATED_QUALIFIERS.has(previous) ? undefined : 'token';
  if (word === 'code') return /^(?:access|auth|authorization|recovery|backup)$/.test(previous) ? 'token' : undefined;
  if (/^(?:secrets|tokens|passwords)$/.test(word)) return 'possible';
  const keyPrefix = /^(.*)keys?$/.exec(word)?.[1];
  if (keyPrefix === undefined) return POSSIBLE_WORD.test(word) ? 'possible' : undefined;
  const qualifier = keyPrefix || previous;
  if (SECRET_KEY_QUALIFIERS.has(qualifier) || /(?:api|access|secret)$/.test(qualifier)) return 'token';
  return keyPrefix || PUBLIC_KEY_QUALIFIERS.has(qualifier) ? undefined : 'possible';
}
