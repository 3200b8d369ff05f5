import { fdatasync, read, readSync, writeSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { BUSY_TIMEOUT_MS, getWriterOptions, withConnection } from './database.ts';
import type { Storage } from './storage.ts';
import { StorageError } from './storage-error.ts';

// `secure_delete` zeroes a row where it is stored now. When SQLite rebalances a B-tree, it leaves copies of the moved
// rows in the unallocated space of the old page, and only a VACUUM of the whole file would remove those. This module
// zeroes unallocated bytes directly. SQLite never interprets them, so the writes need no journal and no free space.
// The offsets are from https://sqlite.org/fileformat2.html.

/** The first byte of an index leaf and of a table leaf. Other pages start with these only in a file of over 600 GB. */
const LEAF_PAGE_TYPES = [10, 13];
const LEAF_HEADER = { firstFreeblock: 1, cellCount: 3, contentStart: 5, size: 8 };
const FREEBLOCK_HEADER_SIZE = 4;
const TRUNK_HEADER_SIZE = 8;
const FIRST_TRUNK_OFFSET = 32;
/** Pages read at a time, and the most that are zeroed while the write lock is held. */
const BATCH_PAGES = 1024;
const RETRY_DELAY_MS = 20;
const ZEROS = Buffer.alloc(65_536);

type ByteRange = [start: number, end: number];
/** For each page of the freelist, the offset at which its unallocated bytes start. */
type Freelist = Map<number, number>;

/** Zeroes every byte of the file's leaf pages and free pages that belongs to no row. */
export async function zeroUnallocatedBytes(storage: Storage): Promise<void> {
  const descriptor = storage.rawFile.getDescriptor();
  const { pageSize } = storage;
  const candidates = await findStalePages(storage, await withCheckpointedFile(storage, () => readFreelist(storage)));
  for (let index = 0; index < candidates.length; index += BATCH_PAGES) {
    // The scan held no lock, so each page is read again.
    await withCheckpointedFile(storage, () => {
      const freelist = readFreelist(storage);
      for (const pageNumber of candidates.slice(index, index + BATCH_PAGES)) {
        for (const [start, end] of findStaleRanges(readPage(storage, pageNumber), freelist.get(pageNumber))) {
          writeSync(descriptor, ZEROS, 0, end - start, (pageNumber - 1) * pageSize + start);
        }
      }
    });
  }
  await promisify(fdatasync)(descriptor);
}

/** Runs `work` while the file holds every committed page and no connection can change it. */
export async function withCheckpointedFile<T>(storage: Storage, work: () => T): Promise<T> {
  const deadline = Date.now() + BUSY_TIMEOUT_MS;
  do {
    await sleep(RETRY_DELAY_MS);
    storage.guard.assertWritable();
    const outcome = withConnection(getWriterOptions(storage.target), (lock) => {
      lock.exec('BEGIN IMMEDIATE');
      const [{ busy, log, checkpointed }] = storage.database.pragma('wal_checkpoint(PASSIVE)') as [CheckpointResult];
      if (busy || checkpointed < log) return undefined;
      const value = work();
      // A commit makes every other connection discard its cached pages, which it could otherwise write back.
      lock.exec(`PRAGMA user_version = ${lock.pragma('user_version', { simple: true })}; COMMIT`);
      return { value };
    });
    if (outcome) return outcome.value;
  } while (Date.now() < deadline);
  throw new StorageError('locked', storage.file);
}

type CheckpointResult = Record<'busy' | 'log' | 'checkpointed', number>;

async function findStalePages({ rawFile, pageSize }: Storage, freelist: Freelist): Promise<number[]> {
  const pageNumbers: number[] = [];
  const buffer = Buffer.alloc(BATCH_PAGES * pageSize);
  for (let position = 0; ; position += buffer.length) {
    const { bytesRead } = await promisify(read)(rawFile.getDescriptor(), buffer, 0, buffer.length, position);
    if (bytesRead === 0) return pageNumbers;
    for (let offset = 0; offset + pageSize <= bytesRead; offset += pageSize) {
      const pageNumber = (position + offset) / pageSize + 1;
      const page = buffer.subarray(offset, offset + pageSize);
      if (findStaleRanges(page, freelist.get(pageNumber)).length > 0) pageNumbers.push(pageNumber);
    }
  }
}

function readPage({ rawFile, pageSize }: Storage, pageNumber: number): Buffer {
  const page = Buffer.alloc(pageSize);
  readSync(rawFile.getDescriptor(), page, 0, pageSize, (pageNumber - 1) * pageSize);
  return page;
}

function readFreelist(storage: Storage): Freelist {
  const freelist: Freelist = new Map();
  let trunkNumber = readPage(storage, 1).readUInt32BE(FIRST_TRUNK_OFFSET);
  while (trunkNumber !== 0 && !freelist.has(trunkNumber)) {
    // A trunk page holds the number of the next trunk, its leaf count, and the number of each leaf.
    const trunk = readPage(storage, trunkNumber);
    const listEnd = TRUNK_HEADER_SIZE + 4 * trunk.readUInt32BE(4);
    freelist.set(trunkNumber, listEnd);
    for (let offset = TRUNK_HEADER_SIZE; offset < listEnd; offset += 4) freelist.set(trunk.readUInt32BE(offset), 0);
    trunkNumber = trunk.readUInt32BE(0);
  }
  return freelist;
}

/** The unallocated ranges of `page` that are not all zeros. `freeOffset` is set for a page of the freelist. */
function findStaleRanges(page: Buffer, freeOffset: number | undefined): ByteRange[] {
  const ranges: ByteRange[] = freeOffset === undefined ? findUnallocatedRanges(page) : [[freeOffset, page.length]];
  return ranges.filter(
    ([start, end]) => start < end && end <= page.length && page.compare(ZEROS, 0, end - start, start, end) !== 0,
  );
}

function findUnallocatedRanges(page: Buffer): ByteRange[] {
  if (!LEAF_PAGE_TYPES.includes(page.readUInt8(0))) return [];
  const pointersEnd = LEAF_HEADER.size + 2 * page.readUInt16BE(LEAF_HEADER.cellCount);
  const ranges: ByteRange[] = [[pointersEnd, page.readUInt16BE(LEAF_HEADER.contentStart)]];
  // Freeblocks are chained in ascending order. Each starts with the offset of the next, and its own size.
  let [previous, offset] = [0, page.readUInt16BE(LEAF_HEADER.firstFreeblock)];
  while (offset > previous && offset + FREEBLOCK_HEADER_SIZE <= page.length) {
    ranges.push([offset + FREEBLOCK_HEADER_SIZE, offset + page.readUInt16BE(offset + 2)]);
    [previous, offset] = [offset, page.readUInt16BE(offset)];
  }
  return ranges;
}
