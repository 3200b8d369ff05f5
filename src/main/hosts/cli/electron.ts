import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { getErrorMessage } from '../../../shared/errors.ts';
import { APP_DIR, resolveDataDirectory } from '../../paths.ts';
import { ensureElectronBinary } from './electron-binary.ts';
import { explainStartupFailure } from './electron-failure.ts';
import { type CommonFlags, getSettingsOverrides } from './flags.ts';

/** An exit within this time is treated as a start-up failure, such as a missing library or a sandbox error. */
const MAX_STARTUP_MS = 10_000;
/** A helper process may hold Electron's standard error open after Electron has exited. */
const STDERR_CLOSE_TIMEOUT_MS = 1000;
const MAX_STDERR_CHARACTERS = 65_536;

/** Runs the desktop app until it quits. Returns the start-up error message, or null if it started. */
export async function runDesktopApp(flags: CommonFlags, interruptSignal: AbortSignal): Promise<string | null> {
  let executablePath: string;
  try {
    executablePath = await ensureElectronBinary(interruptSignal);
  } catch (error) {
    return getErrorMessage(error);
  }

  const args = [APP_DIR, `--overrides=${JSON.stringify(getSettingsOverrides(flags))}`];
  // Editors built on Electron set ELECTRON_RUN_AS_NODE for their children.
  const env = { ...process.env, PLEAT_DATA: resolveDataDirectory(flags.data), ELECTRON_RUN_AS_NODE: undefined };
  const startedAt = Date.now();
  const child = spawn(executablePath, args, { env, stdio: ['ignore', process.stderr, 'pipe'] });
  let stderr = '';
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    if (stderr.length < MAX_STDERR_CHARACTERS) stderr += text;
    process.stderr.write(text);
  });
  const closed = new Promise((resolve) => child.on('close', resolve));
  interruptSignal.addEventListener('abort', () => child.kill());
  const [status] = await once(child, 'exit').catch(() => [1]);
  if (status === 0 || interruptSignal.aborted) return null;
  if (Date.now() - startedAt < MAX_STARTUP_MS) {
    await Promise.race([closed, sleep(STDERR_CLOSE_TIMEOUT_MS)]);
    return explainStartupFailure(executablePath, stderr);
  }
  process.exitCode = 1;
  return null;
}
