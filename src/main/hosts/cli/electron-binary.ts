import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { getErrorMessage } from '../../../shared/errors.ts';
import { APP_DIR } from '../../paths.ts';
import { printToStderr } from './terminal.ts';

/** Electron's installer prints only "fetch failed" for a network error. This module prints the underlying error. */
const LOG_REQUEST_ERRORS = `import { subscribe } from 'node:diagnostics_channel';
subscribe('undici:request:error', ({ request, error }) =>
  console.error('RequestError: ' + request.origin + ': ' + (error.message || error.code)));`;

const DOWNLOAD_ADVICE =
  'Behind a proxy, set ELECTRON_GET_USE_PROXY=1 and HTTPS_PROXY. To download from a mirror, set ELECTRON_MIRROR.';

/** Returns the path of Electron's executable, and downloads it first if necessary. */
export async function ensureElectronBinary(signal?: AbortSignal, appDir = APP_DIR): Promise<string> {
  const require = createRequire(join(appDir, 'package.json'));
  const packageDir = dirname(require.resolve('electron'));
  // Its installer writes `path.txt` last.
  const isDownloaded = ['path.txt', 'dist'].every((name) => existsSync(join(packageDir, name)));
  const path: string = isDownloaded ? require('electron') : await downloadElectron(appDir, signal);
  if (!existsSync(path)) throw new Error(`Electron's binary is not available: ${path} does not exist.`);
  return path;
}

/** Electron's package downloads the binary when first required. A child process captures its verbose error output. */
async function downloadElectron(appDir: string, signal?: AbortSignal): Promise<string> {
  const preload = `--import=data:text/javascript,${encodeURIComponent(LOG_REQUEST_ERRORS)}`;
  const env = { ...process.env, NODE_OPTIONS: `${process.env.NODE_OPTIONS ?? ''} ${preload}` };
  const args = ['--print', 'require("electron")'];
  const download = promisify(execFile)(process.execPath, args, { cwd: appDir, env, signal });
  download.child.stdout?.on('data', (text: string) => {
    if (text.startsWith('Downloading'))
      printToStderr('Downloading Electron, this once. `pleat web` needs no download.');
  });
  try {
    return (await download).stdout.trim().split('\n').at(-1) ?? '';
  } catch (error) {
    // The message ends with the child's standard error, in which the first error is the most specific.
    const cause = /^\w*Error: (.+)/m.exec(getErrorMessage(error))?.[1] ?? getErrorMessage(error);
    throw new Error(`Electron's binary is not available, because its download failed: ${cause}\n${DOWNLOAD_ADVICE}`);
  }
}
