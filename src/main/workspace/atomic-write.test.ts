import { chmodSync, chownSync, linkSync, lstatSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { createKernelFixture } from '../testing/kernel.ts';
import { canMountTmpfs, mountTmpfs } from '../testing/tmpfs.ts';
import { createWorkspaceFixture } from '../testing/workspace.ts';
import { writeFileAtomic } from './atomic-write.ts';

test('keeps mode, symbolic link, line endings and byte order mark', async () => {
  const { resolvePath, createSymlink, readText } = createWorkspaceFixture({ real: '\ufeffa\r\n' });
  chmodSync(resolvePath('real'), 0o751);
  createSymlink('alias', 'real');
  await writeFileAtomic(resolvePath('alias'), 'b\nc\n', { mode: 0o600 });
  expect(readText('real')).toBe('\ufeffb\r\nc\r\n');
  expect([statSync(resolvePath('real')).mode & 0o777, lstatSync(resolvePath('alias')).isSymbolicLink()]).toEqual([
    0o751,
    true,
  ]);
});

test('creates the target of a dangling link, with the given mode', async () => {
  const { resolvePath, createSymlink, readText } = createWorkspaceFixture();
  createSymlink('alias', 'new/real');
  await writeFileAtomic(resolvePath('alias'), 'a', { mode: 0o600 });
  expect([readText('new/real'), statSync(resolvePath('new/real')).mode & 0o777]).toEqual(['a', 0o600]);
});

test.runIf(process.getuid?.() === 0)('keeps the owner', async () => {
  const { resolvePath } = createWorkspaceFixture({ a: 'old' });
  chownSync(resolvePath('a'), 1234, 5678);
  await writeFileAtomic(resolvePath('a'), 'new');
  expect(statSync(resolvePath('a'))).toMatchObject({ uid: 1234, gid: 5678, size: 3 });
});

test('a stream that fails halfway leaves the original file and no temporary file', async () => {
  const { resolvePath, cwd, readText } = createWorkspaceFixture({ a: 'old' });
  async function* generateChunks() {
    yield 'half';
    throw new Error('source failed');
  }
  await expect(writeFileAtomic(resolvePath('a'), generateChunks())).rejects.toThrow('source failed');
  expect([readText('a'), readdirSync(cwd)]).toEqual(['old', ['a']]);
});

describe.runIf(canMountTmpfs())('on a nearly full disk', () => {
  const CONTENT = `first\n${'line\n'.repeat(18_000)}`;

  test('edit reports an error and leaves the file unchanged', async () => {
    const { directory, fillDisk } = mountTmpfs(1_000_000);
    writeFileSync(join(directory, 'a'), CONTENT);
    fillDisk(60_000);
    const result = await createWorkspaceFixture().runTool(
      'edit',
      { path: 'a', oldText: 'first', newText: 'x' },
      { cwd: directory },
    );
    expect(result).toEqual({ isError: true, output: expect.stringMatching(/no space left.*unchanged/) });
    expect(readFileSync(join(directory, 'a'), 'utf8')).toBe(CONTENT);
    expect(readdirSync(directory)).toEqual(['a', 'padding']);
  });

  test('a hard-linked file is restored when its new content fits only once', async () => {
    const { directory, fillDisk } = mountTmpfs(1_000_000);
    writeFileSync(join(directory, 'a'), CONTENT);
    linkSync(join(directory, 'a'), join(directory, 'b'));
    fillDisk(340_000);
    await expect(writeFileAtomic(join(directory, 'a'), 'x'.repeat(300_000))).rejects.toThrow('unchanged');
    expect(readFileSync(join(directory, 'b'), 'utf8')).toBe(CONTENT);
    expect(readdirSync(directory)).toEqual(['a', 'b', 'padding']);
  });

  test('saving the settings reports an error and keeps the old ones', async () => {
    const { directory, fillDisk } = mountTmpfs(2_000_000);
    const { api } = createKernelFixture({ dataDir: directory });
    await api.saveSettings({ theme: 'dark' });
    fillDisk(4096);
    const passEnv = Array.from({ length: 100 }, (_, index) => `${'LONG_NAME_'.repeat(10)}${index}`);
    await expect(api.saveSettings({ passEnv })).rejects.toThrow('no space left');
    expect(JSON.parse(readFileSync(join(directory, 'settings.json'), 'utf8'))).toMatchObject({ theme: 'dark' });
  });
});
