import type { Effect, NewEvent } from '../../../shared/events.ts';
import { formatCount } from '../../../shared/text.ts';
import { withTimeout } from '../../../shared/timeout.ts';
import { quoteValue } from '../../engine/context/appendix-section.ts';
import { toRelativePath } from '../../engine/facts/paths.ts';
import { addRuleNotes } from '../../engine/facts/rule-notes.ts';
import { createSteeringMessage, getQueuedMessages } from '../session/recover.ts';
import type { Session } from '../session/session.ts';
import { cancelIdleSnapshot, createGitEvents, getWorkspaceDirectory } from '../session/workspace.ts';
import { isMutatingEffect, WorkspaceRecorder } from '../session/workspace-recorder.ts';
import type { ApprovalManager } from './approvals.ts';

/** How long a turn that changed no file waits at its end for the first snapshot. The next turn resumes it. */
const BASELINE_GRACE_MS = 1000;
/** After Stop, the changes of the stopped tool calls are recorded only if that takes less than this. */
const STOP_GRACE_MS = 100;
const MAX_LISTED_FILES = 20;

/** Decides when a turn takes workspace snapshots and reads the git state. Only a storage error rejects a method. */
export class TurnWorkspace {
  readonly #session: Session;
  readonly #approvals: ApprovalManager;
  readonly #controller = new AbortController();
  readonly #stopSignal: AbortSignal;
  /** Aborts at Stop, or when the turn ends. */
  readonly #signal: AbortSignal;
  #recorder: WorkspaceRecorder | undefined;
  /** The first snapshot of a directory runs during the model calls, and is appended once it is needed. */
  #baseline: Promise<NewEvent[]> | undefined;
  /** The tool calls since the last snapshot. */
  #unrecorded = { hasMutation: false, hasCommand: false };
  #hasCommandInStep = false;
  /** The previous step ended without a snapshot, so the newest one may be old. */
  #hasSkippedSnapshot = false;

  constructor(session: Session, approvals: ApprovalManager, signal: AbortSignal) {
    this.#session = session;
    this.#approvals = approvals;
    this.#stopSignal = signal;
    this.#signal = AbortSignal.any([signal, this.#controller.signal]);
    cancelIdleSnapshot(session);
  }

  /** Records the changes since the last turn, and tells the model of them. Does not wait for a first snapshot. */
  async recordTurnStart(): Promise<void> {
    const session = this.#session;
    await this.#startRecorder();
    if (!this.#recorder || this.#baseline) return;
    const notice = createChangeNotice(session);
    // A queued message counts as delivered once any user message follows it.
    if (notice) session.append(...addRuleNotes(getQueuedMessages(session.history).map(createSteeringMessage)), notice);
  }

  async recordGitState(): Promise<void> {
    if (this.#approvals.isDirectoryTrusted) this.#append(await createGitEvents(this.#session, this.#signal));
  }

  /** Call before a tool call that could change a file is prepared, so that each command has a snapshot of its own. */
  async recordPreviousCommand(): Promise<void> {
    if (this.#unrecorded.hasCommand) this.#append(await this.#createSnapshotEvents(this.#signal));
  }

  /** Call before a tool call that could change a file runs. The user may have trusted the directory only for this call. */
  async waitForBaseline(): Promise<void> {
    if (!this.#recorder) await this.#startRecorder();
    const baseline = this.#baseline;
    this.#baseline = undefined;
    this.#append((await baseline) ?? []);
  }

  addEffects(effects: Effect[] = []): void {
    this.#unrecorded.hasMutation ||= effects.some(isMutatingEffect);
    this.#unrecorded.hasCommand ||= effects.some(({ kind }) => kind === 'command');
    this.#hasCommandInStep ||= this.#unrecorded.hasCommand;
  }

  async recordStepEnd(): Promise<void> {
    const signal = this.#stopSignal.aborted ? AbortSignal.timeout(STOP_GRACE_MS) : this.#signal;
    const gitEvents = this.#hasCommandInStep ? createGitEvents(this.#session, signal, true) : [];
    this.#hasCommandInStep = false;
    this.#hasSkippedSnapshot = !this.#unrecorded.hasMutation;
    this.#append((await Promise.all([this.#createSnapshotEvents(signal), gitEvents])).flat());
  }

  /** Call before a compaction, since the user or a background process can change files during steps that only read. */
  async recordExternalChanges(): Promise<void> {
    if (!this.#hasSkippedSnapshot || !this.#recorder?.findPreviousSnapshot()) return;
    this.#append(await this.#recorder.createEvents('idle', this.#signal));
  }

  async recordFinalResponse(): Promise<void> {
    const baseline = this.#baseline;
    const isComplete = baseline && (await withTimeout(baseline, BASELINE_GRACE_MS).catch(() => undefined));
    if (isComplete) await this.waitForBaseline();
  }

  /** Aborts a first snapshot that is still running. */
  close(): void {
    this.#controller.abort();
  }

  async #startRecorder(): Promise<void> {
    const directory = this.#approvals.isDirectoryTrusted ? getWorkspaceDirectory(this.#session) : null;
    if (directory === null) return;
    this.#recorder = new WorkspaceRecorder(this.#session, directory);
    const hasSnapshot = this.#recorder.findPreviousSnapshot() !== undefined;
    const events = this.#recorder.createEvents('idle', this.#signal);
    if (hasSnapshot) return this.#append(await events);
    this.#baseline = events;
    // The rejection is reported when the baseline is needed, which may be never.
    events.catch(() => {});
  }

  async #createSnapshotEvents(signal: AbortSignal): Promise<NewEvent[]> {
    const { hasMutation } = this.#unrecorded;
    this.#unrecorded = { hasMutation: false, hasCommand: false };
    return hasMutation && this.#recorder ? this.#recorder.createEvents('tools', signal) : [];
  }

  #append(events: NewEvent[]): void {
    if (events.length > 0) this.#session.append(...events);
  }
}

/** A synthetic message that lists the changes since the previous turn. A model that has used no tool needs none. */
function createChangeNotice({ history }: Session): NewEvent | undefined {
  const turnStart = history.findLast('turn')?.seq ?? 1;
  const snapshots = history.findAll('snapshot', { from: history.findLast('turn', { to: turnStart - 1 })?.seq });
  const versions = new Map<string, { before?: string; after?: string }>();
  for (const { directory, changes } of snapshots) {
    for (const { path, before, after } of changes) {
      const name = toRelativePath(directory, path);
      versions.set(name, { before: versions.has(name) ? versions.get(name)?.before : before, after });
    }
  }
  const changes = [...versions].filter(([, { before, after }]) => before !== after);
  if (changes.length === 0 || !history.findLast('result')) return undefined;
  const lines = changes
    .slice(0, MAX_LISTED_FILES)
    .map(
      ([name, { before, after }]) => `- ${after ? (before ? 'modified' : 'created') : 'deleted'}: ${quoteValue(name)}`,
    );
  if (changes.length > lines.length) lines.push(`- and ${formatCount(changes.length - lines.length, 'more file')}`);
  const isByUser = snapshots.every(({ by, changes }) => by === 'user' || changes.length === 0);
  const heading = `[Pleat: these files changed since your last turn${isByUser ? ', outside your tool calls' : ''}.`;
  const text = [`${heading} What you read of them, and checks that ran before, may be out of date.]`, ...lines];
  return { type: 'user', text: text.join('\n'), harness: true };
}
