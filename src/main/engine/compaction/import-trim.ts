import { formatCount } from '../../../shared/text.ts';
import { findActiveCheckpoint } from '../context/load.ts';
import type { EventLog } from '../event-log.ts';

type SizeLimit = { bytes: number; events: number };

/**
 * Opening a session loads every event after its active checkpoint, so an import is trimmed above this size: about
 * one million tokens, or the number of small events that takes equally long to load.
 */
const MAX_RECENT_SIZE: SizeLimit = { bytes: 5 * 2 ** 20, events: 5000 };
/** Size of the recent messages after a trim. A typical session of this size exceeds any model's compaction threshold. */
const TRIMMED_RECENT_SIZE: SizeLimit = { bytes: 1.5 * 2 ** 20, events: 1500 };

export interface ImportTrimPlan {
  /** Sequence number of the last event that the trim's checkpoint covers. */
  through: number;
  /** Text of the `note` event that follows the checkpoint. */
  noteText: string;
}

/** Returns undefined if the events after the active checkpoint fit `MAX_RECENT_SIZE`, or contain no cut point. */
export function planImportTrim(log: EventLog): ImportTrimPlan | undefined {
  const compactedThrough = findActiveCheckpoint(log)?.through ?? 0;
  if (findRecentStart(log, MAX_RECENT_SIZE) <= compactedThrough + 1) return undefined;
  const through = findCutPoint(log, findRecentStart(log, TRIMMED_RECENT_SIZE)) - 1;
  // Event 1 is the `meta` event, so a trim through it would remove no message.
  if (through <= Math.max(compactedThrough, 1)) return undefined;
  const trimmedEvents = formatCount(through - compactedThrough, 'older event');
  const noteText =
    `This transcript is too long to keep in view, so ${trimmedEvents} left the context. ` +
    'Their facts stay in it, and the events can still be read and searched.';
  return { through, noteText };
}

/** Returns the first sequence number of the longest suffix of `log` that fits `limit`. */
function findRecentStart(log: EventLog, limit: SizeLimit): number {
  const length = log.getLength();
  return log.findRangeStart(length, limit.bytes, Math.max(1, length - limit.events + 1));
}

/**
 * Returns the first `step` or `user` event at or after `minSeq`, or else the last one before it. Any other cut point
 * could separate a tool call from its tool result.
 */
function findCutPoint(log: EventLog, minSeq: number): number {
  const length = log.getLength();
  for (let seq = minSeq; seq <= length; seq++) {
    const type = log.get(seq)?.type;
    if (type === 'step' || type === 'user') return seq;
  }
  return Math.max(log.findLast('step')?.seq ?? 0, log.findLast('user')?.seq ?? 0);
}
