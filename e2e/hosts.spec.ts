import { once } from 'node:events';
import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, test } from './app.ts';

const SAMPLE_PATH = resolve(import.meta.dirname, '../resources/sample-session.jsonl');
const getCompactButton = (page) => page.getByRole('button', { name: 'Compact', exact: true });

async function openSample({ page }) {
  await page.getByRole('button', { name: 'Open the sample' }).click();
  await expect(getCompactButton(page)).toBeVisible();
}

test('the window and the CLI list the same sessions, across a reload and a restart', async ({ app }) => {
  await expect(app.page.getByRole('button', { name: 'Open the sample' })).toBeVisible();
  await app.runCli('import', SAMPLE_PATH);
  const [{ title }] = JSON.parse((await app.runCli('sessions', '--json')).stdout);
  await expect(app.page.getByText(title).first()).toBeVisible();
  await app.page.reload();
  await expect(getCompactButton(app.page)).toBeVisible();
  await expect(getCompactButton(await app.restart())).toBeVisible();
});

test('a chosen file is imported, and an import error has no IPC prefix', async ({ app }) => {
  const chooseFile = async (file) => {
    const chooser = app.page.waitForEvent('filechooser');
    await app.page.getByRole('button', { name: 'Import a transcript' }).first().click();
    await (await chooser).setFiles(file);
  };
  writeFileSync(join(app.home, 'recipe.txt'), 'Two eggs.');
  await chooseFile(join(app.home, 'recipe.txt'));
  await expect(app.page.getByText(/recipe\.txt.*transcript/).first()).toBeVisible();
  await expect(app.page.getByText('invoking remote method')).toHaveCount(0);
  await chooseFile(SAMPLE_PATH);
  await expect(getCompactButton(app.page)).toBeVisible();
});

test('the page has no Node, runs no injected script and reaches no other server', async ({ app }) => {
  let requestCount = 0;
  const otherServer = createServer((_request, response) => response.end(String(++requestCount))).listen(0, '127.0.0.1');
  await once(otherServer, 'listening');
  const outcome = await app.page.evaluate(async (url) => {
    document.body.append(Object.assign(document.createElement('script'), { text: 'window.hasRun = true' }));
    await new Promise((onerror) => Object.assign(new Image(), { onerror, src: url }));
    await fetch(url, { mode: 'no-cors' }).catch(() => {});
    return [typeof window.hasRun, typeof window.require, typeof window.process];
  }, `http://127.0.0.1:${otherServer.address().port}/`);
  otherServer.close();
  expect([...outcome, requestCount]).toEqual(['undefined', 'undefined', 'undefined', 0]);
});

