import { randomBytes } from 'node:crypto';
import { appendFileSync, truncateSync } from 'node:fs';
import { getFileSize, getSidecarFiles } from './files.ts';

/** Enough for the WAL index, and for the WAL of a transaction that deletes a few rows. */
const DELETE_BYTES = 256 * 1024;
/** The file grows in steps of this size, so that few transactions have to extend it. */
const STEP_BYTES = 256 * 1024;
const BASE_BYTES = DELETE_BYTES + STEP_BYTES;

/**
 * A file that only occupies disk space. A delete must checkpoint the WAL and write to it before any space is freed,
 * so on a full disk it uses the space of this file.
 */
export class SpaceReserve {
  readonly #path: string;

  constructor(databaseFile: string) {
    this.#path = getSidecarFiles(databaseFile).reserve;
  }

  get byteCount(): number {
    return getFileSize(this.#path);
  }

  /** Whether part of the file is held for a checkpoint. */
  get hasSurplus(): boolean {
    return this.byteCount > BASE_BYTES;
  }

  /** Covers a delete after a checkpoint that extends the database by `growthBytes`. Throws if the disk is too full. */
  cover(growthBytes: number): void {
    const initialBytes = this.byteCount;
    if (initialBytes >= DELETE_BYTES + growthBytes) return;
    // Zeros would occupy no space on a file system that compresses.
    const block = randomBytes(STEP_BYTES);
    try {
      for (let bytes = initialBytes; bytes <= DELETE_BYTES + growthBytes; bytes += STEP_BYTES) {
        appendFileSync(this.#path, block, { mode: 0o600 });
      }
    } catch (error) {
      this.shrinkTo(initialBytes);
      throw error;
    }
  }

  /** Recreates the file if the disk has space for it. */
  refill(): void {
    try {
      this.cover(0);
    } catch {
      // The next write calls `cover`, and reports the cause.
    }
  }

  releaseSurplus(): void {
    this.shrinkTo(BASE_BYTES);
  }

  shrinkTo(byteCount: number): void {
    if (this.byteCount > byteCount) truncateSync(this.#path, byteCount);
  }
}
