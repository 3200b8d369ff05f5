import { expect, onTestFinished, test, vi } from 'vitest';
import { createCliFixture } from '../../testing/command.ts';
import { isInstalled } from '../../testing/programs.ts';
import { startProvider } from '../../testing/provider.ts';
import { createResponseSequence, createToolCallResponse } from '../../testing/scripts.ts';

test.runIf(process.platform === 'linux' && isInstalled('script')).each([
  ['n, run only test/fuzzy.test.ts', 'run only test/fuzzy.test.ts'],
  ['no need to run it', 'no need to run it'],
  ['no', undefined],
])('the answer %j on a terminal denies the tool call, and sends the message %j', async (input, expected) => {
  const provider = await startProvider({
    reply: createResponseSequence(createToolCallResponse('bash', { command: 'npm test' })),
  });
  onTestFinished(() => provider.close());
  const flags = `--base-url ${provider.baseUrl} --model test --window 100000`;
  const subprocess = createCliFixture().runShellCommand(`script -qec "exec $PLEAT run go ${flags}" /dev/null`);
  let terminalOutput = '';
  subprocess.stdout.on('data', (data) => (terminalOutput += data));
  await vi.waitFor(() => expect(terminalOutput).toContain('Allow?'), 30_000);
  subprocess.stdin.write(`${input}\n`);
  await subprocess;
  const { messages, text } = provider.requests[1];
  expect(text).toContain('the user denied');
  expect(messages.filter(({ role }) => role === 'user')[1]?.content).toBe(expected);
});
