import { hash } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { openKernel } from '../../src/main/kernel/index.ts';
import type { Api } from '../../src/shared/api.ts';
import { formatNumber } from '../../src/shared/text.ts';
import { openPleat } from '../agents/pleat.ts';
import { writeClaudeCode } from '../claude-code.ts';
import { ScriptedProvider } from '../scripted-provider.ts';
import { generateWorkTurns, TOOLS } from '../synthetic.ts';
import {
  compareToGoal,
  formatMegabytes,
  formatMilliseconds,
  formatTable,
  getMedian,
  type PartResult,
} from '../table.ts';
import { runInTempDirectory } from '../temp-directory.ts';

const WINDOW = 200_000;
const EVENT_COUNTS = [300, 100_000];
const RUN_COUNT = 3;
/** Approximately Claude Code's automatic compaction interval for the synthetic session. */
const TURNS_PER_COMPACTION = 10;

type Timings = Record<'bare' | 'import' | 'open' | 'compact', number>;

export async function measureImport(): Promise<PartResult> {
  const sizes: (Timings & { events: number; bytes: number })[] = [];
  for (const events of EVENT_COUNTS) {
    await runInTempDirectory(async (directory) => {
      const path = join(directory, 'transcript.jsonl');
      writeClaudeCode(path, generateWorkTurns(0, events), { turnsPerCompaction: TURNS_PER_COMPACTION });
      const runs: Timings[] = [];
      while (runs.length < RUN_COUNT) runs.push(await runInTempDirectory((dataDir) => measureRun(path, dataDir)));
      const getMedianMs = (key: keyof Timings) => getMedian(runs.map((run) => run[key]));
      const timings = {
        bare: getMedianMs('bare'),
        import: getMedianMs('import'),
        open: getMedianMs('open'),
        compact: getMedianMs('compact'),
      };
      sizes.push({ ...timings, events, bytes: statSync(path).size });
    });
  }
  const largest = sizes.at(-1) as (typeof sizes)[number];
  const lines = sizes.map((size) => [
    `${formatNumber(size.events)} events, ${formatMegabytes(size.bytes)}`,
    ...[size.bare, size.import, size.open, size.compact].map(formatMilliseconds),
  ]);
  return {
    rows: [
      {
        measure: `Import ${formatNumber(largest.events)} events`,
        cells: { Pleat: formatMilliseconds(largest.import) },
        ...compareToGoal(largest.import / largest.bare, 'bare', 2),
      },
    ],
    details: [
      formatTable(['Claude Code transcript', 'Bare parse, hash and insert', 'Import', 'Open', 'Compact'], lines),
    ],
  };
}

async function measureTime<T>(callback: () => T | Promise<T>): Promise<[number, T]> {
  const startTime = performance.now();
  const result = await callback();
  return [performance.now() - startTime, result];
}

async function measureRun(path: string, dataDir: string): Promise<Timings> {
  const [bareMs] = await measureTime(() => runBaselineImport(path, join(dataDir, 'bare.db')));
  const measureInNewKernel = async <T>(callback: (api: Api) => Promise<T>) => {
    const kernel = openKernel({ dataDir, resourcesDir: dataDir });
    return measureTime(() => callback(kernel.api)).finally(() => kernel.close());
  };
  const [importMs, { session }] = await measureInNewKernel((api) => api.importFile({ path }));
  const [openMs] = await measureInNewKernel((api) => api.getStatus({ session }));

  const agent = await openPleat({ provider: new ScriptedProvider(), window: WINDOW, tools: TOOLS, directory: dataDir });
  const [compactMs, { decision, detail }] = await measureTime(() => agent.session.engine.compact('manual'));
  await agent.close();
  if (decision !== 'replaced') throw new Error(`The imported session was not compacted: ${detail}.`);
  return { bare: bareMs, import: importMs, open: openMs, compact: compactMs };
}

/** The minimum work of an import into a hash-chained ledger: one transaction, no index, and unmodified lines. */
function runBaselineImport(path: string, file: string): void {
  const database = new Database(file);
  database.pragma('journal_mode = WAL');
  database.pragma('synchronous = NORMAL');
  database.exec('CREATE TABLE events (type TEXT, digest TEXT, body TEXT)');
  const insert = database.prepare('INSERT INTO events VALUES (?, ?, ?)');
  database.transaction(() => {
    let digest = '';
    for (const line of readFileSync(path, 'utf8').trimEnd().split('\n')) {
      digest = hash('sha256', digest + line);
      insert.run(JSON.parse(line).type, digest, line);
    }
  })();
  database.close();
}
