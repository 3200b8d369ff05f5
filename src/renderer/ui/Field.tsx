import { clsx } from 'clsx';
import { type ComponentProps, type ReactNode, useId } from 'react';

const CONTROL_CLASS = 'w-full min-w-0 rounded-md border border-line-strong bg-canvas px-2.5 disabled:opacity-50';

export function Input({ className, ...rest }: ComponentProps<'input'>) {
  return <input spellCheck={false} autoComplete="off" className={clsx(CONTROL_CLASS, 'h-8', className)} {...rest} />;
}

export function Textarea({ className, ...rest }: ComponentProps<'textarea'>) {
  return <textarea className={clsx(CONTROL_CLASS, 'py-1.5', className)} {...rest} />;
}

export function Select({ className, ...rest }: ComponentProps<'select'>) {
  return <select className={clsx(CONTROL_CLASS, 'h-8 px-1.5', className)} {...rest} />;
}

interface FieldProps {
  label: string;
  hint?: ReactNode;
  /** Spread `controlProps` on the control to associate it with the label and the hint. */
  children(controlProps: { id: string; 'aria-describedby'?: string }): ReactNode;
}

export function Field({ label, hint, children }: FieldProps) {
  const id = useId();
  return (
    <div className="flex min-w-0 flex-col gap-1">
      <label htmlFor={id} className="font-medium text-muted text-sm">
        {label}
      </label>
      {children({ id, 'aria-describedby': hint ? `${id}-hint` : undefined })}
      {hint && (
        <p id={`${id}-hint`} className="text-faint text-sm">
          {hint}
        </p>
      )}
    </div>
  );
}
