import { existsSync, realpathSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
import { APP_DIR, resolveDataDirectory } from '../../paths.ts';
import type { CommonFlags } from './flags.ts';

const IS_WINDOWS = process.platform === 'win32';

/** A shell command that continues `session` from any directory, with the same data directory and model flags. */
export function formatResumeCommand(session: string, flags: CommonFlags): string {
  const options = {
    '--session': session,
    // PLEAT_DATA may have been set for this invocation only.
    '--data': flags.data || process.env.PLEAT_DATA ? resolveDataDirectory(flags.data) : undefined,
    '--model': flags.model,
    '--base-url': flags.baseUrl,
    '--summarizer': flags.summarizer,
    '--window': flags.window,
    '--effort': flags.effort,
  };
  const args = Object.entries(options).flatMap(([name, value]) => (value === undefined ? [] : [name, String(value)]));
  const program = isInstalledOnPath()
    ? ['pleat']
    : [process.execPath, ...process.execArgv, ...process.argv.slice(1, 2)];
  return [...program, 'run', ...args, 'PROMPT'].map(quoteArgument).join(' ');
}

/** Whether `pleat` in the user's shell starts this installation. */
function isInstalledOnPath(): boolean {
  const executable = (process.env.PATH ?? '')
    .split(delimiter)
    // npx and npm scripts add `node_modules/.bin` only for their own child process.
    .filter((directory) => isAbsolute(directory) && !directory.endsWith(join('node_modules', '.bin')))
    .map((directory) => join(directory, IS_WINDOWS ? 'pleat.cmd' : 'pleat'))
    .find(existsSync);
  if (!executable) return false;
  // On Windows, npm installs a batch file instead of a symbolic link.
  return IS_WINDOWS || realpathSync(executable) === realpathSync(join(APP_DIR, 'bin', 'pleat.js'));
}

function quoteArgument(argument: string): string {
  if (IS_WINDOWS) return /^[\w.:/\\-]+$/.test(argument) ? argument : `"${argument.replaceAll('"', '""')}"`;
  return /^[\w.:/@-]+$/.test(argument) ? argument : `'${argument.replaceAll("'", "'\\''")}'`;
}
