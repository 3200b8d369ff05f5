import { isInsideDirectory, isScratchPath } from '../../../shared/command-runs.ts';
import type { Effect, EventOf, LedgerEvent } from '../../../shared/events.ts';
import type { CheckFact, CheckFacts, DeferredRun } from '../../../shared/facts/checks.ts';
import { CheckHistory } from './check-history.ts';
import { type CheckResult, type CommandRun, evaluateChecks } from './checks.ts';
import { listCommandPaths } from './command-changes.ts';
import { extractFailureLines } from './error-lines.ts';
import { type OutputEvidence, readEvidence } from './output.ts';
import { getFileView, getOutputView, isViewAtLeast, type OutputView } from './output-view.ts';
import { findPastedFailure } from './pasted-failure.ts';
import { ProcessReducer } from './process-reducer.ts';
import { getEffects } from './reducer-utils.ts';
import { maskSecrets } from './secrets.ts';
import { analyzeCommandLine, type ShellLine } from './shell.ts';
import { getStashAction } from './shell-effects.ts';
import { updateStaleness, type WorkspaceChange } from './staleness.ts';
import { findMissingDirectory } from './start-errors.ts';
import { findFailedPackages, findFailedTests, findReportingTools } from './test-report.ts';
import { getUserInputs } from './user-inputs.ts';

const MAX_DEFERRED_RUNS = 20;
const MAX_DEFERRED_COMMAND_LENGTH = 4000;
const MAX_FAILED_TESTS = 20;
/** The line numbers that a file reading tool adds. */
const LINE_NUMBER = /^ *\d+(?:→|\t|[:|] ?)/gm;

type EffectOf<Kind> = Extract<Effect, { kind: Kind }>;

/** An event with effects, and the text that they printed. */
interface EffectContext {
  seq: number;
  cwd?: string;
  output: string;
  source?: 'user';
}

export class CheckReducer {
  readonly #history: CheckHistory;
  readonly #processes: ProcessReducer;
  #deferredRuns: DeferredRun[];

  constructor(snapshot?: CheckFacts) {
    this.#history = new CheckHistory(snapshot);
    this.#processes = new ProcessReducer(snapshot?.processes);
    this.#deferredRuns = snapshot?.deferredRuns ?? [];
  }

  apply(event: LedgerEvent, cwd: string | undefined): void {
    this.#processes.apply(event);
    if (event.type === 'step') this.#applyStep(event, cwd);
    if (event.type === 'approval' && !event.allowed) this.#history.revertStartedRuns(event.callId);
    if (event.type === 'rewind') this.#history.revertStartedRuns();
    if (event.type !== 'result' && event.type !== 'user') return;
    const { seq } = event;
    const effects = getEffects(event);
    const isCallResolved = (effect: Effect) =>
      effect.kind === 'command' || effect.kind === 'process' || (effect.kind === 'said' && effect.as === 'refusal');
    if (event.type === 'result' && effects.some(isCallResolved)) this.#history.revertStartedRuns(event.callId);
    const context: EffectContext =
      event.type === 'user'
        ? { seq, cwd, output: event.text, source: 'user' }
        : { seq, cwd, output: event.fullOutput ?? event.output };
    const hasCommand = effects.some(({ kind }) => kind === 'command');
    for (const effect of effects) {
      if (effect.kind === 'file' && effect.change === 'deleted') this.#history.removeFailuresOfFile(effect.path);
      if (effect.kind === 'command' && !this.#isDeferredResult(effect, effects)) this.#applyCommand(effect, context);
      else if (effect.kind === 'process') this.#applyProcess(effect, context, hasCommand);
      else if (effect.kind === 'file' && !hasCommand) this.#applyFileAccess(effect, context);
    }
    if (hasCommand) this.#applyScratchChanges(event, cwd);
    else for (const { as, text } of getUserInputs(event)) if (as !== 'plan') this.#applyUserInput(text, seq, cwd);
  }

  applyWorkspaceChange(change: WorkspaceChange): void {
    // A pasted failure has no workspace snapshot to compare with, so only an actual change makes it stale.
    this.#history.updateChecks((check) =>
      check.source === 'paste' && change.kind === 'command' ? check : updateStaleness(check, change),
    );
    this.#deferredRuns = this.#deferredRuns.map((run) => ({ ...run, start: updateStaleness(run.start, change) }));
  }

