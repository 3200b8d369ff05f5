import { basename } from 'node:path';
import { type Exchange, formatToolCall, type Step } from './script.ts';

/** A shorter line, such as a closing brace, is in every file. */
const MIN_ANCHOR_LENGTH = 12;
const OLD_TEXT_KEY = /^old_?(string|text|str)$/i;

/** An exchange that exposed a file's content: a read, a command that printed it, or the tool call that wrote it. */
interface FileView {
  text: string;
  /** The blocks that a request contains verbatim while the view is in the context. */
  blocks: string[];
  rereadExchange: Exchange;
  showsPath(path: string): boolean;
  /** False for command output, which may not be the file's content. */
  isFileContent: boolean;
}

/** Detects a replayed edit whose file content is no longer in the agent's request, and so needs a re-read. */
export class RereadTracker {
  count = 0;
  /** The number of edits to a previously viewed file, which are those that could need a re-read. */
  edits = 0;
  readonly #views: FileView[] = [];

  /** Returns the step that re-reads the files which `step` edits and `request` lacks, if any. */
  createRereadStep(step: Step, request: string[]): Step | undefined {
    const requestBlocks = new Set(request);
    const missingViews = new Set<FileView>();
    for (const views of this.#findRequiredViews(step)) {
      if (!views.some(({ blocks }) => blocks.some((block) => requestBlocks.has(block))))
        missingViews.add(views.at(-1) as FileView);
    }
    if (missingViews.size === 0) return undefined;
    return {
      text: '',
      exchanges: [...missingViews].map(({ rereadExchange }) => ({ ...rereadExchange, id: `reread_${this.count++}` })),
    };
  }

  recordStep(step: Step): void {
    this.edits += this.#findRequiredViews(step).length;
    for (const exchange of step.exchanges) {
      const view = toFileView(exchange);
      if (view) this.#views.push(view);
    }
  }

  /** For each edit, the sufficient views: those with the line that it replaces, or else the newest read. */
  #findRequiredViews({ exchanges }: Step): FileView[][] {
    return exchanges
      .filter(({ effects }) => !effects?.some(({ kind }) => kind === 'command'))
      .flatMap((exchange) =>
        listPaths(exchange, 'modified').map((path) => {
          const views = this.#views.filter((view) => view.showsPath(path));
          const anchor = findAnchorLine(exchange, path);
          const exactViews = anchor ? views.filter(({ text }) => text.includes(anchor)) : [];
          return exactViews.length > 0 ? exactViews : views.filter(({ isFileContent }) => isFileContent).slice(-1);
        }),
      )
      .filter((views) => views.length > 0);
  }
}

function listPaths({ effects = [] }: Exchange, ...changes: string[]): string[] {
  return effects.flatMap((effect) => (effect.kind === 'file' && changes.includes(effect.change) ? effect.path : []));
}

function toFileView(exchange: Exchange): FileView | undefined {
  const { tool, input, output, effects } = exchange;
  const command = effects?.find((effect) => effect.kind === 'command')?.command;
  const [readPath] = listPaths(exchange, 'read');
  if (command !== undefined || readPath) {
    const showsPath = (path: string) => path === readPath || Boolean(command?.includes(basename(path)));
    return { text: output, blocks: [output], rereadExchange: exchange, showsPath, isFileContent: Boolean(readPath) };
  }
  const [path] = listPaths(exchange, 'created', 'modified');
  const { content: text } = input;
  if (!path || typeof text !== 'string') return undefined;
  const rereadExchange: Exchange = {
    id: '',
    tool: 'read',
    input: { path },
    output: text,
    effects: [{ kind: 'file', path, change: 'read' }],
  };
  return {
    text,
    blocks: [formatToolCall(tool, input), text],
    rereadExchange,
    showsPath: (otherPath) => otherPath === path,
    isFileContent: true,
  };
}

/** The longest line that an edit expects to find, from its old text or from its part of a patch. */
function findAnchorLine({ input }: Exchange, path: string): string | undefined {
  const lines: string[] = [];
  JSON.stringify(input, (key, value) => {
    if (typeof value !== 'string') return value;
    if (OLD_TEXT_KEY.test(key)) lines.push(...value.split('\n'));
    const hunks = value.split('*** Update File: ').slice(1);
    const fileHunk = hunks.find((hunk) => hunk.split('\n', 1)[0]?.endsWith(basename(path))) ?? '';
    lines.push(...fileHunk.split('\n').flatMap((line) => (/^[- ]/.test(line) ? line.slice(1) : [])));
    return value;
  });
  const [longestLine] = lines.map((line) => line.trim()).sort((a, b) => b.length - a.length);
  return longestLine && longestLine.length >= MIN_ANCHOR_LENGTH ? longestLine : undefined;
}
