import { app, dialog } from 'electron';
import { getErrorMessage } from '../../../shared/errors.ts';
import { PROBE_VARIABLE } from './login-shell.ts';
import type { MainWindow } from './window.ts';

/** The AppImage's launcher adds `--no-sandbox` where user namespaces are denied. Returns whether to continue. */
export async function confirmDisabledSandbox(): Promise<boolean> {
  if (!app.commandLine.hasSwitch('no-sandbox') || process.env.ELECTRON_DISABLE_SANDBOX) return true;
  const { response } = await dialog.showMessageBox({
    type: 'warning',
    message: "This AppImage was started without Chromium's sandbox",
    detail:
      'That happens where the system denies user namespaces, as Ubuntu 24.04 does. Install the .deb package, which ' +
      'keeps the sandbox. To run without it and skip this question, set ELECTRON_DISABLE_SANDBOX=1.',
    buttons: ['Quit', 'Run without the sandbox'],
    defaultId: 0,
    cancelId: 0,
  });
  return response === 1;
}

export function reportLoginShellError(error: unknown, window: MainWindow): Promise<void> {
  console.error(`pleat: Cannot read the shell profile: ${getErrorMessage(error)}`);
  return window.showWarning(
    'Pleat could not read your shell profile',
    `${getErrorMessage(error)}\n\nThe agent's commands lack the PATH that it sets, and keys that it exports are not found. ` +
      `Start Pleat from a terminal, or make the profile skip slow and interactive steps when ${PROBE_VARIABLE} is set.`,
  );
}
