import { api } from '../bridge.ts';
import { useStatus } from '../queries.ts';
import { runInOpenSession } from '../store.ts';

/**
 * Returns whether `target.text`, or without it the whole event `target.source`, is pinned, and a function that toggles
 * it.
 */
export function usePin(target: { text?: string; source: number }): [pinned: boolean, toggle: () => void] {
  const pinSeq = useStatus(
    ({ pins }) => pins.find(({ source, text }) => (target.text ? text === target.text : source === target.source))?.seq,
  );
  const togglePin = () =>
    runInOpenSession<unknown>((session) =>
      pinSeq ? api.removePin({ session, pin: pinSeq }) : api.addPin({ session, ...target }),
    );
  return [pinSeq !== undefined, togglePin];
}
