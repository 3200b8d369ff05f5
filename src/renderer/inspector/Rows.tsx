import { defaultRangeExtractor, useVirtualizer } from '@tanstack/react-virtual';
import { type KeyboardEvent, type ReactNode, useCallback, useEffect, useMemo, useRef, useState } from 'react';
import { formatNumber } from '../../shared/text.ts';

const HEADING_HEIGHT = 36;
const PAGE_ROW_COUNT = 10;
const INDEX_DELTAS_BY_KEY: Record<string, number> = {
  ArrowDown: 1,
  ArrowUp: -1,
  PageDown: PAGE_ROW_COUNT,
  PageUp: -PAGE_ROW_COUNT,
  End: Infinity,
  Home: -Infinity,
};

export interface Group<Item> {
  /** When empty, the group has no heading. */
  title: string;
  items: Item[];
}

interface Props<Item> {
  label: string;
  /** Empty groups are omitted. */
  groups: Group<Item>[];
  /** The row height in pixels that is used until the row is measured. */
  estimatedHeight: number;
  /** The row to scroll into view. Each new object triggers a scroll. */
  scrollTarget?: { key: string; shouldFocus?: boolean } | null;
  /**
   * Mark the row's main button with `data-row`. Pass `tabIndex` to all its buttons, so that only one row is in the tab
   * order.
   */
  children(item: Item, tabIndex: 0 | -1): ReactNode;
}

type Line<Item> = { key: string; item: Item } | { key: string; group: Group<Item> };

/** A virtualized list with group headings and arrow key navigation. */
export function Rows<Item extends { key: string }>({
  label,
  groups,
  estimatedHeight,
  scrollTarget,
  children,
}: Props<Item>) {
  const scrollerRef = useRef<HTMLDivElement>(null);
  const isFocusPending = useRef(false);
  const [currentKey, setCurrentKey] = useState<string>();
  const lines = useMemo(
    () =>
      groups.flatMap((group): Line<Item>[] => [
        ...(group.title && group.items.length > 0 ? [{ key: group.title, group }] : []),
        ...group.items.map((item) => ({ key: item.key, item })),
      ]),
    [groups],
  );
  const firstItemIndex = lines.findIndex((line) => 'item' in line);
  const findLineIndex = (key?: string) => lines.findIndex((line) => line.key === key);
  const currentIndex = Math.max(firstItemIndex, findLineIndex(currentKey));

  const virtualizer = useVirtualizer({
    count: lines.length,
    getScrollElement: () => scrollerRef.current,
    getItemKey: useCallback((index: number) => lines[index]?.key ?? index, [lines]),
    estimateSize: (index) => ('group' in (lines[index] ?? {}) ? HEADING_HEIGHT : estimatedHeight),
    // The current row is always rendered, so that it keeps the focus when it scrolls out of view.
    rangeExtractor: useCallback(
      (range: Parameters<typeof defaultRangeExtractor>[0]) =>
        [...new Set([...defaultRangeExtractor(range), currentIndex])]
          .filter((index) => index >= 0 && index < range.count)
          .sort((a, b) => a - b),
      [currentIndex],
    ),
    overscan: 4,
    useFlushSync: false,
    paddingEnd: 8,
    scrollPaddingStart: HEADING_HEIGHT,
  });

  const scrollToLine = (index: number, shouldFocus = false) => {
    if (!lines[index]) return;
    isFocusPending.current = shouldFocus;
    setCurrentKey(lines[index].key);
    virtualizer.scrollToIndex(index);
  };
  // biome-ignore lint/correctness/useExhaustiveDependencies: only a new `scrollTarget` scrolls, not a change of the rows
  useEffect(() => {
    if (scrollTarget) scrollToLine(findLineIndex(scrollTarget.key), scrollTarget.shouldFocus);
    if (scrollTarget?.shouldFocus) focusRow(findLineIndex(scrollTarget.key));
  }, [scrollTarget]);

  const focusRow = (index: number) => {
    const row = scrollerRef.current?.querySelector<HTMLElement>(`[data-index="${index}"] [data-row]`);
    row?.focus({ preventScroll: true });
    isFocusPending.current = !row;
  };
  useEffect(() => {
    if (isFocusPending.current) focusRow(currentIndex);
  });

  // Scrolls an expanding row into view when it overflows the viewport.
  useEffect(() => {
    const row = scrollerRef.current?.querySelector<HTMLElement>(`[data-index="${currentIndex}"]`);
    if (!row || currentKey === undefined) return;
    let lastHeight = row.offsetHeight;
    const observer = new ResizeObserver(() => {
      if (row.offsetHeight > lastHeight) row.scrollIntoView({ block: 'nearest' });
      lastHeight = row.offsetHeight;
    });
    observer.observe(row);
    return () => observer.disconnect();
  }, [currentIndex, currentKey]);

  const handleKeyDown = (event: KeyboardEvent) => {
    const indexDelta = INDEX_DELTAS_BY_KEY[event.key];
    if (!indexDelta || !(event.target as HTMLElement).hasAttribute('data-row')) return;
    event.preventDefault();
    const index = Math.min(lines.length - 1, Math.max(firstItemIndex, currentIndex + indexDelta));
    scrollToLine('group' in (lines[index] ?? {}) ? index + Math.sign(indexDelta) : index, true);
  };

  return (
    <div ref={scrollerRef} className="min-h-0 flex-1 overflow-y-auto">
      <ul
        aria-label={label}
        className="relative"
        style={{ height: virtualizer.getTotalSize() }}
        onKeyDown={handleKeyDown}
      >
        {virtualizer.getVirtualItems().map(({ index, key, start }) => {
          const line = lines[index] as Line<Item>;
          return (
            <li
              key={key}
              ref={virtualizer.measureElement}
              data-index={index}
              className="absolute inset-x-0 px-2"
              style={{ top: start }}
              onFocus={() => setCurrentKey(line.key)}
            >
              {'group' in line ? (
                <Heading title={line.group.title} count={line.group.items.length} />
              ) : (
                children(line.item, index === currentIndex ? 0 : -1)
              )}
            </li>
          );
        })}
      </ul>
    </div>
  );
}

export function Heading({ title, count }: { title: string; count?: number }) {
  return (
    <h3 className="flex h-9 items-end gap-1.5 px-2 pb-1 font-medium text-muted text-sm">
      {title}
      {count !== undefined && <span className="font-normal text-faint tabular-nums">{formatNumber(count)}</span>}
    </h3>
  );
}
