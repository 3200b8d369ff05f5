import { posix } from 'node:path';
import {
  listRedirections,
  parseCommandLine,
  type ShellScope,
  type ShellWord,
  type SimpleCommand,
} from '../../../shared/shell-commands.ts';
import { collapseWhitespace, truncateText } from '../../../shared/text.ts';
import { createWordSet, getInlineScript, getProgramName, MAX_ARGUMENTS } from './launchers.ts';
import { type CheckCommand, resolveCheckCommand } from './runners.ts';
import { maskSecrets } from './secrets.ts';

/** Longer command lines are scripts or here-documents, and are not parsed. */
const MAX_LINE_LENGTH = 100_000;
/** The parser reads a nested substitution once for each nesting level. */
const MAX_SUBSTITUTIONS = 200;

const MAX_ASSIGNMENTS = 20;
const MAX_INVOCATIONS = 50;
export const MAX_COMMAND_LENGTH = 300;
/** Programs that change how a command runs, but not what it checks. */
const WRAPPER_PROGRAMS = createWordSet(
  'timeout gtimeout time env nice nohup setsid stdbuf sudo command exec cross-env xvfb-run',
);
/** Variables that change how a run is displayed or where its tools are, but not what it checks. */
const NEUTRAL_VARIABLE =
  /^(?:CI|TERM|PATH|DEBUG|VERBOSE|\w*COLORS?|\w*CACHE\w*|TMPDIR|RUST_(?:LOG|BACKTRACE)|NODE_NO_WARNINGS|PYTHON(?:UNBUFFERED|DONTWRITEBYTECODE))=/;

/** A simple command, with the state of its shell. */
export interface ShellStep {
  source: SimpleCommand;
  /** The values of its words, without wrappers. */
  argv: string[];
  cwd?: string;
  hasPipefail: boolean;
  /** The file that receives its standard output. */
  outputPath?: string;
}

/** A step that runs a check, or a script that may be one. */
export interface CheckInvocation extends ShellStep, CheckCommand {
  /** Masked, with its environment assignments, and without wrappers, filters and redirections. */
  command: string;
  environment: string[];
  /** Its index in `ShellLine.steps`. */
  index: number;
}

/** Both lists are in source order. */
export interface ShellLine {
  steps: ShellStep[];
  invocations: CheckInvocation[];
}

interface ShellState {
  cwd?: string;
  previousCwd?: string;
  exports: string[];
  hasPipefail: boolean;
}

/** Interprets `line`, which starts in `cwd`. A `cd` to `missingDirectory` has no effect. */
export function analyzeCommandLine(line: string, cwd: string | undefined, missingDirectory?: string): ShellLine {
  const steps: ShellStep[] = [];
  const invocations: CheckInvocation[] = [];
  if (line.length > MAX_LINE_LENGTH || line.split('$(').length > MAX_SUBSTITUTIONS) return { steps, invocations };
  const states = new Map<ShellScope, ShellState>();

  function getState(scope: ShellScope | undefined): ShellState {
    if (!scope) return { cwd, exports: [], hasPipefail: false };
    return states.get(scope) ?? getState(scope.parent);
  }

  function visitCommand(source: SimpleCommand, inheritedAssignments: string[]): void {
    const state = getState(source.scope);
    const allWords = source.words.slice(0, MAX_ARGUMENTS + 1);
    const words = removeWrappers(allWords);
    const argv = words.map(({ value }) => value);
    const wrapperWords = allWords.slice(0, allWords.length - words.length);
    const assignments = [...inheritedAssignments, ...source.assignments, ...listAssignments(wrapperWords)];
    const script = getInlineScript(argv);
    if (script) {
      for (const command of parseCommandLine(script, source).commands)
        visitCommand(command, assignments.slice(-MAX_ASSIGNMENTS));
      return;
    }
    const outputPath = findOutputPath(source, state.cwd);
    const step = { source, argv, cwd: state.cwd, hasPipefail: state.hasPipefail, outputPath };
    const check = invocations.length < MAX_INVOCATIONS && resolveCheckCommand(argv);
    if (check) {
      const environment = normalizeEnvironment([...state.exports, ...assignments]);
      const command = formatCommand([...environment, ...words.map(({ text }) => text)].join(' '));
      invocations.push({ ...step, ...check, command, environment, index: steps.length });
    }
    steps.push(step);
    const nextState = applyBuiltin(state, words, missingDirectory);
    if (nextState) states.set(source.scope, nextState);
  }

  for (const command of parseCommandLine(line).commands) visitCommand(command, []);
  return { steps, invocations };
}

/** Returns undefined if the command does not change `state`. */
function applyBuiltin(state: ShellState, words: ShellWord[], missingDirectory?: string): ShellState | undefined {
  const [program, ...args] = words.map(({ value }) => value);
  const target = args.at(-1) ?? '~';
  if (program === 'popd' || (program === 'cd' && target === '-'))
    return { ...state, cwd: state.previousCwd, previousCwd: state.cwd };
  if ((program === 'cd' || program === 'pushd') && target !== missingDirectory)
    return { ...state, cwd: resolvePath(state.cwd, target), previousCwd: state.cwd };
  if (program === 'export')
    return { ...state, exports: [...state.exports, ...listAssignments(words)].slice(-MAX_ASSIGNMENTS) };
  if (program === 'set' && target === 'pipefail') return { ...state, hasPipefail: !args.includes('+o') };
  return undefined;
}

const listAssignments = (words: ShellWord[]) => words.map(({ text }) => text).filter((text) => /^\w+=/.test(text));

/** Keeps the last assignment of each variable that can affect an outcome. */
function normalizeEnvironment(assignments: string[]): string[] {
  const relevantAssignments = assignments.slice(-MAX_ASSIGNMENTS).filter((text) => !NEUTRAL_VARIABLE.test(text));
  return [...new Map(relevantAssignments.map((text) => [text.split('=', 1)[0], text])).values()];
}

/** Removes leading `WRAPPER_PROGRAMS` and their options. The result is empty for a lookup such as `command -v`. */
function removeWrappers(words: ShellWord[]): ShellWord[] {
  if (!WRAPPER_PROGRAMS.has(getProgramName(words[0]?.value ?? ''))) return words;
  if (words[1]?.value === '-v') return [];
  const programIndex = words.findIndex(({ value }, index) => index > 0 && !/^(?:-|\d|\w+=|[A-Z_]+$)/.test(value));
  return programIndex < 0 ? [] : removeWrappers(words.slice(programIndex));
}

function findOutputPath(command: SimpleCommand, cwd: string | undefined): string | undefined {
  const targets = listRedirections(command).map((text) => /^[1&]?>[>|]?\s*["']?([^&>"'\s][^"']*)/.exec(text)?.[1]);
  const target = targets.findLast(Boolean);
  return target && resolvePath(cwd, target);
}

export function formatCommand(text: string, maxLength = MAX_COMMAND_LENGTH): string {
  return truncateText(collapseWhitespace(maskSecrets(text)), maxLength);
}

/** Returns undefined for the initial directory, if that is unknown. */
export function resolvePath(cwd: string | undefined, target: string): string | undefined {
  const isAbsolute = /^(?:[/~$]|[A-Za-z]:)/.test(target);
  const path = posix.normalize(isAbsolute || !cwd ? target : `${cwd}/${target}`).replace(/(?<=.)\/$/, '');
  return path === '.' ? undefined : truncateText(path, MAX_COMMAND_LENGTH);
}
