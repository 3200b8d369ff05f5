import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  createExchanges,
  expect,
  expectAccessible,
  getButton,
  getComposer,
  getTranscript,
  importExchanges,
  importText,
  pickDirectory,
  test,
} from './agent.ts';

test('the first start offers the sample, and a session can be renamed, exported and deleted', async ({ app }) => {
  let { page } = app;
  await expect(page.getByRole('button', { name: 'Import a transcript' })).toBeVisible();
  await expectAccessible(page);
  await page.getByRole('button', { name: 'Open the sample' }).click();
  await expect(getTranscript(page).getByRole('article').last()).toBeVisible();
  await expectAccessible(page);

  await app.runCommand('rename');
  await page.getByRole('textbox', { name: 'Title' }).fill('Renamed');
  await page.keyboard.press('Enter');
  await expect(page.getByRole('heading', { name: 'Renamed' })).toBeVisible();

  for (const [item, content] of [
    ['Export a hand-off', '# '],
    ['Export the ledger', '"checkpoint"'],
  ]) {
    const path = join(app.home, item);
    await app.electron?.evaluate(({ dialog }, filePath) => {
      dialog.showSaveDialog = async () => ({ canceled: false, filePath });
    }, path);
    page.once('download', (download) => download.saveAs(path));
    await getButton(page, 'Session actions').click();
    await page.getByRole('menuitem', { name: item }).click();
    await expect.poll(() => (existsSync(path) ? readFileSync(path, 'utf8') : '')).toContain(content);
  }

  page = await app.restart();
  await expect(page.getByRole('heading', { name: 'Renamed' })).toBeVisible();
  for (const answer of ['Cancel', 'Delete']) {
    await getButton(page, 'Actions for Renamed').click();
    await page.getByRole('menuitem', { name: 'Delete' }).click();
    await getButton(page, answer).click();
  }
  await expect(page.getByRole('button', { name: 'Open the sample' })).toBeVisible();
  expect(JSON.parse((await app.runCli('sessions', '--json')).stdout)).toEqual([]);
});

test('an import rejects a non-transcript file, reports a malformed line, and prompts for a directory', async ({
  app,
}) => {
  const { page } = app;
  await importText(app, 'notes.txt', 'Buy lamp oil.\n');
  await expect(page.getByRole('alert')).toContainText('Could not import notes.txt');
  await expect(page.getByText('None yet.')).toBeVisible();
  await getButton(page, 'Dismiss').click();

  await importText(app, 'damaged.jsonl', `${createExchanges(0, 1)}{"type": "us\n${createExchanges(1, 2)}`);
  await expect(page.getByRole('region', { name: 'Notifications' })).toContainText(/line 5/i);
  await expect(getTranscript(page).getByText('Answer 1 is ready.')).toBeVisible();

  await pickDirectory(app, () => getButton(page, 'Choose a directory').click());
  await expect(getButton(page, 'Choose a directory')).toBeHidden();

  if (app.electron) return;
  await getButton(page, 'Session actions').click();
  await page.getByRole('menuitem', { name: 'Change directory' }).click();
  await page.getByRole('textbox', { name: 'Directory' }).fill(join(app.home, 'absent'));
  await page.keyboard.press('Enter');
  await expect(page.getByRole('dialog').getByRole('alert')).toContainText('There is no directory');
});

test('a dropped file is imported, a dropped image is attached, and a long import can be cancelled', async ({ app }) => {
  const { page } = app;
  await importText(app, 'long.jsonl', createExchanges(0, 30_000, 10));
  await expect(page.getByRole('progressbar')).toHaveAttribute('aria-valuenow', /\d/);
  await getButton(page, 'Cancel').click();
  await expect(page.getByText('The import was cancelled')).toBeVisible();
  expect(JSON.parse((await app.runCli('sessions', '--json')).stdout)).toEqual([]);

  const path = join(app.home, 'dropped.jsonl');
  writeFileSync(path, createExchanges(0, 2));
  const cdpSession = await page.context().newCDPSession(page);
  const dispatchDrag = (type: string, file = path) =>
    cdpSession.send('Input.dispatchDragEvent', {
      type,
      x: 500,
      y: 300,
      data: { items: [], files: [file], dragOperationsMask: 1 },
    });
  await dispatchDrag('dragEnter');
  await dispatchDrag('dragOver');
  await expect(page.getByText('Drop to import')).toBeVisible();
  await dispatchDrag('drop');
  await expect(getTranscript(page).getByText('Answer 1 is ready.')).toBeVisible();

  const image = join(app.home, 'lamp.png');
  await page.screenshot({ path: image });
  for (const type of ['dragEnter', 'dragOver', 'drop']) await dispatchDrag(type, image);
  await expect(page.getByRole('img', { name: 'Attachment 1' })).toBeVisible();
});

