import type { Step, Turn } from '../script.ts';

export interface Usage {
  input: number;
  output: number;
}

export interface Summary {
  text: string;
  finishReason?: 'stop' | 'length';
}

/** The scripted model. It is the same for every agent, and receives only what a real provider would. */
export interface Provider {
  /** `request` returns each text, tool call and tool result in order. It is lazy, so that timings can exclude it. */
  step(request: () => string[]): Promise<{ step: Step; usage: Usage }>;
  /** `isSecondary` marks a second, shorter summary within the same compaction. */
  summarize(prompt: string, isSecondary?: boolean): Promise<Summary>;
}

export interface AgentOptions {
  provider: Provider;
  window: number;
  tools: string[];
  /** The session's storage directory. An existing session in it is opened. */
  directory: string;
  /** For an agent that summarizes in the background: how many steps pass before it gets the summary. */
  summarySteps?: number;
}

export interface Agent {
  /** Runs a whole turn, with whatever compaction the agent decides on. */
  runTurn(text: string): Promise<void>;
  /** Runs a turn without tool calls through the agent's public entry point. */
  sendMessage(text: string): Promise<void>;
  /** Stores `turns` and one compaction that covers them all, without running them. */
  seedHistory(turns: Iterable<Turn>, summary: string): Promise<void>;
  /** Stores `step`, and returns a function that builds the next request. */
  appendStep(step: Step): () => unknown;
  /** Waits for any compaction in the background. */
  waitForCompaction(): Promise<void>;
  /** Whether a history search finds `query`. Undefined for an agent without a search tool. */
  canRecall?(query: string): Promise<boolean>;
  close(): Promise<void>;
}

export const AGENTS = ['Pleat', 'pi', 'LangChain'] as const;
export type AgentName = (typeof AGENTS)[number];
export type PerAgent<T> = Record<AgentName, T>;

/** The scripted model's maximum output tokens. */
export const MAX_OUTPUT_TOKENS = 16_384;

/** Runs `measure` sequentially, so that the agents do not compete for the CPU. */
export async function forEachAgent<T>(measure: (name: AgentName) => Promise<T>): Promise<PerAgent<T>> {
  return { Pleat: await measure('Pleat'), pi: await measure('pi'), LangChain: await measure('LangChain') };
}
