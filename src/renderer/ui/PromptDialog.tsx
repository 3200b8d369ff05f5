import { type FormEvent, useState } from 'react';
import { getErrorMessage } from '../../shared/errors.ts';
import { Button } from './Button.tsx';
import { Dialog, DialogActions } from './Dialog.tsx';
import { Field, Input } from './Field.tsx';

interface Props {
  title: string;
  description?: string;
  label: string;
  initialValue?: string;
  placeholder?: string;
  submitLabel: string;
  /** When it rejects, the dialog stays open and displays the error. */
  onSubmit(value: string): Promise<unknown>;
  onClose(): void;
}

/** A dialog with one single-line text input. */
export function PromptDialog({
  title,
  description,
  label,
  initialValue,
  placeholder,
  submitLabel,
  onSubmit,
  onClose,
}: Props) {
  const [value, setValue] = useState(initialValue ?? '');
  const [error, setError] = useState('');
  const [isSubmitting, setIsSubmitting] = useState(false);

  function handleSubmit(event: FormEvent) {
    event.preventDefault();
    setIsSubmitting(true);
    onSubmit(value.trim()).then(onClose, (submitError) => {
      setError(getErrorMessage(submitError));
      setIsSubmitting(false);
    });
  }

  return (
    <Dialog title={title} description={description} onClose={onClose}>
      <form onSubmit={handleSubmit}>
        <Field label={label}>
          {(controlProps) => (
            <Input
              {...controlProps}
              value={value}
              placeholder={placeholder}
              onChange={(changeEvent) => setValue(changeEvent.target.value)}
            />
          )}
        </Field>
        {error && (
          <p role="alert" className="mt-2 break-words text-bad">
            {error}
          </p>
        )}
        <DialogActions>
          <Button onClick={onClose}>Cancel</Button>
          <Button type="submit" variant="primary" disabled={isSubmitting || !value.trim()}>
            {submitLabel}
          </Button>
        </DialogActions>
      </form>
    </Dialog>
  );
}
