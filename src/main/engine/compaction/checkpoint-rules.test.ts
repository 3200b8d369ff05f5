import { expect, test } from 'vitest';
import { createValidSummary } from '../../testing/summaries.ts';
import { Engine } from '../engine.ts';
import { replayFacts } from '../facts/replay.ts';
import { MemoryEventLog } from '../memory-event-log.ts';

const createArray = (length, createItem) => Array.from({ length }, (_, index) => createItem(index));
const countOccurrences = (text, part) => text.split(part).length - 1;

/** With `ruleSection`, a summarizer writes it under User Rules. Without it, there is no model. */
function createFixture({ window = 16_000, ruleSection = undefined } = {}) {
  const log = new MemoryEventLog();
  const summarizer = {
    id: 'm',
    window,
    async call({ messages }) {
      const summary = createValidSummary(messages[0].content).replace('[END OF SUMMARY]', '');
      const text = `${summary}\n## User Rules\n${ruleSection}\n\n[END OF SUMMARY]`;
      return { parts: [{ type: 'text', text }], finishReason: 'stop' };
    },
  };
  const engine = new Engine(log, {
    setup: { model: 'm', window, windowSource: 'setting', instructions: '', tools: '', threshold: 0.8 },
    autoCompact: true,
    timeouts: { idleTimeoutMs: 5000, backoffMs: 0 },
    getSummarizer: async () => (ruleSection ? summarizer : null),
  });
  const createTurn = (text, repeatCount) => [
    { type: 'user', text },
    { type: 'step', parts: [{ type: 'text', text: 'reconnect_socket doubles the retry delay. '.repeat(repeatCount) }] },
  ];
  const getRequestText = () => JSON.stringify(engine.measure().request.messages);
  return {
    engine,
    getRequestText,
    listRules: async () => (await replayFacts(log, log.getLength())).rules,
    /** Appends a turn for each of `texts`, and enough other turns that a compaction covers them all. */
    async compactAfter(...texts) {
      engine.append(() => [
        ...texts.flatMap((text) => createTurn(text, 1)),
        ...createArray(12, (index) => createTurn(`Explain this function, number ${index}.`, window / 250)).flat(),
      ]);
      expect((await engine.compact('manual')).decision).toBe('replaced');
      return getRequestText();
    },
  };
}

test("all of the user's words stay while they fit, and a rule is sent once", async () => {
  const texts = ['Fix the parser.', 'ok thanks', 'Why is it slow?', '```\nError: boom\n```'];
  const request = await createFixture().compactAfter(...texts, 'Rename the flag. Never use var. Then run it.');
  for (const text of [...texts, 'Rename the flag. […] Then run it.'])
    expect(request).toContain(JSON.stringify(text).slice(1, -1));
  expect(countOccurrences(request, 'Never use var.')).toBe(1);
});

test('the constraints of a long task, and a rule after a pasted log, outlast three compactions', async () => {
  const fixture = createFixture();
  const task = `${'The importer was slow on this file. '.repeat(95)}\nConstraints:\n- The schema stays as it is`;
  await fixture.compactAfter('Hi', task, `${'ERROR worker 7 timed out\n'.repeat(300)}Don't restart the queue.`);
  await fixture.compactAfter();
  const request = await fixture.compactAfter();
  expect(request).toContain('The schema stays as it is</rule>');
  expect(request).toContain("Don't restart the queue.</rule>");
});

test('an unrecognized instruction outlasts 1,200 newer requests, questions and pastes, and gaps are marked', async () => {
  const fixture = createFixture();
  const newer = createArray(400, (index) => [
    `Fix the bug in a${index}.ts.`,
    `Why is ${index} slow?`,
    `ERROR job ${index}`,
  ]);
  const request = await fixture.compactAfter('Port the parser.', 'Thanks. Deploys are my job.', ...newer.flat());
  expect(request).toContain('[…] Deploys are my job.');
  expect(request).toContain('Fix the bug in a399.ts.');
  expect(request).not.toMatch(/Why is|ERROR job/);
  expect(await fixture.listRules()).toEqual([]);
});

const createReports = (count) =>
  createArray(count, (index) => `Review ${index}. ${'The handler swallows the error of the worker. '.repeat(12)}End.`);

test.each([
  ['a second request', 'Rename the flag. List the columns.', 'List the columns.'],
  ['a remark', 'The last such change got bounced.', 'The last such change got bounced.'],
  [
    'a line after a paste',
    `Here is the output:\n${'worker timed out\n'.repeat(90)}tabs over spaces`,
    'tabs over spaces',
  ],
])('%s outlasts the prose of newer reports', async (_, message, expected) => {
  const request = await createFixture().compactAfter('Port the parser.', message, ...createReports(40));
  expect(request).toContain(expected);
  expect(countOccurrences(request, 'The handler swallows')).toBeLessThan(40 * 12);
});

