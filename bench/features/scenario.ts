import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Page } from '@playwright/test';
import { Ledger } from '../../src/main/ledger/ledger.ts';
import { formatNumber } from '../../src/shared/text.ts';
import { generateProse } from '../synthetic.ts';
import { type Fixture, getCompletionText, PROMPTS, runPleat } from './fixture.ts';
import type { Host } from './hosts.ts';
import { createPageDriver } from './page-driver.ts';

const TRANSCRIPT_SELECTOR = '[aria-label=Transcript]';
const ROW_SELECTOR = `${TRANSCRIPT_SELECTOR} [data-index]`;
const SESSION_SELECTOR = 'section[aria-label=Sessions] [data-row]';
const VIEWER_SELECTOR = '[aria-label="Checkpoint viewer"]';

export type TimeFeature = (name: string, action: () => Promise<unknown>, startTime?: number) => Promise<void>;

interface ScenarioOptions {
  fixture: Fixture;
  env: ReturnType<Fixture['createDataEnvironment']>;
  /** The directory that receives a copy of the ledger after the import. */
  copyDirectory: string;
}

export const waitForSession = (page: Page) =>
  Promise.all([ROW_SELECTOR, 'meter'].map((part) => createPageDriver(page).waitForElement(part)));

/** Uses each feature once, and returns the milliseconds from a fail-open decision to its note on screen. */
export async function runScenario(
  { page, waitForExport }: Host,
  { fixture, env, copyDirectory }: ScenarioOptions,
  timeFeature: TimeFeature,
): Promise<number> {
  const { waitForElement, waitForRemoval, click } = createPageDriver(page);
  const runWithLedger = <T>(callback: (ledger: Ledger) => T): T => {
    const ledger = new Ledger(env.PLEAT_DATA);
    try {
      return callback(ledger);
    } finally {
      ledger.close();
    }
  };
  async function runTurn(prompt: string, duringTurn?: () => Promise<void>) {
    fixture.queueResponses(prompt);
    await click('textarea');
    // Chromium would insert multi-line text as separate key presses.
    if (prompt.includes('\n')) await page.keyboard.press('ControlOrMeta+KeyV');
    else await page.keyboard.insertText(prompt);
    await page.keyboard.press('Enter');
    await duringTurn?.();
    await waitForElement(`${ROW_SELECTOR} article`, getCompletionText(prompt));
    await waitForRemoval('main button', 'Stop');
  }
  async function selectMenuItem(label: string) {
    await click('[aria-label="Session actions"]');
    await click('[role=menuitem]', label);
  }
  const exportSession = (label: string) => waitForExport(() => selectMenuItem(label));
  const allowToolCall = () => click('[aria-label=Approval] button', 'Allow');
  async function openCard(subject: string) {
    await click(`${ROW_SELECTOR} [aria-expanded=false]`, subject);
    await waitForElement(`${ROW_SELECTOR} button`, 'Show more');
  }

  await timeFeature('Discovery', () =>
    waitForElement('[aria-label="On this computer"] button', formatNumber(fixture.discovered)),
  );
  await timeFeature('Import', async () => {
    const devtools = await page.context().newCDPSession(page);
    const { result } = await devtools.send('Runtime.evaluate', { expression: 'document.querySelector("[type=file]")' });
    await devtools.send('DOM.setFileInputFiles', { objectId: result.objectId, files: [fixture.transcript] });
    await waitForSession(page);
  });
  await timeFeature('Open, by reloading', async () => {
    await page.reload();
    await waitForSession(page);
  });
  await timeFeature('Scroll, 30 notches', async () => {
    const { x, y } = await waitForElement(TRANSCRIPT_SELECTOR);
    await page.mouse.move(x, y);
    for (let notch = 0; notch < 30; notch++) await page.mouse.wheel(0, -240);
  });
  await timeFeature('Jump, 5 times', async () => {
    for (const fraction of [0.5, 0.1, 0.9, 0.3, 1]) {
      await page.evaluate(
        ({ selector, fraction }) => {
          const scroller = document.querySelector(selector) as Element;
          scroller.scrollTop = scroller.scrollHeight * fraction;
        },
        { selector: TRANSCRIPT_SELECTOR, fraction },
      );
      await waitForElement(TRANSCRIPT_SELECTOR);
      await waitForElement(ROW_SELECTOR);
    }
  });
  await timeFeature('Context tab', async () => {
    await click('[role=tab]', 'Context');
    await waitForElement('[aria-label="Parts of the next request"] li');
  });
  await timeFeature('Diagnostics tab', async () => {
    await click('[role=tab]', 'Diagnostics');
    await waitForElement('.recharts-area');
  });
  await timeFeature('Verify', async () => {
    await click('button', 'Check ledger');
    await waitForElement('[role=status]', 'Ledger intact');
  });
  await click('[role=tab]', 'Checkpoints');

  for (const file of ['ledger.db', 'ledger.db-wal'])
    copyFileSync(join(env.PLEAT_DATA, file), join(copyDirectory, file));
  // The transcript's directory is not on this computer.
  const session = runWithLedger((ledger) => ledger.listSessions()[0]?.id as string);
  runWithLedger((ledger) => ledger.append(session, [{ type: 'meta', cwd: fixture.workspace }]));
  await page.reload();
  await waitForSession(page);

  let shownAt = 0;
  await timeFeature('Compact, rejected', async () => {
    fixture.script.summaries = 'bad';
    await click('main button[aria-disabled]', 'Compact');
    shownAt = (await waitForElement('main [role=alert]', 'Not compacted')).at;
  });
  const noteMs = shownAt - runWithLedger((ledger) => ledger.getHistory(session).findLast('decision')?.at as number);
  fixture.script.summaries = 'good';
  await timeFeature('First turn', () => runTurn(PROMPTS.hello));
  await timeFeature('Stream 900 words', () => runTurn(PROMPTS.stream));
  await timeFeature('12 tool calls', () =>
    runTurn(PROMPTS.tools, () => click('[aria-label=Approval] button', 'Trust this directory')),
  );
  await timeFeature('Edit a 4 MB file', () => runTurn(PROMPTS.edit, allowToolCall));
  // Without this response, a compaction of the large sessions would save too little to run.
  await timeFeature('A reply of 100 kB', () => runTurn(PROMPTS.long));
  await timeFeature('Compact', async () => {
    await click('main button[aria-disabled]', 'Compact');
    await waitForElement(`${ROW_SELECTOR}:last-child, ${ROW_SELECTOR}:nth-last-child(2)`, 'events compacted');
  });
  await timeFeature('Viewer', async () => {
    await click('[aria-label=Checkpoints] button', 'Active');
    await waitForElement(`${VIEWER_SELECTOR} [aria-label=Facts] li`);
  });
  await timeFeature('Viewer, other tabs', async () => {
    await click('[role=tab]', 'Changes');
    await waitForRemoval(`${VIEWER_SELECTOR} [role=status]`, 'Loading');
    await click('[role=tab]', 'Compacted events');
    await waitForElement('[aria-label=Events] [data-index]');
    await click('[role=tab]', 'What the model gets');
    await click('[aria-label="Back to the session"]');
    await waitForSession(page);
  });
  await timeFeature('Search, no hit', async () => {
    await click('main [aria-label=Search]');
    await waitForElement('[cmdk-input]');
    await page.keyboard.insertText('xylophone');
    await waitForElement('[role=dialog]', 'Nothing holds');
  });
  await timeFeature('Search, and go to a hit', async () => {
    await page.keyboard.press('ControlOrMeta+KeyA');
    await page.keyboard.insertText('it');
    await click('[cmdk-item]:nth-child(5)');
    await waitForRemoval('[role=dialog]');
  });
  await timeFeature('Export a hand-off', () => exportSession('hand-off'));
  await timeFeature('Export the ledger', () => exportSession('the ledger'));
  await timeFeature('Show bookkeeping events', async () => {
    await selectMenuItem('Show bookkeeping');
    await waitForRemoval('[role=menu]');
  });
  await selectMenuItem('Hide bookkeeping');
  await waitForRemoval('[role=menu]');
  await timeFeature('Type 60 characters', async () => {
    await click('textarea');
    await page.keyboard.type(generateProse(1, 60).slice(0, 60));
  });
  await page.keyboard.press('ControlOrMeta+KeyA');
  await page.evaluate((text) => navigator.clipboard.writeText(text), PROMPTS.paste);
  await timeFeature('Paste and send 100 kB', () => runTurn(PROMPTS.paste));
  await timeFeature('Write 190 kB, and open the diff', async () => {
    await runTurn(PROMPTS.write, allowToolCall);
    await openCard('large.ts');
  });
  await timeFeature('Print 4 MB, and open the output', async () => {
    await runTurn(PROMPTS.print, allowToolCall);
    await openCard('cat table.ts');
  });

  fixture.queueResponses(PROMPTS.hello);
  const output = join(fixture.directory, 'output');
  await runPleat(env, ['run', '--cwd', fixture.workspace, PROMPTS.hello], output);
  const otherSession = runWithLedger((ledger) => ledger.listSessions().find(({ id }) => id !== session)?.id as string);
  await waitForElement(SESSION_SELECTOR, PROMPTS.hello);
  await timeFeature('Switch sessions, and back', async () => {
    for (const prompt of [PROMPTS.hello, PROMPTS.print]) {
      await click(`${SESSION_SELECTOR}[aria-current=false]`);
      await waitForElement(`${ROW_SELECTOR} article`, getCompletionText(prompt));
    }
  });
  await runPleat(env, ['delete', otherSession], output);
  await waitForRemoval(`${SESSION_SELECTOR}[aria-current=false]`);

  await timeFeature('Delete', async () => {
    await selectMenuItem('Delete');
    await click('[role=dialog] button, [role=alertdialog] button', 'Delete');
    await waitForElement('main button', 'sample');
    await waitForRemoval('[role=dialog], [role=alertdialog]');
  });
  return noteMs;
}

/** Undoes the import's last checkpoint, if it has one. Where that is a trim, the whole history becomes the context. */
export async function undoAndCompact(page: Page, timeFeature: TimeFeature): Promise<void> {
  const { waitForElement, click } = createPageDriver(page);
  await click('[aria-label="More compaction options"]');
  await waitForElement('[role=menuitem]', 'Undo');
  if (await page.evaluate(() => document.querySelector('[role=menuitem]:last-child[data-disabled]') !== null)) return;
  await timeFeature('Undo', async () => {
    await click('[role=menuitem]', 'Undo');
    await waitForElement('[role=status], [role=alert]', 'undone.');
  });
  // At ten times the size, a trim covers too much to be undone.
  if (await page.evaluate(() => document.body.textContent.includes('cannot be undone'))) return;
  await timeFeature('Context tab, after that', async () => {
    await click('[role=tab]', 'Context');
    await waitForElement('[aria-label="Parts of the next request"] li');
  });
  await timeFeature('Compact, after that', async () => {
    await click('main button[aria-disabled]', 'Compact');
    await waitForElement(`${ROW_SELECTOR}:last-child, ${ROW_SELECTOR}:nth-last-child(2)`, 'events compacted');
  });
}
