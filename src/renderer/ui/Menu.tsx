import { clsx } from 'clsx';
import type { LucideIcon } from 'lucide-react';
import { DropdownMenu as Radix } from 'radix-ui';
import type { ReactElement, ReactNode } from 'react';

interface MenuProps {
  trigger: ReactElement;
  align?: 'start' | 'end';
  children: ReactNode;
}

export function Menu({ trigger, align = 'end', children }: MenuProps) {
  return (
    <Radix.Root modal={false}>
      <Radix.Trigger asChild>{trigger}</Radix.Trigger>
      <Radix.Portal>
        <Radix.Content
          align={align}
          sideOffset={4}
          collisionPadding={8}
          className="z-50 min-w-44 max-w-80 animate-appear rounded-lg border border-line-strong bg-raised p-1 shadow-pop outline-none"
        >
          {children}
        </Radix.Content>
      </Radix.Portal>
    </Radix.Root>
  );
}

interface ItemProps {
  icon?: LucideIcon;
  /** A description, displayed as a second line. */
  hint?: string;
  isDestructive?: boolean;
  disabled?: boolean;
  onSelect(): void;
  children: ReactNode;
}

export function MenuItem({ icon: Icon, hint, isDestructive, children, ...rest }: ItemProps) {
  return (
    <Radix.Item
      className={clsx(
        'flex select-none gap-2 rounded-md px-2 py-1 outline-none data-highlighted:bg-selected data-disabled:opacity-50',
        isDestructive && 'text-bad',
      )}
      {...rest}
    >
      {Icon && <Icon className={clsx('mt-[3px]', !isDestructive && 'text-faint')} />}
      <span>
        {children}
        {hint && <span className="block text-faint text-sm">{hint}</span>}
      </span>
    </Radix.Item>
  );
}

export function MenuSeparator() {
  return <Radix.Separator className="-mx-1 my-1 border-t" />;
}
