import type { GitState } from '../../../shared/events.ts';

/** The file changes that two consecutive git states show. It misses a change that was committed in between. */
export function findGitChanges(previous: GitState, state: GitState): GitState['uncommitted'] {
  const previousFiles = new Map(previous.uncommitted.map((file) => [file.path, file]));
  const changes = state.uncommitted.flatMap((file): GitState['uncommitted'] => {
    const previousFile = previousFiles.get(file.path);
    // If the previous list was truncated, a file that it omitted may already have been dirty.
    if (!previousFile) return previous.more === 0 ? [file] : [];
    if (previousFile.stamp === file.stamp) return [];
    return [{ ...file, change: file.change === 'created' ? 'modified' : file.change }];
  });
  if (state.head === previous.head && state.more === 0) {
    // With no commit in between, a file that is clean again was reverted or removed.
    const dirtyPaths = new Set(state.uncommitted.map(({ path }) => path));
    for (const file of previous.uncommitted.filter(({ path }) => !dirtyPaths.has(path))) {
      changes.push({ ...file, change: file.change === 'created' ? 'deleted' : 'modified' });
    }
  }
  return changes;
}