test('a later sentence on the topic of an instruction is not dropped while the instruction stays', async () => {
  const statements = createArray(900, (index) => `Shard ${index} belongs to the billing team.`);
  const texts = ['Never touch the changelog.', 'Put a line in the changelog.', 'Open the readme.'];
  const request = await createFixture().compactAfter('Port the parser.', ...texts, ...statements);
  expect(texts.map((text) => request.includes(text))).toEqual([true, true, false]);
});

test('the appendix grows for possible instructions only, and a compaction still ends below the threshold', async () => {
  const measureAppendix = async (createText) => {
    const { engine, compactAfter } = createFixture();
    await compactAfter(...createArray(900, createText));
    await compactAfter();
    const { request, budget } = engine.measure();
    expect(budget.used).toBeLessThan(budget.compactionThreshold * 0.85);
    return request.prefix.items.find(({ kind }) => kind === 'appendix').tokens / budget.appendix;
  };
  expect(await measureAppendix((index) => `Why is shard ${index} slow?`)).toBeLessThan(1.05);
  expect(await measureAppendix((index) => `Shard ${index} belongs to the billing team.`)).toBeGreaterThan(2);
});

test('a limit on one request is no rule, and is kept with that request', async () => {
  const request = await createFixture().compactAfter('Review it.', 'Do 1, 2 and 4. Skip 3.', 'Now do 3.');
  expect(request).toContain('>Do 1, 2 and 4. Skip 3.</user>');
  expect(request).not.toContain('<rule');
});

test('500 rules fit a 200,000-token window, and a small window counts the oldest that do not fit', async () => {
  const rules = createArray(500, (index) => `Never import the legacy module number ${index} from application code.`);
  const request = await createFixture({ window: 200_000 }).compactAfter(...rules);
  expect(rules.filter((rule) => countOccurrences(request, rule) !== 1)).toEqual([]);
  const smallRequest = await createFixture().compactAfter(...rules);
  const keptRules = rules.filter((rule) => smallRequest.includes(rule));
  expect(keptRules).toEqual(rules.slice(-keptRules.length));
  expect(smallRequest).toContain(`${500 - keptRules.length} older rules did not fit.`);
});

test('a revoked rule leaves the request, and a restoration or a removal changes the next request', async () => {
  const { engine, compactAfter, getRequestText } = createFixture();
  await compactAfter('Never commit.', 'Use tabs.');
  expect(await compactAfter('you can commit')).not.toContain('Never commit');
  engine.append(() => [
    { type: 'restoreRule', text: 'Never commit.' },
    { type: 'unrule', text: 'Use tabs.' },
  ]);
  for (const request of [getRequestText(), await compactAfter()]) {
    expect(request).toMatch(/you can commit<\/rule>.*Never commit\.<\/rule>/);
    expect(request).not.toContain('Use tabs.');
  }
  engine.append(() => [{ type: 'restoreRule', text: 'Use tabs.' }]);
  expect(getRequestText()).toContain('Use tabs.</rule>');
});

test("a summary's rule counts only if the user typed it, and not as a request or a paste", async () => {
  const quotes = ['Deploys are my job', 'can you open a pr for me?', 'Skip 3.', 'Never retry', 'Always sign commits'];
  const fixture = createFixture({ ruleSection: quotes.map((quote) => `- "${quote}"`).join('\n') });
  const request = await fixture.compactAfter(
    'Deploys are my job.',
    quotes[1],
    'Do 1. Skip 3.',
    '```\nNever retry\n```',
  );
  expect(await fixture.listRules()).toMatchObject([{ text: 'Deploys are my job.', by: 'summary', status: 'active' }]);
  expect(countOccurrences(request, 'Deploys are my job')).toBe(1);
});

test("a summary's revocation counts only with later words of the user that change something", async () => {
  const ruleSection = [
    '- Revoked: "Leave billing/ alone" by "That directory is fair game again"',
    '- Revoked: "Never push" by "pushing is fine"',
    '- Revoked: "Never commit" by "Commit the changes"',
  ].join('\n');
  const fixture = createFixture({ ruleSection });
  const texts = ['Leave billing/ alone.', 'Never push.', 'Never commit.', 'That directory is fair game again.'];
  expect(await fixture.compactAfter(...texts, 'Commit the changes.')).not.toContain(texts[0]);
  expect((await fixture.listRules()).map(({ text, status }) => [text, status])).toEqual(
    texts.map((text, index) => [text, index === 0 ? 'revoked' : 'active']),
  );
});
