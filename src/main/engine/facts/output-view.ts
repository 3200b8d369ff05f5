import { listRedirections } from '../../../shared/shell-commands.ts';
import { type CheckInvocation, resolvePath, type ShellLine, type ShellStep } from './shell.ts';

const DEFAULT_LINE_LIMIT = 10;
/** From the least to the most of a check's output. `failures` is a search that keeps every line with `FAIL`. */
const VIEW_ORDER = ['none', 'partial', 'failures', 'end', 'complete'] as const;

/** The part of a check's output that a tool result holds. */
export type OutputView = (typeof VIEW_ORDER)[number];

export const isViewAtLeast = (view: OutputView, minimum: OutputView) =>
  VIEW_ORDER.indexOf(view) >= VIEW_ORDER.indexOf(minimum);

function getFilterView([program, ...args]: string[], lineCount: number): OutputView {
  if (program === 'cat' || program === 'tee') return 'complete';
  if (program === 'grep' || program === 'egrep' || program === 'rg') {
    const options = args.filter((word) => word.startsWith('-'));
    const isExtended = program !== 'grep' || options.some((option) => option.includes('E'));
    const alternatives = args.flatMap((word) => word.split(isExtended ? /[|()]/ : '\\|'));
    const keepsFailures =
      options.every((option) => /^-(?:[Eie]+|[ABC]\d*)$/.test(option)) &&
      alternatives.some((word) => /^\^?FAIL$/.test(word));
    return keepsFailures ? 'failures' : 'partial';
  }
  if (program !== 'head' && program !== 'tail') return 'partial';
  const options = args.join(' ');
  const limit = /(?:^| )-(?:n ?|-lines[= ])?(\d+)(?: |$)/.exec(options)?.[1];
  const lineLimit = /(?:^| )-/.test(options) ? Number(limit ?? 0) : DEFAULT_LINE_LIMIT;
  // Tools trim blank lines from the ends of an output, so a count just under the limit proves nothing.
  if (lineCount + 2 < lineLimit) return 'complete';
  return program === 'tail' ? 'end' : 'partial';
}

/** `lineCount` is the number of lines that the whole command line printed. */
function getPipelineView(filters: string[][], lineCount: number): OutputView {
  // The line count applies to the last filter only.
  const views = filters.map((words, index) =>
    getFilterView(words, index === filters.length - 1 ? lineCount : Number.POSITIVE_INFINITY),
  );
  return VIEW_ORDER.find((view) => views.includes(view)) ?? 'complete';
}

/** The part of the file at `path` that `steps` print. */
export function getFileView(steps: ShellStep[], path: string, lineCount: number): OutputView {
  const reader = steps.findLast(
    ({ argv, cwd }) =>
      /^(?:cat|tail|head|e?grep|rg|sed)$/.test(argv[0] ?? '') && argv.some((word) => resolvePath(cwd, word) === path),
  );
  return reader && !reader.outputPath ? getPipelineView([reader.argv, ...reader.source.filters], lineCount) : 'none';
}

export function getOutputView({ steps }: ShellLine, check: CheckInvocation, lineCount: number): OutputView {
  const { source, outputPath, index } = check;
  if (outputPath) return getFileView(steps.slice(index + 1), outputPath, lineCount);
  const isStderrDiscarded = listRedirections(source).some((text) => /^2>>?\s*(?!&1)[^>\s]/.test(text));
  const isPipelineRedirected = steps
    .slice(index + 1, index + 1 + source.filters.length)
    .some((step) => step.outputPath);
  return isStderrDiscarded || isPipelineRedirected ? 'partial' : getPipelineView(source.filters, lineCount);
}
