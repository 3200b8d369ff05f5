import * as fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { findActiveCheckpoint, loadContext } from '../../engine/context/load.ts';
import { FactsReducer } from '../../engine/facts/reducer.ts';
import { Ledger } from '../../ledger/ledger.ts';
import { verifyLedger } from '../../ledger/verify.ts';
import { createClaudeRecordBuilder, createTranscriptDirectory, serializeJsonLines } from '../../testing/transcripts.ts';
import { TranscriptBuilder } from '../transcript.ts';
import { importTranscript } from './import.ts';

const OVERSIZED_RECORD = `{"a":[${'1,'.repeat(5_100_000)}`;

function createFixture() {
  let ledger: Ledger;
  const { directory, saveFile } = createTranscriptDirectory();
  onTestFinished(() => ledger.close());
  ledger = new Ledger(directory);
  const importContent = async (content, name = 'session.jsonl', jobOverrides = {}) => {
    const origin = { path: saveFile(name, content) };
    const { result } = await importTranscript(ledger, origin, {
      signal: new AbortController().signal,
      reportProgress() {},
      ...jobOverrides,
    });
    return { ...result, history: ledger.getHistory(result.session) };
  };
  return { ledger, load: importContent };
}

function createRecords(builder = createClaudeRecordBuilder()) {
  return [
    builder.createUserRecord('Fix the 重试 loop'),
    builder.createAssistantRecord('m', { type: 'text', text: 'Looking.' }),
    builder.createToolCall('m', 'a', 'Edit', { file_path: 'a.ts' }),
    builder.createToolCall('m', 'b', 'Edit', { file_path: 'b.ts' }),
    builder.createToolResult('a', 'A'),
    { type: 'queue-operation', operation: 'enqueue', content: 'Use tabs' },
    builder.createToolResult('b', 'B'),
    { type: 'queue-operation', operation: 'remove' },
    { type: 'ai-title', aiTitle: 'Retries' },
    ...builder.createCompactionRecords('Edited a.ts.'),
    builder.createUserRecord('Now test it'),
    ...builder.createToolExchange('Bash', { command: 'npm test' }),
    builder.createTextResponse('Done.'),
  ];
}

/** Returns the content of all messages, independent of step boundaries. */
const getSortedContent = (history) =>
  history
    .read()
    .flatMap(
      (event) => event.parts?.map((part) => part.text ?? part.id) ?? event.text ?? event.output ?? event.summary ?? [],
    )
    .sort();

test('importing growing prefixes of a file produces one session without duplicates', async () => {
  const bytes = Buffer.from(serializeJsonLines(createRecords()));
  const expectedContent = getSortedContent((await createFixture().load(bytes)).history);
  const { ledger, load: importContent } = createFixture();
  const prefixLengths = fc.array(fc.integer({ min: bytes.indexOf('\n'), max: bytes.length }), {
    minLength: 1,
    maxLength: 5,
  });
  await fc.assert(
    fc.asyncProperty(prefixLengths, async (lengths) => {
      for (const length of lengths.sort((a, b) => a - b)) await importContent(bytes.subarray(0, length));
      const { history, session } = await importContent(bytes);
      expect(ledger.listSessions()).toHaveLength(1);
      expect(getSortedContent(history)).toEqual(expectedContent);
      expect(await importContent(bytes)).toMatchObject({ session, addedCount: 0, warnings: [] });
      await ledger.deleteSession(session);
    }),
    { seed: 1, numRuns: 40 },
  );
});

test('a longer copy at another path appends its new events, and an older copy appends none', async () => {
  const { load: importContent } = createFixture();
  const { session } = await importContent(createRecords().slice(0, 8));
  expect(await importContent(createRecords(), 'copy.txt')).toMatchObject({ session, addedCount: 6 });
  expect(await importContent(createRecords().slice(0, 3), 'old.jsonl')).toMatchObject({
    session,
    addedCount: 0,
    warnings: [expect.stringContaining('older copy')],
  });
});

