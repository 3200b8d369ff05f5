import { posix } from 'node:path';
import type { CheckFact } from '../../../shared/facts/checks.ts';
import { escapeRegExp } from '../../../shared/text.ts';
import type { CheckScope } from './check-scope.ts';
import { resolveCheckCommand } from './runners.ts';
import { findEchoedCommands, findPassedPackages, findPassedTests, findReportingTools } from './test-report.ts';

/** Options that add checks to a run, and variables that supply credentials or a search path. */
const ADDITIVE_VARIANT =
  /^(?:-race|-cover|-r|--(?:coverage|cov\b.*|all|all-targets|all-features|recursive|strict|error-on-warnings))$|^\w*(?:KEY|TOKEN|SECRET|PASSWORD|CREDENTIALS?|PATH|HOME)\w*=/;
/** Suites that a project's default task seldom includes. */
const SEPARATE_SUITE = /e2e|integration|playwright|cypress|smoke|acceptance|bench/i;
/** Tasks that by convention run every check of their kind. */
const DEFAULT_TASK = /^(?:tests?|lint|build|type-?check|check-types|check|verify|ci|all)(?:[:_-](?:ci|all))?$/;
/** The output of a runner that visits every package of a monorepo. */
const WORKSPACE_RUN =
  /^Tasks: +\d+ successful|^Scope: (?:all )?\d+ (?:of \d+ )?workspace projects|Successfully ran targets? /;
const NON_JAVASCRIPT_TOOL = /^(?:go|cargo|py|unittest|mypy|ruff|flake8|rspec|rubocop|php|dotnet|mvn|gradle|mix|swift)/;
/** Each tool on the left compiles or checks everything that those on the right do. */
const INCLUDED_TOOLS: [RegExp, RegExp][] = [
  [/^go (?:test|vet)$/, /^go build$/],
  [/^cargo (?:test|build|clippy)$/, /^cargo (?:check|build)$/],
  [/^biome (?:check|ci)$/, /^biome /],
  [/^(?:pytest|node|bun test|vitest|jest|rspec)$/, /^file$/],
];

/** A passing run, with what its output says that it ran. */
export interface PassingRun {
  scope: CheckScope;
  lines: string[];
  tools: string[];
  passedTests: Set<string>;
}

export function describePassingRun(scope: CheckScope, lines: string[]): PassingRun {
  const echoedTools = findEchoedCommands(lines).flatMap(({ tool, tasks }) => (tasks.length === 0 ? tool : []));
  return { scope, lines, tools: [...findReportingTools(lines), ...echoedTools], passedTests: findPassedTests(lines) };
}

/** Returns `failure`, updated by what `pass` at event `seq` has shown to be fixed. */
export function applyPassingRun(failure: CheckFact, scopes: CheckScope[], pass: PassingRun, seq: number): CheckFact {
  const isPaste = failure.source === 'paste';
  // A pass on unchanged code only shows that the user's failure does not reproduce here.
  if (isPaste && !failure.stale) return failure;
  const { failedTests, failedPackages = [], runner, ...rest } = failure;
  const failedScopes = scopes.length > 0 ? scopes : [createUnknownScope(failure)];
  const isComparable = failedScopes.some((scope) => isPaste || isSameEnvironment(pass.scope, scope));
  const remainingTests = failedTests?.filter((name) => !isComparable || !pass.passedTests.has(name));
  const isCovered = failedScopes.some(
    (scope) =>
      coversScope(pass, scope) ||
      coversSuite(pass, scope, failedPackages) ||
      (runner && coversScope(pass, convertToToolScope(scope, runner))),
  );
  if (isCovered || remainingTests?.length === 0) return { ...rest, outcome: 'superseded', supersededBy: seq };
  return remainingTests?.length === failedTests?.length ? failure : { ...failure, failedTests: remainingTests };
}

