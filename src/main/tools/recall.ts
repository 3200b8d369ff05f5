import { z } from 'zod';
import { sliceAtCodePoints } from '../../shared/text.ts';
import {
  createToolInputError,
  defineTool,
  formatTruncatedList,
  getMaxPageLength,
  optionalNumberSchema,
} from './tool.ts';
import type { ToolContext, ToolExecutionResult } from './types.ts';

/** Less than the limit of `RecallSource.search`, so that the output can report that more hits exist. */
const MAX_HITS = 15;

export const recallTool = defineTool({
  name: 'recall',
  description: 'Search all earlier history by query, or read event seq from a character offset.',
  input: z.object({ query: z.string().optional(), seq: optionalNumberSchema, offset: optionalNumberSchema }),
  kind: 'history',
  subjectArgument: 'query',
  isReadOnly: true,
  requiresWorkspace: false,
  // Otherwise each search would match its own call, and the results of earlier searches.
  isSearchable: false,
  prepare({ query, seq, offset = 0 }, context) {
    // `seq` starts at 1, and some models pass 0 for every unused argument.
    if (seq) return { run: async () => readEventPage(seq, Math.max(0, Math.floor(offset)), context) };
    if (!query?.trim()) throw createToolInputError('Give a query to search for, or the seq of an event to read.');
    return { run: () => searchEvents(query, context) };
  },
});

/** The call that reads event `seq` from the character `offset`, as text for the model. */
export function formatRecallCall(seq: number, offset: number): string {
  return `${recallTool.spec.name} ${JSON.stringify({ seq, offset })}`;
}

async function searchEvents(query: string, context: ToolContext): Promise<ToolExecutionResult> {
  const hits = await context.recall.search(query);
  if (hits.length === 0) return { output: 'No event has all of these words. Try fewer.' };
  const lines = hits.map(({ seq, type, excerpt }) => `seq ${seq} (${type}): ${excerpt}`);
  return { output: formatTruncatedList(lines, context, MAX_HITS, 'Add a word to narrow the search.') };
}

function readEventPage(seq: number, offset: number, context: ToolContext): ToolExecutionResult {
  const event = Number.isSafeInteger(seq) ? context.recall.read(seq) : undefined;
  if (!event) throw createToolInputError(`No event has seq ${seq}.`);
  const { text, images } = event;
  if (offset > 0 && offset >= text.length)
    throw createToolInputError(`\`offset\` is ${offset}, but event ${seq} has only ${text.length} characters.`);
  const end = offset + getMaxPageLength(context);
  const footer = end < text.length ? `\n[${text.length} characters in all. Continue with offset ${end}.]` : '';
  return {
    output: sliceAtCodePoints(text, offset, end) + footer || `[Event ${seq} has no text.]`,
    ...(offset === 0 && images?.length ? { images } : {}),
  };
}
