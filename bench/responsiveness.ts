// Measures, through the kernel's API, the time to open a session and to cancel work that grows with its history.
// Usage: node bench/responsiveness.ts
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import Database from 'better-sqlite3';
import { openKernel } from '../src/main/kernel/index.ts';
import type { Api } from '../src/shared/api.ts';
import type { Part } from '../src/shared/events.ts';
import type { Model } from '../src/shared/model.ts';
import { formatNumber } from '../src/shared/text.ts';
import { writeClaudeCode } from './claude-code.ts';
import { generateWorkTurns } from './synthetic.ts';
import { formatMilliseconds, formatRatio, formatTable, getMedian } from './table.ts';
import { runInTempDirectory } from './temp-directory.ts';

const EVENT_COUNTS = { small: 1000, large: 100_000 };
/** Both sessions then have 500 events after their last compaction, so only the compacted history differs. */
const TURNS_PER_COMPACTION = 10;
const RUN_COUNTS = { open: 41, uncancelled: 3, cancelled: 5 };
/** An operation is cancelled after this fraction of its uncancelled duration. */
const CANCEL_DELAY_FRACTION = 0.25;
/** Matches no event, so a search scans the whole history. */
const ABSENT_QUERY = 'xylophone';
const MODEL_ID = 'openai/scripted';

interface StoredSession {
  dataDir: string;
  session: string;
}

interface RunningOperation {
  /** Resolves when the operation ends: to true if it was cancelled, and to false if it completed. */
  wasCancelled: Promise<boolean>;
  cancel(): Promise<unknown>;
}

interface Operation {
  label: string;
  /** Runs before the kernel opens. */
  prepare?(dataDir: string): void;
  start(api: Api, session: string, model: ScriptedModel): Promise<RunningOperation>;
}

/** Responds to its first request with a `recall` tool call, and to later requests with text. */
class ScriptedModel implements Model {
  readonly id = MODEL_ID;
  readonly window = 1_000_000;
  readonly windowSource = 'setting';
  readonly mayTruncate = false;
  readonly firstRequest = Promise.withResolvers<void>();
  #requestCount = 0;

