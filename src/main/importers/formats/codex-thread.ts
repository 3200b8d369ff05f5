import { basename } from 'node:path';
import { createFileSource, type FileSource, type RecordSource } from '../source.ts';
import { type RawRecord, toNonEmptyString, toRawRecord, toSafeInteger } from '../values.ts';
import { getRolloutName, listRollouts } from './codex-home.ts';

/** The type of a generated record, which marks the byte offset from which a later rollout continues. */
export const HISTORY_MARKER_TYPE = 'pleat_history_marker';
const MAX_ROLLOUTS = 500;

/** Despite its name, `history_base.thread_id` is the id of a rollout file. */
type HistoryBase = { rolloutId: string; offset: number };
type Rollout = { path: string; threadId: string; base: HistoryBase | undefined };

export const getHistoryBaseKey = ({ rolloutId, offset }: HistoryBase) => `${rolloutId} ${offset}`;

export function parseHistoryBase(sessionMeta: RawRecord): HistoryBase | undefined {
  const { thread_id, end_byte_offset } = toRawRecord(sessionMeta.history_base);
  const [rolloutId, offset] = [toNonEmptyString(thread_id), toSafeInteger(end_byte_offset)];
  return rolloutId && offset !== undefined && offset >= 0 ? { rolloutId, offset } : undefined;
}

/** Returns undefined unless `path` is a Codex rollout that continues another. */
export async function openCodexThread(path: string): Promise<RecordSource | undefined> {
  const rollout = await readRollout(path);
  return (
    rollout?.base && new CodexThreadSource(await findEarlierRollouts(rollout), rollout, await createFileSource(path))
  );
}

async function readRollout(path: string): Promise<Rollout | undefined> {
  for await (const [record] of (await createFileSource(path)).read()) {
    if (!record) continue;
    const meta = toRawRecord(record.payload);
    const threadId = record.type === 'session_meta' && toNonEmptyString(meta.id);
    return threadId ? { path, threadId, base: parseHistoryBase(meta) } : undefined;
  }
  return undefined;
}

const hasRolloutId = (path: string, rolloutId: string) => getRolloutName(path).endsWith(rolloutId);

/**
 * Returns the rollouts that precede `last`, oldest first: its chain of bases, and the other earlier rollouts of its
 * thread. A second edit can skip the rollout of the first, whose turns the imported session already contains.
 */
async function findEarlierRollouts(last: Rollout): Promise<Rollout[]> {
  const paths = await listRollouts(last.path);
  const visitedNames = new Set([getRolloutName(last.path)]);
  const rollouts: Rollout[] = [];
  const visitRollout = async (path: string | undefined): Promise<void> => {
    if (!path || visitedNames.has(getRolloutName(path)) || visitedNames.size > MAX_ROLLOUTS) return;
    visitedNames.add(getRolloutName(path));
    const rollout = await readRollout(path).catch(() => undefined);
    if (!rollout) return;
    await visitBase(rollout);
    rollouts.push(rollout);
  };
  const visitBase = ({ base }: Rollout) =>
    visitRollout(base && paths.find((path) => hasRolloutId(path, base.rolloutId)));
  // Rollout ids are UUIDv7, so they sort by creation time.
  const getIdSuffix = (path: string) => getRolloutName(path).split(last.threadId)[1];
  const lastSuffix = getIdSuffix(last.path) ?? '';
  const threadPaths = new Map(paths.map((path) => [getIdSuffix(path), path]));
  for (const suffix of [...threadPaths.keys()].sort())
    if (suffix !== undefined && suffix < lastSuffix) await visitRollout(threadPaths.get(suffix));
  await visitBase(last);
  return rollouts;
}

/** Editing a message or forking starts a new rollout file. This source yields the earlier files before it. */
class CodexThreadSource implements RecordSource {
  readonly #unreadRollouts: Rollout[];
  readonly #bases: HistoryBase[];
  readonly #threadId: string;
  readonly #source: FileSource;
  readonly #warnings: string[] = [];

  constructor(earlierRollouts: Rollout[], last: Rollout, source: FileSource) {
    this.#unreadRollouts = earlierRollouts;
    this.#bases = [...earlierRollouts, last].flatMap(({ base }) => base ?? []);
    this.#threadId = last.threadId;
    this.#source = source;
  }

  /** Until the last file is opened, `done` stays below `total`. */
  get progress(): { done: number; total: number } {
    return this.#source.progress.total > 0 ? this.#source.progress : { done: 0, total: 1 };
  }

  get hasOpenRecord(): boolean {
    return this.#source.hasOpenRecord;
  }

  async *read(): AsyncGenerator<RawRecord[]> {
    for (const rollout of this.#unreadRollouts.splice(0)) yield* this.#readEarlierRollout(rollout);
    yield* this.#source.read();
  }

  getWarnings(): string[] {
    return [...this.#warnings, ...this.#source.getWarnings()];
  }

  /** The edits of abandoned turns happened, so a rollout of this thread is read whole. A fork inherits only a prefix. */
  async *#readEarlierRollout({ path, threadId }: Rollout): AsyncGenerator<RawRecord[]> {
    const bases = this.#bases.filter(({ rolloutId }) => hasRolloutId(path, rolloutId));
    const markers = bases
      .sort((a, b) => a.offset - b.offset)
      .map((base) => ({ offset: base.offset, record: { type: HISTORY_MARKER_TYPE, key: getHistoryBaseKey(base) } }));
    const source = await createFileSource(path);
    for await (const records of source.read(markers)) {
      yield records;
      if (threadId !== this.#threadId && records[0] && records[0] === markers.at(-1)?.record) break;
    }
    this.#warnings.push(...source.getWarnings().map((warning) => `${basename(path)}: ${warning}`));
  }
}
