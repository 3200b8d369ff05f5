import { chmodSync, lstatSync, readlinkSync, realpathSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';

/** The limit of Linux, which is the highest of the three systems. */
const MAX_LINKS = 40;

/** The files that belong to the database `file` and are in its directory. */
export function getSidecarFiles(file: string) {
  return {
    wal: `${file}-wal`,
    shm: `${file}-shm`,
    journal: `${file}-journal`,
    reserve: `${file}-reserve`,
  };
}

/** 0 when the file does not exist. */
export function getFileSize(path: string): number {
  return statSync(path, { throwIfNoEntry: false })?.size ?? 0;
}

/** Identifies a file under any of its names. Undefined when the file does not exist. */
export function getFileId(path: string): string | undefined {
  const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
  return stats && `${stats.dev}:${stats.ino}`;
}

/** Follows `path` while it is a symbolic link. The target need not exist. */
export function resolveLinkTarget(path: string): string {
  let target = path;
  for (let linkCount = 0; linkCount < MAX_LINKS; linkCount++) {
    if (!lstatSync(target, { throwIfNoEntry: false })?.isSymbolicLink()) break;
    target = resolve(realpathSync(dirname(target)), readlinkSync(target));
  }
  return target;
}

/** Removes all access of group and others, and adds the permission bits `addedBits`. A read-only file stays so. */
export function restrictToOwner(path: string, addedBits = 0): void {
  try {
    const stats = statSync(path);
    const mode = (stats.mode & (stats.isDirectory() ? 0o700 : 0o600)) | addedBits;
    if (mode !== (stats.mode & 0o777)) chmodSync(path, mode);
  } catch {
    // The file is missing, belongs to another user, or is on a file system that is read-only or has no modes.
  }
}
