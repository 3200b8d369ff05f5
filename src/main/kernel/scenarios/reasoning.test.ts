import { describe, expect, test } from 'vitest';
import { createFillerText } from '../../testing/kernel.ts';
import { createModelSession } from '../../testing/model-session.ts';
import {
  createErrorResponse,
  createLargeFiles,
  createReadResponse,
  createResponseSequence,
} from '../../testing/scripts.ts';

const files = createLargeFiles(24, 4000);
const createStep = (index, text = `Reading file ${index}.`) => ({
  reasoning: `Thought ${index}.`,
  text,
  ...createReadResponse(`f${index}.txt`),
});
const createSteps = (count) => Array.from({ length: count }, (_, index) => createStep(index));
const getNotes = (fixture) => fixture.readEvents('note').filter(({ code }) => code === 'reasoning_rejected');

describe.each([
  ['anthropic', 'claude-opus-5-6'],
  ['anthropic', 'claude-opus-4-8'],
  ['anthropic', 'claude-haiku-4-5'],
  ['openai', 'gpt-5.4'],
  ['google', 'gemini-4-neon'],
  ['deepseek', 'deepseek-v4-pro'],
  ['openrouter', 'google/gemini-3-flash-preview'],
  ['openrouter', 'anthropic/claude-opus-4.8'],
  ['openrouter', 'anthropic/claude-haiku-4.5'],
  ['ollama', 'qwen3:8b'],
])('%s, %s', (kind, name) => {
  /** Runs one turn in which each change is made between two steps. Returns the reasoning of each step. */
  async function runWithChanges(fixture, changes) {
    let index = 0;
    fixture.script.agent = async () => {
      await changes[index]?.();
      return index <= changes.length ? createStep(index++) : { reasoning: 'Last thought.', text: 'Done.' };
    };
    expect((await fixture.runTurn()).status).toBe('completed');
    expect(fixture.getRejections()).toEqual([]);
    return fixture.readEvents('step').map(({ parts }) => parts.find(({ type }) => type === 'reasoning')?.text);
  }

  test('reasoning continues after the instructions change during a turn', async () => {
    const fixture = await createModelSession(kind, name, { files: createLargeFiles(4, 100) });
    const changeInstructions = () =>
      fixture.runWithLedger((ledger) => ledger.append(fixture.session, [{ type: 'instructions', text: 'Use tabs.' }]));
    const thoughts = await runWithChanges(fixture, [undefined, changeInstructions, undefined]);
    expect(thoughts).toEqual(['Thought 0.', 'Thought 1.', 'Thought 2.', 'Thought 3.', 'Last thought.']);
    expect(fixture.requests[2].text).toContain('Use tabs.');
    expect(fixture.requests.at(-1).replayed).toBe(name.includes('claude') ? 2 : 4);
  });

  test('the effort can change between any two steps', async () => {
    const fixture = await createModelSession(kind, name, { files: createLargeFiles(7, 100) });
    const efforts = ['off', 'high', 'low', 'off', null];
    const thoughts = await runWithChanges(
      fixture,
      efforts.map((effort) => () => fixture.api.saveSettings({ effort })),
    );
    expect([thoughts[2], thoughts[3], thoughts[5]]).toEqual(['Thought 2.', 'Thought 3.', 'Thought 5.']);
  });

  test("a turn that another provider's model began continues with reasoning", async () => {
    const fixture = await createModelSession(kind, name, { files: createLargeFiles(2, 100) });
    const other = await createModelSession(...(kind === 'google' ? ['openai', 'gpt-5'] : ['google', 'gemini-4-neon']));
    other.script.agent = async () => {
      await fixture.api.saveSettings({ model: fixture.choice });
      return { ...createStep(0), reasoning: 'Another model.' };
    };
    await fixture.api.saveSettings({ model: other.choice });
    expect((await runWithChanges(fixture, []))[1]).toBe('Thought 0.');
    expect(fixture.requests[0].text).toContain('MIDDLE-0.');
    expect(fixture.requests[0].text).not.toContain('Another model.');
  });
});

test('the empty text block between two thinking blocks is replayed as a space, and only with them', async () => {
  const fixture = await createModelSession('anthropic', 'claude-opus-4-8', { files });
  fixture.script.agent = createResponseSequence({ reasoning: ['First.', 'Second.'], ...createReadResponse('f0.txt') });
  await fixture.runTurn();
  await fixture.api.saveSettings({ effort: 'off' });
  await fixture.runTurn();
  expect(fixture.getRejections()).toEqual([]);
  const [, enabled, disabled] = fixture.requests.map(({ body }) => body.messages[1]?.content);
  expect(enabled).toMatchObject([{ thinking: 'First.' }, { text: ' ' }, { thinking: 'Second.' }, { type: 'tool_use' }]);
  expect(disabled).toMatchObject([{ type: 'tool_use' }]);
});

