import type { LedgerEvent } from '../../../shared/events.ts';
import type { ProcessFact } from '../../../shared/facts/checks.ts';
import { getEffects, setMostRecent } from './reducer-utils.ts';
import { analyzeCommandLine, formatCommand } from './shell.ts';

const MAX_PROCESSES = 50;

export class ProcessReducer {
  readonly #processes: Map<string, ProcessFact>;

  constructor(processes: ProcessFact[] = []) {
    this.#processes = new Map(processes.map((process) => [process.id, process]));
  }

  apply(event: LedgerEvent): void {
    if (event.type === 'note' && event.code === 'process_ended') {
      for (const { id, seq } of this.#processes.values()) if (seq === event.about) this.#processes.delete(id);
    }
    for (const effect of getEffects(event)) {
      if (effect.kind !== 'process') continue;
      const { id, state } = effect;
      const existing = this.#processes.get(id);
      const command = effect.command === undefined ? existing?.command : formatCommand(effect.command);
      const log = effect.log ?? existing?.log ?? findBackgroundLog(effect.command, effect.cwd);
      if (state === 'ended') this.#processes.delete(id);
      else if (command !== undefined)
        setMostRecent(this.#processes, id, { id, command, ...(log && { log }), seq: event.seq }, MAX_PROCESSES);
    }
  }

  createSnapshot(): ProcessFact[] {
    return [...this.#processes.values()];
  }
}

/** The file to which `command` redirects a job that it starts with `&`. */
function findBackgroundLog(command = '', cwd?: string): string | undefined {
  return analyzeCommandLine(command, cwd).steps.find(
    ({ source, outputPath }) => source.isBackground && outputPath && outputPath !== '/dev/null',
  )?.outputPath;
}
