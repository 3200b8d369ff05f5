import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { availableParallelism, cpus, totalmem, type } from 'node:os';
import { join } from 'node:path';
import { Command, Option } from 'commander';
import { getErrorMessage } from '../src/shared/errors.ts';
import { formatMainTable, type PartResult } from './table.ts';
import type { Transcript } from './transcripts.ts';

const PEERS = ['@earendil-works/pi-coding-agent', 'langchain'];
const NOT_MEASURED = 'not measured: pass --transcripts or set PLEAT_TRANSCRIPTS';

/** Each part is imported lazily, after `installPeers` has run. */
const PARTS: Record<string, (transcripts: Transcript[]) => Promise<PartResult>> = {
  wait: async () => (await import('./rows/wait.ts')).measureWait(),
  cost: requireTranscripts('Input tokens and cost', async (transcripts) =>
    (await import('./rows/cost.ts')).measureCost(transcripts),
  ),
  facts: async () => (await import('./rows/facts.ts')).measureFacts(),
  summaries: async () => (await import('./rows/summaries.ts')).measureSummaries(),
  open: async () => (await import('./rows/open.ts')).measureOpen(),
  import: async () => (await import('./rows/import.ts')).measureImport(),
  meter: requireTranscripts('Meter error', async (transcripts) =>
    (await import('./rows/meter.ts')).measureMeter(transcripts),
  ),
};

function requireTranscripts(
  measure: string,
  measurePart: (transcripts: Transcript[]) => Promise<PartResult>,
): typeof measurePart {
  return async (transcripts) =>
    transcripts.length > 0 ? measurePart(transcripts) : { rows: [{ measure, cells: {}, result: NOT_MEASURED }] };
}

const readManifest = (...segments: string[]) => {
  const file = join(import.meta.dirname, ...segments, 'package.json');
  return existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : undefined;
};
const getInstalledVersion = (name: string): string | undefined => readManifest('node_modules', name)?.version;

function installPeers(): void {
  if (Object.entries(readManifest().dependencies).every(([name, version]) => getInstalledVersion(name) === version))
    return;
  console.error('Installing the peers into bench/node_modules, this once.');
  // On Windows npm is a batch file, which only a shell can start.
  const options = { cwd: import.meta.dirname, shell: true };
  const { status } = spawnSync('npm ci --ignore-scripts --no-audit --no-fund', { ...options, stdio: ['ignore', 2, 2] });
  if (status !== 0) throw new Error(`npm ci failed in bench/ with exit status ${status}.`);
}

async function runBenchmarks({
  transcripts: directory,
  only,
}: {
  transcripts?: string;
  only?: string[];
}): Promise<void> {
  if (directory && !statSync(directory, { throwIfNoEntry: false })?.isDirectory()) {
    throw new Error(`There is no directory at ${directory}.`);
  }
  installPeers();
  // Disable the peers' network access, regardless of the user's environment.
  Object.assign(process.env, { PI_OFFLINE: '1' });
  for (const name of Object.keys(process.env)) if (/^LANG(SMITH|CHAIN)_/.test(name)) delete process.env[name];
  const transcripts = directory ? await (await import('./transcripts.ts')).readTranscripts(directory) : [];
  if (directory && transcripts.length === 0) throw new Error(`There is no transcript in ${directory}.`);

  const results: PartResult[] = [];
  for (const [name, measurePart] of Object.entries(PARTS)) {
    if (only && !only.includes(name)) continue;
    const startTime = performance.now();
    results.push(await measurePart(transcripts));
    console.error(`Measured ${name} in ${Math.round((performance.now() - startTime) / 1000)} s.`);
  }
  const machine =
    `${cpus()[0]?.model.trim()}, ${availableParallelism()} cores, ${Math.round(totalmem() / 2 ** 30)} GB, ${type()}, ` +
    `Node ${process.versions.node}; ${PEERS.map((name) => `${name} ${getInstalledVersion(name)}`).join(', ')}.`;
  const details = results.flatMap((result) => result.details ?? []);
  console.log([formatMainTable(results.flatMap(({ rows }) => rows)), machine, ...details].join('\n\n'));
}

await new Command('npm run bench --')
  .description('Runs Pleat beside pi and LangChain on the same work, and prints the results as Markdown.')
  .addOption(new Option('--transcripts <directory>', 'real sessions to replay').env('PLEAT_TRANSCRIPTS'))
  .addOption(new Option('--only <parts...>', 'measure only these').choices(Object.keys(PARTS)))
  .action(runBenchmarks)
  .parseAsync()
  .catch((error) => {
    console.error(`bench: ${getErrorMessage(error)}`);
    process.exitCode = 1;
  });
