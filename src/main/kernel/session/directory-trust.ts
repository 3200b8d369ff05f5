import type { NewEvent } from '../../../shared/events.ts';
import type { Ledger } from '../../ledger/ledger.ts';

/** Returns the seq of the last imported event, or 0. An export can contain any event, including a `trusted` one. */
function findImportEnd(ledger: Ledger, session: string): number {
  const lastImported = ledger.queryValue<number>('SELECT head FROM sources WHERE session = ?', session) ?? 0;
  const lastFormat = ledger
    .getHistory(session)
    .findAll('meta')
    .findLast(({ format }) => format);
  return Math.max(lastImported, lastFormat?.seq ?? 0);
}

/** A directory that an imported file names is trusted only after the user has accepted it, or chosen one. */
export function isDirectoryTrusted(ledger: Ledger, session: string): boolean {
  const importEnd = findImportEnd(ledger, session);
  if (importEnd === 0) return true;
  return ledger
    .getHistory(session)
    .findAll('meta', { from: importEnd + 1 })
    .some(({ trusted }) => trusted);
}

/** The fields of a `meta` event that give a fork the trust of `session`, at whichever event the fork ends. */
export function getTrustFields(ledger: Ledger, session: string): Partial<Extract<NewEvent, { type: 'meta' }>> {
  if (findImportEnd(ledger, session) === 0) return {};
  return isDirectoryTrusted(ledger, session)
    ? { trusted: true }
    : { format: ledger.getSession(session).format ?? 'pleat' };
}
