import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { createDeferred, createScriptedSession } from '../../testing/kernel.ts';
import {
  corruptEventColumn,
  createErrorResponse,
  createLargeFiles,
  createReadResponse,
  createResponseSequence,
  createTextResponses,
  extractSummaryMessage,
  runScriptedTurn,
} from '../../testing/scripts.ts';
import { createValidSummary } from '../../testing/summaries.ts';

describe('an invalid summary never replaces history', () => {
  test.each([
    ['a fragment that ends on a colon', '确认服务端语义后，决定：…现在看 desktop 的 retry 循环结尾：'],
    ['one word', 'done'],
    ['an open fence', '## Goal\nFix the retry socket.\n## Progress\n- Parsed.\n## Next Steps\n```ts\nconst retry ='],
    ['prose with no sections', 'We looked at the retry socket and the parser buffer, and then changed the handler.'],
    ['tool-call markup', '<｜｜DSML｜｜tool_calls><｜｜DSML｜｜invoke name="read"></｜｜DSML｜｜invoke>'],
  ])('%s', async (_, text) => {
    const fixture = await createScriptedSession({ summarizer: () => ({ text, usage: { output: 138 } }) });
    await runScriptedTurn(fixture);
    const contextBefore = await fixture.getContext();

    expect(await fixture.compactSession()).toMatchObject({ decision: 'failedOpen', reason: 'malformed_summary' });
    expect((await fixture.getContext()).messages).toEqual(contextBefore.messages);
    expect(fixture.readEvents('checkpoint')).toEqual([]);
    const attempt = { finishReason: 'stop', outputTokens: 138, validation: 'malformed_summary', rejected: text };
    expect(await fixture.api.listDecisions({ session: fixture.session })).toMatchObject([
      { attempts: [attempt, attempt] },
    ]);
  });

  test('the one repair names the defect, and a valid second response is accepted', async () => {
    const fixture = await createScriptedSession({
      summarizer: (request, index) => ({ text: index === 0 ? 'done' : createValidSummary(request.text) }),
    });
    await runScriptedTurn(fixture);
    expect((await fixture.compactSession()).decision).toBe('replaced');
    const [{ attempts }] = fixture.readEvents('decision');
    expect(fixture.getSummaryRequests().map(({ text }) => text.includes(attempts[0].detail))).toEqual([false, true]);
  });

  test('a summary too long to free a fifth of the request is rejected', async () => {
    const padding = Array.from(
      { length: 900 },
      (_, index) => `- Point ${index} covers case ${index * 7} of item ${index * 13}.`,
    );
    const fixture = await createScriptedSession({
      summarizer: ({ text }) => ({ text: createValidSummary(text, padding.join('\n')) }),
    });
    await runScriptedTurn(fixture);
    expect(await fixture.compactSession()).toMatchObject({ decision: 'failedOpen', reason: 'no_gain' });
  });

  test('the note is pushed, logged, and still in the status after a restart', async () => {
    const fixture = await createScriptedSession({ summarizer: () => ({ text: 'done' }) });
    await runScriptedTurn(fixture);
    await fixture.compactSession();
    const { note } = fixture.pushes.find(({ kind }) => kind === 'note');
    expect(note.text).toMatch(/^Not compacted: .+\. Your history is unchanged\.$/);
    expect(readFileSync(join(fixture.dataDir, 'pleat.log'), 'utf8')).toContain(note.text);
    await fixture.restartKernel();
    expect((await fixture.getStatus()).notes).toMatchObject([{ text: note.text }]);

    await fixture.compactSession({ noModel: true });
    expect((await fixture.getStatus()).notes).toEqual([]);
  });

  test('a strict provider accepts the request for a history of parallel calls, from a separate summarizer', async () => {
    const fixture = await createScriptedSession({ files: createLargeFiles(3, 500) });
    const { model } = await fixture.api.getSettings();
    await fixture.api.saveSettings({ summarizer: { ...model, id: 'writer' } });
    fixture.script.agent = createResponseSequence(...Array(6).fill(createReadResponse('f0.txt', 'f1.txt', 'f2.txt')));
    await fixture.runTurn('Read them all.');

    expect((await fixture.compactSession()).decision).toBe('replaced');
    const [request] = fixture.getSummaryRequests();
    expect(request.model).toBe('writer');
    expect(request.messages.map(({ role }) => role)).toEqual(['system', 'user']);
    expect(fixture.provider.requests.filter(({ refused }) => refused)).toEqual([]);
  });
});

