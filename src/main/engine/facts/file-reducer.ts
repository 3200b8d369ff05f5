import type { EventOf, FileChange, LedgerEvent } from '../../../shared/events.ts';
import type { FileFact, FileFacts, PendingFileChange } from '../../../shared/facts/files.ts';
import type { Facts } from '../../../shared/facts.ts';
import { findCommandChange } from './command-changes.ts';
import { findGitChanges } from './git-changes.ts';
import { toRelativePath } from './paths.ts';
import { getEffects, setMostRecent } from './reducer-utils.ts';
import type { WorkspaceChange } from './staleness.ts';

/** More than an appendix can list. Changed files have no limit, because none may be lost. */
const MAX_READ_FILES = 2000;

/** The other facts, as of the previous event. */
type FileContext = Pick<Facts, 'cwd' | 'git' | 'lastCommand'>;

/**
 * Changed files come from workspace snapshots. What tool calls and `git` events report is pending until the next one,
 * and final only for a session or a path that has none.
 */
export class FileReducer {
  readonly #changedFiles = new Map<string, FileFact>();
  readonly #readFiles = new Map<string, FileFact>();
  readonly #pendingFiles = new Map<string, PendingFileChange>();
  #pendingCommand: number | undefined;
  /** The directory that workspace snapshots cover. */
  #directory: string | undefined;

