import { randomBytes } from 'node:crypto';
import { createReadStream, existsSync, statSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import type { BackupResult } from '../../shared/api.ts';
import { messageOf, PleatError } from '../../shared/errors.ts';
import { writeFileAtomic } from '../files/atomic-write.ts';
import { resolveLinks } from '../files/resolve-links.ts';
import { getReaderOptions, withConnection } from '../ledger/database.ts';
import { getFileId, getFileSize, getSidecarFiles, restrictToOwner } from '../ledger/files.ts';
import { StorageError } from '../ledger/storage-error.ts';
import { withThreadConnection } from '../ledger/thread.ts';
import type { Core } from './core.ts';
import { listPrivatePaths } from './private-files.ts';

/** Writes one consistent snapshot of the ledger to `path`, as a single file. Turns and imports continue meanwhile. */
export async function backUpLedger(core: Core, path: string, signal: AbortSignal): Promise<BackupResult> {
  const { storage } = core.ledger;
  const file = resolve(path);
  const target = await resolveLinks(file);
  await assertSafeTarget(core, target);
  // A damaged copy must not replace an intact backup.
  const [finding] = await storage.findDamage('quick_check', signal);
  if (finding) throw new StorageError('damaged', storage.file, finding);

  const snapshot = join(dirname(target), `.pleat-${randomBytes(6).toString('hex')}.tmp`);
  try {
    await mkdir(dirname(target), { recursive: true, mode: 0o700 });
    await writeFile(snapshot, '', { flag: 'wx', mode: 0o600 });
    // Unlike the page-wise backup API, this does not restart when another process writes, and copies no free page.
    await withThreadConnection(storage.readerOptions, (thread) => thread.query('VACUUM INTO ?', snapshot));
    const sessions = withConnection(getReaderOptions(snapshot), (database) =>
      database.prepare('SELECT count(*) FROM sessions WHERE NOT hidden').pluck().get(),
    ) as number;
    restrictToOwner(target);
    await writeFileAtomic(file, createReadStream(snapshot, { signal }), { mode: 0o600 });
    return { file, bytes: getFileSize(target), sessions };
  } catch (error) {
    if (error instanceof PleatError) throw error;
    throw new PleatError('failed', `Cannot write the backup ${file} (${messageOf(error)}).`, { cause: error });
  } finally {
    await rm(snapshot, { force: true }).catch(() => {});
  }
}

async function assertSafeTarget({ dataDir, ledger }: Core, target: string): Promise<void> {
  const ledgerFile = ledger.storage.target;
  const ownPaths = [ledgerFile, ...Object.values(getSidecarFiles(ledgerFile)), ...listPrivatePaths(dataDir)];
  const reject = (reason: string) => new PleatError('input', `Cannot back up to ${target}: ${reason}.`);
  const targetId = existsSync(target) && getFileId(target);
  for (const path of ownPaths) {
    if ((await resolveLinks(path)) === target || getFileId(path) === targetId) {
      throw reject("it is the ledger or another of Pleat's own files");
    }
  }
  if (targetId && statSync(target).isDirectory()) throw reject('it is a directory. Name a file');
  const { wal } = getSidecarFiles(target);
  if (existsSync(wal)) throw reject(`${wal} exists, so it is a database that is in use`);
}
