import type { Checkpoint, EventOf, EventType, LedgerEvent, Rule } from '../../../shared/events.ts';
import type { EventLog } from '../event-log.ts';
import { getRuleId } from '../facts/rule-reducer.ts';
import { getEntryEvents, getStubs, isEmptyStep, MessageList } from './message-list.ts';

/** After one of these, the context is loaded again. */
const RELOADING_TYPES = new Set<EventType>(['checkpoint', 'undo', 'rewind']);
/** These change the prefix of the request or its limits, and no recent message. */
const PREFIX_TYPES = new Set<EventType>(['pin', 'unpin', 'unrule', 'restoreRule', 'instructions', 'limit']);
/** With more new events than this, most are probably compacted already, so loading again is cheaper. */
const MAX_SYNC_EVENTS = 200;

/** Everything that a request is built from. Its size follows the context window, not the history. It is immutable. */
export interface Context {
  /** The last event that it includes. */
  seq: number;
  instructions?: EventOf<'instructions'>;
  pins: EventOf<'pin'>[];
  rules: Rule[];
  checkpoint?: Checkpoint;
  /** The open request's messages that the checkpoint covers. They are repeated after the summary message. */
  compactedRequest: EventOf<'user'>[];
  /** The messages after the checkpoint. */
  recent: MessageList;
  limit?: EventOf<'limit'>;
  /** The newest step of Pleat's own for which the provider reported usage. */
  lastMeasuredStep?: EventOf<'step'>;
  /** The newest event that changed instructions, pins or rules. */
  lastPrefixChange: number;
  /** The user undid a checkpoint, and none has been written since. */
  isPaused: boolean;
}

export function loadContext(log: EventLog): Context {
  const seq = log.getLength();
  const checkpoint = findActiveCheckpoint(log, seq);
  const through = checkpoint?.through ?? 0;
  const recent = MessageList.read(log, through + 1, seq);
  const lastMeasuredStep =
    recent.entries.map(({ event }) => event).findLast(hasUsage) ??
    [log.findLast('step', { to: through })].find(hasUsage);
  const undo = log.findLast('undo', { to: seq });
  return {
    seq,
    ...loadPrefix(log, seq, checkpoint),
    checkpoint,
    compactedRequest: (checkpoint?.live ?? []).map((live) => log.get(live)).filter((event) => event?.type === 'user'),
    recent,
    lastMeasuredStep,
    isPaused: undo !== undefined && undo.seq > (log.findLast('checkpoint', { to: seq })?.seq ?? 0),
  };
}

/** `context` with the events that any process has appended since. It is the same object when there are none. */
export function syncContext(context: Context, log: EventLog): Context {
  const to = log.getLength();
  if (to === context.seq) return context;
  if (to - context.seq > MAX_SYNC_EVENTS) return loadContext(log);
  return applyEvents(context, log.read({ from: context.seq + 1, to }), log) ?? loadContext(log);
}

/** `context` with `events`, which directly follow it. Undefined when the context must be loaded again. */
export function applyEvents(context: Context, events: LedgerEvent[], log: EventLog): Context | undefined {
  if (events.some(({ type }) => RELOADING_TYPES.has(type))) return undefined;
  const seq = events.at(-1)?.seq ?? context.seq;
  let recent = context.recent.copy();
  for (const event of events) {
    if (event.type === 'archive') recent = recent.applyStubs(getStubs(event), event.seq);
    else recent.add(event);
  }
  return {
    ...context,
    ...(events.some(({ type }) => PREFIX_TYPES.has(type)) && loadPrefix(log, seq, context.checkpoint)),
    seq,
    recent,
    lastMeasuredStep: events.findLast(hasUsage) ?? context.lastMeasuredStep,
  };
}

