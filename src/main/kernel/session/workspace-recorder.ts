import { isScratchPath } from '../../../shared/command-runs.ts';
import { getErrorMessage } from '../../../shared/errors.ts';
import type { Effect, EventOf, NewEvent } from '../../../shared/events.ts';
import { collapseWhitespace, truncateText } from '../../../shared/text.ts';
import { createTimeoutSignal, formatDuration } from '../../../shared/timeout.ts';
import { OUTCOME_UNKNOWN } from '../../engine/context/messages.ts';
import { listCommandPaths } from '../../engine/facts/command-changes.ts';
import { resolvePath } from '../../engine/facts/effect-runs.ts';
import { getSidecarFiles } from '../../ledger/files.ts';
import { WorkspaceTooLargeError } from '../../workspace/snapshots/plan-update.ts';
import { SnapshotRepository } from '../../workspace/snapshots/repository.ts';
import { Snapshotter } from '../../workspace/snapshots/snapshotter.ts';
import { isGitAvailable } from '../../workspace/spawn-git.ts';
import { listPrivatePaths } from '../private-files.ts';
import type { Session } from './session.ts';

/** The first snapshot reads every file. Later ones read only those that changed. */
const TIMEOUTS_MS = { baseline: 30_000, later: 10_000 };
const MAX_REASON_LENGTH = 300;

type SnapshotEvent = EventOf<'snapshot'>;

/** Whether `effect` could have changed a file. */
export const isMutatingEffect = (effect: Effect) =>
  effect.kind === 'command' || (effect.kind === 'file' && effect.change !== 'read');

/** Turns snapshots of `directory` into events, for one turn or compaction. The caller holds the session's lease. */
export class WorkspaceRecorder {
  readonly #session: Session;
  readonly #directory: string;
  readonly #repository: SnapshotRepository;
  readonly #snapshotter: Snapshotter;
  /** The event that set the session's directory. Notes from before it are about another directory. */
  readonly #directorySeq: number;
  /** After a snapshot was too slow or too large, this instance attempts no other. */
  #isSuspended = false;

  constructor(session: Session, directory: string) {
    const { dataDir, ledger } = session.core;
    this.#session = session;
    this.#directory = directory;
    this.#repository = new SnapshotRepository(dataDir, session.id);
    // The data directory can be the workspace itself, so Pleat's entries in it are also listed.
    const ownPaths = [
      dataDir,
      ledger.file,
      ...Object.values(getSidecarFiles(ledger.file)),
      ...listPrivatePaths(dataDir),
    ];
    this.#snapshotter = new Snapshotter(this.#repository, directory, ownPaths);
    this.#directorySeq = session.history.findAll('meta').findLast(({ cwd }) => cwd)?.seq ?? 0;
  }