test("a fork that repeats its parent's records becomes a separate session", async () => {
  const { load: importContent } = createFixture();
  const parent = await importContent(createRecords());
  const fork = await importContent(
    [...createRecords(), createClaudeRecordBuilder('fork').createUserRecord('Another way')],
    'fork.jsonl',
  );
  expect(fork.session).not.toBe(parent.session);
  expect(parent.history.getLength()).toBe(parent.events);
});

test('chats with a common prefix are distinguished, at the same path and at different paths', async () => {
  const { ledger, load: importContent } = createFixture();
  const serializeChat = (...texts) =>
    JSON.stringify(texts.map((content, index) => ({ role: index % 2 ? 'assistant' : 'user', content })));
  const { session } = await importContent(serializeChat('Hi', 'One'), 'a.json');
  expect(await importContent(serializeChat('Hi', 'One'), 'copy.json')).toMatchObject({ session, addedCount: 0 });
  await importContent(serializeChat('Hi', 'One', 'More'), 'b.json');
  await importContent(serializeChat('Hi'), 'c.json');
  expect(await importContent(serializeChat('Hi', 'One', 'Grown'), 'a.json')).toMatchObject({ session, addedCount: 1 });
  const changedImport = await importContent(serializeChat('Hi', 'Two'), 'a.json');
  expect(changedImport.warnings).toEqual([expect.stringContaining('no longer matches')]);
  expect(getSortedContent(ledger.getHistory(session))).toEqual(['Grown', 'Hi', 'One']);
  expect(ledger.listSessions()).toHaveLength(4);
});

test('a session that was continued in Pleat is not modified, and a renamed session keeps its title', async () => {
  const { ledger, load: importContent } = createFixture();
  const { session } = await importContent(createRecords().slice(0, 1));
  ledger.append(session, [{ type: 'meta', title: 'Mine' }]);
  expect((await importContent(createRecords().slice(0, 11))).session).toBe(session);
  expect(ledger.getSession(session).title).toBe('Mine');
  const length = ledger.append(session, [{ type: 'pin', text: 'Keep this' }]);
  expect(await importContent(createRecords().slice(0, 11))).toMatchObject({ session, addedCount: 0 });
  const longerImport = await importContent(createRecords());
  expect(longerImport.session).not.toBe(session);
  expect(longerImport.warnings).toEqual([expect.stringContaining('continued in Pleat')]);
  expect(ledger.getHistory(session).getLength()).toBe(length);
});

test('a rewind to before a compaction restores the previous checkpoint', async () => {
  const builder = createClaudeRecordBuilder();
  const initialRecords = [
    builder.createUserRecord('Go'),
    ...builder.createCompactionRecords('First.'),
    builder.createTextResponse('Ready.'),
  ];
  const abandonedPrompt = builder.createUserRecord('Try A');
  const { history } = await createFixture().load([
    ...initialRecords,
    abandonedPrompt,
    ...builder.createCompactionRecords('Second.'),
    builder.createUserRecord('Try B', { parentUuid: abandonedPrompt.parentUuid }),
  ]);
  expect(findActiveCheckpoint(history).summary).toBe('First.');
  expect(loadContext(history).recent.entries.map(({ event }) => event.text ?? event.parts[0].text)).toEqual([
    'Ready.',
    'Try B',
  ]);
});

function createLongTranscript(stepCount) {
  const builder = createClaudeRecordBuilder();
  const exchanges = Array.from({ length: stepCount }, (_, index) =>
    builder.createToolExchange('Edit', { file_path: `file-${index}.ts` }, 'line\n'.repeat(40_000)),
  );
  return [builder.createUserRecord('Go'), ...exchanges.flat()];
}

