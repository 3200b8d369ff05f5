import { startProvider } from '../src/main/testing/provider.ts';
import { PROXIED_HOST, startProxy, startTlsServer } from '../src/main/testing/proxy.ts';
import { expect, getButton, test } from './agent.ts';

async function startServers(app, proxyOptions?) {
  const provider = await startProvider({ reply: () => ({ text: 'OK' }) });
  const tlsServer = await startTlsServer(Number(new URL(provider.baseUrl).port), app.home);
  const proxy = await startProxy(proxyOptions);
  return {
    proxy,
    caPath: tlsServer.caPath,
    baseUrl: `https://${PROXIED_HOST}:${tlsServer.port}/v1`,
    close: () => Promise.all([proxy, tlsServer, provider].map((server) => server.close())),
  };
}

async function testConnection(page, baseUrl) {
  await getButton(page, 'Settings').click();
  await page.getByLabel('Provider').selectOption('Another server');
  await page.getByLabel('Server address').fill(baseUrl);
  await page.getByRole('combobox', { name: 'Model' }).fill('test');
  await getButton(page, 'Test connection').click();
  return page.getByRole('dialog').getByRole('status');
}

test('HTTPS_PROXY with credentials and NODE_EXTRA_CA_CERTS reach a server with a private authority', async ({
  app,
}) => {
  const { proxy, caPath, baseUrl, close } = await startServers(app, { credentials: 'ada:made-up' });
  app.env.HTTPS_PROXY = `http://ada:made-up@${proxy.address}`;
  await expect(await testConnection(await app.restart(), baseUrl)).toContainText('certificate is not trusted');

  app.env.NODE_EXTRA_CA_CERTS = caPath;
  const status = await testConnection(await app.restart(), baseUrl);
  await expect(status).toContainText('It answers.');

  proxy.close();
  await getButton(app.page, 'Test connection').click();
  await expect(status).toContainText(`through the proxy ${proxy.address} (from HTTPS_PROXY) failed`);
  await close();
});

test("the desktop app follows the system's PAC script, and reads NODE_EXTRA_CA_CERTS after startup", async ({
  app,
}) => {
  test.skip(!app.electron, 'Only the desktop app reads the system proxy settings.');
  const { proxy, caPath, baseUrl, close } = await startServers(app);
  const script = `function FindProxyForURL(url, host) { return host == '${PROXIED_HOST}' ? 'PROXY ${proxy.address}' : 'DIRECT'; }`;
  // A packaged app starts without the variable, and then receives it from the login shell.
  await app.electron.evaluate(
    ({ session }, [path, pacScript]) => {
      process.env.NODE_EXTRA_CA_CERTS = path;
      return session.defaultSession.setProxy({ pacScript });
    },
    [caPath, `data:application/x-ns-proxy-autoconfig;base64,${btoa(script)}`],
  );
  await expect(await testConnection(app.page, baseUrl)).toContainText('It answers.');
  expect(proxy.requestLines).toContain(`CONNECT ${new URL(baseUrl).host}`);
  await close();
});
