import type { Api, SearchHit } from '../../../shared/api.ts';
import { yieldToEventLoop } from '../../../shared/yield.ts';
import { searchHistory } from '../../ledger/search.ts';
import { createBuiltInTools } from '../../tools/index.ts';
import { ToolRegistry } from '../../tools/registry.ts';
import type { KernelCore } from '../core.ts';

const DEFAULT_HIT_LIMIT = 100;

export function createSearchApi(core: KernelCore): Pick<Api, 'searchEvents'> {
  const { ledger } = core;
  const excludedTools = new ToolRegistry(createBuiltInTools()).unsearchableToolNames;
  return {
    searchEvents: ({ session, query, limit = DEFAULT_HIT_LIMIT, job }) =>
      core.runJob(job, async ({ signal, reportProgress }) => {
        const sessions = session === undefined ? ledger.listSessions() : [ledger.getSession(session)];
        const totalEvents = sessions.reduce((sum, { events }) => sum + events, 0);
        let scannedEvents = 0;
        const onProgress = (events: number) => {
          scannedEvents = Math.min(totalEvents, scannedEvents + events);
          reportProgress(scannedEvents, totalEvents);
        };
        const hits: SearchHit[] = [];
        for (const sessionInfo of sessions) {
          for await (const hit of searchHistory(ledger, sessionInfo.id, query, { signal, onProgress, excludedTools })) {
            if (hits.push(hit) >= limit) return hits;
          }
          await yieldToEventLoop();
        }
        return hits;
      }),
  };
}