/** Whether a test of one name is the same test in both. A task can pass any option to its tool. */
function isSameEnvironment(passed: CheckScope, failed: CheckScope): boolean {
  const isRelevant = (variant: string) =>
    failed.tasks.length === 0 || !variant.startsWith('-') || failed.variants.includes(variant);
  const variants = passed.variants.filter(isRelevant);
  return passed.directory === failed.directory && haveCompatibleVariants({ ...passed, variants }, failed);
}

/** Whether `pass` ran the failed packages of a task such as `test:integration` directly, with that suite's options. */
function coversSuite({ scope, lines }: PassingRun, failed: CheckScope, failedPackages: string[]): boolean {
  const suite = SEPARATE_SUITE.exec(failed.tasks.join(' '))?.[0];
  const selectsSuite = suite !== undefined && scope.variants.some((variant) => variant.includes(suite));
  if (!selectsSuite || scope.filters.length > 0 || !isSameEnvironment(scope, failed)) return false;
  const passedPackages = findPassedPackages(lines);
  return failedPackages.length > 0 && failedPackages.every((name) => passedPackages.has(name));
}

/** The scope of a pasted failure with no command: anything of its kind in the project. */
function createUnknownScope({ kind = 'any', cwd = '', command, runner = '' }: CheckFact): CheckScope {
  const variants = SEPARATE_SUITE.test(command) ? [command] : [];
  return { kind, tool: runner, tasks: [], directory: cwd, paths: [], packages: [], filters: [], variants };
}

/** A default task that failed in the output of `runner` is also fixed by running that tool directly. */
function convertToToolScope(scope: CheckScope, runner: string): CheckScope {
  return scope.tasks.length > 0 && scope.tasks.every((task) => DEFAULT_TASK.test(task))
    ? { ...scope, tool: runner, tasks: [] }
    : scope;
}

/** Whether `pass` ran everything that `failed` did. */
function coversScope(pass: PassingRun, failed: CheckScope): boolean {
  const { scope } = pass;
  return (
    haveCompatibleVariants(scope, failed) &&
    scope.filters.every((filter) => failed.filters.some((other) => includesFilter(filter, other))) &&
    coversLocation(pass, failed) &&
    coversTool(pass, failed)
  );
}

function haveCompatibleVariants(passed: CheckScope, failed: CheckScope): boolean {
  return (
    failed.variants.every((variant) => passed.variants.includes(variant)) &&
    passed.variants.every((variant) => failed.variants.includes(variant) || ADDITIVE_VARIANT.test(variant))
  );
}

/** `-run=Parse` includes `-run=ParseDates|ParseTimes`. */
function includesFilter(wider: string, narrower: string): boolean {
  if (wider === narrower) return true;
  const [widerNames, narrowerNames] = [wider, narrower].map((filter) =>
    /^(?:-run|-k|-t|-g|--grep)=([\w|/]+)$/.exec(filter)?.[1]?.split('|'),
  );
  return narrowerNames?.every((name) => widerNames?.some((part) => name.includes(part))) ?? false;
}

function isInside(directory: string, path: string): boolean {
  if (directory === '') return !/^(?:[/~$]|\.\.)/.test(path);
  return (
    path === directory ||
    (path.startsWith(directory) && /^(?:\/|::|\.[A-Za-z_]|:\d)/.test(path.slice(directory.length)))
  );
}

