import type { Api, Push } from './api.ts';
import type { Command } from './commands.ts';

/** Messages from a host to the renderer, in addition to the kernel's pushes. */
export type HostPush =
  | { kind: 'command'; command: Command }
  /** The user clicked a notification. */
  | { kind: 'open'; session: string; checkpoint: number }
  /** The web host's connection was lost or restored. */
  | { kind: 'connection'; isConnected: boolean };

/** The operations that differ between the desktop host and the web host. */
export interface Host {
  kind: 'desktop' | 'web';
  /** A path at which the kernel can read a chosen or dropped file. */
  getFilePath(file: File): Promise<string>;
  /** Null when cancelled. A browser has no such dialog, so there the user types the path. */
  pickDirectory?(): Promise<string | null>;
  /** Removes the backing files of localStorage. Undefined in a browser, whose profile Pleat cannot access. */
  clearLocalStorage?(): Promise<void>;
  /** Lets the user save an export. */
  saveExport(session: string, format: 'handoff' | 'jsonl'): Promise<void>;
}

/** The renderer's only interface to the kernel and the host. */
export interface Bridge {
  api: Api;
  host: Host;
  subscribe(listener: (push: Push | HostPush) => void): () => void;
}
