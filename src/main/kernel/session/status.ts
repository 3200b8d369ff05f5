import type { SessionStatus } from '../../../shared/api.ts';
import type { EventOf, NoteCode } from '../../../shared/events.ts';
import { isResponsePending } from '../../engine/context/load.ts';
import { createMeter } from './meter.ts';
import { getQueuedMessages } from './recover.ts';
import type { Session } from './session.ts';
import { getWorkspaceDirectory } from './workspace.ts';

/** A warning that is more events old than this appears only in the transcript. */
const MAX_WARNING_AGE_EVENTS = 2000;
/** Warnings that the next turn makes stale. The others are active until a compaction succeeds. */
const PER_TURN_WARNING_CODES = new Set<NoteCode>(['needs_room', 'output_cut', 'repetition', 'instructions']);

export function getSessionStatus(session: Session): SessionStatus {
  const { turn, engine, history } = session;
  const isRunningElsewhere = session.hasForeignTurn && !session.recoverForeignTurn();
  const measured = engine.measure();
  const { context } = measured;
  const { checkpoint } = context;
  return {
    session: session.core.ledger.getSession(session.id),
    activity: turn?.activity ?? (isRunningElsewhere ? 'elsewhere' : 'idle'),
    streaming: turn?.streaming ? { ...turn.streaming } : null,
    compactionProgress: engine.state.running?.progress ?? null,
    model: session.model?.id ?? null,
    isDirectoryMissing: getWorkspaceDirectory(session) === null,
    branch: getBranch(session),
    meter: createMeter(measured, session.autoCompact),
    notes: findActiveWarnings(session),
    approvals: turn?.approvals.pendingRequests ?? [],
    queued: getQueuedMessages(history).map(({ images: _, ...queued }) => queued),
    checkpoint: checkpoint ? { id: checkpoint.seq, through: checkpoint.through, trim: checkpoint.trim ?? false } : null,
    lastArchive: context.recent.lastArchive,
    pins: context.pins,
    rules: context.rules,
    isBreakerOpen: engine.state.isBreakerOpen,
    isCompactionPaused: context.isPaused,
    isResumable: !turn && !isRunningElsewhere && isResponsePending(context),
    hasPreview: engine.state.preview !== undefined,
  };
}

function getBranch({ history }: Session): string | null {
  const git = history.findLast('git');
  const hasChangedDirectory = git && history.findAll('meta', { from: git.seq }).some(({ cwd }) => cwd !== undefined);
  return git && !hasChangedDirectory ? git.state.branch : null;
}

function findActiveWarnings(session: Session): EventOf<'note'>[] {
  const { history, unsavedWarning } = session;
  const { seq, checkpoint } = session.getContext();
  const compactionSeq = checkpoint && !checkpoint.trim ? checkpoint.seq : (checkpoint?.basis ?? 0);
  // Undoing a compaction does not reactivate the warnings that it resolved.
  const resolvedThrough = Math.max(compactionSeq, history.findLast('undo')?.checkpoint ?? 0);
  const turn = history.findLast('turn');
  const turnStart = turn?.status === 'started' ? turn : history.findLast('turn', { to: (turn?.seq ?? 1) - 1 });
  const turnStartSeq = turnStart?.seq ?? 0;
  const newestByCode = new Map<NoteCode, EventOf<'note'>>();
  for (const note of history.findAll('note', { from: Math.max(1, seq - MAX_WARNING_AGE_EVENTS) })) {
    const staleThrough = PER_TURN_WARNING_CODES.has(note.code)
      ? Math.max(resolvedThrough, turnStartSeq)
      : resolvedThrough;
    const isNewDamage = note.code === 'source_hash_mismatch' && note.seq > turnStartSeq;
    if (note.level === 'warning' && (note.seq > staleThrough || isNewDamage)) newestByCode.set(note.code, note);
  }
  return [...[...newestByCode.values()].sort((a, b) => a.seq - b.seq), ...(unsavedWarning ? [unsavedWarning] : [])];
}
