/** Applies each push to the query cache or the UI store. */
import type { Push } from '../shared/api.ts';
import type { HostPush } from '../shared/bridge.ts';
import { runCommand } from './commands.ts';
import { invalidateThrottled } from './invalidation.ts';
import { applyStatus, settingsQuery } from './queries.ts';
import { invalidateQueries, queryClient } from './query-client.ts';
import { showProgress } from './sessions/imports.ts';
import { openSession, openViewer, showToast, useApp } from './store.ts';

function openCheckpoint(session: string, checkpoint: number): void {
  openSession(session);
  openViewer(checkpoint);
}

export function handlePush(push: Push | HostPush): unknown {
  const { session, streaming, viewer } = useApp.getState();
  switch (push.kind) {
    case 'sessions':
      return invalidateThrottled('sessions');
    case 'settings':
      return queryClient.setQueryData(settingsQuery.queryKey, push.settings);
    case 'status':
      return applyStatus(push.status);
    case 'stream': {
      if (push.session !== session) return;
      const previous = streaming ?? { text: '', reasoning: '' };
      return useApp.setState({ streaming: { ...previous, [push.part]: previous[push.part] + push.delta } });
    }
    case 'note':
      // `Notes` displays the warning when its session is visible.
      if (push.note.level !== 'warning' || (push.session === session && viewer === null)) return;
      return showToast(push.note.text, {
        tone: 'warning',
        action: { label: 'Show', run: () => openSession(push.session) },
      });
    case 'warning':
      return showToast(push.text, { tone: 'warning' });
    case 'progress':
      return showProgress(push.job, push.total > 0 ? push.done / push.total : 0);
    case 'loss':
      return showToast(`A compaction in “${push.title}” lost something.`, {
        tone: 'warning',
        details: [push.text],
        action: { label: 'View', run: () => openCheckpoint(push.session, push.checkpoint) },
      });
    case 'open':
      return openCheckpoint(push.session, push.checkpoint);
    case 'command':
      return runCommand(push.command);
    case 'connection':
      useApp.setState({ isConnected: push.isConnected });
      return push.isConnected && invalidateQueries();
  }
}
