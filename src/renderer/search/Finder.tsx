import { Command } from 'cmdk';
import { Search } from 'lucide-react';
import type { ReactNode } from 'react';
import { closeDialog } from '../store.ts';
import { Dialog } from '../ui/Dialog.tsx';

interface Props {
  title: string;
  placeholder: string;
  query: string;
  onQuery(query: string): void;
  /** Rendered after the input. */
  trailingContent?: ReactNode;
  /** Rendered below the list. */
  message?: ReactNode;
  children: ReactNode;
}

/** A dialog with a text input and a result list that has arrow key navigation. */
export function Finder({ title, placeholder, query, onQuery, trailingContent, message, children }: Props) {
  return (
    <Dialog isFrameless isWide title={title} onClose={closeDialog}>
      <Command label={title} shouldFilter={false} vimBindings={false} loop className="flex min-h-0 flex-col">
        <div className="flex h-12 shrink-0 items-center gap-2.5 border-b pr-3 pl-4">
          <Search className="text-faint" />
          <Command.Input
            value={query}
            onValueChange={onQuery}
            placeholder={placeholder}
            className="h-full min-w-0 flex-1 text-md outline-none"
          />
          {trailingContent}
        </div>
        <Command.List className="max-h-[420px] scroll-py-1.5 overflow-y-auto has-[[cmdk-item]]:p-1.5">
          {children}
        </Command.List>
        {message && (
          <p role="status" className="shrink-0 px-4 py-5 text-center text-faint">
            {message}
          </p>
        )}
      </Command>
    </Dialog>
  );
}

export function FinderItem({ value, onSelect, children }: { value: string; onSelect(): void; children: ReactNode }) {
  return (
    <Command.Item
      value={value}
      className="flex select-none items-center gap-3 rounded-md px-2.5 py-1.5 aria-selected:bg-selected"
      onSelect={() => {
        closeDialog();
        onSelect();
      }}
    >
      {children}
    </Command.Item>
  );
}
