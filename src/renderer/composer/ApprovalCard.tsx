import { FilePen, FolderOpen, FolderOutput, KeyRound, SquareTerminal } from 'lucide-react';
import { type MouseEvent, useState } from 'react';
import type { PendingApproval } from '../../shared/api.ts';
import { api } from '../bridge.ts';
import { runInOpenSession } from '../store.ts';
import { Button } from '../ui/Button.tsx';
import { Code } from '../ui/Code.tsx';
import { Diff, DiffStat } from '../ui/Diff.tsx';
import { Input } from '../ui/Field.tsx';
import { Scroller } from '../ui/Scroller.tsx';

const ICONS = {
  write: FilePen,
  command: SquareTerminal,
  secret: KeyRound,
  outside: FolderOutput,
  directory: FolderOpen,
};

type Answer = 'allow' | 'always' | 'deny';

/** The card never takes the focus, so that an Enter intended for the composer cannot approve a request. */
export function ApprovalCard({ approval, pendingCount }: { approval: PendingApproval; pendingCount: number }) {
  const { id, kind, title, diff, command, grant } = approval;
  const Icon = ICONS[kind];
  const [message, setMessage] = useState('');
  const sendAnswer = (answer: Answer) => {
    document.querySelector('textarea')?.focus();
    runInOpenSession((session) => api.answerApproval({ session, approval: id, answer, message }));
  };
  // The second click of a double click would answer the next approval request.
  const handleClick = (answer: Answer) => (clickEvent: MouseEvent) => clickEvent.detail <= 1 && sendAnswer(answer);
  return (
    <section
      aria-label="Approval"
      className="flex min-h-0 flex-col overflow-hidden rounded-xl border border-accent bg-raised shadow-card"
    >
      <header className="flex items-center gap-2 px-3 py-2">
        <Icon className="text-accent" />
        <h2 className="line-clamp-3 font-medium [overflow-wrap:anywhere]" title={title}>
          {title}
        </h2>
        {diff && <DiffStat diff={diff} />}
        {pendingCount > 0 && <span className="ml-auto shrink-0 text-faint text-sm">{pendingCount} more waiting</span>}
      </header>
      {(diff || command) && (
        <Scroller className="max-h-[30vh] min-h-9 border-y">
          {command && <Code isFrameless text={command} language="bash" className="bg-sunken" />}
          {diff && <Diff diff={diff} />}
        </Scroller>
      )}
      <footer className="flex flex-wrap items-center gap-1.5 p-2">
        <Button variant="primary" onClick={handleClick('allow')}>
          {kind === 'directory' ? 'Trust this directory' : 'Allow'}
        </Button>
        {kind !== 'directory' && (
          <Button aria-describedby="grant" onClick={handleClick('always')}>
            Always in this session
          </Button>
        )}
        <Button onClick={handleClick('deny')}>Deny</Button>
        <Input
          aria-label="What to do instead"
          placeholder="Or say what to do instead"
          className="min-w-32 flex-1 basis-0"
          maxLength={10_000}
          value={message}
          onChange={(event) => setMessage(event.target.value)}
          onKeyDown={({ key, nativeEvent }) => {
            if (key === 'Enter' && !nativeEvent.isComposing && message.trim()) {
              // The focus moves to the composer, which would receive this Enter as a line break.
              nativeEvent.preventDefault();
              sendAnswer('deny');
            }
          }}
        />
        <p id="grant" className="w-full px-1 text-faint text-sm [overflow-wrap:anywhere]">
          {kind === 'directory' ? 'An imported file names this directory. Trust covers' : '“Always” covers'}:{' '}
          {grant.label}
        </p>
      </footer>
    </section>
  );
}
