import type { Api } from '../../../shared/api.ts';
import { PleatError } from '../../../shared/errors.ts';
import type { NewEvent, UserBody } from '../../../shared/events.ts';
import { collapseWhitespace, sliceAtCodePoints, truncateText } from '../../../shared/text.ts';
import { isResponsePending } from '../../engine/context/load.ts';
import { addRuleNotes } from '../../engine/facts/rule-notes.ts';
import { maskSecrets } from '../../engine/facts/secrets.ts';
import { ApprovalManager } from '../agent/approvals.ts';
import { InstructionLoader } from '../agent/instructions.ts';
import { NO_MODEL_MESSAGE } from '../agent/request-step.ts';
import { AgentTurn } from '../agent/turn.ts';
import type { ModelRegistry } from '../models.ts';
import type { KernelOptions } from '../options.ts';
import { createSteeringMessage, getQueuedMessages } from '../session/recover.ts';
import type { Session } from '../session/session.ts';
import { type SessionCache, stopSession } from '../session/session-cache.ts';
import { DEFAULT_SESSION_TITLE } from './sessions.ts';

const MAX_TITLE_LENGTH = 60;

type TurnsApi = Pick<Api, 'sendMessage' | 'resumeTurn' | 'stopTurn' | 'answerApproval' | 'waitForTurn'>;

export function createTurnsApi(sessions: SessionCache, models: ModelRegistry, options: KernelOptions): TurnsApi {
  /** Starting a turn is asynchronous, so starts are chained by session to keep messages in order. */
  const pendingStarts = new Map<string, Promise<unknown>>();

  function enqueueStart(id: string, message?: UserBody): Promise<void> {
    const started = (pendingStarts.get(id) ?? Promise.resolve()).then(() => startTurn(id, message));
    const settled: Promise<unknown> = started
      .catch(() => {})
      .then(() => pendingStarts.get(id) === settled && pendingStarts.delete(id));
    pendingStarts.set(id, settled);
    return started;
  }

  async function startTurn(id: string, message?: UserBody): Promise<void> {
    let session = await sessions.get(id);
    if (session.turn?.isStopping) await session.turn.completion;
    if (session.turn) {
      if (message) queueMessage(session, message);
      return;
    }
    models.clearCache();
    session.invalidateStaleContext();
    session = await sessions.get(id);
    const approvals = new ApprovalManager(session, options.approvals);
    const instructions = new InstructionLoader(session);
    const instructionEvents = await instructions.load(approvals.isDirectoryTrusted);
    if (!session.model) throw new PleatError('input', NO_MODEL_MESSAGE);

    const releaseLease = session.acquireLease();
    try {
      if (!message && !isResponsePending(session.getContext()))
        throw new PleatError('failed', 'There is nothing to resume.');
      if (message) session.assertEventsFit([...instructionEvents, message]);
      session.append(
        ...instructionEvents,
        ...createTitleEvents(session, message),
        { type: 'turn', status: 'started' },
        ...addRuleNotes(message ? [message] : []),
      );
    } catch (error) {
      releaseLease();
      throw error;
    }
    session.turn = new AgentTurn(session, { models, approvals, instructions }, releaseLease);
    session.lastTurnResult = session.turn.completion;
  }

  return {
    async sendMessage({ session, text, images }) {
      if (!text.trim() && !images?.length) throw new PleatError('input', 'The message is empty.');
      await enqueueStart(session, { type: 'user', text, images: images?.length ? images : undefined });
    },
    resumeTurn: ({ session }) => enqueueStart(session),
    async stopTurn({ session }) {
      await pendingStarts.get(session);
      await stopSession(await sessions.get(session));
    },
    async answerApproval({ session: id, approval, answer, message }) {
      const session = await sessions.get(id);
      const approvals = session.turn?.approvals;
      if (!approvals?.pendingRequests.some((request) => request.id === approval)) {
        throw new PleatError('failed', 'That call is no longer waiting for an answer.');
      }
      if (message?.trim()) queueMessage(session, { type: 'user', text: message });
      approvals.resolveRequest(approval, answer);
    },
    async waitForTurn({ session: id }) {
      await pendingStarts.get(id);
      const session = await sessions.get(id);
      const result = await session.lastTurnResult;
      await session.engine.waitUntilIdle();
      if (result) return result;
      const { status = 'completed', error } = session.history.findLast('turn') ?? {};
      return { session: id, status: status === 'started' ? 'failed' : status, text: '', error };
    },
  };
}

/** The running turn delivers the message before its next request. */
function queueMessage(session: Session, message: UserBody): void {
  session.assertEventsFit([
    ...getQueuedMessages(session.history).map(createSteeringMessage),
    { ...message, midTurn: true },
  ]);
  session.append({ type: 'queued', text: message.text, images: message.images });
}

function createTitleEvents(session: Session, message?: UserBody): NewEvent[] {
  if (!message?.text.trim() || session.core.ledger.getSession(session.id).title !== DEFAULT_SESSION_TITLE) return [];
  const title = truncateText(
    collapseWhitespace(maskSecrets(sliceAtCodePoints(message.text, 0, 16_000))),
    MAX_TITLE_LENGTH,
  );
  return title ? [{ type: 'meta', title }] : [];
}
