import { once } from 'node:events';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { request } from 'node:http';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { createBirpc } from 'birpc';
import { execa } from 'execa';
import { expect, onTestFinished, test, vi } from 'vitest';
import { WebSocket } from 'ws';
import { openKernel } from '../../kernel/index.ts';
import { RESOURCES_DIR } from '../../paths.ts';
import { canMountTmpfs, mountTmpfs } from '../../testing/tmpfs.ts';
import { serveWeb } from './server.ts';

async function startWebHost() {
  const directory = mkdtempSync(join(tmpdir(), 'pleat-web-'));
  const rendererDir = join(directory, 'page');
  mkdirSync(join(rendererDir, 'assets'), { recursive: true });
  writeFileSync(join(rendererDir, 'index.html'), 'the page');
  writeFileSync(join(rendererDir, 'assets', 'app.js'), 'the script');
  const kernel = openKernel({ dataDir: directory, resourcesDir: RESOURCES_DIR });
  const nextUrls = [];
  const host = await serveWeb(kernel, { port: 0, rendererDir, onNextUrl: (url) => nextUrls.push(url) });
  onTestFinished(async () => {
    await host.close();
    await kernel.close();
    rmSync(directory, { recursive: true });
  });
  const { origin, port, hostname } = new URL(host.url);

  async function sendRequest(path, { body, ...options } = {}) {
    const clientRequest = request({ hostname, port, path, ...options }).end(body);
    const [response] = await once(clientRequest, 'response');
    return { status: response.statusCode, headers: response.headers, body: await text(response) };
  }
  const sendPost = (path, { headers, body } = {}) =>
    sendRequest(path, { method: 'POST', headers: { origin, ...headers }, body });
  const signIn = (url) => sendPost(`/sign-in${new URL(url).search}`);
  const search = `?token=${JSON.parse((await signIn(host.createLaunchUrl())).body).value}`;
  const uploadFile = (name, body, headers) =>
    sendPost(`/upload${search}&name=${encodeURIComponent(name)}`, { headers, body });
  const createDownloadPath = async (session) =>
    JSON.parse((await sendPost(`/export${search}&session=${session}&format=jsonl`)).body).value;

  async function connectSocket({ query = search, headers = { origin } } = {}) {
    const socket = new WebSocket(`ws://${hostname}:${port}/socket${query}`, { headers });
    await once(socket, 'open');
    const pushes = [];
    const rpc = createBirpc(
      { push: (message) => pushes.push(message) },
      {
        post: (data) => socket.send(data),
        on: (receive) => socket.on('message', receive),
        serialize: JSON.stringify,
        deserialize: JSON.parse,
      },
    );
    return { socket, rpc, pushes };
  }
  const requests = { sendRequest, sendPost, signIn, uploadFile, createDownloadPath, connectSocket };
  return { kernel, host, nextUrls, rendererDir, origin, port, hostname, search, ...requests };
}

test('the page is served on loopback, with a content security policy that blocks other origins', async () => {
  const { sendRequest, host, hostname } = await startWebHost();
  const { status, headers, body } = await sendRequest(`/${new URL(host.url).search}`);
  expect([hostname, status, body]).toEqual(['127.0.0.1', 200, 'the page']);
  expect(headers['content-security-policy']).toMatch(/^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/);
  expect(headers['referrer-policy']).toBe('no-referrer');
  expect((await sendRequest('/assets/app.js', { headers: { range: 'bytes=5-2' } })).body).toBe('the script');
  expect((await sendRequest('/assets/../../ledger.db')).status).toBe(404);
});

