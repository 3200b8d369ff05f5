import { clsx } from 'clsx';
import { Tooltip } from 'radix-ui';
import { CONTEXT_KINDS, type Meter as ContextUsage, type SessionStatus } from '../../shared/api.ts';
import { formatNumber, formatTokens } from '../../shared/text.ts';
import { showTab } from '../store.ts';
import { formatCost } from '../ui/format.ts';
import { CompactButton } from './CompactButton.tsx';
import { CONTEXT_KIND_STYLES, WINDOW_SOURCE_LABELS } from './kinds.ts';

const HATCH_GRADIENT = 'repeating-linear-gradient(135deg, var(--color-line-strong) 0 1.5px, transparent 1.5px 4px)';

export function Meter({ status }: { status: SessionStatus }) {
  const { meter, session } = status;
  const { tokens, window, reserve, windowSource } = meter;
  const percent = Math.round((tokens / window) * 100);
  // Without a model, the context window is a default value and no request can overflow it.
  const isFull = status.model !== null && tokens > window - reserve;
  return (
    <div className="flex shrink-0 items-center gap-2">
      <Tooltip.Provider delayDuration={250} disableHoverableContent>
        <Tooltip.Root>
          <Tooltip.Trigger
            className="min-w-0 flex-1 rounded-md px-1.5 pt-0.5 pb-1.5 hover:bg-hover"
            onClick={() => showTab('context')}
          >
            <span className="mb-1 flex items-baseline gap-2 whitespace-nowrap text-faint text-sm tabular-nums">
              <span className="sr-only">Context used:</span>
              <span className={clsx('font-semibold', isFull ? 'text-bad' : 'text-ink')}>
                {percent}%{isFull && ' · full'}
              </span>
              <span className="text-muted">
                {formatTokens(tokens)} / {formatTokens(window)}
              </span>
              <span className="@md:inline hidden truncate">window {WINDOW_SOURCE_LABELS[windowSource]}</span>
              {session.cost > 0 && <span className="ml-auto">{formatCost(session.cost)}</span>}
            </span>
            <Bar meter={meter} />
          </Tooltip.Trigger>
          <Tooltip.Portal>
            <Tooltip.Content
              align="start"
              sideOffset={6}
              className="z-50 w-72 rounded-lg border border-line-strong bg-raised p-3 text-sm shadow-pop"
            >
              <Legend status={status} />
            </Tooltip.Content>
          </Tooltip.Portal>
        </Tooltip.Root>
      </Tooltip.Provider>
      <meter aria-label="Context" className="sr-only" max={Math.max(window, tokens)} value={tokens} />
      <CompactButton status={status} />
    </div>
  );
}

function Bar({ meter: { tokens, window, reserve, thresholdTokens, parts } }: { meter: ContextUsage }) {
  const formatWidth = (tokenCount: number) => `${(tokenCount / Math.max(window, tokens)) * 100}%`;
  return (
    <span className="relative block h-1.5">
      <span className="absolute inset-0 flex overflow-hidden rounded-full bg-selected">
        {CONTEXT_KINDS.map((kind) => (
          <span
            key={kind}
            className="transition-[width] duration-500 motion-reduce:transition-none"
            style={{ width: formatWidth(parts[kind]), background: CONTEXT_KIND_STYLES[kind].color }}
          />
        ))}
        <span
          className="absolute inset-y-0 right-0"
          style={{ left: formatWidth(window - reserve), background: HATCH_GRADIENT }}
        />
      </span>
      {thresholdTokens !== null && (
        <span
          className="absolute -inset-y-0.5 w-0.5 rounded-full bg-ink"
          style={{ left: formatWidth(thresholdTokens) }}
        />
      )}
    </span>
  );
}

function Legend({ status: { meter, isCompactionPaused, session } }: { status: SessionStatus }) {
  const renderLegendRow = (label: string, background: string, tokens: number, isNarrow = false) => (
    <p key={label} className="flex items-center gap-2 py-px">
      <span className={clsx('h-2.5 rounded-xs', isNarrow ? 'mx-1 w-0.5' : 'w-2.5')} style={{ background }} />
      {label}
      <span className="ml-auto text-muted tabular-nums">{formatNumber(tokens)}</span>
    </p>
  );
  return (
    <>
      {CONTEXT_KINDS.filter((kind) => meter.parts[kind] > 0).map((kind) =>
        renderLegendRow(CONTEXT_KIND_STYLES[kind].label, CONTEXT_KIND_STYLES[kind].color, meter.parts[kind]),
      )}
      <hr className="my-2" />
      {meter.thresholdTokens !== null &&
        renderLegendRow('Compaction starts above', 'var(--color-ink)', meter.thresholdTokens, true)}
      {renderLegendRow('Kept free for the reply', HATCH_GRADIENT, meter.reserve)}
      <p className="mt-2 text-faint">
        {meter.thresholdTokens === null &&
          `Automatic compaction is ${isCompactionPaused ? 'paused since the undo' : 'off'}. `}
        The window of {formatNumber(meter.window)} tokens is {WINDOW_SOURCE_LABELS[meter.windowSource]}. The size{' '}
        {meter.isCalibrated ? 'rests on the provider’s last count' : 'is an estimate'}.
        {session.cost > 0 && ` Spent so far: ${formatCost(session.cost)}.`}
      </p>
    </>
  );
}
