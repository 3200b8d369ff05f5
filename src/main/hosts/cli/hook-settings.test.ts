import { lstatSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { APP_DIR } from '../../paths.ts';
import { canMountTmpfs, mountTmpfs } from '../../testing/tmpfs.ts';
import { createTranscriptDirectory } from '../../testing/transcripts.ts';
import { planHookChange } from './hook-settings.ts';

afterEach(() => vi.unstubAllEnvs());

function createSettingsFile(content) {
  const { directory, saveFile } = createTranscriptDirectory();
  vi.stubEnv('CLAUDE_CONFIG_DIR', join(directory, 'claude'));
  if (content !== undefined) saveFile('claude/settings.json', content);
  return () => readFileSync(join(directory, 'claude/settings.json'), 'utf8');
}
const applyHookChange = async (shouldInstall) => (await planHookChange(shouldInstall)).apply();

test('installing preserves other settings and is idempotent, and uninstalling restores the file', async () => {
  const otherHookGroup = { matcher: 'compact', hooks: [{ type: 'command', command: 'echo hi' }] };
  const originalJson = `${JSON.stringify({ model: 'opus', hooks: { Stop: [otherHookGroup], SessionStart: [otherHookGroup] }, env: {} }, null, 4)}\n`;
  const readSettings = createSettingsFile(originalJson);
  const plan = await planHookChange(true);
  expect(plan.diff).toMatch(/^\+.*"claude-code"/m);
  expect(readSettings()).toBe(originalJson);
  await plan.apply();
  expect(JSON.parse(readSettings()).hooks.SessionStart).toMatchObject([otherHookGroup, { matcher: 'compact' }]);
  expect((await planHookChange(true)).diff).toBe('');
  await applyHookChange(false);
  expect(readSettings()).toBe(originalJson);
  expect((await planHookChange(false)).diff).toBe('');
});

test('the settings file is created if it does not exist', async () => {
  const readSettings = createSettingsFile();
  await applyHookChange(true);
  expect(JSON.parse(readSettings()).hooks.SessionStart).toHaveLength(1);
});

const CURRENT_HOOK = {
  type: 'command',
  command: process.execPath,
  args: [join(APP_DIR, 'bin', 'pleat.js'), 'hook', 'claude-code'],
  timeout: 30,
};
const formatSettings = (hooks) => JSON.stringify({ hooks: { SessionStart: [{ matcher: 'compact', hooks }] } });

test.each([
  [[{ command: `'${CURRENT_HOOK.command}' '${CURRENT_HOOK.args[0]}' hook claude-code` }]],
  [[{ command: "'/old/node' '/it'\\''s old/bin/pleat.js' hook claude-code" }]],
  [[{ command: 'C:\\Program Files\\node.exe', args: ['C:\\My Tools\\bin\\pleat.js', 'hook', 'claude-code'] }]],
  [[{ command: 'pleat', args: ['hook', 'claude-code'] }]],
  [[CURRENT_HOOK, { command: 'pleat hook claude-code' }]],
])('the entries %j are replaced by one in the args form, or removed', async (hooks) => {
  const readInstalled = createSettingsFile(formatSettings(hooks));
  await applyHookChange(true);
  expect(JSON.parse(readInstalled())).toEqual(JSON.parse(formatSettings([CURRENT_HOOK])));
  const readUninstalled = createSettingsFile(formatSettings(hooks));
  await applyHookChange(false);
  expect(JSON.parse(readUninstalled())).toEqual({});
});

test("another program's entry in the args form is not removed", async () => {
  createSettingsFile(formatSettings([{ command: process.execPath, args: ['/other.js', 'hook', 'claude-code'] }]));
  expect((await planHookChange(false)).diff).toBe('');
});

test('a BOM, CRLF line endings and a symbolic link are preserved', async () => {
  const original = '\ufeff{\r\n\t"model": "opus"\r\n}\r\n';
  const { directory, saveFile } = createTranscriptDirectory();
  const target = saveFile('dotfiles/claude.json', original);
  const link = join(directory, 'claude', 'settings.json');
  mkdirSync(join(directory, 'claude'));
  symlinkSync(target, link);
  vi.stubEnv('CLAUDE_CONFIG_DIR', join(directory, 'claude'));

  await applyHookChange(true);
  expect(lstatSync(link).isSymbolicLink()).toBe(true);
  expect(readFileSync(target, 'utf8')).toMatch(/^\ufeff\{\r\n\t"model".*SessionStart/s);
  expect(readFileSync(target, 'utf8')).not.toMatch(/(?<!\r)\n/);
  await applyHookChange(false);
  expect(readFileSync(target, 'utf8')).toBe(original);
});

test.runIf(canMountTmpfs())('installing with 4 KB free fails and leaves the settings unchanged', async () => {
  const { directory, fillDisk } = mountTmpfs(256 * 1024);
  const file = join(directory, 'settings.json');
  const allow = Array.from({ length: 500 }, (_, index) => `Bash(tool-${index}:*)`);
  const original = JSON.stringify({ permissions: { allow } }, null, 2);
  writeFileSync(file, original);
  fillDisk(4096);
  vi.stubEnv('CLAUDE_CONFIG_DIR', directory);

  await expect(applyHookChange(true)).rejects.toMatchObject({
    code: 'failed',
    message: expect.stringContaining('ENOSPC'),
  });
  expect(readFileSync(file, 'utf8')).toBe(original);
  expect(readdirSync(directory).sort()).toEqual(['padding', 'settings.json']);
});

test.each(['{"model": ', '[]', '{"hooks": {"SessionStart": {}}}'])('settings of %s are rejected', async (content) => {
  const readSettings = createSettingsFile(content);
  await expect(applyHookChange(true)).rejects.toMatchObject({ code: 'input' });
  expect(readSettings()).toBe(content);
});
