import type { LedgerEvent } from '../../../shared/events.ts';
import type { Facts, UserInput } from '../../../shared/facts.ts';
import type { EventLog } from '../event-log.ts';
import { getEffects } from './reducer-utils.ts';

/** Earlier versions stored this text for a denial without a message. */
const LEGACY_DENIAL = /^Refused a call of (\S{1,200})\.$/;

/** Returns the unmasked user inputs in `event`. A synthetic message has none. */
export function getUserInputs(event: LedgerEvent): UserInput[] {
  const { seq } = event;
  const effects = getEffects(event).filter((effect) => effect.kind === 'said');
  const inputs: UserInput[] =
    event.type === 'user' && !event.harness && effects.length === 0
      ? [{ seq, as: 'message', text: event.text }]
      : effects.flatMap(({ as, text, call }): UserInput[] => {
          const legacyCall = as === 'refusal' && LEGACY_DENIAL.exec(text)?.[1];
          if (legacyCall) return [{ seq, as: 'denial', text: legacyCall }];
          return [
            { seq, as: 'denial', text: call ?? '' },
            { seq, as, text },
          ];
        });
  return inputs.filter(({ text }) => /\S/.test(text));
}

/**
 * Yields the first user input, then the recent and the notable ones from newest to oldest. Events are read lazily.
 */
export function* iterateUserInputs(history: EventLog, facts: Facts): Iterable<UserInput> {
  const { first, recent } = facts.said;
  if (first === undefined) return;
  const newestFirst = [...recent, ...(facts.notableInputs ?? [])].sort((a, b) => b - a);
  for (const seq of new Set([first, ...newestFirst])) {
    const event = history.get(seq);
    if (event) yield* getUserInputs(event);
  }
}

/** Returns a predicate that is true for a `seq` that a rewind at or before `through` discarded. */
export function createRewindFilter(history: EventLog, through: number): (seq: number) => boolean {
  const rewinds = history.findAll('rewind', { to: through });
  return (seq) => rewinds.some((rewind) => rewind.after < seq && seq < rewind.seq);
}
