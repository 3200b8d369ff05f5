import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createValidSummary } from '../src/main/testing/summaries.ts';
import {
  createSession,
  expect,
  expectAccessible,
  getButton,
  getComposer,
  getTokenCount,
  getTranscript,
  importExchanges,
  sendMessage,
  test,
} from './agent.ts';

const PENDING_PROMISE = new Promise(() => {});

test('Compact needs no model: context usage decreases, the draft is kept, and Undo restores the history', async ({
  app,
}) => {
  const { page } = app;
  await importExchanges(app, 40);
  await getComposer(page).fill('Half a thought');
  const tokensBefore = await getTokenCount(page);
  await getButton(page, 'Compact').click();
  await expect.poll(() => getTokenCount(page)).toBeLessThan(tokensBefore * 0.7);
  await expect(getTranscript(page).getByText(/\d+ events compacted · .+ → .+/)).toBeInViewport();
  await expect(getComposer(page)).toHaveValue('Half a thought');

  await getTranscript(page).getByRole('button', { name: 'View' }).click();
  await page.getByRole('region', { name: 'Checkpoint viewer' }).press('Escape');
  await getTranscript(page).press('Home');
  await expect(getTranscript(page).getByRole('article').first()).toContainText('· compacted');
  await expectAccessible(page);
  await getTranscript(page).press('End');
  await getTranscript(page).getByRole('button', { name: 'Undo' }).click();
  await expect.poll(() => getTokenCount(page)).toBe(tokensBefore);

  await getButton(page, 'More compaction options').click();
  await page.getByRole('menuitem', { name: 'Preview first' }).click();
  await page.getByRole('region', { name: 'Checkpoint viewer' }).press('Escape');
  await expect(getButton(page, 'Review')).toBeVisible();
  expect(await getTokenCount(page)).toBe(tokensBefore);
  await page.getByRole('button', { name: /^Context used: \d+%/ }).click();
  await expect(page.getByRole('tab', { name: 'Context' })).toHaveAttribute('aria-selected', 'true');

  await createSession(app);
  await getButton(page, 'Compact').click();
  await expect(page.getByText(/^Not compacted: \w+/)).toBeVisible();
});

test('a failed compaction shows a warning immediately and after a restart, and history is unchanged', async ({
  app,
  model,
}) => {
  let { page } = app;
  const provider = await model({ reply: () => ({ text: 'Now for the end of the retry loop:' }) });
  await importExchanges(app, 40);
  const tokensBefore = await getTokenCount(page);
  await getButton(page, 'Compact').click();
  await expect(page.getByRole('alert')).toContainText('Not compacted');
  expect(await getTokenCount(page)).toBe(tokensBefore);
  await expectAccessible(page);

  page = await app.restart();
  const note = page.getByRole('main').getByRole('alert');
  await expect(note).toContainText('Not compacted');
  await note.getByRole('button', { name: 'Details' }).click();
  await expect(page.getByRole('region', { name: 'Attempt 1', exact: true })).toContainText('Rejected');
  await note.getByRole('button', { name: 'Dismiss' }).click();
  await expect(note).toBeHidden();

  await app.runCommand('compact');
  await note.getByRole('button', { name: 'Retry' }).click();
  await expect.poll(() => provider.requests.length).toBe(6);
  await note.getByRole('button', { name: 'Compact without a model' }).click();
  await expect(note).toBeHidden();
  expect(await getTokenCount(page)).toBeLessThan(tokensBefore);
  expect(provider.requests).toHaveLength(6);
  await sendMessage(page, '/undo');
  await expect.poll(() => getTokenCount(page)).toBe(tokensBefore);
  await expect(note).toBeHidden();
});

