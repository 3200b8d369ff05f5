import { Ledger } from '../src/main/ledger/ledger.ts';
import { findFilesContaining } from '../src/main/testing/storage.ts';
import { expect, getComposer, test } from './agent.ts';

test('the draft of a session that the command deletes is erased, and other drafts stay', async ({ app }) => {
  const { page } = app;
  const readDrafts = () => page.evaluate(() => localStorage.getItem('drafts'));
  const findOnDisk = async (text: string) => {
    await app.electron?.evaluate(({ session }) => session.defaultSession.flushStorageData());
    return findFilesContaining(app.dataDir, text);
  };
  async function createSessionWithDraft(title: string, draft: string): Promise<string> {
    const ledger = new Ledger(app.dataDir);
    const { id } = await ledger.createSession((id) => void ledger.append(id, [{ type: 'meta', title, cwd: app.home }]));
    ledger.close();
    await page.getByRole('navigation').getByText(title).click();
    await expect(page.getByRole('heading', { name: title })).toBeVisible();
    await getComposer(page).fill(draft);
    await expect.poll(readDrafts).toContain(draft);
    return id;
  }
  await createSessionWithDraft('First', 'KEPT');
  const session = await createSessionWithDraft('Second', 'UNSENT');
  if (app.electron) await expect.poll(() => findOnDisk('UNSENT')).not.toEqual([]);

  expect((await app.runCli('delete', session)).exitCode).toBe(0);
  await expect.poll(readDrafts).not.toContain('UNSENT');
  await expect.poll(() => findOnDisk('UNSENT')).toEqual([]);
  await expect.poll(readDrafts).toContain('KEPT');
  if (app.electron) await expect.poll(() => findOnDisk('KEPT')).not.toEqual([]);
});
