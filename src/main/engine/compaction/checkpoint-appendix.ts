import type { Facts, RuleFact } from '../../../shared/facts.ts';
import { createAppendixParts, renderAppendix } from '../context/appendix.ts';
import type { AppendixParts } from '../context/appendix-request.ts';
import { createLogSource } from '../context/message-source.ts';
import type { EventLog } from '../event-log.ts';
import { replayFacts } from '../facts/replay.ts';
import { iterateUserInputs } from '../facts/user-inputs.ts';
import type { CompactionPlan } from './plan.ts';

/**
 * Returns the renderer of the appendix for `plan`. The recent messages may have overtaken `cutPointFacts`, so it uses
 * the facts as of the newest event. The result is stored, so the request's prefix is constant until the next compaction.
 */
export async function createAppendixRenderer(
  log: EventLog,
  { measured: { context }, through, live }: CompactionPlan,
  cutPointFacts: Facts,
  signal?: AbortSignal,
): Promise<(rules: RuleFact[], tokens: number) => AppendixParts> {
  const facts = await replayFacts(log, context.seq, signal, cutPointFacts);
  const firstRecentUser = context.recent.entries.find(({ event }) => event.type === 'user' && event.seq > through);
  const firstUserSeq = live[0] ?? firstRecentUser?.event.seq;
  return (rules, tokens) =>
    createAppendixParts({
      facts: { ...facts, rules },
      userInputs: iterateUserInputs(log, cutPointFacts),
      source: createLogSource(log, facts.through),
      cutPoint: through,
      following: { has: (seq) => seq > through || live.includes(seq), firstUserSeq },
      tokens,
    });
}

/** Twice the size at which an import is trimmed, so a checkpoint that more bytes follow does not stay active. */
const MAX_BYTES_AFTER_ACTIVE = 10 * 2 ** 20;
/** The appendix of such a checkpoint ranks only this many user inputs, or an import's time would be quadratic. */
const MAX_INACTIVE_INPUTS = 10;

/** An imported checkpoint repeats no message after the summary message, so its appendix quotes the open request. */
export function createImportedAppendix(log: EventLog, facts: Facts, tokens: number, remainingBytes = 0): string {
  const source = createLogSource(log, facts.through);
  const said = { ...facts.said, recent: facts.said.recent.slice(-MAX_INACTIVE_INPUTS) };
  const inputFacts = remainingBytes > MAX_BYTES_AFTER_ACTIVE ? { ...facts, said, notableInputs: [] } : facts;
  return renderAppendix({ facts, userInputs: iterateUserInputs(log, inputFacts), source, tokens });
}
