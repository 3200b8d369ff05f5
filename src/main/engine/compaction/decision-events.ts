import type { CompactResult } from '../../../shared/context.ts';
import type { Attempt, DecisionBody, MessageEvent, NewEvent, NoteBody, Trigger } from '../../../shared/events.ts';
import { formatCount, truncateText } from '../../../shared/text.ts';
import type { MeasuredRequest } from '../context/budget.ts';
import { createRuleNotes } from '../facts/rule-notes.ts';
import { type CheckpointDraft, measureAfterChange } from './checkpoint.ts';

/** A provider's error message can be a whole web page. */
const MAX_DETAIL_LENGTH = 400;

/** One compaction, trim or archive, from its trigger to its decision. */
export interface CompactionRun {
  trigger: Trigger;
  /** The request when the run started. */
  measured: MeasuredRequest;
  startedAt: number;
  attempts: Attempt[];
}

export type Outcome =
  | { decision: 'replaced'; draft: CheckpointDraft }
  | { decision: 'archived'; stubs: MessageEvent[] }
  | ({ decision: 'unchanged' | 'failedOpen' } & Required<Pick<DecisionBody, 'reason' | 'detail'>>);

interface Change {
  fields: Pick<DecisionBody, 'decision'> & Partial<DecisionBody>;
  events?: NewEvent[];
  warning?: Pick<NoteBody, 'code' | 'text'>;
}

/** The events that record `outcome` after the `current` request: the change, its decision, and any warning. */
export function createDecisionEvents(
  run: CompactionRun,
  outcome: Outcome,
  current: MeasuredRequest,
  durationMs: number,
) {
  const { fields, events = [], warning } = describeChange(outcome, current);
  const costs = run.attempts.flatMap(({ cost }) => cost ?? []);
  const decision: DecisionBody = {
    type: 'decision',
    trigger: run.trigger,
    tokensBefore: current.usage.tokens,
    tokensAfter: current.usage.tokens,
    ...fields,
    attempts: run.attempts,
    durationMs,
    cost: costs.length > 0 ? costs.reduce((sum, cost) => sum + cost) : undefined,
  };
  const about = current.context.seq + events.length + 1;
  const notes: NoteBody[] = warning ? [{ type: 'note', level: 'warning', about, ...warning }] : [];
  if (outcome.decision === 'replaced') {
    // A rule that was found by its wording was announced with its message.
    const previousTexts = new Set(current.context.rules.map(({ text }) => text));
    notes.push(
      ...createRuleNotes(
        outcome.draft.body.rules.filter(({ by, text }) => by === 'summary' && !previousTexts.has(text)),
      ),
    );
  }
  const { reason, detail, tokensBefore, tokensAfter, checkpoint } = decision;
  const kind = outcome.decision === 'archived' ? 'replaced' : outcome.decision;
  const result: CompactResult = { decision: kind, reason, detail, tokensBefore, tokensAfter, checkpoint };
  return { events: [...events, decision, ...notes], result };
}

function describeChange(outcome: Outcome, current: MeasuredRequest): Change {
  switch (outcome.decision) {
    case 'replaced':
      return describeCheckpoint(outcome.draft, current);
    case 'archived': {
      const tokensAfter = measureAfterChange(current, outcome.stubs).usage.tokens;
      const fields = { decision: outcome.decision, events: outcome.stubs.length, tokensAfter };
      return { fields, events: [createArchiveEvent(outcome.stubs)] };
    }
    case 'unchanged':
      return { fields: outcome };
    case 'failedOpen': {
      const detail = truncateText(outcome.detail.replace(/[.\s]+$/, ''), MAX_DETAIL_LENGTH);
      const text = `Not compacted: ${detail}. Your history is unchanged.`;
      return { fields: { ...outcome, detail }, warning: { code: 'failed_open', text } };
    }
  }
}

function describeCheckpoint({ body, stubs }: CheckpointDraft, current: MeasuredRequest): Change {
  const archives = stubs.length > 0 ? [createArchiveEvent(stubs)] : [];
  const checkpoint = current.context.seq + archives.length + 1;
  const sizes = {
    tokensBefore: current.usage.tokens,
    tokensAfter: measureAfterChange(current, stubs, body).usage.tokens,
  };
  const eventCount = body.through - (current.context.checkpoint?.through ?? 0);
  const text =
    `The request no longer fitted, so facts and excerpts replaced ${formatCount(eventCount, 'older event')}, ` +
    'with no new summary. Nothing was deleted.';
  return {
    fields: { decision: body.trim ? 'trimmed' : 'replaced', checkpoint, events: eventCount, ...sizes },
    events: [...archives, { ...body, ...sizes, archive: archives.length > 0 ? checkpoint - 1 : undefined }],
    warning: body.trim && { code: 'trimmed', text },
  };
}

function createArchiveEvent(stubs: MessageEvent[]): NewEvent {
  return { type: 'archive', standIns: stubs.map(({ seq, at: _, ...body }) => ({ seq, body })) };
}