test('every route rejects an invalid token, origin or host', async () => {
  const { sendRequest, connectSocket, search, origin, port } = await startWebHost();
  const reboundHost = `elsewhere.test:${port}`;
  for (const { query = search, headers = { origin } } of [
    { query: '?' },
    { query: `${search}x` },
    { headers: { origin: 'http://elsewhere.test' } },
    { headers: { origin: 'http://127.0.0.1:1' } },
    { headers: { origin: 'null' } },
    { headers: { origin: `http://${reboundHost}`, host: reboundHost } },
  ]) {
    for (const path of ['/sign-in', '/export', '/upload']) {
      expect((await sendRequest(path + query, { method: 'POST', headers, body: 'x' })).status).toBe(403);
    }
    await expect(connectSocket({ query, headers })).rejects.toThrow('403');
  }
  expect((await sendRequest('/app', { headers: { host: reboundHost } })).status).toBe(403);
  await expect(connectSocket({ headers: {} })).rejects.toThrow('403');
});

test('a URL signs in once, and then shows how to get a new one', async () => {
  const { host, signIn } = await startWebHost();
  for (const url of [host.url, host.createLaunchUrl()]) {
    // A readiness check does not redeem the token.
    expect(await (await fetch(url)).text()).toBe('the page');
    const responses = await Promise.all([signIn(url), signIn(url), signIn(url)]);
    expect(responses.map(({ status }) => status).sort()).toEqual([200, 403, 403]);
    expect(responses.some(({ headers }) => headers['set-cookie'])).toBe(false);
    const page = await fetch(url);
    expect([page.status, await page.text()]).toEqual([403, expect.stringContaining('last address in the terminal')]);
  }
});

test('the token in a URL authorizes nothing but the sign-in', async () => {
  const { host, sendPost, connectSocket, sendRequest } = await startWebHost();
  const query = new URL(host.url).search;
  await expect(connectSocket({ query })).rejects.toThrow('403');
  for (const path of ['/export', '/upload']) expect((await sendPost(path + query)).status).toBe(403);
  expect((await sendRequest(`/download${query}`)).status).toBe(403);
});

test('a launch URL expires, and the printed URL is valid until it is used and replaced', async () => {
  const { host, signIn, nextUrls } = await startWebHost();
  const launchUrl = host.createLaunchUrl();
  vi.setSystemTime(Date.now() + 121_000);
  onTestFinished(() => vi.useRealTimers());
  expect([(await fetch(launchUrl)).status, (await signIn(launchUrl)).status, nextUrls]).toEqual([403, 403, []]);
  vi.setSystemTime(Date.now() + 30 * 86_400_000);
  expect((await signIn(host.url)).status).toBe(200);
  expect((await signIn(nextUrls[0])).status).toBe(200);
  expect(new Set([host.url, ...nextUrls]).size).toBe(3);
});

const canSwitchAccount = process.platform === 'linux' && process.getuid() === 0;

test.runIf(canSwitchAccount)('another account can use the printed URL, but not a launch URL', async () => {
  const { host, origin, signIn } = await startWebHost();
  async function getStatusAsNobody(url) {
    const script = `process.setuid(65534);
      const options = { method: 'POST', headers: { origin: '${origin}' } };
      console.log(String((await fetch('${origin}/sign-in${new URL(url).search}', options)).status));`;
    return Number((await execa(process.execPath, ['--input-type=module', '--eval', script])).stdout);
  }
  const launchUrl = host.createLaunchUrl();
  expect(await getStatusAsNobody(launchUrl)).toBe(403);
  expect((await signIn(launchUrl)).status).toBe(200);
  // A forwarded port may be served by any account.
  expect(await getStatusAsNobody(host.url)).toBe(200);
});

test('an RPC call returns its result or an error, and pushes are delivered', async () => {
  const { rpc, pushes } = await (await startWebHost()).connectSocket();
  const { value } = await rpc.call('importSample', undefined);
  expect(await rpc.call('listSessions', undefined)).toMatchObject({ value: [{ id: value.session }] });
  await vi.waitFor(() => expect(pushes).toContainEqual({ kind: 'sessions' }));
  expect(await rpc.call('getStatus', { session: 'nobody' })).toEqual({
    error: { code: 'input', message: expect.stringContaining('no session') },
  });
  expect(await rpc.call('listEvents', { session: value.session, from: 'one' })).toMatchObject({
    error: { code: 'input' },
  });
  expect(await rpc.call('constructor', {})).toMatchObject({ error: { code: 'input' } });
});

