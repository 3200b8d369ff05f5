import { dirname, join } from 'node:path';

const quoteForShell = (path: string) => `'${path.replaceAll("'", "'\\''")}'`;

/** The cause and remedy of an exit during start-up, from Electron's standard error. */
export function explainStartupFailure(executable: string, stderr: string): string {
  if (stderr.includes('Running as root without --no-sandbox')) {
    return (
      "Electron could not start: Chromium's sandbox does not run as root.\n" +
      'Run Pleat as another user, or set ELECTRON_DISABLE_SANDBOX=1 to run it without the sandbox.'
    );
  }
  if (/SUID sandbox helper binary|No usable sandbox/.test(stderr)) {
    const helper = quoteForShell(join(dirname(executable), 'chrome-sandbox'));
    return (
      "Electron could not start: Chromium's sandbox needs user namespaces, which this system denies (on Ubuntu 24.04, " +
      'through AppArmor), or a setuid helper. To set up the helper, run this and start Pleat again:\n' +
      `  sudo chown root:root ${helper} && sudo chmod 4755 ${helper}`
    );
  }
  const library = /error while loading shared libraries: ([^:\s]+)/.exec(stderr)?.[1];
  if (library) return `Electron could not start: ${library} is missing. Install the system package that provides it.`;
  return 'Electron could not start.';
}
