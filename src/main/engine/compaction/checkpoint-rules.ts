import type { CheckpointBody, Rule } from '../../../shared/events.ts';
import type { Facts, RuleFact } from '../../../shared/facts.ts';
import type { EventLog } from '../event-log.ts';
import { signalsChange } from '../facts/rule-changes.ts';
import { listActiveRules, RuleReducer } from '../facts/rule-reducer.ts';
import { canBeRule } from '../facts/rule-wording.ts';
import { locateQuotes, type RuleProposals } from '../facts/rules.ts';
import { normalizeForMatching } from '../facts/sentences.ts';

/** These change rules, and unlike a message they can follow the cut point without being among the recent messages. */
const RULE_EVENT_TYPES = ['checkpoint', 'undo', 'unrule', 'restoreRule'] as const;

/** The rules typed up to `facts.through`, with the status that later checkpoints, removals and restorations gave them. */
export function findCurrentRules(log: EventLog, facts: Facts): RuleFact[] {
  const reducer = new RuleReducer(facts);
  const events = RULE_EVENT_TYPES.flatMap((type) => log.read({ type, from: facts.through + 1 }));
  for (const event of events.sort((a, b) => a.seq - b.seq)) reducer.apply(event);
  return reducer.createSnapshot().rules.filter(({ seq }) => seq <= facts.through);
}

/** Applies to `currentRules` the `proposals` whose quotations occur in user input up to `through`. */
export async function findCheckpointRules(
  log: EventLog,
  currentRules: RuleFact[],
  proposals: RuleProposals[],
  through: number,
  signal?: AbortSignal,
): Promise<Pick<CheckpointBody, 'rules' | 'revocations'> & { ruleFacts: RuleFact[] }> {
  const normalizedRules = currentRules.map((rule) => ({ rule, text: normalizeForMatching(rule.text) }));
  const findQuotedRules = (quote: string) => {
    const normalizedQuote = normalizeForMatching(quote);
    return normalizedRules.filter(({ text }) => text.includes(normalizedQuote)).map(({ rule }) => rule);
  };
  const newQuotes = proposals.flatMap(({ quotes }) => quotes).filter((quote) => findQuotedRules(quote).length === 0);
  const claims = proposals.flatMap(({ revocations }) => revocations);
  const located = await locateQuotes(log, [...newQuotes, ...claims.map(({ quote }) => quote)], through, signal);

  const rules: Rule[] = [];
  for (const quote of newQuotes) {
    const found = located.get(quote);
    if (found && canBeRule(found.text, found.kinds)) rules.push({ seq: found.seq, text: found.text, by: 'summary' });
  }
  const revocations: NonNullable<CheckpointBody['revocations']> = [];
  for (const claim of claims) {
    const found = located.get(claim.quote);
    if (!found || !canBeRule(found.text, found.kinds)) continue;
    const [rule, ...otherRules] = findQuotedRules(claim.rule).filter(
      ({ status, seq }) => status === 'active' && seq < found.seq,
    );
    const isEvidence = found.kinds.includes('rule') || found.kinds.includes('instruction') || signalsChange(found.text);
    if (!rule || otherRules.length > 0 || !isEvidence) continue;
    revocations.push({ text: rule.text, seq: found.seq });
    // The newer words take the place of the rule.
    rules.push({ seq: found.seq, text: found.text, by: 'summary' });
  }

  const reducer = new RuleReducer({ rules: currentRules });
  reducer.applyProposals({ rules, revocations }, log.getLength() + 1);
  const ruleFacts = reducer.createSnapshot().rules;
  return { ruleFacts, rules: listActiveRules(ruleFacts), ...(revocations.length > 0 && { revocations }) };
}