  createSnapshot(): CheckFacts {
    return {
      ...this.#history.createSnapshot(),
      processes: this.#processes.createSnapshot(),
      ...(this.#deferredRuns.length > 0 && { deferredRuns: this.#deferredRuns }),
    };
  }

  /** A command that changes a temporary directory makes only the checks that ran in it stale. */
  #applyScratchChanges(event: LedgerEvent, sessionCwd: string | undefined): void {
    const isInScratchDirectory = ({ cwd }: CheckFact) => cwd !== undefined && isScratchPath(cwd, sessionCwd);
    if (!this.#history.hasCheck(isInScratchDirectory)) return;
    const paths = listCommandPaths(event, sessionCwd);
    this.#history.updateChecks((check) =>
      isInScratchDirectory(check) && paths.some((path) => isInsideDirectory(path, check.cwd ?? ''))
        ? updateStaleness(check, { kind: 'edit', seq: event.seq })
        : check,
    );
  }

  #applyStep({ parts, seq }: EventOf<'step'>, sessionCwd: string | undefined): void {
    this.#history.abandonStartedRuns();
    for (const part of parts) {
      if (part.type !== 'call') continue;
      const line = part.input.command ?? part.input.cmd;
      if (typeof line !== 'string') continue;
      const directory = typeof part.input.workdir === 'string' ? part.input.workdir : sessionCwd;
      for (const { command, cwd, kind } of analyzeCommandLine(line, directory).invocations) {
        if (kind) this.#history.startRun(createUnknownCheck(command, cwd, seq), part.id);
      }
    }
  }

  /** Whether `command` repeats the result of a background command, which ran on the files as of its start. */
  #isDeferredResult({ command, exitCode }: EffectOf<'command'>, effects: Effect[]): boolean {
    const endedIds = effects.flatMap((effect) =>
      effect.kind === 'process' && effect.state === 'ended' ? effect.id : [],
    );
    return (
      exitCode !== null &&
      this.#deferredRuns.some(({ id, start }) => id && endedIds.includes(id) && start.command === maskSecrets(command))
    );
  }

  #applyUserInput(text: string, seq: number, cwd: string | undefined): void {
    const evidence = readEvidence(text);
    const failure = findPastedFailure(evidence, cwd);
    if (!failure) return;
    const details = describeFailure(text, evidence, true);
    this.#history.recordRun({ ...failure, ...details, stale: false, seq, source: 'paste' }, []);
  }

  #applyCommand(effect: EffectOf<'command'>, { seq, source, ...context }: EffectContext): void {
    const { command, exitCode, stages, cwd = context.cwd, output = context.output } = effect;
    const line = analyzeCommandLine(command, cwd, findMissingDirectory(output));
    for (const run of this.#deferredRuns) {
      const isOverwritten = line.steps.some(({ outputPath }) => outputPath && outputPath === run.log);
      const view = run.log && !isOverwritten ? getFileView(line.steps, run.log, Number.POSITIVE_INFINITY) : 'none';
      if (isOverwritten) this.#deferredRuns = this.#deferredRuns.filter((other) => other !== run);
      else if (view !== 'none' && line.invocations.length === 0) this.#resolveDeferredRun(run, seq, output, view);
    }

    const stashActions = line.steps.map(getStashAction);
    const firstCheckIndex = line.invocations[0]?.index ?? line.steps.length;
    const applyStashActions = (actions: typeof stashActions) => {
      for (const action of actions) {
        if (action === 'pop') this.#history.popStash();
        if (action === 'push' && !output.includes('No local changes to save')) this.#history.pushStash(seq);
      }
    };
    applyStashActions(stashActions.slice(0, firstCheckIndex));
    // An agent shows the user's command once it has ended, and may not record its exit code.
    const run = { exitCode, stages, output, isFinished: exitCode !== null || source === 'user' };
    const { checks, lines } = this.#evaluateRun(line, run);
    for (const check of checks)
      this.#history.recordRun({ ...check, stale: false, seq, ...(source && { source }) }, lines);
    applyStashActions(stashActions.slice(firstCheckIndex));

    const logged = line.invocations.findLast(
      ({ kind, outputPath }) => kind && outputPath && outputPath !== '/dev/null',
    );
    if (!logged || checks.every(({ outcome }) => outcome === 'passed')) return;
    const hasEnded = exitCode !== null && !logged.source.isBackground;
    this.#deferRun({ log: logged.outputPath, ...(hasEnded && { exitCode }), resultSeq: seq }, command, cwd, seq);
  }

  #applyProcess(effect: EffectOf<'process'>, context: EffectContext, hasCommand: boolean): void {
    const { id, command, log, exitCode, cwd = context.cwd } = effect;
    const { seq } = context;
    if (command !== undefined) {
      this.#deferredRuns = this.#deferredRuns.filter((run) => run.id !== id);
      const { invocations } = analyzeCommandLine(command, cwd);
      if (invocations.length > 0) this.#deferRun({ id, ...(log && { log }) }, command, cwd, seq);
    }
    const run = this.#deferredRuns.find((candidate) => candidate.id === id);
    // Beside a `command` effect, the event's text is the output of that command.
    const output = effect.output ?? (hasCommand ? '' : context.output);
    if (run && !(hasCommand && run.start.seq === seq))
      this.#resolveDeferredRun({ ...run, ...(exitCode !== undefined && { exitCode }) }, seq, output);
  }

  #applyFileAccess({ path, change, partial }: EffectOf<'file'>, { seq, output }: EffectContext): void {
    if (change !== 'read') this.#history.discardStash();
    const run = change === 'read' && this.#deferredRuns.findLast(({ log }) => log === path);
    if (run) this.#resolveDeferredRun(run, seq, output.replace(LINE_NUMBER, ''), partial ? 'partial' : 'end');
  }

  #deferRun(run: Omit<DeferredRun, 'start'>, command: string, cwd: string | undefined, seq: number): void {
    if (command.length > MAX_DEFERRED_COMMAND_LENGTH) return;
    const start = createUnknownCheck(maskSecrets(command), cwd, seq);
    this.#deferredRuns = [...this.#deferredRuns, { ...run, start }].slice(-MAX_DEFERRED_RUNS);
  }

  /** Event `seq` has `output` of `run`. `logView` is set if that was read from its log. */
  #resolveDeferredRun(run: DeferredRun, seq: number, output: string, logView?: OutputView): void {
    const { start, exitCode = null, resultSeq } = run;
    const line = analyzeCommandLine(start.command, start.cwd);
    const isFiltered = line.invocations.some(
      (check) => !check.outputPath && !isViewAtLeast(getOutputView(line, check, Number.POSITIVE_INFINITY), 'end'),
    );
    const view = logView && isFiltered ? 'partial' : logView;
    // An event that only reports the end has no output, so its silence proves nothing.
    const isFinished = exitCode !== null && /\S/.test(output);
    const { checks, lines } = this.#evaluateRun(line, { exitCode, output, isFinished, view });
    let isRecorded = false;
    for (const check of checks) {
      const existing = this.#history.findCheck(check);
      const isOwnResult = existing?.seq === resultSeq;
      const hasNewerResult = existing && !isOwnResult && existing.seq > start.seq && existing.outcome !== 'unknown';
      if (hasNewerResult || (check.outcome === 'unknown' && seq !== start.seq)) continue;
      const hasNoNews =
        isOwnResult && existing?.outcome === check.outcome && existing.errors.length >= check.errors.length;
      if (hasNoNews && (check.outcome !== 'failed' || logView === undefined)) continue;
      // The run saw the workspace as it was at its start.
      const { stale, tree } = start;
      this.#history.recordRun({ ...check, stale, ...(tree && { tree }), seq }, lines, start.seq);
      isRecorded = true;
    }
    const updatedRun = isRecorded ? { ...run, resultSeq: seq } : run;
    this.#deferredRuns = this.#deferredRuns.map((other) => (other.start === start ? updatedRun : other));
  }

  #evaluateRun(line: ShellLine, run: CommandRun) {
    if (line.invocations.length === 0) return { checks: [], lines: [] };
    const { results, evidence } = evaluateChecks(line, run, (check) => this.#history.findRecordedKind(check));
    const hasFailure = results.some(({ outcome }) => outcome === 'failed');
    const isComplete =
      run.isFinished &&
      line.invocations.every((check) => getOutputView(line, check, evidence.lineCount) === 'complete');
    const details = hasFailure ? describeFailure(run.output, evidence, isComplete) : undefined;
    const addDetails = (result: CheckResult) => ({
      ...result,
      errors: [],
      ...(result.outcome === 'failed' && details),
    });
    return { checks: results.map(addDetails), lines: evidence.lines };
  }
}

function createUnknownCheck(command: string, cwd: string | undefined, seq: number): CheckFact {
  return { command, ...(cwd !== undefined && { cwd }), outcome: 'unknown', errors: [], stale: false, seq };
}

/** `isComplete` is false if a filter may have removed failures from `output`. */
function describeFailure(output: string, { lines }: OutputEvidence, isComplete: boolean) {
  const [runner, otherRunner] = findReportingTools(lines);
  const failedTests = isComplete ? findFailedTests(lines) : [];
  const failedPackages = findFailedPackages(lines);
  const isListed = failedTests.length > 0 && failedTests.length <= MAX_FAILED_TESTS;
  return {
    errors: extractFailureLines(output),
    ...(runner && !otherRunner && { runner }),
    ...(failedPackages.length > 0 &&
      failedPackages.length <= MAX_FAILED_TESTS && { failedPackages: failedPackages.map((name) => maskSecrets(name)) }),
    ...(isListed && { failedTests: failedTests.map((name) => maskSecrets(name)) }),
  };
}
