import { BrowserWindow, ipcMain } from 'electron';
import type { Api } from '../../../shared/api.ts';
import { PleatError } from '../../../shared/errors.ts';
import { CHANNELS, toRpcResponse } from '../../../shared/transport.ts';
import type { Kernel } from '../../kernel/options.ts';
import { writeFileAtomic } from '../../workspace/atomic-write.ts';
import { prepareExportFile } from '../export-file.ts';
import { chooseExportPath, chooseWorkspace } from './file-dialogs.ts';
import { isAppPageUrl } from './page.ts';

/** The methods that start commands, or read keys or paths from the environment. Only these wait for a slow profile. */
const ENVIRONMENT_METHODS: ReadonlySet<unknown> = new Set<keyof Api>([
  'sendMessage',
  'resumeTurn',
  'compactSession',
  'getPreview',
  'discoverSessions',
  'getKeyStatus',
  'requireKey',
  'listModels',
  'testModel',
]);

function registerHandler(
  channel: string,
  handler: (window: BrowserWindow, ...args: unknown[]) => Promise<unknown>,
): void {
  ipcMain.handle(channel, ({ sender, senderFrame }, ...args) =>
    toRpcResponse(async () => {
      const window = BrowserWindow.fromWebContents(sender);
      const isTrusted = window && senderFrame === sender.mainFrame && isAppPageUrl(senderFrame.url);
      if (!isTrusted) throw new PleatError('input', 'The IPC sender is not the main frame of the Pleat page.');
      return handler(window, ...args);
    }),
  );
}

export function serveIpc(kernel: Kernel, environmentReady: Promise<unknown>): void {
  registerHandler(CHANNELS.call, async (_window, method, input) => {
    if (ENVIRONMENT_METHODS.has(method)) await environmentReady;
    return kernel.call(method, input);
  });

  registerHandler(CHANNELS.pickDirectory, chooseWorkspace);
  registerHandler(CHANNELS.clearLocalStorage, ({ webContents }) =>
    webContents.session.clearStorageData({ storages: ['localstorage'] }),
  );

  registerHandler(CHANNELS.saveExport, async (window, session, format) => {
    const { name, content } = await prepareExportFile(kernel, session, format);
    const path = await chooseExportPath(window, name);
    if (path) await writeFileAtomic(path, content(), { mode: 0o600 });
  });
}
