import { type FormEvent, useState } from 'react';
import type { CompactOptions } from '../../shared/api.ts';
import { useSettings } from '../queries.ts';
import { compactSession } from '../store.ts';
import { Button } from '../ui/Button.tsx';
import { Dialog, DialogActions } from '../ui/Dialog.tsx';
import { Field, Input, Select, Textarea } from '../ui/Field.tsx';

export function Regenerate({ focus: lastFocus = '', onClose }: { focus?: string; onClose(): void }) {
  const settings = useSettings();
  const defaultModel = settings?.summarizer ?? settings?.model;
  const [summarizerOption, setSummarizerOption] = useState(defaultModel ? 'usual' : 'none');
  const [focus, setFocus] = useState(lastFocus);
  const [modelId, setModelId] = useState('');
  const [baseUrl, setBaseUrl] = useState(defaultModel?.baseUrl ?? '');

  const handleSubmit = (event: FormEvent) => {
    event.preventDefault();
    const options: CompactOptions =
      summarizerOption === 'none' ? { noModel: true } : { focus: focus.trim() || undefined };
    if (summarizerOption === 'other') options.model = { id: modelId.trim(), baseUrl: baseUrl.trim() || undefined };
    compactSession({ ...options, regenerate: true, preview: true });
    onClose();
  };

  return (
    <Dialog
      isWide
      title="Regenerate the summary"
      description="The same events are summarized again. You see the result before anything changes."
      onClose={onClose}
    >
      <form onSubmit={handleSubmit} className="flex flex-col gap-3">
        <Field label="Written by">
          {(controlProps) => (
            <Select
              {...controlProps}
              value={summarizerOption}
              onChange={(event) => setSummarizerOption(event.target.value)}
            >
              {defaultModel && <option value="usual">{defaultModel.id}</option>}
              <option value="other">Another model…</option>
              <option value="none">No model: facts and excerpts</option>
            </Select>
          )}
        </Field>
        {summarizerOption === 'other' && (
          <div className="grid grid-cols-2 gap-3">
            <Field label="Model" hint={baseUrl ? 'The server’s own id for it.' : 'As provider/model.'}>
              {(controlProps) => (
                <Input
                  {...controlProps}
                  required
                  value={modelId}
                  onChange={(event) => setModelId(event.target.value)}
                />
              )}
            </Field>
            <Field label="Server address" hint="Only for an OpenAI-compatible server.">
              {(controlProps) => (
                <Input
                  {...controlProps}
                  type="url"
                  value={baseUrl}
                  onChange={(event) => setBaseUrl(event.target.value)}
                />
              )}
            </Field>
          </div>
        )}
        {summarizerOption !== 'none' && (
          <Field label="Focus" hint="Optional: what the summary must be sure to keep.">
            {(controlProps) => (
              <Textarea {...controlProps} rows={2} value={focus} onChange={(event) => setFocus(event.target.value)} />
            )}
          </Field>
        )}
        <DialogActions>
          <Button onClick={onClose}>Cancel</Button>
          <Button type="submit" variant="primary">
            Preview
          </Button>
        </DialogActions>
      </form>
    </Dialog>
  );
}
