import { type CommandRun, splitArguments } from './command-runs.ts';
import { parseCommandLine, type ShellWord } from './shell-commands.ts';

/** What a command does to files if it succeeds. Paths are as written, relative to the command's directory. */
export type FileOperation =
  /** `write` replaces or creates a file, `modify` changes one, and `restore` sets a file or directory to a version in git. */
  | { kind: 'write' | 'modify' | 'restore'; path: string }
  | { kind: 'remove'; path: string; isRecursive: boolean }
  | { kind: 'move' | 'copy'; path: string; destination: string; isRecursive: boolean; isDirectoryTarget: boolean }
  /** It may change files that the command line does not name. */
  | { kind: 'unnamed' };

const UNNAMED: FileOperation = { kind: 'unnamed' };
const OUTPUT_REDIRECTION = /^[\d&]?(>>|>\|?)\s*([^&\s].*)$/s;
/** With any other option, such as `-n` or `-i`, `rm`, `mv` and `cp` may leave their operands unchanged. */
const UNCONDITIONAL_OPTION = /^(?:-[rRfvqap]+|--(?:force|recursive|verbose|quiet|archive))$/;
const DRY_RUN_OPTION = /^--(?:dry-run|check|diff|help|version|list-different)$/;
/** The file that each package manager edits when it adds or removes a dependency. */
const MANIFESTS: [command: RegExp, manifest: string][] = [
  [/^(?:npm|pnpm|yarn|bun) (?:add|i|install|remove|rm|uninstall)$/, 'package.json'],
  [/^cargo (?:add|remove|rm)$/, 'Cargo.toml'],
  [/^go get$/, 'go.mod'],
  [/^(?:uv|poetry|pdm) (?:add|remove)$/, 'pyproject.toml'],
  [/^bundle (?:add|remove)$/, 'Gemfile'],
  [/^composer (?:require|remove)$/, 'composer.json'],
];
const NO_MANIFEST_OPTION = /^(?:-g|--global|--no-save)$/;
const OTHER_MANIFEST_OPTION =
  /^(?:-[wFCpr]|--(?:workspace|filter|cwd|dir|prefix|package|manifest-path|project|script))/;
const LAUNCHER = /^(?:npx|bunx|pnpx|uvx|xargs|(?:npm|pnpm|yarn|bundle) exec|(?:uv|poetry) run|python[\d.]* -m)(?: |$)/;
const WRITE_OPTION = /^--(?:write|fix|apply|in-place|auto-?correct|update-?[sS]napshots?)(?:$|[-=])/;
const SHORT_WRITE_OPTION =
  /^(?:(?:gofmt|gofumpt|goimports|shfmt|prettier) -w|(?:clang-format|yapf|autopep8) -i|rubocop -[aA]|(?:jest|vitest) -u)$/;
const WRITING_PROGRAM = /^(?:black|isort|rustfmt|stylua|swiftformat|patch|unzip|rsync|truncate|ln)$/;
const TASK_RUNNER =
  /^(?:npm|pnpm|yarn|bun|deno|make|just|task|mise|go|cargo|ruff|dotnet|dart|mix|zig|terraform|nix|gradlew?|mvnw?|turbo|dprint)$/;
const WRITING_TASK = /(?:^|[:_-])(?:fmt|format|fix|tidy|generate|codegen|update|upgrade)$|^spotless:?[aA]pply$/;
const WORKTREE_SUBCOMMAND = /^(?:merge|pull|rebase|cherry-pick|revert|am|bisect)$/;

/** Returns the operations of `run`, whether or not it ran. */
export function listFileOperations(run: CommandRun): FileOperation[] {
  return [...run.redirections.flatMap(parseRedirection), ...listProgramOperations(run.program, run.args)];
}

function parseRedirection(text: string): FileOperation[] {
  const [, operator, target] = OUTPUT_REDIRECTION.exec(text) ?? [];
  const path = target && toPath(parseCommandLine(`: ${target}`).commands[0]?.words[1]);
  // A target with an expansion is usually a temporary file, and `>(…)` is a process.
  return path ? [{ kind: operator === '>>' ? 'modify' : 'write', path }] : [];
}

