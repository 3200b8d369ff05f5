import type { Attempt, EventOf } from '../../../../shared/events.ts';

export interface DecisionJson {
  trigger: 'manual' | 'threshold' | 'overflow';
  tokensBefore: number;
  tokensAfter: number;
  decision: 'replaced' | 'unchanged' | 'failedOpen' | 'trimmed' | 'archived';
  reason?: string;
  detail?: string;
  checkpoint?: number;
  events?: number;
  attempts: AttemptJson[];
  durationMs: number;
  cost?: number;
  at: number;
  seq: number;
}

interface AttemptJson {
  model: string;
  part: number;
  parts: number;
  finishReason: string | null;
  inputTokens: number | null;
  outputTokens: number | null;
  validation: string;
  detail?: string;
  rejected?: string;
  durationMs: number;
  cost?: number;
}

export function serializeDecision(event: EventOf<'decision'>): DecisionJson {
  return {
    trigger: event.trigger,
    tokensBefore: event.tokensBefore,
    tokensAfter: event.tokensAfter,
    decision: event.decision,
    reason: event.reason,
    detail: event.detail,
    checkpoint: event.checkpoint,
    events: event.events,
    attempts: event.attempts.map(serializeAttempt),
    durationMs: event.durationMs,
    cost: event.cost,
    at: event.at,
    seq: event.seq,
  };
}

function serializeAttempt(attempt: Attempt): AttemptJson {
  return {
    model: attempt.model,
    part: attempt.part,
    parts: attempt.parts,
    finishReason: attempt.finishReason,
    inputTokens: attempt.inputTokens,
    outputTokens: attempt.outputTokens,
    validation: attempt.validation,
    detail: attempt.detail,
    rejected: attempt.rejected,
    durationMs: attempt.durationMs,
    cost: attempt.cost,
  };
}
