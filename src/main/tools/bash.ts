import { z } from 'zod';
import { formatCount, formatNumber } from '../../shared/text.ts';
import { listWithheldVariables, maskEnvironmentValues } from '../workspace/environment.ts';
import { runShell, type ShellCommandResult } from '../workspace/shell.ts';
import { createCommandGrant } from './command-grant.ts';
import { removeSecretPatches } from './secret-patches.ts';
import { createToolInputError, defineTool, optionalNumberSchema } from './tool.ts';

/** Sufficient for most builds and test runs. The `timeout` argument overrides it. */
const DEFAULT_TIMEOUT_SECONDS = 120;
const MAX_TIMEOUT_SECONDS = 3600;
/** Linux rejects a process argument of 128 KiB or more. */
const MAX_COMMAND_BYTES = 120_000;

export const bashTool = defineTool({
  name: 'bash',
  description: `Run a command in a new shell, with no stdin. timeout is in seconds (${DEFAULT_TIMEOUT_SECONDS}).`,
  input: z.object({ command: z.string(), timeout: optionalNumberSchema }),
  kind: 'command',
  subjectArgument: 'command',
  isReadOnly: false,
  async prepare({ command, timeout = 0 }, context) {
    const { cwd } = context;
    assertValidCommand(command);
    const timeoutSeconds = timeout > 0 ? Math.min(timeout, MAX_TIMEOUT_SECONDS) : DEFAULT_TIMEOUT_SECONDS;
    return {
      approvalRequest: {
        kind: 'command',
        title: 'Run a command',
        command,
        grant: await createCommandGrant(command, cwd),
      },
      async run() {
        const result = await runShell(command, timeoutSeconds * 1000, context);
        const { exitCode, stages, backgroundPid } = result;
        const output = maskEnvironmentValues(removeSecretPatches(result.output.trimEnd(), command));
        const hint = exitCode !== 0 && describeWithheldVariables(`${command}\n${output}`, context.passEnv);
        return {
          output: [output, hint, `[${describeEndReason(result, timeoutSeconds)}]`].filter(Boolean).join('\n'),
          ...(exitCode !== 0 && { isError: true }),
          effects: [
            { kind: 'command', command, cwd, exitCode, ...(stages && { stages }) },
            ...(backgroundPid
              ? [{ kind: 'process', id: String(backgroundPid), state: 'running', command, cwd } as const]
              : []),
          ],
        };
      },
    };
  },
});

function assertValidCommand(command: string): void {
  if (!command.trim()) throw createToolInputError('`command` is empty.');
  if (command.includes('\0')) throw createToolInputError('`command` contains a NUL byte.');
  const byteCount = Buffer.byteLength(command);
  if (byteCount > MAX_COMMAND_BYTES) {
    throw createToolInputError(
      `\`command\` is too long: ${formatCount(byteCount, 'byte')}; the maximum is ${formatNumber(MAX_COMMAND_BYTES)}. ` +
        'Write it to a file and run that.',
    );
  }
}

/** A hint that names the withheld environment variables that occur in `text`. Empty when there are none. */
function describeWithheldVariables(text: string, passEnv: string[]): string {
  const names = listWithheldVariables(passEnv).filter((name) => text.includes(name));
  if (names.length === 0) return '';
  return `[Pleat withholds ${names.join(', ')} from commands. The user can pass it with the passEnv setting.]`;
}

function describeEndReason({ endReason, exitCode, stages }: ShellCommandResult, timeoutSeconds: number): string {
  if (endReason === 'stopped') return 'Stopped by the user before it finished.';
  if (endReason === 'timeout') return `Timed out after ${formatCount(timeoutSeconds, 'second')} and was killed.`;
  return `Exit code ${exitCode}${stages?.some(Boolean) ? `; the pipeline's stages gave ${stages.join(', ')}` : ''}`;
}
