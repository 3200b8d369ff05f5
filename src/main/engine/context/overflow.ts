import { PleatError } from '../../../shared/errors.ts';
import type { NewEvent } from '../../../shared/events.ts';
import { formatNumber } from '../../../shared/text.ts';
import { type MeasuredRequest, measureRequest } from './budget.ts';
import { listRequestItems } from './project.ts';
import { SUMMARY_MESSAGE_OVERHEAD } from './summary-message.ts';

const FIXED_CONTENT_LABELS: Record<string, string> = {
  instructions: 'instructions',
  tools: 'tools',
  pins: 'pins and rules',
};

/** The request does not fit the context window, and only the user can change that. */
export class ContextOverflowError extends PleatError {
  constructor(message: string) {
    super('failed', message);
  }
}

/** Whether the request would not fit even with all history compacted. */
export function isFixedContentTooLarge({ fits, budget }: MeasuredRequest): boolean {
  return !fits && budget.available <= SUMMARY_MESSAGE_OVERHEAD;
}

/** Rejects new messages, pins or instructions before they are stored, if no compaction could make them fit. */
export function assertEventsFit({ context, setup }: MeasuredRequest, events: NewEvent[]): void {
  const changed = { ...context, pins: [...context.pins], recent: context.recent.copy() };
  for (const [index, body] of events.entries()) {
    const event = { ...body, seq: context.seq + 1 + index, at: 0 };
    if (event.type === 'instructions') changed.instructions = event;
    if (event.type === 'pin') changed.pins.push(event);
    changed.recent.add(event);
  }
  const measured = measureRequest(changed, setup);
  if (isFixedContentTooLarge(measured)) throw new ContextOverflowError(describeOverflow(measured));
}

/** Lists the content that no compaction can remove, largest first. */
export function describeOverflow({ request, openRequest, usage }: MeasuredRequest): string {
  const tokensByLabel = new Map<string, number>();
  for (const { kind, seq, tokens } of listRequestItems(request)) {
    const isOpenRequest = kind === 'messages' && openRequest.some((event) => event.seq === seq);
    const label = isOpenRequest ? 'your message' : FIXED_CONTENT_LABELS[kind];
    if (label) tokensByLabel.set(label, (tokensByLabel.get(label) ?? 0) + tokens * usage.scale);
  }
  const sizes = [...tokensByLabel]
    .sort((a, b) => b[1] - a[1])
    .map(([label, tokens]) => `${label} ${formatNumber(Math.round(tokens))}`);
  return (
    `The request does not fit the window of ${formatNumber(usage.window)} tokens, and compacting cannot help: ` +
    `${sizes.join(', ')}, and ${formatNumber(usage.reserve)} kept for the reply. Shorten the largest, or use a larger window.`
  );
}
