import type { Effect, Part, Task, ToolCall } from '../../../shared/events.ts';
import { parseToolCall } from '../content.ts';
import { createDeniedOutcome, getToolKind } from '../effects.ts';
import type { ImportedToolResult } from '../transcript.ts';
import { toNonEmptyString } from '../values.ts';

/** The tools that a model without native tool calls writes as XML elements in its text. */
const TOOL_TAG =
  /<(execute_command|read_file|write_to_file|replace_in_file|apply_patch|search_files|list_files|list_code_definition_names|browser_action|use_mcp_tool|access_mcp_resource|load_mcp_documentation|ask_followup_question|plan_mode_respon(?:d|se)|act_mode_respond|attempt_completion|new_task|new_rule|condense|summarize_task|report_bug|web_fetch|web_search|focus_chain|use_skill)>/g;
const PARAMETER_TAG = /<(\w{1,40})>/g;
const CHECKLIST_ITEM = /^[ \t]{0,20}- \[([ xX])\] (.+)$/gm;
const DENIED = /^The user denied (?:this operation|the command execution)/;
const NOT_RUN =
  /^(?:The tool execution failed|Skipping tool |Tool \[.{1,500}\] was (?:not executed|interrupted)|Task was interrupted before|Missing value for required|Access to .{1,500} is blocked|Command execution blocked)/;
/** Cline's failure messages vary by version, so a file tool changed something only if it says so. */
const SAVED = /^(?:The content was successfully saved|The user made the following updates|Successfully applied patch)/;
const EXIT_CODE = /^Command (?:executed successfully \(exit code (0)\)|failed with exit code (-?\d{1,4}))/;

/** Splits the text of a response into text and the tool calls in it. A call without its closing tag never ran. */
export function parseXmlCalls(text: string): Part[] {
  const parts: Part[] = [];
  const addText = (content: string) => content.trim() && parts.push({ type: 'text', text: content.trim() });
  const unclosedTools = new Set<string>();
  let startIndex = 0;
  for (const { 0: tag, 1: tool = '', index } of text.matchAll(TOOL_TAG)) {
    if (index < startIndex || unclosedTools.has(tool)) continue;
    const endIndex = text.indexOf(`</${tool}>`, index);
    if (endIndex < 0) {
      unclosedTools.add(tool);
      continue;
    }
    addText(text.slice(startIndex, index));
    parts.push(parseToolCall('', tool, parseParameters(text.slice(index + tag.length, endIndex))));
    startIndex = endIndex + tag.length + 1;
  }
  addText(text.slice(startIndex));
  return parts;
}

function parseParameters(body: string): Record<string, string> {
  const parameters = new Map<string, string>();
  let startIndex = 0;
  for (const { 0: tag, 1: name = '', index } of body.matchAll(PARAMETER_TAG)) {
    if (index < startIndex) continue;
    // A file's content can contain its own closing tag.
    const endIndex = name === 'content' ? body.lastIndexOf('</content>') : body.indexOf(`</${name}>`, index);
    if (endIndex < index) break;
    parameters.set(name, body.slice(index + tag.length, endIndex).trim());
    startIndex = endIndex + tag.length + 1;
  }
  return Object.fromEntries(parameters);
}

/** Any call can carry the task list, as a Markdown checklist. */
export function getTaskProgressEffects({ input }: ToolCall): Effect[] {
  const tasks = [...(toNonEmptyString(input.task_progress) ?? '').matchAll(CHECKLIST_ITEM)].map(
    ([, mark, title = '']): Task => ({ title: title.trim(), status: mark === ' ' ? 'pending' : 'done' }),
  );
  return tasks.length > 0 ? [{ kind: 'tasks', tasks }] : [];
}

export const isDenial = (text: string) => DENIED.test(text);

/** `text` is the result without its header. `feedback` is what the user typed with a denial, or as an answer. */
export function parseClineResult(call: ToolCall, text: string, feedback: string | undefined): ImportedToolResult {
  const effects = getTaskProgressEffects(call);
  if (isDenial(text)) return { text, ...createDeniedOutcome(call, feedback) };
  if (NOT_RUN.test(text)) return { text, isError: true, isNoOp: true };
  if (call.tool === 'ask_followup_question' && feedback)
    effects.push({ kind: 'said', as: 'answer', text: `${toNonEmptyString(call.input.question) ?? ''} → ${feedback}` });
  const kind = getToolKind(call);
  if (kind === 'shell') {
    const exitCode = EXIT_CODE.exec(text)?.slice(1).find(Boolean);
    return {
      text,
      effects,
      exitCode: exitCode ? Number(exitCode) : null,
      hasFinished: text.startsWith('Command executed'),
    };
  }
  const isEdit = kind === 'write' || kind === 'edit' || kind === 'patch';
  return { text, effects, isError: isEdit && !SAVED.test(text) };
}
