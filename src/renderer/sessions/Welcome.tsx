import { ArrowRight, FileDown, type LucideIcon, Plus, ScanSearch } from 'lucide-react';
import { runCommand } from '../commands.ts';
import { Logo } from '../ui/Logo.tsx';
import { importSample } from './imports.ts';

export function Welcome() {
  return (
    <div className="flex h-full overflow-y-auto p-8">
      <div className="m-auto w-full max-w-[440px]">
        <Logo className="size-10" />
        <h1 className="mt-5 font-semibold text-xl tracking-tight">Long sessions that do not forget</h1>
        <p className="mt-2 text-md text-muted">
          Pleat compacts old history out of the model’s context, never out of the record, and shows what each compaction
          kept and lost.
        </p>
        <div className="mt-7 divide-y overflow-hidden rounded-xl border bg-raised shadow-card">
          <WelcomeAction icon={ScanSearch} title="Open the sample" onClick={importSample}>
            See what a summary missed. It needs no key.
          </WelcomeAction>
          <WelcomeAction icon={FileDown} title="Import a transcript" onClick={() => runCommand('import')}>
            From Claude Code, Codex, pi, opencode, Cline or Gemini CLI.
          </WelcomeAction>
          <WelcomeAction icon={Plus} title="Start a new session" onClick={() => runCommand('newSession')}>
            In a directory of yours, with a hosted or local model.
          </WelcomeAction>
        </div>
      </div>
    </div>
  );
}

interface WelcomeActionProps {
  icon: LucideIcon;
  title: string;
  onClick(): void;
  children: string;
}

function WelcomeAction({ icon: Icon, title, onClick, children }: WelcomeActionProps) {
  return (
    <button
      type="button"
      onClick={onClick}
      className="group flex w-full items-center gap-3 p-3 text-left -outline-offset-2 first:rounded-t-xl last:rounded-b-xl hover:bg-hover"
    >
      <span className="grid size-9 shrink-0 place-items-center rounded-lg bg-accent-soft text-accent">
        <Icon className="size-4" />
      </span>
      <span className="flex-1">
        <span className="block font-medium">{title}</span>
        <span className="text-faint text-sm">{children}</span>
      </span>
      <ArrowRight className="text-faint opacity-0 group-hover:opacity-100" />
    </button>
  );
}
