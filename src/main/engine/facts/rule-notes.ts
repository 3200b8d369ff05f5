import type { NewEvent, NoteBody, Rule } from '../../../shared/events.ts';
import { formatCount, truncateText } from '../../../shared/text.ts';
import { findNewRules } from './rule-reducer.ts';

const MAX_QUOTED_RULES = 5;
const MAX_QUOTE_LENGTH = 200;

/** One note that announces `rules`, or none if there are none. */
export function createRuleNotes(rules: Pick<Rule, 'text'>[]): NoteBody[] {
  if (rules.length === 0) return [];
  const quotes = rules.slice(0, MAX_QUOTED_RULES).map(({ text }) => `“${truncateText(text, MAX_QUOTE_LENGTH)}”`);
  if (rules.length > quotes.length) quotes.push(`and ${formatCount(rules.length - quotes.length, 'other')}`);
  const text = `Kept as ${rules.length === 1 ? 'a standing rule' : 'standing rules'}: ${quotes.join(' ')}`;
  return [{ type: 'note', level: 'info', code: 'rule', text }];
}

/** `events`, followed by a note on the rules in their user messages. */
export function addRuleNotes(events: NewEvent[]): NewEvent[] {
  const rules = events.flatMap((event) => (event.type === 'user' ? findNewRules({ ...event, seq: 1, at: 0 }) : []));
  return [...events, ...createRuleNotes(rules)];
}