  /** The newest snapshot that succeeded, unless it is of another directory. */
  findPreviousSnapshot(): (SnapshotEvent & { tree: string }) | undefined {
    for (const event of this.#session.history.iterate({ type: 'snapshot', newestFirst: true })) {
      if (event.type !== 'snapshot' || event.directory !== this.#directory) return undefined;
      if (event.tree) return { ...event, tree: event.tree };
    }
    return undefined;
  }

  /** Returns the events to append. A failure of the snapshot is an event too. There are none after `signal` aborts. */
  async createEvents(trigger: 'tools' | 'idle', signal: AbortSignal): Promise<NewEvent[]> {
    const previous = this.findPreviousSnapshot();
    if (!previous && this.#hasNote('snapshots_off')) return [];
    if (this.#isSuspended) return [this.#createFailureEvent()];

    const results = previous ? this.#session.history.findAll('result', { from: previous.seq }) : [];
    const effects = results.flatMap((result) => result.effects ?? []).filter(isMutatingEffect);
    const hasAgentActivity =
      effects.length > 0 ||
      results.some(({ output }) => output === OUTCOME_UNKNOWN) ||
      !this.#session.processes.isEmpty ||
      this.#hasNote('process_ended', previous?.seq);
    // In a fork, the steps after the rewind point changed files too.
    const isFork = this.#directorySeq > (previous?.seq ?? 0);
    const timeoutMs = previous ? TIMEOUTS_MS.later : TIMEOUTS_MS.baseline;
    const timeoutSignal = createTimeoutSignal(timeoutMs);
    try {
      const { tree, changes, hasWrites, uncoveredPaths, hasUncoveredCommand } = await this.#snapshotter.takeSnapshot({
        previous: previous && { tree: previous.tree, baselineTime: previous.baselineTime ?? 0 },
        writtenPaths: [...new Set(effects.flatMap((effect) => (effect.kind === 'file' ? effect.path : [])))],
        commandPaths: this.#listCommandPaths(results),
        signal: AbortSignal.any([signal, timeoutSignal]),
      });
      const by = trigger === 'tools' ? 'agent' : hasAgentActivity || isFork ? 'unknown' : 'user';
      const isUpToDate = by === 'user' && this.#session.history.findLast('snapshot')?.tree === tree;
      if (signal.aborted || (previous && isUpToDate)) return [];
      const event = { type: 'snapshot', directory: this.#directory, tree, by } as const;
      if (!changes) return [{ ...event, changes: [], isBaseline: true, baselineTime: Date.now() }];
      return [
        {
          ...event,
          changes,
          baselineTime: previous?.baselineTime,
          hasWrites: hasWrites || undefined,
          uncoveredPaths: uncoveredPaths.length > 0 ? uncoveredPaths : undefined,
          hasUncoveredCommand: hasUncoveredCommand || undefined,
        },
      ];
    } catch (error) {
      const isTooLarge = error instanceof WorkspaceTooLargeError;
      const hasGit = isTooLarge || timeoutSignal.aborted || (await isGitAvailable(signal));
      if (signal.aborted) return [];
      this.#isSuspended = isTooLarge || timeoutSignal.aborted || !hasGit;
      const reason = timeoutSignal.aborted
        ? `It took more than ${formatDuration(timeoutMs)}.`
        : hasGit
          ? describeError(error)
          : 'Git is not installed.';
      return !previous && this.#isSuspended ? this.#disableSnapshots(reason) : this.#reportFailure(reason);
    }
  }

  #listCommandPaths(results: EventOf<'result'>[]): string[] {
    const directory = resolvePath(undefined, this.#directory);
    const paths = new Set(results.flatMap((result) => listCommandPaths(result, directory)));
    return [...paths].filter((path) => path !== directory && !isScratchPath(path, directory));
  }

  #disableSnapshots(reason: string): NewEvent[] {
    try {
      this.#repository.remove();
    } catch {
      // Deleting the session removes it too, and reports an error.
    }
    const text =
      `Pleat takes no snapshots of ${this.#directory}. ${reason} ` +
      'Changed files come from tool calls and from git, so a change can be missed.';
    return [{ type: 'note', level: 'info', code: 'snapshots_off', text }];
  }

  #reportFailure(reason: string): NewEvent[] {
    const text = `A snapshot of ${this.#directory} failed, so checks count as stale until one succeeds. ${reason}`;
    const note = { type: 'note', level: 'warning', code: 'snapshot_failed', text } as const;
    return [this.#createFailureEvent(), ...(this.#hasNote(note.code) ? [] : [note])];
  }

  #createFailureEvent(): NewEvent {
    return { type: 'snapshot', directory: this.#directory, tree: null, changes: [], by: 'unknown' };
  }

  #hasNote(code: EventOf<'note'>['code'], from = this.#directorySeq): boolean {
    return this.#session.history.findAll('note', { from }).some((note) => note.code === code);
  }
}

/** The message of a failed git command starts with its whole command line, so its stderr is preferred. */
function describeError(error: unknown): string {
  const { stderr } = error as { stderr?: Buffer };
  return truncateText(collapseWhitespace(stderr?.toString() || getErrorMessage(error)), MAX_REASON_LENGTH);
}
