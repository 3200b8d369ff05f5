import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

/** `npm test` needs only Node and bash, so a test that runs another program is skipped where it is not installed. */
export function isInstalled(program: string): boolean {
  const directories = (process.env.PATH ?? '').split(delimiter);
  return directories.some((directory) => [program, `${program}.exe`].some((name) => existsSync(join(directory, name))));
}
