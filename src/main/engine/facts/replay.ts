import type { Facts } from '../../../shared/facts.ts';
import type { EventLog } from '../event-log.ts';
import { FactsReducer } from './reducer.ts';

/**
 * Computes the facts through event `through`, starting at the newest facts snapshot, or at `cachedFacts` if that is
 * newer.
 */
export async function replayFacts(
  history: EventLog,
  through: number,
  signal?: AbortSignal,
  cachedFacts?: Facts,
): Promise<Facts> {
  const initialFacts = cachedFacts && cachedFacts.through <= through ? cachedFacts : undefined;
  const snapshot = history.loadFactsSnapshot(through, initialFacts?.through) ?? initialFacts;
  if (snapshot?.through === through) return snapshot;
  const reducer = new FactsReducer(snapshot);
  for await (const events of history.scan({ from: (snapshot?.through ?? 0) + 1, to: through }, signal)) {
    for (const event of events) reducer.apply(event);
  }
  return reducer.createSnapshot();
}
