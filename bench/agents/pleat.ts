import { setImmediate as nextTick } from 'node:timers/promises';
import type { ModelMessage } from 'ai';
import { createImportedCheckpoint } from '../../src/main/engine/compaction/create-checkpoint.ts';
import { replayFacts } from '../../src/main/engine/facts/replay.ts';
import { requestStep } from '../../src/main/kernel/agent/request-step.ts';
import { createTurnsApi } from '../../src/main/kernel/api/turns.ts';
import type { KernelCore } from '../../src/main/kernel/core.ts';
import { createSearchApi } from '../../src/main/kernel/inspect/search.ts';
import { ModelRegistry } from '../../src/main/kernel/models.ts';
import type { Session } from '../../src/main/kernel/session/session.ts';
import { SessionCache } from '../../src/main/kernel/session/session-cache.ts';
import { SettingsStore } from '../../src/main/kernel/settings.ts';
import { Ledger } from '../../src/main/ledger/ledger.ts';
import type { NewEvent, Part } from '../../src/shared/events.ts';
import type { Model, ModelResponse } from '../../src/shared/model.ts';
import { FINAL_STEP, formatToolCall, type Step } from '../script.ts';
import { type Agent, type AgentOptions, MAX_OUTPUT_TOKENS } from './agent.ts';

/**
 * The kernel's own session, ledger and `requestStep`, with the default settings. Only the loop around them is the
 * benchmark's, because the kernel's would really run the recorded commands.
 */
export async function openPleat(options: AgentOptions): Promise<Agent & { session: Session }> {
  const { provider, window, directory, summarySteps = 0 } = options;
  let current = FINAL_STEP;
  let delayedSummary: { steps: number; release(): void } | undefined;
  const releaseSummary = () => {
    delayedSummary?.release();
    delayedSummary = undefined;
  };

  async function summarize(prompt: string): Promise<ModelResponse> {
    const { text, finishReason = 'stop' } = await provider.summarize(prompt);
    if (summarySteps > 0 && !isTurnWaiting) {
      await new Promise<void>((resolve) => {
        delayedSummary = { steps: summarySteps, release: resolve };
      });
    }
    return { parts: [{ type: 'text', text }], finishReason };
  }

  /** Steps take no time here, so a compaction runs until its summary is delayed or it ends. A replay is then deterministic. */
  async function advanceCompaction(): Promise<void> {
    if (delayedSummary && --delayedSummary.steps === 0) releaseSummary();
    while (session.engine.state.running && !delayedSummary) await nextTick();
  }

  const model: Model = {
    id: 'openai/scripted',
    window,
    windowSource: 'setting',
    maxOutput: MAX_OUTPUT_TOKENS,
    mayTruncate: false,
    async call({ instructions, messages, tools }) {
      if (!tools) return summarize([instructions, ...messages.flatMap(getTextBlocks)].join('\n'));
      isTurnWaiting = false;
      const { step, usage } = await provider.step(() => messages.flatMap(getTextBlocks));
      if (summarySteps > 0) await advanceCompaction();
      current = step;
      return { parts: createParts(step), usage, finishReason: step.exchanges.length > 0 ? 'tool-calls' : 'stop' };
    },
  };

  const { core, models, sessions, turns } = createKernelParts(model, directory);
  const { ledger } = core;
  const { id } =
    ledger.listSessions()[0] ??
    (await ledger.createSession(
      (newId) => void ledger.append(newId, [{ type: 'meta', title: 'Bench', cwd: directory }]),
    ));
  const session = await sessions.get(id);
  let isTurnWaiting = false;
  const stopDelaying = () => {
    isTurnWaiting = true;
    releaseSummary();
  };
  const waitForCompaction = () => {
    stopDelaying();
    return session.engine.waitUntilIdle();
  };
  const createEvents = (step: Step, seq: number): NewEvent[] => [
    { type: 'step', parts: createParts(step) },
    ...createResults(step, seq),
  ];

  return {
    session,
    waitForCompaction,
    async runTurn(text) {
      const releaseLease = session.acquireLease();
      session.engine.startTurn();
      session.append({ type: 'user', text });
      do {
        const { step } = await requestStep({
          session,
          models,
          signal: core.closeSignal,
          onActivity: (activity) => activity === 'waiting' && stopDelaying(),
          onDelta() {},
        });
        const seq = session.append(step);
        for (const result of createResults(current, seq)) session.append(result);
      } while (current.exchanges.length > 0);
      releaseLease();
    },
    async sendMessage(text) {
      await turns.sendMessage({ session: id, text });
      const { error } = await turns.waitForTurn({ session: id });
      if (error) throw new Error(error);
    },
    async seedHistory(past, summary) {
      const { history } = session;
      for (const { text, steps } of past) {
        const events: NewEvent[] = [{ type: 'user', text }];
        const before = history.getLength();
        for (const step of steps) events.push(...createEvents(step, before + events.length + 1));
        ledger.append(id, events);
      }
      const facts = await replayFacts(history, history.getLength());
      history.saveFactsSnapshot(facts);
      session.append(createImportedCheckpoint(history, facts, { summary, parent: null }));
    },
    appendStep(step) {
      session.append(...createEvents(step, session.history.getLength() + 1));
      return () =>
        session.engine.ensureRequestFits({ trigger: 'threshold', signal: core.closeSignal, onWait: stopDelaying });
    },
    canRecall: async (query) => (await createSearchApi(core).searchEvents({ session: id, query })).length > 0,
    async close() {
      await waitForCompaction();
      await sessions.close();
      ledger.close();
    },
  };
}

/** The components that `openKernel` creates and does not expose, with `model` in place of a provider. */
function createKernelParts(model: Model, dataDir: string) {
  const { signal } = new AbortController();
  const core: KernelCore = {
    dataDir,
    resourcesDir: dataDir,
    ledger: new Ledger(dataDir),
    closeSignal: signal,
    push() {},
    log() {},
    notifySessionChanged() {},
    runJob: (_, work) => work({ signal, reportProgress() {} }),
  };
  const settings = new SettingsStore(dataDir, { model: model.id });
  const models = new ModelRegistry(settings, { ...core, resolveModel: async () => model });
  const sessions = new SessionCache(core, models);
  return { core, models, sessions, turns: createTurnsApi(sessions, models, { ...core, approvals: 'deny' }) };
}

function createParts({ text, exchanges }: Step): Part[] {
  const calls = exchanges.map(({ id, tool, input }): Part => ({ type: 'call', id, tool, input }));
  return text ? [{ type: 'text', text }, ...calls] : calls;
}

function createResults({ exchanges }: Step, step: number): NewEvent[] {
  return exchanges.map(({ id, input: _, ...result }) => ({ type: 'result', step, callId: id, ...result }));
}

function getTextBlocks({ content }: ModelMessage): string[] {
  if (typeof content === 'string') return [content];
  return content.flatMap((part) => {
    if (part.type === 'tool-call') return formatToolCall(part.toolName, part.input);
    if (part.type === 'tool-result' && 'value' in part.output) return String(part.output.value);
    return part.type === 'text' ? part.text : [];
  });
}
