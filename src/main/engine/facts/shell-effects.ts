import { createWordSet, findOperandIndex, getProgramName } from './launchers.ts';
import type { CheckInvocation, ShellLine, ShellStep } from './shell.ts';

const READ_ONLY_PROGRAMS = createWordSet(
  'cd pushd popd export set unset echo printf true false : exit pwd sleep wait date ls cat head tail grep egrep rg ' +
    'wc cut tr jq diff test [ which',
);
/** Git subcommands that leave the work tree as it is. */
const READ_ONLY_GIT_COMMANDS = createWordSet('status diff log show branch rev-parse add ls-files');
const GIT_VALUE_FLAGS = createWordSet('-C -c');

/** The subcommand and its arguments. Empty if `step` is not git. */
export function getGitArguments({ argv }: ShellStep): string[] {
  return getProgramName(argv[0] ?? '') === 'git' ? argv.slice(findOperandIndex(argv, GIT_VALUE_FLAGS, 1)) : [];
}

function mayChangeFiles(step: ShellStep): boolean {
  const { argv, outputPath } = step;
  if (outputPath && outputPath !== '/dev/null') return true;
  if (argv[0] === undefined || READ_ONLY_PROGRAMS.has(argv[0])) return false;
  return !READ_ONLY_GIT_COMMANDS.has(getGitArguments(step)[0] ?? '');
}

/** Whether a command after the pipeline of `check` may change files. */
export function precedesFileChanges({ steps }: ShellLine, check: CheckInvocation): boolean {
  const isOwnFilter = ({ argv }: ShellStep, offset: number) =>
    argv[0] !== undefined && check.source.filters[offset]?.[0] === argv[0];
  return steps.slice(check.index + 1).some((step, offset) => !isOwnFilter(step, offset) && mayChangeFiles(step));
}

export function getStashAction(step: ShellStep): 'push' | 'pop' | undefined {
  const [subcommand, action = 'push'] = getGitArguments(step);
  if (subcommand !== 'stash') return undefined;
  if (/^(?:pop|apply)$/.test(action)) return 'pop';
  return /^(?:push|save|-.*)$/.test(action) ? 'push' : undefined;
}

/** Whether the line replaces the work tree before `check` and again after it, as `git stash` and `git stash pop` do. */
export function runsOnOtherCode({ steps }: ShellLine, { index }: CheckInvocation): boolean {
  const isCheckout = (step: ShellStep) => /^(?:checkout|switch)$/.test(getGitArguments(step)[0] ?? '');
  const isSwitch = (action: string) => (step: ShellStep) =>
    getStashAction(step) === action || (isCheckout(step) && !step.argv.some((word) => /^-[bBcC]$/.test(word)));
  return steps.slice(0, index).some(isSwitch('push')) && steps.slice(index + 1).some(isSwitch('pop'));
}
