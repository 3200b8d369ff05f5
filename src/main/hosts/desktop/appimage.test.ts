import { execFileSync } from 'node:child_process';
import { chmodSync } from 'node:fs';
import { createRequire } from 'node:module';
import { describe, expect, test } from 'vitest';
import { createTranscriptDirectory } from '../../testing/transcripts.ts';
import { restoreAppImageEnvironment } from './appimage.ts';

/** Runs the launcher script that electron-builder puts in an AppImage, and returns what the executable receives. */
function runAppRun(original, { isExtracted }) {
  const { generateAppRunScript } = createRequire(import.meta.url)('app-builder-lib/out/targets/appimage/appImageUtil');
  const { directory: appDir, saveFile } = createTranscriptDirectory();
  const execPath = saveFile('pleat-desktop', `#!/bin/sh\nexec '${process.execPath}' -p 'JSON.stringify(process.env)'`);
  chmodSync(execPath, 0o755);
  const appRun = saveFile('AppRun', generateAppRunScript({ ExecutableName: 'pleat-desktop' }));
  const runtime = isExtracted ? {} : { APPDIR: appDir, APPIMAGE: '/Pleat.AppImage', ARGV0: 'Pleat', OWD: '/' };
  const { PWD, SHLVL, _, ...env } = JSON.parse(execFileSync('bash', [appRun], { env: { ...original, ...runtime } }));
  return { env, execPath };
}

describe.runIf(process.platform === 'linux').each([false, true])('an AppImage (isExtracted: %s)', (isExtracted) => {
  test.each([
    { PATH: '/usr/bin:/bin' },
    { PATH: '/usr/bin:/bin', LD_LIBRARY_PATH: '/opt/lib', XDG_DATA_DIRS: '/a:/usr/share/', GSETTINGS_SCHEMA_DIR: '/b' },
  ])('has the environment %j restored', (original) => {
    const { env, execPath } = runAppRun(original, { isExtracted });
    expect(restoreAppImageEnvironment(env, execPath)).toBe(true);
    expect(env).toEqual(original);
  });
});

test('any other package keeps its environment', () => {
  const original = { PATH: '/opt/Pleat:/usr/bin', LD_LIBRARY_PATH: '/other/usr/lib', APPDIR: '/other' };
  const env = { ...original };
  expect(restoreAppImageEnvironment(env, '/opt/Pleat/pleat-desktop')).toBe(false);
  expect(env).toEqual(original);
});
