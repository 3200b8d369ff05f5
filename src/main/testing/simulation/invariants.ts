import { deepStrictEqual, ok } from 'node:assert';
import { createHash } from 'node:crypto';
import { extractMessageTexts, INVALID_SUMMARY_MARKER } from './model.ts';

/** Eight parts with one repair attempt each, and two restarts. */
const MAX_ATTEMPTS = 48;
const MESSAGE_TYPES = new Set(['user', 'step', 'result']);

/** Computes the active checkpoint and archives after `events`, independently of the code under test. */
function replayActiveState(events) {
  let checkpoint = null;
  const archives = new Map();
  for (const event of events) {
    if (event.type === 'checkpoint') checkpoint = event;
    if (event.type === 'archive') archives.set(event.seq, event);
    if (event.type === 'undo') {
      checkpoint = events[event.restores - 1];
      archives.delete(event.archive);
    }
  }
  const archivedSeqs = new Set([...archives.values()].flatMap(({ standIns }) => standIns.map(({ seq }) => seq)));
  return { checkpoint, through: checkpoint?.through ?? 0, archived: archivedSeqs };
}

const getPartsByType = (message, type) =>
  Array.isArray(message?.content) ? message.content.filter((part) => part.type === type) : [];

/**
 * The architecture's invariants. Each receives one observation: the ledger's `rows` and `events`, the previous rows in
 * `before`, and either the `request` that the model received or the state of an `idle` session.
 */
