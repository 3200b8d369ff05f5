import { homedir } from 'node:os';
import { resolve } from 'node:path';
import type { Api, DisplayEvent } from '../../../shared/api.ts';
import { PleatError } from '../../../shared/errors.ts';
import type { LedgerEvent, NewEvent } from '../../../shared/events.ts';
import { expandHome } from '../../../shared/home.ts';
import { collapseWhitespace, truncateText } from '../../../shared/text.ts';
import { addCallDescriptions } from '../agent/describe-calls.ts';
import type { KernelCore } from '../core.ts';
import { getTrustFields, isDirectoryTrusted } from '../session/directory-trust.ts';
import { createSteeringMessage, getQueuedMessages } from '../session/recover.ts';
import type { SessionCache } from '../session/session-cache.ts';
import { getSessionStatus } from '../session/status.ts';
import { copySnapshotsToFork, isLocalDirectory } from '../session/workspace.ts';

export const DEFAULT_SESSION_TITLE = 'New session';
const MAX_PAGE_EVENTS = 500;
/** Maximum length of each string in a `DisplayEvent`. The `event` method returns the full text. */
const MAX_DISPLAY_CHARACTERS = { message: 20_000, other: 4000 };

type SessionsApi = Pick<
  Api,
  'listSessions' | 'createSession' | 'updateSession' | 'rewindSession' | 'getStatus' | 'listEvents' | 'getEvent'
>;

export function createSessionsApi(core: KernelCore, sessions: SessionCache): SessionsApi {
  const { ledger } = core;

  function getEvent(session: string, seq: number): LedgerEvent {
    const event = ledger.getHistory(ledger.getSession(session).id).get(seq);
    if (!event) throw new PleatError('input', `Session ${session} has no event with seq ${seq}.`);
    return event;
  }

  return {
    listSessions: async () => ledger.listSessions(),

    async createSession({ cwd }) {
      const meta = { type: 'meta', title: DEFAULT_SESSION_TITLE, cwd: resolveDirectory(cwd) } as const;
      const sessionInfo = await ledger.createSession((id) => void ledger.append(id, [meta]));
      core.notifySessionChanged(sessionInfo.id);
      return sessionInfo;
    },

    async updateSession({ session: id, title, cwd }) {
      const session = await sessions.get(id);
      const sessionInfo = ledger.getSession(id);
      if (title !== undefined && !title.trim()) throw new PleatError('input', '`title` must not be empty.');
      const newCwd = cwd === undefined || resolveDirectory(cwd) === sessionInfo.cwd ? undefined : resolveDirectory(cwd);
      const trusted = cwd !== undefined && !isDirectoryTrusted(ledger, id) ? true : undefined;
      if (newCwd === undefined && !trusted && (title === undefined || title === sessionInfo.title)) return;
      if (newCwd && (session.turn || (session.hasForeignTurn && !session.recoverForeignTurn()))) {
        throw new PleatError('failed', 'Stop the turn before you change its directory.');
      }
      session.append({ type: 'meta', title: title && collapseWhitespace(title), cwd: newCwd, trusted });
    },

    async rewindSession({ session: id, seq }) {
      const message = getEvent(id, seq);
      if (message.type !== 'user')
        throw new PleatError('input', `Event ${seq} is not a user message: its type is "${message.type}".`);
      const history = ledger.getHistory(id);
      const turn = history.findLast('turn', { to: seq });
      // The fork also excludes the event that started the message's turn, or that queued the message.
      const startsTurn = turn?.status === 'started' && turn.seq === seq - 1;
      const lastSeq = message.delivers ? message.delivers - 1 : startsTurn ? seq - 2 : seq - 1;
      const isTurnOpen = history.findLast('turn', { to: lastSeq })?.status === 'started';
      const { title, cwd } = ledger.getSession(id);
      const closingEvents: NewEvent[] = [
        ...getQueuedMessages(history, lastSeq).map(createSteeringMessage),
        ...(isTurnOpen ? [{ type: 'turn', status: 'cancelled' } as const] : []),
        { type: 'meta', title: `${title} (rewound)`, cwd: cwd ?? undefined, ...getTrustFields(ledger, id) },
      ];
      const session = await ledger.fork(id, lastSeq, closingEvents);
      await copySnapshotsToFork(core, id, session.id);
      core.notifySessionChanged(session.id);
      return { session, draft: message.text };
    },

    async getStatus({ session: id }) {
      const session = await sessions.get(id);
      sessions.watch(id);
      return getSessionStatus(session);
    },

    async listEvents({ session, from, to }) {
      const page: DisplayEvent[] = [];
      const range = { from, to: Math.min(to, from + MAX_PAGE_EVENTS - 1, ledger.getSession(session).events) };
      for await (const events of ledger.getHistory(session).scan(range))
        page.push(...events.map(toDisplayEvent).map(addCallDescriptions));
      return page;
    },

    getEvent: async ({ session, seq }) => getEvent(session, seq),
  };
}

function resolveDirectory(cwd: string): string {
  const path = resolve(expandHome(cwd, homedir()));
  if (!isLocalDirectory(path)) throw new PleatError('input', `There is no directory at ${path} on this computer.`);
  return path;
}

function toDisplayEvent(event: LedgerEvent): DisplayEvent {
  let isTruncated = false;
  const truncateValue = (key: string, value: unknown): unknown => {
    if (typeof value === 'string') {
      const maxLength = key === 'text' ? MAX_DISPLAY_CHARACTERS.message : MAX_DISPLAY_CHARACTERS.other;
      isTruncated ||= value.length > maxLength;
      return truncateText(value, maxLength);
    }
    if (key === 'images' && Array.isArray(value)) {
      isTruncated = true;
      return value.map((image) => ({ ...image, data: '' }));
    }
    if (key === 'metadata') return undefined;
    if (Array.isArray(value)) return value.map((child) => truncateValue(key, child));
    if (value === null || typeof value !== 'object') return value;
    return Object.fromEntries(Object.entries(value).map(([name, child]) => [name, truncateValue(name, child)]));
  };
  const displayEvent = truncateValue('', event) as LedgerEvent;
  return isTruncated ? { ...displayEvent, isTruncated: true } : displayEvent;
}
