import type { CheckFact, CheckFacts, CheckKind } from '../../../shared/facts/checks.ts';
import { type CheckScope, getCheckKey, parseCheckScopes } from './check-scope.ts';
import { COMMAND_SEPARATOR } from './checks.ts';
import { setMostRecent } from './reducer-utils.ts';
import { applyPassingRun, describePassingRun } from './supersession.ts';

/** More than an appendix can list. */
const MAX_CHECKS = 300;

interface Entry {
  key: string;
  check: CheckFact;
  scopes: CheckScope[];
}

function createEntry(check: CheckFact): Entry {
  const scopes = parseCheckScopes(check);
  return { key: getCheckKey(check, scopes), check, scopes };
}

/** The state of each check, by identity, from the least to the most recently run. */
export class CheckHistory {
  readonly #entries = new Map<string, Entry>();
  #stash: CheckFacts['stash'];

  constructor(snapshot?: CheckFacts) {
    for (const entry of (snapshot?.checks ?? []).map(createEntry)) this.#entries.set(entry.key, entry);
    this.#stash = snapshot?.stash;
  }

  createSnapshot(): Pick<CheckFacts, 'checks' | 'stash'> {
    return {
      checks: [...this.#entries.values()].map(({ check }) => check),
      ...(this.#stash && { stash: this.#stash }),
    };
  }

  findCheck(identity: Pick<CheckFact, 'command' | 'cwd' | 'source'>): CheckFact | undefined {
    return this.#entries.get(getCheckKey(identity, parseCheckScopes(identity)))?.check;
  }

  /** The kind of a script whose output has identified it as a check. */
  findRecordedKind({ command, cwd }: Pick<CheckFact, 'command' | 'cwd'>): CheckKind | undefined {
    return this.findCheck({ command, cwd })?.kind;
  }

  hasCheck(predicate: (check: CheckFact) => boolean): boolean {
    return [...this.#entries.values()].some(({ check }) => predicate(check));
  }

  updateChecks(update: (check: CheckFact) => CheckFact): void {
    for (const entry of this.#entries.values()) entry.check = update(entry.check);
    if (this.#stash) this.#stash = { ...this.#stash, checks: this.#stash.checks.map(update) };
  }

  /** `run` started at event `startSeq` and printed `outputLines`. An unknown outcome never replaces a conclusive one. */
  recordRun(run: CheckFact, outputLines: string[], startSeq = run.seq): void {
    const entry = createEntry(run);
    const existing = this.#entries.get(entry.key)?.check;
    if (run.outcome === 'unknown' && existing && existing.outcome !== 'unknown')
      entry.check = { ...existing, inconclusiveRun: run.seq };
    const oppositeRun = existing && findOppositeRun(existing, run);
    if (oppositeRun) entry.check = { ...run, oppositeRun };
    if (run.outcome !== 'unknown') this.#removeUnattributedFailures(run);
    setMostRecent(this.#entries, entry.key, entry, MAX_CHECKS);
    const [scope] = entry.scopes;
    if (run.outcome !== 'passed' || !scope) return;
    const failures = [...this.#entries.values()].filter(
      ({ check }) => check.outcome === 'failed' && check.seq < startSeq,
    );
    if (failures.length === 0) return;
    const pass = describePassingRun(scope, outputLines);
    for (const failure of failures) failure.check = applyPassingRun(failure.check, failure.scopes, pass, run.seq);
  }

  /** Records `run` as inconclusive at its tool call `call`, in case no result follows. */
  startRun(run: CheckFact, call: string): void {
    const entry = createEntry(run);
    const existing = this.#entries.get(entry.key)?.check;
    if (existing?.running) return;
    entry.check = existing
      ? { ...existing, inconclusiveRun: run.seq, running: { call, replaced: existing } }
      : { ...run, running: { call } };
    if (existing) this.#entries.set(entry.key, entry);
    else setMostRecent(this.#entries, entry.key, entry, MAX_CHECKS);
  }

  /** Reverts `startRun` for `call`, once it has a result or is denied. Without `call`, reverts it for every call. */
  revertStartedRuns(call?: string): void {
    for (const entry of this.#entries.values()) {
      const { running, inconclusiveRun: _, ...check } = entry.check;
      if (!running || (call !== undefined && running.call !== call)) continue;
      const inconclusiveRun = running.replaced?.inconclusiveRun;
      if (running.replaced) entry.check = { ...check, ...(inconclusiveRun !== undefined && { inconclusiveRun }) };
      else this.#entries.delete(entry.key);
    }
  }

  /** The tool calls of the previous step will get no result. */
  abandonStartedRuns(): void {
    for (const entry of this.#entries.values()) {
      if (entry.check.running) entry.check = omitRunning(entry.check);
    }
  }

  /** A failed check of the file at `path` alone can never run again. */
  removeFailuresOfFile(path: string): void {
    for (const [key, { check, scopes }] of this.#entries) {
      if (check.outcome === 'failed' && scopes[0]?.paths.length === 1 && scopes[0].paths[0] === path)
        this.#entries.delete(key);
    }
  }

  pushStash(seq: number): void {
    const checks = this.createSnapshot().checks.map((check) => check.running?.replaced ?? omitRunning(check));
    this.#stash ??= { seq, checks };
  }

  /** Work has continued on the stashed state, so the runs since `pushStash` count. */
  discardStash(): void {
    this.#stash = undefined;
  }

  /** Makes the runs since `pushStash` inconclusive, and restores the failures that they superseded. */
  popStash(): void {
    const stash = this.#stash;
    this.#stash = undefined;
    if (!stash) return;
    const savedChecks = new Map(stash.checks.map(createEntry).map(({ key, check }) => [key, check]));
    for (const entry of this.#entries.values()) {
      const { command, cwd, kind, stale, seq, source, running } = entry.check;
      const saved = savedChecks.get(entry.key);
      if (running || source === 'paste') continue;
      if (seq < stash.seq || seq === saved?.seq) {
        if (saved?.outcome === 'failed') entry.check = saved;
      } else if (saved && saved.outcome !== 'unknown') entry.check = { ...saved, inconclusiveRun: seq };
      else {
        const identity = { command, ...(cwd !== undefined && { cwd }), ...(kind && { kind }) };
        entry.check = { ...identity, outcome: 'unknown', errors: [], stale, seq };
      }
    }
  }

  /** A failure of `a && b` as a whole gives way to a conclusive run of one of its commands. */
  #removeUnattributedFailures({ command, cwd, seq }: CheckFact): void {
    for (const [key, { check }] of this.#entries) {
      const isCompound = check.seq < seq && check.cwd === cwd && check.command.includes(COMMAND_SEPARATOR);
      if (isCompound && check.command.split(COMMAND_SEPARATOR).includes(command)) this.#entries.delete(key);
    }
  }
}

function findOppositeRun({ oppositeRun, ...existing }: CheckFact, run: CheckFact): CheckFact | undefined {
  if (run.outcome === 'unknown' || existing.outcome === 'unknown' || existing.outcome === 'superseded')
    return undefined;
  if (existing.outcome === run.outcome) return oppositeRun;
  return existing.tree ? omitRunning(existing) : undefined;
}

function omitRunning({ running: _, ...check }: CheckFact): CheckFact {
  return check;
}
