import { clsx } from 'clsx';
import { Copy, Lock } from 'lucide-react';
import type { CheckpointView } from '../../shared/api.ts';
import { formatCount, formatNumber } from '../../shared/text.ts';
import { copyToClipboard, TokenChange } from '../inspector/components.tsx';
import { Button } from '../ui/Button.tsx';
import { VERDICT_STYLES } from './labels.ts';

function getAdvice({ id, author, isActive, isUndone, isEncrypted, verdict: { counts } }: CheckpointView): string {
  const hasFalseClaims = counts.contradicted + counts.unsupported > 0;
  if (id === 0) return 'Nothing changes until you apply it.';
  if (isUndone) return 'It was undone, so the model does not get it.';
  if (isEncrypted) return 'If you continue here, Pleat does not build on it.';
  if (!hasFalseClaims && counts.missing === 0) return '';
  if (author === 'imported') return 'Hand the facts back to that agent, or continue here with them.';
  if (!isActive) return 'It is not the active checkpoint.';
  return hasFalseClaims
    ? 'Edit or regenerate the summary, so that the model is not misled.'
    : 'Pin a fact to keep it through every compaction.';
}

export function Verdict({ view, onShowCompactedEvents }: { view: CheckpointView; onShowCompactedEvents(): void }) {
  const { icon, text, fill } = VERDICT_STYLES[view.verdict.severity];
  const Icon = view.isEncrypted ? Lock : icon;
  return (
    <div className="flex shrink-0 items-center gap-3 px-4 pt-4 pb-2">
      <span className={clsx('grid size-9 shrink-0 place-items-center self-start rounded-lg', text, fill)}>
        <Icon className="!size-[18px]" />
      </span>
      <div className="-mt-1 min-w-0 flex-1">
        <h2 className="font-semibold text-lg tracking-[-0.01em]">{view.verdict.text}</h2>
        <p className="text-muted">
          <button
            type="button"
            onClick={onShowCompactedEvents}
            className="underline decoration-line-strong underline-offset-4 hover:text-ink"
          >
            {formatCount(view.through - view.from + 1, 'event')} compacted
            {view.tokensBefore !== undefined && (
              <>
                {view.tokensAfter === undefined ? ' at ' : ', '}
                <TokenChange before={view.tokensBefore} after={view.tokensAfter} /> tokens
              </>
            )}
          </button>
          .{' '}
          {view.unreadThrough &&
            `The summarizer did not read events up to ${formatNumber(view.unreadThrough)}: only the facts cover them. `}
          {getAdvice(view)}
        </p>
      </div>
      {view.missingText && (
        <Button
          icon={Copy}
          variant={view.author === 'imported' ? 'primary' : 'secondary'}
          onClick={() =>
            copyToClipboard(() => view.missingText, 'Copied. Paste it into the agent that lost these facts.')
          }
        >
          {view.isEncrypted || view.verdict.counts.missing > 0 ? 'Copy missing facts' : 'Copy corrections'}
        </Button>
      )}
    </div>
  );
}
