import { hash } from 'node:crypto';
import { stat } from 'node:fs/promises';
import { PleatError } from '../../shared/errors.ts';
import { formatCount } from '../../shared/text.ts';
import { openCodexThread } from './formats/codex-thread.ts';
import { detectFallbackFormat, detectFormat, unwrapDocument } from './formats/index.ts';
import { createFileSource, type RecordSource, readFileHeader, SourceRewrittenError, ZSTD_HEADER } from './source.ts';
import {
  isAnnotation,
  type RecordReader,
  TranscriptBuilder,
  type TranscriptFormat,
  type TranscriptItem,
} from './transcript.ts';
import { isMaxDepthError, MAX_JSON_DEPTH, type RawRecord } from './values.ts';

/** Format detection fails, or uses the fallback format, after this many records or bytes. */
const MAX_DETECTION_RECORDS = 2000;
const MAX_DETECTION_BYTES = 32 * 2 ** 20;
const SQLITE_HEADER = 'SQLite format 3\0';
const SUPPORTED_FORMATS_HINT =
  'Pleat reads sessions of Claude Code, Codex, pi, opencode, Cline and Gemini CLI, OpenAI or Anthropic chat messages, and its own exports';
const FILE_ERROR_MESSAGES = new Map<unknown, string>([
  ['ENOENT', 'the file does not exist'],
  ['ENOTDIR', 'the file does not exist'],
  ['EACCES', 'read permission is denied'],
  ['EPERM', 'read permission is denied'],
  ['ELOOP', 'the path contains a symbolic link loop'],
  ['ENAMETOOLONG', 'the path is too long'],
]);

/** `key` selects one session if `path` is a database that contains several. */
export interface TranscriptOrigin {
  path: string;
  key?: string;
}

type FormatState = { builder: TranscriptBuilder; reader: RecordReader };

/**
 * Parses a transcript in one pass, which can resume when the file grows. The same records and `flushPoints` always
 * produce the same items, which lets a later import match them against the stored events.
 */
export class TranscriptParser {
  /** The record count at each flush. */
  readonly flushPoints: number[];
  readonly #origin: TranscriptOrigin;
  #source: RecordSource | undefined;
  #formatState: FormatState | undefined;
  #undetectedRecords: RawRecord[] = [];
  #recordCount = 0;
  #tooDeepRecordCount = 0;
  #nextFlushIndex = 0;
  readonly #documentHashes = new Set<string>();
  #isDocument = false;
  #hasCompletedRead = false;

  constructor(origin: TranscriptOrigin, flushPoints: number[] = []) {
    this.#origin = origin;
    this.flushPoints = [...flushPoints];
  }

  /** Undefined until the format is known. */
  get transcript(): TranscriptBuilder | undefined {
    return this.#formatState?.builder;
  }

  get progress(): { done: number; total: number } {
    return this.#source?.progress ?? { done: 0, total: 0 };
  }

