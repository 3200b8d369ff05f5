import type { Stats } from 'node:fs';
import { type FileHandle, open, stat } from 'node:fs/promises';
import { pipeline } from 'node:stream';
import zlib from 'node:zlib';
import { getEncoding } from 'encoding-sniffer/sniffer';
import { getErrorMessage, PleatError } from '../../shared/errors.ts';
import { formatCount } from '../../shared/text.ts';
import { JsonStreamParser } from './json-stream.ts';
import type { RawRecord } from './values.ts';

export const ZSTD_HEADER = '\x28\xb5\x2f\xfd';
const HEADER_BYTES = 1024;
const MAX_FILE_BYTES = 8 * 2 ** 30;
/** The first chunk is small, because session discovery usually needs no more. */
const FIRST_CHUNK_BYTES = 2 ** 16;
const CHUNK_BYTES = 2 ** 19;
/** Number of previously read bytes that are compared before resuming, to distinguish an append from a rewrite. */
const REWRITE_CHECK_BYTES = 256;

/** A stream of records. Each `read` resumes where the previous one ended. */
export interface RecordSource {
  read(): AsyncIterable<RawRecord[]>;
  /** `done` and `total` have the same unit, which depends on the source. */
  readonly progress: { done: number; total: number };
  /** Whether a record is partially parsed. */
  readonly hasOpenRecord: boolean;
  getWarnings(): string[];
}

/** Content that was already read has changed in the source. */
export class SourceRewrittenError extends Error {}

/** A file of JSON records. It is open only while it is being read. */
export class FileSource implements RecordSource {
  readonly progress = { done: 0, total: 0 };
  readonly #path: string;
  readonly #parser = new JsonStreamParser();
  #decoder: TextDecoder | undefined;
  #lastReadBytes: Buffer = Buffer.alloc(0);
  #lastStats: Stats | undefined;

  constructor(path: string) {
    this.#path = path;
  }

  get hasOpenRecord(): boolean {
    return this.#parser.openRecordLine !== undefined;
  }

  /** Yields the `record` of each marker as a separate batch, after `offset` decompressed bytes. `markers` are sorted. */
  async *read(markers: { offset: number; record: RawRecord }[] = []): AsyncGenerator<RawRecord[]> {
    let offset = 0;
    let markerIndex = 0;
    for await (const bytes of this.readChunks()) {
      let startIndex = 0;
      for (
        let marker = markers[markerIndex];
        marker && marker.offset <= offset + bytes.length;
        marker = markers[++markerIndex]
      ) {
        yield this.#parseBytes(bytes.subarray(startIndex, marker.offset - offset));
        yield [marker.record];
        startIndex = marker.offset - offset;
      }
      offset += bytes.length;
      yield this.#parseBytes(bytes.subarray(startIndex));
    }
    yield this.#parser.drain();
  }

  #parseBytes(bytes: Buffer): RawRecord[] {
    this.#decoder ??= new TextDecoder(getEncoding(bytes, { transportLayerEncodingLabel: 'utf-8', maxBytes: 3 }));
    return this.#parser.write(this.#decoder.decode(bytes, { stream: true }));
  }

  protected async *readChunks(): AsyncGenerator<Buffer> {
    const file = await open(this.#path);
    try {
      await this.#refreshStats(file);
      while (this.progress.done < this.progress.total) {
        const { done, total } = this.progress;
        const bytes = await readFileRange(
          file,
          done,
          Math.min(done > 0 ? CHUNK_BYTES : FIRST_CHUNK_BYTES, total - done),
        );
        if (bytes.length === 0) break;
        this.progress.done += bytes.length;
        this.#lastReadBytes = Buffer.concat([this.#lastReadBytes, bytes.subarray(-REWRITE_CHECK_BYTES)]).subarray(
          -REWRITE_CHECK_BYTES,
        );
        yield bytes;
      }
    } finally {
      await file.close();
    }
  }

  getWarnings(): string[] {
    const { invalidLines, openRecordLine } = this.#parser;
    const unlistedCount = invalidLines.count - invalidLines.lines.length;
    return [
      ...invalidLines.lines.map((line) =>
        invalidLines.recoveredLines.has(line)
          ? `Skipped a truncated record at the start of line ${line}. The record after it was read.`
          : `Skipped line ${line}: it is not valid JSON.`,
      ),
      ...(unlistedCount > 0 ? [`Skipped ${formatCount(unlistedCount, 'more damaged line')}.`] : []),
      ...(openRecordLine
        ? [`Skipped the record that starts on line ${openRecordLine}: the file ends in the middle of it.`]
        : []),
    ];
  }

  async #refreshStats(file: FileHandle): Promise<void> {
    const [previousStats, stats] = [this.#lastStats, await file.stat()];
    assertWithinSizeLimit(stats.size);
    if (previousStats && (stats.mtimeMs !== previousStats.mtimeMs || stats.size !== previousStats.size)) {
      const currentBytes = await readFileRange(
        file,
        this.progress.done - this.#lastReadBytes.length,
        this.#lastReadBytes.length,
      );
      if (stats.ino !== previousStats.ino || !currentBytes.equals(this.#lastReadBytes))
        throw new SourceRewrittenError();
    }
    this.#lastStats = stats;
    this.progress.total = stats.size;
  }
}

/** Codex compresses inactive rollouts with zstd. */
class ZstdSource extends FileSource {
  protected override async *readChunks(): AsyncGenerator<Buffer> {
    if (!zlib.createZstdDecompress) throw new PleatError('input', 'it is compressed, which needs Node 22.15 or later');
    let decompressedBytes = 0;
    try {
      // `pipeline` propagates an error of either stream to the loop, so its callback is empty.
      const stream = pipeline(
        super.readChunks(),
        zlib.createZstdDecompress({ chunkSize: FIRST_CHUNK_BYTES }),
        () => {},
      );
      for await (const bytes of stream) {
        decompressedBytes += bytes.length;
        assertWithinSizeLimit(decompressedBytes);
        yield bytes;
      }
    } catch (error) {
      if (!/^(ZSTD_|Z_)/.test(String((error as { code?: unknown }).code))) throw error;
      throw new PleatError('input', `it cannot be decompressed (${getErrorMessage(error)})`);
    }
  }
}

export async function createFileSource(path: string): Promise<FileSource> {
  return (await readFileHeader(path)).startsWith(ZSTD_HEADER) ? new ZstdSource(path) : new FileSource(path);
}

/** Returns the first bytes of a file, as one character each. */
export async function readFileHeader(path: string): Promise<string> {
  const file = await open(path);
  return (await readFileRange(file, 0, HEADER_BYTES).finally(() => file.close())).toString('latin1');
}

function assertWithinSizeLimit(bytes: number): void {
  if (bytes > MAX_FILE_BYTES)
    throw new PleatError('input', `it is larger than the limit of ${MAX_FILE_BYTES / 2 ** 30} GB`);
}

export async function readFileRange(file: FileHandle, position: number, length: number): Promise<Buffer> {
  const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(length), 0, length, position);
  return buffer.subarray(0, bytesRead);
}

/** Opening a pipe or a device could block indefinitely. */
export async function isRegularFile(path: string): Promise<boolean> {
  return (await stat(path).catch(() => undefined))?.isFile() ?? false;
}
