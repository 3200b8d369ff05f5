import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { createFillerText, createScriptedSession } from '../../testing/kernel.ts';
import {
  createLargeFiles,
  createReadResponse,
  createResponseSequence,
  createToolCallResponse,
  runScriptedTurn,
} from '../../testing/scripts.ts';

const writeResponse = createToolCallResponse('write', { path: 'a.txt', content: 'from the agent\n' });
const editResponse = createToolCallResponse('edit', { path: 'a.txt', oldText: 'one', newText: '1' });

async function createFixture(options = {}) {
  const fixture = await createScriptedSession({ files: { 'a.txt': 'one\ntwo\n' }, ...options });
  return Object.assign(fixture, {
    saveFile: (text) => writeFileSync(join(fixture.cwd, 'a.txt'), text),
    getText: () => readFileSync(join(fixture.cwd, 'a.txt'), 'utf8'),
    /** Runs a turn of `steps`, and returns its last result. */
    runSteps: async (...steps) => {
      fixture.script.agent = createResponseSequence(...steps);
      await fixture.runTurn('Go on.');
      return fixture.readEvents('result').at(-1);
    },
  });
}

const matchRejection = (message) => ({ isError: true, output: expect.stringContaining(message) });

describe('lost updates', () => {
  test('a read that was archived before it was sent does not count', async () => {
    const files = createLargeFiles(8, 3000);
    const fixture = await createFixture({ window: 16_000, files });
    const overwrite = createToolCallResponse('write', { path: 'f1.txt', content: 'from the agent\n' });
    await fixture.runSteps(createReadResponse('f1.txt'));
    writeFileSync(join(fixture.cwd, 'f1.txt'), files['f1.txt'].replace('MIDDLE-1', 'USER-EDIT'));
    const result = await fixture.runSteps(createReadResponse(...Object.keys(files)), overwrite);
    expect(fixture.getTurnRequests().some(({ text }) => text.includes('USER-EDIT'))).toBe(false);
    expect(result).toMatchObject(matchRejection('Read it again'));
    expect((await fixture.runSteps(createReadResponse('f1.txt'), overwrite)).output).toBe('Changed f1.txt.');
  });

  test.each([
    ['write', writeResponse, 'from the agent\n'],
    ['edit', editResponse, '1\nfrom the user\n'],
  ])('%s is rejected after the user saved the file, until the agent reads it again', async (_, change, expected) => {
    const fixture = await createFixture();
    await fixture.runSteps(createReadResponse('a.txt'));
    await runScriptedTurn(fixture);
    expect((await fixture.compactSession()).decision).toBe('replaced');
    await fixture.restartKernel();
    fixture.saveFile('one\nfrom the user\n');
    expect(await fixture.runSteps(change)).toMatchObject(matchRejection('Read it again'));
    expect(fixture.getText()).toBe('one\nfrom the user\n');
    await fixture.runSteps(createReadResponse('a.txt'), change);
    expect(fixture.getText()).toBe(expected);
  });

  test.each([
    ['never read', [writeResponse]],
    ['only edited', [editResponse, writeResponse]],
    ['read in part', [createToolCallResponse('read', { path: 'a.txt', limit: 1 }), writeResponse]],
    ['read in the same step', [{ calls: [...createReadResponse('a.txt').calls, ...writeResponse.calls] }]],
  ])('write is rejected for a file that the agent has %s', async (_, steps) => {
    const fixture = await createFixture();
    expect(await fixture.runSteps(...steps)).toMatchObject(matchRejection('not read'));
    expect(fixture.getText()).toContain('two');
  });

  test.each([
    [
      'read in pages',
      [
        createToolCallResponse('read', { path: 'a.txt', offset: 2 }),
        createToolCallResponse('read', { path: 'a.txt', limit: 1 }),
        writeResponse,
      ],
    ],
    ['read and then edited', [createReadResponse('a.txt'), editResponse, writeResponse]],
    [
      'written itself',
      [
        createReadResponse('a.txt'),
        createToolCallResponse('write', { path: 'a.txt', content: 'draft' }),
        writeResponse,
      ],
    ],
    [
      'read before a command touched it',
      [createReadResponse('./a.txt'), createToolCallResponse('bash', { command: 'touch a.txt' }), writeResponse],
    ],
  ])('write replaces a file that the agent has %s', async (_, steps) => {
    const fixture = await createFixture();
    await fixture.runSteps(...steps);
    expect(fixture.getText()).toBe('from the agent\n');
  });
});