test('a long transcript with no compaction ends with a trim that has the facts of the trimmed events', async () => {
  const { load: importContent } = createFixture();
  const { history, session } = await importContent(createLongTranscript(80));
  const trim = findActiveCheckpoint(history);
  expect(trim).toMatchObject({ trim: true, appendix: expect.stringContaining('file-0.ts') });
  expect(history.get(trim.through + 1).type).toBe('step');
  expect(history.findLast('note')).toMatchObject({ code: 'import', about: trim.seq });
  const reducer = new FactsReducer();
  for (const event of history.read({ to: trim.through })) reducer.apply(event);
  expect(history.loadFactsSnapshot(trim.through)).toEqual(reducer.createSnapshot());
  expect(await importContent(createLongTranscript(81))).toMatchObject({ session, addedCount: 2 });
});

test('a transcript of a few megabytes is not trimmed, and one of many small events is trimmed', async () => {
  expect(findActiveCheckpoint((await createFixture().load(createLongTranscript(17))).history)).toBeUndefined();
  const builder = createClaudeRecordBuilder();
  const exchanges = Array.from({ length: 3000 }, (_, index) => [
    builder.createUserRecord(`And ${index}?`),
    builder.createTextResponse('Yes.'),
  ]);
  const { history } = await createFixture().load(exchanges.flat());
  expect(history.getLength() - findActiveCheckpoint(history).through).toBeLessThan(2000);
});

test('an import that is cancelled or rejected halfway stores nothing', async () => {
  const { ledger, load: importContent } = createFixture();
  const abortController = new AbortController();
  const reportProgress = (done, total) => done > total / 2 && abortController.abort(new Error('Stopped'));
  await expect(
    importContent(createLongTranscript(20), 'a', { signal: abortController.signal, reportProgress }),
  ).rejects.toThrow('Stopped');
  await expect(importContent(`${serializeJsonLines(createLongTranscript(20))}${OVERSIZED_RECORD}`)).rejects.toThrow(
    'line 42 is larger',
  );
  expect(
    ledger.queryValue(
      'SELECT (SELECT count(*) FROM events) + (SELECT count(*) FROM sessions) + (SELECT count(*) FROM sources)',
    ),
  ).toBe(0);
});

test('a longer copy that is cancelled or rejected halfway appends nothing, and cancellation is ignored once appending starts', async () => {
  const { load: importContent } = createFixture();
  const { history, events } = await importContent(createLongTranscript(1));
  const createAbortingJob = (shouldAbort) => {
    const abortController = new AbortController();
    return {
      signal: abortController.signal,
      reportProgress: (done, total) => shouldAbort(done / total) && abortController.abort(new Error('Stopped')),
    };
  };
  await expect(
    importContent(
      createLongTranscript(20),
      undefined,
      createAbortingJob((fraction) => fraction > 0.5),
    ),
  ).rejects.toThrow('Stopped');
  await expect(importContent(`${serializeJsonLines(createLongTranscript(20))}${OVERSIZED_RECORD}`)).rejects.toThrow(
    'is larger',
  );
  expect(history.getLength()).toBe(events);
  expect(
    await importContent(
      createLongTranscript(20),
      undefined,
      createAbortingJob(() => history.getLength() > events),
    ),
  ).toMatchObject({ addedCount: 38 });
});

test('an existing session is trimmed after each batch, so its context is bounded after a crash', async () => {
  const { ledger, load: importContent } = createFixture();
  const { history, session } = await importContent(createLongTranscript(1));
  const recentEventCounts = [];
  const reportProgress = () => {
    recentEventCounts.push(history.getLength() - (findActiveCheckpoint(history)?.through ?? 0));
    if (history.getLength() > 120) throw new Error('Crashed');
  };
  await expect(importContent(createLongTranscript(80), undefined, { reportProgress })).rejects.toThrow('Crashed');
  // Two events contain 240,000 bytes, so 50 events are 6 MB.
  expect(Math.max(...recentEventCounts)).toBeLessThan(55);
  expect(loadContext(history).checkpoint.appendix).toContain('file-0.ts');
  expect(await importContent(createLongTranscript(80))).toMatchObject({ session, warnings: [] });
  expect(history.findAll('result')).toHaveLength(80);
  expect(await verifyLedger(ledger)).toEqual({ ok: true, problems: [] });
});

