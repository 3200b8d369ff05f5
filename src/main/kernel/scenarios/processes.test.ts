import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { createScriptedSession } from '../../testing/kernel.ts';
import { createResponseSequence, createToolCallResponse } from '../../testing/scripts.ts';

async function runCommand(command) {
  const fixture = await createScriptedSession();
  fixture.script.agent = createResponseSequence(createToolCallResponse('bash', { command }));
  await fixture.runTurn('Start it.');
  return { ...fixture, getProcesses: async () => (await fixture.api.getFacts({ session: fixture.session })).processes };
}

describe.skipIf(process.platform === 'win32')('background processes', () => {
  test('a job is a fact, with its log, until it exits', async () => {
    const command = 'sh -c "until [ -e stop ]; do sleep 0.05; done" > job.log 2>&1 &';
    const { cwd, getProcesses } = await runCommand(command);
    expect(await getProcesses()).toMatchObject([{ command, log: join(cwd, 'job.log') }]);
    writeFileSync(join(cwd, 'stop'), '');
    await vi.waitUntil(async () => (await getProcesses()).length === 0, { timeout: 20_000 });
  });

  test('Stop ends a job in the facts', async () => {
    const { api, session, getProcesses } = await runCommand('sleep 300 &');
    expect(await getProcesses()).toHaveLength(1);
    await api.stopTurn({ session });
    expect(await getProcesses()).toEqual([]);
  });

  test('closing the kernel ends a job in the facts', async () => {
    const { kernel, session, openAdditionalKernel } = await runCommand('sleep 300 &');
    await kernel.close();
    expect((await openAdditionalKernel().api.getFacts({ session })).processes).toEqual([]);
  });

  test('a job that the command waited for is no fact', async () => {
    expect(await (await runCommand('sleep 0.01 & wait')).getProcesses()).toEqual([]);
  });
});