  readonly call: Model['call'] = async () => {
    if (this.#requestCount++ > 0) return { parts: [{ type: 'text', text: 'Done.' }], finishReason: 'stop' };
    this.firstRequest.resolve();
    const toolCall: Part = { type: 'call', id: crypto.randomUUID(), tool: 'recall', input: { query: ABSENT_QUERY } };
    return { parts: [toolCall], finishReason: 'tool-calls' };
  };
}

const OPERATIONS: Operation[] = [
  {
    label: '`cancelJob` during a search',
    async start(api, session) {
      const job = 'search';
      const wasCancelled = api.searchEvents({ session, query: ABSENT_QUERY, job }).then(
        () => false,
        (error) => (error.message === 'Cancelled.' ? true : Promise.reject(error)),
      );
      return { wasCancelled, cancel: () => api.cancelJob({ job }) };
    },
  },
  {
    label: '`stopTurn` during a `recall` search',
    async start(api, session, model) {
      await api.sendMessage({ session, text: 'Search the history.' });
      const wasCancelled = api.waitForTurn({ session }).then(({ status, error }) => {
        if (status === 'failed') throw new Error(`The turn failed: ${error}`);
        return status === 'cancelled';
      });
      await Promise.race([model.firstRequest.promise, wasCancelled]);
      return { wasCancelled, cancel: () => api.stopTurn({ session }) };
    },
  },
  createReplayOperation('stopTurn'),
  createReplayOperation('cancelCompaction'),
];

/** A compaction with no facts snapshot, which replays all events. As a preview, it leaves the context unchanged. */
function createReplayOperation(method: 'stopTurn' | 'cancelCompaction'): Operation {
  return {
    label: `\`${method}\` during a compaction's facts replay`,
    prepare(dataDir) {
      new Database(join(dataDir, 'ledger.db')).exec('DELETE FROM snapshots').close();
    },
    async start(api, session) {
      const wasCancelled = api
        .compactSession({ session, noModel: true, preview: true })
        .then(({ decision, reason }) => {
          if (reason === 'cancelled') return true;
          if (decision === 'previewed') return false;
          throw new Error(`The compaction ended with decision "${decision}" and reason "${reason}".`);
        });
      return { wasCancelled, cancel: () => api[method]({ session }) };
    },
  };
}

async function runInNewKernel<T>(dataDir: string, callback: (api: Api, model: ScriptedModel) => Promise<T>) {
  const model = new ScriptedModel();
  const overrides = { model: MODEL_ID };
  const kernel = openKernel({ dataDir, resourcesDir: dataDir, overrides, resolveModel: async () => model });
  try {
    return await callback(kernel.api, model);
  } finally {
    await kernel.close();
  }
}

function importSession(directory: string, eventCount: number): Promise<StoredSession> {
  const path = join(directory, `transcript-${eventCount}.jsonl`);
  const dataDir = join(directory, `data-${eventCount}`);
  writeClaudeCode(path, generateWorkTurns(0, eventCount), { turnsPerCompaction: TURNS_PER_COMPACTION });
  return runInNewKernel(dataDir, async (api) => {
    const { session } = await api.importFile({ path });
    await api.updateSession({ session, cwd: directory });
    await api.saveSettings({ autoCompact: false });
    return { dataDir, session };
  });
}

function measureOpenMs({ dataDir, session }: StoredSession): Promise<number> {
  return runInNewKernel(dataDir, async (api) => {
    const startTime = performance.now();
    await api.getStatus({ session });
    return performance.now() - startTime;
  });
}

/**
 * Without `cancelDelayMs`, returns the duration of `operation`. With it, returns the time from when the cancellation
 * was due until the operation ended, which includes any time for which the event loop was blocked.
 */
function measureOperationMs({ dataDir, session }: StoredSession, operation: Operation, cancelDelayMs?: number) {
  operation.prepare?.(dataDir);
  return runInNewKernel(dataDir, async (api, model) => {
    await api.getStatus({ session });
    const running = await operation.start(api, session, model);
    const startTime = performance.now();
    const shouldCancel = cancelDelayMs !== undefined;
    const cancellation = shouldCancel ? sleep(cancelDelayMs).then(running.cancel) : undefined;
    const [wasCancelled] = await Promise.all([running.wasCancelled, cancellation]);
    if (wasCancelled !== shouldCancel) {
      throw new Error(`${operation.label}: wasCancelled is ${wasCancelled} with cancelDelayMs ${cancelDelayMs}.`);
    }
    return performance.now() - startTime - (cancelDelayMs ?? 0);
  });
}

async function measureMedian(runCount: number, measure: () => Promise<number>): Promise<number> {
  const samples: number[] = [];
  while (samples.length < runCount) samples.push(await measure());
  return getMedian(samples);
}

async function printOpenTimes(small: StoredSession, large: StoredSession): Promise<void> {
  const smallSamples: number[] = [];
  const largeSamples: number[] = [];
  // The sizes alternate, so that JIT warm-up and system load affect both equally.
  while (largeSamples.length < RUN_COUNTS.open) {
    smallSamples.push(await measureOpenMs(small));
    largeSamples.push(await measureOpenMs(large));
  }
  const [smallMs, largeMs] = [getMedian(smallSamples), getMedian(largeSamples)];
  const headers = ['Measure', ...Object.values(EVENT_COUNTS).map((count) => `${formatNumber(count)} events`), 'Ratio'];
  const cells = [formatMilliseconds(smallMs), formatMilliseconds(largeMs), formatRatio(largeMs / smallMs)];
  console.log(`${formatTable(headers, [['Open (`getStatus` in a new kernel)', ...cells]])}\n`);
}

async function printCancellationTimes(large: StoredSession): Promise<void> {
  const rows: string[][] = [];
  for (const operation of OPERATIONS) {
    const durationMs = await measureMedian(RUN_COUNTS.uncancelled, () => measureOperationMs(large, operation));
    const cancelDelayMs = Math.round(durationMs * CANCEL_DELAY_FRACTION);
    const latencyMs = await measureMedian(RUN_COUNTS.cancelled, () =>
      measureOperationMs(large, operation, cancelDelayMs),
    );
    rows.push([operation.label, formatMilliseconds(latencyMs), formatMilliseconds(durationMs)]);
  }
  const headers = [`At ${formatNumber(EVENT_COUNTS.large)} events`, 'Time to take effect', 'Duration if not cancelled'];
  console.log(formatTable(headers, rows));
}

await runInTempDirectory(async (directory) => {
  const small = await importSession(directory, EVENT_COUNTS.small);
  const large = await importSession(directory, EVENT_COUNTS.large);
  await printOpenTimes(small, large);
  await printCancellationTimes(large);
});