test('normalization by storage is not detected as a rewrite, and any other change is', async () => {
  const { load: importContent } = createFixture();
  const serializeTranscript = (input) => {
    const builder = createClaudeRecordBuilder();
    return serializeJsonLines([
      builder.createUserRecord('Half \ud83d'),
      ...builder.createToolExchange('Tool', 'INPUT'),
    ]).replace('"INPUT"', input);
  };
  const input = '{"a\\ud83d":[1e999,-0,null,"\\udc00"],"b":{}}';
  const { session } = await importContent(serializeTranscript(input));
  expect(await importContent(serializeTranscript(input))).toMatchObject({ session, addedCount: 0, warnings: [] });
  for (const changedInput of [input.replace('{}', '[]'), input.replace(',"b":{}', ''), input.replace('null', '0')]) {
    expect((await importContent(serializeTranscript(changedInput))).addedCount).toBeGreaterThan(0);
  }
});

/** Stores `records` with `convertItem` applied to each item, as a version of Pleat that read them differently would. */
async function importWithEarlierReading(fixture, records, convertItem) {
  const { takeReadyItems } = TranscriptBuilder.prototype;
  const spy = vi.spyOn(TranscriptBuilder.prototype, 'takeReadyItems').mockImplementation(function () {
    return takeReadyItems.call(this).flatMap(convertItem);
  });
  return fixture.load(records).finally(() => spy.mockRestore());
}

test.each([
  ['lacks a note', (item) => (item.type === 'note' ? [] : item)],
  ['attributes a message to the user', ({ harness, ...item }) => item],
])('a stored session that %s is extended, with a warning', async (_, convertItem) => {
  const fixture = createFixture();
  const builder = createClaudeRecordBuilder();
  const records = [
    builder.createUserRecord('Start'),
    builder.createUserRecord('/config'),
    { ...builder.createTextResponse('API Error: 500'), isApiErrorMessage: true },
    builder.createTextResponse('Started.'),
  ];
  const { session } = await importWithEarlierReading(fixture, records, convertItem);
  const warnings = [expect.stringContaining('An earlier version of Pleat')];
  expect(await fixture.load(records)).toMatchObject({ session, addedCount: 0, warnings });
  const longerImport = await fixture.load([...records, ...builder.createToolExchange('Bash', { command: 'ls' })]);
  expect(longerImport).toMatchObject({ session, addedCount: 2, warnings });
  expect(loadContext(longerImport.history).recent.entries.at(-1).exchanges[0].result.output).toBe('ok');
});

test('a file whose first message is now read differently becomes a new session, with a warning', async () => {
  const { load: importContent } = createFixture();
  const builder = createClaudeRecordBuilder();
  const records = [builder.createUserRecord('One'), builder.createUserRecord('Two')];
  const { session } = await importContent(records.slice(1));
  const secondImport = await importContent(records);
  expect(secondImport.session).not.toBe(session);
  expect(secondImport.warnings).toEqual([expect.stringContaining('no longer matches')]);
});

test('a compaction without a summary replaces nothing, and a summary that is written later does', async () => {
  const { load: importContent } = createFixture();
  const builder = createClaudeRecordBuilder();
  const records = [
    builder.createUserRecord('One'),
    builder.createTextResponse('Two'),
    ...builder.createCompactionRecords('S'),
  ];
  const { session, history, warnings } = await importContent(records.slice(0, -1));
  expect(warnings).toEqual([expect.stringContaining('summary of a compaction is missing')]);
  expect(history.findAll('checkpoint')).toMatchObject([{ summary: null, summaryMissing: true, tokensBefore: 150_000 }]);
  expect(loadContext(history).recent.entries).toHaveLength(2);
  expect(await importContent(records.slice(0, -1))).toMatchObject({ session, addedCount: 0 });
  expect(await importContent(records)).toMatchObject({ session, addedCount: 1, warnings: [] });
  expect(findActiveCheckpoint(history).summary).toBe('S');
  expect(await importContent(records)).toMatchObject({ session, addedCount: 0, warnings: [] });
});
