import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { COMMANDS } from '../../../shared/commands.ts';
import { canMountTmpfs, mountTmpfs } from '../../testing/tmpfs.ts';
import { createMenuTemplate } from './menu.ts';
import { loadWindowState, saveWindowState } from './window-state.ts';

function createDirectory() {
  const path = mkdtempSync(join(tmpdir(), 'pleat-desktop-'));
  onTestFinished(() => rmSync(path, { recursive: true }));
  return path;
}

test.each(['darwin', 'linux', 'win32'])('the menu on %s runs every command, from one item each', (platform) => {
  const executedCommands = [];
  const items = createMenuTemplate((command) => executedCommands.push(command), platform).flatMap(
    ({ submenu = [] }) => submenu,
  );
  for (const item of items) item.click?.();
  expect(executedCommands.sort()).toEqual(Object.keys(COMMANDS).sort());
  expect(items.find(({ id }) => id === 'compact').accelerator).toBe(COMMANDS.compact.keys);
});

test('the window bounds are restored, unless their screen is disconnected or the state file is corrupt', async () => {
  const file = join(createDirectory(), 'placement.json');
  const primaryBounds = { x: 0, y: 0, width: 1440, height: 900 };
  const monitor = { x: 1440, y: 0, width: 2560, height: 1440 };
  const defaultState = { bounds: { width: 1280, height: 800 }, maximized: false };
  expect(loadWindowState(file, [primaryBounds])).toEqual(defaultState);

  const windowState = { bounds: { x: 1600, y: 100, width: 1000, height: 700 }, maximized: true };
  await saveWindowState(file, windowState);
  expect(loadWindowState(file, [primaryBounds, monitor])).toEqual(windowState);
  expect(loadWindowState(file, [primaryBounds])).toEqual(defaultState);

  writeFileSync(file, '{"bounds": {"x": "left"');
  expect(loadWindowState(file, [primaryBounds])).toEqual(defaultState);
});

test.runIf(canMountTmpfs())('on a full disk the previous window state is kept', async () => {
  const { directory, fillDisk } = mountTmpfs(64 * 1024);
  const file = join(directory, 'placement.json');
  const screen = { x: 0, y: 0, width: 1440, height: 900 };
  await saveWindowState(file, { bounds: screen, maximized: false });
  fillDisk();
  const logError = vi.spyOn(console, 'error').mockImplementation(() => {});
  onTestFinished(() => logError.mockRestore());
  await saveWindowState(file, { bounds: screen, maximized: true });
  expect(loadWindowState(file, [screen])).toEqual({ bounds: screen, maximized: false });
  expect(String(logError.mock.lastCall)).toContain('ENOSPC');
});
