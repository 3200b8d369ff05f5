import { defaultRangeExtractor, type Range, useVirtualizer } from '@tanstack/react-virtual';
import { ArrowDown } from 'lucide-react';
import { type MouseEvent, type ReactNode, useCallback, useEffect, useLayoutEffect, useMemo, useRef } from 'react';
import type { DisplayEvent } from '../../shared/api.ts';
import { Button } from '../ui/Button.tsx';
import { ErrorState } from '../ui/States.tsx';
import { EventRow, isBookkeeping } from './EventRow.tsx';
import { ListContext } from './list-context.ts';
import { useEventPages } from './useEventPages.ts';
import { useStickToEnd } from './useStickToEnd.ts';

const ESTIMATED_ROW_HEIGHT = 40;
/** Chromium limits an element's height to 33 million pixels. */
const MAX_LIST_HEIGHT = 16_000_000;
/**
 * The virtualizer recomputes every row offset when its `count` changes, so a long list rounds `count` up to a multiple
 * of this. A short list must not: until it can scroll, the virtualizer needs the exact height to compute the visible
 * range.
 */
const ROW_COUNT_INCREMENT = 1000;

/** Options for the open session's transcript, as opposed to a read-only range of events. */
interface LiveOptions {
  revealRequest: { seq: number } | null;
  shouldShowBookkeeping: boolean;
  compactedThrough: number;
  archivedSeqs: ReadonlySet<number>;
  isRunning: boolean;
  /** A change of this value scrolls the list to its end. */
  sentCount: number;
  /** `getEvent` returns undefined for an event that is not loaded. */
  renderFooter(getEvent: (seq: number) => DisplayEvent | undefined): ReactNode;
}

interface Props {
  session: string;
  from: number;
  to: number;
  liveOptions?: LiveOptions;
}

export function EventList(props: Props) {
  return <VirtualEventList key={`${props.session} ${props.from}`} {...props} />;
}

