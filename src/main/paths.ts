import { join, resolve } from 'node:path';
import envPaths from 'env-paths';

/** This file is two directories below the application root, both in the source and in the build. */
export const APP_DIR = resolve(import.meta.dirname, '..', '..');
export const RESOURCES_DIR = join(APP_DIR, 'resources');
export const RENDERER_DIR = join(APP_DIR, 'out', 'renderer');

/** The desktop app, the web host and the CLI resolve the same directory, so that they share sessions. */
export function resolveDataDirectory(override?: string): string {
  return resolve(override || process.env.PLEAT_DATA || envPaths('pleat', { suffix: '' }).data);
}
