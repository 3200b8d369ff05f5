import { clsx } from 'clsx';
import {
  Eye,
  FileDiff,
  GitBranch,
  ListTodo,
  type LucideIcon,
  MessageSquare,
  Pin,
  PinOff,
  Scale,
  Terminal,
} from 'lucide-react';
import { EventLink, getRowClass, RowButton } from '../inspector/components.tsx';
import { usePin } from '../inspector/usePin.ts';
import { Badge } from '../ui/Badge.tsx';
import { IconButton } from '../ui/Button.tsx';
import { getBaseName } from '../ui/format.ts';
import { Evidence } from './Evidence.tsx';
import { type Fact, type FactKind, isProblem } from './facts.ts';
import { AUDIT_STATUS_STYLES } from './labels.ts';

const FACT_KIND_STYLES: Record<FactKind, { icon: LucideIcon; isMonospace?: true }> = {
  check: { icon: Terminal, isMonospace: true },
  process: { icon: Terminal, isMonospace: true },
  task: { icon: ListTodo },
  file: { icon: FileDiff, isMonospace: true },
  read: { icon: Eye, isMonospace: true },
  git: { icon: GitBranch, isMonospace: true },
  rule: { icon: Scale },
  said: { icon: MessageSquare },
};

interface Props {
  session: string;
  fact: Fact;
  isOpen: boolean;
  tabIndex: number;
  onToggle(): void;
}

export function FactRow({ session, fact, isOpen, tabIndex, onToggle }: Props) {
  const { icon: Icon } = FACT_KIND_STYLES[fact.kind];
  const status = fact.finding && AUDIT_STATUS_STYLES[fact.finding.status];
  const hasProblem = isProblem(fact);
  return (
    <div className={clsx(getRowClass(isOpen), isOpen && '!border-accent')}>
      <div className="flex items-start pr-1">
        <RowButton
          isOpen={isOpen}
          tabIndex={tabIndex}
          onClick={onToggle}
          className="flex min-w-0 flex-1 gap-2 rounded-lg py-1.5 pr-1.5 pl-2 text-left"
        >
          <Icon className="mt-[3px] text-faint" />
          <span className="min-w-0 flex-1">
            <span className="flex items-start gap-2">
              <span className="flex min-w-0 flex-1 items-start gap-2">
                <Title fact={fact} isBold={hasProblem} shouldWrap={isOpen || hasProblem} />
                {!hasProblem && (
                  <span className={clsx('truncate text-sm leading-5', fact.errors?.length ? 'text-bad' : 'text-faint')}>
                    {fact.state}
                  </span>
                )}
              </span>
              {status && (
                <Badge
                  tone={status.tone}
                  icon={status.icon}
                  title={status.description}
                  className={clsx('mt-px', !hasProblem && '!bg-transparent')}
                >
                  {status.label}
                </Badge>
              )}
            </span>
            {(hasProblem || isOpen) && <span className="block text-muted text-sm">{fact.finding?.detail}</span>}
            {hasProblem && !isOpen && fact.errors?.[0] && (
              <span className="mt-1 block truncate border-bad/50 border-l-2 pl-2 font-mono text-faint text-xs">
                {fact.errors[0]}
              </span>
            )}
          </span>
        </RowButton>
        {fact.pin ? (
          <PinButton fact={fact} pin={fact.pin} isHiddenUntilHover={!hasProblem && !isOpen} tabIndex={tabIndex} />
        ) : (
          <span className="w-6" />
        )}
      </div>
      {isOpen && fact.seq !== undefined && (
        <div className="flex flex-col gap-1 px-2 pb-1">
          <Evidence session={session} seq={fact.seq} />
          <div className="flex justify-end">
            <EventLink seq={fact.seq} />
          </div>
        </div>
      )}
    </div>
  );
}

/** When a path overflows, its directory is truncated before its file name. */
function Title({ fact: { kind, title }, isBold, shouldWrap }: { fact: Fact; isBold: boolean; shouldWrap: boolean }) {
  const isPath = kind === 'file' || kind === 'read';
  const directory = isPath ? title.slice(0, title.lastIndexOf(getBaseName(title))) : '';
  return (
    <span
      title={title}
      className={clsx('flex max-w-full shrink-0 leading-5', FACT_KIND_STYLES[kind].isMonospace && 'font-mono text-sm')}
    >
      {directory && <span className="truncate text-faint">{directory}</span>}
      <span
        className={clsx(
          'max-w-full shrink-0',
          isBold && 'font-medium',
          shouldWrap ? '[overflow-wrap:anywhere]' : 'truncate',
        )}
      >
        {title.slice(directory.length)}
      </span>
    </span>
  );
}

interface PinProps {
  fact: Fact;
  pin: NonNullable<Fact['pin']>;
  /** Visible only on hover or focus. */
  isHiddenUntilHover: boolean;
  tabIndex: number;
}

function PinButton({ fact, pin, isHiddenUntilHover, tabIndex }: PinProps) {
  const [isPinned, togglePin] = usePin(pin);
  return (
    <IconButton
      size="sm"
      icon={isPinned ? PinOff : Pin}
      label={`${isPinned ? 'Unpin' : 'Pin'} ${fact.title}`}
      title={isPinned ? 'Unpin' : 'Pin: keep it in every request'}
      variant={isPinned ? 'primary' : 'ghost'}
      tabIndex={tabIndex}
      onClick={togglePin}
      className={clsx(
        'mt-1',
        isHiddenUntilHover && !isPinned && 'opacity-0 group-focus-within:opacity-100 group-hover:opacity-100',
      )}
    />
  );
}