  /** Yields the items of the records added since the last call, except for a step that may be incomplete. */
  async *read(): AsyncGenerator<TranscriptItem[]> {
    try {
      this.#source ??= await openSource(this.#origin);
      const startOffset = this.progress.done;
      for await (const records of this.#source.read()) {
        // A single-document transcript is rewritten on every change, so parsing cannot resume at the previous offset.
        if (this.#isDocument && this.#hasCompletedRead && this.progress.done > startOffset)
          throw new SourceRewrittenError();
        for (const record of records) {
          // Most records are read synchronously, and an `await` for each would double the parsing time.
          const pending =
            this.#formatState && !this.#isDocument
              ? this.#pushRecord(this.#formatState, record)
              : this.#unwrapAndPushRecord(record);
          if (pending) await pending;
        }
        const isDetectionLimitReached = this.progress.done > MAX_DETECTION_BYTES && !this.#source.hasOpenRecord;
        if (!this.#formatState && isDetectionLimitReached)
          await this.#initializeReader(detectFallbackFormat(this.#undetectedRecords));
        yield this.transcript?.takeReadyItems() ?? [];
      }
      if (!this.#formatState) await this.#initializeReader(detectFallbackFormat(this.#undetectedRecords));
      this.#formatState?.reader.endInput?.();
      this.#hasCompletedRead = true;
      if (!this.transcript?.messageCount && !this.transcript?.hasBufferedItems)
        throw new PleatError('input', 'it contains no messages');
      yield this.transcript.takeReadyItems();
    } catch (error) {
      const cause = describeReadError(error);
      throw cause ? new PleatError('input', `Cannot read ${this.#origin.path}: ${cause}.`, { cause: error }) : error;
    }
  }

  /**
   * Returns the items that `read` buffered. Returns none for an older copy, whose last step continues in the session.
   */
  flush(): TranscriptItem[] {
    if (!this.#formatState || this.#nextFlushIndex < this.flushPoints.length) return [];
    const { builder, reader } = this.#formatState;
    const { changeCount: previousChangeCount } = builder;
    reader.flush?.();
    if (builder.hasBufferedItems || builder.changeCount > previousChangeCount)
      this.#nextFlushIndex = this.flushPoints.push(this.#recordCount);
    builder.flush();
    return builder.takeReadyItems();
  }

  async *readAll(): AsyncGenerator<TranscriptItem[]> {
    yield* this.read();
    yield this.flush();
  }

  getWarnings(): string[] {
    const unknownCounts = [...(this.transcript?.unknownRecordCounts ?? [])];
    const unknownTotal = unknownCounts.reduce((sum, [, count]) => sum + count, 0);
    const typeList = unknownCounts.map(([type, count]) => `${type} (${count})`).join(', ');
    return [
      ...(this.#source?.getWarnings() ?? []),
      ...(this.transcript?.warnings ?? []),
      ...(this.#tooDeepRecordCount > 0
        ? [`Skipped ${formatCount(this.#tooDeepRecordCount, 'record')} nested more than ${MAX_JSON_DEPTH} levels deep.`]
        : []),
      ...(unknownTotal > 0 ? [`Skipped ${formatCount(unknownTotal, 'record')} of unknown type: ${typeList}.`] : []),
      ...(this.#documentHashes.size > 1
        ? [`The file holds ${this.#documentHashes.size} conversations, which were joined in order.`]
        : []),
    ];
  }

  async #unwrapAndPushRecord(record: RawRecord): Promise<void> {
    const innerRecords = unwrapDocument(record);
    if (innerRecords) {
      this.#isDocument = true;
      const documentCount = this.#documentHashes.size;
      if (this.#documentHashes.add(hash('sha1', JSON.stringify(innerRecords))).size === documentCount) return;
    }
    for (const innerRecord of innerRecords ?? [record]) {
      if (this.#formatState) await this.#pushRecord(this.#formatState, innerRecord);
      else {
        const format = detectFormat(innerRecord);
        const isDetectionLimitReached = this.#undetectedRecords.push(innerRecord) >= MAX_DETECTION_RECORDS;
        if (format || isDetectionLimitReached)
          await this.#initializeReader(format ?? detectFallbackFormat(this.#undetectedRecords));
      }
    }
  }

  async #initializeReader(format: TranscriptFormat | undefined): Promise<void> {
    if (!format) {
      const parseWarning = this.#undetectedRecords.length === 0 && this.#source?.getWarnings()[0];
      const detail = parseWarning ? ` (${parseWarning.replace(/^Skipped |\.$/g, '')})` : '';
      throw new PleatError(
        'input',
        this.progress.total === 0 ? 'it is empty' : `it is not a transcript${detail}. ${SUPPORTED_FORMATS_HINT}`,
      );
    }
    const builder = new TranscriptBuilder(format.format);
    this.#formatState = { builder, reader: await format.createReader(builder, this.#origin.path) };
    for (const record of this.#undetectedRecords.splice(0)) await this.#pushRecord(this.#formatState, record);
  }

  #pushRecord(format: FormatState, record: RawRecord): void | Promise<void> {
    const { changeCount: previousChangeCount } = format.builder;
    try {
      const pending = format.reader.pushRecord(record);
      if (pending)
        return pending
          .catch((error) => this.#skipTooDeepRecord(error))
          .then(() => this.#countRecord(format, previousChangeCount));
    } catch (error) {
      this.#skipTooDeepRecord(error);
    }
    this.#countRecord(format, previousChangeCount);
  }

  /** Rethrows any other error. */
  #skipTooDeepRecord(error: unknown): void {
    if (!isMaxDepthError(error)) throw error;
    this.#tooDeepRecordCount++;
  }

  #countRecord({ builder, reader }: FormatState, previousChangeCount: number): void {
    // Only records that change the transcript are counted, so that duplicates and titles do not shift `flushPoints`.
    if (builder.changeCount === previousChangeCount) return;
    this.#recordCount++;
    for (; this.flushPoints[this.#nextFlushIndex] === this.#recordCount; this.#nextFlushIndex++) {
      reader.flush?.();
      builder.flush();
    }
  }
}

function describeReadError(error: unknown): string | undefined {
  if (error instanceof PleatError) return error.message;
  if (isMaxDepthError(error)) return `a record nests more than ${MAX_JSON_DEPTH} levels deep`;
  return FILE_ERROR_MESSAGES.get((error as { code?: string }).code);
}

async function openSource({ path, key }: TranscriptOrigin): Promise<RecordSource> {
  const stats = await stat(path);
  if (!stats.isFile())
    throw new PleatError('input', stats.isDirectory() ? 'it is a directory' : 'it is not a regular file');
  const header = await readFileHeader(path);
  const mayBeRollout = header.includes('"session_meta"') || header.startsWith(ZSTD_HEADER);
  if (!header.startsWith(SQLITE_HEADER))
    return (mayBeRollout && (await openCodexThread(path))) || createFileSource(path);
  const { OpencodeDatabaseSource } = await import('./formats/opencode-store.ts');
  return new OpencodeDatabaseSource(path, key);
}

/** Parses a transcript up to its first message, or up to its title within approximately `limit.bytes`. */
export async function peekTranscript(
  origin: TranscriptOrigin,
  limit: { until: 'first' } | { until: 'title'; bytes: number },
) {
  const parser = new TranscriptParser(origin);
  let firstItem: TranscriptItem | undefined;
  for await (const items of parser.readAll()) {
    firstItem ??= items.find((item) => item.type !== 'meta' && !isAnnotation(item));
    if (limit.until === 'first' ? firstItem : parser.transcript?.title || parser.progress.done >= limit.bytes) break;
  }
  return { transcript: parser.transcript, firstItem };
}
