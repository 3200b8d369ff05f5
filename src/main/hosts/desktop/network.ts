import { File } from 'node:buffer';
import { session } from 'electron';

// undici requires this global when it loads, and Electron before version 29 lacks it.
globalThis.File ??= File as typeof globalThis.File;

/**
 * Chromium evaluates the operating system's proxy settings, including PAC scripts. The request itself does not use
 * `net.fetch`, which supports neither the credentials in HTTPS_PROXY nor the authorities in NODE_EXTRA_CA_CERTS.
 */
export function resolveSystemProxy(url: string): Promise<string> {
  return session.defaultSession.resolveProxy(url);
}
