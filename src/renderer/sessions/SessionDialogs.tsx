import type { SessionInfo } from '../../shared/api.ts';
import { formatCount } from '../../shared/text.ts';
import { api } from '../bridge.ts';
import { useStatus } from '../queries.ts';
import { closeDialog, runWithErrorToast } from '../store.ts';
import { Button } from '../ui/Button.tsx';
import { Dialog, DialogActions } from '../ui/Dialog.tsx';
import { PromptDialog } from '../ui/PromptDialog.tsx';
import { deleteSession, setWorkspace } from './actions.ts';

export function DirectoryDialog({ session }: { session?: SessionInfo }) {
  const currentDirectory = useStatus((status) => (status.isDirectoryMissing ? null : status.session.cwd));
  return (
    <PromptDialog
      title={session ? 'Choose a directory' : 'New session'}
      description="The agent works in one directory, on the computer that runs Pleat."
      label="Directory"
      initialValue={(session ? session.cwd : currentDirectory) ?? ''}
      placeholder="~/path/to/project"
      submitLabel={session ? 'Use this directory' : 'Start'}
      onSubmit={(cwd) => setWorkspace(cwd, session)}
      onClose={closeDialog}
    />
  );
}

export function RenameDialog({ session }: { session: SessionInfo }) {
  return (
    <PromptDialog
      title="Rename session"
      label="Title"
      initialValue={session.title}
      submitLabel="Rename"
      onSubmit={(title) => api.updateSession({ session: session.id, title })}
      onClose={closeDialog}
    />
  );
}

export function DeleteDialog({ session: { id, title, events, format } }: { session: SessionInfo }) {
  const unaffectedText = format ? 'The transcript that it came from and your files stay' : 'Your files stay';
  return (
    <Dialog
      title="Delete this session?"
      description={`“${title}” and its ${formatCount(events, 'event')} will be gone for good. ${unaffectedText} as they are.`}
      onClose={closeDialog}
    >
      <div className="-mt-5">
        <DialogActions>
          <Button onClick={closeDialog}>Cancel</Button>
          <Button
            variant="danger"
            onClick={() => {
              closeDialog();
              runWithErrorToast(() => deleteSession(id));
            }}
          >
            Delete
          </Button>
        </DialogActions>
      </div>
    </Dialog>
  );
}
