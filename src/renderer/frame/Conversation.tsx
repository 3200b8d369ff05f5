import { useQuery } from '@tanstack/react-query';
import { Braces, GitBranch, PanelLeft, PanelRight, Radio, Search } from 'lucide-react';
import { lazy } from 'react';
import type { SessionInfo } from '../../shared/api.ts';
import { runCommand } from '../commands.ts';
import { ApprovalCard } from '../composer/ApprovalCard.tsx';
import { Composer } from '../composer/Composer.tsx';
import { Meter } from '../meter/Meter.tsx';
import { Notes } from '../meter/Notes.tsx';
import { togglePreference, usePreferences } from '../preferences.ts';
import { sessionListQuery, useIsFollowed, useSessions, useStatus, useStatusQuery } from '../queries.ts';
import { invalidateQueries } from '../query-client.ts';
import { SessionMenu } from '../sessions/SessionMenu.tsx';
import { Welcome } from '../sessions/Welcome.tsx';
import { useApp } from '../store.ts';
import { Badge } from '../ui/Badge.tsx';
import { IconButton } from '../ui/Button.tsx';
import { Deferred } from '../ui/Deferred.tsx';
import { FORMAT_NAMES, getBaseName } from '../ui/format.ts';
import { MenuItem } from '../ui/Menu.tsx';
import { ErrorState, Loading } from '../ui/States.tsx';

const Transcript = lazy(async () => ({ default: (await import('../transcript/Transcript.tsx')).Transcript }));

/** The middle pane. */
export function Conversation() {
  const sessionId = useApp((app) => app.session);
  const sessions = useSessions();
  const session = useStatus((status) => status.session) ?? sessions?.find(({ id }) => id === sessionId);
  return (
    <main className="@container flex h-full flex-col">
      <header className={`flex h-11 shrink-0 items-center gap-0.5 px-2 ${session ? 'border-b' : ''}`}>
        <IconButton icon={PanelLeft} label="Toggle sessions" onClick={() => runCommand('toggleSidebar')} />
        {session && <Heading session={session} />}
      </header>
      <Body />
    </main>
  );
}

function Heading({ session }: { session: SessionInfo }) {
  const isFollowed = useIsFollowed(session.id);
  const branch = useStatus((status) => status.branch);
  const shouldShowBookkeeping = usePreferences((state) => state.bookkeeping);
  return (
    <>
      <div className="flex min-w-0 flex-1 items-center gap-2 px-1">
        <h1 className="truncate font-medium" title={session.title}>
          {session.title}
        </h1>
        {session.cwd && (
          <span className="@lg:inline hidden max-w-40 shrink-0 truncate text-faint" title={session.cwd}>
            {getBaseName(session.cwd)}
          </span>
        )}
        {branch && (
          <span className="flex min-w-0 max-w-40 items-center gap-1 text-faint" title={`Git branch ${branch}`}>
            <GitBranch />
            <span className="truncate">{branch}</span>
          </span>
        )}
        {session.format && <Badge className="@max-lg:hidden">{FORMAT_NAMES[session.format]}</Badge>}
        {isFollowed && (
          <Badge tone="accent" icon={Radio} title="It stays up to date while the transcript grows">
            Following
          </Badge>
        )}
      </div>
      <IconButton icon={Search} label="Search" onClick={() => runCommand('search')} />
      <SessionMenu session={session} label="Session actions">
        <MenuItem icon={Braces} onSelect={() => togglePreference('bookkeeping')}>
          {shouldShowBookkeeping ? 'Hide' : 'Show'} bookkeeping events
        </MenuItem>
      </SessionMenu>
      <IconButton icon={PanelRight} label="Toggle inspector" onClick={() => runCommand('toggleInspector')} />
    </>
  );
}

function Body() {
  const session = useApp((app) => app.session);
  const { data: status, error: statusError } = useStatusQuery();
  const { data: sessionList, error: listError } = useQuery(sessionListQuery);
  const error = statusError ?? (sessionList || status ? null : listError);
  if (error) return <ErrorState error={error.message} onRetry={() => invalidateQueries()} />;
  if (!status) return sessionList?.sessions.length === 0 && session === null ? <Welcome /> : <Loading />;
  const [approval, ...pendingApprovals] = status.approvals;
  return (
    <>
      <div className="min-h-16 flex-1 basis-0">
        <Deferred>
          <Transcript status={status} />
        </Deferred>
      </div>
      <div className="column flex min-h-0 flex-col gap-2 border-t pt-2 pb-3">
        <Meter status={status} />
        <Notes status={status} />
        {approval && <ApprovalCard key={approval.id} approval={approval} pendingCount={pendingApprovals.length} />}
        <Composer status={status} />
      </div>
    </>
  );
}
