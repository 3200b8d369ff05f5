import { expect, test } from 'vitest';
import { createScriptedSession } from '../../testing/kernel.ts';
import { createReadResponse, createResponseSequence } from '../../testing/scripts.ts';

test('the events call describes each tool call, and the stored event has no description', async () => {
  const fixture = await createScriptedSession({
    files: { 'a.txt': 'one\n' },
    agent: createResponseSequence(createReadResponse('a.txt')),
  });
  await fixture.runTurn('Read.');
  const { api, session } = fixture;
  const findCall = ({ parts }) => parts.find(({ type }) => type === 'call');
  const step = (await api.listEvents({ session, from: 1, to: 100 })).find(({ type }) => type === 'step');
  expect(findCall(step).description).toEqual({ kind: 'read', subject: 'a.txt' });
  expect(findCall(await api.getEvent({ session, seq: step.seq }))).not.toHaveProperty('description');
});
