import { useQuery } from '@tanstack/react-query';
import { formatTokens } from '../../shared/text.ts';
import { getChartQuery } from '../queries.ts';
import { showTab } from '../store.ts';
import { MARK_STYLES } from './labels.ts';

/** More marks than this would obscure the line. */
const MAX_MARKS = 40;

/**
 * A small chart of context usage. It is plain SVG, because it is visible at startup, before the chart library loads.
 */
export function Sparkline({ session }: { session: string }) {
  const points = useQuery(getChartQuery(session)).data ?? [];
  const [firstPoint, lastPoint] = [points[0], points.at(-1)];
  if (!firstPoint || !lastPoint || firstPoint.seq === lastPoint.seq) return null;

  const peakTokens = points.reduce((max, point) => Math.max(max, point.tokens), 1);
  const coordinates = points.map(({ seq, tokens, mark }) => ({
    x: ((seq - firstPoint.seq) / (lastPoint.seq - firstPoint.seq)) * 100,
    y: 100 - (tokens / peakTokens) * 100,
    mark,
  }));
  const polylinePoints = coordinates.map(({ x, y }) => `${x},${y}`).join(' ');
  const markedPoints = coordinates.filter(({ mark }) => mark && mark !== 'archive');
  return (
    <button
      type="button"
      title="Show the full chart"
      onClick={() => showTab('diagnostics')}
      className="shrink-0 border-b px-4 py-3 text-sm -outline-offset-2 hover:bg-hover"
    >
      <span className="mb-3 flex justify-between">
        <span className="font-medium text-muted">Context over time</span>
        <span className="text-faint">peak {formatTokens(peakTokens)} tokens</span>
      </span>
      <svg aria-hidden className="h-12 w-full overflow-visible">
        <svg aria-hidden viewBox="0 0 100 100" preserveAspectRatio="none" className="overflow-visible">
          <polygon points={`0,100 ${polylinePoints} 100,100`} className="fill-accent/10" />
          <polyline
            points={polylinePoints}
            vectorEffect="non-scaling-stroke"
            strokeLinejoin="round"
            className="fill-none stroke-[1.5] stroke-accent"
          />
        </svg>
        {markedPoints.length <= MAX_MARKS &&
          markedPoints.map(
            ({ x, y, mark }) =>
              mark && (
                <svg aria-hidden key={`${x} ${y} ${mark}`} x={`${x}%`} y={`${y}%`} className="overflow-visible">
                  <path d={MARK_STYLES[mark].shape} fill={MARK_STYLES[mark].color} className="stroke-panel" />
                </svg>
              ),
          )}
      </svg>
    </button>
  );
}
