import type { Effect, ToolCall } from '../../../shared/events.ts';
import { getCommandDirectory, type ImportedCallOutcome, parseCommandInput } from '../effects.ts';
import { ProcessTracker } from '../processes.ts';
import type { TranscriptBuilder } from '../transcript.ts';
import { type RawRecord, toIdString, toNonEmptyString, toSafeInteger } from '../values.ts';

/** `sessionId` is set if the command was still running when the tool call returned. */
type CommandOutcome = ImportedCallOutcome & { sessionId?: string };

/** Reads a `CommandExecution` item or an `exec_command_end` event. */
export const parseCommandItem = (item: RawRecord) => ({
  text: toNonEmptyString(item.aggregated_output) ?? '',
  exitCode: toSafeInteger(item.exit_code),
});

/** Follows the commands that outlive their tool call, which Codex calls sessions. */
export class CodexProcessReader {
  readonly #builder: TranscriptBuilder;
  readonly #tracker = new ProcessTracker();
  /** The tool call that started each running command, by session id. */
  readonly #runningCalls = new Map<string, ToolCall>();

  constructor(builder: TranscriptBuilder) {
    this.#builder = builder;
  }

  readResult(call: ToolCall, { text, exitCode, sessionId }: CommandOutcome): Effect[] {
    if (call.tool === 'write_stdin') {
      const id = toIdString(call.input.session_id) ?? '';
      if (!this.#runningCalls.has(id)) return [];
      const effects = this.#tracker.updateProcess(id, { newOutput: text });
      return typeof exitCode === 'number' ? this.#endProcess(id, effects[0]?.output ?? text, exitCode) : effects;
    }
    const command = parseCommandInput(call.input);
    if (!sessionId || !command || typeof exitCode === 'number') return [];
    this.#runningCalls.set(sessionId, call);
    const cwd = getCommandDirectory(call.input, this.#builder.cwd);
    return [this.#tracker.startProcess(sessionId, { command, cwd, output: text })];
  }

  /** Returns undefined unless the item or event reports the exit of a running command. */
  readExit(item: RawRecord): Effect[] | undefined {
    const callId = toNonEmptyString(item.call_id ?? item.id);
    const id = toIdString(item.process_id) ?? [...this.#runningCalls].find(([, call]) => call.id === callId)?.[0];
    const { text, exitCode } = parseCommandItem(item);
    return id && this.#runningCalls.has(id) ? this.#endProcess(id, text, exitCode) : undefined;
  }

  #endProcess(id: string, output: string, exitCode: number | undefined): Effect[] {
    const call = this.#runningCalls.get(id) as ToolCall;
    this.#runningCalls.delete(id);
    return [
      ...this.#builder.effects.getNestedCallEffects(call, { text: output, exitCode }, this.#builder.cwd),
      ...this.#tracker.updateProcess(id, { hasEnded: true, exitCode, output }),
    ];
  }
}
