import { execFileSync } from 'node:child_process';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { formatNumber } from '../../src/shared/text.ts';
import { type AgentName, forEachAgent } from '../agents/agent.ts';
import type { ProbeResult } from '../probe.ts';
import { ScriptedProvider } from '../scripted-provider.ts';
import { createScriptedSummary, generateProse, generateWorkTurns } from '../synthetic.ts';
import {
  compareToBestPeer,
  compareToGoal,
  formatCells,
  formatMegabytes,
  formatMilliseconds,
  getMedian,
  type PartResult,
} from '../table.ts';
import { runInTempDirectory } from '../temp-directory.ts';

const WINDOW = 200_000;
const EVENT_COUNTS = { small: 1000, large: 100_000 };
/** Events after the last compaction. They fill about 40% of the context window before any is archived. */
const RECENT_EVENT_COUNT = 250;
const RUN_COUNT = 5;
const MAX_HEAP_BYTES = 5e6;

export async function measureOpen(): Promise<PartResult> {
  const largeResults = await forEachAgent((name) => probeSession(name, EVENT_COUNTS.large));
  const smallResult = await probeSession('Pleat', EVENT_COUNTS.small);
  const emptyOpenMs = await forEachAgent(probeEmpty);
  const getMetric = (key: keyof ProbeResult) => forEachAgent(async (name) => largeResults[name][key]);
  const sizeLabel = `${formatNumber(EVENT_COUNTS.large)} events`;
  return {
    rows: [
      compareToBestPeer(`Open a session of ${sizeLabel}`, await getMetric('openMs'), formatMilliseconds),
      {
        measure: `Open one of ${formatNumber(EVENT_COUNTS.small)}`,
        cells: { Pleat: formatMilliseconds(smallResult.openMs) },
        ...compareToGoal(
          largeResults.Pleat.openMs / smallResult.openMs,
          `at ${formatNumber(EVENT_COUNTS.large)}`,
          1.25,
        ),
      },
      compareToBestPeer('Open one that is all but empty', emptyOpenMs, formatMilliseconds),
      compareToBestPeer(`Build the next request at ${sizeLabel}`, await getMetric('buildMs'), formatMilliseconds),
      compareToBestPeer(
        "From a reply to the next request, in the agent's loop",
        await getMetric('loopMs'),
        formatMilliseconds,
      ),
      {
        measure: 'Heap held by that session',
        cells: formatCells(await getMetric('heapBytes'), formatMegabytes),
        goal: `≤ ${MAX_HEAP_BYTES / 1e6} MB`,
        isGoalMet: largeResults.Pleat.heapBytes <= MAX_HEAP_BYTES,
      },
    ],
  };
}

function runProbe(name: AgentName, directory: string, ...flags: string[]): ProbeResult {
  const args = ['--expose-gc', join(import.meta.dirname, '../probe.ts'), name, directory, String(WINDOW), ...flags];
  return JSON.parse(execFileSync(process.execPath, args, { encoding: 'utf8' }));
}

/** Measures the fixed cost of opening a session. The first run only creates the session. */
function probeEmpty(name: AgentName): Promise<number> {
  return runInTempDirectory(async (directory) => {
    const [, ...runs] = Array.from({ length: RUN_COUNT + 1 }, () => runProbe(name, directory).openMs);
    return getMedian(runs);
  });
}

/** Both sizes end with the same events, which the agent runs itself, so only the compacted history differs. */
function probeSession(name: AgentName, events: number): Promise<ProbeResult> {
  return runInTempDirectory(async (directory) => {
    const provider = new ScriptedProvider();
    const summary = createScriptedSummary(generateProse(0, 50));
    await provider.runWithAgent(
      name,
      WINDOW,
      (agent) => agent.seedHistory(generateWorkTurns(RECENT_EVENT_COUNT, events), summary),
      directory,
    );
    await provider.runWithAgent(
      name,
      WINDOW,
      (agent) => provider.runTurns(agent, generateWorkTurns(0, RECENT_EVENT_COUNT)),
      directory,
    );

    const openRuns = Array.from({ length: RUN_COUNT }, () => runProbe(name, directory));
    // Steps append to the session, so each run starts from a restored copy.
    const stepRuns = await runInTempDirectory(async (backupDirectory) => {
      cpSync(directory, backupDirectory, { recursive: true });
      return Array.from({ length: RUN_COUNT }, () => {
        cpSync(backupDirectory, directory, { recursive: true });
        return runProbe(name, directory, '--steps');
      });
    });
    const getMetric = (runs: ProbeResult[], key: keyof ProbeResult) => getMedian(runs.map((run) => run[key]));
    return {
      openMs: getMetric(openRuns, 'openMs'),
      heapBytes: getMetric(openRuns, 'heapBytes'),
      buildMs: getMetric(stepRuns, 'buildMs'),
      loopMs: getMetric(stepRuns, 'loopMs'),
    };
  });
}
