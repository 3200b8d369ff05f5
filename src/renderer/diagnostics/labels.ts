import { Archive, CircleX, FoldVertical, type LucideIcon, Minus, Scissors } from 'lucide-react';
import type { ChartPoint } from '../../shared/api.ts';
import type { DecisionBody, Trigger } from '../../shared/events.ts';
import { formatCount } from '../../shared/text.ts';

export type Mark = NonNullable<ChartPoint['mark']>;

/** `shape` is an SVG path around the origin, so that marks differ by more than colour. */
export const MARK_STYLES: Record<Mark, { label: string; color: string; shape: string }> = {
  compaction: { label: 'Compaction', color: 'var(--color-accent)', shape: 'M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0' },
  archive: { label: 'Archive', color: 'var(--color-faint)', shape: 'M-3-3h6v6h-6z' },
  trim: { label: 'Trim', color: 'var(--color-warn)', shape: 'M-5-3.5h10l-5 8.5z' },
  failure: { label: 'Failure', color: 'var(--color-bad)', shape: 'M-5-3l2-2 3 3 3-3 2 2-3 3 3 3-2 2-3-3-3 3-2-2 3-3z' },
  undo: { label: 'Undo', color: 'var(--color-good)', shape: 'M0-5l5 5-5 5-5-5z' },
};

export const DECISION_STYLES: Record<DecisionBody['decision'], { label: string; icon: LucideIcon; color: string }> = {
  replaced: { label: 'Compacted', icon: FoldVertical, color: MARK_STYLES.compaction.color },
  archived: { label: 'Archived', icon: Archive, color: MARK_STYLES.archive.color },
  trimmed: { label: 'Trimmed', icon: Scissors, color: MARK_STYLES.trim.color },
  failedOpen: { label: 'Not compacted', icon: CircleX, color: MARK_STYLES.failure.color },
  unchanged: { label: 'Unchanged', icon: Minus, color: 'var(--color-faint)' },
};

export const TRIGGER_LABELS: Record<Trigger, string> = {
  manual: 'Manual',
  threshold: 'Threshold',
  overflow: 'Overflow',
};

export function formatSentence(text: string): string {
  return `${text.charAt(0).toUpperCase()}${text.slice(1)}${/[.!?…]$/.test(text) ? '' : '.'}`;
}

/** Returns a description of the decision's effect on the history. */
export function describeDecision({ decision, detail, events }: DecisionBody): string {
  const eventCountText = events === undefined ? 'Events' : formatCount(events, 'event');
  const outcome = {
    replaced: `${eventCountText} compacted into a checkpoint.`,
    archived: `${eventCountText} shortened to stubs.`,
    trimmed: `${eventCountText} cut to fit the window.`,
    failedOpen: 'History was kept.',
    unchanged: 'Nothing was compacted.',
  }[decision];
  return detail ? `${formatSentence(detail)} ${outcome}` : outcome;
}

export function formatDuration(milliseconds: number): string {
  return milliseconds < 1000 ? `${Math.round(milliseconds)} ms` : `${(milliseconds / 1000).toFixed(1)} s`;
}
