import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import type { Browser, Page } from '@playwright/test';
import { getInheritedEnvironment, startElectron, startWeb } from '../../e2e/app.ts';
import { getEpochTimeMs, type Task, watchMain, watchRenderer } from './tasks.ts';

const POLL_INTERVAL_MS = 5;

/** Pleat with its window open, and with the tasks of both processes being recorded. */
export interface Host {
  page: Page;
  /** When its process was started. */
  startedAt: number;
  /** Tasks are recorded from this time. */
  watchedAt: number;
  /** Resolves once the export that `startExport` requests has been written. */
  waitForExport(startExport: () => Promise<void>): Promise<unknown>;
  getRendererTasks(): Promise<Task[]>;
  /** Stops the host, and returns the main process's tasks. */
  stop(): Promise<Task[]>;
}

export interface LaunchOptions {
  directory: string;
  env: Record<string, string>;
  /** A directory for the renderer's trace and, in a browser, the main process's CPU profile. */
  profileDirectory?: string;
}

const getTraceFile = (profileDirectory?: string) => profileDirectory && join(profileDirectory, 'renderer.trace.json');

export async function launchInBrowser(
  browser: Browser,
  { directory, env, profileDirectory }: LaunchOptions,
): Promise<Host> {
  const mainWatcher = watchMain(directory);
  const script = join(directory, 'watch.mjs');
  writeFileSync(script, mainWatcher.code);
  const profilingFlags = profileDirectory ? ` --cpu-prof --cpu-prof-dir=${JSON.stringify(profileDirectory)}` : '';
  const page = await browser.newPage({
    viewport: { width: 1280, height: 800 },
    permissions: ['clipboard-write', 'clipboard-read'],
  });
  const getRendererTasks = await watchRenderer(page, getTraceFile(profileDirectory));
  const startedAt = getEpochTimeMs();
  const server = await startWeb(page, { ...env, NODE_OPTIONS: `--import=${pathToFileURL(script)}${profilingFlags}` });
  return {
    page,
    startedAt,
    watchedAt: startedAt,
    getRendererTasks,
    async waitForExport(startExport) {
      const [download] = await Promise.all([page.waitForEvent('download', { timeout: 0 }), startExport()]);
      return download.path();
    },
    async stop() {
      await server.stop();
      await page.close();
      return mainWatcher.readTasks();
    },
  };
}

/** Code can be injected into Electron only after its window opens, so startup tasks are not recorded. */
export async function launchInElectron({ directory, env, profileDirectory }: LaunchOptions): Promise<Host> {
  const mainWatcher = watchMain(directory);
  const startedAt = getEpochTimeMs();
  const { page, electron, stop } = await startElectron({ ...getInheritedEnvironment(), ...env, TERM: 'dumb' });
  const filePath = join(directory, 'export');
  await electron.evaluate(mainWatcher.code);
  await electron.evaluate(({ dialog }, filePath) => {
    dialog.showSaveDialog = async () => ({ canceled: false, filePath });
  }, filePath);
  return {
    page,
    startedAt,
    getRendererTasks: await watchRenderer(page, getTraceFile(profileDirectory)),
    watchedAt: getEpochTimeMs(),
    async waitForExport(startExport) {
      await startExport();
      while (!existsSync(filePath)) await sleep(POLL_INTERVAL_MS);
      rmSync(filePath);
    },
    stop: () => stop().then(mainWatcher.readTasks),
  };
}