function loadPrefix(log: EventLog, to: number, checkpoint: Checkpoint | undefined) {
  const [instructions, ...changes] = [
    log.findLast('instructions', { to }),
    ...(['pin', 'unpin', 'unrule', 'restoreRule'] as const).map((type) => log.findLast(type, { to })),
  ] as const;
  return {
    instructions,
    pins: findActivePins(log, to),
    rules: checkpoint ? filterActiveRules(log, checkpoint.rules, checkpoint.through) : [],
    limit: log.findLast('limit', { to }),
    lastPrefixChange: Math.max(...[instructions, ...changes].map((event) => event?.seq ?? 0)),
  };
}

export function findActivePins(log: EventLog, to?: number): EventOf<'pin'>[] {
  const unpinned = new Set(log.findAll('unpin', { to }).map(({ pin }) => pin));
  return log.findAll('pin', { to }).filter(({ seq }) => !unpinned.has(seq));
}

/** A checkpoint that is encrypted, or whose digest does not match, is skipped in favour of the previous one. */
export function findActiveCheckpoint(log: EventLog, asOf = log.getLength()): Checkpoint | undefined {
  for (let to = asOf; ; ) {
    const [newest] = (['checkpoint', 'undo', 'rewind'] as const)
      .flatMap((type) => log.findLast(type, { to }) ?? [])
      .sort((a, b) => b.seq - a.seq);
    const seq = newest?.type === 'checkpoint' ? newest.seq : newest?.restores;
    if (!newest || !seq) return undefined;
    const candidate = newest.type === 'checkpoint' ? newest : log.get(seq);
    if (candidate?.type === 'checkpoint' && candidate.summary !== null) {
      if (log.getDigest(candidate.through) === candidate.digest) return candidate;
      log.damaged.add(candidate.through);
    }
    to = Math.min(seq, newest.seq) - 1;
  }
}

/**
 * Applies removals and restorations to `rules`, those of a checkpoint that ends at `through`. A removed rule stays removed,
 * unless the user restores it or types it again. A restored rule comes last, since it overrides what had revoked it.
 */
export function filterActiveRules(log: EventLog, rules: Rule[], through = 0): Rule[] {
  const changes = [...log.findAll('unrule'), ...log.findAll('restoreRule')].sort((a, b) => a.seq - b.seq);
  if (changes.length === 0) return rules;
  const storedRules = new Map(rules.map((rule) => [getRuleId(rule.text), rule]));
  const activeRules = new Map(storedRules);
  for (const { type, seq, text } of changes) {
    const id = getRuleId(text);
    const rule = storedRules.get(id);
    if (seq <= Math.max(through, rule?.seq ?? 0)) continue;
    if (type === 'unrule') activeRules.delete(id);
    else if (!activeRules.has(id)) activeRules.set(id, rule ?? { seq, text, by: 'wording' });
  }
  return [...activeRules.values()];
}

/** Whether the last message is user input or a tool result. */
export function isResponsePending({ recent, compactedRequest }: Context): boolean {
  const last = recent.entries.findLast((entry) => !isEmptyStep(entry));
  return last ? last.event.type === 'user' || last.exchanges.length > 0 : compactedRequest.length > 0;
}

/** The request in progress: the message that started the turn, and the steering messages after it. */
export function findOpenRequest(context: Context): EventOf<'user'>[] {
  if (!isResponsePending(context)) return [];
  const inputs = context.recent.entries.flatMap(({ event }) => (event.type === 'user' && !event.harness ? event : []));
  const start = inputs.findLastIndex(({ midTurn }) => !midTurn);
  return start < 0 ? [...context.compactedRequest, ...inputs] : inputs.slice(start);
}

export function findEventsWithImages({ recent }: Context): EventOf<'user' | 'result'>[] {
  return recent.entries
    .flatMap(getEntryEvents)
    .flatMap((event) => (event.type !== 'step' && event.images?.length ? event : []));
}

function hasUsage(event: LedgerEvent | undefined): event is EventOf<'step'> {
  return event?.type === 'step' && event.request !== undefined && event.usage !== undefined;
}
