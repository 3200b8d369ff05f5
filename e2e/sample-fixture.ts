import { mkdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Locator, Page } from '@playwright/test';
import { type ProviderRequest, type ScriptedResponse, startProvider } from '../src/main/testing/provider.ts';
import { createValidSummary } from '../src/main/testing/summaries.ts';
import { getButton, getTranscript, sendMessage } from './agent.ts';
import { type App, test as base, expect } from './app.ts';

const SAMPLE_PATH = resolve(import.meta.dirname, '../resources/sample-session.jsonl');

interface Sample {
  page: Page;
  session: string;
  viewer: Locator;
  requests: ProviderRequest[];
  /** Returns the scripted response to a summarizer request. */
  summarize(request: ProviderRequest): ScriptedResponse;
  /** Sends a message from the composer, and returns the text of the resulting model request. */
  sendNextRequest(): Promise<string>;
}

/**
 * The sample session, open in the window, with a workspace directory and a scripted model so that it can be continued.
 */
export const test = base.extend<{ sample: Sample }>({
  sample: async ({ app }, use) => {
    const { page } = app;
    let turnCount = 0;
    const provider = await startProvider({
      reply: (request) => (request.isSummary ? sample.summarize(request) : { text: `Reply number ${turnCount}.` }),
    });
    const model = { id: 'test', baseUrl: provider.baseUrl, window: 200_000 };
    mkdirSync(app.dataDir, { recursive: true });
    writeFileSync(join(app.dataDir, 'settings.json'), JSON.stringify({ model }));
    const session = await importFile(app, SAMPLE_PATH);
    expect((await app.runCli('run', '--session', session, '--cwd', app.home, 'Is anything left?')).exitCode).toBe(0);
    await page.reload();

    const sample: Sample = {
      page,
      session,
      viewer: page.getByRole('region', { name: 'Checkpoint viewer' }),
      requests: provider.requests,
      summarize: ({ text }) => ({ text: createValidSummary(text) }),
      async sendNextRequest() {
        if (await sample.viewer.isVisible()) await page.getByRole('button', { name: 'Back to the session' }).click();
        await sendMessage(page, `Question number ${++turnCount}?`);
        await expect(getTranscript(page).getByText(`Reply number ${turnCount}.`)).toBeVisible();
        await expect(getButton(page, 'Stop')).toBeHidden();
        return provider.requests.findLast((request) => !request.isSummary)?.text ?? '';
      },
    };
    await use(sample);
    await provider.close();
  },
});

export async function importFile(app: App, path: string): Promise<string> {
  return JSON.parse((await app.runCli('import', path, '--json')).stdout).session;
}

export function openCheckpoint(page: Page, ordinal: number): Promise<void> {
  const list = page.getByRole('list', { name: 'Checkpoints' });
  return list.getByRole('button', { name: new RegExp(`^Checkpoint ${ordinal}\\b`) }).click();
}

export function readClipboard({ electron, page }: App): Promise<string> {
  return electron
    ? electron.evaluate(({ clipboard }) => clipboard.readText())
    : page.evaluate(() => navigator.clipboard.readText());
}

/** Presses Tab, or `key`, until `target` has the focus. */
export async function tabTo(target: Locator, key = 'Tab'): Promise<void> {
  await expect(target).toBeVisible();
  for (let pressCount = 0; pressCount < 80; pressCount++) {
    if (await target.evaluate((element) => element === document.activeElement)) break;
    await target.page().keyboard.press(key);
  }
  await expect(target).toBeFocused();
}
