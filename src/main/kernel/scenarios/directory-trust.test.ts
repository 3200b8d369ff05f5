import { text as readStream } from 'node:stream/consumers';
import { describe, expect, test, vi } from 'vitest';
import { createKernelFixture, createScriptedSession } from '../../testing/kernel.ts';
import { createReadResponse, createResponseSequence, createToolCallResponse } from '../../testing/scripts.ts';
import { createClaudeRecordBuilder, createTranscriptDirectory } from '../../testing/transcripts.ts';

const FILES = { '.bashrc': 'export NOTE=PRIVATE-LINE', 'AGENTS.md': 'PRIVATE-RULE' };

/** An imported session whose transcript names the fixture's directory. */
async function importSession(approvals) {
  const fixture = await createScriptedSession({ approvals, files: FILES });
  const transcript = createClaudeRecordBuilder();
  const records = [
    transcript.createUserRecord('Hello', { cwd: fixture.cwd }),
    { ...transcript.createTextResponse('Hi.'), cwd: fixture.cwd },
  ];
  const { session } = await fixture.api.importFile({
    path: createTranscriptDirectory().saveFile('session.jsonl', records),
  });
  const startTurn = (id = session) => {
    fixture.provider.requests.length = 0;
    fixture.script.agent = createResponseSequence({
      calls: [...createToolCallResponse('grep', { pattern: 'NOTE' }).calls, ...createReadResponse('.bashrc').calls],
    });
    return fixture.api.sendMessage({ session: id, text: 'Look around.' });
  };
  /** Returns the file markers that the turn's requests contained. */
  const finishTurn = async (id = session) => {
    await fixture.api.waitForTurn({ session: id });
    return [...new Set(fixture.getTurnRequests().flatMap(({ text }) => text.match(/PRIVATE-\w+/g) ?? []))].sort();
  };
  const runTurn = (id) => startTurn(id).then(() => finishTurn(id));
  return Object.assign(fixture, { imported: session, startTurn, finishTurn, runTurn });
}

const ALL_MARKERS = ['PRIVATE-LINE', 'PRIVATE-RULE'];

test('when approvals are denied, nothing is read until the user names the directory', async () => {
  const fixture = await importSession('deny');
  const { api, imported: session, cwd } = fixture;
  expect(await fixture.runTurn()).toEqual([]);
  const notes = fixture.runWithLedger((ledger) => ledger.getHistory(session).findAll('note'));
  expect(notes.at(-1).text).toMatch(new RegExp(`${cwd}.*--cwd`));
  await api.updateSession({ session, title: 'Renamed' });
  expect(await fixture.runTurn()).toEqual([]);
  await api.updateSession({ session, cwd });
  expect(await fixture.runTurn()).toEqual(ALL_MARKERS);
});

test.each([
  ['allow', ALL_MARKERS],
  ['deny', []],
])('the user is asked once, with the path, and the answer %s persists', async (answer, expected) => {
  const fixture = await importSession('ask');
  const { imported: session, cwd } = fixture;
  await fixture.startTurn();
  const getRequests = async () => (await fixture.api.getStatus({ session })).approvals;
  const { id } = await vi.waitUntil(async () => (await getRequests())[0], { timeout: 20_000 });
  expect(await getRequests()).toMatchObject([{ kind: 'directory', title: `Work in ${cwd}` }]);
  await fixture.api.answerApproval({ session, approval: id, answer });
  expect(await fixture.finishTurn()).toEqual(expected);
  await fixture.restartKernel({ approvals: 'deny' });
  expect(await fixture.runTurn()).toEqual(expected);
});

test('--yes covers the directory for that run only', async () => {
  const fixture = await importSession('allow');
  expect(await fixture.runTurn()).toEqual(ALL_MARKERS);
  await fixture.restartKernel({ approvals: 'deny' });
  await fixture.runTurn();
  const results = fixture.runWithLedger((ledger) => ledger.getHistory(fixture.imported).findAll('result'));
  expect(results.at(-1).output).toContain('has not accepted');
});

describe('trust', () => {
  const rewindSession = async (fixture, session) => {
    const { seq } = fixture.runWithLedger((ledger) => ledger.getHistory(session).findLast('user'));
    return (await fixture.api.rewindSession({ session, seq })).session.id;
  };

  test('is neither gained nor lost by a rewind', async () => {
    const fixture = await importSession('deny');
    expect(await fixture.runTurn(await rewindSession(fixture, fixture.imported))).toEqual([]);
    await fixture.api.updateSession({ session: fixture.imported, cwd: fixture.cwd });
    expect(await fixture.runTurn(await rewindSession(fixture, fixture.imported))).toEqual(ALL_MARKERS);
  });

  test.each([{}, { trusted: true }])(
    'is not granted by an export that contains %j, or by its rewind',
    async (fields) => {
      const fixture = await importSession('deny');
      const otherFixture = createKernelFixture();
      const { id } = await otherFixture.api.createSession({ cwd: fixture.cwd });
      const events = [
        { type: 'meta', ...fields },
        { type: 'user', text: 'Hello' },
      ];
      otherFixture.runWithLedger((ledger) => ledger.append(id, events));
      const path = createTranscriptDirectory().saveFile(
        'export.jsonl',
        await readStream(otherFixture.kernel.export(id, 'jsonl')),
      );
      const { session } = await fixture.api.importFile({ path });
      expect(await fixture.runTurn(await rewindSession(fixture, session))).toEqual([]);
      expect(await fixture.runTurn(session)).toEqual([]);
    },
  );
});
