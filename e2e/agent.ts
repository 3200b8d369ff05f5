import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import AxeBuilder from '@axe-core/playwright';
import type { Page } from '@playwright/test';
import { type ProviderOptions, startProvider } from '../src/main/testing/provider.ts';
import { type App, test as base, expect } from './app.ts';

export { expect };

type Provider = Awaited<ReturnType<typeof startProvider>>;

/** `model` starts a scripted server and chooses it in Settings, as a user would. */
export const test = base.extend<{ model(options: ProviderOptions): Promise<Provider> }>({
  model: async ({ app }, use) => {
    const providers: Provider[] = [];
    await use(async (options) => {
      const provider = await startProvider(options);
      providers.push(provider);
      const { page } = app;
      await page.getByRole('button', { name: 'Settings' }).click();
      await page.getByLabel('Provider').selectOption('Another server');
      await page.getByLabel('Server address').fill(provider.baseUrl);
      await page.getByRole('combobox', { name: 'Model' }).fill('test');
      await page.getByLabel('Window, in tokens').fill(String(options.window ?? 200_000));
      await page.getByRole('button', { name: 'Save', exact: true }).click();
      await expect(page.getByText('Saved.', { exact: true })).toBeVisible();
      await page.getByRole('button', { name: 'Close' }).click();
      return provider;
    });
    await Promise.all(providers.map((provider) => provider.close()));
  },
});

export const getButton = (page: Page, name: string) => page.getByRole('button', { name, exact: true });
export const getTranscript = (page: Page) => page.getByRole('region', { name: 'Transcript' });
export const getComposer = (page: Page) => page.getByRole('textbox', { name: 'Message' });
export const getTokenCount = async (page: Page) => Number(await page.getByRole('meter').getAttribute('value'));

export async function sendMessage(page: Page, text: string): Promise<void> {
  await getComposer(page).fill(text);
  await getComposer(page).press('Enter');
}

/** Calls `openPicker`, and completes the resulting directory dialog: the page's own, or Electron's. */
export async function pickDirectory(app: App, openPicker: () => Promise<void>): Promise<string> {
  const directory = join(app.home, 'project');
  mkdirSync(directory, { recursive: true });
  await app.electron?.evaluate(({ dialog }, path) => {
    dialog.showOpenDialog = async () => ({ canceled: false, filePaths: [path] });
  }, directory);
  await openPicker();
  if (!app.electron) {
    await app.page.getByRole('textbox', { name: 'Directory' }).fill('~/project');
    await app.page.keyboard.press('Enter');
    await expect(app.page.getByRole('dialog')).toBeHidden();
  }
  return directory;
}

export async function createSession(app: App): Promise<string> {
  const directory = await pickDirectory(app, () => getButton(app.page, 'New').click());
  await expect(app.page.getByText('What shall we work on?')).toBeVisible();
  await expect(getComposer(app.page)).toBeFocused();
  return directory;
}

/**
 * Returns Claude Code JSONL records for exchanges `from` to `to` (exclusive): a question, a command with its output,
 * and an answer.
 */
export function createExchanges(from: number, to: number, outputLineCount = 40): string {
  const records = [];
  for (let exchangeIndex = from; exchangeIndex < to; exchangeIndex++) {
    const output = Array.from(
      { length: outputLineCount },
      (_, line) => `lantern ${exchangeIndex} passed inspection ${line}`,
    ).join('\n');
    const messages = [
      { role: 'user', content: `Question ${exchangeIndex} about the lighthouse` },
      {
        role: 'assistant',
        content: [
          { type: 'tool_use', id: `t${exchangeIndex}`, name: 'Bash', input: { command: `inspect ${exchangeIndex}` } },
        ],
      },
      { role: 'user', content: [{ type: 'tool_result', tool_use_id: `t${exchangeIndex}`, content: output }] },
      { role: 'assistant', content: [{ type: 'text', text: `Answer ${exchangeIndex} is ready.` }] },
    ];
    for (const [messageIndex, message] of messages.entries()) {
      const id = exchangeIndex * messages.length + messageIndex;
      records.push({
        type: message.role,
        uuid: `u${id}`,
        parentUuid: id === 0 ? null : `u${id - 1}`,
        sessionId: 'lighthouse',
        cwd: '/nowhere/lighthouse',
        timestamp: new Date(Date.UTC(2026, 0, 1, 0, 0, id)).toISOString(),
        message: { id: `m${id}`, ...message },
      });
    }
  }
  return records.map((record) => `${JSON.stringify(record)}\n`).join('');
}

export async function importText(app: App, name: string, text: string): Promise<void> {
  const path = join(app.home, name);
  writeFileSync(path, text);
  const chooser = app.page.waitForEvent('filechooser');
  await getButton(app.page, 'Import').click();
  await (await chooser).setFiles(path);
}

export async function importExchanges(app: App, count: number): Promise<void> {
  await importText(app, 'lighthouse.jsonl', createExchanges(0, count));
  await expect(getTranscript(app.page).getByText(`Answer ${count - 1} is ready.`)).toBeInViewport();
}

/** Runs axe on the current page in both themes. */
export async function expectAccessible(page: Page): Promise<void> {
  for (const colorScheme of ['dark', 'light'] as const) {
    await page.emulateMedia({ colorScheme });
    await expect(page.locator('html')).toHaveAttribute('data-theme', colorScheme);
    // Electron cannot open the blank page that axe otherwise uses.
    const { violations } = await new AxeBuilder({ page }).setLegacyMode().analyze();
    const seriousViolations = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
    expect(
      seriousViolations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${colorScheme} ${id}: ${html}`)),
    ).toEqual([]);
  }
}
