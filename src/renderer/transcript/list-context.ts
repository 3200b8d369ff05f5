import { useQuery } from '@tanstack/react-query';
import { createContext, useContext, useState } from 'react';
import type { DisplayEvent } from '../../shared/api.ts';
import { api } from '../bridge.ts';

export interface ListState {
  session: string;
  /** True in the open session's transcript, and false in a read-only list. */
  isLive: boolean;
  /** The rows that the user expanded or collapsed. Stored here because virtualized rows unmount. */
  expandedByKey: Map<string, boolean>;
}

export const ListContext = createContext<ListState>({ session: '', isLive: false, expandedByKey: new Map() });

export function useExpanded(key: string, isOpenByDefault: boolean): [boolean, () => void] {
  const { expandedByKey } = useContext(ListContext);
  const [userChoice, setUserChoice] = useState(expandedByKey.get(key));
  const isOpen = userChoice ?? isOpenByDefault;
  return [
    isOpen,
    () => {
      expandedByKey.set(key, !isOpen);
      setUserChoice(!isOpen);
    },
  ];
}

/** Returns `event`, replaced by its untruncated version once `isEnabled` is true and that version has loaded. */
export function useFullEvent<T extends DisplayEvent | undefined>(event: T, isEnabled: boolean) {
  const { session } = useContext(ListContext);
  const seq = isEnabled && event?.isTruncated ? event.seq : 0;
  const { data, error } = useQuery({
    queryKey: ['once', session, 'event', seq],
    queryFn: () => api.getEvent({ session, seq }),
    enabled: seq > 0,
  });
  return { fullEvent: (data ?? event) as T, error };
}
