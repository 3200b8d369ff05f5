import { createSession, expect, expectAccessible, getButton, getComposer, getTranscript, test } from './agent.ts';
import type { App } from './app.ts';
import { readClipboard } from './sample-fixture.ts';

const createLog = (name: string, lineCount: number) =>
  Array.from({ length: lineCount }, (_, line) => `${name} ${line} costs $& and $1`).join('\n');
const [SHORTER_LOG, LONGER_LOG] = [createLog('lamp', 300), createLog('lens', 1200)];
const [FIRST_LABEL, SECOND_LABEL] = ['[Pasted text 1: 300 lines]', '[Pasted text 2: 1,200 lines]'];

async function pasteText({ page, electron }: App, text: string) {
  if (electron) {
    await electron.evaluate(({ clipboard }, text) => clipboard.writeText(text), text);
    // Waits one frame, because the clipboard write may be incomplete in the same tick.
    await page.evaluate(() => new Promise(requestAnimationFrame));
    await electron.evaluate(({ BrowserWindow }) => BrowserWindow.getAllWindows()[0].webContents.paste());
    return;
  }
  await page.evaluate((text) => navigator.clipboard.writeText(text), text);
  await page.keyboard.press('ControlOrMeta+KeyV');
}

test('long pastes are expanded when sent, also after a send error and a reload', async ({ app, model }) => {
  const { page } = app;
  await createSession(app);
  await page.keyboard.type('Compare  please');
  for (const _ of ' please') await page.keyboard.press('ArrowLeft');
  await pasteText(app, SHORTER_LOG.replaceAll('\n', '\r\n'));
  await expect(getComposer(page)).toHaveValue(`Compare ${FIRST_LABEL} please`);
  await pasteText(app, ' with\n');
  await expect(getComposer(page)).toHaveValue(`Compare ${FIRST_LABEL} with\n please`);
  await pasteText(app, `${FIRST_LABEL}${LONGER_LOG}`);
  const draft = `Compare ${FIRST_LABEL} with\n${SECOND_LABEL} please`;
  await expect(getComposer(page)).toHaveValue(draft);
  await expect(page.getByRole('list', { name: 'Pasted texts' }).getByRole('listitem')).toHaveCount(2);
  await expectAccessible(page);

  await getComposer(page).press('Enter');
  await expect(page.getByRole('alert')).toContainText('Not sent');
  await page.reload();
  await expect(getComposer(page)).toHaveValue(draft);
  const provider = await model({ reply: () => ({ text: 'Compared.' }) });
  await getComposer(page).press('Enter');
  await expect(getTranscript(page).getByText('Compared.')).toBeVisible();
  const message = `Compare ${SHORTER_LOG} with\n${FIRST_LABEL}${LONGER_LOG} please`;
  expect(provider.requests[0].messages.at(-1).content).toBe(message);
  await expect(page.getByRole('list', { name: 'Pasted texts' })).toBeHidden();

  const sentMessage = getTranscript(page).getByRole('article').filter({ hasText: 'lamp 0' });
  await sentMessage.hover();
  await sentMessage.getByRole('button', { name: 'Rewind' }).click();
  await expect(getComposer(page)).toHaveValue('[Pasted text 3: 1,500 lines]');
  await getButton(page, 'Edit').click();
  await expect(getComposer(page)).toHaveValue(message);
});

test('a label is skipped and deleted as one character, and Undo restores its text', async ({ app }) => {
  const { page } = app;
  const { keyboard } = page;
  await createSession(app);
  await pasteText(app, SHORTER_LOG);
  await expect(getComposer(page)).toHaveValue(FIRST_LABEL);
  await keyboard.press('ArrowLeft');
  await keyboard.type('<');
  await keyboard.press('ArrowRight');
  await keyboard.type('>');
  await expect(getComposer(page)).toHaveValue(`<${FIRST_LABEL}>`);
  await keyboard.press('ArrowLeft');
  await keyboard.press('Backspace');
  await expect(getComposer(page)).toHaveValue('<>');
  await expect(getButton(page, 'Edit')).toBeHidden();
  await page.evaluate(() => document.execCommand('undo'));
  await expect(getComposer(page)).toHaveValue(`<${FIRST_LABEL}>`);
  await expect(page.getByRole('list', { name: 'Pasted texts' })).toContainText('lamp 0 costs');
  await getButton(page, 'Remove the pasted text').click();
  await expect(getComposer(page)).toHaveValue('<>');
  await page.evaluate(() => document.execCommand('undo'));
  await expect(getComposer(page)).toHaveValue(`<${FIRST_LABEL}>`);
});

test('no selection or deletion splits a label, and a cut copies its full text', async ({ app }) => {
  const { page } = app;
  const { keyboard } = page;
  const getSelectedText = () =>
    getComposer(page).evaluate((textarea) => textarea.value.slice(textarea.selectionStart, textarea.selectionEnd));
  await createSession(app);
  await pasteText(app, SHORTER_LOG);
  await expect(getComposer(page)).toHaveValue(FIRST_LABEL);
  await keyboard.type('?');
  await keyboard.press(process.platform === 'darwin' ? 'Alt+Backspace' : 'Control+Backspace');
  await expect.poll(getSelectedText).toBe(`${FIRST_LABEL}?`);
  await expect(getComposer(page)).toHaveValue(`${FIRST_LABEL}?`);

  await keyboard.press('ArrowRight');
  for (const [key, expected] of [
    ['Left', '?'],
    ['Left', `${FIRST_LABEL}?`],
    ['Right', '?'],
  ]) {
    await keyboard.press(`Shift+Arrow${key}`);
    await expect.poll(getSelectedText).toBe(expected);
  }
  await getComposer(page).dblclick({ position: { x: 40, y: 20 } });
  await expect.poll(getSelectedText).toBe(FIRST_LABEL);
  await keyboard.press('ControlOrMeta+KeyX');
  await expect(getComposer(page)).toHaveValue('?');
  expect(await readClipboard(app)).toBe(SHORTER_LOG);
});

test('a paste that begins like a command is a message, and one after a command is its argument', async ({
  app,
  model,
}) => {
  const { page } = app;
  await createSession(app);
  const provider = await model({ reply: () => ({ text: 'Read.' }) });
  await getComposer(page).fill('/pin ');
  await pasteText(app, SHORTER_LOG);
  await expect(getComposer(page)).toHaveValue(`/pin ${FIRST_LABEL}`);
  await getComposer(page).press('Enter');
  await expect(getTranscript(page).getByText(/Pinned “lamp 0 costs/)).toBeVisible();
  await pasteText(app, `/compact ${LONGER_LOG}`);
  await expect(getComposer(page)).toHaveValue(SECOND_LABEL);
  await getComposer(page).press('Enter');
  await expect(getTranscript(page).getByText('Read.')).toBeVisible();
  expect(provider.requests[0].text).toContain(`/compact ${LONGER_LOG}`);
});
