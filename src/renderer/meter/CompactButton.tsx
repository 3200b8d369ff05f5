import { ChevronDown, Crosshair, Eye, FoldVertical, ListTree, Undo2 } from 'lucide-react';
import type { SessionStatus } from '../../shared/api.ts';
import { useSettings } from '../queries.ts';
import { closeDialog, compactSession, openDialog, undoCheckpoint } from '../store.ts';
import { Button, IconButton } from '../ui/Button.tsx';
import { Menu, MenuItem, MenuSeparator } from '../ui/Menu.tsx';
import { PromptDialog } from '../ui/PromptDialog.tsx';

export function CompactButton({ status }: { status: SessionStatus }) {
  const settings = useSettings();
  const hasSummarizer = status.model !== null || !!settings?.summarizer;
  const isBusy = status.compactionProgress !== null || status.activity === 'elsewhere';
  return (
    <div className="flex">
      <Button
        icon={FoldVertical}
        // Not `disabled`, which would remove the focus from the button.
        aria-disabled={isBusy}
        className="rounded-r-none aria-disabled:opacity-50"
        onClick={() => isBusy || compactSession()}
      >
        Compact
      </Button>
      <Menu
        trigger={
          <IconButton
            icon={ChevronDown}
            variant="secondary"
            label="More compaction options"
            className="-ml-px rounded-l-none"
          />
        }
      >
        <MenuItem
          icon={Crosshair}
          hint={hasSummarizer ? 'Say what the summary must keep' : 'Needs a model'}
          disabled={isBusy || !hasSummarizer}
          onSelect={() => openDialog({ kind: 'focus' })}
        >
          With a focus…
        </MenuItem>
        <MenuItem
          icon={ListTree}
          hint="Facts and excerpts only"
          disabled={isBusy}
          onSelect={() => compactSession({ noModel: true })}
        >
          Without a model
        </MenuItem>
        <MenuItem
          icon={Eye}
          hint="Read it before it applies"
          disabled={isBusy}
          onSelect={() => compactSession({ preview: true })}
        >
          Preview first
        </MenuItem>
        <MenuSeparator />
        <MenuItem icon={Undo2} disabled={!status.checkpoint} onSelect={undoCheckpoint}>
          Undo the active checkpoint
        </MenuItem>
      </Menu>
    </div>
  );
}

export function FocusDialog() {
  return (
    <PromptDialog
      title="Compact with a focus"
      description="The summary will concentrate on this. The facts are kept either way."
      label="Focus"
      placeholder="The retry logic, and why the first fix failed"
      submitLabel="Compact"
      // Not awaited, because `Notes` displays the compaction's progress.
      onSubmit={async (focus) => void compactSession({ focus })}
      onClose={closeDialog}
    />
  );
}
