import type { CheckKind } from '../../../shared/facts/checks.ts';
import { createWordSet, findOperandIndex, getProgramName, type LaunchedCommand, removeLaunchers } from './launchers.ts';

const CHECK_PROGRAMS: [CheckKind, Set<string>][] = [
  [
    'test',
    createWordSet(
      'vitest jest mocha ava tap jasmine karma pytest py.test unittest nose2 tox nox rspec phpunit pest ctest ' +
        'gotestsum ginkgo bats prove busted behave',
    ),
  ],
  [
    'lint',
    createWordSet(
      'eslint oxlint stylelint markdownlint knip flake8 pylint rubocop standardrb staticcheck govulncheck ' +
        'shellcheck hadolint actionlint yamllint phpcs phpstan psalm swiftlint ktlint detekt clang-tidy luacheck',
    ),
  ],
  [
    'build',
    createWordSet('tsc tsgo vue-tsc svelte-check mypy pyright basedpyright py_compile compileall msbuild webpack tsup'),
  ],
];
const PACKAGE_MANAGERS = createWordSet('npm pnpm yarn bun');
/** Runners of tasks that the project defines. */
const TASK_RUNNERS = createWordSet('turbo nx lerna make gmake just task mise rake composer hatch pdm ninja');
/** Tools whose first argument is a subcommand of their own. */
const TOOLCHAINS = createWordSet(
  'deno mix go cargo dotnet swift zig mvn mvnw gradle gradlew sbt lein bazel bazelisk buck2 meson xcodebuild stack ' +
    'cabal dune flutter dart nix vite next nuxt astro ng electron-vite playwright biome ruff ty rails django ' +
    'django-admin manage.py artisan terraform helm buf goreleaser forge',
);
/** Every operand of these is a target, as in `make fmt test`. */
const MULTI_TARGET_RUNNERS = createWordSet(
  'make gmake just task rake ninja turbo mvn mvnw gradle gradlew sbt xcodebuild',
);
/** Runners whose default target is a build. */
const DEFAULT_BUILD_RUNNERS = createWordSet('make gmake ninja xcodebuild');
/** Programs that are checks only if an argument matches the pattern. */
const CHECK_MODES = new Map<string, [RegExp, CheckKind]>([
  ['node', [/^--test$/, 'test']],
  ['tsx', [/^--test$/, 'test']],
  ['cypress', [/^run$/, 'test']],
  ['cmake', [/^--build$/, 'build']],
  ['docker', [/^build$/, 'build']],
  ['golangci-lint', [/^run$/, 'lint']],
  ['pre-commit', [/^run$/, 'lint']],
  ['prettier', [/^(?:--check|-c)$/, 'lint']],
  ['black', [/^--check$/, 'lint']],
  ['isort', [/^--check/, 'lint']],
]);
/** Words in the name of a script or target. */
const TASK_NAME_PATTERNS: [RegExp, CheckKind][] = [
  [/(?:^| )(?:tests?|runtests|specs?|e2e|nextest|runtest|coverage)(?: |$)/, 'test'],
  [/(?:^| )(?:lint|clippy|vet|analyze|credo|(?:fmt|format) check|check (?:fmt|format))(?: |$)/, 'lint'],
  [/(?:^| )(?:build|compile|assemble|typecheck|types? check|check types?|tsc)(?: |$)/, 'build'],
  [/(?:^| )(?:check|verify|validate)(?: |$)|^(?:ci|all)$/, 'any'],
];
/** Flags whose value is the next word. */
const VALUE_FLAGS = createWordSet(
  '-C -F -f -j -p -w -n -x -pl --prefix --filter --workspace --cwd --dir --directory --project --package --tests ' +
    '--config --manifest-path --exclude-task -scheme -project -workspace -destination -configuration',
);
const PNPM_VALUE_FLAGS = new Set([...VALUE_FLAGS].filter((flag) => flag !== '-w'));
const NON_CHECK_FLAGS = createWordSet(
  '--version --help -h --watch --init --list --listTests --collect-only --dry-run --showConfig',
);
/** Targets that do not terminate, or that only install or clean. */
const NON_CHECK_TASK = /(?:^| )(?:watch|dev|serve|clean|install|setup)(?: |$)/;
/** A script that supports tests, and runs none. */
const SUPPORT_SCRIPT = /harness|helper|util|fixture|data|env|server/;
const TEST_FILE = /^test_.*\.py$|[._](?:test|spec)\.\w{1,4}$|Test\.php$/;
const SCRIPT_EXTENSION = /\.(?:sh|bash|ps1|py|rb|pl|php|[cm]?[jt]s)$/;