/** Undefined for a word that the shell or git would expand. */
function toPath(word: ShellWord | undefined): string | undefined {
  return word?.isLiteral && !/[*?]|^:/.test(word.value) && !/^[^'"\\]*[[{]/.test(word.text) ? word.value : undefined;
}

function mapPaths(words: ShellWord[], createOperation: (path: string) => FileOperation): FileOperation[] {
  return words.map(toPath).map((path) => (path ? createOperation(path) : UNNAMED));
}

const restorePaths = (words: ShellWord[]) => mapPaths(words, (path) => ({ kind: 'restore', path }));

function listProgramOperations(program: string, args: ShellWord[]): FileOperation[] {
  const { operands, hasOption } = splitArguments(args);
  if (args.some(({ value }) => DRY_RUN_OPTION.test(value))) return [];
  if (program === 'git') return listGitOperations(args[0]?.value ?? '', args.slice(1));
  if (program === 'rm' || program === 'mv' || program === 'cp') return listTransfers(program, args);
  if (program === 'tee')
    return mapPaths(operands, (path) => ({ kind: hasOption(/^-a|^--append/) ? 'modify' : 'write', path }));
  if (/^(?:g?sed|perl)$/.test(program)) return listInPlaceEdits(program, args);
  const subcommand = `${program} ${operands[0]?.value}`;
  const manifest = MANIFESTS.find(([pattern]) => pattern.test(subcommand))?.[1];
  if (manifest) {
    const { length } = splitArguments(args, /^--(?:registry|omit|include|loglevel|tag|cache)$/).operands;
    if (length < 2 || hasOption(NO_MANIFEST_OPTION)) return [];
    return [hasOption(OTHER_MANIFEST_OPTION) ? UNNAMED : { kind: 'modify', path: manifest }];
  }
  return mayChangeUnnamedFiles([program, ...args.map(({ value }) => value)]) ? [UNNAMED] : [];
}

/** Recognizes formatters, generators, and editors that get their operands from `xargs` or `find`. */
function mayChangeUnnamedFiles(argv: string[]): boolean {
  const [firstProgram = ''] = argv;
  const launcher = LAUNCHER.exec(argv.slice(0, 2).join(' '))?.[0].trim();
  const launchedIndex = firstProgram === 'find' ? argv.indexOf('-exec') + 1 : (launcher?.split(' ').length ?? 0);
  const launched = argv.slice(launchedIndex);
  const [program = '', ...args] = launched.slice(launched.findIndex((word) => !/^[-\d{]/.test(word)));
  if (/^(?:echo|printf|grep|rg|gh)$/.test(program)) return false;
  if (/^(?:rm|mv|cp)$/.test(program) || WRITING_PROGRAM.test(program)) return true;
  if (/^(?:g?sed|perl)$/.test(program)) return args.some(isInPlaceOption);
  return args.some(
    (word) =>
      WRITE_OPTION.test(word) ||
      SHORT_WRITE_OPTION.test(`${program} ${word}`) ||
      (program === 'find' && word === '-delete') ||
      (TASK_RUNNER.test(program) && !word.startsWith('-') && WRITING_TASK.test(word)),
  );
}

function listTransfers(program: 'rm' | 'mv' | 'cp', args: ShellWord[]): FileOperation[] {
  const { options, operands, hasOption } = splitArguments(args);
  if (!options.every((option) => UNCONDITIONAL_OPTION.test(option))) return [UNNAMED];
  const isRecursive = program === 'mv' || hasOption(/^-\w*[rRa]|^--(?:recursive|archive)/);
  if (program === 'rm') return mapPaths(operands, (path) => ({ kind: 'remove', path, isRecursive }));
  const destination = toPath(operands.pop());
  if (!destination) return [UNNAMED];
  const isDirectoryTarget = operands.length > 1 || /(?:[\\/]|^\.|\.\.)$/.test(destination);
  const kind = program === 'mv' ? 'move' : 'copy';
  return mapPaths(operands, (path) => ({ kind, path, destination, isRecursive, isDirectoryTarget }));
}

const isInPlaceOption = (option: string) => /^-[nErsuzplaw\d]*i|^--in-place/.test(option);

function listInPlaceEdits(program: string, args: ShellWord[]): FileOperation[] {
  const scriptOption = program === 'perl' ? /^-[nplaw\d]*[eE]$/ : /^(?:-[nEr]*[ef]|--expression|--file)$/;
  // BSD sed takes the backup suffix as a separate word.
  const words = args.filter(({ value }, index) => args[index - 1]?.value !== '-i' || !/^(?:\.\w+)?$/.test(value));
  const { options, operands, hasOption } = splitArguments(words, scriptOption);
  if (!options.some(isInPlaceOption)) return [];
  const hasScriptOption = hasOption(scriptOption) || hasOption(/^--(?:expression|file)=/);
  return mapPaths(operands.slice(hasScriptOption ? 0 : 1), (path) => ({ kind: 'modify', path }));
}

function listGitOperations(subcommand: string, args: ShellWord[]): FileOperation[] {
  const { operands, separatorIndex, hasOption } = splitArguments(args, /^(?:-[bBcCs]|--source|--orphan)$/);
  switch (subcommand) {
    case 'rm':
    case 'mv':
      return hasOption(/^(?:--cached|-n)$/) ? [] : listTransfers(subcommand, args);
    case 'restore':
      return hasOption(/^(?:--staged|-S)$/) && !hasOption(/^(?:--worktree|-W)$/) ? [] : restorePaths(operands);
    case 'checkout':
    case 'switch':
      if (hasOption(/^-[bBcC]$/)) return operands.length > 0 ? [UNNAMED] : [];
      if (separatorIndex !== undefined && operands.length > separatorIndex)
        return restorePaths(operands.slice(separatorIndex));
      if (subcommand === 'switch' || operands.length === 0) return [UNNAMED];
      if (isFileOperand(operands[0]?.value ?? '')) return restorePaths(operands);
      return operands.length > 1 ? restorePaths(operands.slice(1)) : [UNNAMED];
    case 'reset':
      return hasOption(/^--(?:hard|merge|keep)$/) ? [UNNAMED] : [];
    case 'stash':
      return /^(?:list|show|drop|clear|create|store)$/.test(args[0]?.value ?? '') ? [] : [UNNAMED];
    case 'apply':
    case 'clean':
      return hasOption(/^(?:--cached|--stat|-[dfx]*n[dfx]*)$/) ? [] : [UNNAMED];
    default:
      return WORKTREE_SUBCOMMAND.test(subcommand) ? [UNNAMED] : [];
  }
}

/** Whether an operand of `git checkout` or `git reset` is a path. `release/v1.5` and `1.x` are revisions. */
export const isFileOperand = (operand: string) => /^\.|\/$|[^\d]\.[A-Za-z]\w{0,9}$|\d\.[A-Za-z]{2,9}$/.test(operand);
