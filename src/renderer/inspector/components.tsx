import type { UseQueryResult } from '@tanstack/react-query';
import { clsx } from 'clsx';
import { ArrowUpRight } from 'lucide-react';
import type { ComponentProps, ReactNode } from 'react';
import { formatNumber, formatTokens } from '../../shared/text.ts';
import { revealEvent, runWithErrorToast, showToast } from '../store.ts';
import { Button } from '../ui/Button.tsx';
import { CopyButton } from '../ui/CopyButton.tsx';
import { LongText } from '../ui/LongText.tsx';
import { Scroller } from '../ui/Scroller.tsx';
import { ErrorState, Loading } from '../ui/States.tsx';

/** Laying out more characters at once would block the UI thread. */
const INITIAL_TEXT_LENGTH = 20_000;

export function QueryView<T>({ query, children }: { query: UseQueryResult<T>; children(data: T): ReactNode }) {
  if (query.error) return <ErrorState error={query.error.message} onRetry={() => query.refetch()} />;
  return query.data === undefined ? <Loading /> : children(query.data);
}

/** The class names of an expandable row. */
export const getRowClass = (isOpen: boolean) =>
  clsx(
    'group rounded-lg border',
    isOpen ? 'mb-1 border-line-strong bg-raised shadow-card' : 'border-transparent hover:bg-hover',
  );

/** The button that expands a row. The arrow keys move the focus between these buttons. */
export function RowButton({ isOpen, ...rest }: ComponentProps<'button'> & { isOpen: boolean }) {
  return <button type="button" data-row aria-expanded={isOpen} {...rest} />;
}

export function EventLink({ seq }: { seq: number }) {
  return (
    <Button size="sm" variant="ghost" icon={ArrowUpRight} onClick={() => revealEvent(seq)}>
      Show event {formatNumber(seq)}
    </Button>
  );
}

export function TokenChange({ before, after }: { before?: number; after?: number }) {
  if (before === undefined) return null;
  const tokenCounts = after === undefined || after === before ? [before] : [before, after];
  return (
    <span className="whitespace-nowrap tabular-nums" title={`${tokenCounts.map(formatNumber).join(' → ')} tokens`}>
      {tokenCounts.map(formatTokens).join(' → ')}
    </span>
  );
}

/** Displays `text` verbatim, with a copy button. */
export function ExactText({ label, text, className }: { label: string; text: string; className?: string }) {
  return (
    <div className="relative flex min-h-0 flex-col rounded-md border bg-sunken">
      <Scroller label={label} className={clsx('py-2 pr-8 pl-2.5', className)}>
        <LongText text={text} initialLength={INITIAL_TEXT_LENGTH}>
          {(visibleText) => <pre className="whitespace-pre-wrap [overflow-wrap:anywhere]">{visibleText}</pre>}
        </LongText>
      </Scroller>
      <CopyButton text={text} label="Copy text" className="absolute top-1 right-2" />
    </div>
  );
}

export function copyToClipboard(getText: () => string | Promise<string>, confirmation: string): void {
  runWithErrorToast(async () => {
    await navigator.clipboard.writeText(await getText());
    showToast(confirmation);
  });
}
