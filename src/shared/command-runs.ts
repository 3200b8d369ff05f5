import {
  listRedirections,
  parseCommandLine,
  type ShellScope,
  type ShellWord,
  type SimpleCommand,
} from './shell-commands.ts';

/** Longer command lines are scripts or here-documents, and are not parsed. */
const MAX_LINE_LENGTH = 100_000;
/** The parser reads a nested substitution once for each nesting level. */
const MAX_SUBSTITUTIONS = 200;
/** A longer working directory is unknown. Without a limit, repeated `cd a` needs quadratic memory. */
const MAX_DIRECTORY_LENGTH = 512;
const WRAPPER_PROGRAM = /^(?:sudo|env|command|time|g?timeout|nice|nohup)$/;
/** Programs that print `UTILITY_ERROR` whenever they fail. */
const UTILITY_PROGRAM = /^(?:cd|pushd|echo|printf|export|true|cat|mkdir|touch|chmod|rm|mv|cp|g?sed|perl|tee)$/;
/** An error message of a `UTILITY_PROGRAM`, or of the shell itself. */
const UTILITY_ERROR =
  /^(?:cd|cat|mkdir|touch|chmod|rm|mv|cp|g?sed|tee|\(eval\)|\S{0,20}\b(?:ba|z|da)?sh):|^Can't |at -e line \d/m;
const GIT_ERROR = /^(?:fatal|error): /m;
/** A timeout or a signal, which can end a line at any command. */
const isKilled = (exitCode: number) => exitCode < 0 || exitCode === 124 || exitCode > 128;

/** A command line and its result. */
export interface CommandResult {
  command: string;
  cwd: string | undefined;
  exitCode: number | null;
  stages?: number[];
  output: string;
  /** The line ran to its end, although `exitCode` may be null. */
  hasFinished?: boolean;
}

/** One simple command of a line, with what the line's result proves about it. */
export interface CommandRun {
  /** Without its directory, and without wrappers such as `sudo`. */
  program: string;
  /** For `git`, the subcommand is the first. */
  args: ShellWord[];
  /** Undefined if the line's initial directory is unknown and was not left. Null after a `cd` to an unknown target. */
  directory: string | undefined | null;
  redirections: string[];
  /** The exit code proves it, or the command must have run and would have printed an error. */
  hasSucceeded: boolean;
  /** The line ran to its end, and the result has all that this command printed. */
  isOutputComplete: boolean;
}

export type PathResolver = (directory: string | undefined, path: string) => string;

