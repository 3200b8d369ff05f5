import type { Effect } from '../../shared/events.ts';
import { getOutputSuffix } from './effects.ts';

/** Above this count, the oldest process is no longer tracked. */
const MAX_TRACKED_PROCESSES = 500;

type ProcessEffect = Extract<Effect, { kind: 'process' }>;
type TrackedProcess = Pick<ProcessEffect, 'state' | 'exitCode'> & { output: string };

/** What a later record says about a background command. An absent field is unchanged. */
export interface ProcessReport {
  hasEnded?: boolean;
  exitCode?: number;
  /** All output so far. */
  output?: string;
  /** The output since the previous report. */
  newOutput?: string;
}

/** Creates the `process` effects of one session. Each has all that is known, so the newest one is sufficient. */
export class ProcessTracker {
  readonly #processes = new Map<string, TrackedProcess>();

  startProcess(id: string, { command, cwd, log, output = '' }: Partial<ProcessEffect>): ProcessEffect {
    const process: TrackedProcess = { state: 'running', output: getOutputSuffix(output) };
    this.#processes.delete(id);
    if (this.#processes.set(id, process).size > MAX_TRACKED_PROCESSES)
      this.#processes.delete(this.#processes.keys().next().value as string);
    return { kind: 'process', id, command, cwd, log, ...process };
  }

  /** Returns no effect for an unknown `id`, such as that of a sub-agent. */
  updateProcess(id: string | undefined, report: ProcessReport): ProcessEffect[] {
    const process = this.#processes.get(id ?? '');
    if (!id || !process) return [];
    if (report.hasEnded) process.state = 'ended';
    process.exitCode = report.exitCode ?? process.exitCode;
    process.output = getOutputSuffix(report.output ?? process.output + (report.newOutput ?? ''));
    return [{ kind: 'process', id, state: process.state, exitCode: process.exitCode, output: process.output }];
  }
}
