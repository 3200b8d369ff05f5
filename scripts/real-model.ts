/** Runs turns, compactions and an overflow against a real model, and prints every summary with its verdict. */
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { openKernel } from '../src/main/kernel/index.ts';
import type { Api } from '../src/shared/api.ts';
import { getErrorMessage } from '../src/shared/errors.ts';
import type { LedgerEvent } from '../src/shared/events.ts';
import type { ModelChoice } from '../src/shared/settings.ts';
import { truncateText } from '../src/shared/text.ts';

const USAGE = 'node scripts/real-model.ts --base-url URL --model ID [--repeats N] [turns] [compactions] [overflow]';
const ROOT = join(import.meta.dirname, '..');
/** Modules that the user pastes, one per turn. A small model cannot call tools to read them. */
const PASTED_MODULES = [
  'text',
  'errors',
  'settings',
  'model',
  'history',
  'facts',
  'commands',
  'bridge',
  'events',
  'api',
];
const MAX_PASTE_LENGTH = 2400;
const MAX_TURNS = 30;
/** The number of prefixes of the sample session to compact. */
const PREFIX_COUNT = 3;
/** The context window that `runOverflow` configures, as a multiple of the real one. */
const WINDOW_MULTIPLIER = 16;
const PAGE_SIZE = 500;

interface RunContext {
  api: Api;
  model: ModelChoice;
  window: number;
  repeats: number;
  cwd: string;
  counts: Map<string, number>;
}

function countOutcome({ counts }: RunContext, outcome: string): void {
  counts.set(outcome, (counts.get(outcome) ?? 0) + 1);
}

async function readEvents({ api }: RunContext, session: string, from = 1): Promise<LedgerEvent[]> {
  const page = await api.listEvents({ session, from, to: from + PAGE_SIZE - 1 });
  return Promise.all(page.map((event) => (event.isTruncated ? api.getEvent({ session, seq: event.seq }) : event)));
}

/** Runs `action`, then prints and counts the events that it appended to `session`. */
async function logNewEvents(run: RunContext, session: string, action: () => Promise<unknown>): Promise<LedgerEvent[]> {
  const eventCount = (await run.api.getStatus({ session })).session.events;
  await action();
  const events = await readEvents(run, session, eventCount + 1);
  for (const event of events) {
    if (event.type === 'step')
      console.log(`step: estimated ${event.request?.estimate}, reported ${event.usage?.input}`);
    if (event.type === 'note') console.log(`note ${event.code}: ${event.text}`);
    if (event.type === 'checkpoint' && event.author === 'model') console.log(`--- accepted\n${event.summary}\n---`);
    if (event.type === 'turn' && event.status !== 'started') {
      console.log(`turn ${event.status} ${event.error ?? ''}`);
      countOutcome(run, `turn ${event.status}`);
    }
    if (event.type !== 'decision') continue;
    for (const { validation, detail, rejected } of event.attempts) {
      if (validation !== 'ok') console.log(`--- ${validation}: ${detail}\n${rejected ?? ''}\n---`);
      countOutcome(run, `reply ${validation}`);
    }
    console.log(
      `${event.trigger} ${event.decision} ${event.reason ?? ''}: ${event.tokensBefore} → ${event.tokensAfter}`,
    );
    countOutcome(run, `${event.trigger} ${event.decision}`);
  }
  return events;
}

function runTurn(run: RunContext, session: string, text: string): Promise<LedgerEvent[]> {
  return logNewEvents(run, session, () =>
    run.api.sendMessage({ session, text }).then(() => run.api.waitForTurn({ session })),
  );
}

/** Runs turns until the threshold triggers a compaction, and one more turn after it. */
async function runTurns(run: RunContext): Promise<void> {
  const { id: session } = await run.api.createSession({ cwd: run.cwd });
  for (let index = 0; index < MAX_TURNS; index++) {
    const path = `src/shared/${PASTED_MODULES[index % PASTED_MODULES.length]}.ts`;
    const source = truncateText(readFileSync(join(ROOT, path), 'utf8'), MAX_PASTE_LENGTH);
    const events = await runTurn(run, session, `Here is ${path}:\n\n${source}\n\nIn one sentence, what is it for?`);
    if (!events.some((event) => event.type === 'decision' && event.attempts.length > 0)) continue;
    await runTurn(run, session, 'In one sentence, which files have we looked at?');
    return;
  }
  throw new Error(`No compaction started in ${MAX_TURNS} turns. Serve the model with a window of about 8,000 tokens.`);
}

/** Compacts the first turns of the sample session, which has tool calls. Repeats hit the prompt cache. */
async function runCompactions(run: RunContext): Promise<void> {
  const { session: sample } = await run.api.importSample();
  const userInputs = (await readEvents(run, sample)).filter((event) => event.type === 'user' && !event.harness);
  for (const { seq } of userInputs.slice(1, 1 + PREFIX_COUNT)) {
    for (let repeat = 0; repeat < run.repeats; repeat++) {
      const { id: session } = (await run.api.rewindSession({ session: sample, seq })).session;
      await logNewEvents(run, session, () => run.api.compactSession({ session }));
    }
  }
}

/**
 * Configures a larger context window than the server's, and continues the sample session, which exceeds the real one.
 */
async function runOverflow(run: RunContext): Promise<void> {
  await run.api.saveSettings({ model: { ...run.model, window: run.window * WINDOW_MULTIPLIER } });
  const { session } = await run.api.importSample();
  await run.api.updateSession({ session, cwd: run.cwd });
  const events = await runTurn(run, session, 'In one sentence, what is left to do?');
  if (!events.some((event) => event.type === 'decision' && event.trigger === 'overflow')) {
    throw new Error('The server did not reject the request.');
  }
}

async function main(): Promise<void> {
  const parts = new Map(Object.entries({ turns: runTurns, compactions: runCompactions, overflow: runOverflow }));
  const stringOption = { type: 'string' } as const;
  const { values, positionals } = parseArgs({
    options: { 'base-url': stringOption, model: stringOption, repeats: { ...stringOption, default: '2' } },
    allowPositionals: true,
  });
  const { 'base-url': baseUrl, model: id } = values;
  const repeats = Number(values.repeats);
  if (!baseUrl || !id || !(repeats >= 1) || positionals.some((name) => !parts.has(name))) throw new Error(USAGE);

  const directory = mkdtempSync(join(tmpdir(), 'pleat-real-'));
  const kernel = openKernel({
    dataDir: join(directory, 'data'),
    resourcesDir: join(ROOT, 'resources'),
    approvals: 'deny',
  });
  const counts = new Map<string, number>();
  try {
    const { api } = kernel;
    const model = { id, baseUrl };
    const connection = await api.testModel({ model });
    if (!connection.ok) throw new Error(connection.error);
    console.log(`window ${connection.window} (${connection.windowSource})`);
    const run = { api, model, window: connection.window, repeats, cwd: mkdtempSync(join(directory, 'work-')), counts };
    for (const [name, runPart] of parts) {
      if (positionals.length > 0 && !positionals.includes(name)) continue;
      console.log(`\n== ${name}`);
      await api.saveSettings({ model });
      await runPart(run);
    }
    const { problems } = await api.verifyLedger({});
    if (problems.length > 0) throw new Error(problems.join('\n'));
    if (counts.has('turn failed')) throw new Error('A turn failed.');
  } finally {
    console.table(Object.fromEntries([...counts].sort()));
    await kernel.close();
    rmSync(directory, { recursive: true });
  }
}

main().catch((error) => {
  console.error(getErrorMessage(error));
  process.exitCode = 1;
});
