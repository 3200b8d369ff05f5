import { hash } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { loadContext } from '../../engine/context/load.ts';
import { projectRequest } from '../../engine/context/project.ts';
import { FactsReducer } from '../../engine/facts/reducer.ts';
import { openKernel } from '../../kernel/index.ts';
import { Ledger } from '../../ledger/ledger.ts';
import { checkInvariants } from './invariants.ts';
import { createSimulatedModel, createSimulatedText } from './model.ts';

/** Errors that are valid results of an action that does not apply to the session's state. */
const EXPECTED_ERRORS = /no active checkpoint|compacting cannot help|nothing to resume|would not fit/;
const IMAGE = { mediaType: 'image/png', data: 'AAAA' };

const computeRequestSignature = ({ model, instructions, messages }) =>
  hash('sha1', JSON.stringify([model, instructions, messages]));

/**
 * Runs `plan` through the kernel's API, and checks every invariant at each request and whenever the session is idle.
 */
export async function simulateSession(plan, modifyObservation = (observation) => observation) {
  const simulation = new Simulation(plan, modifyObservation);
  try {
    await simulation.runPlan();
    return simulation.countEvents();
  } finally {
    await simulation.close();
  }
}

class Simulation {
  steps = [];
  summarizerCalls = 0;
  signRequest = computeRequestSignature;
  #root = realpathSync(mkdtempSync(join(tmpdir(), 'pleat-simulation-')));
  #rows = [];
  #events = [];
  #pushedNotes = new Set();
  #pendingActions = [];
  #labelCount = 0;
  #modelIndex = 0;
  /** The number of summarizer calls recorded in events that a rewind discarded. */
  #discardedCallCount = 0;

