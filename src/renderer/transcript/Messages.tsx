import { Bot, Brain, Pin } from 'lucide-react';
import type { EventOf } from '../../shared/events.ts';
import { collapseWhitespace, truncateText } from '../../shared/text.ts';
import { usePin } from '../inspector/usePin.ts';
import { Badge } from '../ui/Badge.tsx';
import { splitIntoBlocks } from '../ui/blocks.ts';
import { Images } from '../ui/Images.tsx';
import { LongText } from '../ui/LongText.tsx';
import { Markdown } from '../ui/Markdown.tsx';
import { Disclosure } from './Disclosure.tsx';
import { useExpanded, useFullEvent } from './list-context.ts';
import { MessageActions } from './MessageActions.tsx';
import { Text } from './ToolCard.tsx';

const INITIAL_USER_TEXT_LENGTH = 1200;
const INITIAL_RESPONSE_LENGTH = 16_000;
const MAX_PREVIEW_LENGTH = 200;

interface Props<Type extends 'user' | 'step'> {
  event: EventOf<Type>;
  isCompacted: boolean;
  isRevealed: boolean;
}

export function Prose({ text }: { text: string }) {
  return (
    <div className="space-y-2.5">
      {splitIntoBlocks(text).map((block, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: blocks are never reordered
        <Markdown key={index} text={block} />
      ))}
    </div>
  );
}

function PinnedBadge({ seq }: { seq: number }) {
  const [isPinned] = usePin({ source: seq });
  return (
    isPinned && (
      <Badge tone="accent" icon={Pin}>
        Pinned
      </Badge>
    )
  );
}

export function UserMessage({ event, isCompacted, isRevealed }: Props<'user'>) {
  const [isOpen, toggleOpen] = useExpanded(String(event.seq), isRevealed);
  const { fullEvent } = useFullEvent(event, isOpen || !event.harness);
  if (event.harness) {
    const subject = collapseWhitespace(truncateText(event.text, MAX_PREVIEW_LENGTH));
    return (
      <Disclosure icon={Bot} name="Harness" subject={subject} isOpen={isOpen} onToggle={toggleOpen}>
        <Text text={fullEvent.text} />
        {fullEvent.images && <Images images={fullEvent.images} />}
      </Disclosure>
    );
  }
  return (
    <article
      aria-label="You"
      className="group/message relative -mx-1.5 mt-4 mb-2 rounded-lg border bg-sunken px-3 py-2"
    >
      <header className="flex h-5 items-center gap-1.5 font-medium text-faint text-sm">
        You
        {event.midTurn && <span className="font-normal">· during the turn</span>}
        {isCompacted && <span className="font-normal">· compacted</span>}
        <PinnedBadge seq={event.seq} />
      </header>
      <div className="text-md">
        <LongText text={fullEvent.text} initialLength={isRevealed ? INITIAL_RESPONSE_LENGTH : INITIAL_USER_TEXT_LENGTH}>
          {(visibleText) => <p className="whitespace-pre-wrap [overflow-wrap:anywhere]">{visibleText}</p>}
        </LongText>
      </div>
      {fullEvent.images && <Images images={fullEvent.images} />}
      <MessageActions event={event} isCompacted={isCompacted} />
    </article>
  );
}

export function Reasoning({ id, text, isRevealed = false }: { id: string; text: string; isRevealed?: boolean }) {
  const [isOpen, toggleOpen] = useExpanded(id, isRevealed);
  const subject = isOpen ? '' : collapseWhitespace(truncateText(text, MAX_PREVIEW_LENGTH)).replace(/\*\*|`/g, '');
  return (
    <Disclosure icon={Brain} name="Reasoning" subject={subject} isOpen={isOpen} onToggle={toggleOpen}>
      <div className="px-3 py-2 text-muted">
        <LongText text={text} initialLength={INITIAL_RESPONSE_LENGTH}>
          {(visibleText) => <Prose text={visibleText} />}
        </LongText>
      </div>
    </Disclosure>
  );
}

export function AssistantMessage({ event, isCompacted, isRevealed }: Props<'step'>) {
  const { fullEvent } = useFullEvent(
    event,
    event.parts.some((part) => part.type !== 'call' && part.text.endsWith('…')),
  );
  const joinParts = (type: 'text' | 'reasoning') =>
    fullEvent.parts.flatMap((part) => (part.type === type && part.text.trim() ? [part.text] : [])).join('\n\n');
  const [reasoning, text] = [joinParts('reasoning'), joinParts('text')];
  return (
    <>
      {reasoning && <Reasoning id={`${event.seq} reasoning`} text={reasoning} isRevealed={isRevealed} />}
      {text && (
        <article aria-label="Agent" className="group/message relative py-1.5 text-md">
          <PinnedBadge seq={event.seq} />
          <LongText text={text} initialLength={INITIAL_RESPONSE_LENGTH}>
            {(visibleText) => <Prose text={visibleText} />}
          </LongText>
          <MessageActions event={event} isCompacted={isCompacted} />
        </article>
      )}
    </>
  );
}
