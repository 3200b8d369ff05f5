import type { GitFact } from '../../../shared/facts.ts';
import { formatCount } from '../../../shared/text.ts';
import { toRelativePath } from '../facts/paths.ts';
import { isOpenTask } from '../facts/task-reducer.ts';
import {
  createListRenderer,
  estimateLineTokens,
  MAX_VALUE_LENGTH,
  quoteValue,
  type SectionInput,
  type SectionRenderer,
} from './appendix-section.ts';

const MAX_CLOSED_TASKS = 10;
const MAX_UNCOMMITTED_FILES = 30;
const MAX_COMMITS = 3;
/** Applies separately to pushes and to pull requests. */
const MAX_PUBLICATIONS = 2;

/** The agent may have finished a task without updating its list, so the heading attributes and dates it. */
export function createTaskRenderer({ facts, cutPoint, formatCitation }: SectionInput): SectionRenderer {
  const { tasks } = facts;
  const closedTasks = tasks.filter((task) => !isOpenTask(task));
  const recentlyClosedTasks = closedTasks.filter(({ seq }) => seq > cutPoint).slice(-MAX_CLOSED_TASKS);
  const items = [...tasks.filter(isOpenTask), ...recentlyClosedTasks].map(({ status, title }) =>
    [MAX_VALUE_LENGTH, MAX_VALUE_LENGTH / 4].map(
      (maxLength) => `- ${status.replace('_', ' ')}: ${quoteValue(title, maxLength)}`,
    ),
  );
  const unlistedCount = closedTasks.length - recentlyClosedTasks.length;
  if (items.length === 0 && unlistedCount > 0) {
    const line = `The agent's own task list has ${formatCount(unlistedCount, 'closed task')}, and no open one.`;
    return (maxTokens) => ({ text: estimateLineTokens(line) <= maxTokens ? line : '', omittedCount: 0 });
  }
  if (unlistedCount > 0) items.push([`- not listed: ${formatCount(unlistedCount, 'closed task')}`]);

  const updatedAt = Math.max(0, ...tasks.map(({ seq }) => seq));
  const laterInputCount = facts.said.recent.filter((seq) => seq > updatedAt).length;
  const age = laterInputCount > 0 ? `, ${formatCount(laterInputCount, 'user message')} ago` : '';
  const heading = `The agent's own task list, unverified, as it last updated it${formatCitation(updatedAt)}${age}:`;
  return createListRenderer(heading, items);
}

export function createProcessRenderer({ facts, formatCitation }: SectionInput): SectionRenderer {
  const items = facts.processes.toReversed().map(({ id, command, log, seq }) =>
    [MAX_VALUE_LENGTH, MAX_VALUE_LENGTH / 4].map((maxLength) => {
      const logSuffix = log ? `, log ${quoteValue(log, MAX_VALUE_LENGTH * 2)}` : '';
      return `- id ${quoteValue(id)}: ${quoteValue(command, maxLength)}${logSuffix}${formatCitation(seq)}`;
    }),
  );
  return createListRenderer('Background commands, running when last seen:', items);
}

export function createGitRenderer({ facts, formatCitation }: SectionInput): SectionRenderer {
  const { git, cwd, files } = facts;
  if (!git) return createListRenderer('', []);
  const changedPaths = new Set(files.filter(({ change }) => change !== 'read').map(({ path }) => path));
  const otherPaths = git.uncommitted.filter(({ path }) => !changedPaths.has(path));
  const formatOtherFiles = (maxCount: number) => {
    const names = otherPaths.slice(0, maxCount).map(({ path }) => quoteValue(toRelativePath(cwd, path)));
    const omittedCount = otherPaths.length + git.more - names.length;
    const parts = [names.join(', '), omittedCount > 0 && formatCount(omittedCount, 'unlisted file')];
    return `- other uncommitted files: ${parts.filter(Boolean).join(' and ')}`;
  };
  const items = [
    ...formatHead(git, cwd),
    ...(otherPaths.length + git.more > 0 ? [[MAX_UNCOMMITTED_FILES, 5, 0].map(formatOtherFiles)] : []),
    ...(git.pullRequests ?? [])
      .slice(0, MAX_PUBLICATIONS)
      .map(({ url, seq }) => [`- pull request ${quoteValue(url)}${formatCitation(seq)}`]),
    ...(git.pushes ?? [])
      .slice(0, MAX_PUBLICATIONS)
      .map(({ remote, branch, seq }) => [
        `- pushed ${quoteValue(branch)} to ${quoteValue(remote)}${formatCitation(seq)}`,
      ]),
    ...git.commits.slice(0, MAX_COMMITS).map((commit) => [`- commit ${quoteValue(commit, MAX_VALUE_LENGTH / 2)}`]),
  ];
  const origin = git.isInferred ? 'as commands last printed it' : 'as last observed';
  return createListRenderer(`Git, ${origin}${formatCitation(git.seq)}:`, items);
}

/** In an inferred state, an empty field is unknown, so it is omitted. */
function formatHead({ branch, head, root, isInferred }: GitFact, cwd: string | undefined): string[][] {
  const line = [
    branch ? `branch ${quoteValue(branch)}` : !isInferred && 'no branch',
    head ? `HEAD ${quoteValue(head.slice(0, 12))}` : !isInferred && 'no commit yet',
  ]
    .filter(Boolean)
    .join(', ');
  const worktree = root && root !== cwd && !isInferred ? `, worktree ${quoteValue(root)}` : '';
  return line ? [[`- ${line}${worktree}`, `- ${line}`]] : [];
}
