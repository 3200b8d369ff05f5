import type { Checkpoint } from '../../shared/events.ts';
import type { CheckpointDraft } from './compaction/checkpoint.ts';
import type { CompactionRun } from './compaction/decision-events.ts';
import type { SummarizerLimits } from './compaction/request-summary.ts';

/**
 * All state that is not in the event log. None of it survives a restart, which costs at most one failed summarizer
 * call or a preview. The limits learned of the session's own model are `limit` events, and do survive.
 */
export interface EngineState {
  /** Set by a failed compaction, so that a failing summarizer is not called at every step. A new turn resets it. */
  isBreakerOpen: boolean;
  /** The context usage at which this turn last found a compaction not worthwhile, and the checkpoint active then. */
  declined?: { tokens: number; checkpoint?: number };
  running?: RunningCompaction;
  preview?: { run: CompactionRun; draft: CheckpointDraft; checkpoint: Checkpoint };
  /** By model key, the limits within which a summarizer has succeeded. */
  summarizerLimits: Map<string, SummarizerLimits>;
}

export interface RunningCompaction {
  progress: { part: number; parts: number };
  /** Aborts this compaction, and none that is queued behind it. */
  controller: AbortController;
  /** Never rejects. */
  completion: Promise<unknown>;
}

export function createEngineState(): EngineState {
  return { isBreakerOpen: false, summarizerLimits: new Map() };
}
