import { findSecretRanges } from './mask.ts';
import { classifyName } from './names.ts';
import { isLikelyGenerated } from './randomness.ts';

/**
 * In the environment these words are enough, as in `STRIPE_KEY2` or `PGPASSWORD`. In other text, `classifyName` must
 * also allow for map keys and the like. The URL of a webhook is its credential.
 */
const CREDENTIAL_WORD =
  /(?:(?:^|_)(?:KEYS?|PAT|PASS|CREDENTIALS?)|APIKEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE)\d*(?:_|$)|(?:_PWD|_AUTH|WEBHOOK(?:_UR[LI])?)\d*$/i;
const PUBLIC_NAME = /^(?:GIT_CONFIG_KEY_\d+|PWD)$|(?:^|_)PUBLIC_/i;
const SWITCH_VALUE = /^(?:\d{0,3}|true|false|yes|no|on|off)$/i;
/** One word or two, such as `postgres` or `my-project`. */
const WORDS = /^\p{Lu}?\p{Ll}{1,15}(?:[-_]\p{Ll}{1,15})?$|^\p{Lu}{1,16}$/u;

/** The secrets in an environment variable: all of `value` if `name` denotes a credential, and those that it embeds. */
export function findVariableSecrets(name: string, value: string): string[] {
  if (PUBLIC_NAME.test(name) || SWITCH_VALUE.test(value)) return [];
  const assignment = `${name}=${value}`;
  const embedded = findSecretRanges(assignment)
    .filter(({ start }) => start > name.length)
    .map(({ start, end }) => assignment.slice(start, end));
  return CREDENTIAL_WORD.test(name) || classifyName(name) === 'password' ? [value, ...embedded] : embedded;
}

/** Whether `value` could also be ordinary text, as the password `postgres` is in `image: postgres:16`. */
export function isWordLike(value: string): boolean {
  return WORDS.test(value) && !isLikelyGenerated(value);
}
