import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { createFillerText, createScriptedSession } from '../../testing/kernel.ts';
import { createLargeFiles, createReadResponse, createToolCallResponse } from '../../testing/scripts.ts';
import { RepetitionDetector } from '../agent/repetition.ts';

/** Ends a script that the detector fails to stop. */
const limitSteps = (stepCount, getStep) => (request, index) =>
  index < stepCount ? getStep(index, request) : { text: 'Done.' };

const countWarnings = (fixture) =>
  fixture.readEvents('result').filter(({ output }) => output.includes('[Pleat:')).length;

describe('a turn without progress is warned once, and then stops with its reason', () => {
  const deniedCall = createToolCallResponse('bash', { command: 'make deploy' });

  test.each([
    ['a denied call', 'deny', () => deniedCall, 'denied'],
    ['a denied call with new text', 'deny', (index) => ({ ...deniedCall, text: `Attempt ${index}.` }), 'denied'],
    [
      'a denied call between new reads',
      'deny',
      (index) => (index % 2 ? createReadResponse(`f${index}.txt`) : deniedCall),
      'denied',
    ],
    [
      'denied calls that differ',
      'deny',
      (index) => createToolCallResponse('bash', { command: `make deploy${index}` }),
      'denied',
    ],
    [
      'a failing edit',
      'allow',
      () => createToolCallResponse('edit', { path: 'f0.txt', oldText: 'absent', newText: '' }),
      'failed',
    ],
    [
      'an unknown tool',
      'allow',
      (index) => ({ ...createToolCallResponse('Shell', {}), text: `Attempt ${index}.` }),
      'failed',
    ],
    [
      'a check whose timings differ',
      'allow',
      () => createToolCallResponse('bash', { command: 'echo "1 failed in $$ms"; false' }),
      'failed',
    ],
    [
      'a call cut off at the output limit',
      'allow',
      (index) => ({
        ...createToolCallResponse('write', `{"path":"a","content":"${'x'.repeat(index)}`),
        finishReason: 'length',
      }),
      'cut off',
    ],
  ])('%s costs at most 12 requests', async (_, approvals, getStep, reason) => {
    const fixture = await createScriptedSession({
      approvals,
      files: createLargeFiles(30, 20),
      agent: limitSteps(40, getStep),
    });
    expect(await fixture.runTurn('Deploy.')).toMatchObject({
      status: 'failed',
      error: expect.stringContaining(reason),
    });
    expect(fixture.getTurnRequests().length).toBeLessThanOrEqual(12);
    expect(countWarnings(fixture)).toBe(1);
    expect(fixture.getTurnRequests().at(-1).text).toContain('the turn stops');
    expect(fixture.readEvents('user')).toHaveLength(1);
  });

  test('a cycle of three steps is found across compactions', async () => {
    const getStep = (index) => ({
      text: createFillerText(`STEP-${index % 3}`, 1500),
      ...createReadResponse(`f${index % 3}.txt`),
    });
    const fixture = await createScriptedSession({
      window: 16_000,
      files: createLargeFiles(3, 100),
      agent: limitSteps(100, getStep),
    });
    expect(await fixture.runTurn('Go.')).toMatchObject({
      status: 'failed',
      error: expect.stringContaining('same step'),
    });
    expect(fixture.getTurnRequests().length).toBeLessThanOrEqual(24);
    expect(fixture.readEvents('checkpoint').length).toBeGreaterThanOrEqual(2);
    expect(countWarnings(fixture)).toBe(1);
  });
});

