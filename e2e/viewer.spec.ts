import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createValidSummary } from '../src/main/testing/summaries.ts';
import { expect, expectAccessible, getTranscript } from './agent.ts';
import { importFile, openCheckpoint, readClipboard, tabTo, test } from './sample-fixture.ts';

const FALSE_CLAIM = 'Updated `src/circuit-breaker.ts`';

test('the sample shows its audit findings, and each fact links to its claim and its event', async ({ app }) => {
  const { page } = app;
  await page.getByRole('button', { name: 'Open the sample' }).click();
  await openCheckpoint(page, 1);
  // Elements under the viewer are not focusable.
  const canTakeFocus = (element) => {
    element.focus();
    return document.activeElement === element;
  };
  expect(await page.locator('textarea').evaluate(canTakeFocus)).toBe(false);
  const summary = page.getByRole('region', { name: 'Summary' });
  const facts = page.getByRole('list', { name: 'Facts' });
  const getFactRow = (name: RegExp) => facts.locator('[data-row]', { hasText: name });
  await expect(page.getByRole('heading', { name: /Omits a failing check and a changed file/ })).toBeVisible();
  await expect(facts.locator('[data-row]')).toContainText([
    /npm test\s*Contradicted/,
    /circuit-breaker\.ts\s*Unsupported/,
    /npm run typecheck\s*Missing/,
    /src\/config\.ts\s*Missing/,
    /Mentioned/,
  ]);

  await summary.getByRole('button', { name: 'Contradicted: npm test' }).click();
  await expect(getFactRow(/^npm test/)).toHaveAttribute('aria-expanded', 'true');
  await expect(facts.getByText('expected 500 to be 250')).toBeVisible();
  await expectAccessible(page);
  await getFactRow(/^npm test/).click();
  await getFactRow(/^src\/backoff\.ts/).click();
  await expect(summary.locator('[data-selected]').first()).toContainText('backoff.ts');

  await page.getByRole('radio', { name: 'Problems only' }).click();
  await expect(facts.locator('[data-row]')).toHaveCount(4);
  await page.getByRole('button', { name: 'Copy missing facts' }).click();
  await expect.poll(() => readClipboard(app)).toMatch(/npm run typecheck[\s\S]*TS2339[\s\S]*src\/config\.ts/);

  await page.getByRole('tab', { name: 'Changes' }).click();
  await expect(page.getByText('This is the first checkpoint')).toBeVisible();
  await page.getByRole('button', { name: /events compacted/ }).click();
  await expect(page.getByRole('region', { name: 'Events' })).toContainText('retried forever on staging');
  await expectAccessible(page);

  await page.getByRole('tab', { name: 'Audit' }).click();
  await getFactRow(/^npm run typecheck/).click();
  await page.getByRole('button', { name: /^Show event/ }).click();
  await expect(getTranscript(page).locator('[aria-current]')).toContainText('TS2339');
});

