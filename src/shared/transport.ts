import type { Push } from './api.ts';
import type { Bridge, Host, HostPush } from './bridge.ts';
import { type ErrorCode, getErrorMessage, PleatError } from './errors.ts';

/** Neither IPC nor JSON preserves an error's class, so an error is serialized as data. */
export type RpcResponse<T = unknown> = { value: T } | { error: { code: ErrorCode; message: string } };

export async function toRpcResponse<T>(operation: () => Promise<T>): Promise<RpcResponse<T>> {
  try {
    return { value: await operation() };
  } catch (error) {
    return { error: { code: error instanceof PleatError ? error.code : 'failed', message: getErrorMessage(error) } };
  }
}

export function fromRpcResponse<T>(response: RpcResponse<T>): T {
  if ('error' in response) throw new PleatError(response.error.code, response.error.message);
  return response.value;
}

/** The RPC methods that the renderer calls on a host. */
export interface KernelCalls {
  call(method: string, input: unknown): Promise<RpcResponse>;
}

/** The RPC methods that a host calls on the renderer. */
export interface WindowCalls {
  push(message: Push | HostPush): void;
}

/** The object that the preload script exposes as `window.pleat`. */
export interface Preload extends KernelCalls, Pick<Bridge, 'subscribe'> {
  getFilePath(file: File): string;
  pickDirectory(): Promise<RpcResponse<string | null>>;
  clearLocalStorage(): Promise<RpcResponse<void>>;
  saveExport(...args: Parameters<Host['saveExport']>): Promise<RpcResponse<void>>;
}

export const CHANNELS = {
  call: 'pleat:call',
  push: 'pleat:push',
  pickDirectory: 'pleat:pick-directory',
  clearLocalStorage: 'pleat:clear-local-storage',
  saveExport: 'pleat:save-export',
} as const;

/** The renderer's connection to a host. */
export type HostConnection = KernelCalls & Omit<Bridge, 'api'>;
