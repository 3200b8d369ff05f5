import { expect, test } from 'vitest';
import { computeChainDigest } from '../ledger/rows.ts';
import { createFillerText, createKernelFixture, createScriptedSession } from '../testing/kernel.ts';
import { createTranscriptDirectory } from '../testing/transcripts.ts';

const exportLedger = async (fixture, session) =>
  (await Array.fromAsync(fixture.kernel.export(session, 'jsonl'))).join('');
const importInto = (fixture, content) =>
  fixture.api.importFile({ path: createTranscriptDirectory().saveFile('export', content) });

/** Creates an export of `events` with a valid digest chain, even if the events are invalid. */
function createExport(events) {
  let digest = '';
  const rows = events.map((body, index) => {
    const event = { ...body, at: 1 };
    digest = computeChainDigest(digest, JSON.stringify(event));
    return { seq: index + 1, digest, event };
  });
  return [{ pleat: 'ledger', version: 1, events: events.length }, ...rows];
}

test('an export gives the same rows, request, checkpoints and facts in an empty data directory', async () => {
  const createWriteCall = (index) => ({
    tool: 'write',
    input: { path: `file-${index}.txt`, content: createFillerText(`file ${index}`, 1500) },
  });
  const source = await createScriptedSession({
    agent: (_, index) => (index % 4 < 3 ? { calls: [createWriteCall(index)] } : { text: 'Done 🙂\u2028' }),
  });
  await source.runTurn('Write the files. Never use tabs.');
  await source.api.addPin({ session: source.session, text: 'Keep this' });
  await source.compactSession();
  await source.runTurn('And more.');
  await source.compactSession({ noModel: true });
  await source.api.undoCheckpoint({ session: source.session });
  const text = await exportLedger(source, source.session);

  const target = createKernelFixture();
  await target.api.saveSettings({ model: (await source.api.getSettings()).model });
  const { session } = await importInto(target, text);
  const readSessionState = async ({ api }, session) => [
    (await api.getContext({ session })).messages,
    await api.listCheckpoints({ session }),
    await api.getFacts({ session }),
  ];
  expect(await exportLedger(target, session)).toBe(text);
  expect(await target.api.listCheckpoints({ session })).toHaveLength(2);
  expect(await readSessionState(target, session)).toEqual(await readSessionState(source, source.session));
  expect(await importInto(target, text)).toMatchObject({ session, addedCount: 0 });
});

test('an "always allow" grant does not apply after an import', async () => {
  const agent = (_, index) =>
    index % 2 ? { text: 'Done.' } : { calls: [{ tool: 'write', input: { path: `${index}.txt`, content: 'x' } }] };
  const fixture = await createScriptedSession({ agent, approvals: 'ask' });
  const runTurnWithApproval = async (session, answer) => {
    await fixture.api.sendMessage({ session, text: 'Write' });
    const getApprovals = async () => (await fixture.api.getStatus({ session })).approvals;
    await expect.poll(getApprovals, { timeout: 30_000 }).toHaveLength(1);
    await fixture.api.answerApproval({ session, approval: (await getApprovals())[0].id, answer });
    await fixture.api.waitForTurn({ session });
  };
  await runTurnWithApproval(fixture.session, 'always');
  const text = await exportLedger(fixture, fixture.session);
  const { session } = await importInto(fixture, text);
  expect(await importInto(fixture, text)).toMatchObject({ session, addedCount: 0 });
  await runTurnWithApproval(session, 'deny');
});

const userEvent = { type: 'user', text: 'Go' };

test.each([
  ['a changed event', JSON.stringify(createExport([userEvent, userEvent])).replace('Go', 'No'), 'event 1 was changed'],
  ['a missing event', createExport([userEvent, userEvent, userEvent]).toSpliced(2, 1), 'event 2 of this export'],
  ['a missing end', createExport([userEvent, userEvent]).slice(0, -1), '1 of its 2 events'],
  ['an invalid event', createExport([userEvent, { type: 'step', parts: [null] }]), 'parts.0'],
  ['an unknown type', createExport([{ type: 'constructor' }]), 'type is unknown'],
  [
    'a forward reference',
    createExport([userEvent, { type: 'rewind', after: 9, restores: null }]),
    'event 9 is not an earlier',
  ],
  ['a reference of the wrong type', createExport([userEvent, { type: 'unpin', pin: 1 }]), 'not an earlier pin'],
  ['another version', createExport([userEvent]).with(0, { pleat: 'ledger', version: 2 }), 'another version'],
])('an export with %s is rejected, and nothing is stored', async (_, content, cause) => {
  const fixture = createKernelFixture();
  await expect(importInto(fixture, content)).rejects.toMatchObject({
    code: 'input',
    message: expect.stringContaining(cause),
  });
  expect(await fixture.api.listSessions()).toEqual([]);
});
