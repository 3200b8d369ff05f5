import { clsx } from 'clsx';
import { ChevronsUp } from 'lucide-react';
import { memo, type ReactNode, useEffect, useRef } from 'react';
import type { DisplayEvent } from '../../shared/api.ts';
import type { EventOf } from '../../shared/events.ts';
import { ErrorBoundary } from '../ui/ErrorBoundary.tsx';
import { Bookkeeping, CheckpointRow, renderNotice } from './Markers.tsx';
import { AssistantMessage, UserMessage } from './Messages.tsx';
import { ToolCard } from './ToolCard.tsx';

interface Props {
  event: DisplayEvent;
  /** For a tool result, the step that contains its tool call. */
  step?: EventOf<'step'>;
  /**
   * For a step, the ids of its tool calls without a result. Newline-separated, so that `memo` compares them by value.
   */
  pendingCallIds: string;
  isRunning: boolean;
  isCompacted: boolean;
  isLastCompacted: boolean;
  isArchived: boolean;
  shouldShowBookkeeping: boolean;
  revealRequest?: object;
}

export const EventRow = memo(function EventRow(props: Props) {
  const { event, isCompacted, isLastCompacted, revealRequest } = props;
  const elementRef = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (!revealRequest || focusedRevealRequests.has(revealRequest)) return;
    focusedRevealRequests.add(revealRequest);
    elementRef.current?.focus({ preventScroll: true });
  }, [revealRequest]);

  const content = renderContent(props);
  return (
    <>
      {content && (
        <div
          ref={elementRef}
          tabIndex={revealRequest && -1}
          data-seq={event.seq}
          data-compacted={isCompacted || undefined}
          aria-current={revealRequest && true}
          className={clsx(
            '-mr-1.5 -ml-3 flow-root border-l-2 pr-3 pl-4 outline-none',
            isCompacted ? 'border-line-strong border-dotted text-muted' : 'border-transparent',
            revealRequest && 'animate-flash rounded-md bg-accent-soft',
          )}
        >
          <ErrorBoundary>{content}</ErrorBoundary>
        </div>
      )}
      {isLastCompacted && (
        <p className="flex items-center gap-2 py-3 text-faint text-sm">
          <ChevronsUp />
          <span>
            Compacted up to here. <span className="@max-lg:hidden">The model gets a checkpoint in its place.</span>
          </span>
          <span className="flex-1 border-line-strong border-t border-dotted" />
        </p>
      )}
    </>
  );
});

/** A revealed row is focused once for each request, and not each time that it remounts. */
const focusedRevealRequests = new WeakSet<object>();

/** Whether `event` is hidden by default. */
export function isBookkeeping(event: DisplayEvent): boolean {
  return !['user', 'step', 'result', 'checkpoint'].includes(event.type) && renderNotice(event) === undefined;
}

function renderContent({
  event,
  step,
  pendingCallIds,
  isRunning,
  isCompacted,
  isArchived,
  shouldShowBookkeeping,
  revealRequest,
}: Props): ReactNode {
  const isRevealed = revealRequest !== undefined;
  const bookkeepingRow = (shouldShowBookkeeping || isRevealed) && <Bookkeeping event={event} isRevealed={isRevealed} />;
  switch (event.type) {
    case 'user':
      return <UserMessage event={event} isCompacted={isCompacted} isRevealed={isRevealed} />;
    case 'step': {
      const ids = pendingCallIds.split('\n');
      const toolCalls = event.parts
        .filter((part) => part.type === 'call')
        .filter(({ id }) => isRevealed || ids.includes(id));
      const hasText = event.parts.some((part) => part.type !== 'call' && part.text.trim());
      if (!hasText && toolCalls.length === 0) return bookkeepingRow;
      return (
        <>
          {hasText && <AssistantMessage event={event} isCompacted={isCompacted} isRevealed={isRevealed} />}
          {toolCalls.map(({ id }) => (
            <ToolCard
              key={id}
              step={event}
              callId={id}
              pendingState={ids.includes(id) ? (isRunning ? 'running' : 'never') : undefined}
              isRevealed={isRevealed}
            />
          ))}
        </>
      );
    }
    case 'result':
      return (
        <ToolCard step={step} callId={event.callId} result={event} isArchived={isArchived} isRevealed={isRevealed} />
      );
    case 'checkpoint':
      return <CheckpointRow event={event} />;
    default:
      return renderNotice(event) ?? bookkeepingRow;
  }
}
