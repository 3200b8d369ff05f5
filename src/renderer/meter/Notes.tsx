import { Eye, Info, TriangleAlert, X } from 'lucide-react';
import type { ReactNode } from 'react';
import type { SessionStatus } from '../../shared/api.ts';
import type { EventOf, NoteCode } from '../../shared/events.ts';
import { api } from '../bridge.ts';
import { usePreferences } from '../preferences.ts';
import { compactSession, openViewer, runInOpenSession, showDecision, showTab, useApp } from '../store.ts';
import { Button, IconButton } from '../ui/Button.tsx';
import { Spinner } from '../ui/States.tsx';

/** The label of the Compact button, for each note code that a compaction resolves. */
const COMPACT_LABELS_BY_CODE: Partial<Record<NoteCode, string>> = {
  failed_open: 'Retry',
  trimmed: 'Compact now',
  needs_room: 'Compact now',
  source_hash_mismatch: 'Compact now',
};

/** Status messages below the meter: warnings, compaction progress, or the reason that a compaction changed nothing. */
export function Notes({ status }: { status: SessionStatus }) {
  const { compactionProgress, hasPreview, notes, session } = status;
  const unchangedMessage = useApp((app) => app.unchangedMessage);
  const dismissed = usePreferences((state) => state.dismissed[session.id]);
  const visibleNotes = notes.filter(({ at, code }) => at !== dismissed?.[code]).reverse();

  return (
    <>
      {visibleNotes.length > 0 && (
        <div className="flex max-h-[32vh] min-h-16 flex-col gap-1.5 overflow-y-auto">
          {visibleNotes.map((note) => (
            <Warning key={note.seq} session={session.id} note={note} isBusy={compactionProgress !== null} />
          ))}
        </div>
      )}
      {compactionProgress && (
        <StatusLine
          icon={<Spinner />}
          text={`Compacting${compactionProgress.parts > 1 ? `, part ${compactionProgress.part} of ${compactionProgress.parts}` : ''}…`}
        >
          <Button size="sm" onClick={() => runInOpenSession((id) => api.cancelCompaction({ session: id }))}>
            Cancel
          </Button>
        </StatusLine>
      )}
      {hasPreview && !compactionProgress && (
        <StatusLine icon={<Eye />} text="A previewed checkpoint is waiting.">
          <Button size="sm" onClick={() => openViewer('preview')}>
            Review
          </Button>
        </StatusLine>
      )}
      {unchangedMessage && (
        <StatusLine icon={<Info />} text={unchangedMessage}>
          <IconButton size="sm" icon={X} label="Dismiss" onClick={() => useApp.setState({ unchangedMessage: null })} />
        </StatusLine>
      )}
    </>
  );
}

function StatusLine({ icon, text, children }: { icon: ReactNode; text: string; children: ReactNode }) {
  return (
    <div className="flex shrink-0 items-center gap-2 rounded-lg border bg-sunken py-1 pr-1 pl-3 text-muted">
      {icon}
      <p role="status" className="flex-1">
        {text}
      </p>
      {children}
    </div>
  );
}

function Warning({ session, note, isBusy }: { session: string; note: EventOf<'note'>; isBusy: boolean }) {
  const compactLabel = COMPACT_LABELS_BY_CODE[note.code];
  const decision = note.code === 'failed_open' || note.code === 'trimmed' ? note.about : undefined;
  const showDetails = () => (decision ? showDecision(decision) : showTab('diagnostics'));
  const dismissNote = () =>
    usePreferences.setState(({ dismissed }) => ({
      dismissed: { ...dismissed, [session]: { ...dismissed[session], [note.code]: note.at } },
    }));
  return (
    <div role="alert" className="flex gap-2 rounded-lg border border-warn/30 bg-warn-soft py-2 pr-1 pl-3">
      <TriangleAlert className="mt-[3px] text-warn" />
      <div className="min-w-0 flex-1">
        <p className="[overflow-wrap:anywhere]">{note.text}</p>
        <div className="mt-1.5 flex flex-wrap gap-1.5">
          {compactLabel && (
            <>
              <Button size="sm" disabled={isBusy} onClick={() => compactSession()}>
                {compactLabel}
              </Button>
              <Button size="sm" disabled={isBusy} onClick={() => compactSession({ noModel: true })}>
                Compact without a model
              </Button>
            </>
          )}
          <Button size="sm" onClick={showDetails}>
            Details
          </Button>
        </div>
      </div>
      <IconButton size="sm" icon={X} label="Dismiss" className="-mt-1" onClick={dismissNote} />
    </div>
  );
}
