// Launches a packaged app, imports the sample, compacts it and has the agent run grep. Between them these steps load
// everything that packaging can break: the archive, the preload, SQLite, the import worker, a provider and ripgrep.
// Usage: npm run smoke [-- EXECUTABLE [ARGUMENT...]]. The default is the unpacked app in dist/.
import assert from 'node:assert/strict';
import { type ChildProcessByStdio, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Readable } from 'node:stream';
import { chromium, type Page } from '@playwright/test';
import { startProvider } from '../src/main/testing/provider.ts';
import { fromRpcResponse } from '../src/shared/transport.ts';

const TIMEOUT_MS = 180_000;
const UNPACKED_EXECUTABLES = [
  'linux-unpacked/pleat-desktop',
  'linux-arm64-unpacked/pleat-desktop',
  'mac/Pleat.app/Contents/MacOS/Pleat',
  'mac-arm64/Pleat.app/Contents/MacOS/Pleat',
  'win-unpacked/Pleat.exe',
  'win-arm64-unpacked/Pleat.exe',
].map((path) => resolve(import.meta.dirname, '..', 'dist', path));

function readDevToolsEndpoint(app: ChildProcessByStdio<null, null, Readable>): Promise<string> {
  return new Promise((resolve, reject) => {
    let stderr = '';
    app.stderr.on('data', (data) => {
      process.stderr.write(data);
      stderr += data;
      const endpoint = /DevTools listening on (\S+)\s/.exec(stderr)?.[1];
      if (endpoint) resolve(endpoint);
    });
    app.on('error', reject).on('exit', (status, signal) => reject(new Error(`The app exited: ${status ?? signal}`)));
  });
}

async function exerciseApp(page: Page, workspace: string): Promise<void> {
  const callApi = async (method: string, input?: unknown) =>
    fromRpcResponse(await page.evaluate(([method, input]) => window.pleat.call(method, input), [method, input]));

  await page.getByRole('button', { name: 'Open the sample' }).click();
  await page.getByRole('button', { name: 'Compact', exact: true }).waitFor();
  const [sample] = await callApi('listSessions');
  const compaction = await callApi('compactSession', { session: sample.id, noModel: true });
  assert.equal(compaction.decision, 'replaced');
  assert.ok(compaction.tokensAfter < compaction.tokensBefore);

  const { id: session } = await callApi('createSession', { cwd: workspace });
  await callApi('sendMessage', { session, text: 'Search the workspace.' });
  assert.equal((await callApi('waitForTurn', { session })).status, 'completed');
}

const [executable = UNPACKED_EXECUTABLES.find((path) => existsSync(path)), ...extraArgs] = process.argv.slice(2);
assert.ok(executable, 'dist/ has no unpacked app. Run `npm run package -- --dir` first.');

const directory = realpathSync.native(mkdtempSync(join(tmpdir(), 'pleat smoke ')));
const workspace = join(directory, 'workspace');
mkdirSync(workspace);
writeFileSync(join(workspace, 'note.txt'), 'smoke test marker\n');
const toolCalls = [{ tool: 'grep', input: { pattern: 'marker' } }];
const provider = await startProvider({
  reply: () => (toolCalls.length > 0 ? { calls: toolCalls.splice(0) } : { text: 'Done.' }),
});

// The fuses disable `--inspect`, which Playwright's Electron launcher needs, so this connects to Chromium instead.
const overrides = JSON.stringify({ baseUrl: provider.baseUrl, model: 'test' });
const app = spawn(executable, ['--remote-debugging-port=0', `--overrides=${overrides}`, ...extraArgs], {
  env: { ...process.env, PLEAT_DATA: join(directory, 'data'), TERM: 'dumb' },
  stdio: ['ignore', 'inherit', 'pipe'],
  timeout: TIMEOUT_MS,
  killSignal: 'SIGKILL',
});
try {
  const browser = await chromium.connectOverCDP(await readDevToolsEndpoint(app), { noDefaults: true });
  const [context] = browser.contexts();
  await exerciseApp(context.pages()[0] ?? (await context.waitForEvent('page')), workspace);
  assert.match(provider.requests.at(-1).messages.at(-1).content, /note\.txt.*smoke test marker/s);
  console.log(`${executable} launches, imports, compacts and greps.`);
} finally {
  if (app.kill('SIGKILL')) await once(app, 'exit');
  await provider.close();
  // Chromium's helper processes hold their files for a moment.
  rmSync(directory, { recursive: true, force: true, maxRetries: 10 });
}
