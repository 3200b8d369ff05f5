import { diffLines } from 'diff';
import type { Json, ToolCall } from '../../shared/events.ts';

/** Above this many changed lines, the diff is too slow to compute and all lines are displayed as replaced. */
const MAX_EDIT_LENGTH = 200;

const prefixLines = (sign: string, text: string) =>
  text ? `${sign}${text.replace(/\n$/, '').replaceAll('\n', `\n${sign}`)}\n` : '';

function diffReplacement(edit: Json | undefined): string {
  const findArgument = (pattern: RegExp) =>
    Object.entries(edit ?? {}).find(([name, value]) => pattern.test(name) && typeof value === 'string')?.[1];
  const [before, after] = [findArgument(/^old_?(?:str|string|text)$/i), findArgument(/^new_?(?:str|string|text)$/i)];
  if (typeof before !== 'string' || typeof after !== 'string') return '';
  const changes = diffLines(`${before}\n`, `${after}\n`, { maxEditLength: MAX_EDIT_LENGTH });
  if (!changes) return prefixLines('-', before) + prefixLines('+', after);
  return changes.map(({ added, removed, value }) => prefixLines(added ? '+' : removed ? '-' : ' ', value)).join('');
}

/** Derives a diff from the arguments of an edit, because an imported tool result has none. */
export function deriveDiff({ input }: ToolCall, isCreated: boolean): string | undefined {
  const patch = Object.values(input).find((value) => typeof value === 'string' && value.startsWith('*** Begin Patch'));
  if (typeof patch === 'string') return patch;
  if (isCreated && typeof input.content === 'string') return prefixLines('+', input.content);
  const edits = Array.isArray(input.edits) ? input.edits : [input];
  return edits.map(diffReplacement).filter(Boolean).join('@@\n') || undefined;
}
