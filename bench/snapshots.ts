// Measures workspace snapshots in a git repository of 20,000 files, alone and in the steps of a turn.
// Usage: node bench/snapshots.ts
import { execFileSync } from 'node:child_process';
import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { loadavg } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { openKernel } from '../src/main/kernel/index.ts';
import { Ledger } from '../src/main/ledger/ledger.ts';
import { SnapshotRepository } from '../src/main/workspace/snapshots/repository.ts';
import { type SnapshotRequest, Snapshotter } from '../src/main/workspace/snapshots/snapshotter.ts';
import type { Model } from '../src/shared/model.ts';
import { getMedian, sum } from './table.ts';
import { runInTempDirectory } from './temp-directory.ts';

const FILE_COUNT = 20_000;
const SAMPLE_COUNT = 21;
const MAX_ADDED_MS = 100;
/** The snapshot after a step runs during the next model call. This is a fast hosted model's response time. */
const MODEL_LATENCY_MS = 500;
/** The unit of the times in `/proc/self/stat`. */
const CLOCK_TICK_MS = 10;

/** 1,000 directories of 20 files. */
const getSourcePath = (cwd: string, index: number) =>
  join(cwd, `package-${index % 50}`, `module-${index % 1000}`, `file-${index}.ts`);

function createWorkspace(cwd: string): void {
  for (let index = 0; index < FILE_COUNT; index++) {
    const lines = Array.from({ length: 80 }, (_, line) => `export const value${line} = compute(${index * line});\n`);
    mkdirSync(dirname(getSourcePath(cwd, index)), { recursive: true });
    writeFileSync(getSourcePath(cwd, index), `// ${index}\n${lines.join('')}`);
  }
  writeFileSync(join(cwd, '.gitignore'), 'node_modules/\n*.log\n');
  execFileSync('git', ['init', '--quiet'], { cwd });
  execFileSync('git', ['add', '--all'], { cwd });
  const settings = ['user.name=Bench', 'user.email=bench@example.com', 'commit.gpgSign=false', 'gc.auto=0'];
  execFileSync('git', [...settings.flatMap((setting) => ['-c', setting]), 'commit', '--quiet', '-m', 'Initial'], {
    cwd,
  });
}

/** Of this process and its exited children. NaN without `/proc`. */
function readCpuMs(): number {
  if (!existsSync('/proc/self/stat')) return Number.NaN;
  const fields = readFileSync('/proc/self/stat', 'utf8').split(') ')[1]?.split(' ') ?? [];
  return sum(fields.slice(11, 15).map(Number)) * CLOCK_TICK_MS;
}

async function measureSnapshots(cwd: string, dataDir: string): Promise<void> {
  const repository = new SnapshotRepository(dataDir, 'session');
  let snapshotter = new Snapshotter(repository, cwd, []);
  let previous: SnapshotRequest['previous'];

  /** `prepare` returns the number of files that it changed. */
  async function measure(label: string, sampleCount: number, prepare: (sample: number) => number): Promise<void> {
    const wallTimes: number[] = [];
    const startCpuMs = readCpuMs();
    for (let sample = 0; sample < sampleCount; sample++) {
      const changeCount = prepare(sample);
      const startedAt = performance.now();
      const signal = new AbortController().signal;
      const { tree, changes = [] } = await snapshotter.takeSnapshot({ previous, writtenPaths: [], signal });
      wallTimes.push(performance.now() - startedAt);
      if (changes.length !== changeCount) throw new Error(`Expected ${changeCount} changes, found ${changes.length}.`);
      previous = { tree, baselineTime: 0 };
    }
    const times = [getMedian(wallTimes), Math.max(...wallTimes), (readCpuMs() - startCpuMs) / sampleCount];
    console.log(`| ${label} | ${times.map(Math.round).join(' | ')} |`);
  }

  console.log('| Snapshot | Median ms | Maximum ms | Mean CPU ms |\n|---|---|---|---|');
  await measure('First, during the first model call', 1, () => 0);
  await measure('After a step that changed nothing', SAMPLE_COUNT, () => 0);
  await measure('After a step that changed 3 files', SAMPLE_COUNT, (sample) => {
    for (const offset of [0, 7001, 14_002]) appendFileSync(getSourcePath(cwd, sample + offset), '// Edited.\n');
    return 3;
  });
  await measure('At the start of a later turn', SAMPLE_COUNT, () => {
    snapshotter = new Snapshotter(repository, cwd, []);
    return 0;
  });
  const files = readdirSync(repository.path, { recursive: true, encoding: 'utf8' });
  const diskBytes = sum(files.map((file) => statSync(join(repository.path, file)).blocks * 512));
  console.log(`\nOn disk: ${Math.round(diskBytes / 1e6)} MB.`);
}