/** What a simple command runs, independent of how it is spelled. */
export interface CheckCommand extends Omit<LaunchedCommand, 'argv'> {
  /** Undefined for a project's script or task whose name does not identify it as a check. */
  kind?: CheckKind;
  /** Such as `vitest` or `go test`. For a project's task its runner, which is `npm` for every package manager. */
  tool: string;
  /** The project's scripts or targets that it runs. Empty if it calls a tool directly. */
  tasks: string[];
  args: string[];
}

type Resolution = Pick<CheckCommand, 'kind' | 'tool' | 'tasks' | 'args'>;

/** Returns undefined if `words` runs neither a known check nor a script or task of the project. */
export function resolveCheckCommand(words: string[]): CheckCommand | undefined {
  if (words.some((word) => NON_CHECK_FLAGS.has(word))) return undefined;
  const { argv, ...launch } = removeLaunchers({ argv: words });
  const resolution = resolveTool(argv) ?? resolveScriptFile(argv, launch.isInterpreted);
  return resolution && { ...launch, ...resolution };
}

function resolveTool([executable = '', ...args]: string[]): Resolution | undefined {
  const program = getProgramName(executable);
  const kind = CHECK_PROGRAMS.find(([, programs]) => programs.has(program))?.[0];
  if (kind) {
    const isRunMode = program === 'vitest' && args[0] === 'run';
    return { kind, tool: program, tasks: [], args: args.slice(isRunMode ? 1 : 0) };
  }
  const [modePattern, modeKind] = CHECK_MODES.get(program) ?? [];
  const modeIndex = args.findIndex((word) => modePattern?.test(word));
  if (modeIndex >= 0) return { kind: modeKind, tool: program, tasks: [], args: args.toSpliced(modeIndex, 1) };
  if (MULTI_TARGET_RUNNERS.has(program)) return resolveTargets(program, args);
  if (PACKAGE_MANAGERS.has(program) || TASK_RUNNERS.has(program)) return resolveTask(program, args);
  return TOOLCHAINS.has(program) ? resolveSubcommand(program, args) : undefined;
}

/** Splits `args` into its first operand and the other words. */
function takeOperand(runner: string, args: string[]) {
  const index = findOperandIndex(args, runner === 'pnpm' ? PNPM_VALUE_FLAGS : VALUE_FLAGS);
  return { operand: args[index], before: args.slice(0, index), after: args.slice(index + 1) };
}

function classifyTaskName(name: string, args: string[] = []): CheckKind | undefined {
  if (/^(?:fmt|format)$/.test(name)) return args.includes('--check') ? 'lint' : undefined;
  const words = name
    .replace(/(?<=[a-z])(?=[A-Z])/g, ' ')
    .replace(/[^A-Za-z\d]+/g, ' ')
    .toLowerCase();
  return NON_CHECK_TASK.test(words) ? undefined : TASK_NAME_PATTERNS.find(([pattern]) => pattern.test(words))?.[1];
}

function resolveTargets(runner: string, args: string[]): Resolution | undefined {
  const tool = runner.replace(/^g(?=make)|(?<=mvn|gradle)w$/, '');
  const isTarget = (word: string, index: number) =>
    !/^[-+]|^\w+=|\/|\.\w{1,4}$/.test(word) && !VALUE_FLAGS.has(args[index - 1] ?? '');
  const classifyTarget = (target: string) =>
    (tool === 'mvn' && /^(?:package|install)$/.test(target)) || (tool === 'gradle' && target === 'build')
      ? 'any'
      : classifyTaskName(target, args);
  const targets = args.filter(isTarget);
  const checkTargets = targets.filter(classifyTarget);
  const kinds = [...new Set(checkTargets.map(classifyTarget))];
  const otherArgs = args.filter((word, index) => !isTarget(word, index));
  if (targets.length === 0)
    return DEFAULT_BUILD_RUNNERS.has(runner) ? { kind: 'build', tool, tasks: ['build'], args: otherArgs } : undefined;
  const kind = kinds.length > 1 ? 'any' : kinds[0];
  return { kind, tool, tasks: kind ? checkTargets : targets, args: otherArgs };
}