test('the whole output of a command is stored, searched and recalled, and only an excerpt is sent', async () => {
  const log = `${createFillerText('early', 7000)}\nError: disk quota\nunremarkable middle\n${createFillerText('late', 11_000)}`;
  const fixture = await createFixture({ window: 200_000, files: { log } });
  const followHint = ({ text }) =>
    createToolCallResponse('recall', JSON.parse(/recall (\{.*?\}) reads them/.exec(text)[1]));
  const recallResult = await fixture.runSteps(createToolCallResponse('bash', { command: 'cat log' }), followHint);
  const { text } = fixture.getTurnRequests()[1];
  expect([text.includes('Error: disk quota'), text.includes('unremarkable')]).toEqual([true, false]);
  expect(recallResult.output).toContain('unremarkable middle');
  const [hit] = await fixture.api.searchEvents({ session: fixture.session, query: 'unremarkable middle' });
  expect((await fixture.api.getEvent({ session: fixture.session, seq: hit.seq })).fullOutput).toBe(
    `${log}\n[Exit code 0]`,
  );
});

test('Stop ends a background process of an earlier turn', async () => {
  const fixture = await createFixture();
  await fixture.runSteps(
    createToolCallResponse('bash', {
      command: `sh -c 'trap "echo ended > a.txt; exit" TERM; echo up > a.txt; sleep 300 & wait' &`,
    }),
  );
  await vi.waitUntil(() => fixture.getText() === 'up\n');
  await fixture.api.stopTurn({ session: fixture.session });
  expect(fixture.getText()).toBe('ended\n');
});

test("the text of a denial reaches the model as the user's words", async () => {
  const fixture = await createFixture({
    approvals: 'ask',
    agent: createResponseSequence(createToolCallResponse('bash', { command: 'npm test' })),
  });
  const { api, session } = fixture;
  await api.sendMessage({ session, text: 'Test it.' });
  const { id } = await vi.waitUntil(async () => (await fixture.getStatus()).approvals[0], { timeout: 20_000 });
  await api.answerApproval({ session, approval: id, answer: 'deny', message: 'run only test/fuzzy.test.ts' });
  await api.waitForTurn({ session });
  expect(fixture.getTurnRequests()[1].messages.at(-1)).toEqual({
    role: 'user',
    content: 'run only test/fuzzy.test.ts',
  });
});

describe('instruction files', () => {
  const getSystemPrompts = (fixture) => fixture.getTurnRequests().map(({ messages }) => messages[0].content);

  test("those of the user and up to the repository's root are loaded and listed", async () => {
    const files = {
      '../AGENTS.md': 'ABOVE',
      '.git/HEAD': '',
      'AGENTS.md': Buffer.from('\ufeffROOT é', 'utf16le'),
      'packages/app/CLAUDE.md': 'APP',
    };
    const fixture = await createFixture({ files });
    mkdirSync(fixture.dataDir, { recursive: true });
    writeFileSync(join(fixture.dataDir, 'AGENTS.md'), 'PERSONAL');
    await fixture.api.updateSession({ session: fixture.session, cwd: join(fixture.cwd, 'packages/app') });
    await fixture.runTurn('One.');
    await fixture.runTurn('Two.');
    expect(getSystemPrompts(fixture)[0]).toMatch(/PERSONAL.*ROOT é.*APP/s);
    expect(getSystemPrompts(fixture)[0]).not.toContain('ABOVE');
    const expectedNote = `Instructions: ${join(fixture.dataDir, 'AGENTS.md')}, ../../AGENTS.md, CLAUDE.md.`;
    expect(fixture.readEvents('note').map(({ text }) => text)).toEqual([expectedNote]);
  });

  test('a nested one is loaded when its directory is first read, and stays', async () => {
    const files = {
      'api/AGENTS.md': 'NESTED',
      'api/src/a.ts': 'a',
      'web/AGENTS.md': 'UNVISITED',
      'node_modules/x/AGENTS.md': 'DEPENDENCY',
    };
    const fixture = await createFixture({ files });
    await fixture.runSteps(createReadResponse('api/src/a.ts', 'node_modules/x/AGENTS.md'));
    await runScriptedTurn(fixture);
    await fixture.compactSession();
    await fixture.restartKernel();
    await fixture.runTurn('Again.');
    const [firstPrompt, ...laterPrompts] = getSystemPrompts(fixture);
    expect(firstPrompt).not.toContain('NESTED');
    expect([...new Set(laterPrompts)]).toEqual([expect.stringMatching(/api\/AGENTS\.md:\n\nNESTED$/)]);
    expect(laterPrompts[0]).not.toMatch(/UNVISITED|DEPENDENCY/);
  });

  test('a nested one that is too large is announced, and the turn continues', async () => {
    const fixture = await createFixture({
      window: 8000,
      files: { 'api/AGENTS.md': createFillerText('RULE', 7000), 'api/a': 'a' },
    });
    await fixture.runSteps(createReadResponse('api/a'));
    expect(fixture.readEvents('turn').at(-1).status).toBe('completed');
    expect((await fixture.getStatus()).notes).toMatchObject([{ text: expect.stringContaining('api are not sent') }]);
  });
});
