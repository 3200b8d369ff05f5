import type { Agent, AgentName, AgentOptions } from './agent.ts';

/** Imports only the agent `name`, so that a timed process loads no other. */
export async function loadAgent(name: AgentName): Promise<(options: AgentOptions) => Promise<Agent>> {
  if (name === 'Pleat') return (await import('./pleat.ts')).openPleat;
  return name === 'pi' ? (await import('./pi.ts')).openPi : (await import('./langchain.ts')).openLangChain;
}
