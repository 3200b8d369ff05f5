// Opens one stored session in a separate process, and prints the timings and heap usage as JSON.
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { AgentName, Provider } from './agents/agent.ts';
import { loadAgent } from './agents/load-agent.ts';
import { FINAL_STEP, type Step } from './script.ts';
import { createScriptedSummary, createWorkStep, TOOLS } from './synthetic.ts';
import { getMedian, sum } from './table.ts';
import { runWithAgent } from './temp-directory.ts';

/** Small enough that no context window fills. The first half of each count is warm-up. */
const STEP_COUNTS = { loop: 20, build: 60 };
/** Greater than every seed of the stored session, so that tool call ids are unique. */
const FIRST_SEED = 1_000_000;

export interface ProbeResult {
  openMs: number;
  heapBytes: number;
  buildMs: number;
  loopMs: number;
}

const [name, directory, window, stepsFlag] = process.argv.slice(2) as [AgentName, string, string, string?];
const script: Step[] = [];
/** For each request, the time since `lastResponseTime`. */
const requestDelaysMs: number[] = [];
let lastResponseTime = 0;
const provider: Provider = {
  async step(request) {
    requestDelaysMs.push(performance.now() - lastResponseTime);
    // Estimated, because the tokenizer's tables would dominate the measured heap.
    const input = Math.ceil(sum(request().map(({ length }) => length)) / 3.5);
    lastResponseTime = performance.now();
    return { step: script.shift() ?? FINAL_STEP, usage: { input, output: 2 } };
  },
  summarize: async (prompt) => ({ text: createScriptedSummary(prompt) }),
};
const options = { provider, window: Number(window), tools: TOOLS };

async function measureHeap(): Promise<number> {
  await yieldToEventLoop();
  gc?.();
  const { heapUsed, external } = process.memoryUsage();
  return heapUsed + external;
}

// Warm up the agent, as when a user switches sessions: its startup time is not measured.
await runWithAgent(name, options, (agent) => agent.sendMessage('Hello.'));
const openAgent = await loadAgent(name);
const heapBefore = await measureHeap();
lastResponseTime = performance.now();
const agent = await openAgent({ ...options, directory });
await agent.sendMessage('Go on.');
const result: ProbeResult = {
  openMs: requestDelaysMs.at(-1) as number,
  heapBytes: (await measureHeap()) - heapBefore,
  buildMs: 0,
  loopMs: 0,
};

if (stepsFlag) {
  const workSteps = Array.from({ length: STEP_COUNTS.loop + STEP_COUNTS.build }, (_, step) =>
    createWorkStep(FIRST_SEED + step),
  );
  script.push(...workSteps.splice(0, STEP_COUNTS.loop));
  await agent.runTurn('Work on.');
  result.loopMs = getMedian(requestDelaysMs.slice(-STEP_COUNTS.loop / 2));

  const buildTimesMs: number[] = [];
  for (const step of workSteps) {
    const buildRequest = agent.appendStep(step);
    const startTime = performance.now();
    await buildRequest();
    buildTimesMs.push(performance.now() - startTime);
  }
  result.buildMs = getMedian(buildTimesMs.slice(STEP_COUNTS.build / 2));
}
await agent.close();
console.log(JSON.stringify(result));
