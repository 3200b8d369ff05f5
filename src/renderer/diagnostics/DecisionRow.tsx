import { CircleCheck, CircleX, Eye } from 'lucide-react';
import type { Attempt, EventOf } from '../../shared/events.ts';
import { formatNumber } from '../../shared/text.ts';
import { EventLink, ExactText, getRowClass, RowButton, TokenChange } from '../inspector/components.tsx';
import { openViewer } from '../store.ts';
import { Badge } from '../ui/Badge.tsx';
import { Button } from '../ui/Button.tsx';
import { formatCost, formatDateTime } from '../ui/format.ts';
import { DECISION_STYLES, describeDecision, formatDuration, formatSentence, TRIGGER_LABELS } from './labels.ts';

interface Props {
  decision: EventOf<'decision'>;
  isOpen: boolean;
  tabIndex: number;
  onToggle(): void;
}

export function DecisionRow({ decision, isOpen, tabIndex, onToggle }: Props) {
  const { seq, at, trigger, reason, tokensBefore, tokensAfter, checkpoint, attempts, durationMs, cost } = decision;
  const { label, icon: Icon, color } = DECISION_STYLES[decision.decision];
  const summaryFields = [TRIGGER_LABELS[trigger], formatDuration(durationMs), cost ? formatCost(cost) : ''];
  return (
    <div className={getRowClass(isOpen)}>
      <RowButton
        isOpen={isOpen}
        tabIndex={tabIndex}
        onClick={onToggle}
        className="flex w-full gap-2 rounded-lg px-2 py-1.5 text-left"
      >
        <Icon color={color} className="mt-[3px]" />
        <span className="min-w-0 flex-1">
          <span className="flex items-baseline justify-between gap-2">
            <span className="font-medium">{label}</span>
            <span className="text-muted text-sm">
              <TokenChange before={tokensBefore} after={tokensAfter} />
            </span>
          </span>
          <span className="block text-faint text-sm">{summaryFields.filter(Boolean).join(' · ')}</span>
        </span>
      </RowButton>
      {isOpen && (
        <div className="flex flex-col gap-2 px-2 pb-1 text-sm">
          <p className="[overflow-wrap:anywhere]">{describeDecision(decision)}</p>
          <Details
            rows={{
              When: formatDateTime(at),
              Tokens: `${formatNumber(tokensBefore)} → ${formatNumber(tokensAfter)}`,
              Reason: reason,
            }}
          />
          {attempts.map((attempt, index) => (
            // biome-ignore lint/suspicious/noArrayIndexKey: stored attempts never change
            <AttemptCard key={index} attempt={attempt} ordinal={index + 1} />
          ))}
          <div className="flex flex-wrap justify-end">
            {checkpoint !== undefined && (
              <Button size="sm" variant="ghost" icon={Eye} onClick={() => openViewer(checkpoint)}>
                View checkpoint
              </Button>
            )}
            <EventLink seq={seq} />
          </div>
        </div>
      )}
    </div>
  );
}

function AttemptCard({ attempt, ordinal }: { attempt: Attempt; ordinal: number }) {
  const {
    model,
    part,
    parts,
    finishReason,
    inputTokens,
    outputTokens,
    validation,
    detail,
    rejected,
    durationMs,
    cost,
  } = attempt;
  const formatReportedTokens = (tokens: number | null) => (tokens === null ? 'not reported' : formatNumber(tokens));
  const isAccepted = validation === 'ok';
  return (
    <section aria-label={`Attempt ${ordinal}`} className="flex flex-col gap-1.5 border-t pt-2">
      <p className="flex items-center justify-between font-medium">
        Attempt {ordinal}
        {parts > 1 && `, part ${part} of ${parts}`}
        <Badge tone={isAccepted ? 'good' : 'bad'} icon={isAccepted ? CircleCheck : CircleX}>
          {isAccepted ? 'Accepted' : rejected === undefined ? 'Failed' : 'Rejected'}
        </Badge>
      </p>
      {detail && <p className="text-muted [overflow-wrap:anywhere]">{formatSentence(detail)}</p>}
      <Details
        rows={{
          Model: model,
          Validation: validation,
          'Finish reason': finishReason ?? 'not reported',
          'Input tokens': formatReportedTokens(inputTokens),
          'Output tokens': formatReportedTokens(outputTokens),
          Duration: formatDuration(durationMs),
          Cost: cost === undefined ? undefined : formatCost(cost),
        }}
      />
      {rejected && (
        <ExactText label={`Rejected text of attempt ${ordinal}`} text={rejected} className="max-h-40 text-xs" />
      )}
    </section>
  );
}

function Details({ rows }: { rows: Record<string, string | undefined> }) {
  return (
    <dl>
      {Object.entries(rows).map(
        ([name, value]) =>
          value && (
            <div key={name} className="flex gap-2">
              <dt className="w-24 shrink-0 text-faint">{name}</dt>
              <dd className="tabular-nums [overflow-wrap:anywhere]">{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}
