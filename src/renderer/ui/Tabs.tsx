import { clsx } from 'clsx';
import { Tabs as Radix } from 'radix-ui';
import type { ReactNode } from 'react';

interface Props<Id extends string> {
  label: string;
  tabs: readonly { id: Id; label: ReactNode }[];
  value: Id;
  onChange(id: NoInfer<Id>): void;
  /** Shown at the end of the tab bar. */
  actions?: ReactNode;
  className?: string;
  /** The content of the selected tab. It fills the remaining height and scrolls. */
  children: ReactNode;
}

export function Tabs<Id extends string>({ label, tabs, value, onChange, actions, className, children }: Props<Id>) {
  return (
    <Radix.Root
      value={value}
      onValueChange={(id) => onChange(id as Id)}
      className={clsx('flex h-full min-h-0 flex-col', className)}
    >
      <div className="flex h-11 shrink-0 items-center justify-between gap-2 border-b px-2">
        <Radix.List aria-label={label} className="flex gap-0.5">
          {tabs.map((tab) => (
            <Radix.Trigger
              key={tab.id}
              value={tab.id}
              className="flex h-7 items-center gap-1.5 whitespace-nowrap rounded-md px-2 font-medium text-faint hover:text-ink aria-selected:bg-selected aria-selected:text-ink"
            >
              {tab.label}
            </Radix.Trigger>
          ))}
        </Radix.List>
        {actions}
      </div>
      <Radix.Content key={value} value={value} className="relative min-h-0 flex-1 overflow-y-auto -outline-offset-2">
        {children}
      </Radix.Content>
    </Radix.Root>
  );
}
