import type { CheckpointBody } from '../../../shared/events.ts';
import { listActiveRules } from '../facts/rule-reducer.ts';
import { type AppendixInput, createAppendixParts } from './appendix.ts';
import { splitRequestSection } from './appendix-request.ts';
import { sanitizeText } from './markup.ts';
import { renderRules } from './rules-section.ts';
import { renderSummarySections, type SummaryMessageSections } from './summary-message.ts';
import { estimateTokens } from './tokens.ts';

/** Rules get their tokens first, up to this fraction. The rest is enough for the open request and a failure. */
const MAX_RULES_FRACTION = 0.75;

export interface ForeignRecordInput extends Omit<AppendixInput, 'isForeign' | 'following' | 'cutPoint'> {
  pins?: string[];
  checkpoint?: Pick<CheckpointBody, 'author' | 'summary'>;
}

/**
 * The sections of the summary message for another agent, as of `facts.through`. `tokens` is the budget for the rules
 * and the appendix together. `quotedSeqs` are the messages in the open request's section.
 */
export function renderForeignSections(input: ForeignRecordInput): {
  sections: SummaryMessageSections;
  quotedSeqs: number[];
} {
  const { facts, tokens, pins = [], checkpoint: { author = 'deterministic', summary = null } = {} } = input;
  const maxRuleTokens = tokens * MAX_RULES_FRACTION;
  const activeRules = listActiveRules(facts.rules);
  const ruleTokens = estimateTokens(renderRules(activeRules, maxRuleTokens, { isForeign: true }));
  const { text: appendix, quotedSeqs } = createAppendixParts({
    ...input,
    tokens: Math.max(0, tokens - ruleTokens),
    isForeign: true,
  });
  // The last request is quoted verbatim, with any rule in it.
  const { request } = splitRequestSection(appendix);
  const rules = activeRules.filter(
    ({ seq, text }) => !quotedSeqs.includes(seq) || !request.includes(sanitizeText(text)),
  );
  const checkpoint = { author, summary, appendix, through: facts.through };
  return { sections: renderSummarySections({ pins, checkpoint, rules, maxRuleTokens, isForeign: true }), quotedSeqs };
}
