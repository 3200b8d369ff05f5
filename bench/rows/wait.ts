import { setTimeout as sleep } from 'node:timers/promises';
import { type AgentName, forEachAgent, type Provider } from '../agents/agent.ts';
import { SUMMARY_STEPS } from '../replay.ts';
import { getStepBlocks, type Step } from '../script.ts';
import { createScriptedSummary, generateWorkTurns, TOOLS } from '../synthetic.ts';
import { compareToBestPeer, formatMilliseconds, type PartResult } from '../table.ts';
import { runWithAgent } from '../temp-directory.ts';
import { countBlockTokens, PREFIX_TOKENS } from '../tokens.ts';

const WINDOW = 200_000;
/** Faster than a real model, which increases the weight of Pleat's own overhead. */
const STEP_MS = 1000;
/** Enough response text that archiving is insufficient, and Pleat has to compact. */
const SESSION = { events: 700, words: 500 };

export async function measureWait(): Promise<PartResult> {
  return {
    rows: [
      compareToBestPeer(
        'Time a session waits for compaction',
        await forEachAgent(measureWaitMs),
        formatMilliseconds,
        0.05,
      ),
    ],
  };
}

/** Sums the time from a response to the next request, for steps with a running summary or rewritten history. */
async function measureWaitMs(name: AgentName): Promise<number> {
  const turns = [...generateWorkTurns(0, SESSION.events, SESSION.words)];
  const steps = turns.flatMap((turn) => turn.steps).values();
  let [totalWaitMs, lastResponseTime, startedCount, finishedCount, previousStartedCount] = [0, 0, 0, 0, 0];
  let previousBlocks: string[] = [];
  const provider: Provider = {
    async step(request) {
      const delayMs = performance.now() - lastResponseTime;
      const blocks = request();
      const isRewritten = previousBlocks.some((block, index) => block !== blocks[index]);
      if (isRewritten || startedCount > finishedCount || startedCount > previousStartedCount) totalWaitMs += delayMs;
      [previousBlocks, previousStartedCount] = [blocks, startedCount];
      const step = steps.next().value as Step;
      const usage = { input: PREFIX_TOKENS + countBlockTokens(blocks), output: countBlockTokens(getStepBlocks(step)) };
      // A step's duration matters only while a summary is running, so other steps take 1 ms.
      await sleep(startedCount > finishedCount ? STEP_MS : 1);
      lastResponseTime = performance.now();
      return { step, usage };
    },
    async summarize(prompt, isSecondary) {
      startedCount++;
      // pi's second call in one compaction is not counted.
      if (!isSecondary) await sleep(STEP_MS * SUMMARY_STEPS);
      finishedCount++;
      return { text: createScriptedSummary(prompt, isSecondary) };
    },
  };
  await runWithAgent(name, { provider, window: WINDOW, tools: TOOLS }, async (agent) => {
    for (const { text } of turns) await agent.runTurn(text);
  });
  if (finishedCount === 0) throw new Error(`${name} never compacted.`);
  return totalWaitMs;
}