  constructor({ files, workspace }: FileFacts = { files: [] }) {
    for (const file of files) (file.change === 'read' ? this.#readFiles : this.#changedFiles).set(file.path, file);
    for (const pending of workspace?.pendingFiles ?? []) this.#pendingFiles.set(pending.path, pending);
    this.#pendingCommand = workspace?.pendingCommand;
    this.#directory = workspace?.directory;
  }

  /** Returns undefined when `event` affects no check. */
  apply(event: LedgerEvent, context: FileContext): WorkspaceChange | undefined {
    if (event.type === 'snapshot') return this.#applyWorkspaceSnapshot(event);
    if (event.type === 'git') return this.#applyGitState(event, context);
    if (event.type === 'meta' && this.#directory && event.cwd && event.cwd !== this.#directory) {
      this.#resetWorkspace(undefined);
      return { kind: 'edit', seq: event.seq };
    }
    const change = this.#applyEffects(event);
    return (this.#directory === undefined && findCommandChange(event, context.cwd)) || change;
  }

  createSnapshot(): FileFacts {
    const files = [...this.#changedFiles.values(), ...this.#readFiles.values()];
    if (this.#directory === undefined) return { files };
    const pendingFiles = [...this.#pendingFiles.values()];
    return { files, workspace: { directory: this.#directory, pendingCommand: this.#pendingCommand, pendingFiles } };
  }

  #applyEffects(event: LedgerEvent): WorkspaceChange | undefined {
    const { seq } = event;
    const effects = getEffects(event);
    const fileEffects = effects.filter((effect) => effect.kind === 'file');
    for (const { path, change, restored } of fileEffects) this.#recordReportedChange(path, change, seq, restored);
    const writes = fileEffects.filter(({ change }) => change !== 'read');
    if (writes.some(({ path }) => !this.#isInWorkspace(path))) return { kind: 'edit', seq };
    if (this.#directory === undefined) return undefined;
    if (effects.some(({ kind }) => kind === 'command')) {
      this.#pendingCommand = seq;
      return { kind: 'command', seq };
    }
    return writes.length > 0 ? { kind: 'unverified' } : undefined;
  }

  #applyGitState(
    { state, afterCommand, seq }: EventOf<'git'>,
    { git: previous, lastCommand }: FileContext,
  ): WorkspaceChange | undefined {
    if (!afterCommand || previous?.root !== state.root) return undefined;
    const changes = findGitChanges(previous, state).filter(
      ({ path }) => this.#pendingCommand !== undefined || !this.#isInWorkspace(path),
    );
    for (const { path, change } of changes) {
      const existing = this.#changedFiles.get(path);
      const isRecorded =
        existing && existing.seq > previous.seq && (existing.change === 'deleted') === (change === 'deleted');
      if (!isRecorded) this.#recordReportedChange(path, change, seq);
    }
    // A command's file changes do not make its own checks stale, as in `format && test`.
    return changes.some(({ path }) => !this.#isInWorkspace(path))
      ? { kind: 'edit', seq: lastCommand ?? seq }
      : undefined;
  }

  #recordReportedChange(path: string, change: FileChange, seq: number, isRestored?: true): void {
    const existing = this.#changedFiles.get(path);
    if (change === 'read') {
      if (!existing) setMostRecent(this.#readFiles, path, { path, change, edits: 0, seq }, MAX_READ_FILES);
      return;
    }
    if (this.#isInWorkspace(path) && !this.#pendingFiles.has(path))
      this.#pendingFiles.set(path, { path, existed: change !== 'created', ...(existing && { previous: existing }) });
    const isStillNew = existing?.change === 'created' && change === 'modified';
    this.#setChangedFile({
      path,
      change: isStillNew ? 'created' : change,
      edits: (existing?.edits ?? 0) + 1,
      seq,
      ...(isRestored && { isRestored }),
    });
  }

  #applyWorkspaceSnapshot(event: EventOf<'snapshot'>): WorkspaceChange {
    const { tree, directory, changes, by } = event;
    if (tree === null) return { kind: 'unverified' };
    if (event.isBaseline) {
      this.#resetWorkspace(directory);
      return { kind: 'baseline', tree };
    }
    let editSeq = event.hasUncoveredCommand ? (this.#pendingCommand ?? event.seq) : 0;
    for (const path of event.uncoveredPaths ?? []) {
      editSeq = Math.max(editSeq, this.#changedFiles.get(path)?.seq ?? 0);
      this.#pendingFiles.delete(path);
    }
    for (const change of changes) this.#recordObservedChange(change, event);
    // The remaining reports changed no content.
    for (const { path, previous } of this.#pendingFiles.values()) {
      if (previous) this.#changedFiles.set(path, previous);
      else this.#changedFiles.delete(path);
    }
    this.#resetWorkspace(directory);
    const [hasChanges, hasWrites] = [changes.length > 0, Boolean(event.hasWrites || event.hasUncoveredCommand)];
    return { kind: 'snapshot', tree, hasChanges, hasWrites, followsToolCalls: by === 'agent', editSeq };
  }

  #recordObservedChange(
    { path, before, after }: EventOf<'snapshot'>['changes'][number],
    { by, seq }: EventOf<'snapshot'>,
  ): void {
    const pending = this.#pendingFiles.get(path);
    this.#pendingFiles.delete(path);
    const existing = this.#changedFiles.get(path);
    const original = findOriginalVersion(pending ? pending.previous : existing, before, pending?.existed);
    if (original === (after ?? null)) {
      this.#changedFiles.delete(path);
      return;
    }
    this.#setChangedFile({
      path,
      change: after === undefined ? 'deleted' : original === null ? 'created' : 'modified',
      edits: (existing?.edits ?? 0) + (pending ? 0 : 1),
      // A tool result is better evidence than the snapshot, since it shows what changed the file.
      seq: pending && existing ? existing.seq : ((by === 'agent' ? this.#pendingCommand : undefined) ?? seq),
      ...(by === 'user' && { isChangedByUser: true }),
      ...(original !== undefined && { original }),
    });
  }

  #setChangedFile(file: FileFact): void {
    this.#readFiles.delete(file.path);
    setMostRecent(this.#changedFiles, file.path, file);
  }

  #resetWorkspace(directory: string | undefined): void {
    this.#directory = directory;
    this.#pendingCommand = undefined;
    this.#pendingFiles.clear();
  }

  #isInWorkspace(path: string): boolean {
    return toRelativePath(this.#directory, path) !== path;
  }
}

/** Null when the session created the file. Undefined when it existed with content that no snapshot recorded. */
function findOriginalVersion(fact: FileFact | undefined, before?: string, existed?: boolean): FileFact['original'] {
  if (fact) return fact.change === 'created' ? null : fact.original;
  // An ignored file enters the tree when a tool first writes it.
  return before ?? (existed ? undefined : null);
}