export const INVARIANTS = {
  'the ledger only grows'({ rows, before }) {
    ok(before.every((row, index) => row.digest === rows[index]?.digest && row.body === rows[index].body));
    ok(rows.every(({ seq }, index) => seq === index + 1));
  },

  'there is one digest'({ rows, before, events }) {
    for (const { seq, body, digest } of rows.slice(before.length)) {
      ok(
        digest ===
          createHash('sha256')
            .update((rows[seq - 2]?.digest ?? '') + body)
            .digest('hex'),
      );
    }
    for (const { type, through, digest } of events) ok(type !== 'checkpoint' || digest === rows[through - 1].digest);
  },

  'there is one projection'({ request, idle, reopened }) {
    if (request?.tools) deepStrictEqual(request.messages, reopened.messages);
    if (!idle) return;
    deepStrictEqual(idle.context.messages.slice(1), reopened.messages);
    deepStrictEqual(idle.status.meter, idle.context.meter);
  },

  'every request is well formed and fits'({ request, events, computeRequestSignature }) {
    if (!request) return;
    const { messages } = request;
    const texts = extractMessageTexts(messages);
    ok(request.input <= request.window, `${request.input} tokens in a window of ${request.window}`);
    ok(
      texts.every((text) => text.isWellFormed() && !/\\ud[89ab]/.test(text)),
      'a message contains a lone surrogate',
    );
    ok(
      messages[0].role === 'user' && messages.at(-1).role !== 'assistant',
      'the first message must be from the user, and the last must not be from the assistant',
    );
    const ids = messages.flatMap((message) => getPartsByType(message, 'tool-call').map(({ toolCallId }) => toolCallId));
    ok(new Set(ids).size === ids.length, 'a tool call id is duplicated');
    [undefined, ...messages].forEach((message, index) => {
      const getCallIds = (parts) => parts.map(({ toolCallId }) => toolCallId);
      deepStrictEqual(
        getCallIds(getPartsByType(messages[index], 'tool-result')),
        getCallIds(getPartsByType(message, 'tool-call')),
      );
      ok(message?.role !== 'tool' || messages[index]?.role !== 'user', 'a user message follows a result');
      for (const { providerOptions } of getPartsByType(message, 'reasoning')) {
        const signature = computeRequestSignature({ ...request, messages: messages.slice(0, index - 1) });
        ok(providerOptions.simulated.signature === signature, 'a reasoning signature is stale');
      }
    });
    if (!request.tools) return;
    const userEvents = events.filter(({ type, harness }) => type === 'user' && !harness);
    const nonSummaryTexts = texts.filter((text) => !text.startsWith('<pleat-record>'));
    for (const { text } of userEvents.slice(userEvents.findLastIndex(({ midTurn }) => !midTurn))) {
      ok(
        nonSummaryTexts.some((messageText) => messageText.startsWith(text)),
        'the current user input is not in the request verbatim',
      );
    }
  },

  'no unvalidated text replaces history'({ events }) {
    for (const { type, author, summary, seq } of events) {
      if (type !== 'checkpoint') continue;
      ok(!summary.includes(INVALID_SUMMARY_MARKER));
      ok(author !== 'model' || events[seq].attempts.at(-1).validation === 'ok');
    }
  },

  'compaction never fails a turn and never loops'({ events, summarizerCalls, recordedCalls, idle }) {
    let decisionsSinceStep = 0;
    for (const event of events) {
      if (event.type === 'turn' && event.status === 'failed') {
        ok(/Injected|automatic compaction is paused|compacting cannot help/.test(event.error), event.error);
      }
      if (event.type === 'step' || event.type === 'turn' || event.type === 'limit') decisionsSinceStep = 0;
      if (event.type !== 'decision') continue;
      ok(event.reason !== 'internal_error', event.detail);
      ok(event.attempts.length <= MAX_ATTEMPTS);
      ok(event.trigger === 'manual' || ++decisionsSinceStep <= 8, 'too many decisions for one step');
      if (event.decision === 'archived')
        ok(event.tokensAfter <= event.tokensBefore * 1.35, 'an archive made no progress');
    }
    if (idle) ok(summarizerCalls === recordedCalls, 'a summarizer call was not recorded');
  },

  'nothing leaves the context unannounced'({ request, events, pushedNotes }) {
    for (const { type, seq, code } of events) {
      if (type === 'checkpoint') ok(events[seq]?.checkpoint === seq, 'a checkpoint has no decision');
      if (type === 'archive')
        ok(events[seq]?.decision === 'archived' || events[seq]?.archive === seq, 'an archive has no decision');
      if (type === 'note') ok(pushedNotes.has(seq), `the note ${code} was not pushed`);
      if (events[seq - 1].decision === 'trimmed' || events[seq - 1].decision === 'failedOpen')
        ok(events[seq].about === seq);
    }
    if (!request?.tools) return;
    const { through, archived: archivedSeqs } = replayActiveState(events);
    const visibleTexts = new Set(extractMessageTexts(request.messages));
    for (const event of events.slice(through)) {
      if (archivedSeqs.has(event.seq) || (event.type === 'result' && event.step <= through)) continue;
      const text = {
        user: event.text,
        result: event.output,
        step: event.parts?.find(({ type }) => type === 'text')?.text,
      }[event.type];
      ok(!text?.trim() || visibleTexts.has(text), `event ${event.seq} is missing from the request`);
    }
    const unpinnedSeqs = events.map(({ pin }) => pin);
    for (const { type, seq, text } of events) {
      ok(
        type !== 'pin' || unpinnedSeqs.includes(seq) || request.messages[0].content.includes(text),
        'a pin is missing from the request',
      );
    }
  },

  'facts come from the ledger'({ idle }) {
    if (idle) deepStrictEqual(idle.facts, idle.replayedFacts);
  },

  'cost follows the window'({ reopened, events, request }) {
    const { checkpoint, through, archived: archivedSeqs } = replayActiveState(events);
    const loadedEvents = reopened.read.filter(({ type }) => MESSAGE_TYPES.has(type));
    const compactedEvents = loadedEvents.filter(({ seq }) => seq <= through && !checkpoint.live.includes(seq));
    ok(compactedEvents.length <= 1, 'compacted messages were read');
    ok(!loadedEvents.some(({ seq }) => seq > through && archivedSeqs.has(seq)), 'archived messages were read');
    const characterCount = loadedEvents.reduce(
      (sum, event) => sum + (event.seq > through ? (event.text ?? event.output ?? '').length : 0),
      0,
    );
    ok(!request?.tools || characterCount <= request.window * 8, 'the recent messages exceed the context window');
  },
};

/** Throws an error that names the first invariant that does not hold. */
export function checkInvariants(observation) {
  for (const [name, check] of Object.entries(INVARIANTS)) {
    try {
      check(observation);
    } catch (error) {
      throw new Error(`Broken: ${name}. ${error.message.slice(0, 600)}`, { cause: error });
    }
  }
}
