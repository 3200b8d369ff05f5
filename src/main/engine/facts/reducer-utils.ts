import type { Effect, LedgerEvent } from '../../../shared/events.ts';
import { collapseWhitespace, truncateText } from '../../../shared/text.ts';
import { maskSecrets } from './secrets.ts';

const MAX_TITLE_LENGTH = 500;

export const sanitizeTitle = (title: string) => truncateText(collapseWhitespace(maskSecrets(title)), MAX_TITLE_LENGTH);

export function getEffects(event: LedgerEvent): Effect[] {
  return ((event.type === 'result' || event.type === 'user') && event.effects) || [];
}

/** Inserts `value` as the newest entry, and evicts the oldest if `map` exceeds `maxSize`. */
export function setMostRecent<Value>(
  map: Map<string, Value>,
  key: string,
  value: Value,
  maxSize = Number.POSITIVE_INFINITY,
): void {
  map.delete(key);
  map.set(key, value);
  if (map.size > maxSize) map.delete(map.keys().next().value as string);
}
