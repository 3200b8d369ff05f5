import { clsx } from 'clsx';
import { CircleAlert, LoaderCircle, type LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import { Button } from './Button.tsx';

const CENTERED_CLASS = 'flex h-full min-h-24 flex-col items-center justify-center gap-1 p-6 text-center';

export function Spinner({ className }: { className?: string }) {
  return <LoaderCircle className={clsx('animate-spin text-faint', className)} />;
}

interface EmptyProps {
  icon?: LucideIcon;
  title: string;
  action?: ReactNode;
  children?: ReactNode;
}

export function Empty({ icon: Icon, title, action, children }: EmptyProps) {
  return (
    <div className={CENTERED_CLASS}>
      {Icon && (
        <span className="mb-2 grid size-9 shrink-0 place-items-center rounded-lg border bg-raised text-faint shadow-card">
          <Icon className="size-4" />
        </span>
      )}
      <p className="font-medium">{title}</p>
      {children && <div className="max-w-80 text-faint [overflow-wrap:anywhere]">{children}</div>}
      {action && <div className="mt-3 flex gap-2">{action}</div>}
    </div>
  );
}

export function Loading({ label = 'Loading…' }: { label?: string }) {
  return (
    <div role="status" className={clsx(CENTERED_CLASS, 'animate-linger gap-2 text-faint')}>
      <Spinner />
      {label}
    </div>
  );
}

interface ErrorProps {
  title?: string;
  error: string;
  onRetry?(): void;
}

export function ErrorState({ title = 'This could not be loaded', error, onRetry }: ErrorProps) {
  return (
    <div role="alert" className="h-full">
      <Empty icon={CircleAlert} title={title} action={onRetry && <Button onClick={onRetry}>Try again</Button>}>
        {error}
      </Empty>
    </div>
  );
}
