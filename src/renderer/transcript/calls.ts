import { FilePen, FileText, History, ListChecks, type LucideIcon, Search, SquareTerminal, Wrench } from 'lucide-react';
import type { CallDescription, DisplayCall } from '../../shared/api.ts';
import type { Effect, ToolCall } from '../../shared/events.ts';
import { collapseWhitespace, truncateText } from '../../shared/text.ts';

const ICONS: Record<CallDescription['kind'], LucideIcon> = {
  command: SquareTerminal,
  read: FileText,
  edit: FilePen,
  search: Search,
  tasks: ListChecks,
  history: History,
  other: Wrench,
};
const MAX_SUBJECT_LENGTH = 240;
/** Removed from the subject, where it would displace the command. The expanded card has the full command. */
const LEADING_CD_PATTERN = /^cd \S+ && /;

interface ToolCallDescription {
  icon: LucideIcon;
  subject: string;
  /** The extension of the file that the tool call accesses. */
  language?: string;
}

export function describeToolCall(
  toolCall: DisplayCall | undefined,
  effects: Effect[],
  cwd: string | null,
): ToolCallDescription {
  const formatSubject = (text: string) =>
    collapseWhitespace(truncateText(cwd && cwd.length > 1 ? text.replaceAll(`${cwd}/`, '') : text, MAX_SUBJECT_LENGTH));
  const command = effects.find((effect) => effect.kind === 'command');
  if (command) return { icon: SquareTerminal, subject: formatSubject(command.command.replace(LEADING_CD_PATTERN, '')) };

  const files = effects.filter((effect) => effect.kind === 'file');
  if (files[0]) {
    return {
      icon: files.every(({ change }) => change === 'read') ? FileText : FilePen,
      subject: files.map(({ path }) => formatSubject(path)).join(', '),
      language: files[0].path.split('.').at(-1),
    };
  }

  const tasksEffect = effects.find((effect) => effect.kind === 'tasks');
  if (tasksEffect) {
    const doneCount = tasksEffect.tasks.filter(({ status }) => status === 'done').length;
    return { icon: ListChecks, subject: `${doneCount} of ${tasksEffect.tasks.length} done` };
  }

  const { kind = 'other', subject = '' } = toolCall?.description ?? {};
  return { icon: ICONS[kind], subject: formatSubject(subject) };
}

/** String arguments are displayed verbatim, because JSON would put a whole file on one line. */
export function formatArguments(toolCall: ToolCall): string {
  if (toolCall.invalid !== undefined) return toolCall.invalid;
  const entries = Object.entries(toolCall.input);
  return entries
    .map(([name, value]) => {
      const text = typeof value === 'string' ? value : JSON.stringify(value, null, 2);
      if (entries.length === 1 && typeof value === 'string') return text;
      return `${name}:${text?.includes('\n') ? '\n' : ' '}${text}`;
    })
    .join('\n');
}
