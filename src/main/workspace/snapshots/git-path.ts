import { isUtf8 } from 'node:buffer';
import { isAbsolute, relative, sep } from 'node:path';

/** A relative path with `/` separators, with one Latin-1 character per byte, so that any file name round-trips. */
export type GitPath = string;

export const toBytes = (text: GitPath) => Buffer.from(text, 'latin1');

/** Undefined when the absolute `path` is outside `root`. Empty when it is `root`. */
export function toGitPath(root: string, path: string): GitPath | undefined {
  const relativePath = relative(root, path);
  if (isAbsolute(relativePath) || relativePath.split(sep)[0] === '..') return undefined;
  return Buffer.from(relativePath.replaceAll(sep, '/')).toString('latin1');
}

/** The absolute path, for the `fs` functions. */
export function toFileSystemPath(root: string, path: GitPath): Buffer {
  return Buffer.concat([Buffer.from(root + sep), toBytes(path)]);
}

/** In a name that is not UTF-8, each non-ASCII byte becomes `%XX`, so that distinct names stay distinct. */
export function decodeGitPath(path: GitPath): string {
  const escapeByte = (character: string) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`;
  const decodeName = (name: string) =>
    isUtf8(toBytes(name)) ? toBytes(name).toString() : name.replace(/[\x80-\xff]/g, escapeByte);
  return path.split('/').map(decodeName).join('/');
}
