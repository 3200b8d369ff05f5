import { clsx } from 'clsx';
import type { LucideIcon } from 'lucide-react';
import type { ComponentProps } from 'react';

const VARIANT_CLASSES = {
  primary: 'bg-accent-fill text-on-accent shadow-card enabled:hover:brightness-110 focus-visible:outline-offset-1',
  secondary: 'border border-line-strong bg-raised text-ink shadow-card enabled:hover:bg-sunken',
  ghost: 'text-muted enabled:hover:bg-selected enabled:hover:text-ink aria-expanded:text-ink',
  danger: 'border border-bad/40 bg-bad-soft text-bad enabled:hover:border-bad',
};
const BASE_CLASS = 'inline-flex shrink-0 select-none items-center justify-center rounded-md disabled:opacity-50';

interface Props extends ComponentProps<'button'> {
  variant?: keyof typeof VARIANT_CLASSES;
  size?: 'sm' | 'md';
  icon?: LucideIcon;
}

export function Button({ variant = 'secondary', size = 'md', icon: Icon, className, children, ...rest }: Props) {
  const sizeClass = size === 'sm' ? 'h-6 gap-1 px-2 text-sm' : 'h-7 gap-1.5 px-2.5 text-base';
  return (
    <button
      type="button"
      className={clsx(BASE_CLASS, 'whitespace-nowrap font-medium', sizeClass, VARIANT_CLASSES[variant], className)}
      {...rest}
    >
      {Icon && <Icon />}
      {children}
    </button>
  );
}

export function IconButton({
  icon: Icon,
  label,
  variant = 'ghost',
  size = 'md',
  className,
  ...rest
}: Props & { icon: LucideIcon; label: string }) {
  return (
    <button
      type="button"
      aria-label={label}
      title={label}
      className={clsx(BASE_CLASS, size === 'sm' ? 'size-6' : 'size-7', VARIANT_CLASSES[variant], className)}
      {...rest}
    >
      <Icon />
    </button>
  );
}
