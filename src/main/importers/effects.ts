import type { Effect, FileChange, Task, TaskStatus, ToolCall } from '../../shared/events.ts';
import { maskSecrets } from '../../shared/secrets/mask.ts';
import { collapseWhitespace, truncateText } from '../../shared/text.ts';
import { getDirectoryAfterCd, iterateFileChanges, resolveTranscriptPath } from './shell.ts';
import { type RawRecord, toNonEmptyString, toRawRecords } from './values.ts';

type ToolKind = 'read' | 'write' | 'edit' | 'delete' | 'patch' | 'shell' | 'tasks';

/** Common tool names, in lower case and without `_` or `-`. */
const TOOL_NAMES_BY_KIND: Record<ToolKind, string> = {
  read: 'read readfile view viewfile open openfile notebookread',
  write: 'write writefile writetofile create createfile',
  edit: 'edit editfile multiedit notebookedit strreplace replace replaceinfile searchreplace applydiff insert undoedit',
  delete: 'delete deletefile removefile',
  patch: 'applypatch patch',
  shell:
    'bash shell powershell terminal shellcommand execcommand localshell container.exec executebash executecommand runcommand runshellcommand runterminalcmd',
  tasks: 'todowrite todo updateplan writetodos',
};
const KINDS_BY_TOOL_NAME = new Map(
  Object.entries(TOOL_NAMES_BY_KIND).flatMap(([kind, names]) =>
    names.split(' ').map((name) => [name, kind as ToolKind] as const),
  ),
);
/** Editor tools whose `command` argument selects the operation. */
const EDITOR_TOOL_NAME = /^(strreplace|texteditor|fileeditor).*(editor|tool)$|^(text|file)editor$/;
const PATH_KEYS = [
  'file_path',
  'filePath',
  'path',
  'notebook_path',
  'filename',
  'target_file',
  'absolute_path',
  'absolutePath',
  'file',
];
const RANGE_KEYS = ['offset', 'limit', 'view_range', 'line_number', 'start_line'];
const PATCH_LINE = /^\*\*\* (Add File|Update File|Delete File|Move to): (.+)$/gm;
const TASK_STATUSES = new Map<unknown, TaskStatus>([
  ['pending', 'pending'],
  ['in_progress', 'in_progress'],
  ['in-progress', 'in_progress'],
  ['completed', 'done'],
  ['done', 'done'],
  ['cancelled', 'cancelled'],
  ['deleted', 'cancelled'],
]);
/** Paths are tracked to distinguish created from modified files, and to list the files of a removed directory. */
const MAX_TRACKED_PATHS = 5000;
/** Length of the output suffix that is kept for a command in a script. Test runners print their totals last. */
const MAX_NESTED_OUTPUT_LENGTH = 4000;
const MAX_DENIED_CALL_LENGTH = 200;

/** The outcome of a tool call, to the extent that the format records it. */
export interface ImportedCallOutcome {
  text: string;
  isError?: boolean;
  exitCode?: number | null;
  /** Whether a command ran to its end, in a format that records no exit code. */
  hasFinished?: boolean;
  /** Whether a write created the file. */
  created?: boolean;
  /** Whether the call accessed no file and ran no command, for example because it was denied. */
  isNoOp?: boolean;
}

const normalizeToolName = (name: string) => name.toLowerCase().replace(/[_-]/g, '');

export function getToolKind({ tool, input }: ToolCall): ToolKind | undefined {
  const name = normalizeToolName(tool);
  return KINDS_BY_TOOL_NAME.get(
    EDITOR_TOOL_NAME.test(name) ? normalizeToolName(toNonEmptyString(input.command) ?? '') : name,
  );
}

/** Returns the outcome of a tool call that the user denied, with optional `feedback`. */
export function createDeniedOutcome(call: ToolCall | undefined, feedback?: string) {
  const denialEffect: Effect = { kind: 'said', as: 'refusal', text: feedback ?? '', call: call && describeCall(call) };
  return { isError: true, isNoOp: true, effects: [denialEffect] };
}

/** Returns the tool name with its command or paths, such as `Bash: git push`. */
function describeCall({ tool, input }: ToolCall): string {
  const patchPaths = [...getPatchText(input).matchAll(PATCH_LINE)].map(([, , path]) => path).join(', ');
  const subject = patchPaths || (getInputPath(input) ?? parseCommandInput(input) ?? toNonEmptyString(input.url));
  return subject ? `${tool}: ${truncateText(collapseWhitespace(maskSecrets(subject)), MAX_DENIED_CALL_LENGTH)}` : tool;
}

const getInputPath = (input: RawRecord) => PATH_KEYS.map((key) => toNonEmptyString(input[key])).find(Boolean);
const getPatchText = (input: RawRecord) => toNonEmptyString(input.patchText ?? input.patch ?? input.input) ?? '';

/** Truncates at a line boundary, because masking recognizes a secret by its prefix. */
export function getOutputSuffix(output: string): string {
  if (output.length <= MAX_NESTED_OUTPUT_LENGTH) return output;
  return output.slice(output.indexOf('\n', output.length - MAX_NESTED_OUTPUT_LENGTH) + 1 || output.length);
}

