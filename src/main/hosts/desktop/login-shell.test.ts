import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { createTranscriptDirectory } from '../../testing/transcripts.ts';
import { loadLoginShellEnvironment } from './login-shell.ts';

const PROFILE = ['echo Welcome', 'export PATH=/my/tools:$PATH', 'export MY_KEY="a=b\nc"', 'export KEPT=profile'];
const PROFILE_PATH = expect.stringMatching(/^\/my\/tools:/);
const WAIT_FOR_SIGNAL_FILE = 'while [ -d "$HOME" ] && [ ! -e "$HOME/continue" ]; do sleep 0.05; done';

function createEnvironment(lastLine = '', variables = {}) {
  const { directory: HOME, saveFile } = createTranscriptDirectory();
  saveFile('.bash_profile', [...PROFILE, lastLine].join('\n'));
  return { HOME, SHELL: '/bin/bash', PATH: '/usr/bin:/bin', KEPT: 'given', ...variables };
}

describe.skipIf(process.platform === 'win32')('started from the Dock', () => {
  test.each([{}, { TERM: 'linux' }])("with %j, the profile's variables are added synchronously", (variables) => {
    const env = createEnvironment('', variables);
    const loadPromise = loadLoginShellEnvironment(env, { blockingMs: 30_000, timeoutMs: 30_000 });
    expect(env).toMatchObject({ PATH: PROFILE_PATH, MY_KEY: 'a=b\nc', KEPT: 'given' });
    expect(Object.keys(env)).not.toContain('SHLVL');
    expect(Object.keys(env)).not.toContain('PLEAT_READING_PROFILE');
    return loadPromise;
  });

  test('nothing changes when started from a terminal', async () => {
    const env = createEnvironment('', { TERM: 'xterm' });
    await loadLoginShellEnvironment(env);
    expect(env.PATH).toBe('/usr/bin:/bin');
  });

  test.each([
    'exec /bin/sh',
    'read -r answer',
    'set -v; exec /bin/bash -v 2>&1',
    '[ -n "$PLEAT_READING_PROFILE" ] || exec false',
    `(${WAIT_FOR_SIGNAL_FILE}) &`,
  ])('a profile that ends in `%s` is read', async (lastLine) => {
    const env = createEnvironment(lastLine);
    await loadLoginShellEnvironment(env);
    expect(env).toMatchObject({ PATH: PROFILE_PATH, MY_KEY: 'a=b\nc' });
  });

  test('a slow profile does not block start-up, and is applied when it finishes', async () => {
    const env = createEnvironment(WAIT_FOR_SIGNAL_FILE);
    const loadPromise = loadLoginShellEnvironment(env);
    expect(env.PATH).toBe('/usr/bin:/bin');
    writeFileSync(join(env.HOME, 'continue'), '');
    await loadPromise;
    expect(env.PATH).toEqual(PROFILE_PATH);
  });

  test.each([
    ['exec false', {}, '/bin/bash exited with status 1'],
    ['', { SHELL: '/no/such/shell' }, '/no/such/shell exited with status 127'],
    ['yes', {}, '/bin/bash printed more than'],
  ])('the failure of `%s` with %j is reported', async (lastLine, variables, message) => {
    const env = createEnvironment(lastLine, variables);
    await expect(loadLoginShellEnvironment(env)).rejects.toThrow(message);
    expect(env.PATH).toBe('/usr/bin:/bin');
  });

  test('a profile that hangs times out', async () => {
    const loadPromise = loadLoginShellEnvironment(createEnvironment(WAIT_FOR_SIGNAL_FILE), {
      blockingMs: 0,
      timeoutMs: 200,
    });
    await expect(loadPromise).rejects.toThrow('/bin/bash timed out after 0.2 s');
  });
});
