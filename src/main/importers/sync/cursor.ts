import type { Ledger } from '../../ledger/ledger.ts';
import type { StoredSource } from '../../ledger/sources.ts';
import type { TranscriptItem } from '../transcript.ts';
import { type TranscriptOrigin, TranscriptParser } from '../transcript-parser.ts';
import type { BatchAppender } from './appender.ts';

export type ItemBatches = AsyncGenerator<TranscriptItem[]>;

export interface ImportJobContext {
  signal: AbortSignal;
  reportProgress(done: number, total: number): void;
}

/** The current position of an import in a transcript and in one session. Matching and appending both advance it. */
export interface ImportCursor {
  readonly origin: TranscriptOrigin;
  readonly parser: TranscriptParser;
  /** The session's `sources` row. `appendEvents` updates it with each batch. */
  readonly source: StoredSource;
  /** The session's length before matching, against which the first batch detects a concurrent append. */
  readonly initialLength: number;
  /** Sequence number of each matched or appended item, indexed by its 1-based position in the transcript. */
  readonly seqByPosition: number[];
  /** Appended checkpoints that have a readable summary and have not been reported yet. */
  readonly unreportedCheckpoints: number[];
  /** The number of matched items that the session lacks, or has stored with another reading. */
  outdatedItemCount: number;
  /** Created by the first `appendEvents` call. */
  appender?: BatchAppender;
}

export function createImportCursor(ledger: Ledger, origin: TranscriptOrigin, source: StoredSource): ImportCursor {
  return {
    origin,
    parser: new TranscriptParser(origin, source.cuts),
    source: { ...source },
    initialLength: ledger.getHistory(source.session).getLength(),
    seqByPosition: [0],
    unreportedCheckpoints: [],
    outdatedItemCount: 0,
  };
}

/** Parses the whole transcript, and reports progress after the consumer has processed each batch. */
export async function* readWithProgress(parser: TranscriptParser, job: ImportJobContext): ItemBatches {
  for await (const items of parser.readAll()) {
    yield items;
    job.reportProgress(parser.progress.done, parser.progress.total);
  }
}
