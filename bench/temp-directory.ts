import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Agent, AgentName, AgentOptions } from './agents/agent.ts';
import { loadAgent } from './agents/load-agent.ts';

export async function runInTempDirectory<T>(callback: (directory: string) => Promise<T>): Promise<T> {
  const directory = realpathSync(mkdtempSync(join(tmpdir(), 'pleat-bench-')));
  try {
    return await callback(directory);
  } finally {
    rmSync(directory, { recursive: true, force: true });
  }
}

/** Without a storage directory in `options`, uses a new session in a temporary directory. */
export async function runWithAgent<T>(
  name: AgentName,
  options: Omit<AgentOptions, 'directory'> & { directory?: string },
  callback: (agent: Agent) => Promise<T>,
): Promise<T> {
  const { directory } = options;
  if (!directory)
    return runInTempDirectory((tempDirectory) =>
      runWithAgent(name, { ...options, directory: tempDirectory }, callback),
    );
  const agent = await (await loadAgent(name))({ ...options, directory });
  try {
    return await callback(agent);
  } finally {
    await agent.close();
  }
}
