import type { Rectangle } from 'electron';
import { z } from 'zod';
import { readStateFile, writeStateFile } from './state-file.ts';

const DEFAULT_SIZE = { width: 1280, height: 800 };
/** The minimum visible size at which the user can drag the window. */
const MIN_VISIBLE_PIXELS = 80;

const windowStateSchema = z.object({
  bounds: z.object({ x: z.int(), y: z.int(), width: z.int().positive(), height: z.int().positive() }),
  maximized: z.boolean(),
});
type WindowState = z.infer<typeof windowStateSchema>;

const isTitleBarOnScreen = (window: Rectangle, screen: Rectangle) =>
  Math.min(window.x + window.width, screen.x + screen.width) - Math.max(window.x, screen.x) >= MIN_VISIBLE_PIXELS &&
  window.y > screen.y - MIN_VISIBLE_PIXELS &&
  window.y < screen.y + screen.height - MIN_VISIBLE_PIXELS;

/** Returns the saved state if it is on a connected screen. Without `x` and `y`, Electron centres the window. */
export function loadWindowState(
  file: string,
  screens: Rectangle[],
): { bounds: Partial<Rectangle>; maximized: boolean } {
  const state = readStateFile(file, windowStateSchema);
  if (state && screens.some((screen) => isTitleBarOnScreen(state.bounds, screen))) return state;
  return { bounds: DEFAULT_SIZE, maximized: false };
}

export function saveWindowState(file: string, state: WindowState): Promise<void> {
  return writeStateFile(file, state);
}
