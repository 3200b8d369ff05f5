import { Check, Pencil, RefreshCw, Undo2 } from 'lucide-react';
import { useState } from 'react';
import type { CheckpointView, SessionStatus } from '../../shared/api.ts';
import { api } from '../bridge.ts';
import { closeViewer, openViewer, runInOpenSession, showToast, undoCheckpoint } from '../store.ts';
import { Button } from '../ui/Button.tsx';
import { Spinner } from '../ui/States.tsx';
import { Regenerate } from './Regenerate.tsx';

const applyPreview = () =>
  runInOpenSession(async (session) => {
    const { checkpoint, detail } = await api.applyPreview({ session });
    if (checkpoint !== undefined) return openViewer(checkpoint);
    showToast(`Not applied: ${detail ?? 'the session changed in the meantime'}.`, { tone: 'warning' });
    closeViewer();
  });

const discardPreview = () =>
  runInOpenSession(async (session) => {
    await api.discardPreview({ session });
    closeViewer();
  });

interface Props {
  status: SessionStatus;
  view: CheckpointView;
  onEdit(): void;
}

/** The actions for the checkpoint in `view`. Only the active checkpoint can be modified. */
export function Controls({ status: { compactionProgress, checkpoint }, view, onEdit }: Props) {
  const [isRegenerateOpen, setIsRegenerateOpen] = useState(false);
  if (compactionProgress) {
    return (
      <>
        <span role="status" className="flex items-center gap-2 text-muted">
          <Spinner />
          {compactionProgress.parts > 1
            ? `Summarizing part ${compactionProgress.part} of ${compactionProgress.parts}…`
            : 'Summarizing…'}
        </span>
        <Button onClick={() => runInOpenSession((session) => api.cancelCompaction({ session }))}>Cancel</Button>
      </>
    );
  }
  if (view.id === 0) {
    return (
      <>
        <Button onClick={discardPreview}>Discard</Button>
        <Button variant="primary" icon={Check} onClick={applyPreview}>
          Apply
        </Button>
      </>
    );
  }
  if (!checkpoint) return null;
  if (checkpoint.id !== view.id) {
    return (
      <Button variant="ghost" onClick={() => openViewer(checkpoint.id)}>
        Go to the active checkpoint
      </Button>
    );
  }
  return (
    <>
      <Button icon={Pencil} onClick={onEdit}>
        Edit summary
      </Button>
      <Button icon={RefreshCw} onClick={() => setIsRegenerateOpen(true)}>
        Regenerate…
      </Button>
      <Button icon={Undo2} onClick={undoCheckpoint}>
        Undo
      </Button>
      {isRegenerateOpen && <Regenerate focus={view.focus} onClose={() => setIsRegenerateOpen(false)} />}
    </>
  );
}
