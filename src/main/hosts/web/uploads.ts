import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import type { IncomingMessage } from 'node:http';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { finished } from 'node:stream/promises';
import { getErrorMessage, PleatError } from '../../../shared/errors.ts';
import { sliceAtCodePoints } from '../../../shared/text.ts';

/** Much larger than any real transcript. */
const MAX_UPLOAD_GIB = 2;
/** Keeps the file name below 255 bytes, at four bytes per character. */
const MAX_NAME_LENGTH = 60;

/** A browser does not expose a file's path, so the file is copied to a private directory until it is imported. */
export class UploadStore {
  readonly #paths = new Set<string>();

  async receiveFile(request: IncomingMessage, name: string): Promise<string> {
    // Node reads at most Content-Length bytes of the body.
    const byteCount = Number(request.headers['content-length']);
    if (!(byteCount <= MAX_UPLOAD_GIB * 2 ** 30)) {
      throw new PleatError('input', `An upload must have a Content-Length header of at most ${MAX_UPLOAD_GIB} GiB.`);
    }
    const sanitizedName = sliceAtCodePoints(name, name.length - MAX_NAME_LENGTH).replace(
      /^\.+|[\p{Cc}\\/:*?"<>|]/gu,
      '_',
    );
    let path: string | undefined;
    try {
      path = join(await mkdtemp(join(tmpdir(), 'pleat-upload-')), sanitizedName || 'transcript');
      this.#paths.add(path);
      await writeFile(path, request.iterator({ destroyOnReturn: false }), { mode: 0o600 });
      return path;
    } catch (error) {
      await this.deleteFile(path);
      // A browser reads no response until it has sent the whole body.
      await finished(request.resume());
      throw new PleatError('failed', `Cannot copy ${sanitizedName} to ${tmpdir()} (${getErrorMessage(error)}).`, {
        cause: error,
      });
    }
  }

  /** Does nothing to a path that is not an upload. */
  async deleteFile(path: unknown): Promise<void> {
    if (typeof path !== 'string' || !this.#paths.delete(path)) return;
    await rm(dirname(path), { recursive: true, force: true });
  }

  async close(): Promise<void> {
    await Promise.all([...this.#paths].map((path) => this.deleteFile(path)));
  }
}
