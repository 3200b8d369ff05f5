import { expect, test } from 'vitest';
import { createDeterministicSummary } from '../../engine/compaction/excerpts.ts';
import { MessageList } from '../../engine/context/message-list.ts';
import {
  createCheckpointWithAppendix,
  createCommandResult,
  createFileResult,
  createStoredSession,
  createTasksResult,
  createToolResult,
  createUserInput,
  REPOSITORY_META_EVENT,
} from '../../testing/facts.ts';
import { createCheckpointsApi, createCheckpointView } from './checkpoints.ts';

const TOKEN = ['gh', 'p_', 'a1'.repeat(18)].join('');
const WORK_EVENTS = [
  REPOSITORY_META_EVENT,
  createUserInput(`Fix the retry loop with ${TOKEN}. Use tabs everywhere.`),
  createFileResult('src/retry.ts'),
  createFileResult('src/clock.ts', 'created'),
  createTasksResult({ 'Document the timeout': 'pending' }),
  createCommandResult('npm test', 1, 'FAIL retry.test.ts'),
];

async function createFixture(events = WORK_EVENTS) {
  const stored = await createStoredSession(events);
  const api = createCheckpointsApi(stored.core);
  const appendCheckpoint = async (summary, overrides) =>
    stored.appendEvents(await createCheckpointWithAppendix(stored.history, summary, overrides));
  const appendAndView = async (summary, overrides) =>
    api.getCheckpoint({ session: stored.session, id: await appendCheckpoint(summary, overrides) });
  return { ...stored, api, appendCheckpoint, appendAndView };
}

test('a view lists the omitted facts, and renders them as text for another agent', async () => {
  const { appendAndView, api, session } = await createFixture();
  const checkpointView = await appendAndView(`Used ${TOKEN} and edited retry.ts.`, { author: 'imported' });
  expect(checkpointView.verdict).toEqual({
    severity: 'warning',
    text: 'Omits a failing check, an open task and a changed file.',
    counts: { mentioned: 1, missing: 3, unsupported: 0, contradicted: 0 },
  });
  expect(await api.getVerdict({ session, id: checkpointView.id })).toEqual(checkpointView.verdict);
  const [mark] = checkpointView.audit.findings.at(-1).ranges;
  expect(checkpointView.summary.slice(mark.start, mark.end)).toBe('retry.ts');
  for (const text of [
    '`npm test` failed',
    '`FAIL retry.test.ts`',
    '`Document the timeout`',
    '`src/clock.ts`: created',
  ]) {
    expect(checkpointView.missingText).toContain(text);
  }
  expect(checkpointView.summaryMessage).toContain('clock.ts');
  expect(JSON.stringify(checkpointView)).not.toContain(TOKEN);
});

test("a complete summary is good, and the appendix contains what Pleat's own summary omits", async () => {
  const { appendAndView } = await createFixture();
  const complete = await appendAndView('Edited retry.ts and clock.ts. `npm test` fails. Next: document the timeout.');
  expect([complete.verdict.severity, complete.missingText]).toEqual(['good', '']);
  expect((await appendAndView('Edited retry.ts.')).verdict.text).toMatch(/The facts appendix still carries them\.$/);
});

test('claims are looked up in the ledger, where an earlier summary is no evidence', async () => {
  const { appendAndView } = await createFixture([...WORK_EVENTS, createToolResult([], 'wrote dist/Report.json')]);
  const summary = 'Generated report.json and ghost.ts.\n## User Rules\n- "use tabs"\n- "Never write tests"';
  await appendAndView(summary);
  const { audit, verdict } = await appendAndView(summary);
  expect(audit.findings.filter(({ status }) => status === 'unsupported').map(({ subject }) => subject)).toEqual([
    'ghost.ts',
    'Never write tests',
  ]);
  expect(audit.findings.at(-1)).toMatchObject({
    kind: 'rule',
    subject: 'Use tabs everywhere.',
    status: 'mentioned',
    seq: 2,
  });
  expect(verdict.severity).toBe('bad');
});

test('deterministic and encrypted checkpoints have verdicts of their own', async () => {
  const { appendAndView } = await createFixture();
  const deterministic = await appendAndView('Agent: `npm test` passes. Created ghost.ts.', { author: 'deterministic' });
  expect(deterministic.verdict).toMatchObject({
    severity: 'good',
    counts: { mentioned: 4, contradicted: 0, unsupported: 0 },
  });
  expect((await appendAndView('', { author: 'deterministic', appendix: '' })).verdict.text).toContain(
    'no room for a failing check',
  );
  const encryptedView = await appendAndView(null, { author: 'imported' });
  expect(encryptedView).toMatchObject({
    isEncrypted: true,
    isActive: false,
    verdict: { severity: 'unknown' },
    audit: { findings: [] },
  });
  expect(encryptedView.missingText).toContain('`src/clock.ts`: created');
});

