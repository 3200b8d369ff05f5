import type { Facts, FileFact } from '../../../shared/facts.ts';
import { truncateText } from '../../../shared/text.ts';
import { getBaseName, getDirectory, toRelativePath } from '../facts/paths.ts';
import { maskSecrets } from '../facts/secrets.ts';
import {
  createListRenderer,
  estimateLineTokens,
  joinSection,
  MAX_VALUE_LENGTH,
  type SectionInput,
  type SectionRenderer,
} from './appendix-section.ts';
import { quoteJson } from './markup.ts';

const MAX_READ_FILES = 15;
const SKILL_PATH = /[\\/]SKILL\.md$/;
const MAX_FOUND_FILES = 10;
/** More names than fit in the largest appendix. */
const MAX_CHANGED_FILES = 2500;
/** After this many steps `findMaxCount` uses bisection, which bounds its running time. */
const MAX_INTERPOLATION_STEPS = 6;

/** In the order of rendering. */
const HEADINGS = {
  uncommitted: 'Files changed, uncommitted:',
  afterLastCommit: 'Files changed after the last commit, so probably uncommitted:',
  unknown: 'Files changed:',
  beforeLastCommit: 'Files changed before the last commit, which may include them:',
  clean: 'Files changed, with nothing left to commit (committed, reverted or ignored):',
};

/** `path`, `directory` and `name` are masked, and quoted where necessary. `label` is the kind of change. */
type FileEntry = Pick<FileFact, 'change' | 'path'> & {
  state: keyof typeof HEADINGS;
  label: string;
  directory: string;
  name: string;
};

/**
 * As the budget shrinks, the renderer omits directories, then committed files, then the oldest files. `nameTokens` is
 * the size of the list with names only.
 */
export function createChangedFileRenderer({ facts }: SectionInput): { render: SectionRenderer; nameTokens: number } {
  const files = facts.files.filter(({ change }) => change !== 'read').sort((a, b) => b.seq - a.seq);
  const getState = createStateResolver(facts);
  const entries = files
    .toSorted((a, b) => Number(getState(a) === 'clean') - Number(getState(b) === 'clean'))
    .slice(0, MAX_CHANGED_FILES)
    .map((file) => createFileEntry(file, getState(file), facts.cwd));
  const renderGroups = (listedEntries: FileEntry[], format: (group: FileEntry[]) => string[]) =>
    Object.entries(HEADINGS)
      .map(([state, heading]) => joinSection(heading, format(listedEntries.filter((entry) => entry.state === state))))
      .filter(Boolean)
      .join('\n');
  const renderNames = (count: number) => renderGroups(removeMovedFiles(entries.slice(0, count)), formatByChange);
  const allNames = renderNames(entries.length);
  const nameTokens = estimateLineTokens(allNames);
  const withDirectories = renderGroups(entries, formatByDirectory);
  const render: SectionRenderer = (maxTokens) => {
    const text = [withDirectories, allNames].find((variant) => estimateLineTokens(variant) <= maxTokens);
    if (text !== undefined) return { text, omittedCount: files.length - entries.length };
    const count = findMaxCount(entries.length, maxTokens, (count) => estimateLineTokens(renderNames(count)));
    return { text: renderNames(count), omittedCount: files.length - count };
  };
  return { render, nameTokens };
}

/** Whole paths only: from a name alone, a model guesses the directory. Reads in the recent messages are not repeated. */
export function createReadFileRenderer({ facts, cutPoint }: SectionInput): SectionRenderer {
  const files = facts.files.filter(({ change, seq }) => change === 'read' && seq <= cutPoint);
  const paths = files.sort((a, b) => b.seq - a.seq).map(({ path }) => path);
  const otherPaths = paths.filter((path) => !SKILL_PATH.test(path));
  return createListRenderer(
    'Files last read:',
    formatPaths(otherPaths.slice(0, MAX_READ_FILES), facts.cwd),
    otherPaths.length,
  );
}

/** A skill's instructions apply to later work, so its path is listed however many files were read since. */
export function createSkillRenderer({ facts, cutPoint }: SectionInput): SectionRenderer {
  const files = facts.files.filter(
    ({ change, path, seq }) => change === 'read' && seq <= cutPoint && SKILL_PATH.test(path),
  );
  const paths = files.sort((a, b) => b.seq - a.seq).map(({ path }) => path);
  return createListRenderer('Skills loaded. Read one again before work that it covers:', formatPaths(paths, facts.cwd));
}

