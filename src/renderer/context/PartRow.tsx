import { useQuery } from '@tanstack/react-query';
import type { ContextPart, SessionInfo } from '../../shared/api.ts';
import { collapseWhitespace, formatTokens, truncateText } from '../../shared/text.ts';
import { api } from '../bridge.ts';
import { EventLink, ExactText, getRowClass, QueryView, RowButton } from '../inspector/components.tsx';
import { loadEvent } from '../inspector/events.ts';
import { CONTEXT_KIND_STYLES } from '../meter/kinds.ts';
import { describeToolCall } from '../transcript/calls.ts';

const MAX_SUBJECT_LENGTH = 160;

/**
 * Returns the text that distinguishes parts with the same label: a tool call's path or command, or the start of a
 * message.
 */
async function loadSubject({ id, cwd }: SessionInfo, { kind, seq }: ContextPart): Promise<string> {
  if (seq === undefined || kind === 'summary' || kind === 'appendix') return '';
  const { event, step } = await loadEvent(id, seq);
  if (event.type === 'result') {
    const toolCall = step?.parts.filter((part) => part.type === 'call').find((part) => part.id === event.callId);
    return describeToolCall(toolCall, event.effects ?? [], cwd).subject;
  }
  const textSource = event.type === 'step' ? event.parts.find((part) => part.type === 'text') : event;
  return textSource && 'text' in textSource
    ? collapseWhitespace(truncateText(textSource.text, MAX_SUBJECT_LENGTH))
    : '';
}

interface Props {
  session: SessionInfo;
  item: ContextPart;
  /** The part's tokens as a fraction of the largest part's. */
  fraction: number;
  isOpen: boolean;
  tabIndex: number;
  onToggle(): void;
}

export function PartRow({ session, item, fraction, isOpen, tabIndex, onToggle }: Props) {
  const { data: subject } = useQuery({
    queryKey: ['once', session.id, 'subject', item.kind, item.seq],
    queryFn: () => loadSubject(session, item),
  });
  const { label, color } = CONTEXT_KIND_STYLES[item.kind];
  return (
    <div className={getRowClass(isOpen)}>
      <RowButton
        isOpen={isOpen}
        tabIndex={tabIndex}
        title={`${item.label} ${subject ?? ''}`}
        onClick={onToggle}
        className="flex h-7 w-full items-center gap-2 rounded-lg px-2 text-left text-sm"
      >
        <span className="min-w-0 flex-1 truncate text-faint">
          <span className="text-ink">{item.label}</span> {subject}
        </span>
        <span className="flex w-9 shrink-0 justify-end">
          <span className="h-1.5 min-w-1.5 rounded-full" style={{ width: `${fraction * 100}%`, background: color }} />
        </span>
        <span className="w-8 shrink-0 text-right text-muted tabular-nums">{formatTokens(item.tokens)}</span>
      </RowButton>
      {isOpen && (
        <div className="flex flex-col gap-1 px-2 pb-1">
          <PartText session={session.id} part={item} />
          <div className="flex h-6 items-center justify-between text-faint text-sm">
            {label}
            {item.seq !== undefined && <EventLink seq={item.seq} />}
          </div>
        </div>
      )}
    </div>
  );
}

function PartText({ session, part }: { session: string; part: ContextPart }) {
  const query = useQuery({
    queryKey: ['history', session, 'partText', part.key],
    queryFn: () => api.getContextPartText({ session, key: part.key }),
  });
  return (
    <QueryView query={query}>
      {(text) =>
        text === null ? (
          <p className="py-1 text-faint text-sm">This part has just left the request.</p>
        ) : (
          <ExactText label="Exact text" text={text} className="max-h-64 text-xs" />
        )
      }
    </QueryView>
  );
}
