import { useQuery } from '@tanstack/react-query';
import { type LucideIcon, Pin, RotateCcw, Scale, X } from 'lucide-react';
import type { SessionStatus } from '../../shared/api.ts';
import { truncateText } from '../../shared/text.ts';
import { api } from '../bridge.ts';
import { Heading } from '../inspector/Rows.tsx';
import { revealEvent, runInOpenSession } from '../store.ts';
import { IconButton } from '../ui/Button.tsx';

/** More characters than the three lines of a row can display. */
const MAX_PREVIEW_LENGTH = 240;

/** Pins and standing rules, which every request includes regardless of compactions. */
export function PinsAndRules({ status: { pins, session } }: { status: SessionStatus }) {
  const rules =
    useQuery({ queryKey: ['history', session.id, 'rules'], queryFn: () => api.listRules({ session: session.id }) })
      .data ?? [];
  const { active: activeRules = [], revoked: revokedRules = [] } = Object.groupBy(rules, ({ status }) => status);
  return (
    <section
      aria-label="Kept through every compaction"
      tabIndex={-1}
      className="!outline-none max-h-[40%] shrink-0 overflow-y-auto border-t px-2 pb-3"
    >
      <Heading title="Kept through every compaction" count={pins.length + activeRules.length || undefined} />
      {pins.length + rules.length === 0 && (
        <p className="px-2 text-faint text-sm">
          Pin a message or a fact to keep it here. Standing rules that you type are added by themselves.
        </p>
      )}
      <ul>
        {pins.map(({ seq, source, text }) => (
          <Item
            key={seq}
            icon={Pin}
            kind="Pin"
            text={text}
            seq={source ?? seq}
            actionLabel="Unpin"
            onAction={() => runInOpenSession((session) => api.removePin({ session, pin: seq }))}
          />
        ))}
        {[...activeRules, ...revokedRules].map(({ id, seq, text, status }) => {
          const isRevoked = status === 'revoked';
          return (
            <Item
              key={id}
              icon={Scale}
              kind={isRevoked ? 'Revoked rule' : 'Standing rule'}
              text={text}
              seq={seq}
              isRevoked={isRevoked}
              actionLabel={isRevoked ? 'Restore rule' : 'Remove rule'}
              onAction={() =>
                runInOpenSession((session) => api[isRevoked ? 'restoreRule' : 'removeRule']({ session, id }))
              }
            />
          );
        })}
      </ul>
    </section>
  );
}

interface ItemProps {
  icon: LucideIcon;
  kind: string;
  text: string;
  seq: number;
  isRevoked?: boolean;
  actionLabel: string;
  onAction(): void;
}

function Item({ icon: Icon, kind, text, seq, isRevoked, actionLabel, onAction }: ItemProps) {
  const preview = truncateText(text, MAX_PREVIEW_LENGTH);
  return (
    <li className="flex items-start rounded-lg pr-1 hover:bg-hover">
      <button
        type="button"
        title={`${kind}: show its event`}
        onClick={() => revealEvent(seq)}
        className="flex min-w-0 flex-1 gap-2 rounded-lg px-2 py-1.5 text-left"
      >
        <Icon className="mt-0.5 text-faint" />
        <span className="line-clamp-3 text-sm [overflow-wrap:anywhere]">
          {isRevoked ? (
            <span className="text-muted">
              Revoked: <s>{preview}</s>
            </span>
          ) : (
            preview
          )}
        </span>
      </button>
      <IconButton
        size="sm"
        icon={isRevoked ? RotateCcw : X}
        label={`${actionLabel}: ${preview}`}
        title={actionLabel}
        className="mt-[3px]"
        onClick={({ currentTarget }) => {
          // The row is about to move or unmount, which would move the focus to `body`.
          currentTarget.closest('section')?.focus();
          onAction();
        }}
      />
    </li>
  );
}
