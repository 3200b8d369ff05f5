import { CircleCheck, CircleDashed, CirclePause, CircleX, type LucideIcon, TriangleAlert } from 'lucide-react';
import { type ReactNode, useEffect, useState } from 'react';
import type { SessionStatus, Verification } from '../../shared/api.ts';
import { formatCount } from '../../shared/text.ts';
import { api, subscribe } from '../bridge.ts';
import { copyToClipboard, ExactText } from '../inspector/components.tsx';
import { runWithErrorToast } from '../store.ts';
import { Button } from '../ui/Button.tsx';

/** The circuit breaker's state, ledger verification and the bug report button. */
export function Health({ status }: { status: SessionStatus }) {
  const session = status.session.id;
  const copyReport = () =>
    copyToClipboard(
      () => api.getDiagnosticsReport({ session }),
      'Report copied. It holds no message text, path or secret.',
    );
  return (
    <section aria-label="Health" className="flex shrink-0 flex-col gap-1.5 border-t px-4 py-2.5 text-sm">
      {status.isBreakerOpen ? (
        <StatusLine icon={TriangleAlert} color="text-warn">
          Breaker open: no summary is tried until the next turn or a manual Compact.
        </StatusLine>
      ) : (
        <StatusLine icon={CircleCheck} color="text-good">
          Breaker closed: summaries are allowed.
        </StatusLine>
      )}
      {status.isCompactionPaused && (
        <StatusLine icon={CirclePause} color="text-warn">
          Automatic compaction is paused after your undo.
        </StatusLine>
      )}
      <LedgerCheck session={session} eventCount={status.session.events}>
        <Button size="sm" onClick={copyReport}>
          Copy report
        </Button>
      </LedgerCheck>
    </section>
  );
}

function StatusLine({ icon: Icon, color, children }: { icon: LucideIcon; color: string; children: ReactNode }) {
  return (
    <p role="status" className="flex gap-2 text-muted">
      <Icon className={`mt-0.5 ${color}`} />
      {children}
    </p>
  );
}

/** `children` are additional buttons in the same row. */
function LedgerCheck({ session, eventCount, children }: { session: string; eventCount: number; children: ReactNode }) {
  const [activeCheck, setActiveCheck] = useState<{ job: string; eventCount: number }>();
  const [progressFraction, setProgressFraction] = useState(0);
  const [result, setResult] = useState<Verification & { eventCount: number }>();
  useEffect(() => {
    if (!activeCheck) return;
    const { job, eventCount } = activeCheck;
    const unsubscribe = subscribe((push) => {
      if (push.kind === 'progress' && push.job === job) setProgressFraction(push.done / Math.max(1, push.total));
    });
    let isPending = true;
    runWithErrorToast(async () => {
      try {
        const verification = await api.verifyLedger({ session, job });
        if (isPending) setResult({ ...verification, eventCount });
      } catch (error) {
        if (isPending) throw error;
      } finally {
        if (isPending) setActiveCheck(undefined);
        isPending = false;
      }
    });
    return () => {
      unsubscribe();
      if (isPending) runWithErrorToast(() => api.cancelJob({ job }));
      isPending = false;
    };
  }, [activeCheck, session]);

  const toggleCheck = () => {
    setProgressFraction(0);
    setResult(undefined);
    setActiveCheck(activeCheck ? undefined : { job: crypto.randomUUID(), eventCount });
  };
  return (
    <>
      {!result ? (
        <StatusLine icon={CircleDashed} color="text-faint">
          {activeCheck ? `Checking the ledger… ${Math.round(progressFraction * 100)}%` : 'Ledger not checked yet.'}
        </StatusLine>
      ) : result.ok ? (
        <StatusLine icon={CircleCheck} color="text-good">
          Ledger intact: {formatCount(result.eventCount, 'event')} verified.
        </StatusLine>
      ) : (
        <>
          <StatusLine icon={CircleX} color="text-bad">
            Ledger damaged: {formatCount(result.problems.length, 'problem')}.
          </StatusLine>
          <ExactText label="Problems in the ledger" text={result.problems.join('\n')} className="max-h-24 text-xs" />
        </>
      )}
      <div className="mt-1 flex gap-2">
        <Button size="sm" onClick={toggleCheck}>
          {activeCheck ? 'Cancel check' : 'Check ledger'}
        </Button>
        {children}
      </div>
    </>
  );
}
