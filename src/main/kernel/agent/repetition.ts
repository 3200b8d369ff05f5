import { createHash } from 'node:crypto';
import type { ToolCall } from '../../../shared/events.ts';
import { formatCount } from '../../../shared/text.ts';
import type { ToolExecutionResult } from '../../tools/types.ts';

/** How often each kind of repetition occurs before the model is warned, and before the turn stops. */
const THRESHOLDS = {
  denied: { warnAt: 3, stopAt: 5 },
  truncated: { warnAt: 3, stopAt: 5 },
  failed: { warnAt: 4, stopAt: 8 },
  /** Consecutive failing steps with the same input. Their output may differ by a pid, or by real progress. */
  failedInput: { warnAt: 50, stopAt: 75 },
  /** Denied calls that differ from each other. */
  deniedVariants: { warnAt: 6, stopAt: 10 },
  cycle: { warnAt: 4, stopAt: 8 },
  /** A repeated successful command may be polling without a delay. */
  command: { warnAt: 10, stopAt: 40 },
  /** In minutes of polling with no new result. */
  polling: { warnAt: 60, stopAt: 120 },
  /** Waiting steps with no new result, or that fail with the same input. */
  pollingSteps: { warnAt: 100, stopAt: 200 },
};
type RepetitionKind = keyof typeof THRESHOLDS;

