import type { SessionStatus, TurnResult } from '../../../shared/api.ts';
import { getErrorMessage, PleatError } from '../../../shared/errors.ts';
import { getResponseText } from '../../../shared/event-text.ts';
import type { EventOf, NewEvent, StepBody, TurnStatus } from '../../../shared/events.ts';
import { ContextOverflowError } from '../../engine/context/overflow.ts';
import { addRuleNotes } from '../../engine/facts/rule-notes.ts';
import type { ModelRegistry } from '../models.ts';
import { createSteeringMessage, createTurnClosingEvents, getQueuedMessages } from '../session/recover.ts';
import type { Session } from '../session/session.ts';
import type { ApprovalManager } from './approvals.ts';
import type { InstructionLoader } from './instructions.ts';
import { RepetitionDetector } from './repetition.ts';
import { requestStep, type StepRequestContext } from './request-step.ts';
import { runToolCalls } from './run-tool-calls.ts';
import { TurnWorkspace } from './turn-workspace.ts';

export interface TurnServices {
  models: ModelRegistry;
  approvals: ApprovalManager;
  instructions: InstructionLoader;
}

/** The agent loop: requests a step and runs its tool calls, until a step has none. */
export class AgentTurn {
  activity: SessionStatus['activity'] = 'model';
  streaming: SessionStatus['streaming'] = null;
  readonly approvals: ApprovalManager;
  /** Never rejects. */
  readonly completion: Promise<TurnResult>;
  readonly #session: Session;
  readonly #controller = new AbortController();
  readonly #requestContext: StepRequestContext;
  readonly #workspace: TurnWorkspace;
  /** The workspace is read during a model call, since only the next step must follow it. Never rejects. */
  #workspaceRecorded: Promise<void> = Promise.resolve();
  readonly #services: TurnServices;
  #repetitionDetector = new RepetitionDetector();
  #responseText = '';

