import { useQuery } from '@tanstack/react-query';
import { clsx } from 'clsx';
import {
  Archive,
  Braces,
  CircleStop,
  CircleX,
  FoldVertical,
  Info,
  type LucideIcon,
  Pin,
  Rewind,
  Scale,
  Scissors,
  TriangleAlert,
  Undo2,
} from 'lucide-react';
import { type ReactNode, useContext } from 'react';
import type { DisplayEvent } from '../../shared/api.ts';
import type { Checkpoint } from '../../shared/events.ts';
import { collapseWhitespace, formatCount, formatTokens, truncateText } from '../../shared/text.ts';
import { AUTHOR_LABELS } from '../checkpoints/labels.ts';
import { getCheckpointsQuery, useStatus } from '../queries.ts';
import { openViewer, undoCheckpoint } from '../store.ts';
import { Badge } from '../ui/Badge.tsx';
import { Button } from '../ui/Button.tsx';
import { Disclosure } from './Disclosure.tsx';
import { ListContext, useExpanded, useFullEvent } from './list-context.ts';
import { Text } from './ToolCard.tsx';

const MAX_PREVIEW_LENGTH = 160;

export function CheckpointRow({ event }: { event: Checkpoint }) {
  const { session, isLive } = useContext(ListContext);
  const activeCheckpointId = useStatus((status) => status.checkpoint?.id);
  const { data } = useQuery(getCheckpointsQuery(session));
  const info = data?.find(({ id }) => id === event.seq);
  const { tokensBefore, tokensAfter } = info ?? event;
  const formattedTokenCounts = [tokensBefore, tokensAfter].flatMap((tokens) =>
    tokens === undefined ? [] : formatTokens(tokens),
  );
  const eventCountText =
    info && info.through >= info.from ? formatCount(info.through - info.from + 1, 'event') : 'History';
  const Icon = event.trim ? Scissors : FoldVertical;
  return (
    <div className="-mx-1.5 my-2 flex flex-wrap items-center gap-x-2 rounded-lg border border-accent/25 bg-accent-soft py-1.5 pr-1.5 pl-3">
      <Icon className="text-accent" />
      <p className="text-ink">
        <span className="font-medium">
          {event.trim ? 'Oldest steps trimmed to fit' : `${eventCountText} compacted`}
        </span>
        {formattedTokenCounts.length > 0 && (
          <span className="text-muted tabular-nums"> · {formattedTokenCounts.join(' → ')}</span>
        )}
      </p>
      {!event.trim && event.author !== 'model' && (
        <Badge className="@max-md:hidden">{AUTHOR_LABELS[event.author]}</Badge>
      )}
      {info?.isUndone && <Badge icon={Undo2}>Undone</Badge>}
      {isLive && (
        <span className="ml-auto flex gap-1">
          <Button size="sm" onClick={() => openViewer(event.seq)}>
            View
          </Button>
          {activeCheckpointId === event.seq && (
            <Button size="sm" onClick={undoCheckpoint}>
              Undo
            </Button>
          )}
        </span>
      )}
    </div>
  );
}

function Notice({ icon: Icon, tone, children }: { icon: LucideIcon; tone?: string; children: ReactNode }) {
  return (
    <p className={clsx('flex gap-2 px-px py-1 [overflow-wrap:anywhere]', tone ?? 'text-faint')}>
      <Icon className="mt-[3px]" />
      <span className="min-w-0">{children}</span>
    </p>
  );
}

/**
 * Returns a one-line notice for an event that changed the context or ended a turn, and undefined for a bookkeeping
 * event.
 */
export function renderNotice(event: DisplayEvent): ReactNode {
  switch (event.type) {
    case 'note':
      return event.level === 'warning' ? (
        <Notice icon={TriangleAlert} tone="text-warn">
          {event.text}
        </Notice>
      ) : (
        <Notice icon={Info}>{event.text}</Notice>
      );
    case 'turn':
      if (event.status === 'cancelled') return <Notice icon={CircleStop}>Stopped.</Notice>;
      return event.status === 'failed' ? (
        <Notice icon={CircleX} tone="text-bad">
          The turn failed{event.error ? `: ${event.error}` : '.'}
        </Notice>
      ) : undefined;
    case 'archive':
      return <Notice icon={Archive}>Older output archived. The model gets stubs, and can recall the rest.</Notice>;
    case 'undo':
      return <Notice icon={Undo2}>Checkpoint undone. What it compacted is back in the context.</Notice>;
    case 'rewind':
      return <Notice icon={Rewind}>Rewound. Messages after event {event.after} left the context.</Notice>;
    case 'pin':
      return <Notice icon={Pin}>Pinned “{collapseWhitespace(truncateText(event.text, MAX_PREVIEW_LENGTH))}”</Notice>;
    case 'unrule':
    case 'restoreRule':
      return (
        <Notice icon={Scale}>
          Rule {event.type === 'unrule' ? 'removed' : 'restored'}: “
          {collapseWhitespace(truncateText(event.text, MAX_PREVIEW_LENGTH))}”
        </Notice>
      );
    default:
      return undefined;
  }
}

export function Bookkeeping({ event, isRevealed }: { event: DisplayEvent; isRevealed: boolean }) {
  const [isOpen, toggleOpen] = useExpanded(String(event.seq), isRevealed);
  const { seq, at, type, isTruncated, ...body } = useFullEvent(event, isOpen).fullEvent;
  const subject = isOpen ? `event ${seq}` : truncateText(JSON.stringify(body), MAX_PREVIEW_LENGTH);
  return (
    <Disclosure isMonospace icon={Braces} name={type} subject={subject} isOpen={isOpen} onToggle={toggleOpen}>
      {isOpen && <Text text={JSON.stringify(body, null, 2)} language="json" />}
    </Disclosure>
  );
}
