import { type CommandRun, splitArguments } from '../../../shared/command-runs.ts';
import { normalizeText } from '../../../shared/normalize-text.ts';

/** More than the git commands of one line print. */
const MAX_MATCHES = 200;
/** The minimum number of operands with which each program prints a file. With fewer, it filters its input. */
const FILE_PRINTERS: [program: RegExp, operandCount: number][] = [
  [/^(?:cat|bat|less|more|head|tail|curl|type|Get-Content)$/, 1],
  [/^(?:grep|rg|sed|awk|jq)$/, 2],
];

/** The output of one command line, from which each git command takes the lines that it printed. */
export class GitOutput {
  readonly text: string;
  readonly #commandLine: string;
  readonly #hasFileContent: boolean;
  readonly #matches = new Map<RegExp, RegExpExecArray[]>();

  constructor(commandLine: string, runs: CommandRun[], output: string) {
    this.text = normalizeText(output);
    this.#commandLine = commandLine;
    this.#hasFileContent = runs.some(printsFile);
  }

  /**
   * Removes and returns the first match of the global `pattern` that `run` can have printed. A file or an `echo` can
   * imitate git, so text from the command line never counts, and beside a file's content `run` must have succeeded.
   */
  takeMatch(
    run: CommandRun,
    pattern: RegExp,
    accepts?: (match: RegExpExecArray) => boolean,
  ): RegExpExecArray | undefined {
    if (this.#hasFileContent && (!run.hasSucceeded || isQuiet(run))) return undefined;
    const matches = this.#getMatches(pattern);
    const index = matches.findIndex((match) => accepts?.(match) ?? true);
    return index < 0 ? undefined : matches.splice(index, 1)[0];
  }

  hasRemainingMatch(pattern: RegExp): boolean {
    return this.#getMatches(pattern).length > 0;
  }

  /** Whether `run` can have succeeded although `takeMatch` found no report of it. */
  mayOmitReport(run: CommandRun): boolean {
    return run.hasSucceeded || !run.isOutputComplete || isQuiet(run) || this.#hasFileContent;
  }

  #getMatches(pattern: RegExp): RegExpExecArray[] {
    let matches = this.#matches.get(pattern);
    if (!matches) {
      matches = [];
      for (const match of this.text.matchAll(pattern)) if (matches.push(match) >= MAX_MATCHES) break;
      matches = matches.filter(([line]) => !this.#commandLine.includes(line.trim()));
      this.#matches.set(pattern, matches);
    }
    return matches;
  }
}

export const isQuiet = ({ args }: CommandRun) =>
  args.some(({ value }) => /^(?:-[a-ln-z]{0,3}q[a-z]{0,3}|--quiet)$/.test(value));

function printsFile({ program, args }: CommandRun): boolean {
  if (program === 'git')
    return args[0]?.value === 'cat-file' || (args[0]?.value === 'show' && /:/.test(args.at(-1)?.value ?? ''));
  const minOperandCount = FILE_PRINTERS.find(([pattern]) => pattern.test(program))?.[1];
  if (minOperandCount === undefined) return false;
  return splitArguments(args).operands.filter(({ value }) => !/^\+?\d+$/.test(value)).length >= minOperandCount;
}
