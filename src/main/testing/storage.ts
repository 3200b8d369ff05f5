import { spawnSync } from 'node:child_process';
import { closeSync, copyFileSync, mkdirSync, openSync, readdirSync, readFileSync, statSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { Ledger } from '../ledger/ledger.ts';

export const PAGE_SIZE = 4096;

/** A data directory with the released ledger of format 1, which has no `auto_vacuum`. */
export function copyReleasedLedger(dataDir: string): string {
  mkdirSync(dataDir, { recursive: true });
  copyFileSync(join(import.meta.dirname, '../ledger/fixtures/format-1.db'), join(dataDir, 'ledger.db'));
  return dataDir;
}

/** Stores a session whose title and `rowCount` messages of about `rowBytes` each repeat `marker`. Returns its id. */
export async function storeSession(dataDir: string, marker: string, rowCount = 3, rowBytes = 300): Promise<string> {
  const ledger = new Ledger(dataDir);
  const message = { type: 'user', text: `${marker} `.repeat(Math.ceil(rowBytes / (marker.length + 1))) };
  const { id } = await ledger.createSession((id) => {
    ledger.append(id, [{ type: 'meta', title: marker }]);
    for (let index = 0; index < rowCount; index += 100) {
      ledger.append(id, Array(Math.min(100, rowCount - index)).fill(message));
    }
  });
  ledger.close();
  return id;
}

/** The names of the files under `directory` that contain `text`. Another process reads them, to keep this one's locks. */
export function findFilesContaining(directory: string, text: string): string[] {
  const { stdout } = spawnSync('grep', ['-rlaF', text, '.'], { cwd: directory, encoding: 'utf8' });
  return stdout.split('\n').filter(Boolean);
}

export function getDirectorySize(directory: string): number {
  return readdirSync(directory).reduce((sum, name) => sum + statSync(join(directory, name)).size, 0);
}

export function zeroPage(file: string, pageNumber: number): void {
  const descriptor = openSync(file, 'r+');
  writeSync(descriptor, Buffer.alloc(PAGE_SIZE), 0, PAGE_SIZE, (pageNumber - 1) * PAGE_SIZE);
  closeSync(descriptor);
}

/** The number of the last page of `file` that contains `text`. */
export function findLastPage(file: string, text: string): number {
  return Math.floor(readFileSync(file).lastIndexOf(text) / PAGE_SIZE) + 1;
}

export function runSql(file: string, sql: string): void {
  new Database(file).exec(sql).close();
}
