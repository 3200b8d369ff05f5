import { join } from 'node:path';
import { restrictToOwner } from '../ledger/files.ts';
import { SNAPSHOTS_DIRECTORY_NAME } from '../workspace/snapshots/repository.ts';
import { LOG_FILE_NAMES } from './log.ts';

/** Pleat's entries in the data directory, apart from the ledger's files. The directory itself may be the user's. */
export function listPrivatePaths(dataDir: string): string[] {
  return [...LOG_FILE_NAMES, 'settings.json', 'leases', 'window', SNAPSHOTS_DIRECTORY_NAME].map((name) =>
    join(dataDir, name),
  );
}

/** A restored or copied file has the mode that the copying program gave it. */
export function restrictPrivatePaths(dataDir: string): void {
  for (const path of listPrivatePaths(dataDir)) restrictToOwner(path);
}
