import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { openKernel } from '../kernel/index.ts';
import { Ledger } from '../ledger/ledger.ts';
import { startProvider } from './provider.ts';
import { createValidSummary } from './summaries.ts';

const resourcesDir = join(import.meta.dirname, '../../../resources');

/**
 * Opens a kernel with an empty data directory and a workspace that contains `files`. Both are deleted after the test.
 */
export function createKernelFixture({ files = {}, ...options } = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'pleat-')));
  const [dataDir, cwd] = [join(root, 'data'), join(root, 'work')];
  mkdirSync(cwd);
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    writeFileSync(join(cwd, path), content);
  }
  const pushes = [];
  const openKernels = [];
  const openAdditionalKernel = (overrides = {}) => {
    const kernel = openKernel({
      dataDir,
      resourcesDir,
      approvals: 'allow',
      timing: { backoffMs: 1 },
      ...options,
      ...overrides,
    });
    kernel.subscribe((push) => pushes.push(push));
    openKernels.push(kernel);
    return kernel;
  };
  const fixture = {
    root,
    dataDir,
    cwd,
    pushes,
    kernel: openAdditionalKernel(),
    get api() {
      return fixture.kernel.api;
    },
    /** Opens another kernel on the same data directory. */
    openAdditionalKernel,
    async restartKernel(overrides) {
      await fixture.kernel.close();
      fixture.kernel = openAdditionalKernel(overrides);
    },
    /** Runs `callback` with a separate database connection, to simulate another process. */
    runWithLedger(callback) {
      const ledger = new Ledger(dataDir);
      try {
        return callback(ledger);
      } finally {
        ledger.close();
      }
    },
  };
  onTestFinished(async () => {
    await Promise.all(openKernels.map((kernel) => kernel.close()));
    rmSync(root, { recursive: true, force: true });
  });
  return fixture;
}

/**
 * Creates a session with a scripted model on a strict mock provider. `agent` handles turn requests and `summarizer`
 * handles summary requests; each also receives its request index. `serverWindow` is the context window that the
 * provider enforces.
 */
export async function createScriptedSession({
  window = 32_000,
  serverWindow = window,
  agent = () => ({ text: 'Done.' }),
  summarizer = (request) => ({ text: createValidSummary(request.text) }),
  settings = {},
  ...options
} = {}) {
  const script = { agent, summarizer };
  const responseCounts = { agent: 0, summarizer: 0 };
  const provider = await startProvider({
    window: serverWindow,
    reply(request) {
      const role = request.isSummary ? 'summarizer' : 'agent';
      return script[role](request, responseCounts[role]++);
    },
  });
  onTestFinished(() => provider.close());
  const fixture = createKernelFixture(options);
  await fixture.api.saveSettings({ model: { id: 'scripted', baseUrl: provider.baseUrl, window }, ...settings });
  const { id: session } = await fixture.api.createSession({ cwd: fixture.cwd });
  return Object.assign(fixture, {
    session,
    provider,
    script,
    /** Sends a message and waits for its turn to end. */
    async runTurn(text, images) {
      await fixture.api.sendMessage({ session, text, images });
      return fixture.api.waitForTurn({ session });
    },
    compactSession: (compactOptions) => fixture.api.compactSession({ session, ...compactOptions }),
    getStatus: () => fixture.api.getStatus({ session }),
    getContext: () => fixture.api.getContext({ session }),
    readEvents: (type) => fixture.runWithLedger((ledger) => ledger.getHistory(session).read({ type })),
    getTurnRequests: () => provider.requests.filter((request) => !request.isSummary),
    getSummaryRequests: () => provider.requests.filter((request) => request.isSummary),
  });
}

/** Returns a promise and its resolvers, for delaying a response. */
export function createDeferred() {
  return Promise.withResolvers();
}

const WORDS =
  'retry socket parser buffer window ledger commit stream handler config module request timeout cache'.split(' ');

/** Returns about `tokens` tokens of varied lines. Each line starts with `label`, which identifies its source. */
export function createFillerText(label, tokens) {
  const lines = [];
  for (let characterCount = 0, lineIndex = 0; characterCount < tokens * 4; lineIndex++) {
    const words = Array.from(
      { length: 9 },
      (_, wordIndex) => WORDS[(lineIndex * 7 + wordIndex * (lineIndex + 3)) % WORDS.length],
    );
    lines.push(`${label} line ${lineIndex}: ${words.join(' ')}`);
    characterCount += lines[lineIndex].length + 1;
  }
  return lines.join('\n');
}
