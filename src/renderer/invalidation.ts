/** When cached queries are refetched. */
import type { SessionStatus } from '../shared/api.ts';
import { invalidateQueries, type QueryScope } from './query-client.ts';

/** A running turn appends many events a second, and each one changes these scopes. */
const THROTTLE_MS = { sessions: 150, history: 2000 };

/** For each scope, the status fields whose change invalidates it immediately. */
const STATUS_DEPENDENCIES: [QueryScope, (status: SessionStatus) => unknown[]][] = [
  ['checkpoint', ({ checkpoint, pins, rules }) => [checkpoint?.id, pins.map(({ seq }) => seq), rules.length]],
  ['archived', ({ checkpoint, lastArchive }) => [checkpoint?.id, lastArchive]],
  [
    'history',
    ({ checkpoint, notes, model, meter, activity, session }) => [
      checkpoint?.id,
      notes.at(-1)?.seq,
      model,
      meter.window,
      activity === 'idle' && session.events,
    ],
  ],
];

const throttleTimers = new Map<QueryScope, ReturnType<typeof setTimeout>>();

function invalidateNow(scope: QueryScope): void {
  clearTimeout(throttleTimers.get(scope));
  throttleTimers.delete(scope);
  void invalidateQueries(scope);
}

export function invalidateThrottled(scope: keyof typeof THROTTLE_MS): void {
  if (throttleTimers.has(scope)) return;
  throttleTimers.set(
    scope,
    setTimeout(() => invalidateNow(scope), THROTTLE_MS[scope]),
  );
}

export function invalidateStatusDependents(previous: SessionStatus, status: SessionStatus): void {
  if (status.session.events !== previous.session.events) invalidateThrottled('history');
  for (const [scope, selectFields] of STATUS_DEPENDENCIES) {
    if (JSON.stringify(selectFields(status)) !== JSON.stringify(selectFields(previous))) invalidateNow(scope);
  }
}
