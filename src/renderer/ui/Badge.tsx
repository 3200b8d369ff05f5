import { clsx } from 'clsx';
import type { LucideIcon } from 'lucide-react';
import type { ComponentProps } from 'react';

const TONE_CLASSES = {
  neutral: 'bg-selected text-muted',
  accent: 'bg-accent-soft text-accent',
  good: 'bg-good-soft text-good',
  warn: 'bg-warn-soft text-warn',
  bad: 'bg-bad-soft text-bad',
};

export type Tone = keyof typeof TONE_CLASSES;

interface Props extends ComponentProps<'span'> {
  tone?: Tone;
  icon?: LucideIcon;
}

export function Badge({ tone = 'neutral', icon: Icon, className, children, ...rest }: Props) {
  return (
    <span
      className={clsx(
        'inline-flex h-[18px] shrink-0 items-center gap-1 whitespace-nowrap rounded px-1.5 font-medium font-sans text-xs',
        TONE_CLASSES[tone],
        className,
      )}
      {...rest}
    >
      {Icon && <Icon className="size-3" />}
      {children}
    </span>
  );
}
