import { expect, onTestFinished, test } from 'vitest';
import { createCliFixture } from '../../testing/command.ts';
import { startProvider } from '../../testing/provider.ts';

const RULE = 'Never push to the release branch.';

async function createSessionWithRule() {
  const fixture = createCliFixture();
  const provider = await startProvider({
    reply: () => ({ text: 'The retry delay doubles after each attempt. '.repeat(400) }),
  });
  onTestFinished(() => provider.close());
  const flags = ['--base-url', provider.baseUrl, '--model', 'test', '--window', '200000'];
  const { value, stderr } = await fixture.runPleatJson('run', `Explain the retry loop. ${RULE}`, ...flags);
  const { session } = value;
  return {
    ...fixture,
    session,
    stderr,
    sendMessage: (text) => fixture.runPleatJson('run', text, '--session', session, ...flags),
    runRules: async (...args) => (await fixture.runPleatJson('rules', session, ...args)).value,
    getRequestText: async () => JSON.stringify((await fixture.runPleatJson('context', session)).value.messages),
  };
}

test('a rule is announced and listed, and removing or restoring it changes the next request', async () => {
  const { session, stderr, runPleatJson, sendMessage, runRules, getRequestText } = await createSessionWithRule();
  expect(stderr).toContain(`Kept as a standing rule: “${RULE}”`);
  const rules = await runRules();
  expect(rules).toEqual([{ id: expect.any(String), text: RULE, status: 'active', seq: expect.any(Number) }]);

  for (const text of ['Explain the backoff.', 'Explain the jitter.']) await sendMessage(text);
  expect((await runPleatJson('compact', session, '--no-model')).value.decision).toBe('replaced');
  expect(await getRequestText()).toContain(RULE);
  expect(await runRules('--remove', rules[0].id)).toMatchObject([{ status: 'revoked' }]);
  expect(await getRequestText()).not.toContain(RULE);
  expect(await runRules('--restore', rules[0].id)).toMatchObject([{ status: 'active' }]);
  expect(await getRequestText()).toContain(RULE);
});

test('an unknown rule id is an input error that names it', async () => {
  const { session, runPleat } = await createSessionWithRule();
  const { exitCode, stderr } = await runPleat('rules', session, '--remove', 'absent');
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining('"absent"')]);
});
