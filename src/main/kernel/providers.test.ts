import { describe, expect, test } from 'vitest';
import { PROVIDERS } from '../../shared/settings.ts';
import { startHostedProvider } from '../testing/hosted-provider.ts';
import { createFillerText, createKernelFixture } from '../testing/kernel.ts';
import { createValidSummary } from '../testing/summaries.ts';

const NAMES = ['first', 'second', 'third', 'fourth', 'fifth', 'sixth'];
const FILES = Object.fromEntries(NAMES.map((name) => [`${name}.txt`, createFillerText(`${name}-content`, 2500)]));

/** A session whose model reasons in every step. Each turn reads the given files, two per step, and then responds. */
async function createHostedSession(provider, window = 200_000) {
  const script = { unreadFiles: [], override: undefined };
  const server = await startHostedProvider(provider, (request) => {
    if (request.isSummary) return { text: createValidSummary(request.text) };
    const calls = script.unreadFiles.splice(0, 2).map((name) => ({ tool: 'read', input: { path: `${name}.txt` } }));
    const text = calls.length > 0 ? `Step ${server.requests.length}.` : 'Going on.';
    return script.override?.(request) ?? { reasoning: `Thought ${server.requests.length}.`, text, calls };
  });
  const fixture = createKernelFixture({ files: FILES });
  await fixture.api.saveSettings({ model: { id: server.id, window } });
  const { id: session } = await fixture.api.createSession({ cwd: fixture.cwd });
  return {
    ...server,
    fixture,
    session,
    script,
    readEvents: (type?) => fixture.runWithLedger((ledger) => ledger.getHistory(session).read({ type })),
    /** Runs a turn, asserts that no request was rejected, and returns the turn's requests. */
    async runReadTurn(...names) {
      const firstRequestIndex = server.requests.length;
      script.unreadFiles = names;
      await fixture.api.sendMessage({ session, text: 'Read the next files.' });
      const result = await fixture.api.waitForTurn({ session });
      expect(server.requests.flatMap(({ refused }) => refused ?? [])).toEqual([]);
      expect(result).toMatchObject({ status: 'completed', text: 'Going on.' });
      return server.requests.slice(firstRequestIndex).filter(({ isSummary }) => !isSummary);
    },
  };
}

const filterStepsWithReasoning = (steps) =>
  steps.filter(({ parts }) => parts.some((part) => part.metadata || part.type === 'reasoning'));

describe.each(PROVIDERS)('%s', (provider) => {
  test('reasoning is replayed while it is valid, and the ledger keeps all of it', async () => {
    const { fixture, session, runReadTurn, readEvents, key } = await createHostedSession(provider);
    const requestsBefore = await runReadTurn(...NAMES);
    expect(requestsBefore.map(({ replayed }) => replayed)).toEqual([0, 1, 2, 3]);
    expect(requestsBefore[3].text).toContain('first-content');
    await fixture.restartKernel();
    expect((await runReadTurn('sixth'))[0].replayed).toBeGreaterThanOrEqual(3);

    expect(await fixture.api.compactSession({ session })).toMatchObject({ decision: 'replaced' });
    const requestsAfter = await runReadTurn('fifth');
    expect(requestsAfter[0].text).toContain('## Next Steps');
    expect(requestsAfter[0].text).not.toContain('first-content');
    expect(requestsAfter[1].replayed).toBe(requestsAfter[0].replayed + 1);
    // Only Anthropic's signatures cover the preceding messages.
    expect(requestsAfter[0].replayed === 0).toBe(provider === 'anthropic');

    await fixture.api.undoCheckpoint({ session });
    expect((await runReadTurn())[0].text).toContain('first-content');
    expect(filterStepsWithReasoning(readEvents('step'))).toHaveLength(readEvents('step').length);
    expect((await fixture.api.getStatus({ session })).session.cost).toBeGreaterThan(0);
    expect(JSON.stringify([readEvents(), fixture.pushes])).not.toContain(key);
  });

  test('accepts every request of a long turn with archives and compactions', async () => {
    const { runReadTurn, readEvents } = await createHostedSession(provider, 16_000);
    await runReadTurn(...Array(20).fill(NAMES).flat());
    const decisions = readEvents('decision').map(({ decision }) => decision);
    expect(decisions).toEqual(expect.arrayContaining(['archived', 'replaced']));
  });

  test('accepts the history after a pin, and after steps by another provider', async () => {
    const { fixture, session, runReadTurn, id } = await createHostedSession(provider);
    await runReadTurn('first');
    await fixture.api.addPin({ session, text: 'Keep the parser as it is.' });
    await runReadTurn('second');
    const calls = [[{ tool: 'read', input: { path: 'third.txt' } }], []];
    const otherProvider = await startHostedProvider(provider === 'google' ? 'anthropic' : 'google', () => ({
      reasoning: 'Elsewhere.',
      text: 'Mine.',
      calls: calls.shift(),
    }));
    await fixture.api.saveSettings({ model: { id: otherProvider.id } });
    await fixture.api.sendMessage({ session, text: 'Take over.' });
    expect((await fixture.api.waitForTurn({ session })).status).toBe('completed');
    await fixture.api.saveSettings({ model: { id, window: 200_000 } });
    const [request] = await runReadTurn('fourth');
    expect(request.text).toContain('third-content');
    expect(request.text).not.toContain('Elsewhere.');
  });

  test('continues after a step that contains only reasoning', async () => {
    const { fixture, session, runReadTurn, script } = await createHostedSession(provider);
    script.override = () => ({ reasoning: 'Only thinking.' });
    await fixture.api.sendMessage({ session, text: 'Think.' });
    await fixture.api.waitForTurn({ session });
    script.override = undefined;
    await runReadTurn('first');
  });
});