export const parseTaskStatus = (status: unknown) => TASK_STATUSES.get(status);

export function parseCommandInput(input: RawRecord): string | undefined {
  const command = input.command ?? input.cmd;
  if (!Array.isArray(command)) return toNonEmptyString(command);
  const argv = command.filter((argument) => typeof argument === 'string');
  if (argv.length === 3 && /^-\w?c$|^-Command$/.test(argv[1] as string)) return argv[2];
  return argv
    .map((argument) => (/^[\w./:=@-]+$/.test(argument) ? argument : `'${argument.replaceAll("'", "'\\''")}'`))
    .join(' ');
}

export function getCommandDirectory(input: RawRecord, sessionCwd: string | undefined): string | undefined {
  const directory = toNonEmptyString(input.workdir ?? input.working_directory ?? input.cwd);
  return directory ? resolveTranscriptPath(sessionCwd, directory) : sessionCwd;
}

/** Derives effects from the tool calls of one session. */
export class EffectExtractor {
  readonly #trackedPaths = new Set<string>();
  /** Some editor tools have no path argument and operate on the most recently opened file. */
  #currentPath: string | undefined;

  getCallEffects(call: ToolCall, outcome: ImportedCallOutcome, cwd: string | undefined): Effect[] {
    const kind = getToolKind(call);
    const { input } = call;
    if (!kind || outcome.isNoOp) return [];
    if (kind === 'shell') return this.#getCommandEffects(input, outcome, cwd);
    if (outcome.isError) return [];
    if (kind === 'tasks') return getTaskEffects(input);
    if (kind === 'patch') return this.#getPatchEffects(getPatchText(input) || (call.invalid ?? ''), cwd);
    const inputPath = getInputPath(input);
    const path = inputPath ? resolveTranscriptPath(cwd, inputPath) : kind === 'edit' && this.#currentPath;
    if (!path) return [];
    this.#currentPath = path;
    if (kind === 'read') {
      const partial = RANGE_KEYS.some((key) => input[key] != null);
      return [{ ...this.createFileEffect(path, 'read'), ...(partial && { partial }) }];
    }
    const isCreated = kind === 'write' && (outcome.created ?? !this.#trackedPaths.has(path));
    return [this.createFileEffect(path, kind === 'delete' ? 'deleted' : isCreated ? 'created' : 'modified')];
  }

  /** Returns the effects of a tool call inside a script, which has no `result` event to contain its output. */
  getNestedCallEffects(call: ToolCall, outcome: ImportedCallOutcome, cwd: string | undefined): Effect[] {
    const output = getOutputSuffix(outcome.text);
    return this.getCallEffects(call, outcome, cwd).map((effect) =>
      effect.kind === 'command' ? { ...effect, output } : effect,
    );
  }

  createFileEffect(path: string, change: FileChange): Extract<Effect, { kind: 'file' }> {
    if (change === 'deleted') this.#trackedPaths.delete(path);
    else if (this.#trackedPaths.size < MAX_TRACKED_PATHS) this.#trackedPaths.add(path);
    return { kind: 'file', path, change };
  }

  #getCommandEffects(input: RawRecord, outcome: ImportedCallOutcome, sessionCwd: string | undefined): Effect[] {
    const command = parseCommandInput(input);
    if (!command) return [];
    const cwd = getCommandDirectory(input, sessionCwd);
    const exitCode = outcome.exitCode ?? null;
    const result = { command, cwd, exitCode, output: outcome.text, hasFinished: outcome.hasFinished };
    const hasAppliedPatch =
      command.includes('*** Begin Patch') && outcome.text.includes('Success. Updated the following');
    return [
      ...(hasAppliedPatch ? this.#getPatchEffects(command, getDirectoryAfterCd(command, cwd)) : []),
      ...Array.from(iterateFileChanges(result, this.#trackedPaths), (change) => ({
        ...this.createFileEffect(change.path, change.change),
        ...change,
      })),
      { kind: 'command', command, cwd, exitCode },
    ];
  }

  #getPatchEffects(patch: string, cwd: string | undefined): Effect[] {
    const lines = [...patch.matchAll(PATCH_LINE)];
    return lines.map(([, action, path], index) => {
      const isRemoved = action === 'Delete File' || lines[index + 1]?.[1] === 'Move to';
      const change = isRemoved ? 'deleted' : action === 'Update File' ? 'modified' : 'created';
      return this.createFileEffect(resolveTranscriptPath(cwd, (path as string).trim()), change);
    });
  }
}

function getTaskEffects(input: RawRecord): Effect[] {
  const items = input.todos ?? input.plan ?? input.tasks;
  const tasks = toRawRecords(items).flatMap((item): Task[] => {
    const title = toNonEmptyString(item.content ?? item.step ?? item.title ?? item.description);
    return title ? [{ title, status: parseTaskStatus(item.status) ?? 'pending' }] : [];
  });
  return Array.isArray(items) ? [{ kind: 'tasks', tasks }] : [];
}