test('a pin, an edit and an undo each take effect in the next request, from the keyboard alone', async ({ sample }) => {
  const { page, viewer } = sample;
  const { keyboard } = page;
  const pressButton = async (name: string | RegExp, key?: string) => {
    await tabTo(viewer.getByRole('button', { name, exact: true }), key);
    await keyboard.press('Enter');
  };
  const row = page.getByRole('button', { name: /^Checkpoint 1/ });
  await tabTo(row);
  await keyboard.press('Enter');
  await expect(viewer).toBeFocused();
  await pressButton('Contradicted: npm test');
  await expect(viewer.getByRole('button', { name: /^npm test/ })).toBeFocused();
  await keyboard.press('ArrowDown');
  await keyboard.press('ArrowDown');
  await pressButton('Pin npm run typecheck');
  await expect(viewer.getByRole('button', { name: 'Unpin npm run typecheck' })).toBeFocused();
  await tabTo(viewer.getByRole('tab', { name: 'Audit' }), 'Shift+Tab');
  await keyboard.press('End');
  const summaryMessage = viewer.getByRole('region', { name: 'Text that the model gets' });
  await expect(summaryMessage).toContainText('the last run of `npm run typecheck`: failed');
  const displayedText = await summaryMessage.textContent();
  await expectAccessible(page);
  await keyboard.press('Escape');
  await expect(row).toBeFocused();
  expect(await sample.sendNextRequest()).toContain(displayedText);

  await openCheckpoint(page, 1);
  await viewer.getByRole('button', { name: 'Unpin npm run typecheck' }).press('Enter');
  await pressButton('Edit summary', 'Shift+Tab');
  const editor = viewer.getByRole('textbox', { name: 'Summary text' });
  await expect(editor).toBeFocused();
  await editor.fill(
    (await editor.inputValue()).replace(FALSE_CLAIM, 'Planned a breaker').replace('test` passes', 'test` fails'),
  );
  await keyboard.press('Escape');
  await viewer.getByRole('button', { name: 'Back to the session' }).click();
  await openCheckpoint(page, 1);
  await expect(editor).toHaveValue(/Planned a breaker/);
  await expectAccessible(page);
  await editor.press('ControlOrMeta+Enter');
  await expect(viewer.getByRole('heading', { name: 'Checkpoint 2 of 2' })).toBeVisible();
  await expect(viewer.getByText('Edited', { exact: true })).toBeVisible();
  await viewer.getByRole('tab', { name: 'Changes' }).click();
  await expect(viewer.getByRole('region', { name: 'Changes to the summary' })).toContainText(
    /−`npm test` passes.*\+`npm test` fails/,
  );
  await viewer.getByRole('radio', { name: '2 added' }).click();
  await expect(viewer.getByRole('region', { name: 'Changes to the summary' })).not.toContainText('passes');
  await expectAccessible(page);
  await keyboard.press('[');
  await expect(viewer.getByRole('heading', { name: 'Checkpoint 1 of 2' })).toBeVisible();
  await expect(viewer.getByRole('button', { name: 'Edit summary' })).toBeHidden();
  const editedRequest = await sample.sendNextRequest();
  expect(editedRequest).toContain('Planned a breaker');
  expect(editedRequest).not.toContain(FALSE_CLAIM);
  expect(editedRequest).not.toContain('the last run of `npm run typecheck`');

  await openCheckpoint(page, 2);
  await pressButton('Undo');
  await expect(viewer.getByText('Undone', { exact: true })).toBeVisible();
  await keyboard.press('Escape');
  await expect(viewer).toBeHidden();
  expect(await sample.sendNextRequest()).toContain(FALSE_CLAIM);
});

test('an edit is not saved over a newer checkpoint, and a very long one keeps its marks', async ({ app, sample }) => {
  const { page, viewer, session } = sample;
  await openCheckpoint(page, 1);
  await viewer.getByRole('button', { name: 'Edit summary' }).click();
  const editor = viewer.getByRole('textbox', { name: 'Summary text' });
  await editor.fill(`${'The queue <b>drained</b>. '.repeat(500)}${FALSE_CLAIM}.`);
  await app.runCli('compact', session, '--no-model');
  await expect(viewer.getByText('Another checkpoint is active now')).toBeVisible();
  await expect(viewer.getByRole('button', { name: 'Save summary' })).toBeDisabled();

  await app.runCli('undo', session);
  await viewer.getByRole('button', { name: 'Save summary' }).click();
  await expect(viewer.getByRole('heading', { name: 'Checkpoint 3 of 3' })).toBeVisible();
  const summary = viewer.getByRole('region', { name: 'Summary' });
  await expect(summary.locator('mark')).toContainText(['circuit-breaker.ts']);
  await expect(summary).toContainText('<b>drained</b>');
  await page.keyboard.press('[');
  await expect(viewer.getByRole('heading', { name: /^Copies an earlier summary that calls/ })).toBeVisible();
  await expect(summary.getByRole('button', { name: 'Contradicted: npm test' })).toBeVisible();
  for (const [control, ordinal] of [
    ['Previous checkpoint', 1],
    ['Next checkpoint', 2],
    ['Go to the active', 3],
  ]) {
    await viewer.getByRole('button', { name: control }).press('Enter');
    await expect(viewer.getByRole('heading', { name: `Checkpoint ${ordinal} of 3` })).toBeVisible();
  }
});

