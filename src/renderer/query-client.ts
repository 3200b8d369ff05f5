import { notifyManager, QueryClient } from '@tanstack/react-query';

/** The first element of a query key. It determines what invalidates the query. */
export type QueryScope =
  // Written or invalidated by pushes:
  | 'status'
  | 'settings'
  | 'sessions'
  | 'history'
  | 'checkpoint'
  | 'archived'
  // Invalidated by a user action:
  | 'discovered'
  | 'keyStatus'
  // Fetched once for each key:
  | 'once';

declare module '@tanstack/react-query' {
  interface Register {
    queryKey: readonly [QueryScope, ...unknown[]];
  }
}

export const queryClient = new QueryClient({
  defaultOptions: {
    queries: {
      // The kernel is local, so `navigator.onLine` is irrelevant and an immediate retry would fail again.
      networkMode: 'always',
      retry: false,
      staleTime: Infinity,
      refetchOnWindowFocus: false,
      // Results can be megabytes, so they are removed with their last observer.
      gcTime: 0,
    },
  },
});

// The default scheduler is a timer, which would render a pushed status later than the store update that accompanies it.
notifyManager.setScheduler(queueMicrotask);

/** Refetches the queries of `scope`, or all queries. */
export async function invalidateQueries(scope?: QueryScope): Promise<void> {
  const filters = scope && { queryKey: [scope] as const };
  // Otherwise a query's initial fetch would be reused, although it may have read the state before the change.
  await queryClient.cancelQueries(filters);
  await queryClient.invalidateQueries(filters);
}

/** Returns a function that runs requests one at a time, and skips those whose `signal` aborts while they are queued. */
export function createRequestQueue() {
  let previousRequest: Promise<unknown> = Promise.resolve();
  return <Result>(signal: AbortSignal, sendRequest: () => Promise<Result>): Promise<Result> => {
    const request = previousRequest.then(() => {
      signal.throwIfAborted();
      return sendRequest();
    });
    previousRequest = request.catch(() => {});
    return request;
  };
}
