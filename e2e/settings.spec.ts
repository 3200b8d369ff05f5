import { startProvider } from '../src/main/testing/provider.ts';
import { createValidSummary } from '../src/main/testing/summaries.ts';
import { expect, expectAccessible, getButton, getTokenCount, importExchanges, test } from './agent.ts';

test('a server is listed, tested and saved as the summarizer, and settings persist across a restart', async ({
  app,
}) => {
  const key = ['made', 'up', 'key'].join('-');
  app.env.PLEAT_API_KEY = key;
  let page = await app.restart();
  let shouldReject = true;
  const provider = await startProvider({
    reply: ({ text }) =>
      shouldReject
        ? { error: { status: 404, body: { error: { message: 'No such model' } } } }
        : { text: createValidSummary(text) },
  });
  await importExchanges(app, 40);

  await app.runCommand('settings');
  await page.getByRole('tab', { name: 'Summarizer' }).click();
  await page.getByLabel('Provider').selectOption('Ollama');
  await expect(page.getByLabel('Server address')).toHaveValue(/:11434/);
  for (const [address, expectedError] of [
    [new URL(provider.baseUrl).host, /^The base URL must be/],
    [new URL(provider.baseUrl).origin, /usually ends in \/v1/],
  ]) {
    await page.getByLabel('Server address').fill(address);
    await getButton(page, 'List models').click();
    await expect(page.getByRole('dialog').getByRole('status')).toHaveText(expectedError);
  }
  await page.getByLabel('Server address').fill(provider.baseUrl);
  for (const name of ['Model', 'Summarizer']) await page.getByRole('tab', { name }).click();
  await expect(page.getByText('Using the key in PLEAT_API_KEY.')).toBeVisible();
  expect(await page.content()).not.toContain(key);
  await getButton(page, 'List models').click();
  await expect(page.getByRole('combobox', { name: 'Model' })).toHaveValue('test');
  await getButton(page, 'Test connection').click();
  await expect(page.getByRole('dialog').getByRole('status')).toContainText('No such model');
  shouldReject = false;
  await page.getByLabel('Window, in tokens').fill('64000');
  await getButton(page, 'Test connection').click();
  await expect(page.getByText('The window is 64,000 tokens, set by you.')).toBeVisible();
  await expectAccessible(page);
  await getButton(page, 'Save').click();
  await expect(page.getByText('Saved.')).toBeVisible();

  await page.getByRole('tab', { name: 'General' }).click();
  await expectAccessible(page);
  await page.getByRole('slider', { name: 'Threshold' }).press('ArrowLeft');
  await page.getByRole('switch').click();
  await page.getByRole('radio', { name: 'Dark' }).click();
  await expect(page.locator('html')).toHaveAttribute('data-theme', 'dark');

  page = await app.restart();
  const tokensBefore = await getTokenCount(page);
  await expect(page.locator('html')).toHaveAttribute('data-theme', 'dark');
  await getButton(page, 'Compact').click();
  await expect.poll(() => getTokenCount(page)).toBeLessThan(tokensBefore);
  expect(provider.requests.at(-1).text).toContain('lighthouse');
  await getButton(page, 'Settings').click();
  await page.getByRole('tab', { name: 'General' }).click();
  await expect(page.getByRole('switch')).not.toBeChecked();
  await expect(page.getByRole('slider')).toHaveAttribute('aria-valuenow', '75');
  await provider.close();
});
