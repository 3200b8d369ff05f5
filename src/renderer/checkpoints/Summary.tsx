import { clsx } from 'clsx';
import { createContext, type KeyboardEvent, memo, type ReactNode, useContext, useEffect, useMemo, useRef } from 'react';
import type { ExtraProps, Options } from 'react-markdown';
import type { AuditStatus, Finding } from '../../shared/facts.ts';
import { Badge } from '../ui/Badge.tsx';
import { splitIntoBlocks } from '../ui/blocks.ts';
import { Markdown } from '../ui/Markdown.tsx';
import { Scroller } from '../ui/Scroller.tsx';
import { AUDIT_STATUS_STYLES } from './labels.ts';
import { type ClaimSegment, markClaims } from './marks.ts';

const FALSE_CLAIM_CLASS = 'bg-bad-soft text-bad underline decoration-bad decoration-wavy';
const STATUS_CLASSES: Record<AuditStatus, string> = {
  mentioned: 'bg-transparent text-inherit underline decoration-good/50 decoration-[1.5px] hover:bg-good-soft',
  missing: 'bg-warn-soft text-warn',
  unsupported: FALSE_CLAIM_CLASS,
  contradicted: FALSE_CLAIM_CLASS,
};

interface HighlightState {
  findings: Finding[];
  selectedIndex?: number;
  isProblemsOnly: boolean;
  onSelect(findingIndex: number, isKeyboardEvent: boolean): void;
}

/** Passes the selection to the marks without a change of props, so that the Markdown is parsed only once. */
const HighlightContext = createContext<HighlightState>({ findings: [], isProblemsOnly: false, onSelect() {} });

function Claim({ node, children }: ExtraProps & { children?: ReactNode }) {
  const { findings, selectedIndex, isProblemsOnly, onSelect } = useContext(HighlightContext);
  const segment = node?.data as ClaimSegment;
  const index = segment.findings[0] as number;
  const { status, subject, detail } = findings[index] as Finding;
  const isProblem = status !== 'mentioned';
  if (isProblemsOnly && !isProblem) return children;

  const isSelected = selectedIndex !== undefined && segment.findings.includes(selectedIndex);
  const { label, icon, tone } = AUDIT_STATUS_STYLES[status];
  const handleKeyDown = (event: KeyboardEvent) => {
    if (event.key !== 'Enter' && event.key !== ' ') return;
    event.preventDefault();
    onSelect(index, true);
  };
  return (
    <>
      {/* biome-ignore lint/a11y/useKeyWithClickEvents: the badge below and the fact list provide keyboard access */}
      <mark
        data-selected={isSelected || undefined}
        title={`${label}: ${detail}`}
        onClick={() => onSelect(index, false)}
        className={clsx(
          'cursor-pointer py-px underline-offset-4 [text-decoration-skip-ink:none]',
          isSelected
            ? 'bg-accent-fill text-on-accent shadow-[0_0_0_2px_var(--color-accent-fill)]'
            : STATUS_CLASSES[status],
        )}
      >
        {children}
      </mark>
      {isProblem && segment.isLast && (
        <Badge
          role="button"
          tabIndex={0}
          aria-label={`${label}: ${subject}`}
          tone={tone}
          icon={icon}
          onClick={() => onSelect(index, false)}
          onKeyDown={handleKeyDown}
          className="mr-0.5 ml-1.5 cursor-pointer select-none align-[-1.5px]"
        >
          {label}
        </Badge>
      )}
    </>
  );
}

// Links are disabled, because their text can contain a clickable claim.
const COMPONENTS: Options['components'] = {
  mark: Claim,
  a: ({ href, children }) => <span title={href}>{children}</span>,
};

const Block = memo(function Block(block: Parameters<typeof markClaims>[0]) {
  return (
    <Markdown
      text={block.source}
      rehypePlugins={[[markClaims, block]]}
      components={COMPONENTS}
      className="-mx-3 max-w-[80ch] px-3 py-1.5 [contain-intrinsic-size:auto_480px] [content-visibility:auto]"
    />
  );
});

interface Props extends HighlightState {
  text: string;
  /** Scrolls the selected claim into view. False when the claim itself was clicked. */
  shouldScrollToSelection: boolean;
}

export function Summary({ text, shouldScrollToSelection, ...highlightState }: Props) {
  const { findings, selectedIndex } = highlightState;
  const rootRef = useRef<HTMLElement>(null);
  const blocks = useMemo(() => {
    let endOffset = 0;
    return splitIntoBlocks(text).map((source) => {
      endOffset += source.length;
      return { source, from: endOffset - source.length };
    });
  }, [text]);
  useEffect(() => {
    if (shouldScrollToSelection && selectedIndex !== undefined)
      rootRef.current?.querySelector('[data-selected]')?.scrollIntoView({ block: 'center' });
  }, [shouldScrollToSelection, selectedIndex]);
  return (
    <Scroller
      ref={rootRef}
      label="Summary"
      className="flex-1 px-4 py-2.5 leading-[22px] [&_code:has(mark)]:bg-transparent [&_code:has(mark)]:p-0"
    >
      <HighlightContext value={highlightState}>
        {blocks.map((block) => (
          <Block key={block.from} {...block} findings={findings} />
        ))}
      </HighlightContext>
    </Scroller>
  );
}
