import { useQuery } from '@tanstack/react-query';
import { clsx } from 'clsx';
import { Inbox } from 'lucide-react';
import { useMemo, useState } from 'react';
import {
  CONTEXT_KINDS,
  type ContextKind,
  type ContextPart,
  type Meter,
  type SessionInfo,
  type SessionStatus,
} from '../../shared/api.ts';
import { formatCount, formatNumber, formatTokens } from '../../shared/text.ts';
import { api } from '../bridge.ts';
import { QueryView } from '../inspector/components.tsx';
import { Rows } from '../inspector/Rows.tsx';
import { CONTEXT_KIND_STYLES } from '../meter/kinds.ts';
import { Segmented } from '../ui/Segmented.tsx';
import { Empty } from '../ui/States.tsx';
import { PartRow } from './PartRow.tsx';

/** Lists the parts of the next request. */
export function Context({ status }: { status: SessionStatus }) {
  const { session } = status;
  const query = useQuery({
    queryKey: ['history', session.id, 'parts'],
    queryFn: () => api.listContextParts({ session: session.id }),
  });
  return <QueryView query={query}>{(request) => <Request session={session} {...request} />}</QueryView>;
}

interface RequestProps {
  session: SessionInfo;
  meter: Meter;
  parts: ContextPart[];
  omittedCount: number;
}

function Request({ session, meter, parts: items, omittedCount }: RequestProps) {
  const [selectedKind, setSelectedKind] = useState<ContextKind>();
  const [order, setOrder] = useState<'size' | 'sent'>('size');
  const [openKey, setOpenKey] = useState<string>();
  const kind = selectedKind && meter.parts[selectedKind] > 0 ? selectedKind : undefined;
  const groups = useMemo(() => {
    const filteredItems = items.filter((item) => !kind || item.kind === kind);
    if (order === 'size') filteredItems.sort((a, b) => b.tokens - a.tokens);
    return [{ title: '', items: filteredItems }];
  }, [items, kind, order]);
  const maxTokens = useMemo(() => items.reduce((max, item) => Math.max(max, item.tokens), 1), [items]);

  if (items.length === 0) return <Empty icon={Inbox} title="Nothing to send yet" />;
  return (
    <div className="flex h-full min-h-[440px] flex-col">
      <UsageBreakdown
        meter={meter}
        selectedKind={kind}
        onSelect={(clickedKind) => setSelectedKind(clickedKind === kind ? undefined : clickedKind)}
      />
      <div className="flex shrink-0 items-center justify-between gap-2 py-2 pr-3 pl-4">
        <h3 className="truncate font-medium text-muted text-sm">
          {kind ? CONTEXT_KIND_STYLES[kind].label : 'All parts'}
        </h3>
        <Segmented
          label="Order"
          options={{ size: 'Largest first', sent: 'As sent' }}
          value={order}
          onChange={setOrder}
        />
      </div>
      {omittedCount > 0 && (
        <p className="shrink-0 px-4 pb-2 text-faint text-sm">
          The oldest {formatCount(omittedCount, 'message')} {omittedCount === 1 ? 'is' : 'are'} counted, but not listed.
        </p>
      )}
      <Rows key={`${kind} ${order}`} label="Parts of the next request" groups={groups} estimatedHeight={30}>
        {(item, tabIndex) => (
          <PartRow
            session={session}
            item={item}
            fraction={item.tokens / maxTokens}
            isOpen={item.key === openKey}
            tabIndex={tabIndex}
            onToggle={() => setOpenKey(item.key === openKey ? undefined : item.key)}
          />
        )}
      </Rows>
    </div>
  );
}

interface UsageBreakdownProps {
  meter: Meter;
  selectedKind?: ContextKind;
  onSelect(kind: ContextKind): void;
}

function UsageBreakdown({ meter, selectedKind, onSelect }: UsageBreakdownProps) {
  const kinds = CONTEXT_KINDS.filter((kind) => meter.parts[kind] > 0);
  return (
    <section aria-label="Size of the next request" className="shrink-0 border-b px-4 pt-3 pb-2">
      <p className="flex items-baseline justify-between gap-2 text-faint text-sm">
        <span className="font-medium text-muted">Next request</span>
        <span title={meter.isCalibrated ? 'Based on the provider’s last report' : 'An estimate'}>
          <span className="font-semibold text-base text-ink tabular-nums">
            {meter.isCalibrated ? '' : '≈ '}
            {formatNumber(meter.tokens)}
          </span>{' '}
          of {formatTokens(meter.window)} tokens
        </span>
      </p>
      <div className="mt-2 flex h-2 gap-px overflow-hidden rounded-full">
        {kinds.map((kind) => (
          <span
            key={kind}
            className={clsx('min-w-0.5', selectedKind && selectedKind !== kind && 'opacity-25')}
            style={{ flex: meter.parts[kind], background: CONTEXT_KIND_STYLES[kind].color }}
          />
        ))}
      </div>
      <div className="-mx-2 mt-2">
        {kinds.map((kind) => (
          <button
            key={kind}
            type="button"
            aria-pressed={selectedKind === kind}
            onClick={() => onSelect(kind)}
            className="flex h-6 w-full items-center gap-2 rounded-md px-2 text-sm tabular-nums hover:bg-hover aria-pressed:bg-selected"
          >
            <span className="size-2.5 rounded-xs" style={{ background: CONTEXT_KIND_STYLES[kind].color }} />
            <span className="mr-auto">{CONTEXT_KIND_STYLES[kind].label}</span>
            <span className="text-faint">{Math.round((meter.parts[kind] / meter.tokens) * 100) || '<1'}%</span>
            <span className="w-8 text-right text-muted">{formatTokens(meter.parts[kind])}</span>
          </button>
        ))}
      </div>
    </section>
  );
}
