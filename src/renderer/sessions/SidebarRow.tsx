import { clsx } from 'clsx';
import { ChevronRight, Radio } from 'lucide-react';
import type { DiscoveredSession, SessionInfo } from '../../shared/api.ts';
import { formatNumber } from '../../shared/text.ts';
import { useIsFollowed } from '../queries.ts';
import { openSession, useApp } from '../store.ts';
import { formatAge, formatDateTime } from '../ui/format.ts';
import { followTranscript } from './imports.ts';
import type { Row } from './rows.ts';
import { SessionMenu } from './SessionMenu.tsx';

const ROW_CLASS = 'flex h-7 w-full items-center gap-1.5 rounded-md px-2 text-left hover:bg-hover';
const TRAILING_CLASS = 'ml-auto shrink-0 text-faint text-xs tabular-nums';

export function SidebarRow({ row, onToggle }: { row: Row; onToggle(key: string, isOpen: boolean): void }) {
  if (row.kind === 'session') return <SessionRow session={row.session} />;
  if (row.kind === 'discovered') return <DiscoveredRow discoveredSession={row.discoveredSession} />;
  const toggleProps = { 'data-row': true, 'aria-expanded': row.isOpen, onClick: () => onToggle(row.key, !row.isOpen) };
  if (row.kind === 'more') {
    return (
      <button type="button" {...toggleProps} className={clsx(ROW_CLASS, 'text-faint text-sm')}>
        {row.isOpen ? 'Show fewer' : `Show all ${formatNumber(row.sessionCount)}`}
      </button>
    );
  }
  return (
    <button
      type="button"
      {...toggleProps}
      title={row.title}
      className={clsx(ROW_CLASS, 'text-muted', row.depth === 0 ? 'pl-1 font-medium' : 'pl-3')}
    >
      <ChevronRight className={clsx('size-3 text-faint', row.isOpen && 'rotate-90')} />
      <span className="truncate">{row.label}</span>
      <span className={clsx(TRAILING_CLASS, 'font-normal')}>{formatNumber(row.sessionCount)}</span>
    </button>
  );
}

function FollowingIcon({ session }: { session?: string }) {
  const isFollowed = useIsFollowed(session);
  return isFollowed && <Radio role="img" aria-label="Following" className="size-3 text-accent" />;
}

function SessionRow({ session }: { session: SessionInfo }) {
  const isCurrent = useApp((app) => app.session === session.id);
  return (
    <div className="group/row relative">
      <button
        type="button"
        data-row
        aria-current={isCurrent}
        title={session.title}
        className={clsx(ROW_CLASS, isCurrent ? 'bg-selected! font-medium' : 'text-muted')}
        onClick={() => openSession(session.id)}
      >
        <span className="truncate">{session.title}</span>
        <FollowingIcon session={session.id} />
        <time
          className={clsx(
            TRAILING_CLASS,
            'min-w-5 text-right font-normal group-hover/row:invisible',
            'group-has-[[aria-haspopup]:is(:focus-visible,[aria-expanded=true])]/row:invisible',
          )}
        >
          {formatAge(session.updatedAt)}
        </time>
      </button>
      <SessionMenu
        session={session}
        size="sm"
        label={`Actions for ${session.title}`}
        className="absolute top-0.5 right-0.5 opacity-0 focus-visible:opacity-100 group-hover/row:opacity-100 aria-expanded:opacity-100"
      />
    </div>
  );
}

function DiscoveredRow({ discoveredSession }: { discoveredSession: DiscoveredSession }) {
  return (
    <button
      type="button"
      data-row
      title={`${discoveredSession.title}\n${formatDateTime(discoveredSession.updatedAt)}`}
      className={clsx(ROW_CLASS, 'pl-[30px] text-muted')}
      onClick={() => followTranscript(discoveredSession)}
    >
      <span className="truncate">{discoveredSession.title}</span>
      <FollowingIcon session={discoveredSession.session} />
      <time className={TRAILING_CLASS}>{formatAge(discoveredSession.updatedAt)}</time>
    </button>
  );
}
