import { randomBytes } from 'node:crypto';
import { constants, createReadStream, type Stats } from 'node:fs';
import { access, mkdir, open, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { getErrorMessage, PleatError } from '../../shared/errors.ts';
import { resolveLinks } from './resolve-links.ts';
import { preserveTextFormat } from './text-format.ts';

/**
 * A string takes the line endings and byte order mark of the file that it replaces. Other types are written unchanged.
 */
type Content = string | Uint8Array | AsyncIterable<string | Uint8Array>;

interface WriteOptions {
  /** The mode of a new file. An existing file keeps its own. */
  mode?: number;
  /** Runs once the content is on disk, just before it replaces the file. Throwing cancels the write. */
  beforeCommit?(): Promise<void>;
}

/** The original content could not be restored, so the temporary file is the only complete copy. */
class PartialWriteError extends Error {}

/**
 * Creates or replaces the file at `path`, with its directories. Its mode, owner and links are kept. On any error,
 * a short write included, the file keeps its previous content.
 */
export async function writeFileAtomic(path: string, content: Content, options: WriteOptions = {}): Promise<void> {
  const target = await resolveLinks(resolve(path));
  const temporaryPath = join(dirname(target), `.pleat-${randomBytes(6).toString('hex')}.tmp`);
  try {
    const previousStats = await getWritableStats(target);
    if (!previousStats) await mkdir(dirname(target), { recursive: true });
    const data =
      previousStats && typeof content === 'string'
        ? preserveTextFormat(content, await readFile(target, 'utf8'))
        : content;
    const hasSameOwner = await writeTemporaryFile(temporaryPath, data, previousStats, options.mode);
    await options.beforeCommit?.();
    // A rename would detach the path from its other hard links, or change the file's owner.
    if (previousStats && (previousStats.nlink > 1 || !hasSameOwner)) await overwriteInPlace(target, temporaryPath);
    else await rename(temporaryPath, target);
  } catch (error) {
    if (error instanceof PartialWriteError) throw new PleatError('failed', error.message, { cause: error });
    await rm(temporaryPath, { force: true }).catch(() => {});
    if (error instanceof PleatError) throw error;
    throw new PleatError('failed', `Cannot write ${path} (${getErrorMessage(error)}). It is unchanged.`, {
      cause: error,
    });
  }
}

/** Undefined when no file exists. A rename needs only the directory's permission, so the file's own is checked here. */
async function getWritableStats(path: string): Promise<Stats | undefined> {
  const stats = await stat(path).catch((error: NodeJS.ErrnoException) => {
    if (error.code === 'ENOENT') return undefined;
    throw error;
  });
  if (stats && !stats.isFile()) throw new Error('it is not a regular file');
  if (stats) await access(path, constants.W_OK);
  return stats;
}

/** Returns whether the new file has the owner of `previous`. */
async function writeTemporaryFile(path: string, data: Content, previousStats?: Stats, mode = 0o666): Promise<boolean> {
  const file = await open(path, 'wx', previousStats ? 0o600 : mode);
  try {
    // Unlike `write`, `writeFile` continues after a short write, and so reports ENOSPC.
    await writeFile(file, data);
    if (previousStats) {
      await file.chown(previousStats.uid, previousStats.gid).catch(() => {});
      // File systems without permissions, such as FAT, reject this call.
      await file.chmod(previousStats.mode).catch(() => {});
    }
    await file.sync();
    const { uid, gid } = await file.stat();
    return uid === previousStats?.uid && gid === previousStats.gid;
  } finally {
    await file.close();
  }
}

/** Copies `source` into the inode of `target`, and removes `source`. On an error, restores the original bytes. */
async function overwriteInPlace(target: string, source: string): Promise<void> {
  const original = await readFile(target);
  try {
    await overwriteBytes(target, createReadStream(source), (await stat(source)).size);
  } catch (error) {
    await overwriteBytes(target, original, original.length).catch(() => {
      throw new PartialWriteError(
        `${target} is partly written (${getErrorMessage(error)}). Its new content is in ${source}.`,
      );
    });
    throw error;
  }
  await rm(source);
}

/** Truncates last, so that the blocks of the original stay allocated and restoring it needs no free space. */
async function overwriteBytes(path: string, data: Content, byteCount: number): Promise<void> {
  const file = await open(path, 'r+');
  try {
    await writeFile(file, data);
    await file.truncate(byteCount);
    await file.sync();
  } finally {
    await file.close();
  }
}
