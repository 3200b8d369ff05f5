import type { ReactNode } from 'react';

/** Two columns that scroll independently. */
export function SplitView({ children }: { children: ReactNode }) {
  return <div className="grid h-full grid-cols-[11fr_10fr] grid-rows-[100%] divide-x">{children}</div>;
}

interface SplitPaneProps {
  title: string;
  subtitle: string;
  actions?: ReactNode;
  children: ReactNode;
}

export function SplitPane({ title, subtitle, actions, children }: SplitPaneProps) {
  return (
    <div className="flex min-w-0 flex-col">
      <div className="flex h-10 shrink-0 items-center gap-2 border-b bg-panel pr-3 pl-4">
        <h2 className="font-medium">{title}</h2>
        <span className="mr-auto truncate text-faint text-sm" title={subtitle}>
          {subtitle}
        </span>
        {actions}
      </div>
      {children}
    </div>
  );
}
