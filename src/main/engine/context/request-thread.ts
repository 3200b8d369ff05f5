import { getResponseText } from '../../../shared/event-text.ts';
import type { EventOf } from '../../../shared/events.ts';
import type { Facts, UserInput } from '../../../shared/facts.ts';
import { getUserInputs } from '../facts/user-inputs.ts';
import type { MessageSource } from './message-source.ts';
import { estimateTokens } from './tokens.ts';

/** A request of at most this size has no content of its own, as "yes, do 1" has none. */
const MAX_SHORT_REQUEST_TOKENS = 12;
/** The request before an open one is always included. Any other is included only if the one after it is short. */
const MAX_EARLIER_REQUESTS = 3;
const MAX_TRIGGERS = 2;
/** Bounds the search for an agent message among steps that have only tool calls, and for a trigger. */
const MAX_SEARCHED_EVENTS = 50;

export interface ThreadMessage {
  seq: number;
  as: UserInput['as'] | 'agent' | 'harness';
  text: string;
}

/** The user's last request, and the messages without which it cannot be understood. Each list is oldest first. */
export interface RequestThread {
  /**
   * `open`: the agent has given no final response to it. `replied`: the last step has no tool call, but the transcript
   * does not say that it is complete. `resumed`: the agent answered, and then continued because of `triggers`.
   */
  status: 'open' | 'answered' | 'replied' | 'resumed';
  /** Synthetic messages, such as a slash command or a notification. */
  triggers: ThreadMessage[];
  /** The earlier requests that it continues, each with the agent's last message before the next request. */
  earlier: ThreadMessage[];
  /** The message that started the turn, then the user input during that turn. */
  request: ThreadMessage[];
  /** The agent's final response, which the user's next message may refer to. */
  response?: ThreadMessage;
}

/** Returns the thread as of `facts.through`, or undefined if the user has sent no message. */
export function findRequestThread(source: MessageSource, facts: Facts): RequestThread | undefined {
  const requests = iterateRequests(source, facts);
  const request = requests.next().value;
  if (!request) return undefined;

  const state = getResponseState(source, request.at(-1)?.seq ?? 0, facts.through + 1);
  const earlier: ThreadMessage[] = [];
  let next = request;
  for (let count = 0; count < MAX_EARLIER_REQUESTS; count++) {
    const isOpenRequest = count === 0 && state.status === 'open';
    if (state.status === 'resumed' || (!isOpenRequest && !isShortRequest(next))) break;
    const previous = requests.next().value ?? [];
    const agentMessage = findAgentMessage(source, previous[0]?.seq ?? 0, getStartSeq(next));
    earlier.unshift(...previous, ...(agentMessage ? [agentMessage] : []));
    if (previous.length === 0) break;
    next = previous;
  }
  earlier.sort((a, b) => a.seq - b.seq);
  return { earlier, request, ...state };
}

function isShortRequest(request: ThreadMessage[]): boolean {
  return request.every(({ text }) => estimateTokens(text) <= MAX_SHORT_REQUEST_TOKENS);
}

export function getStartSeq(request: ThreadMessage[]): number {
  return request[0]?.seq ?? 0;
}

/** Yields the user inputs of each turn, newest turn first. */
function* iterateRequests(source: MessageSource, facts: Facts): Generator<ThreadMessage[], undefined> {
  const inputSeqs = [...facts.said.recent];
  const takeInputsFrom = (startSeq: number) =>
    inputSeqs
      .splice(inputSeqs.findLastIndex((seq) => seq < startSeq) + 1)
      .flatMap((seq) => [source.get(seq) ?? []].flat().flatMap(getUserInputs));
  for (let before = facts.through + 1; ; ) {
    const start = findFirst(source.iterateBetween('user', 0, before), ({ harness, midTurn }) => !harness && !midTurn);
    const inputs: ThreadMessage[] = takeInputsFrom(start?.seq ?? 0);
    // A message that has only images starts a turn too, although it has no user input.
    if (start && inputs[0]?.seq !== start.seq) inputs.unshift({ seq: start.seq, as: 'message', text: '(no text)' });
    if (inputs.length > 0) yield inputs;
    if (!start) return;
    before = start.seq;
  }
}

function getResponseState(
  source: MessageSource,
  lastInputSeq: number,
  before: number,
): Pick<RequestThread, 'status' | 'response' | 'triggers'> {
  const findLastStep = (beforeSeq: number) => findFirst(source.iterateBetween('step', lastInputSeq, beforeSeq));
  const lastStep = findLastStep(before);
  if (isFinalResponse(lastStep)) {
    const response = findAgentMessage(source, lastInputSeq, before);
    return { status: lastStep?.finishReason ? 'answered' : 'replied', response, triggers: [] };
  }
  const triggers: ThreadMessage[] = [];
  for (const { seq, text } of source.iterateBetween('user', lastInputSeq, lastStep?.seq ?? 0)) {
    triggers.unshift({ seq, as: 'harness', text });
    const previousStep = findLastStep(seq);
    if (isFinalResponse(previousStep)) {
      // Consecutive synthetic messages, such as a command and the skill that it loads, are one trigger.
      if (findFirst(source.iterateBetween('user', previousStep?.seq ?? 0, seq))) continue;
      const response = findAgentMessage(source, lastInputSeq, seq);
      return { status: 'resumed', response, triggers: triggers.slice(0, MAX_TRIGGERS) };
    }
    if (triggers.length === MAX_SEARCHED_EVENTS) break;
  }
  return { status: 'open', triggers: [] };
}

function isFinalResponse(step: EventOf<'step'> | undefined): boolean {
  if (!step || ['cancelled', 'length', 'tool-calls'].includes(step.finishReason ?? '')) return false;
  return !step.parts.some(({ type }) => type === 'call');
}

function findAgentMessage(source: MessageSource, after: number, before: number): ThreadMessage | undefined {
  let stepCount = 0;
  for (const step of source.iterateBetween('step', after, before)) {
    const text = getResponseText(step).trim();
    if (text) return { seq: step.seq, as: 'agent', text };
    if (++stepCount === MAX_SEARCHED_EVENTS) break;
  }
  return undefined;
}

function findFirst<T>(items: Iterable<T>, predicate: (item: T) => boolean = () => true): T | undefined {
  for (const item of items) if (predicate(item)) return item;
  return undefined;
}
