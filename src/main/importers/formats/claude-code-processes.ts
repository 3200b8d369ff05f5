import type { Effect, ToolCall } from '../../../shared/events.ts';
import { extractTagContent } from '../content.ts';
import { getToolKind, parseCommandInput } from '../effects.ts';
import { ProcessTracker } from '../processes.ts';
import type { ImportedToolResult } from '../transcript.ts';
import { type RawRecord, toIdString, toNonEmptyString, toRawRecord, toSafeInteger } from '../values.ts';

const BACKGROUND_ID = /^Command (?:running in|was manually|did not complete)[^\n]{0,200}?\bID: ([\w-]{1,80})/;
const LOG_PATH = /Output is being written to: ([^\n]{1,4096}?\.output)\b/;
const OUTPUT_TOOLS = new Set(['TaskOutput', 'BashOutput']);
const KILL_TOOLS = new Set(['TaskStop', 'KillShell', 'KillBash']);
const ENDED_STATUS = /^(completed|failed|killed|stopped)$/;
const NOTIFICATION_START = /<(?:task|bash)-notification>/;
/** Anchored at the end, because the summary starts with the agent's own description of the command. */
const SUMMARY_EXIT_CODE = /exit code (\d{1,3})\)?\.?$/;

/** Follows background commands through Claude Code's tool results and notifications. */
export class BackgroundCommandReader {
  readonly #tracker = new ProcessTracker();

  /** `result` is not an error. */
  readResult(call: ToolCall, result: ImportedToolResult, details: RawRecord, cwd: string | undefined): Effect[] {
    const { tool, input } = call;
    const text = result.fullOutput ?? result.text;
    const id = toIdString(input.task_id ?? input.bash_id ?? input.shell_id);
    if (KILL_TOOLS.has(tool)) return this.#tracker.updateProcess(id, { hasEnded: true });
    if (OUTPUT_TOOLS.has(tool)) return this.#readOutputResult(id, text, toRawRecord(details.task ?? details));
    const command = getToolKind(call) === 'shell' && parseCommandInput(input);
    const startedId = toNonEmptyString(details.backgroundTaskId) ?? BACKGROUND_ID.exec(text)?.[1];
    if (!command || !startedId) return [];
    return [this.#tracker.startProcess(startedId, { command, cwd, log: LOG_PATH.exec(text)?.[1] })];
  }

  readNotifications(message: string): Effect[] {
    return message
      .split(NOTIFICATION_START)
      .slice(1)
      .flatMap((body) => {
        if (!ENDED_STATUS.test(extractTagContent(body, 'status') ?? '')) return [];
        const id = extractTagContent(body, 'task-id') ?? extractTagContent(body, 'shell-id');
        const exitCode = parseExitCode(SUMMARY_EXIT_CODE.exec(extractTagContent(body, 'summary') ?? '')?.[1]);
        return this.#tracker.updateProcess(id, { hasEnded: true, exitCode });
      });
  }

  /** `TaskOutput` returns all output. Its predecessor `BashOutput` returns only the new `stdout` and `stderr`. */
  #readOutputResult(id: string | undefined, text: string, task: RawRecord): Effect[] {
    const header = text.split(/<(?:output|stdout|stderr)>/, 1)[0] as string;
    const hasEnded = ENDED_STATUS.test(toNonEmptyString(task.status) ?? extractTagContent(header, 'status') ?? '');
    return this.#tracker.updateProcess(id, {
      hasEnded,
      exitCode: toSafeInteger(task.exitCode) ?? parseExitCode(extractTagContent(header, 'exit_code')),
      output: toNonEmptyString(task.output) ?? extractTagContent(text, 'output'),
      newOutput: ['stdout', 'stderr'].map((tag) => extractTagContent(text, tag) ?? '').join(''),
    });
  }
}

const parseExitCode = (text: string | undefined) => (text ? toSafeInteger(Number(text)) : undefined);
