import type { FileChange } from '../events.ts';

export interface FileFact {
  path: string;
  /** A changed file never has the value `read`. */
  change: FileChange;
  edits: number;
  seq: number;
  /** Its last change was made outside the agent's steps. */
  isChangedByUser?: true;
  /** Its last change set it to a version in git. Known only in an import. */
  isRestored?: true;
  /** Its version in the first workspace snapshot, or null if it did not exist. With that version, it is not changed. */
  original?: string | null;
}

/** A change that a tool call or git reported, and that the next workspace snapshot confirms or retracts. */
export interface PendingFileChange {
  path: string;
  /** The first report says that the file already existed. */
  existed: boolean;
  /** The file's fact before the first report. */
  previous?: FileFact;
}

/** Present while workspace snapshots are the source of the changed files. */
export interface WorkspaceFact {
  directory: string;
  /** The newest tool result with a command that no workspace snapshot has followed. */
  pendingCommand?: number;
  pendingFiles: PendingFileChange[];
}

export interface FileFacts {
  files: FileFact[];
  workspace?: WorkspaceFact;
}
