import { readlink, realpath } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { PleatError } from '../../shared/errors.ts';

/** The limit of Linux, which is the highest of the three systems. */
const MAX_LINKS = 40;

/** Like `realpath`, which also normalizes letter case, but the last components of `path` need not exist. */
export async function resolveLinks(path: string, links = { remaining: MAX_LINKS }): Promise<string> {
  const realPath = await realpath(path).catch(() => undefined);
  if (realPath !== undefined || dirname(path) === path) return realPath ?? path;
  const directory = await resolveLinks(dirname(path), links);
  const entry = join(directory, basename(path));
  const target = await readlink(entry).catch(() => undefined);
  if (target === undefined) return entry;
  if (links.remaining-- === 0) throw new PleatError('input', `${path} has a loop of symbolic links.`);
  return resolveLinks(resolve(directory, target), links);
}
