import type { Api, CheckpointInfo, CheckpointView } from '../../../shared/api.ts';
import { PleatError } from '../../../shared/errors.ts';
import type { Checkpoint } from '../../../shared/events.ts';
import type { Facts, UserInput, Verdict } from '../../../shared/facts.ts';
import { truncateText } from '../../../shared/text.ts';
import { auditCheckpoint } from '../../engine/audit/audit-checkpoint.ts';
import { renderMissingFacts } from '../../engine/audit/verdict.ts';
import { filterActiveRules, findActiveCheckpoint, findActivePins } from '../../engine/context/load.ts';
import { renderSummaryMessage } from '../../engine/context/summary-message.ts';
import type { EventLog } from '../../engine/event-log.ts';
import { replayFacts } from '../../engine/facts/replay.ts';
import { maskSecrets } from '../../engine/facts/secrets.ts';
import { iterateUserInputs } from '../../engine/facts/user-inputs.ts';
import type { KernelCore } from '../core.ts';

const MAX_USER_INPUTS = 50;
/** The viewer links to the event for the full text. */
const MAX_USER_INPUT_LENGTH = 4000;
const MAX_CACHED_SESSIONS = 20;

/** A checkpoint without its long texts. */
type Header = Omit<Checkpoint, 'summary' | 'appendix' | 'rules'> & { isEncrypted: boolean };

/** A checkpoint is immutable, so nothing in this cache is ever invalidated. */
interface CheckpointCache {
  readThrough: number;
  headers: Map<number, Header>;
  verdicts: Map<number, Verdict>;
  /** The facts of the last audited checkpoint, from which the next one's are usually replayed. */
  facts?: Facts;
}

/** Least recently used session first. */
const cachesByKernel = new WeakMap<KernelCore, Map<string, CheckpointCache>>();

export function createCheckpointsApi(
  core: KernelCore,
): Pick<Api, 'listCheckpoints' | 'getCheckpoint' | 'getVerdict' | 'getFacts'> {
  return {
    async listCheckpoints({ session }) {
      const log = getLog(core, session);
      const headers = await readHeaders(core, session);
      const describeHeader = createHeaderDescriber(log, headers);
      return [...headers.values()].filter(({ trim }) => !trim).map((header) => describeHeader(header).info);
    },
    async getCheckpoint({ session, id, auditOnly }) {
      return createCheckpointView(core, session, requireCheckpoint(getLog(core, session), id), auditOnly);
    },
    async getVerdict({ session, id }) {
      const log = getLog(core, session);
      const cached = getCache(core, session).verdicts.get(id);
      return cached ?? (await auditWithCache(core, session, requireCheckpoint(log, id))).verdict;
    },
    async getFacts({ session }) {
      const log = getLog(core, session);
      return replayFacts(log, log.getLength(), core.closeSignal);
    },
  };
}

/** A preview has `seq` 0. */
export async function createCheckpointView(
  core: KernelCore,
  session: string,
  checkpoint: Checkpoint,
  auditOnly = false,
): Promise<CheckpointView> {
  const log = getLog(core, session);
  const { summary, facts, audit, verdict } = await auditWithCache(core, session, checkpoint);
  const { info, previous } = createHeaderDescriber(log, await readHeaders(core, session))(toHeader(checkpoint));
  // An active checkpoint or a preview is shown with the current pins and rules, and a past one with those of its time.
  const isCurrent = info.isActive || checkpoint.seq === 0;
  const to = isCurrent ? undefined : checkpoint.seq;
  const pins = findActivePins(log, to).map(({ text }) => text);
  const rules = isCurrent ? filterActiveRules(log, checkpoint.rules, checkpoint.through) : checkpoint.rules;
  const window = log.findLast('model', { to })?.window;
  return {
    ...info,
    summary,
    facts,
    userInputs: auditOnly ? [] : listNewestUserInputs(log, facts),
    rules,
    audit,
    verdict,
    summaryMessage: auditOnly ? '' : renderSummaryMessage({ pins, checkpoint, rules, window }),
    previousCheckpoint: previous,
    missingText: auditOnly ? '' : renderMissingFacts(facts, summary === null ? 'encrypted' : audit),
  };
}