test.each(['not json', 'null'])('the message %j closes its own socket and no other', async (message) => {
  const { connectSocket } = await startWebHost();
  const [invalidClient, validClient] = [await connectSocket(), await connectSocket()];
  invalidClient.socket.send(message);
  expect((await once(invalidClient.socket, 'close'))[0]).toBe(1007);
  expect(await validClient.rpc.call('listSessions')).toEqual({ value: [] });
});

test('an upload is private, and is deleted after its import', async () => {
  const { uploadFile, connectSocket } = await startWebHost();
  const sample = join(RESOURCES_DIR, 'sample-session.jsonl');
  const path = JSON.parse((await uploadFile('../会话.jsonl', readFileSync(sample))).body).value;
  expect(basename(path)).toBe('__会话.jsonl');
  if (process.platform !== 'win32') expect(statSync(dirname(path)).mode & 0o077).toBe(0);
  const { rpc } = await connectSocket();
  expect(await rpc.call('importFile', { path })).toMatchObject({ value: { format: 'claude-code' } });
  expect(existsSync(dirname(path))).toBe(false);
  await rpc.call('importFile', { path: sample });
  expect(existsSync(sample)).toBe(true);
});

test('an upload over the size limit is rejected unread, and unused uploads are deleted on close', async () => {
  const { uploadFile, host } = await startWebHost();
  const path = JSON.parse((await uploadFile('unused', 'x')).body).value;
  const response = await uploadFile('huge', 'x', { 'content-length': 3 * 2 ** 30 });
  expect(response).toMatchObject({ status: 400, body: expect.stringContaining('at most') });
  await host.close();
  expect(existsSync(path)).toBe(false);
});

test.runIf(canMountTmpfs())('an upload to a full disk reports ENOSPC and leaves no file', async () => {
  const { uploadFile } = await startWebHost();
  const { directory } = mountTmpfs(64 * 1024);
  vi.stubEnv('TMPDIR', directory);
  onTestFinished(() => vi.unstubAllEnvs());
  for (const byteCount of [65 * 1024, 32 * 2 ** 20]) {
    const { status, body } = await uploadFile('large.jsonl', Buffer.alloc(byteCount));
    expect([status, JSON.parse(body).error.message]).toEqual([500, expect.stringMatching(/large\.jsonl.*ENOSPC/)]);
    expect(readdirSync(directory)).toEqual([]);
  }
});

test('an export that fails midway aborts its download', async () => {
  const { kernel, sendRequest, createDownloadPath } = await startWebHost();
  const { session } = await kernel.api.importSample();
  kernel.export = async function* () {
    yield 'first line\n';
    throw new Error('disk I/O error');
  };
  await expect(sendRequest(await createDownloadPath(session))).rejects.toMatchObject({ code: 'ECONNRESET' });
});

test('an export downloads once, under a file name derived from the title', async () => {
  const { kernel, sendRequest, sendPost, search, createDownloadPath } = await startWebHost();
  const { session } = await kernel.api.importSample();
  await kernel.api.updateSession({ session, title: 'Fix "retry"; naïve/loop' });
  const path = await createDownloadPath(session);
  const { headers, body } = await sendRequest(path);
  expect((await sendRequest(path)).status).toBe(403);
  expect(headers['content-disposition']).toBe("attachment; filename*=UTF-8''fix-retry-na%C3%AFve-loop-ledger.jsonl");
  expect(body).toBe(await text(kernel.export(session, 'jsonl')));
  expect((await sendPost(`/export${search}&session=nobody&format=jsonl`)).status).toBe(400);
});

test('the error for a port in use names the port', async () => {
  const { kernel, port, rendererDir } = await startWebHost();
  await expect(serveWeb(kernel, { port: Number(port), rendererDir })).rejects.toThrow(`port ${port}: it is in use`);
});
