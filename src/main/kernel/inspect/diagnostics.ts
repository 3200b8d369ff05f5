import type { Api } from '../../../shared/api.ts';
import type { EventOf, EventType } from '../../../shared/events.ts';
import { verifyLedger } from '../../ledger/verify.ts';
import type { KernelCore } from '../core.ts';
import { ContextUsageSeries } from './chart.ts';
import { renderReport } from './report.ts';

/** Capacity of the least-recently-used cache of charts. */
const MAX_CACHED_CHARTS = 8;

export function createDiagnosticsApi(
  core: KernelCore,
): Pick<Api, 'listDecisions' | 'getChartPoints' | 'getDiagnosticsReport' | 'verifyLedger'> {
  const { ledger } = core;
  const charts = new Map<string, ContextUsageSeries>();
  const getHistory = (session: string) => ledger.getHistory(ledger.getSession(session).id);

  async function readEvents<T extends EventType>(session: string, type: T): Promise<EventOf<T>[]> {
    const matchingEvents: EventOf<T>[] = [];
    for await (const events of getHistory(session).scan({ type }, core.closeSignal)) {
      matchingEvents.push(...events.filter((event): event is EventOf<T> => event.type === type));
    }
    return matchingEvents;
  }

  const verify: Api['verifyLedger'] = ({ session, job }) =>
    core.runJob(job, ({ signal, reportProgress: progress }) => verifyLedger(ledger, { session, signal, progress }));

  return {
    verifyLedger: verify,
    listDecisions: ({ session }) => readEvents(session, 'decision'),
    async getChartPoints({ session }) {
      const history = getHistory(session);
      const chart = charts.get(session) ?? new ContextUsageSeries();
      charts.delete(session);
      charts.set(session, chart);
      for (const id of [...charts.keys()].slice(0, -MAX_CACHED_CHARTS)) charts.delete(id);
      return chart.getPoints(history, core.closeSignal);
    },
    async getDiagnosticsReport({ session }) {
      const eventsByType = await Promise.all(
        (['model', 'limit', 'decision', 'undo', 'note'] as const).map((type) => readEvents(session, type)),
      );
      const events = eventsByType.flat().sort((a, b) => a.seq - b.seq);
      return renderReport(ledger.getSession(session), events, await verify({ session }));
    },
  };
}
