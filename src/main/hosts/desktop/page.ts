import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { app, protocol } from 'electron';
import { lookup } from 'mrmime';
import { RENDERER_DIR } from '../../paths.ts';
import { SECURITY_HEADERS } from '../security-headers.ts';

/** A custom scheme gives the page its own origin. With `file:`, it could read local files. */
const SCHEME = 'pleat';
const DEV_SERVER_URL = app.isPackaged ? undefined : process.env.ELECTRON_RENDERER_URL;
/** Matches the paths of the build output, and excludes path traversal. */
const ASSET_PATH_PATTERN = /^\/(?:assets\/)?\w[\w.-]*$/;

export const PAGE_URL = `${DEV_SERVER_URL ?? `${SCHEME}://app`}/`;

export function isAppPageUrl(url: string | undefined): boolean {
  return url?.startsWith(PAGE_URL) ?? false;
}

export function registerAppScheme(): void {
  protocol.registerSchemesAsPrivileged([
    { scheme: SCHEME, privileges: { standard: true, secure: true, codeCache: true } },
  ]);
}

export function servePage(): void {
  protocol.handle(SCHEME, async ({ url }) => {
    const { pathname } = new URL(url);
    const file = pathname === '/' ? '/index.html' : pathname;
    const content =
      isAppPageUrl(url) &&
      ASSET_PATH_PATTERN.test(file) &&
      (await readFile(join(RENDERER_DIR, file)).catch(() => null));
    if (!content) return new Response('Not found', { status: 404 });
    return new Response(content, { headers: { ...SECURITY_HEADERS, 'Content-Type': lookup(file) ?? 'text/plain' } });
  });
}
