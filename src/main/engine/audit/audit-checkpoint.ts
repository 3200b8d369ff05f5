import type { Checkpoint } from '../../../shared/events.ts';
import type { Audit, Facts } from '../../../shared/facts.ts';
import { getCheckpoint } from '../compaction/checkpoint.ts';
import { extractPreviousSummary } from '../compaction/excerpts.ts';
import type { EventLog } from '../event-log.ts';
import { replayFacts } from '../facts/replay.ts';
import { maskSecrets } from '../facts/secrets.ts';
import { auditDeterministicSummary, auditSummary, extractClaims, mergePreviousAudit } from './audit.ts';
import { findClaimEvidence } from './evidence.ts';
import { createVerdict } from './verdict.ts';

/** Compares a checkpoint's summary with `facts`, which are those at its cut point. A preview has `seq` 0. */
export async function auditCheckpoint(log: EventLog, checkpoint: Checkpoint, facts: Facts, signal?: AbortSignal) {
  // Another agent's summarizer may have read the messages after the cut point, so they are evidence too.
  const auditText = async (text: string, textFacts: Facts, { seq }: Checkpoint) => {
    const evidence = await findClaimEvidence(log, extractClaims(text, textFacts), seq || log.getLength(), signal);
    return auditSummary(text, textFacts, evidence);
  };
  const summary = checkpoint.summary === null ? null : maskSecrets(checkpoint.summary);
  let audit: Audit = { findings: [], unchecked: [] };
  if (summary !== null && checkpoint.author === 'deterministic') {
    audit = auditDeterministicSummary(summary, checkpoint.appendix, facts);
    const basis = getCheckpoint(log, checkpoint.basis);
    if (basis) {
      // The copied summary is compared with the facts of its own cut point, since the appendix has the newer ones.
      const basisFacts = await replayFacts(log, basis.through, signal);
      audit = mergePreviousAudit(
        audit,
        await auditText(extractPreviousSummary(summary), basisFacts, basis),
        basis.through,
      );
    }
  } else if (summary !== null) {
    audit = await auditText(summary, facts, checkpoint);
  }
  return { summary, audit, verdict: createVerdict(checkpoint, facts, audit) };
}