  constructor(plan, modifyObservation) {
    Object.assign(this, { plan, modifyObservation, cwd: join(this.#root, 'work') });
    mkdirSync(this.cwd);
    this.#openKernel();
    this.ledger = new Ledger(join(this.#root, 'data'));
  }

  async runPlan() {
    await this.#selectModel(0);
    this.session = (await this.api.createSession({ cwd: this.cwd })).id;
    for (const action of this.plan.actions) {
      await this.#tryAction(() => this.#performAction(action));
      do {
        await Promise.all(this.#pendingActions.splice(0));
        await this.api.waitForTurn({ session: this.session });
      } while (
        this.#pendingActions.length > 0 ||
        (await this.api.getStatus({ session: this.session })).activity !== 'idle'
      );
      await this.#observeIdle();
      if (this.failure) throw this.failure;
    }
  }

  createLabel(kind) {
    return `${kind} ${++this.#labelCount}.`;
  }

  ensureInputFile(tokens) {
    const path = `in-${tokens}.txt`;
    if (!existsSync(join(this.cwd, path)))
      writeFileSync(join(this.cwd, path), createSimulatedText(this.plan.language, path, tokens));
    return path;
  }

  /** `stop` and `compact` wait for the model call, so awaiting them inside it would deadlock. */
  async runConcurrentAction(kind) {
    if (kind === 'nothing') return;
    const pendingAction = this.#tryAction(() => this.#performAction({ kind, pick: 0 }));
    if (kind === 'stop' || kind === 'compact') this.#pendingActions.push(pendingAction);
    else await pendingAction;
  }

  observeRequest(request) {
    this.#checkState({ request }, request);
  }

  countEvents() {
    const counts = { requests: this.requestCount ?? 0 };
    for (const { type, decision, status } of this.#events) {
      const key = decision ?? (type === 'turn' ? `turn ${status}` : type);
      counts[key] = (counts[key] ?? 0) + 1;
    }
    return counts;
  }

  async close() {
    await this.kernel.close();
    this.ledger.close();
    rmSync(this.#root, { recursive: true, force: true });
  }

  #openKernel() {
    const resolveModel = async (choice) => createSimulatedModel(this, choice);
    const dataDir = join(this.#root, 'data');
    this.kernel = openKernel({ dataDir, resourcesDir: '', approvals: 'allow', timing: { backoffMs: 0 }, resolveModel });
    this.api = this.kernel.api;
    this.kernel.subscribe(({ note }) => note && this.#pushedNotes.add(note.seq));
  }

  #selectModel(index) {
    this.#modelIndex = index;
    return this.api.saveSettings({ model: { id: `openai/model-${index}`, window: this.plan.windows[index] } });
  }

  async #tryAction(performAction) {
    try {
      await performAction();
    } catch (error) {
      if (!EXPECTED_ERRORS.test(error.message)) this.failure ??= error;
    }
  }

  #performAction({ kind, pick, size, image, steps }) {
    const { api, session } = this;
    const selectEvent = (type) => {
      const events = this.#events.filter((event) => event.type === type);
      return events[pick % events.length];
    };
    const actions = {
      turn: () => {
        this.steps = [...steps];
        const text = createSimulatedText(
          this.plan.language,
          this.createLabel('asked'),
          size * this.plan.windows[this.#modelIndex],
        );
        return api.sendMessage({ session, text, images: image ? [IMAGE] : undefined });
      },
      send: () => api.sendMessage({ session, text: this.createLabel('added') }),
      resume: () => api.resumeTurn({ session }),
      stop: () => api.stopTurn({ session }),
      compact: () => api.compactSession({ session, before: pick % 4 === 1 ? selectEvent('step')?.seq : undefined }),
      noModel: () => api.compactSession({ session, noModel: true }),
      regenerate: () => api.compactSession({ session, regenerate: true }),
      edit: () => api.editSummary({ session, summary: this.createLabel('edited') }),
      undo: () => api.undoCheckpoint({ session }),
      pin: () => api.addPin({ session, text: this.createLabel('pinned') }),
      unpin: async () => {
        const [pin] = (await api.getStatus({ session })).pins;
        if (pin) await api.removePin({ session, pin: pin.seq });
      },
      switch: () => this.#selectModel(1 - this.#modelIndex),
      restart: () => this.kernel.close().then(() => this.#openKernel()),
      rewind: () => selectEvent('user') && this.#rewindSession(selectEvent('user').seq),
    };
    return actions[kind]();
  }

  async #rewindSession(seq) {
    const before = this.#countRecordedCalls();
    this.session = (await this.api.rewindSession({ session: this.session, seq })).session.id;
    const sharedRowCount = this.#readRows().findIndex((row, index) => row.digest !== this.#rows[index].digest);
    this.#rows.length = this.#events.length = sharedRowCount;
    this.#discardedCallCount += before - this.#countRecordedCalls();
  }

  #countRecordedCalls() {
    return this.#events.reduce((sum, { attempts }) => sum + (attempts?.length ?? 0), this.#discardedCallCount);
  }

  #readRows(after = 0) {
    const rows = this.ledger.prepareStatement(
      'SELECT seq, digest, body FROM events WHERE session = ? AND seq > ? ORDER BY seq',
    );
    return rows.all(this.session, after);
  }

  async #observeIdle() {
    const { api, session } = this;
    const [status, context, facts] = [
      await api.getStatus({ session }),
      await api.getContext({ session }),
      await api.getFacts({ session }),
    ];
    const reducer = new FactsReducer();
    for (const event of this.ledger.getHistory(session).read()) reducer.apply(event);
    const idle = { status, context, facts, replayedFacts: reducer.createSnapshot() };
    this.#checkState({ idle }, { model: status.model, window: this.plan.windows[this.#modelIndex] });
  }

  #checkState(state, { model, window }) {
    if (this.failure) return;
    if (state.request) this.requestCount = (this.requestCount ?? 0) + 1;
    const before = this.#rows;
    // All rows are reread only when the session is idle. Doing so at each request would dominate the test duration.
    this.#rows = state.idle ? this.#readRows() : [...before, ...this.#readRows(before.length)];
    this.#events.push(...this.#rows.slice(before.length).map(({ seq, body }) => ({ ...JSON.parse(body), seq })));
    const observation = {
      ...state,
      before,
      rows: this.#rows,
      events: this.#events,
      reopened: this.#reloadContext({ model, window, instructions: '', tools: '' }),
      pushedNotes: this.#pushedNotes,
      summarizerCalls: this.summarizerCalls,
      recordedCalls: this.#countRecordedCalls(),
      computeRequestSignature,
    };
    try {
      checkInvariants(this.modifyObservation(observation));
    } catch (error) {
      this.failure = error;
    }
  }

  /** Loads the context without a cache, and records the events that are read. */
  #reloadContext(setup) {
    const history = this.ledger.getHistory(this.session);
    const read = [];
    for (const method of ['read', 'findLast']) {
      const original = history[method].bind(history);
      history[method] = (...values) => {
        const result = original(...values);
        read.push(...[result ?? []].flat());
        return result;
      };
    }
    return { messages: projectRequest(loadContext(history), setup).messages, read };
  }
}
