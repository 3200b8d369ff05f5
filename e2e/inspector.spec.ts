import { join } from 'node:path';
import Database from 'better-sqlite3';
import { createValidSummary } from '../src/main/testing/summaries.ts';
import { formatNumber } from '../src/shared/text.ts';
import { expect, expectAccessible, getButton, getTranscript } from './agent.ts';
import { readClipboard, tabTo, test } from './sample-fixture.ts';

const RULE = 'Never change the signature of deliver()';

test('pins and standing rules are listed, and are omitted from the next request when removed', async ({
  app,
  sample,
}) => {
  const { page, session } = sample;
  await app.runCli('pin', session, 'Staging is frozen until Friday.');
  await getButton(page, 'Compact').click();
  const pinsAndRules = page.getByRole('region', { name: 'Kept through every compaction' });
  await expect(pinsAndRules.getByRole('listitem')).toContainText(['Staging is frozen', RULE]);
  await expectAccessible(page);
  const requestBefore = await sample.sendNextRequest();
  expect(requestBefore).toContain('Staging is frozen');
  expect(requestBefore).toMatch(/<rule[^>]*>Never change/);

  await pinsAndRules.getByRole('button', { name: /^Unpin/ }).press('Enter');
  await pinsAndRules.getByRole('button', { name: `Remove rule: ${RULE}` }).press('Enter');
  await expect(pinsAndRules).toContainText(`Revoked: ${RULE}`);
  await expectAccessible(page);
  const requestAfter = await sample.sendNextRequest();
  expect(requestAfter).not.toContain('Staging is frozen');
  expect(requestAfter).not.toMatch(/<rule[^>]*>Never change/);
});

test('the context tab shows the next request, largest part first', async ({ app, sample }) => {
  const { page, session } = sample;
  await page.getByRole('tab', { name: 'Checkpoints' }).press('ArrowRight');
  const request = await sample.sendNextRequest();
  const usageRegion = page.getByRole('region', { name: 'Size of the next request' });
  const { tokens } = JSON.parse((await app.runCli('context', session, '--json')).stdout);
  await expect(usageRegion).toContainText(formatNumber(tokens));
  const rows = page.getByRole('list', { name: 'Parts of the next request' }).locator('[data-row]');
  await expect(rows.first()).toContainText('npm run replay');
  await tabTo(rows.first());
  await page.keyboard.press('Enter');
  const exactText = page.getByRole('region', { name: 'Exact text' });
  await expect(exactText).toContainText('dead_letter');
  expect(request).toContain(await exactText.locator('pre').textContent());
  await expectAccessible(page);
  await page.getByRole('button', { name: /^Show event/ }).press('Enter');
  await expect(getTranscript(page).locator('[aria-current]')).toContainText('npm run replay');

  await page.getByRole('radio', { name: 'As sent' }).click();
  await expect(rows.first()).toContainText('Instructions');
  await usageRegion.getByRole('button', { name: /^Facts/ }).click();
  await expect(rows).toHaveText([/^Facts/]);
  await getButton(page, 'Compact').click();
  await expect(usageRegion).not.toContainText(formatNumber(tokens));
});

test('diagnostics show why a summary was rejected, and verify the ledger', async ({ app, sample }) => {
  const { page } = sample;
  const compactButton = getButton(page, 'Compact');
  sample.summarize = () => ({ text: 'Now for the end of the retry loop:', usage: { output: 138 } });
  await compactButton.click();
  await page
    .getByRole('list', { name: 'Checkpoints' })
    .getByRole('button', { name: /^Not compacted/ })
    .click();

  const decisions = page.getByRole('list', { name: 'Decisions' });
  const failure = decisions.getByRole('button', { name: /^Not compacted/ });
  await expect(failure).toBeFocused();
  const attempt = decisions.getByRole('region', { name: 'Attempt 1', exact: true });
  await expect(attempt).toContainText(
    /Rejected.*Model.*test.*malformed_summary.*Finish reason\s*stop.*Output tokens\s*138/,
  );
  await expect(attempt).toContainText('Now for the end of the retry loop:');
  const health = page.getByRole('region', { name: 'Health' });
  await expect(health).toContainText('Breaker open');
  await expect(page.locator('[data-mark=failure]')).toBeVisible();
  await expectAccessible(page);

  await health.getByRole('button', { name: 'Copy report' }).press('Enter');
  await expect.poll(() => readClipboard(app)).toContain('malformed_summary');
  expect(await readClipboard(app)).not.toMatch(/retry loop|courier/);

  sample.summarize = ({ text }) => ({ text: createValidSummary(text) });
  await compactButton.click();
  await expect(health).toContainText('Breaker closed');
  await expect(page.locator('[data-mark=compaction]')).toHaveCount(2);
  await page.locator('[data-mark=compaction]').last().click();
  await expect(decisions.getByRole('button', { name: /^Compacted/ })).toHaveAttribute('aria-expanded', 'true');
  await decisions.getByRole('button', { name: 'View checkpoint' }).click();
  await expect(page.getByRole('heading', { name: 'Checkpoint 2 of 2' })).toBeVisible();
  await page.keyboard.press('Escape');
  await page.locator('[data-mark=compaction]').first().click();
  await expect(page.getByRole('heading', { name: 'Checkpoint 1 of 2' })).toBeVisible();
  await page.keyboard.press('Escape');

  await health.getByRole('button', { name: 'Check ledger' }).press('Enter');
  await expect(health).toContainText('Ledger intact');
  const ledger = new Database(join(app.dataDir, 'ledger.db'));
  ledger.exec('drop trigger events_never_change');
  ledger.exec("update events set body = replace(body, 'staging', 'stagnig') where type = 'user'");
  ledger.close();
  await health.getByRole('button', { name: 'Check ledger' }).click();
  await expect(health).toContainText('Ledger damaged');
});

test('a trim is listed among the compactions, and opens labelled as one', async ({ app, sample }) => {
  const { page, session, viewer } = sample;
  sample.summarize = () => ({ text: 'done' });
  const notes = 'The queue drained without a fault. '.repeat(300);
  for (const prompt of [notes, notes, notes]) await app.runCli('run', '--session', session, '--window', '8000', prompt);
  await page
    .getByRole('list', { name: 'Checkpoints' })
    .getByRole('button', { name: /^Trimmed/ })
    .first()
    .click();
  await expect(viewer.getByRole('heading', { name: 'Trim', exact: true })).toBeVisible();
  await expect(viewer.getByText('Cut to fit the window')).toBeVisible();
  await expect(viewer.getByRole('list', { name: 'Facts' })).toContainText('npm test');
});
