import type { Effect, JsonObject } from '../src/shared/events.ts';

/** A tool call, with the result that every agent gets for it. */
export interface Exchange {
  id: string;
  tool: string;
  input: JsonObject;
  output: string;
  isError?: true;
  effects?: Effect[];
}

export interface Step {
  text: string;
  exchanges: Exchange[];
}

/** Every step except the last has tool calls. */
export interface Turn {
  text: string;
  steps: Step[];
}

export const FINAL_STEP: Step = { text: 'OK.', exchanges: [] };

export function listToolNames(turns: Turn[]): string[] {
  return [
    ...new Set(turns.flatMap(({ steps }) => steps.flatMap(({ exchanges }) => exchanges.map(({ tool }) => tool)))),
  ];
}

/** Serializes a tool call for the scripted provider, identically for every agent. */
export function formatToolCall(tool: string, input: unknown): string {
  return `${tool} ${JSON.stringify(input)}`;
}

export function getStepBlocks({ text, exchanges }: Step): string[] {
  return [text, ...exchanges.map(({ tool, input }) => formatToolCall(tool, input))].filter(Boolean);
}