test.describe('in a browser', () => {
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads the fixtures that a hook needs from this pattern
  test.beforeEach(({}, { project }) => test.skip(project.name !== 'chromium'));

  test('an export is downloaded', async ({ app }) => {
    await openSample(app);
    const download = app.page.waitForEvent('download');
    await app.runCommand('exportHandoff');
    expect((await download).suggestedFilename()).toMatch(/-handoff\.md$/);
    expect(await text(await (await download).createReadStream())).toMatch(/^# /);
  });

  test('the printed URL signs in one browser, whose history then contains no credential', async ({ app }) => {
    const expectSignedIn = (page) => expect(page.getByRole('button', { name: 'Open the sample' })).toBeVisible();
    const [printedUrl] = app.getPrintedUrls();
    await app.page.reload();
    await expectSignedIn(app.page);
    for (const url of [printedUrl, app.page.url(), new URL(printedUrl).origin]) {
      const secondTab = await app.page.context().newPage();
      await secondTab.goto(url);
      await expectSignedIn(secondTab);
      await secondTab.close();
    }
    await openSample(app);
    const download = app.page.waitForEvent('download');
    await app.runCommand('exportHandoff');
    await (await download).path();
    expect(await app.page.context().cookies()).toEqual([]);

    const otherBrowser = await app.page.context().browser().newPage();
    for (const url of [printedUrl, app.page.url(), (await download).url()]) {
      await otherBrowser.goto(url);
      await expect(otherBrowser.getByText('last address in the terminal')).toBeVisible();
    }
    // A credential from an earlier start must not cause a redirect loop.
    await otherBrowser.evaluate(() => localStorage.setItem('pleat-credential', 'stale'));
    await otherBrowser.goto(app.page.url());
    await expect(otherBrowser.getByText('last address in the terminal')).toBeVisible();
    await otherBrowser.goto(app.getPrintedUrls().at(-1));
    await expect(getCompactButton(otherBrowser)).toBeVisible();
  });

  test("the URL on a launched browser's command line is single-use", async ({ app }) => {
    test.skip(process.platform !== 'linux');
    const [browserScript, argumentFile] = [join(app.home, 'browser'), join(app.home, 'argument')];
    writeFileSync(browserScript, `#!/bin/sh\necho "$1" > '${argumentFile}'`, { mode: 0o755 });
    writeFileSync(argumentFile, '');
    // No Electron binary and no registered browser exist under these directories.
    const emptyDirectories = { ELECTRON_OVERRIDE_DIST_PATH: app.home, XDG_DATA_DIRS: app.home };
    Object.assign(app.env, { DISPLAY: 'none', BROWSER: browserScript, ...emptyDirectories });
    const command = app.runCli();
    try {
      await expect.poll(() => readFileSync(argumentFile, 'utf8')).toMatch(/^http.*\n/);
      for (const expectedText of ['Open the sample', 'last address in the terminal']) {
        const page = await app.page.context().browser().newPage();
        await page.goto(readFileSync(argumentFile, 'utf8').trim());
        await expect(page.getByText(expectedText)).toBeVisible();
      }
    } finally {
      command.kill();
    }
    expect((await command).stdout).not.toBe(readFileSync(argumentFile, 'utf8').trim());
  });

  test('a lost connection is shown, and reconnecting refetches the sessions', async ({ app }) => {
    let socket = null;
    let isDisconnected = false;
    await app.page.routeWebSocket(/\/socket/, (route) => {
      socket = route;
      if (isDisconnected) route.close();
      else route.connectToServer();
    });
    await app.page.reload();
    await expect(app.page.getByRole('button', { name: 'Open the sample' })).toBeVisible();
    isDisconnected = true;
    await socket.close();
    const banner = app.page.getByText('The connection to Pleat was lost');
    await expect(banner).toBeVisible();
    await app.runCli('import', SAMPLE_PATH);
    const [{ title }] = JSON.parse((await app.runCli('sessions', '--json')).stdout);
    isDisconnected = false;
    await expect(banner).toBeHidden();
    await expect(app.page.getByText(title).first()).toBeVisible();
  });
});

test.describe('on the desktop', () => {
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads the fixtures that a hook needs from this pattern
  test.beforeEach(({}, { project }) => test.skip(project.name !== 'electron'));

  test('the window stays on its page, and opens only web links externally', async ({ app: { electron, page } }) => {
    await electron.evaluate(({ shell }) => {
      globalThis.openedUrls = [];
      shell.openExternal = async (url) => globalThis.openedUrls.push(url);
    });
    await page.evaluate(() => {
      for (const url of ['file:///', 'other-app://run', 'http://127.0.0.1:1/opened']) window.open(url);
      location.href = 'http://127.0.0.1:1/followed';
    });
    await expect
      .poll(() => electron.evaluate(() => globalThis.openedUrls))
      .toEqual(['http://127.0.0.1:1/opened', 'http://127.0.0.1:1/followed']);
    expect(
      await electron.evaluate(({ webContents }) =>
        webContents
          .getAllWebContents()
          .map((contents) => ({ url: contents.getURL(), ...contents.getLastWebPreferences() })),
      ),
    ).toMatchObject([{ url: 'pleat://app/', sandbox: true, contextIsolation: true, nodeIntegration: false }]);
  });

  test('the page gets no permission and no file outside its own', async ({ app: { electron, page } }) => {
    expect(await page.evaluate(() => Notification.requestPermission())).toBe('denied');
    const fetchStatusCode = (path) =>
      electron.evaluate(async ({ net }, url) => (await net.fetch(url)).status, `pleat://app${path}`);
    for (const path of ['/..%2f..%2fpackage.json', '/assets/..%2f..%2fmain%2findex.js'])
      expect(await fetchStatusCode(path)).toBe(404);
    expect(await fetchStatusCode('/index.html')).toBe(200);
  });

  test('another page with the same preload is rejected', async ({ app: { electron } }) => {
    const response = await electron.evaluate(async ({ BrowserWindow, app }) => {
      const webPreferences = { preload: `${app.getAppPath()}/out/preload/index.cjs` };
      const foreignWindow = new BrowserWindow({ show: false, webPreferences });
      await foreignWindow.loadURL('data:text/html,stranger');
      return foreignWindow.webContents.executeJavaScript('window.pleat.call("listSessions")');
    });
    expect(response).toMatchObject({ error: { message: 'The IPC sender is not the main frame of the Pleat page.' } });
  });

  test('the menu saves an export at the path from the save dialog', async ({ app }) => {
    await openSample(app);
    const filePath = join(app.home, 'saved.md');
    await app.electron.evaluate(({ dialog }, filePath) => {
      dialog.showSaveDialog = async () => ({ canceled: false, filePath });
    }, filePath);
    await app.runCommand('exportHandoff');
    await expect.poll(() => existsSync(filePath)).toBe(true);
    expect(readFileSync(filePath, 'utf8')).toMatch(/^# /);
  });

  test('a file dialog opens in the last used directory, also after a restart', async ({ app }) => {
    const [workspace, exportDirectory] = [join(app.home, 'project'), join(app.home, 'exports')];
    for (const directory of [workspace, exportDirectory]) mkdirSync(directory);
    await openSample(app);
    async function getDefaultPaths() {
      await app.electron.evaluate(
        ({ dialog }, result) => {
          globalThis.defaultPaths = [];
          dialog.showOpenDialog = dialog.showSaveDialog = async (_window, { defaultPath }) => {
            globalThis.defaultPaths.push(defaultPath);
            return result;
          };
        },
        { canceled: false, filePaths: [workspace], filePath: join(exportDirectory, 'saved.md') },
      );
      await app.page.evaluate(async () => {
        await window.pleat.pickDirectory();
        await window.pleat.saveExport((await window.pleat.call('listSessions')).value[0].id, 'handoff');
      });
      return app.electron.evaluate(() => globalThis.defaultPaths);
    }
    await getDefaultPaths();
    await app.restart();
    expect(await getDefaultPaths()).toEqual([workspace, expect.stringContaining(exportDirectory)]);
  });

  test('a slow shell profile does not delay the window, and its keys are found', async ({ app }) => {
    const profile = 'while [ -d ~ ] && [ ! -e ~/continue ]; do sleep 0.1; done; export OPENAI_API_KEY=not-a-real-key';
    writeFileSync(join(app.home, '.bash_profile'), profile);
    Object.assign(app.env, { TERM: 'linux', SHELL: '/bin/bash' });
    const page = await app.restart();
    await expect(page.getByRole('button', { name: 'Open the sample' })).toBeVisible();
    await page.evaluate(() => {
      window.keyStatus = window.pleat.call('getKeyStatus', { endpoint: { provider: 'openai' } });
    });
    writeFileSync(join(app.home, 'continue'), '');
    expect(await page.evaluate(() => window.keyStatus)).toMatchObject({ value: { source: 'environment' } });
  });

  test('a shell profile that fails is reported', async ({ app }) => {
    writeFileSync(join(app.home, '.bash_profile'), 'while [ -d ~ ] && [ ! -e ~/continue ]; do sleep 0.1; done; exit 3');
    Object.assign(app.env, { TERM: 'linux', SHELL: '/bin/bash' });
    await app.restart();
    await app.electron.evaluate(({ dialog }) => {
      dialog.showMessageBox = async (_window, { detail }) => (globalThis.detail = detail);
    });
    writeFileSync(join(app.home, 'continue'), '');
    await expect.poll(() => app.electron.evaluate(() => globalThis.detail)).toContain('/bin/bash exited with status 3');
  });

  test('size and theme are persisted, the ledger is closed, and the profile is in the data directory', async ({
    app,
  }) => {
    const bounds = { x: 20, y: 30, width: 900, height: 600 };
    const getWindowState = () =>
      app.electron.evaluate(({ BrowserWindow, nativeTheme }) => [
        BrowserWindow.getAllWindows()[0].getSize(),
        nativeTheme.themeSource,
      ]);
    await app.electron.evaluate(
      ({ BrowserWindow }, newBounds) => BrowserWindow.getAllWindows()[0].setBounds(newBounds),
      bounds,
    );
    await app.page.evaluate(() => window.pleat.call('saveSettings', { theme: 'dark' }));
    await expect.poll(getWindowState).toEqual([[900, 600], 'dark']);
    await app.restart();
    expect(await getWindowState()).toEqual([[900, 600], 'dark']);

    await app.electron.close();
    expect(readdirSync(app.dataDir)).toContain('window');
    expect(readdirSync(app.dataDir)).not.toContain('ledger.db-wal');
    expect(readdirSync(app.home, { recursive: true }).filter((path) => /pleat\//i.test(path))).toEqual([]);
  });

  /** Resolves once the loss notification is shown. It is stored as `globalThis.notification` in the main process. */
  async function causeLoss(app) {
    const lines = readFileSync(SAMPLE_PATH, 'utf8').split(/(?<=\n)/);
    const boundaryIndex = lines.findIndex((line) => line.includes('compact_boundary'));
    const path = join(app.home, 'live', 'session.jsonl');
    mkdirSync(join(app.home, 'live'));
    writeFileSync(path, lines.slice(0, boundaryIndex).join(''));
    await app.electron.evaluate(({ Notification }) => {
      Notification.isSupported = () => true;
      Notification.prototype.show = function () {
        globalThis.notification = this;
      };
    });
    await app.page.evaluate((path) => window.pleat.call('importFile', { path, follow: true }), path);
    appendFileSync(path, lines.slice(boundaryIndex).join(''));
    await expect.poll(() => app.electron.evaluate(() => globalThis.notification?.body)).toMatch(/\w/);
  }

  test('when the notification fails, the window is reopened with the loss and flashes its frame', async ({ app }) => {
    await causeLoss(app);
    await app.electron.evaluate(async ({ app, BrowserWindow }) => {
      // As on macOS, where the app keeps running after its window closes.
      app.removeAllListeners('window-all-closed').on('window-all-closed', () => {});
      const [window] = BrowserWindow.getAllWindows();
      await new Promise((resolve) => window.once('closed', resolve).close());
      app.on('browser-window-created', (_event, createdWindow) => {
        createdWindow.isFocused = () => false;
        createdWindow.flashFrame = (isOn) => (globalThis.hasFlashed ||= isOn);
      });
    });
    const reopenedWindow = app.electron.waitForEvent('window');
    await app.electron.evaluate(() => globalThis.notification.emit('failed', {}, 'Notifications are not allowed'));
    await expect((await reopenedWindow).getByText('lost something')).toBeVisible();
    expect(await app.electron.evaluate(() => globalThis.hasFlashed)).toBe(true);
  });

  test('a loss in a followed transcript is notified, and a click opens the checkpoint', async ({ app }) => {
    await causeLoss(app);
    await app.electron.evaluate(() => globalThis.notification.emit('click'));
    await expect(app.page.getByRole('heading', { name: /^Checkpoint/ }).first()).toBeVisible();
  });
});
