import { CircleAlert, Info, TriangleAlert, X } from 'lucide-react';
import { useEffect } from 'react';
import { usePreferences } from '../preferences.ts';
import { cancelImport } from '../sessions/imports.ts';
import { runWithErrorToast, type Toast, useApp } from '../store.ts';
import { Button, IconButton } from '../ui/Button.tsx';
import { Scroller } from '../ui/Scroller.tsx';
import { Spinner } from '../ui/States.tsx';

/** Warnings and errors stay until they are dismissed. */
const INFO_TIMEOUT_MS = 5000;
const CARD_CLASS =
  'pointer-events-auto flex animate-appear gap-2 rounded-lg border border-line-strong bg-raised py-2 pr-1.5 pl-3 shadow-pop';

const ICONS = {
  info: <Info className="mt-[5px] text-faint" />,
  warning: <TriangleAlert className="mt-[5px] text-warn" />,
  error: <CircleAlert className="mt-[5px] text-bad" />,
};

const dismissToast = (id: number) =>
  useApp.setState(({ toasts }) => ({ toasts: toasts.filter((toast) => toast.id !== id) }));

export function Toasts() {
  const toasts = useApp((app) => app.toasts);
  const jobs = useApp((app) => app.importJobs);
  // Without the inspector, toasts in the bottom corner would cover Send and Compact.
  const positionClass = usePreferences((state) => (state.inspectorOpen ? 'bottom-3' : 'top-14'));
  return (
    <section
      aria-label="Notifications"
      aria-live="polite"
      className={`pointer-events-none fixed right-2.5 z-50 flex w-[270px] flex-col gap-2 xl:w-80 ${positionClass}`}
    >
      {toasts.map((toast) => (
        <ToastCard key={toast.id} toast={toast} />
      ))}
      {jobs.map(({ id, name, fraction }) => (
        <div key={id} className={`${CARD_CLASS} items-center`}>
          <Spinner />
          <div className="min-w-0 flex-1">
            <p className="truncate">Importing {name}</p>
            <div
              role="progressbar"
              aria-label="Import"
              aria-valuenow={fraction && Math.round(fraction * 100)}
              className="my-1 h-1 rounded-full bg-selected"
            >
              <div className="h-full rounded-full bg-accent" style={{ width: `${(fraction ?? 0) * 100}%` }} />
            </div>
          </div>
          <Button size="sm" onClick={() => runWithErrorToast(() => cancelImport(id))}>
            Cancel
          </Button>
        </div>
      ))}
    </section>
  );
}

function ToastCard({ toast: { id, text, tone, details, action } }: { toast: Toast }) {
  useEffect(() => {
    if (tone !== 'info') return;
    const timer = setTimeout(() => dismissToast(id), INFO_TIMEOUT_MS);
    return () => clearTimeout(timer);
  }, [id, tone]);

  return (
    <div role={tone === 'error' ? 'alert' : 'status'} className={CARD_CLASS}>
      {ICONS[tone]}
      <div className="min-w-0 flex-1 py-0.5 [overflow-wrap:anywhere]">
        <p className={details && 'font-medium'}>{text}</p>
        {details && (
          <Scroller className="mt-0.5 max-h-32 whitespace-pre-line text-muted text-sm">{details.join('\n')}</Scroller>
        )}
        {action && (
          <Button
            size="sm"
            className="mt-1.5"
            onClick={() => {
              dismissToast(id);
              action.run();
            }}
          >
            {action.label}
          </Button>
        )}
      </div>
      <IconButton size="sm" icon={X} label="Dismiss" onClick={() => dismissToast(id)} />
    </div>
  );
}
