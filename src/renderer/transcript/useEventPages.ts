import { queryOptions, useQueries } from '@tanstack/react-query';
import { useEffect } from 'react';
import type { DisplayEvent } from '../../shared/api.ts';
import { api } from '../bridge.ts';
import { createRequestQueue } from '../query-client.ts';

const PAGE_SIZE = 50;
/** How long a page stays cached after it leaves the loaded range. This bounds memory. */
const PAGE_GC_TIME_MS = 3000;

/** Fast scrolling sends no requests for pages that it has already passed. */
const enqueueRequest = createRequestQueue();

const getPageIndex = (seq: number) => Math.floor((seq - 1) / PAGE_SIZE);
const getPageLength = (pageIndex: number, maxSeq: number) => Math.min(PAGE_SIZE, maxSeq - pageIndex * PAGE_SIZE);

/** Stored events are immutable, so a refetch requests only the events that the cached page lacks. */
const getPageQuery = (session: string, pageIndex: number, maxSeq: number) =>
  queryOptions({
    queryKey: ['once', session, 'events', pageIndex],
    gcTime: PAGE_GC_TIME_MS,
    async queryFn({ client, queryKey, signal }): Promise<DisplayEvent[]> {
      const cached = client.getQueryData<DisplayEvent[]>(queryKey) ?? [];
      const from = pageIndex * PAGE_SIZE + cached.length + 1;
      const to = pageIndex * PAGE_SIZE + getPageLength(pageIndex, maxSeq);
      if (from > to) return cached;
      const events = await enqueueRequest(signal, () => api.listEvents({ session, from, to }));
      const contiguous = events.filter(({ seq }, index) => seq === from + index);
      if (contiguous.length === 0) throw new Error(`Event ${from} is missing from the ledger.`);
      return [...cached, ...contiguous];
    },
  });

/** Loads the pages that contain `firstSeq` to `lastSeq`, and a margin on each side, up to `maxSeq`. */
export function useEventPages(session: string, firstSeq: number, lastSeq: number, maxSeq: number) {
  // The viewport spans many pages only when their events are hidden, and then many more are needed to fill it.
  const margin = Math.max(1, getPageIndex(lastSeq) - getPageIndex(firstSeq));
  const firstPage = Math.max(0, getPageIndex(firstSeq) - margin);
  const lastPage = Math.min(getPageIndex(maxSeq), getPageIndex(lastSeq) + margin);
  const results = useQueries({
    queries: Array.from({ length: lastPage - firstPage + 1 }, (_, offset) =>
      getPageQuery(session, firstPage + offset, maxSeq),
    ),
  });

  // Extends the last page when `maxSeq` grows. Invalidation would cancel the running request at each new event.
  useEffect(() => {
    for (const [offset, { data, error, isFetching, refetch }] of results.entries()) {
      const isIncomplete = data && data.length < getPageLength(firstPage + offset, maxSeq);
      if (isIncomplete && !isFetching && !error) void refetch({ cancelRefetch: false });
    }
  });

  const failedResults = results.filter(({ error }) => error);
  return {
    pages: results.flatMap(({ data }) => (data ? [data] : [])),
    getEvent: (seq: number) => results[getPageIndex(seq) - firstPage]?.data?.[(seq - 1) % PAGE_SIZE],
    error: failedResults[0]?.error,
    retryFailedPages: () => Promise.all(failedResults.map(({ refetch }) => refetch())),
  };
}
