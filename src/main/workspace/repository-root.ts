import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** `directory`, then each of its ancestors up to `top` or to the root of the file system. */
export function listAncestors(directory: string, lastAncestor?: string): string[] {
  const parent = dirname(directory);
  return directory === lastAncestor || parent === directory
    ? [directory]
    : [directory, ...listAncestors(parent, lastAncestor)];
}

/** The top directory of the git work tree that holds `directory`, if there is one. */
export function findRepositoryRoot(directory: string): string | undefined {
  return listAncestors(directory).find((ancestor) => existsSync(join(ancestor, '.git')));
}
