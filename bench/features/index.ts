import { availableParallelism, cpus, loadavg } from 'node:os';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { chromium } from '@playwright/test';
import config from '../../playwright.config.ts';
import { formatNumber } from '../../src/shared/text.ts';
import { formatTable } from '../table.ts';
import { runInTempDirectory } from '../temp-directory.ts';
import { timeCommands } from './command.ts';
import { createFixture } from './fixture.ts';
import { SHAPES, type Shape } from './shapes.ts';
import type { Task } from './tasks.ts';
import { timeWindow, type WindowResult } from './window.ts';

/** The goal for the time from a fail-open decision to its note on screen. */
const MAX_NOTE_DELAY_MS = 100;

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    scale: { type: 'string', default: '1' },
    only: { type: 'string' },
    cpu: { type: 'boolean' },
    profile: { type: 'string' },
  },
});
const scale = Number(flags.scale);
const names = positionals.length > 0 ? positionals : Object.keys(SHAPES);
if (!names.every((name) => name in SHAPES)) throw new Error(`The shapes are ${Object.keys(SHAPES).join(', ')}.`);
if (!Number.isInteger(scale) || scale < 1) throw new Error(`--scale must be a positive integer, not ${flags.scale}.`);
if (![undefined, 'command', 'window'].includes(flags.only))
  throw new Error(`--only must be command or window, not ${flags.only}.`);

const formatInteger = (ms = Number.NaN) => formatNumber(Math.round(ms));
const formatNoteDelay = (ms: number) =>
  Math.round(ms) > MAX_NOTE_DELAY_MS ? `**${formatInteger(ms)}**` : formatInteger(ms);
const formatLongestTask = (tasks: Task[]) =>
  formatInteger(tasks.reduce((maxMs, { wallMs, cpuMs }) => Math.max(maxMs, flags.cpu ? cpuMs : wallMs), 0));

function formatResultTable<T>(
  header: string,
  columns: Map<string, T>[],
  formatValue: (value: T) => string,
  extraRows: string[][] = [],
): string {
  const formatCell = (value: T | undefined) => (value === undefined ? '' : formatValue(value));
  const features = new Set(columns.flatMap((column) => [...column.keys()]));
  const rows = Array.from(features, (row) => [row, ...columns.map((column) => formatCell(column.get(row)))]);
  return `\n${formatTable([header, ...names], [...rows, ...extraRows])}`;
}

const startTime = performance.now();
const commandResults: Map<string, number>[] = [];
const windowResults: WindowResult[] = [];
const browser = process.env.ELECTRON_PATH ? null : await chromium.launch(config.projects?.[0]?.use?.launchOptions);
try {
  for (const name of names) {
    console.error(`Timing ${name}…`);
    const profileDirectory = flags.profile && join(resolve(flags.profile), name);
    await runInTempDirectory(async (directory) => {
      const fixture = await createFixture(directory, (SHAPES as Record<string, Shape>)[name] as Shape, scale);
      try {
        if (flags.only !== 'window') commandResults.push(await timeCommands(fixture));
        if (flags.only !== 'command') windowResults.push(await timeWindow(browser, fixture, profileDirectory));
      } finally {
        await fixture.close();
      }
    });
  }
} finally {
  await browser?.close();
}

console.log(
  `${cpus()[0]?.model}, ${availableParallelism()} cores, load ${loadavg()[0]?.toFixed(1)}; Node ${process.versions.node}, ` +
    `${browser ? `Chromium ${browser.version()}` : 'the window in Electron'}; ${formatInteger((performance.now() - startTime) / 1000)} s in all. Times are in ms.`,
);
if (commandResults.length > 0) console.log(formatResultTable('Command', commandResults, formatInteger));
if (windowResults.length > 0) {
  const noteRow = ['Decision to note on screen', ...windowResults.map(({ noteMs }) => formatNoteDelay(noteMs))];
  console.log(
    formatResultTable(
      'Window: time (longest task in main / renderer)',
      windowResults.map(({ features }) => features),
      ({ ms, main, renderer }) =>
        formatInteger(ms) + (main && renderer ? ` (${formatLongestTask(main)} / ${formatLongestTask(renderer)})` : ''),
      [noteRow],
    ),
  );
}
