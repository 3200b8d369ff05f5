import type { ReactNode } from 'react';

export function Setting({ title, hint, children }: { title: string; hint: string; children: ReactNode }) {
  return (
    <div className="flex items-center gap-3 py-3">
      <div className="flex-1">
        <p className="font-medium">{title}</p>
        <p className="text-faint text-sm">{hint}</p>
      </div>
      {children}
    </div>
  );
}