function VirtualEventList({ session, from, to, liveOptions }: Props) {
  const isLive = liveOptions !== undefined;
  const listContext = useMemo(
    () => ({ session, isLive, expandedByKey: new Map<string, boolean>() }),
    [session, isLive],
  );
  const scrollerRef = useRef<HTMLDivElement>(null);
  const rowCount = Math.max(0, to - from + 1);
  const estimatedHeight = Math.max(1, Math.min(ESTIMATED_ROW_HEIGHT, Math.floor(MAX_LIST_HEIGHT / rowCount)));
  const rangeExtractor = useCallback(
    (range: Range) =>
      defaultRangeExtractor({ ...range, startIndex: Math.min(range.startIndex, rowCount - 1), count: rowCount }),
    [rowCount],
  );
  const virtualizer = useVirtualizer({
    count:
      liveOptions && rowCount > ROW_COUNT_INCREMENT
        ? Math.ceil(rowCount / ROW_COUNT_INCREMENT) * ROW_COUNT_INCREMENT
        : rowCount,
    rangeExtractor,
    getScrollElement: () => scrollerRef.current,
    estimateSize: () => estimatedHeight,
    initialOffset: liveOptions ? rowCount * estimatedHeight : 0,
    overscan: 5,
    paddingStart: 12,
    scrollPaddingStart: 72,
    useFlushSync: false,
  });
  const { isFollowingEnd, isFarFromEnd, scrollToEnd } = useStickToEnd(scrollerRef, isLive);
  // While following the end, the scroll position is anchored to the end and not to the first visible row.
  virtualizer.shouldAdjustScrollPositionOnItemSizeChange = (item, _, { scrollOffset }) =>
    !isFollowingEnd.current && item.start < (scrollOffset ?? 0);

  const items = virtualizer.getVirtualItems();
  const height = virtualizer.measurementsCache[rowCount - 1]?.end;
  const initialSeq = liveOptions ? to : from;
  const [firstSeq, lastSeq] = [items[0], items.at(-1)].map((item) => (item ? from + item.index : initialSeq));
  const { pages, getEvent, error, retryFailedPages } = useEventPages(
    session,
    firstSeq ?? initialSeq,
    lastSeq ?? initialSeq,
    to,
  );

  const revealRequest = liveOptions?.revealRequest;
  const shouldShowBookkeeping = !!liveOptions?.shouldShowBookkeeping;
  const isHidden = (event: DisplayEvent) =>
    event.seq !== revealRequest?.seq && event.seq !== liveOptions?.compactedThrough && isBookkeeping(event);
  // Sets the height of fully hidden pages to 0. Measuring thousands of hidden rows one viewport at a time would take
  // minutes.
  const collapsedPages = useMemo(
    () => (shouldShowBookkeeping ? null : new WeakSet<DisplayEvent[]>()),
    [shouldShowBookkeeping],
  );
  useLayoutEffect(() => {
    for (const page of pages) {
      if (!collapsedPages || collapsedPages.has(page) || !page.every(isHidden)) continue;
      collapsedPages.add(page);
      for (const { seq } of page) if (seq >= from && seq <= to) virtualizer.resizeItem(seq - from, 0);
    }
  });
  // All zero-height rows are in the visible range, so their heights are reset before bookkeeping events are rendered.
  useLayoutEffect(() => {
    if (!shouldShowBookkeeping) return;
    for (const [index, size] of virtualizer.itemSizeCache)
      if (size === 0) virtualizer.resizeItem(Number(index), estimatedHeight);
  }, [shouldShowBookkeeping, virtualizer, estimatedHeight]);

  const isRevealTargetLoaded = !!revealRequest && getEvent(revealRequest.seq) !== undefined;
  const handledRevealRequest = useRef<unknown>(null);
  useEffect(() => {
    if (!revealRequest || handledRevealRequest.current === revealRequest) return;
    isFollowingEnd.current = false;
    virtualizer.scrollToIndex(revealRequest.seq - from, { align: 'start' });
    // Until the event's page is loaded, the row's offset is an estimate, so the scroll is repeated.
    if (isRevealTargetLoaded) handledRevealRequest.current = revealRequest;
  }, [revealRequest, isRevealTargetLoaded, from, virtualizer, isFollowingEnd]);

  const sentCount = liveOptions?.sentCount;
  const lastSentCount = useRef(sentCount);
  useEffect(() => {
    if (sentCount !== lastSentCount.current) scrollToEnd();
    lastSentCount.current = sentCount;
  }, [sentCount, scrollToEnd]);

  /** An expanding row must grow downwards, rather than scroll its header out of view. */
  function stopFollowingOnExpand({ target }: MouseEvent) {
    if ((target as Element).closest('[aria-expanded=false]:not([aria-haspopup])')) isFollowingEnd.current = false;
  }

  return (
    <ListContext value={listContext}>
      <div className="@container relative h-full min-h-0">
        <section
          ref={scrollerRef}
          aria-label={liveOptions ? 'Transcript' : 'Events'}
          // biome-ignore lint/a11y/noNoninteractiveTabindex: a scroll container must be focusable for keyboard scrolling
          tabIndex={0}
          className="h-full overflow-x-hidden overflow-y-scroll -outline-offset-2 [overflow-anchor:none]"
          onClickCapture={stopFollowingOnExpand}
          onKeyDown={(event) => {
            if (event.target !== scrollerRef.current || !['Home', 'End'].includes(event.key)) return;
            // The browser's smooth scroll targets a fixed offset, which becomes wrong as rows are measured.
            event.preventDefault();
            if (event.key === 'End' && liveOptions) scrollToEnd();
            else virtualizer.scrollToIndex(event.key === 'End' ? rowCount - 1 : 0);
          }}
        >
          <div className="column w-[100cqw] pb-4">
            <div style={{ height, paddingTop: items[0]?.start }}>
              {items.map(({ index, size }) => {
                const event = getEvent(from + index);
                if (size === 0 && (!event || isHidden(event))) return null;
                if (!event) return <Placeholder key={`loading ${index}`} height={from + index > to - 5 ? 0 : size} />;
                const step = event.type === 'result' ? getEvent(event.step) : undefined;
                const pendingCalls = findPendingCalls(event, getEvent, to);
                return (
                  <div key={index} ref={virtualizer.measureElement} data-index={index}>
                    <EventRow
                      event={event}
                      step={step?.type === 'step' ? step : undefined}
                      pendingCallIds={pendingCalls.ids.join('\n')}
                      isRunning={pendingCalls.isNewestStep && !!liveOptions?.isRunning}
                      isCompacted={event.seq <= (liveOptions?.compactedThrough ?? 0)}
                      isLastCompacted={event.seq === liveOptions?.compactedThrough}
                      isArchived={!!liveOptions?.archivedSeqs.has(event.seq)}
                      shouldShowBookkeeping={shouldShowBookkeeping}
                      revealRequest={revealRequest?.seq === event.seq ? revealRequest : undefined}
                    />
                  </div>
                );
              })}
            </div>
            {liveOptions?.renderFooter(getEvent)}
          </div>
        </section>
        {isFarFromEnd && (
          <Button size="sm" icon={ArrowDown} className="absolute right-5 bottom-3 shadow-pop" onClick={scrollToEnd}>
            Latest
          </Button>
        )}
        {error && (
          <div className="absolute inset-0 bg-canvas">
            <ErrorState title="The events could not be loaded" error={error.message} onRetry={retryFailedPages} />
          </div>
        )}
      </div>
    </ListContext>
  );
}

function Placeholder({ height }: { height: number }) {
  return (
    <div style={{ height }} className="flex items-center overflow-hidden px-3">
      <div className="h-2.5 w-2/5 rounded bg-hover" />
    </div>
  );
}

/**
 * Returns the ids of a step's tool calls that have no result. They render in the step's row, and the others in their
 * result's row.
 */
function findPendingCalls(event: DisplayEvent, getEvent: (seq: number) => DisplayEvent | undefined, to: number) {
  if (event.type !== 'step') return { ids: [], isNewestStep: false };
  const pendingIds = new Set(event.parts.flatMap((part) => (part.type === 'call' ? [part.id] : [])));
  let seq = event.seq + 1;
  for (; seq <= to && pendingIds.size > 0; seq++) {
    const nextEvent = getEvent(seq);
    // An unloaded event may be the result, unless it was appended just now.
    if (!nextEvent && to - seq > pendingIds.size + 5) return { ids: [], isNewestStep: false };
    if (nextEvent?.type === 'step') break;
    if (nextEvent?.type === 'result' && nextEvent.step === event.seq) pendingIds.delete(nextEvent.callId);
  }
  return { ids: [...pendingIds], isNewestStep: seq > to };
}
