import { once } from 'node:events';
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { test as base, expect } from '@playwright/test';
import { execa } from 'execa';

const ROOT = resolve(import.meta.dirname, '..');

/**
 * Runs `pleat` without a subcommand. `electron` is a shell script, and the browser is a script that records the URL.
 */
const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
  launcher: async ({}, use, { project }) => {
    test.skip(project.name !== 'chromium' || process.platform !== 'linux');
    const home = mkdtempSync(join(tmpdir(), 'pleat-start-'));
    const writeScript = (name, text) => writeFileSync(join(home, name), `#!/bin/sh\n${text}`, { mode: 0o755 });
    // xdg-open runs this when `XDG_CURRENT_DESKTOP` is XFCE.
    writeScript('exo-open', 'echo "$1" >"$HOME/opened"');
    writeFileSync(join(home, 'opened'), '');
    const env = { PATH: `${home}:${process.env.PATH}`, HOME: home, XDG_CURRENT_DESKTOP: 'XFCE' };
    const startPleat = (extraEnv, ...args) =>
      execa(process.execPath, [join(ROOT, 'bin/pleat.js'), ...args], {
        env: { ...env, ELECTRON_OVERRIDE_DIST_PATH: home, ...extraEnv },
        extendEnv: false,
        reject: false,
        cwd: home,
      });
    await use({
      home,
      writeScript,
      startPleat,
      readOpenedUrl: () => readFileSync(join(home, 'opened'), 'utf8').trim(),
    });
    rmSync(home, { recursive: true });
  },
});

for (const [reason, DISPLAY, electron] of [
  ['There is no display', undefined, 'exit 0'],
  ["Electron's binary is not available", 'none', null],
  ['Electron could not start', 'none', 'exit 127'],
]) {
  test(`${reason}: pleat prints the reason and serves the app`, async ({ launcher }) => {
    if (electron) launcher.writeScript('electron', electron);
    const subprocess = launcher.startPleat({ DISPLAY });
    const [url] = await once(createInterface(subprocess.stdout), 'line');
    expect(await (await fetch(url)).text()).toContain('<title>Pleat');
    // The browser gets its own single-use token.
    const removeToken = (address) => address.replace(/(?<=token=).+/, '');
    await expect.poll(() => removeToken(launcher.readOpenedUrl())).toBe(DISPLAY ? removeToken(url) : '');
    subprocess.kill('SIGINT');
    expect(await subprocess).toMatchObject({ exitCode: 0, stderr: expect.stringContaining(reason) });
  });
}

test('pleat passes the app path, the data directory and the flags to Electron', async ({ launcher }) => {
  launcher.writeScript('electron', 'echo "$PLEAT_DATA $1 $2 [$ELECTRON_RUN_AS_NODE]"');
  const env = { DISPLAY: 'none', ELECTRON_RUN_AS_NODE: '1' };
  expect(await launcher.startPleat(env, '--data', 'mine', '--window', '8000')).toMatchObject({
    exitCode: 0,
    stderr: `${join(launcher.home, 'mine')} ${ROOT} --overrides={"window":8000} []`,
  });
});

test('an Electron that is already downloaded is found without starting a second Node', async ({ launcher }) => {
  const { home, writeScript } = launcher;
  for (const part of ['bin', 'out/main', 'package.json'])
    cpSync(join(ROOT, part), join(home, part), { recursive: true });
  const electron = join(home, 'node_modules', 'electron');
  mkdirSync(join(electron, 'dist'), { recursive: true });
  cpSync(join(ROOT, 'node_modules/electron/index.js'), join(electron, 'index.js'));
  writeFileSync(join(electron, 'path.txt'), 'electron');
  writeScript('node_modules/electron/dist/electron', 'echo opened');
  writeFileSync(join(home, 'started.cjs'), `require('node:fs').appendFileSync('started', 'node ');`);
  const env = { HOME: home, DISPLAY: 'none', NODE_OPTIONS: '--require ./started.cjs' };
  const { stderr } = await execa(process.execPath, ['bin/pleat.js'], { env, extendEnv: false, cwd: home });
  expect([stderr, readFileSync(join(home, 'started'), 'utf8')]).toEqual(['opened', 'node ']);
});
