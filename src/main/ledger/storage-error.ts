import { messageOf, PleatError } from '../../shared/errors.ts';

/** The cause of each fault, with its remedy. */
const DESCRIPTIONS = {
  full: 'the disk is full. Free some space, or delete a session, and try again',
  fullAtOpen: 'the disk was full when Pleat started, so it is open for reading only. Free 1 MB and restart Pleat',
  readOnly: 'it or its directory is read-only, or belongs to another user. Make both writable and restart Pleat',
  damaged:
    'it is damaged. Pleat has not changed it. Export the sessions that `pleat verify` does not list. ' +
    'Then restore a backup or move the file away, and import them',
  truncated: 'it is damaged: the file is truncated. Pleat has not changed it. Restore a backup or move the file away',
  replaced: 'it was removed or replaced while Pleat had it open. Put it back or restore a backup, and restart Pleat',
  locked: 'another process keeps it locked. Close that process and try again',
  io: 'the disk reported an error, and may be full',
  notDirectory: 'a file stands where its folder should be',
  missingDirectory: 'its directory does not exist. If it is a symbolic link, mount or create the target directory',
};

type StorageFault = keyof typeof DESCRIPTIONS;

const FAULTS_BY_CODE: [RegExp, StorageFault][] = [
  [/^(SQLITE_FULL|SQLITE_IOERR_SHMSIZE|ENOSPC|EDQUOT|EFBIG)/, 'full'],
  [/^(SQLITE_READONLY|SQLITE_CANTOPEN|SQLITE_PERM|EACCES|EPERM|EROFS)/, 'readOnly'],
  [/^(SQLITE_CORRUPT|SQLITE_NOTADB)/, 'damaged'],
  [/^SQLITE_BUSY/, 'locked'],
  [/^SQLITE_IOERR/, 'io'],
  [/^(EEXIST|ENOTDIR)/, 'notDirectory'],
];

export class StorageError extends PleatError {
  readonly fault: StorageFault;

  constructor(fault: StorageFault, file: string, cause?: unknown) {
    const detail = cause === undefined ? '' : ` (${messageOf(cause)})`;
    super('failed', `Cannot use the ledger ${file}: ${DESCRIPTIONS[fault]}.${detail}`, { cause });
    this.fault = fault;
  }
}

/** Undefined when `error` is not a storage error. */
export function getStorageFault(error: unknown): StorageFault | undefined {
  if (error instanceof StorageError) return error.fault;
  const code = String((error as { code?: unknown } | null)?.code);
  return FAULTS_BY_CODE.find(([pattern]) => pattern.test(code))?.[1];
}

/** SQLite reports an exceeded quota or file size limit as an I/O error. */
export function isDiskFull(error: unknown): boolean {
  const fault = getStorageFault(error);
  return fault === 'full' || fault === 'io';
}

export function isDamage(error: unknown): boolean {
  const fault = getStorageFault(error);
  return fault === 'damaged' || fault === 'truncated';
}

/** Names the cause of a storage error in the user's terms. Any other error is returned as it is. */
export function explainStorageError(error: unknown, file: string): unknown {
  const fault = getStorageFault(error);
  return !fault || error instanceof StorageError ? error : new StorageError(fault, file, error);
}
