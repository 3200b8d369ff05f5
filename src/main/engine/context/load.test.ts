import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { createLedgerFixture, createUserEvents } from '../../testing/ledger.ts';
import { applyEvents, findOpenRequest, loadContext, syncContext } from './load.ts';
import { getEntryEvents } from './message-list.ts';
import { projectRequest } from './project.ts';

const setup = { model: 'm', window: 200_000, windowSource: 'setting', instructions: '', tools: '', threshold: 0.8 };
const KINDS = [
  'user',
  'step',
  'step',
  'result',
  'result',
  'archive',
  'pin',
  'unpin',
  'instructions',
  'limit',
  'rewind',
];

/** An event of type `kind` that is valid after `context`. Call ids repeat, as they do in other agents' transcripts. */
function createEvent(kind, choice, context) {
  const { entries } = context.recent;
  const text = `Text ${context.seq}.`;
  const selectItem = (list) => list[choice % list.length];
  const calls = ['a', 'b'].slice(choice % 3).map((id) => ({ type: 'call', id, tool: 'read', input: { text } }));
  const { epoch, estimate } = projectRequest(context, setup);
  const signedReasoning = { type: 'reasoning', text, metadata: { provider: { signature: text } } };
  const createStub = ({ seq, at: _, ...body }) => {
    const parts = body.parts?.map((part) => (part.type === 'call' ? { ...part, input: {} } : part));
    return { seq, body: { ...body, ...(parts ? { parts } : body.type === 'user' ? { text } : { output: text }) } };
  };
  const archived = entries.flatMap(getEntryEvents).filter(({ seq }) => seq % 3 === choice % 3);
  const usage = { input: estimate, output: 1 };
  return {
    type: kind,
    ...{
      step: {
        parts: [signedReasoning, { type: 'text', text }, ...calls],
        model: 'm',
        usage,
        request: { epoch, estimate },
      },
      result: {
        step: entries.at(-1)?.event.seq ?? 0,
        callId: selectItem(['a', 'b']),
        tool: 'read',
        output: `Out ${text}`,
      },
      archive: { standIns: archived.map(createStub) },
      unpin: { pin: selectItem(context.pins)?.seq ?? 0 },
      limit: { key: 'm@200000', window: 100_000 + choice },
      rewind: { after: selectItem(entries)?.event.seq ?? 0, restores: null },
    }[kind],
    ...(['user', 'pin', 'instructions'].includes(kind) && { text }),
  };
}

/** Everything that a request and its measurement depend on. */
const getComparableFields = (context) => ({
  ...context,
  recent: projectRequest(context, setup),
  request: findOpenRequest(context),
  lastMeasuredStep: context.lastMeasuredStep && [context.lastMeasuredStep.seq, context.lastMeasuredStep.usage],
});

test('an incrementally updated context equals a newly loaded one, whichever process appended the events', async () => {
  const { createSession } = createLedgerFixture();
  const action = fc.record({ kind: fc.constantFrom(...KINDS), choice: fc.nat(50), isOwn: fc.boolean() });
  const property = fc.asyncProperty(fc.array(action, { maxLength: 30, size: 'max' }), async (actions) => {
    const { history } = await createSession([]);
    let context = loadContext(history);
    for (const { kind, choice, isOwn } of actions) {
      const events = history.append(() => [createEvent(kind, choice, context)]);
      context = (isOwn ? applyEvents(context, events, history) : syncContext(context, history)) ?? loadContext(history);
      expect(getComparableFields(context)).toEqual(getComparableFields(loadContext(history)));
    }
  });
  await fc.assert(property, { seed: 7, numRuns: 60 });
});

test('a missing row does not make a cached context apply the later events twice', async () => {
  const { createSession, corruptDatabase } = createLedgerFixture();
  const { history } = await createSession(createUserEvents(1));
  const context = loadContext(history);
  history.append(() => createUserEvents(3));
  corruptDatabase('DELETE FROM events WHERE seq = 2');
  expect(getComparableFields(syncContext(syncContext(context, history), history))).toEqual(
    getComparableFields(loadContext(history)),
  );
});
