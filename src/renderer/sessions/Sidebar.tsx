import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { useVirtualizer } from '@tanstack/react-virtual';
import { Command, FileDown, Plus, RefreshCw, Settings } from 'lucide-react';
import { type KeyboardEvent, type ReactNode, useEffect, useMemo, useRef, useState } from 'react';
import { api } from '../bridge.ts';
import { runCommand } from '../commands.ts';
import { sessionListQuery, useSessions } from '../queries.ts';
import { invalidateQueries } from '../query-client.ts';
import { useApp } from '../store.ts';
import { Button, IconButton } from '../ui/Button.tsx';
import { Logo } from '../ui/Logo.tsx';
import { buildDiscoveredRows, buildSessionRows, type ExpandedByKey, type Row } from './rows.ts';
import { SidebarRow } from './SidebarRow.tsx';

const ROW_HEIGHT = 29;

const refreshDiscovered = () => invalidateQueries('discovered');

export function Sidebar() {
  const sessions = useSessions();
  const openSessionId = useApp((app) => app.session);
  const followedCount = useQuery(sessionListQuery).data?.followedIds.length ?? 0;
  const [expandedByKey, setExpandedByKey] = useState<ExpandedByKey>({});
  const discoveryQuery = useQuery({
    // Following a transcript adds its session id to the result.
    queryKey: ['discovered', followedCount],
    queryFn: () => api.discoverSessions(),
    placeholderData: keepPreviousData,
  });
  // Other agents' sessions change while this window is unfocused.
  useEffect(() => {
    window.addEventListener('focus', refreshDiscovered);
    return () => window.removeEventListener('focus', refreshDiscovered);
  }, []);

  const ownSessionRows = useMemo(
    () => buildSessionRows(sessions ?? [], openSessionId, expandedByKey),
    [sessions, openSessionId, expandedByKey],
  );
  const discoveredSessionRows = useMemo(
    () => buildDiscoveredRows(discoveryQuery.data ?? [], expandedByKey),
    [discoveryQuery.data, expandedByKey],
  );
  const onToggle = (key: string, isOpen: boolean) => setExpandedByKey({ ...expandedByKey, [key]: isOpen });
  const emptyMessage = discoveryQuery.data
    ? 'No sessions of Claude Code, Codex, pi, opencode, Cline or Gemini CLI were found.'
    : 'Looking…';

  return (
    <nav aria-label="Sessions" className="flex h-full flex-col" onKeyDown={moveFocus}>
      <div className="flex h-11 shrink-0 items-center gap-2 pl-4 font-semibold text-md">
        <Logo className="size-4" />
        Pleat
      </div>
      <div className="grid grid-cols-2 gap-1.5 px-2">
        <Button icon={Plus} onClick={() => runCommand('newSession')}>
          New
        </Button>
        <Button icon={FileDown} onClick={() => runCommand('import')}>
          Import
        </Button>
      </div>
      <Section title="Sessions" rows={ownSessionRows} onToggle={onToggle} className="max-h-[55%] shrink-0">
        {sessions ? 'None yet.' : 'Loading…'}
      </Section>
      <Section
        title="On this computer"
        rows={discoveredSessionRows}
        onToggle={onToggle}
        className="flex-1"
        action={<IconButton size="sm" icon={RefreshCw} label="Look again" onClick={refreshDiscovered} />}
      >
        {discoveryQuery.error?.message ?? emptyMessage}
      </Section>
      <div className="flex shrink-0 justify-between border-t p-2">
        <Button variant="ghost" icon={Settings} className="px-2!" onClick={() => runCommand('settings')}>
          Settings
        </Button>
        <IconButton icon={Command} label="Command palette" onClick={() => runCommand('palette')} />
      </div>
    </nav>
  );
}

function moveFocus(event: KeyboardEvent<HTMLElement>) {
  const indexDelta = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const rows = [...event.currentTarget.querySelectorAll<HTMLElement>('[data-row]')];
  const focusedIndex = rows.indexOf(event.target as HTMLElement);
  if (!indexDelta || focusedIndex < 0) return;
  event.preventDefault();
  rows[focusedIndex + indexDelta]?.focus();
}

interface SectionProps {
  title: string;
  action?: ReactNode;
  rows: Row[];
  onToggle(key: string, isOpen: boolean): void;
  className: string;
  /** Shown when there are no rows. */
  children: ReactNode;
}

function Section({ title, action, rows, onToggle, className, children }: SectionProps) {
  const scrollerRef = useRef<HTMLDivElement>(null);
  const virtualizer = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scrollerRef.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: 10,
  });
  return (
    <section aria-label={title} className={`flex min-h-0 flex-col ${className}`}>
      <header className="mt-3 flex h-7 shrink-0 items-center justify-between pr-2.5 pl-4">
        <h2 className="font-medium text-faint text-sm">{title}</h2>
        {action}
      </header>
      <div ref={scrollerRef} className="min-h-0 overflow-y-auto px-2">
        {rows.length === 0 && <p className="px-2 text-faint text-sm [overflow-wrap:anywhere]">{children}</p>}
        <ul className="relative" style={{ height: virtualizer.getTotalSize() }}>
          {virtualizer.getVirtualItems().map(({ index, start }) => {
            const row = rows[index];
            return (
              row && (
                <li key={row.key} className="absolute inset-x-0" style={{ top: start }}>
                  <SidebarRow row={row} onToggle={onToggle} />
                </li>
              )
            );
          })}
        </ul>
      </div>
    </section>
  );
}
