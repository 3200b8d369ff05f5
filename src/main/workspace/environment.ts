import { existsSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { findVariableSecrets, isWordLike } from '../../shared/secrets/variables.ts';
import { escapeRegExp } from '../../shared/text.ts';

/** Git fails when one of its numbered configuration variables is missing. */
const GIT_CONFIG_NAME = /^GIT_CONFIG_(?:VALUE_\d+|PARAMETERS)$/;
const URL_USER_INFO = /:\/\/[^\s/]*@/g;
/** These variables would change the behaviour of an Electron app that a command starts. */
const ELECTRON_NAME =
  /^(?:ELECTRON_(?!MIRROR$)|NODE_ENV_ELECTRON_VITE$|CHROME_DESKTOP$|ORIGINAL_XDG_CURRENT_DESKTOP$)/i;
const URL_PASSWORD = /:\/\/[^\s:/@]*(:[^\s/]+@)/;
/** A shorter value, such as `test`, also occurs in ordinary output. */
const MIN_MASKED_LENGTH = 8;

/** An existing path is not a secret, regardless of `name`. */
function findSecrets(name: string, value: string): string[] {
  const secrets = findVariableSecrets(name, value);
  return secrets.length > 0 && isAbsolute(value) && existsSync(value) ? [] : secrets;
}

/** Commands need addresses such as `DATABASE_URL` and `HTTPS_PROXY`, so a login in a URL is only masked. */
function isCredential(name: string, value = ''): boolean {
  return !GIT_CONFIG_NAME.test(name) && findSecrets(name, value.replace(URL_USER_INFO, '://')).length > 0;
}

/** The names of the credentials that commands do not inherit. `passEnv` holds the user's exceptions. */
export function listWithheldVariables(passEnv: string[]): string[] {
  return Object.keys(process.env).filter((name) => isCredential(name, process.env[name]) && !passEnv.includes(name));
}

/** The environment of every program that a tool starts. */
export function createChildEnvironment(passEnv: string[] = []): NodeJS.ProcessEnv {
  const withheldNames = listWithheldVariables(passEnv);
  return Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !withheldNames.includes(name) && !ELECTRON_NAME.test(name)),
  );
}

/** A command may use a passed credential or the password in `DATABASE_URL`, but its output does not reveal them. */
export function maskEnvironmentValues(output: string): string {
  let maskedOutput = output;
  for (const [name, value = ''] of Object.entries(process.env)) {
    const password = URL_PASSWORD.exec(value)?.[1];
    if (password) maskedOutput = maskedOutput.replaceAll(password, ':[masked]@');
    for (const secret of findSecrets(name, value)) {
      const isDistinctive = secret.length >= MIN_MASKED_LENGTH && !isWordLike(secret);
      maskedOutput = isDistinctive
        ? maskedOutput.replaceAll(secret, '[masked]')
        : maskBesideName(maskedOutput, name, secret);
    }
  }
  return maskedOutput;
}

/** Masks `secret` in `NAME=secret`, `"NAME": "secret"` and the like. */
function maskBesideName(output: string, name: string, secret: string): string {
  const assignment = new RegExp(String.raw`(${escapeRegExp(name)}[^\w\n]{1,8})${escapeRegExp(secret)}(?!\w)`, 'g');
  return output.replace(assignment, '$1[masked]');
}
