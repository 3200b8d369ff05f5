import { resolve } from 'node:path';
import type { Command } from 'commander';
import { PleatError } from '../../../shared/errors.ts';
import type { Kernel } from '../../kernel/options.ts';
import { printCommandOutput, runWithKernel } from './action.ts';
import type { CommonFlags } from './flags.ts';
import { type RunResult, serializeRun } from './json/run.ts';
import { formatResumeCommand } from './resume-command.ts';
import { printToStderr, readStandardInput, watchInterrupts } from './terminal.ts';
import { TurnView } from './turn-view.ts';

interface RunFlags extends CommonFlags {
  session?: string;
  cwd?: string;
  yes?: boolean;
}

export function registerRunCommand(program: Command): void {
  program
    .command('run <prompt>')
    .description('run one turn of the agent; a prompt of - is read from standard input')
    .option('--session <id>', 'continue this session')
    .option('--cwd <dir>', "the working directory (default: the session's, or the current one)")
    .option('--yes', 'approve every tool call')
    .action(async (prompt: string, _options, command: Command) => {
      const flags = command.optsWithGlobals<RunFlags>();
      const text = prompt === '-' ? await readStandardInput() : prompt;
      if (!text.trim()) throw new PleatError('input', 'The prompt is empty.');
      const isInteractive = process.stdin.isTTY && process.stderr.isTTY;
      const approvals = flags.yes ? 'allow' : isInteractive ? 'ask' : 'deny';
      const interruptSignal = watchInterrupts();
      // `TurnView` prints the turn's notes, so `onLog` would duplicate them.
      const options = { approvals, onLog: undefined } as const;
      const result = await runWithKernel(flags, (kernel) => runTurn(kernel, text, flags, interruptSignal), options);
      if (result.status === 'cancelled') printToStderr('Stopped.');
      if (result.error) printToStderr(`pleat: ${result.error}`);
      if (result.session && !flags.json) printToStderr(`To go on: ${formatResumeCommand(result.session, flags)}`);
      const failure = result.status !== 'completed' && (result.code ?? 'failed');
      await printCommandOutput({ json: serializeRun(result), formatText: () => '', failure }, flags);
    });
}

async function runTurn(
  kernel: Kernel,
  text: string,
  flags: RunFlags,
  interruptSignal: AbortSignal,
): Promise<RunResult> {
  const { api } = kernel;
  const cwd = resolve(flags.cwd ?? '.');
  const session = flags.session ?? (await api.createSession({ cwd })).id;
  if (flags.session !== undefined && flags.cwd !== undefined) await api.updateSession({ session, cwd });

  const view = new TurnView(kernel, await api.getStatus({ session }), { streamText: !flags.json });
  try {
    // Checked before sending, so that a missing model or key does not leave a failed turn in the ledger.
    const { model } = await api.getSettings();
    if (!model) throw new PleatError('input', 'No model is set up. Pass --model, or choose one in Settings.');
    await api.requireKey({ model });
    await api.sendMessage({ session, text });
  } catch (error) {
    await view.close();
    if (flags.session === undefined) await api.deleteSession({ session });
    if (!(error instanceof PleatError)) throw error;
    return { session: flags.session ?? null, status: 'failed', text: '', error: error.message, code: error.code };
  }
  const stopTurn = () => void api.stopTurn({ session });
  if (interruptSignal.aborted) stopTurn();
  interruptSignal.addEventListener('abort', stopTurn);
  try {
    return await api.waitForTurn({ session });
  } finally {
    interruptSignal.removeEventListener('abort', stopTurn);
    await view.close();
  }
}