function coversLocation({ scope, lines }: PassingRun, failed: CheckScope): boolean {
  if (scope.packages.length > 0) {
    // A package name means the same in every directory of a workspace.
    const isSameWorkspace = isInside(scope.directory, failed.directory) || isInside(failed.directory, scope.directory);
    const includesPackages =
      failed.packages.length > 0 && failed.packages.every((name) => scope.packages.includes(name));
    const includesPaths = scope.paths.length === 0 || scope.paths.join() === failed.paths.join();
    return isSameWorkspace && includesPackages && includesPaths;
  }
  const failedPaths = failed.paths.length > 0 ? failed.paths : [failed.directory];
  // A Go package excludes its subdirectories, unless the path ends in `/...`.
  const isGo = /^go(?: |langci)/.test(scope.tool);
  if (isGo || scope.paths.length > 0) {
    const coversPath = (path: string, failedPath: string) =>
      isGo && !path.endsWith('...')
        ? path === failedPath && (failed.tool === scope.tool || failed.paths.length > 0)
        : isInside(path.replace(/\/?\.\.\.$/, ''), failedPath);
    const paths = scope.paths.length > 0 ? scope.paths : [scope.directory];
    return failedPaths.every((failedPath) => paths.some((path) => coversPath(path, failedPath)));
  }
  if (!failedPaths.every((path) => isInside(scope.directory, path))) return false;
  const isHiddenDirectory = failed.directory.includes('/.', scope.directory.length);
  if (!isHiddenDirectory && lines.some((line) => WORKSPACE_RUN.test(line))) return true;
  // A subdirectory or package can be a project of its own, so the output must name it.
  const names = [...failed.packages];
  if (failed.directory !== scope.directory) names.push(posix.basename(failed.directory));
  return names.every((name) => mentionsName(lines, name));
}

/** A package's name often adds a prefix to that of its directory, as in `@shop/app-cart`. */
function mentionsName(lines: string[], name: string): boolean {
  const pattern = new RegExp(`(?<!\\w)${escapeRegExp(name)}(?![\\w-])`);
  return lines.some((line) => pattern.test(line));
}

function includesTool(tool: string, failedTool: string): boolean {
  return (
    tool === failedTool || INCLUDED_TOOLS.some(([wider, narrower]) => wider.test(tool) && narrower.test(failedTool))
  );
}

function coversTool({ scope, lines, tools }: PassingRun, failed: CheckScope): boolean {
  if (scope.tasks.length === 0) {
    const isUnknownTool = failed.tool === '' && failed.kind === scope.kind;
    return failed.tasks.length === 0 && (isUnknownTool || includesTool(scope.tool, failed.tool));
  }
  const isSameRunner = scope.tool === failed.tool;
  if (isSameRunner && failed.tasks.every((task) => scope.tasks.includes(task))) return true;
  if (!scope.tasks.some((task) => DEFAULT_TASK.test(task))) return false;
  if (failed.tasks.length > 0) return isSameRunner && failed.tasks.every((task) => includesTask(scope, lines, task));
  const suites = failed.paths
    .map((path) => path.slice(failed.directory.length))
    .filter((path) => SEPARATE_SUITE.test(path));
  if (!suites.every((path) => mentionsName(lines, posix.basename(path.replace(/\/\.\.\.$/, ''))))) return false;
  if (tools.some((tool) => includesTool(tool, failed.tool))) return true;
  // With no evidence of what the task ran, a default task is taken to run the project's tool of that kind.
  const hasOtherTool =
    failed.tool !== '' && tools.some((tool) => resolveCheckCommand(tool.split(' '))?.kind === failed.kind);
  const isOtherLanguage = scope.tool === 'npm' && NON_JAVASCRIPT_TOOL.test(failed.tool);
  return scope.kind === failed.kind && !hasOtherTool && !isOtherLanguage && !SEPARATE_SUITE.test(failed.tool);
}

/** `test:ci` includes `test`. Any other task must be started in the output, as in `[lint:go] …` or `> typecheck`. */
function includesTask({ tasks }: CheckScope, lines: string[], failedTask: string): boolean {
  if (tasks.some((task) => task.replace(/[:_-](?:ci|all)$/, '') === failedTask)) return true;
  return lines.some(
    (line) =>
      line.startsWith(`[${failedTask}]`) ||
      line.split(' ', 1)[0]?.endsWith(`:${failedTask}:`) ||
      (/^[>$] /.test(line) && line.split(' ').includes(failedTask)),
  );
}
