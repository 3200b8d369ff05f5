import type { ApprovalRequest } from '../../shared/api.ts';
import { parseCommandLine } from '../../shared/shell-commands.ts';
import { collapseWhitespace, truncateText } from '../../shared/text.ts';
import { resolveToolPath, statIfExists } from '../workspace/resolve-path.ts';
import { findGrantableProgram, type GrantableProgram } from './grantable-programs.ts';

/** A longer command is not parsed, and gets an exact-match grant. */
const MAX_SIMPLE_COMMAND_LENGTH = 2000;

/**
 * Creates the grant that approving `command` with "always" stores. For a grantable program, two commands share a grant
 * if they differ only in operands inside the workspace and in harmless flags. Every other flag, with its value, is part
 * of the grant's key.
 */
export async function createCommandGrant(command: string, cwd: string): Promise<ApprovalRequest['grant']> {
  const argv = command.length <= MAX_SIMPLE_COMMAND_LENGTH ? parseSimpleCommand(command) : undefined;
  const program = argv && findGrantableProgram(argv);
  if (argv && program) {
    const { flags, operands } = splitArguments(argv.slice(program.prefix.length), program);
    if (await areSafeOperands(operands, program, cwd)) {
      const displayWords = [...program.prefix, ...flags].map((word) => (/\s/.test(word) ? JSON.stringify(word) : word));
      return {
        key: `commands:${cwd}:${displayWords.join(' ')}`,
        label: `${displayWords.join(' ')} commands, with no new flag`,
      };
    }
  }
  return {
    key: `command:${cwd}:${command}`,
    label: `Exactly this command: ${truncateText(collapseWhitespace(command), 60)}`,
  };
}

/** Returns the argv of `source` if it is one command with no expansion, assignment or redirection to a file. */
function parseSimpleCommand(source: string): string[] | undefined {
  const { commands, hasErrors, isSingleCommand } = parseCommandLine(source);
  const [command] = commands;
  if (hasErrors || !isSingleCommand || !command || command.hasPrefix) return undefined;
  if (command.redirections.some((redirection) => redirection !== '2>&1')) return undefined;
  if (command.words.some(({ text, isLiteral }) => !isLiteral || hasUnquotedWildcard(text))) return undefined;
  return command.words.map(({ value }) => value);
}

/** An unquoted wildcard could expand to any file, or to a file whose name is a flag. */
function hasUnquotedWildcard(text: string): boolean {
  return /[*?[]/.test(text.replace(/\\.|'[^']*'|"(?:\\.|[^"\\])*"/gs, ''));
}

/**
 * Harmless flags are dropped. The number of values that an unknown flag takes is unknown too, so all words up to the
 * next flag count as its values.
 */
function splitArguments(args: string[], { harmlessFlag, textFlag }: GrantableProgram) {
  const flags: string[] = [];
  const operands: string[] = [];
  let destination = operands;
  for (let index = 0; index < args.length; index++) {
    const arg = args[index] as string;
    if (!arg.startsWith('-')) destination.push(arg);
    else if (textFlag?.test(arg) && !args[index + 1]?.startsWith('-')) {
      destination = operands;
      index++;
    } else if (arg === '--' || harmlessFlag?.test(arg)) destination = operands;
    else {
      destination = flags;
      flags.push(arg);
    }
  }
  return { flags, operands };
}

/** A grant for `cat` must not open a file that `read` needs approval for. */
async function areSafeOperands(operands: string[], program: GrantableProgram, cwd: string): Promise<boolean> {
  if (program.operands === 'none') return operands.length === 0;
  // `@file` reads further flags from a file, and git expands a leading colon and quoted wildcards itself.
  if (operands.some((operand) => /^[~@:]/.test(operand))) return false;
  if (program.prefix[0] === 'git' && operands.some((operand) => /[*?[]/.test(operand))) return false;
  for (const path of new Set(operands.flatMap((operand) => [operand, ...operand.split(/[=:,]/)]))) {
    // The operating system follows a symlink before it resolves `..`, so the target cannot be derived from `path`.
    if (path.split(/[\\/]/).includes('..')) return false;
    const resolvedPath = await resolveToolPath(cwd, path).catch(() => undefined);
    if (!resolvedPath?.isInWorkspace || resolvedPath.isSecret || resolvedPath.canExecuteCode) return false;
    if (program.operands === 'files' && (await statIfExists(resolvedPath).catch(() => undefined))?.isDirectory())
      return false;
  }
  return true;
}