/** Returns the median time from one model request to the next, in a turn whose steps each run a command that edits a file. */
async function measureStep(cwd: string, dataDir: string, latencyMs: number, hasSnapshots: boolean): Promise<number> {
  const requestTimes: number[] = [];
  const model: Model = {
    id: 'openai/scripted',
    window: 200_000,
    windowSource: 'setting',
    mayTruncate: false,
    async call() {
      const step = requestTimes.push(performance.now());
      await sleep(latencyMs);
      if (step > SAMPLE_COUNT) return { parts: [{ type: 'text', text: 'Done.' }], finishReason: 'stop' };
      const input = { command: `echo '// Edited.' >> '${getSourcePath(cwd, step)}'` };
      return { parts: [{ type: 'call', id: `call_${step}`, tool: 'bash', input }], finishReason: 'tool-calls' };
    },
  };
  const { api, close } = openKernel({
    dataDir,
    resourcesDir: dataDir,
    approvals: 'allow',
    overrides: { model: model.id },
    resolveModel: async () => model,
  });
  const { id: session } = await api.createSession({ cwd });
  const ledger = new Ledger(dataDir);
  if (!hasSnapshots) ledger.append(session, [{ type: 'note', level: 'info', code: 'snapshots_off', text: 'Control.' }]);
  await api.sendMessage({ session, text: 'Edit the files.' });
  const { error } = await api.waitForTurn({ session });
  const treeCount = new Set(
    ledger
      .getHistory(session)
      .findAll('snapshot')
      .flatMap(({ tree }) => tree ?? []),
  ).size;
  ledger.close();
  await close();
  if (error || treeCount !== (hasSnapshots ? SAMPLE_COUNT + 1 : 0))
    throw new Error(error ?? `The turn recorded ${treeCount} trees in ${SAMPLE_COUNT} steps.`);
  return getMedian(requestTimes.slice(1).map((time, index) => time - (requestTimes[index] ?? 0)));
}

await runInTempDirectory(async (directory) => {
  const [cwd, dataDir] = [join(directory, 'workspace'), join(directory, 'data')];
  createWorkspace(cwd);
  // Git rereads the files that were written in the same second as its index.
  await sleep(1000);
  await measureSnapshots(cwd, dataDir);

  console.log('\n| Model latency ms | Step without snapshots | With snapshots | Added |\n|---|---|---|---|');
  for (const latencyMs of [0, MODEL_LATENCY_MS]) {
    const controlMs = await measureStep(cwd, dataDir, latencyMs, false);
    const stepMs = await measureStep(cwd, dataDir, latencyMs, true);
    console.log(`| ${[latencyMs, controlMs, stepMs, stepMs - controlMs].map(Math.round).join(' | ')} |`);
    if (latencyMs === MODEL_LATENCY_MS && stepMs - controlMs > MAX_ADDED_MS) {
      console.error(`Snapshots added more than ${MAX_ADDED_MS} ms to the median step.`);
      process.exitCode = 1;
    }
  }
  console.log(`\nLoad average: ${loadavg()[0]?.toFixed(1)}.`);
});
