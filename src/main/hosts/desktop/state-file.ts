import { readFileSync } from 'node:fs';
import type { z } from 'zod';
import { writeFileAtomic } from '../../workspace/atomic-write.ts';

let pendingWrites = Promise.resolve();

/** Undefined at the first start, and for a damaged file, which the next write replaces. */
export function readStateFile<State>(path: string, schema: z.ZodType<State>): State | undefined {
  try {
    return schema.parse(JSON.parse(readFileSync(path, 'utf8')));
  } catch {
    return undefined;
  }
}

/** Writes run in call order. An error is only logged: a full disk must not keep the window from closing. */
export function writeStateFile(path: string, state: unknown): Promise<void> {
  pendingWrites = pendingWrites.then(() => writeFileAtomic(path, JSON.stringify(state))).catch(console.error);
  return pendingWrites;
}

/** Awaited before the process exits. */
export function flushStateFiles(): Promise<void> {
  return pendingWrites;
}
