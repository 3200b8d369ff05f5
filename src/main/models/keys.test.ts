import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { startHostedProvider } from '../testing/hosted-provider.ts';
import { sendModelRequest } from '../testing/model-request.ts';
import { startProvider } from '../testing/provider.ts';
import { findKey, saveKey } from './keys.ts';

// Mocked, so that tests never modify the developer's keychain.
const keychain = vi.hoisted(() => ({ saved: new Map(), isMissing: false }));
vi.mock('@napi-rs/keyring', () => ({
  AsyncEntry: function entry(_service, account) {
    if (keychain.isMissing) throw new Error('no secret service');
    this.getPassword = async () => keychain.saved.get(account) ?? null;
    this.setPassword = async (key) => keychain.saved.set(account, key);
    this.deleteCredential = async () => keychain.saved.delete(account);
  },
}));

const KEY = ['made', 'up', 'key'].join('-');

beforeEach(() => {
  Object.assign(keychain, { saved: new Map(), isMissing: false });
  for (const name of ['PLEAT_API_KEY', 'OPENAI_API_KEY']) vi.stubEnv(name, undefined);
});
afterEach(() => vi.unstubAllEnvs());

async function startLocalServer() {
  const server = await startProvider({ reply: () => ({ text: 'Hi' }) });
  onTestFinished(server.close);
  const getAuthorizationHeader = async () => {
    await sendModelRequest({ id: 'test', baseUrl: server.baseUrl });
    return server.requests.at(-1).headers.authorization;
  };
  return { baseUrl: server.baseUrl, getAuthorizationHeader };
}

test("a server receives its saved key or PLEAT_API_KEY, and never another endpoint's key", async () => {
  const [firstServer, secondServer] = [await startLocalServer(), await startLocalServer()];
  vi.stubEnv('OPENAI_API_KEY', KEY);
  await saveKey({ baseUrl: firstServer.baseUrl }, ` ${KEY}-one\n`);
  expect([await firstServer.getAuthorizationHeader(), await secondServer.getAuthorizationHeader()]).toEqual([
    `Bearer ${KEY}-one`,
    undefined,
  ]);
  vi.stubEnv('PLEAT_API_KEY', `${KEY}-any`);
  expect([await firstServer.getAuthorizationHeader(), await secondServer.getAuthorizationHeader()]).toEqual([
    `Bearer ${KEY}-one`,
    `Bearer ${KEY}-any`,
  ]);
});

test("a provider's environment variable overrides its saved key, and an empty key deletes the saved key", async () => {
  const endpoint = { provider: 'openai' };
  await saveKey(endpoint, KEY);
  expect((await findKey(endpoint)).source).toBe('keychain');
  vi.stubEnv('OPENAI_API_KEY', 'other');
  expect(await findKey(endpoint)).toMatchObject({ source: 'environment', key: 'other' });
  await saveKey(endpoint, '');
  expect(keychain.saved.size).toBe(0);
});

test('with no key, the failure names the environment variable and no request is sent', async () => {
  const { id, requests } = await startHostedProvider('openai', () => ({}));
  vi.stubEnv('OPENAI_API_KEY', '');
  vi.stubEnv('PLEAT_API_KEY', KEY);
  expect((await sendModelRequest({ id })).failure).toEqual({
    kind: 'auth',
    message: expect.stringContaining('OPENAI_API_KEY'),
  });
  expect(requests).toEqual([]);
});

test('a key that is an invalid header value is rejected and not quoted', async () => {
  vi.stubEnv('PLEAT_API_KEY', `${KEY}\nmore`);
  const { failure } = await sendModelRequest({ id: 'test', baseUrl: (await startLocalServer()).baseUrl });
  expect(failure.kind).toBe('auth');
  expect(failure.message).not.toContain(KEY);
  await expect(saveKey({ provider: 'openai' }, `${KEY}…`)).rejects.toMatchObject({ code: 'input' });
});

test('without a keychain, findKey returns no key and saveKey names the environment variable', async () => {
  keychain.isMissing = true;
  expect((await findKey({ provider: 'openai' })).source).toBe('none');
  await expect(saveKey({ provider: 'openai' }, KEY)).rejects.toThrow(/keychain is not available. Set OPENAI_API_KEY/);
});
