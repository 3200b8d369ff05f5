import { posix } from 'node:path';
import { type CommandRun, isAbsolute, listCommandRuns } from '../../../shared/command-runs.ts';
import type { LedgerEvent } from '../../../shared/events.ts';
import { getEffects } from './reducer-utils.ts';

export interface CommandLineRuns {
  command: string;
  runs: CommandRun[];
  output: string;
}

/** Joins with `/` on every platform, so that the paths of one transcript can be compared. */
export function resolvePath(directory: string | undefined, path: string): string {
  const joinedPath = isAbsolute(path) || !directory ? path : `${directory}/${path}`;
  return posix.normalize(joinedPath.replaceAll('\\', '/')).replace(/(?<=.)\/$/, '');
}

/** Parses the `command` effects of `event` whose command line matches `filter`. */
export function listEffectRuns(event: LedgerEvent, sessionCwd: string | undefined, filter?: RegExp): CommandLineRuns[] {
  return getEffects(event).flatMap((effect) => {
    if (effect.kind !== 'command' || filter?.test(effect.command) === false) return [];
    const eventText =
      event.type === 'result' ? (event.fullOutput ?? event.output) : event.type === 'user' && event.text;
    const output = effect.output ?? (eventText || '');
    const directory = effect.cwd ?? sessionCwd;
    const cwd = directory && resolvePath(undefined, directory);
    return { command: effect.command, runs: listCommandRuns({ ...effect, cwd, output }, resolvePath), output };
  });
}
