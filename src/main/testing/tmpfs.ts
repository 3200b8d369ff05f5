import { spawnSync } from 'node:child_process';
import { mkdtempSync, realpathSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';

function mountDirectory(byteCount: number): string | undefined {
  const directory = realpathSync(mkdtempSync(join(tmpdir(), 'pleat-tmpfs-')));
  if (spawnSync('mount', ['-t', 'tmpfs', '-o', `size=${byteCount}`, 'tmpfs', directory]).status === 0) return directory;
  rmSync(directory, { recursive: true });
  return undefined;
}

function unmountDirectory(directory: string): void {
  spawnSync('umount', ['--lazy', directory]);
  rmSync(directory, { recursive: true, force: true });
}

/** Mounting needs root on Linux. Tests of a full disk are skipped elsewhere. */
export function canMountTmpfs(): boolean {
  const directory = mountDirectory(4096);
  if (directory) unmountDirectory(directory);
  return directory !== undefined;
}

/** A file system of `byteCount` bytes that is unmounted when the test ends. */
export function mountTmpfs(byteCount: number) {
  const directory = mountDirectory(byteCount);
  if (!directory) throw new Error('Cannot mount a tmpfs.');
  onTestFinished(() => unmountDirectory(directory));
  const getFreeBytes = () => statfsSync(directory).bavail * statfsSync(directory).bsize;
  return {
    directory,
    getFreeBytes,
    /** Writes a padding file, so that `freeBytes` remain. */
    fillDisk: (freeBytes = 0) => writeFileSync(join(directory, 'padding'), Buffer.alloc(getFreeBytes() - freeBytes)),
  };
}
