import { createImportedCheckpoint } from '../../engine/compaction/create-checkpoint.ts';
import { planImportTrim } from '../../engine/compaction/import-trim.ts';
import { findActiveCheckpoint } from '../../engine/context/load.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { saveSource } from '../../ledger/sources.ts';
import type { TranscriptItem } from '../transcript.ts';
import { BatchAppender } from './appender.ts';
import type { ImportCursor, ItemBatches } from './cursor.ts';
import { type ExportRow, ExportRowVerifier } from './export-rows.ts';

type CheckpointOptions = {
  summary: string | null;
  tokensBefore?: number;
  at?: number;
  trim?: true;
  summaryMissing?: true;
};

/** Stores `batches` as events in the session of `cursor`. Throws `ConcurrentAppendError` if another writer appends. */
export async function appendEvents(ledger: Ledger, cursor: ImportCursor, batches: ItemBatches): Promise<void> {
  const { source, seqByPosition } = cursor;
  cursor.appender ??= createAppender(ledger, cursor);
  const { appender } = cursor;
  const writer = new ItemWriter(cursor, appender);
  // A new session is hidden until it is complete. An existing one can be opened after any batch, or after a crash.
  const shouldTrimEachBatch = source.head > 0;
  let trimCheckedSeq = source.head;
  for await (const items of batches) {
    for (const item of items) {
      const seq = writer.writeItem(item);
      // Most items are written synchronously, and an `await` for each would slow the import.
      seqByPosition.push(typeof seq === 'number' ? seq : await seq);
      if (shouldTrimEachBatch && source.head > trimCheckedSeq) {
        await writer.trimIfNeeded();
        trimCheckedSeq = source.head;
      }
    }
  }
  if (cursor.parser.transcript?.format === 'pleat') {
    if (writer.exportVerifier.hasActiveGrant) appender.addEvent({ type: 'meta', format: 'pleat' });
  } else {
    if (appender.length > trimCheckedSeq) await writer.trimIfNeeded();
    updateTitle(ledger, cursor, appender);
  }
  appender.commit();
}

/** The `sources` row is saved in the transaction of each batch, so that it always describes the stored events. */
function createAppender(ledger: Ledger, { source, origin, parser, initialLength }: ImportCursor): BatchAppender {
  return new BatchAppender(ledger, source.session, initialLength, (head) => {
    const { path, key = '' } = origin;
    const name = parser.transcript?.id ?? null;
    saveSource(ledger, Object.assign(source, { path, key, name, head, cuts: parser.flushPoints }));
  });
}

/** Stores the transcript's title if it has changed, unless the user has renamed the session. */
function updateTitle(ledger: Ledger, { source, parser }: ImportCursor, appender: BatchAppender): void {
  const { title = '', at } = parser.transcript ?? {};
  const isRenamedByUser = source.title !== '' && ledger.getSession(source.session).title !== source.title;
  if (title === source.title || isRenamedByUser) return;
  source.title = title;
  appender.addEvent({ type: 'meta', title, at });
}

/** Converts transcript items, which reference each other by position, to events, which use sequence numbers. */
class ItemWriter {
  readonly exportVerifier: ExportRowVerifier;
  readonly #cursor: ImportCursor;
  readonly #appender: BatchAppender;
  /** Cached sequence number. It cannot be stale, because an append by another writer makes the next commit throw. */
  #activeCheckpoint: number | null = null;

  constructor(cursor: ImportCursor, appender: BatchAppender) {
    this.exportVerifier = new ExportRowVerifier(cursor.origin.path);
    this.#cursor = cursor;
    this.#appender = appender;
  }

  /** Returns the sequence number of the item's event. */
  writeItem(item: TranscriptItem): number | Promise<number> {
    switch (item.type) {
      case 'result':
        item.step = this.#getSeq(item.step);
        return this.#appender.addEvent(item);
      case 'rewind':
        return this.#writeRewind(item);
      case 'compaction':
        return this.#writeCheckpoint(this.#getSeq(item.through), item);
      case 'row':
        return this.#writeExportRow(item);
      default:
        return this.#appender.addEvent(item);
    }
  }

  /** Commits the pending batch, then stores the trim that the engine plans, if any. */
  async trimIfNeeded(): Promise<void> {
    this.#appender.commit();
    const plan = planImportTrim(this.#appender.history);
    if (!plan) return;
    const about = await this.#writeCheckpoint(plan.through, { summary: null, trim: true });
    this.#appender.addEvent({ type: 'note', level: 'info', code: 'import', text: plan.noteText, about });
    this.#appender.commit();
  }

  #getSeq(position: number): number {
    return this.#cursor.seqByPosition[position] ?? this.#appender.length;
  }

  #writeRewind(item: Extract<TranscriptItem, { type: 'rewind' }>): number {
    this.#appender.commit();
    const after = this.#getSeq(item.after);
    this.#activeCheckpoint = findActiveCheckpoint(this.#appender.history, after)?.seq ?? null;
    return this.#appender.addEvent({ ...item, after, restores: this.#activeCheckpoint });
  }

  async #writeCheckpoint(
    through: number,
    { at, summary, tokensBefore, trim, summaryMissing }: CheckpointOptions,
  ): Promise<number> {
    const { history } = this.#appender;
    const facts = await this.#appender.createFactsSnapshot(through);
    const parent = this.#activeCheckpoint ?? findActiveCheckpoint(history)?.seq ?? null;
    const { done, total } = this.#cursor.parser.progress;
    const source = { summary, parent, tokensBefore, trim, remainingBytes: total - done };
    const body = createImportedCheckpoint(history, facts, source);
    const seq = this.#appender.addEvent({ ...body, ...(summaryMissing && { summaryMissing }), at });
    this.#activeCheckpoint = body.summary === null ? parent : seq;
    if (summary !== null) this.#cursor.unreportedCheckpoints.push(seq);
    return seq;
  }

  async #writeExportRow(row: ExportRow): Promise<number> {
    this.exportVerifier.verifyRow(row);
    if (row.event.type === 'checkpoint') await this.#appender.createFactsSnapshot(row.event.through);
    return this.#appender.addEvent(row.event);
  }
}
