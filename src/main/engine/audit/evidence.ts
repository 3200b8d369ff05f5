import { getEventText } from '../../../shared/event-text.ts';
import type { LedgerEvent } from '../../../shared/events.ts';
import { escapeRegExp } from '../../../shared/text.ts';
import type { EventLog } from '../event-log.ts';
import { locateQuotes } from '../facts/rules.ts';
import type { ClaimEvidence, Claims } from './audit.ts';

/** Searches the events up to `to` for a summary's claims, newest first, and stops when all are found. */
export async function findClaimEvidence(
  log: EventLog,
  claims: Claims,
  to: number,
  signal?: AbortSignal,
): Promise<ClaimEvidence> {
  const missingNames = new Set(claims.names);
  const createPattern = () => new RegExp([...missingNames].map(escapeRegExp).join('|'), 'i');
  let pattern = createPattern();
  for await (const events of missingNames.size > 0 ? log.scan({ to, newestFirst: true }, signal) : []) {
    const text = events.map(getEvidenceText).join('\n');
    if (!pattern.test(text)) continue;
    const lowerCaseText = text.toLowerCase();
    for (const name of missingNames) if (lowerCaseText.includes(name.toLowerCase())) missingNames.delete(name);
    if (missingNames.size === 0) break;
    pattern = createPattern();
  }
  return {
    names: new Set(claims.names.filter((name) => !missingNames.has(name))),
    quotes: await locateQuotes(log, claims.quotes, to, signal),
  };
}

/** An earlier summary is not evidence, or an unsupported claim would pass once a second summary repeats it. */
function getEvidenceText(event: LedgerEvent): string {
  if (event.type === 'git')
    return [...event.state.uncommitted.map(({ path }) => path), ...event.state.commits].join('\n');
  return event.type === 'checkpoint' || event.type === 'note' ? '' : getEventText(event);
}
