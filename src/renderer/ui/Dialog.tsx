import { clsx } from 'clsx';
import { X } from 'lucide-react';
import { Dialog as Radix } from 'radix-ui';
import { type ReactNode, useState } from 'react';
import { IconButton } from './Button.tsx';

interface Props {
  title: string;
  description?: ReactNode;
  onClose(): void;
  isWide?: boolean;
  /** `children` fill the whole dialog, and `title` is available only to screen readers. */
  isFrameless?: boolean;
  children: ReactNode;
}

/** A modal dialog that is open while it is mounted. */
export function Dialog({ title, description, onClose, isWide, isFrameless, children }: Props) {
  // There is no Radix trigger to restore the focus to.
  const [opener] = useState(() => document.activeElement);
  return (
    <Radix.Root open onOpenChange={onClose}>
      <Radix.Portal>
        {/* Radix's overlay locks scrolling, which restyles every element. The body never scrolls, so a plain
            overlay suffices. */}
        <div className="pointer-events-auto fixed inset-0 z-40 bg-scrim" />
        <Radix.Content
          {...(description ? {} : { 'aria-describedby': undefined })}
          onCloseAutoFocus={() => {
            if (opener instanceof HTMLElement && document.activeElement === document.body) opener.focus();
          }}
          className={clsx(
            'fixed inset-x-0 top-[9vh] z-40 mx-auto flex max-h-[84vh] max-w-[calc(100vw-32px)] animate-appear flex-col',
            'overflow-hidden rounded-xl border border-line-strong bg-raised shadow-pop outline-none',
            isWide ? 'w-[640px]' : 'w-[440px]',
          )}
        >
          <Radix.Title className={isFrameless ? 'sr-only' : 'px-5 pt-4 pr-12 font-semibold text-lg'}>
            {title}
          </Radix.Title>
          {description && (
            <Radix.Description className="break-words px-5 pt-1 text-muted">{description}</Radix.Description>
          )}
          {isFrameless ? children : <div className="min-h-0 overflow-y-auto px-5 pt-4 pb-5">{children}</div>}
          {!isFrameless && (
            <IconButton icon={X} label="Close" className="absolute top-3.5 right-3.5" onClick={onClose} />
          )}
        </Radix.Content>
      </Radix.Portal>
    </Radix.Root>
  );
}

export function DialogActions({ children }: { children: ReactNode }) {
  return <div className="mt-5 flex justify-end gap-2">{children}</div>;
}
