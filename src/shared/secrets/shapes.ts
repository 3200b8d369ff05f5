import { findMatches, getGroupRange, getMatchRange, type Range } from './matches.ts';

// Repeats are bounded, so that time stays linear and a run of megabytes cannot overflow the matcher's stack.

/** Keys that their issuers mark with a prefix. */
const ISSUED_KEYS = [
  /[sr]k[-_](?:ant|proj|or|svcacct|admin|live|test)[-_][\w-]{12,9999}/, // Anthropic, OpenAI, OpenRouter, Stripe
  /sk[-_][\w-]{20,9999}/, // OpenAI, DeepSeek and many compatible servers
  /(?:gsk_|xai-|pplx-|hf_|r8_|fw_|csk-|tvly-|whsec_|sbp_|shp(?:at|pa|ca|ss)_|ntn_|do[opr]_v1_)[A-Za-z0-9]{24,9999}/,
  /(?:vc[piark]_|cf(?:k|ut|at)_|dapi(?=[\da-fA-F]{32})|rubygems_|pul-(?=[\da-f]{40}))[A-Za-z0-9]{20,9999}(?:-\d)?/,
  /(?:nvapi-|pypi-AgE|dckr_pat_|sb_secret_|sntry[su]_|lsv2_(?:pt|sk)_|GOCSPX-|hv[sbr]\.|ya29\.)[\w-]{20,9999}/,
  /(?:figd_|tskey-[a-z]{2,20}-|glsa_|lin_api_|PMAK-|sq0(?:atp|csp)-|pscale_(?:tkn|pw)_|xkeysib-)[\w-]{20,9999}/,
  /(?:glc_|ops_ey)[A-Za-z0-9+/=]{32,9999}|npm_(?![a-z_]{36})\w{36,9999}|npm_[A-Za-z0-9]{24,9999}/,
  /ghs_\d{1,20}_[\w-]{1,999}\.[\w-]{1,9999}\.[\w-]{1,999}|(?:gh[pousr]|github_pat)_\w{20,9999}/,
  /gl(?:pat|rt|dt|ptt)-[\w-]{16,9999}(?:\.\w{2}\.\w{9})?|AT(?:BB|ATT3)[\w=-]{24,9999}/,
  /(?:AKIA|ASIA)[A-Z0-9]{16}(?![A-Za-z0-9])|AIza[\w-]{30,9999}|AGE-SECRET-KEY-1[A-Z0-9]{40,9999}/,
  /x(?:ox[abeoprs]|app)-[A-Za-z0-9-]{10,9999}|SG\.[\w-]{16,128}\.[\w-]{16,9999}|dp\.(?:st|pt|ct)\.[\w.-]{30,9999}/,
  /\d{8,10}:AA[\w-]{33}(?![\w-])/, // Telegram
  /(?<![_-])eyJ[\w-]{8,9999}\.[\w-]{8,9999}\.[\w-]{0,9999}/, // JSON Web Tokens
];
/** A key starts a word, or follows a percent-encoded character or a colour code that lost its escape. */
const WORD_START = String.raw`(?<![A-Za-z0-9](?<!%[0-9A-F]{2}|\[[\d;]{1,12}m|\\[nrt]))`;
const ISSUED_KEY = new RegExp(`${WORD_START}(?:${ISSUED_KEYS.map(({ source }) => source).join('|')})`, 'g');
/** Such as `sk-learn-compatible-estimators`, `sk-ant-your-key-here` and `ghp_xxxxxxxxxxxxxxxxxxxx`. */
const NOT_A_KEY =
  /^[a-z]{2,6}(?:[-_]{1,2}[a-z]{1,14}){3,12}$|^sk_[A-Z\d_]+_[a-z_]+$|^[\w-]{2,14}[-_](?:x{12,}|X{12,})$/;

/** A line break, and the line number or diff marker that a tool puts before the next line. */
const KEY_LINE_BREAK = String.raw`(?:\s|\\n){1,16}(?:\d{1,6}[→\t:] ?|[>-] ?)?`;
const BASE64_LINE = '[A-Za-z0-9+/=]{16,4096}';
const KEY_LABEL = '[A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,8}-----';
/** A PEM block to its end line, or its lines of base64 when the end line was truncated. */
const PRIVATE_KEY = new RegExp(
  String.raw`-----BEGIN${KEY_LABEL}(?:(?:(?!-----)[\s\S]){16,12000}-----END[A-Z ]{1,40}-----|(?:${KEY_LINE_BREAK}${BASE64_LINE}){1,200})`,
  'g',
);
/** The end of a PEM block whose start was truncated. */
const PRIVATE_KEY_END = new RegExp(`-----END${KEY_LABEL}`, 'g');
const MAX_KEY_LINES = 200;

/** In each, the `secret` group follows a prefix that stays readable. */
const PREFIXED_SECRETS = [
  /(?:hooks\.slack\.com\/(?:services|workflows|triggers)\/|discord(?:app)?\.com\/api\/webhooks\/|api\.telegram\.org\/bot|webhook\.office\.com\/webhookb2\/)(?<secret>[\w/:@-]{20,9999})/dgi,
  /[?&]code=(?<secret>[\w%.~/+=-]{20,9999})/dg, // OAuth
  /Private-Lines: \d{1,3}\n(?<secret>(?:[A-Za-z0-9+/=]{4,80}\n){1,200})/dg, // PuTTY
  /(?<secret>\$(?:2[aby]\$\d\d\$[\w./]{53}|(?:[156y]|apr1|argon2(?:id?|d))\$[\w./$=,+]{28,200}))/dg, // password hashes
];

/** Secrets that are recognizable without a name. */
export function* findSecretsByShape(text: string): Generator<Range> {
  for (const match of findMatches(ISSUED_KEY, text)) if (!NOT_A_KEY.test(match[0])) yield getMatchRange(match);
  for (const pattern of PREFIXED_SECRETS) {
    yield* findMatches(pattern, text).flatMap((match) => getGroupRange(match, 'secret') ?? []);
  }
  if (!text.includes('PRIVATE KEY')) return;
  for (const match of findMatches(PRIVATE_KEY, text))
    if (/[A-Za-z0-9+/]{16}/.test(match[0])) yield getMatchRange(match);
  for (const { index } of findMatches(PRIVATE_KEY_END, text)) {
    const start = findKeyBodyStart(text, index);
    if (index - start > 40) yield { start, end: index - 1 };
  }
}

/** The start of the lines of base64 that end just before `index`. */
function findKeyBodyStart(text: string, index: number): number {
  let start = index;
  for (let count = 0; count < MAX_KEY_LINES; count++) {
    const line = /(?:^|[\n"])([A-Za-z0-9+/=]{4,80}\n)$/.exec(text.slice(Math.max(0, start - 82), start))?.[1];
    if (!line) break;
    start -= line.length;
  }
  return start;
}
