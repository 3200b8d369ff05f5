import { parseCommandLine } from '../../../shared/shell-commands.ts';
import { getBaseName } from './paths.ts';

export const createWordSet = (list: string) => new Set(list.split(' '));

/** Later arguments are ignored. This bounds the depth of nested launchers. */
export const MAX_ARGUMENTS = 200;
/** Runs a package's program or a script file, in the same environment. */
const INTERPRETER =
  /^(?:npx|bunx|pnpx|(?:npm|pnpm|yarn|bun|bundle|composer) (?:exec|dlx|x)|go tool|python[\d.]*|py|php|ruby|perl|sh|bash|zsh|pwsh)(?= |$)/;
/** Runs a program with its own tools or credentials. */
const ENVIRONMENT_LAUNCHER =
  /^(?:uvx|dotenv|(?:mise|asdf|direnv|aws-vault) (?:exec|x)|(?:uv|poetry|pipenv|pdm|hatch|pipx|rye|pixi|conda|micromamba|coverage|doppler|op|dotenvx|infisical|devbox) run|c8|nyc)(?= |$)/;
const CONTAINER_PROGRAMS = createWordSet('docker podman nerdctl docker-compose podman-compose kubectl');
const CONTAINER_VALUE_FLAGS = createWordSet(
  '-e -v -w -u -p -f -n -c -l -m --env --env-file --volume --workdir --user --publish --name --network --entrypoint ' +
    '--platform --mount --label --file --profile --project-name --namespace --container --memory --cpus --gpus',
);
const LAUNCHER_VALUE_FLAGS = createWordSet(
  '-p -n -e -W -X -I --project --package --with --group --extra --python --config --directory --env-file --name --from',
);

/** A program and its arguments, without the commands that launch it. */
export interface LaunchedCommand {
  argv: string[];
  /** The interpreter or launcher is given a file or a module, as in `python tests/test_a.py`. */
  isInterpreted?: boolean;
  /** Such as `uv run`. */
  launcher?: string;
  /** The service, container or image, followed by the variables that are passed to it. */
  container?: string;
}

export function getProgramName(word: string): string {
  return getBaseName(word).replace(/\.(?:exe|cmd|bat)$/, '');
}

/** Returns the index of the first word that is not a flag, a flag's value or an assignment, or `words.length`. */
export function findOperandIndex(words: string[], valueFlags: Set<string>, start = 0): number {
  const index = words.findIndex(
    (word, index) => index >= start && !/^[-+]|^\w+=/.test(word) && !valueFlags.has(words[index - 1] ?? ''),
  );
  return index < 0 ? words.length : index;
}

/** The script of `sh -c SCRIPT`. */
export function getInlineScript([program = '', flag = '', script]: string[]): string | undefined {
  return /^(?:ba|z)?sh$/.test(getProgramName(program)) && /^-[a-z]{0,3}c$/.test(flag) ? script : undefined;
}

/** `argv` of the result is empty if the launcher runs inline code. */
export function removeLaunchers(command: LaunchedCommand): LaunchedCommand {
  const [executable = '', ...args] = command.argv.slice(0, MAX_ARGUMENTS + 1);
  const program = getProgramName(executable);
  if (CONTAINER_PROGRAMS.has(program)) return removeContainerLauncher(command);
  const prefix = `${program} ${args[0] ?? ''}`;
  const launcher = ENVIRONMENT_LAUNCHER.exec(prefix)?.[0];
  const match = launcher ?? INTERPRETER.exec(prefix)?.[0];
  if (!match) return command;
  const script = getInlineScript(command.argv);
  if (script) {
    const words = parseCommandLine(script).commands.findLast(({ stage }) => !stage?.index)?.words ?? [];
    return removeLaunchers({ ...command, argv: words.map(({ value }) => value) });
  }
  const rest = args.slice(match.includes(' ') ? 1 : 0);
  const start = launcher && /^(?:mise|aws-vault)/.test(launcher) ? rest.indexOf('--') + 1 : 0;
  const argv = rest[0] === '-c' && !launcher ? [] : rest.slice(findOperandIndex(rest, LAUNCHER_VALUE_FLAGS, start));
  return removeLaunchers({ ...command, argv, ...(launcher ? { launcher } : { isInterpreted: true }) });
}

function removeContainerLauncher(command: LaunchedCommand): LaunchedCommand {
  const argv = command.argv.slice(0, MAX_ARGUMENTS + 1);
  const findOperand = (start: number) => findOperandIndex(argv, CONTAINER_VALUE_FLAGS, start);
  let actionIndex = findOperand(1);
  if (/^(?:compose|container)$/.test(argv[actionIndex] ?? '')) actionIndex = findOperand(actionIndex + 1);
  if (!/^(?:run|exec)$/.test(argv[actionIndex] ?? '')) return command;
  const nameIndex = findOperand(actionIndex + 1);
  const options = argv.slice(actionIndex, nameIndex);
  // A detached container's exit code is not that of its command.
  if (options.some((word) => /^(?:-[it]*d[it]*|--detach)$/.test(word))) return { argv: [] };
  const container = [argv[nameIndex], ...options.filter((word) => /^(?:--env=)?\w+=/.test(word))].join(' ');
  return removeLaunchers({ ...command, argv: argv.slice(findOperand(nameIndex + 1)), container });
}
