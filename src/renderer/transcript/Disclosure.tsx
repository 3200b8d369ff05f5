import { clsx } from 'clsx';
import { ChevronRight, type LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';

interface Props {
  icon: LucideIcon;
  name: string;
  /** Truncated to the available width. */
  subject?: string;
  isMonospace?: boolean;
  badges?: ReactNode;
  isOpen: boolean;
  onToggle(): void;
  children: ReactNode;
}

/** A single-line header that expands into a card. */
export function Disclosure({ icon: Icon, name, subject, isMonospace, badges, isOpen, onToggle, children }: Props) {
  return (
    <div
      className={clsx('-mx-1.5 overflow-hidden rounded-lg border', isOpen ? 'mb-1.5 bg-raised' : 'border-transparent')}
    >
      <button
        type="button"
        aria-expanded={isOpen}
        onClick={onToggle}
        className="group/line flex h-[26px] w-full items-center gap-2 rounded-[7px] px-1.5 text-left -outline-offset-2 hover:bg-hover"
      >
        <Icon className="text-faint" />
        <span className="max-w-[45%] shrink-0 truncate font-medium text-muted">{name}</span>
        <span className={clsx('min-w-0 truncate text-faint', isMonospace && 'font-mono text-sm')}>{subject}</span>
        {badges}
        <ChevronRight
          className={clsx(
            'ml-auto text-faint',
            isOpen ? 'rotate-90' : 'opacity-0 group-hover/line:opacity-100 group-focus-visible/line:opacity-100',
          )}
        />
      </button>
      {isOpen && <div className="divide-y border-t">{children}</div>}
    </div>
  );
}
