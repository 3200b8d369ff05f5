/**
 * A program whose operands are data, not code to execute. Any other program may be an interpreter or a wrapper, or
 * may delete or upload data, so its grant covers only identical arguments.
 */
interface ProgramRule {
  /** Matches the leading words that name the program and its subcommand. */
  command: RegExp;
  /** Flags that only select or format output. */
  harmlessFlag?: RegExp;
  /** Harmless flags whose value, the next word, is text and not a path. */
  textFlag?: RegExp;
  /** `files` excludes directories. The default is any path in the workspace. */
  operands?: 'files' | 'none';
}

export type GrantableProgram = ProgramRule & { prefix: string[] };

const VERBOSITY_FLAG = /^(?:-q+|-v+|--quiet|--verbose|--silent|--no-color)$/;

const PROGRAM_RULES: ProgramRule[] = [
  { command: /^(?:pwd|echo|which|stat|du|cat|touch)$/ },
  { command: /^ls$/, harmlessFlag: /^-[1Aahlrt]+$/ },
  { command: /^wc$/, harmlessFlag: /^-[clw]+$/ },
  { command: /^(?:head|tail)$/, harmlessFlag: /^-n?\d+$/, textFlag: /^-n$/ },
  { command: /^mkdir$/, harmlessFlag: /^-p$/ },
  { command: /^git add$/, operands: 'files' },
  { command: /^git commit$/, harmlessFlag: /^-q$/, textFlag: /^(?:-m|--message)$/, operands: 'files' },
  { command: /^git status$/, harmlessFlag: /^(?:-[sb]+|--short|--branch|--porcelain)$/ },
  {
    command: /^git (?:diff|log|show)$/,
    harmlessFlag: /^(?:-n?\d+|--oneline|--stat|--name-only|--name-status|--no-color)$/,
    textFlag: /^-n$/,
  },
  { command: /^git (?:blame|ls-files|rev-parse|shortlog|describe)$/ },
  { command: /^pytest$/, harmlessFlag: /^(?:-[qvxs]+|--quiet|--verbose|--tb=\w+)$/, textFlag: /^-k$/ },
  { command: /^(?:npx )?(?:jest|vitest run)$/, harmlessFlag: VERBOSITY_FLAG, textFlag: /^-t$/ },
  { command: /^go (?:build|test|vet|fmt|list|doc)$/, harmlessFlag: /^(?:-v|-count=\d+)$/, textFlag: /^-run$/ },
  { command: /^cargo (?:build|check|test|clippy|fmt|doc|bench|tree)$/, harmlessFlag: VERBOSITY_FLAG },
  { command: /^(?:npx )?(?:mypy|black|mocha|tsc|eslint|prettier|rspec|rubocop|phpunit|gofmt|ctest)$/ },
  { command: /^(?:npx )?(?:ruff|biome|golangci-lint) (?:check|format|lint|run)$/ },
  {
    command: /^(?:(?:npm|pnpm|yarn|bun)(?: run)?|dotnet|swift|mix|zig) (?:test|lint|typecheck|check)(?::[\w-]+)?$/,
    harmlessFlag: VERBOSITY_FLAG,
  },
  // An operand of any other script or target can be a further target, a variable, or an environment to deploy to.
  { command: /^(?:npm|pnpm|yarn|bun|dotnet|swift|mix|zig) (?:build|ls|outdated)$/, operands: 'none' },
  { command: /^(?:(?:npm|pnpm|yarn|bun) run|make|just) \w[\w:-]*$/, harmlessFlag: /^-j\d*$/, operands: 'none' },
];

const MAX_PREFIX_WORDS = 3;

export function findGrantableProgram(argv: string[]): GrantableProgram | undefined {
  for (let wordCount = 1; wordCount <= MAX_PREFIX_WORDS; wordCount++) {
    const prefix = argv.slice(0, wordCount);
    if (prefix.some((word) => /\s/.test(word))) return undefined;
    const rule = PROGRAM_RULES.find(({ command }) => command.test(prefix.join(' ')));
    if (rule) return { ...rule, prefix };
  }
  return undefined;
}
