import { appendFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { readTranscriptFacts } from '../../importers/sync/file-facts.ts';
import { createKernelFixture } from '../../testing/kernel.ts';
import {
  createClaudeRecordBuilder,
  createOpencodeDatabase,
  createOpencodeMessage,
  createOpencodeToolPart,
  createTranscriptDirectory,
  serializeJsonLines,
} from '../../testing/transcripts.ts';

const expectPolled = (getValue) => expect.poll(getValue, { timeout: 30_000 });
const getEventTexts = (fixture, session) =>
  fixture
    .runWithLedger((ledger) => ledger.getHistory(session).read())
    .flatMap((event) => event.text ?? event.output ?? []);

async function createFollowedSession(content) {
  const fixture = createKernelFixture();
  const path = createTranscriptDirectory().saveFile('session.jsonl', content);
  const { session } = await fixture.api.importFile({ path, follow: true });
  return Object.assign(fixture, {
    path,
    session,
    append: (records) => appendFileSync(path, serializeJsonLines(records)),
  });
}

test('two concurrent imports of one file create one session, and report progress', async () => {
  const { api, pushes } = createKernelFixture();
  const path = createTranscriptDirectory().saveFile('a', [createClaudeRecordBuilder().createUserRecord('Go')]);
  const results = await Promise.all([api.importFile({ path, job: 'one' }), api.importFile({ path })]);
  expect(results.map(({ addedCount }) => addedCount)).toEqual([3, 0]);
  expect(await api.listSessions()).toMatchObject([{ title: 'Go', format: 'claude-code', cwd: '/work' }]);
  expect(pushes).toContainEqual(expect.objectContaining({ kind: 'progress', job: 'one' }));
  expect(await api.listFollowedSessions()).toEqual([]);
});

test('a cancelled import, an invalid file and readTranscriptFacts create no session', async () => {
  const { api } = createKernelFixture();
  const { saveFile } = createTranscriptDirectory();
  const path = saveFile('a', createClaudeRecordBuilder().createToolExchange('Edit', { file_path: 'a.ts' }));
  const cancellation = expect(api.importFile({ path, job: 'one' })).rejects.toThrow('Cancelled');
  await api.cancelJob({ job: 'one' });
  await cancellation;
  await expect(api.importFile({ path: saveFile('b', 'Dear diary') })).rejects.toMatchObject({ code: 'input' });
  expect((await readTranscriptFacts(path)).facts.files).toMatchObject([{ path: '/work/a.ts', change: 'modified' }]);
  expect(await api.listSessions()).toEqual([]);
});

test('a followed file appends its new compactions, and only a lossy one pushes a notification', async () => {
  const builder = createClaudeRecordBuilder();
  const fixture = await createFollowedSession([
    builder.createUserRecord('Go'),
    ...builder.createToolExchange('Edit', { file_path: 'old.ts' }),
    ...builder.createCompactionRecords('Nothing of note.'),
  ]);
  const { api, session, pushes } = fixture;
  expect(await api.listFollowedSessions()).toEqual([session]);
  fixture.append([
    ...builder.createToolExchange('Edit', { file_path: 'retry.ts' }),
    ...builder.createCompactionRecords('Edited old.ts and retry.ts.'),
  ]);
  await expectPolled(() => api.listCheckpoints({ session })).toHaveLength(2);
  const compactionLines = serializeJsonLines(builder.createCompactionRecords('Edited old.ts.'));
  appendFileSync(fixture.path, compactionLines.slice(0, -30));
  appendFileSync(fixture.path, compactionLines.slice(-30));
  const getLossPushes = () => pushes.filter(({ kind }) => kind === 'loss');
  await expectPolled(getLossPushes).toHaveLength(1);
  expect(getLossPushes()[0]).toMatchObject({
    session,
    title: 'Go',
    checkpoint: (await api.listCheckpoints({ session }))[2].id,
  });
  fixture.append(builder.createToolExchange('Grep', {}, 'The last result'));
  await expectPolled(() => getEventTexts(fixture, session)).toContain('The last result');
  expect(await api.importFile({ path: fixture.path })).toMatchObject({ session, addedCount: 0 });
  expect(await api.listFollowedSessions()).toEqual([session]);
});

test('a rename does not stop the follower, and the first local event does', async () => {
  const builder = createClaudeRecordBuilder();
  const fixture = await createFollowedSession([builder.createUserRecord('Go')]);
  const { api, session } = fixture;
  await api.getStatus({ session });
  await api.updateSession({ session, title: 'Mine' });
  fixture.append([builder.createUserRecord('More')]);
  await expectPolled(() => getEventTexts(fixture, session)).toEqual(['Go', 'More']);
  await api.addPin({ session, text: 'Pinned' });
  fixture.append([builder.createUserRecord('Too late')]);
  await expectPolled(() => api.listFollowedSessions()).toEqual([]);
  expect(getEventTexts(fixture, session)).toEqual(['Go', 'More', 'Pinned']);
  expect(await api.listSessions()).toHaveLength(1);
});

test('a followed document is parsed again, and a diverged one continues as a new session', async () => {
  const serializeChat = (...texts) => JSON.stringify({ messages: texts.map((content) => ({ role: 'user', content })) });
  const fixture = await createFollowedSession(serializeChat('One'));
  writeFileSync(fixture.path, serializeChat('One', 'Two'));
  await expectPolled(() => getEventTexts(fixture, fixture.session)).toEqual(['One', 'Two']);
  writeFileSync(fixture.path, serializeChat('Other'));
  await expectPolled(async () => getEventTexts(fixture, (await fixture.api.listFollowedSessions())[0])).toEqual([
    'Other',
  ]);
  expect(getEventTexts(fixture, fixture.session)).toEqual(['One', 'Two']);
});

test('a follower whose import added nothing appends the records that are written later', async () => {
  const builder = createClaudeRecordBuilder();
  const fixture = await createFollowedSession([builder.createUserRecord('Go')]);
  const { api, path, session } = fixture;
  expect(await api.importFile({ path })).toMatchObject({ session, addedCount: 0 });
  fixture.append([builder.createUserRecord('More')]);
  await expectPolled(() => getEventTexts(fixture, session)).toEqual(['Go', 'More']);
});

test('a followed copy without a session id does not extend the session of the original', async () => {
  const createMessages = (...texts) => texts.map((content) => ({ role: 'user', content }));
  const fixture = createKernelFixture();
  const { saveFile } = createTranscriptDirectory();
  const { session } = await fixture.api.importFile({ path: saveFile('original', createMessages('One')) });
  const path = saveFile('copy', createMessages('One'));
  expect(await fixture.api.importFile({ path, follow: true })).toMatchObject({ session, addedCount: 0 });
  appendFileSync(path, serializeJsonLines(createMessages('Two')));
  await expectPolled(async () => getEventTexts(fixture, (await fixture.api.listFollowedSessions())[0])).toEqual([
    'One',
    'Two',
  ]);
  expect(getEventTexts(fixture, session)).toEqual(['One']);
});

test('deleting a followed session stops the follower, which does not recreate it', async () => {
  const builder = createClaudeRecordBuilder();
  const { api, session, append } = await createFollowedSession([builder.createUserRecord('Go')]);
  await api.deleteSession({ session });
  append([builder.createUserRecord('More')]);
  await expectPolled(() => api.listFollowedSessions()).toEqual([]);
  expect(await api.listSessions()).toEqual([]);
});

test("a session found in opencode's database is followed while its response is running", async () => {
  const { directory } = createTranscriptDirectory();
  vi.stubEnv('OPENCODE_DB', join(directory, 'store.db'));
  vi.stubEnv('HOME', directory);
  onTestFinished(() => void vi.unstubAllEnvs());
  const database = createOpencodeDatabase(join(directory, 'store.db'));
  const createParts = (status) => [
    createOpencodeToolPart('grep', {}, { output: 'Found' }),
    createOpencodeToolPart('bash', {}, { status, output: 'Ran' }),
  ];
  database.insertSession('s', 'Fixing');
  database.upsertMessage('s', createOpencodeMessage(1, 'user', [{ type: 'text', text: 'Go' }]));
  database.upsertMessage(
    's',
    createOpencodeMessage(2, 'assistant', createParts('running'), { time: { created: Date.UTC(2026, 1) } }),
  );
  const fixture = createKernelFixture();
  const findSession = async () => (await fixture.api.discoverSessions()).find(({ key }) => key === 's');
  const { path, key } = await findSession();
  const { session } = await fixture.api.importFile({ path, key, follow: true });
  expect((await findSession()).session).toBe(session);
  database.upsertMessage(
    's',
    createOpencodeMessage(2, 'assistant', createParts('completed'), {
      time: { created: Date.UTC(2026, 1), completed: 1 },
    }),
  );
  await expectPolled(() => getEventTexts(fixture, session)).toEqual(['Go', 'Found', 'Ran']);
  expect(await fixture.api.importFile({ path, key })).toMatchObject({ session, addedCount: 0 });
});
