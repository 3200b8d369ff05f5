import { type FormEvent, type KeyboardEvent, useState } from 'react';
import { getErrorMessage } from '../../shared/errors.ts';
import { api } from '../bridge.ts';
import { openViewer, showToast } from '../store.ts';
import { Button } from '../ui/Button.tsx';

interface Props {
  session: string;
  originalSummary: string;
  draft: string;
  /** Saving replaces the active checkpoint, which a compaction may have changed since editing began. */
  isActive: boolean;
  /** A null `draft` ends editing. */
  onChange(draft: string | null): void;
}

export function Editor({ session, originalSummary, draft, isActive, onChange }: Props) {
  const [isSaving, setIsSaving] = useState(false);
  const [error, setError] = useState<string>();
  const errorMessage = isActive ? error : 'Another checkpoint is active now, so this cannot be saved.';
  const canSave = isActive && !isSaving && draft !== originalSummary && draft.trim() !== '';

  const saveSummary = async (event: FormEvent) => {
    event.preventDefault();
    if (!canSave) return;
    setIsSaving(true);
    try {
      const { checkpoint, detail } = await api.editSummary({ session, summary: draft });
      if (checkpoint === undefined) return setError(`Not saved: ${detail ?? 'the checkpoint changed'}.`);
      showToast('Summary saved. The next request uses it.');
      onChange(null);
      openViewer(checkpoint);
    } catch (saveError) {
      setError(getErrorMessage(saveError));
    } finally {
      setIsSaving(false);
    }
  };
  const handleKeyDown = (event: KeyboardEvent) => {
    if (event.key === 'Enter' && (event.metaKey || event.ctrlKey)) saveSummary(event);
  };

  return (
    <form onSubmit={saveSummary} className="flex min-h-0 flex-1 flex-col">
      <textarea
        // biome-ignore lint/a11y/noAutofocus: the editor mounts in response to a user action
        autoFocus
        aria-label="Summary text"
        spellCheck={false}
        value={draft}
        onChange={(event) => onChange(event.target.value)}
        onKeyDown={handleKeyDown}
        className="min-h-0 flex-1 resize-none px-4 py-4 font-mono text-sm leading-5 -outline-offset-2"
      />
      <div className="flex items-center gap-2 border-t py-2 pr-3 pl-4">
        <p role="status" className={`mr-auto text-sm ${errorMessage ? 'text-bad' : 'text-faint'}`}>
          {errorMessage ?? 'Saving makes a new checkpoint.'}
        </p>
        <Button onClick={() => onChange(null)}>Cancel</Button>
        <Button type="submit" variant="primary" disabled={!canSave}>
          Save summary
        </Button>
      </div>
    </form>
  );
}
