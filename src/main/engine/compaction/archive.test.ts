import { expect, test } from 'vitest';
import { measureRequest } from '../context/budget.ts';
import { MessageList } from '../context/message-list.ts';
import { planArchive } from './archive.ts';
import { containsStubNotice } from './stubs.ts';

const setup = { model: 'm', window: 200_000, windowSource: 'setting', instructions: '', tools: '', threshold: 0.8 };
const createText = (tokens) => 'retry the socket\n'.repeat(tokens / 5);
const createFileEffects = (path, change) => [{ kind: 'file', path, change }];
const createCommandEffects = (command) => [{ kind: 'command', command, exitCode: 0 }];

function createContextFixture() {
  const context = { seq: 0, pins: [], rules: [], compactedRequest: [], recent: new MessageList(), lastPrefixChange: 0 };
  let seq = 0;
  const addEvent = (event) => {
    context.recent.add({ ...event, seq: ++seq, at: 0 });
    return seq;
  };
  const addToolCall = (output, effects, input = {}) => {
    const step = addEvent({ type: 'step', parts: [{ type: 'call', id: 'c', tool: 'tool', input }] });
    return { step, result: addEvent({ type: 'result', step, callId: 'c', tool: 'tool', output, effects }) };
  };
  addEvent({ type: 'user', text: 'Go.' });
  return {
    addEvent,
    addToolCall,
    addUserMessage: (text) => addEvent({ type: 'user', text }),
    addSteps: (steps, tokens) => Array.from({ length: steps }, () => addToolCall(createText(tokens)).result),
    measure: () => measureRequest(context, setup),
  };
}

const listArchivedSeqs = (measured) => planArchive(measured).map(({ seq }) => seq);

test('the newest read or write of a file stays while the file is being changed, and is archived later', () => {
  const { addToolCall, addSteps, measure } = createContextFixture();
  const superseded = addToolCall(createText(1000), createFileEffects('/a.ts', 'read')).result;
  const read = addToolCall(createText(1000), createFileEffects('/a.ts', 'read')).result;
  const untouched = addToolCall(createText(1000), createFileEffects('/b.ts', 'read')).result;
  const written = addToolCall('Written.', createFileEffects('/c.ts', 'created'), { content: createText(1000) }).step;
  addToolCall('Edited.', createFileEffects('/a.ts', 'modified'));
  addSteps(20, 2000);
  expect(listArchivedSeqs(measure())).toEqual(expect.arrayContaining([superseded, untouched]));
  expect(listArchivedSeqs(measure())).not.toContain(read);
  expect(listArchivedSeqs(measure())).not.toContain(written);

  addSteps(10, 10);
  expect(listArchivedSeqs(measure())).toEqual(expect.arrayContaining([read, written]));
});

test('a step that wrote several files stays while any of them is in use', () => {
  const { addEvent, addToolCall, addSteps, measure } = createContextFixture();
  const names = ['a.ts', 'b.ts'];
  const parts = names.map((id) => ({
    type: 'call',
    id,
    tool: 'write',
    input: { path: id, content: createText(1000) },
  }));
  const step = addEvent({ type: 'step', parts });
  for (const callId of names) {
    addEvent({
      type: 'result',
      step,
      callId,
      tool: 'write',
      output: 'Written.',
      effects: createFileEffects(`/${callId}`, 'created'),
    });
  }
  addSteps(40, 2000);
  expect(listArchivedSeqs(measure())).toContain(step);
  addToolCall('Edited.', createFileEffects('/b.ts', 'modified'));
  expect(listArchivedSeqs(measure())).not.toContain(step);
});

test('what a command printed of a file stays while that file is named or changed', () => {
  const { addToolCall, addUserMessage, addSteps, measure } = createContextFixture();
  const printFile = (name) => addToolCall(createText(1000), createCommandEffects(`sed -n '1,200p' src/${name}`)).result;
  const [named, changed, other] = [printFile('a.ts'), printFile('b.test.ts'), printFile('test.ts')];
  addToolCall('Edited.', createFileEffects('/src/b.test.ts', 'modified'));
  addSteps(20, 2000);
  addUserMessage('Now fix a.ts.');
  expect(listArchivedSeqs(measure())).toContain(other);
  expect(listArchivedSeqs(measure())).not.toContain(named);
  expect(listArchivedSeqs(measure())).not.toContain(changed);

  addSteps(8, 10);
  expect(listArchivedSeqs(measure())).toContain(named);
  expect(listArchivedSeqs(measure())).not.toContain(changed);
});

