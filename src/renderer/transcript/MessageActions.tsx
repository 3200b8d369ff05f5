import { FoldVertical, GitFork, Pin, PinOff } from 'lucide-react';
import { useContext } from 'react';
import type { EventOf, LedgerEvent } from '../../shared/events.ts';
import { api } from '../bridge.ts';
import { usePin } from '../inspector/usePin.ts';
import { rewindSession } from '../sessions/actions.ts';
import { compactSession } from '../store.ts';
import { IconButton } from '../ui/Button.tsx';
import { CopyButton } from '../ui/CopyButton.tsx';
import { formatDateTime } from '../ui/format.ts';
import { ListContext } from './list-context.ts';

/** Returns the message text of `event`, without reasoning or tool calls. */
function getCopyText(event: LedgerEvent): string {
  if (event.type === 'user') return event.text;
  if (event.type === 'result') return event.output;
  const parts = event.type === 'step' ? event.parts : [];
  return parts.flatMap((part) => (part.type === 'text' ? [part.text] : [])).join('\n\n');
}

export function CopyEvent({ seq }: { seq: number }) {
  const { session } = useContext(ListContext);
  return <CopyButton text={async () => getCopyText(await api.getEvent({ session, seq }))} />;
}

export function PinEvent({ seq }: { seq: number }) {
  const { isLive } = useContext(ListContext);
  const [isPinned, togglePin] = usePin({ source: seq });
  return (
    isLive && (
      <IconButton size="sm" icon={isPinned ? PinOff : Pin} label={isPinned ? 'Unpin' : 'Pin'} onClick={togglePin} />
    )
  );
}

/** A toolbar at the top of the nearest `group/message` ancestor, visible on hover or focus. */
export function MessageActions({ event, isCompacted }: { event: EventOf<'user' | 'step'>; isCompacted: boolean }) {
  const { session, isLive } = useContext(ListContext);
  const { seq } = event;
  return (
    <div className="pointer-events-none absolute -top-5 right-1 z-10 flex items-center rounded-lg border bg-raised p-px opacity-0 shadow-card focus-within:pointer-events-auto focus-within:opacity-100 group-hover/message:pointer-events-auto group-hover/message:opacity-100">
      <time className="px-2 text-faint text-xs" title={`Event ${seq}`}>
        {formatDateTime(event.at)}
      </time>
      <PinEvent seq={seq} />
      {isLive && !isCompacted && (
        <IconButton
          size="sm"
          icon={FoldVertical}
          label="Compact up to here"
          onClick={() => compactSession({ before: seq })}
        />
      )}
      {isLive && event.type === 'user' && (
        <IconButton
          size="sm"
          icon={GitFork}
          label="Rewind to here as a fork"
          onClick={() => rewindSession(session, seq)}
        />
      )}
      <CopyEvent seq={seq} />
    </div>
  );
}
