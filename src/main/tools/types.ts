import type { ApprovalRequest } from '../../shared/api.ts';
import type { FileVersion, Image, ResultBody } from '../../shared/events.ts';
import type { ProcessRegistry } from '../workspace/process-tree.ts';

/** The session's full history, including compacted and archived events. The kernel implements it. */
export interface RecallSource {
  search(query: string): Promise<{ seq: number; type: string; excerpt: string }[]>;
  /** The full text of one event, or undefined when there is no such event. */
  read(seq: number): { text: string; images?: Image[] } | undefined;
}

export interface ToolContext {
  /** The workspace directory. */
  cwd: string;
  signal: AbortSignal;
  recall: RecallSource;
  /** Maximum length of a page from `read` or `recall`, so that it fits the context window without truncation. */
  maxPageCharacters: number;
  /** The `FileVersion` records of the content that the agent last read or wrote at `path`, newest first. */
  findSeenVersions(path: string): Promise<FileVersion[]>;
  processes: ProcessRegistry;
  /** The names of the credential variables that commands inherit. */
  passEnv: string[];
}

export type ToolExecutionResult = Pick<ResultBody, 'output' | 'images' | 'isError' | 'effects' | 'diff'>;

export interface PreparedToolCall {
  /** Set when the call needs the user's approval before `run`. */
  approvalRequest?: ApprovalRequest;
  /** Never throws: a failure is a result with `isError`. */
  run(): Promise<ToolExecutionResult>;
}
