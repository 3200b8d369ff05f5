import { getEventText } from '../../../shared/event-text.ts';
import type { LedgerEvent, NewEvent } from '../../../shared/events.ts';
import type { Facts } from '../../../shared/facts.ts';
import { FactsReducer } from '../../engine/facts/reducer.ts';
import { replayFacts } from '../../engine/facts/replay.ts';
import { SessionHistory } from '../../ledger/history.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { createEncodedEvent, type EncodedEvent } from '../../ledger/rows.ts';

/** Size of one transaction. It is small because the main thread's writes block until the transaction commits. */
const MAX_BATCH_CHARACTERS = 1_000_000;
/** The reducer lags by this much, because a checkpoint needs the facts as of its cut point, not the newest event. */
const MAX_UNREDUCED_CHARACTERS = 6_000_000;
/** Added to each row's length, so that many small rows also fill a batch. */
const ROW_OVERHEAD_CHARACTERS = 50;
const MAX_CACHED_CHARACTERS = 4_000_000;
/** A facts snapshot lists every file. Limiting files per new event keeps total snapshot size linear in the events. */
const MAX_SNAPSHOT_FILES_PER_EVENT = 4;

/** Another writer appended to the session. */
export class ConcurrentAppendError extends Error {}

/** Caches events, because the appendix of every checkpoint reads the newest user inputs again. */
class CachingHistory extends SessionHistory {
  readonly #cachedEvents = new Map<number, LedgerEvent>();
  #cachedCharacters = 0;

  override get(seq: number): LedgerEvent | undefined {
    const cached = this.#cachedEvents.get(seq);
    const event = cached ?? super.get(seq);
    if (cached || !event || event.type === 'checkpoint') return event;
    if ('images' in event) return event;
    this.#cachedCharacters += ROW_OVERHEAD_CHARACTERS + getEventText(event).length;
    if (this.#cachedCharacters <= MAX_CACHED_CHARACTERS) this.#cachedEvents.set(seq, event);
    else {
      this.#cachedEvents.clear();
      this.#cachedCharacters = 0;
    }
    return event;
  }
}

/** Appends to one session in batches, and reduces its facts incrementally to avoid a second pass. */
export class BatchAppender {
  readonly history: SessionHistory;
  readonly #ledger: Ledger;
  readonly #onCommit: (head: number) => void;
  #committedLength: number;
  #batch: EncodedEvent[] = [];
  #batchCharacters = 0;
  /** Saved with the next batch, which avoids a separate transaction. */
  #pendingSnapshot: Facts | undefined;
  /** Defined only if the session was empty when the appender was created. */
  #reducer: FactsReducer | undefined;
  #reducedSeq = 0;
  #snapshotSeq = 0;
  #unreducedEvents: { event: LedgerEvent; size: number }[] = [];
  #unreducedCharacters = 0;

  /** `onCommit` runs inside each batch's transaction. */
  constructor(ledger: Ledger, session: string, length: number, onCommit: (head: number) => void) {
    this.history = new CachingHistory(ledger, session);
    this.#ledger = ledger;
    this.#onCommit = onCommit;
    this.#committedLength = length;
    if (length === 0) this.#reducer = new FactsReducer();
  }

  get length(): number {
    return this.#committedLength + this.#batch.length;
  }

  /** Takes ownership of `event` and sets its `at` and `seq` in place, because copying every event is slow. */
  addEvent(event: NewEvent): number {
    event.at ??= Date.now();
    const row = createEncodedEvent(event as LedgerEvent);
    const seq = this.#committedLength + this.#batch.push(row);
    const size = ROW_OVERHEAD_CHARACTERS + row.body.length;
    this.#batchCharacters += size;
    if (this.#reducer) {
      this.#unreducedEvents.push({ event: Object.assign(event as LedgerEvent, { seq }), size });
      this.#unreducedCharacters += size;
    }
    if (this.#batchCharacters >= MAX_BATCH_CHARACTERS) this.commit();
    return seq;
  }

  commit(): void {
    if (this.#batch.length === 0) return;
    const insertBatch = () => {
      if (this.history.getLength() !== this.#committedLength) throw new ConcurrentAppendError();
      if (this.#pendingSnapshot) this.history.saveFactsSnapshot(this.#pendingSnapshot);
      const head = this.#ledger.insertRows(this.history.id, this.#batch);
      this.#onCommit(head);
      return head;
    };
    this.#ledger.checkpointer.waitForCheckpointSync();
    this.#committedLength = this.#ledger.runTransaction(insertBatch);
    this.#pendingSnapshot = undefined;
    this.#batch = [];
    this.#batchCharacters = 0;
    this.#reduceWhile(() => this.#unreducedCharacters > MAX_UNREDUCED_CHARACTERS);
  }

  /** Returns the facts as of `through`, and saves them as a snapshot if `MAX_SNAPSHOT_FILES_PER_EVENT` allows. */
  async createFactsSnapshot(through: number): Promise<Facts> {
    this.commit();
    this.#reduceWhile(() => this.#reducedSeq < through);
    const facts =
      this.#reducer && this.#reducedSeq === through
        ? this.#reducer.createSnapshot()
        : await replayFacts(this.history, through);
    if (facts.files.length <= (through - this.#snapshotSeq) * MAX_SNAPSHOT_FILES_PER_EVENT) {
      this.#pendingSnapshot = facts;
      this.#snapshotSeq = through;
    }
    return facts;
  }

  #reduceWhile(shouldContinue: () => boolean): void {
    let reducedCount = 0;
    for (const { event, size } of this.#unreducedEvents) {
      if (!shouldContinue()) break;
      this.#reducer?.apply(event);
      this.#reducedSeq = event.seq;
      this.#unreducedCharacters -= size;
      reducedCount++;
    }
    this.#unreducedEvents.splice(0, reducedCount);
  }
}
