import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createSession, expect, expectAccessible, getButton, getTranscript, sendMessage, test } from './agent.ts';

const readSettings = (app) => JSON.parse(readFileSync(join(app.dataDir, 'settings.json'), 'utf8'));

async function openAgentSettings(page) {
  await getButton(page, 'Settings').click();
  await page.getByRole('tab', { name: 'Agent' }).click();
}

test('the composer sets the reasoning effort from the keyboard, and Settings shows the same value', async ({
  app,
  model,
}) => {
  const { page } = app;
  await model({ reply: () => ({ text: 'Done.' }) });
  await createSession(app);
  await page.keyboard.press('Tab');
  await page.keyboard.press('Tab');
  await expect(getButton(page, 'Reasoning effort: Default')).toBeFocused();
  await page.keyboard.press('Enter');
  await expect(page.getByRole('menuitemradio', { name: 'Default' })).toBeFocused();
  await expectAccessible(page);
  await page.keyboard.press('End');
  await expect(page.getByRole('menuitemradio', { name: 'High' })).toBeFocused();
  await page.keyboard.press('Enter');
  await expect(getButton(page, 'Reasoning effort: High')).toBeFocused();
  expect(readSettings(app).effort).toBe('high');

  await openAgentSettings(page);
  await expect(page.getByRole('radio', { name: 'High' })).toBeChecked();
  await page.getByRole('radio', { name: 'Default' }).click();
  await getButton(page, 'Close').click();
  await expect(getButton(page, 'Reasoning effort: Default')).toBeVisible();
  expect(readSettings(app).effort).toBeNull();
});

test('timeouts and passEnv are validated and saved, and a timeout error names its field', async ({ app, model }) => {
  const { page } = app;
  await model({ reply: () => new Promise(() => {}) });
  await createSession(app);
  await openAgentSettings(page);
  const timeoutField = page.getByLabel('First-token timeout');
  const variablesField = page.getByLabel('Credentials for commands');
  for (const [field, text, error] of [
    [timeoutField, 'ten', 'number of seconds'],
    [variablesField, 'GH_TOKEN=made-up', 'without values'],
  ]) {
    await field.fill(text);
    await field.press('Enter');
    await expect(page.getByRole('alert').filter({ hasText: error })).toBeVisible();
  }
  await expectAccessible(page);
  expect(readSettings(app)).toMatchObject({ firstTokenTimeoutSeconds: null, passEnv: [] });

  await timeoutField.fill('1');
  await variablesField.fill('GH_TOKEN NPM_TOKEN,GH_TOKEN');
  await page.keyboard.press('Escape');
  await expect
    .poll(() => readSettings(app))
    .toMatchObject({ firstTokenTimeoutSeconds: 1, passEnv: ['GH_TOKEN', 'NPM_TOKEN'] });

  await sendMessage(page, 'Hello');
  await expect(
    getTranscript(page)
      .getByText(/no first token within 1 s.*"First-token timeout"/)
      .first(),
  ).toBeVisible();
});
