import type { Api } from '../../../shared/api.ts';
import { PleatError } from '../../../shared/errors.ts';
import { getEventText } from '../../../shared/event-text.ts';
import type { KernelCore } from '../core.ts';
import { createCheckpointView } from '../inspect/checkpoints.ts';
import type { SessionCache } from '../session/session-cache.ts';
import { recordIdleWorkspace } from '../session/workspace.ts';

type ControlsApi = Pick<
  Api,
  | 'compactSession'
  | 'cancelCompaction'
  | 'getPreview'
  | 'applyPreview'
  | 'discardPreview'
  | 'editSummary'
  | 'undoCheckpoint'
  | 'addPin'
  | 'removePin'
>;

/** The user's controls of the context. Each appends an event, and takes effect in the next request. */
export function createControlsApi(core: KernelCore, sessions: SessionCache): ControlsApi {
  return {
    async compactSession({ session: id, noModel, model, ...options }) {
      const session = await sessions.get(id);
      const releaseLease = session.acquireLease();
      try {
        await recordIdleWorkspace(session);
        if (session.model?.load && !noModel) await session.loadModel(core.closeSignal);
        const getSummarizer = async () => (noModel ? null : session.getSummarizer(model));
        return await session.engine.compact('manual', { ...options, getSummarizer });
      } finally {
        releaseLease();
      }
    },

    async cancelCompaction({ session }) {
      const { engine } = await sessions.get(session);
      engine.cancelCompaction();
      await engine.waitUntilIdle();
    },

    async getPreview({ session }) {
      const { preview } = (await sessions.get(session)).engine.state;
      if (!preview) throw new PleatError('failed', 'There is no preview.');
      return createCheckpointView(core, session, preview.checkpoint);
    },

    applyPreview: async ({ session }) => (await sessions.get(session)).engine.applyPreview(),

    discardPreview: async ({ session }) => (await sessions.get(session)).engine.discardPreview(),

    editSummary: async ({ session, summary }) => (await sessions.get(session)).engine.editSummary(summary),

    undoCheckpoint: async ({ session }) => (await sessions.get(session)).engine.undo(),

    async addPin({ session: id, text: inputText, source }) {
      const session = await sessions.get(id);
      const event = source === undefined ? undefined : session.history.get(source);
      const text = inputText ?? (event && getEventText(event)) ?? '';
      if (!text.trim()) throw new PleatError('input', 'There is no text to pin.');
      const existingPin = session.getContext().pins.find((pin) => pin.text === text);
      if (existingPin) return { pin: existingPin.seq };
      const pin = { type: 'pin', text, source } as const;
      session.assertEventsFit([pin]);
      return { pin: session.append(pin) };
    },

    async removePin({ session: id, pin }) {
      const session = await sessions.get(id);
      if (!session.getContext().pins.some(({ seq }) => seq === pin))
        throw new PleatError('input', `There is no pin ${pin}.`);
      session.append({ type: 'unpin', pin });
    },
  };
}