test("OpenAI's phase is replayed after an archive and after a compaction", async () => {
  const fixture = await createModelSession('openai', 'gpt-6.3-astra', { files });
  const steps = createSteps(24).map((step, index) => ({
    ...step,
    reasoning: createFillerText(`Thought${index}`, 100),
  }));
  fixture.script.agent = createResponseSequence(...steps);
  await fixture.runTurn();
  const stubs = fixture.readEvents('archive').flatMap(({ standIns }) => standIns);
  expect(stubs.some(({ body }) => body.type === 'step')).toBe(true);
  expect(await fixture.api.compactSession({ session: fixture.session })).toMatchObject({ decision: 'replaced' });
  await fixture.runTurn();
  const phases = fixture
    .getTurnRequests()
    .map(({ body }) => body.input.filter(({ role }) => role === 'assistant').map(({ phase }) => phase));
  expect(phases[24]).toEqual(Array(24).fill('commentary'));
  expect(phases[25].slice(-2)).toEqual(['commentary', 'final_answer']);
});

test("OpenRouter's reasoning_details are replayed with their fragments merged", async () => {
  const fixture = await createModelSession('openrouter', 'google/gemini-3-flash-preview', { files });
  fixture.script.agent = createResponseSequence(createStep(0));
  await fixture.runTurn();
  expect(fixture.requests[1].body.messages[2].reasoning_details).toEqual([
    { type: 'reasoning.text', index: 0, format: 'google-gemini-v1', text: 'Thought 0.' },
    expect.objectContaining({ type: 'reasoning.encrypted', id: 'call_r1_0', data: expect.stringMatching(/=$/) }),
  ]);
});

test.each([
  ['plain', 'local-model', {}],
  ['ollama', 'qwen3:8b', { canThink: false }],
])('%s: a rejected effort costs one request and one note', async (kind, name, server) => {
  const fixture = await createModelSession(kind, name, { files, server });
  await fixture.api.saveSettings({ effort: 'high' });
  fixture.script.agent = createResponseSequence(createStep(0));
  expect([(await fixture.runTurn()).status, (await fixture.runTurn()).status]).toEqual(['completed', 'completed']);
  expect(fixture.requests.map(({ body }) => body.reasoning_effort)).toEqual(['high', undefined, undefined, undefined]);
  expect(getNotes(fixture)).toMatchObject([{ text: expect.stringContaining('without a reasoning option') }]);
});

test('an unrelated error does not remove an effort that the provider has accepted', async () => {
  const fixture = await createModelSession('ollama', 'qwen3:8b');
  await fixture.api.saveSettings({ effort: 'high' });
  fixture.script.agent = createResponseSequence({ text: 'Done.' }, createErrorResponse(400, 'Bad request'));
  const results = [await fixture.runTurn(), await fixture.runTurn(), await fixture.runTurn()];
  expect(results.map(({ status }) => status)).toEqual(['completed', 'failed', 'completed']);
  expect(fixture.requests.map(({ body }) => body.reasoning_effort)).toEqual(['high', 'high', 'high']);
});

test('an organization that may not have reasoning summaries keeps its effort', async () => {
  const fixture = await createModelSession('openai', 'gpt-5.4');
  const rejection = createErrorResponse(400, 'Your organization must be verified to generate reasoning summaries.');
  fixture.script.agent = ({ body }) => (body.reasoning?.summary ? rejection : { text: 'Done.' });
  expect((await fixture.runTurn()).status).toBe('completed');
  expect(fixture.requests.map(({ body }) => body.reasoning)).toEqual([
    { effort: 'medium', summary: 'auto' },
    { effort: 'medium' },
  ]);
});

test.each([
  ['anthropic', 'claude-haiku-4-5', 'messages.1.content.0: Invalid `signature` in `thinking` block'],
  ['openai', 'gpt-5.4', 'The encrypted content for item rs_1 could not be verified.'],
  ['google', 'gemini-4-neon', 'Corrupted thought signature.'],
])('%s: rejected signatures are not sent again, and later ones are', async (kind, name, message) => {
  const fixture = await createModelSession(kind, name, { files });
  fixture.script.agent = createResponseSequence(createStep(0), createErrorResponse(400, message), createStep(1));
  expect((await fixture.runTurn()).status).toBe('completed');
  await fixture.restartKernel();
  expect((await fixture.runTurn()).status).toBe('completed');
  expect(fixture.requests.map(({ replayed }) => replayed)).toEqual([0, 1, 0, 1, 1]);
  expect(getNotes(fixture)).toHaveLength(1);
});

test('an error about reasoning that never ends fails the turn after at most four requests', async () => {
  const fixture = await createModelSession('deepseek', 'deepseek-v4-pro');
  await fixture.api.saveSettings({ effort: 'off' });
  fixture.script.agent = () =>
    createErrorResponse(400, 'The reasoning_content in the thinking mode must be passed back.');
  expect(await fixture.runTurn()).toMatchObject({ status: 'failed', error: expect.stringContaining('passed back') });
  expect(fixture.requests).toHaveLength(4);
});
