import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Browser, Page } from '@playwright/test';
import type { Fixture } from './fixture.ts';
import { type Host, type LaunchOptions, launchInBrowser, launchInElectron } from './hosts.ts';
import { createPageDriver } from './page-driver.ts';
import { runScenario, type TimeFeature, undoAndCompact, waitForSession } from './scenario.ts';
import { getEpochTimeMs, type Task } from './tasks.ts';

/** Tasks within this time after a feature is painted are attributed to it, but do not add to its duration. */
const TRAILING_TASKS_MS = 120;

export interface FeatureTiming {
  ms: number;
  /** Both are missing for a feature that began before they could be recorded. */
  main?: Task[];
  renderer?: Task[];
}

type Scenario = (host: Host, timeFeature: TimeFeature) => Promise<void>;

export interface WindowResult {
  features: Map<string, FeatureTiming>;
  /** From a stored fail-open decision to the frame that shows its note. */
  noteMs: number;
}

/**
 * Runs in `browser`, or in Electron if it is null. With `profileDirectory`, writes the CPU profiles, the renderer's
 * trace and each feature's tasks to one subdirectory per launch.
 */
export async function timeWindow(
  browser: Browser | null,
  fixture: Fixture,
  profileDirectory?: string,
): Promise<WindowResult> {
  async function launchAndRecord(name: string, env: LaunchOptions['env'], scenario: Scenario) {
    const launchOptions = {
      directory: fixture.directory,
      env,
      profileDirectory: profileDirectory && join(profileDirectory, name),
    };
    if (launchOptions.profileDirectory) mkdirSync(launchOptions.profileDirectory, { recursive: true });
    const features = await recordFeatures(
      await (browser ? launchInBrowser(browser, launchOptions) : launchInElectron(launchOptions)),
      scenario,
    );
    if (launchOptions.profileDirectory)
      writeFileSync(join(launchOptions.profileDirectory, 'tasks.json'), JSON.stringify(features));
    return features;
  }
  const [env, copyEnv] = [fixture.createDataEnvironment('window'), fixture.createDataEnvironment('copy')];
  let noteMs = 0;
  const firstLaunch = await launchAndRecord('first', env, async (host, timeFeature) => {
    await timeFeature(
      'Start',
      () => createPageDriver(host.page).waitForElement('main button', 'sample'),
      host.startedAt,
    );
    const stopProfile = profileDirectory
      ? await profilePage(host.page, join(profileDirectory, 'first', 'renderer.cpuprofile'))
      : undefined;
    noteMs = await runScenario(host, { fixture, env, copyDirectory: copyEnv.PLEAT_DATA }, timeFeature);
    await stopProfile?.();
  });
  const secondLaunch = await launchAndRecord('again', copyEnv, async ({ page, startedAt }, timeFeature) => {
    await timeFeature('Start again, with the session', () => waitForSession(page), startedAt);
    await undoAndCompact(page, timeFeature);
  });
  return { features: new Map([...firstLaunch, ...secondLaunch]), noteMs };
}

/** Runs `scenario`, stops `host`, and returns the timing of each feature. */
async function recordFeatures(host: Host, scenario: Scenario): Promise<[string, FeatureTiming][]> {
  const spans: { name: string; startTime: number; ms: number; endTime: number }[] = [];
  let renderer: Task[];
  let main: Task[];
  try {
    await scenario(host, async (name, action, startTime = getEpochTimeMs()) => {
      await action();
      const ms = getEpochTimeMs() - startTime;
      await sleep(TRAILING_TASKS_MS);
      spans.push({ name, startTime, ms, endTime: getEpochTimeMs() });
    });
    renderer = await host.getRendererTasks();
  } finally {
    main = await host.stop();
  }
  return spans.map(({ name, startTime, ms, endTime }) => {
    if (startTime < host.watchedAt) return [name, { ms }];
    const isInSpan = ({ startedAt, wallMs }: Task) => startedAt + wallMs > startTime && startedAt + wallMs <= endTime;
    return [name, { ms, main: main.filter(isInSpan), renderer: renderer.filter(isInSpan) }];
  });
}

async function profilePage(page: Page, file: string): Promise<() => Promise<void>> {
  const devtools = await page.context().newCDPSession(page);
  await devtools.send('Profiler.enable');
  await devtools.send('Profiler.start');
  return async () => writeFileSync(file, JSON.stringify((await devtools.send('Profiler.stop')).profile));
}
