import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { app, dialog, Menu, nativeTheme } from 'electron';
import { getErrorMessage } from '../../../shared/errors.ts';
import { loadKernel } from '../../kernel/load.ts';
import { RESOURCES_DIR, resolveDataDirectory } from '../../paths.ts';
import { restoreAppImageEnvironment } from './appimage.ts';
import { serveIpc } from './ipc.ts';
import { loadLoginShellEnvironment } from './login-shell.ts';
import { createMenuTemplate } from './menu.ts';
import { resolveSystemProxy } from './network.ts';
import { showLossNotification } from './notifications.ts';
import { registerAppScheme, servePage } from './page.ts';
import { applySecurityRestrictions } from './security.ts';
import { confirmDisabledSandbox, reportLoginShellError } from './startup-dialogs.ts';
import { flushStateFiles } from './state-file.ts';
import { MainWindow } from './window.ts';

/** The code before the first `await` must run before Electron's `ready` event. */
async function startApp(): Promise<void> {
  const { APPIMAGE } = process.env;
  const isAppImage = app.isPackaged && restoreAppImageEnvironment();
  const loginShellError = loadLoginShellEnvironment().catch((error: unknown) => error);
  const getDataDir = () => resolveDataDirectory(app.commandLine.getSwitchValue('data'));
  const dataDir = getDataDir();
  const profileDir = join(dataDir, 'window');
  mkdirSync(profileDir, { recursive: true, mode: 0o700 });
  app.setPath('userData', profileDir);
  app.setPath('sessionData', profileDir);
  // The lock is stored in `profileDir`, so there is one instance per data directory.
  if (!app.requestSingleInstanceLock()) return app.quit();
  // Windows shows notifications only if the AppUserModelID matches the installer's.
  if (process.platform === 'win32') app.setAppUserModelId('app.pleat.desktop');
  registerAppScheme();
  await app.whenReady();
  if (isAppImage && !(await confirmDisabledSandbox())) return app.quit();

  const overrides = JSON.parse(app.commandLine.getSwitchValue('overrides') || '{}');
  const kernel = await loadKernel({
    dataDir,
    resourcesDir: RESOURCES_DIR,
    overrides,
    approvals: 'ask',
    watch: true,
    resolveSystemProxy,
  });
  app.once('will-quit', (event) => {
    event.preventDefault();
    void Promise.allSettled([kernel.close(), flushStateFiles()]).then(() => app.exit());
  });

  const window = new MainWindow(profileDir);
  applySecurityRestrictions();
  servePage();
  serveIpc(kernel, loginShellError);
  Menu.setApplicationMenu(
    Menu.buildFromTemplate(createMenuTemplate((command) => window.show({ kind: 'command', command }))),
  );
  nativeTheme.themeSource = (await kernel.api.getSettings()).theme;
  kernel.subscribe((push) => {
    window.send(push);
    if (push.kind === 'settings') nativeTheme.themeSource = push.settings.theme;
    if (push.kind === 'loss') showLossNotification(push, window);
  });

  app.on('second-instance', () => window.show());
  app.on('activate', () => window.show());
  // On macOS the app keeps running without a window, and its turns continue.
  app.on('window-all-closed', () => process.platform === 'darwin' || app.quit());
  await window.show();

  const error = await loginShellError;
  if (error) return reportLoginShellError(error, window);
  if (getDataDir() !== dataDir) {
    // A slow profile has set PLEAT_DATA or XDG_DATA_HOME. Electron's profile directory cannot change while it runs.
    // An AppImage's mount ends with this process, so it is relaunched from the image.
    const execPath = (isAppImage && APPIMAGE) || process.execPath;
    app.relaunch({ execPath, args: [...process.argv.slice(1), `--data=${getDataDir()}`] });
    app.quit();
  }
}

startApp().catch(async (error) => {
  console.error(`pleat: ${getErrorMessage(error)}`);
  // On Linux, a dialog cannot be shown before the `ready` event.
  await app.whenReady();
  dialog.showErrorBox('Pleat cannot start', getErrorMessage(error));
  app.exit(1);
});
