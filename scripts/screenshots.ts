/** Takes the README's screenshots from the sample session. Run `npm run build` first. */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { chromium } from '@playwright/test';
import { startWeb } from '../e2e/app.ts';
import config from '../playwright.config.ts';

const home = mkdtempSync(join(tmpdir(), 'pleat-pictures-'));
const browser = await chromium.launch({
  ...config.projects?.[0]?.use?.launchOptions,
  args: ['--disable-lcd-text', '--font-render-hinting=none'],
});
const page = await browser.newPage({
  viewport: { width: 1280, height: 800 },
  colorScheme: 'light',
  reducedMotion: 'reduce',
  timezoneId: 'UTC',
});
const server = await startWeb(page, { HOME: home, USERPROFILE: home, PLEAT_DATA: join(home, 'data') });
const getButton = (name: string | RegExp) => page.getByRole('button', { name, exact: true });

async function captureScreenshot(name: string): Promise<void> {
  await page.mouse.move(0, 0);
  await page.evaluate(() => document.fonts.ready);
  await page.screenshot({ path: join(import.meta.dirname, '../docs/images', name), animations: 'disabled' });
}

try {
  await getButton(/^Open the sample/).click();
  await getButton(/^Checkpoint 1/).click();
  await getButton('Contradicted: npm test').waitFor();
  await captureScreenshot('viewer.png');

  await getButton('Back to the session').click();
  await getButton('Compact').click();
  await getButton(/^Checkpoint 2.*Copies an earlier summary/).waitFor();
  await captureScreenshot('window.png');
} finally {
  await server.stop();
  await browser.close();
  rmSync(home, { recursive: true, force: true });
}
