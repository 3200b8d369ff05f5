import { useQuery } from '@tanstack/react-query';
import { clsx } from 'clsx';
import { FoldVertical, Lock } from 'lucide-react';
import { type ReactNode, useMemo } from 'react';
import type { CheckpointInfo, SessionStatus } from '../../shared/api.ts';
import type { EventOf } from '../../shared/events.ts';
import { formatCount } from '../../shared/text.ts';
import { api } from '../bridge.ts';
import { DECISION_STYLES, describeDecision } from '../diagnostics/labels.ts';
import { Sparkline } from '../diagnostics/Sparkline.tsx';
import { QueryView, TokenChange } from '../inspector/components.tsx';
import { Rows } from '../inspector/Rows.tsx';
import { createRequestQueue } from '../query-client.ts';
import { openViewer, showDecision } from '../store.ts';
import { Badge } from '../ui/Badge.tsx';
import { formatAge, formatDateTime } from '../ui/format.ts';
import { Empty } from '../ui/States.tsx';
import { getAuthorLabel, VERDICT_STYLES } from './labels.ts';
import { PinsAndRules } from './PinsAndRules.tsx';

type Decision = EventOf<'decision'>;
type Entry = { key: string; seq: number } & ({ checkpoint: CheckpointInfo; ordinal: number } | { decision: Decision });

/** Each verdict runs an audit, so none is requested for a row that has scrolled out of view. */
const enqueueVerdictRequest = createRequestQueue();

/** Returns the checkpoints and the compactions that failed or trimmed, newest first. */
async function loadEntries(session: string): Promise<Entry[]> {
  const [checkpoints, decisions] = await Promise.all([
    api.listCheckpoints({ session }),
    api.listDecisions({ session }),
  ]);
  const failures = decisions.filter(({ decision }) => decision === 'failedOpen' || decision === 'trimmed');
  return [
    ...checkpoints.map((checkpoint, index) => ({
      key: `${checkpoint.id}`,
      seq: checkpoint.id,
      checkpoint,
      ordinal: index + 1,
    })),
    ...failures.map((decision) => ({ key: `${decision.seq}`, seq: decision.seq, decision })),
  ].sort((a, b) => b.seq - a.seq);
}

export function Checkpoints({ status }: { status: SessionStatus }) {
  const session = status.session.id;
  const query = useQuery({ queryKey: ['history', session, 'compactions'], queryFn: () => loadEntries(session) });
  const groups = useMemo(() => [{ title: 'Compactions', items: query.data ?? [] }], [query.data]);
  return (
    <div className="flex h-full flex-col">
      <Sparkline session={session} />
      <QueryView query={query}>
        {(entries) =>
          entries.length === 0 ? (
            <Empty icon={FoldVertical} title="No checkpoints yet">
              When history is compacted into a summary, you see here what it kept and what it lost.
            </Empty>
          ) : (
            <Rows label="Checkpoints" groups={groups} estimatedHeight={76}>
              {(entry, tabIndex) =>
                'checkpoint' in entry ? (
                  <CheckpointRow
                    session={session}
                    checkpoint={entry.checkpoint}
                    ordinal={entry.ordinal}
                    tabIndex={tabIndex}
                  />
                ) : (
                  <FailureRow decision={entry.decision} tabIndex={tabIndex} />
                )
              }
            </Rows>
          )
        }
      </QueryView>
      <PinsAndRules status={status} />
    </div>
  );
}

interface CardProps {
  icon: ReactNode;
  title: ReactNode;
  timestamp: number;
  tabIndex: number;
  isRaised?: boolean;
  onClick(): void;
  children: ReactNode;
}

function Card({ icon, title, timestamp, isRaised, children, ...buttonProps }: CardProps) {
  return (
    <button
      type="button"
      data-row
      className={clsx(
        'mb-1 flex w-full gap-2 rounded-lg border px-2 py-2 text-left',
        isRaised ? 'bg-raised shadow-card hover:border-line-strong' : 'border-transparent hover:bg-hover',
      )}
      {...buttonProps}
    >
      <span className="mt-[3px]">{icon}</span>
      <span className="flex min-w-0 flex-1 flex-col gap-0.5">
        <span className="flex items-center gap-1.5 font-medium">
          {title}
          <time className="ml-auto whitespace-nowrap font-normal text-faint text-sm" title={formatDateTime(timestamp)}>
            {formatAge(timestamp)}
          </time>
        </span>
        {children}
      </span>
    </button>
  );
}

interface RowProps {
  session: string;
  checkpoint: CheckpointInfo;
  ordinal: number;
  tabIndex: number;
}

function CheckpointRow({ session, checkpoint, ordinal, tabIndex }: RowProps) {
  const { id, at, isActive, isUndone, isEncrypted, from, through, tokensBefore, tokensAfter } = checkpoint;
  const { data: verdict, error } = useQuery({
    queryKey: ['once', session, 'verdict', id],
    queryFn: ({ signal }) => enqueueVerdictRequest(signal, () => api.getVerdict({ session, id })),
    // A checkpoint is immutable, and so is its verdict.
    staleTime: 'static',
    gcTime: Infinity,
  });
  const verdictStyle = VERDICT_STYLES[verdict?.severity ?? 'unknown'];
  const Icon = isEncrypted ? Lock : verdictStyle.icon;
  return (
    <Card
      icon={<Icon className={verdictStyle.text} />}
      timestamp={at}
      isRaised={isActive}
      tabIndex={tabIndex}
      onClick={() => openViewer(id)}
      title={
        <>
          <span className="whitespace-nowrap">Checkpoint {ordinal}</span>
          {isActive && <Badge tone="accent">Active</Badge>}
          {isUndone && <Badge>Undone</Badge>}
        </>
      }
    >
      <span className={verdict ? 'text-muted' : 'text-faint'}>
        {verdict?.text ?? (error ? `Not checked: ${error.message}` : 'Checking…')}
      </span>
      <span className="flex gap-1 whitespace-nowrap text-faint text-sm">
        <span className="truncate">{getAuthorLabel(checkpoint)}</span>· {formatCount(through - from + 1, 'event')}
        {tokensBefore !== undefined && (tokensAfter === undefined ? ' at' : ' ·')}
        <TokenChange before={tokensBefore} after={tokensAfter} />
      </span>
    </Card>
  );
}

function FailureRow({ decision, tabIndex }: { decision: Decision; tabIndex: number }) {
  const { label, icon: Icon, color } = DECISION_STYLES[decision.decision];
  const { seq, at, checkpoint } = decision;
  const openDetails = () => (checkpoint ? openViewer(checkpoint) : showDecision(seq));
  return (
    <Card icon={<Icon color={color} />} title={label} timestamp={at} tabIndex={tabIndex} onClick={openDetails}>
      <span className="line-clamp-3 text-muted [overflow-wrap:anywhere]">{describeDecision(decision)}</span>
    </Card>
  );
}
