import { getResponseText } from '../../../shared/event-text.ts';
import { type Entry, getResults, type ToolExchange } from '../context/message-list.ts';
import { getBaseName } from '../facts/paths.ts';

/** A file is in use for this many entries after it was changed, and after it was only mentioned. */
const CHANGED_ENTRY_COUNT = 30;
const MENTIONED_ENTRY_COUNT = 8;
/** A word with an extension. A match such as `a.length` is harmless, since no event shows a file of that name. */
const FILE_NAME = /(?<![\w.-])[\w.-]{0,80}\w\.[a-z]\w{0,5}\b/gi;
/** File names beyond this offset in a message or a command are assumed to be pasted text. */
const MAX_SCANNED_CHARACTERS = 4000;

/** An event that shows the content of files: a read, a command that names them, or the tool call that wrote one. */
interface FileView {
  seq: number;
  names: string[];
  /** The file that it reads or writes. */
  path?: string;
  isWholeFile?: boolean;
}

/**
 * The `candidates`, which precede entry `endIndex`, that show a file in use: the newest, within `maxTokens`. A view of a
 * whole file supersedes those before it.
 */
export function findViewsInUse(
  entries: Entry[],
  endIndex: number,
  candidates: { seq: number; saving: number; entry: Entry }[],
  maxTokens: number,
): Set<number> {
  const namesInUse = new Set([
    ...entries.slice(-CHANGED_ENTRY_COUNT).flatMap(listChangedFileNames),
    ...entries.slice(-MENTIONED_ENTRY_COUNT).flatMap(listMentionedFileNames),
  ]);
  const supersededPaths = new Set<string | undefined>();
  const recordViews = (views: FileView[]) => {
    for (const { path, isWholeFile } of views) if (isWholeFile) supersededPaths.add(path);
  };
  recordViews(entries.slice(Math.max(endIndex, entries.length - CHANGED_ENTRY_COUNT)).flatMap(listFileViews));

  const isNeeded = ({ names, path }: FileView) =>
    names.some((name) => namesInUse.has(name)) && !supersededPaths.has(path);
  const keptSeqs = new Set<number>();
  let remainingTokens = maxTokens;
  for (const { seq, saving, entry } of candidates.toReversed()) {
    const views = listFileViews(entry).filter((view) => view.seq === seq);
    if (!views.some(isNeeded)) continue;
    recordViews(views);
    if (saving > remainingTokens) continue;
    remainingTokens -= saving;
    keptSeqs.add(seq);
  }
  return keptSeqs;
}

/** The base names of the files that an entry created, modified or deleted. */
export function listChangedFileNames(entry: Entry): string[] {
  return getResults(entry)
    .flatMap(({ effects = [] }) => effects)
    .flatMap((effect) => (effect.kind === 'file' && effect.change !== 'read' ? getBaseName(effect.path) : []));
}

function listMentionedFileNames(entry: Entry): string[] {
  const text = entry.event.type === 'user' ? entry.event.text : getResponseText(entry.event);
  return [...extractFileNames(text), ...listFileViews(entry).flatMap(({ names }) => names)];
}

function listFileViews({ exchanges }: Entry): FileView[] {
  return exchanges.flatMap((exchange) => getFileView(exchange) ?? []);
}

function getFileView({ call, result }: ToolExchange): FileView | undefined {
  const command = result?.effects?.find((effect) => effect.kind === 'command');
  const file = result?.effects?.find((effect) => effect.kind === 'file');
  if (result && command) return { seq: result.seq, names: extractFileNames(command.command) };
  if (!result || !file || (file.change !== 'read' && typeof call.input.content !== 'string')) return undefined;
  const seq = file.change === 'read' ? result.seq : result.step;
  return { seq, names: [getBaseName(file.path)], path: file.path, isWholeFile: !file.partial };
}

function extractFileNames(text: string): string[] {
  return text.slice(0, MAX_SCANNED_CHARACTERS).match(FILE_NAME) ?? [];
}
