import { useQuery } from '@tanstack/react-query';
import { Activity } from 'lucide-react';
import { lazy, memo, useCallback, useMemo } from 'react';
import type { ChartPoint, SessionStatus } from '../../shared/api.ts';
import { api } from '../bridge.ts';
import { QueryView } from '../inspector/components.tsx';
import { Rows } from '../inspector/Rows.tsx';
import { getChartQuery } from '../queries.ts';
import { closeDecision, openViewer, revealEvent, showDecision, useApp } from '../store.ts';
import { Deferred } from '../ui/Deferred.tsx';
import { Empty } from '../ui/States.tsx';
import { DecisionRow } from './DecisionRow.tsx';
import { Health } from './Health.tsx';
import { MARK_STYLES } from './labels.ts';

const Chart = memo(lazy(() => import('./Chart.tsx')));

export function Diagnostics({ status }: { status: SessionStatus }) {
  const session = status.session.id;
  const chartQuery = useQuery(getChartQuery(session));
  const decisionsQuery = useQuery({
    queryKey: ['history', session, 'decisions'],
    queryFn: () => api.listDecisions({ session }),
  });
  const selection = useApp(({ selectedDecision }) => (selectedDecision?.session === session ? selectedDecision : null));
  const decisions = decisionsQuery.data;
  const groups = useMemo(
    () => [
      {
        title: 'Decisions',
        items: (decisions ?? []).map((decision) => ({ key: String(decision.seq), decision })).reverse(),
      },
    ],
    [decisions],
  );

  const handlePointSelect = useCallback(
    ({ seq, mark }: ChartPoint) => {
      const decision = decisions?.find((decision) => decision.seq === seq || decision.checkpoint === seq);
      if (decision) showDecision(decision.seq);
      // An imported compaction has a checkpoint but no decision event.
      else if (mark === 'compaction') openViewer(seq);
      else revealEvent(seq);
    },
    [decisions],
  );

  return (
    <div className="flex h-full min-h-[520px] flex-col">
      <section
        aria-label="Context size"
        className="flex h-[26%] max-h-52 min-h-36 shrink-0 flex-col border-b px-2 pt-3 pb-2"
      >
        <QueryView query={chartQuery}>
          {(points) => <UsageChart points={points} onSelect={handlePointSelect} />}
        </QueryView>
      </section>
      <QueryView query={decisionsQuery}>
        {({ length }) =>
          length === 0 ? (
            <Empty icon={Activity} title="No decisions yet">
              Each time Pleat compacts, archives or trims, or tries and fails, the reason and every model call are
              listed here.
            </Empty>
          ) : (
            <Rows label="Decisions" groups={groups} estimatedHeight={52} scrollTarget={selection}>
              {({ key, decision }, tabIndex) => (
                <DecisionRow
                  decision={decision}
                  tabIndex={tabIndex}
                  isOpen={key === selection?.key}
                  onToggle={() => (key === selection?.key ? closeDecision() : showDecision(decision.seq))}
                />
              )}
            </Rows>
          )
        }
      </QueryView>
      <Health status={status} />
    </div>
  );
}

function UsageChart({ points, onSelect }: { points: ChartPoint[]; onSelect(point: ChartPoint): void }) {
  if (points.length < 2) return <Empty title="Nothing to chart yet">The size of each request appears here.</Empty>;
  const usedMarks = Object.entries(MARK_STYLES).filter(([mark]) => points.some((point) => point.mark === mark));
  return (
    <>
      <div className="flex flex-wrap items-center gap-x-2.5 px-2 pb-1 text-faint text-xs">
        <h3 className="mr-auto font-medium text-muted text-sm">Tokens by event</h3>
        {usedMarks.map(([mark, { label, shape, color }]) => (
          <span key={mark} className="flex items-center gap-1">
            <svg aria-hidden viewBox="-5 -5 10 10" className="size-2">
              <path d={shape} fill={color} />
            </svg>
            {label}
          </span>
        ))}
      </div>
      <div className="min-h-0 flex-1">
        <Deferred>
          <Chart points={points} onSelect={onSelect} />
        </Deferred>
      </div>
    </>
  );
}