describe('a checkpoint is used by the next request, whatever was archived', () => {
  const files = createLargeFiles(14, 2600);
  const listArchivedMarkers = (fixture) =>
    fixture
      .readEvents('archive')
      .flatMap(({ standIns }) => standIns.map(({ seq }) => seq))
      .flatMap(
        (seq) => /MIDDLE-\d+\./.exec(fixture.readEvents('result').find((result) => result.seq === seq)?.output) ?? [],
      );
  async function readUntilArchived(fixture, startIndex) {
    const archiveCount = fixture.readEvents('archive').length;
    for (let index = startIndex; fixture.readEvents('archive').length === archiveCount; index++) {
      expect(index).toBeLessThan(14);
      fixture.script.agent = createResponseSequence(createReadResponse(`f${index}.txt`));
      await fixture.runTurn(`Read file ${index}.`);
    }
  }
  function expectCompactedRequest(fixture) {
    const request = fixture.getTurnRequests().at(-1);
    expect(request.messages[1].content).toMatch(/^<pleat-record>/);
    expect(listArchivedMarkers(fixture).length).toBeGreaterThan(0);
    for (const marker of listArchivedMarkers(fixture)) expect(request.text).not.toContain(marker);
    expect(fixture.readEvents('note').filter(({ code }) => code === 'source_hash_mismatch')).toEqual([]);
  }

  test('an archive before a manual checkpoint, and another after it', async () => {
    const fixture = await createScriptedSession({ files });
    await readUntilArchived(fixture, 0);
    expect((await fixture.compactSession()).decision).toBe('replaced');
    for (const marker of listArchivedMarkers(fixture))
      expect(fixture.getSummaryRequests()[0].text).not.toContain(marker);
    await fixture.runTurn('Go on.');
    expectCompactedRequest(fixture);
    const summaryMessage = extractSummaryMessage(fixture.getTurnRequests().at(-1));

    await readUntilArchived(fixture, 7);
    await fixture.restartKernel();
    await fixture.runTurn('And on.');
    expectCompactedRequest(fixture);
    expect(extractSummaryMessage(fixture.getTurnRequests().at(-1))).toBe(summaryMessage);
  });

  test('a mid-turn checkpoint, at the next turn', async () => {
    const fixture = await createScriptedSession({ files });
    fixture.script.agent = createResponseSequence(
      ...[0, 1, 2, 3, 4, 5].map((index) => createReadResponse(`f${index}.txt`)),
      ...createTextResponses(22, 1000),
    );
    await fixture.runTurn('Read and think.');
    expect(fixture.readEvents('checkpoint')).toMatchObject([{ author: 'model' }]);
    await fixture.runTurn('Next.');
    expectCompactedRequest(fixture);
    expect(fixture.getTurnRequests().at(-1).text).not.toContain('SAID-0.');
  });

  test('with a damaged digest, one note appears while the response is still streaming', async () => {
    const fixture = await createScriptedSession();
    await runScriptedTurn(fixture);
    await fixture.compactSession();
    corruptEventColumn(fixture, fixture.readEvents('checkpoint')[0].through, 'digest', '0'.repeat(64));
    const responseDeferred = createDeferred();
    fixture.script.agent = () => ({ text: 'Thinking', hold: responseDeferred.promise });

    await fixture.api.sendMessage({ session: fixture.session, text: 'Go on.' });
    await vi.waitFor(async () => expect((await fixture.getStatus()).streaming?.text).toBe('Thinking'));
    expect((await fixture.getStatus()).notes).toMatchObject([{ code: 'source_hash_mismatch' }]);
    expect(fixture.getTurnRequests().at(-1).text).toContain('SAID-0.');
    responseDeferred.resolve();
    await fixture.api.waitForTurn({ session: fixture.session });

    await fixture.restartKernel();
    await fixture.runTurn('Again.');
    expect(fixture.readEvents('note').filter(({ code }) => code === 'source_hash_mismatch')).toHaveLength(1);
    expect((await fixture.api.verifyLedger({})).ok).toBe(false);
  });

  test('the previous checkpoint is used when the newest is damaged', async () => {
    const fixture = await createScriptedSession();
    for (const label of ['ONE', 'TWO']) {
      await runScriptedTurn(fixture, 8, 1000, label);
      await fixture.compactSession();
    }
    const [first, second] = fixture.readEvents('checkpoint');
    corruptEventColumn(fixture, second.seq, 'body', JSON.stringify({ ...second, summary: 'Forged.' }));
    await fixture.restartKernel();
    expect((await fixture.getStatus()).checkpoint.id).toBe(first.seq);
    expect(JSON.stringify((await fixture.getContext()).messages)).not.toContain('Forged.');
  });
});

