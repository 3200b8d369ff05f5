import { join } from 'node:path';
import { BrowserWindow, dialog, Menu, nativeTheme, screen } from 'electron';
import type { Push } from '../../../shared/api.ts';
import type { HostPush } from '../../../shared/bridge.ts';
import { CHANNELS } from '../../../shared/transport.ts';
import { APP_DIR, RESOURCES_DIR } from '../../paths.ts';
import { createContextMenuTemplate } from './menu.ts';
import { PAGE_URL } from './page.ts';
import { loadWindowState, saveWindowState } from './window-state.ts';

/** Shown until the page paints, and at its edges during a resize. */
const BACKGROUND = { light: '#ffffff', dark: '#131317' };

/** The app's only window. On macOS it can be closed and reopened while the app runs. */
export class MainWindow {
  readonly #statePath: string;
  #current: { window: BrowserWindow; loaded: Promise<void> } | null = null;

  constructor(profileDir: string) {
    this.#statePath = join(profileDir, 'placement.json');
  }

  /** Discards `message` if no window is open: a new window fetches the current state. */
  send(message: Push | HostPush): void {
    const window = this.#current?.window;
    if (window && !window.isDestroyed()) window.webContents.send(CHANNELS.push, message);
  }

  /** Opens or focuses the window, and then sends `message` to it. */
  async show(message?: HostPush): Promise<void> {
    this.#current ??= this.#createWindow();
    const { window, loaded } = this.#current;
    if (window.isMinimized()) window.restore();
    window.show();
    await loaded;
    if (!message || window.isDestroyed()) return;
    // A menu click is not a user gesture in the page, and Chromium requires one to open a file chooser.
    await window.webContents.executeJavaScript('0', true);
    this.send(message);
  }

  /** Delivers `message` and flashes the taskbar or Dock icon. A closed window is reopened without taking the focus. */
  async requestAttention(message: Push): Promise<void> {
    this.#current ??= this.#createWindow();
    const { window, loaded } = this.#current;
    if (!window.isVisible() && !window.isMinimized()) window.showInactive();
    if (!window.isFocused()) window.flashFrame(true);
    await loaded;
    this.send(message);
  }

  async showWarning(message: string, detail: string): Promise<void> {
    this.#current ??= this.#createWindow();
    // On macOS, a message box without a parent window blocks the main process.
    const { window } = this.#current;
    window.show();
    await dialog.showMessageBox(window, { type: 'warning', message, detail });
  }

  #createWindow() {
    const screens = screen.getAllDisplays().map(({ workArea }) => workArea);
    const { bounds, maximized } = loadWindowState(this.#statePath, screens);
    const window = new BrowserWindow({
      ...bounds,
      show: false,
      minWidth: 720,
      minHeight: 480,
      title: 'Pleat',
      icon: join(RESOURCES_DIR, 'icon.png'),
      backgroundColor: BACKGROUND[nativeTheme.shouldUseDarkColors ? 'dark' : 'light'],
      webPreferences: {
        preload: join(APP_DIR, 'out', 'preload', 'index.cjs'),
        sandbox: true,
        contextIsolation: true,
        nodeIntegration: false,
        webviewTag: false,
        // Only macOS checks spelling without downloading a dictionary.
        spellcheck: process.platform === 'darwin',
      },
    });
    if (maximized) window.maximize();
    window.on('close', () =>
      saveWindowState(this.#statePath, { bounds: window.getNormalBounds(), maximized: window.isMaximized() }),
    );
    window.on('focus', () => window.flashFrame(false));
    window.on('closed', () => (this.#current = null));
    window.webContents.on('context-menu', (_event, target) => {
      const template = createContextMenuTemplate(target);
      if (template.length > 0) Menu.buildFromTemplate(template).popup({ window });
    });
    // `loadURL` rejects if the window closes or reloads during loading, so the error is only logged.
    return { window, loaded: window.loadURL(PAGE_URL).catch((error) => console.error(error)) };
  }
}
