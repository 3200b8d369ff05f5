import { isUtf8 } from 'node:buffer';
import { readFile } from 'node:fs/promises';
import type { ApprovalRequest } from '../../shared/api.ts';
import type { FileVersion } from '../../shared/events.ts';
import { formatNumber } from '../../shared/text.ts';
import { writeFileAtomic } from '../workspace/atomic-write.ts';
import { assertRegularFile, type ResolvedPath, resolveToolPath, statIfExists } from '../workspace/resolve-path.ts';
import { createUnifiedDiff } from './diff.ts';
import { ALL_LINES, findFirstUnseenLine, hashContent, MAX_CHANGEABLE_BYTES } from './file-version.ts';
import { createToolInputError } from './tool.ts';
import type { PreparedToolCall, ToolContext, ToolExecutionResult } from './types.ts';

export interface FileChangeOperation {
  verb: 'Write' | 'Edit';
  /** Returns the new content. `text` is undefined when the file does not exist. Throws on invalid input. */
  apply(text: string | undefined, resolvedPath: ResolvedPath): string;
}

interface ChangePlan {
  before: Buffer | undefined;
  after: Buffer;
  diff: string;
  version: FileVersion;
}

/**
 * Shared by `write` and `edit`: checks for lost updates, creates the diff for approval, and defers the write to `run`.
 */
export async function prepareChange(
  path: string,
  change: FileChangeOperation,
  context: ToolContext,
): Promise<PreparedToolCall> {
  const resolvedPath = await resolveToolPath(context.cwd, path);
  try {
    const plan = await planChange(resolvedPath, change, context);
    const approvalRequest = {
      ...createChangeApprovalRequest(resolvedPath, plan.before ? change.verb : 'Create', context.cwd),
      diff: plan.diff,
    };
    return { approvalRequest, run: () => applyChange(resolvedPath, plan) };
  } catch (error) {
    if (resolvedPath.isInWorkspace && !resolvedPath.isSecret) throw error;
    // The error message leaks information about the file's content, so it needs approval too.
    return {
      approvalRequest: createChangeApprovalRequest(resolvedPath, change.verb, context.cwd),
      run: () => Promise.reject(error),
    };
  }
}

async function planChange(
  resolvedPath: ResolvedPath,
  change: FileChangeOperation,
  context: ToolContext,
): Promise<ChangePlan> {
  const before = await readCurrentBytes(resolvedPath);
  if (before && (!isUtf8(before) || before.includes(0))) {
    throw createToolInputError(
      `${resolvedPath.displayPath} is not UTF-8 text, and this call would corrupt it. Change it with bash.`,
    );
  }
  const seenVersions = before ? await context.findSeenVersions(resolvedPath.path) : [];
  const isStale = before && seenVersions[0] && seenVersions[0].digest !== hashContent(before);
  if (isStale)
    throw createToolInputError(
      `${resolvedPath.displayPath} has changed since you read it, so it was not written. Read it again.`,
    );

  const text = before?.toString();
  const newText = change.apply(text, resolvedPath);
  const unseenLine = text ? findFirstUnseenLine(seenVersions) : null;
  const isFullReplacement = change.verb === 'Write';
  if (isFullReplacement && unseenLine !== null && newText !== text) {
    const advice = unseenLine === 1 ? 'Read it first' : `Read it from offset ${unseenLine}`;
    throw createToolInputError(
      `${resolvedPath.displayPath} has content that you have not read, so it was not written. ${advice}, or use edit.`,
    );
  }
  const after = Buffer.from(newText);
  const isFullySeen = isFullReplacement || unseenLine === null;
  return {
    before,
    after,
    diff: createUnifiedDiff(resolvedPath.displayPath, text ?? '', newText),
    version: { digest: hashContent(after), ...(isFullySeen && { seenLines: ALL_LINES }) },
  };
}

async function applyChange(
  resolvedPath: ResolvedPath,
  { before, after, diff, version }: ChangePlan,
): Promise<ToolExecutionResult> {
  const assertUnchanged = async () => {
    await resolvedPath.assertTargetUnchanged();
    if (isSameContent(await readCurrentBytes(resolvedPath), before)) return;
    throw createToolInputError(
      `${resolvedPath.displayPath} changed while this call waited, so it was not written. Read it again.`,
    );
  };
  await assertUnchanged();
  if (isSameContent(before, after)) return { output: `${resolvedPath.displayPath} already has this content.` };
  await writeFileAtomic(resolvedPath.realPath, after, { beforeCommit: assertUnchanged });
  return {
    output: `${before ? 'Changed' : 'Created'} ${resolvedPath.displayPath}.`,
    diff,
    effects: [{ kind: 'file', path: resolvedPath.path, change: before ? 'modified' : 'created', version }],
  };
}

const isSameContent = (first?: Buffer, second?: Buffer) => (first && second ? first.equals(second) : first === second);

async function readCurrentBytes(resolvedPath: ResolvedPath): Promise<Buffer | undefined> {
  const stats = await statIfExists(resolvedPath);
  if (!stats) return undefined;
  assertRegularFile(resolvedPath, stats);
  if (stats.size > MAX_CHANGEABLE_BYTES) {
    throw createToolInputError(
      `${resolvedPath.displayPath} is over the limit: ${formatNumber(stats.size)} bytes; the maximum is ${formatNumber(MAX_CHANGEABLE_BYTES)}. Change it with bash.`,
    );
  }
  return readFile(resolvedPath.realPath);
}

function createChangeApprovalRequest(resolvedPath: ResolvedPath, verb: string, cwd: string): ApprovalRequest {
  const kind = resolvedPath.isSecret ? 'secret' : resolvedPath.isInWorkspace ? 'write' : 'outside';
  const grant =
    kind === 'write' && !resolvedPath.canExecuteCode
      ? { key: `edits:${cwd}`, label: 'Edits in this workspace' }
      : { key: `edit:${resolvedPath.realPath}`, label: `Edits to ${resolvedPath.displayPath}` };
  return { kind, title: `${verb} ${resolvedPath.displayPath}`, grant };
}
