import { closeSync, openSync } from 'node:fs';

interface SharedDescriptor {
  userCount: number;
  descriptor?: number;
}

const descriptorsByFileId = new Map<string | undefined, SharedDescriptor>();

/**
 * A descriptor of a database file, for access that bypasses SQLite. Closing any descriptor of a file releases all
 * POSIX locks of the process on it, SQLite's included. So it is shared, and closed after the last connection.
 * Only the main thread may use it: a worker's descriptors are closed when the worker exits.
 */
export class RawFile {
  readonly #path: string;
  readonly #fileId: string | undefined;
  readonly #shared: SharedDescriptor;

  constructor(path: string, fileId: string | undefined) {
    this.#path = path;
    this.#fileId = fileId;
    this.#shared = descriptorsByFileId.get(fileId) ?? { userCount: 0 };
    this.#shared.userCount++;
    descriptorsByFileId.set(fileId, this.#shared);
  }

  getDescriptor(): number {
    this.#shared.descriptor ??= openSync(this.#path, 'r+');
    return this.#shared.descriptor;
  }

  release(): void {
    if (--this.#shared.userCount > 0) return;
    descriptorsByFileId.delete(this.#fileId);
    if (this.#shared.descriptor !== undefined) closeSync(this.#shared.descriptor);
  }
}
