import type { LedgerEvent } from '../../../shared/events.ts';
import type { Facts } from '../../../shared/facts.ts';
import { CheckReducer } from './check-reducer.ts';
import { FileReducer } from './file-reducer.ts';
import { GitReducer } from './git-reducer.ts';
import { getEffects } from './reducer-utils.ts';
import { RuleReducer } from './rule-reducer.ts';
import { TaskReducer } from './task-reducer.ts';
import { getUserInputs } from './user-inputs.ts';

/** More than an appendix can list. */
const MAX_USER_INPUTS = 1000;

/**
 * Reduces events to facts, with one reducer for each kind. A facts snapshot holds all state, in order, so resuming from
 * one equals a full replay. Facts are immutable, so snapshots can share them.
 */
export class FactsReducer {
  readonly #state: Pick<Facts, 'through' | 'cwd' | 'midSession' | 'lastCommand' | 'said'>;
  readonly #files: FileReducer;
  readonly #checks: CheckReducer;
  readonly #tasks: TaskReducer;
  readonly #git: GitReducer;
  readonly #rules: RuleReducer;

  constructor(snapshot?: Facts) {
    const { through = 0, cwd, midSession = false, lastCommand, said = { count: 0, recent: [] } } = snapshot ?? {};
    this.#state = { through, midSession, said: { ...said, recent: [...said.recent] } };
    if (cwd !== undefined) this.#state.cwd = cwd;
    if (lastCommand !== undefined) this.#state.lastCommand = lastCommand;
    this.#files = new FileReducer(snapshot);
    this.#checks = new CheckReducer(snapshot);
    this.#tasks = new TaskReducer(snapshot?.tasks);
    this.#git = new GitReducer(snapshot);
    this.#rules = new RuleReducer(snapshot);
  }

  apply(event: LedgerEvent): void {
    const state = this.#state;
    state.through = event.seq;
    if (event.type === 'meta' && event.cwd !== undefined) state.cwd = event.cwd;
    if (event.type === 'meta' && event.midSession) state.midSession = true;
    if (event.type === 'rewind') this.#applyRewind(event.after);
    if (getUserInputs(event).length > 0) this.#recordUserInput(event.seq);

    const { cwd, lastCommand } = state;
    const change = this.#files.apply(event, { cwd, lastCommand, git: this.#git.git });
    this.#checks.apply(event, cwd);
    if (change) this.#checks.applyWorkspaceChange(change);
    this.#tasks.apply(event);
    this.#git.apply(event, cwd);
    this.#rules.apply(event);
    if (getEffects(event).some(({ kind }) => kind === 'command')) state.lastCommand = event.seq;
  }

  createSnapshot(): Facts {
    const { said } = this.#state;
    return {
      ...this.#state,
      said: { ...said, recent: [...said.recent] },
      ...this.#files.createSnapshot(),
      ...this.#checks.createSnapshot(),
      ...this.#tasks.createSnapshot(),
      ...this.#git.createSnapshot(),
      ...this.#rules.createSnapshot(),
    };
  }

  #recordUserInput(seq: number): void {
    const { said } = this.#state;
    said.count++;
    said.first ??= seq;
    if (said.recent.push(seq) > MAX_USER_INPUTS) said.recent.shift();
  }

  #applyRewind(afterSeq: number): void {
    const { count, first, recent } = this.#state.said;
    const retainedSeqs = recent.filter((seq) => seq <= afterSeq);
    this.#state.said =
      first === undefined || first > afterSeq
        ? { count: 0, recent: [] }
        : { count: count - (recent.length - retainedSeqs.length), first, recent: retainedSeqs };
  }
}