test('a deterministic checkpoint is audited for the summary that it copies, against the facts of that time', async () => {
  const { appendAndView, appendCheckpoint, appendEvents, history } = await createFixture();
  const viewCopiedSummary = async (summary, ...laterEvents) => {
    const basis = await appendCheckpoint(summary);
    for (const events of laterEvents) appendEvents(...[events].flat());
    const text = createDeterministicSummary(
      summary,
      MessageList.read(history, basis + 1, history.getLength()).entries,
      1000,
    );
    return appendAndView(text, { author: 'deterministic', parent: basis, basis });
  };
  const contradictedView = await viewCopiedSummary(
    '`npm test` passes. Created ghost.ts.',
    createUserInput('Created phantom.ts.'),
    createCommandResult('npm test', 0),
  );
  expect(contradictedView.verdict).toMatchObject({
    severity: 'bad',
    text: expect.stringMatching(/^Copies an earlier summary that/),
  });
  const flaggedFindings = contradictedView.audit.findings.filter(({ status }) => status !== 'mentioned');
  expect(
    flaggedFindings.map(({ status, ranges: [{ start, end }] }) => [
      status,
      contradictedView.summary.slice(start, end).trim(),
    ]),
  ).toEqual([
    ['contradicted', '`npm test` passes.'],
    ['unsupported', 'ghost.ts'],
  ]);
  expect((await viewCopiedSummary('`npm test` passes.', createCommandResult('npm test', 1))).verdict.severity).toBe(
    'good',
  );
});

test('the list excludes trims, and reflects edits and undo', async () => {
  const { api, session, appendCheckpoint, appendEvents, core, history } = await createFixture();
  const listCheckpoints = async () =>
    (await api.listCheckpoints({ session })).map(({ id, from, through, isActive, isUndone }) => [
      id,
      from,
      through,
      isActive,
      isUndone,
    ]);
  const first = await appendCheckpoint('One.', { through: 3 });
  expect(await listCheckpoints()).toEqual([[first, 1, 3, true, false]]);
  const trim = await appendCheckpoint('', { through: 4, parent: first, trim: true, author: 'deterministic' });
  const second = await appendCheckpoint('Two.', { through: 6, parent: trim });
  const edited = await appendCheckpoint('Mine.', { through: 6, parent: second, author: 'user' });
  appendEvents({ type: 'undo', checkpoint: edited, restores: second });
  expect(await listCheckpoints()).toEqual([
    [first, 1, 3, false, false],
    [second, 4, 6, true, false],
    [edited, 4, 6, false, true],
  ]);
  expect(await api.getCheckpoint({ session, id: second })).toMatchObject({ previousCheckpoint: first });
  const preview = { ...(await createCheckpointWithAppendix(history, 'Next.', { parent: second })), seq: 0, at: 0 };
  expect(await createCheckpointView(core, session, preview)).toMatchObject({
    id: 0,
    from: 7,
    previousCheckpoint: second,
    isActive: false,
  });
});

test('an unknown session or checkpoint is rejected by name', async () => {
  const { api, session } = await createFixture();
  await expect(api.getCheckpoint({ session, id: 2 })).rejects.toThrow('There is no checkpoint 2');
  await expect(api.getFacts({ session: 'nope' })).rejects.toThrow('There is no session "nope"');
});

test('an audit depends neither on the order of audits nor on `auditOnly`', async () => {
  const { api, core, session, appendEvents, appendCheckpoint } = await createFixture();
  const ids = [await appendCheckpoint('Edited retry.ts.')];
  for (const event of [
    createFileResult('src/retry.ts', 'deleted'),
    createCommandResult('npm test', 0),
    createFileResult('src/timer.ts'),
  ]) {
    appendEvents(event);
    ids.push(await appendCheckpoint('Edited timer.ts.'));
  }
  for (const id of [...ids, ...ids.toReversed(), ids[3], ids[1]]) {
    const { facts, audit, verdict } = await createCheckpointsApi({ ...core }).getCheckpoint({ session, id });
    expect(await api.getCheckpoint({ session, id, auditOnly: true })).toEqual(
      expect.objectContaining({ facts, audit, verdict, userInputs: [], summaryMessage: '', missingText: '' }),
    );
  }
});
