import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import {
  createSession,
  expect,
  expectAccessible,
  getButton,
  getComposer,
  getTranscript,
  importExchanges,
  sendMessage,
  test,
} from './agent.ts';
import { readClipboard } from './sample-fixture.ts';

const PIXEL_PNG_BASE64 =
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';

test('a turn requests approval for edits and commands, and shows each tool result', async ({ app, model }) => {
  const { page } = app;
  const createEditCall = (oldText, newText) => ({
    calls: [{ tool: 'edit', input: { path: 'lamp.txt', oldText, newText } }],
  });
  const script = [
    { reasoning: 'The lamp is off.', ...createEditCall('off', 'dim') },
    createEditCall('dim', 'bright'),
    { calls: [{ tool: 'bash', input: { command: 'touch denied.txt' } }] },
    { calls: [{ tool: 'bash', input: { command: 'seq 1 3000; exit 3' } }] },
    { text: 'All lit.\n\n```js\nconst lamp = "bright";\n```' },
  ];
  await model({ reply: () => script.shift() });
  const directory = await createSession(app);
  writeFileSync(join(directory, 'lamp.txt'), 'off\n');
  await sendMessage(page, 'Light the lamp.');

  const approval = page.getByRole('region', { name: 'Approval' });
  await expect(approval).toContainText('+dim');
  expect(readFileSync(join(directory, 'lamp.txt'), 'utf8')).toBe('off\n');
  await expectAccessible(page);
  await getButton(page, 'Always in this session').click();
  await expect(approval).toContainText('touch denied.txt');
  await getButton(page, 'Deny').click();
  await expect(approval).toContainText('exit 3');
  await getButton(page, 'Allow').press('Enter');
  await expect(getTranscript(page).getByText('All lit.')).toBeVisible();
  await expect(getTranscript(page).locator('.hljs-keyword')).toHaveText('const');
  expect(readFileSync(join(directory, 'lamp.txt'), 'utf8')).toBe('bright\n');
  expect(existsSync(join(directory, 'denied.txt'))).toBe(false);

  await expect(getTranscript(page).getByRole('button', { name: /^Reasoning.*The lamp is off/ })).toBeVisible();
  await getTranscript(page)
    .getByRole('button', { name: /^edit lamp.txt \+1 −1/ })
    .last()
    .click();
  await expect(getTranscript(page).getByText('+bright')).toBeVisible();
  await getTranscript(page)
    .getByRole('button', { name: /^bash seq.* exit 3$/ })
    .click();
  await expect(getTranscript(page)).not.toContainText('2999');
  await getTranscript(page).getByRole('button', { name: 'Show all' }).click();
  await expect(getTranscript(page)).toContainText('2999');
  await expectAccessible(page);
});

test('a long response that arrives in one burst is rendered to its end', async ({ app, model }) => {
  const { page } = app;
  const paragraphs = Array.from({ length: 600 }, (_, step) => `Step ${step} of the stairs is **worn** 🪜.`);
  await model({ reply: () => ({ text: paragraphs.join('\n\n'), hold: new Promise(() => {}) }) });
  await createSession(app);
  await sendMessage(page, 'Go up.');
  await expect(getTranscript(page).getByText('Step 599 of the stairs is worn 🪜.')).toBeInViewport();
  await expect(page.locator('strong')).toHaveCount(600);
});

test('turns in a long session stay in view, with no gap below them', async ({ app, model }) => {
  const { page } = app;
  const responses = [`${'The lamp is lit.\n\n'.repeat(120)}That was long.`, 'That was short.'];
  await model({ reply: ({ isSummary }) => ({ text: isSummary ? '' : responses.shift() }) });
  // The virtualizer's row count grows in increments of 1,000, and these turns cross 2,000 rows.
  await importExchanges(app, 498);
  await sendMessage(page, 'Say much.');
  await expect(getTranscript(page).getByText('That was long.')).toBeInViewport();
  await expect(getTranscript(page).getByRole('status')).toBeEmpty();
  await sendMessage(page, 'Say little.');
  await expect(getTranscript(page).getByText('That was short.')).toBeInViewport();
  await expect(getTranscript(page).getByText('Say little.')).toBeInViewport();
  await expect(getTranscript(page).getByText('That was long.')).toBeInViewport();
});

test('a message is queued during a turn, and a stopped or failed turn can be resumed', async ({ app, model }) => {
  const { page } = app;
  const firstResponse = Promise.withResolvers();
  const script = [
    { text: 'Climbing the stairs', hold: firstResponse.promise },
    { text: 'Still climbing', hold: new Promise(() => {}) },
    { error: { status: 401, body: { error: { message: 'Incorrect API key provided' } } } },
    { text: 'At the top.' },
  ];
  const provider = await model({ reply: () => script.shift() });
  await createSession(app);
  await sendMessage(page, 'Go up.');
  await expect(getTranscript(page).getByText('Climbing the stairs')).toBeVisible();
  await sendMessage(page, 'Bring oil.');
  await expect(page.getByRole('list', { name: 'Queued messages' })).toContainText('Bring oil.');

  firstResponse.resolve(null);
  await expect(getTranscript(page).getByText('Still climbing')).toBeVisible();
  await expect(page.getByRole('list', { name: 'Queued messages' })).toBeHidden();
  await expect(getTranscript(page).getByText('Bring oil.')).toBeVisible();
  await getButton(page, 'Stop').click();
  await expect(getTranscript(page).getByText('Stopped.')).toBeVisible();
  await expect.poll(() => provider.requests[1].signal.aborted).toBe(true);

  await getButton(page, 'Continue').click();
  await expect(getTranscript(page).getByText(/The turn failed.*Incorrect API key/)).toBeVisible();
  await getButton(page, 'Resume').click();
  await expect(getTranscript(page).getByText('At the top.')).toBeVisible();
  await expect(getButton(page, 'Resume')).toBeHidden();
});

