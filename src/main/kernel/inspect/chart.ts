import type { ChartPoint } from '../../../shared/api.ts';
import type { DecisionBody, LedgerEvent } from '../../../shared/events.ts';
import type { EventLog } from '../../engine/event-log.ts';

/** About one point per pixel of the chart. Marked points are additional. */
const MAX_POINTS = 600;
const MARKED_EVENT_TYPES = ['decision', 'checkpoint', 'undo'] as const;
const MARK_BY_DECISION: Record<DecisionBody['decision'], ChartPoint['mark']> = {
  replaced: 'compaction',
  archived: 'archive',
  trimmed: 'trim',
  failedOpen: 'failure',
  unchanged: undefined,
};

/** A session's context usage over time. Each event is read once, across all calls to `getPoints`. */
export class ContextUsageSeries {
  /** Downsampled incrementally, so that memory and response size do not grow with the session. */
  #points: IndexedPoint[] = [];
  #totalPointCount = 0;
  /** Context usage before and after each checkpoint, by its seq. An undo adds the difference back. */
  readonly #compactions = new Map<number | undefined, { tokensBefore: number; point: ChartPoint }>();
  /** The point of an imported compaction without `tokensAfter`. It takes the tokens of the next step. */
  #pointWithoutTokens: ChartPoint | undefined;
  #countAtLastDownsample = 0;
  #lastReadSeq = 0;
  #pendingRead: Promise<unknown> = Promise.resolve();

  /** Calls are serialized, so that concurrent calls do not repeat the first full scan. */
  getPoints(history: EventLog, signal: AbortSignal): Promise<ChartPoint[]> {
    const points = this.#pendingRead.then(() => this.#readNewEvents(history, signal));
    this.#pendingRead = points.catch(() => {});
    return points;
  }

  async #readNewEvents(history: EventLog, signal: AbortSignal): Promise<ChartPoint[]> {
    const range = { from: this.#lastReadSeq + 1, to: history.getLength() };
    // Scanning by type skips tool results, which are most of the bytes.
    const markSamples: Sample[] = [];
    for (const type of MARKED_EVENT_TYPES) {
      for await (const events of history.scan({ ...range, type }, signal))
        markSamples.push(...events.flatMap(toSamples));
    }
    markSamples.sort((a, b) => b.seq - a.seq);
    const advanceTo = (seq: number) => {
      while (markSamples.length > 0 && (markSamples.at(-1) as Sample).seq <= seq)
        this.#addSample(markSamples.pop() as Sample);
      this.#lastReadSeq = seq;
    };
    for await (const steps of history.scan({ ...range, type: 'step' }, signal)) {
      for (const step of steps) {
        advanceTo(step.seq);
        for (const sample of toSamples(step)) this.#addSample(sample);
      }
      if (this.#totalPointCount - this.#countAtLastDownsample > MAX_POINTS * 10) this.#downsample();
    }
    advanceTo(range.to);
    this.#downsample();
    return this.#points.map(({ point }) => ({ ...point }));
  }

  /** Keeps the first and last points, each marked point with its predecessor, and the maximum of each bucket. */
  #downsample(): void {
    const points = this.#points;
    // `bucketSize` is a power of two and only grows, so a dropped point is never the maximum of a later bucket.
    const bucketSize = 2 ** Math.max(0, Math.ceil(Math.log2(this.#totalPointCount / MAX_POINTS)));
    const buckets = Map.groupBy(points, ({ index }) => Math.floor(index / bucketSize));
    const peaks = Array.from(buckets.values(), (bucket) =>
      bucket.reduce((a, b) => (b.point.tokens > a.point.tokens ? b : a)),
    );
    const retainedPoints = new Set([points[0], points.at(-1), ...peaks]);
    this.#points = points.filter(
      (entry, index) => retainedPoints.has(entry) || entry.point.mark || points[index + 1]?.point.mark,
    );
    this.#countAtLastDownsample = this.#totalPointCount;
  }

  #addSample({ seq, at, tokens, mark, tokensBefore, checkpoint }: Sample): void {
    const lastTokens = this.#points.at(-1)?.point.tokens;
    if (tokensBefore !== undefined && tokensBefore !== lastTokens)
      this.#points.push({ index: this.#totalPointCount++, point: { seq, at, tokens: tokensBefore } });
    const previousTokens = tokensBefore ?? lastTokens ?? 0;
    const undoneCompaction = mark === 'undo' ? this.#compactions.get(checkpoint) : undefined;
    const pointTokens = undoneCompaction
      ? Math.max(0, previousTokens + undoneCompaction.tokensBefore - undoneCompaction.point.tokens)
      : tokens;
    const point: ChartPoint = { seq, at, tokens: pointTokens ?? previousTokens, ...(mark && { mark }) };
    if (checkpoint && mark !== 'undo') this.#compactions.set(checkpoint, { tokensBefore: previousTokens, point });
    this.#points.push({ index: this.#totalPointCount++, point });
    if (this.#pointWithoutTokens && !mark) this.#pointWithoutTokens.tokens = point.tokens;
    this.#pointWithoutTokens = pointTokens === undefined ? point : undefined;
  }
}

type IndexedPoint = { index: number; point: ChartPoint };

interface Sample extends Omit<ChartPoint, 'tokens'> {
  tokens?: number;
  tokensBefore?: number;
  checkpoint?: number;
}

function toSamples(event: LedgerEvent): Sample[] {
  const { seq, at } = event;
  if (event.type === 'step') {
    const tokens = event.usage?.input || event.request?.estimate;
    return tokens ? [{ seq, at, tokens }] : [];
  }
  if (event.type === 'undo') return [{ seq, at, mark: 'undo', checkpoint: event.checkpoint }];
  if (event.type === 'decision' && MARK_BY_DECISION[event.decision]) {
    const { tokensBefore, tokensAfter: tokens, checkpoint } = event;
    return [{ seq, at, mark: MARK_BY_DECISION[event.decision], tokensBefore, tokens, checkpoint }];
  }
  // Other checkpoints are sampled from their `decision` event.
  if (event.type !== 'checkpoint' || event.author !== 'imported') return [];
  const { tokensBefore, tokensAfter: tokens, trim } = event;
  return [{ seq, at, mark: trim ? 'trim' : 'compaction', tokensBefore, tokens, checkpoint: seq }];
}
