import { Archive, Check, Circle, CircleCheck, CircleDot, CircleSlash, ImageIcon, X } from 'lucide-react';
import { useMemo } from 'react';
import stripAnsi from 'strip-ansi';
import type { EventOf, Task } from '../../shared/events.ts';
import { useStatus } from '../queries.ts';
import { Badge } from '../ui/Badge.tsx';
import { Code } from '../ui/Code.tsx';
import { Diff, DiffStat } from '../ui/Diff.tsx';
import { Images } from '../ui/Images.tsx';
import { LongText } from '../ui/LongText.tsx';
import { Scroller } from '../ui/Scroller.tsx';
import { Spinner } from '../ui/States.tsx';
import { deriveDiff } from './call-diff.ts';
import { describeToolCall, formatArguments } from './calls.ts';
import { Disclosure } from './Disclosure.tsx';
import { useExpanded, useFullEvent } from './list-context.ts';
import { CopyEvent, PinEvent } from './MessageActions.tsx';

const INITIAL_TEXT_LENGTH = 4000;
const TASK_ICONS = { pending: Circle, in_progress: CircleDot, done: CircleCheck, cancelled: CircleSlash };

interface Props {
  step?: EventOf<'step'>;
  callId: string;
  result?: EventOf<'result'>;
  /** Set when the tool call has no result. */
  pendingState?: 'running' | 'never';
  isArchived?: boolean;
  isRevealed: boolean;
}

export function ToolCard({ callId, pendingState, isArchived, isRevealed, ...events }: Props) {
  const cwd = useStatus((status) => status.session.cwd) ?? null;
  const [isOpen, toggleOpen] = useExpanded(`${(events.result ?? events.step)?.seq} ${callId}`, isRevealed);
  const effects = events.result?.effects ?? [];
  const change = effects.filter((effect) => effect.kind === 'file').find((file) => file.change !== 'read')?.change;
  const shouldDeriveDiff = change !== undefined && events.result?.diff === undefined;
  // The header's line counts require the untruncated diff.
  const { fullEvent: step } = useFullEvent(events.step, isOpen || shouldDeriveDiff);
  const { fullEvent: result, error } = useFullEvent(events.result, isOpen || !!events.result?.diff?.endsWith('…'));
  const toolCall = step?.parts.filter((part) => part.type === 'call').find(({ id }) => id === callId);
  const storedDiff = result?.diff;
  const diff = useMemo(
    () => (shouldDeriveDiff && toolCall ? deriveDiff(toolCall, change === 'created') : storedDiff),
    [shouldDeriveDiff, toolCall, change, storedDiff],
  );
  // Only the truncated step has call descriptions.
  const displayCall = events.step?.parts.filter((part) => part.type === 'call').find(({ id }) => id === callId);
  const { icon, subject, language } = describeToolCall(displayCall, effects, cwd);
  const exitCode = effects.find((effect) => effect.kind === 'command')?.exitCode;
  const tasks = effects.find((effect) => effect.kind === 'tasks')?.tasks;

  const badges = (
    <>
      {diff && <DiffStat diff={diff} />}
      {!!result?.images?.length && <Badge icon={ImageIcon}>{result.images.length}</Badge>}
      {exitCode === 0 && !result?.isError && (
        <span className="flex shrink-0 items-center gap-0.5 text-faint text-xs">
          <Check className="size-3" /> exit 0
        </span>
      )}
      {(!!exitCode || result?.isError) && (
        <Badge tone="bad" icon={X}>
          {exitCode ? `exit ${exitCode}` : 'failed'}
        </Badge>
      )}
      {isArchived && (
        <Badge icon={Archive} title="The model gets a short stub, and can recall the rest">
          archived
        </Badge>
      )}
      {pendingState === 'running' && <Spinner />}
      {pendingState === 'never' && <Badge>no result</Badge>}
    </>
  );

  return (
    <Disclosure
      isMonospace
      icon={icon}
      name={result?.tool ?? toolCall?.tool ?? ''}
      subject={subject}
      badges={badges}
      isOpen={isOpen}
      onToggle={toggleOpen}
    >
      {isOpen && (
        <>
          {tasks && <Tasks tasks={tasks} />}
          {diff && (
            <Scroller className="max-h-96">
              <Diff diff={diff} />
            </Scroller>
          )}
          {toolCall && !tasks && !diff && <Text text={formatArguments(toolCall)} className="bg-sunken" />}
          {result && !tasks && (
            <Text text={stripAnsi(result.fullOutput ?? result.output)} language={change ? undefined : language} />
          )}
          {result?.images && (
            <div className="px-3 py-1">
              <Images images={result.images} />
            </div>
          )}
          {error && <p className="px-3 py-1 text-bad">Only the start could be loaded: {error.message}</p>}
          {result && (
            <div className="flex items-center gap-0.5 py-0.5 pr-1 pl-3">
              <span className="mr-auto text-faint text-xs">Event {result.seq}</span>
              <PinEvent seq={result.seq} />
              <CopyEvent seq={result.seq} />
            </div>
          )}
        </>
      )}
    </Disclosure>
  );
}

export function Text({ text, language, className }: { text: string; language?: string; className?: string }) {
  if (!text.trim()) return null;
  return (
    <div className={className}>
      <LongText text={text} initialLength={INITIAL_TEXT_LENGTH}>
        {(visibleText) => (
          <Code isFrameless text={visibleText} language={language} className="max-h-80 -outline-offset-2" />
        )}
      </LongText>
    </div>
  );
}

function Tasks({ tasks }: { tasks: Task[] }) {
  return (
    <ul className="px-3 py-2">
      {tasks.map(({ title, status }, index) => {
        const Icon = TASK_ICONS[status];
        return (
          // biome-ignore lint/suspicious/noArrayIndexKey: tasks are never reordered
          <li key={index} className="flex gap-2 py-0.5">
            <Icon role="img" aria-label={status.replace('_', ' ')} className="mt-[3px] text-faint" />
            {title}
          </li>
        );
      })}
    </ul>
  );
}
