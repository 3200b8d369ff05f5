import { clsx } from 'clsx';
import { type ReactNode, useEffect, useState } from 'react';
import { CopyButton } from './CopyButton.tsx';

/** Longer code is not highlighted, because that would block the UI thread. */
const MAX_HIGHLIGHTED_LENGTH = 8000;

function useHighlighted(text: string, language: string | undefined): ReactNode {
  const [result, setResult] = useState<{ text: string; nodes: ReactNode }>();
  useEffect(() => {
    if (!language || text.length > MAX_HIGHLIGHTED_LENGTH) return;
    let isCurrent = true;
    import('./highlight.ts').then(({ highlightCode }) => {
      requestIdleCallback(() => isCurrent && setResult({ text, nodes: highlightCode(text, language) }));
    });
    return () => {
      isCurrent = false;
    };
  }, [text, language]);
  return result?.text === text ? result.nodes : null;
}

interface Props {
  text: string;
  /** A language's name or a file extension. */
  language?: string;
  /** Omits the border and the Copy button, for use inside a card. */
  isFrameless?: boolean;
  /** Applies to the scroll container, so a class such as `max-h-64` limits its height. */
  className?: string;
  /** Rendered instead of `text`, when the caller supplies markup. */
  children?: ReactNode;
}

export function Code({ text, language, isFrameless, className, children }: Props) {
  const highlightedNodes = useHighlighted(text, children ? undefined : language);
  return (
    <div className={clsx('group/code relative min-w-0', !isFrameless && 'rounded-lg border bg-sunken')}>
      <pre
        tabIndex={className?.includes('max-h') ? 0 : undefined}
        className={clsx('overflow-y-auto whitespace-pre-wrap px-3 py-2 text-sm [overflow-wrap:anywhere]', className)}
      >
        <code>{children ?? highlightedNodes ?? text}</code>
      </pre>
      {!isFrameless && (
        <CopyButton
          text={text}
          label="Copy code"
          className="absolute top-1.5 right-1.5 bg-sunken opacity-0 focus-visible:opacity-100 group-hover/code:opacity-100"
        />
      )}
    </div>
  );
}
