import type { ToolCall } from '../../../shared/events.ts';
import type { TranscriptBuilder } from '../transcript.ts';
import { type RawRecord, toNonEmptyString, toRawRecord } from '../values.ts';

/** Tracks the session's directory. A record's `cwd` cannot serve for that, because it also follows every `cd`. */
export class WorktreeTracker {
  readonly #builder: TranscriptBuilder;
  #worktree: { path: string; originalDirectory: string | undefined } | undefined;

  constructor(builder: TranscriptBuilder) {
    this.#builder = builder;
  }

  /** `details` is the `toolUseResult` of a successful `call`. */
  readResult({ tool }: ToolCall, details: RawRecord): void {
    if (tool === 'EnterWorktree') this.#enterWorktree(details);
    else if (tool === 'ExitWorktree') this.#exitWorktree(toNonEmptyString(details.originalCwd));
  }

  /** Reads a `worktree-state` or `relocated` record. */
  readStateRecord({ type, worktreeSession, relocatedCwd }: RawRecord): void {
    if (type === 'relocated') this.#exitWorktree(toNonEmptyString(relocatedCwd));
    else if (worktreeSession) this.#enterWorktree(toRawRecord(worktreeSession));
    else this.#exitWorktree();
  }

  /** No command runs between two turns, so a prompt that moves out of the worktree means a resume in that directory. */
  readPromptDirectory(previousCwd: string | undefined, cwd: string | undefined): void {
    if (this.#isInWorktree(previousCwd) && !this.#isInWorktree(cwd)) this.#exitWorktree(cwd);
  }

  #isInWorktree(directory = ''): boolean {
    const path = this.#worktree?.path;
    return path !== undefined && directory.startsWith(path) && /^[\\/]?$/.test(directory.charAt(path.length));
  }

  #enterWorktree({ worktreePath, originalCwd }: RawRecord): void {
    const path = toNonEmptyString(worktreePath);
    if (!path) return;
    const originalDirectory =
      toNonEmptyString(originalCwd) ?? this.#worktree?.originalDirectory ?? this.#builder.sessionDirectory;
    this.#worktree = { path, originalDirectory };
    this.#builder.setSessionDirectory(path);
  }

  #exitWorktree(directory = this.#worktree?.originalDirectory): void {
    this.#worktree = undefined;
    this.#builder.setSessionDirectory(directory);
  }
}
