import type { CallDescription } from '../../shared/api.ts';
import { getErrorMessage } from '../../shared/errors.ts';
import type { ToolCall } from '../../shared/events.ts';
import type { ToolSpec } from '../../shared/model.ts';
import { truncateText } from '../../shared/text.ts';
import { createToolInputError, type Tool } from './tool.ts';
import type { PreparedToolCall, ToolContext, ToolExecutionResult } from './types.ts';

const MAX_TOOL_NAME_LENGTH = 80;

/** Argument names that other agents' tools use for a call's subject, in order of priority, with the implied kind. */
const FALLBACK_SUBJECT_ARGUMENTS = new Map<string, CallDescription['kind']>([
  ['command', 'command'],
  ['cmd', 'command'],
  ['pattern', 'search'],
  ['query', 'search'],
  ['path', 'other'],
  ['file_path', 'other'],
  ['filePath', 'other'],
  ['url', 'other'],
  ['subject', 'other'],
  ['description', 'other'],
]);

/** The tools of one session. Every method also accepts a call to an unregistered tool. */
export class ToolRegistry {
  /** Sent with every request. */
  readonly specs: ToolSpec[];
  /** The tools whose calls and results a history search excludes. */
  readonly unsearchableToolNames: string[];
  readonly #toolsByName: Map<string, Tool>;

  constructor(tools: Tool[]) {
    this.specs = tools.map(({ spec }) => spec);
    this.unsearchableToolNames = tools.filter(({ isSearchable }) => !isSearchable).map(({ spec }) => spec.name);
    this.#toolsByName = new Map(tools.map((tool) => [tool.spec.name, tool]));
  }

  /** Read-only calls may run concurrently. Any other call must be prepared and run after the calls before it. */
  isReadOnly(call: ToolCall): boolean {
    return this.#toolsByName.get(call.tool)?.isReadOnly ?? true;
  }

  /** Whether `call` needs a workspace directory that exists and is trusted. */
  requiresWorkspace(call: ToolCall): boolean {
    return this.#toolsByName.get(call.tool)?.requiresWorkspace ?? true;
  }

  /** Validates `call` and creates its approval request, with no side effects. Neither this nor `run` throws. */
  async prepareCall(call: ToolCall, context: ToolContext): Promise<PreparedToolCall> {
    const { signal } = context;
    const createErrorResult = (error: unknown): ToolExecutionResult => ({
      output: signal.aborted ? 'Stopped by the user.' : getErrorMessage(error),
      isError: true,
    });
    try {
      const tool = this.#getTool(call.tool);
      if (call.invalid !== undefined) {
        throw createToolInputError(`The arguments for ${call.tool} were not a complete JSON object. Call it again.`);
      }
      const { approvalRequest, run } = await tool.prepare(call.input, context);
      return {
        approvalRequest,
        run: async () => (signal.aborted ? createErrorResult(signal.reason) : run().catch(createErrorResult)),
      };
    } catch (error) {
      return { run: async () => createErrorResult(error) };
    }
  }

  /**
   * `input` is not validated: an imported call can have a registered tool's name and other argument names. Without
   * the tool's `subjectArgument`, the subject is a fallback argument, or else the first string argument.
   */
  describeCall({ tool: toolName, input }: ToolCall): CallDescription {
    const tool = this.#toolsByName.get(toolName);
    for (const name of [tool?.subjectArgument ?? [], ...FALLBACK_SUBJECT_ARGUMENTS.keys(), Object.keys(input)].flat()) {
      const subject = input[name];
      if (typeof subject !== 'string') continue;
      return { kind: tool?.kind ?? FALLBACK_SUBJECT_ARGUMENTS.get(name) ?? 'other', subject };
    }
    return { kind: tool?.kind ?? 'other', subject: '' };
  }

  #getTool(name: string): Tool {
    const tool = this.#toolsByName.get(name);
    if (tool) return tool;
    const toolNames = [...this.#toolsByName.keys()].join(', ');
    throw createToolInputError(`Unknown tool "${truncateText(name, MAX_TOOL_NAME_LENGTH)}". Use ${toolNames}.`);
  }
}
