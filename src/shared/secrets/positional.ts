import type { DecodedText } from './decoded-text.ts';
import { findMatches, getGroupRange, getMatchRange, type Range } from './matches.ts';
import { isExplicitPlaceholder } from './placeholders.ts';
import { looksGenerated } from './randomness.ts';
import { readValue } from './read-value.ts';

const MAX_PASSWORD_LENGTH = 1024;
/** What documentation writes in place of a password. */
const GENERIC_PASSWORD = /^(?:pass(?:word|wd)?|pwd|token|x-oauth-basic)$/i;

/** Spaces, or a line continuation. In an escaped string, its backslash is decoded together with the newline. */
const GAP = String.raw` {1,40}(?:\\?\n[ \t]{0,40})?`;
/** The arguments between a program and one of its flags, within one command. */
const ARGUMENTS = String.raw`(?:${GAP}(?:"[^"\n]{0,200}"|'[^'\n]{0,200}'|[^\s|;&"'\\][^\s|;&]{0,200})){0,16}?${GAP}`;
const USER = String.raw`["']?[\w.@\\$-]{0,64}`;

/** Programs, and the text that precedes a password among their arguments. */
const PASSWORD_ARGUMENTS: [program: string, prefix: string][] = [
  ['curl', `(?:-u ?|--(?:proxy-)?user[ =])${USER}:`],
  ['https?', `(?:-a|--auth) ${USER}:`],
  [String.raw`mysql\w{0,8}|mariadb[\w-]{0,8}|7z[az]?|unrar`, String.raw`-p(?=\S)`],
  ['sshpass', '-p ?'],
  [String.raw`(?:docker|podman|az|oc|cf|registry|skopeo) login|mongo\w{0,8}|twine upload`, '-p +'],
  ['ssh-keygen', '-[NP] +'],
  ['redis-cli', '-a +'],
  ['sqlcmd|bcp|mosquitto_[ps]ub|ipmitool|zip|unzip', '-P +'],
  [String.raw`ldap(?:search|add|modify|delete|whoami)|security add-\w{1,10}-password`, '-w +'],
  ['smbclient', `-U ${USER}%`],
  ['openssl', '(?:-pass(?:in|out|word)? pass:|-k +)'],
  ['htpasswd', String.raw`-\w{0,3}b\w{0,3} (?:\S{0,80}[./]\S{1,80} )?[\w@-]{1,64} (?=\S{1,200}(?:\n|$| [>|&]))`],
  ['rabbitmqctl', String.raw`(?:add_user|change_password) \S{1,64} `],
  ['sqlplus', String.raw`\w{1,64}/(?=\S{1,80}@)`],
];
const PROGRAM = new RegExp(
  String.raw`\b(?:${PASSWORD_ARGUMENTS.map(([program]) => `(${program})`).join('|')})(?= )`,
  'g',
);
const ARGUMENT_PREFIXES = PASSWORD_ARGUMENTS.map(([, prefix]) => new RegExp(ARGUMENTS + prefix, 'y'));

/** Other syntaxes that end just before a password. */
const PASSWORD_PREFIXES = [
  /\bidentified (?:with \w{1,40} )?by (?=["']|[^\s;]{1,80}\d[^\s;]{0,80};)/gi,
  /\bIDENTIFIED BY (?!(?:PASSWORD|VALUES|RANDOM)\b)(?=\w)/g,
  /\b(?:echo|printf) (?:-n )?(?=\S{1,200} \| ?(?:sudo -S|[^\n|]{0,120}(?:--password-stdin|--with-token|passwd --stdin)))/g,
  /\becho ["']?\w{1,32}:(?=\S{1,200} \| ?(?:sudo )?chpasswd)/g,
  /\bConvertTo-SecureString (?:-String )?(?=["'])/g,
  /(?:getConnection|mysqli?_connect|DBI->connect|new (?:mysqli|PDO|Sequelize))\([^\n,]{1,200}, ?[^\n,]{1,80}, ?(?=["'])/g,
  /:(?:543\d|6432):[\w*-]{1,64}:[\w*-]{1,64}:(?=\S)/g, // .pgpass
];

/** The password may contain `@`, so the last `@` before a host ends it. */
const URL_CREDENTIALS =
  /:\/\/(?<user>[^\s:/"'`]{0,256}?)(?::(?<password>(?!\d{1,5}[/?#,"'])(?:(?!:\/\/|["'`][,:;)\]}])\S){1,512}))?@(?=[\w[$<{%])/dg;
/** The DSN of Go's MySQL driver, which has no scheme. */
const MYSQL_DSN = /@(?:tcp|unix)\((?<=\w:(?<password>[^\s:]{1,128})@\w{3,4}\()/dg;

/** Passwords that only their position identifies: in a URL, in SQL, or among a known program's arguments. */
export function findPositionalSecrets(decoded: DecodedText): Range[] {
  const { text } = decoded;
  const passwords: Range[] = [];
  for (const index of findPasswordIndexes(text).sort((a, b) => a - b)) {
    const isInsidePrevious = index < (passwords.at(-1)?.end ?? 0);
    if (!isInsidePrevious && text[index] !== '-') passwords.push(readValue(decoded, { index }, MAX_PASSWORD_LENGTH));
  }
  return [...passwords, ...findUrlCredentials(text)].filter(({ start, end }) => {
    const value = text.slice(start, end);
    return value.length >= 3 && !isExplicitPlaceholder(value) && !GENERIC_PASSWORD.test(value);
  });
}

function* findUrlCredentials(text: string): Generator<Range> {
  if (!text.includes('@')) return;
  for (const match of findMatches(MYSQL_DSN, text)) yield getGroupRange(match, 'password') as Range;
  for (const match of findMatches(URL_CREDENTIALS, text)) {
    const { user = '', password = '' } = match.groups ?? {};
    const start = getGroupRange(match, 'password')?.start;
    if (start !== undefined) yield { start, end: start + measureUrlPassword(password) };
    // A token may stand in place of the user name.
    if (/^(?:x|x-oauth-basic)?$/.test(password) && user.length >= 16 && looksGenerated(user)) {
      yield getGroupRange(match, 'user') as Range;
    }
  }
}

/** An `@` after the host, as in `user:password@example.com/@scope`, does not end the password. */
function measureUrlPassword(password: string): number {
  const host = password.search(/@(?:[a-z\d-]+(?:\.[a-z\d-]+)+|localhost|[a-z\d-]+(?=:\d))(?::\d+)?[/?]/);
  return host < 0 ? password.length : host;
}

function findPasswordIndexes(text: string): number[] {
  const afterFlags = findMatches(PROGRAM, text).flatMap((match) => {
    const prefix = ARGUMENT_PREFIXES[match.slice(1).findIndex(Boolean)] as RegExp;
    prefix.lastIndex = getMatchRange(match).end;
    return prefix.test(text) ? [prefix.lastIndex] : [];
  });
  const afterPrefixes = PASSWORD_PREFIXES.flatMap((prefix) => findMatches(prefix, text));
  return [...afterFlags, ...afterPrefixes.map((match) => getMatchRange(match).end)];
}
