import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { createDeferred, createKernelFixture, createScriptedSession } from '../../testing/kernel.ts';
import { isInstalled } from '../../testing/programs.ts';
import {
  createErrorResponse,
  createLargeFiles,
  createReadResponse,
  createResponseSequence,
  createTextResponses,
  createToolCallResponse,
  extractSummaryMessage,
  runScriptedTurn,
} from '../../testing/scripts.ts';
import { AgentTurn } from '../agent/turn.ts';

const createWriteResponse = (path) => createToolCallResponse('write', { path, content: 'x' });

describe('a turn', () => {
  test('streams, runs its calls, and takes its title from the first message', async () => {
    const fixture = await createScriptedSession({ files: { 'a.txt': 'one\n' } });
    const edit = createToolCallResponse('edit', { path: 'a.txt', oldText: 'one', newText: 'two' });
    fixture.script.agent = createResponseSequence({ reasoning: 'Hmm.', ...edit }, { text: 'It says two now.' });
    expect(await fixture.runTurn('Change\nthe word.')).toMatchObject({ status: 'completed', text: 'It says two now.' });

    expect(readFileSync(join(fixture.cwd, 'a.txt'), 'utf8')).toBe('two\n');
    const getStreamedText = (part) =>
      fixture.pushes
        .filter((push) => push.part === part)
        .map(({ delta }) => delta)
        .join('');
    expect([getStreamedText('reasoning'), getStreamedText('text')]).toEqual(['Hmm.', 'It says two now.']);
    expect(await fixture.api.listSessions()).toMatchObject([{ title: 'Change the word.' }]);
  });

  test('only appends to the request between compactions and archives', async () => {
    const fixture = await createScriptedSession({ files: createLargeFiles(1, 200) });
    fixture.script.agent = createResponseSequence(createReadResponse('f0.txt'), ...createTextResponses(3, 100));
    await fixture.runTurn('One.');
    await fixture.restartKernel();
    await fixture.runTurn('Two.');
    const requests = fixture.getTurnRequests().map(({ messages }) => messages);
    for (const [index, messages] of requests.slice(1).entries()) {
      expect(messages.slice(0, requests[index].length)).toEqual(requests[index]);
    }
  });

  test('retries after a transient error, and fails with the cause of a persistent one', async () => {
    const fixture = await createScriptedSession();
    fixture.script.agent = createResponseSequence(
      createErrorResponse(503, 'Overloaded'),
      createErrorResponse(429, 'Slow down', { 'retry-after': '0' }),
    );
    expect((await fixture.runTurn('One.')).status).toBe('completed');
    expect(fixture.readEvents('note').map(({ code }) => code)).toEqual(['retrying', 'retrying']);

    fixture.script.agent = () => createErrorResponse(503, 'Overloaded');
    expect(await fixture.runTurn('Two.')).toMatchObject({
      status: 'failed',
      error: expect.stringContaining('Overloaded'),
    });
    fixture.script.agent = createResponseSequence();
    await fixture.restartKernel();
    await fixture.api.resumeTurn({ session: fixture.session });
    expect((await fixture.api.waitForTurn({ session: fixture.session })).status).toBe('completed');
    expect(fixture.readEvents('user')).toHaveLength(2);
  });

  test('fails clearly on an empty response, and the session continues', async () => {
    const fixture = await createScriptedSession({ agent: createResponseSequence({ text: '' }) });
    expect((await fixture.runTurn('One.')).error).toMatch(/empty reply/);
    expect((await fixture.runTurn('Two.')).status).toBe('completed');
  });

  test('returns errors for malformed and unknown tool calls, and continues', async () => {
    const calls = [
      { tool: 'read', input: '{"path": ' },
      { tool: 'no such.tool', input: {} },
    ];
    const fixture = await createScriptedSession({ agent: createResponseSequence({ calls }) });
    expect((await fixture.runTurn('Work.')).status).toBe('completed');
    expect(fixture.readEvents('result').map(({ isError }) => isError)).toEqual([true, true]);
  });

  test('keeps the text streamed before Stop, and a queued message too', async () => {
    const fixture = await createScriptedSession({
      agent: createResponseSequence({ text: 'Half a thought', hold: createDeferred().promise }),
    });
    const { session } = fixture;
    await fixture.api.sendMessage({ session, text: 'One.' });
    await vi.waitUntil(async () => (await fixture.getStatus()).streaming?.text === 'Half a thought', 10_000);
    await fixture.api.sendMessage({ session, text: 'Two.' });
    expect((await fixture.getStatus()).queued).toMatchObject([{ text: 'Two.' }]);
    await fixture.api.stopTurn({ session });

    expect((await fixture.api.waitForTurn({ session })).status).toBe('cancelled');
    await fixture.runTurn('Three.');
    expect(fixture.getTurnRequests().at(-1).text).toMatch(/One\.\s+Half a thought\s+Two\.\s+Three\.$/);
  });

  test('a rewind to a queued message keeps the one queued before it', async () => {
    const responseDeferred = createDeferred();
    const fixture = await createScriptedSession({
      agent: createResponseSequence({ text: 'On it.', hold: responseDeferred.promise }),
    });
    const { session, api } = fixture;
    await api.sendMessage({ session, text: 'One.' });
    await vi.waitUntil(() => fixture.getTurnRequests().length > 0, 10_000);
    for (const text of ['Two.', 'Three.']) await api.sendMessage({ session, text });
    responseDeferred.resolve();
    await api.waitForTurn({ session });

    const fork = { session: (await api.rewindSession({ session, seq: fixture.readEvents('user')[2].seq })).session.id };
    expect((await api.getContext(fork)).messages.slice(1).map(({ content }) => content)).toEqual(['One.', 'Two.']);
    expect(await api.getStatus(fork)).toMatchObject({ queued: [], activity: 'idle' });
  });

  test('on Stop, stores results for the running call and those after it', async () => {
    const calls = [
      { tool: 'bash', input: { command: 'touch began; sleep 60' } },
      ...createWriteResponse('late.txt').calls,
    ];
    const fixture = await createScriptedSession({ agent: createResponseSequence({ calls }) });
    await fixture.api.sendMessage({ session: fixture.session, text: 'Work.' });
    await vi.waitUntil(() => existsSync(join(fixture.cwd, 'began')), 10_000);
    await fixture.api.stopTurn({ session: fixture.session });

    expect(fixture.readEvents('result')).toHaveLength(2);
    expect(existsSync(join(fixture.cwd, 'late.txt'))).toBe(false);
    expect((await fixture.runTurn('Go on.')).status).toBe('completed');
  });

  test('does not let an archived call, copied by the model, truncate a file', async () => {
    const files = createLargeFiles(8, 2600);
    const content = files['f0.txt'];
    const fixture = await createScriptedSession({ files });
    const copyArchivedCall = ({ messages }) =>
      createToolCallResponse('write', messages.find(({ tool_calls }) => tool_calls).tool_calls[0].function.arguments);
    fixture.script.agent = createResponseSequence(
      createToolCallResponse('write', { path: 'a.txt', content }),
      ...createTextResponses(31, 10),
      ...Object.keys(files).map((path) => createReadResponse(path)),
      copyArchivedCall,
    );
    await fixture.runTurn('Write, read, and write again.');
    expect(fixture.readEvents('result').at(-1).output).toMatch(/cut short/);
    expect(readFileSync(join(fixture.cwd, 'a.txt'), 'utf8')).toBe(content);
  });

  test.runIf(isInstalled('git'))('detects shell edits from git', async () => {
    const fixture = await createScriptedSession({ files: { 'old.txt': 'x', 'dirty.txt': 'x' } });
    const runGit = (...args) =>
      execFileSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@example.com', ...args], { cwd: fixture.cwd });
    runGit('init', '-qb', 'trunk');
    runGit('add', 'old.txt');
    runGit('commit', '-qm', 'Begin');
    fixture.script.agent = createResponseSequence(
      createToolCallResponse('bash', { command: 'echo y >> old.txt' }),
      ...createTextResponses(6, 1000),
    );
    await fixture.runTurn('Edit.');

    const { files } = await fixture.api.getFacts({ session: fixture.session });
    expect(files).toMatchObject([{ path: join(fixture.cwd, 'old.txt'), change: 'modified' }]);
    await fixture.compactSession();
    await fixture.runTurn('Go on.');
    expect(extractSummaryMessage(fixture.getTurnRequests().at(-1))).toMatch(/branch "trunk"[\s\S]*Begin/);
  });

  test('without a model, is rejected and stores nothing', async () => {
    const { api, cwd } = createKernelFixture();
    const { id: session } = await api.createSession({ cwd });
    await expect(api.sendMessage({ session, text: 'Hello.' })).rejects.toThrow(/No model is set up/);
    expect(await api.listSessions()).toMatchObject([{ events: 1 }]);
  });
});