test('of more files in use than their budget holds, the newest stay', () => {
  const { addToolCall, addUserMessage, addSteps, measure } = createContextFixture();
  const names = ['a.ts', 'b.ts', 'c.ts', 'd.ts'];
  const reads = names.map((name) => addToolCall(createText(5000), createFileEffects(`/${name}`, 'read')).result);
  addSteps(20, 2000);
  addUserMessage(`Compare ${names.join(', ')}.`);
  expect(listArchivedSeqs(measure()).filter((seq) => reads.includes(seq))).toEqual(reads.slice(0, 2));
});

test('the last eight results stay however large, until the urgent archive threshold', () => {
  const { addSteps, measure } = createContextFixture();
  const results = addSteps(20, 5000);
  expect(listArchivedSeqs(measure())).toEqual(results.slice(0, -8));

  const huge = addSteps(6, 15_000);
  expect(listArchivedSeqs(measure())).toEqual([...results, ...huge.slice(0, -1)]);
});

test('an urgent archive keeps the newest results of a request that fits, although a steering message follows them', () => {
  const { addUserMessage, addSteps, measure } = createContextFixture();
  const results = addSteps(12, 16_000);
  addUserMessage('Also look at the timeout.');
  expect(measure().fits).toBe(true);
  expect(listArchivedSeqs(measure())).toEqual(results.slice(0, -1));
});

test('an archive is deferred until its saving exceeds the cost of the cache miss', () => {
  const { addSteps, measure } = createContextFixture();
  const results = addSteps(15, 4000);
  expect(listArchivedSeqs(measure())).toEqual([]);
  results.push(...addSteps(2, 4000));
  expect(listArchivedSeqs(measure())).toEqual(results.slice(0, -8));
});

test('user text that cannot be archived does not block archiving the results after it', () => {
  const { addUserMessage, addSteps, measure } = createContextFixture();
  const [early] = addSteps(1, 1000);
  addUserMessage(createText(60_000));
  const results = addSteps(20, 2000);
  expect(listArchivedSeqs(measure())).toEqual([early, ...results.slice(0, -8)]);
});

test('an archived change keeps its path and drops the lines that are on disk, and a patch or a command its start', () => {
  const { addToolCall, addSteps, measure } = createContextFixture();
  const path = `src/${'deep/'.repeat(20)}a.ts`;
  const edit = addToolCall('Edited.', createFileEffects(`/${path}`, 'modified'), {
    path,
    edits: [{ from: createText(100), to: 'one line' }],
  });
  const patch = addToolCall('Done.', createFileEffects('/b.ts', 'modified'), {
    patch: `*** Update File: b.ts\n${createText(200)}`,
  });
  const failed = addToolCall('No such text.', [], { path, from: createText(200) });
  const moved = [...createFileEffects('/old.sh', 'deleted'), ...createCommandEffects('')];
  const script = addToolCall('Done.', moved, { cmd: `rm old.sh\n${createText(200)}`, shell: 'sh' });
  addSteps(40, 2000);
  const getStubInput = ({ step }) =>
    planArchive(measure())
      .find(({ seq }) => seq === step)
      .createStub().parts[0].input;
  const from = `… [Archived by Pleat. recall {"seq":${edit.step}}]`;
  expect(getStubInput(edit)).toEqual({ path, edits: [{ from, to: 'one line' }] });
  expect(containsStubNotice({ input: getStubInput(edit) })).toBe(true);
  expect(getStubInput(patch).patch).toMatch(/^\*\*\* Update File: b.ts\nretry the socket/);
  expect(getStubInput(failed).from).toMatch(/^retry the socket/);
  expect(getStubInput(script).cmd).toMatch(/^rm old.sh\nretry the socket/);
});

test('reasoning counts as a saving only while it is sent', () => {
  const { addEvent, addSteps, measure } = createContextFixture();
  const addReasoningStep = (epoch) => {
    const parts = [
      { type: 'reasoning', text: createText(1000), metadata: { provider: { signature: 's' } } },
      { type: 'text', text: 'Thought about it.' },
    ];
    return addEvent({ type: 'step', parts, model: 'm', request: { epoch, estimate: 1 } });
  };
  const [invalidated, sent] = [addReasoningStep('an earlier one'), addReasoningStep(measure().request.epoch)];
  addSteps(30, 2000);
  expect(listArchivedSeqs(measure())).toContain(sent);
  expect(listArchivedSeqs(measure())).not.toContain(invalidated);
});

test('a compaction starts sooner after 200 entries, unless the threshold was raised', () => {
  const { addSteps, measure } = createContextFixture();
  addSteps(198, 10);
  const defaultThreshold = measure().budget.compactionThreshold;
  expect(defaultThreshold).toBeGreaterThan(140_000);
  addSteps(1, 10);
  expect(measure().budget).toMatchObject({ compactionThreshold: 60_000, urgentArchiveThreshold: defaultThreshold });
  expect(measureRequest(measure().context, { ...setup, threshold: 0.85 }).budget.compactionThreshold).toBeGreaterThan(
    defaultThreshold,
  );
});