function resolveTask(runner: string, args: string[], isAfterRun = false): Resolution | undefined {
  const { operand, before, after } = takeOperand(runner, args);
  if (operand === undefined) return undefined;
  if (/^(?:run|run-script|run-many)$/.test(operand) && !isAfterRun)
    return resolveTask(runner, [...before, ...after], true);
  if (operand === 'workspace' && after[0])
    return resolveTask(runner, [...before, `--workspace=${after[0]}`, ...after.slice(1)]);
  const rest = [...before, ...after];
  if (/\.\w{1,3}$/.test(operand)) return resolveScriptFile([operand, ...after], true);
  const isPackageManager = PACKAGE_MANAGERS.has(runner);
  if (isPackageManager && !isAfterRun) {
    if (runner === 'bun' && /^(?:test|build)$/.test(operand)) return resolveSubcommand(runner, args);
    if (/^(?:ci|add|remove|view|info|why|ls|list|create|init)$/.test(operand)) return undefined;
    const tool = resolveTool(operand === 'exec' ? after : [operand, ...after]);
    if (tool && (runner !== 'npm' || operand === 'exec')) return { ...tool, args: [...before, ...tool.args] };
  }
  const task = isPackageManager && /^(?:t|tst)$/.test(operand) ? 'test' : operand;
  return { kind: classifyTaskName(task, args), tool: isPackageManager ? 'npm' : runner, tasks: [task], args: rest };
}

function resolveSubcommand(program: string, args: string[]): Resolution | undefined {
  const { operand, before, after } = takeOperand(program, args);
  if (operand === undefined) return undefined;
  const rest = [...before, ...after];
  if (operand === 'task') return resolveTask(program, rest, true);
  if (operand === 'flake') return resolveSubcommand(program, rest);
  let kind = /\.\w{1,3}$/.test(operand) ? undefined : classifyTaskName(operand, args);
  if (/^(?:biome|ruff)$/.test(program) && kind) kind = 'lint';
  if (/^(?:cargo|ty)$/.test(program) && operand === 'check') kind = 'build';
  return kind && { kind, tool: `${program} ${operand}`, tasks: [], args: rest };
}

function resolveScriptFile(argv: string[], isInterpreted = false): Resolution | undefined {
  const [path = '', ...args] = argv;
  if (/^(?:node|tsx|ts-node)$/.test(getProgramName(path))) {
    const { operand = '', after } = takeOperand(path, args);
    return SCRIPT_EXTENSION.test(operand) ? resolveScriptFile([operand, ...after], true) : undefined;
  }
  const isFile = /[\\/]/.test(path) || (isInterpreted && SCRIPT_EXTENSION.test(path));
  if (!isFile || /^\/(?:usr|s?bin|opt)\/|\s/.test(path)) return undefined;
  const tool = path.replace(/^\.\//, '');
  const fileName = getProgramName(path);
  if (TEST_FILE.test(fileName)) return { kind: 'test', tool: 'file', tasks: [], args: [tool, ...args] };
  const name = fileName.replace(SCRIPT_EXTENSION, '').replace(/^run[-_]?/, '');
  const nameWords = name.split(/[-_.]/);
  // A longer name counts only for a shell script: `test-data.ts` and `app-test` are seldom checks.
  const isNamedCheck =
    nameWords.length === 1 ||
    (/\.(?:sh|bash|ps1)$/.test(fileName) &&
      !SUPPORT_SCRIPT.test(name) &&
      [nameWords[0], nameWords.at(-1)].some((word = '') => classifyTaskName(word)));
  return { kind: isNamedCheck ? classifyTaskName(name) : undefined, tool, tasks: [name], args };
}
