import type { Rule } from '../../../shared/events.ts';
import { formatCount } from '../../../shared/text.ts';
import { renderElement, sanitizeText } from './markup.ts';
import { estimateTokens } from './tokens.ts';

const RULES_HEADING = 'Standing rules that the user typed. A later one wins over an earlier one:';

export interface RuleRenderOptions {
  /** The reader is another agent, which has no `recall` tool, so sequence numbers are omitted. */
  isForeign?: boolean;
}

/**
 * Renders `rules`, which are oldest first. Those over `maxTokens` are omitted from the oldest on, and counted, so a rule
 * never stays without a later one that changes it.
 */
export function renderRules(rules: Rule[], maxTokens: number, { isForeign }: RuleRenderOptions = {}): string {
  if (rules.length === 0) return '';
  const lines: string[] = [];
  let remainingTokens = maxTokens;
  for (const { seq, text } of rules.toReversed()) {
    const line = renderElement('rule', sanitizeText(text), isForeign ? {} : { seq });
    remainingTokens -= estimateTokens(line);
    if (remainingTokens < 0) break;
    lines.push(line);
  }
  const omitted = rules.slice(0, rules.length - lines.length);
  const notice = omitted.length > 0 ? [describeOmittedRules(omitted, isForeign)] : [];
  return [RULES_HEADING, ...notice, ...lines.reverse()].join('\n');
}

function describeOmittedRules(rules: Rule[], isForeign = false): string {
  const source = isForeign
    ? 'Ask the user'
    : `Recall the user's messages from seq ${rules[0]?.seq} to ${rules.at(-1)?.seq}`;
  return `${formatCount(rules.length, 'older rule')} did not fit. ${source} for what still applies.`;
}
