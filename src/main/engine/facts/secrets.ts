import { getEventText } from '../../../shared/event-text.ts';
import type { LedgerEvent } from '../../../shared/events.ts';
import { KnownSecrets } from '../../../shared/secrets/known-secrets.ts';
import { collectSecrets } from '../../../shared/secrets/mask.ts';

// Masking is implemented in `shared` because importers, which cannot import the engine, mask titles.
export { maskSecrets } from '../../../shared/secrets/mask.ts';

/** Collects the secrets in `events`, so that text rendered from them can mask every occurrence. */
export function findKnownSecrets(events: Iterable<LedgerEvent>): KnownSecrets {
  const secrets = new KnownSecrets();
  for (const event of events) collectSecrets(getScannedText(event), secrets);
  return secrets;
}

/**
 * Unlike `getEventText`, includes the argument keys of a tool call, which can identify a secret, and omits
 * `fullOutput`.
 */
function getScannedText(event: LedgerEvent): string {
  if (event.type === 'result') return event.output;
  if (event.type !== 'step') return getEventText(event);
  return event.parts.map((part) => (part.type === 'call' ? JSON.stringify(part.input) : part.text)).join('\n');
}
