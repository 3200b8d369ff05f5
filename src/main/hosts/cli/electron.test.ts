import { once } from 'node:events';
import { chmodSync, cpSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { APP_DIR } from '../../paths.ts';
import { createTranscriptDirectory } from '../../testing/transcripts.ts';
import { runDesktopApp } from './electron.ts';
import { ensureElectronBinary } from './electron-binary.ts';

vi.mock('./electron-binary.ts', { spy: true });

describe.runIf(process.platform === 'linux')('when Electron exits at start-up', () => {
  async function runFailingElectron(stderr) {
    const script = `#!/bin/sh\ncase "$*" in *--no-sandbox*) exit 0;; esac\necho '${stderr}' >&2\nexit 133`;
    const executable = createTranscriptDirectory().saveFile("it's here/electron", script);
    chmodSync(executable, 0o755);
    vi.mocked(ensureElectronBinary).mockResolvedValueOnce(executable);
    return runDesktopApp({}, new AbortController().signal);
  }

  test.each([
    [
      'FATAL: The SUID sandbox helper binary was found, but is not configured correctly.',
      /AppArmor.*\n {2}sudo chown root:root ('\/.*\/it'\\''s here\/chrome-sandbox') && sudo chmod 4755 \1$/,
    ],
    ['FATAL: No usable sandbox!', /sudo chmod 4755/],
    ['FATAL: Running as root without --no-sandbox is not supported.', /as root.*ELECTRON_DISABLE_SANDBOX=1/s],
    ['electron: error while loading shared libraries: libnss3.so: cannot open', /libnss3\.so is missing/],
    ['Segmentation fault', /^Electron could not start\.$/],
  ])('%j is explained, and the sandbox stays on', async (stderr, expected) => {
    expect(await runFailingElectron(stderr)).toMatch(expected);
  });
});

test("a failed download names its cause, and Electron's proxy and mirror variables", async () => {
  // Electron's real installer, in a directory without its binary, with a mirror on loopback.
  const { directory: appDir } = createTranscriptDirectory();
  const packageDir = join(appDir, 'node_modules', 'electron');
  for (const name of ['package.json', 'index.js', 'install.js', 'checksums.json']) {
    cpSync(join(APP_DIR, 'node_modules', 'electron', name), join(packageDir, name));
  }
  symlinkSync(join(APP_DIR, 'node_modules'), join(packageDir, 'node_modules'), 'junction');
  const mirror = createServer((_request, response) => response.writeHead(404).end()).listen(0, '127.0.0.1');
  await once(mirror, 'listening');
  vi.stubEnv('ELECTRON_MIRROR', `http://127.0.0.1:${mirror.address().port}/`);
  vi.stubEnv('electron_config_cache', join(appDir, 'cache'));
  onTestFinished(() => vi.unstubAllEnvs());

  await expect(ensureElectronBinary(undefined, appDir)).rejects.toThrow(
    /404.*\n.*ELECTRON_GET_USE_PROXY.*ELECTRON_MIRROR/,
  );
  await once(mirror.close(), 'close');
  await expect(ensureElectronBinary(undefined, appDir)).rejects.toThrow('ECONNREFUSED');
});
