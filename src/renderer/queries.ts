/** The queries that several views share. A query with one consumer is declared in that component. */
import { queryOptions, skipToken, useQuery } from '@tanstack/react-query';
import type { SessionInfo, SessionStatus } from '../shared/api.ts';
import { api } from './bridge.ts';
import { downsamplePoints } from './diagnostics/downsample.ts';
import { invalidateStatusDependents } from './invalidation.ts';
import { queryClient } from './query-client.ts';
import { eraseDeletedSessions, listStoredSessions } from './sessions/stored-state.ts';
import { openSession, runWithErrorToast, showToast, useApp } from './store.ts';

const FOLLOWING_ENDED = 'Following has ended. What the other agent adds no longer appears in this session.';

/** For queries with many observers: mounting another one must not replace an error with a loading state. */
const NO_FETCH_ON_REMOUNT = { retryOnMount: false, refetchOnMount: false };

interface SessionList {
  sessions: SessionInfo[];
  followedIds: string[];
}

/** Also opens the most recent session when none is open, or when the open one was deleted. */
async function fetchSessionList({ signal }: { signal: AbortSignal }): Promise<SessionList> {
  const initialSession = useApp.getState().session;
  // Listed before the request, so that the draft of a session that is created during it is kept.
  const storedIds = listStoredSessions();
  const [sessions, followedIds] = await Promise.all([api.listSessions(), api.listFollowedSessions()]);
  signal.throwIfAborted();
  const listedIds = sessions.map(({ id }) => id);
  void runWithErrorToast(() => eraseDeletedSessions(storedIds, listedIds));
  const { session } = useApp.getState();
  if (session && sessions.some(({ id }) => id === session)) {
    const wasFollowed = queryClient.getQueryData<SessionList>(['sessions'])?.followedIds.includes(session);
    if (wasFollowed && !followedIds.includes(session)) showToast(FOLLOWING_ENDED);
  } else if (session === initialSession) {
    // A session that was opened during the request may be newer than the list.
    openSession(sessions[0]?.id ?? null);
  }
  return { sessions, followedIds };
}

/** Stores a fetched or pushed `status` if it belongs to the open session, and invalidates the queries that depend on it. */
export function applyStatus(status: SessionStatus): SessionStatus {
  if (status.session.id !== useApp.getState().session) return status;
  const { queryKey } = getStatusQuery(status.session.id);
  const previous = queryClient.getQueryData(queryKey);
  // In this order both updates render together, so streamed text is not removed before its event has a row.
  queryClient.setQueryData(queryKey, status);
  useApp.setState({ streaming: status.streaming });
  if (previous) invalidateStatusDependents(previous, status);
  return status;
}

export const sessionListQuery = queryOptions({
  queryKey: ['sessions'],
  queryFn: fetchSessionList,
  ...NO_FETCH_ON_REMOUNT,
});

export const settingsQuery = queryOptions({
  queryKey: ['settings'],
  queryFn: () => api.getSettings(),
  ...NO_FETCH_ON_REMOUNT,
});

export const getStatusQuery = (session: string | null) =>
  queryOptions({
    queryKey: ['status', session],
    queryFn: session ? () => api.getStatus({ session }).then(applyStatus) : skipToken,
    ...NO_FETCH_ON_REMOUNT,
  });

export const getCheckpointsQuery = (session: string) =>
  queryOptions({ queryKey: ['history', session, 'checkpoints'], queryFn: () => api.listCheckpoints({ session }) });

export const getChartQuery = (session: string) =>
  queryOptions({
    queryKey: ['history', session, 'chart'],
    queryFn: () => api.getChartPoints({ session }).then(downsamplePoints),
  });

/** The status query of the open session. */
export function useStatusQuery() {
  return useQuery(getStatusQuery(useApp((app) => app.session)));
}

/** A value derived from the open session's status, or undefined while it loads. Rerenders only when that value changes. */
export function useStatus<Value>(select: (status: SessionStatus) => Value): Value | undefined {
  return useQuery({ ...getStatusQuery(useApp((app) => app.session)), select }).data;
}

export const useSettings = () => useQuery(settingsQuery).data;

export const useSessions = () => useQuery(sessionListQuery).data?.sessions;

export function useIsFollowed(session: string | undefined): boolean {
  const select = ({ followedIds }: SessionList) => session !== undefined && followedIds.includes(session);
  return useQuery({ ...sessionListQuery, select }).data ?? false;
}
