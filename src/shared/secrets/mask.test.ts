import { expect, test } from 'vitest';
import { maskSecrets } from './mask.ts';

const KEY = ['Zq81', 'mWx4', 'Lp07', 'vTn3', 'Hc9r', 'Ye52', 'Ub6d', 'Kf0s'].join('');
const HEX = '0123456789abcdef'.repeat(2);

function expectMasked(form, value) {
  for (const encode of [(text) => text, (text) => JSON.stringify(`a\n${text}\n`)]) {
    expect(maskSecrets(encode(form.replace('§', () => value)))).toBe(encode(form.replace('§', '[masked]')));
  }
}

const VALUES = [
  ...['marmalade', 'Autumn.Is.Here', 'damp.otter.fog', '7305', 'q7z', 'green kettle', 'Green Kettle Song'],
  ...['open(door', 'open(door)', 'salt&vinegar', 'one;two', '$ilverfish', 'sha#rp', 'süßeBirne', 'ёжик', 'test-pilot'],
];

test.each([
  'API_KEY_PROD=§\nPORT=1',
  'export GITLAB_TOKEN_RO=§',
  'DB_PASSWORD="§"',
  'mail.password=§',
  '[mail]\nuser = ann\npassword = §\nport = 25',
  '[mail]\n;api_key = §',
  'apiKey: string = "§"',
  '**Password:** §',
  '<password>§</password>',
  '- name: API_TOKEN\n  value: §',
  '{"name":"API_KEY","value":"§"}',
  "define('DB_PASSWORD', '§');",
  "CREATE ROLE app WITH PASSWORD '§';",
  "CREATE USER app IDENTIFIED BY '§';",
  'My password is "§"',
  'my password is § and it is rejected',
])('masks any value in %j', (form) => {
  for (const value of VALUES) expectMasked(form, value);
});

test.each([
  ['host, password = "example", "§"', 'Kettl3song'],
  ['API_TOKEN = (\n  "§"\n)', KEY],
  ['Recovery Key 3: §', KEY],
  ['"API_SECRET" = "[masked]" -> "§"', KEY],
  ['Content-Disposition: form-data; name="password"\n\n§\n--boundary', 'marmalade'],
  ['GRAPH_AUTH=admin/§', 'marmalade4'],
  ['tracker.login(key="§")', HEX],
  ['{"gitlab-oauth": {"example.com": "§"}}', HEX],
  ['Fernet(b"§")', KEY],
  ['Bot("§")', `123456789:AA${KEY}x`],
  ['mail.login("ann@example.com", "§")', 'abcd efgh ijkl mnop'],
  ['sign in as ann with password § first', 'marmalade'],
  ['ALTER USER app IDENTIFIED BY § ACCOUNT UNLOCK', 'Kettl3song'],
  ['db:\n  password: §', 'Autumn.Is.Near'],
  ['Cookie: sid=§; theme=dark', 'marmalade'],
  ['PGPASSWORD=§ psql shop', 'marmalade'],
  ['API_KEY=§ ./deploy now', 'marmalade'],
  ['https://access-token:§@example.com/repo.git', KEY],
])('masks only the value in %j', expectMasked);

test.each([
  'LED_PIN=13\nPASS=0\nSKIP_PASSWORD=1\nTOKEN_REFRESH_DAYS=365',
  'DB_PASSWORD=$db_password\nAPI_KEY=test-key\nPRIVATE_KEY=/etc/ssl/server',
  'password=args.password',
  'password = form.data',
  '[dependencies]\njsonwebtoken = "8.1.0"',
  '<string name="password">Enter your password</string>',
  '**Password:** ask the administrator',
  'My password is not accepted, and my password is stored in the keychain.',
  'sign in as ann with password authentication',
  'CREATE TABLE users (password VARCHAR(128))',
  "'password' => 'required|string|max:64'",
  'pg_dump --no-password shop_v3 -p 5432',
  'existingSecret: redis-credentials',
  "const SET_PASSWORD = 'user/SET_PASSWORD';",
  `restored from key: Windows-pip-${HEX}`,
  'PublicKeyToken=0123456789abcdef',
])('does not mask %j', (text) => {
  expect(maskSecrets(text)).toBe(text);
});