describe('the summarizer neither fails the turn nor runs on every step', () => {
  test('when it always fails, 80 steps finish through trim, and the next turn tries again', async () => {
    const fixture = await createScriptedSession({
      summarizer: () => createErrorResponse(500, 'The summarizer is down'),
    });
    expect((await runScriptedTurn(fixture, 80, 900)).status).toBe('completed');

    expect(fixture.getSummaryRequests()).toHaveLength(2);
    expect(fixture.provider.requests.filter(({ refused }) => refused)).toEqual([]);
    expect(fixture.readEvents('decision').filter(({ decision }) => decision === 'trimmed').length).toBeGreaterThan(2);
    expect(await fixture.api.listCheckpoints({ session: fixture.session })).toEqual([]);
    const status = await fixture.getStatus();
    expect(status.notes.map(({ code }) => code)).toEqual(['failed_open', 'trimmed']);
    expect(status.isBreakerOpen).toBe(true);

    fixture.script.summarizer = ({ text }) => ({ text: createValidSummary(text) });
    await runScriptedTurn(fixture, 20, 900, 'LATER');
    expect((await fixture.api.listCheckpoints({ session: fixture.session }))[0].author).toBe('model');
    expect(fixture.getSummaryRequests()[2].text, 'the summary covers what was trimmed').toContain('SAID-0.');
  });

  test('when it works, there is one call for each growth past the threshold', async () => {
    const fixture = await createScriptedSession();
    expect((await runScriptedTurn(fixture, 80, 900)).status).toBe('completed');

    const compactions = fixture.readEvents('decision');
    const { thresholdTokens: threshold } = (await fixture.getStatus()).meter;
    expect(compactions.length).toBeGreaterThanOrEqual(3);
    expect(compactions.length).toBeLessThanOrEqual(6);
    expect(fixture.getSummaryRequests()).toHaveLength(compactions.length);
    for (const compaction of compactions) {
      expect(compaction).toMatchObject({ trigger: 'threshold', decision: 'replaced' });
      expect(compaction.tokensBefore).toBeGreaterThan(threshold * 0.95);
      expect(compaction.tokensAfter).toBeLessThan(compaction.tokensBefore * 0.7);
      expect(compaction.events).toBeGreaterThan(10);
    }
  });

  test('the turn continues while a summary is written, and waits only when the request would not fit', async () => {
    const summaryDeferred = createDeferred();
    const fixture = await createScriptedSession({
      summarizer: ({ text }) => ({ text: createValidSummary(text), hold: summaryDeferred.promise }),
    });
    fixture.script.agent = createResponseSequence(...createTextResponses(40, 700));
    await fixture.api.sendMessage({ session: fixture.session, text: 'Work.' });
    await vi.waitFor(async () => expect((await fixture.getStatus()).activity).toBe('waiting'), 20_000);

    const { requests } = fixture.provider;
    expect(requests.length - requests.findIndex(({ isSummary }) => isSummary)).toBeGreaterThan(4);
    summaryDeferred.resolve();
    expect((await fixture.api.waitForTurn({ session: fixture.session })).status).toBe('completed');
    expect(fixture.readEvents('decision').map(({ decision }) => decision)).not.toContain('trimmed');
  });
});
