import type { ModelMessage } from 'ai';

const CACHE_OPTIONS = { anthropic: { cacheControl: { type: 'ephemeral' } } };

const TURN_BOUNDARY: ModelMessage[] = [
  { role: 'assistant', content: '(Pausing after these results.)' },
  { role: 'user', content: '[From Pleat, not from the user: continue with the current request.]' },
];

const startsWithThinking = ({ content }: ModelMessage) => Array.isArray(content) && content[0]?.type === 'reasoning';

/**
 * With a thinking budget, Anthropic requires that the assistant turn in progress starts with a thinking block. Otherwise
 * it disables thinking until the turn ends, and some gateways return 400. A compaction, an archive or a model switch
 * removes that block, so the request starts a new turn. Later requests repeat the boundary at the same index, because
 * the signatures after it cover it.
 */
export function insertTurnBoundaries(messages: ModelMessage[]): ModelMessage[] {
  const result: ModelMessage[] = [];
  let hasThinkingInTurn = false;
  for (const message of messages) {
    if (message.role === 'user') hasThinkingInTurn = false;
    else if (startsWithThinking(message) && !hasThinkingInTurn) {
      if (result.at(-1)?.role === 'tool') result.push(...TURN_BOUNDARY);
      hasThinkingInTurn = true;
    }
    result.push(message);
  }
  return !hasThinkingInTurn && result.at(-1)?.role === 'tool' ? [...result, ...TURN_BOUNDARY] : result;
}

/** A cache breakpoint looks back only 20 blocks, so the end of the previous request gets a breakpoint too. */
export function addCacheMarks(instructions: string, messages: ModelMessage[]) {
  const breakpointIndexes = [0, messages.findLastIndex(({ role }) => role === 'assistant') - 1, messages.length - 1];
  return {
    ...(instructions && {
      instructions: { role: 'system' as const, content: instructions, providerOptions: CACHE_OPTIONS },
    }),
    messages: messages.map((message, index) =>
      breakpointIndexes.includes(index) ? { ...message, providerOptions: CACHE_OPTIONS } : message,
    ),
  };
}
