import { Area, AreaChart, CartesianGrid, Tooltip, XAxis, YAxis } from 'recharts';
import type { ChartPoint } from '../../shared/api.ts';
import { formatCount, formatNumber, formatTokens } from '../../shared/text.ts';
import { MARK_STYLES } from './labels.ts';

const TICK_STYLE = { fontSize: 11, fill: 'var(--color-faint)' };
/** `interval: 0` avoids measuring each label in the DOM. */
const AXIS_PROPS = { tick: TICK_STYLE, tickLine: false, axisLine: false, interval: 0 };

interface Props {
  points: ChartPoint[];
  onSelect(point: ChartPoint): void;
}

export default function Chart({ points, onSelect }: Props) {
  const renderDot = ({ cx, cy, index, payload }: { cx?: number; cy?: number; index: number; payload: ChartPoint }) => {
    if (!payload.mark) return null;
    const { shape, color } = MARK_STYLES[payload.mark];
    const handleClick = (event: { stopPropagation(): void }) => {
      event.stopPropagation();
      onSelect(payload);
    };
    return (
      // biome-ignore lint/a11y/noStaticElementInteractions: the decision list provides keyboard access to the same targets
      <g key={index} data-mark={payload.mark} transform={`translate(${cx} ${cy})`} onClick={handleClick}>
        <circle r={8} fill="transparent" />
        <path d={shape} fill={color} className="stroke-panel" />
      </g>
    );
  };
  return (
    <AreaChart
      responsive
      data={points}
      title="Context size by event"
      margin={{ top: 8, right: 18, bottom: 0, left: 0 }}
      style={{ width: '100%', height: '100%', cursor: 'pointer' }}
      onClick={({ activeIndex }) => {
        const point = activeIndex == null ? undefined : points[Number(activeIndex)];
        if (point) onSelect(point);
      }}
    >
      <YAxis width={44} tickCount={3} tickFormatter={formatTokens} {...AXIS_PROPS} />
      <XAxis
        dataKey="seq"
        type="number"
        domain={['dataMin', 'dataMax']}
        allowDecimals={false}
        tickCount={3}
        height={18}
        tickFormatter={formatNumber}
        {...AXIS_PROPS}
      />
      <CartesianGrid vertical={false} stroke="var(--color-line)" />
      <Area
        dataKey="tokens"
        stroke="var(--color-accent)"
        strokeWidth={1.5}
        fill="var(--color-accent)"
        fillOpacity={0.1}
        isAnimationActive={false}
        activeDot={false}
        dot={renderDot}
      />
      <Tooltip
        isAnimationActive={false}
        cursor={{ stroke: 'var(--color-line-strong)', pointerEvents: 'none' }}
        content={({ payload }) => <PointTooltip point={payload[0]?.payload} />}
      />
    </AreaChart>
  );
}

function PointTooltip({ point }: { point?: ChartPoint }) {
  if (!point) return null;
  return (
    <div role="status" className="rounded-md border border-line-strong bg-raised px-2 py-1 text-sm shadow-pop">
      <p className="font-medium tabular-nums">{formatCount(point.tokens, 'token')}</p>
      <p className="text-faint">
        {point.mark ? `${MARK_STYLES[point.mark].label} at event` : 'Event'} {formatNumber(point.seq)}
      </p>
    </div>
  );
}