describe('approvals', () => {
  test('the `deny` mode denies every request', async () => {
    const fixture = await createScriptedSession({
      approvals: 'deny',
      agent: createResponseSequence(createWriteResponse('a.txt')),
    });
    expect((await fixture.runTurn('Write.')).status).toBe('completed');
    expect(existsSync(join(fixture.cwd, 'a.txt'))).toBe(false);
  });

  test('"always" persists across a restart, covers only its kind, and ends with a change of directory', async () => {
    const fixture = await createScriptedSession({
      approvals: 'ask',
      agent: createResponseSequence(createWriteResponse('a.txt'), createWriteResponse('b.txt')),
    });
    const { session } = fixture;
    await fixture.api.sendMessage({ session, text: 'Write.' });
    const approval = await vi.waitUntil(async () => (await fixture.getStatus()).approvals[0], 10_000);
    expect(approval.diff).toContain('+x');
    await fixture.api.answerApproval({ session, approval: approval.id, answer: 'always' });
    await fixture.api.waitForTurn({ session });

    await fixture.restartKernel({ approvals: 'deny' });
    fixture.script.agent = createResponseSequence(
      createWriteResponse('c.txt'),
      createToolCallResponse('bash', { command: 'touch d.txt' }),
    );
    await fixture.runTurn('More.');
    await fixture.api.updateSession({ session, cwd: fixture.root });
    fixture.script.agent = createResponseSequence(createWriteResponse('work/e.txt'));
    await fixture.runTurn('Elsewhere.');
    expect(['a', 'b', 'c', 'd', 'e'].filter((name) => existsSync(join(fixture.cwd, `${name}.txt`)))).toEqual([
      'a',
      'b',
      'c',
    ]);
  });
});

