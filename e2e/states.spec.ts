import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Locator, Page } from '@playwright/test';
import { execa } from 'execa';
import { Ledger } from '../src/main/ledger/ledger.ts';
import { startProvider } from '../src/main/testing/provider.ts';
import { createSession, expect, getButton, getTranscript, importExchanges, sendMessage, test } from './agent.ts';
import type { App } from './app.ts';
import { openCheckpoint } from './sample-fixture.ts';

/** Appends `events` to the only session, as another process would. */
function appendEvents({ dataDir }: App, events: object[]): void {
  const ledger = new Ledger(dataDir);
  ledger.append(ledger.listSessions()[0].id, events);
  ledger.close();
}

test('the meter shows what a priced model has cost, and the header shows the branch', async ({ app }) => {
  const provider = await startProvider({ reply: () => ({ text: 'Lit.', usage: { input: 900, output: 2_000_000 } }) });
  Object.assign(app.env, { DEEPSEEK_BASE_URL: provider.baseUrl, DEEPSEEK_API_KEY: ['made', 'up'].join('-') });
  writeFileSync(join(app.dataDir, 'settings.json'), JSON.stringify({ model: { id: 'deepseek/deepseek-chat' } }));
  const page = await app.restart();
  await execa('git', ['init', '--initial-branch', 'trim-the-wick'], { cwd: await createSession(app) });
  const meter = page.getByRole('button', { name: /^Context used/ });
  await expect(meter).not.toContainText('$');
  await sendMessage(page, 'Light the lamp.');
  await expect(meter).toContainText(/\$\d+\.\d\d/);
  await expect(page.getByTitle('Git branch trim-the-wick')).toBeVisible();
  await meter.focus();
  await expect(page.getByRole('tooltip')).toContainText(
    /Messages.*Compaction starts above.*Kept free.*Spent so far: \$/,
  );
  await provider.close();
});

test('thousands of bookkeeping events at the end are skipped, not rendered', async ({ app }) => {
  const { page } = app;
  await importExchanges(app, 3);
  appendEvents(app, Array(5000).fill({ type: 'instructions', text: 'Mind the lamp.' }));
  await page.reload();
  await expect(getTranscript(page).getByText('Answer 2 is ready.')).toBeInViewport();
  expect(await getTranscript(page).locator('[data-index]').count()).toBeLessThan(100);

  await page.evaluate(() => {
    const countRows = () => document.querySelectorAll('[aria-label=Transcript] [data-index]').length;
    window.maxRowCount = 0;
    const observer = new MutationObserver(() => (window.maxRowCount = Math.max(window.maxRowCount, countRows())));
    observer.observe(document.body, { childList: true, subtree: true });
  });
  const selectMenuItem = async (name: string) => {
    await page.getByRole('button', { name: 'Session actions' }).click();
    await page.getByRole('menuitem', { name }).click();
  };
  await selectMenuItem('Show bookkeeping events');
  await expect(getTranscript(page).locator('[data-index]').last()).toContainText('Mind the lamp.');
  await expect(getTranscript(page).locator('[data-index]').last()).toBeInViewport();
  await selectMenuItem('Hide bookkeeping events');
  await expect(getTranscript(page).getByText('Answer 2 is ready.')).toBeInViewport();
  expect(await page.evaluate(() => window.maxRowCount)).toBeLessThan(100);
});