const EXPLICIT_WAIT = /(?:^|[;&|({\n]|\b(?:do|then)\s)\s{0,20}(?:sleep|wait)(?![^\s;&|)])/;
/** A command with a shorter duration is not a wait, even if it contains `sleep`. */
const MIN_WAIT_MS = 500;
/** The exit code of the `timeout` program when the command times out. */
const TIMEOUT_EXIT_CODE = 124;
/** Durations and clock times, which differ between two runs of the same check. */
const TIMING_PATTERN =
  /\b(?:\d{1,4}m)?\d{1,9}(?:\.\d{1,9})? ?(?:[mnuµ]?s|secs?|seconds?)\b|\bduration_ms:? [\d.]{1,20}|\b\d\d?:\d\d:\d\d[.\d]{0,10}/g;

export interface ToolCallRecord {
  call: ToolCall;
  outcome: ToolExecutionResult;
  /** Set when the call did not run for one of these reasons. */
  rejection?: 'denied' | 'truncated';
  durationMs: number;
}

interface Repetition {
  kind: RepetitionKind;
  occurrences: number;
  tool: string;
}

export interface RepetitionVerdict {
  action: 'warn' | 'stop';
  /** A sentence for the user. */
  reason: string;
  /** What the model should do instead. */
  advice: string;
}

/**
 * Detects a turn that makes no progress. Progress is an executed call whose call key is new in this turn.
 * The state is not derived from the request, so a cycle is found across compactions too.
 */
export class RepetitionDetector {
  readonly #seenCalls = new Set<string>();
  readonly #seenSteps = new Set<string>();
  /** These are not reset by progress: a later result does not revoke a denial. */
  readonly #denialCounts = new Map<string, number>();
  readonly #failureCounts = new Map<string, number>();
  readonly #stepCounts = new Map<string, number>();
  #isWarned = false;
  #previousStepKey = '';
  #minutesWithoutProgress = 0;
  #waitsWithoutProgress = 0;
  #previousInputKey = '';
  #failedInputCount = 0;

  /** Call once for each step, with the model's text and all of the step's calls. */
  recordStep(text: string, records: ToolCallRecord[]): RepetitionVerdict | undefined {
    const callKeys = records.map(getCallKey);
    const stepKey = hashJson([text, callKeys]);
    const isRepeatedStep = stepKey === this.#previousStepKey;
    this.#previousStepKey = stepKey;
    const hasProgress = records.some(
      ({ rejection }, index) => !rejection && !this.#seenCalls.has(callKeys[index] ?? ''),
    );
    for (const key of callKeys) this.#seenCalls.add(key);
    const isWaiting = records.some((record) => isWaitCommand(record, isRepeatedStep));

    this.#minutesWithoutProgress += records.reduce((sum, { durationMs }) => sum + durationMs / 60_000, 0);
    if (isWaiting) this.#waitsWithoutProgress++;
    if (hasProgress) [this.#minutesWithoutProgress, this.#waitsWithoutProgress] = [0, 0];
    const failedInputCount = this.#countFailedInput(records);
    // New output from the same failing input may be only volatile, so it cancels no warning.
    if (hasProgress && failedInputCount <= 1) this.#isWarned = false;
    if (hasProgress || isWaiting) this.#failureCounts.clear();
    // A step with new text is not part of a cycle, even if its calls and results are repeated.
    if (hasProgress || isWaiting || !this.#seenSteps.has(stepKey)) this.#stepCounts.clear();
    this.#seenSteps.add(stepKey);

    const tool = records[0]?.call.tool ?? '';
    const isOnlyCommands = records.every(({ outcome }) => getCommand(outcome) !== undefined && !outcome.isError);
    const stepKind = isRepeatedStep && isOnlyCommands ? 'command' : 'cycle';
    return this.#selectVerdict([
      ...this.#countFailures(records, callKeys),
      { kind: stepKind, occurrences: incrementCount(this.#stepCounts, stepKey), tool },
      { kind: 'polling', occurrences: isWaiting ? Math.floor(this.#minutesWithoutProgress) : 0, tool },
      { kind: 'pollingSteps', occurrences: this.#waitsWithoutProgress, tool },
      { kind: isWaiting ? 'pollingSteps' : 'failedInput', occurrences: failedInputCount, tool },
    ]);
  }

  /** The number of consecutive steps, up to this one, that had the same input and failed, whatever their output. */
  #countFailedInput(records: ToolCallRecord[]): number {
    const inputKey = hashJson(records.map(({ call }) => [call.tool, call.input]));
    const previousCount = inputKey === this.#previousInputKey ? this.#failedInputCount : 0;
    const hasFailure = records.some((record) => record.outcome.isError && !isTimeout(record));
    this.#previousInputKey = inputKey;
    this.#failedInputCount = hasFailure ? previousCount + 1 : 0;
    return this.#failedInputCount;
  }

  /** Identical failures in one step count once. */
  #countFailures(records: ToolCallRecord[], callKeys: string[]): Repetition[] {
    const failures = new Map<string, { kind: RepetitionKind; tool: string }>();
    for (const [index, { call, outcome, rejection }] of records.entries()) {
      if (!outcome.isError) continue;
      // Truncated arguments differ each time.
      const key = rejection === 'truncated' ? rejection : (callKeys[index] ?? '');
      failures.set(key, { kind: rejection ?? 'failed', tool: call.tool });
      if (rejection === 'denied') failures.set(rejection, { kind: 'deniedVariants', tool: call.tool });
    }
    return [...failures].map(([key, { kind, tool }]) => {
      const occurrences = incrementCount(kind === 'denied' ? this.#denialCounts : this.#failureCounts, key);
      return { kind, occurrences, tool };
    });
  }

  /** The model is warned once. Progress cancels the warning, except one about a denied call. */
  #selectVerdict(repetitions: Repetition[]): RepetitionVerdict | undefined {
    const wasWarned = ({ kind, occurrences }: Repetition) =>
      this.#isWarned || (kind === 'denied' && occurrences > THRESHOLDS.denied.warnAt);
    const stopCause = repetitions.find(
      (repetition) => wasWarned(repetition) && repetition.occurrences >= THRESHOLDS[repetition.kind].stopAt,
    );
    if (stopCause) return { action: 'stop', ...describeRepetition(stopCause) };
    const warningCause = repetitions.find(
      (repetition) => !wasWarned(repetition) && repetition.occurrences >= THRESHOLDS[repetition.kind].warnAt,
    );
    if (warningCause) this.#isWarned = true;
    return warningCause && { action: 'warn', ...describeRepetition(warningCause) };
  }
}

function describeRepetition({ kind, occurrences, tool }: Repetition): Omit<RepetitionVerdict, 'action'> {
  const formattedCount = formatCount(occurrences, 'time');
  const changeApproachAdvice =
    'Do something different, or tell the user what blocks you. To poll, sleep 1 s or more in the command.';
  const askUserAdvice = 'Do not repeat it. Tell the user what you need.';
  switch (kind) {
    case 'denied':
      return { reason: `The same ${tool} call was denied ${formattedCount}.`, advice: askUserAdvice };
    case 'deniedVariants':
      return { reason: `Calls were denied ${formattedCount} with no progress in between.`, advice: askUserAdvice };
    case 'truncated':
      return {
        reason: `A ${tool} call was cut off or malformed ${formattedCount}.`,
        advice: 'Split it into much smaller calls.',
      };
    case 'failed':
      return {
        reason: `The same ${tool} call failed ${formattedCount} with the same result.`,
        advice: changeApproachAdvice,
      };
    case 'failedInput':
      return { reason: `The same ${tool} call failed ${formattedCount} in a row.`, advice: changeApproachAdvice };
    case 'pollingSteps':
      return {
        reason: `Polling was repeated ${formattedCount} without success.`,
        advice: 'Wait much longer in each command, or tell the user what blocks you.',
      };
    case 'cycle':
    case 'command':
      return {
        reason: `The same step was repeated ${formattedCount} with the same results.`,
        advice: changeApproachAdvice,
      };
    case 'polling':
      return {
        reason: `Polling has had the same result for ${formatCount(occurrences, 'minute')}.`,
        advice: askUserAdvice,
      };
  }
}

function getCommand({ effects }: ToolExecutionResult): string | undefined {
  return effects?.find((effect) => effect.kind === 'command')?.command;
}

/** A null exit code is the tool's own timeout, since a step that the user stopped is not recorded. */
function isTimeout({ outcome, durationMs }: ToolCallRecord): boolean {
  const exitCode = outcome.effects?.find((effect) => effect.kind === 'command')?.exitCode;
  return durationMs >= MIN_WAIT_MS && (exitCode === null || exitCode === TIMEOUT_EXIT_CODE);
}

/** Duration alone is not enough, because a slow failing build is not polling. */
function isWaitCommand(record: ToolCallRecord, isRepeatedStep: boolean): boolean {
  const command = getCommand(record.outcome);
  if (command === undefined || record.durationMs < MIN_WAIT_MS) return false;
  return EXPLICIT_WAIT.test(command) || isTimeout(record) || (isRepeatedStep && !record.outcome.isError);
}

function getCallKey({ call, outcome }: ToolCallRecord): string {
  const mayHaveTimings = outcome.isError || getCommand(outcome) !== undefined;
  const output = mayHaveTimings ? outcome.output.replace(TIMING_PATTERN, '') : outcome.output;
  return hashJson([call.tool, call.input, output, outcome.images]);
}

function hashJson(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('base64');
}

function incrementCount(counts: Map<string, number>, key: string): number {
  const value = (counts.get(key) ?? 0) + 1;
  counts.set(key, value);
  return value;
}