  /** The caller has stored the turn's start, and holds the session's lease. */
  constructor(session: Session, services: TurnServices, releaseLease: () => void) {
    const { models, approvals } = services;
    this.#services = services;
    this.#session = session;
    this.approvals = approvals;
    this.#requestContext = {
      session,
      models,
      signal: this.#controller.signal,
      onActivity: (activity) => this.#setActivity(activity),
      onDelta: (part, delta) => {
        if (this.streaming) this.streaming[part] += delta;
        session.core.push({ kind: 'stream', session: session.id, part, delta });
      },
    };
    session.engine.startTurn();
    this.#workspace = new TurnWorkspace(session, approvals, this.#controller.signal);
    this.completion = this.#runSteps(releaseLease);
  }

  get isStopping(): boolean {
    return this.#controller.signal.aborted;
  }

  stop(): void {
    this.#controller.abort();
  }

  async #runSteps(releaseLease: () => void): Promise<TurnResult> {
    const session = this.#session;
    let failure: unknown;
    try {
      await this.#workspace.recordTurnStart();
      this.#recordInBackground(this.#workspace.recordGitState());
      // No `await` separates the last check of the queue from the end of the turn, so no message is queued between them.
      while ((await this.#runStep()) || getQueuedMessages(session.history).length > 0) {
        this.#controller.signal.throwIfAborted();
      }
    } catch (error) {
      failure = error;
      await this.#workspaceRecorded;
    }
    this.#workspace.close();
    const result = this.#endTurn(failure);
    session.turn = undefined;
    releaseLease();
    session.notifyChanged();
    return result;
  }

  /** Returns whether the step had tool calls. */
  async #runStep(): Promise<boolean> {
    const session = this.#session;
    // A compaction needs the snapshot for its facts, and a message would put a cut point before the snapshot.
    const { budget, fits } = session.engine.measure();
    const mayCompact = !fits || budget.used > budget.compactionThreshold;
    if (mayCompact || getQueuedMessages(session.history).length > 0) await this.#workspaceRecorded;
    if (mayCompact) await this.#workspace.recordExternalChanges();
    const queuedMessages = getQueuedMessages(session.history);
    if (queuedMessages.length > 0) {
      session.append(...addRuleNotes(queuedMessages.map(createSteeringMessage)));
      this.#repetitionDetector = new RepetitionDetector();
    }
    const followsToolResults = (session.getContext().recent.entries.at(-1)?.exchanges.length ?? 0) > 0;

    const { step, followingEvents } = await requestStep(this.#requestContext).finally(() => this.#workspaceRecorded);
    this.streaming = null;
    if (step.finishReason === 'cancelled' && step.parts.length === 0 && !step.usage) return false;
    const seq = session.append(step, ...followingEvents) - followingEvents.length;
    const text = getResponseText(step);
    if (text.trim()) this.#responseText = text;

    if (!step.parts.some((part) => part.type === 'call')) {
      this.#validateFinalResponse(step, text, followsToolResults);
      await this.#workspace.recordFinalResponse();
      return false;
    }
    this.#setActivity('tools');
    await this.#runToolCalls({ ...step, seq });
    return true;
  }

  async #runToolCalls(step: Omit<EventOf<'step'>, 'at'>): Promise<void> {
    const session = this.#session;
    const { signal } = this.#controller;
    const { models, approvals } = this.#services;
    const context = {
      session,
      approvals,
      signal,
      workspace: this.#workspace,
      repetitionDetector: this.#repetitionDetector,
      passEnv: models.passEnv,
    };
    const { effects, repetition } = await runToolCalls(context, step);
    this.#recordInBackground(this.#workspace.recordStepEnd());
    await this.#updateInstructions(effects.flatMap((effect) => (effect.kind === 'file' ? effect.path : [])));
    if (repetition?.action === 'warn') {
      const text = `${repetition.reason} The model was warned.`;
      session.append({ type: 'note', level: 'warning', code: 'repetition', text });
    } else if (repetition && getQueuedMessages(session.history).length === 0) {
      throw new PleatError('failed', `Pleat stopped the turn, since it kept repeating itself. ${repetition.reason}`);
    }
  }

  /** Only storage can fail `recording`, and the turn's next append reports that. */
  #recordInBackground(recording: Promise<void>): void {
    this.#workspaceRecorded = recording.catch(() => {});
  }

  /** Instructions that do not fit are reported, and the turn continues with the previous ones. */
  async #updateInstructions(paths: string[]): Promise<void> {
    const session = this.#session;
    const events = await this.#services.instructions.loadAfterStep(this.approvals.isDirectoryTrusted, paths);
    if (events.length === 0) return;
    try {
      session.assertEventsFit(events);
    } catch (error) {
      const text = `Further instruction files are not sent. ${getErrorMessage(error)}`;
      session.append({ type: 'note', level: 'warning', code: 'instructions', text });
      return;
    }
    session.append(...events);
  }

  #validateFinalResponse({ finishReason }: StepBody, text: string, followsToolResults: boolean): void {
    if (finishReason === 'content-filter') {
      throw new PleatError('failed', "The provider's content filter ended the reply.");
    }
    if (finishReason === 'length') {
      if (!text.trim()) throw new PleatError('failed', 'The model used up its output before it answered.');
      const warning = 'The reply was cut off at the output limit. Ask the model to go on.';
      this.#session.append({ type: 'note', level: 'warning', code: 'output_cut', text: warning });
    }
    // An empty response is valid after tool results, when the work is complete.
    if (!text.trim() && !followsToolResults) throw new PleatError('failed', 'The model sent an empty reply.');
  }

  #endTurn(failure: unknown): TurnResult {
    const session = this.#session;
    const status: TurnStatus = this.isStopping ? 'cancelled' : failure === undefined ? 'completed' : 'failed';
    const error = status === 'failed' ? getErrorMessage(failure) : undefined;
    const result = { session: session.id, status, text: this.#responseText, error };
    const notes: NewEvent[] =
      failure instanceof ContextOverflowError
        ? [{ type: 'note', level: 'warning', code: 'needs_room', text: failure.message }]
        : [];
    try {
      const closingEvents = createTurnClosingEvents(session.history, session.getContext());
      session.append(...closingEvents, ...notes, { type: 'turn', status, error });
      return result;
    } catch (storageError) {
      // The ledger cannot be written, so the warning reaches the UI through the session's status.
      const text = getErrorMessage(storageError);
      session.unsavedWarning = { type: 'note', level: 'warning', code: 'storage', text, seq: 0, at: Date.now() };
      session.core.log('warning', text);
      return { ...result, status: 'failed', error: text };
    }
  }

  #setActivity(activity: SessionStatus['activity']): void {
    this.activity = activity;
    this.streaming = activity === 'model' ? { text: '', reasoning: '' } : null;
    this.#session.notifyChanged();
  }
}
