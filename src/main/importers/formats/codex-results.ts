import { fileURLToPath } from 'node:url';
import type { Effect, FileChange, ToolCall } from '../../../shared/events.ts';
import { parseContent, parseToolCall } from '../content.ts';
import { createDeniedOutcome, getToolKind } from '../effects.ts';
import { resolveTranscriptPath } from '../shell.ts';
import type { ImportedToolResult, TranscriptBuilder } from '../transcript.ts';
import {
  isRawRecord,
  parseObject,
  type RawRecord,
  toNonEmptyString,
  toRawRecord,
  toRawRecords,
  toSafeInteger,
} from '../values.ts';
import { CodexProcessReader, parseCommandItem } from './codex-processes.ts';
import { getScriptEffects } from './codex-scripts.ts';

const EXIT_CODE = /^(?:Exit code:|Process exited with code) (-?\d{1,10})$/m;
const RUNNING_SESSION_ID = /^Process running with session ID (\d{1,10})$/m;
const USER_SHELL_SOURCE = /^user_?shell$/i;
const DENIED_BY_USER = /^(\w{1,20} ){0,3}rejected by user/;

/** Parses tool results. Codex has no error flag, and reports some effects outside any tool call. */
export class CodexResultParser {
  readonly #builder: TranscriptBuilder;
  readonly #processes: CodexProcessReader;
  /**
   * Whether the rollout has a `CommandExecution` item for each command, so that scripts need no parsing for commands.
   */
  #hasCommandItems = false;

  constructor(builder: TranscriptBuilder) {
    this.#builder = builder;
    this.#processes = new CodexProcessReader(builder);
  }

  parseResult(call: ToolCall | undefined, value: unknown): ImportedToolResult {
    const rawOutput = isRawRecord(value) && 'content' in value ? value.content : value;
    const content = parseContent(rawOutput);
    const jsonOutput = (content.text.startsWith('{') && parseObject(content.text)) || {};
    const metadataExitCode = toSafeInteger(toRawRecord(jsonOutput.metadata).exit_code);
    const output =
      metadataExitCode !== undefined && typeof jsonOutput.output === 'string' ? jsonOutput.output : content.text;
    const header = output.slice(0, 400).split('\nOutput:')[0] as string;
    const exitCodeText = EXIT_CODE.exec(header)?.[1];
    const result = {
      ...content,
      text: output,
      exitCode: metadataExitCode ?? (exitCodeText ? Number(exitCodeText) : null),
    };
    if (!call) return result;
    if (DENIED_BY_USER.test(header)) return { ...result, ...createDeniedOutcome(call) };
    if (getToolKind(call) === 'patch')
      return { ...result, isError: !output.includes('Success. Updated the following files') };
    if (call.tool === 'request_user_input')
      return { ...result, effects: getAnswerEffects(call, toRawRecord(jsonOutput.answers)) };
    if (call.tool === 'exec')
      return {
        ...result,
        effects: getScriptEffects(call, rawOutput, {
          builder: this.#builder,
          processes: this.#processes,
          hasCommandItems: this.#hasCommandItems,
        }),
      };
    const effects = this.#processes.readResult(call, {
      text: output.slice(header.length).replace(/^\nOutput:\n?/, ''),
      exitCode: result.exitCode,
      sessionId: RUNNING_SESSION_ID.exec(header)?.[1],
    });
    return { ...result, effects };
  }

  /** Codex reports the exit of a background command in an event, whether or not the agent polls it. */
  parseExitEvent(event: RawRecord): Effect[] {
    return this.#processes.readExit(event) ?? [];
  }

  /** Returns the effects of a completed patch or command without a pending tool call: a nested or background one. */
  parseReportedEffects(item: RawRecord): Effect[] {
    const builder = this.#builder;
    if (item.type === 'FileChange')
      return item.status === 'completed' ? this.#getFileChangeEffects(toRawRecord(item.changes)) : [];
    this.#hasCommandItems = true;
    // A command that the user ran is also a message, which has its effects.
    if (item.status === 'declined' || USER_SHELL_SOURCE.test(toNonEmptyString(item.source) ?? '')) return [];
    const processEffects = this.#processes.readExit(item);
    if (processEffects) return processEffects;
    const call = parseToolCall('', 'shell', {
      command: item.command,
      workdir: parseDirectory(toNonEmptyString(item.cwd)),
    });
    return builder.effects.getNestedCallEffects(call, parseCommandItem(item), builder.cwd);
  }

  #getFileChangeEffects(changes: RawRecord): Effect[] {
    const createEffect = (path: string, change: FileChange) =>
      this.#builder.effects.createFileEffect(resolveTranscriptPath(this.#builder.cwd, path), change);
    return Object.entries(changes).flatMap(([path, value]) => {
      const { type, move_path } = toRawRecord(value);
      const destination = toNonEmptyString(move_path);
      if (destination) return [createEffect(path, 'deleted'), createEffect(destination, 'created')];
      return [createEffect(path, type === 'add' ? 'created' : type === 'delete' ? 'deleted' : 'modified')];
    });
  }
}

/** Accepts a path, or a POSIX or Windows `file:` URL. */
function parseDirectory(pathOrUrl: string | undefined): string | undefined {
  if (!pathOrUrl?.startsWith('file:')) return pathOrUrl;
  try {
    return fileURLToPath(pathOrUrl, { windows: /^file:\/\/\/[a-z]:/i.test(pathOrUrl) });
  } catch {
    return undefined;
  }
}

function getAnswerEffects(call: ToolCall, answers: RawRecord): Effect[] {
  const lines = toRawRecords(call.input.questions).flatMap(({ id, question }) => {
    const selectedOptions = [toRawRecord(answers[toNonEmptyString(id) ?? '']).answers].flat().filter(toNonEmptyString);
    return selectedOptions.length > 0 ? [`${toNonEmptyString(question) ?? ''} → ${selectedOptions.join(', ')}`] : [];
  });
  return lines.length > 0 ? [{ kind: 'said', as: 'answer', text: lines.join('\n') }] : [];
}
