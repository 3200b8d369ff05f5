import type { CheckFact, CheckKind } from '../../../shared/facts/checks.ts';
import { COMMAND_SEPARATOR } from './checks.ts';
import { createWordSet } from './launchers.ts';
import { analyzeCommandLine, type CheckInvocation, MAX_COMMAND_LENGTH, resolvePath } from './shell.ts';

type OptionRole = 'neutral' | 'directory' | 'package' | 'filter';

/** Options with a value, by what they do. Any option that is not listed makes a different check. */
const VALUE_OPTIONS: [OptionRole, Set<string>][] = [
  [
    'neutral',
    createWordSet(
      '-count -timeout --timeout --testTimeout --reporter --test-reporter --tb --color -j --jobs -parallel ' +
        '--maxWorkers --workers --maxfail --max-diagnostics -o -coverprofile --durations',
    ),
  ],
  ['directory', createWordSet('-C --prefix --cwd --dir --directory')],
  ['package', createWordSet('--filter -F --workspace -w --package -p -pl')],
  [
    'filter',
    createWordSet(
      '-run -k -t -g --grep --testNamePattern --test-name-pattern --tests -Dtest -skip --ignore --deselect --exclude --shard',
    ),
  ],
];
const NEUTRAL_FLAG =
  /^(?:--|-[vqsx]+|--(?:verbose|quiet|silent|run|bail|noEmit|no-color|pretty|runInBand|concurrent|nocapture|no-header|no-daemon|no-cache|force|info|stacktrace)|-failfast|-B)$/;
const FILTER_FLAG = /^(?:-short|--(?:lf|last-failed|changed|onlyChanged|lib))$/;

/** What a check covers, independent of its spelling. Each list is sorted. */
export interface CheckScope {
  kind: CheckKind;
  tool: string;
  tasks: string[];
  /** Empty if the working directory is unknown. */
  directory: string;
  launcher?: string;
  /** Its operands, resolved against `directory`. */
  paths: string[];
  /** The workspace packages that it selects by name. */
  packages: string[];
  /** Options that select a subset of the tests, as `NAME=VALUE`. */
  filters: string[];
  /** The container, environment assignments and remaining options. */
  variants: string[];
}

type CheckIdentity = Pick<CheckFact, 'command' | 'cwd' | 'kind' | 'source'>;

/** Returns one scope for each command of `check`. There are several only for an unattributed failure. */
export function parseCheckScopes({ command, cwd, kind }: CheckIdentity): CheckScope[] {
  const scopes = analyzeCommandLine(command, cwd).invocations.map((invocation) => createScope(invocation, kind));
  // The omitted end of a truncated command could narrow it in any way.
  const isTruncated = command.length >= MAX_COMMAND_LENGTH && command.endsWith('…');
  return isTruncated ? scopes.map((scope) => ({ ...scope, filters: [...scope.filters, command] })) : scopes;
}

/** Runs with equal keys are runs of one check. A pasted failure comes from an environment of its own. */
export function getCheckKey(check: CheckIdentity, scopes: CheckScope[]): string {
  const [scope] = scopes;
  const isSingleCommand = scope && scopes.length === 1 && !isCompoundCommand(check.command);
  const identity = isSingleCommand ? { ...scope, kind: undefined } : [check.cwd, check.command];
  return JSON.stringify([check.source === 'paste', identity]);
}

/** A quoted `&&`, as in `sh -c "a && b"`, is part of one command. */
function isCompoundCommand(command: string): boolean {
  return command.includes(COMMAND_SEPARATOR) && analyzeCommandLine(command, undefined).steps.length > 1;
}

export function getCheckKind(check: CheckIdentity): CheckKind {
  return check.kind ?? parseCheckScopes(check).find(({ kind }) => kind !== 'any')?.kind ?? 'any';
}

function createScope(invocation: CheckInvocation, recordedKind: CheckKind | undefined): CheckScope {
  const { kind = recordedKind ?? 'any', tool, tasks, launcher, container, environment } = invocation;
  const { operands, options } = parseArguments(invocation);
  const listOptions = (role?: OptionRole) => options.filter((option) => option.role === role);
  const listTexts = (role?: OptionRole) =>
    listOptions(role).map(({ name, value }) => (value === undefined ? name : `${name}=${value}`));
  const directory = resolvePath(invocation.cwd, listOptions('directory').at(-1)?.value ?? '.') ?? '';
  const paths = operands.map((operand) => resolvePath(directory, operand) ?? '');
  const assignments = environment.map((text) => text.replace(/["']/g, ''));
  return {
    kind,
    tool,
    tasks: tasks.toSorted(),
    directory,
    launcher,
    paths: paths.length === 1 && paths[0] === directory ? [] : paths.sort(),
    packages: listOptions('package')
      .map(({ value = '' }) => value)
      .sort(),
    filters: listTexts('filter').sort(),
    variants: [...(container ? [`container ${container}`] : []), ...assignments, ...listTexts()].sort(),
  };
}

function parseArguments({ args, tool, argv }: CheckInvocation) {
  const operands: string[] = [];
  const options: { name: string; value?: string; role?: OptionRole }[] = [];
  const hasPackages = /^(?:npm|turbo|lerna|mvn|cargo .*)$/.test(tool) || /^(?:pnpm|npm|yarn)$/.test(argv[0] ?? '');
  for (let index = 0; index < args.length; index++) {
    const word = args[index] as string;
    if (NEUTRAL_FLAG.test(word)) continue;
    if (!/^[-+]|^\w+=/.test(word)) {
      operands.push(word);
      continue;
    }
    const [name = '', inlineValue] = word.split(/=(.*)/s);
    const isWorkspaceRootFlag = name === '-w' && argv[0] === 'pnpm';
    const role = isWorkspaceRootFlag ? undefined : VALUE_OPTIONS.find(([, names]) => names.has(name))?.[0];
    const takesNextWord = (role || name === '-tags') && inlineValue === undefined && !args[index + 1]?.startsWith('-');
    const value = takesNextWord ? args[++index] : inlineValue;
    if (role === 'package' && !hasPackages)
      options.push({ name, value, ...(name === '--filter' && { role: 'filter' }) });
    else options.push({ name, value, role: FILTER_FLAG.test(name) ? 'filter' : role });
  }
  return { operands, options };
}