test('a draft is restored after a send error, and messages can carry images, be pinned, copied and rewound', async ({
  app,
  model,
}) => {
  const { page } = app;
  await createSession(app);
  await sendMessage(page, 'Look at this.');
  await expect(page.getByRole('alert')).toContainText('Not sent');
  await expect(getComposer(page)).toHaveValue('Look at this.');
  await getButton(page, 'Choose a model').click();
  await expect(page.getByRole('dialog', { name: 'Settings' })).toBeVisible();
  await page.keyboard.press('Escape');

  const provider = await model({ reply: () => ({ text: `Reply ${provider.requests.length}.` }) });
  await expect(page.getByText('Not sent')).toBeHidden();
  await getComposer(page).evaluate((textarea, data) => {
    const clipboardData = new DataTransfer();
    const bytes = Uint8Array.from(atob(data), (character) => character.charCodeAt(0));
    clipboardData.items.add(new File([bytes], 'a.png', { type: 'image/png' }));
    textarea.dispatchEvent(new ClipboardEvent('paste', { clipboardData, bubbles: true }));
  }, PIXEL_PNG_BASE64);
  const chooser = page.waitForEvent('filechooser');
  await getButton(page, 'Attach an image').click();
  await (await chooser).setFiles({
    name: 'b.png',
    mimeType: 'image/png',
    buffer: Buffer.from(PIXEL_PNG_BASE64, 'base64'),
  });
  await getButton(page, 'Remove attachment 2').click();
  await getComposer(page).dispatchEvent('keydown', { key: 'Enter', isComposing: true });
  await getComposer(page).press('Shift+Enter');
  await expect(getComposer(page)).toHaveValue(/Look at this\./);
  await getButton(page, 'Send').click();
  await expect(getTranscript(page).getByText('Reply 1.')).toBeVisible();
  expect(JSON.stringify(provider.requests[0].messages).split(PIXEL_PNG_BASE64)).toHaveLength(2);
  await getButton(page, 'Enlarge image 1').click();
  await expect(page.getByRole('img', { name: 'Enlarged' })).toBeVisible();
  await page.keyboard.press('Escape');

  await sendMessage(page, '/pin Never touch the lens.');
  await expect(getTranscript(page).getByText('Pinned “Never touch the lens.”')).toBeVisible();
  await sendMessage(page, 'And this?');
  await expect(getTranscript(page).getByText('Reply 2.')).toBeVisible();
  expect(provider.requests[1].text).toContain('Never touch the lens.');

  const message = getTranscript(page).getByRole('article').filter({ hasText: 'And this?' });
  await message.hover();
  await message.getByRole('button', { name: 'Pin' }).click();
  await expect(message).toContainText('Pinned');
  await message.getByRole('button', { name: 'Unpin' }).click();
  await expect(message).not.toContainText('Pinned');
  await message.getByRole('button', { name: 'Copy' }).click();
  await expect.poll(() => readClipboard(app)).toBe('And this?');

  await message.getByRole('button', { name: 'Rewind' }).click();
  await expect(getComposer(page)).toHaveValue('And this?');
  await expect(getTranscript(page).getByText('Reply 1.')).toBeVisible();
  await expect(getTranscript(page).getByText('Reply 2.')).toBeHidden();
  await page.locator('[data-row][aria-current=true]').press('ArrowDown');
  await page.keyboard.press('Enter');
  await expect(getTranscript(page).getByText('Reply 2.')).toBeVisible();
  await expect(getComposer(page)).toHaveValue('');
});

test('Markdown from a model runs no script and loads nothing', async ({ app, model }) => {
  const { page } = app;
  const requestedUrls: string[] = [];
  const server = createServer((request, response) => response.end(String(requestedUrls.push(request.url))));
  await new Promise((resolve) => server.listen(0, '127.0.0.1', () => resolve(null)));
  const origin = `http://127.0.0.1:${server.address().port}`;
  const text = [
    '<script>document.title = "ran"</script>',
    `<img src="${origin}/tag" onerror="document.title = 'ran'">`,
    `<iframe src="${origin}/frame"></iframe>`,
    `![chart](${origin}/image) [script](javascript:alert(1)) [own page](/export) [docs](${origin}/docs)`,
    `${'> '.repeat(1500)}deep`,
    'The end.',
  ].join('\n\n');
  await model({ reply: () => ({ text }) });
  await createSession(app);
  await sendMessage(page, '<b>Show me</b>');
  await expect(getTranscript(page).getByText('The end.')).toBeVisible();
  await expect(getButton(page, 'Stop')).toBeHidden();
  server.close();

  await expect(getTranscript(page)).toContainText('<b>Show me</b>');
  await expect(getTranscript(page)).toContainText('<script>');
  await expect(getTranscript(page).locator('script, img, iframe, b')).toHaveCount(0);
  const links = await getTranscript(page)
    .locator('a')
    .evaluateAll((anchors) => anchors.map((link) => link.href));
  expect(links.every((href) => href.startsWith(origin))).toBe(true);
  expect(await page.title()).not.toBe('ran');
  expect(requestedUrls).toEqual([]);
});
