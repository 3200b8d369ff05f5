import type { LedgerEvent } from '../../../shared/events.ts';
import type { Facts, UserInput } from '../../../shared/facts.ts';
import { FactsReducer } from '../../engine/facts/reducer.ts';
import { getUserInputs } from '../../engine/facts/user-inputs.ts';
import type { TranscriptItem } from '../transcript.ts';
import { TranscriptParser } from '../transcript-parser.ts';

/** Above this many buffered events, the user inputs that the facts no longer reference are discarded. */
const MAX_BUFFERED_INPUT_EVENTS = 10_000;

/** Returns a transcript's facts and user inputs (the first, then newest to oldest) without using a ledger. */
export async function readTranscriptFacts(
  path: string,
  onEvent?: (event: LedgerEvent) => void,
): Promise<{ facts: Facts; said: UserInput[]; warnings: string[] }> {
  const reducer = new FactsReducer();
  let inputsBySeq = new Map<number, UserInput[]>();
  const selectReferencedInputs = ({ said: { first = 0, recent }, notableInputs = [] }: Facts) =>
    new Map(
      [first, ...recent.toReversed(), ...notableInputs.toReversed()].map((seq) => [seq, inputsBySeq.get(seq) ?? []]),
    );
  let seq = 0;
  const parser = new TranscriptParser({ path });
  for await (const items of parser.readAll()) {
    for (const item of items) {
      const event = convertItemToEvent(item, ++seq);
      reducer.apply(event);
      onEvent?.(event);
      const userInputs = getUserInputs(event);
      if (userInputs.length > 0 && inputsBySeq.set(seq, userInputs).size > MAX_BUFFERED_INPUT_EVENTS)
        inputsBySeq = selectReferencedInputs(reducer.createSnapshot());
    }
  }
  const facts = reducer.createSnapshot();
  return { facts, said: [...selectReferencedInputs(facts).values()].flat(), warnings: parser.getWarnings() };
}

/** No titles or trims are inserted here, so an item's position equals its sequence number. */
function convertItemToEvent(item: TranscriptItem, seq: number): LedgerEvent {
  if (item.type === 'row') return Object.assign(item.event, { seq });
  if (item.type === 'compaction') return { type: 'meta', seq, at: 0 };
  return Object.assign(item.type === 'rewind' ? { ...item, restores: null } : item, { seq, at: item.at ?? 0 });
}