/** Returns the simple commands of `result.command` in source order. A line with a syntax error has none. */
export function listCommandRuns(result: CommandResult, resolvePath: PathResolver): CommandRun[] {
  const { command: line, exitCode, output } = result;
  if (line.length > MAX_LINE_LENGTH || line.split('$(').length > MAX_SUBSTITUTIONS) return [];
  const hasFinished = exitCode === null ? result.hasFinished === true : !isKilled(exitCode);
  const hasUtilityError = UTILITY_ERROR.test(output);
  const hasGitError = GIT_ERROR.test(output);
  const hasCdError = hasUtilityError && /\bcd:/.test(output);
  const setsGitDirectory = /\bGIT_(?:DIR|WORK_TREE)=/.test(line);
  const hasTestExpression = /&&\s*(?:\[\[|\(\()/.test(line);
  const directories = new Map<ShellScope, CommandRun['directory']>();
  const runs = new Map<SimpleCommand, CommandRun>();
  let mayHaveExited = false;
  let lastCommand: SimpleCommand | undefined;

  function getDirectory(scope: ShellScope | undefined): CommandRun['directory'] {
    if (!scope) return result.cwd;
    return directories.has(scope) ? directories.get(scope) : getDirectory(scope.parent);
  }

  function changeDirectory(directory: CommandRun['directory'], target: ShellWord | undefined): string | null {
    if (!target?.isLiteral || target.value === '-' || (directory === null && !isAbsolute(target.value))) return null;
    const path = resolvePath(directory ?? undefined, target.value);
    return path.length > MAX_DIRECTORY_LENGTH ? null : path;
  }

  /** Whether control flow must have reached `command`, given the commands before it. */
  function isReached({ isBackground, isConditional, guard }: SimpleCommand): boolean {
    if (isBackground || !hasFinished || mayHaveExited) return false;
    if (!isConditional) return true;
    // A pipeline or a `[[ … ]]` between `guard` and `command` is a further condition.
    return guard !== undefined && guard === lastCommand && !hasTestExpression && runs.get(guard)?.hasSucceeded === true;
  }

  function visitScript(script: string, parent?: SimpleCommand): void {
    const { commands, hasErrors } = parseCommandLine(script, parent);
    for (const command of hasErrors ? [] : commands) {
      const [name, ...words] = removeWrappers(command.words);
      const program = name?.value.replace(/^.*[\\/]/s, '') ?? '';
      const { stage, scope } = command;
      const redirections = listRedirections(command);
      const stageExitCode = stage && stage.count === result.stages?.length ? result.stages[stage.index] : undefined;
      const isProven = exitCode === 0 && (command.determinesExitCode || stageExitCode === 0);
      if (!parent && /^(?:ba|z)?sh$/.test(program) && /^-[a-z]{0,3}c$/.test(words[0]?.value ?? '')) {
        visitScript(words[1]?.value ?? '', command);
        continue;
      }
      const isRedirected = redirections.some((text) => /^[\d&]?>(?!&)/.test(text));
      const isStderrVisible = !redirections.some(
        (text) => /^[2&]>(?!&)/.test(text) || (isRedirected && text === '2>&1'),
      );
      const reportsNoError =
        program === 'git'
          ? !hasGitError && /^(?:add|rm|mv|restore|checkout)$/.test(words[0]?.value ?? '')
          : !hasUtilityError && UTILITY_PROGRAM.test(program);
      // `rm` discards its errors because the file may be absent, which it then is in either case.
      const run: CommandRun = {
        program,
        args: words,
        directory: getDirectory(scope),
        redirections,
        hasSucceeded: isProven || (isReached(command) && reportsNoError && (isStderrVisible || program === 'rm')),
        isOutputComplete: hasFinished && command.filters.length === 0 && !isRedirected,
      };
      if (program === 'git') {
        const options = splitGitOptions(words);
        run.args = options.args;
        for (const target of options.directories) run.directory = changeDirectory(run.directory, target);
        if (setsGitDirectory) run.directory = null;
      } else if (program === 'cd' || program === 'pushd' || program === 'popd') {
        // The commands after `cd x &&` run only if it succeeded, but those after `cd x;` run in either case.
        const mayHaveFailed = !isProven && hasCdError;
        directories.set(scope, mayHaveFailed ? null : changeDirectory(run.directory, words.at(-1)));
      }
      const isEarlyExit = program === 'exit' || (program === 'set' && /^-\w*e/.test(words[0]?.value ?? ''));
      if (isEarlyExit && (exitCode !== 0 || (program === 'exit' && (words[0]?.value ?? '0') === '0')))
        mayHaveExited = true;
      runs.set(command, run);
      lastCommand = command;
    }
  }

  visitScript(line);
  return [...runs.values()];
}

export const isAbsolute = (path: string) => /^(?:[\\/~]|[A-Za-z]:)/.test(path);

/** Whether `path` is `directory` or is inside it. */
export function isInsideDirectory(path: string, directory: string): boolean {
  return (
    path.startsWith(directory) && (path.length === directory.length || /[\\/]/.test(path.charAt(directory.length)))
  );
}

/** Whether `path` is a device or a temporary file, outside the session's directory `cwd`. */
export function isScratchPath(path: string, cwd: string | undefined): boolean {
  const isTemporary =
    /^(?:\/private)?\/(?:dev|proc|tmp|var\/(?:tmp|folders))(?:\/|$)|[\\/]AppData[\\/]Local[\\/]Temp\b/;
  return isTemporary.test(path) && !(cwd && isInsideDirectory(path, cwd));
}

/** Separates options from operands. An option that matches `valueOption` consumes the next word. */
export function splitArguments(args: ShellWord[], valueOption?: RegExp) {
  const options: string[] = [];
  const values = new Map<string, ShellWord>();
  const operands: ShellWord[] = [];
  /** The number of operands before `--`. */
  let separatorIndex: number | undefined;
  for (let index = 0; index < args.length; index++) {
    const word = args[index] as ShellWord;
    if (separatorIndex !== undefined || !/^-./.test(word.value)) operands.push(word);
    else if (word.value === '--') separatorIndex = operands.length;
    else {
      options.push(word.value);
      const value = valueOption?.test(word.value) ? args[++index] : undefined;
      if (value && !values.has(word.value)) values.set(word.value, value);
    }
  }
  const hasOption = (pattern: RegExp) => options.some((option) => pattern.test(option));
  /** Returns the first value of the first option that matches `pattern`. */
  const getValue = (pattern: RegExp) => [...values].find(([option]) => pattern.test(option))?.[1];
  return { options, operands, separatorIndex, hasOption, getValue };
}

function removeWrappers(words: ShellWord[]): ShellWord[] {
  if (!WRAPPER_PROGRAM.test(words[0]?.value ?? '')) return words;
  if (words[1]?.value === '-v') return [];
  const programIndex = words.findIndex(({ value }) => !WRAPPER_PROGRAM.test(value) && !/^(?:-|\d|\w+=)/.test(value));
  return programIndex < 0 ? [] : words.slice(programIndex);
}

/** Removes the options before git's subcommand. In `directories`, undefined is a repository that `--git-dir` selects. */
function splitGitOptions(words: ShellWord[]): { args: ShellWord[]; directories: (ShellWord | undefined)[] } {
  const directories: (ShellWord | undefined)[] = [];
  let index = 0;
  for (; words[index]?.value.startsWith('-'); index++) {
    const option = words[index]?.value ?? '';
    if (option === '-C') directories.push(words[index + 1]);
    if (/^--(?:git-dir|work-tree)/.test(option)) directories.push(undefined);
    if (/^(?:-[Cc]|--git-dir|--work-tree)$/.test(option)) index++;
  }
  return { args: words.slice(index), directories };
}
