/** Accepts `/` and `\`, because a transcript can come from another operating system. */
function findLastSeparator(path: string): number {
  return Math.max(path.lastIndexOf('/'), path.lastIndexOf('\\'));
}

export function getBaseName(path: string): string {
  return path.slice(findLastSeparator(path) + 1);
}

/** Includes the trailing separator. Empty if `path` has no directory. */
export function getDirectory(path: string): string {
  return path.slice(0, findLastSeparator(path) + 1);
}

/** Returns `path` relative to `cwd` if it is inside `cwd`, and otherwise unchanged. */
export function toRelativePath(cwd: string | undefined, path: string): string {
  if (!cwd || !path.startsWith(cwd)) return path;
  return /[\\/]/.test(path.charAt(cwd.length)) ? path.slice(cwd.length + 1) : path;
}
