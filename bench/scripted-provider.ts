import type { Agent, AgentName, Provider, Summary } from './agents/agent.ts';
import { FINAL_STEP, getStepBlocks, type Step, type Turn } from './script.ts';
import { createBashExchange, createScriptedSummary, generateProse, TOOLS } from './synthetic.ts';
import { runWithAgent } from './temp-directory.ts';
import { countBlockTokens, PREFIX_TOKENS } from './tokens.ts';

/** About 2,000 tokens per step. Response text cannot be archived, so every agent has to compact it. */
const FILLER_WORDS = 1700;
/** Enough to fill the context window several times. */
const MAX_FILLER_STEPS = 400;

/** A scripted model for synthetic sessions, which records its last request. */
export class ScriptedProvider implements Provider {
  summaryCount = 0;
  lastRequest: string[] = [];
  createSummary: (prompt: string, isSecondary?: boolean) => Summary | Promise<Summary> = (prompt, isSecondary) => ({
    text: createScriptedSummary(prompt, isSecondary),
  });
  #getNextStep: () => Step = () => FINAL_STEP;
  #fillerStepCount = 0;

  async step(request: () => string[]) {
    this.lastRequest = request();
    const step = this.#getNextStep();
    return {
      step,
      usage: {
        input: PREFIX_TOKENS + countBlockTokens(this.lastRequest),
        output: countBlockTokens(getStepBlocks(step)),
      },
    };
  }

  async summarize(prompt: string, isSecondary?: boolean) {
    this.summaryCount++;
    return this.createSummary(prompt, isSecondary);
  }

  runWithAgent<T>(
    name: AgentName,
    window: number,
    callback: (agent: Agent) => Promise<T>,
    directory?: string,
  ): Promise<T> {
    return runWithAgent(name, { provider: this, window, tools: TOOLS, summarySteps: 1, directory }, callback);
  }

  async runTurns(agent: Agent, turns: Iterable<Turn>): Promise<void> {
    for (const { text, steps } of turns) {
      const remainingSteps = steps.values();
      this.#getNextStep = () => remainingSteps.next().value as Step;
      await agent.runTurn(text);
    }
  }

  /** Adds filler steps until the agent compacts automatically, and returns the next request. */
  async triggerCompaction(agent: Agent): Promise<string> {
    const [initialSummaryCount, firstFillerStep] = [this.summaryCount, this.#fillerStepCount];
    this.#getNextStep = () => {
      if (this.summaryCount > initialSummaryCount || this.#fillerStepCount - firstFillerStep > MAX_FILLER_STEPS)
        return FINAL_STEP;
      const seed = this.#fillerStepCount++;
      return {
        text: generateProse(seed, FILLER_WORDS),
        exchanges: [createBashExchange(`talk_${seed}`, 'pwd', '/project')],
      };
    };
    await agent.runTurn('Think it through.');
    if (this.summaryCount === initialSummaryCount)
      throw new Error(`The agent requested no summary in ${MAX_FILLER_STEPS} steps.`);
    await agent.waitForCompaction();
    await agent.runTurn('Go on.');
    return this.lastRequest.join('\n');
  }
}
