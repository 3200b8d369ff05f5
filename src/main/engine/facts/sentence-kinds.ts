/** From the least to the most likely to be an instruction. One in an unknown wording or language is a `statement`. */
const SENTENCE_KINDS = [
  'paste',
  'acknowledgement',
  'question',
  /** Asks for one action on something specific. */
  'request',
  /** About the past or the present moment. */
  'remark',
  'statement',
  /** Directs the agent, but may apply to one request only. */
  'instruction',
  /** Generic, with no explicit ban or standing scope: "Tests live in spec/". It is a rule unless it is part of a report. */
  'convention',
  'rule',
] as const;

export type SentenceKind = (typeof SENTENCE_KINDS)[number];

export function getRank(kind: SentenceKind): number {
  return SENTENCE_KINDS.indexOf(kind);
}

export function getHighestKind(kinds: SentenceKind[]): SentenceKind {
  return kinds.reduce((highest, kind) => (getRank(kind) > getRank(highest) ? kind : highest), 'paste');
}
