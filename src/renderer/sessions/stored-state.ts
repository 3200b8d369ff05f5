import { host } from '../bridge.ts';
import { useDrafts } from '../composer/drafts.ts';
import { usePreferences } from '../preferences.ts';

/** The ids in the last list of sessions. A sent draft has no entry, but the files behind localStorage still contain it. */
const LISTED_SESSIONS_KEY = 'sessions';

/** The ids of the sessions for which this window may have stored something. */
export function listStoredSessions(): string[] {
  const listed = localStorage.getItem(LISTED_SESSIONS_KEY)?.match(/\S+/g) ?? [];
  return [...listed, ...Object.keys({ ...useDrafts.getState().texts, ...usePreferences.getState().dismissed })];
}

/** Erases the state of each session that is in `stored` and not in `listed`. */
export async function eraseDeletedSessions(stored: string[], listed: string[]): Promise<void> {
  const deleted = new Set(stored);
  for (const id of listed) deleted.delete(id);
  if (deleted.size > 0) {
    const omitDeleted = <T>(bySession: Record<string, T>) =>
      Object.fromEntries(Object.entries(bySession).filter(([id]) => !deleted.has(id)));
    useDrafts.setState(({ texts, images }) => ({ texts: omitDeleted(texts), images: omitDeleted(images) }));
    usePreferences.setState(({ dismissed }) => ({ dismissed: omitDeleted(dismissed) }));
    await rewriteLocalStorage();
  }
  localStorage.setItem(LISTED_SESSIONS_KEY, listed.join(' '));
}

/** Chromium appends each value to a log file, and removes old ones from it only when the storage is cleared. */
async function rewriteLocalStorage(): Promise<void> {
  if (!host.clearLocalStorage) return;
  await host.clearLocalStorage();
  // Chromium skips a write whose value equals the page's cached one.
  localStorage.clear();
  useDrafts.setState({});
  usePreferences.setState({});
}
