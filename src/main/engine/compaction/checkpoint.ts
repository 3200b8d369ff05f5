import { PleatError } from '../../../shared/errors.ts';
import type { Checkpoint, CheckpointBody, MessageEvent, NewEvent } from '../../../shared/events.ts';
import type { Facts } from '../../../shared/facts.ts';
import { type MeasuredRequest, measureRequest } from '../context/budget.ts';
import { getModelKey } from '../context/project.ts';
import type { EventLog } from '../event-log.ts';

/** The restored events are held in memory. Only the trim of a very large import covers more. */
const MAX_UNDO_BYTES = 256_000_000;

/** A checkpoint that is not stored yet. */
export interface CheckpointDraft {
  body: CheckpointBody;
  /** Stored as a facts snapshot. */
  facts?: Facts;
  /** Stubs for the newest step, when that alone is too large. */
  stubs: MessageEvent[];
}

export function getCheckpoint(log: EventLog, seq: number | null): Checkpoint | undefined {
  const event = seq === null ? undefined : log.get(seq);
  return event?.type === 'checkpoint' ? event : undefined;
}

/** The checkpoint whose summary a compaction after `checkpoint` updates. A deterministic one only copies a summary. */
export function findPreviousSummary(log: EventLog, checkpoint: Checkpoint | undefined): Checkpoint | undefined {
  return checkpoint?.author === 'deterministic' ? getCheckpoint(log, checkpoint.basis) : checkpoint;
}

/** Whether a checkpoint that was planned on `planned` must be dropped, because the session is now `current`. */
export function isStale(log: EventLog, planned: MeasuredRequest, current: MeasuredRequest): boolean {
  const range = { from: planned.context.seq + 1 };
  return (
    current.context.checkpoint?.seq !== planned.context.checkpoint?.seq ||
    getModelKey(current.setup) !== getModelKey(planned.setup) ||
    Boolean(log.findLast('undo', range) ?? log.findLast('rewind', range))
  );
}

export function createUndoEvent(
  log: EventLog,
  checkpoint: Checkpoint | undefined,
): Extract<NewEvent, { type: 'undo' }> {
  if (!checkpoint) throw new PleatError('failed', 'There is no active checkpoint to undo.');
  const from = (getCheckpoint(log, checkpoint.parent)?.through ?? 0) + 1;
  if (log.findRangeStart(checkpoint.through, MAX_UNDO_BYTES, from) > from) {
    throw new PleatError('failed', 'This checkpoint covers far more than any window holds, so it cannot be undone.');
  }
  return { type: 'undo', checkpoint: checkpoint.seq, restores: checkpoint.parent, archive: checkpoint.archive };
}

/** The request as it would be with `stubs` applied and `body` active. Nothing is stored. */
export function measureAfterChange(
  measured: MeasuredRequest,
  stubs: MessageEvent[],
  body?: CheckpointBody,
): MeasuredRequest {
  const { context, setup } = measured;
  const seq = context.seq + 1;
  if (!body)
    return measureRequest({ ...context, recent: context.recent.applyStubs(stubs, seq) }, setup, measured.openRequest);
  const compactedRequest = [...context.compactedRequest, ...context.recent.entries.map(({ event }) => event)]
    .filter((event) => event.type === 'user')
    .filter((event) => body.live.includes(event.seq));
  const recent = context.recent.sliceAfter(body.through).applyStubs(stubs, 0);
  return measureRequest(
    { ...context, checkpoint: { ...body, seq, at: 0 }, rules: body.rules, compactedRequest, recent },
    setup,
  );
}
