import type { CheckFact } from '../../../shared/facts.ts';

/** The `tree` of a check whose command no workspace snapshot has followed yet. */
const PENDING_TREE = 'pending';

export type WorkspaceChange =
  /** A change that no workspace snapshot covers. Checks that ran before `seq` are stale, and stay so. */
  | { kind: 'edit'; seq: number }
  /** Files may have changed. The next workspace snapshot tells whether they did. */
  | { kind: 'unverified' }
  /** Like `unverified`, for the command in the tool result `seq`, whose own checks belong to the next snapshot. */
  | { kind: 'command'; seq: number }
  /** The first workspace snapshot. What changed before it is unknown. */
  | { kind: 'baseline'; tree: string }
  | {
      kind: 'snapshot';
      tree: string;
      hasChanges: boolean;
      hasWrites: boolean;
      /** It directly follows the agent's tool calls. */
      followsToolCalls: boolean;
      /** The newest change that it does not cover, as in `edit`. */
      editSeq: number;
    };

/** A check that has a `tree` is fresh exactly when the workspace is known to have that content. */
export function updateStaleness(check: CheckFact, change: WorkspaceChange): CheckFact {
  const { running } = check;
  const updated = selectCurrentRun(getUpdatedCheck(check, change), change);
  if (!running?.replaced) return updated;
  return { ...updated, running: { ...running, replaced: getUpdatedCheck(running.replaced, change) } };
}

/** Swaps `check` with its `oppositeRun` if only that one ran on the current content, as after a checkout and its return. */
function selectCurrentRun(check: CheckFact, change: WorkspaceChange): CheckFact {
  if (!check.oppositeRun) return check;
  const { oppositeRun: _, ...run } = check;
  const oppositeRun = getUpdatedCheck(check.oppositeRun, change);
  if (!run.tree || !oppositeRun.tree || run.tree === oppositeRun.tree) return run;
  const shouldSwap = change.kind === 'snapshot' && !oppositeRun.stale && !run.running;
  return shouldSwap ? { ...oppositeRun, oppositeRun: run } : { ...run, oppositeRun };
}

function getUpdatedCheck(check: CheckFact, change: WorkspaceChange): CheckFact {
  const knownTree = check.tree === PENDING_TREE ? undefined : check.tree;
  switch (change.kind) {
    case 'edit':
      return check.seq < change.seq ? setFreshness(check, true) : check;
    case 'unverified':
      return setFreshness(check, true, knownTree);
    case 'command':
      // A result that the command only read from a log already has the tree of its run.
      if (check.seq !== change.seq || check.stale || knownTree) return setFreshness(check, true, knownTree);
      return setFreshness(check, check.precedesOtherCommands ?? false, PENDING_TREE);
    case 'baseline':
      if (knownTree) return setFreshness(check, knownTree !== change.tree, knownTree);
      return setFreshness(check, check.stale || check.outcome === 'passed');
    case 'snapshot': {
      if (check.seq < change.editSeq) return setFreshness(check, true);
      if (!check.tree) return setFreshness(check, check.stale || change.hasChanges);
      if (knownTree) return setFreshness(check, knownTree !== change.tree, knownTree);
      // Files that the command wrote before or during its check, as in `format && test`, do not make the check stale.
      const wasLastToWrite = change.followsToolCalls && !check.precedesOtherCommands;
      const ranOnTree = wasLastToWrite || !(change.hasChanges || change.hasWrites);
      return ranOnTree ? setFreshness(check, false, change.tree) : setFreshness(check, true);
    }
  }
}

function setFreshness(check: CheckFact, stale: boolean, tree?: string): CheckFact {
  if (check.stale === stale && check.tree === tree) return check;
  const { tree: _, ...fields } = check;
  return { ...fields, stale, ...(tree && { tree }) };
}
