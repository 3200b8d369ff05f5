import type { SessionInfo } from '../../shared/api.ts';
import { api, host } from '../bridge.ts';
import { collapseLongText, setDraft } from '../composer/drafts.ts';
import { invalidateQueries } from '../query-client.ts';
import { openDialog, openSession, runWithErrorToast, showToast } from '../store.ts';

/** Sets the workspace directory of `session` to `cwd`, or without `session` creates a session there. */
export async function setWorkspace(cwd: string, session?: SessionInfo): Promise<void> {
  if (session) await api.updateSession({ session: session.id, cwd });
  else openSession((await api.createSession({ cwd })).id);
}

export async function chooseDirectory(session?: SessionInfo): Promise<void> {
  if (!host.pickDirectory) return openDialog({ kind: 'directory', session });
  await runWithErrorToast(async () => {
    const cwd = await host.pickDirectory?.();
    if (cwd) await setWorkspace(cwd, session);
  });
}

export async function deleteSession(session: string): Promise<void> {
  await api.deleteSession({ session });
  await invalidateQueries('sessions');
}

export async function rewindSession(session: string, seq: number): Promise<void> {
  const fork = await runWithErrorToast(() => api.rewindSession({ session, seq }));
  if (!fork) return;
  setDraft(fork.session.id, { text: collapseLongText(fork.draft) });
  openSession(fork.session.id);
  showToast('Rewound in a new session. The original is unchanged, and so are your files.');
}
