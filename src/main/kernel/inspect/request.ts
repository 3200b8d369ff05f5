import type { Api, ContextItem, ContextPart } from '../../../shared/api.ts';
import type { MeasuredRequest } from '../../engine/context/budget.ts';
import { listRequestItems, type ProjectedRequest } from '../../engine/context/project.ts';
import { createMeter } from '../session/meter.ts';
import type { SessionCache } from '../session/session-cache.ts';

/** Only undoing the trim of a large import gives a context with more entries than this. */
const MAX_LISTED_ENTRIES = 5000;

/** Read-only views of a session's next request. */
export function createRequestApi(
  sessions: SessionCache,
): Pick<Api, 'getContext' | 'listContextParts' | 'getContextPartText' | 'listArchivedSeqs'> {
  async function measureSession(id: string) {
    const session = await sessions.get(id);
    if (session.hasForeignTurn) session.recoverForeignTurn();
    const measured = session.engine.measure();
    return { measured, meter: createMeter(measured, session.autoCompact) };
  }

  return {
    async getContext({ session }) {
      const { measured, meter } = await measureSession(session);
      const { request } = measured;
      return {
        meter,
        messages: [{ role: 'system', content: request.instructions }, ...request.messages],
        items: listRequestItems(request).map((item) => ({ ...item, tokens: toProviderTokens(measured, item) })),
      };
    },

    async listContextParts({ session }) {
      const { measured, meter } = await measureSession(session);
      const parts = Array.from(indexItems(measured.request), ([key, item]): ContextPart => {
        const { kind, label, seq } = item;
        return { key, kind, label, seq, tokens: toProviderTokens(measured, item) };
      });
      return { meter, parts, omittedCount: Math.max(0, measured.request.recent.length - MAX_LISTED_ENTRIES) };
    },

    async getContextPartText({ session, key }) {
      const { request } = (await sessions.get(session)).engine.measure();
      return indexItems(request).get(key)?.text ?? null;
    },

    async listArchivedSeqs({ session }) {
      return [...(await sessions.get(session)).getContext().recent.archived];
    },
  };
}

function toProviderTokens({ request, usage }: MeasuredRequest, item: ContextItem): number {
  return Math.round((item.tokens * usage.tokens) / request.estimate);
}

/** Keys derive from sequence numbers, so an item keeps its key while the request grows. */
function indexItems(request: ProjectedRequest): Map<string, ContextItem> {
  const items = new Map<string, ContextItem>();
  const countsByPrefix = new Map<string, number>();
  for (const item of listRequestItems({ ...request, recent: request.recent.slice(-MAX_LISTED_ENTRIES) })) {
    const prefix = `${item.kind} ${item.seq}`;
    const ordinal = (countsByPrefix.get(prefix) ?? 0) + 1;
    countsByPrefix.set(prefix, ordinal);
    items.set(`${prefix} ${ordinal}`, item);
  }
  return items;
}
