import { dirname, isAbsolute, join, resolve } from 'node:path';
import { z } from 'zod';
import type { ApprovalRequest } from '../../shared/api.ts';
import { isIgnoredByGit } from '../workspace/git.ts';
import { toPlainText } from '../workspace/output.ts';
import { findRepositoryRoot } from '../workspace/repository-root.ts';
import {
  createReadApprovalRequest,
  type ResolvedPath,
  resolveToolPath,
  statIfExists,
} from '../workspace/resolve-path.ts';
import { isGitConfig, isSecretFile } from '../workspace/secret-files.ts';
import { createSearchScope, listUnignoredFiles, runRipgrep, type SearchScope } from './ripgrep.ts';
import { defineTool, formatTruncatedList } from './tool.ts';

const MAX_MATCHES = 200;
const MAX_FILES = 500;
/** A longer line is truncated to this many bytes, starting `LEADING_BYTES` before the match. */
const EXCERPT_BYTES = 300;
const LEADING_BYTES = 100;
/** Bounds the memory for one matching line. It is much larger than a minified bundle. */
const MAX_LINE_BYTES = 20_000_000;
const MATCH_FLAGS = ['--with-filename', '--line-number', '--column', '--crlf', `--max-columns=${MAX_LINE_BYTES}`];
const LINE_FEED = 0x0a;
/** These are ignored because they are installed, and not because they are private. */
const DEPENDENCY_DIRECTORY = /(?:^|[\\/])(?:node_modules|vendor|site-packages|\.?venv)(?:[\\/]|$)/;

export const grepTool = defineTool({
  name: 'grep',
  description: 'Search file contents by regex.',
  input: z.object({ pattern: z.string(), path: z.string().optional(), glob: z.string().optional() }),
  kind: 'search',
  subjectArgument: 'pattern',
  isReadOnly: true,
  async prepare({ pattern, path = '.', glob }, context) {
    const resolvedPath = await resolveToolPath(context.cwd, path);
    const run = async () => {
      const scope = await createSearchScope(resolvedPath, context);
      const matches: { file: string; line: string }[] = [];
      for await (const match of findMatches(pattern, glob, scope)) {
        const isSecret = isSecretFile(match.file) || isGitConfig(resolve(context.cwd, match.file));
        if ((resolvedPath.isSecret || !isSecret) && matches.push(match) > MAX_MATCHES) break;
      }
      const lines = matches.sort((a, b) => a.file.localeCompare(b.file)).map(({ file, line }) => `${file}:${line}`);
      const output = formatTruncatedList(lines, context, MAX_MATCHES, 'Narrow the pattern, path or glob.');
      return { output: output || 'No matches. Ignored, binary and secret files are not searched.' };
    };
    const approvalRequest =
      createReadApprovalRequest(resolvedPath, 'Search') ?? (await getIgnoredRootApproval(resolvedPath, context.cwd));
    return { approvalRequest, run };
  },
});

export const globTool = defineTool({
  name: 'glob',
  description: 'List files matching a pattern such as **/*.ts.',
  input: z.object({ pattern: z.string(), path: z.string().optional() }),
  kind: 'search',
  subjectArgument: 'pattern',
  isReadOnly: true,
  async prepare({ pattern, path = '.' }, context) {
    // For an absolute `pattern`, the search directory is the part before its first wildcard.
    const baseDirectory = isAbsolute(pattern) ? dirname(`${pattern.split(/[*?[{]/, 1)[0]}_`) : undefined;
    const relativePattern = baseDirectory
      ? `/${pattern.slice(baseDirectory.length).replace(/^[\\/]/, '')}`
      : pattern.replace(/^\.\//, '/');
    const resolvedPath = await resolveToolPath(context.cwd, baseDirectory ?? path);
    const run = async () => {
      const scope = await createSearchScope(resolvedPath, context);
      const unignoredFiles = await listUnignoredFiles(scope);
      const files: string[] = [];
      for await (const bytes of runRipgrep(['--files', `--glob=${relativePattern}`], scope)) {
        const file = bytes.toString();
        if (unignoredFiles.has(file) && files.push(join(scope.displayPath, file)) > MAX_FILES) break;
      }
      const output = formatTruncatedList(files.sort(), context, MAX_FILES, 'Narrow the pattern or path.');
      return { output: output || 'No files match. Ignored files are not listed.' };
    };
    return { approvalRequest: createReadApprovalRequest(resolvedPath, 'List'), run };
  },
});

/** Ripgrep applies no ignore rule to the directory that it is given, so searching an ignored one needs approval. */
async function getIgnoredRootApproval(root: ResolvedPath, cwd: string): Promise<ApprovalRequest | undefined> {
  if (root.displayPath === '.' || DEPENDENCY_DIRECTORY.test(root.displayPath)) return undefined;
  if (!(await statIfExists(root))?.isDirectory() || !(await isIgnoredByGit(cwd, root.displayPath))) return undefined;
  // In a workspace that an enclosing repository ignores, every directory is ignored.
  if (findRepositoryRoot(cwd) !== cwd && (await isIgnoredByGit(cwd, '.'))) return undefined;
  const grant = { key: `Search:${root.realPath}`, label: `Searching ${root.displayPath}` };
  return { kind: 'secret', title: `Search ${root.displayPath}, which git ignores`, grant };
}

async function* findMatches(pattern: string, glob: string | undefined, scope: SearchScope) {
  const unignoredFiles = glob ? await listUnignoredFiles(scope) : undefined;
  const args = [...MATCH_FLAGS, ...(glob ? [`--glob=${glob}`] : []), `--regexp=${pattern}`];
  let file: string | undefined;
  // Each record contains the matching line of the previous path, followed by the next path.
  for await (const record of runRipgrep(args, scope)) {
    if (file !== undefined && (!unignoredFiles || unignoredFiles.has(file))) {
      yield { file: join(scope.displayPath, file), line: formatMatch(record.subarray(0, record.indexOf(LINE_FEED))) };
    }
    file = record.toString('utf8', record.lastIndexOf(LINE_FEED) + 1);
  }
}

/** Converts ripgrep's `LINE:COLUMN:TEXT` to `LINE:TEXT`, where a long text is truncated around the match. */
function formatMatch(record: Buffer): string {
  const [prefix = '', lineNumber, column] = /^(\d+):(\d+):/.exec(record.toString('latin1', 0, 48)) ?? [];
  const line = record.subarray(prefix.length);
  const isContinuationByte = (index: number) => ((line[index] ?? 0) & 0xc0) === 0x80;
  let start = Math.max(0, Math.min(Number(column) - 1 - LEADING_BYTES, line.length - EXCERPT_BYTES));
  while (isContinuationByte(start)) start++;
  let end = start + EXCERPT_BYTES;
  while (end > start && isContinuationByte(end)) end--;
  const text = toPlainText(line.toString('utf8', start, end)).replaceAll('\n', '␍');
  return `${lineNumber}:${start > 0 ? '…' : ''}${text}${end < line.length ? '…' : ''}`;
}
