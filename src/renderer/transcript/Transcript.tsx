import { useQuery } from '@tanstack/react-query';
import { MessageSquare, Play } from 'lucide-react';
import { useRef } from 'react';
import type { DisplayEvent, SessionStatus } from '../../shared/api.ts';
import { api } from '../bridge.ts';
import { useDrafts } from '../composer/drafts.ts';
import { usePreferences } from '../preferences.ts';
import { useIsFollowed } from '../queries.ts';
import { runInOpenSession, useApp } from '../store.ts';
import { Button } from '../ui/Button.tsx';
import { Empty, Spinner } from '../ui/States.tsx';
import { EventList } from './EventList.tsx';
import { Prose, Reasoning } from './Messages.tsx';
import { useStreamed } from './useStreamed.ts';

const EMPTY_SET: ReadonlySet<number> = new Set();

const ACTIVITY_LABELS: Record<SessionStatus['activity'], string | null> = {
  idle: null,
  model: 'Working…',
  tools: 'Running tools…',
  waiting: 'Waiting for the compaction to finish…',
  retrying: 'The model did not answer. Trying again…',
  elsewhere: 'Another Pleat process is running this session.',
};

export function Transcript({ status }: { status: SessionStatus }) {
  const { id: session, events, cwd } = status.session;
  const revealRequest = useApp((app) => app.revealRequest);
  const shouldShowBookkeeping = usePreferences((state) => state.bookkeeping);
  const sentCount = useDrafts((drafts) => drafts.sentCount);
  const { messages, results, summary, stubs } = status.meter.parts;
  // An archive event is stored after the events that it replaces, so their sequence numbers come from the projection.
  const archivedQuery = useQuery({
    queryKey: ['archived', session],
    queryFn: async () => new Set(await api.listArchivedSeqs({ session })),
    enabled: stubs > 0,
  });
  const archivedSeqs = (stubs > 0 && archivedQuery.data) || EMPTY_SET;

  const isRunning = status.activity !== 'idle';
  if (
    messages + results + summary + stubs === 0 &&
    !status.checkpoint &&
    !status.pins.length &&
    !isRunning &&
    !revealRequest &&
    !shouldShowBookkeeping
  ) {
    return (
      <Empty icon={MessageSquare} title="What shall we work on?">
        The agent reads {cwd ?? 'its directory'} freely, and asks before it changes a file or runs a command.
      </Empty>
    );
  }
  const compactedThrough = status.checkpoint?.through ?? 0;
  const renderFooter = (getEvent: FooterProps['getEvent']) => <Footer status={status} getEvent={getEvent} />;
  return (
    <EventList
      session={session}
      from={1}
      to={events}
      liveOptions={{
        revealRequest,
        shouldShowBookkeeping,
        compactedThrough,
        archivedSeqs,
        isRunning,
        sentCount,
        renderFooter,
      }}
    />
  );
}

interface FooterProps {
  status: SessionStatus;
  getEvent(seq: number): DisplayEvent | undefined;
}

function Footer({ status, getEvent }: FooterProps) {
  const eventCount = status.session.events;
  const newestEvent = getEvent(eventCount);
  const streamed = useStreamed();
  const hasStreamedText = useApp(({ streaming }) => !!(streaming?.text || streaming?.reasoning));
  // A completed response stays in the footer exactly until its event has loaded, so it neither disappears nor repeats.
  const displayed = useRef({ stream: streamed, nextSeq: eventCount + 1 });
  if (newestEvent || getEvent(displayed.current.nextSeq)?.type === 'step') {
    displayed.current = { stream: hasStreamedText ? streamed : null, nextSeq: eventCount + 1 };
  }
  const { reasoning, text } = displayed.current.stream ?? {};
  const activity = status.approvals.length > 0 ? 'Waiting for your approval' : ACTIVITY_LABELS[status.activity];
  // A followed session's turn runs in the other agent, so it cannot be resumed here.
  const isFollowed = useIsFollowed(status.session.id);
  const isInterrupted =
    newestEvent?.type === 'turn' && (newestEvent.status === 'cancelled' || newestEvent.status === 'failed');

  return (
    <div className="px-1.5">
      {reasoning && <Reasoning id="streaming" text={reasoning} />}
      {text && (
        <article aria-label="Agent" aria-busy className="py-1.5 text-md">
          <Prose text={text} />
        </article>
      )}
      <p role="status" className="flex items-center gap-2 px-px py-1 text-faint empty:p-0">
        {activity && <Spinner />}
        {activity}
      </p>
      {status.isResumable && !activity && !isFollowed && (
        <p className="flex items-center gap-2 py-1 text-faint">
          <Button size="sm" icon={Play} onClick={() => runInOpenSession((session) => api.resumeTurn({ session }))}>
            Resume
          </Button>
          The model still owes a reply.
        </p>
      )}
      {/* A partial response is stored as the last assistant message, so continuing requires a new user message. */}
      {isInterrupted && !status.isResumable && !activity && (
        <Button
          size="sm"
          icon={Play}
          className="my-1"
          onClick={() => runInOpenSession((session) => api.sendMessage({ session, text: 'Continue.' }))}
        >
          Continue
        </Button>
      )}
    </div>
  );
}
