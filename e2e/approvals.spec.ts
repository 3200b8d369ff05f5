import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  createExchanges,
  createSession,
  expect,
  expectAccessible,
  getButton,
  getComposer,
  getTranscript,
  importText,
  sendMessage,
  test,
} from './agent.ts';

test('text in the approval card denies the tool call, and is sent to the model as a user message', async ({
  app,
  model,
}) => {
  const { page } = app;
  const script = [{ calls: [{ tool: 'bash', input: { command: 'npm test' } }] }, { text: 'Understood.' }];
  const provider = await model({ reply: () => script.shift() });
  await createSession(app);
  await sendMessage(page, 'Test it.');
  const field = page.getByRole('textbox', { name: 'What to do instead' });
  await field.fill('run only test/fuzzy.test.ts');
  await field.press('Enter');
  await expect(getTranscript(page).getByText('Understood.')).toBeVisible();
  await expect(getTranscript(page).getByText('run only test/fuzzy.test.ts')).toBeVisible();
  await expect(getComposer(page)).toHaveValue('');
  expect(provider.requests[1].messages.at(-1)).toEqual({ role: 'user', content: 'run only test/fuzzy.test.ts' });
});

test('the directory of an imported session is read only after the user trusts it', async ({ app, model }) => {
  const { page } = app;
  const directory = join(app.home, 'documents');
  mkdirSync(directory);
  writeFileSync(join(directory, 'AGENTS.md'), 'A private line.');
  const script = [{ calls: [{ tool: 'grep', input: { pattern: 'private' } }] }, { text: 'Found it.' }];
  const provider = await model({ reply: () => script.shift() });
  await importText(app, 'lighthouse.jsonl', createExchanges(0, 1).replaceAll('/nowhere/lighthouse', directory));
  await expect(getTranscript(page).getByText('Answer 0 is ready.')).toBeVisible();
  await sendMessage(page, 'Search it.');
  await expect(page.getByRole('region', { name: 'Approval' })).toContainText(`Work in ${directory}`);
  await expectAccessible(page);
  expect(provider.requests[0].text).not.toContain('A private line.');
  await getButton(page, 'Trust this directory').click();
  await expect(getTranscript(page).getByText('Found it.')).toBeVisible();
  await expect(getTranscript(page).getByText('Instructions: AGENTS.md.')).toBeVisible();
  expect(provider.requests[1].text).toContain('AGENTS.md:1:A private line.');
});
