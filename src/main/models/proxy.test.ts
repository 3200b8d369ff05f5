import { copyFileSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { ask } from '../testing/ask.ts';
import { commandLine } from '../testing/command.ts';
import { isInstalled } from '../testing/programs.ts';
import { startProvider } from '../testing/provider.ts';
import { PROXIED_HOST, startProxy, startSocksProxy, startTlsServer } from '../testing/proxy.ts';
import { findProxy, setSystemProxyResolver } from './proxy.ts';
import { listModels } from './server.ts';

const PASSWORD = 'made-up p@ss/word';
const USER_INFO = `ada:${encodeURIComponent(PASSWORD)}`;

beforeEach(() => {
  for (const name of Object.keys(process.env)) if (/_proxy$/i.test(name)) vi.stubEnv(name, undefined);
});
afterEach(() => {
  vi.unstubAllEnvs();
  setSystemProxyResolver(undefined);
});

async function closeAfterTest(starting) {
  const server = await starting;
  onTestFinished(server.close);
  return server;
}

async function startModelServer() {
  const provider = await closeAfterTest(startProvider({ reply: () => ({ text: 'Done.' }) }));
  const port = Number(new URL(provider.baseUrl).port);
  return { ...provider, port, choice: { id: 'test', baseUrl: `http://${PROXIED_HOST}:${port}/v1` } };
}

describe('requests', () => {
  test.each(['http_proxy', 'HTTP_PROXY', 'all_proxy', 'ALL_PROXY'])('%s applies to calls and lists', async (name) => {
    const { choice } = await startModelServer();
    const proxy = await closeAfterTest(startProxy({ credentials: `ada:${PASSWORD}` }));
    vi.stubEnv(name, `http://${USER_INFO}@${proxy.address}`);
    expect((await ask(choice)).parts).toEqual([{ type: 'text', text: 'Done.' }]);
    expect(await listModels({ baseUrl: choice.baseUrl })).toEqual(['test']);
    expect(proxy.requestLines).toEqual([`POST ${choice.baseUrl}/chat/completions`, `GET ${choice.baseUrl}/models`]);
  });

  test('a loopback server bypasses the proxy', async () => {
    const { baseUrl } = await startModelServer();
    const proxy = await closeAfterTest(startProxy());
    vi.stubEnv('HTTP_PROXY', proxy.address);
    expect(await ask({ id: 'test', baseUrl })).not.toHaveProperty('failure');
    expect(proxy.requestLines).toEqual([]);
  });

  test.each([
    ['http', { credentials: 'ada:other' }, 'HTTP 407'],
    ['https', { credentials: 'ada:other' }, 'HTTP 407'],
    ['http', { errorStatus: 403 }, 'HTTP 403'],
    ['https', { errorStatus: 502 }, 'HTTP 502'],
    ['https', { isClosed: true }, 'nothing is listening'],
  ])('an error for %s through %j names the proxy and not its credentials', async (scheme, options, cause) => {
    const proxy = await closeAfterTest(startProxy(options));
    if (options.isClosed) proxy.close();
    vi.stubEnv('ALL_PROXY', `http://${USER_INFO}@${proxy.address}`);
    const baseUrl = `${scheme}://${PROXIED_HOST}/v1`;
    const messages = [
      (await ask({ id: 'test', baseUrl })).failure.message,
      await listModels({ baseUrl }).catch((error) => error.message),
    ];
    for (const message of messages) {
      expect(message).toContain(`${PROXIED_HOST} through the proxy ${proxy.address} (from ALL_PROXY) failed`);
      expect(message).toContain(cause);
      expect(message).not.toMatch(/ada|made-up/);
    }
  });

  test.each(['http://ada:made-up/x@127.0.0.1:1', 'http://ada:1#made-up@127.0.0.1:1', 'ftp://ada:made-up@127.0.0.1:1'])(
    'the invalid proxy %s is reported by the name of its variable',
    async (value) => {
      vi.stubEnv('HTTP_PROXY', value);
      const { failure } = await ask((await startModelServer()).choice);
      expect(failure.message).toContain('the proxy in HTTP_PROXY is not');
      expect(failure.message).not.toMatch(/ada|made-up/);
    },
  );
});

describe('selection', () => {
  test.each([
    ['*', 'https://a.example', true],
    ['other.example, A.example', 'https://a.example', true],
    ['.a.example', 'https://api.a.example', true],
    ['*.a.example', 'https://api.a.example', true],
    ['a.example', 'https://data.example', false],
    ['a.example:443', 'https://a.example', true],
    ['a.example:8443', 'https://a.example', false],
    ['192.0.2.0/24', 'http://192.0.2.7:8000', true],
    ['192.0.2.0/30,192.0.2.0/99,2.7', 'http://192.0.2.7', false],
    ['2001:db8::/32', 'http://[2001:db8::7]', true],
    ['[2001:db8::7]:80', 'http://[2001:db8::7]', true],
    [',,', 'https://a.example', false],
  ])('NO_PROXY=%s excludes %s: %s', async (value, url, isExcluded) => {
    vi.stubEnv('ALL_PROXY', 'proxy.example:3128');
    for (const name of ['no_proxy', 'NO_PROXY']) {
      vi.stubEnv(name, value);
      expect((await findProxy(new URL(url)))?.uri).toBe(isExcluded ? undefined : 'http://proxy.example:3128');
      vi.stubEnv(name, undefined);
    }
  });

  test("the system's proxy applies when no variable does", async () => {
    setSystemProxyResolver(async (url) => (url.includes('intranet') ? 'DIRECT' : 'PROXY system.example:8080;DIRECT'));
    vi.stubEnv('HTTP_PROXY', 'http://variable.example');
    const urls = ['https://a.example', 'http://a.example', 'https://intranet.example', 'https://localhost'];
    const uris = await Promise.all(urls.map(async (url) => (await findProxy(new URL(url)))?.uri));
    expect(uris).toEqual(['http://system.example:8080', 'http://variable.example', undefined, undefined]);
  });
});

describe.runIf(isInstalled('openssl'))('TLS in the command', () => {
  async function setUpCommand() {
    const command = commandLine();
    const { port, caPath } = await closeAfterTest(startTlsServer((await startModelServer()).port, command.home));
    const runTurn = async (host, variables) => {
      Object.assign(command.env, variables);
      return (await command.json('run', 'Go', '--model', 'test', '--base-url', `https://${host}:${port}/v1`)).value;
    };
    return { ...command, port, caPath, runTurn };
  }

  test.each(['https_proxy', 'HTTPS_PROXY'])('%s tunnels to a server with a private authority', async (name) => {
    const { runTurn, port, caPath } = await setUpCommand();
    const proxy = await closeAfterTest(startProxy({ credentials: `ada:${PASSWORD}` }));
    const variables = { [name]: `http://${USER_INFO}@${proxy.address}`, NODE_EXTRA_CA_CERTS: caPath };
    expect(await runTurn(PROXIED_HOST, variables)).toMatchObject({ status: 'completed', text: 'Done.' });
    expect(proxy.requestLines).toContain(`CONNECT ${PROXIED_HOST}:${port}`);
  });

  test('a SOCKS5 proxy resolves the name and tunnels', async () => {
    const { runTurn, caPath } = await setUpCommand();
    const { address } = await closeAfterTest(startSocksProxy());
    const variables = { ALL_PROXY: `socks5h://${address}`, SSL_CERT_FILE: caPath };
    expect(await runTurn(PROXIED_HOST, variables)).toMatchObject({ status: 'completed' });
  });

  test.runIf(process.platform === 'linux')("an authority in the system's trust store is trusted", async () => {
    const { runTurn, caPath, home } = await setUpCommand();
    mkdirSync(join(home, 'certs'));
    copyFileSync(caPath, join(home, 'certs', 'private.pem'));
    expect(await runTurn('127.0.0.1', { SSL_CERT_DIR: join(home, 'certs') })).toMatchObject({ status: 'completed' });
  });

  test('an unknown authority is rejected, and the error says how to trust it', async () => {
    const { port } = await setUpCommand();
    const { failure } = await ask({ id: 'test', baseUrl: `https://127.0.0.1:${port}/v1` });
    expect(failure.message).toMatch(/certificate is not trusted.*NODE_EXTRA_CA_CERTS/);
  });
});
