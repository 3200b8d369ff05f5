import type { AgentName, Provider } from './agents/agent.ts';
import { CostTracker } from './cost-tracker.ts';
import { MissingNameCounter } from './missing-names.ts';
import { RereadTracker } from './rereads.ts';
import { getStepBlocks, listToolNames, type Step, type Turn } from './script.ts';
import { createScriptedSummary } from './synthetic.ts';
import { runWithAgent } from './temp-directory.ts';

/** A summary takes as long as this many steps. */
export const SUMMARY_STEPS = 6;

export interface ReplayResult
  extends Pick<CostTracker, 'tokens' | 'dollars' | 'dollarsWithoutPartialHits' | 'summaryCount'> {
  rereads: number;
  edits: number;
  missingNameSteps: number;
  steps: number;
}

/** Replays a recorded session through one agent, and computes the cost of every request. */
export async function replaySession(name: AgentName, turns: Turn[], window: number): Promise<ReplayResult> {
  const costTracker = new CostTracker();
  const rereads = new RereadTracker();
  const missingNames = new MissingNameCounter();
  const steps = turns.flatMap((turn) => turn.steps);
  let stepIndex = 0;
  let hasReread = false;
  const provider: Provider = {
    async step(request) {
      const blocks = request();
      const recordedStep = steps[stepIndex] as Step;
      // At most one re-read per step, or an agent that immediately drops the file again would loop.
      const reread = hasReread ? undefined : rereads.createRereadStep(recordedStep, blocks);
      hasReread = reread !== undefined;
      if (!reread) {
        rereads.recordStep(recordedStep);
        missingNames.recordStep(blocks, getStepBlocks(recordedStep));
        stepIndex++;
      }
      const step = reread ?? recordedStep;
      return { step, usage: costTracker.recordStep(blocks, getStepBlocks(step)) };
    },
    async summarize(prompt, isSecondary) {
      const text = createScriptedSummary(prompt, isSecondary);
      costTracker.recordSummary(prompt, text);
      return { text };
    },
  };
  const tools = [...new Set(['read', ...listToolNames(turns)])];
  await runWithAgent(name, { provider, window, tools, summarySteps: SUMMARY_STEPS }, async (agent) => {
    for (const { text } of turns) await agent.runTurn(text);
  });
  if (stepIndex !== steps.length) throw new Error(`${name} replayed ${stepIndex} of ${steps.length} steps.`);
  return {
    ...costTracker,
    rereads: rereads.count,
    edits: rereads.edits,
    missingNameSteps: missingNames.stepCount,
    steps: stepIndex,
  };
}
