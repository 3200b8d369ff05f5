import { expect, test } from 'vitest';
import { createKernelFixture, createScriptedSession } from '../../testing/kernel.ts';
import { createLedgerFixture, createUserEvents } from '../../testing/ledger.ts';
import { createLargeFiles, createReadResponse, createResponseSequence } from '../../testing/scripts.ts';

test('`parts` lists the request without text, and `partText` returns the text by key, also after an archive', async () => {
  const files = createLargeFiles(16, 3000);
  const fixture = await createScriptedSession({ files });
  const { api, session } = fixture;
  fixture.script.agent = createResponseSequence(createReadResponse('f0.txt'));
  await fixture.runTurn('Read one.');
  const resultPart = (await api.listContextParts({ session })).parts.find(({ kind }) => kind === 'results');
  expect(await api.getContextPartText({ session, key: resultPart.key })).toContain('MIDDLE-0.');
  expect(await api.listArchivedSeqs({ session })).toEqual([]);

  fixture.script.agent = createResponseSequence(
    ...Object.keys(files).map((path) => createReadResponse(path)),
    ...Array(8).fill(createReadResponse('f15.txt')),
  );
  await fixture.runTurn('Read them all.');
  const [{ meter, items }, partList] = [await fixture.getContext(), await api.listContextParts({ session })];
  const texts = await Promise.all(partList.parts.map(({ key }) => api.getContextPartText({ session, key })));
  expect(partList.parts.map(({ key: _, ...part }, index) => ({ ...part, text: texts[index] }))).toEqual(items);
  expect(partList).toMatchObject({ meter, omittedCount: 0 });
  expect(await api.getContextPartText({ session, key: resultPart.key })).toBeNull();
  const stubs = items.filter(({ kind }) => kind === 'stubs').map(({ seq }) => seq);
  expect(stubs).toContain(resultPart.seq);
  const { seq, tokensBefore, tokensAfter } = fixture.readEvents('decision')[0];
  expect(tokensAfter).toBeLessThan(tokensBefore);
  const nextStep = fixture.readEvents('step').find((step) => step.seq > seq);
  expect(tokensAfter / nextStep.usage.input).toBeCloseTo(1, 1);
  expect((await api.listArchivedSeqs({ session })).sort((a, b) => a - b)).toEqual(stubs);
});

test('when the messages exceed the list limit, the newest are listed and all are counted', async () => {
  const { api, dataDir } = createKernelFixture();
  const { id: session } = await createLedgerFixture(dataDir).createSession(createUserEvents(5200));
  const { meter, parts, omittedCount } = await api.listContextParts({ session });
  const messages = parts.filter(({ kind }) => kind === 'messages');
  expect([omittedCount, messages[0].seq, messages.at(-1).seq]).toEqual([200, 201, 5200]);
  expect(await api.getContextPartText({ session, key: messages[0].key })).toBe('message 201');
  expect(meter).toEqual((await api.getContext({ session })).meter);
});
