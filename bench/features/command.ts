import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Fixture, getCompletionText, PROMPTS, runPleat } from './fixture.ts';

/** Returns the milliseconds from each command's start to its exit. Throws if a command fails. */
export async function timeCommands(fixture: Fixture): Promise<Map<string, number>> {
  const { directory, transcript, workspace } = fixture;
  const env = fixture.createDataEnvironment('command');
  const outputFile = join(directory, 'output');
  const durationsMs = new Map<string, number>();
  async function timeCommand(name: string, args: string[], input?: string) {
    const startTime = performance.now();
    await runPleat(env, args, outputFile, input);
    durationsMs.set(name, performance.now() - startTime);
  }
  function expectOutput(expected: string): string {
    const text = readFileSync(outputFile, 'utf8');
    if (!text.includes(expected)) throw new Error(`Expected ${expected} in: ${text.slice(0, 500)}`);
    return text;
  }

  // The first start fills Node's compile cache.
  await runPleat(env, ['sessions'], outputFile);
  await timeCommand('Start (`sessions`)', ['sessions']);
  await timeCommand('`import`', ['import', transcript, '--json']);
  const { session } = JSON.parse(expectOutput('session'));
  await timeCommand('Open (`context`)', ['context', session, '--json']);
  await timeCommand('`compact`', ['compact', session, '--json']);
  expectOutput('replaced');
  fixture.queueResponses(PROMPTS.hello);
  await timeCommand('`run`, one reply', ['run', '--session', session, '--cwd', workspace, PROMPTS.hello]);
  expectOutput(getCompletionText(PROMPTS.hello));
  await timeCommand('`checkpoints`, all audited', ['checkpoints', session]);
  await timeCommand('`facts`', ['facts', session]);
  await timeCommand('`search`, no hit', ['search', session, 'xylophone']);
  await timeCommand('`export`, hand-off', ['export', session]);
  await timeCommand('`export`, ledger', ['export', session, '--format', 'jsonl']);
  await timeCommand('`verify`', ['verify']);
  await timeCommand('`hook`', ['hook', 'claude-code'], JSON.stringify({ transcript_path: transcript }));
  expectOutput('<facts>');
  return durationsMs;
}