describe('a healthy turn is never stopped', () => {
  async function expectCompletion(fixture, stepCount, warningCount = 0) {
    expect((await fixture.runTurn('Go.')).status).toBe('completed');
    expect([fixture.getTurnRequests().length, countWarnings(fixture)]).toEqual([stepCount + 1, warningCount]);
  }

  test('2,000 steps', { timeout: 180_000 }, async () => {
    const getStep = (index) =>
      index % 2
        ? createReadResponse('f0.txt')
        : createToolCallResponse('todo', { tasks: [{ title: `Task ${index}`, status: 'done' }] });
    const fixture = await createScriptedSession({
      window: 16_000,
      files: createLargeFiles(1, 20),
      agent: limitSteps(2000, getStep),
    });
    await expectCompletion(fixture, 2000);
  });

  test.each([
    ['succeeds', 11, () => 'sleep 0.5; echo building'],
    ['fails', 9, () => 'sleep 0.5 && test -e built'],
    ['waits in a step of its own', 18, (index) => (index % 2 ? 'test -e built' : 'sleep 0.5')],
    ['shows progress', 45, () => 'echo >> log; wc -l log; false'],
  ])('polling a build with a command that %s', async (_, stepCount, getCommand) => {
    const agent = limitSteps(stepCount, (index) => createToolCallResponse('bash', { command: getCommand(index) }));
    await expectCompletion(await createScriptedSession({ agent }), stepCount);
  });

  test('reading one file again with new text from the model in each step', async () => {
    const agent = limitSteps(60, (index) => ({ text: `Checking claim ${index}.`, ...createReadResponse('f0.txt') }));
    await expectCompletion(await createScriptedSession({ files: createLargeFiles(1, 20), agent }), 60);
  });

  test('reading one file again while it changes', async () => {
    const fixture = await createScriptedSession();
    fixture.script.agent = limitSteps(60, (index) => {
      writeFileSync(join(fixture.cwd, 'log'), `Line ${index}`);
      return createReadResponse('log');
    });
    await expectCompletion(fixture, 60);
  });

  test('the same failing check after each new edit', async () => {
    const getStep = (index) =>
      index % 2
        ? createToolCallResponse('bash', { command: 'false' })
        : createToolCallResponse('write', { path: 'a', content: `${index}` });
    await expectCompletion(await createScriptedSession({ agent: limitSteps(40, getStep) }), 40);
  });

  test('a model that changes its calls after the warning', async () => {
    const agent = limitSteps(9, (index) =>
      createReadResponse(index === 4 ? 'f0.txt' : index < 4 ? 'absent' : `absent${index}`),
    );
    await expectCompletion(await createScriptedSession({ files: createLargeFiles(1, 20), agent }), 9, 1);
  });
});

test('polling with an unchanged result is warned after an hour, and stopped after two', () => {
  const detector = new RepetitionDetector();
  const command = 'sleep 600; cat status';
  const outcome = { output: 'running', effects: [{ kind: 'command', command, exitCode: 0 }] };
  const record = { call: { tool: 'bash', input: { command } }, outcome, durationMs: 600_000 };
  const actions = Array.from({ length: 13 }, () => detector.recordStep('', [record])?.action);
  expect([actions.indexOf('warn'), actions.lastIndexOf('warn'), actions.indexOf('stop')]).toEqual([6, 6, 12]);
});

describe('measured durations and volatile output', () => {
  const createRecord = (command, exitCode, durationMs, output = '') => ({
    call: { tool: 'bash', input: { command } },
    outcome: { output, ...(exitCode !== 0 && { isError: true }), effects: [{ kind: 'command', command, exitCode }] },
    durationMs,
  });

  /** The numbers of the steps that were warned, then that of the step that stopped the turn. */
  function listVerdictSteps(getRecord) {
    const detector = new RepetitionDetector();
    const steps = [];
    for (let step = 1; step <= 2000; step++) {
      const action = detector.recordStep('', [getRecord(step)])?.action;
      if (action) steps.push(step);
      if (action === 'stop') break;
    }
    return steps;
  }

  test.each([
    ['sleep 0', () => createRecord('sleep 0; ls missing', 2, 20), [4, 8]],
    ['a wait that returns at once', () => createRecord('ls missing & wait $!', 2, 20), [4, 8]],
    ["Python's sleep", () => createRecord('python3 <<EOF\nsleep(1)\nEOF', 1, 1100), [4, 8]],
    ['status 124 with no delay', () => createRecord('exit 124', 124, 20), [4, 8]],
    ['a failing poll', () => createRecord('sleep 1; ls missing', 2, 1020), [100, 200]],
    ['the timeout program', () => createRecord('timeout 1.2 tail -f log', 124, 1220), [101, 201]],
    ["the tool's timeout", () => createRecord('tail -f log', null, 2000), [101, 201]],
    ['a failure that prints its pid', (step) => createRecord('./check', 1, 20, `pid ${step}`), [50, 75]],
    ['a poll that prints its pid', (step) => createRecord('sleep 1; ./check', 1, 1020, `pid ${step}`), [100, 200]],
    ['a log that grows', (step) => createRecord('timeout 5 tail -f log', 124, 5000, `line ${step}`), []],
    [
      'a failure after each new edit',
      (step) => createRecord(step % 2 ? `edit ${step}` : 'test', 1 - (step % 2), 20),
      [],
    ],
  ])('%s', (_, getRecord, expected) => {
    expect(listVerdictSteps(getRecord)).toEqual(expected);
  });

  test('a cycle of edit, test and revert is stopped though the passing test prints its duration', () => {
    const getRecord = (step) =>
      createRecord(['revert', 'edit', 'test'][step % 3], 0, 20, step % 3 === 2 ? `passed in ${step}ms` : '');
    expect(listVerdictSteps(getRecord)).toEqual([12, 24]);
  });
});
