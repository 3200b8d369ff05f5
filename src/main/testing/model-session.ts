import { startModelServer } from './hosted-provider.ts';
import { createKernelFixture } from './kernel.ts';
import { createValidSummary } from './summaries.ts';

/**
 * Creates a session with default settings and model `name`, served in the wire format of `kind`. `script.agent` handles
 * turn requests.
 */
export async function createModelSession(kind, name: string, { server: serverOptions = {}, files = {} } = {}) {
  const script = { agent: (_request) => ({ reasoning: 'A thought.', text: 'Done.' }) };
  const getResponse = (request) =>
    request.isSummary ? { text: createValidSummary(request.text) } : script.agent(request);
  const server = await startModelServer(kind, name, getResponse, serverOptions);
  const fixture = createKernelFixture({ files });
  await fixture.api.saveSettings({ model: server.choice });
  const { id: session } = await fixture.api.createSession({ cwd: fixture.cwd });
  return Object.assign(fixture, server, {
    session,
    script,
    async runTurn(text = 'Work on the parser.', images = undefined) {
      await fixture.api.sendMessage({ session, text, images });
      return fixture.api.waitForTurn({ session });
    },
    readEvents: (type?) => fixture.runWithLedger((ledger) => ledger.getHistory(session).read({ type })),
    getTurnRequests: () => server.requests.filter(({ isSummary }) => !isSummary),
    getRejections: () => server.requests.flatMap(({ refused }) => refused ?? []),
  });
}