test('a compaction can be cancelled, given a focus, run as a slash command, or cut at a message', async ({
  app,
  model,
}) => {
  const { page } = app;
  const provider = await model({
    reply: ({ text }) => ({
      text: createValidSummary(text),
      hold: text.includes('the slow part') ? PENDING_PROMISE : undefined,
    }),
  });
  await importExchanges(app, 40);
  const tokensBefore = await getTokenCount(page);
  const expectCompactionAndUndo = async () => {
    await expect.poll(() => getTokenCount(page)).toBeLessThan(tokensBefore);
    await sendMessage(page, '/undo');
    await expect.poll(() => getTokenCount(page)).toBe(tokensBefore);
  };

  await getButton(page, 'More compaction options').click();
  await page.getByRole('menuitem', { name: 'With a focus' }).click();
  await page.getByRole('textbox', { name: 'Focus' }).fill('the slow part');
  await page.keyboard.press('Enter');
  await expect.poll(() => provider.requests.length).toBe(1);
  await expect(page.getByRole('main').getByText('Compacting…')).toBeVisible();
  await page.getByRole('main').getByRole('button', { name: 'Cancel' }).click();
  await expect.poll(() => provider.requests[0].signal.aborted).toBe(true);
  expect(await getTokenCount(page)).toBe(tokensBefore);

  const message = getTranscript(page).getByRole('article').filter({ hasText: 'Question 38' });
  await message.getByRole('button', { name: 'Compact up to here' }).press('Enter');
  await expect(getTranscript(page).getByText('Compacted up to here')).toBeVisible();
  await expect(message).not.toContainText('· compacted');
  await expectCompactionAndUndo();

  await sendMessage(page, '/comp');
  await expect(getComposer(page)).toHaveValue('/compact ');
  await sendMessage(page, '/compact the lens');
  await expectCompactionAndUndo();
  expect(provider.requests.at(-1).text).toContain('the lens');

  await getButton(page, 'More compaction options').click();
  await page.getByRole('menuitem', { name: 'Without a model' }).click();
  await expectCompactionAndUndo();
  expect(provider.requests).toHaveLength(3);
});

for (const summarizer of ['good', 'failing']) {
  test(`a long turn with a ${summarizer} summarizer shows its compaction while it runs`, async ({ app, model }) => {
    const { page } = app;
    const completion = Promise.withResolvers();
    let stepCount = 0;
    await model({
      window: 16_000,
      reply({ isSummary, text }) {
        if (isSummary) return { text: summarizer === 'good' ? createValidSummary(text) : 'done' };
        if (++stepCount > 24) return { text: 'Nearly there.', hold: completion.promise };
        const responseText = `The lighthouse keeper counted lantern ${stepCount} again. `.repeat(45);
        return { text: responseText, calls: [{ tool: 'read', input: { path: 'log.txt' } }] };
      },
    });
    writeFileSync(join(await createSession(app), 'log.txt'), 'The lamp burns.\n');
    await sendMessage(page, 'Count the lanterns.');
    await expect(getTranscript(page).getByText('Nearly there.')).toBeInViewport({ timeout: 40_000 });

    await expect(getButton(page, 'Stop')).toBeVisible();
    const alerts = page.getByRole('main').getByRole('alert');
    if (summarizer === 'good') await expect(alerts).toHaveCount(0);
    else await expect(alerts.filter({ hasText: 'Not compacted' })).toBeVisible();
    expect(await getTokenCount(page)).toBeLessThan(16_000);

    completion.resolve(null);
    await expect(getButton(page, 'Stop')).toBeHidden();
    await getTranscript(page).press('Home');
    await expect(getTranscript(page).getByRole('article').first()).toContainText('· compacted');
  });
}

test('an archived result is marked, and expands to its full text', async ({ app, model }) => {
  const { page } = app;
  const logs = Array.from({ length: 14 }, (_, index) => `log${index}.txt`);
  const script = logs.map((path) => ({ calls: [{ tool: 'read', input: { path } }] }));
  await model({ window: 32_000, reply: () => script.shift() ?? { text: 'All read.' } });
  const directory = await createSession(app);
  const lines = Array.from({ length: 200 }, (_, index) => `The lamp burned all through night ${index}.`);
  for (const name of logs) writeFileSync(join(directory, name), lines.join('\n'));
  await sendMessage(page, 'Read the logs.');
  await expect(getTranscript(page).getByText('All read.')).toBeVisible();

  await expect(getTranscript(page).getByText('Older output archived').first()).toBeVisible();
  await expect(getButton(page, 'read log13.txt')).toBeVisible();
  await getButton(page, 'read log0.txt archived').click();
  await getTranscript(page).getByRole('button', { name: 'Show all' }).click();
  await expect(getTranscript(page)).toContainText('night 150.');
});