test('a session on this computer is followed, and a compaction that loses facts shows a notification', async ({
  app,
}) => {
  const { page } = app;
  const directory = join(app.home, '.claude', 'projects', '-nowhere-lighthouse');
  const path = join(directory, 'lighthouse.jsonl');
  mkdirSync(directory, { recursive: true });
  const records = createExchanges(0, 2).split(/(?<=\n)/);
  writeFileSync(path, records.slice(0, -1).join(''));
  await getButton(page, 'Look again').click();

  const discoveredRegion = page.getByRole('region', { name: 'On this computer' });
  await discoveredRegion.getByRole('button', { name: 'Claude Code' }).click();
  await expect(discoveredRegion.getByRole('button', { name: 'Question 0' })).toBeHidden();
  await discoveredRegion.getByRole('button', { name: 'Claude Code' }).click();
  await discoveredRegion.getByRole('button', { name: 'Question 0' }).click();
  await expect(page.getByRole('main').getByText('Following')).toBeVisible();
  await expect(getTranscript(page).getByText('inspect 1')).toBeVisible();
  await expect(getButton(page, 'Resume')).toBeHidden();

  appendFileSync(path, records.at(-1));
  appendFileSync(
    path,
    createExchanges(2, 3)
      .replace('inspect 2', 'npm test')
      .replace('"tool_use_id"', '"is_error":true,$&')
      .replace('lantern 2', 'Exit code 1\\n1 failed'),
  );
  await expect(getTranscript(page).getByText('Answer 2 is ready.')).toBeVisible();

  const compaction = [
    { type: 'system', subtype: 'compact_boundary', uuid: 'b', parentUuid: null, logicalParentUuid: 'u11' },
    {
      type: 'user',
      uuid: 's',
      parentUuid: 'b',
      isCompactSummary: true,
      message: { role: 'user', content: 'We talked.' },
    },
  ];
  appendFileSync(
    path,
    compaction.map((record) => `${JSON.stringify({ ...record, sessionId: 'lighthouse' })}\n`).join(''),
  );
  const notifications = page.getByRole('region', { name: 'Notifications' });
  await expect(notifications).toContainText('lost something');
  await notifications.getByRole('button', { name: 'View' }).click();
  await expect(page.getByRole('region', { name: 'Checkpoint viewer' })).toContainText('npm test');
  await getButton(page, 'Pin npm test').click();
  await expect(notifications).toContainText('Following has ended');
});

test('a long session opens at its end, renders few rows, and is searched from the keyboard', async ({ app }) => {
  const { page } = app;
  await importExchanges(app, 1500);
  await getTranscript(page).press('Home');
  await expect(getTranscript(page).getByText('Question 0 about')).toBeInViewport();
  await getButton(page, 'Latest').click();
  await expect(getTranscript(page).getByText('Answer 1499 is ready.')).toBeInViewport();

  await app.runCommand('search');
  await page.getByRole('combobox').fill('albatross');
  await expect(page.getByText('Nothing holds all of these words.')).toBeVisible();
  await page.getByRole('radio', { name: 'All sessions' }).click();
  await page.getByRole('combobox').fill('lantern 777 passed');
  await expect(page.getByRole('option')).toHaveCount(1);
  await expectAccessible(page);
  await page.keyboard.press('Enter');
  const revealedRow = getTranscript(page).locator('[aria-current]');
  await expect(revealedRow.getByText('lantern 777 passed inspection 0')).toBeInViewport();
  await expect(revealedRow).toBeFocused();
  expect(await getTranscript(page).locator('[data-index]').count()).toBeLessThan(100);

  await getButton(page, 'Session actions').click();
  await page.getByRole('menuitem', { name: 'Show bookkeeping events' }).click();
  await getTranscript(page).press('Home');
  await expect(getTranscript(page).getByRole('button', { name: /^meta/ }).first()).toBeInViewport();
});

test('the palette and the panes work from the keyboard, and the layout is persisted', async ({ app }) => {
  const { page } = app;
  await importExchanges(app, 2);
  await getComposer(page).fill('Half a thought');
  const sidebar = page.getByRole('navigation', { name: 'Sessions' });
  const getSidebarWidth = async () => Math.round((await sidebar.boundingBox())?.width ?? 0);
  const initialWidth = await getSidebarWidth();
  await page.getByRole('separator', { name: 'Resize the sessions' }).press('ArrowRight');
  await expect.poll(getSidebarWidth).toBeGreaterThan(initialWidth);
  const resizedWidth = await getSidebarWidth();

  await app.runCommand('palette');
  await expect(page.getByRole('combobox')).toBeFocused();
  await expectAccessible(page);
  await page.keyboard.type('toggle insp');
  await page.keyboard.press('Enter');
  await expect(page.getByRole('tab', { name: 'Checkpoints' })).toBeHidden();
  await app.runCommand('toggleSidebar');
  await expect(sidebar).toBeHidden();
  await app.runCommand('toggleSidebar');
  await expect(sidebar).toBeVisible();

  await page.reload();
  await expect(getComposer(page)).toHaveValue('Half a thought');
  await expect(page.getByRole('tab', { name: 'Checkpoints' })).toBeHidden();
  expect(Math.abs((await getSidebarWidth()) - resizedWidth)).toBeLessThan(3);
  await app.runCommand('showDiagnostics');
  await expect(page.getByRole('tab', { name: 'Diagnostics' })).toHaveAttribute('aria-selected', 'true');
});

test('a click outside a dialog closes it, and does not reach the element under the overlay', async ({ app }) => {
  const { page } = app;
  await importExchanges(app, 2);
  const tab = page.getByRole('tab', { name: 'Diagnostics' });
  const { x, y } = await tab.boundingBox();
  await app.runCommand('search');
  await expect(page.getByRole('combobox')).toBeFocused();
  // Radix registers its outside-click listener in a timer, which an input event can precede.
  await page.evaluate(() => new Promise((resolve) => setTimeout(resolve)));
  await page.mouse.click(x + 10, y + 10);
  await expect(page.getByRole('dialog')).toBeHidden();
  await expect(tab).toHaveAttribute('aria-selected', 'false');
});

test('a browser shows an alert when its connection is lost', async ({ app }) => {
  test.skip(app.electron !== undefined, 'The desktop app has no WebSocket connection.');
  const staleTab = await app.page.context().newPage();
  await staleTab.goto(app.page.url());
  await expect(staleTab.getByText('None yet.')).toBeVisible();
  await app.restart();
  await expect(staleTab.getByRole('alert')).toContainText('The connection to Pleat was lost');
});