async function auditWithCache(core: KernelCore, session: string, checkpoint: Checkpoint) {
  const log = core.ledger.getHistory(session);
  const cache = getCache(core, session);
  const facts = await replayFacts(log, checkpoint.through, core.closeSignal, cache.facts);
  cache.facts = facts;
  const result = await auditCheckpoint(log, checkpoint, facts, core.closeSignal);
  if (checkpoint.seq > 0) cache.verdicts.set(checkpoint.seq, result.verdict);
  return { ...result, facts };
}

/** Reads once what the descriptions of all `headers` depend on. */
function createHeaderDescriber(log: EventLog, headers: Map<number, Header>) {
  const activeSeq = findActiveCheckpoint(log)?.seq;
  const undoneSeqs = new Set(log.findAll('undo').map(({ checkpoint }) => checkpoint));
  const encryptedHeaders = [...headers.values()].filter((header) => header.isEncrypted);
  // An encrypted checkpoint is never a parent, but it is the predecessor of the next checkpoint.
  const findPredecessor = ({ seq, parent }: Header): Header | undefined => {
    const isEarlier = (otherSeq: number) => seq === 0 || otherSeq < seq;
    const encrypted = encryptedHeaders.findLast((other) => isEarlier(other.seq) && other.seq > (parent ?? 0));
    return encrypted ?? (parent !== null && isEarlier(parent) ? headers.get(parent) : undefined);
  };
  const findAncestor = (header: Header, predicate: (candidate: Header) => boolean) => {
    let candidate = findPredecessor(header);
    while (candidate && !predicate(candidate)) candidate = findPredecessor(candidate);
    return candidate;
  };
  return (header: Header): { info: CheckpointInfo; previous: number | null } => {
    const { seq, at, author, model, focus, through, unreadThrough, tokensBefore, tokensAfter } = header;
    // An edited or regenerated checkpoint covers the same events as its parent, and a summary covers a trim's too.
    const base = findAncestor(header, (other) => other.through < through && (!other.trim || header.trim === true));
    const info: CheckpointInfo = {
      id: seq,
      at,
      isActive: seq === activeSeq,
      isUndone: undoneSeqs.has(seq),
      author,
      isEncrypted: header.isEncrypted,
      isSummaryMissing: header.summaryMissing,
      model,
      focus,
      from: (base?.through ?? 0) + 1,
      through,
      unreadThrough,
      tokensBefore,
      tokensAfter,
    };
    return { info, previous: findAncestor(header, ({ trim }) => !trim)?.seq ?? null };
  };
}

function listNewestUserInputs(log: EventLog, facts: Facts): UserInput[] {
  const inputs: UserInput[] = [];
  for (const input of iterateUserInputs(log, facts)) {
    inputs.push({ ...input, text: truncateText(maskSecrets(input.text), MAX_USER_INPUT_LENGTH) });
    if (inputs.length === MAX_USER_INPUTS) break;
  }
  return inputs.sort((a, b) => a.seq - b.seq);
}

function toHeader({ summary, appendix: _appendix, rules: _rules, ...header }: Checkpoint): Header {
  return { ...header, isEncrypted: summary === null };
}

/** Reads only the checkpoints that were appended since the last call. */
async function readHeaders(core: KernelCore, session: string): Promise<Map<number, Header>> {
  const log = core.ledger.getHistory(session);
  const cache = getCache(core, session);
  const range = { type: 'checkpoint', from: cache.readThrough + 1, to: log.getLength() } as const;
  for await (const events of log.scan(range, core.closeSignal)) {
    for (const event of events) if (event.type === 'checkpoint') cache.headers.set(event.seq, toHeader(event));
  }
  cache.readThrough = Math.max(cache.readThrough, range.to);
  return cache.headers;
}

function getCache(core: KernelCore, session: string): CheckpointCache {
  const caches = cachesByKernel.get(core) ?? new Map<string, CheckpointCache>();
  const cache = caches.get(session) ?? { readThrough: 0, headers: new Map(), verdicts: new Map() };
  caches.delete(session);
  cachesByKernel.set(core, caches.set(session, cache));
  if (caches.size > MAX_CACHED_SESSIONS) caches.delete(caches.keys().next().value as string);
  return cache;
}

/** Throws when `session` does not exist. */
function getLog(core: KernelCore, session: string): EventLog {
  return core.ledger.getHistory(core.ledger.getSession(session).id);
}

function requireCheckpoint(log: EventLog, id: number): Checkpoint {
  const event = log.get(id);
  if (event?.type !== 'checkpoint') throw new PleatError('input', `There is no checkpoint ${id} in this session.`);
  return event;
}