test.describe('when the kernel is slow or fails', () => {
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads the fixtures that a hook needs from this pattern
  test.beforeEach(({}, { project }) => test.skip(project.name === 'electron', 'IPC cannot be intercepted.'));

  /**
   * Intercepts RPC calls to the kernel. Calls of `failingMethod` get an error, and calls of `blockedMethod` get no
   * response.
   */
  async function interceptRpc(page: Page) {
    const interceptor = { failingMethod: '', blockedMethod: '', calls: [] as [string, { job?: string }][] };
    await page.routeWebSocket(/\/socket/, (route) => {
      const server = route.connectToServer();
      route.onMessage((message) => {
        const { i, a: call = [] } = JSON.parse(String(message));
        const error = { code: 'failed', message: 'Disk I/O error.' };
        interceptor.calls.push(call);
        if (call[0] === interceptor.failingMethod) route.send(JSON.stringify({ t: 's', i, r: { error } }));
        else if (call[0] !== interceptor.blockedMethod) server.send(message);
      });
    });
    await page.reload();
    await page.getByRole('button', { name: 'Open the sample' }).click();
    await expect(getTranscript(page).getByRole('article').last()).toBeVisible();
    return interceptor;
  }

  test('each view displays the error, and loads on retry', async ({ app: { page } }) => {
    const interceptor = await interceptRpc(page);
    const createTabOpener = (name: string) => () => page.getByRole('tab', { name }).click();
    const getList = (name: string) => page.getByRole('list', { name });
    const alert = page.getByRole('alert').filter({ hasText: 'Disk I/O error.' }).first();
    const views: [string, () => Promise<unknown>, Locator][] = [
      ['listSessions', () => page.reload(), getTranscript(page)],
      ['getStatus', () => page.reload(), getTranscript(page)],
      ['listEvents', () => page.reload(), getTranscript(page).getByRole('article').last()],
      ['listContextParts', createTabOpener('Context'), getList('Parts of the next request')],
      [
        'getContextPartText',
        () => getList('Parts of the next request').locator('[data-row]').first().click(),
        page.getByRole('region', { name: 'Exact text' }),
      ],
      ['getChartPoints', createTabOpener('Diagnostics'), page.locator('[data-mark=compaction]')],
      ['listCheckpoints', createTabOpener('Checkpoints'), getList('Checkpoints')],
      ['getCheckpoint', () => openCheckpoint(page, 1), getList('Facts')],
    ];
    for (const [method, openView, loadedLocator] of views) {
      await test.step(method, async () => {
        interceptor.failingMethod = method;
        await openView();
        await expect(alert).toBeVisible();
        interceptor.failingMethod = '';
        await alert.getByRole('button', { name: 'Try again' }).press('Enter');
        await expect(loadedLocator).toBeVisible();
        await expect(alert).toBeHidden();
      });
    }
  });

  test('a turn with many events causes few refetches, and requests each event once', async ({ app, model }) => {
    const { page } = app;
    const interceptor = await interceptRpc(page);
    const paths = Array.from({ length: 30 }, (_, index) => `log${index}.txt`);
    const script = paths.map((path) => ({ calls: [{ tool: 'read', input: { path } }] }));
    await model({ reply: () => script.shift() ?? { text: 'All read.' } });
    const directory = await createSession(app);
    for (const path of paths) writeFileSync(join(directory, path), `The content of ${path}.\n`);
    interceptor.calls.length = 0;
    const startTime = Date.now();
    await sendMessage(page, 'Read the logs.');
    await expect(getTranscript(page).getByText('All read.')).toBeVisible();
    await expect(getButton(page, 'Stop')).toBeHidden();

    const getInputs = (method: string) =>
      interceptor.calls.filter(([name]) => name === method).map(([, input]) => input);
    // One refetch every 2 s, and up to four at the start and end of the turn.
    expect(getInputs('getChartPoints').length).toBeLessThanOrEqual(4 + (Date.now() - startTime) / 2000);
    expect(getInputs('getStatus')).toEqual([]);
    const requestedSeqs = getInputs('listEvents').flatMap(({ from, to }) =>
      Array.from({ length: to - from + 1 }, (_, offset) => from + offset),
    );
    expect(requestedSeqs.length).toBeGreaterThan(50);
    expect(new Set(requestedSeqs).size).toBe(requestedSeqs.length);
  });

  test('views load while the browser reports that it is offline', async ({ app: { page } }) => {
    await interceptRpc(page);
    await page.evaluate(() => window.dispatchEvent(new Event('offline')));
    await page.getByRole('tab', { name: 'Context' }).click();
    await expect(page.getByRole('list', { name: 'Parts of the next request' })).toBeVisible();
  });

  test('a ledger check can be cancelled, and run again', async ({ app: { page } }) => {
    const interceptor = await interceptRpc(page);
    const findJobId = (method: string) => interceptor.calls.find(([name]) => name === method)?.[1].job;
    const health = page.getByRole('region', { name: 'Health' });
    interceptor.blockedMethod = 'verifyLedger';
    await page.getByRole('tab', { name: 'Diagnostics' }).click();
    await getButton(page, 'Check ledger').press('Enter');
    await expect(health).toContainText('Checking the ledger');
    await getButton(page, 'Cancel check').press('Enter');
    await expect(health).toContainText('Ledger not checked yet');
    await expect.poll(() => findJobId('cancelJob')).toBeDefined();
    expect(findJobId('cancelJob')).toBe(findJobId('verifyLedger'));

    interceptor.blockedMethod = '';
    await getButton(page, 'Check ledger').press('Enter');
    await expect(health).toContainText('Ledger intact');
  });
});