describe('two kernels on one directory', () => {
  test('only one runs a session, and the other sees what it writes', async () => {
    const responseDeferred = createDeferred();
    const fixture = await createScriptedSession({
      agent: createResponseSequence({ ...createTextResponses(1, 10)[0], hold: responseDeferred.promise }),
    });
    const { session } = fixture;
    const otherKernel = fixture.openAdditionalKernel({ watch: true });
    const statuses = [];
    otherKernel.subscribe((push) => push.kind === 'status' && statuses.push(push.status));
    await otherKernel.api.getStatus({ session });
    await fixture.api.sendMessage({ session, text: 'One.' });

    await vi.waitUntil(() => statuses.at(-1)?.activity === 'elsewhere', 10_000);
    await expect(otherKernel.api.sendMessage({ session, text: 'Two.' })).rejects.toThrow(/Another Pleat process/);
    await expect(otherKernel.api.deleteSession({ session })).rejects.toThrow(/Another Pleat process/);
    await otherKernel.api.addPin({ session, text: 'Pinned from outside.' });
    responseDeferred.resolve();
    await fixture.api.waitForTurn({ session });
    expect(fixture.getTurnRequests().at(-1).text).toContain('Pinned from outside.');
    await vi.waitUntil(() => statuses.at(-1).activity === 'idle', 10_000);
    expect(statuses.at(-1).session.events).toBe(fixture.readEvents().length);
  });
});

describe('the API for the renderer', () => {
  test('rejects unknown methods and invalid input', async () => {
    const { kernel, session } = await createScriptedSession();
    await expect(kernel.call('constructor', {})).rejects.toThrow(/Unknown API method "constructor"/);
    await expect(kernel.call('sendMessage', { session, text: 5 })).rejects.toThrow(/Invalid input to sendMessage/);
    await expect(kernel.call('getStatus', { session: '../leases' })).rejects.toThrow(/no session/);
    expect(await kernel.call('listSessions', undefined)).toHaveLength(1);
  });

  test('truncates long events in a page, and returns each in full on request', async () => {
    const fixture = await createScriptedSession({
      files: createLargeFiles(1, 3000),
      agent: createResponseSequence(createReadResponse('f0.txt')),
    });
    await fixture.runTurn('Read.');
    const { session } = fixture;
    const displayEvent = (await fixture.api.listEvents({ session, from: 1, to: 100 })).find(
      ({ type }) => type === 'result',
    );
    expect(displayEvent.isTruncated).toBe(true);
    expect((await fixture.api.getEvent({ session, seq: displayEvent.seq })).output.length).toBeGreaterThan(
      displayEvent.output.length * 2,
    );
  });

  test('deleting a session stops its turn and removes its rows', async () => {
    const fixture = await createScriptedSession();
    await runScriptedTurn(fixture, 2);
    fixture.script.agent = () => ({ text: 'Slow', hold: createDeferred().promise });
    await fixture.api.sendMessage({ session: fixture.session, text: 'More.' });
    await fixture.api.deleteSession({ session: fixture.session });
    expect(await fixture.api.listSessions()).toEqual([]);
    expect(fixture.readEvents()).toEqual([]);
    await fixture.kernel.close();
    expect(readFileSync(join(fixture.dataDir, 'ledger.db'), 'latin1')).not.toContain('SAID-0.');
  });

  test('deleting a session also stops a turn that was waiting for it to load', async () => {
    const fixture = await createScriptedSession();
    const { api, session } = fixture;
    await fixture.getStatus();
    const notes = Array.from({ length: 20_000 }, () => ({ type: 'note', level: 'info', code: 'retrying', text: '' }));
    fixture.runWithLedger((ledger) => ledger.append(session, notes));
    await fixture.getStatus();
    const stop = vi.spyOn(AgentTurn.prototype, 'stop');
    onTestFinished(() => stop.mockRestore());

    const pendingSend = api.sendMessage({ session, text: 'More.' });
    // `send` has now detected the other connection's write, so both calls wait for the session to reload.
    await new Promise((resolve) => process.nextTick(resolve));
    const [sendResult] = await Promise.allSettled([pendingSend, api.deleteSession({ session })]);
    expect(stop).toHaveBeenCalledTimes(sendResult.status === 'fulfilled' ? 1 : 0);
    expect(fixture.getTurnRequests().length).toBe(0);
    expect(fixture.readEvents()).toEqual([]);
  });
});