/** `paths` are as a tool printed them. Those of files that were read or changed are in other sections. */
export function createFoundFileRenderer({ facts }: SectionInput, paths: string[]): SectionRenderer {
  const isKnown = (path: string) => facts.files.some((file) => file.path === path || file.path.endsWith(`/${path}`));
  const newPaths = paths.filter((path) => !isKnown(path)).slice(0, MAX_FOUND_FILES);
  return createListRenderer('Files last found, and not read since:', formatPaths(newPaths, facts.cwd));
}

function formatPaths(paths: string[], cwd: string | undefined): string[][] {
  return paths.map((path) => [`- ${quotePath(maskSecrets(toRelativePath(cwd, path)))}`]);
}

function createStateResolver({ git }: Facts): (file: FileFact) => FileEntry['state'] {
  const uncommittedPaths = new Set(git?.uncommitted.map(({ path }) => path));
  return ({ path, seq }) => {
    if (!git) return 'unknown';
    if (git.isInferred) {
      if (git.lastCommitSeq === undefined) return 'unknown';
      return seq > git.lastCommitSeq ? 'afterLastCommit' : 'beforeLastCommit';
    }
    if (toRelativePath(git.root, path) === path) return 'unknown';
    // The git state is observed after every command, so no commit follows a change that is newer.
    if (uncommittedPaths.has(path) || seq > git.seq) return 'uncommitted';
    return git.more > 0 ? 'unknown' : 'clean';
  };
}

function createFileEntry(file: FileFact, state: FileEntry['state'], cwd: string | undefined): FileEntry {
  const relativePath = maskSecrets(toRelativePath(cwd, file.path));
  return {
    change: file.change,
    state,
    label: file.isChangedByUser ? `${file.change} by the user` : file.isRestored ? 'restored from git' : file.change,
    path: quotePath(relativePath),
    directory: quotePath(getDirectory(relativePath) || './'),
    name: quotePath(getBaseName(relativePath)),
  };
}

function quotePath(path: string): string {
  return /^[\p{L}\p{N}_.@+/-]{1,200}$/u.test(path) ? path : quoteJson(truncateText(path, MAX_VALUE_LENGTH));
}

function formatByDirectory(files: FileEntry[]): string[] {
  const groups = Map.groupBy(files, ({ label, directory }) => `${label} in ${directory}`);
  return Array.from(groups, ([groupLabel, [first, ...others]]) =>
    others.length === 0
      ? `- ${first?.label}: ${first?.path}`
      : `- ${groupLabel}: ${[first, ...others].map((file) => file?.name).join(', ')}`,
  );
}

function formatByChange(files: FileEntry[]): string[] {
  const groups = Map.groupBy(files, ({ label }) => label);
  return Array.from(
    groups,
    ([label, group]) => `- ${label}: ${[...new Set(group.map(({ name }) => name))].join(', ')}`,
  );
}

/** Without its directory, the old path of a moved file would imply that the file no longer exists. */
function removeMovedFiles(files: FileEntry[]): FileEntry[] {
  const existingNames = new Set(files.filter(({ change }) => change !== 'deleted').map(({ name }) => name));
  return files.filter(({ change, name }) => change !== 'deleted' || !existingNames.has(name));
}

/**
 * Interpolation search for a count below `totalCount` that fits in `maxTokens` while the next count does not. The size
 * is not monotonic, because a moved file's new path removes its old one from the list. Another search order can
 * therefore return another count.
 */
function findMaxCount(totalCount: number, maxTokens: number, measureTokens: (count: number) => number): number {
  let [low, high] = [0, totalCount];
  for (let step = 0; high - low > 1; step++) {
    const lowTokens = measureTokens(low);
    const fraction = step < MAX_INTERPOLATION_STEPS ? (maxTokens - lowTokens) / (measureTokens(high) - lowTokens) : 0.5;
    const count = low + Math.max(1, Math.floor((high - low) * fraction));
    if (measureTokens(count) <= maxTokens) low = count;
    else high = count;
  }
  return low;
}