test('a regenerated summary changes nothing until its preview is applied', async ({ sample }) => {
  const { page, viewer, requests } = sample;
  const regenerateSummary = async (fillForm: () => Promise<unknown>) => {
    await viewer.getByRole('button', { name: 'Regenerate' }).click();
    await fillForm();
    await page.getByRole('dialog').getByRole('button', { name: 'Preview' }).press('Enter');
  };
  const getSummaryRequests = () => requests.filter((request) => request.isSummary);

  sample.summarize = () => ({ text: '## Goal', hold: new Promise(() => {}) });
  await openCheckpoint(page, 1);
  await regenerateSummary(() => expectAccessible(page));
  await expect.poll(() => getSummaryRequests().length).toBe(1);
  await viewer.getByRole('button', { name: 'Cancel' }).click();
  await expect.poll(() => getSummaryRequests()[0]?.signal.aborted).toBe(true);

  sample.summarize = ({ text, model }) => ({ text: createValidSummary(text, `- This came from the model ${model}.`) });
  await regenerateSummary(() => page.getByLabel('Focus').fill('why the type check fails'));
  await expect(viewer.getByRole('heading', { name: 'Preview' })).toBeVisible();
  await expect(viewer).toContainText('This came from the model test.');
  expect(getSummaryRequests().at(-1)?.text).toContain('why the type check fails');
  await expectAccessible(page);
  await viewer.getByRole('button', { name: 'Discard' }).press('Enter');
  await expect(viewer).toBeHidden();
  expect(await sample.sendNextRequest()).toContain(FALSE_CLAIM);

  await openCheckpoint(page, 1);
  await regenerateSummary(async () => {
    await page.getByLabel('Written by').selectOption('Another model…');
    await page.getByLabel('Model', { exact: true }).fill('larger');
  });
  await viewer.getByRole('button', { name: 'Apply' }).press('Enter');
  await expect(viewer.getByRole('heading', { name: 'Checkpoint 2 of 2' })).toBeVisible();
  const appliedRequest = await sample.sendNextRequest();
  expect(appliedRequest).toContain('This came from the model larger.');
  expect(appliedRequest).not.toContain(FALSE_CLAIM);

  const requestCount = getSummaryRequests().length;
  await openCheckpoint(page, 2);
  await regenerateSummary(() => page.getByLabel('Written by').selectOption('none'));
  await viewer.getByRole('button', { name: 'Apply' }).click();
  await expect(viewer.getByRole('heading', { name: 'Checkpoint 3 of 3' })).toBeVisible();
  await expect(viewer.getByText('No model', { exact: true })).toBeVisible();
  expect(getSummaryRequests()).toHaveLength(requestCount);
});

test('an encrypted summary shows a placeholder next to thousands of facts', async ({ app }) => {
  const { page } = app;
  const files = Array.from({ length: 3000 }, (_, index) => `*** Add File: src/part${index}.ts\n+export {};`);
  const createResponseItem = (payload: object) => ({ type: 'response_item', payload });
  const records = [
    { type: 'session_meta', payload: { id: 'encrypted', cwd: '/projects/courier' } },
    createResponseItem({ type: 'message', role: 'user', content: [{ type: 'input_text', text: 'Split the module.' }] }),
    createResponseItem({
      type: 'custom_tool_call',
      name: 'apply_patch',
      call_id: 'a',
      input: `*** Begin Patch\n${files.join('\n')}\n*** End Patch`,
    }),
    createResponseItem({
      type: 'custom_tool_call_output',
      call_id: 'a',
      output: 'Success. Updated the following files',
    }),
    {
      type: 'compacted',
      payload: { message: '', replacement_history: [{ type: 'compaction', encrypted_content: 'c2VhbGVk' }] },
    },
  ];
  const path = join(app.home, 'rollout.jsonl');
  writeFileSync(path, records.map((record) => `${JSON.stringify(record)}\n`).join(''));
  await importFile(app, path);
  await page.reload();

  await openCheckpoint(page, 1);
  await expect(page.getByText('This summary is encrypted')).toBeVisible();
  const facts = page.getByRole('list', { name: 'Facts' });
  await expect(facts.getByRole('heading')).toHaveText(/Changed files\s*3,000/);
  expect(await facts.locator('[data-row]').count()).toBeLessThan(50);
  await facts.locator('[data-row]').first().press('End');
  await expect(facts.getByRole('button', { name: /^Split the module/ })).toBeFocused();
  await expect(facts.getByRole('button', { name: /^Split the module/ })).toBeInViewport();
  await expectAccessible(page);
});
