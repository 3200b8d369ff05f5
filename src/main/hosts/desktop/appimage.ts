import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';

/** Set by the AppImage runtime. Other programs act on them: zsh runs every command under the name in ARGV0. */
const RUNTIME_VARIABLES = ['APPDIR', 'APPIMAGE', 'ARGV0', 'OWD'];

/** What electron-builder's `AppRun` script puts around the previous value of each search path. */
const getAdditions = (appDir: string): Record<string, { prefix: string; suffix?: string }> => ({
  PATH: { prefix: `${appDir}:${appDir}/usr/sbin` },
  LD_LIBRARY_PATH: { prefix: `${appDir}/usr/lib` },
  GSETTINGS_SCHEMA_DIR: { prefix: `${appDir}/usr/share/glib-2.0/schemas` },
  XDG_DATA_DIRS: { prefix: `${appDir}/usr/share/`, suffix: ':/usr/share/gnome:/usr/local/share/:/usr/share/' },
});

/**
 * Undoes the AppImage's changes to `env`, so that the agent's commands do not load its libraries.
 * Returns whether there were any. The dynamic linker of this process has read LD_LIBRARY_PATH already.
 */
export function restoreAppImageEnvironment(env = process.env, execPath = process.execPath): boolean {
  // An extracted AppImage does not export APPDIR, and a terminal inside another AppImage passes on that one's.
  const appDir = env.APPDIR && existsSync(join(env.APPDIR, basename(execPath))) ? env.APPDIR : dirname(execPath);
  const additions = Object.entries(getAdditions(appDir)).filter(([name, { prefix }]) =>
    `${env[name]}:`.startsWith(`${prefix}:`),
  );
  if (additions.length === 0) return false;
  for (const [name, { prefix, suffix = '' }] of additions) {
    const value = env[name] ?? '';
    const original = value.slice(prefix.length + 1, value.length - (value.endsWith(suffix) ? suffix.length : 0));
    if (original) env[name] = original;
    else delete env[name];
  }
  for (const name of RUNTIME_VARIABLES) delete env[name];
  return true;
}
