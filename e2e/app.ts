import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { _electron, test as base, type ElectronApplication, type Page } from '@playwright/test';
import { execa } from 'execa';
import { COMMANDS, type Command } from '../src/shared/commands.ts';
import { APP_PATH } from '../src/shared/web-sign-in.ts';

export { expect } from '@playwright/test';

const ROOT = resolve(import.meta.dirname, '..');
const LAUNCHER_PATH = join(ROOT, 'bin', 'pleat.js');
/** No other variable is inherited, so that no test can read the developer's keys or sessions. */
const INHERITED_VARIABLES = ['PATH', 'DISPLAY', 'XAUTHORITY', 'LANG', 'SystemRoot'];

interface RunningApp {
  page: Page;
  /** Only in the `electron` project. */
  electron?: ElectronApplication;
  /** Only in a browser: every URL that `pleat web` has printed, oldest first. */
  getPrintedUrls?(): string[];
  stop(): Promise<void>;
}

export interface App extends Omit<RunningApp, 'stop'> {
  dataDir: string;
  /** An empty directory that the app uses as `HOME`. */
  home: string;
  /** The app's environment. A change takes effect at `restart`. */
  env: Record<string, string>;
  /** Restarts the app with the same data directory, and returns the new `page`. */
  restart(): Promise<Page>;
  /** Runs the CLI with the same data directory. */
  runCli(...args: string[]): Promise<{ stdout: string; stderr: string; exitCode?: number }>;
  /**
   * Presses the shortcut of `command` in a browser. In Electron, whose menu receives no synthetic key events, clicks
   * its menu item.
   */
  runCommand(command: Command): Promise<void>;
}

export function getInheritedEnvironment(): App['env'] {
  return Object.fromEntries(
    INHERITED_VARIABLES.flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : [])),
  );
}

export async function startWeb(page: Page, env: App['env']): Promise<RunningApp> {
  const server = spawn(process.execPath, [LAUNCHER_PATH, 'web'], { env, stdio: ['ignore', 'pipe', 'pipe'] });
  let stderrText = '';
  server.stderr.on('data', (data) => (stderrText += data));
  const exitPromise = once(server, 'close');
  const [url] = await Promise.race([once(createInterface(server.stdout), 'line'), exitPromise]);
  if (typeof url !== 'string') throw new Error(`pleat web did not start: ${stderrText}`);
  await page.goto(url);
  await page.waitForURL(new URL(APP_PATH, url).href);
  return {
    page,
    getPrintedUrls: () => [url, ...(stderrText.match(/^http:\S+$/gm) ?? [])],
    async stop() {
      server.kill();
      await exitPromise;
    },
  };
}

const OLD_RUNTIME_PRELOAD = `
  require('electron').webUtils = { getPathForFile: (file) => file.path };
  require('electron').webFrame.executeJavaScript(\`void (Map.groupBy ??= (items, getKey) =>
    items.reduce((groups, item) => groups.set(getKey(item), [...(groups.get(getKey(item)) ?? []), item]), new Map()))\`);
`;

/** Runs in Electron's main process. A runtime older than version 29 may have no `webUtils` and no `Map.groupBy`. */
function polyfillOldRuntime({ session }: typeof import('electron'), preload: string): boolean {
  const isOldRuntime = Number.parseInt(process.versions.electron, 10) < 29;
  if (isOldRuntime) session.defaultSession.setPreloads([preload]);
  return isOldRuntime;
}

export async function startElectron(env: App['env']): Promise<RunningApp & { electron: ElectronApplication }> {
  const electron = await _electron.launch({ executablePath: process.env.ELECTRON_PATH, args: ['.'], cwd: ROOT, env });
  const page = await electron.firstWindow();
  await page.waitForURL('pleat://app/');
  const preload = join(env.HOME as string, '..', 'web-utils.cjs');
  writeFileSync(preload, OLD_RUNTIME_PRELOAD);
  if (await electron.evaluate(polyfillOldRuntime, preload)) await page.reload();
  return { page, electron, stop: () => electron.close() };
}

async function runCommand({ page, electron }: App, command: Command): Promise<void> {
  const { keys }: { label: string; keys?: string } = COMMANDS[command];
  if (electron) {
    await electron.evaluate(({ Menu }, id) => Menu.getApplicationMenu()?.getMenuItemById(id)?.click(), command);
  } else if (keys) {
    await page.keyboard.press(keys.replace('CmdOrCtrl', 'ControlOrMeta').replace(/\+[A-Z]$/, (key) => `+Key${key[1]}`));
  } else {
    throw new Error(`Command "${command}" has no keyboard shortcut.`);
  }
}

/** The app, started with empty data and home directories: in a browser through `pleat web`, or in Electron. */
export const test = base.extend<{ app: App }>({
  app: async ({ playwright, launchOptions, viewport, permissions }, use, { project }) => {
    const directory = realpathSync(mkdtempSync(join(tmpdir(), 'pleat-e2e-')));
    const [home, dataDir] = [join(directory, 'home'), join(directory, 'data')];
    mkdirSync(home);
    const env = { ...getInheritedEnvironment(), HOME: home, USERPROFILE: home, PLEAT_DATA: dataDir, TERM: 'dumb' };

    const browser = project.name === 'electron' ? null : await playwright.chromium.launch(launchOptions);
    const tab = await (await browser?.newContext({ viewport, permissions }))?.newPage();
    const startApp = () => (tab ? startWeb(tab, env) : startElectron(env));
    let runningApp = await startApp();
    const app: App = {
      get page() {
        return runningApp.page;
      },
      get electron() {
        return runningApp.electron;
      },
      getPrintedUrls: () => runningApp.getPrintedUrls?.() ?? [],
      dataDir,
      home,
      env,
      async restart() {
        await runningApp.stop();
        runningApp = await startApp();
        return runningApp.page;
      },
      runCli: (...args) => execa(process.execPath, [LAUNCHER_PATH, ...args], { env, extendEnv: false, reject: false }),
      runCommand: (command) => runCommand(app, command),
    };
    await use(app);
    await runningApp.stop();
    await browser?.close();
    rmSync(directory, { recursive: true, force: true });
  },
});
